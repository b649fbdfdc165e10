//! `subagents/<name>.yaml`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::item::{self, Tools};
use crate::{
    base::text::{
        data::{self, Spanned, Text},
        front_matter::trim_blank_lines,
        yaml::Fields,
    },
    model::Subagent,
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SubagentKeys {
    /// When to hand work to it
    description: Spanned<Text>,
    /// Its instructions
    prompt: Spanned<Text>,
    /// The only tools that it has. By default, all
    #[serde(default, deserialize_with = "data::present")]
    tools: Option<Tools>,
    /// The tools that it must not use
    #[serde(rename = "disallowed-tools")]
    disallowed_tools: Option<Tools>,
    /// Its model
    model: Option<Text>,
    /// Its file below an engine's subagents, without the file ending
    compile_to: Option<Spanned<String>>,
}

pub(super) fn read(fields: &mut Fields<'_>) -> Option<Subagent> {
    let (keys, yaml) = (fields.read::<SubagentKeys>()?, fields.yaml());
    Some(Subagent {
        description: yaml.sentence(&keys.description).trim().to_owned(),
        prompt: trim_blank_lines(yaml.sentence(&keys.prompt)).to_owned(),
        tools: keys.tools.map(|tools| tools.0),
        disallowed_tools: keys.disallowed_tools.map(|tools| tools.0).unwrap_or_default(),
        model: keys.model.as_ref().map(Text::trimmed),
        compile_to: keys.compile_to.and_then(|path| item::portable_path(yaml, &path, &path.value)),
    })
}
