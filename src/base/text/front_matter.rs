//! YAML front matter: a block between two `---` lines at the top of a Markdown file.

use std::ops::Range;

use serde_json::{Map, Value};

use super::{
    TextFile, edited,
    yaml::{self, Yaml},
};
use crate::base::diagnostic::{Code, Diagnostic};

/// A Markdown file, split after its front matter.
pub(crate) struct Page<'a> {
    /// The parsed front matter. Empty if the file has none.
    pub front_matter: Yaml<'a>,
    /// The text after the front matter, without the blank lines around it.
    pub body: &'a str,
    /// Where `body` starts in the file.
    pub body_start: usize,
}

impl<'a> Page<'a> {
    /// Treats all of `file` as the body, even if it starts with `---`.
    pub fn whole(file: &'a TextFile) -> Self {
        Self::after(file, Yaml::empty(file), 0)
    }

    /// Parses all of `file` as front matter, leaving an empty body.
    pub fn of_data(file: &'a TextFile) -> Result<Self, Diagnostic> {
        Ok(Self::after(file, Yaml::parse(file)?, file.text.len()))
    }

    fn after(file: &'a TextFile, front_matter: Yaml<'a>, end: usize) -> Self {
        let rest = trim_blank_lines_before(&file.text[end..]);
        Self {
            front_matter,
            body: trim_blank_lines(rest),
            body_start: file.text.len() - rest.len(),
        }
    }
}

/// Where a text has its front matter.
pub(crate) enum Block {
    Absent,
    /// The block has no closing `---`. Holds the offset of its opening line.
    Unclosed(usize),
    /// The range between the two `---` lines, and the offset just past the closing one.
    Closed(Range<usize>, usize),
}

pub(crate) fn find(text: &str) -> Block {
    let opening = text.len() - trim_blank_lines_before(text).len();
    let mut lines = text[opening..].split_inclusive('\n');
    let Some(first) = lines.next().filter(|line| is_delimiter(line)) else { return Block::Absent };
    let start = opening + first.len();
    let closing = start + lines.take_while(|line| !is_delimiter(line)).map(str::len).sum::<usize>();
    match text[closing..].split_inclusive('\n').next() {
        Some(last) => Block::Closed(start..closing, closing + last.len()),
        None => Block::Unclosed(opening),
    }
}

pub(crate) fn split(file: &TextFile) -> Result<Page<'_>, Diagnostic> {
    match find(&file.text) {
        Block::Absent => match fence_around(&file.text) {
            Some(at) => Err(yaml::pasted::fenced(file, at)),
            None => Ok(Page::whole(file)),
        },
        Block::Closed(inside, end) => {
            Ok(Page::after(file, Yaml::parse_prefix(file, inside.end)?, end))
        }
        Block::Unclosed(at) => Err(unclosed(file, at)),
    }
}

/// Puts quotes around front matter values that a person reads as text but YAML rejects, as in
/// `supersedes: [ADR-1](0001-a.md)` or `globs: *.ts`. Only values that `is_wanted` accepts are
/// quoted.
pub(crate) fn with_quotes(file: &TextFile, is_wanted: fn(&str) -> bool) -> TextFile {
    let quoted = |line: &str| {
        let (start, value) = match line.trim_start().strip_prefix("- ") {
            Some(item) => (line.strip_suffix(item)?, item),
            None => line.split_at(line.find(": ")? + 2),
        };
        let value = value.trim();
        // An unclosed list or quote is a real mistake, so it must stay an error.
        let is_text = !value.starts_with(['[', '{', '"', '\'']) || value.contains("](");
        let alone = TextFile { name: String::new(), text: line.to_owned() };
        (is_text && is_wanted(value) && Yaml::parse(&alone).is_err())
            .then(|| format!("{start}{}\n", serde_json::Value::from(value)))
    };
    let Block::Closed(inside, _) = find(&file.text) else { return file.clone() };
    let lines = file.text[inside.clone()].split_inclusive('\n');
    let fixed = lines.map(|line| quoted(line).unwrap_or_else(|| line.to_owned())).collect();
    TextFile { name: file.name.clone(), text: edited(&file.text, &[(inside, fixed)]) }
}

/// Puts quotes around a one-line `description` or `argument-hint` that engines read as text and YAML
/// does not, as in `description: Use when: tests fail` or `argument-hint: [file] [line]`.
pub(crate) fn with_free_text(file: TextFile) -> TextFile {
    let Block::Closed(inside, _) = find(&file.text) else { return file };
    let (mut edits, mut at) = (Vec::new(), inside.start);
    for line in file.text[inside].split_inclusive('\n') {
        let range = at..at + line.len();
        at = range.end;
        let Some((key @ ("description" | "argument-hint"), value)) = line.split_once(": ") else {
            continue;
        };
        let value = value.trim();
        let is_misread = match value.chars().next() {
            Some('[') => value.contains(']') && (key != "description" || !value.ends_with(']')),
            Some('"' | '\'' | '{' | '|' | '>' | '&' | '#') | None => false,
            Some(first) => "`@*%".contains(first) || value.contains(": ") || value.ends_with(':'),
        };
        if is_misread && !file.text[at..].starts_with([' ', '\t']) {
            edits.push((range, format!("{key}: {}\n", Value::from(value))));
        }
    }
    if edits.is_empty() { file } else { TextFile { text: edited(&file.text, &edits), ..file } }
}

/// The offset of a code fence that wraps all of `text`, front matter included, as when a file was
/// pasted from a chat.
fn fence_around(text: &str) -> Option<usize> {
    let at = yaml::pasted::opening_fence(text)?;
    let (_, inside) = text[at..].split_once('\n')?;
    let is_closed_last = text.trim_end().ends_with(&text[at..at + 3]);
    (is_closed_last && matches!(find(inside), Block::Closed(..))).then_some(at)
}

pub(crate) fn unclosed(file: &TextFile, at: usize) -> Diagnostic {
    Diagnostic::new(Code::Syntax, "this front matter is never closed")
        .at(file.locate(at..at + 3))
        .with_hint("end it with a `---` line, or write a horizontal rule as `***`")
}

fn is_delimiter(line: &str) -> bool {
    line.trim_end() == "---"
}

fn trim_blank_lines_before(text: &str) -> &str {
    let blank = &text[..text.len() - text.trim_start().len()];
    &text[blank.rfind('\n').map_or(0, |at| at + 1)..]
}

/// `text` without the blank lines around it and without its last newline.
pub(crate) fn trim_blank_lines(text: &str) -> &str {
    let text = trim_blank_lines_before(text);
    let end = text.trim_end().len();
    let kept = if end == 0 { 0 } else { text[end..].find('\n').map_or(text.len(), |at| end + at) };
    &text[..kept]
}

/// Wraps `yaml` in `---` lines. It must be empty or end with a newline.
pub(crate) fn enclose(yaml: &str) -> String {
    format!("---\n{yaml}---\n")
}

/// Renders `fields` as front matter, with a one-line `comment` as its last line.
pub(crate) fn render(fields: &Map<String, Value>, comment: &str) -> String {
    enclose(&format!("{}# {comment}\n", yaml::to_string(fields)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(text: &str) -> Result<String, Diagnostic> {
        let file = TextFile { name: "a.md".into(), text: text.into() };
        split(&file).map(|page| page.body.to_owned())
    }

    #[test]
    fn only_the_first_closing_line_ends_the_block() {
        assert_eq!(body("---\na: 1\n--- \n\n  x\n---\ny  \n\n").unwrap(), "  x\n---\ny  ");
        assert_eq!(body("\n---\n---").unwrap(), "");
        assert_eq!(body("x\n---\na: 1\n---\n").unwrap(), "x\n---\na: 1\n---");
    }

    #[test]
    fn an_open_block_is_an_error() {
        assert_eq!(body("---\ndelivery: never\n").unwrap_err().line(), Some(1));
    }
}
