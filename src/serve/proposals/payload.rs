//! The payload of each kind of observation, and what makes one valid.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    change::{Change, Hint, SourceRef, check_filled, check_id},
    invalid,
    observation::EventType,
};
use crate::{
    base::{diagnostic::Result, text::data},
    layers::place::Place,
    model::opencontext::Filled,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Guideline,
    Pattern,
    Constraint,
    Template,
    Reference,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Miss {
    pub target_files: Vec<String>,
    #[serde(rename = "review_comment")]
    _comment: Filled,
    pub missing_doc: Option<Filled>,
    pub target_doc_id: Option<Filled>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Correction {
    file_path: Filled,
    #[serde(rename = "correction")]
    _words: Filled,
    pub target_doc_id: Option<Filled>,
    pub proposed_content: Option<Filled>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Merge {
    #[serde(rename = "pr_id")]
    _id: Filled,
    pub summary: Filled,
    pub files_changed: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Note {
    pub content: Filled,
    pub target_doc_id: Option<Filled>,
    pub proposed_content: Option<Filled>,
    pub new_doc_hint: Option<NewDocument>,
    /// Any change, such as one that moves a route.
    pub proposal: Option<Change>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewDocument {
    pub doc_id: String,
    pub title: Filled,
    pub kind: Kind,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Import {
    pub doc_id: String,
    pub title: Filled,
    pub kind: Kind,
    pub content: Option<String>,
    /// A file of the project, in place of `content`
    pub file_path: Option<String>,
    #[serde(default)]
    pub edge_hints: Vec<Hint>,
    #[serde(default)]
    pub tags: Vec<String>,
    pub source_path: Option<String>,
    #[serde(default)]
    pub source_refs: Vec<SourceRef>,
}

/// The payloads that are checked and kept, and never lead to a proposal.
mod diagnostic {
    use serde::Deserialize;

    use crate::model::opencontext::Filled;

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Gap {
        #[serde(rename = "gap_kind")]
        _kind: GapKind,
        #[serde(rename = "scope_patterns")]
        _scope_patterns: Vec<String>,
        #[serde(rename = "evidence_observation_ids")]
        _evidence_observation_ids: Vec<String>,
        #[serde(rename = "evidence_compile_ids")]
        _evidence_compile_ids: Vec<String>,
        #[serde(rename = "metrics")]
        _metrics: Metrics,
        #[serde(rename = "suggested_next_action")]
        _suggested_next_action: Action,
        #[serde(rename = "algorithm_version")]
        _algorithm_version: Filled,
        #[serde(rename = "target_doc_id")]
        _target_doc_id: Option<Filled>,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum GapKind {
        ContentGap,
        SplitCandidate,
        RoutingGap,
    }

    #[derive(Deserialize)]
    enum Action {
        #[serde(rename = "review_doc")]
        Review,
        #[serde(rename = "split_doc")]
        Split,
        #[serde(rename = "create_doc")]
        Create,
    }

    #[derive(Deserialize)]
    struct Metrics {
        #[serde(rename = "exposure_count")]
        _exposure_count: f64,
        #[serde(rename = "content_gap_count")]
        _content_gap_count: f64,
        #[serde(rename = "distinct_clusters")]
        _distinct_clusters: f64,
        #[serde(rename = "cohort_gap_rate")]
        _cohort_gap_rate: f64,
    }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Staleness {
        #[serde(rename = "doc_id")]
        _doc_id: Filled,
        pub level: u8,
        #[serde(rename = "kind")]
        _kind: Filled,
        #[serde(rename = "detail")]
        _detail: Filled,
        #[serde(rename = "algorithm_version")]
        _algorithm_version: Filled,
        pub paths: Option<Vec<String>>,
        pub rename_candidate_path: Option<String>,
    }
}

#[derive(Debug)]
pub(super) enum Payload {
    Miss(Miss),
    Correction(Correction),
    Merge(Merge),
    Note(Box<Note>),
    Import(Import),
    Diagnostic,
}

impl Payload {
    /// Checks `payload`, and has its paths start at the top of `place`.
    pub fn read(kind: EventType, payload: &Value, place: &Place) -> Result<Self> {
        fn typed<T: serde::de::DeserializeOwned>(payload: &Value) -> Result<T> {
            data::read(payload).map_err(|fault| {
                invalid(
                    format!("in `payload`, {fault}"),
                    fault.hint().as_deref().unwrap_or("correct it"),
                )
            })
        }
        let files = |key: &str, files: &[String]| match files {
            [] => Err(invalid(format!("in `payload`, `{key}` is empty"), "name at least one file")),
            _ => files.iter().map(|file| Ok(place.inside(file)?)).collect::<Result<Vec<_>>>(),
        };
        let paired = |target: &Option<Filled>, content: &Option<Filled>| {
            let error = || {
                invalid(
                    "in `payload`, `target_doc_id` and `proposed_content` go together",
                    "give both or neither",
                )
            };
            content.iter().try_for_each(|content| check_filled("proposed_content", content))?;
            (target.is_some() == content.is_some()).then_some(()).ok_or_else(error)
        };
        Ok(match kind {
            EventType::CompileMiss => typed(payload).and_then(|miss: Miss| {
                Ok(Self::Miss(Miss {
                    target_files: files("target_files", &miss.target_files)?,
                    ..miss
                }))
            })?,
            EventType::PrMerged => typed(payload).and_then(|merge: Merge| {
                Ok(Self::Merge(Merge {
                    files_changed: files("files_changed", &merge.files_changed)?,
                    ..merge
                }))
            })?,
            EventType::ReviewCorrection => typed(payload).and_then(|it: Correction| {
                place.inside(&it.file_path)?;
                paired(&it.target_doc_id, &it.proposed_content).map(|()| Self::Correction(it))
            })?,
            EventType::ManualNote => {
                let note: Note = typed(payload)?;
                paired(&note.target_doc_id, &note.proposed_content)?;
                check_filled("content", &note.content)?;
                note.new_doc_hint.iter().try_for_each(|hint| check_id(&hint.doc_id))?;
                note.proposal.iter().try_for_each(|change| change.check(place))?;
                if note.proposal.is_some() && note.proposed_content.is_some() {
                    return Err(invalid(
                        "in `payload`, `proposal` and `proposed_content` exclude each other",
                        "make a note of each",
                    ));
                }
                Self::Note(note.into())
            }
            EventType::DocumentImport => Self::Import(typed::<Import>(payload)?.checked(place)?),
            EventType::DocGapDetected => {
                typed::<diagnostic::Gap>(payload).map(|_| Self::Diagnostic)?
            }
            EventType::StalenessDetected => {
                let found: diagnostic::Staleness = typed(payload)?;
                if !(1..=3).contains(&found.level) {
                    return Err(invalid("in `payload`, `level` is out of range", "give 1, 2 or 3"));
                }
                for path in found.paths.iter().flatten().chain(&found.rename_candidate_path) {
                    place.inside(path)?;
                }
                Self::Diagnostic
            }
        })
    }
}

impl Import {
    fn checked(mut self, place: &Place) -> Result<Self> {
        check_id(&self.doc_id)?;
        if self.file_path.is_some()
            || self.content.as_ref().is_none_or(|content| content.trim().is_empty())
        {
            return Err(invalid("the import has no `content`", "give the text itself"));
        }
        check_filled("title", &self.title)?;
        self.tags.iter().try_for_each(|tag| check_filled("tags", tag))?;
        for hint in &self.edge_hints {
            hint.to(&self.doc_id).link()?;
        }
        for reference in &self.source_refs {
            reference.anchor()?;
        }
        for path in self
            .source_refs
            .iter_mut()
            .map(|reference| &mut reference.asset_path)
            .chain(&mut self.source_path)
        {
            *path = place.inside(path)?;
        }
        Ok(self)
    }
}
