//! Slash commands.

use serde_json::{Map, Value};

use super::{Kind, Prose, Tool};

/// A prompt that a person runs by name. The item's name is its path, as in `git/review`.
#[derive(Debug, Clone)]
pub(crate) struct Command {
    pub description: Option<String>,
    pub allowed_tools: Option<Vec<Tool>>,
    pub disallowed_tools: Option<Vec<Tool>>,
    /// The remaining front matter keys, in source order.
    pub extra: Map<String, Value>,
    pub body: Prose,
}

impl Command {
    /// The description, or else the start of the body's first line, since some engines require one.
    pub fn summary(&self) -> String {
        let opening = || Prose::opening_words(&self.body.text);
        self.description.clone().or_else(opening).unwrap_or_else(|| "A command".to_owned())
    }

    /// The body with `$ARGUMENTS` replaced by a phrase, for an engine that passes arguments along
    /// but does not substitute them.
    pub fn with_arguments_in_words(&self) -> String {
        self.body.text.replace("$ARGUMENTS", "(the arguments given with this command)")
    }

    /// The first positional argument in the body: `$0` to `$9`, or `$ARGUMENTS[0]`.
    pub fn positional(&self) -> Option<&str> {
        let text = &self.body.text;
        text.match_indices('$').find_map(|(at, _)| {
            let is_digit = |c: char| c.is_ascii_digit();
            let Some(index) = text[at..].strip_prefix("$ARGUMENTS[") else {
                return text.get(at..at + 2).filter(|sign| sign.ends_with(is_digit));
            };
            let after = index.strip_prefix(is_digit)?.trim_start_matches(is_digit);
            Some(&text[at..text.len() - after.strip_prefix(']')?.len()])
        })
    }
}

impl Kind for Command {
    const NOUN: &'static str = "command";
    const FOLDER: &'static str = "commands";
}
