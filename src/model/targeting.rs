//! Which engines an item is for, and what it says to one of them alone.

use serde_json::{Map, Value};

#[derive(Debug, Default, Clone)]
pub(crate) struct Targeting {
    /// The names of its targets. `None` is all of them.
    pub targets: Option<Vec<&'static str>>,
    /// The keys under each target's name.
    pub blocks: Vec<(&'static str, Map<String, Value>)>,
}

impl Targeting {
    pub fn includes(&self, target: &str) -> bool {
        self.targets.as_ref().is_none_or(|targets| targets.contains(&target))
    }

    /// Whether it was written for `target` and no other, and so may use that engine's own syntax.
    pub fn is_only_for(&self, target: &str) -> bool {
        self.targets.as_ref().is_some_and(|targets| *targets == [target])
    }

    /// Whether no engine is a target of both.
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let targets = self.targets.as_ref().filter(|_| other.targets.is_some());
        targets.is_some_and(|targets| !targets.iter().any(|target| other.includes(target)))
    }

    pub fn block(&self, target: &str) -> Option<&Map<String, Value>> {
        self.blocks.iter().find(|(name, _)| *name == target).map(|(_, block)| block)
    }
}
