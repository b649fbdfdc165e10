//! Translates neutral tool names into an engine's own, in lists and in hook matchers.

use super::output::Output;
use crate::{
    base::{
        diagnostic::{Code, quoted},
        text::is_word_char,
    },
    model::{Hook, Item, Subagent, Tool},
};

/// One engine's names for tools.
pub(crate) struct Vocabulary {
    /// Each neutral name, and the engine's tools that do its work.
    pub built_in: &'static [(&'static str, &'static [&'static str])],
    /// The prefix and the separator in the name of an MCP tool: `("mcp__", "__")` gives
    /// `mcp__server__tool`.
    pub mcp: (&'static str, &'static str),
}

impl Vocabulary {
    /// The value of `mcp` for an engine whose names for MCP tools are not known.
    pub const NO_MCP: (&'static str, &'static str) = ("", "");

    /// The engine's built-in tools, without those that `denied` names, even with a scope.
    pub fn all_but(&self, denied: &[Tool]) -> Vec<String> {
        let denied: Vec<_> = denied.iter().flat_map(|tool| self.names(tool)).collect();
        let all =
            self.built_in.iter().flat_map(|(_, names)| names.iter().map(|&name| name.to_owned()));
        distinct(all.filter(|name| !denied.contains(name)).collect())
    }

    /// The hook's matcher, translated if it is about tools. `None` if the hook is left out.
    #[expect(clippy::option_option, reason = "a hook may be kept with no matcher")]
    pub fn any_matcher(&self, hook: &Item<Hook>, out: &mut Output<'_>) -> Option<Option<String>> {
        if let [_, Some(own)] = out.own_trigger() {
            return Some(Some(own.to_owned()));
        }
        match hook.selective_matcher() {
            Some(matcher) if hook.matches_tools() => self.matcher(hook, matcher, out).map(Some),
            other => Some(other.map(str::to_owned)),
        }
    }

    /// The engine's names for `tool`, whatever its scope. Empty if it has no such tool.
    pub fn names(&self, tool: &Tool) -> Vec<String> {
        if self.mcp != Self::NO_MCP
            && let Some((server, name)) = tool.mcp()
        {
            let (before, between) = self.mcp;
            return vec![[before, server, between, name.unwrap_or("*")].concat()];
        }
        let known = self.built_in.iter().find(|(neutral, _)| *neutral == tool.name());
        known.map_or(&[][..], |(_, names)| names).iter().map(|&name| name.to_owned()).collect()
    }

    /// The neutral names of the engine's tools `names`, and whether they translate back to exactly
    /// those tools. `None` if one of them has no neutral name.
    pub fn neutral(&self, names: &[&str]) -> Option<(Vec<&'static str>, bool)> {
        let (mut neutral, mut covered) = (Vec::new(), Vec::new());
        for name in names {
            let doing = || self.built_in.iter().filter(|(_, own)| own.contains(name));
            let (_, first) = doing().next()?;
            // One tool may be both `Write` and `Edit`. Any other second name is only an alias.
            for (tool, _) in doing()
                .enumerate()
                .filter(|(at, (tool, _))| *at == 0 || *tool == "Edit")
                .map(|(_, pair)| pair)
            {
                if !neutral.contains(tool) {
                    neutral.push(*tool);
                }
            }
            covered.extend(*first);
        }
        Some((neutral, covered.iter().all(|name| names.contains(name))))
    }

    /// The allow-list of a subagent in an engine that has no deny-list and no scopes.
    ///
    /// A tool that cannot be granted exactly is left out with a warning, so that no restriction is
    /// silently weakened.
    pub fn allow_list(
        &self,
        subagent: &Item<Subagent>,
        out: &mut Output<'_>,
    ) -> Option<Vec<String>> {
        let denied = &subagent.disallowed_tools;
        let Some(tools) = &subagent.tools else {
            if denied.is_empty() {
                return None;
            }
            // The engine has no deny-list, so it gets every other tool.
            let problem = format!(
                "has no `disallowed-tools`, so {subagent} gets the other built-in tools and no MCP tool"
            );
            out.warn(
                Code::UnsupportedTool,
                &problem,
                "list what the subagent may use under `tools`",
            );
            return Some(self.all_but(denied));
        };

        // Two neutral names may be the same tool in this engine.
        let withheld: Vec<_> = denied.iter().flat_map(|tool| self.names(tool)).collect();
        let (mut granted, mut lost) = (Vec::new(), Vec::new());
        for tool in tools {
            let denials: Vec<_> = denied.iter().filter(|denial| denial.overlaps(tool)).collect();
            if denials.iter().any(|denial| denial.covers(tool)) {
                continue;
            }
            let mut names = self.names(tool);
            names.retain(|name| !withheld.contains(name));
            if names.is_empty() || tool.scope().is_some() || !denials.is_empty() {
                lost.push(tool);
            } else {
                granted.extend(names);
            }
        }
        if !lost.is_empty() {
            let problem =
                format!("cannot grant exactly {}, so {subagent} goes without it", quoted(lost));
            let hint = "this engine grants a tool whole or not at all, and only one that it has";
            out.warn(Code::UnsupportedTool, &problem, hint);
        }
        Some(distinct(granted))
    }

    /// Translates a tool matcher to the engine's names. `None` if it could match none of its tools.
    pub fn matcher(
        &self,
        hook: &Item<Hook>,
        matcher: &str,
        out: &mut Output<'_>,
    ) -> Option<String> {
        let matcher = &self.with_any_mcp(matcher);
        let is_list = matcher.chars().all(|c| is_word_char(c) || "|-, ".contains(c));
        let mut unknown = Vec::new();
        let mut translate = |word| {
            let names = self.pattern_names(word);
            if names.is_empty() {
                unknown.push(word);
            }
            names
        };

        let translated = if is_list {
            let words = matcher.split(['|', ',']).map(str::trim).filter(|word| !word.is_empty());
            distinct(words.flat_map(&mut translate).collect()).join("|")
        } else {
            let piece = |piece| match piece {
                Piece::Other(text) => text.to_owned(),
                Piece::Word(word) => match translate(word).as_slice() {
                    [] => word.to_owned(),
                    [name] => name.clone(),
                    names => format!("(?:{})", names.join("|")),
                },
            };
            pieces(matcher).map(piece).collect()
        };

        if !unknown.is_empty() {
            let effect = if translated.is_empty() { "is left out" } else { "does not run for it" };
            let problem = format!("has no tool {}, so {hook} {effect}", quoted(unknown));
            out.warn(
                Code::UnsupportedMatcher,
                &problem,
                "match whole tool names that every target has",
            );
        }
        if translated.is_empty() { None } else { Some(translated) }
    }

    /// Expands each `mcp__.*` in `matcher`, for an engine whose MCP tools have no prefix. Dropping
    /// the prefix would leave `.*`, which matches every tool.
    fn with_any_mcp(&self, matcher: &str) -> String {
        let ("", between @ ("_" | "-" | "/")) = self.mcp else { return matcher.to_owned() };
        let lookalikes = self.all_but(&[]).into_iter().filter(|name| name.contains(between));
        let any: String =
            lookalikes.flat_map(|name| ["(?!".to_owned(), name, "$)".to_owned()]).collect();
        let spell_out = |part: &str| match part.trim_matches(['^', '$', '(', ')', '?', ':']) {
            all @ ("mcp__.*" | "mcp__.+") => part.replace(all, &format!("{any}mcp__.+__.+")),
            _ => part.to_owned(),
        };
        matcher.split('|').map(spell_out).collect::<Vec<_>>().join("|")
    }

    /// Like [`names`](Self::names), but `word` may be part of an MCP name, as in `mcp__docs__.*`.
    fn pattern_names(&self, word: &str) -> Vec<String> {
        let (before, between) = self.mcp;
        match word.strip_prefix("mcp__") {
            _ if self.mcp == Self::NO_MCP => self.names(&Tool::new(word)),
            Some(rest) => vec![[before, &rest.replacen("__", between, 1)].concat()],
            None => match word.strip_prefix("__") {
                Some(tool) => vec![[between, tool].concat()],
                None => self.names(&Tool::new(word)),
            },
        }
    }
}

fn distinct(mut names: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}

enum Piece<'a> {
    Word(&'a str),
    Other(&'a str),
}

/// Splits a regular expression into the words that could name a tool, and all else.
fn pieces(mut pattern: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let first = pattern.chars().next()?;
        let is_word =
            first.is_ascii_uppercase() || pattern.starts_with("mcp__") || pattern.starts_with("__");
        let length = match first {
            '\\' => 1 + pattern[1..].chars().next().map_or(0, char::len_utf8),
            '[' => pattern.find(']').map_or(pattern.len(), |at| at + 1),
            _ if is_word_char(first) => {
                pattern.find(|c| !is_word_char(c) && c != '-').unwrap_or(pattern.len())
            }
            _ => first.len_utf8(),
        };
        let piece;
        (piece, pattern) = pattern.split_at(length);
        Some(if is_word { Piece::Word(piece) } else { Piece::Other(piece) })
    })
}
