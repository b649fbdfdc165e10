//! A hook's matcher, as Claude Code reads it, with one addition: a tool may have a scope.

use regex::Regex;

use super::Tool;

/// The tools whose name, followed by brackets, is a rule and not a regular expression.
pub(crate) const SCOPED_TOOLS: [&str; 11] = [
    "Bash",
    "Read",
    "Write",
    "Edit",
    "MultiEdit",
    "Grep",
    "Glob",
    "WebFetch",
    "Agent",
    "Task",
    "Skill",
];

/// `Edit|Write|Bash(git commit*)` has the names `Edit|Write` and one scoped tool.
#[derive(Debug, Default)]
pub(crate) struct Matcher {
    /// A list of names, or a regular expression. `None` if there are only scoped tools.
    pub names: Option<String>,
    pub scoped: Vec<Tool>,
}

impl Matcher {
    pub fn parse(matcher: &str) -> Self {
        let (scoped, names): (Vec<_>, Vec<_>) = alternatives(matcher).partition(|it| is_scoped(it));
        let names = (!names.is_empty()).then(|| names.join("|"));
        Self { names, scoped: scoped.into_iter().map(Tool::new).collect() }
    }

    /// Whether the runner can match it. JavaScript has more syntax, such as a lookahead.
    pub fn is_supported(&self) -> bool {
        self.names.as_deref().is_none_or(|names| is_list(names) || Regex::new(names).is_ok())
    }

    /// A list matches whole names, and a regular expression matches anywhere in a name.
    pub fn matches_name(&self, name: &str) -> bool {
        match self.names.as_deref() {
            None => false,
            Some(list) if is_list(list) => list.split(['|', ',']).any(|it| it.trim() == name),
            Some(pattern) => Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(name)),
        }
    }

    /// The MCP servers that it names, such as `prod-db` in `mcp__prod-db__.*`.
    pub fn servers(&self) -> impl Iterator<Item = &str> {
        let mentions = self.names.iter().flat_map(|names| names.split("mcp__").skip(1));
        let written = mentions.filter_map(|rest| rest.split("__").next());
        let is_name = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
        written.flat_map(move |it| it.split(move |c| !is_name(c))).filter(|name| !name.is_empty())
    }
}

fn is_list(names: &str) -> bool {
    names.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c))
}

/// `Bash(git commit*)` is scoped. `Bash(Output|Input)` is a regular expression for two names.
fn is_scoped(alternative: &str) -> bool {
    let parts = alternative.trim().strip_suffix(')').and_then(|it| it.split_once('('));
    let is_name =
        |it: &str| it.starts_with(char::is_uppercase) && it.chars().all(char::is_alphabetic);
    parts.is_some_and(|(tool, scope)| {
        SCOPED_TOOLS.contains(&tool) && !(tool == "Bash" && scope.split('|').all(is_name))
    })
}

/// Splits a matcher at each `|` that is not in brackets.
pub(crate) fn alternatives(matcher: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_escaped) = (0, false);
    matcher.split(move |c| {
        let is_plain = !std::mem::take(&mut is_escaped);
        match c {
            '\\' => is_escaped = is_plain,
            '(' | '[' if is_plain => depth += 1,
            ')' | ']' if is_plain => depth -= 1,
            _ => {}
        }
        c == '|' && is_plain && depth == 0
    })
}
