//! What Gemini CLI sends to a hook, and what it accepts back.

use serde_json::json;

use crate::{
    engines::{
        contract::{self, Asking, Feature, Fields, HookContract, Reply, Response, tool},
        shapes::fields,
    },
    model::Hook,
};

pub(super) static CONTRACT: HookContract = HookContract {
    events: &[
        ("SessionStart", "SessionStart"),
        ("SessionEnd", "SessionEnd"),
        ("UserPromptSubmit", "BeforeAgent"),
        ("PreToolUse", "BeforeTool"),
        ("PostToolUse", "AfterTool"),
        ("Stop", "AfterAgent"),
        ("PreCompact", "PreCompress"),
        ("Notification", "Notification"),
    ],
    tools: &[
        tool("run_shell_command", "Bash", &[("dir_path", "workdir")]),
        tool("read_file", "Read", &[]),
        tool("list_directory", "LS", &[("dir_path", "path")]),
        tool("write_file", "Write", &[]),
        tool("replace", "Edit", &[("allow_multiple", "replace_all")]),
        tool("grep_search", "Grep", &[("dir_path", "path"), ("include_pattern", "glob")]),
        tool("glob", "Glob", &[("dir_path", "path")]),
        tool("web_fetch", "WebFetch", &[]),
        tool("google_web_search", "WebSearch", &[]),
        tool("activate_skill", "Skill", &[("name", "skill")]),
        tool("invoke_agent", "Agent", &[("agent_name", "subagent_type")]),
        tool("write_todos", "TodoWrite", &[]),
        tool("ask_user", "AskUserQuestion", &[]),
    ],
    mcp: ("mcp_", "_"),
    unhooked: &[],
    normalize,
    respond,
    // Hooks start beside the settings. On Windows the shell is PowerShell, which has no `exec` and
    // goes on to the second command.
    start: |launcher, direct| (format!("{launcher}; {direct}"), Fields::new()),
    timeout: ("timeout", 1000),
    borrows_hooks: None,
    // It has `"decision": "ask"`, but a headless run then waits for ever.
    asking: Asking::Never,
    features: &[Feature::UpdatesInput],
};

fn normalize(input: &mut Fields) {
    contract::rename(input, "prompt_response", "last_assistant_message");
    let result = input.get("tool_response").and_then(|response| response.get("llmContent"));
    let result = result.cloned();
    contract::set_result(input, result);
    if let Some(kind) = input.get_mut("notification_type").filter(|kind| **kind == "ToolPermission")
    {
        *kind = "permission_prompt".into();
    }
}

fn respond(event: &str, reply: &Reply) -> Response {
    let specific = fields([("tool_input", reply.updated_input.clone().into())]);
    let mut response =
        reply.in_common_form(event, CONTRACT.event(event).unwrap_or(event), specific);
    // PowerShell does not pass an exit code of 2 on.
    if event == Hook::BEFORE_TOOL && reply.is_denied() {
        response.stdout = json!({ "decision": "deny", "reason": reply.reason }).to_string();
    }
    response
}
