//! Paths that are gone, and where git says that they went.

use std::collections::HashMap;

use super::{
    Doubt, Name, Stale,
    past::{Age, Past},
};
use crate::{
    base::{diagnostic::Code, repo::Repository, text::name},
    layers::source::git::Error,
    upkeep::lint::references::{bare, bases, is_short_form},
};

/// How many files of a folder are followed, to see where the folder went.
const SAMPLE: usize = 20;
/// How many renames in a row are followed.
const MAX_RENAMES: usize = 4;
/// A rename is certain if this much of the content is the same, in percent, or the name is.
const CERTAIN: u8 = 75;
/// Git takes any two empty files for a rename.
const EMPTY_BLOBS: [&str; 2] = ["e69de29bb2d1d643", "473a0f4c3be8a936"];

/// A file or a folder that a page names, as it was.
struct Gone<'a> {
    path: &'a str,
    /// The folder from which the page names it, or `None` if it gives only the end of its path.
    base: Option<String>,
    files: Vec<&'a str>,
}

/// The part of the old path `file` that ends in `written`: a folder of it, itself, or itself
/// without its extension.
fn part_named<'a>(file: &'a str, written: &str) -> Option<&'a str> {
    let module = if written.contains('/') { file.rsplit_once('.').map(|it| it.0) } else { None };
    let ends_in_it = |path: &&str| {
        path.strip_suffix(written).is_some_and(|it| it.is_empty() || it.ends_with('/'))
    };
    name::ancestors(file).chain([file]).chain(module).find(ends_in_it)
}

fn gone<'a>(
    doubt: &Doubt<'_>,
    written: &str,
    past: &'a Past<'_>,
    age: Age,
    repository: &Repository,
) -> Option<Gone<'a>> {
    let (page, short) = (doubt.page, bare(written));
    let has_namesake = is_short_form(written, page, repository);
    let bases = if has_namesake && !written.contains('/') { Vec::new() } else { bases(page) };
    let exact =
        bases.into_iter().filter_map(|base| Some((name::resolve(&base, written)?, Some(base))));

    let by_ending = (!has_namesake && !written.starts_with("./")).then(|| (short.to_owned(), None));
    exact.chain(by_ending).find_map(|(wanted, base)| {
        let parts = past
            .gone_with(name::leaf(&wanted), age)
            .filter_map(|file| Some((part_named(file, &wanted)?, file)));
        let mut parts = parts.filter(|&(part, file)| {
            // Words such as `origin/main` are more often something else than the end of a file's path.
            let is_word_pair =
                part == file && written.contains('/') && !name::leaf(file).contains('.');
            (if base.is_some() { part == wanted } else { !is_word_pair })
                && (part != file || !written.ends_with('/'))
        });
        let (path, file) = parts.next().filter(|(part, _)| !repository.may_hold(part))?;
        let others = parts.take(SAMPLE).filter(|it| it.0 == path).map(|it| it.1);
        let files = [file].into_iter().chain(others).collect();
        Some(Gone { path, base, files })
    })
}

pub(super) fn stale<'d>(
    doubts: &'d [Doubt<'d>],
    past: &Past<'_>,
    repository: &Repository,
) -> Vec<Stale<'d>> {
    let judge = |doubt: &'d Doubt<'d>| {
        let Name::Path(written) = &doubt.name else { return None };
        let mut ages = doubt.ages.iter();
        ages.find_map(|&age| Some((doubt, age, gone(doubt, written, past, age, repository)?)))
    };
    let mut found: Vec<_> = doubts.iter().filter_map(judge).collect();
    // In a tree diagram, the entries of a folder that is gone need no finding of their own.
    found.dedup_by(|(inner, _, file), (outer, _, folder)| {
        inner.is_in_tree()
            && std::ptr::eq(inner.page, outer.page)
            && name::below(file.path, folder.path).is_some()
    });
    let Some(oldest) = found.iter().map(|&(_, age, _)| age).max() else { return Vec::new() };
    let files = found.iter().flat_map(|(.., gone)| &gone.files).copied();
    // The findings stand without the new names.
    let moves = follow(past, oldest, files, repository).unwrap_or_default();
    found.iter().map(|(doubt, age, gone)| describe(doubt, *age, gone, &moves)).collect()
}

/// The path that each file has now, and whether git's word on that is certain.
type Moves<'a> = HashMap<&'a str, (String, bool)>;

fn follow<'a>(
    past: &Past<'_>,
    since: Age,
    files: impl Iterator<Item = &'a str>,
    repository: &Repository,
) -> Result<Moves<'a>, Error> {
    let mut moves: Moves<'a> = files.map(|file| (file, (file.to_owned(), true))).collect();
    for _ in 0..MAX_RENAMES {
        let lost =
            moves.values().map(|it| it.0.as_str()).filter(|it| !repository.files.contains(*it));
        let lost: Vec<_> = lost.collect();
        if lost.is_empty() {
            break;
        }
        let committed = past.history.removals(past.writing.commit(since), &lost)?;
        let removals = committed.iter().rev().chain(&past.uncommitted).filter(|it| it.is_deleted);
        let removals: HashMap<_, _> =
            removals.map(|change| (change.path.as_str(), change)).collect();
        moves.retain(|_, (path, is_certain)| {
            if repository.files.contains(path) {
                return true;
            }
            let Some(change) = removals.get(path.as_str()) else { return false };
            let Some((new, score)) = &change.renamed else { return false };
            let is_empty = EMPTY_BLOBS
                .iter()
                .any(|id| change.blob.as_ref().is_some_and(|it| it.starts_with(id)));
            *is_certain &= *score >= CERTAIN || name::leaf(new) == name::leaf(path);
            path.clone_from(new);
            !is_empty
        });
    }
    moves.retain(|_, (path, _)| repository.files.contains(path));
    Ok(moves)
}

/// Where `gone` is now, if most of its files agree on that. It is certain if all do.
fn successor(gone: &Gone<'_>, moves: &Moves<'_>) -> Option<(String, bool)> {
    let vote = |index: usize| {
        let file = gone.files[index];
        let (new, is_certain) = moves.get(file)?;
        // What follows the part that the page names must be the same as before.
        Some((new.strip_suffix(&file[gone.path.len()..]), *is_certain))
    };
    let votes: Vec<_> = (0..gone.files.len()).filter_map(vote).collect();
    let support = |path: &&str| votes.iter().filter(|vote| vote.0 == Some(path)).count();
    let best = votes.iter().filter_map(|vote| vote.0).max_by_key(support)?;
    let is_certain = support(&best) == gone.files.len() && votes.iter().any(|vote| vote.1);
    (2 * support(&best) >= gone.files.len()).then(|| (best.to_owned(), is_certain))
}

fn describe<'d>(doubt: &'d Doubt<'d>, age: Age, gone: &Gone<'_>, moves: &Moves<'_>) -> Stale<'d> {
    let written = doubt.written();
    let successor = successor(gone, moves).filter(|(path, _)| !path.is_empty());
    // A line that was reworded after the rename may mean the old name, and a bare name any file.
    let is_meant = doubt.ages.get_index_of(&age).is_some_and(|at| at < doubt.line_ages)
        && (gone.base.is_some() || written.contains('/') || doubt.is_in_tree());
    let respelled = successor.as_ref().filter(|it| it.1 && is_meant).and_then(|(new, _)| {
        let has_stayed = name::parent(new) == name::parent(gone.path);
        let path = match &gone.base {
            _ if doubt.is_in_tree() => {
                has_stayed.then(|| name::join(name::parent(bare(written)), name::leaf(new)))?
            }
            Some(base) => name::relative(base, new),
            None => new.clone(),
        };
        let start = if written.starts_with("./") && !path.starts_with("../") { "./" } else { "" };
        let end = if written.ends_with('/') { "/" } else { "" };
        // A space or a bracket would end the link or the shell word.
        (!path.contains(|c: char| c.is_whitespace() || "()`'\"".contains(c)))
            .then(|| [start, &path, end].concat())
    });
    Stale {
        doubt,
        age,
        code: Code::DeadPath,
        message: format!("there is no `{written}`"),
        successor: successor.map(|(path, _)| path),
        respelled,
    }
}
