//! Learning: what agents found missing becomes a diff that a person approves.
//!
//! ```text
//! observation -> analyze -> change -> editor -> proposal -> approve -> commit -> a layer's files
//! ```
//!
//! Files are the only truth. The state database holds what is not yet, or never will be, in them.

pub(crate) mod aegis;
mod analyze;
mod approve;
pub(crate) mod audit;
pub(crate) mod change;
mod commit;
mod documents;
mod editor;
mod import;
pub(crate) mod observation;
mod payload;
pub(crate) mod plan;
pub(crate) mod proposal;
mod reject;
mod routing;
mod screen;
mod split;
mod state;
mod stats;
pub(crate) mod sync;
pub(crate) mod template;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

pub(crate) use commit::recover;
use serde_json::Value;
pub(crate) use state::{Page, State};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error, Result},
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

/// A place as it is for those who change it: with every document, whoever may read that.
pub(crate) struct Learner<'a> {
    place: &'a Place,
    settings: &'a Settings,
    state: &'a State,
    loaded: &'a LoadedPlace,
    /// Of the documents in force, as their files have them.
    graph: Graph,
    /// By their ids.
    links: HashMap<String, Link>,
    /// The latest version of each document, in force or not.
    documents: HashMap<&'a str, &'a Item<Document>>,
    /// The ids of which nothing may be shown to the caller.
    hidden: HashSet<&'a str>,
    /// `None` if the caller has the files.
    reader: Option<Scope>,
}

impl<'a> Learner<'a> {
    /// With no `reader`, the caller has the files, and nothing is hidden.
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
        let graph = in_force(loaded).and_then(|it| Ok(Graph::new(&it, &loaded.rising())?));
        let graph = screen::screened(&hidden, graph)?;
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

/// `value` less each key that holds `null`, at any depth.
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

/// An error on one line, with no excerpt: that could be of a file which the caller may not read.
pub(crate) fn told(error: &Error) -> String {
    let errors = error
        .diagnostics()
        .iter()
        .filter(|found| found.severity() == crate::base::diagnostic::Severity::Error);
    errors.take(20).map(Diagnostic::one_line).collect::<Vec<_>>().join("; ")
}
