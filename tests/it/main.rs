//! Tests that run the binary on real folders and real git repositories. One module for each topic.

mod support;
#[path = "../../src/testing.rs"]
mod testing;

mod architecture;
mod audit;
mod bad_input;
mod cache;
mod check;
mod cli;
mod commands;
mod compose;
mod context;
mod crashes;
mod decisions;
mod delivery;
mod dialects;
mod docs;
mod eject;
mod emit;
#[cfg(unix)]
mod guards;
mod ignored;
mod import;
mod invariants;
mod learn;
mod lint;
mod masking;
mod members;
mod memory;
mod merges;
mod notion;
mod once;
mod ownership;
mod packages;
mod peer_faults;
mod permissions;
mod properties;
mod recall;
mod records;
mod refresh;
mod restrictions;
mod route;
mod saved_forms;
mod secrets;
mod serve;
mod setup;
mod shared_files;
#[cfg(unix)]
mod snapshots;
mod sources;
mod status;
mod targets;
mod templates;
