//! Compares artifacts with a place, and changes the place to match.
//!
//! `build`, `check`, `status` and `refresh` share one [`Plan`], so a check passes exactly when a
//! build would change nothing.

pub(crate) mod backup;
mod change;
mod files;
mod ledger;
mod lock;
mod lost_lock;
mod originals;
pub(crate) mod shared;
pub(crate) mod store;
mod write;

pub(crate) use change::{Action, EntryChange};
pub use change::{Cause, Change};
pub(crate) use ledger::Ledger;
pub(crate) use lock::{Lock, LockedEntry, LockedFile};
pub(crate) use lost_lock::LostLock;

use crate::{
    base::{
        diagnostic::{Diagnostic, Diagnostics, Error, Result, Severity},
        disk::{Folder, FolderLock, HAS_EXECUTE_BIT, STAGING},
        settings::Settings,
    },
    build::emit::Artifacts,
    layers::{place::Place, source::ResolvedSource},
    model::{
        Content,
        paths::{LOCK, MANIFEST},
    },
};
use change::Step;

/// A place on disk, and what earlier builds own in it.
pub(crate) struct Site<'a> {
    pub place: &'a Place,
    pub folder: &'a Folder,
    pub ledger: &'a Ledger,
}

/// Everything that a build would do.
#[derive(Debug)]
pub(crate) struct Plan {
    /// Sorted by path.
    pub changes: Vec<Change>,
    /// The new lock, whether or not it differs.
    lock: String,
    /// Paths that a build owned and no longer does. Their folders are removed if they are empty.
    vacated: Vec<String>,
    /// Set if the old lock does not account for the generated files. Only `--force` then goes on.
    pub lost_lock: Option<LostLock>,
}

impl Plan {
    pub fn new(
        site: &Site<'_>,
        artifacts: &Artifacts,
        sources: &[ResolvedSource],
        found: &mut Diagnostics,
    ) -> Result<Self> {
        let executable = files::execute_bits(&artifacts.files, site.ledger);
        let (files, (shared, lock)) = rayon::join(
            || files::compare(site, &artifacts.files, &executable, HAS_EXECUTE_BIT),
            || {
                let shared = shared::compare(site, artifacts);
                let lock = lock::render(sources, artifacts, &executable, &shared.kept);
                (shared, lock)
            },
        );
        let mut changes = files.changes;
        changes.extend(shared.changes);
        found.extend(files.diagnostics.into_iter().chain(shared.diagnostics));
        found.checkpoint()?;

        originals::protect(site.ledger, &mut changes);
        let mut lost_lock = None;
        if let Some(change) = site.ledger.compare(&lock) {
            changes.push(change);
            lost_lock = LostLock::find(site, artifacts, sources);
        }
        if site.ledger.was_interrupted() {
            changes.push(Change::new(STAGING, Cause::Orphaned, Step::Tidy));
        }
        if site.ledger.was_overridden() && !sources.iter().any(|source| source.overridden) {
            for change in changes.iter_mut().filter(|change| change.cause == Cause::Stale) {
                change.cause = Cause::LocalRegistry;
            }
        }
        // Several files can be blocked by the same link, which is removed only once.
        changes.sort_by(|a, b| (&a.path, a.step).cmp(&(&b.path, b.step)));
        changes.dedup_by(|a, b| (&a.path, a.step) == (&b.path, b.step));
        Ok(Self { changes, lock, vacated: [files.vacated, shared.vacated].concat(), lost_lock })
    }

    /// Makes the manifest part of the build, so that it changes only if all else can.
    pub fn rewrite_manifest(&mut self, old: Option<Vec<u8>>, new: Vec<u8>) {
        let change =
            Change::new(MANIFEST, Cause::Stale, Step::Merge).from(old).to(Content::new(new));
        let position = self.changes.partition_point(|other| other.path.as_str() < MANIFEST);
        self.changes.insert(position, change);
    }

    /// Carries out the plan, or refuses before any write if work would be lost. Returns a note for
    /// each file whose old bytes were saved, and for each thing that a lost lock leaves unowned.
    pub fn apply(
        &self,
        site: &Site<'_>,
        lock: &FolderLock,
        settings: &Settings,
        force: bool,
    ) -> Result<Vec<Diagnostic>> {
        if self.changes.is_empty() {
            return Ok(Vec::new());
        }
        // A lost lock is reported alone. Otherwise every generated file would also be reported as
        // hand-written.
        let leftovers = match &self.lost_lock {
            Some(lost) if force => lost.notes.clone(),
            Some(lost) => return Err(Error::of(lost.diagnostics(Severity::Error))),
            None => Vec::new(),
        };
        let mut found = Diagnostics::default();
        let objections =
            self.changes.iter().filter_map(|change| Some((change, change.objection.as_deref()?)));
        for (change, objection) in
            objections.filter(|(_, objection)| !(force && objection.yields_to_force))
        {
            let diff = change.diff();
            let diagnostic = objection.diagnostic.clone();
            found.push(if diff.is_empty() { diagnostic } else { diagnostic.with_diff(diff) });
        }
        let transaction = self.transaction(lock);
        found.extend(transaction.read_only_folders().into_iter().map(|error| {
            error.with_hint("make it writable, or use `agent-ctx check`, which writes nothing")
        }));
        found.checkpoint()?;

        let to_save = self.changes.iter().filter(|change| change.needs_backup);
        let notes = to_save
            .map(|Change { path, old, .. }| {
                backup::save(
                    settings,
                    site.place.root(),
                    path,
                    &site.place.show(path),
                    old.as_deref().unwrap_or_default(),
                )
            })
            .collect::<Result<Vec<_>, _>>()?;
        transaction.commit_artifacts(Some(self.claim()))?;
        Ok([leftovers, notes].concat())
    }

    /// Each path at which a build would stop, and why.
    pub fn objections(&self) -> impl Iterator<Item = (&str, &Diagnostic)> {
        let lost_lock = self.lost_lock.iter().map(|lost| (LOCK, &lost.error));
        self.changes
            .iter()
            .filter_map(|change| Some((change.path(), &change.objection.as_ref()?.diagnostic)))
            .chain(lost_lock)
    }
}

/// The result of comparing one class of artifact, files or entries, with the disk.
#[derive(Default)]
struct Comparison {
    changes: Vec<Change>,
    vacated: Vec<String>,
    /// The wanted entries that a person had first.
    kept: Vec<LockedEntry>,
    diagnostics: Diagnostics,
}
