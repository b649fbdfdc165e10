//! Finds stale names with git's history as the evidence: a path, a command or a symbol that
//! existed when its line was written, and does not now.
//!
//! A line may have been reworded since the name went. Then the commit that first brought the name
//! into the context counts too, unless the sentence says that the thing need not exist.

mod definitions;
mod names;
mod past;
mod paths;
mod words;

use std::{collections::HashMap, ops::Range};

use indexmap::IndexSet;

use super::{
    commands::{self, DefinedCommands},
    fix::Fix,
    intent::is_hypothetical,
    page::{LintPage, MAX_FINDINGS, PageKind},
    references,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        repo::{Repository, tasks::Runner},
        text::name,
    },
    engines::Target,
    layers::source::git::{
        Error,
        history::{Depth, History},
    },
};
use past::{Age, Past, Writing};
use words::Words;

/// The most names of one page that are looked up.
const MAX_DOUBTS: usize = 10 * MAX_FINDINGS;

enum Name {
    Path(String),
    /// `is_elsewhere` if another manifest than the page's own still defines it.
    Command {
        runner: Runner,
        is_elsewhere: bool,
    },
    Symbol,
}

/// A name in a page that names nothing today.
struct Doubt<'a> {
    page: &'a LintPage,
    range: Range<usize>,
    name: Name,
    /// The commits at which it must have named something, to be stale.
    ages: IndexSet<Age>,
    /// How many of `ages`, from the first, are those of the line as it is now worded.
    line_ages: usize,
}

impl<'a> Doubt<'a> {
    fn written(&self) -> &'a str {
        &self.page.body()[self.range.clone()]
    }

    fn is_in_tree(&self) -> bool {
        let drawn = self.line().contains(['├', '└', '┣', '┗']);
        matches!(&self.name, Name::Path(path) if drawn || path != self.written())
    }

    fn line(&self) -> &'a str {
        let (before, after) = self.page.body().split_at(self.range.start);
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        &self.page.body()[start..before.len() + after.find('\n').unwrap_or(after.len())]
    }
}

struct Stale<'a> {
    doubt: &'a Doubt<'a>,
    age: Age,
    code: Code,
    message: String,
    /// The path to which git says that it was renamed.
    successor: Option<String>,
    /// The text to write in its place, if the rename is certain.
    respelled: Option<String>,
}

/// Adds the stale names of `pages` to `findings`. A finding that is already there gets a better
/// hint. Returns the repairs that are certain, and how much history there was.
pub(super) fn add(
    pages: &[LintPage],
    repository: &Repository,
    defined: &DefinedCommands<'_>,
    findings: &mut Vec<Diagnostic>,
) -> (Vec<Fix>, Depth) {
    let history = History(&repository.root);
    let Some((head, depth)) = history.head() else { return (Vec::new(), Depth::None) };
    let pages = pages.iter().filter(|page| page.describes_this_repo && page.kind != PageKind::Raw);
    let doubts = pages.flat_map(|page| doubts(page, repository, defined)).collect();
    // Git fails in a partial clone, which lacks the files of old commits.
    examine(doubts, &history, &head, repository, findings)
        .map_or((Vec::new(), Depth::Shallow), |fixes| (fixes, depth))
}

fn doubts<'a>(
    page: &'a LintPage,
    repository: &Repository,
    defined: &DefinedCommands<'_>,
) -> Vec<Doubt<'a>> {
    let paths = names::paths(page).into_iter().take(MAX_DOUBTS);
    let paths = paths.filter(|it| {
        !references::is_personal(&it.path) && !references::resolves(repository, page, &it.path)
    });
    let calls = commands::calls(page).into_iter().take(MAX_DOUBTS).filter_map(|call| {
        let is_elsewhere = defined.anywhere(&call);
        let name = Name::Command { runner: call.runner, is_elsewhere };
        (!is_elsewhere || (call.is_local && !defined.at_home(&call, page)))
            .then_some((call.name_range(), name))
    });
    let symbols =
        names::symbols(page).into_iter().take(MAX_DOUBTS).map(|range| (range, Name::Symbol));
    let all = paths.map(|it| (it.range, Name::Path(it.path))).chain(calls).chain(symbols);
    let mut all: Vec<_> = all
        .map(|(range, name)| Doubt { page, range, name, ages: IndexSet::new(), line_ages: 0 })
        .collect();
    all.sort_by_key(|doubt| doubt.range.start);
    all
}

fn examine(
    mut doubts: Vec<Doubt<'_>>,
    history: &History<'_>,
    head: &str,
    repository: &Repository,
    findings: &mut Vec<Diagnostic>,
) -> Result<Vec<Fix>, Error> {
    if doubts.is_empty() {
        return Ok(Vec::new());
    }
    let is_symbol = |doubt: &&Doubt<'_>| matches!(doubt.name, Name::Symbol);
    let symbols = Words::new(doubts.iter().filter(is_symbol).map(Doubt::written));
    let (files, names) = (files_of(&doubts), Words::new(doubts.iter().map(Doubt::written)));
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    let (writing, used) = rayon::join(
        || Writing::read(history, &files, &names),
        || definitions::still_used(&symbols, repository),
    );
    let writing = writing?;
    doubts.retain(|doubt| !is_symbol(&doubt) || !used.contains(doubt.written()));
    for doubt in &mut doubts {
        doubt.ages.extend(writing.of_line(doubt.line()));
        doubt.line_ages = doubt.ages.len();
        if !is_hypothetical(doubt.page, doubt.range.start) {
            doubt.ages.extend(writing.of_name(doubt.written()));
        }
    }
    let ages = doubts.iter().flat_map(|doubt| &doubt.ages).copied().collect();
    let past = Past::read(history, head, writing, &ages)?;
    let (mut stale, symbols) = rayon::join(
        || paths::stale(&doubts, &past, repository),
        || definitions::stale_symbols(&doubts, &past),
    );
    stale.extend(definitions::stale_commands(&doubts, &past)?);
    stale.extend(symbols?);
    Ok(report(&stale, &past.writing, findings))
}

/// The pages of `doubts`, and the context files from which their lines may have come.
fn files_of(doubts: &[Doubt<'_>]) -> IndexSet<String> {
    let pages: IndexSet<_> = doubts
        .iter()
        .map(|it| (&it.page.path, it.page.is_prose().then(|| it.page.home())))
        .collect();
    let with_contexts = |(path, home): (&String, Option<&str>)| {
        let contexts = home
            .into_iter()
            .flat_map(|home| Target::all().map(|it| name::join(home, it.context_file())));
        contexts.chain([path.clone()]).collect::<Vec<_>>()
    };
    pages.into_iter().flat_map(with_contexts).collect()
}

fn report(stale: &[Stale<'_>], writing: &Writing, findings: &mut Vec<Diagnostic>) -> Vec<Fix> {
    let place = |found: &Diagnostic| (found.file().map(str::to_owned), found.line());
    let mut by_line = HashMap::<_, Vec<_>>::new();
    for (index, found) in findings.iter().enumerate().filter(|it| super::is_about_a_name(it.1)) {
        by_line.entry(place(found)).or_default().push(index);
    }
    let mut fixes = Vec::new();
    for Stale { doubt, age, code, message, successor, respelled } in stale {
        let commit = &writing.commit(*age)[..12];
        let hint = match (successor, respelled) {
            (Some(path), Some(_)) => {
                format!("did you mean `{path}`? git renamed it, and `agent-ctx lint --fix` follows")
            }
            (Some(path), None) => format!("did you mean `{path}`? git takes that for its new name"),
            (None, _) => format!(
                "it existed when commit {commit} wrote this: correct the text, or remove it"
            ),
        };
        let finding = doubt.page.finding(*code, doubt.range.clone(), message.clone(), &hint);
        let is_twin = |&&index: &&usize| findings[index].message().contains(doubt.written());
        let twin = by_line.get(&place(&finding)).into_iter().flatten().find(is_twin).copied();
        let finding = if let Some(twin) = twin {
            findings[twin] = findings[twin].clone().with_hint(hint);
            findings[twin].clone()
        } else {
            findings.push(finding.clone());
            finding
        };
        fixes.extend(
            respelled
                .as_ref()
                .and_then(|new| Fix::new(finding, doubt.page, doubt.range.clone(), new)),
        );
    }
    fixes
}
