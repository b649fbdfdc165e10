//! `subagents/<name>.yaml`.

use crate::{
    base::text::{
        front_matter::trim_blank_lines,
        yaml::{Fields, Value},
    },
    model::Subagent,
};

pub(super) fn read(fields: &mut Fields<'_>) -> Option<Subagent> {
    // A key without a value is an error here, since its absence grants every tool.
    let tools = fields.get_even_empty("tools").and_then(super::tools);
    let disallowed_tools = fields.get("disallowed-tools").and_then(super::tools);
    let model = fields.get("model").and_then(Value::filled_text);
    let compile_to =
        fields.get("compile_to").and_then(|value| super::portable_path(value, value.text()?));
    let description = fields.require("description").and_then(Value::sentence);
    let prompt = fields.require("prompt").and_then(Value::sentence);
    Some(Subagent {
        description: description?.trim().to_owned(),
        prompt: trim_blank_lines(prompt?).to_owned(),
        tools,
        disallowed_tools: disallowed_tools.unwrap_or_default(),
        model: model.map(|model| model.trim().to_owned()),
        compile_to,
    })
}
