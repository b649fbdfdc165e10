//! Shows a change to a shared file safely: only the generated entries, and nothing that a person
//! wrote.

use std::collections::HashSet;

use serde_json::Value;

use super::document;
use crate::{
    base::{diagnostic::redact, text::diff},
    build::apply::{EntryChange, LockedEntry},
    engines::{Entry, SharedFile},
};

/// `changes`, with each old value masked unless it is among those that a build has `written`.
pub(super) fn masked(mut changes: Vec<EntryChange>, written: &[&LockedEntry]) -> Vec<EntryChange> {
    let written: HashSet<_> = written.iter().map(|entry| (&entry.slot, entry.digest)).collect();
    for EntryChange { slot, old, new } in &mut changes {
        if let Some(old) = old
            && !written.contains(&(&*slot, Entry::digest_of(old)))
        {
            *old = redact::foreign(old, new.as_ref());
        }
    }
    changes
}

/// The diff that `changes` would make if the file at `path` held nothing else.
pub(in crate::build::apply) fn diff(
    file: &SharedFile,
    path: &str,
    changes: &[EntryChange],
) -> String {
    let render = |side: fn(&EntryChange) -> Option<&Value>| {
        let mut entries =
            changes.iter().filter_map(|change| Some((&change.slot, side(change)?))).peekable();
        if entries.peek().is_some() { document::render(file, entries) } else { String::new() }
    };
    let (old, new) = (render(|change| change.old.as_ref()), render(|change| change.new.as_ref()));
    format!(
        "# {path}: only the generated entries that change are shown\n{}",
        diff::unified(path, Some(old.as_bytes()), Some(new.as_bytes()))
    )
}
