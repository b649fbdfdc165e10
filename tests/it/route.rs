//! Which documents a task gets, in which order, and why.

mod budget;
mod caps;
mod command;
mod constraints;
mod determinism;
mod edges;
mod routes_file;
mod tags;

use serde_json::{Value, json};

use crate::support::{Folder, Mcp};

pub const ROUTES: &str = ".agent/routes.yaml";

/// One field of each element of a list.
#[track_caller]
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|each| each[field].as_str().unwrap()).collect()
}

/// The ids of an answer's `base.documents`.
#[track_caller]
pub fn ids(answer: &Value) -> Vec<&str> {
    column(&answer["base"]["documents"], "doc_id")
}

/// The answer of `route` with these arguments.
#[track_caller]
pub fn route(place: &Folder<'_>, arguments: &str) -> Value {
    place.run(&format!("route --format json {arguments}")).exits(0).json()
}

/// The answer of `compile_context` for one file.
#[track_caller]
pub fn compile(server: &mut Mcp, file: &str) -> Value {
    server.call("compile_context", json!({ "target_files": [file] }))
}

#[track_caller]
pub fn assert_lists(lines: &Value, text: &str) {
    let holds = |line: &Value| line.as_str().unwrap().contains(text);
    assert!(lines.as_array().unwrap().iter().any(holds), "`{text}` is not in {lines}");
}
