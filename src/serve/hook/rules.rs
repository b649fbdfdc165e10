//! Judges a call by the `deny` and `ask` rules, and by the tools of the subagent that makes it.

use super::{
    action::Action,
    paths::{Folders, NamedFile, PathRule},
    search,
};
use crate::{
    base::text::Named,
    engines::contract::{Asking, Feature, HookContract, Reply},
    model::{FileAccess, Guards, RuleSet, Tool, Verdict},
};

/// The tools that a subagent's list decides on. It keeps an engine's others, such as one for plans.
const LISTED_TOOLS: [&str; 9] =
    ["Bash", "Read", "Write", "Edit", "Grep", "Glob", "WebFetch", "WebSearch", "Agent"];

pub(super) struct Judge<'a> {
    pub guards: &'a Guards,
    pub contract: &'a HookContract,
    pub folders: &'a Folders,
    /// The subagent that makes the call, if the engine says.
    pub subagent: Option<&'a str>,
}

impl Judge<'_> {
    /// The strictest objection to `action`, if there is one.
    pub fn judge(&self, action: &Action<'_>) -> Option<Reply> {
        self.by_subagent(action)
            .or_else(|| self.by_rules(action, Verdict::Deny))
            .or_else(|| self.by_search(action))
            .or_else(|| self.by_rules(action, Verdict::Ask))
    }

    fn rules(&self, verdict: Verdict) -> impl Iterator<Item = (&RuleSet, &Tool)> {
        let sets = self.guards.rules.iter().filter(move |set| set.verdict == verdict);
        sets.flat_map(|set| set.tools.iter().map(move |tool| (set, tool)))
    }

    fn by_rules(&self, action: &Action<'_>, verdict: Verdict) -> Option<Reply> {
        // The engine has this rule too, and can ask where the runner could only block.
        let is_asked_by_engine = |tool: &Tool| {
            verdict == Verdict::Ask
                && matches!(self.contract.asking, Asking::ByRule(has_rule) if has_rule(tool))
                && tool.names(&action.call.tool)
                && (tool.name() != "Bash" || action.is_plain_command())
        };
        let reads_by_shell = |tool: &Tool| {
            tool.as_str() == "Read"
                && self.contract.has(Feature::ReadsThroughShell)
                && !action.printed_files().is_empty()
        };
        let (set, tool) = self.rules(verdict).find(|(_, tool)| {
            (action.is_covered_by(tool) || reads_by_shell(tool)) && !is_asked_by_engine(tool)
        })?;
        let reason = format!("{} covers this call.", describe(set, tool));
        Some(Reply { verdict: Some(verdict), reason, ..Reply::default() })
    }

    fn by_search(&self, action: &Action<'_>) -> Option<Reply> {
        let folders = action.searched_folders();
        if folders.is_empty() {
            return None;
        }
        let reading =
            self.rules(Verdict::Deny).filter(|(_, it)| it.file_access() == Some(FileAccess::Read));
        let denied: Vec<_> = reading
            .filter_map(|(set, tool)| Some((PathRule::new(tool.scope()?, self.folders), set, tool)))
            .collect();
        if denied.is_empty() {
            return None;
        }
        let denial = |file: &NamedFile| denied.iter().find(|(rule, ..)| rule.covers(file));
        let (_, set, tool) = folders
            .iter()
            .find_map(|folder| search::first_denied_match(action.call, folder, denial))?;
        Some(Reply::deny(format!(
            "{} covers a file that this search would show. Search a narrower folder.",
            describe(set, tool)
        )))
    }

    fn by_subagent(&self, action: &Action<'_>) -> Option<Reply> {
        let limits = self.guards.subagents.iter().find(|it| Some(&*it.name) == self.subagent)?;
        let tool = action.call.tool.as_str();
        let is_listed = LISTED_TOOLS.contains(&tool) || tool.starts_with("mcp__");
        let reads_by_shell = self.contract.has(Feature::ReadsThroughShell);
        let is_granted = limits
            .tools
            .as_ref()
            .is_none_or(|it| !is_listed || action.is_granted_by(it, reads_by_shell));
        let is_disallowed = limits.disallowed_tools.iter().any(|rule| action.is_covered_by(rule));
        (!is_granted || is_disallowed).then(|| {
            Reply::deny(format!(
                "The tools of the subagent `{}` do not allow this call.",
                limits.name
            ))
        })
    }
}

fn describe(set: &RuleSet, tool: &Tool) -> String {
    format!("The rule `{}: {tool}` of the layer `{}`", set.verdict.name(), set.layer)
}
