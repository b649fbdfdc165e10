//! Turns the files of one layer into the model.
//!
//! Only the names that a layer is defined to hold are read, never a generated one, and nothing
//! outside the layer. The result does not depend on the order in which the disk lists files.

pub(crate) mod anchor;
mod collection;
mod command;
mod document;
mod files;
mod governance;
mod hook;
mod permissions;
pub(crate) mod project;
pub(crate) mod routes;
pub(crate) mod schema;
mod server;
mod skill;
mod subagent;

use std::{collections::HashMap, sync::Arc};

use rayon::prelude::*;

pub(crate) use collection::base as collection_base;
pub(crate) use document::document_keys;
pub(crate) use files::is_litter;
use files::{Entry, Files, Listing};

use crate::{
    diagnostic::{Code, Diagnostic, Diagnostics, Result},
    emit::Target,
    model::{Item, Items, Kind, Layer, LayerId, LayerKind, Reach, SCHEMA, Tool, split_tool_list},
    opencontext::MANIFESTS,
    source::Tree,
    text::{
        TextFile, name,
        yaml::{Fields, Value, Yaml},
    },
};

/// The most entries in a library or a folder of records.
const MAX_PAGES: usize = 1_000_000;
const YAML: &[&str] = &["yaml", "yml"];
const FOLDERS: [&str; 6] = ["skills", "commands", "library", "subagents", "mcp", "hooks"];
/// Loads the layer in the folder `root` of `tree`.
pub(crate) fn layer(tree: &Tree, root: &str, kind: LayerKind, label: String) -> Result<Layer> {
    let prefix =
        if root.is_empty() { tree.prefix.clone() } else { format!("{}{root}/", tree.prefix) };
    let id = Arc::new(LayerId { kind, label, prefix, is_pinned: tree.local_root().is_none() });
    let files = Files::new(tree, root, &id);
    let mut found = Diagnostics::default();
    let top = files.top(&mut found);

    found.extend(top.visible().filter_map(|entry| misplaced(&files, entry, kind)));

    let [skills, commands, library, subagents, servers, hooks] = FOLDERS.map(|folder| {
        top.named(&[folder], &mut found)
            .map(|entry| files.list_if_folder(entry, &mut found))
            .unwrap_or_default()
    });
    let policy = governance::policy(&files, &top, &mut found);
    let items = Items {
        documents: document::all(&files, &top, &library, policy.as_ref(), &mut found),
        skills: gather(skills.visible(), &mut found, |entry, found| {
            skill::load(&files, entry, found)
        }),
        commands: command::all(&files, &commands, &mut found),
        subagents: yaml_items(&files, &subagents, &mut found, subagent::read),
        servers: yaml_items(&files, &servers, &mut found, server::read),
        hooks: yaml_items(&files, &hooks, &mut found, hook::read),
        permissions: Vec::from_iter(permissions::load(&files, &top, &mut found)),
    };
    let routes = routes::load(&files, &top, &mut found);
    found.checkpoint()?;
    Ok(Layer {
        linked: files.into_linked(),
        id,
        items,
        policy,
        routes,
        warnings: found.into_iter().collect(),
    })
}

/// Reads the text files that `wanted` accepts by name, anywhere below `folder` in the source of
/// `org`. `read` gets each one's path, and the results keep the order of a sorted walk.
pub(crate) fn pages<T: Send>(
    tree: &Tree,
    org: &Layer,
    folder: &str,
    found: &mut Diagnostics,
    wanted: fn(&str) -> bool,
    read: impl Fn(&str, &TextFile, &mut Diagnostics) -> Option<T> + Sync,
) -> Vec<T> {
    let files = Files::new(tree, "", &org.id);
    let mut listing = files.top(found);
    for part in folder.split('/') {
        let below =
            listing.named(&[part], found).and_then(|entry| found.keep(files.list(entry))).flatten();
        let Some(below) = below else {
            let message = format!("`{}` has no folder `{folder}`", org.id.label);
            let hint = "create it, or correct `path` under `## Pattern bindings`";
            found.push(
                Diagnostic::new(Code::MissingFile, message)
                    .in_file(format!("{}{SCHEMA}", org.id.prefix))
                    .with_hint(hint),
            );
            return Vec::new();
        };
        listing = below;
    }
    let entries = files.walk_up_to(MAX_PAGES, listing.visible().cloned(), found);
    side_by_side(entries.iter().filter(|entry| wanted(&entry.name)), found, |entry, found| {
        // The folder may be spelled in another letter case.
        let inside = entry.path.splitn(folder.split('/').count() + 1, '/').last()?;
        read(&name::join(folder, inside), &found.keep(files.text(entry))?, found)
    })
}

fn side_by_side<'a, T: Send>(
    entries: impl Iterator<Item = &'a Entry>,
    found: &mut Diagnostics,
    load: impl Fn(&Entry, &mut Diagnostics) -> Option<T> + Sync,
) -> Vec<T> {
    let load = |entry| {
        let mut found = Diagnostics::default();
        (load(entry, &mut found), found)
    };
    let loaded: Vec<_> = entries.collect::<Vec<_>>().into_par_iter().map(load).collect();
    let keep = |(item, diagnostics)| {
        found.extend(diagnostics);
        item
    };
    loaded.into_iter().filter_map(keep).collect()
}

/// Whether a file at `path` in a layer would be compiled, judged by its name alone.
pub(crate) fn is_source(path: &str) -> bool {
    match path.split_once('/') {
        None => {
            document::is_document(path)
                || single_files().any(|file| path.eq_ignore_ascii_case(file))
        }
        Some((top, rest))
            if FOLDERS[1..3].iter().any(|folder| top.eq_ignore_ascii_case(folder)) =>
        {
            name::stem(rest, &["md"]).is_some()
        }
        Some((top, rest)) if top.eq_ignore_ascii_case(FOLDERS[0]) => {
            !rest.split('/').any(is_litter)
        }
        Some((top, rest)) => {
            FOLDERS.iter().any(|folder| top.eq_ignore_ascii_case(folder))
                && name::stem(rest, YAML).is_some()
        }
    }
}

/// The files and folders of a layer for which [`is_source`] can hold, but for its documents.
pub(crate) fn source_paths() -> impl Iterator<Item = &'static str> {
    FOLDERS.into_iter().chain(single_files())
}

fn single_files() -> impl Iterator<Item = &'static str> {
    permissions::FILES.into_iter().chain(MANIFESTS).chain(routes::FILES)
}

/// The warning for an entry at the top of a layer that was surely meant to be compiled.
fn misplaced(files: &Files<'_>, entry: &Entry, layer: LayerKind) -> Option<Diagnostic> {
    let name = entry.name.to_ascii_lowercase();
    let stem = name::stem(&name, &["yaml", "yml", "json"]);
    let word = stem.unwrap_or(&name).trim_end_matches('s');
    let meant = FOLDERS.into_iter().find(|folder| {
        folder.trim_end_matches('s') == word || (word == "agent" && *folder == "subagents")
    });
    let hint = match meant {
        // An org's repository holds other things too, and its own artifacts if it is a place.
        _ if layer != LayerKind::Repo && stem.is_none() => return None,
        Some(folder) if name != folder => {
            format!("such items go in `{folder}/`, one to a file or folder")
        }
        None if crate::emit::is_generated_name(&name) => {
            "that is the name of an artifact: rename it, as to `project.md`".to_owned()
        }
        _ => return None,
    };
    Some(
        files
            .complain(entry, Code::IgnoredFile, format!("`{}` is not compiled", entry.name))
            .with_hint(hint),
    )
}

/// Loads entries side by side, and refuses two items that would share a name in any one engine.
fn gather<'a, T: Kind + Send + Sync>(
    entries: impl Iterator<Item = &'a Entry>,
    found: &mut Diagnostics,
    load: impl Fn(&Entry, &mut Diagnostics) -> Option<Item<T>> + Sync,
) -> Vec<Arc<Item<T>>> {
    let items = side_by_side(entries, found, |entry, found| load(entry, found).map(Arc::new));
    let mut names = HashMap::<_, Vec<&Item<T>>>::with_capacity(items.len());
    for item in &items {
        let namesakes = names.entry(name::folded(&item.name)).or_default();
        let clashes =
            |other: &&&Item<T>| other.name != item.name || !other.reach.is_apart_from(&item.reach);
        match namesakes.iter().find(clashes) {
            Some(other) => found.push(item.clash_with(other)),
            None => namesakes.push(item),
        }
    }
    items
}

/// Loads a folder that holds one YAML file for each item.
fn yaml_items<T: Kind + Send + Sync>(
    files: &Files<'_>,
    folder: &Listing,
    found: &mut Diagnostics,
    read: fn(&mut Fields<'_>) -> Option<T>,
) -> Vec<Arc<Item<T>>> {
    gather(folder.visible(), found, |entry, found| {
        let Some(stem) = name::stem(&entry.name, YAML) else {
            warn_if_meant_as_item::<T>(files, entry, found);
            return None;
        };
        let file = found.keep(files.text(entry))?;
        let yaml = found.keep(Yaml::parse(&file))?;
        let item = yaml.fields().and_then(|mut fields| {
            let name = item_name(&mut fields, stem, &file.name, found);
            let spec = read(&mut fields);
            let reach = reach(&mut fields);
            fields.deny_unknown();
            Some(Item { name: name?, origin: files.origin(entry), reach, spec: spec? })
        });
        found.extend(yaml.into_diagnostics());
        item
    })
}

/// Scripts and a README may lie beside items. An item in the wrong format or depth must not.
fn warn_if_meant_as_item<T: Kind>(files: &Files<'_>, entry: &Entry, found: &mut Diagnostics) {
    let wrong_format =
        name::stem(&entry.name, &["md", "json", "toml"]).is_some() && !entry.is_readme();
    if wrong_format || files.holds(entry, YAML) {
        let folder = name::parent(&entry.path);
        let message = format!("`{}` is not compiled", entry.path);
        let hint = format!("each {} is one file, `{folder}/<name>.yaml`", T::NOUN);
        found.push(files.complain(entry, Code::IgnoredFile, message).with_hint(hint));
    }
}

/// The item's `name`, which defaults to the name of its `file` or folder.
fn item_name(
    fields: &mut Fields<'_>,
    default: &str,
    file: &str,
    found: &mut Diagnostics,
) -> Option<String> {
    let written = match fields.get("name") {
        Some(value) => value.name()?,
        None => found.keep(name::check_visible(default).map(|()| default).map_err(|why| {
            Diagnostic::new(Code::InvalidName, format!("`{default}` cannot be a name: {why}"))
                .in_file(file)
                .with_hint(name::ADVICE)
        }))?,
    };
    Some(name::composed(written).into_owned())
}

/// A relative path whose every part could be a name.
fn portable_path(value: Value<'_>, path: &str) -> Option<String> {
    match path.split('/').try_for_each(name::check_visible) {
        Ok(()) => Some(name::composed(path).into_owned()),
        Err(why) => value.reject(
            Code::InvalidName,
            format!("`{path}` cannot be a path: {why}"),
            name::ADVICE,
        ),
    }
}

/// Takes `targets`, and the block of each engine.
fn reach(fields: &mut Fields<'_>) -> Reach {
    let targets = fields.get_even_empty("targets").and_then(Target::list);
    let block = |target: Target| {
        let keys = fields.get(target.name)?.fields()?.rest();
        Some((target.name, keys.map(|value| (value.key().to_owned(), value.to_json())).collect()))
    };
    Reach {
        targets: targets.map(|targets| targets.iter().map(|target| target.name).collect()),
        blocks: Target::all().filter_map(block).collect(),
    }
}

/// The keys that are passed on unread. A misspelled limit would limit nothing, and gets `code`.
fn unread(fields: Fields<'_>, code: Code) -> serde_json::Map<String, serde_json::Value> {
    let bare = |key: &str| {
        key.to_ascii_lowercase().replace(['-', '_', ' '], "").trim_end_matches('s').to_owned()
    };
    let pass_on = |value: Value<'_>| {
        let (key, limits) = (value.key(), ["allowed-tools", "disallowed-tools", "targets"]);
        if let Some(meant) = limits.into_iter().find(|limit| bare(limit) == bare(key)) {
            value.reject_key(
                code,
                format!("unknown key `{key}`"),
                format!("did you mean `{meant}`?"),
            );
        }
        (key.to_owned(), value.to_json())
    };
    fields.rest().map(pass_on).collect()
}

/// A list of tools, written as a list or as one text.
fn tools(value: Value<'_>) -> Option<Vec<Tool>> {
    match value.as_text() {
        Some(text) => Some(split_tool_list(text)),
        None => Some(value.each(|tool| tool.filled_text().map(split_tool_list))?.concat()),
    }
}
