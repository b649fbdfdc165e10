//! What a member needs for an engine that looks no higher than the folder in which it starts.

use serde_json::Value;

use super::{Entry, SharedFile};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Inheritance {
    /// The settings file whose entries each member gets too.
    pub settings: &'static SharedFile,
    /// The folder that gets a copy of each skill. No other engine may read it.
    pub skills: Option<&'static str>,
    /// An entry's value in a member, given the way up to the place, such as `../..`. `None` if it
    /// would mean something else there.
    pub adapt: fn(&Entry, &str) -> Option<Value>,
}
