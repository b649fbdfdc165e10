//! The documents of OpenContext 1.0 as types. Each type both reads its documents and gives their
//! JSON Schema, so the two cannot disagree.
//!
//! A field whose name starts with `_` exists only for validation and the schema. No code reads it.

#![allow(
    clippy::wildcard_imports,
    reason = "the formats are made of nearly all the scalars and words"
)]
#![allow(clippy::struct_field_names, reason = "the fields have the names that the standard gives")]

mod data_file;
mod finding;
mod header;
mod label;
mod manifest;
mod object;
mod output;
mod scalars;
mod schema;
pub(crate) mod uri;
mod words;

pub(crate) use data_file::DataFile;
pub(crate) use finding::{Finding, Locator, refusal};
pub(crate) use header::*;
pub(crate) use label::{Dialect, Label, covers};
pub(crate) use manifest::*;
pub use object::Fetched;
pub(crate) use object::{Availability, Inherited, Object};
pub(crate) use output::*;
pub(crate) use scalars::*;
pub(crate) use words::*;

/// The names under which a manifest is looked for, in order.
pub(crate) const MANIFESTS: [&str; 3] = ["opencontext.yaml", "opencontext.yml", "opencontext.json"];

/// The extension that holds agent-ctx's own keys.
pub(crate) const OUR_EXTENSION: &str = "dev.agent-ctx";

pub(crate) type Data = serde_json::Map<String, serde_json::Value>;
