//! Turns observations into proposals, by fixed rules. A skipped observation records the reason.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    Workspace,
    change::{Change, DocumentText},
    editor::Editor,
    observation::{EventType, Observation, ObservationOutcome},
    one_line,
    payload::{Import, Note, Payload, TextEdit},
    proposal::{Proposal, ProposalStatus, ProposeOutcome, REJECTED},
    state::now,
};
use crate::base::{
    diagnostic::{Code, Error, Result},
    text::Named,
};

/// The reply of `process_observations` and `proposals process`.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Processed {
    /// How many observations are now evidence for a proposal.
    #[serde(rename = "processed")]
    pub proposing: usize,
    pub skipped: usize,
    pub proposals_created: usize,
    pub proposal_ids: Vec<String>,
    pub errors: Vec<String>,
    /// One line for each skipped observation, as `<id>: <reason>`.
    pub skip_reasons: Vec<String>,
}

/// The changes that an observation calls for, or why there are none.
pub(super) type Analysis = std::result::Result<Vec<Change>, String>;

pub(super) fn not_in_force(id: &str) -> String {
    format!("there is no document `{id}` in force")
}

/// Whether the error comes from the disk or the database. The observation then stays pending, so
/// that a later run can try it again.
fn is_transient(error: &Error) -> bool {
    error.diagnostics().iter().any(|found| matches!(found.kind(), Code::State | Code::Io))
}

impl Workspace<'_> {
    /// Analyses the pending observations, the oldest first. It runs in one database transaction, so
    /// two concurrent runs never take the same observation.
    pub fn process(&self, kind: Option<EventType>) -> Result<Processed> {
        self.state.atomically(|| {
            let mut report = Processed::default();
            self.renew(&mut report)?;
            for observation in self.state.observations(kind, Some(ObservationOutcome::Pending))? {
                if !self.is_for_another_worktree(&observation) {
                    self.process_one(&mut self.editor(), observation, None, &mut report)?;
                }
            }
            if kind.is_none_or(|kind| kind == EventType::CompileMiss) {
                self.find_splits()?;
            }
            Ok(report)
        })
    }

    /// Whether `observation` names a document or a passage that this worktree lacks, and was made in
    /// another that still exists. It then waits for that one, or for its branch to be merged.
    fn is_for_another_worktree(&self, observation: &Observation) -> bool {
        if !self.state.other_worktrees.contains(&observation.worktree) {
            return false;
        }
        let lacks = |edit: Result<Option<(&str, TextEdit<'_>)>>| {
            edit.ok().flatten().is_some_and(|(id, edit)| self.replace_text(id, &edit).is_err())
        };
        match observation.parse_payload() {
            Ok(Payload::Miss(miss)) => miss.missing_doc.is_some_and(|it| {
                self.document_named(&it).is_none() && !self.place.root().join(&*it).is_file()
            }),
            Ok(Payload::Correction(correction)) => lacks(correction.edit()),
            Ok(Payload::Note(note)) => lacks(note.edit()),
            _ => false,
        }
    }

    /// Proposes outdated changes again, against the current files. A change that gives a document a
    /// new text is left alone, because it could undo a later edit.
    fn renew(&self, report: &mut Processed) -> Result<()> {
        let is_due =
            |old: &Proposal| old.payload.rewritten_document().is_none() && !self.is_fresh(old);
        let pending = self.state.proposals(Some(ProposalStatus::Pending))?;
        for old in pending.iter().filter(|old| is_due(old)) {
            // A route may lead to a document that is pending itself.
            let mut editor = self.editor();
            for other in &pending {
                if let Change::NewDoc(text) = &other.payload
                    && old.doc_ids.contains(&text.doc_id)
                    && editor.apply(&other.payload).is_ok()
                {
                    editor.checkpoint()?;
                }
            }
            match editor.propose(old.payload.clone(), &[], old.bundle_id.as_deref()) {
                Ok(ProposeOutcome::Dropped(why)) => self.state.save_proposal(
                    &old.clone().resolved(ProposalStatus::Withdrawn, Some(why.to_owned())),
                )?,
                Ok(offer) => report.note(&offer),
                Err(error) if is_transient(&error) => return Err(error),
                // The proposal stays pending, as it may apply again on another git branch.
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Analyses one observation, and returns what became of each of its changes.
    pub(super) fn process_one(
        &self,
        editor: &mut Editor<'_>,
        observation: Observation,
        bundle: Option<&str>,
        report: &mut Processed,
    ) -> Result<Vec<ProposeOutcome>> {
        let (mut offers, mut reasons) = (Vec::new(), BTreeSet::new());
        let payload = Payload::read(observation.event_type, &observation.payload, self.place)
            .map_err(|error| one_line(&error));
        let changes = payload
            .and_then(|payload| self.analyze(payload))
            .map_err(|reason| reasons.insert(reason));
        for change in changes.unwrap_or_default() {
            let is_new = matches!(change, Change::NewDoc(_));
            match editor.propose(change, std::slice::from_ref(&observation.id), bundle) {
                // The remaining changes are routes to the rejected document, so drop them too.
                Ok(ProposeOutcome::Dropped(REJECTED)) if is_new => {
                    reasons.insert(REJECTED.to_owned());
                    break;
                }
                Ok(ProposeOutcome::Dropped(why)) => drop(reasons.insert(why.to_owned())),
                Ok(offer) => offers.push(offer),
                Err(error) if is_transient(&error) || bundle.is_some() => return Err(error),
                Err(error) => {
                    report.errors.push(format!("{}: {}", observation.id, one_line(&error)));
                    reasons.insert(one_line(&error));
                }
            }
        }
        for offer in &offers {
            report.note(offer);
        }
        let (outcome, counter) = if offers.is_empty() {
            (ObservationOutcome::Skipped, &mut report.skipped)
        } else {
            (ObservationOutcome::Proposed, &mut report.proposing)
        };
        *counter += 1;
        let reason = Some(Vec::from_iter(reasons).join("; ")).filter(|reason| !reason.is_empty());
        let observation = Observation { outcome, reason, analyzed_at: Some(now()), ..observation };
        self.state.save_observation(&observation)?;
        if let Some(Observation {
            id,
            reason: Some(reason),
            outcome: ObservationOutcome::Skipped,
            ..
        }) = self.visible_observation(observation)
        {
            report.skip_reasons.push(format!("{id}: {reason}"));
        }
        Ok(offers)
    }

    fn analyze(&self, payload: Payload) -> Analysis {
        match payload {
            Payload::Miss(miss) => self.analyze_miss(&miss),
            Payload::Merge(merge) => self.analyze_merge(&merge),
            Payload::Import(import) => Ok(self.analyze_import(import)),
            Payload::Correction(correction) => match correction.edit() {
                Ok(Some((id, edit))) => self.replace_text(id, &edit),
                _ => Err("it proposes no text for a document".to_owned()),
            },
            Payload::Note(note) => self.analyze_note(*note),
            Payload::DocGap(_) | Payload::Staleness(_) => {
                Err("it is a finding for a person to read".to_owned())
            }
        }
    }

    fn analyze_note(&self, note: Note) -> Analysis {
        if let Ok(Some((id, edit))) = note.edit() {
            return self.replace_text(id, &edit);
        }
        let mut changes = Vec::new();
        if let Some(hint) = note.new_doc_hint {
            changes.push(Change::NewDoc(DocumentText {
                doc_id: hint.doc_id,
                title: Some(hint.title.0),
                kind: Some(hint.kind.name().to_owned()),
                content: Some(note.content.0),
                ..DocumentText::default()
            }));
        }
        changes.extend(note.proposal);
        if changes.is_empty() { Err("it proposes nothing".to_owned()) } else { Ok(changes) }
    }

    fn replace_text(&self, id: &str, edit: &TextEdit<'_>) -> Analysis {
        let node = self.graph.node(id).ok_or_else(|| not_in_force(id))?;
        let content = match *edit {
            TextEdit::Whole(text) => text.to_owned(),
            TextEdit::Passage { old, new } => {
                let (text, old) = (&node.document.body.text, old.replace("\r\n", "\n"));
                match text.matches(&old).count() {
                    1 => text.replace(&old, new),
                    times => {
                        return Err(format!(
                            "`old_passage` is in `{id}` {times} times, and must be there once"
                        ));
                    }
                }
            }
        };
        let text = DocumentText {
            doc_id: id.to_owned(),
            content: Some(content),
            ..DocumentText::default()
        };
        Ok(vec![Change::UpdateDoc(text)])
    }

    fn analyze_import(&self, import: Import) -> Vec<Change> {
        let Import {
            doc_id, title, kind, content, edge_hints, tags, source_path, source_refs, ..
        } = import;
        let edges: Vec<_> =
            edge_hints.iter().map(|hint| Change::AddEdge(hint.edge_to(&doc_id))).collect();
        let exists = self.documents.contains_key(doc_id.as_str());
        let text = DocumentText {
            doc_id,
            title: Some(title.0),
            kind: (!exists).then(|| kind.name().to_owned()),
            content,
            tags,
            priority: None,
            source_path,
            source_refs,
        };
        [if exists { Change::UpdateDoc(text) } else { Change::NewDoc(text) }]
            .into_iter()
            .chain(edges)
            .collect()
    }
}

impl Processed {
    fn note(&mut self, offer: &ProposeOutcome) {
        if let ProposeOutcome::Created(id) = offer {
            self.proposals_created += 1;
            self.proposal_ids.push(id.clone());
        }
    }
}
