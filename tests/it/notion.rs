//! `mirror` against a loopback imitation of Notion, and what reads the mirror that it leaves.
//!
//! macOS and Windows verify certificates themselves and ignore `SSL_CERT_FILE`, so whatever needs
//! the server runs on Linux alone.
#![cfg(target_os = "linux")]

mod addresses;
mod bodies;
mod cache;
mod faults;
mod labels;
mod org;
mod passes;
mod recorded;
mod rows;
mod scopes;
pub mod server;
mod token;
mod workspace;
