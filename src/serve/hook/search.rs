//! Tells whether a text search would show a file that must not be read.
//!
//! Claude Code leaves such files out of the results. Other engines cannot be told to, so a search
//! is blocked if it has a match in one, and runs otherwise.

use std::{fs, path::Path};

use regex::bytes::RegexBuilder;

use super::paths::NamedFile;
use crate::{
    base::{disk, text::glob::Pattern},
    engines::contract::Call,
};

/// A larger file counts as a match unread.
const MAX_BYTES: u64 = 16 << 20;

/// The first verdict that `denial` gives for a file below `folder` in which `search` has a match.
pub(super) fn first_denied_match<T>(
    search: &Call,
    folder: &Path,
    denial: impl Fn(&NamedFile) -> Option<T>,
) -> Option<T> {
    let pattern = search.text("pattern").unwrap_or_default();
    // A pattern in another dialect may match anything.
    let pattern = RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).build().ok();
    let only = search.text("glob").filter(|glob| !glob.is_empty() && !glob.starts_with('!'));
    // Only the file's name is compared, which may take in more files than the engine would.
    let only = only.filter(|glob| !glob.contains('/') || !glob.contains('{'));
    let only = only.and_then(|glob| glob.rsplit('/').next()).map(Pattern::new);
    let has_match = |path: &Path| {
        let is_small = path.metadata().is_ok_and(|file| file.len() <= MAX_BYTES);
        match &pattern {
            Some(pattern) if is_small => fs::read(path).is_ok_and(|text| pattern.is_match(&text)),
            _ => true,
        }
    };

    let mut walk = disk::walk(&disk::real_path(folder).ok()?);
    // A search that names its files reads them even if git ignores them.
    walk.git_ignore(search.text("glob").is_none()).filter_entry(|it| it.file_name() != ".git");
    let files = walk.build().flatten().filter(|it| it.file_type().is_some_and(|it| it.is_file()));
    let is_searched = |name: &str| only.as_ref().is_none_or(|only| only.matches(name));
    files.filter(|file| is_searched(&file.file_name().to_string_lossy())).find_map(|file| {
        let file = NamedFile::without_links(file.into_path());
        let verdict = denial(&file)?;
        has_match(&file.path).then_some(verdict)
    })
}
