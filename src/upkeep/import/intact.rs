//! Checks that the build after an import takes nothing away, and spreads nothing that would not work.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Candidate, ImportPlan, trial::repo_source_of};
use crate::{
    base::diagnostic::Code,
    build::{
        apply::{Action, Change},
        emit::Artifacts,
    },
    engines::{Target, once, read::ItemKind},
    model::paths::LOCK,
};

/// The warnings which say that an item would not work in an engine as its author meant.
const FAILURES: [Code; 4] = [
    Code::UnsupportedVariable,
    Code::UnenforcedRestriction,
    Code::UnsupportedEvent,
    Code::UnsupportedMatcher,
];

impl Candidate {
    /// Gives the source `keep_at`, with each path at which the item is now. Returns whether that is new.
    pub fn keep_in_place(&mut self) -> bool {
        let has_file = |it: &&super::Occurrence| !it.stays && it.claims.entries.is_empty();
        let homes: Vec<_> =
            self.occurrences.iter().filter(has_file).map(|it| it.node.path.clone()).collect();
        let is_new = self.is_written() && self.homes.is_empty() && !homes.is_empty();
        if is_new {
            self.homes = homes;
            self.item.fields.shift_remove("compile_to");
        }
        is_new
    }

    /// Whether `target` had the item before the import.
    fn was_read_by(&self, target: Target) -> bool {
        self.readers.contains(&target)
            || self.occurrences.iter().any(|it| target.loads(&it.node.path))
    }
}

impl ImportPlan<'_> {
    /// Keeps in place, or else leaves, each candidate for which `planned` would remove a file, or
    /// would add one to a repository that uses a single engine. Returns whether there was any.
    pub fn retract_moves(&mut self, artifacts: &Artifacts, planned: &[Change]) -> bool {
        let paths =
            |action| planned.iter().filter(move |it| it.action() == action).map(Change::path);
        let removed: HashSet<_> = paths(Action::Remove).collect();
        let (mut added, mut needs_minimal) = (HashMap::new(), false);
        let is_single = self.targets.len() == 1;
        for path in paths(Action::Create).filter(|path| *path != LOCK) {
            let (own, inside) = artifacts.holding(path);
            let spans =
                own.files.iter().filter(|file| file.path == inside).flat_map(|file| &file.spans);
            let entries = own.entries.iter().filter(|entry| entry.file.path == inside);
            let origins: Vec<_> = spans
                .filter_map(|it| it.origin.as_ref())
                .chain(entries.map(|it| &it.origin))
                .collect();
            let is_extra =
                inside != path || origins.iter().all(|origin| &*origin.path == "manifest.yaml");
            needs_minimal |=
                if is_single { is_extra } else { origins.is_empty() && own.store.is_empty() };
            if is_single && !is_extra {
                added.extend(
                    origins.into_iter().filter_map(repo_source_of).map(|source| (source, path)),
                );
            }
        }
        let problem = |candidate: &Candidate| {
            let claims = candidate.occurrences.iter().filter(|it| !it.stays).map(|it| &it.claims);
            let mut owned = claims.flat_map(|it| {
                it.files.iter().map(|it| &it.path).chain(it.entries.iter().map(|it| &it.file))
            });
            match (
                owned.find(|path| removed.contains(path.as_str())),
                added.get(candidate.source.as_str()),
            ) {
                (Some(path), _) => Some(format!("a build would remove `{path}`")),
                (None, Some(path)) => {
                    Some(format!("its engine has it already, and a build would add `{path}`"))
                }
                (None, None) => None,
            }
        };
        let mut changed = false;
        for candidate in self.candidates.iter_mut().filter(|candidate| problem(candidate).is_some())
        {
            changed |= candidate.keep_in_place();
        }
        changed = changed || self.leave(problem);
        self.leave_partial_files();
        // A file may be empty, or a member may need a copy, only until the candidates have settled.
        changed
            || (needs_minimal
                && self.existing.is_none()
                && !std::mem::replace(&mut self.is_minimal, true))
    }

    /// Takes from each candidate the new targets in which it would not work, or whose copy an engine
    /// that has the item would read as well. Returns whether there was any.
    pub fn retract_sharing(&mut self, artifacts: &Artifacts) -> bool {
        let mut failing = HashMap::<_, Vec<_>>::new();
        for found in artifacts.diagnostics.iter().filter(|found| FAILURES.contains(&found.kind())) {
            if let Some((source, target)) = self.source_about(found).zip(found.target()) {
                failing.entry(source).or_default().push(target);
            }
        }
        let mut copies = HashMap::<_, BTreeSet<_>>::new();
        for file in artifacts
            .files
            .iter()
            .filter(|it| once::skill_part(&it.path).is_none_or(|it| it == "SKILL.md"))
        {
            for source in file.spans.iter().filter_map(|span| repo_source_of(span.origin.as_ref()?))
            {
                copies.entry(source).or_default().insert(file.path.as_str());
            }
        }
        let (targets, links, mut changed) = (self.targets.clone(), &self.links, false);
        for candidate in self
            .candidates
            .iter_mut()
            .filter(|it| it.is_written() && it.item.kind != ItemKind::Rule)
        {
            let paths = copies.remove(candidate.source.as_str()).unwrap_or_default();
            let lists_each = |target: &Target| match candidate.item.kind {
                ItemKind::Skill => !target.skills.merges_copies,
                ItemKind::Document | ItemKind::Command => !candidate.homes.is_empty(),
                _ => false,
            };
            let is_second = |path: &&str| {
                let had = |it: Target| {
                    candidate.occurrences.iter().filter(|at| it.loads(&at.node.path)).count()
                };
                let has = |it: Target| paths.iter().filter(|path| it.loads(path)).count();
                let mut readers =
                    targets.iter().copied().filter(|it| lists_each(it) && it.loads(path));
                readers.any(|it| had(it) > 0 && has(it) > had(it))
                    && candidate.occurrences.iter().all(|it| it.node.path != **path)
            };
            let seconds: Vec<_> = paths.iter().copied().filter(is_second).collect();
            let must_go = |target: &Target| {
                let fails = failing
                    .get(candidate.source.as_str())
                    .is_some_and(|it| it.contains(&target.name));
                let writes = |path: &&str| {
                    target.owns(path)
                        || (Target::is_context_file(path) && links.reach(*target, path))
                };
                !candidate.was_read_by(*target) && (fails || seconds.iter().any(writes))
            };
            let before =
                candidate.targets.clone().unwrap_or_else(|| targets.iter().copied().collect());
            let after: BTreeSet<_> =
                before.iter().copied().filter(|target| !must_go(target)).collect();
            if after != before {
                (candidate.targets, changed) = (Some(after), true);
            }
        }
        changed
    }
}
