//! Generates the lines of each managed section from the repository's contents alone.

use std::{collections::HashSet, ops::Range};

use super::{memory_file::Contents, topic::Topic};
use crate::{
    base::{
        diagnostic::Diagnostic,
        repo::{Repository, stack::Ecosystem},
        text::{
            front_matter::{self, Page},
            markdown::{self, Heading, Outline},
            name,
        },
    },
    engines::inert_line,
    layers::{place::Place, source::git::work_tree},
    model::opencontext::Label,
    records::backend::{adr_number, adr_title, files::is_record},
};

/// The most lines that one section gets.
pub(super) const MAX_LINES: usize = 10;
const MAX_CHARACTERS: usize = 240;
/// A shorter README paragraph is taken for a slogan or a credit if a longer one follows.
const MIN_OVERVIEW_BYTES: usize = 40;
const ADR_FOLDERS: [&str; 7] = [
    "docs/adr",
    "docs/adrs",
    "docs/decisions",
    "doc/adr",
    "docs/architecture/decisions",
    "doc/architecture/decisions",
    "adr",
];

/// `text` as one item of a list, cut after a sentence if it is long. `None` if not even its first
/// sentence fits.
pub(super) fn item(text: &str) -> Option<String> {
    let end = match text.char_indices().nth(MAX_CHARACTERS) {
        Some((limit, _)) => {
            let after = |stop: &&str| Some(text[..limit].rfind(stop)? + stop.trim_end().len());
            [". ", "。"].iter().filter_map(after).max()?
        }
        None => text.len(),
    };
    Some(format!("- {}", inert_line(text[..end].trim())))
}

/// The lines for each topic. A topic that cannot be determined is absent, so its section is kept. A
/// topic with nothing to list has no lines, so its section is emptied.
pub(super) fn gather(repository: &Repository, own_code: &HashSet<&str>) -> Contents {
    let (stack, commands) = super::stack::describe(repository, own_code);
    let all = [
        (Topic::Overview, Some(Vec::from_iter(overview(repository)))),
        (Topic::Stack, Some(stack)),
        (Topic::Commands, Some(commands)),
        (Topic::Folders, Some(Vec::from_iter(folders(repository)))),
        (Topic::Conventions, convention(repository).map(|line| vec![line])),
        (Topic::Decisions, Some(decisions(repository))),
    ];
    all.into_iter()
        .filter_map(|(topic, lines)| {
            Some((topic, lines?.iter().filter_map(|line| item(line)).take(MAX_LINES).collect()))
        })
        .collect()
}

/// The errors of the package manifests that do not parse. Any such error leaves the stack unknown.
pub(super) fn unreadable(place: &Place, repository: &Repository) -> Vec<Diagnostic> {
    let error = |it: Ecosystem| it.detect(repository, &place.show(it.manifest()))?.err();
    let errors = Ecosystem::ALL.into_iter().filter_map(error);
    let hint = "fix this file; until then, the Stack and Commands sections are not updated";
    errors.map(|error| error.with_hint(hint)).collect()
}

fn overview(repository: &Repository) -> Option<String> {
    let is_readme = |file: &&String| {
        ["readme.md", "readme.markdown", "readme", "readme.txt"]
            .contains(&file.to_lowercase().as_str())
    };
    let file = repository.text(repository.files.iter().rfind(is_readme)?)?;
    let body = front_matter::split(&file).unwrap_or_else(|_| Page::whole(&file)).body;
    // A row of links or of badges says nothing about the project.
    let is_prose = |(range, words): &(Range<usize>, String)| {
        let is_link = body[..range.start].ends_with('[') && body[range.end..].starts_with("](");
        let is_quote = body[..range.start].trim_end_matches(['*', '_', ' ']).ends_with('>')
            && words.contains(|c: char| c.is_ascii_digit());
        let is_aside =
            is_link || is_quote || words.contains(['|', '·', '•']) || words.starts_with("[!");
        // A paragraph that leads into a list is no statement by itself.
        let is_fragment = words.trim_end().ends_with([':', '：', ','])
            || words.trim_start().starts_with(char::is_lowercase)
                && !words.trim_end().ends_with('.');
        words.trim().len() >= 12 && !is_aside && !is_fragment
    };
    // The first heading may be the title, at any level.
    let is_other = |(index, heading): &(usize, &Heading)| {
        let is_title =
            *index == 0 && body[..heading.text.start].trim_matches(['#', ' ']).is_empty();
        heading.level > 1
            && !is_title
            && Topic::of(&body[heading.text.clone()]) != Some(Topic::Overview)
    };
    let outline = Outline::of(body);
    let end = outline.headings.iter().enumerate().find(is_other);
    let opening = &body[..end.map_or(body.len(), |(_, heading)| heading.text.start)];
    let paragraphs = markdown::paragraphs(opening).into_iter().filter(is_prose).take(3);
    paragraphs.map(|(_, words)| words).min_by_key(|words| words.len() < MIN_OVERVIEW_BYTES)
}

fn folders(repository: &Repository) -> Option<String> {
    let is_key = |folder: &&String| {
        !folder.contains(['/', '`'])
            && !folder.starts_with('.')
            && !repository.is_output(folder)
            && repository.below(folder).next().is_some()
    };
    let names: Vec<_> = repository
        .folders
        .iter()
        .filter(is_key)
        .take(12)
        .map(|folder| format!("`{folder}/`"))
        .collect();
    (!names.is_empty()).then(|| names.join(", "))
}

/// Describes the convention that a commit subject follows. Empty if it follows no known one.
fn style(subject: &str) -> &'static str {
    const TYPES: [&str; 11] = [
        "feat", "fix", "docs", "style", "refactor", "perf", "test", "build", "ci", "chore",
        "revert",
    ];
    let ticket = subject
        .trim_start_matches('[')
        .split([' ', ':', ']'])
        .next()
        .and_then(|word| word.split_once('-'));
    match subject.split_once(": ").map(|(start, _)| start) {
        Some(start) if TYPES.contains(&start.split(['(', '!']).next().unwrap_or_default()) => {
            "Commits follow Conventional Commits: `type(scope): subject`."
        }
        _ if ticket.is_some_and(|(key, number)| {
            key.chars().all(|c| c.is_ascii_uppercase()) && number.parse::<u32>().is_ok()
        }) =>
        {
            "A commit's subject starts with the key of its ticket."
        }
        Some(start) if !start.contains(' ') => "Commits are written as `area: subject`.",
        _ if subject.starts_with(|c: char| c.is_ascii_uppercase()) && !subject.ends_with('.') => {
            "A commit's subject starts with a capital, and has no prefix and no full stop."
        }
        _ => "",
    }
}

/// The convention that at least two thirds of the latest commit subjects follow.
fn convention(repository: &Repository) -> Option<String> {
    let styles: Vec<_> =
        work_tree::subjects(&repository.root, 50)?.iter().map(|subject| style(subject)).collect();
    let is_usual = |style: &&&str| {
        styles.iter().filter(|other| other == style).count() * 3 >= styles.len().max(3) * 2
    };
    styles.iter().find(is_usual).filter(|style| !style.is_empty()).map(|style| (*style).to_owned())
}

/// The titles of the ADRs in force, latest first, so that a shortened section keeps the latest.
fn decisions(repository: &Repository) -> Vec<String> {
    let files = ADR_FOLDERS
        .iter()
        .flat_map(|folder| repository.below(folder))
        .filter(|path| is_record(name::leaf(path)));
    let line = |path: &String| {
        let file = repository.text(path)?;
        // The memory file is read by everyone, so it names no record that has a restriction.
        if Label::of_file(&file, false).ok()?.restricts() {
            return None;
        }
        let title = adr_title(&file)?;
        Some(
            adr_number(name::leaf(path))
                .map_or_else(|| title.clone(), |number| format!("ADR {number}: {title}")),
        )
    };
    files.collect::<Vec<_>>().into_iter().rev().filter_map(line).take(MAX_LINES).collect()
}
