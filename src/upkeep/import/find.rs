//! An item that was found, and the spots at which engines had it.

use std::collections::BTreeSet;

use super::walk::Seen;
use crate::{
    base::disk::Blob,
    build::apply::Lock,
    engines::{
        Slot, Target,
        read::{Keys, Setting, Sort, Translation},
    },
};

/// One item, wherever it was found.
#[derive(Debug)]
pub(super) struct Find {
    /// Its `block` has moved to `blocks`.
    pub item: Translation,
    pub blocks: Vec<(Target, Keys)>,
    pub sightings: Vec<Sighting>,
    pub role: Role,
    /// The comments of its front matter, and all of that if it is valid and worth keeping as it is.
    pub comments: Vec<String>,
    pub raw: Option<String>,
    pub assets: Vec<(String, Blob)>,
    /// The engines that had it, and must go on having it.
    pub readers: BTreeSet<Target>,
    /// `None` if it is for every engine.
    pub targets: Option<BTreeSet<Target>>,
    /// Its file in the layer, or a skill's folder. Empty if there is nothing to write.
    pub source: String,
    /// Whether the layer has it already.
    pub is_present: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Item,
    /// The text of a context file.
    Context,
    /// Lines that were added to a generated context file.
    Notes,
}

/// One spot at which an engine had a find.
#[derive(Debug)]
pub(super) struct Sighting {
    pub owner: Target,
    pub seen: Seen,
    pub entry: Option<Spot>,
    /// Whether it is copied, and not adopted.
    pub stays: bool,
    /// What the lock gains, so that a build may replace it.
    pub claims: Lock,
}

/// An entry of a settings file.
#[derive(Debug, Clone)]
pub(super) struct Spot {
    pub slot: Slot,
    /// What tells it from the rest of its list. `None` where the slot says it all.
    pub value: Option<String>,
}

impl Spot {
    pub fn of(Setting { slot, value, .. }: &Setting) -> Self {
        Self { slot: slot.clone(), value: slot.outline_of(value) }
    }
}

impl Find {
    pub fn new(mut item: Translation, sighting: Sighting) -> Self {
        let block = std::mem::take(&mut item.block);
        Self {
            item,
            blocks: Vec::from_iter((!block.is_empty()).then_some((sighting.owner, block))),
            readers: BTreeSet::from([sighting.owner]),
            sightings: vec![sighting],
            role: Role::Item,
            comments: Vec::new(),
            raw: None,
            assets: Vec::new(),
            targets: None,
            source: String::new(),
            is_present: false,
        }
    }

    pub fn first(&self) -> &Sighting {
        &self.sightings[0]
    }

    pub fn is_written(&self) -> bool {
        !self.is_present && !self.source.is_empty()
    }

    /// Whether the layer or the lock gains anything by it.
    pub fn is_taken(&self) -> bool {
        self.is_written() || self.sightings.iter().any(|sighting| !sighting.stays)
    }

    /// Whether its text will stand in the context file.
    pub fn stands(&self) -> bool {
        self.item.sort == Sort::Document
            && !["paths", "delivery"].iter().any(|key| self.item.fields.contains_key(*key))
    }
}
