//! Rules that no file brings into force.

use serde_json::Value;

use super::page::{MAX_FINDINGS, Page, Sort};
use crate::base::{
    diagnostic::{Code, Diagnostic, quoted},
    repo::Repository,
    text::glob::{self, Pattern},
};

pub(super) fn unmatched_paths(page: &Page, repository: &Repository) -> Vec<Diagnostic> {
    let keys: &[&str] = match page.sort {
        Sort::Document if page.is_about_here => &["paths"],
        Sort::Rule if page.keys.get("alwaysApply").is_none_or(|always| always != true) => {
            &["paths", "globs", "applyTo"]
        }
        _ => &[],
    };
    let globs = keys.iter().filter_map(|key| page.keys.get(*key)).flat_map(globs_of);
    let (live, dead): (Vec<_>, Vec<_>) =
        globs.take(MAX_FINDINGS).partition(|glob| matches(glob, page, repository));
    // Beside a glob that matches, one for another ending only waits for such a file.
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

/// Those of a list, or of a text that may be a list which is not valid YAML.
fn globs_of(value: &Value) -> impl Iterator<Item = &str> {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let lists = values
        .iter()
        .filter_map(Value::as_str)
        .map(|list| list.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(list));
    lists.flat_map(glob::split).map(|glob| glob.trim_matches(['"', '\'']))
}

fn matches(written: &str, page: &Page, repository: &Repository) -> bool {
    let written = written.trim_start_matches('/');
    let (pattern, base) = match written.contains('/') {
        true => (Pattern::new(written), glob::base(written)),
        false if page.is_source => (Pattern::new(written), String::new()),
        // Engines take a glob with no folder for a name at any depth.
        false => (Pattern::new(&format!("**/{written}")), String::new()),
    };
    written.starts_with('!')
        || (!base.is_empty() && repository.is_output(&base))
        || repository.below(&base).any(|file| pattern.matches(file))
}
