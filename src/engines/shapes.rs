//! Builds the JSON values that several engines have in common.

use serde_json::{Map, Value};

use crate::{
    base::text::{Named, glob},
    model::{Server, Tool},
};

/// A map of the pairs whose value is not null, in this order.
pub(crate) fn fields<const N: usize>(pairs: [(&str, Value); N]) -> Map<String, Value> {
    pairs
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// The values as a list, or null if there are none.
pub(crate) fn list_if_any(values: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    let values: Vec<_> = values.into_iter().map(Into::into).collect();
    if values.is_empty() { Value::Null } else { values.into() }
}

/// The pairs as a map with each value passed through `write`, or null if there are none.
pub(crate) fn map_if_any(
    pairs: &[(String, String)],
    mut write: impl FnMut(&str) -> String,
) -> Value {
    if pairs.is_empty() {
        return Value::Null;
    }
    pairs.iter().map(|(key, value)| (key.as_str(), write(value))).collect()
}

pub(crate) fn tool_list(tools: Option<&[Tool]>) -> Value {
    tools.map(|tools| tools.iter().map(Tool::as_str).collect::<Value>()).into()
}

/// A server under `mcpServers`, with each value passed through `write`.
pub(crate) fn mcp_server(server: &Server, write: impl Fn(&str) -> String) -> Map<String, Value> {
    match server {
        Server::Local { command, args, env } => fields([
            ("command", write(command).into()),
            ("args", list_if_any(args.iter().map(|arg| write(arg)))),
            ("env", map_if_any(env, write)),
        ]),
        Server::Remote { transport, url, headers } => fields([
            ("type", transport.name().into()),
            ("url", write(url).into()),
            ("headers", map_if_any(headers, write)),
        ]),
    }
}

/// A hook's handler. `timeout` is in the engine's own unit.
pub(crate) fn command_handler(command: String, timeout: Option<u32>) -> Map<String, Value> {
    fields([("type", "command".into()), ("command", command.into()), ("timeout", timeout.into())])
}

/// The output of a `SessionStart` hook that adds `context`. Some engines ignore the whole output if
/// it has any other key.
pub(crate) fn session_context(context: &str) -> Value {
    serde_json::json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": context } })
}

/// `globs` joined by commas, with braces expanded, for an engine that splits at every comma.
pub(crate) fn comma_globs(globs: &[String]) -> String {
    globs.iter().flat_map(|pattern| glob::alternatives(pattern)).collect::<Vec<_>>().join(",")
}
