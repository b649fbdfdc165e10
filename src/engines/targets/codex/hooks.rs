//! What Codex CLI sends to a hook, and what it accepts back.

use crate::{
    engines::{
        contract::{self, Asking, Feature, Fields, HookContract, PATCH, Reply, Response, tool},
        placeholders::GO_TO_GUARDS,
        shapes::fields,
    },
    model::Tool,
};

pub(super) static CONTRACT: HookContract = HookContract {
    events: &[
        ("SessionStart", "SessionStart"),
        ("SessionEnd", "SessionEnd"),
        ("UserPromptSubmit", "UserPromptSubmit"),
        ("PreToolUse", "PreToolUse"),
        ("PostToolUse", "PostToolUse"),
        ("Stop", "Stop"),
        ("PreCompact", "PreCompact"),
        ("SubagentStop", "SubagentStop"),
    ],
    tools: &[
        tool("Bash", "Bash", &[]),
        tool("apply_patch", PATCH, &[]),
        tool("view_image", "Read", &[("path", "file_path")]),
        tool("spawn_agent", "Agent", &[("agent_type", "subagent_type"), ("message", "prompt")]),
    ],
    mcp: ("mcp__", "__"),
    // The model's provider runs a search.
    unhooked: &["WebSearch"],
    normalize,
    respond,
    start: |launcher, direct| {
        (format!("{GO_TO_GUARDS}; {launcher}"), fields([("commandWindows", direct.into())]))
    },
    timeout: ("timeout", 1),
    borrows_hooks: None,
    asking: Asking::ByRule(is_prefix),
    features: &[Feature::ReadsThroughShell, Feature::NamesSubagent, Feature::UpdatesInput],
};

/// Whether `tool` is the start of a command, which is all that a rule of Codex can name.
fn is_prefix(tool: &Tool) -> bool {
    tool.command_words().is_some_and(|(_, is_prefix)| is_prefix)
}

fn normalize(input: &mut Fields) {
    let result = input.get("tool_response").filter(|response| response.is_string()).cloned();
    contract::set_result(input, result);
}

/// Codex applies new arguments only beside `allow`, which does not lift its sandbox.
fn respond(event: &str, reply: &Reply) -> Response {
    let specific = fields([
        ("permissionDecision", reply.updated_input.as_ref().map(|_| "allow").into()),
        ("updatedInput", reply.updated_input.clone().into()),
    ]);
    reply.in_common_form(event, event, specific)
}
