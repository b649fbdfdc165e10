//! Answers while agents work: the MCP `server`, the `proposals` that agents' reports become, and the
//! `opencontext` commands.

pub(crate) mod opencontext;
pub(crate) mod proposals;
pub(crate) mod server;
