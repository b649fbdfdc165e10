//! The backends in which an org keeps its records, behind one narrow interface.

mod adr;
mod bindings;
pub(crate) mod files;
pub(crate) mod notion;

use jiff::Timestamp;

pub(crate) use adr::{number as adr_number, title_in_force as adr_title};
pub(crate) use bindings::{Bindings, Collections};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        text::yaml,
    },
    model::{Field, Record, Role},
};

/// A source of records. It is read-only, and knows nothing of the mirror.
pub(crate) trait Backend {
    /// The roles that the bindings name.
    fn roles(&self) -> Vec<Role>;

    /// Whether the backend can list only what has changed. If not, every pass is a full one.
    fn is_incremental(&self) -> bool;

    /// Hands each record of `role` to `sink`: all of them, or those that changed since the last pass.
    fn pull(
        &mut self,
        role: Role,
        pass: Pass<'_>,
        sink: &mut dyn FnMut(Update) -> Result<()>,
    ) -> Result<Pulled>;

    /// The snapshot day, as `YYYY-MM-DD`, of the decisions that a pass begun at `started` pulled.
    fn snapshot_day(&self, started: Timestamp) -> String;

    fn take_warnings(&mut self) -> Vec<Diagnostic>;
}

/// What one pass asks of a backend.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Pass<'a> {
    /// What the last pass saved.
    pub last: Option<&'a Pulled>,
    pub is_full: bool,
}

/// The error for a decision whose `status` is neither known nor mapped. `key` is where to map it.
fn unknown_status(status: &str, key: &str) -> Diagnostic {
    let start: Vec<_> = status.split_whitespace().take(2).collect();
    let start = start.join(" ");
    Diagnostic::new(Code::UnknownStatus, format!("the status `{start}` does not say whether this decision is in force"))
        .with_hint(format!("write a status such as `accepted` or `proposed`, or say what it stands for under {key}, as in `{}: accepted`", yaml::scalar(&start)))
}

#[derive(Debug)]
pub(crate) enum Update {
    Put(Box<Record>),
    Delete(String),
}

/// The state that one pass saves for the next.
#[derive(Debug, Clone, Default)]
pub(crate) struct Pulled {
    /// Where the next pass resumes, in a format that only the backend reads.
    pub bookmark: String,
    /// The bound fields that the backend lacks.
    pub missing: Vec<Field>,
    /// When a record was last edited, if the backend reports edit times.
    pub newest_edit: Option<Timestamp>,
}
