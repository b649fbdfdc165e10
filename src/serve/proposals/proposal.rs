//! Proposals: each is a change, its diff, and the hashes of the files that the diff is against.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Learner, Page, State,
    change::Change,
    editor::{Base, Editor, hash},
    not_found,
    observation::word,
    refused,
    state::{body, random_id, time},
};
use crate::base::diagnostic::Result;

pub(super) const REJECTED: &str = "the same was rejected";

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Pending,
    Approved,
    Rejected,
    Withdrawn,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Proposal {
    #[serde(rename = "proposal_id")]
    pub id: String,
    pub status: Status,
    pub summary: String,
    pub payload: Change,
    pub diff: String,
    pub bases: Vec<Base>,
    /// The documents that it shows anything of.
    pub doc_ids: Vec<String>,
    pub bundle_id: Option<String>,
    pub review_comment: Option<String>,
    pub created_at: String,
    pub resolved_at: Option<String>,
    /// The ids of its observations.
    pub evidence: Vec<String>,
}

/// What became of a change that was offered.
#[derive(Debug)]
pub(super) enum Offer {
    Created(String),
    /// The same is waiting already, and has gained the evidence.
    Joined(String),
    Dropped(&'static str),
}

impl Offer {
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
            (&proposal.id, proposal.payload.key(), word(proposal.status), body(proposal)),
        )
        .map(drop)
    }

    /// The oldest first.
    pub(super) fn proposals(&self, status: Option<Status>) -> Result<Vec<Proposal>> {
        self.records(
            "SELECT body FROM proposals WHERE status = coalesce(?1, status) ORDER BY number",
            [status.map(word)],
        )
    }

    pub fn pending_proposals(&self) -> Result<usize> {
        self.count("SELECT count(*) FROM proposals WHERE status = 'pending'", [])
    }
}

impl Proposal {
    pub(super) fn resolved(self, status: Status, review_comment: Option<String>) -> Self {
        Self { status, review_comment, resolved_at: Some(time(0)), ..self }
    }

    pub(super) fn pending(self) -> Result<Self> {
        match self.status {
            Status::Pending => Ok(self),
            status => Err(refused(
                format!("the proposal `{}` is {}", self.id, word(status)),
                "that is final; `agent-ctx proposals list` shows the pending ones",
            )),
        }
    }
}

impl Editor<'_> {
    /// Applies `change`, and makes a proposal of what that did.
    pub(super) fn offer(
        &mut self,
        change: Change,
        evidence: &[String],
        bundle: Option<&str>,
    ) -> Result<Offer> {
        let learner = self.learner;
        let earlier: Vec<Proposal> =
            learner.state.records("SELECT body FROM proposals WHERE key = ?1", [change.key()])?;
        // It must not enter the drafts either, or later diffs would be against it.
        if earlier.iter().any(|other| other.status == Status::Rejected) {
            return Ok(Offer::Dropped(REJECTED));
        }
        self.apply(&change)?;
        let (bases, diff) = self.checkpoint()?;
        if bases.is_empty() {
            return Ok(Offer::Dropped("it would change nothing"));
        }
        let mut evidence = evidence.to_vec();
        for mut other in earlier.into_iter().filter(|other| other.status == Status::Pending) {
            if learner.is_fresh(&other) {
                other.evidence.extend(evidence);
                return learner.state.save_proposal(&other).map(|()| Offer::Joined(other.id));
            }
            evidence.splice(..0, other.evidence.clone());
            learner.state.save_proposal(&other.resolved(
                Status::Withdrawn,
                Some("its base changed, and it was proposed anew".to_owned()),
            ))?;
        }
        let proposal = Proposal {
            id: random_id(6),
            status: Status::Pending,
            summary: learner.summary(&change),
            doc_ids: learner.subjects(&change),
            payload: change,
            diff,
            bases,
            bundle_id: bundle.map(str::to_owned),
            review_comment: None,
            created_at: time(0),
            resolved_at: None,
            evidence,
        };
        learner.state.save_proposal(&proposal).map(|()| Offer::Created(proposal.id))
    }
}

impl Learner<'_> {
    pub(super) fn summary(&self, change: &Change) -> String {
        match change {
            Change::RetargetEdge { edge_id, .. } | Change::RemoveEdge { edge_id } => {
                change.to_string().replace(
                    edge_id,
                    &self.links.get(edge_id).map(ToString::to_string).unwrap_or_default(),
                )
            }
            _ => change.to_string(),
        }
    }

    /// The first of its files that is no longer as it was.
    pub(super) fn outdated<'p>(&self, proposal: &'p Proposal) -> Option<&'p str> {
        let differs = |(file, base): &&Base| {
            self.read(file).map_or(true, |bytes| hash(bytes.as_deref()) != *base)
        };
        proposal.bases.iter().find(differs).map(|(file, _)| file.path.as_str())
    }

    pub(super) fn is_fresh(&self, proposal: &Proposal) -> bool {
        self.outdated(proposal).is_none()
    }

    pub(super) fn visible(&self, status: Option<Status>) -> Result<Vec<Proposal>> {
        let mut all = self.state.proposals(status)?;
        all.retain(|proposal| self.may_show(proposal));
        Ok(all)
    }

    /// The proposal with this id, or the only one whose id starts with these four or more digits.
    pub fn proposal(&self, id: &str) -> Result<Proposal> {
        let query = "SELECT body FROM proposals
            WHERE id >= ?1 AND id < ?1 || 'g' AND length(?1) > 3 LIMIT 2";
        let mut found: Vec<Proposal> = self.state.records(query, [id])?;
        let only = found.pop().filter(|proposal| found.is_empty() && self.may_show(proposal));
        only.ok_or_else(|| not_found("proposal", id, "`agent-ctx proposals list` shows the ids"))
    }

    pub fn list_proposals(&self, status: Option<Status>, page: Page) -> Result<Value> {
        let row = |proposal: Proposal| {
            json!({
                "proposal_id": proposal.id,
                "proposal_type": proposal.payload.name(),
                "status": proposal.status,
                "created_at": proposal.created_at,
                "summary": proposal.summary,
                "bundle_id": proposal.bundle_id,
                "outdated": proposal.status == Status::Pending && !self.is_fresh(&proposal),
            })
        };
        let all = self.visible(status)?;
        Ok(json!({ "total": all.len(), "proposals": page.of(all).map(row).collect::<Value>() }))
    }

    /// A proposal with its observations, and its diff as it would be now.
    pub fn get_proposal(&self, id: &str) -> Result<Value> {
        let mut proposal = self.proposal(id)?;
        let is_outdated = proposal.status == Status::Pending && !self.is_fresh(&proposal);
        let mut editor = self.editor();
        if proposal.status == Status::Pending
            && !is_outdated
            && let Ok((_, diff)) =
                editor.apply(&proposal.payload).and_then(|()| editor.checkpoint())
        {
            proposal.diff = diff;
        }
        let evidence = proposal
            .evidence
            .iter()
            .filter_map(|id| self.state.observation(id).transpose())
            .collect::<Result<Vec<_>>>()?;
        let evidence: Vec<_> = evidence.into_iter().filter_map(|it| self.observed(it)).collect();
        proposal.diff = self.shown(&proposal.diff, proposal.bases.iter().map(|(file, _)| file));
        let mut shown = json!(proposal);
        (shown["proposal_type"], shown["outdated"], shown["evidence"]) =
            (proposal.payload.name().into(), is_outdated.into(), json!(evidence));
        let base = |(file, hash): &Base| json!({ "path": file.path, "upstream": file.is_upstream, "hash": hash });
        shown["bases"] = proposal.bases.iter().map(base).collect();
        Ok(shown)
    }
}
