//! The store on disk: in a place, or in the home directory, where only [`install`] writes.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::backup;
use crate::{
    base::{
        diagnostic::{Diagnostic, Result},
        disk::{self, After, Before, Edit, FolderLock, Transaction, if_exists},
        settings::Settings,
        text::{digest::Digest, name},
    },
    build::emit::Stored,
    layers::place::Place,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum State {
    Intact,
    Missing,
    Altered,
    /// A context file that points to files which the sources no longer give.
    Stale,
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

/// What [`install`] did.
#[derive(Debug, Default)]
pub(crate) struct Installation {
    /// Each file, and whether it had to be written.
    pub files: Vec<(String, bool)>,
    /// Where altered bytes were saved.
    pub notes: Vec<Diagnostic>,
}

/// Installs `all` files in the home store. Altered files are saved first. With `as_links`, the
/// files are written to the state directory, and the store holds links to them.
pub(crate) fn install(
    place: &Place,
    settings: &Settings,
    all: &[Stored],
    as_links: bool,
) -> Result<Installation, Diagnostic> {
    let mut done = Installation::default();
    let Some(first) = all.first() else { return Ok(done) };
    let shown = name::parent(&first.path);
    let mut folder =
        locate(place, first).map_err(|error| Diagnostic::io("write", shown, &error))?;
    folder.pop();
    let store = lock(&folder, shown, settings)?;

    let mut outdated = Vec::new();
    for stored in all {
        let file = name::leaf(&stored.path);
        let path = folder.join(file);
        let old = read(&path).map_err(|error| Diagnostic::io("write", &stored.path, &error))?;
        let state = state_of(stored, old.as_deref());
        if state == State::Altered {
            let bytes = old.as_deref().unwrap_or_default();
            done.notes.push(backup::save(settings, &folder, file, &stored.path, bytes)?);
        }
        let is_link = path.is_symlink();
        let is_written = state != State::Intact || is_link != as_links;
        if is_written {
            outdated.push(Outdated { file, new: &stored.content.bytes, old, is_link });
        }
        done.files.push((stored.path.clone(), is_written));
    }
    if outdated.is_empty() {
        return Ok(done);
    }

    let targets = if as_links { write_link_targets(&outdated, settings)? } else { Vec::new() };
    let mut transaction = Transaction::new(&store);
    for (index, it) in outdated.iter().enumerate() {
        let before = if it.is_link { Before::Unchecked } else { it.old.as_deref().into() };
        let after = targets.get(index).map_or_else(|| it.copy(), |target| After::Link(target));
        transaction.push(Edit { path: it.file, before, after });
    }
    transaction.commit_artifacts(None)?;
    Ok(done)
}

/// A file of the home store that must be written.
struct Outdated<'a> {
    file: &'a str,
    new: &'a [u8],
    /// The bytes that an agent reads at that path now, perhaps through a link.
    old: Option<Vec<u8>>,
    is_link: bool,
}

impl<'a> Outdated<'a> {
    fn copy(&self) -> After<'a> {
        After::Generated { bytes: self.new, executable: false }
    }
}

/// Writes the files into a private folder of the state directory, and returns their paths there.
fn write_link_targets(
    files: &[Outdated<'_>],
    settings: &Settings,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let state = settings.state();
    let folder =
        state.map_err(|error| Diagnostic::io("find", "the state directory", &error))?.join("store");
    let lock = lock(&folder, &disk::shown(&folder), settings)?;
    disk::make_private(&folder)
        .map_err(|error| Diagnostic::io("protect", folder.display(), &error))?;
    let mut transaction = Transaction::new(&lock);
    for it in files {
        transaction.push(Edit { path: it.file, before: Before::Unchecked, after: it.copy() });
    }
    transaction.commit_artifacts(None)?;
    Ok(files.iter().map(|it| folder.join(it.file)).collect())
}

fn lock(folder: &Path, shown: &str, settings: &Settings) -> Result<FolderLock, Diagnostic> {
    FolderLock::create(folder, shown, |waiting| settings.announce(waiting))
}
