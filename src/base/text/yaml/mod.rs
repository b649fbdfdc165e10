//! Reads, writes and edits YAML. No other module names the YAML crate.
//!
//! That crate is serde-saphyr. serde_yaml is archived, and it and its forks let the last of two
//! equal keys win silently, misreport a file with a BOM and CRLF, and expand aliases without a
//! bound. serde-saphyr refuses or handles each of these, and gives the position of every value.

mod edit;
mod fields;
pub(crate) mod lenient;
mod near_miss;
mod parse;
pub(super) mod pasted;
mod tree;
mod typed;
mod write;

pub(crate) use edit::Edit;
pub(crate) use fields::Fields;
pub(crate) use near_miss::is_misspelled_key;
pub(crate) use parse::data;
pub(crate) use tree::{Value, Yaml};
pub(crate) use write::{document, scalar, to_source, to_string};
