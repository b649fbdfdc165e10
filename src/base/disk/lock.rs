//! The lock of a place or a plain OpenContext project, which is taken on its top folder.

use std::{path::Path, sync::Arc};

use super::{Access, Folder, Found, Guard, transaction};
use crate::base::{diagnostic::Diagnostic, text::name};

/// Proof that a folder is locked and has no half-applied [`Transaction`](super::Transaction).
///
/// Readers share the lock, and a writer holds it exclusively. It is released when the last clone is
/// dropped. Code that holds the lock must pass it along, because acquiring it again would deadlock.
#[derive(Debug, Clone)]
pub(crate) struct FolderLock {
    folder: Arc<Folder>,
    /// How messages name the folder. Empty for the working directory.
    shown: String,
    access: Access,
    _guard: Arc<Guard>,
}

impl FolderLock {
    /// Locks `root`, which messages name as `shown`. Calls `announce` if the wait is long.
    ///
    /// If a killed process left a transaction half done, a writer finishes or undoes it here, and a
    /// reader gets an error.
    pub fn acquire(
        root: &Path,
        shown: &str,
        access: Access,
        announce: impl FnOnce(&str),
    ) -> Result<Self, Diagnostic> {
        let name = if shown.is_empty() { "." } else { shown };
        let waiting = || announce(&format!("waiting for another agent-ctx in {name}"));
        let guard = Guard::acquire(root, access, waiting)
            .map_err(|error| Diagnostic::io("lock", name, &error))?;
        let lock = Self {
            folder: Arc::new(Folder::open(root)),
            shown: shown.to_owned(),
            access,
            _guard: Arc::new(guard),
        };
        match access {
            Access::Read => transaction::refuse_if_half_done(&lock)?,
            Access::Write => transaction::recover(&lock)?,
        }
        Ok(lock)
    }

    /// Creates `root` if need be, and locks it for writing.
    pub fn create(
        root: &Path,
        shown: &str,
        announce: impl FnOnce(&str),
    ) -> Result<Self, Diagnostic> {
        std::fs::create_dir_all(root)
            .map_err(|error| Diagnostic::io("create", root.display(), &error))?;
        Self::acquire(root, shown, Access::Write, announce)
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub(super) fn access(&self) -> Access {
        self.access
    }

    /// How messages name `path`, which is relative to the folder.
    pub(super) fn show(&self, path: &str) -> String {
        let shown = name::join(&self.shown, path);
        if shown.is_empty() { ".".to_owned() } else { shown }
    }

    pub(super) fn read(&self, path: &str) -> Result<Found, Diagnostic> {
        self.folder.read(path).map_err(|error| Diagnostic::io("read", self.show(path), &error))
    }

    /// Runs `work`, and reports a failure as one to write `path`.
    pub(super) fn writing<T>(
        &self,
        path: &str,
        work: impl FnOnce() -> std::io::Result<T>,
    ) -> Result<T, Diagnostic> {
        work().map_err(|error| Diagnostic::io("write", self.show(path), &error))
    }
}
