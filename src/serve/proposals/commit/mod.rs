//! Writes an editor's changes into the place, all or nothing. No other step of a proposal writes
//! there.

mod recovery;

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
};

use serde::Serialize;

use super::{
    Workspace,
    change::Change,
    editor::{Editor, SourceFile, hash},
    in_force,
    proposal::Proposal,
    refused,
};
use crate::{
    base::{
        diagnostic::{Diagnostic, Result},
        disk::{self, Access, Blob, FolderLock, Transaction},
        text::diff::patch,
    },
    build::{apply::backup, pipeline::Compiler},
    model::paths::MANIFEST,
    select::route::Graph,
};
pub(super) use recovery::lock;
pub(crate) use recovery::recover;
use recovery::{FileWrite, Intent};

/// What an approval did.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Applied {
    pub proposal_ids: Vec<String>,
    /// The files that were written in the place.
    pub files: Vec<String>,
    /// For each file that lost a text, a note that says where its old bytes are.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub saved: Vec<String>,
    /// Where the patch for the org's source was saved, if the change needs one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_file: Option<PathBuf>,
    /// The text of that patch, without what the caller may not read.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub patch: String,
}

impl Workspace<'_> {
    /// Locks the place for an approval or a rejection.
    pub(super) fn lock(&self) -> Result<FolderLock> {
        lock(self.place, self.settings, self.state)
    }

    /// Locks the place for a dry run, which writes nothing.
    pub(super) fn lock_for_reading(&self) -> Result<FolderLock> {
        Ok(self.place.lock(Access::Read, self.settings)?)
    }
}

impl Editor<'_> {
    /// The files that differ from the disk, with their new texts. A new manifest comes last.
    pub(super) fn changed(&mut self) -> Result<Vec<(SourceFile, String)>> {
        self.flush()?;
        let drafts = self.files.iter().map(|(file, draft)| {
            (file, draft.to_save(), draft.saved.as_deref().unwrap_or_default())
        });
        let mut changed: Vec<_> = drafts
            .filter(|(_, text, saved)| hash(Some(text.as_bytes())) != hash(Some(saved)))
            .map(|(file, text, _)| (file.clone(), text))
            .collect();
        changed.sort_by_key(|(file, _)| file.path == MANIFEST);
        Ok(changed)
    }

    /// Loads the place with the edits laid over it, and checks that they have the intended effect.
    pub(super) fn validate(&mut self, lock: &FolderLock) -> Result<()> {
        self.workspace.redact_error(self.load_with_edits(lock))
    }

    fn load_with_edits(&mut self, lock: &FolderLock) -> Result<()> {
        let own = self.changed()?.into_iter().filter(|(file, _)| !file.is_upstream);
        let files: BTreeMap<_, _> = own
            .map(|(file, text)| (file.path, Blob { bytes: text.into(), executable: None }))
            .collect();
        let loaded = Compiler::new(self.workspace.settings.clone()).load_with_overlay(
            self.workspace.place,
            lock,
            files,
        )?;
        let graph = Graph::new(&in_force(&loaded)?, &loaded.layers_by_precedence())?;
        if let Some(id) = self.created.keys().filter(|id| graph.node(id).is_none()).min() {
            return Err(refused(
                format!("the new document `{id}` would not be in force in this place"),
                "see `compose.context` in the manifest, and the `defaults` of `opencontext.yaml`",
            ));
        }
        let is_truncated = |(id, text): &(&String, &String)| {
            graph.node(id).is_some_and(|node| node.document.body.text != **text)
        };
        if let Some((id, _)) = self.anchored.iter().find(is_truncated) {
            return Err(refused(
                format!("the `source` of `{id}` would not give all of this text back"),
                "leave out front matter, and in a section any heading of its own level or above",
            ));
        }
        let links: HashSet<_> = graph.edges.iter().map(|edge| &edge.link).collect();
        let overruled = self
            .added
            .iter()
            .filter(|link| !links.contains(link))
            .chain(self.removed.iter().filter(|link| links.contains(link)))
            .min_by_key(|link| link.id());
        match overruled {
            Some(link) => Err(refused(
                format!("another layer overrules the change to the route {link}"),
                "make this change in the `routes.yaml` of that layer",
            )),
            None => Ok(()),
        }
    }

    /// Writes the files, and marks the proposals `approved`.
    pub(super) fn commit(mut self, lock: &FolderLock, approved: Vec<Proposal>) -> Result<Applied> {
        self.validate(lock)?;
        let state = self.workspace.state;
        let (upstream, own): (Vec<_>, Vec<_>) =
            self.changed()?.into_iter().partition(|(file, _)| file.is_upstream);
        let saved = |file: &SourceFile| self.files[file].saved.as_deref();
        let mut applied = Applied {
            proposal_ids: approved.iter().map(|proposal| proposal.id.clone()).collect(),
            ..Applied::default()
        };
        applied.patch = upstream
            .iter()
            .map(|(file, text)| patch(&file.path, saved(file).unwrap_or_default(), text))
            .collect();
        if !upstream.is_empty()
            && let Some(id) = applied.proposal_ids.first()
        {
            let path = state.path.with_extension("patches").join(format!("{id}.patch"));
            disk::replace(&path, applied.patch.as_bytes(), false)
                .map_err(|error| Diagnostic::io("write", path.display(), &error))?;
            applied.patch_file = Some(path);
            applied.patch =
                self.workspace.redact_diff(&applied.patch, upstream.iter().map(|(file, _)| file));
        }

        let Workspace { settings, place, .. } = self.workspace;
        if approved.iter().any(|proposal| matches!(proposal.payload, Change::UpdateDoc(_))) {
            for (file, old) in own.iter().filter_map(|(file, _)| Some((&file.path, saved(file)?))) {
                applied
                    .saved
                    .push(backup::save(settings, place.root(), file, file, old)?.one_line());
            }
        }
        let mut intent = Intent { approved, writes: Vec::new() };
        let mut transaction = Transaction::new(lock);
        for (file, text) in &own {
            intent.writes.push(FileWrite::new(&file.path, saved(file), text.as_bytes()));
            transaction.write(&file.path, saved(file), text.as_bytes());
        }
        // If the transaction fails, the intent stays in the database. The next command then
        // compares it with the files, and finds that the approval did not happen.
        intent.record(state)?;
        transaction.commit()?;
        intent.complete(state)?;
        Ok(Applied { files: own.into_iter().map(|(file, _)| file.path).collect(), ..applied })
    }
}
