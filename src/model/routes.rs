//! A layer's `routes.yaml`: its zones, and routes for documents that it cannot edit.

use std::ops::Range;

use super::{Origin, Routing};
use crate::base::text::TextFile;

#[derive(Debug)]
pub(crate) struct Routes {
    pub origin: Origin,
    pub file: TextFile,
    pub zones: Vec<Zone>,
    pub entries: Vec<Route>,
}

/// A named part of a code base.
#[derive(Debug, Clone)]
pub(crate) struct Zone {
    pub name: String,
    pub paths: Vec<String>,
    pub priority: Option<i64>,
}

#[derive(Debug)]
pub(crate) struct Route {
    pub doc: String,
    /// The byte range of `doc` in the file.
    pub span: Range<usize>,
    pub paths: Vec<String>,
    pub tags: Vec<String>,
    pub routing: Routing,
    /// Whether this entry removes the routes that it lists. With none listed, it suppresses the
    /// whole document.
    pub suppresses: bool,
}
