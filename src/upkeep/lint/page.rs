//! A file as the rules see it.

use std::{ops::Range, sync::OnceLock};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location},
        text::{
            TextFile,
            front_matter::{self, Block},
            markdown::Outline,
            name,
            yaml::lenient,
        },
    },
    engines::{Target, read::Keys},
};

/// Of one rule in one file. To locate a finding takes a pass over the file.
pub(crate) const MAX_FINDINGS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    /// It stands in every prompt.
    Context,
    /// A hand-written file that an engine adds when it applies.
    Rule,
    /// Of a layer.
    Document,
    Skill,
    /// A command or a subagent.
    Prompt,
    /// Settings, scripts, and all that lies in another repository. Only what it hides counts.
    Raw,
}

#[derive(Debug)]
pub(crate) struct Page {
    /// Under the name that messages give it.
    pub file: TextFile,
    /// From the root.
    pub path: String,
    pub sort: Sort,
    /// The engines that get it.
    pub readers: Vec<Target>,
    /// Whether it is a source of a layer, which engines get only as compiled.
    pub is_source: bool,
    /// Whether the paths and commands that it names are those of the repository that holds it.
    pub is_about_here: bool,
    pub keys: Keys,
    body_start: usize,
    outline: OnceLock<Outline>,
}

impl Page {
    pub fn new(file: TextFile, path: &str, sort: Sort, readers: Vec<Target>) -> Self {
        let (keys, body_start) = match front_matter::find(&file.text) {
            _ if sort == Sort::Raw => (Keys::new(), 0),
            _ if name::stem(path, &["yaml", "yml"]).is_some() => {
                (lenient::split(&format!("---\n{}\n---\n", file.text)).0.keys, file.text.len())
            }
            Block::Closed(_, end) => (lenient::split(&file.text).0.keys, end),
            _ => (Keys::new(), 0),
        };
        Self {
            file,
            path: path.to_owned(),
            sort,
            readers,
            is_source: false,
            is_about_here: true,
            keys,
            body_start,
            outline: OnceLock::new(),
        }
    }

    pub fn is_prose(&self) -> bool {
        matches!(self.sort, Sort::Context | Sort::Rule | Sort::Document)
    }

    /// What follows the front matter. Every range that a rule reports is one of this.
    pub fn body(&self) -> &str {
        &self.file.text[self.body_start..]
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(self.body()))
    }

    pub fn locate(&self, range: Range<usize>) -> Location {
        self.file.locate(self.body_start + range.start..self.body_start + range.end)
    }

    pub fn finding(
        &self,
        code: Code,
        range: Range<usize>,
        message: String,
        hint: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::new(code, message).at(self.locate(range)).with_hint(hint)
    }

    /// A finding at the first `word` of the front matter, or else at the top of the file.
    pub fn finding_at(
        &self,
        code: Code,
        word: &str,
        message: String,
        hint: impl Into<String>,
    ) -> Diagnostic {
        let head = &self.file.text[..self.body_start];
        let starts_line = |at: &usize| *at == 0 || head[..*at].ends_with('\n');
        let at = head
            .match_indices(word)
            .map(|(at, _)| at)
            .find(starts_line)
            .or_else(|| head.find(word));
        Diagnostic::new(code, message)
            .at(at.map_or_else(
                || Location::line(&self.file.name, 1),
                |at| self.file.locate(at..at + word.len()),
            ))
            .with_hint(hint)
    }
}
