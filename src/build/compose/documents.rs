//! The documents of all layers in reading order, each under an id of its own.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{ComposeLog, Decisions, DropReason};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::Named,
    },
    layers::manifest::Manifest,
    model::{
        Delivery, Document, Item, Layer, LayerId, LayerKind, Origin, Prose, opencontext::Reason,
        segment,
    },
};

/// The id of the document that holds the decisions block.
pub(super) const DECISIONS: &str = "decisions";

/// Files that a repository keeps for people, and that are rarely meant for agents.
const PROJECT_DOCUMENTS: [&str; 3] = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"];

/// The documents of all layers, lowest precedence first, so that an agent reads the highest last.
pub(super) fn compose(
    manifest: &Manifest,
    rising: &[&Layer],
    decisions: &Decisions,
    found: &mut ComposeLog,
) -> Vec<Arc<Item<Document>>> {
    let of_layer = |layer: &&Layer| {
        let text = match layer.id.kind {
            LayerKind::Org => decisions.of_org.as_ref()?.text(),
            _ if layer.id == LayerId::repo() => decisions.own.as_deref()?,
            _ => return None,
        };
        Some(decisions_document(layer, text))
    };
    let decisions: Vec<_> = rising.iter().filter_map(of_layer).collect();
    let (included, excluded): (Vec<&Layer>, Vec<_>) =
        rising.iter().partition(|layer| manifest.takes_prose_of(&layer.id));
    for document in excluded.iter().flat_map(|layer| &layer.items.documents) {
        found.drop(document, DropReason::Excluded("compose.context"));
    }
    let all: Vec<_> = included
        .iter()
        .flat_map(|layer| {
            let own = decisions.iter().filter(|it| it.origin.layer.id == layer.id);
            layer.items.documents.iter().chain(own)
        })
        .collect();
    let declared = all.iter().filter(|document| document.declares_id);
    // A document that is not in force, such as a draft, must not shadow one that is.
    let mut last_to_declare = HashMap::new();
    for &document in declared {
        if document.is_in_force() || !last_to_declare.contains_key(&document.id) {
            last_to_declare.insert(&document.id, document);
        }
    }

    let mut delivered = Vec::with_capacity(all.len());
    for document in all {
        if document.declares_id
            && let Some(winner) = last_to_declare.get(&document.id)
            && winner.origin.layer.id != document.origin.layer.id
        {
            if document.is_in_force() {
                found.shadow(winner, document);
            } else {
                found.drop(document, DropReason::Excluded(Reason::Unapproved.name()));
            }
        } else if document.delivery == Delivery::Never {
            found.drop(document, DropReason::Excluded("delivery: never"));
        } else if !document.body.text.is_empty() || document.governance.is_some() {
            found.diagnostics.extend(meant_for_people(document));
            delivered.push(Arc::clone(document));
        }
    }
    make_ids_distinct(&mut delivered);
    delivered
}

fn meant_for_people(document: &Item<Document>) -> Option<Diagnostic> {
    let is_unasked = document.delivery == Delivery::Always && !document.declares_delivery;
    let is_theirs = PROJECT_DOCUMENTS.iter().any(|name| document.name.eq_ignore_ascii_case(name));
    (is_unasked && is_theirs).then(|| {
        let message = format!("`{}` is compiled into every agent's context", document.name);
        Diagnostic::new(Code::ProjectDocument, message).in_file(&document.origin).with_hint(
            "give it the front matter `delivery: never`, or `delivery: always` if agents should read it",
        )
    })
}

/// Gives every document a unique id. An id that is derived from a path yields to a declared id and
/// to that of a higher layer, and gets its layer's kind as a prefix, as in `org.style`. If that is
/// taken too, a hash of the path is appended.
fn make_ids_distinct(documents: &mut [Arc<Item<Document>>]) {
    let declared = documents.iter().filter(|document| document.declares_id);
    let mut taken: HashSet<_> = declared.clone().map(|document| document.id.clone()).collect();
    // The first version of a document need not declare the id that later ones do.
    let later = declared.filter(|document| document.version() > 1);
    let versioned: HashSet<_> =
        later.map(|document| (document.origin.layer.id.clone(), document.id.clone())).collect();
    let is_version = |document: &Item<Document>| {
        !versioned.is_empty()
            && versioned.contains(&(document.origin.layer.id.clone(), document.id.clone()))
    };
    let derived = documents
        .iter_mut()
        .rev()
        .filter(|document| !document.declares_id && !is_version(document));
    let (decisions, derived): (Vec<_>, Vec<_>) =
        derived.partition(|document| document.is_decisions);
    let outranked: Vec<_> = derived
        .into_iter()
        .chain(decisions)
        .filter(|document| !taken.insert(document.id.clone()))
        .collect();
    for document in outranked {
        let mut id = format!("{}.{}", document.origin.layer.id.kind.name(), document.id);
        while !taken.insert(id.clone()) {
            id = format!("{id}-{}", segment("", &document.name));
        }
        let document = &mut Arc::make_mut(document).spec;
        document.former_id = Some(std::mem::replace(&mut document.id, id));
    }
}

fn decisions_document(layer: &Layer, text: &str) -> Arc<Item<Document>> {
    let origin = Origin { layer: Arc::clone(&layer.info), path: DECISIONS.into() };
    let body = Prose { text: text.to_owned(), origin: origin.clone(), first_line: 1 };
    let spec = Document {
        declares_delivery: true,
        is_decisions: true,
        ..Document::new(DECISIONS.to_owned(), body)
    };
    Arc::new(Item::new(DECISIONS.to_owned(), origin, spec))
}
