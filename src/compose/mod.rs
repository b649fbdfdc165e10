//! Composes layers into one context: prose adds up, and for a name the highest layer wins whole.
//!
//! Pure: the result depends on the manifest and the layers alone.

mod exclude;
mod fingerprint;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use crate::{
    DecisionsCache,
    diagnostic::{Code, Diagnostic, Diagnostics, Result},
    manifest::Manifest,
    model::{Delivery, Document, Item, Items, Kind, Layer, LayerKind, Origin, Prose, Reach},
    text::name,
};

/// Files that a repository keeps for people, and that are rarely meant for agents.
const PROJECT_DOCUMENTS: [&str; 3] = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"];

/// What a place gives its agents, before it is written for any engine.
#[derive(Debug)]
pub struct Composition {
    /// Documents in the order of the context file, and every other kind by name.
    pub(crate) items: Items,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

/// One item of a [`Composition`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ItemSummary<'a> {
    /// Such as `document` or `skill`.
    pub kind: &'static str,
    /// Its name, or a document's file name.
    pub name: &'a str,
    /// The layer that gave it: `org:<name>`, `solution:<name>` or `repo`.
    pub layer: &'a str,
    /// Its file in that layer.
    pub file: &'a str,
}

impl Composition {
    /// The documents in reading order, then the items of each other kind by name.
    pub fn items(&self) -> impl Iterator<Item = ItemSummary<'_>> {
        fn summaries<T: Kind>(items: &[Arc<Item<T>>]) -> impl Iterator<Item = ItemSummary<'_>> {
            items.iter().map(|item| ItemSummary {
                kind: T::NOUN,
                name: &item.name,
                layer: &item.origin.layer.label,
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

pub(crate) fn compose(
    manifest: &Manifest,
    layers: &[Arc<Layer>],
    decisions: Option<&DecisionsCache>,
) -> Result<Composition> {
    let by_kind = |kind| layers.iter().find(|layer| layer.id.kind == kind);
    let rising: Vec<&Layer> = manifest
        .precedence
        .iter()
        .rev()
        .filter_map(|&kind| by_kind(kind))
        .map(AsRef::as_ref)
        .collect();

    let mut found = Diagnostics::default();
    found.extend(rising.iter().flat_map(|layer| layer.warnings.iter().cloned()));
    let mut items = Items {
        documents: documents(manifest, &rising, decisions, &mut found),
        skills: winners(&rising, |items| &items.skills, &mut found),
        commands: winners(&rising, |items| &items.commands, &mut found),
        subagents: winners(&rising, |items| &items.subagents, &mut found),
        servers: winners(&rising, |items| &items.servers, &mut found),
        hooks: winners(&rising, |items| &items.hooks, &mut found),
        permissions: rising.iter().flat_map(|layer| layer.items.permissions.clone()).collect(),
    };
    exclude::apply(manifest, &mut items, &mut found);
    found.checkpoint()?;
    Ok(Composition { items, diagnostics: found.into_iter().collect() })
}

/// Lowest precedence first, so that the highest has the last word.
fn documents(
    manifest: &Manifest,
    rising: &[&Layer],
    decisions: Option<&DecisionsCache>,
    found: &mut Diagnostics,
) -> Vec<Arc<Item<Document>>> {
    let org = rising.iter().find(|layer| layer.id.kind == LayerKind::Org);
    let decisions = org.zip(decisions).map(|(org, block)| decisions_document(org, block));
    let speaking = rising.iter().filter(|layer| manifest.context.contains(&layer.id.kind));
    let all: Vec<_> = speaking
        .flat_map(|layer| {
            layer
                .items
                .documents
                .iter()
                .chain(decisions.iter().filter(|_| layer.id.kind == LayerKind::Org))
        })
        .collect();
    let last_with_id: HashMap<_, _> =
        all.iter().filter_map(|&document| Some((document.id.as_ref()?, document))).collect();

    let mut delivered = Vec::with_capacity(all.len());
    for document in all {
        let winner = document.id.as_ref().and_then(|id| last_with_id.get(id));
        if let Some(winner) = winner.filter(|winner| !Arc::ptr_eq(winner, document)) {
            found.push(shadowing(winner, document));
        } else if document.delivery != Some(Delivery::Never) && !document.body.text.is_empty() {
            if document.delivery.is_none()
                && PROJECT_DOCUMENTS.iter().any(|name| document.name.eq_ignore_ascii_case(name))
            {
                found.push(
                    Diagnostic::new(Code::ProjectDocument, format!("`{}` is compiled into every agent's context", document.name))
                        .in_file(&document.origin)
                        .with_hint("give it the front matter `delivery: never`, or `delivery: always` if agents should read it"),
                );
            }
            delivered.push(Arc::clone(document));
        }
    }
    delivered
}

fn decisions_document(org: &Layer, block: &DecisionsCache) -> Arc<Item<Document>> {
    const NAME: &str = "decisions";
    let origin = Origin { layer: Arc::clone(&org.id), path: NAME.into() };
    let body = Prose { text: block.text().to_owned(), origin: origin.clone(), first_line: 1 };
    let spec = Document { id: None, delivery: Some(Delivery::Always), is_decisions: true, body };
    Arc::new(Item { name: NAME.to_owned(), origin, reach: Reach::default(), spec })
}

fn winners<T: Kind>(
    rising: &[&Layer],
    of_kind: impl Fn(&Items) -> &Vec<Arc<Item<T>>>,
    found: &mut Diagnostics,
) -> Vec<Arc<Item<T>>> {
    let mut by_name = BTreeMap::new();
    for item in rising.iter().flat_map(|layer| of_kind(&layer.items)) {
        match by_name.insert(name::folded(&item.name), item) {
            Some(lower) if lower.name == item.name => found.push(shadowing(item, lower)),
            Some(lower) => found.push(item.clash_with(lower)),
            None => {}
        }
    }
    by_name.into_values().cloned().collect()
}

fn shadowing<T: Kind>(winner: &Item<T>, shadowed: &Item<T>) -> Diagnostic {
    let (higher, lower) = (&winner.origin.layer.label, &shadowed.origin.layer.label);
    let message = format!("{winner} of {higher} shadows `{}` of {lower}", shadowed.origin.path);
    Diagnostic::new(Code::Shadowed, message).in_file(&winner.origin)
}
