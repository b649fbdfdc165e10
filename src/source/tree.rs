//! One view of a source's files, whether they lie in a folder or in a commit.

use std::{ffi::OsString, fs, io, path::Path};

use super::snapshot::Snapshot;
use crate::disk::{Blob, Folder, Found, Kind};

/// Files under relative paths with `/`. No method follows a symbolic link.
#[derive(Debug)]
pub(crate) struct Tree {
    files: Files,
    /// What goes before a path to show it in a message.
    pub prefix: String,
}

#[derive(Debug)]
enum Files {
    Local(Folder),
    Committed(Snapshot),
}

impl Tree {
    pub fn local(root: &Path, shown: &str) -> Self {
        let prefix = if shown.is_empty() {
            String::new()
        } else {
            format!("{}/", shown.trim_end_matches('/'))
        };
        Self { files: Files::Local(Folder::open(root)), prefix }
    }

    pub(super) fn committed(snapshot: Snapshot, shown: &str) -> Self {
        Self { files: Files::Committed(snapshot), prefix: format!("{shown}:") }
    }

    /// The folder that holds the files, unless a commit does.
    pub fn local_root(&self) -> Option<&Path> {
        match &self.files {
            Files::Local(folder) => Some(folder.path()),
            Files::Committed(_) => None,
        }
    }

    /// The entries of a folder, in no particular order.
    pub fn list(&self, path: &str) -> io::Result<Vec<(OsString, Kind)>> {
        match &self.files {
            Files::Local(folder) => folder.list(path),
            Files::Committed(snapshot) => Ok(snapshot.list(path)),
        }
    }

    pub fn kind(&self, path: &str) -> io::Result<Option<Kind>> {
        match &self.files {
            Files::Local(folder) => folder.kind(path),
            Files::Committed(snapshot) => Ok(snapshot.kind(path)),
        }
    }

    pub fn read(&self, path: &str) -> io::Result<Blob> {
        match &self.files {
            Files::Local(folder) => match folder.read(path)? {
                Found::File(blob) => Ok(blob),
                Found::Missing => Err(io::ErrorKind::NotFound.into()),
                Found::Blocked { .. } => Err(io::Error::other("it is not a regular file")),
            },
            Files::Committed(snapshot) => snapshot.read(path),
        }
    }

    /// The target of a symbolic link, with `/` between its parts.
    pub fn read_link(&self, path: &str) -> io::Result<String> {
        Ok(match &self.files {
            Files::Local(folder) => crate::disk::shown(&fs::read_link(folder.join(path))?),
            Files::Committed(snapshot) => {
                String::from_utf8_lossy(&snapshot.read(path)?.bytes).into_owned()
            }
        })
    }
}
