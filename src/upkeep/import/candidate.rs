//! A candidate for import, and the places in engines' files where it occurs.

use std::collections::BTreeSet;

use super::walk::Node;
use crate::{
    base::disk::Blob,
    build::apply::Lock,
    engines::{
        Slot, Target,
        read::{Keys, Setting, Translation},
    },
};

/// One item to import, which may occur in the files of several engines.
#[derive(Debug)]
pub(super) struct Candidate {
    /// The item in the layer's format. Its `block` has been moved to `blocks`.
    pub item: Translation,
    /// The engine-specific keys, for each engine that had any.
    pub blocks: Vec<(Target, Keys)>,
    pub occurrences: Vec<Occurrence>,
    pub purpose: Purpose,
    /// The comments in the item's front matter.
    pub comments: Vec<String>,
    /// The front matter as it was written, if it is valid and can be kept verbatim.
    pub raw: Option<String>,
    pub assets: Vec<(String, Blob)>,
    /// The engines that read the item before the import, and must still get it afterwards.
    pub readers: BTreeSet<Target>,
    /// The `targets` of the new source. `None` means every engine.
    pub targets: Option<BTreeSet<Target>>,
    /// The `keep_at` of the new source.
    pub homes: Vec<String>,
    /// The path in the layer of the item's file, or of a skill's folder. Empty if there is nothing
    /// to write.
    pub source: String,
    /// Whether the layer already has the item.
    pub is_present: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// An ordinary item, such as a rule, a skill or a server.
    Item,
    /// The text of a context file.
    Context,
}

/// One file, folder or settings entry in which an engine had a candidate.
#[derive(Debug)]
pub(super) struct Occurrence {
    pub owner: Target,
    pub node: Node,
    pub entry: Option<SettingsEntry>,
    /// Whether the original is only copied, so that no build replaces it.
    pub stays: bool,
    /// The lock records that let a build replace the original.
    pub claims: Lock,
}

/// An entry of a settings file.
#[derive(Debug, Clone)]
pub(super) struct SettingsEntry {
    pub slot: Slot,
    /// What distinguishes the entry from the rest of its list. `None` if the slot alone identifies
    /// it.
    pub value: Option<String>,
}

impl SettingsEntry {
    pub fn of(Setting { slot, value, .. }: &Setting) -> Self {
        Self { slot: slot.clone(), value: slot.outline_of(value) }
    }
}

impl Candidate {
    pub fn new(mut item: Translation, occurrence: Occurrence) -> Self {
        let block = std::mem::take(&mut item.block);
        Self {
            item,
            blocks: Vec::from_iter((!block.is_empty()).then_some((occurrence.owner, block))),
            readers: BTreeSet::from([occurrence.owner]),
            occurrences: vec![occurrence],
            purpose: Purpose::Item,
            comments: Vec::new(),
            raw: None,
            assets: Vec::new(),
            targets: None,
            homes: Vec::new(),
            source: String::new(),
            is_present: false,
        }
    }

    pub fn first(&self) -> &Occurrence {
        &self.occurrences[0]
    }

    pub fn is_written(&self) -> bool {
        !self.is_present && !self.source.is_empty()
    }

    /// Whether importing the candidate changes the layer or the lock.
    pub fn is_taken(&self) -> bool {
        self.is_written() || self.occurrences.iter().any(|occurrence| !occurrence.stays)
    }
}
