//! The shapes that `--format json` shares between commands. CONTRACTS.md fixes their keys.

use serde::Serialize;
use serde_json::Value;

use crate::base::diagnostic::Diagnostic;

/// The object that most commands print: `ok`, then the command's own fields, then `diagnostics`.
#[derive(Serialize)]
pub(super) struct CommandJson<'a, T> {
    pub ok: bool,
    #[serde(flatten)]
    pub fields: T,
    /// The diagnostics that belong to no one place.
    pub diagnostics: &'a [Diagnostic],
}

impl<T> CommandJson<'_, T> {
    /// A success with no diagnostics.
    pub fn success(fields: T) -> Self {
        Self { ok: true, fields, diagnostics: &[] }
    }
}

/// The object that `memory` and `proposals` print, in which the command's own fields come first.
#[derive(Serialize)]
pub(super) struct FieldsFirstJson<'a, T> {
    #[serde(flatten)]
    pub fields: T,
    pub ok: bool,
    pub diagnostics: &'a [Diagnostic],
}

/// The fields of a command that runs in one or more places.
#[derive(Default, Serialize)]
pub(super) struct PlacesJson {
    /// Each [`PlaceJson`] is serialized at once, so that the place's results can be dropped.
    places: Vec<Value>,
}

impl PlacesJson {
    pub fn push(&mut self, place: &PlaceJson<'_, impl Serialize>) {
        self.places.push(to_value(place));
    }
}

/// A command's result in one place.
#[derive(Serialize)]
pub(super) struct PlaceJson<'a, T> {
    pub place: String,
    pub ok: bool,
    /// `None` if the command failed in this place.
    #[serde(flatten)]
    pub fields: Option<T>,
    pub diagnostics: &'a [Diagnostic],
}

pub(super) fn to_value(data: &impl Serialize) -> Value {
    serde_json::to_value(data).expect("maps with text keys always serialize")
}

/// Indented JSON, with a newline at the end.
pub(super) fn pretty(data: &impl Serialize) -> String {
    serde_json::to_string_pretty(data).expect("maps with text keys always serialize") + "\n"
}
