//! Keeps what the caller may not read out of proposals, observations, diffs and errors.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::json;

use super::{Learner, editor::File, observation::Observation, proposal::Proposal, refused, told};
use crate::{
    base::{
        diagnostic::Result,
        text::{TextFile, name},
    },
    layers::load::{project::is_data, routes},
    model::opencontext::Label,
    select::route::Source,
};

const WITHHELD: &str = "this concerns a document that you may not read";

/// The keys of payloads and changes that hold the id of a document.
const ID_KEYS: [&str; 4] = ["doc_id", "target_doc_id", "missing_doc", "replaced_by_doc_id"];

fn names(ids: &HashSet<&str>, text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    !ids.is_empty() && words.any(|word| ids.contains(word.trim_end_matches(".md")))
}

/// An error that names one of the `hidden` says no more than that.
pub(super) fn screened<T>(hidden: &HashSet<&str>, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| {
        if names(hidden, &told(&error)) {
            refused(WITHHELD, "`agent-ctx proposals` at a terminal says more")
        } else {
            error
        }
    })
}

impl Learner<'_> {
    pub(super) fn is_hidden(&self, id: &str) -> bool {
        self.hidden.contains(id)
    }

    /// The documents that a change or a payload is about.
    pub(super) fn subjects(&self, record: &impl Serialize) -> Vec<String> {
        let (record, mut ids) = (json!(record), Vec::new());
        let mut parts = vec![&record];
        while let Some(part) = parts.pop() {
            let link = part["edge_id"].as_str().and_then(|id| self.links.get(id));
            let need = link.filter(|link| link.source == Source::Doc);
            let is_need = need.is_some() || part["source_type"] == "doc";
            let keys = ID_KEYS.into_iter().chain(is_need.then_some("source_value"));
            ids.extend(keys.filter_map(|key| part[key].as_str()).map(|id| id.trim().to_owned()));
            ids.extend(link.map(|link| link.target.clone()));
            ids.extend(need.map(|link| link.value.clone()));
            parts.extend(part.as_array().into_iter().flatten());
            parts.extend(part.as_object().into_iter().flat_map(|fields| fields.values()));
        }
        ids
    }

    pub(super) fn may_show(&self, proposal: &Proposal) -> bool {
        !proposal.doc_ids.iter().any(|id| self.is_hidden(id))
    }

    /// An observation as the caller gets it, unless it is about a hidden document.
    pub(super) fn observed(&self, observation: Observation) -> Option<Observation> {
        if self.hidden.is_empty() {
            return Some(observation);
        }
        let is_open = !self.subjects(&observation.payload).iter().any(|id| self.is_hidden(id));
        let screened = |reason: String| {
            if self.names_hidden(&reason) { WITHHELD.to_owned() } else { reason }
        };
        is_open.then(|| Observation { reason: observation.reason.map(screened), ..observation })
    }

    fn names_hidden(&self, text: &str) -> bool {
        names(&self.hidden, text)
    }

    pub(super) fn screened<T>(&self, outcome: Result<T>) -> Result<T> {
        screened(&self.hidden, outcome)
    }

    /// Whether the caller may read a file of the repository, by its label and by what it holds.
    pub(super) fn may_read(&self, file: &TextFile) -> bool {
        let Some(reader) = &self.reader else { return true };
        let is_open = |label: Label| reader.item_refusal(&file.name, &label).is_none();
        Label::of_file(file, is_data(&file.name)).is_ok_and(is_open)
            && !self.holds_hidden(&file.name, &file.text)
    }

    /// Whether the file at `path` has the text of a hidden document, as its source or as a copy.
    pub(super) fn holds_hidden(&self, path: &str, text: &str) -> bool {
        let documents = self.loaded.corpus.documents.iter();
        documents.filter(|document| self.is_hidden(&document.id)).any(|document| {
            let body = &document.body;
            *body.origin.path == *path || (!body.text.is_empty() && text.contains(&body.text))
        })
    }

    /// A diff of `files`. Where hidden documents share one, it has only the lines that change.
    pub(super) fn shown<'f>(
        &self,
        diff: &str,
        mut files: impl Iterator<Item = &'f File>,
    ) -> String {
        let names_hidden_routes = || {
            let routes = self.loaded.layers.iter().filter_map(|layer| layer.routes.as_ref());
            routes.into_iter().any(|routes| self.names_hidden(&routes.file.text))
        };
        let is_shared = files.any(|file| {
            self.holds_hidden(&file.path, "")
                || (routes::FILES.contains(&name::leaf(&file.path)) && names_hidden_routes())
        });
        let line = |line: &'_ str| match line.chars().next() {
            Some(' ') if is_shared => String::new(),
            Some(sign @ (' ' | '+' | '-')) if self.lists_hidden(line, is_shared) => {
                format!("{sign}({WITHHELD})\n")
            }
            _ => line.to_owned(),
        };
        diff.split_inclusive('\n').map(line).collect()
    }

    /// An id may be an everyday word, so in a document only a line of `depends_on` counts.
    fn lists_hidden(&self, line: &str, is_shared: bool) -> bool {
        let rest = line[1..].trim();
        let is_listed = rest.strip_prefix("- ").is_some_and(|id| self.is_hidden(id));
        is_listed || ((is_shared || rest.starts_with("depends_on")) && self.names_hidden(rest))
    }
}
