//! Notices generated files that the lock does not account for.
//!
//! Only the lock says what to prune and which commit is pinned. A build that went on without it
//! would leave a dropped hook or `allow` in force for good, and silently move the pins.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::{Site, lock, shared};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Severity},
        disk::{self, Found},
    },
    build::emit::{Artifacts, header},
    engines::{Entry, NOTICE, Slot, Target},
    layers::source::ResolvedSource,
    model::paths::{COMMON_FOLDERS, LOCK},
};

/// A lock that is missing, or lacks lines that matter.
#[derive(Debug)]
pub(crate) struct LostLock {
    pub error: Diagnostic,
    /// The files, entries and pins that a new lock would not own or keep, for a person to check.
    pub notes: Vec<Diagnostic>,
}

impl LostLock {
    pub fn find(
        site: &Site<'_>,
        artifacts: &Artifacts,
        sources: &[ResolvedSource],
    ) -> Option<Self> {
        let context = generated_context(site);
        let unlisted = if site.ledger.lists_context() {
            None
        } else {
            context.first().map(|&(path, _)| path).or_else(|| marked_file(site, artifacts))
        };
        let mut notes = moved_pins(site, &context, sources);
        if unlisted.is_some() || site.ledger.lacks_lines() {
            notes.extend(unowned_entries(site, artifacts));
            notes.extend(unowned_files(site, artifacts));
        }
        let problem = match unlisted {
            Some(path) if site.ledger.is_built() => {
                format!("`{path}` is generated, but the lock does not list it")
            }
            Some(path) => format!("`{path}` is generated, but the lock is missing"),
            None if notes.is_empty() => return None,
            None => "the lock has lost some of its lines".to_owned(),
        };
        let shown = site.place.show(LOCK);
        let message = format!("{problem}, so a build cannot tell what to prune or keep pinned");
        let hint = format!(
            "{}; if git has no good copy, `agent-ctx build --force` writes a new lock and lists what is left over",
            lock::restore(&shown)
        );
        let error = Diagnostic::new(Code::LostLock, message).in_file(shown).with_hint(hint);
        Some(Self { error, notes })
    }

    /// The notes, then the problem: an error for a command that writes, and a warning for a check.
    pub fn diagnostics(&self, severity: Severity) -> Vec<Diagnostic> {
        self.notes.iter().cloned().chain([self.error.clone().with_severity(severity)]).collect()
    }
}

/// Whether the lock comes from the build that wrote the files, as far as the context files show.
pub(super) fn is_in_step(site: &Site<'_>) -> bool {
    let context = generated_context(site);
    let agrees = |(path, bytes): &(&str, Vec<u8>)| {
        let digest = header::digest(path, bytes);
        // An edited file could be from any build.
        site.ledger.file(path).any(|record| record.digest == digest || !header::is_intact(bytes))
    };
    !site.ledger.lacks_lines() && (context.is_empty() || context.iter().any(agrees))
}

/// The context files that start with a build's header, with their bytes.
fn generated_context(site: &Site<'_>) -> Vec<(&'static str, Vec<u8>)> {
    let read = |path| match site.read(path) {
        Ok(Found::File(blob)) if header::is_present(&blob.bytes) => Some((path, blob.bytes)),
        _ => None,
    };
    let paths: BTreeSet<_> = Target::all().map(Target::context_file).collect();
    paths.into_iter().filter_map(read).collect()
}

/// A file that this build writes, that the lock does not list, and whose copy on disk carries the
/// [`NOTICE`] of an earlier build.
fn marked_file<'a>(site: &Site<'_>, artifacts: &'a Artifacts) -> Option<&'a str> {
    let unlisted = unlisted_files(site);
    artifacts.files.iter().map(|file| file.path.as_str()).find(|path| {
        unlisted.contains(*path)
            && matches!(site.read(path), Ok(Found::File(blob))
                if memchr::memmem::find(&blob.bytes, NOTICE.as_bytes()).is_some())
    })
}

/// The files that lie where a build could have written them, and that the lock does not list.
fn unlisted_files(site: &Site<'_>) -> BTreeSet<String> {
    let roots: BTreeSet<_> = Target::all().flat_map(Target::paths).chain(COMMON_FOLDERS).collect();
    let entries = roots.into_iter().flat_map(|root| site.folder.walk(root).unwrap_or_default());
    let files = entries.filter(|(_, kind)| *kind == disk::Kind::File);
    let mut paths: BTreeSet<_> = files.map(|(path, _)| path).collect();
    paths.retain(|path| Target::could_write(path) && site.ledger.file(path).next().is_none());
    paths
}

/// A note for each source that has no pin in the lock, and was last built from another commit.
fn moved_pins(
    site: &Site<'_>,
    context: &[(&str, Vec<u8>)],
    sources: &[ResolvedSource],
) -> Vec<Diagnostic> {
    let first_line =
        context.first().and_then(|(_, bytes)| bytes.split(|&byte| byte == b'\n').next());
    let first_line = String::from_utf8_lossy(first_line.unwrap_or_default());
    let unpinned = sources.iter().filter(|source| site.ledger.pins(&source.key).next().is_none());
    let moved = unpinned.filter_map(|source| {
        let (old, new) =
            (header::commit(&first_line, source.name())?, &source.pin.as_ref()?.commit);
        (old != *new).then(|| {
            let message = format!(
                "a new lock moves `{}` from {} to {}",
                source.name(),
                old.short(),
                new.short()
            );
            Diagnostic::new(Code::Unowned, message)
                .with_hint(format!("to stay where you were, set its `ref` to {old}"))
        })
    });
    moved.collect()
}

fn unowned_files(site: &Site<'_>, artifacts: &Artifacts) -> Vec<Diagnostic> {
    let mut paths = unlisted_files(site);
    for file in &artifacts.files {
        paths.remove(&file.path);
    }
    paths.iter().map(|path| unowned(site, path, "this file")).collect()
}

fn unowned_entries(site: &Site<'_>, artifacts: &Artifacts) -> Vec<Diagnostic> {
    let wanted = artifacts.entries.iter().map(|entry| (entry.file.path, &entry.slot, entry.digest));
    let recorded = site.ledger.entries().chain(site.ledger.kept());
    let recorded = recorded.map(|entry| (entry.file.as_str(), &entry.slot, entry.digest));
    let known: HashSet<_> = wanted.chain(recorded).collect();

    let mut notes = Vec::new();
    for file in Target::shared_files().collect::<BTreeSet<_>>() {
        let Ok(Found::File(blob)) = site.read(file.path) else { continue };
        let Ok(root) = shared::read(file, file.path, &blob.bytes) else { continue };
        let is_known = |slot: &Slot, value: &Value| {
            known.contains(&(file.path, slot, Entry::digest_of(value)))
        };
        for (slot, value) in shared::entries_beyond(file, &root, is_known) {
            let what = match slot.outline_of(value) {
                Some(value) => format!("`{value}` in `{}`", slot.outline()),
                None => format!("`{}`", slot.outline()),
            };
            notes.push(unowned(site, file.path, &what));
        }
    }
    notes
}

fn unowned(site: &Site<'_>, path: &str, what: &str) -> Diagnostic {
    Diagnostic::new(Code::Unowned, format!("no source generates {what}"))
        .in_file(site.place.show(path))
        .with_hint("without the old lock no build removes it, so delete it unless it is your own")
}
