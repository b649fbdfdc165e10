//! What the plugin in `plugin.ts` sends to a hook in opencode, and what it accepts back.

use crate::{
    engines::{
        contract::{Asking, Feature, HookContract, PATCH, Reply, Response, tool},
        placeholders::GO_TO_GUARDS,
        shapes::fields,
    },
    model::Tool,
};

const FILE: (&str, &str) = ("filePath", "file_path");

pub(super) static CONTRACT: HookContract = HookContract {
    events: &[
        ("SessionStart", "SessionStart"),
        ("PreToolUse", "PreToolUse"),
        ("PostToolUse", "PostToolUse"),
    ],
    tools: &[
        tool("bash", "Bash", &[]),
        tool("read", "Read", &[FILE]),
        tool("write", "Write", &[FILE]),
        tool(
            "edit",
            "Edit",
            &[
                FILE,
                ("oldString", "old_string"),
                ("newString", "new_string"),
                ("replaceAll", "replace_all"),
            ],
        ),
        tool("apply_patch", PATCH, &[("patchText", "command")]),
        tool("grep", "Grep", &[("include", "glob")]),
        tool("glob", "Glob", &[]),
        tool("webfetch", "WebFetch", &[]),
        tool("websearch", "WebSearch", &[]),
        tool("skill", "Skill", &[("name", "skill")]),
        tool("task", "Agent", &[]),
        tool("todowrite", "TodoWrite", &[]),
    ],
    mcp: ("", "_"),
    unhooked: &[],
    normalize: |_| {},
    respond,
    start: |launcher, direct| {
        (format!("{GO_TO_GUARDS}; {launcher}"), fields([("commandWindows", direct.into())]))
    },
    timeout: ("timeout", 1),
    borrows_hooks: None,
    asking: Asking::ByRule(asks_itself),
    features: &[Feature::UpdatesInput],
};

/// A subagent that lists an MCP tool overrules the project's rule for it.
fn asks_itself(tool: &Tool) -> bool {
    tool.mcp().is_none() && super::permission_keys(tool).is_some()
}

fn respond(event: &str, reply: &Reply) -> Response {
    reply.in_common_form(
        event,
        event,
        fields([("updatedInput", reply.updated_input.clone().into())]),
    )
}
