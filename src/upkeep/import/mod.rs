//! Turns the files that people wrote for engines into the repo layer. Mechanical, and loses nothing.
//!
//! A survey reads every engine's inputs, equal finds are merged, and each becomes a source. The
//! result is then compiled on trial: whatever would not load, or not come back to its engine, is
//! left where it is. Nothing here writes.

mod appended;
mod find;
mod ignored;
mod leftovers;
mod links;
mod merge;
mod render;
mod report;
pub(crate) mod run;
mod secrets;
mod skill;
mod survey;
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
use find::{Find, Role, Sighting, Spot};
pub(crate) use render::NOTES;
pub(crate) use report::{Left, Outcome, Taken};
use walk::Walker;

/// What a place that has a manifest already holds.
pub(crate) struct Existing<'a> {
    pub targets: &'a [Target],
    pub composition: &'a Composition,
    pub artifacts: &'a Artifacts,
}

/// What an import would do. Trials whittle it down.
pub(crate) struct Proposal<'a> {
    place: &'a Place,
    walker: Walker<'a>,
    /// The lock as it is.
    lock: Lock,
    pub targets: Vec<Target>,
    writes_manifest: bool,
    finds: Vec<Find>,
    left: Vec<Left>,
    /// Links that stand where an artifact goes and lead to no item.
    idle_links: BTreeSet<String>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Proposal<'a> {
    pub fn new(
        place: &'a Place,
        folder: &'a Folder,
        lock: Lock,
        existing: Option<&Existing<'_>>,
    ) -> Self {
        let mut proposal = Self {
            place,
            walker: Walker::new(place, folder),
            lock,
            targets: Vec::new(),
            writes_manifest: existing.is_none(),
            finds: Vec::new(),
            left: Vec::new(),
            idle_links: BTreeSet::new(),
            warnings: Vec::new(),
        };
        let engines = proposal.survey(existing);
        proposal.hold_back_secrets();
        proposal.merge(&engines, existing);
        proposal.keep_named_skills_at_home();
        proposal.name_sources(existing);
        proposal.leave_what_git_would_ignore();
        proposal.settle();
        proposal
    }

    /// Whether it would write nothing.
    pub fn is_empty(&self) -> bool {
        !self.finds.iter().any(Find::is_taken)
    }

    /// The files to write, by their paths in the place.
    pub fn sources(&self) -> BTreeMap<String, Blob> {
        let files = self.finds.iter().filter(|find| find.is_written()).flat_map(render::files);
        let files = files.chain(render::permissions(&self.finds, &self.targets));
        let mut files: BTreeMap<_, _> =
            files.map(|(path, blob)| (name::join(LAYER, &path), blob)).collect();
        if self.writes_manifest {
            files.insert(MANIFEST.to_owned(), render::manifest(&self.targets));
        }
        files
    }

    /// The lock that lets the next build replace what was adopted.
    pub fn lock(&self) -> Lock {
        let sightings = self.finds.iter().flat_map(|find| &find.sightings);
        let mut claims = Lock::default();
        for Sighting { claims: own, .. } in sightings.filter(|sighting| !sighting.stays) {
            claims.files.extend(own.files.iter().cloned());
            claims.entries.extend(own.entries.iter().cloned());
            claims.links.extend(own.links.iter().cloned());
        }
        claims.links.extend(self.idle_links.iter().filter_map(|link| self.walker.claim_link(link)));
        claims.links.retain(|(link, _)| !self.must_stay(link));
        let mut lock = self.lock.clone();
        lock.absorb(claims);
        lock
    }

    /// Leaves each find for which `reason` gives one. Returns whether there was any.
    fn leave(&mut self, mut reason: impl FnMut(&Find) -> Option<String>) -> bool {
        let before = self.finds.len();
        self.finds.retain(|find| {
            let Some(reason) = reason(find) else { return true };
            let sightings = find.sightings.iter();
            self.left.extend(
                sightings
                    .map(|sighting| Left::item(&sighting.seen, sighting.entry.as_ref(), &reason)),
            );
            false
        });
        self.finds.len() < before
    }

    /// A file that holds several hooks is adopted whole, or not at all.
    fn settle(&mut self) {
        loop {
            let broken: BTreeSet<_> = self.left.iter().map(|left| left.path.clone()).collect();
            let shares_a_file = |sighting: &Sighting| {
                sighting.entry.is_some()
                    && !sighting.stays
                    && sighting.claims.entries.is_empty()
                    && broken.contains(&sighting.seen.path)
            };
            if !self.leave(|find| {
                find.sightings
                    .iter()
                    .any(shares_a_file)
                    .then(|| "another entry of its file has to stay".to_owned())
            }) {
                break;
            }
        }
    }
}
