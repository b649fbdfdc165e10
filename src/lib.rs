//! Compiles a team's context for coding agents.
//!
//! A team writes rules, skills, subagents, MCP servers and hooks once, in layers pinned in git.
//! A [`Compiler`] turns them into each engine's own files in a [`Place`], byte for byte the same
//! on every machine, and never overwrites what a person wrote.
//!
//! ```
//! use agent_ctx::{Compiler, Place, Settings};
//! # let directory = tempfile::tempdir()?;
//! # let root = directory.path();
//! # std::fs::create_dir(root.join(".agent"))?;
//!
//! std::fs::write(root.join(".agent/manifest.yaml"), "targets: [claude]")?;
//! std::fs::write(root.join(".agent/money.md"), "Amounts are integers, in cents.")?;
//!
//! let place = Place::open(root)?;
//! let mut compiler = Compiler::new(Settings::default());
//! assert!(compiler.resolve(&place)?.is_empty());
//!
//! let composition = compiler.compose(&place)?;
//! let items: Vec<_> = composition.items().map(|item| (item.layer, item.name)).collect();
//! assert_eq!(items, [("repo", "money.md")]);
//!
//! let report = compiler.build(&place)?;
//! let written: Vec<_> = report.changes().iter().map(|change| change.path()).collect();
//! assert_eq!(written, [".agent/build.lock", "CLAUDE.md"]);
//! assert!(compiler.check(&place)?.changes().is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apply;
mod backend;
#[doc(hidden)]
pub mod cli;
mod compiler;
mod decisions;
mod diagnostic;
mod disk;
mod facts;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod http;
mod import;
mod learn;
mod lint;
mod load;
mod manifest;
mod memory;
mod mirror;
mod opencontext;
mod place;
mod project;
mod serve;
mod settings;
mod source;
#[cfg(test)]
mod testing;

// The pure stages: `clippy.toml` lists the ways to the disk, the clock, the network and the environment.
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod compose;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod emit;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod explain;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod model;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod resolve;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod route;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod text;

pub use apply::{Cause, Change};
pub use compiler::{Compiler, Report};
pub use compose::{Composition, ItemSummary};
pub use decisions::{Decision, DecisionQuery, DecisionsCache};
pub use diagnostic::{Diagnostic, Error, Severity};
pub use mirror::Mirror;
pub use opencontext::Fetched;
pub use place::Place;
pub use project::{Adapter, Fetch, Project};
pub use resolve::{Bundle, Knowledge, Query};
pub use settings::Settings;
pub use source::ResolvedSource;
