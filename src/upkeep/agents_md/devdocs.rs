//! What a repository with `docs/devdocs/` adds to its memory file: decisions, terms and tasks.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;

use super::{
    memory_file::Contents,
    sources::{MAX_LINES, item},
    topic::Topic,
};
use crate::base::{
    repo::Repository,
    text::{
        markdown::{self, Outline},
        name, pattern,
    },
};

pub(super) const FOLDER: &str = "docs/devdocs";
pub(super) const TASKS: &str = "04-dev-tasks.md";

/// The cells of each body row of the Markdown tables in `text`.
fn rows(text: &str) -> Vec<Vec<&str>> {
    let is_rule = |line: &str| line.contains('-') && line.chars().all(|c| "|-: ".contains(c));
    let lines: Vec<_> = text.lines().map(str::trim).chain([""]).collect();
    let mut rows = Vec::new();
    for (line, next) in lines.iter().zip(&lines[1..]) {
        // A header row is the one above the `|---|` rule.
        if line.starts_with('|') && !is_rule(line) && !is_rule(next) {
            let cells = line.trim_matches('|').split('|');
            rows.push(cells.map(|cell| cell.trim().trim_matches('*')).collect());
        }
    }
    rows
}

/// One line for each ADR in a design document's tables and sections, highest number first. Retired
/// ADRs are left out.
fn decisions(text: &str) -> Vec<String> {
    static ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"ADR-[0-9]+"));
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^(decision|决策|决定|status|状态)\s*[:：]\s*(.+)"));
    static RETIRED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^\W*(?:superseded|deprecated|rejected|已废弃|已取代|已替代|已拒绝)")
    });
    let number = |text: &str| ID.find(text)?.as_str()["ADR-".len()..].parse::<u64>().ok();
    let mut found = BTreeMap::new();
    for row in rows(text).into_iter().filter(|row| row.len() > 1 && ID.is_match(row[0])) {
        found.insert(
            number(row[0]),
            (!row.iter().any(|cell| RETIRED.is_match(cell)))
                .then(|| format!("{}: {}", row[0], row[1])),
        );
    }
    for section in Outline::of(text).sections(text) {
        let (title, body) =
            (&text[section.title.clone()], &text[section.body_start..section.range.end]);
        let Some(id) = number(title) else { continue };
        let lines = body.lines().map(|line| line.trim_start_matches(['-', ' ']).replace("**", ""));
        let fields: Vec<_> = lines
            .filter_map(|line| {
                FIELD.captures(&line).map(|field| {
                    (["status", "状态"].contains(&&*field[1].to_lowercase()), field[2].to_owned())
                })
            })
            .collect();
        let summary = fields
            .iter()
            .find(|(is_status, _)| !is_status)
            .map_or_else(|| title.to_owned(), |(_, decision)| format!("{title}: {decision}"));
        found.insert(
            Some(id),
            (!fields.iter().any(|(is_status, status)| *is_status && RETIRED.is_match(status)))
                .then_some(summary),
        );
    }
    found.into_values().rev().flatten().collect()
}

/// The definitions in the glossary section of a requirements document.
fn terms(text: &str) -> Vec<String> {
    let sections = Outline::of(text).sections(text);
    let Some(section) = sections
        .iter()
        .find(|section| Topic::of(&text[section.title.clone()]) == Some(Topic::Terms))
    else {
        return Vec::new();
    };
    let body = &text[section.body_start..section.range.end];
    let listed = markdown::paragraphs(body).into_iter().map(|(_, words)| words).filter(|words| {
        !words.starts_with('|') && words.contains([':', '：', '—']) && !words.ends_with([':', '：'])
    });
    rows(body)
        .into_iter()
        .filter(|row| row.len() > 1)
        .map(|row| format!("{}: {}", row[0], row[1..].join("; ")))
        .chain(listed)
        .collect()
}

/// Adds the sections from [`FOLDER`] to `contents`. The design document's decisions go first.
pub(super) fn add_to(contents: &mut Contents, repository: &Repository) {
    let path =
        |file: &str| Some(name::join(FOLDER, file)).filter(|path| repository.files.contains(path));
    let read = |file, lines: fn(&str) -> Vec<String>| {
        path(file)
            .and_then(|path| repository.text(&path))
            .into_iter()
            .flat_map(move |file| lines(&file.text))
            .take(MAX_LINES)
            .filter_map(|line| item(&line))
    };
    for (_, lines) in contents.iter_mut().filter(|(topic, _)| *topic == Topic::Decisions) {
        lines.splice(..0, read("02-system-design.md", decisions));
    }
    let steps = [
        ("01-requirements.md", "A new or changed feature starts in"),
        ("02-system-design.md", "A decision of design goes into"),
        (TASKS, "Work is taken from, and ticked off in,"),
    ];
    let routes =
        steps.into_iter().filter_map(|(file, words)| Some(format!("- {words} `{}`.", path(file)?)));
    let opening = format!(
        "- Requirements, design and tasks are kept in `{FOLDER}/`: change them with the code."
    );
    contents.extend([
        (Topic::Terms, read("01-requirements.md", terms).collect()),
        (Topic::Tasks, Vec::from_iter(path(TASKS).map(|path| format!("- [{TASKS}]({path})")))),
        (Topic::Routing, [opening].into_iter().chain(routes).collect()),
    ]);
}
