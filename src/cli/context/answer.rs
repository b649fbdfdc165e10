//! Renders the result of a `context` command in each format.

use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;

use crate::{
    base::text::{printable, yaml},
    cli::{
        args::Format,
        json::{pretty, to_value},
        table::table,
    },
    model::opencontext::Finding,
};

/// Renders `data` as JSON, YAML or NDJSON. For any other format, `text` gives the output.
pub(super) fn render(
    format: Format,
    data: &impl Serialize,
    text: impl FnOnce() -> String,
) -> String {
    match format {
        Format::Json => pretty(data),
        Format::Yaml => yaml::document(&to_value(data)),
        Format::Ndjson => match to_value(data) {
            Value::Array(rows) => {
                rows.iter().fold(String::new(), |lines, row| lines + &row.to_string() + "\n")
            }
            other => format!("{other}\n"),
        },
        _ => printable(&text()).into_owned(),
    }
}

/// Lists findings for people, each with its message, its location and its hint.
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
