//! Compiles a place. `pipeline` runs the stages: `compose` the layers, `emit` each engine's files
//! as values, and `apply` them to the disk or `explain` them.

pub(crate) mod apply;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
pub(crate) mod compose;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
pub(crate) mod emit;
#[cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
pub(crate) mod explain;
pub(crate) mod pipeline;

#[cfg(test)]
mod engine_table;
