//! Converts the files that people wrote for engines into the repo layer, without rewording or
//! losing anything.
//!
//! A scan reads every engine's inputs into candidates. Equal candidates are merged, and each
//! becomes a source. A trial build then compiles the result in memory: an item that would not load,
//! or would not reach its engine again, is left where it is. One that the build would move gets
//! `keep_at`. Only [`run`] writes.

mod candidate;
mod carry;
mod ignored;
mod intact;
mod leftovers;
mod linked;
mod links;
mod manifest;
mod merge;
mod nested;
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
    engines::{Links, Target, read::ItemKind},
    layers::{manifest::Manifest, place::Place},
    model::paths::LAYER,
};
use candidate::{Candidate, Occurrence, Purpose, SettingsEntry};
use carry::Carried;
use nested::Survey;
pub(crate) use report::{Left, Outcome, Taken};
use walk::Walker;

/// What a place that has a manifest already holds, or what one of its members does.
#[derive(Clone, Copy)]
struct Existing<'a> {
    manifest: &'a Manifest,
    manifest_bytes: &'a [u8],
    composition: &'a Composition,
    artifacts: &'a Artifacts,
}

/// What an import would do in a place, or in a folder that becomes a member. Trial builds remove the
/// candidates that would not work.
struct ImportPlan<'a> {
    place: &'a Place,
    walker: Walker<'a>,
    existing: Option<Existing<'a>>,
    /// The lock file's contents before the import.
    lock: Lock,
    /// The targets of the manifest, if the place has one.
    fixed_targets: Option<Vec<Target>>,
    targets: Vec<Target>,
    candidates: Vec<Candidate>,
    left: Vec<Left>,
    /// The manifest's links, of which the first `known_links` were there before.
    links: Links,
    known_links: usize,
    /// Symbolic links that lead to nothing and are in the way of an artifact, so a build may replace them.
    dead_links: BTreeSet<String>,
    /// The items that an engine's settings switch off, each as its kind and a pattern of its name.
    switched_off: Vec<(ItemKind, String)>,
    members: Vec<(String, ImportPlan<'a>)>,
    carried: Carried,
    is_minimal: bool,
    /// Whether the repository has no agent files, and so gets a first manifest and rules file.
    is_first_start: bool,
    warnings: Vec<Diagnostic>,
}

impl<'a> ImportPlan<'a> {
    fn new(
        place: &'a Place,
        folder: &'a Folder,
        lock: Lock,
        links: Links,
        existing: Option<Existing<'a>>,
    ) -> Self {
        Self {
            place,
            walker: Walker::new(place, folder),
            existing,
            lock,
            fixed_targets: existing.map(|it| it.manifest.targets.clone()),
            targets: Vec::new(),
            candidates: Vec::new(),
            left: Vec::new(),
            known_links: links.0.len(),
            links,
            dead_links: BTreeSet::new(),
            switched_off: Vec::new(),
            members: Vec::new(),
            carried: Carried::default(),
            is_minimal: false,
            is_first_start: false,
            warnings: Vec::new(),
        }
    }

    /// Reads the files of the place, and the context files of each of `members`.
    fn fill(&mut self, members: Vec<(String, Self)>, survey: &Survey) {
        let mut engines = self.scan_inputs(|_| true);
        for (folder, mut member) in members {
            member.fixed_targets.clone_from(&self.fixed_targets);
            member.carried.refusals = self.carried.refusals_in(&folder);
            let found = member.scan_inputs(|input| Target::is_context_file(input.path));
            member.hold_back_secrets();
            member.leave(|candidate| {
                let path = name::join(&folder, &candidate.first().node.path);
                self.is_switched_off(ItemKind::Document, &path)
                    .then(|| "its engine's settings exclude it".to_owned())
            });
            // A context file that stays would be in the way of the member's own.
            if member.warnings.is_empty()
                && member.left.iter().all(|left| member.links.real(&left.path).is_some())
            {
                engines.extend(found);
                self.members.push((folder, member));
            } else {
                self.give_up(&folder, member);
            }
        }
        self.is_first_start = self.existing.is_none()
            && engines.is_empty()
            && !self.left.iter().any(|left| Links::input_at(&left.path).is_some());
        if self.is_first_start {
            engines.extend(Target::defaults());
        }
        self.anchor_globs(survey);
        self.settle(&engines);
        for (_, member) in &mut self.members {
            member.fixed_targets = Some(self.targets.clone());
            member.settle(&engines);
        }
        self.drop_empty_members();
        self.list_early_sources();
    }

    /// Decides what becomes of each candidate.
    fn settle(&mut self, engines: &BTreeSet<Target>) {
        self.set_aside_linked();
        self.hold_back_secrets();
        self.merge(engines);
        self.pin_skills_in_place();
        self.name_sources();
        self.leave_what_git_would_ignore();
        self.leave_partial_files();
    }

    fn drop_empty_members(&mut self) {
        let empty: Vec<_> = self.members.extract_if(.., |(_, member)| member.is_empty()).collect();
        for (folder, member) in empty {
            self.give_up(&folder, member);
        }
    }

    /// Leaves the context files in `folder` as they are.
    fn give_up(&mut self, folder: &str, mut member: Self) {
        member.leave(|_| Some("another context file of its folder was not imported".to_owned()));
        self.left.extend(member.left.into_iter().map(|left| left.within(folder)));
        self.warnings.extend(member.warnings);
    }

    /// Whether the import would write nothing.
    fn is_empty(&self) -> bool {
        !self.is_first_start
            && !self.candidates.iter().any(Candidate::is_taken)
            && self.new_links().is_empty()
            && self.members.is_empty()
            && self.carried.taken.is_empty()
    }

    /// The files to write, by their paths in the place, without the manifest.
    fn sources(&self) -> BTreeMap<String, Blob> {
        let written = self.candidates.iter().filter(|candidate| candidate.is_written());
        let first = self.is_first_start.then(|| {
            ("project.md".to_owned(), render::text_file(manifest::FIRST_RULES.to_owned()))
        });
        let first = first.filter(|(path, _)| self.saved(path).is_none());
        let files = written.flat_map(render::files).chain(self.permissions()).chain(first);
        let mut files: BTreeMap<_, _> =
            files.map(|(path, blob)| (name::join(LAYER, &path), blob)).collect();
        for (folder, member) in &self.members {
            files.extend(
                member.sources().into_iter().map(|(path, blob)| (name::join(folder, &path), blob)),
            );
        }
        files.extend(
            self.carried.sources.iter().map(|(path, (_, new))| (path.clone(), new.clone())),
        );
        files
    }

    /// The lock that lets the next build replace what was adopted.
    fn lock(&self) -> Lock {
        let mut lock = self.lock.clone();
        lock.absorb(self.claims());
        lock
    }

    fn claims(&self) -> Lock {
        let occurrences = self.candidates.iter().flat_map(|candidate| &candidate.occurrences);
        let mut claims = Lock::default();
        for Occurrence { claims: own, .. } in occurrences.filter(|occurrence| !occurrence.stays) {
            claims.files.extend(own.files.iter().cloned());
            claims.entries.extend(own.entries.iter().cloned());
        }
        claims.links.extend(self.dead_links.iter().filter_map(|link| self.walker.claim_link(link)));
        claims
            .members
            .extend(self.members.iter().map(|(folder, member)| (folder.clone(), member.claims())));
        claims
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
