//! Atomically replaces a single file outside any place, such as a saved copy or a report.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use tempfile::NamedTempFile;

/// The name prefix of a draft: the temporary file that is renamed over the target. Six random
/// characters follow.
const DRAFT: &str = ".agent-ctx-";

/// Puts `bytes` at `path` in one rename, once they are on disk. Creates the folders above it.
///
/// The file is private to its owner unless `is_public`. A link at `path` is replaced.
pub(crate) fn replace(path: &Path, bytes: &[u8], is_public: bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    persist(new_draft(folder, is_public)?, bytes, path)
}

/// Writes a file that the user named, as with `--output`. A failure leaves the old file intact.
///
/// Like [`fs::write`], it follows links, keeps permissions, and writes to a device or a pipe.
pub(crate) fn write_output(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.is_file() {
        let real = super::real_path(path)?;
        // Opening the file checks that it is writable, which a rename would not do.
        let permissions = File::options().write(true).open(&real)?.metadata()?.permissions();
        let draft = new_draft(real.parent().unwrap_or(&real), false)?;
        draft.as_file().set_permissions(permissions)?;
        persist(draft, bytes, &real)
    } else if path.symlink_metadata().is_ok() {
        fs::write(path, bytes)
    } else {
        let path = std::path::absolute(path)?;
        persist(new_draft(path.parent().unwrap_or(&path), true)?, bytes, &path)
    }
}

/// Removes the drafts that killed processes have left in `folder`.
pub(crate) fn remove_abandoned_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_draft = name.to_string_lossy().strip_prefix(DRAFT).is_some_and(|it| it.len() == 6);
        // A process that is still writing its draft holds a lock on it.
        if is_draft
            && entry.path().is_file()
            && let Ok(draft) = File::open(entry.path())
            && draft.try_lock().is_ok()
        {
            // Drafts are hidden files, so failing to remove one does no harm.
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Creates an empty draft in `folder`, locked so that no other process removes it as abandoned.
fn new_draft(folder: &Path, is_public: bool) -> io::Result<NamedTempFile> {
    remove_abandoned_drafts(folder);
    let mut builder = tempfile::Builder::new();
    builder.prefix(DRAFT);
    #[cfg(unix)]
    if is_public {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    #[cfg(not(unix))]
    let _ = is_public;
    loop {
        let draft = builder.tempfile_in(folder)?;
        // A failure is harmless: without lock support, no other process can lock and remove the
        // draft either.
        let _ = draft.as_file().lock();
        if draft.path().try_exists()? {
            return Ok(draft);
        }
    }
}

fn persist(mut draft: NamedTempFile, bytes: &[u8], path: &Path) -> io::Result<()> {
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}
