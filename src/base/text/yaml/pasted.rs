//! Diagnoses YAML that was pasted from a web page or a chat, with a code fence or special spaces. A
//! parser would report bad indentation, or read something other than what the person sees.

use std::ops::Range;

use crate::base::{
    diagnostic::{Code, Diagnostic},
    text::TextFile,
};

/// The error for a fence around `file`, or for a special space in the lines that `near` touches.
pub(super) fn fault(file: &TextFile, near: Range<usize>) -> Option<Diagnostic> {
    if let Some(at) = opening_fence(&file.text) {
        return Some(fenced(file, at));
    }
    let mut start = 0;
    for line in file.text.split_inclusive('\n') {
        let is_near = start <= near.end && near.start < start + line.len();
        if is_near && let Some(at) = special_space(line) {
            return Some(special_space_error(file, start + at));
        }
        start += line.len();
    }
    None
}

/// The offset of the code fence that `text` starts with.
pub(crate) fn opening_fence(text: &str) -> Option<usize> {
    let rest = text.trim_start();
    (rest.starts_with("```") || rest.starts_with("~~~")).then_some(text.len() - rest.len())
}

pub(crate) fn fenced(file: &TextFile, at: usize) -> Diagnostic {
    Diagnostic::new(Code::Syntax, "this file is wrapped in a Markdown code fence")
        .at(file.locate(at..at + 3))
        .with_hint("remove this line, and the line that closes the fence")
}

fn special_space_error(file: &TextFile, at: usize) -> Diagnostic {
    let space = file.text[at..].chars().next().unwrap_or_default();
    let name = if space == '\u{a0}' { "a no-break space" } else { "a special space" };
    let message =
        format!("{name} (U+{:04X}) stands where YAML needs a plain one", u32::from(space));
    Diagnostic::new(Code::Syntax, message)
        .at(file.locate(at..at + space.len_utf8()))
        .with_hint("delete it and type a space; it often comes with text copied from a web page")
}

pub(super) fn is_special_space(c: char) -> bool {
    !c.is_ascii() && (c.is_whitespace() || c == '\u{200b}')
}

/// The offset of a special space in the indentation of `line`, after its dash, or at its colon.
fn special_space(line: &str) -> Option<usize> {
    let key = line.trim_start_matches([' ', '-']);
    let after_key = key.trim_start_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
    let rest = after_key.strip_prefix(':').unwrap_or(after_key);
    let is_syntax = after_key.len() == key.len()
        || rest.len() < after_key.len()
        || rest.trim_start_matches(is_special_space).starts_with(':');
    (is_syntax && rest.starts_with(is_special_space)).then_some(line.len() - rest.len())
}
