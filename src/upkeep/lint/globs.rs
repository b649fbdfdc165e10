//! Reports path-scoped rules whose globs match no file.

use aho_corasick::AhoCorasick;
use indexmap::IndexSet;
use serde_json::Value;

use super::page::{LintPage, MAX_FINDINGS, PageKind};
use crate::base::{
    diagnostic::{Code, Diagnostic, quoted},
    repo::Repository,
    text::{
        glob::{self, Pattern},
        name,
    },
};

/// The findings for all `pages`. One pass over the repository finds the few files that have a
/// glob's rarest word, and only those are matched against it.
pub(super) fn unmatched_paths(pages: &[LintPage], repository: &Repository) -> Vec<Diagnostic> {
    let globs = pages.iter().flat_map(|page| globs_in(page).map(move |glob| from_top(glob, page)));
    let globs: Vec<_> =
        globs.flat_map(|glob| glob::alternatives(&glob::spelled_out(&glob))).collect();
    let files =
        FilesByWord::new(globs.iter().flat_map(|glob| glob::literals(glob)).collect(), repository);
    pages.iter().filter_map(|page| of_page(page, &files)).collect()
}

struct FilesByWord<'a> {
    repository: &'a Repository,
    words: IndexSet<&'a str>,
    /// For each of `words`, the files whose path contains it.
    files: Vec<Vec<&'a String>>,
}

impl<'a> FilesByWord<'a> {
    fn new(words: IndexSet<&'a str>, repository: &'a Repository) -> Self {
        let mut files = Vec::new();
        if !words.is_empty()
            && let Ok(searcher) = AhoCorasick::new(&words)
        {
            files = vec![Vec::new(); words.len()];
            for file in &repository.files {
                for hit in searcher.find_overlapping_iter(file) {
                    files[hit.pattern().as_usize()].push(file);
                }
            }
        }
        Self { repository, words, files }
    }

    fn has_match(&self, glob: &str) -> bool {
        glob::alternatives(&glob::spelled_out(glob)).iter().any(|glob| {
            let pattern = Pattern::new(glob);
            let lists =
                glob::literals(glob).filter_map(|it| self.files.get(self.words.get_index_of(it)?));
            match lists.min_by_key(|files| files.len()) {
                Some(files) => files.iter().any(|file| pattern.matches(file)),
                None => self.repository.files.iter().any(|file| pattern.matches(file)),
            }
        })
    }
}

fn globs_in(page: &LintPage) -> impl Iterator<Item = &str> {
    let keys: &[&str] = match page.kind {
        PageKind::Document if page.describes_this_repo => &["paths"],
        PageKind::Rule if page.keys.get("alwaysApply").is_none_or(|always| always != true) => {
            &["paths", "globs", "applyTo"]
        }
        _ => &[],
    };
    keys.iter().filter_map(|key| page.keys.get(*key)).flat_map(globs_of).take(MAX_FINDINGS)
}

fn of_page(page: &LintPage, files: &FilesByWord<'_>) -> Option<Diagnostic> {
    let repository = files.repository;
    let matches = |written: &&str| {
        let glob = from_top(written, page);
        let base = if glob.contains('/') { glob::base(&glob) } else { String::new() };
        written.starts_with('!')
            || (!base.is_empty() && repository.is_output(&base))
            || files.has_match(&glob)
    };
    let (live, dead): (Vec<_>, Vec<_>) = globs_in(page).partition(matches);
    // If another glob matches, allow one such as `*.tsx` whose folder exists: such files may come.
    let is_waiting = |glob: &&str| {
        !live.is_empty() && (!glob.contains('/') || repository.may_hold(&glob::base(glob)))
    };
    let dead: Vec<_> = dead.into_iter().filter(|glob| !is_waiting(glob)).collect();
    dead.first().map(|first| {
        page.finding_at(
            Code::UnmatchedPaths,
            first,
            format!("no file matches {}", quoted(&dead)),
            "correct the glob, which starts at the top of the project, or remove it",
        )
    })
}

/// The globs in a YAML list, or in a string. The string may be a list that was not valid YAML.
fn globs_of(value: &Value) -> impl Iterator<Item = &str> {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let lists = values
        .iter()
        .filter_map(Value::as_str)
        .map(|list| list.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(list));
    lists.flat_map(glob::split).map(|glob| glob.trim_matches(['"', '\'']))
}

/// The glob that `page` has as `written`, from the top of the repository.
fn from_top(written: &str, page: &LintPage) -> String {
    let written = written.trim_start_matches('/');
    match written.contains('/') {
        _ if page.is_source => name::join(page.home(), written),
        true => written.to_owned(),
        // Engines match a glob with no `/` against file names at any depth.
        false => format!("**/{written}"),
    }
}
