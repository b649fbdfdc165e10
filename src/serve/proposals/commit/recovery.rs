//! Keeps the state database in step with the files, when an approval is killed between the two.
//!
//! An approval notes its intent in the database, commits its transaction, and then marks its
//! proposals approved. The place recovers its own files. The next command that finds the note looks
//! at them to learn whether the approval happened.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{
    base::{
        diagnostic::{Diagnostic, Result},
        disk::{self, Access, FolderLock, Found, Transaction},
        settings::Settings,
        text::name,
    },
    layers::place::Place,
    serve::proposals::{
        State,
        editor::{Base, hash},
        proposal::{Proposal, Status},
        state::body,
    },
};

/// Recovers from a command that was killed, if there was one.
pub(crate) fn recover(place: &Place, settings: &Settings, state: &State) -> Result<()> {
    if state.count("SELECT count(*) FROM journal", [])? > 0 || disk::has_staging(place.root()) {
        lock(place, settings, state)?;
    }
    Ok(())
}

/// Locks the place for writing, and settles any approval that was killed.
pub(crate) fn lock(place: &Place, settings: &Settings, state: &State) -> Result<FolderLock> {
    let lock = place.lock(Access::Write, settings)?;
    for row in state.records("SELECT body FROM journal", [])? {
        let outcome = match row {
            Row::Intent(intent) if intent.has_happened(&lock)? => intent,
            Row::Intent(_) => Intent::default(),
            Row::Texts(texts) => texts.finish(&lock)?,
        };
        outcome.fulfil(state)?;
    }
    Ok(lock)
}

/// A row of the table `journal`.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Row {
    Intent(Intent),
    Texts(Texts),
}

/// What an approval is about to do.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Intent {
    pub approved: Vec<Proposal>,
    pub writes: Vec<Write>,
}

/// A file with its hash before and after an approval. A file that is missing has none.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Write {
    path: String,
    old: Option<String>,
    new: Option<String>,
}

impl Write {
    pub fn new(path: &str, old: Option<&[u8]>, new: &[u8]) -> Self {
        Self { path: path.to_owned(), old: hash(old), new: hash(Some(new)) }
    }
}

impl Intent {
    pub fn note(&self, state: &State) -> Result<()> {
        state.execute("INSERT INTO journal (body) VALUES (?1)", [body(self)]).map(drop)
    }

    /// Whether the transaction went through. A file that was edited since tells nothing.
    fn has_happened(&self, lock: &FolderLock) -> Result<bool> {
        let mut any_is_new = self.writes.is_empty();
        for write in &self.writes {
            let now = match read(lock, &write.path)? {
                Found::File(blob) => hash(Some(&blob.bytes)),
                Found::Missing => None,
                Found::Blocked { .. } => continue,
            };
            if now == write.old {
                return Ok(false);
            }
            any_is_new |= now == write.new;
        }
        Ok(any_is_new)
    }

    /// Marks its proposals approved, has the others follow what is now in the files, and removes
    /// the note.
    pub fn fulfil(&self, state: &State) -> Result<()> {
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
                    let is_replaced =
                        |write: &&Write| write.path == file.path && write.old == *base;
                    if let Some(write) = self.writes.iter().find(is_replaced) {
                        base.clone_from(&write.new);
                        follows = true;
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

/// The row of a killed approval of release 0.1.0, which kept the new texts in the database.
#[derive(Debug, Deserialize)]
struct Texts {
    approved: Vec<Proposal>,
    /// Each path, with the hash that it had and its new text.
    files: Vec<(String, Option<String>, String)>,
}

impl Texts {
    /// Writes the files that are still as they were, and returns what has then been done.
    fn finish(self, lock: &FolderLock) -> Result<Intent> {
        let folders: HashSet<_> = self.files.iter().map(|(path, ..)| name::parent(path)).collect();
        for folder in folders {
            disk::remove_abandoned_drafts(&lock.folder().join(folder));
        }
        let found = self.files.iter().map(|(path, ..)| read(lock, path));
        let found = found.collect::<Result<Vec<_>, _>>()?;

        let mut done = Intent { approved: self.approved, writes: Vec::new() };
        let mut transaction = Transaction::new(lock);
        for ((path, old, text), found) in self.files.iter().zip(&found) {
            let new = hash(Some(text.as_bytes()));
            match found {
                Found::Missing if old.is_none() => transaction.write(path, None, text.as_bytes()),
                Found::File(blob) if hash(Some(&blob.bytes)) == *old => {
                    transaction.write(path, Some(&blob.bytes), text.as_bytes());
                }
                Found::File(blob) if hash(Some(&blob.bytes)) == new => {}
                // A file that someone has changed since is theirs. It may lack what was approved,
                // so those proposals stay pending, and show as outdated.
                _ => {
                    let is_this = |(file, _): &Base| !file.is_upstream && file.path == *path;
                    done.approved.retain(|proposal| !proposal.bases.iter().any(is_this));
                    continue;
                }
            }
            done.writes.push(Write { path: path.clone(), old: old.clone(), new });
        }
        transaction.commit()?;
        Ok(done)
    }
}

fn read(lock: &FolderLock, path: &str) -> Result<Found, Diagnostic> {
    lock.folder().read(path).map_err(|error| Diagnostic::io("read", path, &error))
}
