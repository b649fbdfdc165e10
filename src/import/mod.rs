//! Turns the files that people wrote for engines into the repo layer. Mechanical, and loses nothing.
//!
//! A survey reads every engine's inputs, equal finds are merged, and each becomes a source. The
//! result is then compiled on trial: whatever would not load, or not come back to its engine, is
//! left where it is. Nothing here writes.

mod appended;
mod leftovers;
mod lenient;
mod links;
mod merge;
mod render;
mod secrets;
mod skill;
mod survey;
mod trial;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    Place,
    apply::Lock,
    compose::Composition,
    diagnostic::{Code, Diagnostic},
    disk::{Blob, Folder},
    emit::{
        Artifacts, Slot, Target,
        input::{Keys, Sort, Translation},
    },
    place::{LAYER, MANIFEST},
    text::name,
};
use walk::{Seen, Walker};

/// What a place that has a manifest already holds.
pub(crate) struct Existing<'a> {
    pub targets: &'a [Target],
    pub composition: &'a Composition,
    pub artifacts: &'a Artifacts,
}

/// One item, wherever it was found.
#[derive(Debug)]
struct Find {
    /// Its `block` has moved to `blocks`.
    item: Translation,
    blocks: Vec<(Target, Keys)>,
    sightings: Vec<Sighting>,
    role: Role,
    /// The comments of its front matter, and all of that if it is valid and worth keeping as it is.
    comments: Vec<String>,
    raw: Option<String>,
    assets: Vec<(String, Blob)>,
    /// The engines that had it, and must go on having it.
    readers: BTreeSet<Target>,
    /// `None` if it is for every engine.
    targets: Option<BTreeSet<Target>>,
    /// Its file in the layer, or a skill's folder. Empty if there is nothing to write.
    source: String,
    /// Whether the layer has it already.
    is_present: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Item,
    /// The text of a context file.
    Context,
    /// Lines that were added to a generated context file.
    Notes,
}

/// One spot at which an engine had a find.
#[derive(Debug)]
struct Sighting {
    owner: Target,
    seen: Seen,
    /// The entry, in a settings file.
    slot: Option<Slot>,
    /// Whether it is copied, and not adopted.
    stays: bool,
    /// What the lock gains, so that a build may replace it.
    claims: Lock,
}

impl Find {
    fn new(mut item: Translation, sighting: Sighting) -> Self {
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

    fn first(&self) -> &Sighting {
        &self.sightings[0]
    }

    fn is_written(&self) -> bool {
        !self.is_present && !self.source.is_empty()
    }
}

/// Something that stays as it is.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Left {
    pub path: String,
    /// The entry, in a settings file.
    pub entry: Option<String>,
    pub reason: String,
    #[serde(skip)]
    slot: Option<Slot>,
    /// The link through which an engine reads it, and which must therefore stay too.
    #[serde(skip)]
    link: Option<String>,
}

impl Left {
    /// Something that is no item.
    fn other(path: &str, reason: impl Into<String>) -> Self {
        Self { path: path.to_owned(), entry: None, reason: reason.into(), slot: None, link: None }
    }

    fn item(seen: &Seen, slot: Option<&Slot>, reason: impl Into<String>) -> Self {
        // The settings behind a link of their own are kept when it is replaced.
        let link = seen.link.clone().filter(|link| slot.is_none() || *link != seen.path);
        Self {
            entry: slot.map(Slot::to_string),
            slot: slot.cloned(),
            link,
            ..Self::other(&seen.path, reason)
        }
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

/// What an import would do. Trials whittle it down.
pub(crate) struct Proposal<'a> {
    place: &'a Place,
    walker: Walker<'a>,
    /// The lock as it is.
    lock: Lock,
    pub targets: Vec<Target>,
    writes_manifest: bool,
    finds: Vec<Find>,
    left: Vec<Left>,
    /// Links that stand where an artifact goes and lead to no item.
    idle_links: BTreeSet<String>,
    warnings: Vec<Diagnostic>,
}

impl<'a> Proposal<'a> {
    pub fn new(
        place: &'a Place,
        folder: &'a Folder,
        lock: Lock,
        existing: Option<&Existing<'_>>,
    ) -> Self {
        let mut proposal = Self {
            place,
            walker: Walker::new(place, folder),
            lock,
            targets: Vec::new(),
            writes_manifest: existing.is_none(),
            finds: Vec::new(),
            left: Vec::new(),
            idle_links: BTreeSet::new(),
            warnings: Vec::new(),
        };
        let engines = proposal.survey(existing);
        proposal.hold_back_secrets();
        proposal.merge(&engines, existing);
        proposal.name_sources(existing);
        proposal.settle();
        proposal
    }

    /// Whether it would write nothing.
    pub fn is_empty(&self) -> bool {
        !self
            .finds
            .iter()
            .any(|find| find.is_written() || find.sightings.iter().any(|sighting| !sighting.stays))
    }

    /// The files to write, by their paths in the place.
    pub fn sources(&self) -> BTreeMap<String, Blob> {
        let files = self.finds.iter().filter(|find| find.is_written()).flat_map(render::files);
        let files = files.chain(render::permissions(&self.finds, &self.targets));
        let mut files: BTreeMap<_, _> =
            files.map(|(path, blob)| (name::join(LAYER, &path), blob)).collect();
        if self.writes_manifest {
            files.insert(MANIFEST.to_owned(), render::manifest(&self.targets));
        }
        files
    }

    /// The lock that lets the next build replace what was adopted.
    pub fn lock(&self) -> Lock {
        let sightings = || {
            self.finds.iter().flat_map(|find| &find.sightings).filter(|sighting| !sighting.stays)
        };
        let mut claims = Lock::default();
        for Sighting { claims: own, .. } in sightings() {
            claims.files.extend(own.files.iter().cloned());
            claims.entries.extend(own.entries.iter().cloned());
            claims.links.extend(own.links.iter().cloned());
        }
        claims.links.extend(self.idle_links.iter().filter_map(|link| self.walker.claim_link(link)));
        claims.links.retain(|(link, _)| !self.must_stay(link));
        let mut lock = self.lock.clone();
        lock.absorb(claims);
        lock
    }

    /// Leaves each find for which `reason` gives one. Returns whether there was any.
    fn leave(&mut self, mut reason: impl FnMut(&Find) -> Option<String>) -> bool {
        let before = self.finds.len();
        self.finds.retain(|find| {
            let Some(reason) = reason(find) else { return true };
            let sightings = find.sightings.iter();
            self.left.extend(
                sightings
                    .map(|sighting| Left::item(&sighting.seen, sighting.slot.as_ref(), &reason)),
            );
            false
        });
        self.finds.len() < before
    }

    /// A file that holds several hooks is adopted whole, or not at all.
    fn settle(&mut self) {
        loop {
            let broken: BTreeSet<_> = self.left.iter().map(|left| left.path.clone()).collect();
            let shares_a_file = |sighting: &Sighting| {
                sighting.slot.is_some()
                    && !sighting.stays
                    && sighting.claims.entries.is_empty()
                    && broken.contains(&sighting.seen.path)
            };
            if !self.leave(|find| {
                find.sightings
                    .iter()
                    .any(shares_a_file)
                    .then(|| "another entry of its file has to stay".to_owned())
            }) {
                break;
            }
        }
    }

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
            if find.is_written() || find.sightings.iter().any(|sighting| !sighting.stays) {
                taken.push(self.describe(find));
            }
        }
        self.left
            .sort_by(|a, b| (&a.path, &a.entry, &a.reason).cmp(&(&b.path, &b.entry, &b.reason)));
        self.left.dedup_by(|a, b| (&a.path, &a.entry, &a.reason) == (&b.path, &b.entry, &b.reason));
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
