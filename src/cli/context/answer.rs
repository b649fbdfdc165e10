//! What a `context` command has to say, in each format.

use std::fmt::Write;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    base::text::{printable, yaml},
    cli::{args::Format, table::table},
    model::opencontext::Finding,
};

/// `data` in a format for programs, or else what `text` makes for people.
pub(super) fn render(
    format: Format,
    data: &impl Serialize,
    text: impl FnOnce() -> String,
) -> String {
    match format {
        Format::Json => pretty(data),
        Format::Yaml => yaml::document(&json!(data)),
        Format::Ndjson => match json!(data) {
            Value::Array(rows) => {
                rows.iter().fold(String::new(), |lines, row| lines + &row.to_string() + "\n")
            }
            other => format!("{other}\n"),
        },
        _ => printable(&text()).into_owned(),
    }
}

pub(super) fn pretty(data: &impl Serialize) -> String {
    serde_json::to_string_pretty(data).expect("maps with text keys always serialize") + "\n"
}

/// What each finding is, where, and what to do.
pub(super) fn findings(format: Format, findings: &[Finding]) -> String {
    if format == Format::Markdown && !findings.is_empty() {
        return table(
            format,
            &findings,
            &["severity", "code", "file", "line", "message", "remediation"],
        ) + "\n";
    }
    let mut text = String::new();
    for Finding { severity, code, diagnostic, .. } in findings {
        let _ = writeln!(text, "{severity}[{code}]: {}", diagnostic.message());
        let line = diagnostic.line().map(|line| format!(":{line}")).unwrap_or_default();
        text.extend(diagnostic.file().map(|file| format!("  --> {file}{line}\n")));
        text.extend(diagnostic.hint().map(|remedy| format!("  hint: {remedy}\n")));
    }
    text
}
