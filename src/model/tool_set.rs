//! A set of permission rules that is compared with another rule without looking at each of them.

use std::collections::HashSet;

use super::Tool;

#[derive(Debug, Default)]
pub(crate) struct ToolSet<'a> {
    /// The name and the scope of each rule.
    rules: HashSet<(&'a str, Option<&'a str>)>,
    /// The tools that have a rule which is not the words of a command.
    wordless: HashSet<&'a str>,
    /// The words of each rule for a command.
    commands: HashSet<Vec<&'a str>>,
    /// Those of `commands` that more words may follow.
    prefixes: HashSet<Vec<&'a str>>,
    /// Every start of each of `commands`, such as `git` for `git push`.
    starts: HashSet<Vec<&'a str>>,
    /// The rules for a whole MCP server or with a `*` in their name. They are few.
    wildcards: Vec<&'a Tool>,
    /// The rules for one MCP tool.
    mcp_tools: Vec<&'a Tool>,
}

fn is_wildcard(tool: &Tool) -> bool {
    tool.mcp().is_some_and(|(_, name)| name.is_none() || tool.name().contains('*'))
}

fn starts_of<'w, 'a>(words: &'w [&'a str]) -> impl Iterator<Item = &'w [&'a str]> {
    (1..=words.len()).map(|length| &words[..length])
}

impl<'a> ToolSet<'a> {
    pub fn insert(&mut self, tool: &'a Tool) {
        self.rules.insert((tool.name(), tool.scope()));
        if let Some((words, is_prefix)) = tool.command_words() {
            self.starts.extend(starts_of(&words).map(<[_]>::to_vec));
            if is_prefix {
                self.prefixes.insert(words.clone());
            }
            self.commands.insert(words);
            return;
        }
        self.wordless.insert(tool.name());
        if is_wildcard(tool) {
            self.wildcards.push(tool);
        } else if tool.mcp().is_some() {
            self.mcp_tools.push(tool);
        }
    }

    /// Whether some rule of the set [covers](Tool::covers) `tool`.
    pub fn covers(&self, tool: &'a Tool) -> bool {
        let has_prefix = |words: Vec<_>| starts_of(&words).any(|it| self.prefixes.contains(it));
        [None, tool.scope()].into_iter().any(|scope| self.rules.contains(&(tool.name(), scope)))
            || tool.command_words().is_some_and(|(words, _)| has_prefix(words))
            || self.wildcards.iter().any(|rule| rule.covers(tool))
    }

    /// Whether some call could be both of `tool` and of a rule of the set. Two commands that start
    /// differently have no call in common.
    pub fn overlaps(&self, tool: &'a Tool) -> bool {
        let meets_command = match tool.command_words() {
            Some((words, _)) => {
                self.starts.contains(&words)
                    || starts_of(&words).any(|it| self.commands.contains(it))
            }
            None => tool.name() == "Bash" && !self.commands.is_empty(),
        };
        meets_command
            || self.wordless.contains(tool.name())
            || self.wildcards.iter().any(|rule| rule.overlaps(tool))
            || (is_wildcard(tool) && self.mcp_tools.iter().any(|rule| rule.overlaps(tool)))
    }
}
