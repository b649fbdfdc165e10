//! Writes a composition in each engine's own formats, as values.
//!
//! Pure: the same composition gives the same bytes anywhere. What an engine cannot take comes
//! back as a warning that names the item, its file and the engine.

mod artifact;
mod context;
mod engine;
mod engines;
pub(crate) mod header;
mod limits;
mod mentions;
mod output;
mod shapes;
mod tools;
mod variables;

use std::{collections::HashMap, sync::Arc};

use rayon::prelude::*;

pub(crate) use artifact::{Artifacts, Entry, File, SharedFile, Slot};
pub(crate) use engine::{Envelope, Target, is_engine_folder, is_generated_name};
pub(crate) use mentions::inert_line;

use crate::{
    ResolvedSource,
    compose::Composition,
    diagnostic::{Code, Diagnostic, Diagnostics, Result},
    model::{Item, Items, Kind, Origin},
    text::name,
};
use engine::Engine;
use output::{Emitted, Output};

/// Keys of an item that belong to the format, but that this version cannot honour.
pub(crate) const RESERVED_KEYS: &[&str] = &[
    "targets",
    "claude",
    "gemini",
    "codex",
    "copilot",
    "cursor",
    "opencode",
    "antigravity",
    "agents",
];

pub(crate) fn emit(
    composition: &Composition,
    targets: &[Target],
    sources: &[ResolvedSource],
) -> Result<Artifacts> {
    let Items { skills, subagents, servers, hooks, .. } = &composition.items;
    let (context, kinds) = rayon::join(
        || context::emit(composition, targets, sources),
        || {
            [
                each(skills, targets, |engine, item, out| engine.skill(item, out)),
                each(subagents, targets, |engine, item, out| engine.subagent(item, out)),
                each(servers, targets, |engine, item, out| engine.server(item, out)),
                each(hooks, targets, |engine, item, out| engine.hook(item, out)),
            ]
        },
    );

    let (mut files, mut entries, mut found) = (Vec::new(), Vec::new(), Diagnostics::default());
    for emitted in [context].into_iter().chain(kinds.into_iter().flatten()) {
        files.extend(emitted.files);
        entries.extend(emitted.entries);
        found.extend(emitted.diagnostics);
    }
    let files = distinct_files(files, &mut found);
    let entries = distinct_entries(entries, &mut found);
    found.checkpoint()?;

    let shared = targets.iter().flat_map(|target| target.shared).copied().collect();
    Ok(Artifacts { files, entries, shared, diagnostics: found.into_iter().collect() })
}

/// Hands every item to every target.
fn each<T: Kind + Send + Sync>(
    items: &[Arc<Item<T>>],
    targets: &[Target],
    emit: impl Fn(&dyn Engine, &Item<T>, &mut Output<'_>) + Sync,
) -> Vec<Emitted> {
    let for_all_targets = |item: &Arc<Item<T>>| {
        let mut emitted = Emitted::default();
        for &target in targets {
            emit(target.engine(), item, &mut Output::new(target, item, &mut emitted));
        }
        emitted
    };
    items.par_iter().with_min_len(8).map(for_all_targets).collect()
}

/// Sorts by path. Targets may share a file, but two items may not.
fn distinct_files(mut files: Vec<File>, found: &mut Diagnostics) -> Vec<File> {
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|later, first| {
        let same_path = later.path == first.path;
        if same_path && later.content != first.content {
            found.push(clash(&later.path, later.origin_of(0), first.origin_of(0)));
        }
        same_path
    });
    files
}

fn distinct_entries(mut entries: Vec<Entry>, found: &mut Diagnostics) -> Vec<Entry> {
    let mut seen = HashMap::new();
    entries.retain(|entry| {
        // A key holds one value, and a list holds each value once.
        let value = entry.slot.is_list().then_some(entry.digest);
        let key = (entry.file.path, entry.slot.clone(), value);
        let Some((digest, origin)) = seen.insert(key, (entry.digest, entry.origin.clone())) else {
            return true;
        };
        if digest != entry.digest {
            found.push(clash(
                &format!("{} in {}", entry.slot, entry.file.path),
                Some(&entry.origin),
                Some(&origin),
            ));
        }
        false
    });
    entries
}

fn clash(artifact: &str, one: Option<&Origin>, other: Option<&Origin>) -> Diagnostic {
    let [one, other] =
        [one, other].map(|origin| origin.map(ToString::to_string).unwrap_or_default());
    Diagnostic::new(
        Code::NameClash,
        format!("`{one}` and `{other}` would both be compiled to `{artifact}`"),
    )
    .in_file(one)
    .with_hint(format!("rename one: {}", name::ADVICE))
}
