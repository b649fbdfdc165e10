//! The settings of a run, supplied by the caller. The library reads no flags itself.

use std::{fmt, io, path::PathBuf, sync::Arc, time::Duration};

use etcetera::BaseStrategy;

type Progress = dyn Fn(&str) + Send + Sync;

/// Where a [`Compiler`](crate::build::pipeline::Compiler) finds and keeps things.
#[derive(Clone, Default)]
#[must_use]
pub struct Settings {
    pub(crate) registry: Option<PathBuf>,
    /// Checkouts that stand in for sources, each with the key or the name of its source.
    pub(crate) checkouts: Vec<(String, PathBuf)>,
    /// The place for which git runs, so that the settings under its `includeIf "gitdir:…"` hold.
    pub(crate) git_place: Option<PathBuf>,
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) state_dir: Option<PathBuf>,
    /// Whether a person is there to answer ssh or a credential helper.
    pub(crate) interactive: bool,
    pub(crate) git_timeout: Option<Duration>,
    /// Called with a description of what a slow step is waiting for.
    pub(crate) progress: Option<Arc<Progress>>,
}

impl Settings {
    /// Reads every org from `<directory>/<org>/`, in place of its source in the manifest.
    pub fn registry(mut self, directory: impl Into<PathBuf>) -> Self {
        self.registry = Some(directory.into());
        self
    }

    /// Keeps fetched commits here, in place of the system's cache directory.
    pub fn cache_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(directory.into());
        self
    }

    /// Keeps the bytes that a build replaced here, in place of the system's state directory.
    pub fn state_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.state_dir = Some(directory.into());
        self
    }

    pub(crate) fn cache(&self) -> io::Result<PathBuf> {
        match &self.cache_dir {
            Some(directory) => std::path::absolute(directory),
            None => Ok(system()?.cache_dir().join("agent-ctx")),
        }
    }

    pub(crate) fn state(&self) -> io::Result<PathBuf> {
        if let Some(directory) = &self.state_dir {
            return std::path::absolute(directory);
        }
        let system = system()?;
        Ok(system.state_dir().unwrap_or_else(|| system.data_dir()).join("agent-ctx"))
    }

    /// How long git may go without output. An interactive run allows time to type a passphrase.
    pub(crate) fn git_timeout(&self) -> Duration {
        self.git_timeout.unwrap_or(Duration::from_secs(if self.interactive { 300 } else { 30 }))
    }

    pub(crate) fn announce(&self, activity: &str) {
        if let Some(progress) = &self.progress {
            progress(activity);
        }
    }
}

fn system() -> io::Result<impl BaseStrategy> {
    etcetera::choose_base_strategy().map_err(io::Error::other)
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("registry", &self.registry)
            .field("cache_dir", &self.cache_dir)
            .field("state_dir", &self.state_dir)
            .finish_non_exhaustive()
    }
}
