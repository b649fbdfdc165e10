//! Sees a place as an engine does: through symbolic links, though never out of the place.

use std::{ffi::OsString, io};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::{self, Blob, Folder, Found, Kind, Walk},
        text::{digest::Digest, name},
    },
    build::{
        apply::{Lock, LockedFile},
        emit::header,
    },
    layers::{
        place::Place,
        source::{
            Ignored,
            litter::{Litter, is_litter},
        },
    },
};

/// The most entries and the most levels below one folder.
const MAX_ENTRIES: usize = 200_000;
const MAX_DEPTH: usize = 32;

/// A file or a folder.
#[derive(Debug, Clone, Default)]
pub(super) struct Seen {
    /// As an engine names it.
    pub path: String,
    /// With no link in it.
    pub real: String,
    /// The first link on the way.
    pub link: Option<String>,
    pub is_folder: bool,
    /// Whether it has the name of a backup.
    is_backup: bool,
}

/// Something that cannot be read, or is not to be.
#[derive(Debug)]
pub(super) struct Unreadable {
    pub seen: Seen,
    pub cause: Cause,
    pub why: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// Something is wrong with it.
    Fault,
    /// It is a link that leads to nothing.
    Dangling,
    /// Git ignores it.
    Ignored,
    Backup,
}

pub(super) const IGNORED: &str = "git ignores it, so it stays out of the files that you commit";

pub(super) type Step = Result<Seen, Unreadable>;

pub(super) struct Walker<'a> {
    place: &'a Place,
    pub folder: &'a Folder,
    ignored: Ignored,
}

impl<'a> Walker<'a> {
    pub fn new(place: &'a Place, folder: &'a Folder) -> Self {
        Self { place, folder, ignored: Ignored::in_place(place.root()) }
    }

    /// What is at `path`, if anything is.
    pub fn find(&self, path: &str) -> Option<Step> {
        let mut seen = Seen { is_folder: true, ..Seen::default() };
        for part in path.split('/') {
            // The listing decides, since asking for the path would ignore letter case on some systems.
            let listed = match disk::if_exists(self.folder.list(&seen.real)) {
                Ok(listed) => listed?,
                Err(error) => return Some(Err(unreadable(seen, &error))),
            };
            let (_, kind) = listed.into_iter().find(|(name, _)| name == part)?;
            seen = match self.step(&seen, part, kind) {
                Ok(below) => below,
                stuck => return Some(stuck),
            };
        }
        Some(Ok(seen))
    }

    fn step(&self, from: &Seen, entry: &str, kind: Kind) -> Step {
        let (path, real) = (name::join(&from.path, entry), name::join(&from.real, entry));
        let mut seen = Seen {
            path,
            real,
            link: from.link.clone(),
            is_folder: kind == Kind::Folder,
            is_backup: false,
        };
        let stuck = |seen, cause, why: &str| Err(Unreadable { seen, cause, why: why.to_owned() });
        if kind == Kind::Link {
            seen.link.get_or_insert_with(|| seen.path.clone());
            let Ok(target) = disk::real_path(&self.folder.join(&seen.real)) else {
                return stuck(seen, Cause::Dangling, "it is a symbolic link that leads to nothing");
            };
            match target.strip_prefix(self.place.root()).map(disk::shown) {
                Ok(real) if real.is_empty() || name::below(&seen.real, &real).is_some() => {
                    return stuck(seen, Cause::Dangling, "it is a symbolic link that loops");
                }
                Ok(real) if !real.split('/').any(is_litter) => {
                    (seen.real, seen.is_folder) = (real, target.is_dir());
                }
                _ => {
                    return stuck(
                        seen,
                        Cause::Fault,
                        "it is a symbolic link that leads out of the place",
                    );
                }
            }
        }
        Ok(seen)
    }

    /// The entries of a folder, by name.
    pub fn list(&self, folder: &Seen) -> Vec<Step> {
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
            Some(self.step(folder, &entry, *kind).map(|seen| Seen { is_backup, ..seen }))
        };
        entries.iter().filter_map(step).collect()
    }

    /// `step`, unless it is a backup, or git ignores it or the link that leads to it.
    pub fn importable(&self, step: Step) -> Step {
        let seen = step.as_ref().unwrap_or_else(|stuck| &stuck.seen);
        let paths =
            seen.link.iter().map(|link| (link, false)).chain([(&seen.real, seen.is_folder)]);
        let verdict = paths
            .map(|(path, is_folder)| self.ignored.contains(path, is_folder))
            .find(|verdict| !matches!(verdict, Ok(false)));
        let (cause, why) = match verdict {
            Some(Ok(_)) => (Cause::Ignored, IGNORED.to_owned()),
            Some(Err(error)) => (Cause::Fault, error.message().to_owned()),
            None if seen.is_backup => (Cause::Backup, "it has the name of a backup".to_owned()),
            None => return step,
        };
        Err(Unreadable { seen: seen.clone(), cause, why })
    }

    /// Every file below `folder`. A folder that `is_leaf` accepts counts as a file, and one that is
    /// not [importable](Self::importable) is not entered.
    pub fn walk(&self, folder: &Seen, is_leaf: impl Fn(&[Step]) -> bool) -> Vec<Step> {
        let (mut walk, mut found) = (Walk::new(self.list(folder)), Vec::new());
        while let Some(step) = walk.next() {
            let step = self.importable(step);
            if walk.exceeds(MAX_ENTRIES, MAX_DEPTH) {
                let why = format!("it has over {MAX_ENTRIES} entries or {MAX_DEPTH} levels");
                return vec![Err(Unreadable { seen: folder.clone(), cause: Cause::Fault, why })];
            }
            match step.as_ref().ok().filter(|seen| seen.is_folder).map(|seen| self.list(seen)) {
                Some(entries) if !is_leaf(&entries) => {
                    walk.enter(entries);
                }
                _ => found.push(step),
            }
        }
        found
    }

    pub fn read(&self, seen: &Seen) -> Result<Blob, Unreadable> {
        match self.folder.read(&seen.real) {
            Ok(Found::File(blob)) => Ok(blob),
            Ok(_) => Err(unreadable(seen.clone(), &io::Error::other("it is not a regular file"))),
            Err(error) => Err(unreadable(seen.clone(), &error)),
        }
    }

    /// Adds what a build must own to take the place of `seen`: the file, or the link before it.
    pub fn claim(&self, seen: &Seen, blob: &Blob, claims: &mut Lock) {
        match &seen.link {
            Some(link) => claims.links.extend(self.claim_link(link)),
            None => claims.files.push(LockedFile {
                path: seen.path.clone(),
                digest: header::digest(&seen.path, &blob.bytes),
                executable: blob.executable == Some(true),
            }),
        }
    }

    pub fn claim_link(&self, link: &str) -> Option<(String, Digest)> {
        Some((link.to_owned(), Digest::of(self.folder.link_target(link).ok()?)))
    }
}

fn unreadable(seen: Seen, error: &io::Error) -> Unreadable {
    Unreadable { seen, cause: Cause::Fault, why: format!("it cannot be read: {error}") }
}

impl Unreadable {
    /// Whether it is left on purpose, with nothing to mend.
    pub fn is_skipped(&self) -> bool {
        matches!(self.cause, Cause::Ignored | Cause::Backup)
    }

    /// A file whose text is not what its kind calls for.
    pub fn invalid(seen: &Seen, error: &Diagnostic) -> Self {
        let line = error.line().map(|line| format!(" (line {line})")).unwrap_or_default();
        Self { seen: seen.clone(), cause: Cause::Fault, why: format!("{}{line}", error.message()) }
    }

    pub fn warning(&self, place: &Place) -> Diagnostic {
        Diagnostic::new(
            Code::NotImported,
            format!("`{}` is left as it is: {}", self.seen.path, self.why),
        )
        .in_file(place.show(&self.seen.path))
        .with_hint("mend it, then run `agent-ctx import` again")
    }
}
