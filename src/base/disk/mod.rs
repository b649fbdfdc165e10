//! Reads the disk without following links, and changes it under a lock and in transactions.

mod folder;
mod guard;
#[cfg(target_os = "linux")]
mod linux;
mod lock;
mod replace;
mod transaction;
mod walk;
pub(crate) mod worktrees;

use std::{
    io,
    path::{Component, Path, PathBuf},
};

pub(crate) use folder::{
    Blob, Folder, Found, Kind, MAX_FILE_BYTES, MAX_TEXT_BYTES, check_text_size, too_large,
};
pub(crate) use guard::{Access, Guard};
pub(crate) use lock::FolderLock;
pub(crate) use replace::{remove_abandoned_drafts, replace, write_output};
pub(crate) use transaction::{
    After, Before, CLAIM, Claim, Edit, STAGING, STAGING_AT_TOP, Transaction, has_staging,
};
pub(crate) use walk::{Walk, is_git_root, walk};

/// Whether files have an execute bit on this platform.
pub(crate) const HAS_EXECUTE_BIT: bool = cfg!(unix);

/// Treats a path that does not exist as `None`.
pub(crate) fn if_exists<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// The real path of an existing file or folder, in a form that git accepts on Windows too.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// Takes every permission on `path` away from the group and from others. A missing path is fine.
#[cfg(unix)]
pub(crate) fn make_private(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let Some(found) = if_exists(path.metadata())? else { return Ok(()) };
    let mode = found.permissions().mode();
    if mode & 0o077 != 0 {
        if_exists(std::fs::set_permissions(path, std::fs::Permissions::from_mode(mode & !0o077)))?;
    }
    Ok(())
}

/// On Windows a file inherits the access list of the user's profile, which is private already.
#[cfg(not(unix))]
#[expect(clippy::unnecessary_wraps, reason = "it can fail on Unix")]
pub(crate) fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

/// A path for people to read: with `/` between its parts, no `.` parts, and empty for `.`.
pub(crate) fn shown(path: &Path) -> String {
    let tidy: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    tidy.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
