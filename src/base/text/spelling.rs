//! Finds the word that a misspelled one stands for.
//!
//! [`nearest`] is generous, for a hint about a word that is already known to be wrong. [`typo_of`]
//! is strict, for deciding that an unknown word is a mistake.

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = word.to_lowercase();
    let tolerance = (word.chars().count() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= 4 * tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// The word among `known` that `written` is almost certainly a typo of, as `trsut` is of `trust`.
///
/// Letter case, hyphens, underscores and spaces do not count. Words that differ only in their
/// digits, such as `api-v1` and `api-v2`, are different words.
pub(crate) fn typo_of<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let written = bare(written);
    let typos = known.into_iter().filter_map(|word| Some((edits(&written, &bare(word))?, word)));
    typos.min().map(|(_, word)| word)
}

fn bare(word: &str) -> String {
    word.to_lowercase().replace(|c: char| c == '-' || c == '_' || c.is_whitespace(), "")
}

/// How many edits turn `written` into `word`, if they are few enough for a typo.
fn edits(written: &str, word: &str) -> Option<usize> {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let sorted = |text: &str| {
        let mut bytes = text.as_bytes().to_vec();
        bytes.sort_unstable();
        bytes
    };
    if written.len().abs_diff(word.len()) > 2 {
        return None;
    }
    let edits = strsim::osa_distance(written, word);
    let is_typo = match (edits, word.len()) {
        (0, _) => true,
        _ if letters(written) == letters(word) => false,
        // One edit turns most short words into others, so only a swap or a lost plural counts.
        (1, ..5) => sorted(written) == sorted(word) || word.strip_suffix('s') == Some(written),
        (1, _) | (2, 10..) => true,
        _ => false,
    };
    is_typo.then_some(edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_is_near_and_another_word_is_not() {
        let known = ["permissions", "trust", "tls", "tags", "api-v1", "allowed-tools"];
        for (written, meant) in [
            ("permisions", Some("permissions")),
            ("Premisions", Some("permissions")),
            ("trsut", Some("trust")),
            ("tsl", Some("tls")),
            ("tag", Some("tags")),
            ("allowedTools", Some("allowed-tools")),
            ("tns", None),
            ("api-v2", None),
            ("trustee", None),
        ] {
            assert_eq!(typo_of(written, known), meant, "{written}");
        }
    }
}
