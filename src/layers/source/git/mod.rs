//! Every use of the system's git. Authentication is left to git entirely.

pub(crate) mod history;
mod process;
mod remote;
pub(crate) mod work_tree;

use std::fmt;

use serde::Serialize;

use crate::base::diagnostic::{Code, Diagnostic};

pub(crate) use remote::Tip;
pub(super) use remote::{default_branch, fetch, tags, tip};

/// The full id of a commit, in lower case.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Commit(String);

impl Commit {
    pub fn parse(text: &str) -> Option<Self> {
        let valid =
            matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        valid.then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..12]
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Error {
    #[error("git did not start: {0}")]
    Spawn(String),
    #[error("git said: {0}")]
    Failed(String),
    #[error("git made no progress for {0} seconds and was stopped")]
    Stalled(u64),
    #[error("the repository has no tag or branch `{name}`")]
    NoSuchRef { name: String, looks_like_sha: bool },
    #[error("`{0}` is both a tag and a branch")]
    Ambiguous(String),
    #[error("the repository has no commit {0}")]
    NoSuchCommit(Commit),
    #[error("the cache cannot be used: {0}")]
    Cache(String),
}

impl Error {
    /// Whether the repository was reached, and the `ref` is at fault.
    pub fn is_about_the_ref(&self) -> bool {
        matches!(self, Self::NoSuchRef { .. } | Self::Ambiguous(_) | Self::NoSuchCommit(_))
    }

    /// The diagnostic for a failure to get the source `key`.
    pub fn about(&self, key: &str) -> Diagnostic {
        let code = if matches!(self, Self::Cache(_)) { Code::Cache } else { Code::Git };
        Diagnostic::new(code, format!("cannot get `{key}`: {self}")).with_hint(self.hint())
    }

    pub fn hint(&self) -> String {
        match self {
            Self::Spawn(_) => "install git 2.36 or later, and put it on `PATH`".into(),
            Self::Failed(_) => "check that `git ls-remote` reaches this repository without a prompt; agent-ctx uses git's own credentials".into(),
            Self::Stalled(_) => "check the network and git's credential helper, or allow more seconds in `AGENT_GIT_TIMEOUT`".into(),
            Self::NoSuchRef { looks_like_sha: true, .. } => "a commit needs its full SHA, not a short one".into(),
            Self::NoSuchRef { .. } => "correct `ref`, or push that tag or branch".into(),
            Self::Ambiguous(name) => format!("write `refs/tags/{name}` or `refs/heads/{name}`"),
            Self::NoSuchCommit(_) => "push that commit, or move the pin with `agent-ctx refresh`".into(),
            Self::Cache(_) => "choose a writable folder with `--cache-dir` or `AGENT_CACHE`".into(),
        }
    }
}
