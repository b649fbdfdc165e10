//! The few words by which a pointer says what a moved section is about.

use std::{cmp::Reverse, collections::HashMap};

use indexmap::IndexMap;

use crate::base::text::words::words;

const MAX_CHARACTERS: usize = 100;
const KEYWORDS: usize = 3;

/// How often each word occurs in a document.
pub(super) struct Vocabulary(HashMap<String, usize>);

impl Vocabulary {
    pub fn of(document: &str) -> Self {
        Self(counted(document).into_iter().collect())
    }

    /// The words that `section` repeats and the rest of the document hardly has, without those of
    /// its `title`.
    pub fn keywords(&self, section: &str, title: &str) -> Vec<String> {
        let title = words(title);
        let mut found: Vec<_> = counted(section).into_iter().collect();
        let is_word = |word: &str| word.len() > 3 && word.chars().all(char::is_alphabetic);
        found.retain(|(word, count)| *count > 1 && is_word(word) && !title.contains(word));
        found.sort_by_cached_key(|(word, count)| {
            Reverse(100 * count * count / self.0.get(word).unwrap_or(count))
        });
        found.into_iter().take(KEYWORDS).map(|(word, _)| word).collect()
    }
}

fn counted(text: &str) -> IndexMap<String, usize> {
    let mut counts = IndexMap::new();
    for word in words(text) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

/// As many of `topics` as fit a pointer, joined by commas.
pub(super) fn listed(topics: impl IntoIterator<Item = String>) -> String {
    let mut list = String::new();
    for topic in topics {
        let comma = if list.is_empty() { "" } else { ", " };
        if list.chars().count() + topic.chars().count() > MAX_CHARACTERS {
            return list + comma + "…";
        }
        list.extend([comma, &topic]);
    }
    list
}

/// The words of the heading `lines`, without its signs, its number and its emphasis.
pub(super) fn title(lines: &str) -> String {
    let line = lines.lines().next().unwrap_or_default().replace("**", "");
    let is_sign = |c: char| !c.is_alphanumeric() && !"`.".contains(c);
    let words = line.trim_start_matches(is_sign).trim_end_matches(['#', ':', ' ']);
    let is_number =
        |word: &str| word.ends_with('.') && word.starts_with(|c: char| c.is_ascii_digit());
    words.split_once(' ').filter(|(first, _)| is_number(first)).map_or(words, |it| it.1).to_owned()
}

/// The bold words that `passage` starts with, as in `- **Imports**: sort them`.
pub(super) fn label(passage: &str) -> Option<&str> {
    let rest = passage.trim_start_matches(|c: char| c.is_ascii_digit() || " -+.".contains(c));
    Some(rest.strip_prefix("**")?.split_once("**")?.0.trim_end_matches([':', '.']))
}
