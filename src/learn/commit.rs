//! The one step of learning that writes, and it writes all of a change or none.
//!
//! The new texts go into a journal first. After a kill, the next command that may write finishes
//! the job from there.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{
    Learner, State,
    editor::{Base, Editor, File, hash},
    in_force,
    proposal::{Proposal, Status},
    refused,
    state::body,
};
use crate::{
    Compiler, Place, Settings,
    diagnostic::{Diagnostic, Result},
    disk::{self, Access, Blob, Folder, Found, Guard},
    place::{LAYER, MANIFEST},
    route::Graph,
    text::{diff::patch, name},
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

impl Learner<'_> {
    pub(super) fn lock(&self) -> Result<Guard> {
        lock(self.place, self.settings, self.state)
    }
}

/// Finishes an approval that was cut short.
pub(crate) fn recover(place: &Place, settings: &Settings, state: &State) -> Result<()> {
    if state.count("SELECT count(*) FROM journal", [])? > 0 {
        lock(place, settings, state)?;
    }
    Ok(())
}

/// Keeps approvals, rejections and imports apart, and finishes what the last holder left.
pub(super) fn lock(place: &Place, settings: &Settings, state: &State) -> Result<Guard> {
    let waiting = || settings.announce(&format!("waiting for another agent-ctx in {place}"));
    let guard = Guard::acquire(place.root(), Access::Write, waiting)
        .map_err(|error| Diagnostic::io("lock", place, &error))?;
    let folder = Folder::open(place.root());
    for journal in state.records::<Journal>("SELECT body FROM journal", [])? {
        journal.finish(&folder, state)?;
    }
    Ok(guard)
}

/// No build or server reads the layer while it is half written.
fn lock_layer(folder: &Folder) -> Result<Guard, Diagnostic> {
    Guard::create(&folder.join(LAYER), || ()).map_err(|error| Diagnostic::io("lock", LAYER, &error))
}

fn write(folder: &Folder, path: &str, bytes: &[u8]) -> Result<(), Diagnostic> {
    disk::rewrite(&folder.join(path), bytes).map_err(|error| Diagnostic::io("write", path, &error))
}

impl Journal {
    /// Writes what its approval had yet to write.
    fn finish(mut self, folder: &Folder, state: &State) -> Result<()> {
        let _layer = lock_layer(folder)?;
        let parents: HashSet<_> = self.files.iter().map(|file| name::parent(&file.0)).collect();
        for parent in parents {
            disk::sweep(&folder.join(parent));
        }
        for (path, base, text) in std::mem::take(&mut self.files) {
            let now = match folder.read(&path) {
                Ok(Found::File(blob)) => Some(hash(Some(&blob.bytes))),
                Ok(Found::Missing) => Some(None),
                Ok(Found::Blocked { .. }) => None,
                Err(error) => return Err(Diagnostic::io("read", &path, &error).into()),
            };
            if now.as_ref() == Some(&base) {
                write(folder, &path, text.as_bytes())?;
            } else if now != Some(hash(Some(text.as_bytes()))) {
                // A file that someone has changed since is theirs. It may lack what was approved,
                // so those proposals stay pending, and show as outdated.
                let is_this = |(file, _): &Base| !file.is_upstream && file.path == path;
                self.approved.retain(|proposal| !proposal.bases.iter().any(is_this));
                continue;
            }
            self.files.push((path, base, text));
        }
        self.close(state)
    }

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
        self.learner.screened(self.load_supposed())
    }

    fn load_supposed(&mut self) -> Result<()> {
        let own = self.changed()?.into_iter().filter(|(file, _)| !file.is_upstream);
        let files: BTreeMap<_, _> = own
            .map(|(file, text)| (file.path, Blob { bytes: text.into(), executable: None }))
            .collect();
        let survey = Compiler::new(self.learner.settings.clone())
            .survey_supposing(self.learner.place, files)?;
        let graph = Graph::new(&in_force(&survey)?, &survey.rising())?;
        if let Some(id) = self.created.keys().filter(|id| graph.node(id).is_none()).min() {
            return Err(refused(
                format!("the new document `{id}` would not be in force in this place"),
                "see `compose.context` in the manifest, and the `defaults` of `opencontext.yaml`",
            ));
        }
        let is_cut = |(id, text): &(&String, &String)| {
            graph.node(id).is_some_and(|node| node.document.body.text != **text)
        };
        if let Some((id, _)) = self.anchored.iter().find(is_cut) {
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
            .map(|(file, text)| patch(&file.path, saved(file).unwrap_or_default(), text))
            .collect();
        if let Some(id) = applied.proposal_ids.first().filter(|_| !upstream.is_empty()) {
            let path = state.path.with_extension("patches").join(format!("{id}.patch"));
            disk::replace(&path, applied.patch.as_bytes(), false)
                .map_err(|error| Diagnostic::io("write", path.display(), &error))?;
            applied.patch_file = Some(path);
            applied.patch =
                self.learner.shown(&applied.patch, upstream.iter().map(|(file, _)| file));
        }

        let folder = Folder::open(place.root());
        let files =
            own.iter().map(|(file, text)| (file.path.clone(), hash(saved(file)), text.clone()));
        let journal = Journal { approved, files: files.collect() };
        let _layer = lock_layer(&folder)?;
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
}
