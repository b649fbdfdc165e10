//! What Cursor sends to a hook, and what it accepts back, by its documentation.

use crate::{
    engines::{
        contract::{self, Asking, Feature, Fields, HookContract, Reply, Response, tool},
        placeholders::GO_TO_GUARDS,
        shapes::fields,
        targets::claude,
    },
    model::Hook,
};

const FILE: &[(&str, &str)] = &[("path", "file_path")];

pub(super) static CONTRACT: HookContract = HookContract {
    events: super::EVENTS,
    tools: &[
        tool("Shell", "Bash", &[("working_directory", "workdir")]),
        tool("Read", "Read", FILE),
        tool("Write", "Write", FILE),
        tool("Edit", "Edit", FILE),
        tool("Delete", "Edit", FILE),
        tool("Grep", "Grep", &[("file_path", "path")]),
        tool("Task", "Agent", &[]),
    ],
    mcp: ("MCP:", ""),
    unhooked: &["Glob", "WebFetch", "WebSearch"],
    normalize,
    respond,
    start: |launcher, _| {
        let is_guard = launcher.ends_with(Hook::BEFORE_TOOL);
        (
            format!("{GO_TO_GUARDS}; {launcher}"),
            fields([("failClosed", is_guard.then_some(true).into())]),
        )
    },
    timeout: ("timeout", 1),
    borrows_hooks: Some((claude::SETTINGS.path, "CURSOR_PROJECT_DIR")),
    // It accepts `ask` before a tool, and does not enforce it.
    asking: Asking::Never,
    features: &[Feature::UpdatesInput],
};

fn normalize(input: &mut Fields) {
    contract::rename(input, "conversation_id", "session_id");
    let result = input.shift_remove("tool_output");
    contract::set_result(input, result);
    // It calls every change of a file `Write`.
    if input.get("tool_input").is_some_and(|arguments| arguments.get("old_string").is_some()) {
        input.insert("tool_name".to_owned(), "Edit".into());
    }
}

fn respond(event: &str, reply: &Reply) -> Response {
    let reason = reply.is_denied().then_some(reply.reason.as_str());
    Response::json(match event {
        Hook::BEFORE_TOOL => fields([
            ("permission", if reply.is_denied() { "deny" } else { "allow" }.into()),
            ("user_message", reason.into()),
            ("agent_message", reason.into()),
            ("updated_input", reply.updated_input.clone().into()),
        ]),
        "UserPromptSubmit" => {
            fields([("continue", (!reply.is_denied()).into()), ("user_message", reason.into())])
        }
        "Stop" | "SubagentStop" => fields([("followup_message", reason.into())]),
        _ => fields([("additional_context", reply.context_at(event).into())]),
    })
}
