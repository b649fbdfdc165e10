//! Rejection, of one proposal or of a bundle. The same change is never proposed again.

use serde::Serialize;

use super::{
    Workspace,
    change::{Change, check_filled},
    proposal::{Proposal, ProposalStatus},
};
use crate::base::diagnostic::Result;

/// The reply of `reject_proposal` and `proposals reject`.
#[derive(Debug, Serialize)]
pub(crate) struct Rejection {
    proposal_id: String,
    /// `rejected`, or `withdrawn` for a route whose document was rejected with the same bundle.
    status: ProposalStatus,
}

impl From<Proposal> for Rejection {
    fn from(proposal: Proposal) -> Self {
        Self { proposal_id: proposal.id, status: proposal.status }
    }
}

impl Workspace<'_> {
    pub fn reject(&self, id: &str, reason: &str) -> Result<Proposal> {
        let _guard = self.lock()?;
        self.state.atomically(|| self.mark_rejected(self.proposal(id)?.pending()?, reason))
    }

    /// Rejects the pending members of a bundle, and returns them with their new status.
    pub fn reject_bundle(&self, bundle: &str, reason: &str) -> Result<Vec<Proposal>> {
        let _guard = self.lock()?;
        let reject = |member: &Proposal| match self.proposal(&member.id)? {
            member if member.status == ProposalStatus::Pending => {
                self.mark_rejected(member, reason)
            }
            withdrawn => Ok(withdrawn),
        };
        self.state.atomically(|| self.members(bundle)?.iter().map(reject).collect())
    }

    fn mark_rejected(&self, proposal: Proposal, reason: &str) -> Result<Proposal> {
        check_filled("reason", reason)?;
        let proposal = proposal.resolved(ProposalStatus::Rejected, Some(reason.to_owned()));
        self.state.save_proposal(&proposal)?;
        if let Change::NewDoc(text) = &proposal.payload {
            self.withdraw_routes(&text.doc_id)?;
        }
        Ok(proposal)
    }

    /// Withdraws the pending routes of the rejected document `id`, which could never be approved.
    /// They are not rejected, because that is final and a better text may need the same routes.
    fn withdraw_routes(&self, id: &str) -> Result<()> {
        let pending = self.state.proposals(Some(ProposalStatus::Pending))?;
        let may_come = pending.iter().any(|other| other.payload.rewritten_document() == Some(id));
        if may_come || self.graph.node(id).is_some() {
            return Ok(());
        }
        let why = format!("the document `{id}` was rejected");
        pending.into_iter().filter(|other| other.payload.adds_route_of(id)).try_for_each(|route| {
            self.state.save_proposal(&route.resolved(ProposalStatus::Withdrawn, Some(why.clone())))
        })
    }
}
