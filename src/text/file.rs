//! A source file as clean text, however it was saved.

use std::ops::Range;

use super::{BOM, line_breaks};
use crate::diagnostic::{Code, Diagnostic, Location};

/// Text with no byte order mark and LF line ends, and the name under which to report it.
#[derive(Debug, Clone)]
pub(crate) struct TextFile {
    pub name: String,
    pub text: String,
}

impl TextFile {
    /// Decodes UTF-8, or UTF-16 that has a byte order mark, as Windows PowerShell writes it.
    pub fn decode(name: String, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        let decoded = match bytes.as_slice() {
            [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
            _ => utf8(bytes),
        };
        let mut text = decoded.map_err(|line| not_utf8(&name, line))?;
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

/// The error for the file `name`, which stops being text on `line`.
pub(crate) fn not_utf8(name: &str, line: usize) -> Diagnostic {
    Diagnostic::new(Code::Encoding, "this file is not UTF-8 text")
        .at(Location::line(name, line))
        .with_hint("save it with the UTF-8 encoding")
}

/// The text, or the line on which it stops being text.
fn utf8(bytes: Vec<u8>) -> Result<String, usize> {
    let line_at = |bytes: &[u8], at: usize| line_breaks(&bytes[..at]) + 1;
    if let Some(at) = memchr::memchr(0, &bytes) {
        return Err(line_at(&bytes, at));
    }
    String::from_utf8(bytes)
        .map_err(|error| line_at(error.as_bytes(), error.utf8_error().valid_up_to()))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, usize> {
    let (pairs, odd) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<String, _>>()
        .ok()
        .filter(|text| odd.is_empty() && !text.contains('\0'))
        .ok_or(1)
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
