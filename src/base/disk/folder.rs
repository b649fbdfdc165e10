//! Reads the files inside one folder, without ever following a symbolic link.

use std::{
    ffi::OsString,
    fs::{self, File, Metadata},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::if_exists;
use crate::base::{
    diagnostic::{Code, Diagnostic},
    disk::Walk,
    text::{TextFile, name},
};

/// The largest file that is read, whether source or artifact.
pub(crate) const MAX_FILE_BYTES: u64 = 128 << 20;

/// The largest file that is read as text.
pub(crate) const MAX_TEXT_BYTES: usize = 8 << 20;

/// Refuses the file at `path` if it is too large to be read as text, without reading it.
pub(crate) fn check_text_size(path: &Path, shown: &str) -> Result<(), Diagnostic> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_TEXT_BYTES as u64) {
        let message = format!("this file is over the limit of {} MiB", MAX_TEXT_BYTES >> 20);
        return Err(Diagnostic::new(Code::Limit, message)
            .in_file(shown)
            .with_hint("make it smaller"));
    }
    Ok(())
}

pub(crate) fn too_large() -> io::Error {
    let message = format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
    io::Error::new(io::ErrorKind::FileTooLarge, message)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    /// A device, a pipe, a socket or a git submodule.
    Other,
}

impl From<fs::FileType> for Kind {
    fn from(kind: fs::FileType) -> Self {
        if kind.is_symlink() {
            Self::Link
        } else if kind.is_dir() {
            Self::Folder
        } else if kind.is_file() {
            Self::File
        } else {
            Self::Other
        }
    }
}

/// The content of a regular file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Blob {
    pub bytes: Vec<u8>,
    /// Whether the execute bit is set. `None` on a system that has no such bit.
    pub executable: Option<bool>,
}

/// The result of reading a path.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Found {
    File(Blob),
    Missing,
    /// The path is not a regular file, or one of its parents is not a folder. `at` is the path at
    /// fault, and `kind` is what was found there.
    Blocked {
        at: String,
        kind: Kind,
    },
}

/// A folder whose files are named by relative paths with `/`.
#[derive(Debug)]
pub(crate) struct Folder {
    path: PathBuf,
    #[cfg(target_os = "linux")]
    handle: Option<super::linux::Handle>,
}

impl Folder {
    pub fn open(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            #[cfg(target_os = "linux")]
            handle: super::linux::Handle::open(path),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, path: &str) -> PathBuf {
        self.path.join(path)
    }

    /// The entries of a folder, in no particular order.
    pub fn list(&self, path: &str) -> io::Result<Vec<(OsString, Kind)>> {
        fs::read_dir(self.join(path))?
            .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?.into()))))
            .collect()
    }

    /// Lists `path` and everything below it, each folder before its entries. Links are not
    /// followed.
    pub fn walk(&self, path: &str) -> io::Result<Vec<(String, Kind)>> {
        let mut walk = Walk::new(self.kind(path)?.map(|kind| (path.to_owned(), kind)));
        let mut found = Vec::new();
        while let Some((path, kind)) = walk.next() {
            if kind == Kind::Folder {
                let entries = self.list(&path)?.into_iter();
                walk.enter(
                    entries.map(|(it, kind)| (name::join(&path, &it.to_string_lossy()), kind)),
                );
            }
            found.push((path, kind));
        }
        Ok(found)
    }

    pub fn read(&self, path: &str) -> io::Result<Found> {
        #[cfg(target_os = "linux")]
        if let Some(found) = self.handle.as_ref().and_then(|handle| handle.read(path)) {
            return Ok(found);
        }
        self.read_step_by_step(path)
    }

    /// Reads the regular file `path`, or returns `None` if it is missing. Errors name it as
    /// `shown`.
    pub fn read_bytes(&self, path: &str, shown: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
        match self.read(path).map_err(|error| Diagnostic::io("read", shown, &error))? {
            Found::File(blob) => Ok(Some(blob.bytes)),
            Found::Missing => Ok(None),
            Found::Blocked { at, .. } => {
                let message = format!("`{at}` is a symbolic link or the wrong kind of file");
                // `at` is `path` or one of its parents, so drop the same suffix from `shown`.
                let culprit = shown.strip_suffix(&path[at.len()..]).unwrap_or(shown);
                Err(Diagnostic::new(Code::BadLink, message).in_file(culprit).with_hint(
                    "agent-ctx does not follow links here: replace it with a regular file or folder",
                ))
            }
        }
    }

    /// Like [`read_bytes`](Self::read_bytes), but decodes the bytes into a [`TextFile`].
    pub fn read_text(&self, path: &str, shown: &str) -> Result<Option<TextFile>, Diagnostic> {
        let bytes = self.read_bytes(path, shown)?;
        bytes.map(|bytes| TextFile::decode(shown.to_owned(), bytes)).transpose()
    }

    /// The file type of `path`, without following a link. `None` if it does not exist.
    pub fn kind(&self, path: &str) -> io::Result<Option<Kind>> {
        Ok(if_exists(fs::symlink_metadata(self.join(path)))?.map(|found| found.file_type().into()))
    }

    /// The target of a symbolic link, with `/` between its parts.
    pub fn link_target(&self, path: &str) -> io::Result<String> {
        Ok(super::shown(&fs::read_link(self.join(path))?))
    }

    fn read_step_by_step(&self, path: &str) -> io::Result<Found> {
        let steps = name::ancestors(path).map(|above| (above, Kind::Folder));
        for (step, expected) in steps.chain([(path, Kind::File)]) {
            match self.kind(step)? {
                None => return Ok(Found::Missing),
                Some(kind) if kind != expected => {
                    return Ok(Found::Blocked { at: step.into(), kind });
                }
                Some(_) => {}
            }
        }
        let file = File::open(self.join(path))?;
        let metadata = file.metadata()?;
        if metadata.len() > MAX_FILE_BYTES {
            return Err(too_large());
        }
        let mut bytes = Vec::new();
        (&file).read_to_end(&mut bytes)?;
        Ok(Found::File(Blob { bytes, executable: executable(&metadata) }))
    }
}

#[cfg(unix)]
#[expect(clippy::unnecessary_wraps, reason = "the answer is unknown on other systems")]
fn executable(metadata: &Metadata) -> Option<bool> {
    Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0)
}

#[cfg(not(unix))]
fn executable(_: &Metadata) -> Option<bool> {
    None
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn the_fast_and_the_portable_read_agree() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("dir")).unwrap();
        fs::write(root.path().join("dir/file"), "text").unwrap();
        symlink("dir", root.path().join("link")).unwrap();
        symlink("nowhere", root.path().join("dangling")).unwrap();

        let blocked = |at: &str, kind| Found::Blocked { at: at.into(), kind };
        let folder = Folder::open(root.path());
        for (path, expected) in [
            ("dir/file", Found::File(Blob { bytes: b"text".into(), executable: Some(false) })),
            ("dir/absent/file", Found::Missing),
            ("dir", blocked("dir", Kind::Folder)),
            ("dir/file/below", blocked("dir/file", Kind::File)),
            ("link/file", blocked("link", Kind::Link)),
            ("link/absent", blocked("link", Kind::Link)),
            ("dangling", blocked("dangling", Kind::Link)),
        ] {
            assert_eq!(folder.read(path).unwrap(), expected);
            assert_eq!(folder.read_step_by_step(path).unwrap(), expected);
        }
    }
}
