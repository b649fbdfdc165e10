//! Tools under their neutral names, such as `Read`, `Bash(git log:*)` and `mcp__docs__search`.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Tool(String);

impl Tool {
    pub fn new(written: &str) -> Self {
        Self(written.trim().to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is a single, well-formed permission rule.
    pub fn is_rule(&self) -> bool {
        let name = self.name();
        name.chars().all(|c| c.is_alphanumeric() || "_-*.".contains(c))
            && (name.starts_with(char::is_uppercase) || name.starts_with("mcp__"))
            && split_tool_list(&self.0).len() == 1
            && (self.0 == name || self.0.ends_with(')'))
            && self.misspelled_name().is_none()
    }

    /// The correct spelling, if this is a common tool in the wrong letter case, such as `bash`.
    /// Tool names are case-sensitive.
    pub fn misspelled_name(&self) -> Option<&'static str> {
        let common = [
            "Bash",
            "Read",
            "Write",
            "Edit",
            "Grep",
            "Glob",
            "WebFetch",
            "WebSearch",
            "Skill",
            "Agent",
        ];
        common
            .into_iter()
            .find(|known| *known != self.name() && known.eq_ignore_ascii_case(self.name()))
    }

    /// The built-in tools of today's and of earlier versions of the engine whose names these are.
#[rustfmt::skip]
    pub const BUILT_IN: [&str; 46] = [
        "Agent", "AskUserQuestion", "Bash", "BashOutput", "CronCreate", "CronDelete", "CronList",
        "Edit", "EnterPlanMode", "EnterWorktree", "ExitPlanMode", "ExitWorktree", "Glob", "Grep",
        "KillBash", "KillShell", "LS", "LSP", "ListMcpResourcesTool", "Monitor", "MultiEdit",
        "NotebookEdit", "NotebookRead", "PowerShell", "PushNotification", "Read",
        "ReadMcpResourceTool", "ScheduleWakeup", "SendMessage", "Skill", "SlashCommand", "Task",
        "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TeamCreate",
        "TeamDelete", "TodoRead", "TodoWrite", "ToolSearch", "WebFetch", "WebSearch", "Write",
    ];

    /// The name without any scope.
    pub fn name(&self) -> &str {
        self.0.split_once('(').map_or(&self.0, |(name, _)| name.trim_end())
    }

    /// The scope in parentheses, such as `git log:*`. `None` if it is absent, empty or `*`.
    pub fn scope(&self) -> Option<&str> {
        let (_, rest) = self.0.split_once('(')?;
        Some(rest.strip_suffix(')').unwrap_or(rest)).filter(|scope| !matches!(*scope, "" | "*"))
    }

    /// The server and the tool of an MCP name. The tool is `None` for a whole server.
    pub fn mcp(&self) -> Option<(&str, Option<&str>)> {
        let rest = self.name().strip_prefix("mcp__")?;
        Some(match rest.split_once("__") {
            Some((server, "*")) => (server, None),
            Some((server, tool)) => (server, Some(tool)),
            None => (rest, None),
        })
    }

    /// The words of a shell scope such as `git push *`, and whether more may follow them. `None`
    /// for any other tool, and for a scope that words cannot express.
    pub fn command_words(&self) -> Option<(Vec<&str>, bool)> {
        if self.name() != "Bash" {
            return None;
        }
        let scope = self.scope()?;
        let prefix = scope.strip_suffix(":*").or_else(|| scope.strip_suffix(" *"));
        let words: Vec<_> = prefix.unwrap_or(scope).split_whitespace().collect();
        let is_plain = |word: &&str| {
            !word.contains(|c: char| c.is_control() || "*?\"'`$;&|<>()\\".contains(c))
        };
        (!words.is_empty() && words.iter().all(is_plain)).then_some((words, prefix.is_some()))
    }

    /// An MCP name as it is compared. Engines differ in its letter case, and in `-` and `_`.
    pub fn mcp_key(name: &str) -> String {
        name.to_lowercase().replace(|c: char| !c.is_alphanumeric() && c != '*', "_")
    }

    /// Whether this rule is about the tool that a call names, whatever its scope.
    pub fn names(&self, called: &str) -> bool {
        fn current(name: &str) -> &str {
            match name {
                "MultiEdit" => "Edit",
                "Task" => "Agent",
                other => other,
            }
        }
        let parts = called.strip_prefix("mcp__").and_then(|name| name.split_once("__"));
        let is_among = |pattern, name| includes(&Self::mcp_key(pattern), &Self::mcp_key(name));
        match (self.mcp(), parts) {
            (Some((servers, tools)), Some((server, tool))) => {
                is_among(servers, server) && is_among(tools.unwrap_or("*"), tool)
            }
            _ => current(self.name()) == current(called),
        }
    }

    /// What it does to files, if it is a tool whose scope is a path.
    pub fn file_access(&self) -> Option<FileAccess> {
        match self.name() {
            "Read" | "Grep" | "Glob" | "LS" => Some(FileAccess::Read),
            "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => Some(FileAccess::Change),
            _ => None,
        }
    }

    /// Its scope, if that is a path which starts in the project and not at `~` or `//`.
    pub fn project_path(&self) -> Option<&str> {
        let scope = self.file_access().and(self.scope())?;
        (!scope.starts_with('~') && !scope.starts_with("//")).then_some(scope)
    }

    /// Whether its scope is one name in the project, such as `.env` or `vault/`, which matches at any depth.
    pub fn matches_at_any_depth(&self) -> bool {
        self.project_path().is_some_and(|path| {
            let name = path.trim_start_matches("./").trim_start_matches("**/");
            !name.trim_end_matches("/**").trim_end_matches('/').contains('/')
        })
    }

    /// This path rule of the member in `folder`, as a rule of the place.
    pub fn in_member(&self, folder: &str) -> Option<Self> {
        let path = self.project_path()?.trim_start_matches("./").trim_start_matches('/');
        let depth = if self.matches_at_any_depth() && !path.starts_with("**") { "**/" } else { "" };
        let path = crate::base::text::name::resolve(folder, &format!("{depth}{path}"))?;
        Some(Self(format!("{}(/{path})", self.name())))
    }

    /// Whether every call that matches `other` also matches this tool.
    pub fn covers(&self, other: &Self) -> bool {
        let narrower = self.mcp().zip(other.mcp()).is_some_and(|((a, x), (b, y))| {
            !includes(a, b) || !includes(x.unwrap_or("*"), y.unwrap_or("*"))
        });
        let is_longer = || match (self.command_words(), other.command_words()) {
            (Some((prefix, true)), Some((words, _))) => words.starts_with(&prefix),
            _ => false,
        };
        self.overlaps(other)
            && !narrower
            && (self.scope().is_none() || self.scope() == other.scope() || is_longer())
    }

    /// Whether some call could match both this tool and `other`. Scopes are not compared.
    pub fn overlaps(&self, other: &Self) -> bool {
        let meet = |a, b| includes(a, b) || includes(b, a);
        match (self.mcp(), other.mcp()) {
            (Some((a, x)), Some((b, y))) => meet(a, b) && meet(x.unwrap_or("*"), y.unwrap_or("*")),
            _ => self.name() == other.name(),
        }
    }
}

/// Whether `pattern`, which may end in `*`, matches everything that `name` does.
fn includes(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileAccess {
    Read,
    Change,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a permission rule says of a tool, weakest first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::IntoStaticStr,
    strum::VariantArray,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Verdict {
    Allow,
    Ask,
    Deny,
}

/// One layer's `permissions.yaml`.
#[derive(Debug)]
pub(crate) struct Permissions {
    /// The rules. The last field is the target, for a rule written in one target's block.
    pub rules: Vec<(Verdict, Tool, Option<&'static str>)>,
}

impl super::Kind for Permissions {
    const NOUN: &'static str = "permission file";
}

/// Splits a list written with commas or spaces, but never inside parentheses.
pub(crate) fn split_tool_list(list: &str) -> Vec<Tool> {
    let mut depth = 0_usize;
    list.split(|c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (c == ',' || c.is_whitespace())
    })
    .filter(|word| !word.is_empty())
    .map(Tool::new)
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_never_split_inside_parentheses() {
        let tools = split_tool_list("Read, Bash(git log:*, x) mcp__docs");
        let names: Vec<_> = tools.iter().map(Tool::as_str).collect();
        assert_eq!(names, ["Read", "Bash(git log:*, x)", "mcp__docs"]);
        assert_eq!((tools[1].name(), tools[1].scope()), ("Bash", Some("git log:*, x")));
        assert!(tools[2].overlaps(&Tool::new("mcp__docs__search")));
    }
}
