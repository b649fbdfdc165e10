//! What Copilot CLI sends to a hook, and what it accepts back.

use serde_json::{Value, json};

use crate::{
    base::text::Named,
    engines::{
        contract::{self, Asking, Feature, Fields, HookContract, PATCH, Reply, Response, tool},
        placeholders::GO_TO_GUARDS,
        shapes::fields,
        targets::claude,
    },
    model::{Hook, Verdict},
};

pub(super) const PROJECT_VARIABLE: &str = "COPILOT_PROJECT_DIR";

pub(super) static CONTRACT: HookContract = HookContract {
    events: super::EVENTS,
    tools: &[
        tool("Bash", "Bash", &[]),
        tool("Read", "Read", &[("path", "file_path")]),
        tool("Write", "Write", &[("path", "file_path"), ("file_text", "content")]),
        tool(
            "Edit",
            "Edit",
            &[("path", "file_path"), ("old_str", "old_string"), ("new_str", "new_string")],
        ),
        tool("apply_patch", PATCH, &[]),
        tool("Grep", "Grep", &[("paths", "path")]),
        tool("Glob", "Glob", &[("paths", "path")]),
        tool("WebFetch", "WebFetch", &[]),
        tool("WebSearch", "WebSearch", &[]),
        tool("skill", "Skill", &[]),
        tool("Agent", "Agent", &[("agent_type", "subagent_type")]),
    ],
    mcp: ("", "-"),
    unhooked: &[],
    normalize,
    respond,
    start: |launcher, direct| {
        (format!("{GO_TO_GUARDS}; {launcher}"), fields([("powershell", direct.into())]))
    },
    timeout: ("timeoutSec", 1),
    borrows_hooks: Some((claude::SETTINGS.path, PROJECT_VARIABLE)),
    asking: Asking::ByHook,
    features: &[Feature::UpdatesInput],
};

fn normalize(input: &mut Fields) {
    if let Some(source) = input.get_mut("source").filter(|source| **source == "new") {
        *source = "startup".into();
    }
    let result = input.get("tool_result").and_then(|it| it.get("text_result_for_llm")).cloned();
    contract::set_result(input, result);
    // With one of OpenAI's models, an `Edit` has a whole patch in the place of its arguments.
    let arguments = input.get("tool_input");
    let patch = arguments.and_then(|it| it.as_str().or_else(|| it.get("input")?.as_str()));
    if let Some(patch) = patch.filter(|text| text.contains("*** Begin Patch")).map(Value::from) {
        input.insert("tool_name".to_owned(), "apply_patch".into());
        input.insert("tool_input".to_owned(), json!({ "command": patch }));
    }
}

/// A refusal is printed, because Copilot tells the model no reason for an exit code of 2.
fn respond(event: &str, reply: &Reply) -> Response {
    let objection = reply.verdict.filter(|&it| event == Hook::BEFORE_TOOL && it != Verdict::Allow);
    let blocks_turn = reply.blocks_turn(event);
    Response::json(fields([
        ("permissionDecision", objection.map(Named::name).into()),
        ("permissionDecisionReason", objection.map(|_| reply.reason.as_str()).into()),
        ("modifiedArgs", reply.updated_input.clone().into()),
        ("decision", blocks_turn.then_some("block").into()),
        ("reason", blocks_turn.then_some(reply.reason.as_str()).into()),
        ("additionalContext", reply.context_at(event).into()),
    ]))
}
