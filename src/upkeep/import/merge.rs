//! Makes one source of what several engines have alike, and keeps apart what differs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Existing, Find, Proposal, Role};
use crate::{
    base::{
        disk::Blob,
        text::{Named, digest::Digest, name, with_lf},
    },
    engines::{Target, read::Sort},
    model::Verdict,
};

/// Fields that one engine may lack without its item being another.
const OPTIONAL: [&str; 4] = ["description", "summary", "model", "compile_to"];

impl Proposal<'_> {
    pub(super) fn merge(&mut self, engines: &BTreeSet<Target>, existing: Option<&Existing<'_>>) {
        self.fold_imports();
        self.join_equals();
        self.targets = existing
            .map_or_else(|| self.choose_targets(engines), |existing| existing.targets.to_vec());

        let targets = self.targets.clone();
        for find in &mut self.finds {
            let is_entry = find.first().entry.is_some() && find.item.sort != Sort::Server;
            let shares = |target: &&Target| {
                !is_entry && find.sightings.iter().any(|sighting| target.owns(&sighting.seen.path))
            };
            find.readers.extend(targets.iter().filter(shares));
            // A standard is served by any target that reads its files.
            if find.readers.iter().any(|reader| targets.contains(reader)) {
                find.readers.retain(|reader| !reader.is_standard() || targets.contains(reader));
            }
        }
        self.leave(|find| {
            let absent = find.readers.iter().find(|reader| !targets.contains(reader))?;
            Some(format!("`{}` is not among the manifest's `targets`", absent.name))
        });
        self.separate_context();
        self.separate_hooks();
        self.separate_limited();
        self.separate_namesakes();
    }

    fn join_equals(&mut self) {
        let mut joined: Vec<Find> = Vec::new();
        let mut candidates = HashMap::<_, Vec<usize>>::new();
        for find in std::mem::take(&mut self.finds) {
            let name = if matches!(find.item.sort, Sort::Document | Sort::Hook) {
                ""
            } else {
                &find.item.name
            };
            let indices = candidates
                .entry((find.item.sort, name.to_owned(), Digest::of(&find.item.body)))
                .or_default();
            if let Some(&index) = indices.iter().find(|&&index| joined[index].is_like(&find)) {
                joined[index].take_in(find);
            } else {
                indices.push(joined.len());
                joined.push(find);
            }
        }
        joined.sort_by_key(|find| (find.item.sort, find.role != Role::Context));
        self.finds = joined;
    }

    /// The engines found. A standard is one only where no other of them would write its files.
    fn choose_targets(&self, engines: &BTreeSet<Target>) -> Vec<Target> {
        let rivals = self.namesakes().into_iter().flatten().map(|index| &self.finds[index]);
        let is_contested =
            |standard: Target| rivals.clone().any(|find| find.readers.contains(&standard));
        let is_needed = |standard: Target| {
            let present =
                standard.inputs.iter().filter(|input| self.walker.find(input.path).is_some());
            present.into_iter().any(|input| {
                !engines.iter().any(|other| !other.is_standard() && other.owns(input.path))
            })
        };
        engines
            .iter()
            .copied()
            .filter(|&engine| !engine.is_standard() || is_needed(engine) || is_contested(engine))
            .collect()
    }

    /// The finds that share their sort and their name with another.
    fn namesakes(&self) -> Vec<Vec<usize>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, find) in self.finds.iter().enumerate() {
            if find.role == Role::Item && !matches!(find.item.sort, Sort::Hook | Sort::Rule) {
                groups
                    .entry((find.item.sort, name::folded(&find.item.name)))
                    .or_default()
                    .push(index);
            }
        }
        groups.into_values().filter(|group| group.len() > 1).collect()
    }

    /// `None` if `targets` are all there are, so that an engine which is added later gets it too.
    fn limited_to(&self, targets: BTreeSet<Target>) -> Option<BTreeSet<Target>> {
        Some(targets).filter(|targets| !self.targets.iter().all(|target| targets.contains(target)))
    }

    /// The readers of `find`, and the targets that borrow its file from one of them.
    fn with_borrowers(&self, find: &Find) -> BTreeSet<Target> {
        let borrows = |target: &&Target| {
            find.sightings.iter().any(|sighting| target.reads(&sighting.seen.path))
        };
        self.targets.iter().filter(borrows).chain(&find.readers).copied().collect()
    }

    /// Texts that the same engines read are for all. Else each keeps its engines, and one that has
    /// no text gets the one that most others have.
    fn separate_context(&mut self) {
        let is_text = |find: &Find| find.role == Role::Context && !find.item.body.is_empty();
        let count = self.finds.iter().take_while(|find| find.role == Role::Context).count();
        let is_standard =
            |find: &Find| find.sightings.iter().any(|sighting| sighting.owner.is_standard());
        self.finds[..count].sort_by_key(|find| {
            std::cmp::Reverse((is_text(find), find.readers.len(), is_standard(find)))
        });

        let texts = self.finds.iter().take_while(|find| is_text(find));
        let mut readers: Vec<_> = texts.map(|find| find.readers.clone()).collect();
        if readers.iter().all(|one| *one == readers[0]) {
            return;
        }
        let has_none = |target: &&Target| !readers.iter().any(|one| one.contains(target));
        let others: Vec<_> = self.targets.iter().filter(has_none).collect();
        let fallback = self.finds[..readers.len()].iter().position(is_standard).unwrap_or(0);
        readers[fallback].extend(others);
        for (index, readers) in readers.into_iter().enumerate() {
            self.finds[index].targets = self.limited_to(readers);
        }
    }

    /// Hooks have no names to compare. Where several engines have some, each is taken to have all
    /// that it needs.
    fn separate_hooks(&mut self) {
        let hooks: Vec<_> = (0..self.finds.len())
            .filter(|&index| self.finds[index].item.sort == Sort::Hook)
            .collect();
        let owners: BTreeSet<_> =
            hooks.iter().flat_map(|&index| &self.finds[index].readers).copied().collect();
        for index in hooks {
            let find = &self.finds[index];
            let command = find.item.fields["command"].as_str().unwrap_or_default();
            let used: Vec<_> = Target::all()
                .flat_map(|target| target.hook_variables)
                .filter(|name| command.contains(*name))
                .collect();
            let can_run = |target: &&Target| {
                owners.len() == 1 && used.iter().all(|name| target.hook_variables.contains(name))
            };
            let mut targets = self.with_borrowers(find);
            targets.extend(self.targets.iter().filter(can_run));
            self.finds[index].targets = self.limited_to(targets);
        }
    }

    /// Rules stay with their engines. So does an item that another engine would get without its
    /// limits, such as a server whose tools a rule denies.
    fn separate_limited(&mut self) {
        let rules = self.finds.iter().filter(|find| find.item.sort == Sort::Rule);
        let guarded: BTreeSet<_> = rules
            .flat_map(|rule| {
                [Verdict::Ask, Verdict::Deny].map(|verdict| rule.item.fields.get(verdict.name()))
            })
            .filter_map(|tool| tool?.as_str()?.strip_prefix("mcp__")?.split("__").next())
            .map(str::to_owned)
            .collect();
        for index in 0..self.finds.len() {
            let find = &self.finds[index];
            let is_guarded = find.item.sort == Sort::Server
                && (guarded.contains(&find.item.name) || guarded.contains("*"));
            if find.item.sort == Sort::Rule {
                self.finds[index].targets = Some(find.readers.clone());
            } else if find.item.is_own || is_guarded {
                self.finds[index].targets = Some(self.with_borrowers(find));
            }
        }
    }

    /// Of several items with one name, an engine gets the one from its own folder, else one that it
    /// shares or borrows. Rules add up, so there it gets every one that it had.
    fn separate_namesakes(&mut self) {
        for group in self.namesakes() {
            let mut shares = vec![BTreeSet::new(); group.len()];
            for target in &self.targets {
                let closeness = |&at: &usize| {
                    let find = &self.finds[group[at]];
                    let is_own = find.sightings.iter().any(|sighting| sighting.owner == *target);
                    [
                        is_own,
                        find.readers.contains(target),
                        self.with_borrowers(find).contains(target),
                    ]
                    .iter()
                    .position(|&holds| holds)
                };
                let mut had: Vec<_> =
                    (0..group.len()).filter(|at| closeness(at).is_some()).collect();
                had.sort_by_key(closeness);
                let adds_up = self.finds[group[0]].item.sort == Sort::Document;
                for &at in had.iter().take(if adds_up { group.len() } else { 1 }) {
                    shares[at].insert(*target);
                }
            }
            for (index, share) in group.into_iter().zip(shares) {
                self.finds[index].readers.retain(|reader| share.contains(reader));
                self.finds[index].targets = Some(share);
            }
        }
        self.leave(|find| {
            find.targets
                .as_ref()
                .is_some_and(BTreeSet::is_empty)
                .then(|| "its engine has another of the same name".to_owned())
        });
    }
}

impl Find {
    fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.item.fields, &other.item.fields);
        let agrees = |key: &String| match (ours.get(key), theirs.get(key)) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => OPTIONAL.contains(&key.as_str()),
        };
        let same_asset = |((a, x), (b, y)): (&(String, Blob), &(String, Blob))| {
            a == b && x.executable == y.executable && with_lf(&x.bytes) == with_lf(&y.bytes)
        };
        let block_of = |find: &'_ Self| {
            find.blocks
                .iter()
                .find(|(owner, _)| *owner == other.first().owner)
                .map(|(_, block)| block.clone())
        };
        (self.role == Role::Notes) == (other.role == Role::Notes)
            && ours.keys().chain(theirs.keys()).all(agrees)
            && self.assets.len() == other.assets.len()
            && self.assets.iter().zip(&other.assets).all(same_asset)
            && (self.item.sort == Sort::Document
                || !self.readers.contains(&other.first().owner)
                || block_of(self) == block_of(other))
    }

    fn take_in(&mut self, mut other: Self) {
        if self.role == Role::Item && other.role == Role::Context {
            std::mem::swap(self, &mut other);
        }
        for (key, value) in other.item.fields {
            self.item.fields.entry(key).or_insert(value);
        }
        other.blocks.retain(|(owner, _)| self.blocks.iter().all(|(known, _)| known != owner));
        other.comments.retain(|comment| !self.comments.contains(comment));
        self.item.is_own |= other.item.is_own;
        self.blocks.append(&mut other.blocks);
        self.comments.append(&mut other.comments);
        self.sightings.append(&mut other.sightings);
        self.readers.append(&mut other.readers);
    }
}
