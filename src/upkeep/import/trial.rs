//! Checks an import plan against the build that would follow it, and retracts each candidate that
//! the build would lose or could not write.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{ImportPlan, walk::fix_and_retry};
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
fn repo_source_of(origin: &Origin) -> Option<&str> {
    (origin.layer.id.is_repo()).then(|| source_of(&origin.path))
}

impl ImportPlan<'_> {
    /// Indexes `diagnostics` by the source in the layer that each is about.
    fn by_source<'d>(
        &self,
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
    ) -> BTreeMap<&'d str, &'d Diagnostic> {
        let layer = self.place.show(LAYER);
        let located =
            |found: &'d Diagnostic| Some((source_of(name::below(found.file()?, &layer)?), found));
        diagnostics.into_iter().filter_map(located).collect()
    }

    /// Leaves each candidate whose source has one of these errors. Returns whether there was any.
    pub fn retract_invalid(&mut self, errors: &[Diagnostic]) -> bool {
        let errors =
            self.by_source(errors.iter().filter(|found| found.severity() == Severity::Error));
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

        let changed = self.leave(|candidate| {
            let reached = paths.get(candidate.source.as_str());
            let gets_it = |reader: &Target| {
                reached.into_iter().flatten().any(|path| reader.reads(path) || *path == GUARDS_FILE)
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
            (!is_back).then(|| "a build would not reproduce it unchanged for its engine".to_owned())
        });
        self.leave_partial_files();
        changed
    }

    /// Deals with the `obstacles`, which are paths that a build could not write. Claims a link that
    /// leads to no item, or else narrows a candidate's targets, or else leaves the candidate.
    /// Returns whether anything changed.
    pub fn retract_blocked(&mut self, artifacts: &Artifacts, obstacles: &BTreeSet<&str>) -> bool {
        let is_unused = |path: &&&str| {
            Target::could_follow(path)
                && self.walker.claim_link(path).is_some()
                && !self.must_stay(path)
                && !self.unused_links.contains(**path)
        };
        let unused: Vec<_> =
            obstacles.iter().filter(is_unused).map(|path| (*path).to_owned()).collect();
        if !unused.is_empty() {
            self.unused_links.extend(unused);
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

    /// Whether an engine reads something through `link` that no artifact would replace.
    pub(super) fn must_stay(&self, link: &str) -> bool {
        let is_above_inputs = Target::inputs().any(|input| name::below(input.path, link).is_some());
        let is_replaced = |path: &str| {
            Target::inputs().any(|input| input.path == path && !input.stays)
                && !Target::shared_files().any(|file| file.path == path)
        };
        let holds_more = || match self.walker.find(link) {
            Some(Ok(folder)) => !self
                .walker
                .list(&folder)
                .into_iter()
                .all(|step| step.is_ok_and(|node| is_replaced(&node.path))),
            _ => false,
        };
        self.left.iter().any(|left| left.link.as_deref() == Some(link))
            || (is_above_inputs && holds_more())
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
