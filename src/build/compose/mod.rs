//! Composes layers into one context. Documents add up, and of other items with the same name, the
//! one from the highest layer replaces the rest.
//!
//! Pure: the result depends on the manifest and the layers alone.

mod assets;
mod authorize;
mod corpus;
mod documents;
mod exclude;
mod locked;
pub(crate) mod members;
mod restrictions;
mod serve;

use std::{collections::BTreeMap, sync::Arc};

pub(crate) use corpus::Corpus;

pub(crate) use crate::model::{DropReason, Dropped};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result},
        text::{Named, name},
    },
    layers::manifest::Manifest,
    model::{Asset, Item, Items, Kind, Layer, LayerId, Origin, opencontext::Reason},
    records::decisions::DecisionsCache,
    select::route,
};

/// What a place gives its agents, before it is written for any engine.
#[derive(Debug)]
pub struct Composition {
    /// Documents in the order of the context file, and every other kind by name.
    pub(crate) items: Items,
    /// The files of `scripts/` in each layer whose hooks or servers run them.
    pub(crate) scripts: Vec<Asset>,
    /// The whole text of each decision that the org's block shortens, by its path in the place.
    pub(crate) records: BTreeMap<String, String>,
    pub(crate) dropped: Vec<Dropped>,
    /// Sorted by folder.
    pub(crate) members: Vec<members::Member>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// The decisions that a build compiles. They come from records, and not from a layer's files.
#[derive(Debug, Default)]
pub(crate) struct Decisions {
    pub of_org: Option<DecisionsCache>,
    /// The list of the place's own.
    pub own: Option<String>,
}

/// Collects the dropped items and the diagnostics while layers are composed.
#[derive(Default)]
struct ComposeLog {
    dropped: Vec<Dropped>,
    diagnostics: Diagnostics,
}

impl ComposeLog {
    fn push(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    fn drop<T: Kind>(&mut self, item: &Item<T>, why: DropReason) {
        self.dropped.push(Dropped::new(item, why));
    }

    fn shadow<T: Kind>(&mut self, winner: &Item<T>, shadowed: &Item<T>) {
        let (higher, lower) = (&winner.origin.layer.id.label, &shadowed.origin.layer.id.label);
        let message = format!("{winner} of {higher} shadows `{}` of {lower}", shadowed.origin.path);
        self.push(Diagnostic::new(Code::Shadowed, message).in_file(&winner.origin));
        self.drop(shadowed, DropReason::Shadowed(winner.origin.clone()));
    }
}

/// One item of a [`Composition`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ItemSummary<'a> {
    /// Such as `document` or `skill`.
    pub kind: &'static str,
    /// The item's name, or a document's file name.
    pub name: &'a str,
    /// The item's layer: `package:<name>`, `org:<name>`, `solution:<name>` or `repo`.
    pub layer: &'a str,
    /// The item's file in that layer.
    pub file: &'a str,
}

impl Composition {
    /// The documents in reading order, then the items of each other kind by name.
    pub fn items(&self) -> impl Iterator<Item = ItemSummary<'_>> {
        fn summaries<T: Kind>(items: &[Arc<Item<T>>]) -> impl Iterator<Item = ItemSummary<'_>> {
            items.iter().map(|item| ItemSummary {
                kind: T::NOUN,
                name: &item.name,
                layer: &item.origin.layer.id.label,
                file: &item.origin.path,
            })
        }
        let Items { documents, skills, commands, subagents, servers, hooks, permissions } =
            &self.items;
        summaries(documents)
            .chain(summaries(skills))
            .chain(summaries(commands))
            .chain(summaries(subagents))
            .chain(summaries(servers))
            .chain(summaries(hooks))
            .chain(summaries(permissions))
    }

    /// The warnings and notes of loading and composing.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

/// The layers, lowest precedence first.
pub(crate) fn rising<'a>(manifest: &Manifest, layers: &'a [Arc<Layer>]) -> Vec<&'a Layer> {
    let by_id = |id: &LayerId| layers.iter().find(|layer| layer.id == *id);
    let packages = layers.iter().filter(|layer| layer.id.is_package());
    let members = layers.iter().filter(|layer| layer.id.member_folder().is_some());
    let named = manifest.precedence.iter().rev().filter_map(by_id);
    packages.chain(named).chain(members).map(AsRef::as_ref).collect()
}

/// Composes only the documents, without authorizing them, for commands that serve several
/// consumers.
pub(crate) fn corpus(manifest: &Manifest, layers: &[Arc<Layer>]) -> Result<Corpus> {
    let rising = rising(manifest, layers);
    let mut found = ComposeLog::default();
    let documents = documents::compose(manifest, &rising, &Decisions::default(), &mut found);
    let mut items = Items { documents, ..Items::default() };
    exclude::apply(manifest, &mut items, &mut found);
    Corpus::new(manifest, &rising, items.documents)
}

pub(crate) fn compose(
    manifest: &Manifest,
    layers: &[Arc<Layer>],
    decisions: &Decisions,
) -> Result<Composition> {
    let rising = rising(manifest, layers);
    let (mut items, mut found) = select(manifest, &rising, decisions)?;
    found.diagnostics.extend(locked::check(manifest, &rising, &found.dropped));
    exclude::check_references(manifest, &items, &mut found);
    if let Some(repo) = rising.iter().find(|layer| manifest.serves && layer.id.is_repo()) {
        serve::add(repo, &mut items);
    }
    found.diagnostics.checkpoint()?;
    let needs_files = |layer: &&&Layer| {
        let is_own = |origin: &Origin| origin.layer.id == layer.id;
        if layer.id.is_package() {
            items.origins().any(is_own)
        } else {
            items.script_users().any(is_own)
        }
    };
    let scripts = rising.iter().filter(needs_files).flat_map(|it| it.scripts.clone()).collect();
    let has_block =
        items.documents.iter().any(|it| it.is_decisions && !it.origin.layer.id.is_repo());
    let block = if has_block { decisions.of_org.as_ref() } else { None };
    Ok(Composition {
        records: block.map(|block| block.records.clone()).unwrap_or_default(),
        items,
        scripts,
        dropped: found.dropped,
        members: Vec::new(),
        diagnostics: found.diagnostics.into_iter().collect(),
    })
}

/// The items of the layers `rising` that are neither replaced, excluded nor withheld.
fn select(
    manifest: &Manifest,
    rising: &[&Layer],
    decisions: &Decisions,
) -> Result<(Items, ComposeLog)> {
    let mut found = ComposeLog::default();
    found.diagnostics.extend(rising.iter().flat_map(|layer| layer.warnings.iter().cloned()));
    found.dropped.extend(rising.iter().flat_map(|layer| layer.left_out.iter().cloned()));
    let documents = documents::compose(manifest, rising, decisions, &mut found);
    found.diagnostics.extend(route::check(&documents, rising));
    let mut items = Items {
        documents,
        skills: winners(rising, |items| &items.skills, &mut found),
        commands: winners(rising, |items| &items.commands, &mut found),
        subagents: winners(rising, |items| &items.subagents, &mut found),
        servers: winners(rising, |items| &items.servers, &mut found),
        hooks: winners(rising, |items| &items.hooks, &mut found),
        permissions: rising.iter().flat_map(|layer| layer.items.permissions.clone()).collect(),
    };
    exclude::apply(manifest, &mut items, &mut found);
    refuse_package_clashes(&items, &mut found);
    authorize::apply(manifest, rising, &mut items, &mut found)?;
    Ok((items, found))
}

/// Reports each item of a package that only another package's item of the same name has replaced.
fn refuse_package_clashes(items: &Items, found: &mut ComposeLog) {
    for Dropped { kind, name, origin, why, .. } in &found.dropped {
        if let DropReason::Shadowed(winner) = why
            && winner.layer.id.is_package()
            && items.origins().any(|delivered| delivered == winner)
        {
            let (one, other) = (&origin.layer.id.label, &winner.layer.id.label);
            let message = format!("both {one} and {other} have a {kind} `{name}`");
            let hint = "give one of the two packages a `prefix`, or take `only` its other items";
            found
                .diagnostics
                .push(Diagnostic::new(Code::NameClash, message).in_file(winner).with_hint(hint));
        }
    }
}

/// The items of one kind, sorted by name. For each name, the highest layer wins.
fn winners<T: Kind>(
    rising: &[&Layer],
    of_kind: impl Fn(&Items) -> &Vec<Arc<Item<T>>>,
    found: &mut ComposeLog,
) -> Vec<Arc<Item<T>>> {
    // One layer may have several items with the same name, each for different engines.
    let mut by_name = BTreeMap::<_, Vec<&Arc<Item<T>>>>::new();
    for item in rising.iter().flat_map(|layer| of_kind(&layer.items)) {
        let namesakes = by_name.entry(name::folded(&item.name)).or_default();
        // An item that is not in force, such as a draft, must not shadow one that is.
        if item.is_draft
            && namesakes.iter().any(|other| other.origin.layer.id != item.origin.layer.id)
        {
            found.drop(item, DropReason::Excluded(Reason::Unapproved.name()));
            continue;
        }
        for lower in namesakes.extract_if(.., |other| other.origin.layer.id != item.origin.layer.id)
        {
            if lower.name == item.name {
                found.shadow(item, lower);
            } else {
                found.push(item.clash_with(lower));
            }
        }
        namesakes.push(item);
    }
    by_name.into_values().flatten().cloned().collect()
}
