//! Reports path-scoped rules whose globs match no file.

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

pub(super) fn unmatched_paths(page: &LintPage, repository: &Repository) -> Vec<Diagnostic> {
    let keys: &[&str] = match page.kind {
        PageKind::Document if page.describes_this_repo => &["paths"],
        PageKind::Rule if page.keys.get("alwaysApply").is_none_or(|always| always != true) => {
            &["paths", "globs", "applyTo"]
        }
        _ => &[],
    };
    let globs = keys.iter().filter_map(|key| page.keys.get(*key)).flat_map(globs_of);
    let (live, dead): (Vec<_>, Vec<_>) =
        globs.take(MAX_FINDINGS).partition(|glob| matches(glob, page, repository));
    // If another glob matches, allow one such as `*.tsx` whose folder exists: such files may come.
    let is_waiting = |glob: &&str| {
        !live.is_empty() && (!glob.contains('/') || repository.may_hold(&glob::base(glob)))
    };
    let dead: Vec<_> = dead.into_iter().filter(|glob| !is_waiting(glob)).collect();
    Vec::from_iter(dead.first().map(|first| {
        page.finding_at(
            Code::UnmatchedPaths,
            first,
            format!("no file matches {}", quoted(&dead)),
            "correct the glob, which starts at the top of the project, or remove it",
        )
    }))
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

fn matches(written: &str, page: &LintPage, repository: &Repository) -> bool {
    let written = written.trim_start_matches('/');
    let is_negated = written.starts_with('!');
    let written =
        &if page.is_source { name::join(page.home(), written) } else { written.to_owned() };
    let (pattern, base) = match written.contains('/') {
        true => (Pattern::new(written), glob::base(written)),
        false if page.is_source => (Pattern::new(written), String::new()),
        // Engines match a glob with no `/` against file names at any depth.
        false => (Pattern::new(&format!("**/{written}")), String::new()),
    };
    is_negated
        || (!base.is_empty() && repository.is_output(&base))
        || repository.below(&base).any(|file| pattern.matches(file))
}
