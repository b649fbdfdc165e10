//! Imports over MCP: one document as it is given, or the units of a plan as one bundle.

use std::collections::HashSet;

use serde::Serialize;

use super::{
    Workspace,
    analyze::Processed,
    change::DocumentText,
    editor::to_value,
    invalid,
    observation::{EventType, Observation},
    payload::{Import, Payload},
    plan::{ImportPlan, LARGE},
    proposal::{Proposal, ProposalStatus, ProposeOutcome},
    refused,
    state::random_id,
};
use crate::{
    base::{
        diagnostic::{Diagnostic, Result},
        disk::{self, Folder, Found},
        text::{TextFile, markdown::Outline},
    },
    layers::source::{Ignored, ignored},
    model::paths::LAYER,
};

const MAX_FILE_BYTES: usize = 2 << 20;

/// The reply of `import_doc`.
#[derive(Debug, Serialize)]
pub(crate) struct ImportedDocument {
    proposal_ids: Vec<String>,
    observation_id: String,
    warnings: Vec<String>,
}

/// The reply of `execute_import_plan`.
#[derive(Debug, Serialize)]
pub(crate) struct ImportedBundle {
    bundle_id: String,
    proposal_ids: Vec<String>,
    observation_ids: Vec<String>,
    skipped_duplicate_count: usize,
    warnings: Vec<String>,
}

impl Workspace<'_> {
    /// The text to import: that of `file` with its path in the place, or else `content`.
    pub(super) fn text_of(
        &self,
        file: Option<&str>,
        content: Option<String>,
    ) -> Result<(Option<String>, TextFile)> {
        let Some(file) = file else {
            let content = content.ok_or_else(|| {
                invalid("there is nothing to read", "give `content` or `file_path`")
            })?;
            if content.len() > MAX_FILE_BYTES {
                let message =
                    format!("`content` is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
                return Err(invalid(message, "split it"));
            }
            return Ok((None, TextFile::decode("content".to_owned(), content.into_bytes())?));
        };
        let path = self.place.inside(file)?;
        let failed = |error| Diagnostic::io("read", &path, &error);
        let real = disk::real_path(&self.place.root().join(&path)).map_err(failed)?;
        let real = self
            .place
            .inside(&real.to_string_lossy())
            .map_err(|_| invalid(format!("`{path}` leads out of the place"), "copy the file in"))?;
        if Ignored::in_place(self.place.root()).contains(&real, false)? {
            return Err(refused(
                format!("`{path}` cannot be imported, as git ignores it"),
                ignored::ADVICE,
            ));
        }
        let is_private = real
            .to_ascii_lowercase()
            .split('/')
            .any(|part| [LAYER, ".git"].contains(&part) || part.starts_with(".env"));
        let text = match Folder::open(self.place.root()).read(&real).map_err(failed)? {
            Found::File(blob) if !is_private && blob.bytes.len() <= MAX_FILE_BYTES => {
                Some(TextFile::decode(real.clone(), blob.bytes)?)
            }
            _ => None,
        };
        let text = text.filter(|file| self.may_read(file)).ok_or_else(|| {
            refused(
                format!("`{path}` cannot be imported"),
                "name a text file of at most 2 MiB that you may read, and not `.agent/`, `.git/` \
                 or `.env`",
            )
        })?;
        Ok((Some(real), text))
    }

    /// Records the import of one document as an observation, and processes that at once.
    pub fn import_doc(&self, mut import: Import) -> Result<ImportedDocument> {
        let (path, file) =
            self.text_of(import.file_path.take().as_deref(), import.content.take())?;
        let headings =
            Outline::of(&file.text).headings.iter().filter(|heading| heading.level == 2).count();
        import.source_path = import.source_path.or(path);
        let text = DocumentText {
            content: Some(file.text.clone()),
            source_path: import
                .source_path
                .as_deref()
                .map(|it| self.place.inside(it))
                .transpose()?,
            source_refs: import.source_refs.clone(),
            ..DocumentText::default()
        };
        let warnings = [
            (
                import.edge_hints.is_empty() && import.tags.is_empty(),
                "it has no hints and no tags, so no request selects it",
            ),
            (file.text.len() > LARGE, "it is over 4096 bytes, so it is deferred by default"),
            (headings > 1, "it has several `##` headings: `analyze_doc` can split it"),
            (
                self.editor().live_anchor(&text).is_none(),
                "no single source holds its text, so the document is a copy",
            ),
        ];
        import.content = Some(file.text);
        let (observation, mut report) = (self.import_observation(&import)?, Processed::default());
        let id = observation.id.clone();
        let offers = self
            .state
            .atomically(|| self.process_one(&mut self.editor(), observation, None, &mut report))?;
        let mut warnings: Vec<_> = warnings
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, words)| words.to_owned())
            .collect();
        warnings.extend(self.state.observation(&id)?.and_then(|observation| observation.reason));
        let proposal_ids = offers.iter().filter_map(ProposeOutcome::id).cloned().collect();
        Ok(ImportedDocument { proposal_ids, observation_id: id, warnings })
    }

    /// Validates `import`, and makes an observation of it.
    fn import_observation(&self, import: &Import) -> Result<Observation> {
        let observation = Observation::new(EventType::DocumentImport, to_value(import));
        Payload::read(observation.event_type, &observation.payload, self.place)?;
        if self.is_hidden(&import.doc_id) {
            return Err(refused(format!("the id `{}` is taken", import.doc_id), "choose another"));
        }
        Ok(observation)
    }

    /// Records an observation for each unit of `plans`, and puts all their proposals in one bundle.
    /// If any unit fails, nothing is kept.
    pub fn execute(
        &self,
        plans: Vec<ImportPlan>,
        bundle: Option<String>,
    ) -> Result<ImportedBundle> {
        let imports = plans.into_iter().map(ImportPlan::imports).collect::<Result<Vec<_>>>()?;
        if imports.is_empty() {
            return Err(invalid("the batch has no plans", "take one from `analyze_import_batch`"));
        }
        let bundle = bundle
            .filter(|bundle| !bundle.trim().is_empty())
            .unwrap_or_else(|| format!("bundle-{}", random_id(4)));
        self.state.atomically(|| {
            let earlier = self.state.proposals(None)?;
            if earlier.iter().any(|proposal| proposal.bundle_id.as_ref() == Some(&bundle)) {
                let message = format!("the bundle `{bundle}` exists");
                return Err(refused(message, "give another `bundle_id`, or none"));
            }
            let is_open =
                |it: &&Proposal| it.status == ProposalStatus::Pending && self.is_fresh(it);
            let pending =
                earlier.iter().filter(is_open).filter_map(|it| it.payload.rewritten_document());
            let mut ids: HashSet<_> = pending.map(str::to_owned).collect();
            let (mut editor, mut report) = (self.editor(), Processed::default());
            let (mut observations, mut warnings) = (Vec::new(), Vec::new());
            for import in imports.iter().flatten() {
                let id = &import.doc_id;
                if !ids.insert(id.clone()) {
                    return Err(refused(
                        format!("`{id}` is in the plan twice, or in a pending proposal"),
                        "give each unit an id of its own, and approve or reject that proposal \
                         first",
                    ));
                }
                let observation = self.import_observation(import)?;
                let observed = observation.id.clone();
                self.process_one(&mut editor, observation, Some(&bundle), &mut report)?;
                let reason = self.state.observation(&observed)?.and_then(|it| it.reason);
                warnings.extend(
                    reason.map(|reason| format!("not all of `{id}` is proposed: {reason}")),
                );
                observations.push(observed);
            }
            Ok(ImportedBundle {
                bundle_id: bundle.clone(),
                proposal_ids: report.proposal_ids,
                observation_ids: observations,
                skipped_duplicate_count: report.skipped,
                warnings,
            })
        })
    }
}
