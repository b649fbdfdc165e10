//! Observations: what an agent or a person has noticed. One changes nothing by itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(crate) use super::payload::Import;
use super::{
    Page, State, invalid,
    payload::Payload,
    refused,
    state::{body, random_id, time},
};
use crate::{base::diagnostic::Result, layers::place::Place};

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
        let Report { event_type, payload, related_compile_id, related_snapshot_id } = report;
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
        let statement = "INSERT INTO observations (id, kind, status, body) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (id) DO UPDATE SET status = ?3, body = ?4";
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
        let query = "SELECT body FROM observations WHERE kind = coalesce(?1, kind)
            AND status = coalesce(?2, status) AND status != 'archived' ORDER BY number";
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
        let all = self.state.observations(kind, outcome)?.into_iter();
        let all: Vec<_> = all.filter_map(|observation| self.observed(observation)).collect();
        let total = all.len();
        let listed: Value = page.of(all).map(|observation| observation.listed()).collect();
        Ok(json!({ "total": total, "observations": listed }))
    }
}
