//! Keeps the state database in step with the files, when an approval is killed between the two.
//!
//! An approval records its intent in the database, commits its file transaction, and then marks its
//! proposals approved. Taking the place's lock finishes or undoes an interrupted transaction. The
//! next command that finds an intent then checks the files to learn whether the approval happened.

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
        proposal::{Proposal, ProposalStatus},
        state::to_json,
    },
};

/// Selects the rows of the journal that one worktree wrote. Only its own files can settle them.
const OF_WORKTREE: &str = "FROM journal WHERE coalesce(body ->> 'worktree', '') = ?1";

/// Recovers from a command that was killed, if there was one.
pub(crate) fn recover(place: &Place, settings: &Settings, state: &State) -> Result<()> {
    if state.count(&format!("SELECT count(*) {OF_WORKTREE}"), [&state.worktree])? > 0
        || disk::has_staging(place.root())
    {
        lock(place, settings, state)?;
    }
    Ok(())
}

/// Locks the place for writing, and brings the database up to date with any killed approval.
pub(crate) fn lock(place: &Place, settings: &Settings, state: &State) -> Result<FolderLock> {
    let lock = place.lock(Access::Write, settings)?;
    for row in state.records(&format!("SELECT body {OF_WORKTREE}"), [&state.worktree])? {
        let outcome = match row {
            JournalRow::Intent(intent) if intent.has_happened(&lock)? => intent,
            JournalRow::Intent(_) => Intent::default(),
            JournalRow::LegacyIntent(texts) => texts.finish(&lock)?,
        };
        outcome.complete(state)?;
    }
    Ok(lock)
}

/// A row of the table `journal`.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum JournalRow {
    Intent(Intent),
    LegacyIntent(LegacyIntent),
}

/// What an approval is about to do.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Intent {
    pub approved: Vec<Proposal>,
    pub writes: Vec<FileWrite>,
}

/// A file with its hash before and after an approval. A file that is missing has none.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FileWrite {
    path: String,
    old: Option<String>,
    new: Option<String>,
}

impl FileWrite {
    pub fn new(path: &str, old: Option<&[u8]>, new: &[u8]) -> Self {
        Self { path: path.to_owned(), old: hash(old), new: hash(Some(new)) }
    }
}

impl Intent {
    pub fn record(&self, state: &State) -> Result<()> {
        let statement = "INSERT INTO journal (body) VALUES (json_set(?1, '$.worktree', ?2))";
        state.execute(statement, [&to_json(self), &state.worktree]).map(drop)
    }

    /// Whether the transaction went through. A file that someone has edited since has neither hash,
    /// and is no evidence either way.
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

    /// Marks the proposals approved, and removes the intent. Other pending proposals are rebased
    /// onto the new files, so that this approval does not make them outdated.
    pub fn complete(&self, state: &State) -> Result<()> {
        state.atomically(|| {
            for proposal in &self.approved {
                state.save_proposal(&proposal.clone().resolved(ProposalStatus::Approved, None))?;
            }
            // Two new texts for one document conflict, so the other one must become outdated.
            let conflicts = |other: &Proposal| {
                other.payload.rewritten_document().is_some_and(|id| {
                    self.approved.iter().any(|ours| ours.payload.rewritten_document() == Some(id))
                })
            };
            for mut other in state
                .proposals(Some(ProposalStatus::Pending))?
                .into_iter()
                .filter(|other| !conflicts(other))
            {
                let mut is_rebased = false;
                for (file, base) in other.bases.iter_mut().filter(|(file, _)| !file.is_upstream) {
                    let is_replaced =
                        |write: &&FileWrite| write.path == file.path && write.old == *base;
                    if let Some(write) = self.writes.iter().find(is_replaced) {
                        base.clone_from(&write.new);
                        is_rebased = true;
                    }
                }
                if is_rebased {
                    state.save_proposal(&other)?;
                }
            }
            state.execute(&format!("DELETE {OF_WORKTREE}"), [&state.worktree]).map(drop)
        })
    }
}

/// The row of a killed approval of release 0.1.0, which kept the new texts in the database.
#[derive(Debug, Deserialize)]
struct LegacyIntent {
    approved: Vec<Proposal>,
    /// Each file as its path, its old hash and its new text.
    files: Vec<(String, Option<String>, String)>,
}

impl LegacyIntent {
    /// Writes each file that still has its old hash, and returns the part of the intent that is now
    /// fulfilled.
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
                // Someone has edited the file since, so it is left alone. It may lack the approved
                // change, so its proposals stay pending and show as outdated.
                _ => {
                    let is_this = |(file, _): &Base| !file.is_upstream && file.path == *path;
                    done.approved.retain(|proposal| !proposal.bases.iter().any(is_this));
                    continue;
                }
            }
            done.writes.push(FileWrite { path: path.clone(), old: old.clone(), new });
        }
        transaction.commit()?;
        Ok(done)
    }
}

fn read(lock: &FolderLock, path: &str) -> Result<Found, Diagnostic> {
    lock.folder().read(path).map_err(|error| Diagnostic::io("read", path, &error))
}
