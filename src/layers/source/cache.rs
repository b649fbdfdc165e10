//! The cache of fetched commits: `<cache>/sources-v1/<hash of the URL>/<commit>.snapshot`.
//!
//! Readers take no lock, since a snapshot appears whole and never changes. A fetch holds the lock
//! of its URL and works in a repository of its own, so a killed one leaves nothing to repair.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    git::{self, Commit, Error},
    snapshot::Snapshot,
};
use crate::{
    base::{
        disk::{Guard, if_exists},
        settings::Settings,
        text::digest::Digest,
    },
    layers::manifest::Remote,
};

const BUCKET: &str = "sources-v1";
const EXTENSION: &str = ".snapshot";
const SCRATCH: &str = "fetch-";

pub(crate) struct Cache<'a> {
    settings: &'a Settings,
    bucket: PathBuf,
}

impl<'a> Cache<'a> {
    pub fn new(settings: &'a Settings) -> Result<Self, Error> {
        let root = settings.cache().map_err(|error| Error::Cache(error.to_string()))?;
        Ok(Self { settings, bucket: root.join(BUCKET) })
    }

    fn folder(&self, remote: &Remote) -> PathBuf {
        self.bucket.join(Digest::of(remote.as_str()).short())
    }

    /// The snapshot of `commit`, if it has been fetched from `remote`.
    pub(super) fn find(&self, remote: &Remote, commit: &Commit) -> Option<Snapshot> {
        Snapshot::open(&self.folder(remote).join(format!("{commit}{EXTENSION}"))).ok()
    }

    /// The snapshot of `wanted`, fetched if need be through the ref `name` that points to it.
    ///
    /// The result is another commit only if `wanted` is a tag object, or if `name` has just moved.
    pub(super) fn get(
        &self,
        remote: &Remote,
        wanted: &Commit,
        name: Option<&str>,
    ) -> Result<(Commit, Snapshot), Error> {
        let folder = self.folder(remote);
        let path_of = |commit: &Commit| folder.join(format!("{commit}{EXTENSION}"));
        let cached = || self.find(remote, wanted).map(|snapshot| (wanted.clone(), snapshot));
        if let Some(found) = cached() {
            return Ok(found);
        }

        let failed = |error| failure(&folder, &error);
        let _guard = self.lock(&folder).map_err(failed)?;
        if let Some(found) = cached() {
            return Ok(found);
        }
        // The repository may be private, and so must its copy be.
        crate::base::disk::make_private(&folder).map_err(failed)?;
        remove_entries(&folder, is_scratch).map_err(failed)?;
        let scratch =
            tempfile::Builder::new().prefix(SCRATCH).tempdir_in(&folder).map_err(failed)?;
        let draft = scratch.path().join("snapshot");
        let commit =
            git::fetch(self.settings, &scratch.path().join("git"), remote, wanted, name, &draft)?;
        fs::rename(&draft, path_of(&commit)).map_err(failed)?;
        let snapshot = Snapshot::open(&path_of(&commit)).map_err(failed)?;
        Ok((commit, snapshot))
    }

    fn lock(&self, folder: &Path) -> io::Result<Guard> {
        Guard::create(folder, || {
            self.settings.announce("waiting for another process to finish with the cache");
        })
    }

    /// Removes every snapshot, and nothing that agent-ctx did not write. Returns how many it
    /// removed.
    pub fn clear(&self) -> Result<usize, Error> {
        let clear_all = || {
            let mut removed = 0;
            for entry in if_exists(fs::read_dir(&self.bucket))?.into_iter().flatten() {
                let entry = entry?;
                let is_key = |name: &str| name.len() == 12 && hex::decode(name).is_ok();
                if entry.file_type()?.is_dir() && entry.file_name().to_str().is_some_and(is_key) {
                    let folder = entry.path();
                    let _guard = self.lock(&folder)?;
                    remove_entries(&folder, is_scratch)?;
                    removed += remove_entries(&folder, is_snapshot)?;
                    // A folder stays if someone else has put a file in it.
                    let _ = fs::remove_dir(&folder);
                }
            }
            let _ = fs::remove_dir(&self.bucket);
            Ok(removed)
        };
        clear_all().map_err(|error| failure(&self.bucket, &error))
    }
}

fn failure(folder: &Path, error: &io::Error) -> Error {
    Error::Cache(format!("`{}`: {error}", folder.display()))
}

fn is_scratch(name: &str) -> bool {
    name.starts_with(SCRATCH)
}

fn is_snapshot(name: &str) -> bool {
    name.strip_suffix(EXTENSION).and_then(Commit::parse).is_some()
}

fn remove_entries(folder: &Path, is_ours: fn(&str) -> bool) -> io::Result<usize> {
    let mut removed = 0;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(is_ours) {
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else {
                fs::remove_file(entry.path())?;
            }
            removed += 1;
        }
    }
    Ok(removed)
}
