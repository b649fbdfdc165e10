//! Text formats, free of any meaning that agent-ctx gives them. Nothing here touches the disk.

pub(crate) mod allow;
pub(crate) mod canonical;
pub(crate) mod data;
pub(crate) mod diff;
pub(crate) mod digest;
mod editable;
mod file;
pub(crate) mod front_matter;
pub(crate) mod glob;
pub(crate) mod invisible;
pub(crate) mod json;
pub(crate) mod markdown;
pub(crate) mod merge;
pub(crate) mod name;
mod named;
pub(crate) mod secret;
pub(crate) mod spelling;
pub(crate) mod toml;
pub(crate) mod words;
pub(crate) mod yaml;

use std::{borrow::Cow, ops::Range};

pub(crate) use editable::EditableText;
pub(crate) use file::TextFile;
pub(crate) use named::Named;

pub(crate) const BOM: char = '\u{feff}';

/// The text in `bytes`, if they are UTF-8 with no NUL. All else counts as binary.
pub(crate) fn as_text(bytes: &[u8]) -> Option<&str> {
    if memchr::memchr(0, bytes).is_some() {
        return None;
    }
    str::from_utf8(bytes).ok()
}

/// The number of newlines in `text`, which is the 0-based line number of whatever follows it.
pub(crate) fn line_breaks(text: impl AsRef<[u8]>) -> usize {
    memchr::memchr_iter(b'\n', text.as_ref()).count()
}

/// The one newline rule for hashing and comparing: in text, CRLF counts as LF.
pub(crate) fn with_lf(bytes: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\r', bytes).is_some()
        && let Some(text) = as_text(bytes)
    {
        return Cow::Owned(text.replace("\r\n", "\n").into_bytes());
    }
    Cow::Borrowed(bytes)
}

/// Escapes control and bidirectional characters, which could drive a terminal or hide text.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let hides = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(hides) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if hides(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// The last character boundary of `text` at or before `at`.
pub(crate) fn floor_boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// Compiles a regular expression that is hard-coded in this crate. Panics if it is invalid.
pub(crate) fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is fixed")
}

/// Whether `word` is a valid name for an environment variable.
pub(crate) fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(is_word_char)
}

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Replaces each byte range of `text` with its string. The ranges must be in order.
pub(crate) fn edited(text: &str, edits: &[(Range<usize>, String)]) -> String {
    let (mut out, mut copied) = (String::with_capacity(text.len() + 2 * edits.len()), 0);
    for (range, replacement) in edits {
        out.push_str(&text[copied..range.start.max(copied)]);
        out.push_str(replacement);
        copied = range.end;
    }
    out + &text[copied..]
}

/// Replaces each `{{name}}` in `template` that `values` defines. Values are not expanded in turn.
pub(crate) fn filled(template: &str, values: &[(impl AsRef<str>, String)]) -> String {
    let edits = template.match_indices("{{").filter_map(|(start, _)| {
        let rest = &template[start + 2..];
        let is_here =
            |name: &str| rest.strip_prefix(name).is_some_and(|rest| rest.starts_with("}}"));
        let (name, value) = values.iter().find(|(name, _)| is_here(name.as_ref()))?;
        Some((start..start + name.as_ref().len() + 4, value.clone()))
    });
    edited(template, &edits.collect::<Vec<_>>())
}

/// Converts increasing byte offsets to line numbers, in one pass over the text.
pub(crate) struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    lines: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, lines: 0 }
    }

    /// The number of line breaks before `offset`, which must not be less than the previous one.
    pub fn before(&mut self, offset: usize) -> usize {
        self.lines += line_breaks(&self.text[self.offset..offset]);
        self.offset = offset;
        self.lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_has_its_line_ends_folded() {
        assert_eq!(*with_lf(b"a\r\nb\r"), *b"a\nb\r");
        assert_eq!(*with_lf(b"\x89PNG\r\n"), *b"\x89PNG\r\n");
        assert_eq!(*with_lf(b"a\0\r\n"), *b"a\0\r\n");
    }

    #[test]
    fn terminal_escapes_are_spelled_out() {
        assert_eq!(printable("a\x1b[2K\rb\n"), "a\\u{1b}[2K\\rb\n");
    }
}
