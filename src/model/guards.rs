//! The guards file: all that `agent-ctx hook` needs to judge a call. A build writes it.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Tool, Verdict};

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Guards {
    /// Says that the file is generated, because JSON has no comments.
    pub notice: String,
    pub version: u32,
    pub rules: Vec<RuleSet>,
    pub hooks: Vec<TranslatedHook>,
    pub subagents: Vec<SubagentLimits>,
    /// The names of MCP servers as the layers spell them. Some engines respell them in a hook's input.
    pub servers: Vec<String>,
    /// The folders of the members that have guards of their own, for an agent that works there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    /// Whether these are a member's guards, which count only if its place lists them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_member: bool,
}

impl Guards {
    /// The version of the format that this release reads and writes.
    pub const VERSION: u32 = 1;

    /// Keeps only what holds in the engine `target`.
    pub fn retain_for(&mut self, target: &str) {
        let includes = |targets: &[String]| targets.iter().any(|name| name == target);
        self.rules.retain(|rules| includes(&rules.targets));
        self.hooks.retain(|hook| includes(&hook.targets));
        self.subagents.retain(|subagent| includes(&subagent.targets));
    }
}

/// The rules of one `permissions.yaml` that have the same verdict and the same targets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RuleSet {
    /// The label of the layer, which a refusal names.
    pub layer: String,
    pub verdict: Verdict,
    pub targets: Vec<String>,
    pub tools: Vec<Tool>,
}

/// A hook that is written for Claude Code, and that the runner starts.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TranslatedHook {
    pub name: String,
    pub targets: Vec<String>,
    pub event: String,
    pub matcher: Option<String>,
    pub command: String,
    /// In seconds.
    pub timeout: u32,
}

/// The tools of a subagent, for an engine that does not hold it to them.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SubagentLimits {
    pub name: String,
    pub targets: Vec<String>,
    /// `None` grants every tool.
    pub tools: Option<Vec<Tool>>,
    pub disallowed_tools: Vec<Tool>,
}
