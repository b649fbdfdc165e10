//! A document as routing sees it.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use super::{Shared, share};
use crate::{
    base::text::{digest::Digest, glob::Pattern, name, words},
    layers::load::anchor,
    model::{Prose, paths::LAYER},
};

#[derive(Debug)]
pub(crate) struct Node {
    pub document: Shared,
    pub hash: Digest,
    pub(super) tags: BTreeSet<String>,
    pub(super) is_suppressed: bool,
    /// The globs that it writes with `!`.
    pub(super) exceptions: Vec<Pattern>,
    /// Its dependencies that the graph lacks.
    pub(super) lacks: Vec<String>,
    /// Made when a plan first asks for them.
    stems: OnceLock<Box<str>>,
}

impl Node {
    pub(super) fn new(document: &Shared) -> Self {
        Self {
            hash: Digest::exact(document.body.text.as_bytes()),
            tags: document.tags.iter().map(|tag| tag.trim().to_owned()).collect(),
            document: Arc::clone(document),
            is_suppressed: false,
            exceptions: Vec::new(),
            lacks: Vec::new(),
            stems: OnceLock::new(),
        }
    }

    /// Its id as people sort: `_`, then `-`, then digits and letters.
    pub(super) fn sort_key(&self) -> String {
        self.document.id.replace('_', "!")
    }

    pub fn title(&self) -> String {
        let document = &self.document;
        let heading = || {
            Some(&*document.body.text)
                .filter(|text| text.starts_with('#'))
                .and_then(Prose::opening_words)
        };
        document.title.clone().or_else(heading).unwrap_or_else(|| document.id.clone())
    }

    /// The file in the place that an agent can read in its stead.
    pub fn source_path(&self) -> Option<String> {
        let document = Some(&self.document)
            .filter(|document| document.origin.layer.id.is_repo() && document.is_verbatim)?;
        match document.anchor.as_deref().map(anchor::file_of) {
            Some((_, is_whole)) => is_whole.then(|| document.body.origin.path.to_string()),
            None => Some(name::join(LAYER, &document.origin.path)),
        }
    }

    /// The share of `terms` that its title and its text hold, to two decimals.
    pub(super) fn relevance(&self, terms: &BTreeSet<String>) -> f64 {
        let stems = self.stems.get_or_init(|| {
            let stems = words::stems(&format!("{} {}", self.title(), self.document.body.text));
            stems.iter().flat_map(|stem| [" ", stem]).chain([" "]).collect()
        });
        share(terms.iter().filter(|term| stems.contains(&format!(" {term} "))).count(), terms.len())
    }
}
