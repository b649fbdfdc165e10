//! Merges the items that several engines have in common, and limits the others with `targets`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::{Candidate, ImportPlan, Purpose, Survey};
use crate::{
    base::{
        disk::Blob,
        text::{Named, digest::Digest, glob::Pattern, markdown, name, with_lf},
    },
    engines::{
        Target,
        read::{ItemKind, Keys, Translation},
    },
    model::{Matcher, Verdict},
};

/// Two items still count as equal if only one of them has such a field.
const OPTIONAL: [&str; 4] = ["description", "summary", "model", "compile_to"];

/// The keys without which a server still starts and does the same. Those that limit it are checked
/// when it is read, and an engine's own spelling of a neutral key has that key beside it.
#[rustfmt::skip]
const OPTIONAL_IN_SERVER: [&str; 21] = [
    "description", "timeout", "startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec", "trust",
    "autoApprove", "alwaysAllow", "alwaysLoad", "required", "gallery", "version", "dev", "enabled",
    "disabled", "tools", "command", "args", "env", "url", "headers",
];

impl ImportPlan<'_> {
    pub(super) fn merge(&mut self, engines: &BTreeSet<Target>) {
        self.fold_imports();
        self.join_equals();
        self.targets = self.fixed_targets.clone().unwrap_or_else(|| self.choose_targets(engines));
        let targets = self.targets.clone();
        for candidate in &mut self.candidates {
            let is_entry =
                candidate.first().entry.is_some() && candidate.item.kind != ItemKind::Server;
            let shares = |target: &&Target| {
                !is_entry
                    && candidate
                        .occurrences
                        .iter()
                        .any(|occurrence| target.owns(&occurrence.node.path))
            };
            candidate.readers.extend(targets.iter().filter(shares));
            // A standard, such as `agents`, need not be a target if a target reads its files.
            if candidate.readers.iter().any(|reader| targets.contains(reader)) {
                candidate
                    .readers
                    .retain(|reader| !reader.is_standard() || targets.contains(reader));
            }
        }
        self.leave(|candidate| {
            let absent = candidate.readers.iter().find(|reader| !targets.contains(reader))?;
            Some(format!("`{}` is not among the manifest's `targets`", absent.name))
        });
        self.separate_context();
        self.separate_hooks();
        self.separate_limited();
        self.separate_namesakes();
    }

    fn join_equals(&mut self) {
        let mut joined: Vec<Candidate> = Vec::new();
        let mut buckets = HashMap::<_, Vec<usize>>::new();
        for candidate in std::mem::take(&mut self.candidates) {
            let name = if matches!(candidate.item.kind, ItemKind::Document | ItemKind::Hook) {
                ""
            } else {
                &candidate.item.name
            };
            let indices = buckets
                .entry((candidate.item.kind, name.to_owned(), Digest::of(&candidate.item.body)))
                .or_default();
            if let Some(&index) = indices.iter().find(|&&index| joined[index].is_like(&candidate)) {
                joined[index].absorb(candidate);
            } else {
                indices.push(joined.len());
                joined.push(candidate);
            }
        }
        joined
            .sort_by_key(|candidate| (candidate.item.kind, candidate.purpose != Purpose::Context));
        self.candidates = joined;
    }

    /// The targets of a new manifest: the engines that were found. A standard is included only if
    /// no other engine would write its files, or if one of its items shares a name with another.
    fn choose_targets(&self, engines: &BTreeSet<Target>) -> Vec<Target> {
        let rivals = self.namesakes().into_iter().flatten().map(|index| &self.candidates[index]);
        let is_contested = |standard: Target| {
            rivals.clone().any(|candidate| candidate.readers.contains(&standard))
        };
        let is_needed = |standard: Target| {
            let present =
                standard.inputs.iter().filter(|input| self.walker.find(input.path).is_some());
            let nested = self.members.first().map(|_| standard.context_file());
            let mut paths = present.map(|input| input.path).chain(nested);
            paths.any(|path| !engines.iter().any(|other| !other.is_standard() && other.owns(path)))
        };
        engines
            .iter()
            .copied()
            .filter(|&engine| !engine.is_standard() || is_needed(engine) || is_contested(engine))
            .collect()
    }

    /// Groups the indexes of candidates that have the same kind and name. Only groups of two or
    /// more are returned.
    fn namesakes(&self) -> Vec<Vec<usize>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, candidate) in self.candidates.iter().enumerate() {
            if candidate.purpose == Purpose::Item
                && !matches!(candidate.item.kind, ItemKind::Hook | ItemKind::Rule)
            {
                // Some engines get the command `git/pr` as `git-pr`.
                groups
                    .entry((
                        candidate.item.kind,
                        name::folded(&candidate.item.name).replace('/', "-"),
                    ))
                    .or_default()
                    .push(index);
            }
        }
        groups.into_values().filter(|group| group.len() > 1).collect()
    }

    /// The `targets` key for a source. Returns `None` if `targets` covers every target, so that an
    /// engine that is added later gets the item too.
    fn limited_to(&self, targets: BTreeSet<Target>) -> Option<BTreeSet<Target>> {
        let covers_all = self.targets.iter().all(|target| targets.contains(target));
        if covers_all { None } else { Some(targets) }
    }

    /// The readers of `candidate`, plus the targets that read its file from another engine's
    /// folder.
    fn with_borrowers(&self, candidate: &Candidate) -> BTreeSet<Target> {
        let borrows = |target: &&Target| {
            candidate.occurrences.iter().any(|occurrence| target.loads(&occurrence.node.path))
        };
        self.targets.iter().filter(borrows).chain(&candidate.readers).copied().collect()
    }

    /// Sets `targets` on the texts of context files. If all have the same readers, they go to every
    /// target. Otherwise each keeps its readers, and an engine with no text gets a standard's text,
    /// or else the one that most engines read.
    fn separate_context(&mut self) {
        let is_text = |candidate: &Candidate| {
            candidate.purpose == Purpose::Context && !candidate.item.body.is_empty()
        };
        let count = self
            .candidates
            .iter()
            .take_while(|candidate| candidate.purpose == Purpose::Context)
            .count();
        let is_standard = |candidate: &Candidate| {
            candidate.occurrences.iter().any(|occurrence| occurrence.owner.is_standard())
        };
        self.candidates[..count].sort_by_key(|candidate| {
            std::cmp::Reverse((is_text(candidate), candidate.readers.len(), is_standard(candidate)))
        });

        let texts = self.candidates.iter().take_while(|candidate| is_text(candidate));
        let mut readers: Vec<_> = texts.map(|candidate| candidate.readers.clone()).collect();
        if readers.iter().all(|one| *one == readers[0]) {
            return;
        }
        let has_none = |target: &&Target| !readers.iter().any(|one| one.contains(target));
        let others: Vec<_> = self.targets.iter().filter(has_none).collect();
        let fallback = self.candidates[..readers.len()].iter().position(is_standard).unwrap_or(0);
        readers[fallback].extend(others);
        for (index, readers) in readers.into_iter().enumerate() {
            self.candidates[index].targets = self.limited_to(readers);
        }
    }

    /// Sets `targets` on hooks. Hooks have no names to compare, so when several engines have hooks,
    /// each is assumed to have all that it needs. Only a hook that is written for Claude Code can be
    /// translated for other engines.
    fn separate_hooks(&mut self) {
        let hooks: Vec<_> = (0..self.candidates.len())
            .filter(|&index| self.candidates[index].item.kind == ItemKind::Hook)
            .collect();
        let owners: BTreeSet<_> =
            hooks.iter().flat_map(|&index| &self.candidates[index].readers).copied().collect();
        for index in hooks {
            let candidate = &self.candidates[index];
            let matcher = candidate.item.fields.get("matcher").and_then(|it| it.as_str());
            let is_shared = owners.iter().all(|owner| owner.is_reference())
                && self.targets.len() > 1
                && matcher.is_none_or(|matcher| Matcher::parse(matcher).is_supported());
            self.candidates[index].targets = if is_shared {
                None
            } else if candidate.readers.len() == 1 {
                // With one target, a hook stays native.
                Some(candidate.readers.clone())
            } else {
                self.limited_to(self.with_borrowers(candidate))
            };
        }
    }

    /// Limits permission rules to the engines that had them. Does the same for an item that another
    /// engine would get without its restrictions, such as a server whose tools a rule denies.
    fn separate_limited(&mut self) {
        let rules =
            self.candidates.iter().filter(|candidate| candidate.item.kind == ItemKind::Rule);
        let guarded: BTreeSet<_> = rules
            .flat_map(|rule| {
                [Verdict::Ask, Verdict::Deny].map(|verdict| rule.item.fields.get(verdict.name()))
            })
            .filter_map(|tool| tool?.as_str()?.strip_prefix("mcp__")?.split("__").next())
            .map(str::to_owned)
            .collect();
        for index in 0..self.candidates.len() {
            let candidate = &self.candidates[index];
            let is_guarded = candidate.item.kind == ItemKind::Server
                && (guarded.contains(&candidate.item.name) || guarded.contains("*"));
            // The runner would start such a hook with `sh` for an engine that borrows it.
            let needs_shell =
                |(_, block): &(Target, Keys)| block.get("shell").is_some_and(|it| it != "bash");
            let is_for_a_shell =
                candidate.item.kind == ItemKind::Hook && candidate.blocks.iter().any(needs_shell);
            if candidate.item.kind == ItemKind::Rule || is_for_a_shell {
                self.candidates[index].targets = Some(candidate.readers.clone());
            } else if candidate.item.is_own || is_guarded || self.is_limited(candidate) {
                self.candidates[index].targets = Some(self.with_borrowers(candidate));
            }
        }
    }

    pub(super) fn is_switched_off(&self, kind: ItemKind, name: &str) -> bool {
        // The pattern of a document is matched against its absolute path.
        let name = if kind == ItemKind::Document { format!("/{name}") } else { name.to_owned() };
        self.switched_off
            .iter()
            .any(|(off, it)| *off == kind && Pattern::of_wildcards(it).matches(&name))
    }

    /// Whether settings switch `candidate` off, or it needs a key that only its own engine has.
    fn is_limited(&self, candidate: &Candidate) -> bool {
        let Translation { kind, name, .. } = &candidate.item;
        let name = if *kind == ItemKind::Document { &candidate.first().node.path } else { name };
        let mut keys = candidate.blocks.iter().flat_map(|(_, block)| block);
        self.is_switched_off(*kind, name)
            || match kind {
                ItemKind::Server => keys
                    .any(|(key, value)| !OPTIONAL_IN_SERVER.contains(&&**key) && !value.is_null()),
                // Engines that take a command as a skill keep it one folder deeper.
                ItemKind::Command => {
                    let body = &candidate.item.body;
                    markdown::destinations(body)
                        .into_iter()
                        .any(|link| body[link].starts_with("../"))
                }
                ItemKind::Hook => keys.any(|(key, value)| {
                    ["async", "asyncRewake", "once"].contains(&&**key) && value == true
                }),
                _ => false,
            }
    }

    /// Gives `**/` to each glob of a rule that its engine also matches in some folder below the top.
    pub(super) fn anchor_globs(&mut self, survey: &Survey) {
        for candidate in self.candidates.iter_mut().filter(|it| it.item.kind == ItemKind::Document)
        {
            let dialect = candidate.first().owner.engine().glob_dialect();
            let paths = candidate.item.fields.get_mut("paths");
            for path in paths.and_then(Value::as_array_mut).into_iter().flatten() {
                let glob = path.as_str().unwrap_or_default();
                let floats =
                    dialect.floating_name(glob).is_some_and(|name| survey.names.contains(name));
                *path = if floats {
                    format!("**/{glob}")
                } else {
                    glob.trim_start_matches("./").to_owned()
                }
                .into();
            }
        }
    }

    /// Divides items of the same name among the targets. An engine gets the one from its own
    /// folder, or else one that it shares or borrows. Documents do not replace each other, so an
    /// engine keeps every one that it had.
    fn separate_namesakes(&mut self) {
        for group in self.namesakes() {
            let mut shares = vec![BTreeSet::new(); group.len()];
            for target in &self.targets {
                let closeness = |&at: &usize| {
                    let candidate = &self.candidates[group[at]];
                    let is_own =
                        candidate.occurrences.iter().any(|occurrence| occurrence.owner == *target);
                    [
                        is_own,
                        candidate.readers.contains(target),
                        self.with_borrowers(candidate).contains(target),
                    ]
                    .iter()
                    .position(|&holds| holds)
                };
                let mut had: Vec<_> =
                    (0..group.len()).filter(|at| closeness(at).is_some()).collect();
                // A file that is only copied still reaches whatever read it.
                had.sort_by_key(|at| (self.candidates[group[*at]].first().stays, closeness(at)));
                if self.candidates[group[0]].item.kind != ItemKind::Document {
                    had.truncate(1);
                }
                for at in had {
                    shares[at].insert(*target);
                }
            }
            for (index, share) in group.into_iter().zip(shares) {
                self.candidates[index].readers.retain(|reader| share.contains(reader));
                self.candidates[index].targets = Some(share);
            }
        }
        self.leave(|candidate| {
            candidate
                .targets
                .as_ref()
                .is_some_and(BTreeSet::is_empty)
                .then(|| "its engine has another item of the same name".to_owned())
        });
    }
}

impl Candidate {
    fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.item.fields, &other.item.fields);
        let agrees = |key: &String| match (ours.get(key), theirs.get(key)) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => OPTIONAL.contains(&key.as_str()),
        };
        let same_asset = |((a, x), (b, y)): (&(String, Blob), &(String, Blob))| {
            a == b && x.executable == y.executable && with_lf(&x.bytes) == with_lf(&y.bytes)
        };
        let block_of = |candidate: &'_ Self| {
            candidate
                .blocks
                .iter()
                .find(|(owner, _)| *owner == other.first().owner)
                .map(|(_, block)| block.clone())
        };
        ours.keys().chain(theirs.keys()).all(agrees)
            && self.assets.len() == other.assets.len()
            && self.assets.iter().zip(&other.assets).all(same_asset)
            && (self.item.kind == ItemKind::Document
                || !self.readers.contains(&other.first().owner)
                || block_of(self) == block_of(other))
    }

    fn absorb(&mut self, mut other: Self) {
        if self.purpose == Purpose::Item && other.purpose == Purpose::Context {
            std::mem::swap(self, &mut other);
        }
        for (key, value) in other.item.fields {
            self.item.fields.entry(key).or_insert(value);
        }
        other.blocks.retain(|(owner, _)| self.blocks.iter().all(|(known, _)| known != owner));
        other.comments.retain(|comment| !self.comments.contains(comment));
        self.item.is_own |= other.item.is_own;
        self.item.is_fixed |= other.item.is_fixed;
        self.blocks.append(&mut other.blocks);
        self.comments.append(&mut other.comments);
        self.occurrences.append(&mut other.occurrences);
        self.readers.append(&mut other.readers);
    }
}
