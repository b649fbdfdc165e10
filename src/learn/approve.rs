//! Approval: the one step of learning that writes, and it writes all of a change or none.
//!
//! The new texts go into a journal first. After a kill, the next command that may write finishes
//! the job from there.

use std::{collections::BTreeMap, fs, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Learner, State,
    change::Change,
    editor::{Editor, File, hash},
    in_force, not_found,
    proposal::{Proposal, Status},
    refused,
    state::body,
    told,
};
use crate::{
    Compiler, Place, Settings,
    diagnostic::{Code, Diagnostic, Result},
    disk::{self, Access, Blob, Folder, Found, Guard},
    place::{LAYER, MANIFEST},
    route::Graph,
    text::{diff, name},
};

/// What an approval did.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Applied {
    pub proposal_ids: Vec<String>,
    /// The files of the place that it wrote.
    pub files: Vec<String>,
    /// The file that holds what the org's source has to get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_file: Option<PathBuf>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub patch: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct Journal {
    approved: Vec<Proposal>,
    /// Each with the hash that it had, and its new text.
    files: Vec<(String, Option<String>, String)>,
}

/// Keeps approvals, rejections and imports apart.
pub(super) fn lock(place: &Place, settings: &Settings) -> Result<Guard> {
    let waiting = || settings.announce(&format!("waiting for another agent-ctx in {place}"));
    Ok(Guard::acquire(place.root(), Access::Write, waiting)
        .map_err(|error| Diagnostic::io("lock", place, &error))?)
}

/// Finishes an approval that was cut short.
pub(crate) fn recover(place: &Place, settings: &Settings, state: &State) -> Result<()> {
    if state.count("SELECT count(*) FROM journal", [])? == 0 {
        return Ok(());
    }
    let _guard = lock(place, settings)?;
    let folder = Folder::open(place.root());
    for journal in state.records::<Journal>("SELECT body FROM journal", [])? {
        for (path, base, text) in &journal.files {
            disk::sweep(&folder.join(name::parent(path)));
            // A file that someone has changed since is theirs.
            let is_waiting = match folder.read(path) {
                Ok(Found::File(blob)) => hash(Some(&blob.bytes)) == *base,
                found => base.is_none() && matches!(found, Ok(Found::Missing)),
            };
            if is_waiting {
                write(&folder, path, text.as_bytes())?;
            }
        }
        journal.close(state)?;
    }
    Ok(())
}

/// The file keeps its permissions.
fn write(folder: &Folder, path: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
    let (file, failed) = (folder.join(path), |error| Diagnostic::io("write", path, &error));
    let permissions = file.metadata().map(|found| found.permissions()).ok();
    disk::replace(&file, bytes, true).map_err(failed)?;
    permissions
        .map_or(Ok(()), |permissions| fs::set_permissions(&file, permissions))
        .map_err(failed)
}

impl Journal {
    /// Marks its proposals approved, and has the others follow what is now in the files.
    fn close(&self, state: &State) -> Result<()> {
        state.atomically(|| {
            for proposal in &self.approved {
                state.save_proposal(&proposal.clone().resolved(Status::Approved, None))?;
            }
            // Two new texts for one document exclude each other. All else adds up.
            let is_rival = |other: &Proposal| {
                other.payload.rewrites().is_some_and(|id| {
                    self.approved.iter().any(|ours| ours.payload.rewrites() == Some(id))
                })
            };
            for mut other in
                state.proposals(Some(Status::Pending))?.into_iter().filter(|other| !is_rival(other))
            {
                let mut follows = false;
                for (file, base) in other.bases.iter_mut().filter(|(file, _)| !file.is_upstream) {
                    if let Some((.., text)) =
                        self.files.iter().find(|(path, old, _)| *path == file.path && old == base)
                    {
                        (*base, follows) = (hash(Some(text.as_bytes())), true);
                    }
                }
                if follows {
                    state.save_proposal(&other)?;
                }
            }
            state.execute("DELETE FROM journal", []).map(drop)
        })
    }
}

impl Editor<'_> {
    /// The files that differ from the disk, with their new texts. A new manifest comes last.
    pub(super) fn changed(&mut self) -> Result<Vec<(File, String)>> {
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

    /// Loads the place as it would be, and checks that its routes are then the ones meant.
    pub(super) fn try_out(&mut self) -> Result<()> {
        let own = self.changed()?.into_iter().filter(|(file, _)| !file.is_upstream);
        let files: BTreeMap<_, _> = own
            .map(|(file, text)| (file.path, Blob { bytes: text.into(), executable: None }))
            .collect();
        let survey = Compiler::new(self.learner.settings.clone())
            .survey_supposing(self.learner.place, files)?;
        let graph = Graph::new(&in_force(&survey)?, &survey.rising())?;
        let links: std::collections::HashSet<_> =
            graph.edges.iter().map(|edge| &edge.link).collect();
        let overruled = self
            .added
            .iter()
            .filter(|link| !links.contains(link))
            .chain(self.removed.iter().filter(|link| links.contains(link)))
            .min_by_key(|link| link.id());
        overruled.map_or(Ok(()), |link| {
            Err(refused(
                format!("another layer overrules the change to the route {link}"),
                "make this change in that layer",
            ))
        })
    }

    /// Writes the files. The caller holds the lock.
    pub(super) fn commit(mut self, approved: Vec<Proposal>) -> Result<Applied> {
        self.try_out()?;
        let Learner { place, state, .. } = self.learner;
        let (upstream, own): (Vec<_>, Vec<_>) =
            self.changed()?.into_iter().partition(|(file, _)| file.is_upstream);
        let saved = |file: &File| self.files[file].saved.as_deref();
        let mut applied = Applied {
            proposal_ids: approved.iter().map(|proposal| proposal.id.clone()).collect(),
            ..Applied::default()
        };
        applied.patch = upstream
            .iter()
            .map(|(file, text)| diff::unified(&file.path, saved(file), Some(text.as_bytes())))
            .collect();
        if let Some(id) = applied.proposal_ids.first().filter(|_| !upstream.is_empty()) {
            let path = state.path.with_extension("patches").join(format!("{id}.patch"));
            disk::replace(&path, applied.patch.as_bytes(), false)
                .map_err(|error| Diagnostic::io("write", path.display(), &error))?;
            applied.patch_file = Some(path);
        }

        let folder = Folder::open(place.root());
        let files =
            own.iter().map(|(file, text)| (file.path.clone(), hash(saved(file)), text.clone()));
        let journal = Journal { approved, files: files.collect() };
        // No build or server reads the layer while it is half written.
        let _layer = Guard::create(&folder.join(LAYER), || ())
            .map_err(|error| Diagnostic::io("lock", LAYER, &error))?;
        state.execute("INSERT INTO journal (body) VALUES (?1)", [body(&journal)])?;
        for (done, (file, text)) in own.iter().enumerate() {
            if let Err(error) = write(&folder, &file.path, text.as_bytes()) {
                // If even this fails, the journal stays, and the approval is finished later.
                for (file, _) in &own[..done] {
                    match saved(file) {
                        Some(bytes) => write(&folder, &file.path, bytes)?,
                        None => fs::remove_file(folder.join(&file.path))
                            .map_err(|error| Diagnostic::io("remove", &file.path, &error))?,
                    }
                }
                state.execute("DELETE FROM journal", [])?;
                return Err(error.into());
            }
        }
        journal.close(state)?;
        Ok(Applied { files: own.into_iter().map(|(file, _)| file.path).collect(), ..applied })
    }

    fn take(&mut self, proposal: &Proposal) -> Result<()> {
        if let Some(file) = self.learner.outdated(proposal) {
            let error = Diagnostic::new(
                Code::Outdated,
                format!("the base of the proposal `{}` has changed", proposal.id),
            )
            .in_file(file);
            return Err(error.with_hint("`agent-ctx proposals process` proposes a route anew; a text has to be observed or imported again").into());
        }
        self.apply(&proposal.payload)
    }
}

impl Learner<'_> {
    pub fn approve(&self, id: &str, modifications: &Map<String, Value>) -> Result<Applied> {
        let _guard = lock(self.place, self.settings)?;
        let mut proposal = self.proposal(id)?.pending()?;
        if let Some(bundle) = &proposal.bundle_id {
            return Err(refused(
                format!("the proposal `{}` is part of the bundle `{bundle}`", proposal.id),
                "approve the bundle, after rejecting the members that you do not want",
            ));
        }
        proposal.payload = proposal.payload.modified(modifications)?;
        if let Some(id) =
            self.subjects(&proposal.payload).iter().find(|id| self.hidden.contains(id.as_str()))
        {
            return Err(not_found("document", id, "name one that is in force"));
        }
        let mut editor = self.editor();
        editor.take(&proposal)?;
        proposal.diff = editor.checkpoint()?.1;
        editor.commit(vec![proposal])
    }

    /// The pending members of a bundle, with those that create before those that use.
    pub fn members(&self, bundle: &str) -> Result<Vec<Proposal>> {
        let mut members = self.state.proposals(Some(Status::Pending))?;
        members.retain(|proposal| proposal.bundle_id.as_deref() == Some(bundle));
        members.sort_by_key(|proposal| {
            !matches!(proposal.payload, Change::NewDoc(_) | Change::UpdateDoc(_))
        });
        if members.is_empty() || members.iter().any(|member| self.proposal(&member.id).is_err()) {
            return Err(not_found(
                "pending bundle",
                bundle,
                "`agent-ctx proposals list` shows the ids",
            ));
        }
        Ok(members)
    }

    pub fn approve_bundle(&self, bundle: &str) -> Result<Applied> {
        let _guard = lock(self.place, self.settings)?;
        let (members, mut editor) = (self.members(bundle)?, self.editor());
        members.iter().try_for_each(|member| editor.take(member))?;
        editor.commit(members)
    }

    /// All that an approval of the bundle would do, but for the writing.
    pub fn preflight(&self, bundle: &str) -> Result<Value> {
        let (members, mut editor) = (self.members(bundle)?, self.editor());
        let leaf = |member: &Proposal| {
            let mut leaf = json!({ "proposal_id": member.id, "proposal_type": member.payload.name(), "ok": true });
            if let Err(error) = editor.take(member) {
                (leaf["ok"], leaf["error"]) = (false.into(), told(&error).into());
            }
            leaf
        };
        let leaves: Vec<_> = members.iter().map(leaf).collect();
        let ids: Vec<_> = members.iter().map(|member| &member.id).collect();
        let mut report = json!({ "ok": leaves.iter().all(|leaf| leaf["ok"] == true), "ordered_proposal_ids": ids, "leaves": leaves });
        if let Err(error) = editor.try_out() {
            (report["ok"], report["ordering_error"]) = (false.into(), told(&error).into());
        }
        Ok(report)
    }
}
