//! The journal of a change to sources, and recovery from it after a kill.
//!
//! The journal lists each file with its old and new hash. It is never updated: progress is inferred
//! from the files and their drafts. It is kept in the staging folder, so that every command finds
//! it, whichever state directory that command uses.

use std::{collections::BTreeSet, fs};

use serde::{Deserialize, Serialize};

use super::{
    After, Before, Edit, is_safe, remove, remove_empty_parents,
    staging::{AUTHORED, JOURNAL, Staging},
};
use crate::base::{
    diagnostic::{Code, Diagnostic},
    disk::{FolderLock, Found, real_path},
    text::{digest::Digest, name},
};

const VERSION: u32 = 1;
/// The subfolder of the staging folder that holds a copy of each replaced file.
const OLD: &str = "old";

/// Fails if a killed transaction has changed some of its files and not others.
pub(in crate::base::disk) fn refuse_if_half_done(lock: &FolderLock) -> Result<(), Diagnostic> {
    for staging in Staging::leftovers(lock) {
        let Some(journal) = Journal::read(staging)? else { continue };
        let progress = journal.progress()?;
        if progress.iter().any(|file| file.is_done()) && !progress.iter().all(|file| file.is_done())
        {
            return Err(journal.half_done());
        }
    }
    Ok(())
}

/// Finishes or undoes each killed transaction, and removes its staging files except for claims.
///
/// A transaction that had already written a file is finished. It is undone instead if someone has
/// since edited a file that was still to be written, or reverted one that was written.
pub(in crate::base::disk) fn recover(lock: &FolderLock) -> Result<(), Diagnostic> {
    for staging in Staging::leftovers(lock) {
        let Some(journal) = Journal::read(staging)? else {
            staging.clean_up();
            continue;
        };
        let progress = journal.progress()?;
        let has_begun = progress.iter().any(|file| file.is_done());
        if has_begun && !progress.contains(&Progress::Conflicted) {
            journal.finish(&progress)?;
        } else {
            journal.undo()?;
        }
    }
    Ok(())
}

/// How far a transaction got with one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Progress {
    /// The file is unchanged, and its draft is ready.
    Pending,
    Written,
    /// The file was written, and a person has edited it since.
    WrittenAndEdited,
    /// The file must not be written: a person edited it first, or put the old text back.
    Conflicted,
}

impl Progress {
    fn is_done(self) -> bool {
        matches!(self, Self::Written | Self::WrittenAndEdited)
    }
}

/// The journal as it is saved, in JSON.
#[derive(Debug, Serialize, Deserialize)]
struct SavedJournal {
    version: u32,
    files: Vec<JournalEntry>,
}

#[derive(Debug, Serialize, Deserialize)]
struct JournalEntry {
    path: String,
    /// The hash before the change. `None` if the transaction creates the file.
    old: Option<String>,
    /// The hash after the change.
    new: String,
}

fn hash(bytes: &[u8]) -> String {
    Digest::exact(bytes).to_string()
}

pub(super) struct Journal<'a> {
    staging: Staging<'a>,
    record: SavedJournal,
}

impl<'a> Journal<'a> {
    pub fn new(staging: Staging<'a>, edits: &[Edit<'_>]) -> Self {
        let entry = |edit: &Edit<'_>| {
            let (old, new) = match (edit.before, edit.after) {
                (Before::Missing, After::Authored { bytes, .. }) => (None, bytes),
                (Before::File(old), After::Authored { bytes, .. }) => (Some(old), bytes),
                _ => unreachable!("only authored files are committed with a journal"),
            };
            JournalEntry { path: edit.path.to_owned(), old: old.map(hash), new: hash(new) }
        };
        let record = SavedJournal { version: VERSION, files: edits.iter().map(entry).collect() };
        Self { staging, record }
    }

    /// Saves a copy of each file that `edits` replace, and then the journal. All are synced to
    /// disk.
    pub fn save(&self, edits: &[Edit<'_>]) -> Result<(), Diagnostic> {
        let (staging, lock) = (self.staging, self.staging.lock);
        let absolute = |path: &str| lock.folder().join(path);
        for (index, edit) in edits.iter().enumerate() {
            if let Before::File(old) = edit.before {
                lock.writing(edit.path, || {
                    fs::create_dir_all(absolute(&staging.entry(OLD)))?;
                    staging.write_synced(&self.old_copy(index), old, false, Some(edit.path))
                })?;
            }
        }
        let (draft, journal) = (staging.entry("new-journal"), staging.entry(JOURNAL));
        lock.writing(&journal, || {
            staging.write_synced(&draft, &serde_json::to_vec(&self.record)?, false, None)?;
            fs::rename(absolute(&draft), absolute(&journal))
        })?;
        sync_folders(lock, [staging.path(), name::parent(staging.path())]);
        Ok(())
    }

    fn read(staging: Staging<'a>) -> Result<Option<Self>, Diagnostic> {
        let Found::File(blob) = staging.lock.read(&staging.entry(JOURNAL))? else {
            return Ok(None);
        };
        let is_valid = |record: &SavedJournal| {
            let may_write = |file: &JournalEntry| {
                is_safe(&file.path) && !is_an_alias_of_git(staging.lock, &file.path)
            };
            record.version == VERSION && record.files.iter().all(may_write)
        };
        match serde_json::from_slice(&blob.bytes) {
            Ok(record) if is_valid(&record) => Ok(Some(Self { staging, record })),
            _ => Err(damaged(staging)),
        }
    }

    fn draft(&self, file: &JournalEntry) -> String {
        self.staging.entry(&name::join(AUTHORED, &file.path))
    }

    fn old_copy(&self, index: usize) -> String {
        self.staging.entry(&format!("{OLD}/{index}"))
    }

    /// Whether `path` is a regular file with the `expected` hash, or is missing if that is `None`.
    fn holds(&self, path: &str, expected: Option<&str>) -> Result<bool, Diagnostic> {
        Ok(match self.staging.lock.read(path)? {
            Found::File(blob) => expected == Some(&hash(&blob.bytes)),
            Found::Missing => expected.is_none(),
            Found::Blocked { .. } => false,
        })
    }

    fn progress(&self) -> Result<Vec<Progress>, Diagnostic> {
        let of_file = |file: &JournalEntry| {
            if self.holds(&file.path, Some(&file.new))? {
                return Ok(Progress::Written);
            }
            let is_old = self.holds(&file.path, file.old.as_deref())?;
            let has_draft = self.holds(&self.draft(file), Some(&file.new))?;
            Ok(match (is_old, has_draft) {
                (true, true) => Progress::Pending,
                (false, false) => Progress::WrittenAndEdited,
                (true, false) | (false, true) => Progress::Conflicted,
            })
        };
        self.record.files.iter().map(of_file).collect()
    }

    fn finish(&self, progress: &[Progress]) -> Result<(), Diagnostic> {
        for (file, &progress) in self.record.files.iter().zip(progress) {
            if progress == Progress::Pending {
                self.staging.move_file(&self.draft(file), &file.path)?;
            }
        }
        self.close();
        Ok(())
    }

    /// Puts back each file that the transaction wrote and that nobody has edited since.
    pub fn undo(&self) -> Result<(), Diagnostic> {
        let lock = self.staging.lock;
        for (index, file) in self.record.files.iter().enumerate().rev() {
            // If the draft still exists, it was someone else who gave the file the new text.
            if !self.holds(&file.path, Some(&file.new))? || !self.holds(&self.draft(file), None)? {
                continue;
            }
            let copy = self.old_copy(index);
            if file.old.is_none() {
                remove(lock, &file.path)?;
            } else if self.holds(&copy, file.old.as_deref())? {
                self.staging.move_file(&copy, &file.path)?;
            } else {
                return Err(damaged(self.staging));
            }
        }
        for file in self.record.files.iter().filter(|file| file.old.is_none()) {
            if self.holds(&file.path, None)? && self.holds(&self.draft(file), None)? {
                remove_empty_parents(lock, &file.path);
            }
        }
        self.close();
        Ok(())
    }

    /// Syncs the transaction's renames to disk, and then removes the journal.
    pub fn close(&self) {
        let folders = self.record.files.iter().map(|file| name::parent(&file.path));
        sync_folders(self.staging.lock, folders.collect::<BTreeSet<_>>());
        self.staging.clean_up();
    }

    pub fn half_done(&self) -> Diagnostic {
        let message =
            "an agent-ctx command was interrupted, and has written only some of its files";
        let hint = "run that command again, or `agent-ctx build` in a place: either will first finish or undo the interrupted change";
        Diagnostic::new(Code::Interrupted, message)
            .in_file(self.staging.lock.show(self.staging.path()))
            .with_hint(hint)
    }
}

fn damaged(staging: Staging<'_>) -> Diagnostic {
    let folder = staging.lock.show(staging.path());
    let message = "the journal of an interrupted command is damaged, or is from a newer release";
    Diagnostic::new(Code::Interrupted, message)
        .in_file(staging.lock.show(&staging.entry(JOURNAL)))
        .with_hint(format!("review the changed files with `git status`, then delete `{folder}`"))
}

/// Whether `path` enters `.git` under another name, such as `GIT~1` on Windows.
fn is_an_alias_of_git(lock: &FolderLock, path: &str) -> bool {
    name::ancestors(path)
        .chain([path])
        .any(|step| real_path(&lock.folder().join(step)).is_ok_and(|real| real.ends_with(".git")))
}

/// Syncs the entries of `folders` to disk. Errors are ignored: not every system can sync a folder,
/// and only a power cut would show the difference.
fn sync_folders<'p>(lock: &FolderLock, folders: impl IntoIterator<Item = &'p str>) {
    for folder in folders {
        // The trailing dot makes this fail unless the path is a folder. Opening a pipe would block.
        let _ = fs::File::open(lock.folder().join(folder).join(".")).and_then(|it| it.sync_all());
    }
}
