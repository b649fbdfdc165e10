//! What an import takes and what it leaves.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Candidate, ImportPlan, SettingsEntry, render, walk::Node};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::name,
    },
    engines::{Slot, Target, read::ItemKind},
    model::paths::LAYER,
};

/// A file, folder or settings entry that the import leaves as it is.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Left {
    pub path: String,
    /// The entry's key, if `path` is a settings file.
    pub entry: Option<String>,
    /// The first word of the element, if the entry is a list. The rest may be a secret.
    pub value: Option<String>,
    pub reason: String,
    #[serde(skip)]
    pub(super) slot: Option<Slot>,
}

impl Left {
    /// The same, with its path from the place in which `folder` is a member.
    pub(super) fn within(self, folder: &str) -> Self {
        Self { path: name::join(folder, &self.path), ..self }
    }

    pub(super) fn other(path: &str, reason: impl Into<String>) -> Self {
        let (path, reason) = (path.to_owned(), reason.into());
        Self { path, entry: None, value: None, reason, slot: None }
    }

    pub(super) fn item(
        node: &Node,
        entry: Option<&SettingsEntry>,
        reason: impl Into<String>,
    ) -> Self {
        Self {
            entry: entry.map(|entry| entry.slot.outline()),
            value: entry.and_then(|entry| entry.value.clone()),
            slot: entry.map(|entry| entry.slot.clone()),
            ..Self::other(&node.path, reason)
        }
    }

    fn order(&self) -> (&String, &Option<String>, &String) {
        (&self.path, &self.entry, &self.reason)
    }
}

/// An item that the layer gains.
#[derive(Debug, Serialize)]
pub(crate) struct Taken {
    pub kind: &'static str,
    pub name: String,
    pub from: Vec<String>,
    /// The new source's path. `None` if the original had no text of its own.
    pub to: Option<String>,
    pub outcome: Outcome,
    pub targets: Option<Vec<&'static str>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    Imported,
    /// Several engines had the item, or the layer already did.
    Merged,
    /// The item goes to only some of the targets.
    KeptApart,
}

impl ImportPlan<'_> {
    /// What was taken, what was left, and the warnings.
    pub fn report(mut self) -> (Vec<Taken>, Vec<Left>, Vec<Diagnostic>) {
        let mut taken = std::mem::take(&mut self.carried.taken);
        for candidate in &self.candidates {
            self.warnings.extend(render::uncarried(candidate).map(|(path, keys)| {
                Diagnostic::new(
                    Code::NotCarried,
                    format!("no artifact will carry {keys} of its front matter"),
                )
                .in_file(self.place.show(path))
                .with_hint(format!(
                    "the front matter is kept in `{}`, where a build ignores it",
                    self.place.show(&name::join(LAYER, &candidate.source))
                ))
            }));
            let stays = candidate.occurrences.iter().filter(|occurrence| occurrence.stays);
            self.left.extend(stays.map(|occurrence| {
                Left::other(
                    &occurrence.node.path,
                    "it was copied, and stays because another tool still reads it",
                )
            }));
            if candidate.is_taken() {
                taken.push(self.describe(candidate));
            }
        }
        taken.extend(self.new_links().iter().map(|(at, to)| Taken {
            kind: "link",
            name: at.clone(),
            from: vec![at.clone()],
            to: Some(to.clone()),
            outcome: Outcome::Merged,
            targets: None,
        }));
        for (folder, member) in std::mem::take(&mut self.members) {
            let (own, left, warnings) = member.report();
            let within = |path: String| name::join(&folder, &path);
            let moved = |it: Taken| Taken {
                from: it.from.into_iter().map(within).collect(),
                to: it.to.map(within),
                ..it
            };
            taken.extend(own.into_iter().map(moved));
            self.left.extend(left.into_iter().map(|left| left.within(&folder)));
            self.warnings.extend(warnings);
        }
        self.left.sort_by(|a, b| a.order().cmp(&b.order()));
        // A file that several engines read is listed once. Entries that look alike are all listed.
        self.left.dedup_by(|a, b| a.entry.is_none() && a.order() == b.order());
        (taken, self.left, self.warnings)
    }

    fn describe(&self, candidate: &Candidate) -> Taken {
        let is_limited = |targets: &BTreeSet<Target>| {
            self.targets.iter().any(|target| !targets.contains(target))
        };
        let outcome = match &candidate.targets {
            Some(targets) if candidate.is_written() && is_limited(targets) => Outcome::KeptApart,
            _ if candidate.occurrences.len() > 1 || !candidate.is_written() => Outcome::Merged,
            _ => Outcome::Imported,
        };
        Taken {
            kind: match candidate.item.kind {
                ItemKind::Document => "document",
                ItemKind::Skill => "skill",
                ItemKind::Command => "command",
                ItemKind::Subagent => "subagent",
                ItemKind::Server => "MCP server",
                ItemKind::Hook => "hook",
                ItemKind::Rule => "permission rule",
            },
            name: candidate.item.name.clone(),
            from: candidate
                .occurrences
                .iter()
                .map(|occurrence| occurrence.node.path.clone())
                .collect(),
            to: (!candidate.source.is_empty()).then(|| name::join(LAYER, &candidate.source)),
            outcome,
            targets: candidate
                .targets
                .as_ref()
                .map(|targets| targets.iter().map(|target| target.name).collect()),
        }
    }
}
