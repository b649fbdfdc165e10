//! Items that are not delivered, and why.

use super::{Item, Kind, Origin};

/// An item of a layer that is left out of the composition.
#[derive(Debug, Clone)]
pub(crate) struct Dropped {
    pub kind: &'static str,
    pub name: String,
    pub origin: Origin,
    pub is_locked: bool,
    pub why: DropReason,
}

#[derive(Debug, Clone)]
pub(crate) enum DropReason {
    /// The item in this file, of a higher layer, replaces it.
    Shadowed(Origin),
    /// This key of the manifest or of the item's front matter excludes it, or access control does
    /// for this reason.
    Excluded(&'static str),
}

impl Dropped {
    pub fn new<T: Kind>(item: &Item<T>, why: DropReason) -> Self {
        let Item { name, origin, is_locked, .. } = item;
        Self {
            kind: T::NOUN,
            name: name.clone(),
            origin: origin.clone(),
            is_locked: *is_locked,
            why,
        }
    }
}
