//! Proposals: each is a change, its diff, and the hashes of the files that the diff is against.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    State, Workspace,
    change::Change,
    editor::{Base, Editor, hash},
    not_found, refused,
    state::{now, random_id, to_json},
};
use crate::base::{diagnostic::Result, text::Named};

pub(super) const REJECTED: &str = "the same change was rejected";

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ProposalStatus {
    Pending,
    Approved,
    Rejected,
    Withdrawn,
}

/// A proposal, as it is stored.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Proposal {
    #[serde(rename = "proposal_id")]
    pub id: String,
    pub status: ProposalStatus,
    pub summary: String,
    pub payload: Change,
    pub diff: String,
    pub bases: Vec<Base>,
    /// The documents that the change is about. A caller who may not read one of them does not see
    /// the proposal.
    pub doc_ids: Vec<String>,
    pub bundle_id: Option<String>,
    pub review_comment: Option<String>,
    pub created_at: String,
    pub resolved_at: Option<String>,
    /// The ids of the observations that led to the proposal.
    pub evidence: Vec<String>,
}

/// What became of a change that was proposed.
#[derive(Debug)]
pub(super) enum ProposeOutcome {
    /// It became the proposal with this id.
    Created(String),
    /// The same change was pending already under this id, and has gained the evidence.
    Joined(String),
    /// No proposal was made, for this reason.
    Dropped(&'static str),
}

impl ProposeOutcome {
    pub fn id(&self) -> Option<&String> {
        match self {
            Self::Created(id) | Self::Joined(id) => Some(id),
            Self::Dropped(_) => None,
        }
    }
}

impl State {
    pub(super) fn save_proposal(&self, proposal: &Proposal) -> Result<()> {
        let statement = "INSERT INTO proposals (id, key, status, body) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (id) DO UPDATE SET status = ?3, body = ?4";
        self.execute(
            statement,
            (&proposal.id, proposal.payload.key(), proposal.status.name(), to_json(proposal)),
        )
        .map(drop)
    }

    /// The proposals with this `status`, or all of them, the oldest first.
    pub(super) fn proposals(&self, status: Option<ProposalStatus>) -> Result<Vec<Proposal>> {
        self.records(
            "SELECT body FROM proposals WHERE status = coalesce(?1, status) ORDER BY number",
            [status.map(Named::name)],
        )
    }

    pub fn pending_proposals(&self) -> Result<usize> {
        self.count("SELECT count(*) FROM proposals WHERE status = 'pending'", [])
    }
}

impl Proposal {
    pub(super) fn resolved(self, status: ProposalStatus, review_comment: Option<String>) -> Self {
        Self { status, review_comment, resolved_at: Some(now()), ..self }
    }

    /// Fails unless the proposal is pending.
    pub(super) fn pending(self) -> Result<Self> {
        match self.status {
            ProposalStatus::Pending => Ok(self),
            status => Err(refused(
                format!("the proposal `{}` is {}", self.id, status.name()),
                "that is final; `agent-ctx proposals list` shows the pending ones",
            )),
        }
    }
}

impl Editor<'_> {
    /// Applies `change` to the working copies, and stores a proposal with the diff.
    pub(super) fn propose(
        &mut self,
        change: Change,
        evidence: &[String],
        bundle: Option<&str>,
    ) -> Result<ProposeOutcome> {
        let workspace = self.workspace;
        let earlier: Vec<Proposal> =
            workspace.state.records("SELECT body FROM proposals WHERE key = ?1", [change.key()])?;
        // Check this before applying the change, or the diffs of later changes would build on it.
        if earlier.iter().any(|other| other.status == ProposalStatus::Rejected) {
            return Ok(ProposeOutcome::Dropped(REJECTED));
        }
        self.apply(&change)?;
        let (bases, diff) = self.checkpoint()?;
        if bases.is_empty() {
            return Ok(ProposeOutcome::Dropped("it would change nothing"));
        }
        let mut evidence = evidence.to_vec();
        for mut other in earlier.into_iter().filter(|other| other.status == ProposalStatus::Pending)
        {
            if workspace.is_fresh(&other) {
                other.evidence.extend(evidence);
                return workspace
                    .state
                    .save_proposal(&other)
                    .map(|()| ProposeOutcome::Joined(other.id));
            }
            evidence.splice(..0, other.evidence.clone());
            workspace.state.save_proposal(&other.resolved(
                ProposalStatus::Withdrawn,
                Some("its base changed, and it was proposed anew".to_owned()),
            ))?;
        }
        let proposal = Proposal {
            id: random_id(6),
            status: ProposalStatus::Pending,
            summary: workspace.summary(&change),
            doc_ids: workspace.documents_of_change(&change),
            payload: change,
            diff,
            bases,
            bundle_id: bundle.map(str::to_owned),
            review_comment: None,
            created_at: now(),
            resolved_at: None,
            evidence,
        };
        workspace.state.save_proposal(&proposal).map(|()| ProposeOutcome::Created(proposal.id))
    }
}

impl Workspace<'_> {
    /// Describes `change` in one line, with a route spelt out in place of its `edge_id`.
    pub(super) fn summary(&self, change: &Change) -> String {
        match change {
            Change::RetargetEdge { edge_id, .. } | Change::RemoveEdge { edge_id } => {
                change.to_string().replace(
                    edge_id,
                    &self.links.get(edge_id).map(ToString::to_string).unwrap_or_default(),
                )
            }
            _ => match self.cut_by(change) {
                Some((old, new)) => format!("{change}, cutting it from {old} to {new} bytes"),
                None => change.to_string(),
            },
        }
    }

    /// The first file of `proposal` that has changed since the proposal was made.
    pub(super) fn outdated<'p>(&self, proposal: &'p Proposal) -> Option<&'p str> {
        let differs = |(file, base): &&Base| {
            self.read(file).map_or(true, |bytes| hash(bytes.as_deref()) != *base)
        };
        proposal.bases.iter().find(differs).map(|(file, _)| file.path.as_str())
    }

    pub(super) fn is_fresh(&self, proposal: &Proposal) -> bool {
        self.outdated(proposal).is_none()
    }

    pub(super) fn visible_proposals(
        &self,
        status: Option<ProposalStatus>,
    ) -> Result<Vec<Proposal>> {
        let mut all = self.state.proposals(status)?;
        all.retain(|proposal| self.may_show(proposal));
        Ok(all)
    }

    /// The proposal with this id, or the only one whose id starts with these four or more digits.
    pub fn proposal(&self, id: &str) -> Result<Proposal> {
        // An id is hexadecimal, so every id with this prefix sorts before the prefix plus `g`.
        let query = "SELECT body FROM proposals
            WHERE id >= ?1 AND id < ?1 || 'g' AND length(?1) > 3 LIMIT 2";
        let mut found: Vec<Proposal> = self.state.records(query, [id])?;
        let only = found.pop().filter(|proposal| found.is_empty() && self.may_show(proposal));
        only.ok_or_else(|| not_found("proposal", id, "`agent-ctx proposals list` shows the ids"))
    }
}
