//! Imports the parts of rules, commands and subagents that engines have in common.

use serde_json::Value;

use super::{ItemKind, Keys, Page, Reading, Translation, has_limit};
use crate::{
    base::text::{Named, glob, name},
    engines::{skills::MANUAL_ONLY, tools::Vocabulary},
    model::{Delivery, Prose, Tool, split_tool_list},
};

/// Removes `key` and returns its text, if it is a string. An empty or null value is removed too,
/// and a value of any other type stays.
pub(in crate::engines) fn take_text(keys: &mut Keys, key: &str) -> Option<String> {
    if !matches!(keys.get(key)?, Value::String(_) | Value::Null) {
        return None;
    }
    let text = keys.shift_remove(key)?.as_str()?.trim().to_owned();
    if text.is_empty() { None } else { Some(text) }
}

/// Removes `key` if it is a string or a list of strings, and returns each one divided by `split`.
fn take_list(keys: &mut Keys, key: &str, split: fn(&str) -> Vec<String>) -> Option<Vec<String>> {
    let list = match keys.get(key)? {
        Value::Null => None,
        // An invalid YAML list such as `[*.ts, *.js]` arrives as a string, brackets included.
        Value::String(text) => Some(split(
            text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text),
        )),
        Value::Array(values) => Some(
            values
                .iter()
                .map(|value| value.as_str().map(split))
                .collect::<Option<Vec<_>>>()?
                .concat(),
        ),
        _ => return None,
    };
    keys.shift_remove(key);
    list.map(|list| list.iter().map(|word| word.trim_matches(['"', '\'']).to_owned()).collect())
}

pub(in crate::engines) fn take_globs(keys: &mut Keys, key: &str) -> Vec<String> {
    take_list(keys, key, |list| glob::split(list).map(str::to_owned).collect()).unwrap_or_default()
}

pub(in crate::engines) fn take_tools(keys: &mut Keys, key: &str) -> Option<Vec<String>> {
    take_list(keys, key, |list| split_tool_list(list).iter().map(Tool::to_string).collect())
}

/// Translates a rule file into a document. The document is always loaded if `is_always`, otherwise
/// scoped to `globs`, and with no globs it is read on demand.
pub(in crate::engines) fn rule(
    Page { name, mut keys, body }: Page,
    is_always: bool,
    globs: Vec<String>,
) -> Translation {
    let mut rule = Translation::new(ItemKind::Document, name);
    rule.set("summary", take_text(&mut keys, "description"));
    // Only a person can call up a rule that has neither globs nor a description.
    rule.is_own = !is_always && globs.is_empty() && rule.fields.is_empty();
    match (is_always, globs.is_empty()) {
        _ if !globs.iter().any(|glob| glob.starts_with('!'))
            && globs.iter().any(|glob| glob == "**" || glob == "**/*") => {}
        (true, true) => {}
        (true, false) => drop(keys.insert("globs".to_owned(), globs.into())),
        (false, true) => rule.set("delivery", Delivery::OnDemand.name()),
        (false, false) => {
            rule.set("paths", globs.iter().map(|glob| from_top(glob)).collect::<Value>());
        }
    }
    Translation { block: keys, body, ..rule }
}

/// An engine's `glob` as a source writes it. Engines match `*.ts` at any depth.
fn from_top(glob: &str) -> String {
    let (sign, glob) = glob.split_at(usize::from(glob.starts_with('!')));
    match glob.strip_prefix('/') {
        Some(anchored) => format!("{sign}./{anchored}"),
        None if !glob.contains('/') && glob.contains('*') && glob != "**" => {
            format!("{sign}**/{glob}")
        }
        None => format!("{sign}{glob}"),
    }
}

/// Translates a `SKILL.md`. The page's name is the skill's folder.
pub(crate) fn skill(Page { name: folder, mut keys, body }: Page) -> Translation {
    let mut skill = Translation::new(ItemKind::Skill, name::leaf(&folder));
    let written = keys.get("name").and_then(Value::as_str).map(str::trim);
    match written.filter(|name| name::check_visible(name).is_ok()) {
        Some(name) => skill.name = name::composed(name).into_owned(),
        None => {
            skill.block.extend(keys.shift_remove_entry("name").filter(|(_, name)| !name.is_null()));
        }
    }
    if keys.get("description").is_none_or(|text| text.is_null() || text == "") {
        keys.shift_remove("description");
        keys.insert("description".to_owned(), Prose::opening_words(&body).unwrap_or(folder).into());
    }
    // Only some engines run the hooks with which a skill guards itself.
    let is_own = keys.contains_key("hooks");
    Translation { fields: keys, body, is_own, ..skill }
}

pub(in crate::engines) fn command(Page { name, mut keys, body }: Page) -> Translation {
    let mut command = Translation::new(ItemKind::Command, name);
    command.set("description", take_text(&mut keys, "description"));
    for key in ["allowed-tools", "disallowed-tools"] {
        command.set(key, take_tools(&mut keys, key));
    }
    command.set(MANUAL_ONLY, keys.shift_remove(MANUAL_ONLY));
    // The command may name an agent or a mode that has fewer tools than the default one.
    let is_narrow =
        |name: &Value| !["agent", "build", "general-purpose"].iter().any(|all| name == all);
    command.is_own = has_limit(&keys, &["tools", "hooks"])
        || ["agent", "mode"].iter().filter_map(|key| keys.get(*key)).any(is_narrow);
    Translation { block: keys, body, ..command }
}

/// Translates a subagent. `tools` is `None` for an engine that uses the neutral tool names. A
/// subagent that sets a key in `limits` targets only this engine, since others would run it without
/// that limit.
pub(in crate::engines) fn subagent(
    Page { name: file, mut keys, body }: Page,
    tools: Option<&Vocabulary>,
    limits: &[&str],
) -> Reading {
    if keys.is_empty() {
        return Err("it has no front matter, which a subagent needs".to_owned());
    }
    let is_portable = |name: &&str| name::check_visible(name).is_ok();
    let name = keys
        .get("name")
        .and_then(Value::as_str)
        .map(str::trim)
        .filter(is_portable)
        .map(str::to_owned);
    keys.retain(|key, _| key != "name" || name.is_none());
    let mut subagent =
        Translation::new(ItemKind::Subagent, name.unwrap_or_else(|| name::leaf(&file).to_owned()));
    subagent.set(
        "description",
        take_text(&mut keys, "description").or_else(|| Prose::opening_words(&body)),
    );

    if let Some(names) = take_tools(&mut keys, "tools") {
        let own: Vec<_> = names.iter().map(String::as_str).collect();
        let (neutral, is_exact) = match tools {
            _ if own == ["*"] => (Value::Null, false),
            None => (own.clone().into(), true),
            Some(tools) => tools
                .neutral(&own)
                .map_or((Value::Null, false), |(neutral, is_exact)| (neutral.into(), is_exact)),
        };
        subagent.is_own = neutral.is_null() && own != ["*"];
        subagent.set("tools", neutral);
        if !is_exact {
            keys.insert("tools".to_owned(), own.into());
        }
    }
    subagent.is_own |= has_limit(&keys, limits);
    if file != subagent.name {
        subagent.set("compile_to", file);
    }
    Ok(Translation { block: keys, body, ..subagent })
}
