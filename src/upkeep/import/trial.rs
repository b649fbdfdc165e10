//! Checks an import plan against the build that would follow it, and retracts each candidate that
//! the build would lose or could not write.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    Candidate, ImportPlan,
    walk::{Cause, fix_and_retry},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Severity},
        text::name,
    },
    build::emit::Artifacts,
    engines::{Target, read::ItemKind},
    model::{
        Origin,
        paths::{GUARDS_FILE, LAYER},
    },
};

/// The source that a path in the layer belongs to: the folder `skills/<name>` for a skill's file,
/// and otherwise the path itself.
fn source_of(path: &str) -> &str {
    if path.starts_with("skills/") { name::ancestors(path).nth(1).unwrap_or(path) } else { path }
}

/// The [`source_of`] an artifact's origin, if that is in the repo layer.
pub(super) fn repo_source_of(origin: &Origin) -> Option<&str> {
    (origin.layer.id.is_repo() && origin.layer.root == LAYER).then(|| source_of(&origin.path))
}

impl ImportPlan<'_> {
    /// Indexes `diagnostics` by the source in the layer that each is about.
    fn by_source<'d>(
        &self,
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
    ) -> BTreeMap<&'d str, &'d Diagnostic> {
        diagnostics
            .into_iter()
            .filter_map(|found| Some((self.source_about(found)?, found)))
            .collect()
    }

    /// The source in the layer that `found` is about.
    pub(super) fn source_about<'d>(&self, found: &'d Diagnostic) -> Option<&'d str> {
        Some(source_of(name::below(found.file()?, &self.place.show(LAYER))?))
    }

    /// Leaves each candidate whose source has one of these errors. Returns whether there was any.
    pub fn retract_invalid(&mut self, errors: &[Diagnostic]) -> bool {
        if self.members.iter_mut().any(|(_, member)| member.retract_invalid(errors)) {
            let failed: Vec<_> =
                self.members.extract_if(.., |(_, it)| !it.warnings.is_empty()).collect();
            for (folder, member) in failed {
                self.give_up(&folder, member);
            }
            return true;
        }
        let errors =
            self.by_source(errors.iter().filter(|found| found.severity() == Severity::Error));
        // An engine whose context file is a link can get no other prose, so its targets go first.
        let mut narrowed = false;
        for candidate in &mut self.candidates {
            let Some(error) =
                errors.get(candidate.source.as_str()).filter(|it| it.kind() == Code::InTheWay)
            else {
                continue;
            };
            let mut targets =
                candidate.targets.clone().unwrap_or_else(|| self.targets.iter().copied().collect());
            let is_new =
                |it: &Target| error.target() == Some(it.name) && !candidate.readers.contains(it);
            if let Some(target) = targets.iter().copied().find(is_new) {
                targets.remove(&target);
                (candidate.targets, narrowed) = (Some(targets), true);
            } else {
                narrowed |= candidate.keep_in_place();
            }
        }
        if narrowed {
            return true;
        }
        let (place, mut warnings) = (self.place, Vec::new());
        let changed = self.leave(|candidate| {
            if !candidate.is_written() {
                return None;
            }
            let error = errors.get(candidate.source.as_str())?;
            let why = format!("it would not be a valid source: {}", error.message());
            let path = &candidate.first().node.path;
            // A hook or a rule is named after its text, which may hold a secret.
            let entry = candidate.first().entry.as_ref();
            let item =
                entry.map_or_else(|| candidate.item.name.clone(), |entry| entry.slot.outline());
            let warning = Diagnostic::new(
                Code::NotImported,
                format!("`{item}` in `{path}` is left as it is: {why}"),
            );
            let shown = place.show(path);
            warnings.push(warning.in_file(&shown).with_hint(fix_and_retry(&shown)));
            Some(why)
        });
        self.warnings.extend(warnings);
        self.leave_partial_files();
        changed
    }

    /// Leaves each candidate that a build would not deliver intact to all of its readers. Returns
    /// whether there was any.
    pub fn retract_lost(&mut self, artifacts: &Artifacts) -> bool {
        let mut paths = HashMap::<_, Vec<&str>>::new();
        for file in &artifacts.files {
            let sources: BTreeSet<_> = file
                .spans
                .iter()
                .filter_map(|span| repo_source_of(span.origin.as_ref()?))
                .collect();
            for source in sources {
                paths.entry(source).or_default().push(&file.path);
            }
        }
        for entry in &artifacts.entries {
            paths
                .entry(repo_source_of(&entry.origin).unwrap_or_default())
                .or_default()
                .push(entry.file.path);
        }
        for (document, _) in artifacts.store.iter().filter_map(|stored| stored.source.as_ref()) {
            paths.entry(repo_source_of(&document.origin).unwrap_or_default()).or_default();
        }
        let entries: HashSet<_> = artifacts
            .entries
            .iter()
            .map(|entry| (entry.file.path, &entry.slot, entry.digest))
            .collect();
        let dropped_keys = self.by_source(
            artifacts.diagnostics.iter().filter(|found| found.kind() == Code::UnsupportedKey),
        );

        let links = self.links.clone();
        let is_lost = |candidate: &Candidate| {
            let reached = paths.get(candidate.source.as_str());
            let gets_it = |reader: &Target| {
                reached
                    .into_iter()
                    .flatten()
                    .any(|path| links.reach(*reader, path) || *path == GUARDS_FILE)
            };
            let mut claimed =
                candidate.occurrences.iter().flat_map(|occurrence| &occurrence.claims.entries);
            let is_back = match candidate.item.kind {
                _ if candidate.source.is_empty() => true,
                ItemKind::Document => reached.is_some(),
                ItemKind::Rule => claimed.all(|entry| {
                    entries.contains(&(entry.file.as_str(), &entry.slot, entry.digest))
                }),
                // A hand-written entry can stay beside ours, so leave it rather than drop a key.
                ItemKind::Server | ItemKind::Hook
                    if dropped_keys.contains_key(candidate.source.as_str()) =>
                {
                    false
                }
                _ => candidate.readers.iter().all(gets_it),
            };
            !is_back
        };
        let mut changed = false;
        for candidate in self.candidates.iter_mut().filter(|candidate| is_lost(candidate)) {
            changed |= candidate.keep_in_place();
        }
        let reason = "a build would not reproduce it unchanged for its engine";
        let changed =
            changed || self.leave(|candidate| is_lost(candidate).then(|| reason.to_owned()));
        self.leave_partial_files();
        changed
    }

    /// Deals with the `obstacles`, which are paths that a build could not write. Claims a link that
    /// leads to nothing, or else narrows a candidate's targets, or else leaves the candidate.
    /// Returns whether anything changed.
    pub fn retract_blocked(&mut self, artifacts: &Artifacts, obstacles: &BTreeSet<&str>) -> bool {
        let is_dead = |path: &&&str| {
            Target::could_follow(path)
                && self
                    .walker
                    .find(path)
                    .is_some_and(|step| step.is_err_and(|it| it.cause == Cause::Dangling))
                && !self.dead_links.contains(**path)
        };
        let dead: Vec<_> =
            obstacles.iter().filter(is_dead).map(|path| (*path).to_owned()).collect();
        if !dead.is_empty() {
            self.dead_links.extend(dead);
            return true;
        }
        let is_in_the_way = |folder: &str| {
            obstacles
                .iter()
                .any(|path| name::below(path, folder).is_some_and(Target::is_context_file))
        };
        let blocked: Vec<_> =
            self.members.extract_if(.., |(folder, _)| is_in_the_way(folder)).collect();
        if !blocked.is_empty() {
            for (folder, member) in blocked {
                self.give_up(&folder, member);
            }
            return true;
        }
        let is_blocked =
            |path: &str| name::ancestors(path).chain([path]).any(|part| obstacles.contains(part));
        let kept: HashSet<_> =
            self.left.iter().map(|left| (left.path.as_str(), left.slot.as_ref())).collect();
        let is_behind_link = |path: &str| {
            self.walker.find(path).is_some_and(|step| step.map_or(true, |node| node.link.is_some()))
        };
        let files = artifacts
            .files
            .iter()
            .filter(|file| is_blocked(&file.path) && !Target::is_context_file(&file.path));
        let entries = artifacts.entries.iter().filter(|entry| {
            let path = entry.file.path;
            // An entry in a git-ignored file would be missing from every clone.
            (is_blocked(path) || self.is_ignored(path))
                && ((!entry.slot.is_list() && kept.contains(&(path, Some(&entry.slot))))
                    || kept.contains(&(path, None))
                    || is_behind_link(path))
        });
        let mut blocked = HashMap::<_, Vec<_>>::new();
        let origins = files.filter_map(|file| Some((file.origin_of(0)?, file.path.as_str())));
        for (origin, path) in origins.chain(entries.map(|entry| (&entry.origin, entry.file.path))) {
            blocked.entry(repo_source_of(origin).unwrap_or_default()).or_default().push(path);
        }

        let mut changed = false;
        for candidate in self
            .candidates
            .iter_mut()
            .filter(|candidate| candidate.is_written() && candidate.item.kind != ItemKind::Rule)
        {
            let Some(paths) = blocked.get(candidate.source.as_str()) else { continue };
            let before =
                candidate.targets.clone().unwrap_or_else(|| self.targets.iter().copied().collect());
            let after: BTreeSet<_> = before
                .iter()
                .copied()
                .filter(|target| !paths.iter().any(|path| target.owns(path)))
                .collect();
            if after != before && candidate.readers.is_subset(&after) {
                blocked.remove(candidate.source.as_str());
                (candidate.targets, changed) = (Some(after), true);
            }
        }
        changed |= self.leave(|candidate| {
            if !candidate.is_written() {
                return None;
            }
            let path = blocked.get(candidate.source.as_str())?.first()?;
            Some(format!("it would be compiled to `{path}`, which a build cannot replace"))
        });
        self.leave_partial_files();
        changed
    }

    /// Adds the warnings of the last trial: keys that the new sources lose, and obstacles that will
    /// stop the next build.
    pub fn add_trial_warnings<'d>(
        &mut self,
        artifacts: &Artifacts,
        obstacles: impl IntoIterator<Item = &'d Diagnostic>,
    ) {
        let dropped = self.by_source(
            artifacts.diagnostics.iter().filter(|found| found.kind() == Code::UnsupportedKey),
        );
        for candidate in self.candidates.iter().filter(|candidate| candidate.is_written()) {
            self.warnings.extend(dropped.get(candidate.source.as_str()).map(|found| {
                Diagnostic::new(Code::NotCarried, found.message())
                    .in_file(self.place.show(&candidate.first().node.path))
                    .with_hint(format!(
                        "the key is kept in `{}`, in the block of its engine",
                        self.place.show(&name::join(LAYER, &candidate.source))
                    ))
            }));
        }
        self.warnings.extend(
            artifacts
                .diagnostics
                .iter()
                .filter(|found| found.kind() == Code::UnreadContext)
                .cloned(),
        );
        let top = self.place.show("");
        for obstacle in obstacles {
            let file = obstacle.file().unwrap_or_default();
            let hint = if self.is_ignored(name::below(file, &top).unwrap_or(file)) {
                format!(
                    "git ignores `{file}`, and a build needs that path: move your text to a personal file that your engine reads, or stop ignoring it and import again"
                )
            } else {
                "fix the items that the report lists as left, then run `agent-ctx import` again"
                    .to_owned()
            };
            let warning = Diagnostic::new(
                Code::BuildBlocked,
                format!("a build will stop: {}", obstacle.message()),
            );
            self.warnings.push(warning.in_file(file).with_hint(hint));
        }
    }
}
