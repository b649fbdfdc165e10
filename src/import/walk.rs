//! Sees a place as an engine does: through symbolic links, though never out of the place.

use std::io;

use crate::{
    Place,
    apply::{Lock, LockedFile},
    diagnostic::{Code, Diagnostic},
    disk::{self, Blob, Folder, Found, Kind},
    emit::header,
    load::is_litter,
    text::{digest::Digest, name},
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
}

/// Something that cannot be read.
#[derive(Debug)]
pub(super) struct Unreadable {
    pub seen: Seen,
    /// Whether it is a link that leads to nothing.
    pub dangles: bool,
    pub why: String,
}

pub(super) type Step = Result<Seen, Unreadable>;

pub(super) struct Walker<'a> {
    place: &'a Place,
    pub folder: &'a Folder,
}

impl<'a> Walker<'a> {
    pub fn new(place: &'a Place, folder: &'a Folder) -> Self {
        Self { place, folder }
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
        let mut seen =
            Seen { path, real, link: from.link.clone(), is_folder: kind == Kind::Folder };
        let stuck =
            |seen, dangles, why: &str| Err(Unreadable { seen, dangles, why: why.to_owned() });
        if kind == Kind::Link {
            seen.link.get_or_insert_with(|| seen.path.clone());
            let Ok(target) = disk::real_path(&self.folder.join(&seen.real)) else {
                return stuck(seen, true, "it is a symbolic link that leads to nothing");
            };
            match target.strip_prefix(self.place.root()).map(disk::shown) {
                Ok(real) if real.is_empty() || name::below(&seen.real, &real).is_some() => {
                    return stuck(seen, true, "it is a symbolic link that loops");
                }
                Ok(real) if !real.split('/').any(is_litter) => {
                    (seen.real, seen.is_folder) = (real, target.is_dir());
                }
                _ => {
                    return stuck(seen, false, "it is a symbolic link that leads out of the place");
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
        let entries = entries.iter().map(|(entry, kind)| (entry.to_string_lossy(), *kind));
        entries
            .filter(|(entry, _)| !is_litter(entry))
            .map(|(entry, kind)| self.step(folder, &entry, kind))
            .collect()
    }

    /// Every file below `folder`. A folder that `is_leaf` accepts counts as a file.
    pub fn walk(&self, folder: &Seen, is_leaf: impl Fn(&[Step]) -> bool) -> Vec<Step> {
        let mut pending: Vec<_> =
            self.list(folder).into_iter().rev().map(|step| (step, 1)).collect();
        let (mut found, mut count) = (Vec::new(), 0);
        while let Some((step, depth)) = pending.pop() {
            count += 1;
            if count > MAX_ENTRIES || depth > MAX_DEPTH {
                let why = format!("it has over {MAX_ENTRIES} entries or {MAX_DEPTH} levels");
                return vec![Err(Unreadable { seen: folder.clone(), dangles: false, why })];
            }
            match step.as_ref().ok().filter(|seen| seen.is_folder).map(|seen| self.list(seen)) {
                Some(entries) if !is_leaf(&entries) => {
                    pending.extend(entries.into_iter().rev().map(|step| (step, depth + 1)));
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
    Unreadable { seen, dangles: false, why: format!("it cannot be read: {error}") }
}

impl Unreadable {
    /// A file whose text is not what its kind calls for.
    pub fn invalid(seen: &Seen, error: &Diagnostic) -> Self {
        let line = error.line().map(|line| format!(" (line {line})")).unwrap_or_default();
        Self { seen: seen.clone(), dangles: false, why: format!("{}{line}", error.message()) }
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
