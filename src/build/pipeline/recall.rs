//! `recall`: selects the org's records that an agent needs beyond what its context file says.

use serde_json::{Value, json};

use super::{Compiler, kept::committed_block};
use crate::{
    base::{diagnostic::Result, disk::Folder, settings::Settings, text::name},
    layers::{manifest::Manifest, place::Place},
    model::GENERAL,
    records::{
        mirror::{Lag, Mirror},
        recall::{Question, Recalled},
    },
};

#[derive(Debug)]
pub(crate) struct RecallQuery<'a> {
    /// The scope to recall. By default, that of the place.
    pub scope: Option<&'a str>,
    /// Words to search for. Without them, the answer is what has changed.
    pub search: Option<&'a str>,
    pub limit: u32,
}

#[derive(Debug)]
pub(crate) struct RecallReport {
    pub org: String,
    pub scope: String,
    /// The date of the decisions in the context file.
    pub since: Option<String>,
    pub mirror: Mirror,
    /// Whether the mirror is older than those decisions.
    pub is_behind: bool,
    pub items: Vec<Recalled>,
}

/// Answers from the mirror of `org`, as the place's role may read it.
pub(crate) fn recall(
    settings: &Settings,
    org: &str,
    place: Option<(&Place, &Manifest)>,
    asked: &RecallQuery<'_>,
) -> Result<RecallReport> {
    let mirror = Compiler::new(settings.clone()).require_mirror(org, place, None)?;
    recall_from(mirror, org, place, asked)
}

/// Answers from `mirror`, as its reader may read it.
pub(crate) fn recall_from(
    mirror: Mirror,
    org: &str,
    place: Option<(&Place, &Manifest)>,
    asked: &RecallQuery<'_>,
) -> Result<RecallReport> {
    let own_scope = &place.map_or_else(|| GENERAL.to_owned(), |(_, manifest)| manifest.scope());
    let scope = asked.scope.unwrap_or(own_scope);
    let (mut block, mut lag) = (None, Lag::None);
    if asked.search.is_none()
        && let Some((place, manifest)) = place
        && let Some((committed, file)) = committed_block(&Folder::open(place.root()), manifest)
    {
        lag = mirror.lag(&committed, &manifest.source_label(), &place.root().join(file));
        block = Some(committed);
    }
    let is_own_scope = name::folded(scope) == name::folded(own_scope);
    let question = Question {
        scope,
        block: block.as_ref().map(|block| (block, is_own_scope)),
        lag,
        limit: asked.limit,
    };
    let (items, is_behind) = match asked.search {
        Some(words) => (question.search(&mirror, words)?, false),
        None => question.recall(&mirror)?,
    };
    let since = block.as_ref().map(|block| block.as_of().to_owned());
    Ok(RecallReport {
        org: org.to_owned(),
        scope: scope.to_owned(),
        since,
        mirror,
        is_behind,
        items,
    })
}

impl RecallReport {
    pub fn json(&self) -> Value {
        let items: Vec<_> = self.items.iter().map(Recalled::json).collect();
        json!({ "ok": true, "org": self.org, "scope": self.scope, "since": self.since, "mirror": self.mirror.json(), "behind": self.is_behind, "items": items, "diagnostics": [] })
    }
}
