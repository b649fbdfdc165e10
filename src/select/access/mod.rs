//! Access control and bundles: who may read what, what is in force, and what a task needs.
//!
//! This module is pure, and does not read the clock: the time is always an argument. `build`,
//! `route`, `serve` and `context` all authorize through [`screen`].

mod bundle;
mod conflicts;
pub(crate) mod graph;
pub(crate) mod health;
mod lifecycle;
pub(crate) mod markdown;
mod redact;
pub(crate) mod relevance;
mod scope;
mod screen;
pub(crate) mod views;

pub use bundle::{Bundle, Query};
pub(crate) use redact::{Effect, Redactable, RedactedFile, redacted, redacted_file};
pub(crate) use scope::Scope;
pub(crate) use screen::{Terms, screen};
