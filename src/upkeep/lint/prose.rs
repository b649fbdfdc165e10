//! Reports prose that is too long, repeated, or in one engine's own syntax.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    page::{LintPage, MAX_FINDINGS, PageKind},
    references,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location, count},
        repo::Repository,
        text::{markdown, name},
    },
    engines::Target,
};

/// Above these sizes, one engine truncates a context file and most follow it less well.
pub(super) const MAX_BYTES: usize = 32 << 10;
const MAX_LINES: usize = 500;
/// A shorter paragraph may well be the same by chance.
const MIN_REPEATED_BYTES: usize = 80;

pub(super) fn oversized(page: &LintPage, max_lines: Option<usize>) -> Option<Diagnostic> {
    let (lines, bytes) = (page.body().lines().count(), page.body().len());
    let (is_over, hint) = match page.kind {
        PageKind::Context => (
            lines > max_lines.unwrap_or(MAX_LINES) || bytes > MAX_BYTES,
            "this file is sent with every request: move what few tasks need to a file that is read on demand",
        ),
        PageKind::Skill => {
            (lines > MAX_LINES, "move the details to files beside it, and link them")
        }
        _ => return None,
    };
    is_over.then(|| {
        let message = format!("this file has {} and {bytes} bytes", count(lines, "line"));
        Diagnostic::new(Code::Oversized, message)
            .at(Location::line(&page.file.name, 1))
            .with_hint(hint)
    })
}

/// Whether `page` is written for several engines at once.
fn is_shared(page: &LintPage) -> bool {
    if page.is_source {
        page.readers.len() > 1
    } else {
        page.kind == PageKind::Context && name::leaf(&page.path) == Target::neutral_file()
    }
}

pub(crate) fn engine_syntax(page: &LintPage, repository: &Repository) -> Vec<Diagnostic> {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        crate::base::text::pattern(
            r"\$ARGUMENTS|\{\{args\}\}|(?:^|\s)[!@]\{[^}\n]+\}|(?m:^|\s)!`|\]\(mdc:|#(?:file|tool):\S|\$\{input:",
        )
    });
    if page.kind == PageKind::Raw || !is_shared(page) {
        return Vec::new();
    }
    let (body, mut found) = (page.body(), Vec::new());
    let mut add = |range: Range<usize>, what: &str, hint: &str| {
        found.push(page.finding(
            Code::EngineSyntax,
            range.clone(),
            format!("`{}` {what}", body[range].trim().replace('`', "…")),
            hint,
        ));
    };
    let elsewhere = if page.is_source {
        "say it in plain words, or limit this file with `targets`"
    } else {
        "say it in plain words, or move it to that engine's own file"
    };
    for sign in SIGNS
        .find_iter(body)
        .filter(|sign| page.is_prose() && page.outline().code_at(sign.start()).is_none())
        .take(MAX_FINDINGS)
    {
        add(
            sign.end() - sign.as_str().trim_start().len()..sign.end(),
            "is syntax that only one engine understands",
            elsewhere,
        );
    }
    // A build warns of the imports in a layer's sources, so only other files are checked here.
    if !page.is_source {
        for import in references::imports(page, repository).into_iter().take(MAX_FINDINGS) {
            add(
                import.start - 1..import.end,
                "is an import, which not every engine follows",
                "link the file, and say when to read it",
            );
        }
    }
    // A skill that `compile_to` pins to one folder may name that folder.
    if page.keys.contains_key("compile_to") || page.is_prose() {
        return found;
    }
    let folders: std::collections::BTreeSet<_> = Target::skill_folders()
        .filter(|folder| {
            page.is_source
                && !page.readers.iter().all(|target| target.reads(&format!("{folder}/a/b")))
        })
        .collect();
    for folder in folders {
        let named = body.match_indices(folder).find(|(at, _)| {
            !body[..*at].ends_with("~/")
                && body[at + folder.len()..]
                    .strip_prefix('/')
                    .is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
        });
        if let Some((at, _)) = named {
            add(
                at..at + folder.len(),
                "is not where every engine has its skills",
                "write the path from the skill's own folder",
            );
        }
    }
    found
}

/// The paragraphs of `text` that are long enough to compare, in lower case and with whitespace
/// collapsed.
pub(crate) fn comparable(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let plain = |(range, words): (Range<usize>, String)| {
        (range, words.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase())
    };
    markdown::paragraphs(text)
        .into_iter()
        .map(plain)
        .filter(|(_, words)| words.len() >= MIN_REPEATED_BYTES)
}

/// Reports each paragraph that an earlier page also has, if `both_reach` says that one agent gets
/// both pages.
pub(super) fn repeated<T>(
    pages: &[(T, &LintPage)],
    both_reach: impl Fn(&T, &T) -> bool,
) -> Vec<Diagnostic> {
    let (mut seen, mut found) = (HashMap::<_, Vec<(usize, usize)>>::new(), Vec::new());
    for (index, (key, page)) in pages.iter().enumerate() {
        let most = found.len() + MAX_FINDINGS;
        for (range, words) in comparable(page.body()) {
            let earlier = seen.entry(words).or_default();
            let shares_a_reader =
                |other: &LintPage| other.readers.iter().any(|target| page.readers.contains(target));
            match earlier.iter().take(100).find(|&&(other, _)| {
                both_reach(&pages[other].0, key) && shares_a_reader(pages[other].1)
            }) {
                Some(_) if found.len() >= most => {}
                Some(&(other, at)) => {
                    let other = pages[other].1;
                    let line = other.locate(at..at).position().0.unwrap_or(1);
                    found.push(page.finding(
                        Code::RepeatedParagraph,
                        range,
                        format!("agents get this paragraph from `{}:{line}` too", other.file.name),
                        "keep it in one place, so that the two cannot drift apart",
                    ));
                }
                None => earlier.push((index, range.start)),
            }
        }
    }
    found
}

/// Reports paragraphs that a nested context file repeats from one in a parent folder. An engine
/// loads both files.
pub(super) fn repeated_below(pages: &[LintPage]) -> Vec<Diagnostic> {
    let contexts = pages.iter().filter(|page| page.kind == PageKind::Context);
    let mut contexts: Vec<_> = contexts.map(|page| (page.path.as_str(), page)).collect();
    contexts.sort_by_key(|(path, _)| path.len());
    repeated(&contexts, |outer, inner| {
        outer != inner
            && name::leaf(outer) == name::leaf(inner)
            && name::below(inner, name::parent(outer)).is_some()
    })
}
