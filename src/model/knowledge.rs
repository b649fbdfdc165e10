//! The documents of a project or a place, with the policy over them.

use std::sync::Arc;

use super::{
    Policy,
    opencontext::{Finding, Object},
};

/// The objects of an OpenContext project or of a place, with the roles and the rules over them.
#[derive(Debug)]
pub struct Knowledge {
    pub(crate) policy: Arc<Policy>,
    /// The objects, in the order in which they were loaded.
    pub(crate) objects: Vec<Object>,
    /// The problems that were found while loading.
    pub(crate) findings: Vec<Finding>,
}
