//! Proposals: an agent reports missing or wrong context, and that becomes a diff for a person to
//! approve.
//!
//! ```text
//! observation -> analyze -> change -> editor -> proposal -> approve -> commit -> a layer's files
//! ```
//!
//! The layers' files are the only source of truth. The state database holds what is not in them:
//! observations, proposals and the audit of compiles.

pub(crate) mod aegis;
pub(crate) mod analyze;
mod approve;
pub(crate) mod audit;
pub(crate) mod change;
mod commit;
mod documents;
mod editor;
mod gaps;
mod import;
pub(crate) mod modify;
pub(crate) mod observation;
pub(crate) mod payload;
pub(crate) mod plan;
pub(crate) mod proposal;
pub(crate) mod reject;
mod routing;
pub(crate) mod show;
mod split;
mod state;
mod stats;
pub(crate) mod sync;
pub(crate) mod template;
mod visibility;
mod zones;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

pub(crate) use approve::Cuts;
pub(crate) use commit::{Applied, recover};
use serde_json::Value;
pub(crate) use state::{Pagination, State, to_json};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error, Result, Severity},
        settings::Settings,
    },
    build::pipeline::LoadedPlace,
    layers::place::Place,
    model::{Document, Item, LayerId, opencontext::Reason},
    select::{
        access::Scope,
        route::{Graph, Link},
    },
};

/// A loaded place with its state database. Proposals are made, shown and approved through it.
///
/// It holds every document, because an edit must be checked against all of them. The module
/// `visibility` keeps those that the caller may not read out of every reply.
pub(crate) struct Workspace<'a> {
    place: &'a Place,
    settings: &'a Settings,
    state: &'a State,
    loaded: &'a LoadedPlace,
    /// The routing graph of all documents in force, with nothing redacted.
    graph: Graph,
    /// The edges of `graph`, by `edge_id`.
    links: HashMap<String, Link>,
    /// The latest version of each document, in force or not.
    documents: HashMap<&'a str, &'a Item<Document>>,
    /// The ids of the documents that the caller may not read in full.
    hidden: HashSet<&'a str>,
    /// What the caller may read. `None` for a person at a terminal, who can open the files anyway.
    reader: Option<Scope>,
}

impl<'a> Workspace<'a> {
    /// With no `reader`, nothing is hidden from the caller.
    pub fn new(
        place: &'a Place,
        settings: &'a Settings,
        state: &'a State,
        loaded: &'a LoadedPlace,
        reader: Option<&Scope>,
    ) -> Result<Self> {
        let corpus = &loaded.corpus;
        let mut documents: Vec<_> = corpus.documents.iter().map(AsRef::as_ref).collect();
        documents.sort_by_key(|document: &&Item<Document>| document.version());
        let hidden = corpus.knowledge.objects.iter().filter(|object| {
            reader.is_some_and(|reader| !corpus.knowledge.is_open_to(reader, object))
        });
        let hidden = hidden.map(|object| &*object.header.id).collect();
        let graph =
            in_force(loaded).and_then(|it| Ok(Graph::new(&it, &loaded.layers_by_precedence())?));
        let graph = visibility::redact_error(&hidden, graph)?;
        Ok(Self {
            place,
            settings,
            state,
            loaded,
            links: graph.edges.iter().map(|edge| (edge.link.id(), edge.link.clone())).collect(),
            graph,
            documents: documents
                .into_iter()
                .map(|document| (document.id.as_str(), document))
                .collect(),
            hidden,
            reader: reader.cloned(),
        })
    }
}

/// The documents that are not superseded, unapproved or outranked.
fn in_force(loaded: &LoadedPlace) -> Result<Vec<Arc<Item<Document>>>> {
    fn identity(document: &Item<Document>) -> (&LayerId, &str) {
        (&document.origin.layer.id, &document.name)
    }
    let withheld = loaded.corpus.readable(&Scope::local())?.withheld;
    let retired = withheld.iter().filter(|(_, reason)| {
        matches!(reason, Reason::Superseded | Reason::Unapproved | Reason::Outranked)
    });
    let retired: HashSet<_> = retired.map(|(document, _)| identity(document)).collect();
    Ok(loaded
        .corpus
        .documents
        .iter()
        .filter(|document| !retired.contains(&identity(document)))
        .cloned()
        .collect())
}

/// Removes each key whose value is `null`, at any depth, so that it is read as absent.
pub(crate) fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(values) => values.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let filled = fields.into_iter().filter(|(_, value)| !value.is_null());
            filled.map(|(key, value)| (key, without_nulls(value))).collect()
        }
        other => other,
    }
}

pub(crate) fn invalid(message: impl Into<String>, hint: &str) -> Error {
    Diagnostic::new(Code::InvalidValue, message).with_hint(hint).into()
}

fn refused(message: impl Into<String>, hint: &str) -> Error {
    Diagnostic::new(Code::Refused, message).with_hint(hint).into()
}

pub(crate) fn not_found(what: &str, id: &str, hint: &str) -> Error {
    let id: String = id.chars().take(200).collect();
    Diagnostic::new(Code::NotFound, format!("there is no {what} `{id}`")).with_hint(hint).into()
}

/// Formats an error as one line. Source excerpts are left out, because they could quote a file that
/// the caller may not read.
pub(crate) fn one_line(error: &Error) -> String {
    let errors = error.diagnostics().iter().filter(|found| found.severity() == Severity::Error);
    errors.take(20).map(Diagnostic::one_line).collect::<Vec<_>>().join("; ")
}
