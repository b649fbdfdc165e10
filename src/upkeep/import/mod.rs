//! Converts the files that people wrote for engines into the repo layer, without rewording or
//! losing anything.
//!
//! A scan reads every engine's inputs into candidates. Equal candidates are merged, and each
//! becomes a source. A trial build then compiles the result in memory: an item that would not load,
//! or would not reach its engine again, is left where it is. Only [`run`] writes.

mod appended;
mod candidate;
mod ignored;
mod leftovers;
mod links;
mod merge;
mod render;
mod report;
pub(crate) mod run;
mod scan;
mod secrets;
mod skill;
mod trial;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    base::{
        diagnostic::Diagnostic,
        disk::{Blob, Folder},
        text::name,
    },
    build::{apply::Lock, compose::Composition, emit::Artifacts},
    engines::Target,
    layers::place::Place,
    model::paths::{LAYER, MANIFEST},
};
use candidate::{Candidate, Occurrence, Purpose, SettingsEntry};
pub(crate) use render::NOTES;
pub(crate) use report::{Left, Outcome, Taken};
use walk::Walker;

/// What a place that has a manifest already holds.
pub(crate) struct Existing<'a> {
    pub targets: &'a [Target],
    pub composition: &'a Composition,
    pub artifacts: &'a Artifacts,
}

/// What an import would do. Trial builds remove the candidates that would not work.
pub(crate) struct ImportPlan<'a> {
    place: &'a Place,
    walker: Walker<'a>,
    /// The lock file's contents before the import.
    lock: Lock,
    pub targets: Vec<Target>,
    writes_manifest: bool,
    candidates: Vec<Candidate>,
    left: Vec<Left>,
    /// Symbolic links that are in the way of an artifact and lead to no item, so a build may
    /// replace them.
    unused_links: BTreeSet<String>,
    warnings: Vec<Diagnostic>,
}

impl<'a> ImportPlan<'a> {
    pub fn new(
        place: &'a Place,
        folder: &'a Folder,
        lock: Lock,
        existing: Option<&Existing<'_>>,
    ) -> Self {
        let mut plan = Self {
            place,
            walker: Walker::new(place, folder),
            lock,
            targets: Vec::new(),
            writes_manifest: existing.is_none(),
            candidates: Vec::new(),
            left: Vec::new(),
            unused_links: BTreeSet::new(),
            warnings: Vec::new(),
        };
        let engines = plan.scan_inputs(existing);
        plan.hold_back_secrets();
        plan.merge(&engines, existing);
        plan.pin_skills_in_place();
        plan.name_sources(existing);
        plan.leave_what_git_would_ignore();
        plan.leave_partial_files();
        plan
    }

    /// Whether the import would write nothing.
    pub fn is_empty(&self) -> bool {
        !self.candidates.iter().any(Candidate::is_taken)
    }

    /// The files to write, by their paths in the place.
    pub fn sources(&self) -> BTreeMap<String, Blob> {
        let files = self
            .candidates
            .iter()
            .filter(|candidate| candidate.is_written())
            .flat_map(render::files);
        let files = files.chain(render::permissions(&self.candidates, &self.targets));
        let mut files: BTreeMap<_, _> =
            files.map(|(path, blob)| (name::join(LAYER, &path), blob)).collect();
        if self.writes_manifest {
            files.insert(MANIFEST.to_owned(), render::manifest(&self.targets));
        }
        files
    }

    /// The lock that lets the next build replace what was adopted.
    pub fn lock(&self) -> Lock {
        let occurrences = self.candidates.iter().flat_map(|candidate| &candidate.occurrences);
        let mut claims = Lock::default();
        for Occurrence { claims: own, .. } in occurrences.filter(|occurrence| !occurrence.stays) {
            claims.files.extend(own.files.iter().cloned());
            claims.entries.extend(own.entries.iter().cloned());
            claims.links.extend(own.links.iter().cloned());
        }
        claims
            .links
            .extend(self.unused_links.iter().filter_map(|link| self.walker.claim_link(link)));
        claims.links.retain(|(link, _)| !self.must_stay(link));
        let mut lock = self.lock.clone();
        lock.absorb(claims);
        lock
    }

    /// Moves each candidate for which `reason` returns a reason to the list of what is left.
    /// Returns whether it moved any.
    fn leave(&mut self, mut reason: impl FnMut(&Candidate) -> Option<String>) -> bool {
        let before = self.candidates.len();
        self.candidates.retain(|candidate| {
            let Some(reason) = reason(candidate) else { return true };
            let occurrences = candidate.occurrences.iter();
            self.left.extend(occurrences.map(|occurrence| {
                Left::item(&occurrence.node, occurrence.entry.as_ref(), &reason)
            }));
            false
        });
        self.candidates.len() < before
    }

    /// Leaves the other hooks of a file of which one hook is left. A build replaces such a file
    /// whole, so it is adopted whole or not at all.
    fn leave_partial_files(&mut self) {
        loop {
            let broken: BTreeSet<_> = self.left.iter().map(|left| left.path.clone()).collect();
            let shares_a_file = |occurrence: &Occurrence| {
                occurrence.entry.is_some()
                    && !occurrence.stays
                    && occurrence.claims.entries.is_empty()
                    && broken.contains(&occurrence.node.path)
            };
            if !self.leave(|candidate| {
                candidate.occurrences.iter().any(shares_a_file).then(|| {
                    "another entry of this file was not imported, so the whole file stays"
                        .to_owned()
                })
            }) {
                break;
            }
        }
    }
}
