//! What `memory` says that a file needs, and which command it advises.

use serde_json::{Value, json};

use super::{FILE, MARKER, shop};
use crate::support::Sandbox;

/// The needs of a file with this text, and the command that is advised.
fn diagnosis(text: &str) -> (Value, Value) {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder.write(FILE, text).write("CLAUDE.md", "@AGENTS.md\n").write("src/a.go", "");
    let mut report = folder.run("memory --format json").exits(0).json();
    (report["summary"]["details"]["needs"].take(), report["next_recommended"]["command"].take())
}

#[test]
fn a_file_without_our_sections_needs_nothing() {
    assert_eq!(diagnosis("# Shop\n\nPrices are in `src/a.go`.\n"), (json!([]), Value::Null));
}

#[test]
fn a_false_statement_or_a_changed_section_is_out_of_date() {
    let out_of_date = |command| (json!(["out-of-date"]), json!(command));
    assert_eq!(diagnosis("Prices are in `src/b.go`.\n"), out_of_date("agent-ctx lint"));
    let managed = format!("## Stack\n{MARKER}\n- Go 1.2\n");
    assert_eq!(diagnosis(&managed), out_of_date("agent-ctx memory update"));
}

#[test]
fn a_command_that_would_refuse_is_not_advised() {
    let (needs, command) = diagnosis(&format!("## Stack\n{MARKER}\n- Go 1.2\n\n```\n"));
    assert_eq!((needs, command), (json!(["out-of-date"]), Value::Null));
}

#[test]
fn restructure_is_not_advised_for_what_only_a_person_can_mend() {
    assert_eq!(
        diagnosis("## Rules\n- Write clean code.\n"),
        (json!(["badly-structured"]), Value::Null)
    );
}
