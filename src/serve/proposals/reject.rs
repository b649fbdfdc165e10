//! Rejection, of one proposal or of a bundle. The same change is never proposed again.

use super::{
    Learner,
    change::{Change, check_filled},
    proposal::{Proposal, Status},
};
use crate::base::diagnostic::Result;

impl Learner<'_> {
    pub fn reject(&self, id: &str, reason: &str) -> Result<Proposal> {
        let _guard = self.lock()?;
        self.state.atomically(|| self.turn_down(self.proposal(id)?.pending()?, reason))
    }

    /// Returns the members that were pending, as they are now.
    pub fn reject_bundle(&self, bundle: &str, reason: &str) -> Result<Vec<Proposal>> {
        let _guard = self.lock()?;
        let settle = |member: &Proposal| match self.proposal(&member.id)? {
            member if member.status == Status::Pending => self.turn_down(member, reason),
            withdrawn => Ok(withdrawn),
        };
        self.state.atomically(|| self.members(bundle)?.iter().map(settle).collect())
    }

    fn turn_down(&self, proposal: Proposal, reason: &str) -> Result<Proposal> {
        check_filled("reason", reason)?;
        let proposal = proposal.resolved(Status::Rejected, Some(reason.to_owned()));
        self.state.save_proposal(&proposal)?;
        if let Change::NewDoc(text) = &proposal.payload {
            self.withdraw_routes(&text.doc_id)?;
        }
        Ok(proposal)
    }

    /// The routes of a document that will not come could never be approved. They are not rejected,
    /// since a better text may need them.
    fn withdraw_routes(&self, id: &str) -> Result<()> {
        let pending = self.state.proposals(Some(Status::Pending))?;
        let may_come = pending.iter().any(|other| other.payload.rewrites() == Some(id));
        if may_come || self.graph.node(id).is_some() {
            return Ok(());
        }
        let why = format!("the document `{id}` was rejected");
        pending.into_iter().filter(|other| other.payload.routes(id)).try_for_each(|route| {
            self.state.save_proposal(&route.resolved(Status::Withdrawn, Some(why.clone())))
        })
    }
}
