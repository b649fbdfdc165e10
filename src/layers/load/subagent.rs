//! `subagents/<name>.yaml`, or `<name>.md` with front matter as engines have it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    files::{Entry, Files},
    item::{self, Tools},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostics},
        text::{
            data::{self, Spanned, Text},
            front_matter::trim_blank_lines,
            merge, name,
            spelling::typo_of,
            yaml::{Fields, lenient},
        },
    },
    engines::{
        self, Target,
        read::{Keys, Page},
    },
    model::{Item, Subagent, opencontext::Label},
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

pub(super) const ENDINGS: &[&str] = &["yaml", "yml", "md"];

/// The keys of a layer that a subagent's front matter may have beside the reference engine's own.
const OWN_KEYS: [&str; 7] =
    ["targets", "keep_at", "locked", "status", "compile_to", "disallowed-tools", "tools"];

pub(super) fn load(
    files: &Files<'_>,
    entry: &Entry,
    found: &mut Diagnostics,
) -> Option<Item<Subagent>> {
    let stem = match name::stem(&entry.name, &["md"]) {
        Some(stem) if !entry.is_readme() => stem,
        _ => return super::yaml_file(files, entry, found, read),
    };
    let (file, origin) = (found.keep(files.text(entry))?, files.origin(entry));
    let (lenient::Head { keys, .. }, body) = lenient::split(&file.text);
    found.extend(merge::starts(&file.text).next().map(|at| merge::unresolved(file.locate(at..at))));
    // A misspelling of one of ours counts too, so that it is refused.
    let ours =
        || OWN_KEYS.into_iter().chain(Label::KEYS).chain(Target::all().map(|target| target.name));
    let is_ours =
        |key: &str| !["tools", "disallowedTools"].contains(&key) && typo_of(key, ours()).is_some();
    let (own, keys): (Keys, Keys) = keys.into_iter().partition(|(key, _)| is_ours(key));
    let reading =
        engines::read_subagent(Page { name: stem.to_owned(), keys, body: body.to_owned() });
    let mut subagent = found.keep(reading.map_err(|why| {
        let hint = "a subagent starts with `---`, a `description:` and `---`";
        files
            .diagnostic(
                entry,
                Code::IgnoredFile,
                format!("`{}` is not compiled: {why}", entry.path),
            )
            .with_hint(hint)
    }))?;
    subagent.fields.shift_remove("compile_to");

    let mut keys = subagent.source_keys(Target::reference());
    for (key, value) in own {
        match (keys.get_mut(&key), value) {
            (Some(Value::Object(block)), Value::Object(more)) => block.extend(more),
            (_, value) => drop(keys.insert(key, value)),
        }
    }
    keys.insert("prompt".to_owned(), body.into());
    super::with_keys(&keys, &origin, found, |file, found| {
        super::yaml_item(file, &subagent.name, origin.clone(), found, read)
    })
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
