//! Which engines an item is for, and its engine-specific keys.

use serde_json::{Map, Value};

#[derive(Debug, Default, Clone)]
pub(crate) struct Targeting {
    /// The names of the item's targets. `None` means every target.
    pub targets: Option<Vec<&'static str>>,
    /// The keys under each target's name.
    pub blocks: Vec<(&'static str, Map<String, Value>)>,
    /// The item's `keep_at`: the paths at which engines had it before it was imported. An engine
    /// that reads one of them gets the item there, and nowhere else.
    pub homes: Vec<String>,
    /// Whether `homes` lead to the source itself, so that a build writes nothing there.
    pub is_in_place: bool,
}

impl Targeting {
    pub fn includes(&self, target: &str) -> bool {
        self.targets.as_ref().is_none_or(|targets| targets.contains(&target))
    }

    /// Whether the item is for `target` alone, and so may use that engine's own syntax.
    pub fn is_only_for(&self, target: &str) -> bool {
        self.targets.as_ref().is_some_and(|targets| *targets == [target])
    }

    /// Whether no engine is a target of both.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.targets, &other.targets) else { return false };
        !ours.iter().any(|target| theirs.contains(target))
    }

    pub fn block(&self, target: &str) -> Option<&Map<String, Value>> {
        self.blocks.iter().find(|(name, _)| *name == target).map(|(_, block)| block)
    }
}
