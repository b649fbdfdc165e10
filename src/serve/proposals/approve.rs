//! Approval, of one proposal or of a bundle.

use serde::Serialize;

use super::{
    Workspace,
    change::Change,
    commit::Applied,
    editor::Editor,
    invalid,
    modify::Modifications,
    not_found, one_line,
    proposal::{Proposal, ProposalStatus},
    refused,
};
use crate::base::diagnostic::{Code, Diagnostic, Result};

/// A new text is a drastic cut if it is under half of the old one, and this many bytes shorter.
const CUT_BYTES: usize = 500;

/// What an approver says about a change that removes most of a document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cuts {
    Allowed,
    Refused,
}

impl From<bool> for Cuts {
    fn from(is_allowed: bool) -> Self {
        if is_allowed { Self::Allowed } else { Self::Refused }
    }
}

/// The reply of `preflight_proposal_bundle`.
#[derive(Debug, Serialize)]
pub(crate) struct Preflight {
    bundle_id: String,
    ok: bool,
    ordered_proposal_ids: Vec<String>,
    leaves: Vec<MemberCheck>,
    /// Why the layer would not load with all members applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    ordering_error: Option<String>,
}

/// Whether one member of a bundle can be applied.
#[derive(Debug, Serialize)]
struct MemberCheck {
    proposal_id: String,
    proposal_type: &'static str,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Editor<'_> {
    /// Applies the change of `proposal`, unless one of its files has changed since it was made.
    fn apply_proposal(&mut self, proposal: &Proposal) -> Result<()> {
        if let Some(file) = self.workspace.outdated(proposal) {
            let error = Diagnostic::new(
                Code::Outdated,
                format!("the base of the proposal `{}` has changed", proposal.id),
            )
            .in_file(file);
            let hint = "for a route or a zone, run `agent-ctx proposals process` to propose it \
                        again; for a document's text, observe or import it again";
            return Err(error.with_hint(hint).into());
        }
        self.apply(&proposal.payload).and_then(|()| self.flush())
    }
}

impl Workspace<'_> {
    /// The old and the new size of the document, if `change` cuts it drastically.
    pub(super) fn cut_by(&self, change: &Change) -> Option<(usize, usize)> {
        let Change::UpdateDoc(text) = change else { return None };
        let old = self.documents.get(text.doc_id.as_str())?.body.text.len();
        let new = text.content.as_ref()?.trim().len();
        (2 * new < old && old - new >= CUT_BYTES).then_some((old, new))
    }

    fn check_cut(&self, proposal: &Proposal, cuts: Cuts) -> Result<()> {
        match self.cut_by(&proposal.payload) {
            Some((old, new)) if cuts == Cuts::Refused => Err(refused(
                format!("the proposal `{}` cuts a document from {old} to {new} bytes", proposal.id),
                "its text replaces the whole document: reject it, or approve it with `--allow-cut` (`allow_cut` over MCP)",
            )),
            _ => Ok(()),
        }
    }

    /// Approves a proposal that is in no bundle, with the approver's `modifications`.
    pub fn approve(&self, id: &str, modifications: &Modifications, cuts: Cuts) -> Result<Applied> {
        let lock = self.lock()?;
        let mut proposal = self.proposal(id)?.pending()?;
        if let Some(bundle) = &proposal.bundle_id {
            return Err(refused(
                format!("the proposal `{}` is part of the bundle `{bundle}`", proposal.id),
                "approve the bundle, after rejecting the members that you do not want",
            ));
        }
        if !modifications.is_empty() {
            modifications.apply_to(&mut proposal.payload)?;
            proposal.payload.check(self.place)?;
        }
        if let Some(id) =
            self.documents_of_change(&proposal.payload).iter().find(|id| self.is_hidden(id))
        {
            return Err(not_found("document", id, "name one that is in force"));
        }
        let mut editor = self.editor();
        if let Change::NewDoc(text) | Change::UpdateDoc(text) = &proposal.payload
            && modifications.changes_source()
            && text.anchor().is_some()
            && editor.live_anchor(text).is_none()
        {
            return Err(invalid(
                "that source does not hold the text of the document",
                "give `content` as the source has it, or leave the source out",
            ));
        }
        editor.apply_proposal(&proposal)?;
        self.check_cut(&proposal, cuts)?;
        proposal.summary = self.summary(&proposal.payload);
        proposal.doc_ids = self.documents_of_change(&proposal.payload);
        (_, proposal.diff) = editor.checkpoint()?;
        editor.commit(&lock, vec![proposal])
    }

    /// All members of a bundle, whatever their status. Documents come before the routes to them.
    pub fn bundle(&self, id: &str) -> Result<Vec<Proposal>> {
        let mut members = self.state.proposals(None)?;
        members.retain(|proposal| proposal.bundle_id.as_deref() == Some(id));
        members.sort_by_key(|proposal| {
            !matches!(proposal.payload, Change::NewDoc(_) | Change::UpdateDoc(_))
        });
        Ok(members)
    }

    /// The pending members of a bundle. Fails if there is none, or the caller may not see one.
    pub(super) fn members(&self, bundle: &str) -> Result<Vec<Proposal>> {
        let mut members = self.bundle(bundle)?;
        members.retain(|member| member.status == ProposalStatus::Pending);
        if members.is_empty() || !members.iter().all(|member| self.may_show(member)) {
            return Err(not_found(
                "pending bundle",
                bundle,
                "`agent-ctx proposals list` shows the ids",
            ));
        }
        Ok(members)
    }

    pub fn approve_bundle(&self, bundle: &str, cuts: Cuts) -> Result<Applied> {
        let lock = self.lock()?;
        let (members, mut editor) = (self.members(bundle)?, self.editor());
        members.iter().try_for_each(|member| editor.apply_proposal(member))?;
        members.iter().try_for_each(|member| self.check_cut(member, cuts))?;
        editor.commit(&lock, members)
    }

    /// Does all that an approval of the bundle would do, except that it writes nothing.
    pub fn preflight(&self, bundle: &str) -> Result<Preflight> {
        let lock = self.lock_for_reading()?;
        let (members, mut editor) = (self.members(bundle)?, self.editor());
        let mut leaves = Vec::new();
        for member in &members {
            let error = editor.apply_proposal(member).err();
            leaves.push(MemberCheck {
                proposal_id: member.id.clone(),
                proposal_type: member.payload.name(),
                ok: error.is_none(),
                error: error.as_ref().map(one_line),
            });
        }
        let ordering_error = editor.validate(&lock).err();
        Ok(Preflight {
            bundle_id: bundle.to_owned(),
            ok: leaves.iter().all(|leaf| leaf.ok) && ordering_error.is_none(),
            ordered_proposal_ids: members.into_iter().map(|member| member.id).collect(),
            leaves,
            ordering_error: ordering_error.as_ref().map(one_line),
        })
    }
}
