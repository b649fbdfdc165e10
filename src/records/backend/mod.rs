//! The backends in which an org keeps its records, behind one narrow interface.

mod adr;
mod bindings;
pub(crate) mod files;
pub(crate) mod notion;

use jiff::Timestamp;

pub(crate) use adr::{number as adr_number, title_in_force as adr_title};
pub(crate) use bindings::{Bindings, Collections};

use crate::{
    base::diagnostic::{Diagnostic, Result},
    model::{Field, Record, Role},
};

/// Reads records. It never writes to its backend, and knows nothing of the mirror.
pub(crate) trait Backend {
    /// The roles that are bound.
    fn roles(&self) -> Vec<Role>;

    /// Whether it can tell what has changed. If not, every pass is a full one.
    fn is_incremental(&self) -> bool;

    /// Hands each record of `role` to `sink`: all of them, or those that changed since `resume`.
    fn pull(
        &mut self,
        role: Role,
        resume: Option<&Pulled>,
        sink: &mut dyn FnMut(Update) -> Result<()>,
    ) -> Result<Pulled>;

    /// The day as of which the decisions that were pulled at `started` are true.
    fn snapshot_day(&self, started: Timestamp) -> String;

    fn take_warnings(&mut self) -> Vec<Diagnostic>;
}

#[derive(Debug)]
pub(crate) enum Update {
    Put(Box<Record>),
    Delete(String),
}

/// What one pass leaves for the next.
#[derive(Debug, Clone, Default)]
pub(crate) struct Pulled {
    /// Where to go on, in a form that only the backend reads.
    pub bookmark: String,
    /// The bound fields that the backend lacks.
    pub missing: Vec<Field>,
    /// When a record was last edited, if the backend tells.
    pub newest_edit: Option<Timestamp>,
}
