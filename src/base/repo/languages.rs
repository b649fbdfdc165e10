//! The programming languages of a repository, from the names of its files.

use std::{cmp::Reverse, collections::BTreeMap};

use gengo_language::{Category, Language};

use super::Repository;

/// A language counts from this share of the source files, in percent.
const LEAST_SHARE: usize = 10;
const MAX_LANGUAGES: usize = 3;

/// The programming language of the file at `path`, by its extension.
pub(crate) fn of_file(path: &str) -> Option<&'static str> {
    let (_, extension) = path.rsplit_once('.')?;
    let language =
        Language::from_extension(extension).into_iter().min_by_key(|it| Reverse(it.priority()))?;
    (language.category() == Category::Programming).then(|| language.name())
}

/// The languages that most source files are written in, the most frequent first. Files in hidden
/// folders, the output of tools and settings such as `vite.config.js` do not count.
pub(crate) fn main(repository: &Repository) -> Vec<&'static str> {
    let is_own = |path: &&String| {
        !path.starts_with('.') && !path.contains(".config.") && !super::is_in_output_folder(path)
    };
    let mut counts = BTreeMap::<_, usize>::new();
    for language in repository.files.iter().filter(is_own).filter_map(|path| of_file(path)) {
        *counts.entry(language).or_default() += 1;
    }
    let total: usize = counts.values().sum();
    let mut counts = Vec::from_iter(counts);
    counts.retain(|(_, count)| count * 100 >= total * LEAST_SHARE);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.into_iter().take(MAX_LANGUAGES).map(|(language, _)| language).collect()
}
