//! Places: the directories that hold `.agent/manifest.yaml`, and how they are found.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use super::source::git::work_tree;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error},
        disk::{self, Access, FolderLock},
        repo::Repository,
        settings::Settings,
        text::{digest::Digest, name},
    },
    model::paths::{LAYER, MANIFEST},
};

/// A directory that holds `.agent/manifest.yaml`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    root: PathBuf,
    /// How messages name the directory. Empty for the working directory.
    shown: String,
}

impl Place {
    /// The place at exactly `directory`.
    ///
    /// # Errors
    ///
    /// If the directory holds no manifest.
    pub fn open(directory: impl AsRef<Path>) -> Result<Self, Error> {
        let directory = directory.as_ref();
        if !holds_manifest(directory) {
            return Err(no_place(directory, "in").into());
        }
        Ok(Self { root: real_path(directory)?, shown: disk::shown(directory) })
    }

    /// `directory` as a place, whether or not it has a manifest yet.
    pub(crate) fn at(directory: &Path) -> Result<Self, Error> {
        let root = real_path(directory)?;
        if !root.is_dir() {
            let error = Diagnostic::new(
                Code::NoPlace,
                format!("`{}` is not a directory", directory.display()),
            );
            return Err(error
                .with_hint("name the directory that holds the repository's files")
                .into());
        }
        Ok(Self { root, shown: disk::shown(directory) })
    }

    /// The same place, with paths in messages relative to its root instead of the working
    /// directory.
    pub(crate) fn seen_from_inside(self) -> Self {
        Self { shown: String::new(), ..self }
    }

    /// The folder of a member, for code that treats it like a place.
    pub(crate) fn member(&self, folder: &str) -> Self {
        Self { root: self.root.join(folder), shown: self.show(folder) }
    }

    pub(crate) fn has_manifest(&self) -> bool {
        holds_manifest(&self.root)
    }

    /// The nearest place at or above `directory`, never past the root of its git repository.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn find(directory: impl AsRef<Path>) -> Result<Self, Error> {
        let directory = directory.as_ref();
        let mut shown = directory.to_owned();
        for root in real_path(directory)?.ancestors() {
            if holds_manifest(root) {
                return Ok(Self { root: root.to_owned(), shown: disk::shown(&shown) });
            }
            if disk::is_git_root(root) {
                break;
            }
            shown.push("..");
        }
        Err(no_place(directory, "at or above").into())
    }

    /// Like [`below`](Self::below), but it is an error if there is no place.
    pub(crate) fn all(directory: &Path) -> Result<Vec<Self>, Error> {
        real_path(directory)?;
        let places = Self::below(directory)?;
        if places.is_empty() {
            return Err(no_place(directory, "at or below").into());
        }
        Ok(places)
    }

    /// Every place at or below `directory` that no `.gitignore` hides, sorted by path.
    pub(crate) fn below(directory: &Path) -> Result<Vec<Self>, Error> {
        let walk = disk::walk(directory)
            .filter_entry(|entry| {
                entry.file_type().is_some_and(|kind| kind.is_dir())
                    && !is_private(entry.file_name())
            })
            .sort_by_file_name(Ord::cmp)
            .build();

        let mut places = Vec::new();
        for entry in walk {
            match entry {
                Ok(entry) if holds_manifest(entry.path()) => places.push(Self::open(entry.path())?),
                Ok(_) => {}
                // Like git, skip an ignore pattern that cannot be parsed.
                Err(error) => {
                    if let Some(cause) = error.io_error() {
                        return Err(Diagnostic::io("search", directory.display(), cause).into());
                    }
                }
            }
        }
        Ok(places)
    }

    /// The directory, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The files of the place that git tracks or would add.
    pub(crate) fn scan(&self) -> Result<Repository, Diagnostic> {
        let (repository, tracked) = rayon::join(
            || Repository::read(&self.root),
            || work_tree::tracked_but_ignored(&self.root),
        );
        Ok(repository?.with_files(tracked))
    }

    /// Locks the place. Every command that reads its sources or writes a file in it does so first.
    pub(crate) fn lock(
        &self,
        access: Access,
        settings: &Settings,
    ) -> Result<FolderLock, Diagnostic> {
        FolderLock::acquire(&self.root, &self.shown, access, |waiting| settings.announce(waiting))
    }

    /// Normalizes a path that a user or an agent gave, absolute or relative, to one from the
    /// place's root.
    pub(crate) fn inside(&self, written: &str) -> Result<String, Diagnostic> {
        let path = name::composed(written.trim()).replace('\\', "/");
        let relative = || {
            let absolute = Path::new(&path);
            // The file may not exist yet, and the place may be reached through a link.
            let top = absolute.ancestors().find(|above| {
                *above == self.root || disk::real_path(above).is_ok_and(|real| real == self.root)
            })?;
            Some(disk::shown(absolute.strip_prefix(top).ok()?))
        };
        let has_drive = path.as_bytes().get(1..3) == Some(b":/");
        let path =
            if Path::new(&path).has_root() || has_drive { relative() } else { Some(path.clone()) };
        let path = path.and_then(|path| name::resolve("", &path)).filter(|path| {
            !path.is_empty() && path.len() <= 4096 && !path.contains(char::is_control)
        });
        path.ok_or_else(|| {
            let shown: String = written.chars().take(200).collect();
            Diagnostic::new(Code::InvalidValue, format!("`{shown}` is not a path inside the place"))
                .with_hint("name a file below the folder that holds `.agent/`, as in `src/main.rs`")
        })
    }

    /// A name that is unique to the place at `root`, for its files in the state directory.
    pub(crate) fn state_name(root: &Path) -> String {
        let key = Digest::exact(root.as_os_str().as_encoded_bytes()).short();
        format!("{}-{key}", root.file_name().unwrap_or_default().to_string_lossy())
    }

    /// How messages name `path`, which is relative to this place unless it is absolute.
    pub(crate) fn show(&self, path: &str) -> String {
        if Path::new(path).is_absolute() { path.to_owned() } else { name::join(&self.shown, path) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.shown.is_empty() { "." } else { &self.shown })
    }
}

/// Whether a folder belongs to git, to a layer or to an engine. A manifest in one is only an asset,
/// and makes no place.
fn is_private(folder: &std::ffi::OsStr) -> bool {
    folder == ".git"
        || folder == LAYER
        || folder == disk::STAGING_AT_TOP
        || folder.to_str().is_some_and(crate::engines::is_engine_folder)
}

fn holds_manifest(directory: &Path) -> bool {
    directory.join(MANIFEST).symlink_metadata().is_ok()
}

fn real_path(directory: &Path) -> Result<PathBuf, Diagnostic> {
    disk::real_path(directory).map_err(|error| Diagnostic::io("open", directory.display(), &error))
}

fn no_place(directory: &Path, relation: &str) -> Diagnostic {
    let entries = directory.join(LAYER).read_dir().into_iter().flatten().flatten();
    let misnamed = entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .filter(|file| file.to_lowercase().starts_with("manifest."))
        .min();
    let has_place_above =
        || disk::real_path(directory).is_ok_and(|real| real.ancestors().any(holds_manifest));
    let hint = match misnamed {
        Some(file) => format!("rename `{LAYER}/{file}` to `{MANIFEST}`"),
        None if directory.join(LAYER).is_dir() && has_place_above() => {
            "a member is built with its place: name the folder above it that has the manifest"
                .to_owned()
        }
        None => "run `agent-ctx import`, which adopts your agent files, or writes a first manifest"
            .to_owned(),
    };
    let message = format!("there is no `{MANIFEST}` {relation} `{}`", directory.display());
    Diagnostic::new(Code::NoPlace, message).with_hint(hint)
}
