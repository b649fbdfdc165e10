//! Decides which decisions a build may commit, whether it makes the block or keeps it.

use std::collections::HashMap;

use super::{
    clearance::{clearance, place_clearance},
    layers::Loaded,
};
use crate::{
    base::diagnostic::{Code, Diagnostic, Diagnostics, Result, count},
    layers::manifest::Manifest,
    model::{LayerId, Role, opencontext::Label},
    records::decisions::{Clearance, Decision, DecisionsCache},
};

pub(super) struct DecisionGate<'a> {
    manifest: &'a Manifest,
    /// The clearance of the manifest's role, or of `"*"` if it names none.
    role: Clearance,
    /// What every role may read. Set only if the manifest names no role.
    every_role: Option<Clearance>,
}

impl<'a> DecisionGate<'a> {
    pub fn new(manifest: &'a Manifest, layers: &[Loaded]) -> Result<Self> {
        let policy_of =
            |id: &LayerId| layers.iter().find(|(_, it)| it.id == *id)?.1.policy.as_ref();
        let named = place_clearance(manifest, policy_of)?;
        Ok(if manifest.role.is_some() {
            Self { manifest, role: named, every_role: None }
        } else {
            Self {
                manifest,
                role: clearance(manifest, policy_of, Some("*"))?,
                every_role: Some(named),
            }
        })
    }

    /// Those of `decisions` that the role may read.
    pub fn screen(&self, decisions: Vec<Decision>, found: &mut Diagnostics) -> Vec<Decision> {
        let total = decisions.len();
        let pass = |Decision(record)| self.role.pass(Role::Decisions, record).map(Decision);
        let readable: Vec<_> = decisions.into_iter().filter_map(pass).collect();
        found.extend(withheld_note(total - readable.len()));
        readable
    }

    /// The committed `block` without the decisions that the role may not read, or that are no
    /// longer trusted. A label in `current` overrides the one in the block.
    pub fn screen_block(
        &self,
        block: &DecisionsCache,
        current: &HashMap<String, Label>,
        found: &mut Diagnostics,
    ) -> Result<DecisionsCache> {
        let (mut readable, mut withheld) = (Vec::new(), 0);
        for entry in block.listed() {
            let (id, listed) = (entry.record_id(), entry.label());
            let label = current.get(&id).unwrap_or(&listed);
            let lacks_fence = self.role.distrusts(label) && !listed.is_untrusted();
            if self.role.admits(Role::Decisions, &id, label) && !lacks_fence {
                self.require_role(&id, label)?;
                readable.push(entry);
            } else {
                withheld += 1;
            }
        }
        found.extend(withheld_note(withheld));
        Ok(block.with_only(&readable))
    }

    /// Stops a place with no role from committing a decision that some role may not read.
    pub fn require_role(&self, id: &str, label: &Label) -> Result<(), Diagnostic> {
        if self.every_role.as_ref().is_none_or(|all| all.admits(Role::Decisions, id, label)) {
            return Ok(());
        }
        let message = format!(
            "some roles may not read the decision `{id}`, and the manifest does not say whose context this is"
        );
        let hint = "set `compose.role: NAME` to build for one role, or `role: \"*\"` under `compose` to commit it for every reader";
        Err(Diagnostic::new(Code::RoleNeeded, message)
            .in_file(self.manifest.file_name())
            .with_hint(hint))
    }
}

fn withheld_note(number: usize) -> Option<Diagnostic> {
    (number > 0).then(|| {
        let message =
            format!("left out {} that this place may not read", count(number, "decision"));
        Diagnostic::new(Code::Withheld, message)
            .with_hint("`compose.role` says whose context this is")
    })
}
