//! What every other module needs, and what knows nothing of agents: diagnostics, text formats, the
//! disk, HTTP, settings, and a scan of a repository.

pub(crate) mod diagnostic;
pub(crate) mod disk;
pub(crate) mod http;
pub(crate) mod repo;
pub(crate) mod settings;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
pub(crate) mod text;
