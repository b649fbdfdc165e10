//! The patterns of one ignore file.
//!
//! Compiling all of a usual `.gitignore` is slow next to a whole `check`, and few of its patterns
//! could ever match a source. So a pattern is compiled only once a path holds its literal text.

use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::base::text::BOM;

#[derive(Debug)]
pub(super) struct Rules {
    /// The folder that the patterns start from, below the top of the repository.
    pub folder: String,
    rules: Vec<Rule>,
}

#[derive(Debug)]
pub(super) struct Rule {
    line: String,
    /// Text that every matching path holds, in lower case if case is ignored.
    literal: String,
    ignores_case: bool,
    /// `None` for a pattern that only git understands.
    matcher: OnceLock<Option<Gitignore>>,
}

impl Rules {
    pub fn new(folder: &str, text: &str, ignores_case: bool) -> Self {
        let lines = text.trim_start_matches(BOM).lines();
        let lines = lines.filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
        let rule = |line: &str| {
            let literal = longest_literal(line);
            Rule {
                line: line.to_owned(),
                literal: if ignores_case { literal.to_lowercase() } else { literal.to_owned() },
                ignores_case,
                matcher: OnceLock::new(),
            }
        };
        Self { folder: folder.to_owned(), rules: lines.map(rule).collect() }
    }

    /// The rules whose literal text occurs in `names`, and which could therefore match. The rule
    /// with the highest precedence comes first.
    pub fn candidates(&self, names: &str) -> impl Iterator<Item = &Rule> {
        self.rules.iter().rev().filter(move |rule| names.contains(&rule.literal))
    }
}

impl Rule {
    /// `Some(true)` if the rule ignores `path`, `Some(false)` if it re-includes it with `!`, and
    /// `None` if it does not match.
    pub fn ignores(&self, path: &str, is_folder: bool) -> Option<bool> {
        let is_exception = self.line.starts_with('!');
        match self.matcher.get_or_init(|| self.compile()) {
            Some(matcher) => (!matcher.matched(path, is_folder).is_none()).then_some(!is_exception),
            // When in doubt, the path counts as a match, so that git is asked.
            None => (!is_exception).then_some(true),
        }
    }

    fn compile(&self) -> Option<Gitignore> {
        // The crate has no `[[:digit:]]`, and reads braces as a choice, which git does not.
        if self.line.contains("[:") || self.line.contains('{') {
            return None;
        }
        // With any other root, the crate would strip that from the start of each path.
        let mut builder = GitignoreBuilder::new(".");
        builder.case_insensitive(self.ignores_case).ok()?.add_line(None, &self.line).ok()?;
        builder.build().ok()
    }
}

/// The longest run of plain characters within one part of a pattern.
fn longest_literal(line: &str) -> &str {
    let line = line.strip_prefix('!').unwrap_or(line).trim_end();
    let before = &line[..line.find(['[', '\\']).unwrap_or(line.len())];
    let after = line.rsplit_once(']').map_or("", |(_, after)| after);
    let runs = before.split(['/', '*', '?']).chain(after.split(['/', '*', '?', '\\', '[']));
    runs.max_by_key(|run| run.len()).unwrap_or_default()
}
