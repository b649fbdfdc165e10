//! Compares artifacts with a place, and changes the place to match.
//!
//! `build`, `check`, `status` and `refresh` share one [`Plan`], so a check passes exactly when a
//! build would change nothing.

pub(crate) mod backup;
mod change;
mod files;
mod ledger;
mod links;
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

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::{
    base::{
        diagnostic::{Diagnostic, Diagnostics, Error, Result, Severity},
        disk::{Folder, FolderLock, HAS_EXECUTE_BIT, STAGING},
        settings::Settings,
        text::name,
    },
    build::emit::Artifacts,
    engines::Links,
    layers::{members, place::Place, source::ResolvedSource},
    model::{
        Content,
        paths::{LOCK, MANIFEST},
    },
};
use change::Step;
use lock::LockText;

/// A place on disk, and what earlier builds own in it.
pub(crate) struct Site<'a> {
    pub place: &'a Place,
    pub folder: &'a Folder,
    pub ledger: &'a Ledger,
    pub links: &'a Links,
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
        let (place, members) = rayon::join(
            || compare_folder(site, "", artifacts),
            || compare_members(site, artifacts),
        );
        let (Comparison { mut changes, mut vacated, diagnostics, .. }, mut lock) = place;
        found.extend(diagnostics);
        for (member, records) in members {
            changes.extend(member.changes);
            vacated.extend(member.vacated);
            found.extend(member.diagnostics);
            lock.append(&records);
        }
        found.checkpoint()?;
        let lock =
            lock.finish(sources.iter().map(|it| (it.key.as_str(), it.pin.as_ref(), it.overridden)));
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
        Ok(Self { changes, lock, vacated, lost_lock })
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

/// Compares the artifacts of the member in `folder`, or of the place if that is empty, with `site`.
/// The paths in the result are from the top of the place.
fn compare_folder(site: &Site<'_>, folder: &str, artifacts: &Artifacts) -> (Comparison, LockText) {
    let executable = files::execute_bits(&artifacts.files, site);
    let (mut all, (shared, records)) = rayon::join(
        || files::compare(site, &artifacts.files, &executable, HAS_EXECUTE_BIT),
        || {
            let shared = shared::compare(site, artifacts);
            let records = LockText::of_build(folder, artifacts, &executable, &shared.kept);
            (shared, records)
        },
    );
    all.changes.extend(shared.changes);
    all.vacated.extend(shared.vacated);
    all.diagnostics.extend(shared.diagnostics.into_iter().chain(links::check(site, artifacts)));
    originals::protect(site.ledger, &mut all.changes);
    for path in all.changes.iter_mut().map(|change| &mut change.path).chain(&mut all.vacated) {
        *path = name::join(folder, path);
    }
    (all, records)
}

/// Compares each member, and each folder that was one at the last build.
fn compare_members(site: &Site<'_>, artifacts: &Artifacts) -> Vec<(Comparison, LockText)> {
    let none = Artifacts::default();
    let mut folders: BTreeMap<_, _> = artifacts.by_folder().skip(1).collect();
    // A former member that has become a place has a lock of its own.
    for folder in site.ledger.members() {
        if !folders.contains_key(folder) && members::is_in_place(site.folder, folder) {
            folders.insert(folder, &none);
        }
    }
    let compare = |(folder, artifacts): (&str, &Artifacts)| {
        let (place, ledger) = (site.place.member(folder), site.ledger.of_member(folder));
        let (files, links) = (Folder::open(place.root()), site.links.within(folder));
        compare_folder(
            &Site { place: &place, folder: &files, ledger: &ledger, links: &links },
            folder,
            artifacts,
        )
    };
    Vec::from_iter(folders).into_par_iter().map(compare).collect()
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
