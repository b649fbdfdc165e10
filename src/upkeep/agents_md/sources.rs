//! Generates the lines of each managed section from the repository's contents alone.

use std::{collections::HashSet, ops::Range};

use super::{memory_file::Contents, topic::Topic};
use crate::{
    base::{
        diagnostic::Diagnostic,
        repo::{
            Repository,
            stack::{Ecosystem, Stack},
            tasks::Runner,
        },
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
const ECOSYSTEMS: [Ecosystem; 4] =
    [Ecosystem::Cargo, Ecosystem::Node, Ecosystem::Go, Ecosystem::Python];
const ADR_FOLDERS: [&str; 7] = [
    "docs/adr",
    "docs/adrs",
    "docs/decisions",
    "doc/adr",
    "docs/architecture/decisions",
    "doc/architecture/decisions",
    "adr",
];
/// The commands that matter most come first, and so are the last to be cut.
const FIRST_COMMANDS: [&str; 9] =
    ["test", "build", "lint", "check", "typecheck", "fmt", "format", "dev", "start"];

/// `text` as one item of a list, cut after a sentence if it is long.
pub(super) fn item(text: &str) -> String {
    let end = text.char_indices().nth(MAX_CHARACTERS).map_or(text.len(), |(at, _)| at);
    let sentence = [". ", "。"]
        .iter()
        .filter_map(|stop| Some(text[..end].rfind(stop)? + stop.trim_end().len()))
        .max();
    let text = if end == text.len() {
        text.to_owned()
    } else {
        sentence.map_or_else(|| format!("{}…", &text[..end]), |end| text[..end].to_owned())
    };
    format!("- {}", inert_line(text.trim()))
}

/// The lines for each topic. A topic that cannot be determined is absent, so its section is kept. A
/// topic with nothing to list has no lines, so its section is emptied.
pub(super) fn gather(repository: &Repository) -> Contents {
    let describe = |ecosystem: Ecosystem| {
        let stack = ecosystem.detect(repository, ecosystem.manifest())?.ok()?;
        Some((stack_line(ecosystem, &stack), stack_commands(ecosystem, &stack, repository)))
    };
    let (stack, commands): (Vec<_>, Vec<_>) = ECOSYSTEMS.into_iter().filter_map(describe).unzip();
    let mut commands = commands.concat();
    commands.extend(
        [("make", Runner::Make), ("just", Runner::Just)]
            .into_iter()
            .flat_map(|(program, runner)| defined(repository, runner, program)),
    );
    commands.sort_by_key(|command| {
        FIRST_COMMANDS
            .iter()
            .position(|first| command.split(' ').any(|word| word == *first))
            .unwrap_or(usize::MAX)
    });
    let all = [
        (Topic::Overview, Some(Vec::from_iter(overview(repository)))),
        (Topic::Stack, Some(stack)),
        (Topic::Commands, Some(commands.iter().map(|command| format!("`{command}`")).collect())),
        (Topic::Folders, Some(Vec::from_iter(folders(repository)))),
        (Topic::Conventions, convention(repository).map(|line| vec![line])),
        (Topic::Decisions, Some(decisions(repository))),
    ];
    all.into_iter()
        .filter_map(|(topic, lines)| {
            Some((topic, lines?.iter().take(MAX_LINES).map(|line| item(line)).collect()))
        })
        .collect()
}

/// The errors of the package manifests that do not parse. Any such error leaves the stack unknown.
pub(super) fn unreadable(place: &Place, repository: &Repository) -> Vec<Diagnostic> {
    let error = |it: Ecosystem| it.detect(repository, &place.show(it.manifest()))?.err();
    let errors = ECOSYSTEMS.into_iter().filter_map(error);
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
        let is_aside = is_link || words.contains(['|', '·', '•']) || words.starts_with("[!");
        words.trim().len() >= 12 && !is_aside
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

/// Describes a stack in one line, as in "Rust, edition 2024, with serde, clap".
fn stack_line(ecosystem: Ecosystem, stack: &Stack) -> String {
    let language = stack.language;
    let mut parts = vec![match (ecosystem, &stack.version) {
        (Ecosystem::Cargo, Some(edition)) => format!("{language}, edition {edition}"),
        (Ecosystem::Node, Some(version)) => format!("{language}, Node.js `{version}`"),
        (Ecosystem::Node, None) => format!("{language}, Node.js"),
        (Ecosystem::Go, Some(version)) => format!("{language} {version}"),
        (_, Some(version)) => format!("{language} `{version}`"),
        (_, None) => language.to_owned(),
    }];
    parts.extend(stack.module.as_ref().map(|module| format!("module `{module}`")));
    parts.extend(stack.is_workspace.then(|| "a Cargo workspace".to_owned()));
    parts.extend(stack.manager.map(str::to_owned));
    if let Some(first) = stack.dependencies.chunks(6).next() {
        let more = if stack.dependencies.len() > first.len() { " and more" } else { "" };
        parts.push(format!("with {}{more}", first.join(", ")));
    }
    parts.join(", ")
}

fn stack_commands(ecosystem: Ecosystem, stack: &Stack, repository: &Repository) -> Vec<String> {
    match ecosystem {
        Ecosystem::Cargo => {
            let all = if stack.is_workspace { " --workspace" } else { "" };
            vec![format!("cargo build{all}"), format!("cargo test{all}")]
        }
        Ecosystem::Node => {
            let run = format!("{} run", stack.manager.unwrap_or("npm"));
            defined(repository, Runner::Package, &run)
        }
        Ecosystem::Go => vec!["go build ./...".to_owned(), "go test ./...".to_owned()],
        Ecosystem::Python => {
            let run = stack.manager.map(|manager| format!("{manager} run ")).unwrap_or_default();
            let tools = [("pytest", "pytest"), ("ruff", "ruff check"), ("mypy", "mypy .")];
            let used = tools.into_iter().filter(|(tool, _)| stack.uses(tool));
            used.map(|(_, command)| format!("{run}{command}")).collect()
        }
        Ecosystem::Composer => Vec::new(),
    }
}

/// The commands that `runner`'s file at the repository's root defines, without lifecycle hooks such
/// as `pretest`.
fn defined(repository: &Repository, runner: Runner, program: &str) -> Vec<String> {
    let file = repository
        .files
        .iter()
        .find(|file| runner.starts_from(file))
        .and_then(|file| repository.text(file));
    let names = file.map(|file| runner.names(&file)).unwrap_or_default();
    let is_plain = |name: &&String| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || ":_-".contains(c))
    };
    let all: HashSet<_> = names.iter().map(String::as_str).collect();
    let is_hook = |name: &str| {
        ["pre", "post"].iter().filter_map(|start| name.strip_prefix(start)).any(|rest| {
            ["install", "pare", "publishOnly", "pack"].contains(&rest) || all.contains(rest)
        })
    };
    names
        .iter()
        .filter(is_plain)
        .filter(|name| !is_hook(name))
        .map(|name| format!("{program} {name}"))
        .collect()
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
