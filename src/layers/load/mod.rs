//! Turns the files of one layer into the model.
//!
//! Only the files that the layer format defines are read: never a generated file, and nothing
//! outside the layer. The result does not depend on the order in which the disk lists files.

pub(crate) mod anchor;
mod collection;
pub(super) mod command;
mod document;
pub(super) mod document_keys;
mod everyday;
mod files;
mod governance;
pub(super) mod hook;
pub(super) mod item;
mod markers;
pub(crate) mod package;
pub(super) mod permissions;
pub(crate) mod project;
pub(crate) mod routes;
mod routing;
mod scripts;
pub(super) mod server;
pub(super) mod skill;
mod strays;
pub(super) mod subagent;

use std::{collections::HashMap, sync::Arc};

use rayon::prelude::*;

pub(crate) use collection::base as collection_base;
pub(crate) use document_keys::document_keys;
use files::{Entry, Files, Listing};
pub(crate) use governance::may_be_restricted;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result},
        text::{
            TextFile, name, yaml,
            yaml::{Fields, Yaml},
        },
    },
    engines::read::Keys,
    layers::{
        manifest::PackageList,
        source::{Tree, litter::is_litter},
    },
    model::{
        Item, Items, Kind, Layer, LayerId, LayerInfo, Origin, Policy, SCHEMA,
        opencontext::{Dialect, MANIFESTS},
        paths::MANIFEST,
    },
};

/// The most entries in a library or a folder of records.
const MAX_PAGES: usize = 1_000_000;
const YAML: &[&str] = &["yaml", "yml"];
const FOLDERS: [&str; 6] = ["skills", "commands", "library", "subagents", "mcp", "hooks"];

/// Loads the layer in the folder `root` of `tree`.
pub(crate) fn layer(tree: &Tree, root: &str, id: &LayerId) -> Result<Layer> {
    let (info, kind) = (layer_info(tree, root, id), id.kind);
    let files = Files::new(tree, root, &info);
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
        skills: load_items(skills.visible(), &mut found, |entry, found| {
            skill::load(&files, entry, found)
        }),
        commands: command::all(&files, &commands, &mut found),
        subagents: load_items(subagents.visible(), &mut found, |entry, found| {
            subagent::load(&files, entry, found)
        }),
        servers: yaml_items(&files, &servers, &mut found, server::read),
        hooks: yaml_items(&files, &hooks, &mut found, hook::read),
        permissions: Vec::from_iter(permissions::load(&files, &top, &mut found)),
    };
    let scripts = scripts::load(&files, &top, &items, &mut found);
    let routes = routes::load(&files, &top, &mut found);
    if let Some(policy) = &policy {
        governance::label_by_default(&mut items, policy);
    }
    governance::label_by_linked_documents(&mut items);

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
    Ok(Layer {
        linked,
        info,
        items,
        policy,
        routes,
        scripts,
        left_out: Vec::new(),
        warnings: found.into_iter().collect(),
    })
}

/// Loads only the `opencontext.yaml` of the layer in the folder `root` of `tree`.
pub(crate) fn policy(tree: &Tree, root: &str, id: &LayerId) -> Result<Option<Policy>> {
    let info = layer_info(tree, root, id);
    let (files, mut found) = (Files::new(tree, root, &info), Diagnostics::default());
    let policy = governance::policy(&files, &files.top(&mut found), &mut found);
    found.checkpoint()?;
    Ok(policy)
}

/// Loads the `packages.yaml` of the org whose files are `tree`.
pub(crate) fn package_list(tree: &Tree, id: &LayerId) -> Result<PackageList> {
    let info = layer_info(tree, "", id);
    let (files, mut found) = (Files::new(tree, "", &info), Diagnostics::default());
    let top = files.top(&mut Diagnostics::default());
    let file =
        top.named(&PackageList::FILES, &mut found).map(|entry| files.text(entry)).transpose()?;
    found.checkpoint()?;
    file.map_or_else(|| Ok(PackageList::default()), PackageList::parse)
}

fn layer_info(tree: &Tree, root: &str, id: &LayerId) -> Arc<LayerInfo> {
    let prefix =
        if root.is_empty() { tree.prefix.clone() } else { format!("{}{root}/", tree.prefix) };
    Arc::new(LayerInfo {
        id: id.clone(),
        prefix,
        root: root.to_owned(),
        is_pinned: tree.local_root().is_none(),
    })
}

/// Reads the text files that `wanted` accepts by name, anywhere below `folder` in the source of
/// `layer`. `read` gets each one's path, and the results keep the order of a sorted walk.
pub(crate) fn pages<T: Send>(
    tree: &Tree,
    layer: &Layer,
    folder: &str,
    found: &mut Diagnostics,
    wanted: fn(&str) -> bool,
    read: impl Fn(&str, &TextFile, &mut Diagnostics) -> Option<T> + Sync,
) -> Vec<T> {
    // The folder is named from the top of the source, where the repo layer itself is not.
    let top = LayerInfo {
        prefix: tree.prefix.clone(),
        root: String::new(),
        ..LayerInfo::clone(&layer.info)
    };
    let files = Files::new(tree, "", &Arc::new(top));
    let mut listing = files.top(found);
    for part in folder.split('/') {
        let below =
            listing.named(&[part], found).and_then(|entry| found.keep(files.list(entry))).flatten();
        let Some(below) = below else {
            let message = format!("`{}` has no folder `{folder}`", layer.id.label);
            let (file, key) = if layer.id.is_repo() {
                (tree.prefix.clone() + MANIFEST, "`decisions`")
            } else {
                (layer.prefix.clone() + SCHEMA, "`path` under `## Pattern bindings`")
            };
            let hint = format!("create it, or correct {key}");
            found.push(Diagnostic::new(Code::MissingFile, message).in_file(file).with_hint(hint));
            return Vec::new();
        };
        listing = below;
    }
    let entries = files.walk_up_to(MAX_PAGES, listing.visible().cloned(), found);
    found.extend(files.notes());
    load_in_parallel(entries.iter().filter(|entry| wanted(&entry.name)), found, |entry, found| {
        // The folder may be spelled in another letter case.
        let inside = entry.path.splitn(folder.split('/').count() + 1, '/').last()?;
        read(&name::join(folder, inside), &found.keep(files.text(entry))?, found)
    })
}

/// Runs `load` on all `entries` in parallel. Results and diagnostics keep the order of `entries`.
fn load_in_parallel<'a, T: Send>(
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
        Some((top, rest)) => match top.to_ascii_lowercase().as_str() {
            "skills" => !rest.split('/').any(is_litter),
            "commands" | "library" => name::stem(rest, &["md"]).is_some(),
            "subagents" => name::stem(rest, subagent::ENDINGS).is_some(),
            "mcp" | "hooks" => name::stem(rest, YAML).is_some(),
            "scripts" => true,
            _ => false,
        },
    }
}

/// The files and folders of a layer that can hold sources, apart from the documents at its root.
pub(crate) fn source_paths() -> impl Iterator<Item = &'static str> {
    FOLDERS.into_iter().chain(single_files())
}

fn single_files() -> impl Iterator<Item = &'static str> {
    permissions::FILES.into_iter().chain(MANIFESTS).chain(routes::FILES).chain(PackageList::FILES)
}

/// Loads one item from each entry, and rejects two items that would share a name in some engine.
fn load_items<'a, T: Kind + Send + Sync>(
    entries: impl Iterator<Item = &'a Entry>,
    found: &mut Diagnostics,
    load: impl Fn(&Entry, &mut Diagnostics) -> Option<Item<T>> + Sync,
) -> Vec<Arc<Item<T>>> {
    let items = load_in_parallel(entries, found, |entry, found| load(entry, found).map(Arc::new));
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
    load_items(folder.visible(), found, |entry, found| yaml_file(files, entry, found, read))
}

fn yaml_file<T>(
    files: &Files<'_>,
    entry: &Entry,
    found: &mut Diagnostics,
    read: fn(&mut Fields<'_>) -> Option<T>,
) -> Option<Item<T>> {
    let stem = name::stem(&entry.name, YAML)?;
    let file = found.keep(files.text(entry))?;
    yaml_item(&file, stem, files.origin(entry), found, read)
}

/// Loads an item from its keys in `file`. `default_name` is the name of its file.
fn yaml_item<T>(
    file: &TextFile,
    default_name: &str,
    origin: Origin,
    found: &mut Diagnostics,
    read: fn(&mut Fields<'_>) -> Option<T>,
) -> Option<Item<T>> {
    let yaml = found.keep(Yaml::parse(file))?;
    let item = yaml.fields().and_then(|mut fields| {
        let name = item::name(&mut fields, default_name, found);
        let spec = read(&mut fields);
        let (targeting, is_locked) = (item::targeting(&mut fields), item::is_locked(&mut fields));
        let (label, is_draft) = item::label_and_status(&mut fields, Dialect::Ours);
        fields.deny_unknown();
        Some(Item { targeting, label, is_draft, is_locked, ..Item::new(name?, origin, spec?) })
    });
    found.extend(yaml.into_diagnostics());
    item
}

/// Runs `load` on `keys` as the YAML of `origin`. That text is not in the file, so what `load` reports
/// has no line.
fn with_keys<T>(
    keys: &Keys,
    origin: &Origin,
    found: &mut Diagnostics,
    load: impl FnOnce(&TextFile, &mut Diagnostics) -> Option<T>,
) -> Option<T> {
    let (file, mut own) = (
        TextFile { name: origin.to_string(), text: yaml::to_source(keys) },
        Diagnostics::default(),
    );
    let item = load(&file, &mut own);
    let is_in_keys = |found: &Diagnostic| found.file() == Some(&file.name);
    found.extend(own.into_iter().map(|it| if is_in_keys(&it) { it.in_file(origin) } else { it }));
    item
}
