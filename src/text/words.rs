//! The words of a text that say what it is about, in any script.

use std::collections::BTreeSet;

#[rustfmt::skip]
const STOP_WORDS: [&str; 72] = [
    "a", "about", "all", "also", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can", "did", "do", "does",
    "each", "for", "from", "has", "have", "how", "i", "if", "in", "into", "is", "it", "its", "just", "me", "more", "my", "no",
    "not", "of", "on", "or", "our", "please", "should", "so", "some", "than", "that", "the", "their", "them", "then", "there",
    "these", "they", "this", "those", "to", "too", "up", "us", "was", "we", "were", "what", "when", "where", "which", "why", "will",
    "with", "would", "you",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    /// Written with no spaces between words, and so cut into pairs.
    Han,
    Katakana,
    Other,
}

fn class(c: char) -> Class {
    match c {
        '\u{30a0}'..='\u{30ff}' => Class::Katakana,
        '\u{3400}'..='\u{9fff}' => Class::Han,
        // Hiragana mostly spells grammar.
        _ if c.is_alphanumeric() && !('\u{3040}'..='\u{309f}').contains(&c) => Class::Letter,
        _ => Class::Other,
    }
}

/// The words of `text` in lower case and in order, less stop words. `snake_case` and `CamelCase`
/// come apart.
pub(crate) fn words(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let goes_on =
        |a: &char, b: &char| class(*a) == class(*b) && !(a.is_lowercase() && b.is_uppercase());
    let mut words = Vec::new();
    for run in characters.chunk_by(goes_on).filter(|run| run.len() > 1) {
        match class(run[0]) {
            Class::Other => {}
            Class::Han | Class::Katakana => words.extend(run.windows(2).map(String::from_iter)),
            Class::Letter => words.push(run.iter().flat_map(|c| c.to_lowercase()).collect()),
        }
    }
    words.retain(|word| STOP_WORDS.binary_search(&word.as_str()).is_err());
    words
}

/// The distinct words of `text`, each without its English ending.
pub(crate) fn stems(text: &str) -> BTreeSet<String> {
    words(text).into_iter().map(stem).collect()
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
