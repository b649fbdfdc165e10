//! The resolver: who may read what, what is in force, and what a task needs.
//!
//! Pure. It reads no clock either: a moment is always an argument. `build`, `route`, `serve` and
//! `context` all authorize through [`screen`].

mod bundle;
mod conflicts;
pub(crate) mod graph;
pub(crate) mod health;
mod lifecycle;
pub(crate) mod markdown;
pub(crate) mod policy;
mod redact;
pub(crate) mod relevance;
mod scope;
mod screen;
pub(crate) mod views;

use std::sync::Arc;

pub use bundle::{Bundle, Query};
pub(crate) use policy::Policy;
pub(crate) use redact::{Effect, Redactable, redacted};
pub(crate) use scope::Scope;
pub(crate) use screen::{Terms, screen};

use crate::opencontext::{Finding, Object};

/// The objects of an OpenContext project or of a place, with the roles and the rules over them.
#[derive(Debug)]
pub struct Knowledge {
    pub(crate) policy: Arc<Policy>,
    /// In the order in which they were loaded.
    pub(crate) objects: Vec<Object>,
    /// What loading found.
    pub(crate) findings: Vec<Finding>,
}
