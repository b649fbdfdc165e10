//! `recall`: selects the records that an agent needs beyond what its context file says.

use serde_json::{Value, json};

use super::{Compiler, kept::committed_block};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk::Folder,
        text::name,
    },
    layers::{manifest::Manifest, place::Place},
    model::GENERAL,
    records::{
        decisions::Clearance,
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
    /// `None` if only the place's own log was read.
    pub org: Option<String>,
    pub scope: String,
    /// The date of the decisions in the context file.
    pub since: Option<String>,
    /// The org's mirror.
    pub mirror: Option<Mirror>,
    /// Whether the mirror is older than those decisions.
    pub is_behind: bool,
    pub items: Vec<Recalled>,
}

/// The logs that a command reads.
pub(crate) struct Logs {
    pub own: Option<Mirror>,
    /// The name of the org, and its mirror.
    pub of_org: Option<(String, Mirror)>,
}

impl Compiler {
    /// The log of `place` and the mirror of `org`, as `reader` or else the place's role may read
    /// them. There is at least one. A place with a log of its own needs a mirror only if it
    /// compiles the org's decisions.
    pub(crate) fn logs(
        &mut self,
        org: Option<&str>,
        place: Option<(&Place, &Manifest)>,
        reader: Option<&Clearance>,
    ) -> Result<Logs> {
        let own =
            place.map(|(at, manifest)| self.own_log(at, manifest, reader)).transpose()?.flatten();
        let mirror = org.map(|org| self.open_mirror(org, place, reader)).transpose()?.flatten();
        let is_needed = own.is_none() || place.is_some_and(|(_, it)| it.decisions_cache);
        match (org, &mirror) {
            (None, _) if own.is_none() => Err(Diagnostic::new(
                Code::NoSource,
                "this place extends no org, and has no `decisions`",
            )
            .with_hint("add `decisions: docs/adr` to the manifest, or `- org: <name>` to `extends`")
            .into()),
            (Some(org), None) if is_needed => {
                Err(Diagnostic::new(Code::Mirror, format!("there is no mirror of `{org}`"))
                    .with_hint("run `agent-ctx mirror`")
                    .into())
            }
            _ => Ok(Logs { own, of_org: org.map(str::to_owned).zip(mirror) }),
        }
    }
}

/// Answers from `logs`. The place's own is only searched, since a build keeps up with it.
pub(crate) fn recall(
    logs: Logs,
    place: Option<(&Place, &Manifest)>,
    asked: &RecallQuery<'_>,
) -> Result<RecallReport> {
    let (org, mirror) = logs.of_org.unzip();
    let own_scope = &place.map_or_else(|| GENERAL.to_owned(), |(_, manifest)| manifest.scope());
    let scope = asked.scope.unwrap_or(own_scope);
    let (mut block, mut lag) = (None, Lag::None);
    if asked.search.is_none()
        && let Some(((place, manifest), mirror)) = place.zip(mirror.as_ref())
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
    let (mut items, mut is_behind) = (Vec::new(), false);
    if let Some(words) = asked.search {
        for log in logs.own.iter().chain(&mirror) {
            items.extend(question.search(log, words)?);
        }
    } else if let Some(mirror) = &mirror {
        (items, is_behind) = question.recall(mirror)?;
    }
    let since = block.as_ref().map(|block| block.as_of().to_owned());
    Ok(RecallReport { org, scope: scope.to_owned(), since, mirror, is_behind, items })
}

impl RecallReport {
    pub fn json(&self) -> Value {
        let items: Vec<_> = self.items.iter().map(Recalled::json).collect();
        let mirror = self.mirror.as_ref().map(Mirror::json);
        json!({ "ok": true, "org": self.org, "scope": self.scope, "since": self.since, "mirror": mirror, "behind": self.is_behind, "items": items, "diagnostics": [] })
    }
}
