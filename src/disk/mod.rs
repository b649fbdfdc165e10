//! Reading the disk without following links, and the locks that keep processes apart.

mod folder;
mod guard;
#[cfg(target_os = "linux")]
mod linux;
mod walk;

use std::{
    fs,
    io::{self, Write},
    path::{Component, Path, PathBuf},
};

pub(crate) use folder::{Blob, Folder, Found, Kind, MAX_FILE_BYTES, too_large};
pub(crate) use guard::{Access, Guard};
pub(crate) use walk::{is_git_root, walk};

/// Whether files have an execute bit here.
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

/// A path for people to read: with `/` between its parts, no `.` parts, and empty for `.`.
pub(crate) fn shown(path: &Path) -> String {
    let tidy: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    tidy.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// What the name of a file starts with until [`replace`] renames it.
const DRAFT: &str = ".agent-ctx-";

/// Like [`replace`], for a person's file, which keeps its permissions.
pub(crate) fn rewrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(old) = path.metadata() else { return replace(path, bytes, true) };
    let draft = draft(path, bytes, false)?;
    draft.as_file().set_permissions(old.permissions())?;
    Ok(draft.persist(path).map(drop)?)
}

/// Removes what a [`replace`] that was killed has left in `folder`. None may be under way there.
pub(crate) fn sweep(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| {
        entry
            .file_name()
            .to_str()
            .and_then(|name| name.strip_prefix(DRAFT))
            .is_some_and(|rest| rest.len() == 6)
    }) {
        // It is hidden, so one that cannot be removed does no harm.
        let _ = fs::remove_file(entry.path());
    }
}

/// Puts `bytes` at `path` in one rename, once they are on disk. Creates the folders above it.
///
/// The file is private to its owner unless `is_public`. A link at `path` is replaced.
pub(crate) fn replace(path: &Path, bytes: &[u8], is_public: bool) -> io::Result<()> {
    Ok(draft(path, bytes, is_public)?.persist(path).map(drop)?)
}

fn draft(path: &Path, bytes: &[u8], is_public: bool) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if is_public {
        0o666
    } else {
        0o600
    }));
    #[cfg(not(unix))]
    let _ = is_public;
    let mut draft = builder.prefix(DRAFT).tempfile_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}
