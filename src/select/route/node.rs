//! A document as routing sees it.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use super::{SharedDocument, share};
use crate::{
    base::text::{digest::Digest, glob::Pattern, words},
    layers::load::anchor,
    model::Prose,
};

#[derive(Debug)]
pub(crate) struct Node {
    pub document: SharedDocument,
    pub hash: Digest,
    pub(super) tags: BTreeSet<String>,
    pub(super) is_suppressed: bool,
    /// The document's negated globs, which are written with `!`.
    pub(super) exceptions: Vec<Pattern>,
    /// The ids in `depends_on` that are not in the graph.
    pub(super) missing_dependencies: Vec<String>,
    /// The word stems of the title and text, separated by spaces. Computed on first use.
    stems: OnceLock<Box<str>>,
}

impl Node {
    pub(super) fn new(document: &SharedDocument) -> Self {
        Self {
            hash: Digest::exact(document.body.text.as_bytes()),
            tags: document.tags.iter().map(|tag| tag.trim().to_owned()).collect(),
            document: Arc::clone(document),
            is_suppressed: false,
            exceptions: Vec::new(),
            missing_dependencies: Vec::new(),
            stems: OnceLock::new(),
        }
    }

    /// A key that sorts ids the way people do: `_`, then `-`, then digits and letters.
    pub(super) fn sort_key(&self) -> String {
        self.document.id.replace('_', "!")
    }

    pub fn is_constraint(&self) -> bool {
        self.document.kind == "constraint"
    }

    pub fn title(&self) -> String {
        let document = &self.document;
        let heading = || {
            let text = &document.body.text;
            if text.starts_with('#') { Prose::opening_words(text) } else { None }
        };
        document.title.clone().or_else(heading).unwrap_or_else(|| document.id.clone())
    }

    /// The file in the place where an agent can read this document's exact text, if there is one.
    pub fn source_path(&self) -> Option<String> {
        let document = &self.document;
        if !document.origin.layer.id.is_repo() || !document.is_verbatim {
            return None;
        }
        match document.anchor.as_deref().map(anchor::file_of) {
            Some((_, is_whole)) => is_whole.then(|| document.body.origin.in_source()),
            None => Some(document.origin.in_source()),
        }
    }

    /// The fraction of `terms` that occur in the title or the text, to two decimals.
    pub(super) fn relevance(&self, terms: &BTreeSet<String>) -> f64 {
        let stems = self.stems.get_or_init(|| {
            let stems = words::stems(&format!("{} {}", self.title(), self.document.body.text));
            stems.iter().flat_map(|stem| [" ", stem]).chain([" "]).collect()
        });
        share(terms.iter().filter(|term| stems.contains(&format!(" {term} "))).count(), terms.len())
    }
}
