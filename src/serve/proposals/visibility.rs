//! Keeps what the caller may not read out of proposals, observations, diffs and errors.

use std::collections::HashSet;

use super::{
    Workspace,
    change::{Change, NewEdge},
    editor::SourceFile,
    observation::Observation,
    one_line,
    payload::Payload,
    proposal::Proposal,
    refused,
};
use crate::{
    base::{
        diagnostic::Result,
        text::{TextFile, name},
    },
    layers::load::{project::is_data, routes},
    model::opencontext::{Label, NonEmpty},
    select::route::Source,
};

const WITHHELD: &str = "this concerns a document that you may not read";

/// Whether one of `ids` occurs in `text` as a whole word, alone or as a file name with `.md`.
fn mentions_any(ids: &HashSet<&str>, text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    !ids.is_empty() && words.any(|word| ids.contains(word.trim_end_matches(".md")))
}

/// Replaces an error that mentions one of the `hidden` ids with one that gives no details.
pub(super) fn redact_error<T>(hidden: &HashSet<&str>, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| {
        if mentions_any(hidden, &one_line(&error)) {
            refused(WITHHELD, "`agent-ctx proposals` at a terminal says more")
        } else {
            error
        }
    })
}

/// The target of `edge`, and its source too if that is a document.
fn documents_of_edge(edge: &NewEdge) -> Vec<&str> {
    if edge.source_type == Source::Doc {
        vec![&edge.target_doc_id, &edge.source_value]
    } else {
        vec![&edge.target_doc_id]
    }
}

impl Workspace<'_> {
    pub(super) fn is_hidden(&self, id: &str) -> bool {
        self.hidden.contains(id)
    }

    /// The ids of the documents that `change` is about.
    pub(super) fn documents_of_change(&self, change: &Change) -> Vec<String> {
        let mut ids: Vec<&str> = Vec::new();
        match change {
            Change::NewDoc(text) | Change::UpdateDoc(text) => ids.push(&text.doc_id),
            Change::Deprecate { doc_id, replaced_by_doc_id } => {
                ids.push(doc_id);
                ids.extend(replaced_by_doc_id.as_deref());
            }
            Change::AddEdge(edge) => ids.extend(documents_of_edge(edge)),
            Change::RetargetEdge { edge_id, source_value, target_doc_id } => {
                ids.extend(target_doc_id.as_deref());
                if self.links.get(edge_id).is_some_and(|link| link.source == Source::Doc) {
                    ids.extend(source_value.as_deref());
                }
                ids.extend(self.documents_of_link(edge_id));
            }
            Change::RemoveEdge { edge_id } => ids.extend(self.documents_of_link(edge_id)),
            Change::AddZone { .. } | Change::RetargetZone { .. } | Change::RemoveZone { .. } => {}
            Change::RecordTemplate { record } => {
                ids.extend(record.edges.iter().rev().flat_map(documents_of_edge));
                ids.extend(record.documents.iter().rev().map(|text| text.doc_id.as_str()));
            }
        }
        ids.into_iter().map(|id| id.trim().to_owned()).collect()
    }

    /// The target of an existing edge, and its source too if that is a document.
    fn documents_of_link(&self, edge_id: &str) -> Vec<&str> {
        match self.links.get(edge_id) {
            Some(link) if link.source == Source::Doc => vec![&link.target, &link.value],
            Some(link) => vec![&link.target],
            None => Vec::new(),
        }
    }

    /// The ids of the documents that `payload` is about.
    fn documents_of_payload(&self, payload: Payload) -> Vec<String> {
        let mut ids = Vec::new();
        match payload {
            Payload::Miss(miss) => {
                ids.extend(miss.target_doc_id.map(|id| id.0));
                let named =
                    |it: NonEmpty| self.document_named(&it).map(str::to_owned).unwrap_or(it.0);
                ids.extend(miss.missing_doc.map(named));
            }
            Payload::Correction(correction) => ids.extend(correction.target_doc_id.map(|id| id.0)),
            Payload::Merge(_) => {}
            Payload::Note(note) => {
                ids.extend(note.target_doc_id.map(|id| id.0));
                ids.extend(note.new_doc_hint.map(|hint| hint.doc_id));
                if let Some(change) = &note.proposal {
                    ids.extend(self.documents_of_change(change));
                }
            }
            Payload::Import(import) => {
                ids.push(import.doc_id);
                let hints = import.edge_hints.into_iter();
                let from_documents = hints.filter(|hint| hint.source_type == Source::Doc);
                ids.extend(from_documents.map(|hint| hint.source_value));
            }
            Payload::DocGap(gap) => ids.extend(gap.target_doc_id.map(|id| id.0)),
            Payload::Staleness(staleness) => ids.push(staleness.doc_id.0),
        }
        ids
    }

    pub(super) fn may_show(&self, proposal: &Proposal) -> bool {
        !proposal.doc_ids.iter().any(|id| self.is_hidden(id))
    }

    /// `observation` as the caller may see it. `None` if it is about a hidden document, or if its
    /// payload cannot be parsed to find that out.
    pub(super) fn visible_observation(&self, mut observation: Observation) -> Option<Observation> {
        if self.hidden.is_empty() {
            return Some(observation);
        }
        let ids = self.documents_of_payload(observation.parse_payload().ok()?);
        if ids.iter().any(|id| self.is_hidden(id.trim())) {
            return None;
        }
        if observation.reason.as_ref().is_some_and(|reason| self.mentions_hidden(reason)) {
            observation.reason = Some(WITHHELD.to_owned());
        }
        Some(observation)
    }

    fn mentions_hidden(&self, text: &str) -> bool {
        mentions_any(&self.hidden, text)
    }

    pub(super) fn redact_error<T>(&self, outcome: Result<T>) -> Result<T> {
        redact_error(&self.hidden, outcome)
    }

    /// Whether the caller may read a file of the repository: its label allows that, and it holds no
    /// hidden document's text.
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

    /// Masks the lines of `diff` that name a hidden document. If a hidden document shares one of
    /// the diff's `files`, the context lines are dropped too.
    pub(super) fn redact_diff<'f>(
        &self,
        diff: &str,
        mut files: impl Iterator<Item = &'f SourceFile>,
    ) -> String {
        let routes_mention_hidden = || {
            let mut routes = self.loaded.layers.iter().filter_map(|layer| layer.routes.as_ref());
            routes.any(|routes| self.mentions_hidden(&routes.file.text))
        };
        let is_shared = files.any(|file| {
            self.holds_hidden(&file.path, "")
                || (routes::FILES.contains(&name::leaf(&file.path)) && routes_mention_hidden())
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

    /// Whether a `line` of a diff names a hidden document. An id may be an everyday word, so unless
    /// the file `is_shared`, only a list item or a line of `depends_on` counts.
    fn lists_hidden(&self, line: &str, is_shared: bool) -> bool {
        let rest = line[1..].trim();
        let is_listed = rest.strip_prefix("- ").is_some_and(|id| self.is_hidden(id));
        is_listed || ((is_shared || rest.starts_with("depends_on")) && self.mentions_hidden(rest))
    }
}
