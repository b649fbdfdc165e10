//! Claude Code's hooks, whose contract is the one that sources are written for.

use serde_json::Value;

use super::PROJECT_VARIABLE;
use crate::{
    base::text::Named,
    engines::{
        contract::{Asking, Feature, Fields, HookContract, Reply, Response},
        shapes::fields,
        variables,
    },
    model::Hook,
};

pub(super) static CONTRACT: HookContract = HookContract {
    // It calls the runner only for a tool with a scope, in a matcher or in a subagent's list.
    events: &[("PreToolUse", "PreToolUse"), ("PostToolUse", "PostToolUse")],
    tools: &[],
    mcp: ("mcp__", "__"),
    unhooked: &[],
    normalize: |_| {},
    respond,
    start: |launcher, _| (at_top(launcher), Fields::new()),
    timeout: ("timeout", 1),
    borrows_hooks: None,
    asking: Asking::ByHook,
    features: &[Feature::Reference, Feature::NamesSubagent, Feature::UpdatesInput],
};

/// Claude Code starts a hook in the folder that the agent's shell has moved to.
pub(super) fn at_top(command: &str) -> String {
    format!("cd \"${PROJECT_VARIABLE}\" || exit 2; {command}")
}

pub(super) fn is_posix(handler: &Fields) -> bool {
    !handler.contains_key("args") && handler.get("shell").is_none_or(|shell| shell == "bash")
}

/// Makes `handler` run as if Claude Code had been started in the folder `up`, such as `../..`.
pub(super) fn start_higher(handler: &mut Fields, up: &str) {
    if !is_posix(handler) {
        let variable = format!("${{{PROJECT_VARIABLE}}}");
        let higher = |text: &str| text.replace(&variable, &format!("{variable}/{up}"));
        handler.values_mut().for_each(|value| variables::rewrite_all(value, &higher));
    } else if let Some(Value::String(command)) = handler.get_mut("command") {
        // Claude Code fills in the braced form itself, before the shell can change the variable.
        let own = command
            .replace(&format!("${{{PROJECT_VARIABLE}}}"), &format!("${{{PROJECT_VARIABLE}-}}"));
        *command = format!(
            "cd \"${PROJECT_VARIABLE}/{up}\" || exit 2; export {PROJECT_VARIABLE}=\"$PWD\"; {own}"
        );
    }
}

/// Whether a word of `command` looks like a path from the top of the place, as `./x.sh` does.
pub(super) fn has_relative_path(command: &str) -> bool {
    let mut words = command.split(|c: char| c.is_whitespace() || ";&|<>()=".contains(c));
    words.any(|word| {
        let word = word.trim_matches(['"', '\'']);
        word.contains(['/', '.'])
            && !word.starts_with(['$', '/', '~', '-'])
            && !word.contains("://")
    })
}

fn respond(event: &str, reply: &Reply) -> Response {
    let verdict = if event == Hook::BEFORE_TOOL { reply.verdict } else { None };
    let specific = fields([
        ("permissionDecision", verdict.map(Named::name).into()),
        ("permissionDecisionReason", verdict.map(|_| reply.reason.as_str()).into()),
        ("updatedInput", reply.updated_input.clone().into()),
    ]);
    reply.in_common_form(event, event, specific)
}
