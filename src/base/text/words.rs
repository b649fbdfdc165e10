//! Splits text in any script into keywords.

use std::collections::{BTreeSet, HashSet};

#[rustfmt::skip]
const STOP_WORDS: [&str; 72] = [
    "a", "about", "all", "also", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can", "did", "do", "does",
    "each", "for", "from", "has", "have", "how", "i", "if", "in", "into", "is", "it", "its", "just", "me", "more", "my", "no",
    "not", "of", "on", "or", "our", "please", "should", "so", "some", "than", "that", "the", "their", "them", "then", "there",
    "these", "they", "this", "those", "to", "too", "up", "us", "was", "we", "were", "what", "when", "where", "which", "why", "will",
    "with", "would", "you",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum CharClass {
    Letter,
    /// Han and Katakana have no spaces between words, so they are cut into overlapping pairs.
    Han,
    Katakana,
    Other,
}

fn class(c: char) -> CharClass {
    match c {
        '\u{30a0}'..='\u{30ff}' => CharClass::Katakana,
        '\u{3400}'..='\u{9fff}' => CharClass::Han,
        // Hiragana is skipped, because it mostly spells particles and inflections.
        _ if c.is_alphanumeric() && !('\u{3040}'..='\u{309f}').contains(&c) => CharClass::Letter,
        _ => CharClass::Other,
    }
}

/// The words of `text` as they are written, in order. `snake_case` and `CamelCase` are split.
fn spellings(text: &str) -> Vec<&str> {
    let mut spellings = Vec::new();
    // `start` is where the current word begins. `last` is the previous character's offset, value
    // and class.
    let (mut start, mut last) = (0, (0, ' ', CharClass::Other));
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let ((before, previous, run), next) = (last, class(c));
        if next != run || (c.is_uppercase() && previous.is_lowercase()) {
            if run == CharClass::Letter && before > start {
                spellings.push(&text[start..at]);
            }
            start = at;
        } else if matches!(run, CharClass::Han | CharClass::Katakana) {
            spellings.push(&text[before..at + c.len_utf8()]);
        }
        last = (at, c, next);
    }
    spellings
}

/// `spelling` in lower case, unless it is a stop word.
fn word(spelling: &str) -> Option<String> {
    Some(spelling.to_lowercase()).filter(|word| STOP_WORDS.binary_search(&word.as_str()).is_err())
}

/// The words of `text` in lower case and in order, without stop words.
pub(crate) fn words(text: &str) -> Vec<String> {
    spellings(text).into_iter().filter_map(word).collect()
}

/// The distinct words of `text`, each without its English ending.
pub(crate) fn stems(text: &str) -> BTreeSet<String> {
    let distinct: HashSet<_> = spellings(text).into_iter().collect();
    distinct.into_iter().filter_map(word).map(stem).collect()
}

fn stem(mut word: String) -> String {
    for endings in [["s"].as_slice(), &["ing", "ed", "ion"], &["e", "y"]] {
        let stem = endings.iter().find_map(|ending| word.strip_suffix(ending));
        word.truncate(
            stem.filter(|stem| stem.len() > 2 && !word.ends_with("ss"))
                .map_or(word.len(), str::len),
        );
    }
    if word.len() > 3 && word.ends_with('i') {
        word.pop();
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_and_spellings_of_a_word_are_one() {
        assert!(STOP_WORDS.is_sorted());
        assert_eq!(
            stems("the retry_policy API validates classes"),
            stems("RetriesPolicies, api validation; class")
        );
        assert_eq!(words("決済のコード, Größe"), ["決済", "コー", "ード", "größe"]);
    }
}
