//! What answers agents while they work: the MCP `server`, the `proposals` that are made from their
//! reports, and the `opencontext` commands.

pub(crate) mod hook;
pub(crate) mod opencontext;
pub(crate) mod proposals;
pub(crate) mod server;
