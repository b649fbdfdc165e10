//! Hooks, and the neutral names of their events.

use super::{Item, Kind, Matcher};

/// The events that a hook may name. Emitters translate them.
#[rustfmt::skip]
pub(crate) const EVENTS: &[&str] = &[
    "SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop",
    "SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "Notification",
    "ConfigChange", "CwdChanged", "DirectoryAdded", "Elicitation", "ElicitationResult",
    "FileChanged", "InstructionsLoaded", "Interrupt", "MessageDisplay", "PermissionDenied",
    "PermissionRequest", "PostModelSwitch", "PostToolBatch", "PostToolUseFailure",
    "PreModelSwitch", "PreSkillShellCommand", "Setup", "StopFailure", "TaskCompleted",
    "TaskCreated", "TeammateIdle", "UserPromptExpansion", "WorktreeCreate", "WorktreeRemove",
];

#[derive(Debug)]
pub(crate) struct Hook {
    /// One of [`EVENTS`].
    pub event: &'static str,
    /// A regular expression over tool names, or over the event's causes.
    pub matcher: Option<String>,
    pub command: String,
    /// The time limit, in seconds.
    pub timeout: Option<u32>,
}

impl Hook {
    /// One day, in seconds.
    pub const MAX_TIMEOUT: u32 = 86_400;
    /// Claude Code's timeout for a hook that gives none, in seconds.
    pub const DEFAULT_TIMEOUT: u32 = 600;
    pub const BEFORE_TOOL: &str = "PreToolUse";

    /// Whether it can stop a tool call.
    pub fn is_guard(&self) -> bool {
        self.event == Self::BEFORE_TOOL
    }

    pub fn parsed_matcher(&self) -> Matcher {
        self.selective_matcher().map(Matcher::parse).unwrap_or_default()
    }

    /// The key of the input that a matcher is about, at an event that is not about tools.
    pub fn cause_key(event: &str) -> Option<&'static str> {
        match event {
            "SessionStart" => Some("source"),
            "SessionEnd" => Some("reason"),
            "PreCompact" => Some("trigger"),
            "Notification" => Some("notification_type"),
            "SubagentStop" => Some("agent_type"),
            _ => None,
        }
    }

    /// The command with `{{engine}}` replaced by the name of `target`.
    pub fn command_for(&self, target: &str) -> String {
        self.command.replace("{{engine}}", target)
    }

    /// The matcher, unless it matches everything.
    pub fn selective_matcher(&self) -> Option<&str> {
        self.matcher.as_deref().filter(|matcher| !matches!(*matcher, "*" | ".*"))
    }

    /// Whether the matcher is about the name of a tool.
    pub fn matches_tools(&self) -> bool {
        Self::is_about_tools(self.event)
    }

    pub fn is_about_tools(event: &str) -> bool {
        matches!(event, "PreToolUse" | "PostToolUse")
    }
}

impl Item<Hook> {
    /// Whether it speaks each engine's own contract, and so is never translated.
    pub fn is_native(&self) -> bool {
        self.command.contains("{{engine}}")
            || self.targeting.targets.as_ref().is_some_and(|targets| targets.len() == 1)
    }
}

impl Kind for Hook {
    const NOUN: &'static str = "hook";
    const FOLDER: &'static str = "hooks";
}
