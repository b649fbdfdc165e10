//! Kept entries: a person's entries that equal a layer's. The person's was there first, so it stays
//! when the layer drops its own.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashSet},
};

use serde_json::Value;

use super::{data, reconcile::Claims};
use crate::{
    base::diagnostic::{Code, Diagnostic},
    build::apply::{Comparison, LockedEntry, Site, lost_lock},
    engines::{Entry, SharedFile},
};

/// Works out which wanted entries in `root` are a person's, for `claims` and for the new lock.
///
/// Those are the entries that the lock records as kept, and those that it does not list at all. But
/// if a merge or damage has put the lock out of step with the files, an unlisted entry counts as a
/// build's.
pub(super) fn update(
    site: &Site<'_>,
    file: &SharedFile,
    claims: &mut Claims<'_>,
    root: &Value,
    is_conflicted: bool,
    result: &mut Comparison,
) {
    let unowned = claims.unowned();
    let recorded = std::mem::take(&mut claims.kept);
    let mut slots: HashSet<_> = unowned.iter().map(|entry| &entry.slot).collect();
    slots.extend(recorded.iter().map(|&(slot, _)| slot));
    let mut present = HashSet::new();
    for slot in slots {
        present.extend(
            data::values(root, slot).into_iter().map(|value| (slot, Entry::digest_of(value))),
        );
    }
    let note = |message: String, hint: &str| {
        Diagnostic::new(Code::KeptEntry, message)
            .in_file(site.place.show(file.path))
            .with_hint(hint)
    };

    let is_in_step = LazyCell::new(|| !is_conflicted && lost_lock::is_in_step(site));
    for entry in unowned {
        let key = (&entry.slot, entry.digest);
        let is_recorded = recorded.contains(&key);
        if present.contains(&key) && (is_recorded || *is_in_step) {
            claims.kept.insert(key);
            result.kept.push(LockedEntry::of(entry));
            if !is_recorded {
                result.diagnostics.push(note(
                    format!(
                        "`{}` already has what `{}` gives, so that entry stays yours",
                        entry.slot, entry.origin
                    ),
                    "to let builds update and remove the entry, delete it and build again",
                ));
            }
        }
    }

    let dropped = recorded.difference(&claims.kept).filter(|key| present.contains(*key));
    for slot in dropped.map(|&(slot, _)| slot).collect::<BTreeSet<_>>() {
        result.diagnostics.push(note(
            format!("a layer dropped or changed an entry of `{slot}`, but you had the same entry first, and yours stays"),
            "delete the entry if you no longer want it",
        ));
    }
}
