//! An org's decisions, activity and knowledge: read from a backend, copied to a local mirror, and
//! given to agents in the decisions block and by `recall`.

pub(crate) mod backend;
pub(crate) mod decisions;
pub(crate) mod mirror;
pub(crate) mod recall;
