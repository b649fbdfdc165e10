//! Decides, entry by entry, what a build changes in a shared file and what it must not.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::data;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, quoted},
        text::digest::Digest,
    },
    build::apply::{Cause, EntryChange, Ledger, files::FORCE, lock::LockedEntry},
    engines::{Entry, SharedFile, Slot},
    model::Origin,
};

/// The entries of one file that this build wants, and those that earlier builds own.
#[derive(Debug, Default)]
pub(super) struct Claims<'a> {
    pub wanted: Vec<&'a Entry>,
    pub owned: Vec<&'a LockedEntry>,
    /// A person's entries that equal what a layer gives, or gave. No build removes these.
    pub kept: HashSet<(&'a Slot, Digest)>,
}

/// The wanted and the owned entries of one slot.
#[derive(Default)]
struct SlotClaims<'a> {
    wanted: HashMap<Digest, &'a Entry>,
    owned: HashSet<Digest>,
}

impl SlotClaims<'_> {
    fn is_ours(&self, digest: Digest) -> bool {
        self.wanted.contains_key(&digest) || self.owned.contains(&digest)
    }
}

/// The changes that one shared file needs, and the conflicts that stand in their way.
pub(super) struct Reconciliation<'a> {
    /// Removals first, then additions in the order of a new file.
    pub entries: Vec<EntryChange>,
    pub cause: Cause,
    pub objections: Vec<SlotObjection<'a>>,
}

/// A person's value in a slot where a generated one belongs.
pub(super) struct SlotObjection<'a> {
    slot: &'a Slot,
    was_ours: bool,
    source: Option<&'a Origin>,
}

impl<'a> Claims<'a> {
    fn by_slot(&self) -> BTreeMap<&'a Slot, SlotClaims<'a>> {
        let mut slots: BTreeMap<_, SlotClaims<'_>> = BTreeMap::new();
        for entry in &self.wanted {
            slots.entry(&entry.slot).or_default().wanted.insert(entry.digest, entry);
        }
        for entry in &self.owned {
            slots.entry(&entry.slot).or_default().owned.insert(entry.digest);
        }
        slots
    }

    pub fn slots(&self) -> impl Iterator<Item = &'a Slot> {
        self.by_slot().into_keys()
    }

    /// `root` without the values that a build owns or wants.
    pub fn foreign(&self, root: &Value) -> Value {
        let mut rest = root.clone();
        for (slot, claims) in self.by_slot() {
            data::remove(&mut rest, slot, |value| {
                let digest = Entry::digest_of(value);
                claims.is_ours(digest) && !self.kept.contains(&(slot, digest))
            });
        }
        rest
    }

    /// The wanted entries that no build owns.
    pub fn unowned(&self) -> Vec<&'a Entry> {
        let owned: HashSet<_> =
            self.owned.iter().map(|entry| (&entry.slot, entry.digest)).collect();
        let mut wanted = self.wanted.clone();
        wanted.retain(|entry| !owned.contains(&(&entry.slot, entry.digest)));
        wanted
    }

    pub fn reconcile(
        &self,
        ledger: &Ledger,
        file: &SharedFile,
        root: &Value,
    ) -> Reconciliation<'a> {
        let mut outcome =
            Reconciliation { entries: Vec::new(), cause: Cause::Orphaned, objections: Vec::new() };
        let mut present = HashSet::new();
        let mut replaced = HashMap::new();

        let slots = self.by_slot();
        for (&slot, claims) in &slots {
            let values: Vec<_> = data::values(root, slot)
                .into_iter()
                .map(|value| (Entry::digest_of(value), value))
                .collect();
            present.extend(values.iter().map(|&(digest, _)| (slot, digest)));
            let is_absent = |digest: &Digest| !present.contains(&(slot, *digest));
            let lacking = claims
                .wanted
                .iter()
                .filter(|(digest, _)| is_absent(digest))
                .min_by_key(|(digest, _)| **digest);
            // A person's rule in the same list is just another rule, but a handler may be a
            // generated one that they edited.
            let is_rival = |value: &Value| !slot.is_list() || value.is_object();
            let foreign =
                values.iter().find(|(digest, value)| !claims.is_ours(*digest) && is_rival(value));
            let has_foreign = foreign.is_some();

            let at_least = |entry: &Entry| {
                foreign.and_then(|(_, theirs)| theirs.as_u64()) >= entry.value.as_u64()
            };
            if has_foreign
                && file.minimum.is_some_and(|key| slot.keys() == [key])
                && claims.wanted.values().all(|entry| at_least(entry))
            {
                present.extend(claims.wanted.keys().map(|&digest| (slot, digest)));
                continue;
            }

            // In a list, nothing links a person's value to a generated one. If the generated value
            // is gone and theirs is present, theirs is assumed to be an edit of it.
            let lost = || {
                claims
                    .owned
                    .iter()
                    .any(|&digest| is_absent(&digest) && ledger.expects(file.path, slot, digest))
            };
            // A generated handler that now stands under another matcher counts as edited too.
            let has_moved = || {
                data::siblings(root, slot).into_iter().any(|(other, handler)| {
                    let digest = Entry::digest_of(handler);
                    claims.owned.contains(&digest)
                        && is_absent(&digest)
                        && !slots.get(&other).is_some_and(|other| other.is_ours(digest))
                })
            };
            let is_undone =
                (lacking.is_some() || claims.wanted.is_empty()) && slot.is_list() && lost();
            if (has_foreign && !slot.is_list()) || (is_undone && (has_foreign || has_moved())) {
                let source = lacking.map(|(_, entry)| &entry.origin);
                outcome.objections.push(SlotObjection {
                    slot,
                    was_ours: !claims.owned.is_empty(),
                    source,
                });
            }

            let should_remove = |digest: &Digest| {
                !claims.wanted.contains_key(digest)
                    && (!slot.is_list() || claims.owned.contains(digest))
            };
            for (_, old) in values.into_iter().filter(|(digest, _)| should_remove(digest)) {
                if lacking.is_some() && !slot.is_list() {
                    replaced.insert(slot, old.clone());
                } else {
                    outcome.entries.push(EntryChange {
                        slot: slot.clone(),
                        old: Some(old.clone()),
                        new: None,
                    });
                }
            }
        }

        for entry in
            self.wanted.iter().filter(|entry| !present.contains(&(&entry.slot, entry.digest)))
        {
            let was_there = ledger.expects(file.path, &entry.slot, entry.digest);
            outcome.cause =
                outcome.cause.max(if was_there { Cause::Missing } else { Cause::Stale });
            outcome
                .entries
                .push(EntryChange { old: replaced.remove(&entry.slot), ..addition(entry) });
        }
        outcome
    }
}

pub(super) fn addition(entry: &Entry) -> EntryChange {
    EntryChange { slot: entry.slot.clone(), old: None, new: Some(entry.value.clone()) }
}

/// One error for all the objections in a file.
pub(super) fn objection(file: &SharedFile, objections: &[SlotObjection<'_>]) -> Option<Diagnostic> {
    let first = objections.first()?;
    let slots = quoted(objections.iter().map(|objection| objection.slot));
    let sources: Vec<_> = objections.iter().filter_map(|objection| objection.source).collect();
    let (code, how) =
        if first.was_ours { (Code::Edited, "edited") } else { (Code::InTheWay, "written") };
    let advice = match sources.as_slice() {
        [_, ..] if !first.was_ours && sources.iter().all(|origin| !origin.layer.id.is_repo()) => {
            "adopt it with `agent-ctx import`, or delete the entry".to_owned()
        }
        [] => "its source is gone: move it into `.agent/` to keep it, or delete it".to_owned(),
        sources => format!(
            "make the edit in {} and delete the entry",
            sources.iter().map(|origin| origin.to_edit()).collect::<Vec<_>>().join(", ")
        ),
    };
    let kept = if objections.iter().any(|objection| objection.slot.is_list()) {
        ", and keeps your hook beside the generated one"
    } else {
        ""
    };
    Some(
        Diagnostic::new(code, format!("{slots} in `{}` was {how} by hand", file.path))
            .with_hint(format!("{advice}; {FORCE}{kept}")),
    )
}
