//! What Antigravity CLI sends to a hook, and what it accepts back, by other people's reports.

use serde_json::{Value, json};

use crate::{
    engines::{
        contract::{self, Asking, Fields, HookContract, Reply, Response, tool},
        placeholders::GO_TO_GUARDS,
        shapes::fields,
    },
    model::Hook,
};

const TARGET: (&str, &str) = ("TargetFile", "file_path");

pub(super) static CONTRACT: HookContract = HookContract {
    events: &[
        ("SessionStart", "SessionStart"),
        ("PreToolUse", "PreToolUse"),
        ("PostToolUse", "PostToolUse"),
        ("Stop", "Stop"),
    ],
    tools: &[
        tool("run_command", "Bash", &[("CommandLine", "command"), ("Cwd", "workdir")]),
        tool("view_file", "Read", &[("AbsolutePath", "file_path")]),
        tool("list_dir", "LS", &[("DirectoryPath", "path")]),
        tool("write_to_file", "Write", &[TARGET, ("CodeContent", "content")]),
        tool(
            "replace_file_content",
            "Edit",
            &[TARGET, ("TargetContent", "old_string"), ("ReplacementContent", "new_string")],
        ),
        tool("multi_replace_file_content", "Edit", &[TARGET]),
        tool("grep_search", "Grep", &[("Query", "pattern"), ("SearchPath", "path")]),
        tool("find_by_name", "Glob", &[("Pattern", "pattern"), ("SearchDirectory", "path")]),
        tool("read_url_content", "WebFetch", &[("Url", "url")]),
        tool("search_web", "WebSearch", &[]),
        tool("invoke_subagent", "Agent", &[]),
    ],
    mcp: ("mcp_", "_"),
    unhooked: &[],
    normalize,
    respond,
    start: |launcher, _| (format!("{GO_TO_GUARDS}; {launcher}"), Fields::new()),
    timeout: ("timeout", 1),
    borrows_hooks: None,
    asking: Asking::Never,
    features: &[],
};

fn normalize(input: &mut Fields) {
    contract::rename(input, "conversationId", "session_id");
    let Some(mut call) = input.shift_remove("toolCall").filter(Value::is_object) else { return };
    let (mut name, mut arguments) = (call["name"].take(), call["args"].take());
    // One tool may stand for all MCP tools, with the real one among its arguments.
    if let (Some(server), Some(tool)) =
        (arguments["ServerName"].as_str(), arguments["ToolName"].as_str())
    {
        name = format!("mcp_{server}_{tool}").into();
        arguments = arguments["Arguments"].take();
    }
    input.extend([("tool_name".to_owned(), name), ("tool_input".to_owned(), arguments)]);
}

/// Before a tool there must be a decision, since an empty reply denies. `allow` only means that
/// the hook has no objection.
fn respond(event: &str, reply: &Reply) -> Response {
    let reason = ("reason", reply.is_denied().then_some(reply.reason.as_str()).into());
    Response::json(match event {
        Hook::BEFORE_TOOL => {
            fields([("decision", if reply.is_denied() { "deny" } else { "allow" }.into()), reason])
        }
        "Stop" => fields([("decision", reply.is_denied().then_some("continue").into()), reason]),
        "SessionStart" => {
            let steps = reply.context_at(event).map(|text| json!([{ "ephemeralMessage": text }]));
            fields([("injectSteps", steps.into())])
        }
        _ => Fields::new(),
    })
}
