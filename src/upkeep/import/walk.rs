//! Walks a place as an engine does: following symbolic links, but never out of the place.

use std::{ffi::OsString, io};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::{self, Blob, Folder, Found, Kind, Walk},
        text::{digest::Digest, name},
    },
    build::{apply::LockedFile, emit::header},
    layers::{
        place::Place,
        source::{
            Ignored,
            litter::{Litter, is_litter},
        },
    },
};

/// Limits on a walk below one folder: the number of entries, and the depth.
const MAX_ENTRIES: usize = 200_000;
const MAX_DEPTH: usize = 32;

/// A file or folder in the place, which may have been reached through a symbolic link.
#[derive(Debug, Clone, Default)]
pub(super) struct Node {
    /// The path by which an engine reaches it.
    pub path: String,
    /// The path with every symbolic link resolved.
    pub real: String,
    /// The first symbolic link in `path`, if there is one.
    pub link: Option<String>,
    pub is_folder: bool,
    /// Whether its name is that of a backup, such as `SKILL.md.orig`.
    is_backup: bool,
}

/// A file or folder that cannot be read, or that is skipped on purpose.
#[derive(Debug)]
pub(super) struct Unreadable {
    pub node: Node,
    pub cause: Cause,
    pub why: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// The path cannot be read or parsed, or leads out of the place.
    Invalid,
    /// The path is a symbolic link that has no target, or loops.
    Dangling,
    /// Git ignores the path.
    Ignored,
    /// The path has the name of a backup.
    Backup,
}

pub(super) const IGNORED: &str = "git ignores it, so it stays out of the files that you commit";

pub(super) type WalkStep = Result<Node, Unreadable>;

pub(super) struct Walker<'a> {
    place: &'a Place,
    pub folder: &'a Folder,
    ignored: Ignored,
}

impl<'a> Walker<'a> {
    pub fn new(place: &'a Place, folder: &'a Folder) -> Self {
        Self { place, folder, ignored: Ignored::in_place(place.root()) }
    }

    /// The file or folder at `path`, or `None` if there is none.
    pub fn find(&self, path: &str) -> Option<WalkStep> {
        let mut node = Node { is_folder: true, ..Node::default() };
        for part in path.split('/') {
            // Search the listing, since a lookup by path ignores letter case on some file systems.
            let listed = match disk::if_exists(self.folder.list(&node.real)) {
                Ok(listed) => listed?,
                Err(error) => return Some(Err(unreadable(node, &error))),
            };
            let (_, kind) = listed.into_iter().find(|(name, _)| name == part)?;
            node = match self.step(&node, part, kind) {
                Ok(below) => below,
                failure => return Some(failure),
            };
        }
        Some(Ok(node))
    }

    fn step(&self, from: &Node, entry: &str, kind: Kind) -> WalkStep {
        let (path, real) = (name::join(&from.path, entry), name::join(&from.real, entry));
        let mut node = Node {
            path,
            real,
            link: from.link.clone(),
            is_folder: kind == Kind::Folder,
            is_backup: false,
        };
        let failure = |node, cause, why: &str| Err(Unreadable { node, cause, why: why.to_owned() });
        if kind == Kind::Link {
            node.link.get_or_insert_with(|| node.path.clone());
            let Ok(target) = disk::real_path(&self.folder.join(&node.real)) else {
                return failure(
                    node,
                    Cause::Dangling,
                    "it is a symbolic link that leads to nothing",
                );
            };
            match target.strip_prefix(self.place.root()).map(disk::shown) {
                Ok(real) if real.is_empty() || name::below(&node.real, &real).is_some() => {
                    return failure(node, Cause::Dangling, "it is a symbolic link that loops");
                }
                Ok(real) if !real.split('/').any(is_litter) => {
                    (node.real, node.is_folder) = (real, target.is_dir());
                }
                _ => {
                    return failure(
                        node,
                        Cause::Invalid,
                        "it is a symbolic link that leads out of the place",
                    );
                }
            }
        }
        Ok(node)
    }

    /// The entries of a folder, sorted by name.
    pub fn list(&self, folder: &Node) -> Vec<WalkStep> {
        let mut entries = match self.folder.list(&folder.real) {
            Ok(entries) => entries,
            Err(error) => return vec![Err(unreadable(folder.clone(), &error))],
        };
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let has = |other: &str| {
            entries.binary_search_by(|(entry, _)| entry.as_os_str().cmp(other.as_ref())).is_ok()
        };
        let step = |(entry, kind): &(OsString, Kind)| {
            let entry = entry.to_string_lossy();
            let is_backup = match Litter::of(&entry, has) {
                Some(Litter::Certain) => return None,
                litter => litter.is_some(),
            };
            Some(self.step(folder, &entry, *kind).map(|node| Node { is_backup, ..node }))
        };
        entries.iter().filter_map(step).collect()
    }

    /// Returns `step`, or an error if it is a backup or git ignores it or the link that leads to
    /// it.
    pub fn importable(&self, step: WalkStep) -> WalkStep {
        let node = step.as_ref().unwrap_or_else(|failure| &failure.node);
        let paths =
            node.link.iter().map(|link| (link, false)).chain([(&node.real, node.is_folder)]);
        let verdict = paths
            .map(|(path, is_folder)| self.ignored.contains(path, is_folder))
            .find(|verdict| !matches!(verdict, Ok(false)));
        let (cause, why) = match verdict {
            Some(Ok(_)) => (Cause::Ignored, IGNORED.to_owned()),
            Some(Err(error)) => (Cause::Invalid, error.message().to_owned()),
            None if node.is_backup => (Cause::Backup, "it has the name of a backup".to_owned()),
            None => return step,
        };
        Err(Unreadable { node: node.clone(), cause, why })
    }

    /// Every file below `folder`. A folder that `is_leaf` accepts counts as a file, and one that is
    /// not [importable](Self::importable) is not entered.
    pub fn walk(&self, folder: &Node, is_leaf: impl Fn(&[WalkStep]) -> bool) -> Vec<WalkStep> {
        let (mut walk, mut found) = (Walk::new(self.list(folder)), Vec::new());
        while let Some(step) = walk.next() {
            let step = self.importable(step);
            if walk.exceeds(MAX_ENTRIES, MAX_DEPTH) {
                let why = format!("it has over {MAX_ENTRIES} entries or {MAX_DEPTH} levels");
                return vec![Err(Unreadable { node: folder.clone(), cause: Cause::Invalid, why })];
            }
            match step.as_ref().ok().filter(|node| node.is_folder).map(|node| self.list(node)) {
                Some(entries) if !is_leaf(&entries) => {
                    walk.enter(entries);
                }
                _ => found.push(step),
            }
        }
        found
    }

    pub fn read(&self, node: &Node) -> Result<Blob, Unreadable> {
        match self.folder.read(&node.real) {
            Ok(Found::File(blob)) => Ok(blob),
            Ok(_) => Err(unreadable(node.clone(), &io::Error::other("it is not a regular file"))),
            Err(error) => Err(unreadable(node.clone(), &error)),
        }
    }

    /// Like [`read`](Self::read), but refuses a file that is too large for a source's text.
    pub fn read_text(&self, node: &Node) -> Result<Blob, Unreadable> {
        disk::check_text_size(&self.folder.join(&node.real), &node.path)
            .map_err(|error| Unreadable::invalid(node, &error))?;
        self.read(node)
    }

    /// The record that a build must own to replace `node`. What lies behind a link is not replaced.
    pub fn claim(node: &Node, blob: &Blob) -> Option<LockedFile> {
        node.link.is_none().then(|| LockedFile {
            path: node.path.clone(),
            digest: header::digest(&node.path, &blob.bytes),
            executable: blob.executable == Some(true),
        })
    }

    pub fn claim_link(&self, link: &str) -> Option<(String, Digest)> {
        Some((link.to_owned(), Digest::of(self.folder.link_target(link).ok()?)))
    }
}

/// The hint for a file that a person must correct before it can be imported.
pub(super) fn fix_and_retry(path: &str) -> String {
    format!("fix `{path}`, then run `agent-ctx import` again")
}

fn unreadable(node: Node, error: &io::Error) -> Unreadable {
    Unreadable { node, cause: Cause::Invalid, why: format!("it cannot be read: {error}") }
}

impl Unreadable {
    /// Whether the path is skipped on purpose, so that there is nothing to fix.
    pub fn is_skipped(&self) -> bool {
        matches!(self.cause, Cause::Ignored | Cause::Backup)
    }

    /// The failure for a file that does not parse.
    pub fn invalid(node: &Node, error: &Diagnostic) -> Self {
        let line = error.line().map(|line| format!(" (line {line})")).unwrap_or_default();
        Self {
            node: node.clone(),
            cause: Cause::Invalid,
            why: format!("{}{line}", error.message()),
        }
    }

    pub fn warning(&self, place: &Place) -> Diagnostic {
        Diagnostic::new(
            Code::NotImported,
            format!("`{}` is left as it is: {}", self.node.path, self.why),
        )
        .in_file(place.show(&self.node.path))
        .with_hint(fix_and_retry(&place.show(&self.node.path)))
    }
}
