//! The staging folder, where a transaction prepares its files. It exists only while a transaction
//! runs, or after one was killed.
//!
//! ```text
//! claim-0            the artifacts that a build is about to write
//! journal            the sources that are about to change
//! authored/<path>    the drafts of files that hold people's work
//! generated/<path>   all other drafts
//! old/<number>       a copy of each source that the journal replaces
//! copying            the path of a file that is being copied to another file system
//! ```
//!
//! A cloned repository may contain a staging folder, so its contents are untrusted input.

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{After, Before, Edit, is_safe};
use crate::base::{
    diagnostic::{Code, Diagnostic},
    disk::{Folder, FolderLock, Found, Kind, if_exists},
    text::name,
};

/// The staging folder of a place.
pub(crate) const STAGING: &str = ".agent/.staging";
/// The staging folder of a root that has no `.agent/`.
pub(crate) const STAGING_AT_TOP: &str = ".agent.staging";
/// The file name prefix of a claim. A number follows.
pub(crate) const CLAIM: &str = "claim-";

pub(super) const JOURNAL: &str = "journal";
pub(super) const AUTHORED: &str = "authored";
const GENERATED: &str = "generated";
const COPYING: &str = "copying";
/// The name of a draft that is copied beside its target, when that is on another file system.
const SIBLING: &str = ".agent-ctx-draft";

/// Whether a transaction is running in `root`, or was killed there.
pub(crate) fn has_staging(root: &Path) -> bool {
    [STAGING, STAGING_AT_TOP].iter().any(|path| root.join(path).is_dir())
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Staging<'a> {
    pub lock: &'a FolderLock,
    path: &'static str,
}

impl<'a> Staging<'a> {
    /// The staging folder for a new transaction.
    pub fn choose(lock: &'a FolderLock) -> Self {
        let has_layer = is_folder(lock.folder(), name::parent(STAGING));
        Self { lock, path: if has_layer { STAGING } else { STAGING_AT_TOP } }
    }

    /// The staging folders that killed transactions have left.
    pub fn leftovers(lock: &'a FolderLock) -> impl Iterator<Item = Self> {
        let paths = [STAGING_AT_TOP, STAGING].into_iter();
        paths.filter(|path| is_folder(lock.folder(), path)).map(move |path| Self { lock, path })
    }

    pub fn path(self) -> &'static str {
        self.path
    }

    /// The path of `entry` in the staging folder, relative to the locked folder.
    pub fn entry(self, entry: &str) -> String {
        name::join(self.path, entry)
    }

    fn absolute(self, path: &str) -> PathBuf {
        self.lock.folder().join(path)
    }

    /// The folder in which an edit has its draft, if it has one.
    ///
    /// Authored files have a separate tree, so that moving a whole generated folder into place
    /// cannot move one of them early.
    pub fn tree_of(self, after: After<'_>) -> Option<String> {
        match after {
            After::Authored { .. } => Some(self.entry(AUTHORED)),
            After::Generated { .. } | After::Link(_) => Some(self.entry(GENERATED)),
            After::Removed | After::WithoutEmptyParents => None,
        }
    }

    /// Makes sure that the folder exists, and holds nothing but claims.
    pub fn create(self) -> Result<(), Diagnostic> {
        let (lock, path) = (self.lock, self.path);
        match lock.writing(path, || lock.folder().kind(path))? {
            None => lock.writing(path, || fs::create_dir(self.absolute(path))),
            Some(Kind::Folder) => lock.writing(path, || self.remove_all_but_claims()),
            Some(_) => {
                let message = format!("`{path}` is a file or a symbolic link");
                let error = Diagnostic::new(Code::InTheWay, message).in_file(lock.show(path));
                Err(error.with_hint(
                    "move it elsewhere: agent-ctx needs this path for its staging folder",
                ))
            }
        }
    }

    /// Writes the draft of `edit`, if it has one. `last_folder` is the folder that this thread
    /// created last, which avoids creating it again.
    pub fn write_draft(
        self,
        edit: &Edit<'_>,
        last_folder: &mut Option<String>,
    ) -> Result<(), Diagnostic> {
        let Some(tree) = self.tree_of(edit.after) else { return Ok(()) };
        let draft = name::join(&tree, edit.path);
        self.lock.writing(edit.path, || {
            let folder = name::parent(&draft);
            let exists = last_folder
                .as_deref()
                .is_some_and(|last| last == folder || name::below(last, folder).is_some());
            if !exists {
                fs::create_dir_all(self.absolute(folder))?;
                *last_folder = Some(folder.to_owned());
            }
            match edit.after {
                After::Authored { bytes, executable } => {
                    let is_new = matches!(edit.before, Before::Missing);
                    let replaced = (!is_new).then_some(edit.path);
                    self.write_synced(&draft, bytes, executable, replaced)
                }
                After::Generated { bytes, executable } => {
                    create_file(&self.absolute(&draft), executable)?.write_all(bytes)
                }
                After::Link(target) => symlink(target, self.absolute(&draft)),
                After::Removed | After::WithoutEmptyParents => Ok(()),
            }
        })
    }

    /// Creates the file `path` with the permissions of the file `replaced`, and syncs it to disk.
    pub fn write_synced(
        self,
        path: &str,
        bytes: &[u8],
        executable: bool,
        replaced: Option<&str>,
    ) -> io::Result<()> {
        let mut file = create_file(&self.absolute(path), executable)?;
        // Set the permissions before writing, because the content may be private.
        if let Some(replaced) = replaced
            && let Some(old) = if_exists(fs::metadata(self.absolute(replaced)))?
            && old.is_file()
        {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()
    }

    /// Adds a claim beside those of killed builds, and returns its path.
    pub fn add_claim(self, text: &str) -> Result<String, Diagnostic> {
        let mut names = (0..u32::MAX).map(|number| self.entry(&format!("{CLAIM}{number}")));
        let claim = names.find(|claim| !self.absolute(claim).exists()).unwrap_or_default();
        let draft = self.absolute(&self.entry("new-claim"));
        self.lock.writing(self.path, || {
            create_file(&draft, false)?.write_all(text.as_bytes())?;
            fs::rename(&draft, self.absolute(&claim))
        })?;
        Ok(claim)
    }

    /// Renames the file `draft` to `path`, and creates the folders above that if need be.
    pub fn move_file(self, draft: &str, path: &str) -> Result<(), Diagnostic> {
        let (from, to) = (self.absolute(draft), self.absolute(path));
        let folder = self.absolute(name::parent(path));
        self.lock.writing(path, || {
            let mut moved = fs::rename(&from, &to);
            if moved.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
                fs::create_dir_all(&folder)?;
                moved = fs::rename(&from, &to);
            }
            // An engine's folder may be a mount of its own, as in a development container.
            if moved.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::CrossesDevices) {
                return self.copy_across(&from, path);
            }
            moved
        })
    }

    /// Moves `draft` to `path` on another file system, by way of a copy beside `path`.
    fn copy_across(self, draft: &Path, path: &str) -> io::Result<()> {
        let note = self.absolute(&self.entry(COPYING));
        if_exists(fs::remove_file(&note))?;
        create_file(&note, false)?.write_all(path.as_bytes())?;

        let sibling = self.absolute(&name::join(name::parent(path), SIBLING));
        if_exists(fs::remove_file(&sibling))?;
        fs::copy(draft, &sibling)?;
        File::options().write(true).open(&sibling)?.sync_all()?;
        fs::rename(&sibling, self.absolute(path))?;
        fs::remove_file(draft)
    }

    /// Renames the folder `draft` to `path`. If that is on another file system, this creates an
    /// empty folder there and returns `false`.
    pub fn move_folder(self, draft: &str, path: &str) -> Result<bool, Diagnostic> {
        let target = self.absolute(path);
        self.lock.writing(path, || match fs::rename(self.absolute(draft), &target) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                fs::create_dir(&target).map(|()| false)
            }
            moved => moved.map(|()| true),
        })
    }

    /// Removes everything but claims, and then the staging folder if it is empty. Errors are
    /// ignored: leftovers do no harm, and the next writer tries again.
    pub fn clean_up(self) {
        if is_folder(self.lock.folder(), self.path) && self.remove_all_but_claims().is_ok() {
            let _ = fs::remove_dir(self.absolute(self.path));
        }
    }

    pub fn remove_with_claims(self) -> Result<(), Diagnostic> {
        self.lock.writing(self.path, || fs::remove_dir_all(self.absolute(self.path)))
    }

    fn remove_all_but_claims(self) -> io::Result<()> {
        let folder = self.lock.folder();
        // Remove the journal first: without its drafts, recovery would misread the progress.
        if matches!(folder.kind(&self.entry(JOURNAL))?, Some(Kind::File)) {
            fs::remove_file(self.absolute(&self.entry(JOURNAL)))?;
        }
        self.remove_sibling()?;
        for (entry, kind) in folder.list(self.path)? {
            let path = self.absolute(self.path).join(&entry);
            if kind == Kind::Folder {
                fs::remove_dir_all(path)?;
            } else if !entry.to_string_lossy().starts_with(CLAIM) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// Removes the copy that a killed [`copy_across`](Self::copy_across) left beside its target.
    fn remove_sibling(self) -> io::Result<()> {
        let folder = self.lock.folder();
        let Found::File(note) = folder.read(&self.entry(COPYING))? else { return Ok(()) };
        let sibling = name::join(name::parent(&String::from_utf8_lossy(&note.bytes)), SIBLING);
        if is_safe(&sibling) && matches!(folder.read(&sibling), Ok(Found::File(_))) {
            fs::remove_file(self.absolute(&sibling))?;
        }
        Ok(())
    }
}

/// Whether `path` is a folder that is reached without following a link.
fn is_folder(folder: &Folder, path: &str) -> bool {
    matches!(folder.read(path), Ok(Found::Blocked { at, kind: Kind::Folder }) if at == path)
}

fn create_file(path: &Path, executable: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if executable { 0o777 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = executable;
    options.write(true).create_new(true).open(path)
}
