//! What a place's context costs, and where each line of an artifact comes from. Pure.

mod cost;
mod trace;

pub(crate) use cost::{Costs, EngineCost, ParentContext, Row, tokens};
pub(crate) use trace::{Author, Trace, of_entries, of_file, of_line};
