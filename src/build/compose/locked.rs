//! `locked: true`, which forbids a higher layer to replace an item or to leave it out.

use std::collections::HashMap;

use super::{DropReason, Dropped};
use crate::{
    base::diagnostic::{Code, Diagnostic},
    layers::manifest::Manifest,
    model::Layer,
};

/// An error for each locked item among `dropped` that its own layer would have delivered.
pub(super) fn check(
    manifest: &Manifest,
    rising: &[&Layer],
    dropped: &[Dropped],
) -> Vec<Diagnostic> {
    // For each layer, what is dropped even without the layers above it.
    let mut dropped_below = HashMap::new();
    let mut is_dropped_anyway = |item: &Dropped| {
        let height = rising.iter().position(|layer| layer.id == item.origin.layer.id)?;
        let without_higher =
            || super::select(manifest, &rising[..=height], &super::Decisions::default()).ok();
        // This fails if the place's role comes from a higher layer.
        let (_, found) = dropped_below.entry(height).or_insert_with(without_higher).as_ref()?;
        Some(found.dropped.iter().any(|other| other.origin == item.origin))
    };

    let mut errors = Vec::new();
    for item in dropped.iter().filter(|item| item.is_locked) {
        let (file, problem, remedy) = match &item.why {
            DropReason::Shadowed(winner) => (
                winner.to_string(),
                "this file replaces it".to_owned(),
                "give this one another name",
            ),
            DropReason::Excluded(_) if item.origin.layer.id.is_repo() => continue,
            DropReason::Excluded(key) if key.starts_with("compose.") => (
                manifest.file_name().to_string(),
                format!("`{key}` leaves it out"),
                "stop excluding it",
            ),
            DropReason::Excluded(_) if is_dropped_anyway(item) == Some(true) => continue,
            DropReason::Excluded(reason) => (
                item.origin.to_string(),
                format!("a higher layer has it left out ({reason})"),
                "remove the role or the `supersedes` that does so",
            ),
        };
        let Dropped { kind, name, origin, .. } = item;
        let message =
            format!("{kind} `{name}` of {} is locked, and {problem}", origin.layer.id.label);
        let hint = format!("{remedy}, or ask the owners of `{origin}` to remove `locked: true`");
        errors.push(Diagnostic::new(Code::Locked, message).in_file(file).with_hint(hint));
    }
    errors
}
