//! Judges a proposal by the build that would follow it, and takes back whatever that would harm.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{Find, Proposal};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Severity},
        text::name,
    },
    build::emit::Artifacts,
    engines::{Target, read::Sort},
    model::{Origin, paths::LAYER},
};

/// The source of a find that a file of the layer is, or is part of.
fn source_of(path: &str) -> &str {
    let folder = name::ancestors(path).nth(1).filter(|_| path.starts_with("skills/"));
    folder.unwrap_or(path)
}

fn made_by(origin: &Origin) -> Option<&str> {
    (origin.layer.id.is_repo()).then(|| source_of(&origin.path))
}

impl Proposal<'_> {
    /// What `diagnostics` say of each source of the layer.
    fn by_source<'d>(
        &self,
        diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
    ) -> BTreeMap<&'d str, &'d Diagnostic> {
        let layer = self.place.show(LAYER);
        let located =
            |found: &'d Diagnostic| Some((source_of(name::below(found.file()?, &layer)?), found));
        diagnostics.into_iter().filter_map(located).collect()
    }

    /// Leaves each find whose source has one of these errors. Returns whether there was any.
    pub fn retract_invalid(&mut self, errors: &[Diagnostic]) -> bool {
        let errors =
            self.by_source(errors.iter().filter(|found| found.severity() == Severity::Error));
        let (place, mut warnings) = (self.place, Vec::new());
        let changed = self.leave(|find| {
            let why = format!(
                "a layer cannot hold it: {}",
                errors.get(find.source.as_str()).filter(|_| find.is_written())?.message()
            );
            let path = &find.first().seen.path;
            // A hook or a rule is named after its text, which may hold a secret.
            let entry = find.first().entry.as_ref();
            let item = entry.map_or_else(|| find.item.name.clone(), |entry| entry.slot.outline());
            let warning = Diagnostic::new(
                Code::NotImported,
                format!("`{item}` in `{path}` is left as it is: {why}"),
            );
            warnings.push(
                warning
                    .in_file(place.show(path))
                    .with_hint("mend it, then run `agent-ctx import` again"),
            );
            Some(why)
        });
        self.warnings.extend(warnings);
        self.settle();
        changed
    }

    /// Leaves each find that would not come back to its engines whole.
    pub fn retract_lost(&mut self, artifacts: &Artifacts) -> bool {
        let mut paths = HashMap::<_, Vec<&str>>::new();
        for file in &artifacts.files {
            let sources: BTreeSet<_> =
                file.spans.iter().filter_map(|span| made_by(span.origin.as_ref()?)).collect();
            for source in sources {
                paths.entry(source).or_default().push(&file.path);
            }
        }
        for entry in &artifacts.entries {
            paths
                .entry(made_by(&entry.origin).unwrap_or_default())
                .or_default()
                .push(entry.file.path);
        }
        for (document, _) in artifacts.store.iter().filter_map(|stored| stored.source.as_ref()) {
            paths.entry(made_by(&document.origin).unwrap_or_default()).or_default();
        }
        let entries: HashSet<_> = artifacts
            .entries
            .iter()
            .map(|entry| (entry.file.path, &entry.slot, entry.digest))
            .collect();
        let dropped_keys = self.by_source(
            artifacts.diagnostics.iter().filter(|found| found.kind() == Code::UnsupportedKey),
        );

        let changed = self.leave(|find| {
            let reached = paths.get(find.source.as_str());
            let gets_it = |reader: &Target| {
                reached.is_some_and(|paths| paths.iter().any(|path| reader.reads(path)))
            };
            let mut claimed = find.sightings.iter().flat_map(|sighting| &sighting.claims.entries);
            let is_back = match find.item.sort {
                _ if find.source.is_empty() => true,
                Sort::Document => reached.is_some(),
                Sort::Rule => claimed.all(|entry| {
                    entries.contains(&(entry.file.as_str(), &entry.slot, entry.digest))
                }),
                // An entry can stay beside ours, so it need not lose a key.
                Sort::Server | Sort::Hook if dropped_keys.contains_key(find.source.as_str()) => {
                    false
                }
                _ => find.readers.iter().all(gets_it),
            };
            (!is_back).then(|| "a build would not give it back to its engine as it is".to_owned())
        });
        self.settle();
        changed
    }

    /// Keeps finds away from what stands in their way. Returns whether that changed anything.
    pub fn retract_blocked(&mut self, artifacts: &Artifacts, obstacles: &BTreeSet<&str>) -> bool {
        let is_idle = |path: &&&str| {
            Target::could_follow(path)
                && self.walker.claim_link(path).is_some()
                && !self.must_stay(path)
                && !self.idle_links.contains(**path)
        };
        let idle: Vec<_> =
            obstacles.iter().filter(is_idle).map(|path| (*path).to_owned()).collect();
        if !idle.is_empty() {
            self.idle_links.extend(idle);
            return true;
        }

        let is_blocked =
            |path: &str| name::ancestors(path).chain([path]).any(|part| obstacles.contains(part));
        let kept: HashSet<_> =
            self.left.iter().map(|left| (left.path.as_str(), left.slot.as_ref())).collect();
        let is_behind_link = |path: &str| {
            self.walker.find(path).is_some_and(|step| step.map_or(true, |seen| seen.link.is_some()))
        };
        let files = artifacts
            .files
            .iter()
            .filter(|file| is_blocked(&file.path) && !Target::is_context_file(&file.path));
        let entries = artifacts.entries.iter().filter(|entry| {
            let path = entry.file.path;
            // No clone would have an entry of an ignored file.
            (is_blocked(path) || self.is_ignored(path))
                && ((!entry.slot.is_list() && kept.contains(&(path, Some(&entry.slot))))
                    || kept.contains(&(path, None))
                    || is_behind_link(path))
        });
        let mut blocked = HashMap::<_, Vec<_>>::new();
        let origins = files.filter_map(|file| Some((file.origin_of(0)?, file.path.as_str())));
        for (origin, path) in origins.chain(entries.map(|entry| (&entry.origin, entry.file.path))) {
            blocked.entry(made_by(origin).unwrap_or_default()).or_default().push(path);
        }

        let mut changed = false;
        for find in
            self.finds.iter_mut().filter(|find| find.is_written() && find.item.sort != Sort::Rule)
        {
            let Some(paths) = blocked.get(find.source.as_str()) else { continue };
            let before =
                find.targets.clone().unwrap_or_else(|| self.targets.iter().copied().collect());
            let after: BTreeSet<_> = before
                .iter()
                .copied()
                .filter(|target| !paths.iter().any(|path| target.owns(path)))
                .collect();
            if after != before && find.readers.is_subset(&after) {
                blocked.remove(find.source.as_str());
                (find.targets, changed) = (Some(after), true);
            }
        }
        let stuck = |find: &Find| blocked.get(find.source.as_str()).filter(|_| find.is_written());
        changed |= self.leave(|find| {
            stuck(find).map(|paths| {
                format!("it would be compiled to `{}`, where something has to stay", paths[0])
            })
        });
        self.settle();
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
                .all(|step| step.is_ok_and(|seen| is_replaced(&seen.path))),
            _ => false,
        };
        self.left.iter().any(|left| left.link.as_deref() == Some(link))
            || (is_above_inputs && holds_more())
    }

    /// Adds what the last trial says of the new sources, and of the build that is to follow.
    pub fn conclude<'d>(
        &mut self,
        artifacts: &Artifacts,
        obstacles: impl IntoIterator<Item = &'d Diagnostic>,
    ) {
        let dropped = self.by_source(
            artifacts.diagnostics.iter().filter(|found| found.kind() == Code::UnsupportedKey),
        );
        for find in self.finds.iter().filter(|find| find.is_written()) {
            self.warnings.extend(dropped.get(find.source.as_str()).map(|found| {
                Diagnostic::new(Code::NotCarried, found.message())
                    .in_file(self.place.show(&find.first().seen.path))
                    .with_hint("it is kept in the source, in the block of its engine")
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
                "git ignores that file, and an artifact needs its name: move your text to a personal file that your engine reads, or stop ignoring it and import again"
            } else {
                "mend what was left, then run `agent-ctx import` again"
            };
            let warning = Diagnostic::new(
                Code::BuildBlocked,
                format!("a build will stop: {}", obstacle.message()),
            );
            self.warnings.push(warning.in_file(file).with_hint(hint));
        }
    }
}
