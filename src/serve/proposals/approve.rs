//! Approval, of one proposal or of a bundle.

use serde_json::{Map, Value, json};

use super::{
    Learner,
    change::Change,
    commit::Applied,
    editor::Editor,
    invalid, not_found,
    proposal::{Proposal, Status},
    refused, told,
};
use crate::base::diagnostic::{Code, Diagnostic, Result};

impl Editor<'_> {
    fn take(&mut self, proposal: &Proposal) -> Result<()> {
        if let Some(file) = self.learner.outdated(proposal) {
            let error = Diagnostic::new(
                Code::Outdated,
                format!("the base of the proposal `{}` has changed", proposal.id),
            )
            .in_file(file);
            let hint =
                "`agent-ctx proposals process` renews a route; observe or import a text again";
            return Err(error.with_hint(hint).into());
        }
        self.apply(&proposal.payload).and_then(|()| self.flush())
    }
}

impl Learner<'_> {
    pub fn approve(&self, id: &str, modifications: &Map<String, Value>) -> Result<Applied> {
        let lock = self.lock()?;
        let mut proposal = self.proposal(id)?.pending()?;
        if let Some(bundle) = &proposal.bundle_id {
            return Err(refused(
                format!("the proposal `{}` is part of the bundle `{bundle}`", proposal.id),
                "approve the bundle, after rejecting the members that you do not want",
            ));
        }
        if !modifications.is_empty() {
            proposal.payload = proposal.payload.modified(modifications)?;
            proposal.payload.check(self.place)?;
        }
        if let Some(id) = self.subjects(&proposal.payload).iter().find(|id| self.is_hidden(id)) {
            return Err(not_found("document", id, "name one that is in force"));
        }
        let mut editor = self.editor();
        if let Change::NewDoc(text) | Change::UpdateDoc(text) = &proposal.payload
            && modifications.keys().any(|key| key.starts_with("source_"))
            && text.anchor().is_some()
            && editor.live_anchor(text).is_none()
        {
            return Err(invalid(
                "that source does not hold the text of the document",
                "give `content` as the source has it, or leave the source out",
            ));
        }
        editor.take(&proposal)?;
        (proposal.summary, proposal.doc_ids) =
            (self.summary(&proposal.payload), self.subjects(&proposal.payload));
        proposal.diff = editor.checkpoint()?.1;
        editor.commit(&lock, vec![proposal])
    }

    /// The members of a bundle in any state, with those that create before those that use.
    pub fn bundle(&self, id: &str) -> Result<Vec<Proposal>> {
        let mut members = self.state.proposals(None)?;
        members.retain(|proposal| proposal.bundle_id.as_deref() == Some(id));
        members.sort_by_key(|proposal| {
            !matches!(proposal.payload, Change::NewDoc(_) | Change::UpdateDoc(_))
        });
        Ok(members)
    }

    /// The pending members of a bundle, of which there must be some.
    pub(super) fn members(&self, bundle: &str) -> Result<Vec<Proposal>> {
        let mut members = self.bundle(bundle)?;
        members.retain(|member| member.status == Status::Pending);
        if members.is_empty() || !members.iter().all(|member| self.may_show(member)) {
            return Err(not_found(
                "pending bundle",
                bundle,
                "`agent-ctx proposals list` shows the ids",
            ));
        }
        Ok(members)
    }

    pub fn approve_bundle(&self, bundle: &str) -> Result<Applied> {
        let lock = self.lock()?;
        let (members, mut editor) = (self.members(bundle)?, self.editor());
        members.iter().try_for_each(|member| editor.take(member))?;
        editor.commit(&lock, members)
    }

    /// All that an approval of the bundle would do, but for the writing.
    pub fn preflight(&self, bundle: &str) -> Result<Value> {
        let lock = self.lock_for_reading()?;
        let (members, mut editor) = (self.members(bundle)?, self.editor());
        let leaf = |member: &Proposal| {
            let (id, kind) = (&member.id, member.payload.name());
            let mut leaf = json!({ "proposal_id": id, "proposal_type": kind, "ok": true });
            if let Err(error) = editor.take(member) {
                (leaf["ok"], leaf["error"]) = (false.into(), told(&error).into());
            }
            leaf
        };
        let leaves: Vec<_> = members.iter().map(leaf).collect();
        let ids: Vec<_> = members.iter().map(|member| &member.id).collect();
        let mut report = json!({
            "bundle_id": bundle,
            "ok": leaves.iter().all(|leaf| leaf["ok"] == true),
            "ordered_proposal_ids": ids,
            "leaves": leaves,
        });
        if let Err(error) = editor.try_out(&lock) {
            (report["ok"], report["ordering_error"]) = (false.into(), told(&error).into());
        }
        Ok(report)
    }
}
