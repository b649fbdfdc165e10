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

// Each module uses only those that come before it in `docs/architecture.md`.
mod base;
mod build;
#[doc(hidden)]
pub mod cli;
// `clippy.toml` lists the ways to the disk, the clock, the network and the environment. They are
// denied in the pure modules, here and in `base` and `build`.
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod engines;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod layers;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod model;
mod records;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
mod select;
mod serve;
#[cfg(test)]
mod testing;
mod upkeep;

pub use base::{
    diagnostic::{Diagnostic, Error, Severity},
    settings::Settings,
};
pub use build::{
    apply::{Cause, Change},
    compose::{Composition, ItemSummary},
    pipeline::{Compiler, Report},
};
pub use layers::{place::Place, source::ResolvedSource};
pub use model::{Knowledge, opencontext::Fetched};
pub use records::{
    decisions::{Decision, DecisionQuery, DecisionsCache},
    mirror::Mirror,
};
pub use select::access::{Bundle, Query};
pub use serve::opencontext::{Adapter, Fetch, Project};
