//! Observations: reports from an agent or a person. An observation changes nothing by itself.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    State, invalid, not_found,
    payload::{self, Payload},
    proposal::ProposalStatus,
    refused,
    state::{hours_ago, now, random_id, to_json},
};
use crate::{
    base::{diagnostic::Result, text::Named},
    layers::place::Place,
};

const MAX_PAYLOAD_BYTES: usize = 2 << 20;
const MAX_PENDING: usize = 10_000;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum EventType {
    CompileMiss,
    ReviewCorrection,
    PrMerged,
    ManualNote,
    DocumentImport,
    DocGapDetected,
    StalenessDetected,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ObservationOutcome {
    Pending,
    Proposed,
    Skipped,
}

/// The arguments of `observe`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewObservation {
    pub event_type: EventType,
    #[schemars(description = payload::SHAPES)]
    pub payload: Map<String, Value>,
    pub related_compile_id: Option<String>,
    pub related_snapshot_id: Option<String>,
}

/// An observation, as it is stored and shown.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Observation {
    #[serde(rename = "observation_id")]
    pub id: String,
    pub event_type: EventType,
    pub outcome: ObservationOutcome,
    /// Why the observation, or a part of it, led to no proposal.
    pub reason: Option<String>,
    /// Exactly as it was reported. [`Self::parse_payload`] gives its typed form.
    pub payload: Value,
    pub related_compile_id: Option<String>,
    pub related_snapshot_id: Option<String>,
    pub created_at: String,
    pub analyzed_at: Option<String>,
    pub archived_at: Option<String>,
    /// The [worktree](State::worktree) in which an agent reported it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub worktree: String,
}

impl Observation {
    pub(super) fn new(event_type: EventType, payload: Value) -> Self {
        Self {
            id: random_id(8),
            event_type,
            outcome: ObservationOutcome::Pending,
            reason: None,
            payload,
            related_compile_id: None,
            related_snapshot_id: None,
            created_at: now(),
            analyzed_at: None,
            archived_at: None,
            worktree: String::new(),
        }
    }

    pub(super) fn parse_payload(&self) -> Result<Payload> {
        Payload::parse(self.event_type, &self.payload)
    }

    /// The reporter's own words, such as the `review_comment` of a miss. A diagnostic has none.
    pub fn description(&self) -> Option<String> {
        let words = match self.parse_payload().ok()? {
            Payload::Miss(miss) => miss.review_comment,
            Payload::Correction(correction) => correction.explanation,
            Payload::Merge(merge) => merge.summary,
            Payload::Note(note) => note.content,
            Payload::Import(import) => import.title,
            Payload::DocGap(_) | Payload::Staleness(_) => return None,
        };
        Some(words.0)
    }
}

impl State {
    /// Validates and stores an observation, and returns its id.
    pub fn observe(&self, place: &Place, new: NewObservation) -> Result<String> {
        let NewObservation { event_type, payload, related_compile_id, related_snapshot_id } = new;
        let observation = Observation {
            related_compile_id,
            related_snapshot_id,
            worktree: self.worktree.clone(),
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
        let status =
            if observation.archived_at.is_some() { "archived" } else { observation.outcome.name() };
        let statement = "INSERT INTO observations (id, kind, status, body) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (id) DO UPDATE SET status = ?3, body = ?4";
        self.execute(
            statement,
            (&observation.id, observation.event_type.name(), status, to_json(observation)),
        )
        .map(drop)
    }

    pub(super) fn observation(&self, id: &str) -> Result<Option<Observation>> {
        Ok(self.records("SELECT body FROM observations WHERE id = ?1", [id])?.pop())
    }

    /// The observations that are not archived, the oldest first.
    pub(super) fn observations(
        &self,
        kind: Option<EventType>,
        outcome: Option<ObservationOutcome>,
    ) -> Result<Vec<Observation>> {
        let query = "SELECT body FROM observations WHERE kind = coalesce(?1, kind)
            AND status = coalesce(?2, status) AND status != 'archived' ORDER BY number";
        self.records(query, (kind.map(Named::name), outcome.map(Named::name)))
    }

    pub fn pending_observations(&self) -> Result<usize> {
        self.count("SELECT count(*) FROM observations WHERE status = 'pending'", [])
    }

    /// Archives the observations with these ids, of each of which four digits will do.
    pub(super) fn dismiss(&self, ids: &[String]) -> Result<Vec<String>> {
        let dismiss = |id: &String| {
            // An id is hexadecimal, so every id with this prefix sorts before the prefix plus `g`.
            let query = "SELECT body FROM observations WHERE id >= ?1 AND id < ?1 || 'g' AND length(?1) > 3 LIMIT 2";
            let mut found: Vec<Observation> = self.records(query, [id])?;
            let only = if found.len() == 1 { found.pop() } else { None };
            let only = only.ok_or_else(|| {
                not_found("observation", id, "`agent-ctx proposals observations` shows the ids")
            })?;
            let observation = Observation { archived_at: Some(now()), ..only };
            self.save_observation(&observation).map(|()| observation.id)
        };
        self.atomically(|| ids.iter().map(dismiss).collect())
    }

    /// Archives each observation that is analysed, older than `days`, and not evidence for a
    /// pending proposal. Returns how many that were.
    pub fn archive(&self, days: u32) -> Result<usize> {
        self.atomically(|| {
            let evidence: HashSet<_> = self
                .proposals(Some(ProposalStatus::Pending))?
                .into_iter()
                .flat_map(|proposal| proposal.evidence)
                .collect();
            let limit = hours_ago(days.min(100_000) * 24);
            let mut old = self.observations(None, None)?;
            old.retain(|observation| {
                observation.outcome != ObservationOutcome::Pending
                    && observation.created_at < limit
                    && !evidence.contains(&observation.id)
            });
            let archived = old.len();
            old.into_iter().try_for_each(|observation| {
                self.save_observation(&Observation { archived_at: Some(now()), ..observation })
            })?;
            Ok(archived)
        })
    }
}
