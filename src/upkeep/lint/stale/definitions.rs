//! Symbols and named commands that the repository defined once, and does not now.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
};

use rayon::prelude::*;

use super::{
    Doubt, Name, Stale,
    past::{Age, Past},
    words::Words,
};
use crate::{
    base::{
        diagnostic::Code,
        repo::{Repository, languages, tasks::Runner},
        text::{TextFile, name},
    },
    engines::Target,
    layers::source::git::Error,
    upkeep::lint::commands,
};

/// A larger file is data or generated, and is not searched for symbols.
const MAX_SOURCE_BYTES: u64 = 2 << 20;

/// The words that define the name after them, in the common languages.
#[rustfmt::skip]
const KEYWORDS: [&str; 20] = [
    "class", "const", "def", "defp", "enum", "fn", "fun", "func", "function", "interface", "let",
    "macro_rules!", "module", "protocol", "record", "static", "struct", "trait", "type", "var",
];

/// The first words of variables that other programs define, such as `GIT_EDITOR`.
#[rustfmt::skip]
const TOOLS: [&str; 13] = [
    "AWS", "CARGO", "CGO", "DOCKER", "GIT", "GITHUB", "JAVA", "NODE", "NPM", "PYTEST", "RUST", "UV",
    "XDG",
];

/// Whether the variables that start with `word` belong to a common tool or to an engine.
fn is_other_program(word: &str) -> bool {
    TOOLS.contains(&word) || Target::all().any(|target| target.name.eq_ignore_ascii_case(word))
}

/// Those of `symbols` that some file other than a document still has, or is named after.
pub(super) fn still_used<'a>(symbols: &Words<'a>, repository: &Repository) -> HashSet<&'a str> {
    if symbols.all.is_empty() {
        return HashSet::new();
    }
    let is_document = |path: &str| name::stem(path, &["md", "mdx", "mdc", "rst", "txt"]).is_some();
    let in_file = |path: &String| {
        let file = repository.root.join(path);
        let is_source = !is_document(path)
            && file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES);
        let content = is_source.then(|| std::fs::read(file).ok()).flatten().unwrap_or_default();
        let found = symbols.find(&content).chain(symbols.find(path.as_bytes()));
        found.map(|(symbol, _)| symbol).collect::<HashSet<_>>()
    };
    repository.files.par_iter().flat_map_iter(in_file).collect()
}

/// Whether the symbol at `range` of `source` is defined there, and not just used.
fn is_definition(source: &[u8], range: Range<usize>) -> bool {
    let start = memchr::memrchr(b'\n', &source[..range.start]).map_or(0, |end| end + 1);
    let end = memchr::memchr(b'\n', &source[range.end..]).map_or(source.len(), |it| range.end + it);
    // Only generated code has such lines.
    if end - start > 1000 {
        return false;
    }
    let [before, symbol, after] = [start..range.start, range.clone(), range.end..end]
        .map(|part| String::from_utf8_lossy(&source[part]));
    let (words, after): (Vec<_>, _) = (before.split_whitespace().collect(), after.trim());
    // An environment variable has no definition, so any use of it counts.
    let is_variable = symbol.split_once('_').is_some_and(|(owner, _)| !is_other_program(owner))
        && !symbol.contains(char::is_lowercase);
    let is_method = after.starts_with(['(', '<'])
        && after.ends_with(['{', '('])
        && (words.first() == Some(&"func")
            || words.iter().all(|it| it.chars().all(char::is_alphanumeric)))
        && !words
            .iter()
            .any(|word| ["if", "return", "await", "new", "while", "match"].contains(word))
        && (!words.is_empty() || (after.ends_with(" {") && !after.contains("=>")));
    let is_assigned = before.is_empty() && after.starts_with(['=', ':']);
    let is_import = words.first().is_some_and(|word| ["import", "use", "from"].contains(word));
    let is_declared = before.ends_with(' ')
        && words.last().is_some_and(|it| KEYWORDS.contains(it))
        && !after.starts_with(',');
    !is_import && (is_declared || is_variable || is_method || is_assigned)
}

fn ages_of(doubts: &[&Doubt<'_>]) -> BTreeSet<Age> {
    doubts.iter().flat_map(|doubt| &doubt.ages).copied().collect()
}

pub(super) fn stale_symbols<'d>(
    doubts: &'d [Doubt<'d>],
    past: &Past<'_>,
) -> Result<Vec<Stale<'d>>, Error> {
    let doubts: Vec<_> = doubts.iter().filter(|it| matches!(it.name, Name::Symbol)).collect();
    let (ages, symbols) = (ages_of(&doubts), Words::new(doubts.iter().map(|it| it.written())));
    let defined = past.search(
        &ages,
        |path| languages::of_file(path).is_some(),
        |_, source| {
            let found = symbols.find(source).filter(|(_, at)| is_definition(source, at.clone()));
            found.map(|(symbol, _)| symbol).collect()
        },
    )?;
    let judge = |doubt: &'d Doubt<'d>| {
        let symbol = doubt.written();
        let (age, file) =
            doubt.ages.iter().find_map(|&age| Some((age, defined.files(&symbol, age).next()?)))?;
        let message = format!("the code has no `{symbol}`, which was in `{file}`");
        Some(Stale {
            doubt,
            age,
            code: Code::DeadSymbol,
            message,
            successor: None,
            respelled: None,
        })
    };
    Ok(doubts.into_iter().filter_map(judge).collect())
}

pub(super) fn stale_commands<'d>(
    doubts: &'d [Doubt<'d>],
    past: &Past<'_>,
) -> Result<Vec<Stale<'d>>, Error> {
    let doubts: Vec<_> =
        doubts.iter().filter(|it| matches!(it.name, Name::Command { .. })).collect();
    let runner_of = |path: &str| Runner::ALL.into_iter().find(|it| it.reads(name::leaf(path)));
    let ages = ages_of(&doubts);
    let commands_in = |path: &str, content: &[u8]| {
        let (runner, file) =
            (runner_of(path)?, TextFile::decode(path.to_owned(), content.to_vec()).ok()?);
        Some(runner.names(&file).into_iter().map(|name| (runner, name)).collect())
    };
    let defined = past.search(
        &ages,
        |path| runner_of(path).is_some(),
        |path, content| commands_in(path, content).unwrap_or_default(),
    )?;
    let judge = |doubt: &'d Doubt<'d>| {
        let Name::Command { runner, is_elsewhere } = doubt.name else { return None };
        let command = (runner, doubt.written().to_owned());
        // Another package's command of that name does not replace the one that was meant.
        let is_meant =
            |file: &str| !is_elsewhere || ["", doubt.page.home()].contains(&name::parent(file));
        let was_there = |&&age: &&Age| defined.files(&command, age).any(is_meant);
        let (&age, mut message) =
            (doubt.ages.iter().find(was_there)?, commands::undefined(runner, &command.1));
        if is_elsewhere {
            message += " where it was";
        }
        Some(Stale {
            doubt,
            age,
            code: Code::UnknownCommand,
            message,
            successor: None,
            respelled: None,
        })
    };
    Ok(doubts.into_iter().filter_map(judge).collect())
}
