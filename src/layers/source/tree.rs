//! One view of a source's files, whether they lie in a folder or in a commit.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use super::{Commit, Ignored, snapshot::Snapshot};
use crate::base::{
    disk::{Blob, Folder, Found, Kind, if_exists},
    text::name,
};

/// Files under relative paths with `/`. No method follows a symbolic link.
#[derive(Debug)]
pub(crate) struct Tree {
    files: Files,
    ignored: Option<Ignored>,
    /// What goes before a path to show it in a message.
    pub prefix: String,
}

#[derive(Debug)]
enum Files {
    /// A folder, and files that are taken to be in it.
    Local(Folder, BTreeMap<String, Blob>),
    Committed(Snapshot, Commit),
}

/// Two trees with one id hold the same files.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum TreeId {
    Folder(PathBuf),
    Commit(Commit),
}

impl Tree {
    pub fn local(root: &Path, shown: &str) -> Self {
        let prefix = if shown.is_empty() {
            String::new()
        } else {
            format!("{}/", shown.trim_end_matches('/'))
        };
        Self { files: Files::Local(Folder::open(root), BTreeMap::new()), ignored: None, prefix }
    }

    /// Has the loader leave out what git ignores.
    pub fn without(self, ignored: Ignored) -> Self {
        Self { ignored: Some(ignored), ..self }
    }

    /// What the loader is to leave out. The tree's own methods show every file.
    pub fn ignored(&self) -> Option<&Ignored> {
        self.ignored.as_ref()
    }

    /// The folder as it would be with these `files` in it.
    pub fn with(mut self, files: &BTreeMap<String, Blob>) -> Self {
        if let Files::Local(_, overlay) = &mut self.files {
            overlay.clone_from(files);
        }
        if let Some(ignored) = &mut self.ignored {
            ignored.suppose(files);
        }
        self
    }

    /// The files of the source `key` at `commit`.
    pub(super) fn committed(snapshot: Snapshot, key: &str, commit: &Commit) -> Self {
        let prefix = format!("{key}@{}:", commit.short());
        Self { files: Files::Committed(snapshot, commit.clone()), ignored: None, prefix }
    }

    pub fn id(&self) -> TreeId {
        match &self.files {
            Files::Local(folder, _) => TreeId::Folder(folder.path().to_owned()),
            Files::Committed(_, commit) => TreeId::Commit(commit.clone()),
        }
    }

    /// The folder that holds the files, unless a commit does.
    pub fn local_root(&self) -> Option<&Path> {
        match &self.files {
            Files::Local(folder, _) => Some(folder.path()),
            Files::Committed(..) => None,
        }
    }

    /// The entries of a folder, in no particular order.
    pub fn list(&self, path: &str) -> io::Result<Vec<(OsString, Kind)>> {
        match &self.files {
            Files::Local(folder, overlay) if overlay.is_empty() => folder.list(path),
            Files::Local(folder, overlay) => {
                let mut entries: BTreeMap<_, _> =
                    if_exists(folder.list(path))?.into_iter().flatten().collect();
                let start = if path.is_empty() { String::new() } else { format!("{path}/") };
                for below in overlay.range(start..).map_while(|(file, _)| name::below(file, path)) {
                    let (child, kind) = below
                        .split_once('/')
                        .map_or((below, Kind::File), |(child, _)| (child, Kind::Folder));
                    entries.insert(child.into(), kind);
                }
                Ok(entries.into_iter().collect())
            }
            Files::Committed(snapshot, _) => Ok(snapshot.list(path)),
        }
    }

    pub fn kind(&self, path: &str) -> io::Result<Option<Kind>> {
        match &self.files {
            Files::Local(folder, _) => folder.kind(path),
            Files::Committed(snapshot, _) => Ok(snapshot.kind(path)),
        }
    }

    pub fn read(&self, path: &str) -> io::Result<Blob> {
        match &self.files {
            Files::Local(_, overlay) if overlay.contains_key(path) => Ok(overlay[path].clone()),
            Files::Local(folder, _) => match folder.read(path)? {
                Found::File(blob) => Ok(blob),
                Found::Missing => Err(io::ErrorKind::NotFound.into()),
                Found::Blocked { .. } => Err(io::Error::other("it is not a regular file")),
            },
            Files::Committed(snapshot, _) => snapshot.read(path),
        }
    }

    /// The target of a symbolic link, with `/` between its parts.
    pub fn read_link(&self, path: &str) -> io::Result<String> {
        Ok(match &self.files {
            Files::Local(folder, _) => folder.link_target(path)?,
            Files::Committed(snapshot, _) => {
                String::from_utf8_lossy(&snapshot.read(path)?.bytes).into_owned()
            }
        })
    }
}
