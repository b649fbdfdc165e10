//! One view of a source's files, whether they lie in a folder or in a commit.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Commit, Ignored, snapshot::Snapshot};
use crate::base::{
    disk::{Blob, Folder, Found, Kind, if_exists},
    text::name,
};

/// Files under relative paths with `/`. No method follows a symbolic link.
#[derive(Debug)]
pub(crate) struct Tree {
    files: Backing,
    ignored: Option<Ignored>,
    /// The prefix that messages put before a path in this tree, such as `org:acme@<commit>:`.
    pub prefix: String,
}

#[derive(Debug)]
enum Backing {
    /// A folder, and an overlay of files that are treated as if they were in it.
    Local(Folder, BTreeMap<String, Blob>),
    /// A commit, and the folder in it that is the top of the tree.
    Committed(Arc<Snapshot>, Commit, String),
}

/// Two trees with one id hold the same files.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum TreeId {
    Folder(PathBuf),
    Commit(Commit, String),
}

impl Tree {
    pub fn local(root: &Path, shown: &str) -> Self {
        let prefix = if shown.is_empty() {
            String::new()
        } else {
            format!("{}/", shown.trim_end_matches('/'))
        };
        Self { files: Backing::Local(Folder::open(root), BTreeMap::new()), ignored: None, prefix }
    }

    /// Makes the loader leave out the files that git ignores.
    pub fn without(self, ignored: Ignored) -> Self {
        Self { ignored: Some(ignored), ..self }
    }

    /// The files that the loader must leave out. The tree's own methods still show every file.
    pub fn ignored(&self) -> Option<&Ignored> {
        self.ignored.as_ref()
    }

    /// The tree with `files` laid over its folder, as if they had been written.
    pub fn with(mut self, files: &BTreeMap<String, Blob>) -> Self {
        if let Backing::Local(_, overlay) = &mut self.files {
            overlay.clone_from(files);
        }
        if let Some(ignored) = &mut self.ignored {
            ignored.set_overlay(files);
        }
        self
    }

    /// The files below `subdir` of the source `key` at `commit`.
    pub(super) fn committed(
        snapshot: Arc<Snapshot>,
        key: &str,
        commit: &Commit,
        subdir: &str,
    ) -> Self {
        let slash = if subdir.is_empty() { "" } else { "/" };
        let prefix = format!("{key}@{}:{subdir}{slash}", commit.short());
        Self {
            files: Backing::Committed(snapshot, commit.clone(), subdir.to_owned()),
            ignored: None,
            prefix,
        }
    }

    /// The whole commit, if this is only a folder of it.
    pub fn whole_commit(&self) -> Option<Self> {
        let Backing::Committed(snapshot, commit, subdir) = &self.files else { return None };
        let prefix = self.prefix.strip_suffix('/')?.strip_suffix(subdir.as_str())?.to_owned();
        let files = Backing::Committed(Arc::clone(snapshot), commit.clone(), String::new());
        Some(Self { files, ignored: None, prefix })
    }

    pub fn id(&self) -> TreeId {
        match &self.files {
            Backing::Local(folder, _) => TreeId::Folder(folder.path().to_owned()),
            Backing::Committed(_, commit, subdir) => TreeId::Commit(commit.clone(), subdir.clone()),
        }
    }

    /// The folder that holds the files, or `None` if they are in a commit.
    pub fn local_root(&self) -> Option<&Path> {
        match &self.files {
            Backing::Local(folder, _) => Some(folder.path()),
            Backing::Committed(..) => None,
        }
    }

    /// The entries of a folder, in no particular order.
    pub fn list(&self, path: &str) -> io::Result<Vec<(OsString, Kind)>> {
        match &self.files {
            Backing::Local(folder, overlay) if overlay.is_empty() => folder.list(path),
            Backing::Local(folder, overlay) => {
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
            Backing::Committed(snapshot, _, subdir) => Ok(snapshot.list(&name::join(subdir, path))),
        }
    }

    pub fn kind(&self, path: &str) -> io::Result<Option<Kind>> {
        match &self.files {
            Backing::Local(folder, _) => folder.kind(path),
            Backing::Committed(snapshot, _, subdir) => Ok(snapshot.kind(&name::join(subdir, path))),
        }
    }

    pub fn read(&self, path: &str) -> io::Result<Blob> {
        match &self.files {
            Backing::Local(_, overlay) if overlay.contains_key(path) => Ok(overlay[path].clone()),
            Backing::Local(folder, _) => match folder.read(path)? {
                Found::File(blob) => Ok(blob),
                Found::Missing => Err(io::ErrorKind::NotFound.into()),
                Found::Blocked { .. } => Err(io::Error::other("it is not a regular file")),
            },
            Backing::Committed(snapshot, _, subdir) => snapshot.read(&name::join(subdir, path)),
        }
    }

    /// The target of a symbolic link, with `/` between its parts.
    pub fn read_link(&self, path: &str) -> io::Result<String> {
        Ok(match &self.files {
            Backing::Local(folder, _) => folder.link_target(path)?,
            Backing::Committed(snapshot, _, subdir) => {
                String::from_utf8_lossy(&snapshot.read(&name::join(subdir, path))?.bytes)
                    .into_owned()
            }
        })
    }
}
