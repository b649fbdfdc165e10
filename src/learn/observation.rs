//! Observations: what an agent or a person has noticed. One changes nothing by itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Page, State,
    change::{Change, Hint, SourceRef, check_id},
    invalid, refused,
    state::{body, random_id, time},
};
use crate::{Place, diagnostic::Result, opencontext::Filled, text::data};

const MAX_PAYLOAD_BYTES: usize = 2 << 20;
const MAX_PENDING: usize = 10_000;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EventType {
    CompileMiss,
    ReviewCorrection,
    PrMerged,
    ManualNote,
    DocumentImport,
    DocGapDetected,
    StalenessDetected,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Pending,
    Proposed,
    Skipped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Guideline,
    Pattern,
    Constraint,
    Template,
    Reference,
}

/// The word under which `value` is serialized.
pub(crate) fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
}

/// What `observe` takes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Report {
    pub event_type: EventType,
    pub payload: Map<String, Value>,
    pub related_compile_id: Option<String>,
    pub related_snapshot_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Observation {
    #[serde(rename = "observation_id")]
    pub id: String,
    pub event_type: EventType,
    pub outcome: Outcome,
    /// Why it was skipped.
    pub reason: Option<String>,
    pub payload: Value,
    pub related_compile_id: Option<String>,
    pub related_snapshot_id: Option<String>,
    pub created_at: String,
    pub analyzed_at: Option<String>,
    pub archived_at: Option<String>,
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
    #[serde(rename = "file_path")]
    _file: Filled,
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
#[expect(dead_code, reason = "these fields are only checked")]
mod diagnostic {
    use serde::Deserialize;

    use crate::opencontext::Filled;

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Gap {
        #[serde(rename = "gap_kind")]
        kind: GapKind,
        scope_patterns: Vec<String>,
        evidence_observation_ids: Vec<String>,
        evidence_compile_ids: Vec<String>,
        metrics: Metrics,
        suggested_next_action: Action,
        algorithm_version: Filled,
        target_doc_id: Option<Filled>,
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
        exposure_count: f64,
        content_gap_count: f64,
        distinct_clusters: f64,
        cohort_gap_rate: f64,
    }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    pub struct Staleness {
        doc_id: Filled,
        pub level: u8,
        kind: Filled,
        detail: Filled,
        algorithm_version: Filled,
        paths: Option<Vec<String>>,
        rename_candidate_path: Option<String>,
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
                    fault.hint.as_deref().unwrap_or("correct it"),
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
                paired(&it.target_doc_id, &it.proposed_content).map(|()| Self::Correction(it))
            })?,
            EventType::ManualNote => {
                let note: Note = typed(payload)?;
                paired(&note.target_doc_id, &note.proposed_content)?;
                note.new_doc_hint.iter().try_for_each(|hint| check_id(&hint.doc_id))?;
                Self::Note(note.into())
            }
            EventType::DocumentImport => Self::Import(typed::<Import>(payload)?.checked(place)?),
            EventType::DocGapDetected => {
                typed::<diagnostic::Gap>(payload).map(|_| Self::Diagnostic)?
            }
            EventType::StalenessDetected => match typed::<diagnostic::Staleness>(payload)?.level {
                1..=3 => Self::Diagnostic,
                _ => {
                    return Err(invalid("in `payload`, `level` is out of range", "give 1, 2 or 3"));
                }
            },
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

impl Observation {
    pub(super) fn new(event_type: EventType, payload: Value) -> Self {
        Self {
            id: random_id(8),
            event_type,
            outcome: Outcome::Pending,
            reason: None,
            payload,
            related_compile_id: None,
            related_snapshot_id: None,
            created_at: time(0),
            analyzed_at: None,
            archived_at: None,
        }
    }

    /// With the fields of its payload that a list shows.
    pub(super) fn listed(&self) -> Value {
        let mut listed = json!(self);
        for key in ["review_comment", "target_doc_id", "target_files"] {
            listed[key] = self.payload[key].clone();
        }
        listed
    }
}

impl State {
    /// Checks and keeps an observation, and returns its id.
    pub fn observe(&self, place: &Place, report: Report) -> Result<String> {
        let Report { event_type, mut payload, related_compile_id, related_snapshot_id } = report;
        payload.retain(|_, value| !value.is_null());
        let observation = Observation {
            related_compile_id,
            related_snapshot_id,
            ..Observation::new(event_type, payload.into())
        };
        if observation.payload.to_string().len() > MAX_PAYLOAD_BYTES {
            return Err(invalid(
                format!("`payload` is over the limit of {} MiB", MAX_PAYLOAD_BYTES >> 20),
                "split it",
            ));
        }
        Payload::read(event_type, &observation.payload, place)?;
        let compile =
            observation.related_compile_id.as_deref().map(|id| self.audit(id)).transpose()?;
        match compile.zip(observation.related_snapshot_id.as_ref()) {
            None if event_type == EventType::CompileMiss => Err(invalid(
                "a miss needs `related_compile_id` and `related_snapshot_id`",
                "take both from the answer of `compile_context`",
            )),
            Some((compile, snapshot)) if compile.snapshot_id != *snapshot => Err(invalid(
                "`related_snapshot_id` is not that of the compile",
                "take both ids from one answer",
            )),
            _ if self.pending_observations()? >= MAX_PENDING => Err(refused(
                format!("{MAX_PENDING} observations are waiting"),
                "run `agent-ctx proposals process`",
            )),
            _ => self.save_observation(&observation).map(|()| observation.id),
        }
    }

    pub(super) fn save_observation(&self, observation: &Observation) -> Result<()> {
        let status = if observation.archived_at.is_some() {
            "archived".to_owned()
        } else {
            word(observation.outcome)
        };
        let statement = "INSERT INTO observations (id, kind, status, body) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET status = ?3, body = ?4";
        self.execute(
            statement,
            (&observation.id, word(observation.event_type), status, body(observation)),
        )
        .map(drop)
    }

    pub(super) fn observation(&self, id: &str) -> Result<Option<Observation>> {
        Ok(self.records("SELECT body FROM observations WHERE id = ?1", [id])?.pop())
    }

    /// Those that are not archived, the oldest first.
    pub(super) fn observations(
        &self,
        kind: Option<EventType>,
        outcome: Option<Outcome>,
    ) -> Result<Vec<Observation>> {
        let query = "SELECT body FROM observations WHERE kind = coalesce(?1, kind) AND status = coalesce(?2, status) AND status != 'archived' ORDER BY number";
        self.records(query, (kind.map(word), outcome.map(word)))
    }

    pub fn pending_observations(&self) -> Result<usize> {
        self.count("SELECT count(*) FROM observations WHERE status = 'pending'", [])
    }

    /// Archives what was analysed, is older than `days`, and backs no pending proposal.
    pub fn archive(&self, days: u32) -> Result<usize> {
        self.atomically(|| {
            let evidence: std::collections::HashSet<_> = self
                .proposals(Some(super::proposal::Status::Pending))?
                .into_iter()
                .flat_map(|proposal| proposal.evidence)
                .collect();
            let limit = time(days.min(100_000) * 24);
            let mut old = self.observations(None, None)?;
            old.retain(|observation| {
                observation.outcome != Outcome::Pending
                    && observation.created_at < limit
                    && !evidence.contains(&observation.id)
            });
            let archived = old.len();
            old.into_iter().try_for_each(|observation| {
                self.save_observation(&Observation { archived_at: Some(time(0)), ..observation })
            })?;
            Ok(archived)
        })
    }
}

impl super::Learner<'_> {
    pub fn list_observations(
        &self,
        kind: Option<EventType>,
        outcome: Option<Outcome>,
        page: Page,
    ) -> Result<Value> {
        let mut all = self.state.observations(kind, outcome)?;
        let is_hidden = |key: &&str, payload: &Value| {
            payload[key].as_str().is_some_and(|id| self.hidden.contains(id))
        };
        all.retain(|observation| {
            !["doc_id", "target_doc_id"].iter().any(|key| is_hidden(key, &observation.payload))
        });
        Ok(
            json!({ "total": all.len(), "observations": page.of(all).map(|observation| observation.listed()).collect::<Value>() }),
        )
    }
}
