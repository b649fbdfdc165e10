//! What an import takes and what it leaves.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Find, Proposal, Spot, render, walk::Seen};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::name,
    },
    engines::{Slot, Target, read::Sort},
    model::paths::LAYER,
};

/// Something that stays as it is.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Left {
    pub path: String,
    /// The entry, in a settings file.
    pub entry: Option<String>,
    /// The first word of the element, if the entry is a list. The rest may be a secret.
    pub value: Option<String>,
    pub reason: String,
    #[serde(skip)]
    pub(super) slot: Option<Slot>,
    /// The link through which an engine reads it, and which must therefore stay too.
    #[serde(skip)]
    pub(super) link: Option<String>,
}

impl Left {
    /// Something that is no item.
    pub(super) fn other(path: &str, reason: impl Into<String>) -> Self {
        let (path, reason) = (path.to_owned(), reason.into());
        Self { path, entry: None, value: None, reason, slot: None, link: None }
    }

    pub(super) fn item(seen: &Seen, entry: Option<&Spot>, reason: impl Into<String>) -> Self {
        Self {
            entry: entry.map(|entry| entry.slot.outline()),
            value: entry.and_then(|entry| entry.value.clone()),
            slot: entry.map(|entry| entry.slot.clone()),
            // The settings behind a link of their own are kept when it is replaced.
            link: seen.link.clone().filter(|link| entry.is_none() || *link != seen.path),
            ..Self::other(&seen.path, reason)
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
    /// `None` for a file that held nothing of its own.
    pub to: Option<String>,
    pub outcome: Outcome,
    pub targets: Option<Vec<&'static str>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    Imported,
    /// Several engines had it, or the layer did.
    Merged,
    /// It is for some of the targets alone.
    KeptApart,
}

impl Proposal<'_> {
    /// What was taken, what was left, and the warnings.
    pub fn report(mut self) -> (Vec<Taken>, Vec<Left>, Vec<Diagnostic>) {
        self.list_leftovers();
        let mut taken = Vec::new();
        for find in &self.finds {
            self.warnings.extend(render::uncarried(find).map(|(path, keys)| {
                Diagnostic::new(
                    Code::NotCarried,
                    format!("no artifact will carry {keys} of its front matter"),
                )
                .in_file(self.place.show(path))
                .with_hint("it is kept in the source, where a build ignores it")
            }));
            let stays = find.sightings.iter().filter(|sighting| sighting.stays);
            self.left.extend(stays.map(|sighting| {
                Left::other(&sighting.seen.path, "it is copied, and stays for what still reads it")
            }));
            if find.is_taken() {
                taken.push(self.describe(find));
            }
        }
        self.left.sort_by(|a, b| a.order().cmp(&b.order()));
        // Several engines read one file, but two entries that look alike are still two.
        self.left.dedup_by(|a, b| a.entry.is_none() && a.order() == b.order());
        (taken, self.left, self.warnings)
    }

    fn describe(&self, find: &Find) -> Taken {
        let is_limited = |targets: &BTreeSet<Target>| {
            self.targets.iter().any(|target| !targets.contains(target))
        };
        let outcome = match &find.targets {
            Some(targets) if find.is_written() && is_limited(targets) => Outcome::KeptApart,
            _ if find.sightings.len() > 1 || !find.is_written() => Outcome::Merged,
            _ => Outcome::Imported,
        };
        Taken {
            kind: match find.item.sort {
                Sort::Document => "document",
                Sort::Skill => "skill",
                Sort::Command => "command",
                Sort::Subagent => "subagent",
                Sort::Server => "MCP server",
                Sort::Hook => "hook",
                Sort::Rule => "permission rule",
            },
            name: find.item.name.clone(),
            from: find.sightings.iter().map(|sighting| sighting.seen.path.clone()).collect(),
            to: (!find.source.is_empty()).then(|| name::join(LAYER, &find.source)),
            outcome,
            targets: find
                .targets
                .as_ref()
                .map(|targets| targets.iter().map(|target| target.name).collect()),
        }
    }
}
