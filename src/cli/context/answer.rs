//! What a `context` command has to say, in each format.

use std::fmt::Write;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    base::text::{printable, yaml},
    cli::{args::Format, table::table},
    model::opencontext::Finding,
    select::access::Bundle,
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

/// What [`pretty`] gives for `bundle`, in pieces that are written in parallel.
pub(super) fn pretty_bundle(bundle: &mut Bundle) -> Vec<String> {
    // No text holds a line break, so this is the key at the top.
    const START: &str = "\n  \"objects\": [";
    let objects = std::mem::take(&mut bundle.document.objects);
    let shell = pretty(bundle);
    let (before, after) = shell.split_at(shell.find(START).map_or(0, |at| at + START.len()));
    let batch = |(number, objects): (usize, &[Value])| {
        // In a list within a list, they are indented as in the bundle.
        let mut text = pretty(&[objects]);
        text.truncate(text.len() - "\n  ]\n]\n".len());
        text.replace_range(.."[\n  [".len(), if number == 0 { "" } else { "," });
        text
    };
    let mut pieces = vec![before.to_owned()];
    pieces.par_extend(objects.par_chunks(64).enumerate().map(batch));
    pieces.push([if objects.is_empty() { "" } else { "\n  " }, after].concat());
    bundle.document.objects = objects;
    pieces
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
