//! Turns the files of one layer into the model.
//!
//! Only the names that a layer is defined to hold are read, never a generated one, and nothing
//! outside the layer. The result does not depend on the order in which the disk lists files.

pub(crate) mod anchor;
mod collection;
mod command;
mod document;
mod everyday;
mod files;
mod governance;
mod hook;
mod permissions;
pub(crate) mod project;
pub(crate) mod routes;
pub(crate) mod schema;
mod server;
mod skill;
mod strays;
mod subagent;

use std::{collections::HashMap, sync::Arc};

use rayon::prelude::*;

pub(crate) use collection::base as collection_base;
pub(crate) use document::document_keys;
use files::{Entry, Files, Listing};
pub(crate) use governance::may_be_restricted;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result},
        text::{
            TextFile, name,
            spelling::typo_of,
            yaml::{Fields, Value, Yaml},
        },
    },
    engines::Target,
    layers::source::{Tree, litter::is_litter},
    model::{
        Item, Items, Kind, Layer, LayerId, LayerKind, Policy, SCHEMA, Targeting, Tool,
        opencontext::{Dialect, Label, MANIFESTS, Status},
        split_tool_list,
    },
};

/// The most entries in a library or a folder of records.
const MAX_PAGES: usize = 1_000_000;
const YAML: &[&str] = &["yaml", "yml"];
const FOLDERS: [&str; 6] = ["skills", "commands", "library", "subagents", "mcp", "hooks"];
/// Loads the layer in the folder `root` of `tree`.
pub(crate) fn layer(tree: &Tree, root: &str, kind: LayerKind, label: String) -> Result<Layer> {
    let id = layer_id(tree, root, kind, label);
    let files = Files::new(tree, root, &id);
    let mut found = Diagnostics::default();
    let top = files.top(&mut found);

    let [skills, commands, library, subagents, servers, hooks] = FOLDERS.map(|folder| {
        top.named(&[folder], &mut found)
            .map(|entry| files.list_if_folder(entry, &mut found))
            .unwrap_or_default()
    });
    let policy = governance::policy(&files, &top, &mut found);
    let mut library = files.walk_up_to(MAX_PAGES, library.visible().cloned(), &mut found);
    library.retain(|entry| !entry.path.contains("/."));
    let mut items = Items {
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
    if let Some(policy) = &policy {
        governance::label_by_default(&mut items, policy);
    }

    let mut strays = strays::at_top(&files, &top, kind);
    strays.extend(strays::in_library(&files, &library));
    for folder in [&subagents, &servers, &hooks] {
        strays.extend(strays::among_items(&files, folder));
    }
    found.extend(files.notes());
    let linked = files.into_linked();
    let in_layer: Vec<_> = linked.iter().filter_map(|path| name::below(path, root)).collect();
    found.extend(strays.into_iter().filter_map(|stray| stray.confirmed(&in_layer, &items, kind)));

    found.checkpoint()?;
    Ok(Layer { linked, id, items, policy, routes, warnings: found.into_iter().collect() })
}

/// Loads only the `opencontext.yaml` of the layer in the folder `root` of `tree`.
pub(crate) fn policy(
    tree: &Tree,
    root: &str,
    kind: LayerKind,
    label: String,
) -> Result<Option<Policy>> {
    let id = layer_id(tree, root, kind, label);
    let (files, mut found) = (Files::new(tree, root, &id), Diagnostics::default());
    let policy = governance::policy(&files, &files.top(&mut found), &mut found);
    found.checkpoint()?;
    Ok(policy)
}

fn layer_id(tree: &Tree, root: &str, kind: LayerKind, label: String) -> Arc<LayerId> {
    let prefix =
        if root.is_empty() { tree.prefix.clone() } else { format!("{}{root}/", tree.prefix) };
    Arc::new(LayerId { kind, label, prefix, is_pinned: tree.local_root().is_none() })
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
    found.extend(files.notes());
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
        let clashes = |other: &&&Item<T>| {
            other.name != item.name || !other.targeting.is_apart_from(&item.targeting)
        };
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
        let stem = name::stem(&entry.name, YAML)?;
        let file = found.keep(files.text(entry))?;
        let yaml = found.keep(Yaml::parse(&file))?;
        let item = yaml.fields().and_then(|mut fields| {
            let name = item_name(&mut fields, stem, &file.name, found);
            let spec = read(&mut fields);
            let targeting = targeting(&mut fields);
            let (label, is_draft) = label_and_status(&mut fields, Dialect::Ours);
            fields.deny_unknown();
            Some(Item {
                name: name?,
                origin: files.origin(entry),
                targeting,
                label,
                is_draft,
                spec: spec?,
            })
        });
        found.extend(yaml.into_diagnostics());
        item
    })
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
fn targeting(fields: &mut Fields<'_>) -> Targeting {
    let targets = fields.get_even_empty("targets").and_then(Target::list);
    let block = |target: Target| {
        let keys = fields.get(target.name)?.fields()?.rest();
        Some((target.name, keys.map(|value| (value.key().to_owned(), value.to_json())).collect()))
    };
    Targeting {
        targets: targets.map(|targets| targets.iter().map(|target| target.name).collect()),
        blocks: Target::all().filter_map(block).collect(),
    }
}

/// Takes the label of an item that is no document, and whether its `status` holds it back.
fn label_and_status(fields: &mut Fields<'_>, dialect: Dialect) -> (Label, bool) {
    let mut label = Label::read(fields, dialect);
    // The Agent Skills format keeps the keys that it does not define here.
    if let Some(metadata) = fields.clone().take("metadata").filter(|value| value.is_map())
        && let Some(mut metadata) = metadata.fields()
    {
        label = label.stricter(&Label::read(&mut metadata, Dialect::Data));
    }
    // Skills have statuses such as `beta`, which say nothing about being in force.
    let status = fields.get("status").and_then(|value| match dialect {
        Dialect::Ours => everyday::known_status(value),
        _ => everyday::status_of(value.as_text()?),
    });
    fields.refuse_near_miss("status", everyday::is_like_status);
    (label, status.is_some_and(|status| status != Status::Approved))
}

/// The keys that go to an engine unread. A misspelled restriction would restrict nothing, and is
/// an error. A misspelled `allowed-tools` only grants nothing, and gets `code`.
fn unread(mut fields: Fields<'_>, code: Code) -> serde_json::Map<String, serde_json::Value> {
    let all = fields.clone().rest();
    for value in fields.take_if(|value| typo_of(value.key(), ["allowed-tools"]).is_some()) {
        let message = format!("unknown key `{}`", value.key());
        value.reject_key(code, message, "did you mean `allowed-tools`?");
    }
    fields.refuse_near_miss("targets", names_target);
    fields.refuse_near_miss("disallowed-tools", |_| false);
    fields.refuse_near_miss("disable-model-invocation", |_| false);
    all.map(|value| (value.key().to_owned(), value.to_json())).collect()
}

/// Whether `value` is the name of an engine, or a list.
fn names_target(value: Value<'_>) -> bool {
    value.is_like(Target::all().map(|target| target.name)) || value.to_json().is_array()
}

/// A list of tools, written as a list or as one text.
fn tools(value: Value<'_>) -> Option<Vec<Tool>> {
    match value.as_text() {
        Some(text) => Some(split_tool_list(text)),
        None => Some(value.each(|tool| tool.filled_text().map(split_tool_list))?.concat()),
    }
}
