//! Proposals and observations as the admin tools and `proposals` list and show them.

use serde::{Deserialize, Serialize};

use super::{
    Pagination, Workspace,
    change::Change,
    observation::{EventType, Observation, ObservationOutcome},
    proposal::{Proposal, ProposalStatus},
};
use crate::base::diagnostic::Result;

/// The reply of `list_proposals` and `proposals list`.
#[derive(Debug, Serialize)]
pub(crate) struct ProposalList {
    total: usize,
    pub proposals: Vec<ProposalRow>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ProposalRow {
    pub proposal_id: String,
    proposal_type: &'static str,
    pub status: ProposalStatus,
    created_at: String,
    pub summary: String,
    pub bundle_id: Option<String>,
    pub outdated: bool,
}

/// The reply of `get_proposal` and `proposals show`.
#[derive(Debug, Serialize)]
pub(crate) struct ProposalDetails {
    pub proposal_id: String,
    pub status: ProposalStatus,
    pub summary: String,
    payload: Change,
    pub diff: String,
    pub bases: Vec<BaseFile>,
    doc_ids: Vec<String>,
    bundle_id: Option<String>,
    pub review_comment: Option<String>,
    created_at: String,
    resolved_at: Option<String>,
    pub evidence: Vec<Observation>,
    proposal_type: &'static str,
    pub outdated: bool,
}

/// A file that a proposal's diff is against.
#[derive(Debug, Serialize)]
pub(crate) struct BaseFile {
    path: String,
    /// Whether the file is in the org's source.
    pub upstream: bool,
    /// `None` if the proposal creates the file.
    hash: Option<String>,
}

/// The reply of `list_observations` and `proposals observations`.
#[derive(Debug, Serialize)]
pub(crate) struct ObservationList {
    total: usize,
    pub observations: Vec<ObservationRow>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ObservationRow {
    #[serde(flatten)]
    pub observation: Observation,
    #[serde(flatten)]
    key_fields: KeyFields,
}

/// The fields of a payload that a row repeats at its top level. Each is null if the payload lacks
/// it.
#[derive(Debug, Default, Serialize, Deserialize)]
struct KeyFields {
    review_comment: Option<String>,
    target_doc_id: Option<String>,
    target_files: Option<Vec<String>>,
}

impl Workspace<'_> {
    pub fn list_proposals(
        &self,
        status: Option<ProposalStatus>,
        page: Pagination,
    ) -> Result<ProposalList> {
        let row = |proposal: Proposal| ProposalRow {
            outdated: self.is_pending_and_outdated(&proposal),
            proposal_id: proposal.id,
            proposal_type: proposal.payload.name(),
            status: proposal.status,
            created_at: proposal.created_at,
            summary: proposal.summary,
            bundle_id: proposal.bundle_id,
        };
        let all = self.visible_proposals(status)?;
        Ok(ProposalList { total: all.len(), proposals: page.of(all).map(row).collect() })
    }

    /// A proposal with its observations. If it can still be approved, the diff is against the files
    /// as they are now.
    pub fn get_proposal(&self, id: &str) -> Result<ProposalDetails> {
        let mut proposal = self.proposal(id)?;
        let outdated = self.is_pending_and_outdated(&proposal);
        let mut editor = self.editor();
        if proposal.status == ProposalStatus::Pending
            && !outdated
            && let Ok((_, diff)) =
                editor.apply(&proposal.payload).and_then(|()| editor.checkpoint())
        {
            proposal.diff = diff;
        }
        let mut evidence = Vec::new();
        for id in &proposal.evidence {
            evidence
                .extend(self.state.observation(id)?.and_then(|it| self.visible_observation(it)));
        }
        let diff = self.redact_diff(&proposal.diff, proposal.bases.iter().map(|(file, _)| file));
        let bases = proposal.bases.into_iter().map(|(file, hash)| BaseFile {
            path: file.path,
            upstream: file.is_upstream,
            hash,
        });
        Ok(ProposalDetails {
            proposal_type: proposal.payload.name(),
            proposal_id: proposal.id,
            status: proposal.status,
            summary: proposal.summary,
            payload: proposal.payload,
            diff,
            bases: bases.collect(),
            doc_ids: proposal.doc_ids,
            bundle_id: proposal.bundle_id,
            review_comment: proposal.review_comment,
            created_at: proposal.created_at,
            resolved_at: proposal.resolved_at,
            evidence,
            outdated,
        })
    }

    fn is_pending_and_outdated(&self, proposal: &Proposal) -> bool {
        proposal.status == ProposalStatus::Pending && !self.is_fresh(proposal)
    }

    /// Takes observations off every list, and returns their whole ids.
    pub fn dismiss(&self, ids: &[String]) -> Result<Vec<String>> {
        self.state.dismiss(ids)
    }

    pub fn list_observations(
        &self,
        kind: Option<EventType>,
        outcome: Option<ObservationOutcome>,
        page: Pagination,
    ) -> Result<ObservationList> {
        let row = |observation: Observation| ObservationRow {
            key_fields: KeyFields::deserialize(&observation.payload).unwrap_or_default(),
            observation,
        };
        let all = self.state.observations(kind, outcome)?.into_iter();
        let all: Vec<_> =
            all.filter_map(|observation| self.visible_observation(observation)).collect();
        Ok(ObservationList { total: all.len(), observations: page.of(all).map(row).collect() })
    }
}
