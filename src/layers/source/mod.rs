//! Finds the files of an org or a package: in a checkout that a flag names, at a path, or at a git commit kept in the cache.
//!
//! A commit that the cache holds is opened with no git process and no network.

mod cache;
pub(crate) mod git;
pub(crate) mod ignored;
pub(crate) mod litter;
mod resolver;
mod snapshot;
mod stand_in;
mod tree;

use std::sync::Arc;

pub(crate) use cache::Cache;
pub(crate) use git::Commit;
pub(crate) use ignored::Ignored;
pub(crate) use resolver::Resolver;
pub(crate) use stand_in::{registry_folder, stand_in};
pub(crate) use tree::{Tree, TreeId};

/// A git source at one commit, as the lock records it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Pin {
    /// The repository, as the manifest writes it.
    pub repo: String,
    /// The `ref`, as the manifest writes it.
    pub reference: String,
    pub commit: Commit,
}

/// The source of an org or a package, ready to be read.
#[derive(Debug, Clone)]
pub struct ResolvedSource {
    pub(crate) key: String,
    pub(crate) tree: Arc<Tree>,
    /// The pin of a git source. Under a registry the lock keeps the pin, but it is not used.
    pub(crate) pin: Option<Pin>,
    /// Whether a registry or a checkout stands in for the manifest's source.
    pub(crate) overridden: bool,
}

impl ResolvedSource {
    /// The source's key in the manifest, such as `org:acme`.
    pub fn name(&self) -> &str {
        &self.key
    }

    /// The SHA of the commit that is read. `None` if the files come from a local folder.
    pub fn commit(&self) -> Option<&str> {
        if self.overridden { None } else { self.pin.as_ref().map(|pin| pin.commit.as_str()) }
    }
}
