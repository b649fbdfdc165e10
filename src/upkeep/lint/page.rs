//! A file as the lint rules see it.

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
    model::Tool,
};

/// The most findings of one rule in one file. Locating each finding takes a pass over the file.
pub(crate) const MAX_FINDINGS: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PageKind {
    /// A context file, which is part of every prompt.
    Context,
    /// A hand-written rule file, which an engine loads when it applies.
    Rule,
    /// A document in a layer.
    Document,
    Skill,
    /// A command or a subagent.
    Prompt,
    /// Settings, scripts, and any file in another repository. These are checked only for secrets
    /// and invisible characters.
    Raw,
}

#[derive(Debug)]
pub(crate) struct LintPage {
    /// The file, named as messages show it.
    pub file: TextFile,
    /// The path from the repository's root.
    pub path: String,
    pub kind: PageKind,
    /// The engines that read the file.
    pub readers: Vec<Target>,
    /// Whether the file is a layer's source, which engines see only after a build.
    pub is_source: bool,
    /// Whether the paths and commands in the file refer to the repository that holds it.
    pub describes_this_repo: bool,
    pub keys: Keys,
    /// What the hooks and servers in the file run.
    pub command_lines: Vec<String>,
    /// The tools that the file names outside its front matter, as its permission rules do.
    pub tools: Vec<Tool>,
    body_start: usize,
    outline: OnceLock<Outline>,
}

impl LintPage {
    pub fn new(file: TextFile, path: &str, kind: PageKind, readers: Vec<Target>) -> Self {
        let (keys, body_start) = match front_matter::find(&file.text) {
            _ if kind == PageKind::Raw => (Keys::new(), 0),
            _ if name::stem(path, &["yaml", "yml"]).is_some() => {
                (lenient::split(&format!("---\n{}\n---\n", file.text)).0.keys, file.text.len())
            }
            Block::Closed(_, end) => (lenient::split(&file.text).0.keys, end),
            _ => (Keys::new(), 0),
        };
        Self {
            file,
            path: path.to_owned(),
            kind,
            readers,
            is_source: false,
            describes_this_repo: true,
            keys,
            command_lines: Vec::new(),
            tools: Vec::new(),
            body_start,
            outline: OnceLock::new(),
        }
    }

    /// The folder that the page is about: its own, or for a member's source that of the member.
    pub fn home(&self) -> &str {
        match self.path.split_once("/.agent/") {
            Some((member, _)) if self.is_source => member,
            _ if self.is_source => "",
            _ => name::parent(&self.path),
        }
    }

    pub fn is_prose(&self) -> bool {
        matches!(self.kind, PageKind::Context | PageKind::Rule | PageKind::Document)
    }

    /// The text after the front matter. Rules report ranges relative to this.
    pub fn body(&self) -> &str {
        &self.file.text[self.body_start..]
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(self.body()))
    }

    pub fn locate(&self, range: Range<usize>) -> Location {
        self.file.locate(self.body_start + range.start..self.body_start + range.end)
    }

    /// The first `word` in the file, or else its top.
    pub fn find(&self, word: &str) -> Location {
        let at = self.file.text.find(word);
        at.map_or_else(
            || Location::line(&self.file.name, 1),
            |at| self.file.locate(at..at + word.len()),
        )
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
        let location = match at {
            Some(at) => self.file.locate(at..at + word.len()),
            None => Location::line(&self.file.name, 1),
        };
        Diagnostic::new(code, message).at(location).with_hint(hint)
    }
}
