//! Rows of data as a table.

use serde::Serialize;
use serde_json::Value;

use super::{args::Format, json::to_value};

/// Replaces each run of white space in `text`, line breaks included, with one space.
pub(super) fn single_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The value of a cell, on one line.
pub(super) fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => single_line(text),
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// Some `columns` of `rows`, aligned for a terminal or as a table in Markdown.
pub(super) fn table(format: Format, rows: &impl Serialize, columns: &[&str]) -> String {
    let rows = to_value(rows);
    let rows = rows
        .as_array()
        .into_iter()
        .flatten()
        .map(|row| columns.iter().map(|&key| cell(&row[key])).collect());
    let mut lines: Vec<Vec<String>> = rows.collect();
    if lines.is_empty() {
        return "(nothing)\n".to_owned();
    }
    lines.insert(0, columns.iter().map(|&name| name.to_owned()).collect());
    if format == Format::Markdown {
        lines.insert(1, vec!["---".to_owned(); columns.len()]);
        let line = |cells: &Vec<String>| {
            cells
                .iter()
                .fold("|".to_owned(), |line, cell| format!("{line} {} |", cell.replace('|', "\\|")))
                + "\n"
        };
        return lines.iter().map(line).collect();
    }
    let widths: Vec<_> = (0..columns.len())
        .map(|column| {
            lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0).min(200)
        })
        .collect();
    let line = |cells: &Vec<String>| {
        let padded = cells
            .iter()
            .zip(&widths)
            .fold(String::new(), |line, (cell, &width)| format!("{line}{cell:width$}  "));
        padded.trim_end().to_owned() + "\n"
    };
    lines.iter().map(line).collect()
}
