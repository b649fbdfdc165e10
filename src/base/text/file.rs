//! Decodes a source file into normalised text, whatever its encoding and line ends.

use std::{borrow::Cow, ops::Range};

use encoding_rs::{Encoding, UTF_8};

use super::{BOM, line_breaks};
use crate::base::diagnostic::{Code, Diagnostic, Location};

/// Text with no byte order mark and LF line ends, and the name under which to report it.
#[derive(Debug, Clone)]
pub(crate) struct TextFile {
    pub name: String,
    pub text: String,
}

impl TextFile {
    /// Decodes UTF-8, or UTF-16 that has a byte order mark, as Windows PowerShell writes it.
    pub fn decode(name: String, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        let (decoded, _, is_malformed) = UTF_8.decode(&bytes);
        if is_malformed || decoded.contains('\0') {
            return Err(not_utf8(&name, &bytes));
        }
        let mut text = match decoded {
            Cow::Owned(text) => text,
            // The bytes are valid UTF-8 already, so reuse them without a copy.
            Cow::Borrowed(_) => {
                String::from_utf8(bytes).map_err(|error| not_utf8(&name, error.as_bytes()))?
            }
        };
        if text.starts_with(BOM) {
            text = text.trim_start_matches(BOM).to_owned();
        }
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Ok(Self { name, text })
    }

    pub fn locate(&self, span: Range<usize>) -> Location {
        Location::span(&self.name, &self.text, span)
    }
}

/// The error for the file `name`, at the line where its `bytes` stop being UTF-8 text.
pub(super) fn not_utf8(name: &str, bytes: &[u8]) -> Diagnostic {
    let valid = &bytes[..Encoding::utf8_valid_up_to(bytes)];
    let line = line_breaks(&valid[..memchr::memchr(0, valid).unwrap_or(valid.len())]) + 1;
    Diagnostic::new(Code::Encoding, "this file is not UTF-8 text")
        .at(Location::line(name, line))
        .with_hint("save it with the UTF-8 encoding")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(bytes: &[u8]) -> Result<String, Option<usize>> {
        TextFile::decode("f".into(), bytes.to_vec())
            .map(|file| file.text)
            .map_err(|error| error.line())
    }

    #[test]
    fn every_way_of_saving_gives_the_clean_text() {
        let saved: [&[u8]; 4] = [
            b"\xef\xbb\xbf\xc3\xa9\r\n",
            b"\xc3\xa9\r",
            b"\xff\xfe\xe9\0\r\0\n\0",
            b"\xfe\xff\0\xe9\0\n",
        ];
        for bytes in saved {
            assert_eq!(decode(bytes).unwrap(), "é\n");
        }
    }

    #[test]
    fn other_encodings_are_refused_at_their_line() {
        assert_eq!(decode(b"a\ncaf\xe9\n"), Err(Some(2)));
        assert_eq!(decode(b"a\0b\0"), Err(Some(1)));
    }
}
