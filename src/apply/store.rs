//! The store on disk: in a place, or in the home directory, where only [`install`] writes.

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::backup;
use crate::{
    Place, Settings,
    diagnostic::{Diagnostic, Result},
    disk::{self, if_exists},
    emit::Stored,
    text::{digest::Digest, name},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Intact,
    Missing,
    Altered,
    /// A context file that points to files which the sources no longer give.
    Stale,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Intact => "intact",
            Self::Missing => "missing",
            Self::Altered => "altered",
            Self::Stale => "stale",
        }
    }
}

/// Where a file of the store is. A path that starts with `~` is in the home directory.
fn locate(place: &Place, stored: &Stored) -> io::Result<PathBuf> {
    Ok(match stored.path.strip_prefix("~/") {
        Some(path) => etcetera::home_dir().map_err(io::Error::other)?.join(path),
        None => place.root().join(&stored.path),
    })
}

/// The bytes that an agent would find at `path`.
fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match if_exists(fs::metadata(path))? {
        Some(found) if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        Some(found) if found.len() > disk::MAX_FILE_BYTES => Err(disk::too_large()),
        _ => if_exists(fs::read(path)),
    }
}

fn state_of(stored: &Stored, bytes: Option<&[u8]>) -> State {
    match bytes {
        None => State::Missing,
        Some(bytes) if Digest::of(bytes) == stored.content.digest => State::Intact,
        Some(_) => State::Altered,
    }
}

pub(crate) fn verify(place: &Place, stored: &Stored) -> Result<State, Diagnostic> {
    let bytes = locate(place, stored).and_then(|path| read(&path));
    Ok(state_of(
        stored,
        bytes.map_err(|error| Diagnostic::io("read", &stored.path, &error))?.as_deref(),
    ))
}

/// Puts a file into the home store, and returns whether that changed anything. Altered bytes are
/// saved first. With `as_link` the bytes lie under the state directory, and the store links there.
pub(crate) fn install(
    place: &Place,
    settings: &Settings,
    stored: &Stored,
    as_link: bool,
    notes: &mut Vec<Diagnostic>,
) -> Result<bool, Diagnostic> {
    let failed = |error| Diagnostic::io("write", &stored.path, &error);
    let path = locate(place, stored).map_err(failed)?;
    let (folder, file) = (path.parent().unwrap_or(&path), name::leaf(&stored.path));
    let old = read(&path).map_err(failed)?;
    match state_of(stored, old.as_deref()) {
        State::Intact if path.is_symlink() == as_link => return Ok(false),
        State::Altered => notes.push(backup::save(
            settings,
            folder,
            file,
            &stored.path,
            &old.unwrap_or_default(),
        )?),
        _ => {}
    }
    let write = || {
        if !as_link {
            return disk::replace(&path, &stored.content.bytes, true);
        }
        let target = settings.state()?.join("store").join(file);
        disk::replace(&target, &stored.content.bytes, true)?;
        fs::create_dir_all(folder)?;
        let link = tempfile::Builder::new()
            .prefix(".agent-ctx-")
            .make_in(folder, |draft| symlink(&target, draft))?;
        Ok(link.persist(&path)?)
    };
    write().map(|()| true).map_err(failed)
}
