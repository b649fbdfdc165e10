//! Edits a file as LF text, and saves it with its original byte order mark and line ends.

use super::{BOM, as_text, diff, file::not_utf8};
use crate::base::diagnostic::Diagnostic;

/// A file in UTF-8 that is about to be edited.
#[derive(Debug, Clone)]
pub(crate) struct EditableText {
    /// The file's byte order mark, or empty if it has none.
    mark: String,
    text: String,
    /// The original line end of each `\n` in `text`.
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

    /// Decodes the `bytes` of the file `name`, which must be UTF-8. Other code can read UTF-16, but
    /// it is never edited.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        as_text(bytes).map(Self::new).ok_or_else(|| not_utf8(name, bytes))
    }

    /// The text as [`TextFile`](super::TextFile) has it: with no byte order mark, and LF line ends.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Restores the byte order mark and line ends in `edited`, a new version of
    /// [`text`](Self::text).
    ///
    /// An unchanged line keeps its line end, and a new line ends like the one before it. A lone
    /// carriage return, which git does not treat as a line end, becomes LF.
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
