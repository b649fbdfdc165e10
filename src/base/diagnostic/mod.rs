//! The one type for errors, warnings and notes: what is wrong, where, and what to do next.
//!
//! Every message, hint and excerpt passes through [`redact`], so no diagnostic echoes a secret.

mod code;
pub(crate) mod redact;
mod render;

use std::{fmt, io, ops::Range};

use serde::Serialize;

use crate::base::text::{Named, floor_boundary, line_breaks, spelling::nearest};
pub(crate) use code::Code;
pub use code::Severity;
pub(crate) use render::{Style, render};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// One error, warning or note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    severity: Severity,
    #[serde(skip)]
    code: Code,
    /// The code as it is printed: the name of `code`, unless another standard has its own name for
    /// it.
    #[serde(rename = "code")]
    name: &'static str,
    message: String,
    location: Option<Box<Location>>,
    hint: Option<String>,
    /// The engine that this diagnostic is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            severity: code.severity(),
            code,
            name: code.name(),
            message: redact::message(&message.into()),
            location: None,
            hint: None,
            target: None,
            diff: None,
        }
    }

    /// A failed operation on a file, as in "cannot read `x`".
    pub(crate) fn io(verb: &str, file: impl fmt::Display, error: &io::Error) -> Self {
        let hint = match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "check the permissions of the file and of its folder"
            }
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some disk space and run the command again"
            }
            io::ErrorKind::FileTooLarge => "make the file smaller, or keep it outside the layer",
            io::ErrorKind::InvalidData => {
                "run `agent-ctx cache clear`, so that the commit is fetched again"
            }
            _ => "check the path and run the command again",
        };
        let code = if error.kind() == io::ErrorKind::FileTooLarge { Code::Limit } else { Code::Io };
        Self::new(code, format!("cannot {verb} `{file}`: {error}")).in_file(file).with_hint(hint)
    }

    pub(crate) fn at(mut self, location: Location) -> Self {
        self.location = Some(Box::new(location));
        self
    }

    pub(crate) fn in_file(self, file: impl fmt::Display) -> Self {
        self.at(Location::file(file))
    }

    /// Rewrites the file name in the location, keeping the line and column.
    pub(crate) fn with_file(mut self, rename: impl FnOnce(&str) -> String) -> Self {
        if let Some(location) = &mut self.location {
            location.file = rename(&location.file);
        }
        self
    }

    /// Puts the diagnostic at another `location`. Its message then starts with the old one.
    pub(crate) fn moved_to(mut self, location: Location) -> Self {
        self.message = Self { hint: None, ..self.clone() }.one_line();
        self.at(location)
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(redact::message(&hint.into()));
        self
    }

    pub(crate) fn without_excerpt(mut self) -> Self {
        self.location = self.location.map(|location| Box::new(location.without_excerpt()));
        self
    }

    pub(crate) fn for_target(mut self, target: &'static str) -> Self {
        self.target = Some(target);
        self
    }

    pub(crate) fn with_diff(mut self, diff: String) -> Self {
        self.diff = Some(diff);
        self
    }

    pub(crate) fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Changes the code, and resets the severity to that of the new code.
    pub(crate) fn with_code(self, code: Code) -> Self {
        Self { code, name: code.name(), severity: code.severity(), ..self }
    }

    pub(crate) fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub(crate) fn target(&self) -> Option<&str> {
        self.target
    }

    pub(crate) fn kind(&self) -> Code {
        self.code
    }

    /// Formats the diagnostic as `file:line: message (hint)`, without the source excerpt.
    pub(crate) fn one_line(&self) -> String {
        let line = self.line().map(|line| format!(":{line}")).unwrap_or_default();
        let at = self.file().map(|file| format!("{file}{line}: ")).unwrap_or_default();
        format!(
            "{at}{}{}",
            self.message,
            self.hint().map(|hint| format!(" ({hint})")).unwrap_or_default()
        )
    }

    /// Whether this is an error, a warning or a note.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The stable name of this kind of diagnostic, such as `unknown-key`.
    pub fn code(&self) -> &'static str {
        self.name
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The file that this diagnostic is about.
    pub fn file(&self) -> Option<&str> {
        self.location.as_deref().map(|at| at.file.as_str())
    }

    /// The line in [`file`](Self::file), counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.location.as_deref()?.line
    }

    pub(crate) fn column(&self) -> Option<usize> {
        self.location.as_deref()?.column
    }

    /// What to do next.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(render(std::slice::from_ref(self), Style::Plain).trim_end())
    }
}

/// A file, optionally with a line, a column and an excerpt of that line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Location {
    file: String,
    line: Option<usize>,
    column: Option<usize>,
    excerpt: Option<String>,
    /// The bytes of `excerpt` to underline.
    #[serde(skip)]
    marked: Range<usize>,
}

impl Location {
    /// How many bytes of a long line an excerpt keeps on each side of the reported position.
    const CONTEXT: usize = 200;

    pub fn file(file: impl fmt::Display) -> Self {
        Self { file: file.to_string(), line: None, column: None, excerpt: None, marked: 0..0 }
    }

    pub fn line(file: impl fmt::Display, line: usize) -> Self {
        Self { line: Some(line), ..Self::file(file) }
    }

    pub fn position(&self) -> (Option<usize>, Option<usize>) {
        (self.line, self.column)
    }

    pub fn without_excerpt(self) -> Self {
        Self { excerpt: None, ..self }
    }

    /// The location of the byte range `span` in `text`. The excerpt shows only its first line.
    pub fn span(file: impl fmt::Display, text: &str, span: Range<usize>) -> Self {
        let start = floor_boundary(text, span.start.min(text.trim_end_matches('\n').len()));
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[start..].find('\n').map_or(text.len(), |at| start + at);
        let written = text[line_start..line_end].trim_end_matches('\r');

        // Redact before truncating: a secret whose start is cut off would not be recognised.
        let line = redact::message(&redact::source_text(written));
        let marked = if line == written {
            start - line_start..span.end.clamp(start, line_end) - line_start
        } else {
            0..line.len()
        };
        let from = floor_boundary(&line, marked.start.saturating_sub(Self::CONTEXT));
        let to = floor_boundary(&line, marked.start + Self::CONTEXT);
        let within = |at: usize| floor_boundary(&line, at.min(to)) - from;

        Self {
            file: file.to_string(),
            line: Some(line_breaks(&text[..start]) + 1),
            column: Some(text[line_start..start].chars().count() + 1),
            excerpt: Some(line[from..to].to_owned()),
            marked: within(marked.start)..within(marked.end),
        }
    }
}

/// Why an operation could not run: every independent error that it found.
///
/// ```
/// use agent_ctx::{Compiler, Place, Settings, Severity};
/// # let directory = tempfile::tempdir()?;
/// # let root = directory.path();
/// # std::fs::create_dir(root.join(".agent"))?;
///
/// std::fs::write(root.join(".agent/manifest.yaml"), "version: 1\ntarget: [claude]")?;
///
/// let settings = Settings::default().cache_dir(root.join("cache")).state_dir(root.join("state"));
/// let error = Compiler::new(settings).build(&Place::open(root)?).unwrap_err();
/// let found = &error.diagnostics()[0];
/// assert_eq!(found.severity(), Severity::Error);
/// assert_eq!((found.code(), found.line()), ("unknown-key", Some(2)));
/// assert_eq!(found.hint(), Some("did you mean `targets`?"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", render(.diagnostics, Style::Plain).trim_end())]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// The errors, with any warnings that were found beside them.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(crate) fn of(diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics }
    }

    pub(crate) fn and(mut self, more: Vec<Diagnostic>) -> Self {
        self.diagnostics.extend(more);
        self
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic] }
    }
}

/// Collects diagnostics, so that a stage can go on after an error and report all of them.
#[derive(Debug, Default, Clone)]
pub(crate) struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Returns the value of an `Ok`. For an `Err`, collects its diagnostics and returns `None`.
    pub fn keep<T>(&mut self, result: Result<T, impl Into<Error>>) -> Option<T> {
        result.map_err(|error| self.0.extend(error.into().diagnostics)).ok()
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(|found| found.severity == Severity::Error)
    }

    /// Fails with everything collected, if that includes an error.
    pub fn checkpoint(&mut self) -> Result<()> {
        if self.has_errors() {
            return Err(self.take_error());
        }
        Ok(())
    }

    /// Ends a stage: returns `value`, or fails with everything collected if that includes an error.
    /// `value` may be `None` only after an error was collected.
    pub fn finish<T>(&mut self, value: Option<T>) -> Result<T> {
        self.checkpoint()?;
        value.ok_or_else(|| self.take_error())
    }

    fn take_error(&mut self) -> Error {
        Error { diagnostics: std::mem::take(&mut self.0) }
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, iter: I) {
        self.0.extend(iter);
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// The hint for an unknown `word`: suggests the nearest of `choices`, or else lists them all.
pub(crate) fn suggest(word: &str, choices: &[&str]) -> String {
    match nearest(word, choices.iter().copied()) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("expected one of {}", quoted(choices)),
    }
}

/// Words in backticks, joined by commas.
pub(crate) fn quoted(words: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| format!("`{word}`")).collect();
    words.join(", ")
}

/// A number with its noun, as in "1 file" and "2 files".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_counts_lines_and_characters() {
        let location = Location::span("a.yaml", "one\né: two\n", 8..11);
        assert_eq!((location.line, location.column), (Some(2), Some(4)));
        assert_eq!(&location.excerpt.unwrap()[location.marked], "two");
    }

    #[test]
    fn any_span_of_any_text_renders() {
        let long = format!("é{}", "字".repeat(300));
        for text in ["", "\n", "é\r\n", "a https://u:é@h/ é", &long] {
            for start in 0..text.len() + 2 {
                let at = Location::span("f", text, start..start + 5);
                let shown = Diagnostic::new(Code::Syntax, "bad").at(at).to_string();
                assert!(shown.starts_with("error[syntax]: bad"), "{shown}");
            }
        }
    }

    #[test]
    fn a_typo_gets_a_suggestion_and_another_word_gets_the_choices() {
        assert_eq!(suggest("gemeni", &["claude", "gemini"]), "did you mean `gemini`?");
        assert_eq!(suggest("vim", &["a", "b"]), "expected one of `a`, `b`");
    }

    #[test]
    fn every_code_is_documented() {
        let page = include_str!("../../../docs/diagnostics.md");
        for code in Code::listed() {
            assert!(page.contains(&format!("| `{code}` |")), "{code} is missing");
        }
    }
}
