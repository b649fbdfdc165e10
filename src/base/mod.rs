//! Shared plumbing that knows nothing about agents: diagnostics, text formats, disk access, HTTP,
//! settings and repository scanning.

pub(crate) mod diagnostic;
pub(crate) mod disk;
pub(crate) mod http;
pub(crate) mod repo;
pub(crate) mod settings;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
pub(crate) mod text;
