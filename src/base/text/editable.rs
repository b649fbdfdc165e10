//! Edits a file as clean text, and saves it with the byte order mark and the line ends that it had.

use super::{BOM, as_text, diff, file::not_utf8};
use crate::base::diagnostic::Diagnostic;

/// A file in UTF-8 that is about to be edited.
#[derive(Debug, Clone)]
pub(crate) struct EditableText {
    /// The byte order mark that it starts with, if any.
    mark: String,
    text: String,
    /// The line end that each `\n` of `text` stands for.
    ends: Vec<&'static str>,
}

impl EditableText {
    pub fn new(saved: &str) -> Self {
        let mut rest = saved.trim_start_matches(BOM);
        let mark = saved[..saved.len() - rest.len()].to_owned();
        let (mut text, mut ends) = (String::with_capacity(rest.len()), Vec::new());
        while let Some(at) = memchr::memchr2(b'\r', b'\n', rest.as_bytes()) {
            // A carriage return alone becomes LF, which has the same length.
            let end = if rest[at..].starts_with("\r\n") { "\r\n" } else { "\n" };
            text.extend([&rest[..at], "\n"]);
            ends.push(end);
            rest = &rest[at + end.len()..];
        }
        Self { mark, text: text + rest, ends }
    }

    /// Fails unless the `bytes` of the file `name` are UTF-8 text. UTF-16 is read, but never edited.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        as_text(bytes).map(Self::new).ok_or_else(|| not_utf8(name, bytes))
    }

    /// The text as [`TextFile`](super::TextFile) has it: with no byte order mark, and LF line ends.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What to save for `edited`, which is a new version of [`text`](Self::text).
    ///
    /// A line that stays keeps its end, and a new line ends like the one before it. A carriage return
    /// alone, which git does not take for a line end, becomes LF.
    pub fn saved_as(&self, edited: &str) -> String {
        let mut end = self.ends.first().copied().unwrap_or("\n");
        let is_mixed = self.ends.iter().any(|&other| other != end);
        let origins = if is_mixed { diff::line_origins(&self.text, edited) } else { Vec::new() };

        let mut saved = self.mark.clone();
        for (number, line) in edited.split_inclusive('\n').enumerate() {
            if let Some(&Some(origin)) = origins.get(number) {
                end = self.ends.get(origin).copied().unwrap_or(end);
            }
            match line.strip_suffix('\n') {
                Some(line) => saved.extend([line, end]),
                None => saved += line,
            }
        }
        saved
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{base::text::TextFile, testing::seeded};

    #[test]
    fn old_lines_keep_their_ends_and_new_ones_follow_the_line_before() {
        for (saved, edited, expected) in [
            ("", "a\n", "a\n"),
            ("\u{feff}a\r\n", "new\na\nlast", "\u{feff}new\r\na\r\nlast"),
            ("a\r\nb\nc\r", "a\n1\nb\n2\nc\n", "a\r\n1\r\nb\n2\nc\n"),
        ] {
            assert_eq!(EditableText::new(saved).saved_as(edited), expected);
        }
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn it_reads_like_a_source_and_is_saved_as_it_was(saved in "\u{feff}?(a|é|\r\n|\n){0,20}") {
            let file = EditableText::new(&saved);
            let source = TextFile::decode(String::new(), saved.clone().into()).unwrap();
            prop_assert_eq!(file.text(), source.text);
            prop_assert_eq!(file.saved_as(file.text()), saved);
        }
    }
}
