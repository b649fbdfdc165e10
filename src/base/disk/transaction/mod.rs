//! The one way to change the files of a place or a plain project.
//!
//! 1. The caller takes the [`FolderLock`], reads what it needs, and lists its edits.
//! 2. Every new file is written as a draft in the staging folder. A failure here changes nothing.
//! 3. A record goes there too, from which the next command recovers after a kill.
//! 4. Each file is checked to be still what the caller read, and its draft is renamed over it.
//! 5. The staging folder goes.
//!
//! The record depends on what is written. Sources get a [journal](Transaction::commit), so that they
//! change together or not at all. Artifacts can be generated again, so a
//! [claim](Transaction::commit_artifacts) on them is enough, and they need not be synced to disk.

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

/// What the caller found at a path. If something else is there by now, the edit is not made.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Before<'a> {
    Missing,
    File(&'a [u8]),
    /// Nothing whose bytes could be lost, such as a link or an empty folder.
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
    /// Nothing: removes a file, a link, or a folder that holds only folders.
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
/// It is put in the staging folder before anything changes, under a name that starts with [`CLAIM`].
/// It stays there until a transaction with a claim succeeds, so the next build owns whatever a
/// killed one wrote.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub text: &'a str,
    /// The file that the claim replaces as the last step, and what that file held.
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

    /// An error for each folder that an edit must change and may not.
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
        let staked = self.prepare(|| claim.map(|it| self.staging.stake(it.text)).transpose())?;
        self.make_edits().inspect_err(|_| self.staging.clean_up())?;
        if let Some((staked, claim)) = staked.zip(claim)
            && let Some((path, before)) = claim.becomes
        {
            let after = After::Generated { bytes: claim.text.as_bytes(), executable: false };
            self.check_unchanged(&Edit { path, before, after })?;
            self.staging.move_file(&staked, path)?;
        }
        if claim.is_some() {
            return self.staging.remove_with_claims();
        }
        self.staging.clean_up();
        Ok(())
    }

    /// Writes the drafts and then the `record`. If that fails, nothing of it is left.
    fn prepare<T>(&self, record: impl FnOnce() -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
        if let Some(edit) = self.edits.iter().find(|edit| !is_safe(edit.path)) {
            let message = format!("`{}` is outside the project, or inside `.git`", edit.path);
            return Err(Diagnostic::new(Code::Refused, message).with_hint("name another file"));
        }
        let prepare = || {
            self.staging.create()?;
            // Neighbouring paths keep each thread in folders of its own, which it need not wait for.
            self.edits.par_iter().with_min_len(16).try_for_each_init(
                || None,
                |last_folder, edit| self.staging.write_draft(edit, last_folder),
            )?;
            // Drafting takes most of the time, so this finds nearly every save before any change.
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
        let mut arrivals = Arrivals::new();
        for edit in &self.edits {
            if let Some(tree) = self.staging.tree_of(edit.after) {
                if !self.move_new_folder(&tree, edit, &mut arrivals)? {
                    self.check_unchanged(edit)?;
                    self.staging.move_file(&name::join(&tree, edit.path), edit.path)?;
                }
            } else if let After::Removed = edit.after {
                self.check_unchanged(edit)?;
                remove(self.lock, edit.path)?;
            } else {
                remove_empty_parents(self.lock, edit.path);
                arrivals.retain(|_, has_arrived| *has_arrived);
            }
        }
        Ok(())
    }

    /// Moves the outermost folder above `edit` that the place lacks, with all the drafts in it, in
    /// one rename. Returns whether the edit's file has arrived in that way, now or earlier.
    fn move_new_folder(
        &self,
        tree: &str,
        edit: &Edit<'_>,
        arrivals: &mut Arrivals,
    ) -> Result<bool, Diagnostic> {
        for folder in name::ancestors(edit.path) {
            let draft = name::join(tree, folder);
            if !arrivals.contains_key(&draft) {
                let kind = |path| self.lock.writing(folder, || self.lock.folder().kind(path));
                let has_arrived = match kind(folder)? {
                    None => self.staging.move_folder(&draft, folder)?,
                    // Where letter case is ignored, it may have moved under another spelling.
                    Some(Kind::Folder) => kind(&draft)?.is_none(),
                    Some(_) => return Err(self.changed_meanwhile(folder)),
                };
                arrivals.insert(draft.clone(), has_arrived);
            }
            if arrivals[&draft] {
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

/// For each folder of drafts that was looked at, whether it has moved into place whole.
type Arrivals = HashMap<String, bool>;

/// Whether `path` stays below the locked folder, and out of git's own files.
fn is_safe(path: &str) -> bool {
    path.split('/').all(|part| {
        // Windows sees more than one name in `a\b` and in `C:a`.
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

/// A folder that nobody may write to counts for root too, so that a container acts like a laptop.
#[cfg(unix)]
fn is_writable(folder: &Path) -> bool {
    use rustix::fs::{Access, access};
    access(folder, Access::WRITE_OK).is_ok()
        && fs::metadata(folder).is_ok_and(|found| !found.permissions().readonly())
}

/// Windows has no cheap answer, and its read-only mark on a folder means something else.
#[cfg(not(unix))]
fn is_writable(_: &Path) -> bool {
    true
}
