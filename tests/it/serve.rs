//! The MCP server, as a client sees it.

mod bad_input;
mod documents;
mod live;
mod registration;
mod roles;
mod state;
mod surfaces;
mod tagger;

use crate::support::{Folder, Sandbox};

/// A file that the document of [`place`] governs.
const FILE: &str = "src/pay/tax.rs";
const MONEY: &str = ".agent/library/money.md";

/// A place with this manifest and one routed document.
fn place<'a>(sandbox: &'a Sandbox, manifest: &str) -> Folder<'a> {
    let place = sandbox.place(manifest);
    place.shelve("money", "paths: [src/pay/**]", "Count in cents.");
    place
}
