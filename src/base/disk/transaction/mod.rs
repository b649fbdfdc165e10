//! The one way to change the files of a place or a plain project.
//!
//! 1. The caller takes the [`FolderLock`], reads what it needs, and lists its edits.
//! 2. Every new file is written as a draft in the staging folder. A failure here changes nothing.
//! 3. A recovery record is written there too, which the next command uses after a kill.
//! 4. Each file is checked to be still what the caller read, and its draft is renamed over it.
//! 5. The staging folder is removed.
//!
//! The kind of recovery record depends on what is written. Sources get a
//! [journal](Transaction::commit), so that they change together or not at all. Artifacts can be
//! generated again, so a [claim](Transaction::commit_artifacts) that lists them is enough, and they
//! need not be synced to disk.

mod journal;
mod staging;

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Component, Path},
};

use rayon::prelude::*;

use super::{Access, FolderLock, Found, Kind, if_exists};
use crate::base::{
    diagnostic::{Code, Diagnostic, Diagnostics, Result},
    text::name,
};
use journal::Journal;
pub(super) use journal::{recover, refuse_if_half_done};
use staging::Staging;
pub(crate) use staging::{CLAIM, STAGING, STAGING_AT_TOP, has_staging};

/// What the caller read at a path. The edit is refused if the path has changed since.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Before<'a> {
    Missing,
    File(&'a [u8]),
    /// Skips the check, for something with no content to lose, such as a link or an empty folder.
    Unchecked,
}

impl<'a> From<Option<&'a [u8]>> for Before<'a> {
    fn from(bytes: Option<&'a [u8]>) -> Self {
        bytes.map_or(Self::Missing, Self::File)
    }
}

/// What an edit leaves at its path.
#[derive(Debug, Clone, Copy)]
pub(crate) enum After<'a> {
    /// A file that holds people's work. It is synced to disk before it is renamed, and it keeps the
    /// permissions of the file that it replaces.
    Authored { bytes: &'a [u8], executable: bool },
    /// A file that can be generated again.
    Generated { bytes: &'a [u8], executable: bool },
    /// A symbolic link to this file.
    Link(&'a Path),
    /// Removes a file, a link, or a folder that holds only folders.
    Removed,
    /// Leaves the path alone, and removes the empty folders above it.
    WithoutEmptyParents,
}

impl<'a> After<'a> {
    fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Authored { bytes, .. } | Self::Generated { bytes, .. } => Some(bytes),
            Self::Link(_) | Self::Removed | Self::WithoutEmptyParents => None,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Edit<'a> {
    /// Relative to the locked folder, with `/` between its parts.
    pub path: &'a str,
    pub before: Before<'a>,
    pub after: After<'a>,
}

/// A list of the artifacts that a transaction is about to write, in the caller's own format.
///
/// The claim is saved in the staging folder before anything changes, under a name that starts with
/// [`CLAIM`]. It stays there until a transaction with a claim succeeds, so the next build owns
/// whatever a killed one wrote.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub text: &'a str,
    /// The path that the claim is renamed to as the last step, and what the caller read there.
    pub becomes: Option<(&'a str, Before<'a>)>,
}

/// Edits to a locked folder, which are made in the order in which they are added.
#[derive(Debug)]
#[must_use]
pub(crate) struct Transaction<'a> {
    lock: &'a FolderLock,
    staging: Staging<'a>,
    edits: Vec<Edit<'a>>,
}

impl<'a> Transaction<'a> {
    pub fn new(lock: &'a FolderLock) -> Self {
        assert_eq!(lock.access(), Access::Write, "a transaction needs the lock for writing");
        Self { lock, staging: Staging::choose(lock), edits: Vec::new() }
    }

    pub fn push(&mut self, edit: Edit<'a>) {
        self.edits.push(edit);
    }

    /// Adds a file that holds people's work. `old` is what the caller read there, if anything.
    pub fn write(&mut self, path: &'a str, old: Option<&'a [u8]>, bytes: &'a [u8]) {
        let after = After::Authored { bytes, executable: false };
        self.push(Edit { path, before: old.into(), after });
    }

    /// Returns an error for each read-only folder that the edits would have to change.
    pub fn read_only_folders(&self) -> Vec<Diagnostic> {
        let folder = self.lock.folder();
        let (mut exists, mut checked, mut errors) = (HashMap::new(), BTreeSet::new(), Vec::new());
        let edits =
            self.edits.iter().filter(|edit| !matches!(edit.after, After::WithoutEmptyParents));
        for path in edits.map(|edit| edit.path).chain([self.staging.path()]) {
            // The deepest folder that exists is the one that gains or loses an entry.
            let existing = name::ancestors(path).take_while(|&above| {
                *exists
                    .entry(above)
                    .or_insert_with(|| matches!(folder.kind(above), Ok(Some(Kind::Folder))))
            });
            let deepest = existing.last().unwrap_or_default();
            if checked.insert(deepest) && !is_writable(&folder.join(deepest)) {
                let shown = self.lock.show(deepest);
                let message =
                    format!("the folder `{shown}` is read-only, and `{path}` must change");
                let error = Diagnostic::new(Code::ReadOnly, message).in_file(shown);
                errors.push(error.with_hint("make it writable"));
            }
        }
        errors
    }

    /// Writes sources: all of them or none. Every edit must be [`After::Authored`].
    ///
    /// After an error nothing has changed, unless the files could not be put back either. A second
    /// error then says so, and the next writer recovers as after a kill.
    pub fn commit(mut self) -> Result<()> {
        self.edits.retain(|edit| match edit.before {
            Before::File(old) => edit.after.bytes() != Some(old),
            Before::Missing | Before::Unchecked => true,
        });
        if self.edits.is_empty() {
            return Ok(());
        }
        let mut found = Diagnostics::default();
        found.extend(self.read_only_folders());
        found.checkpoint()?;

        let journal = Journal::new(self.staging, &self.edits);
        self.prepare(|| journal.save(&self.edits))?;
        if let Err(error) = self.make_edits() {
            found.push(error);
            if journal.undo().is_err() {
                found.push(journal.half_done());
            }
        } else {
            journal.close();
        }
        found.checkpoint()
    }

    /// Writes artifacts. After an error or a kill each file is whole, and either old or new.
    pub fn commit_artifacts(self, claim: Option<Claim<'_>>) -> Result<(), Diagnostic> {
        let claim_path =
            self.prepare(|| claim.map(|it| self.staging.add_claim(it.text)).transpose())?;
        self.make_edits().inspect_err(|_| self.staging.clean_up())?;
        if let Some((claim_path, claim)) = claim_path.zip(claim)
            && let Some((path, before)) = claim.becomes
        {
            let after = After::Generated { bytes: claim.text.as_bytes(), executable: false };
            self.check_unchanged(&Edit { path, before, after })?;
            self.staging.move_file(&claim_path, path)?;
        }
        if claim.is_some() {
            return self.staging.remove_with_claims();
        }
        self.staging.clean_up();
        Ok(())
    }

    /// Writes the drafts, and then calls `record` to save the recovery record. Cleans up on
    /// failure.
    fn prepare<T>(&self, record: impl FnOnce() -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
        if let Some(edit) = self.edits.iter().find(|edit| !is_safe(edit.path)) {
            let message = format!("`{}` is outside the project, or inside `.git`", edit.path);
            return Err(Diagnostic::new(Code::Refused, message).with_hint("name another file"));
        }
        let prepare = || {
            self.staging.create()?;
            // Each thread gets a run of neighbouring paths, so threads rarely contend for a folder.
            self.edits.par_iter().with_min_len(16).try_for_each_init(
                || None,
                |last_folder, edit| self.staging.write_draft(edit, last_folder),
            )?;
            // Writing the drafts takes most of the time, so checking now catches nearly every
            // concurrent save before any file has changed.
            for edit in &self.edits {
                if let (Before::File(_), After::Authored { .. }) = (edit.before, edit.after) {
                    self.check_unchanged(edit)?;
                }
            }
            record()
        };
        prepare().inspect_err(|_| self.staging.clean_up())
    }

    fn make_edits(&self) -> Result<(), Diagnostic> {
        let mut moved_folders = MovedFolders::new();
        for edit in &self.edits {
            if let Some(tree) = self.staging.tree_of(edit.after) {
                if !self.move_new_folder(&tree, edit, &mut moved_folders)? {
                    self.check_unchanged(edit)?;
                    self.staging.move_file(&name::join(&tree, edit.path), edit.path)?;
                }
            } else if let After::Removed = edit.after {
                self.check_unchanged(edit)?;
                remove(self.lock, edit.path)?;
            } else {
                remove_empty_parents(self.lock, edit.path);
                moved_folders.retain(|_, has_moved| *has_moved);
            }
        }
        Ok(())
    }

    /// If a parent folder of `edit` does not exist yet, moves the outermost such folder into place
    /// with all its drafts, in one rename. Returns whether the edit's file has been moved that way,
    /// by this call or an earlier one.
    fn move_new_folder(
        &self,
        tree: &str,
        edit: &Edit<'_>,
        moved_folders: &mut MovedFolders,
    ) -> Result<bool, Diagnostic> {
        for folder in name::ancestors(edit.path) {
            let draft = name::join(tree, folder);
            if !moved_folders.contains_key(&draft) {
                let kind = |path| self.lock.writing(folder, || self.lock.folder().kind(path));
                let has_moved = match kind(folder)? {
                    None => self.staging.move_folder(&draft, folder)?,
                    // On a case-insensitive file system, the draft folder may already have been
                    // moved under another spelling.
                    Some(Kind::Folder) => kind(&draft)?.is_none(),
                    Some(_) => return Err(self.changed_meanwhile(folder)),
                };
                moved_folders.insert(draft.clone(), has_moved);
            }
            if moved_folders[&draft] {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Fails if `edit` would replace something that the caller has not seen.
    fn check_unchanged(&self, edit: &Edit<'_>) -> Result<(), Diagnostic> {
        let expected = match edit.before {
            Before::Unchecked => return Ok(()),
            Before::Missing => None,
            Before::File(bytes) => Some(bytes),
        };
        let found = self.lock.read(edit.path)?;
        let now = match &found {
            Found::File(blob) => Some(blob.bytes.as_slice()),
            Found::Missing => None,
            Found::Blocked { at, .. } => return Err(self.changed_meanwhile(at)),
        };
        if now == expected || now == edit.after.bytes() {
            return Ok(());
        }
        Err(self.changed_meanwhile(edit.path))
    }

    fn changed_meanwhile(&self, path: &str) -> Diagnostic {
        let message = format!("`{path}` changed while this command ran, and is left as it is");
        Diagnostic::new(Code::Outdated, message)
            .in_file(self.lock.show(path))
            .with_hint("run the command again")
    }
}

/// For each folder of drafts checked so far, whether it was moved into place as a whole.
type MovedFolders = HashMap<String, bool>;

/// Whether `path` stays below the locked folder, and out of git's own files.
fn is_safe(path: &str) -> bool {
    path.split('/').all(|part| {
        // On Windows, `a\b` and `C:a` each have more than one path component.
        let is_one_name = Path::new(part).components().eq([Component::Normal(part.as_ref())]);
        is_one_name && !part.eq_ignore_ascii_case(".git")
    })
}

/// Removes a file, a link, or a folder that holds nothing but folders.
fn remove(lock: &FolderLock, path: &str) -> Result<(), Diagnostic> {
    let target = lock.folder().join(path);
    let remove = || match lock.folder().kind(path)? {
        None => Ok(()),
        Some(Kind::Folder) => {
            let mut deepest_first = lock.folder().walk(path)?.into_iter().rev();
            deepest_first.try_for_each(|(folder, _)| fs::remove_dir(lock.folder().join(&folder)))
        }
        // Windows removes a link to a folder as a folder.
        Some(Kind::Link) => fs::remove_file(&target).or_else(|_| fs::remove_dir(&target)),
        Some(_) => fs::remove_file(&target),
    };
    remove().map_err(|error| Diagnostic::io("remove", lock.show(path), &error))
}

fn remove_empty_parents(lock: &FolderLock, path: &str) {
    for folder in name::ancestors(path).rev() {
        if if_exists(fs::remove_dir(lock.folder().join(folder))).is_err() {
            break;
        }
    }
}

/// Whether `folder` is writable. One with no write permission bits counts as read-only even for
/// root, so that a container behaves like a laptop.
#[cfg(unix)]
fn is_writable(folder: &Path) -> bool {
    use rustix::fs::{Access, access};
    access(folder, Access::WRITE_OK).is_ok()
        && fs::metadata(folder).is_ok_and(|found| !found.permissions().readonly())
}

/// Windows has no cheap check, and its read-only attribute on a folder means something else.
#[cfg(not(unix))]
fn is_writable(_: &Path) -> bool {
    true
}
