//! Distinguishes a randomly generated value from a placeholder, a word or a path.

fn has_any(value: &str, words: &[&str]) -> bool {
    let value = value.to_ascii_lowercase();
    words.iter().any(|word| value.contains(word))
}

/// Whether `value` only shows where a secret would go.
pub(super) fn is_placeholder(value: &str) -> bool {
    #[rustfmt::skip]
    const MARKERS: [&str; 10] =
        ["example", "xxxx", "your", "placeholder", "changeme", "redacted", "...", "…", "<", "****"];
    has_any(value, &MARKERS)
}

/// Whether `value` looks invented: it has a sequence such as `123456`, or a word such as `fake`.
pub(super) fn is_made_up(value: &str) -> bool {
    let is_sequence = |run: &[u8]| run.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == 1);
    value.as_bytes().windows(6).any(is_sequence)
        || has_any(value, &["fake", "dummy", "sample", "test", "mock", "00000000"])
}

/// How often `value` switches between digits and other characters.
fn switches(value: &str) -> usize {
    let pairs = value.as_bytes().windows(2);
    pairs.filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count()
}

/// Whether `value` mixes digits and letters like a generated value, rather than like a name.
pub(super) fn is_generated(value: &str) -> bool {
    switches(value) >= 4 && !has_any(value, &["123456", "abcdef", "a1b2c3"])
}

/// Whether `value` has a part that is neither a word nor a number, as `prod-8f3a9c1d` has.
pub(super) fn is_mixed(value: &str) -> bool {
    let mut parts = value.split(|c: char| !c.is_ascii_alphanumeric());
    parts.any(|part| part.len() >= 20 || (part.len() >= 8 && switches(part) >= 2))
}

/// Whether `value` reads as a word or a few, such as `created_at` or `oauth2`.
pub(super) fn is_plain(value: &str) -> bool {
    let is_word = |word: &str| word.len() < 14 && word.chars().all(|c| c.is_ascii_alphabetic());
    // A word may end in a version or a year.
    let words = value.trim_end_matches(|c: char| c.is_ascii_digit());
    let words = if value.len() - words.len() <= 4 { words } else { value };
    words.split(['_', '-', '.', ' ']).all(is_word)
}

pub(super) fn is_path(value: &str) -> bool {
    let has_start = value.starts_with(['.', '/', '~']) || value.get(1..3) == Some(":\\");
    (has_start && !value.split(['/', '\\']).any(|part| is_random(part, 12)))
        || [".json", ".pem", ".key", ".p12", ".txt"].iter().any(|ending| value.ends_with(ending))
}

/// Whether `word` has at least `length` characters, among them digits and letters of both cases.
pub(super) fn is_random(word: &str, length: usize) -> bool {
    let classes = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
    word.len() >= length
        && !word.contains(['.', '$'])
        && classes.iter().all(|class| word.as_bytes().iter().any(class))
}
