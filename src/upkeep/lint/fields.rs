//! Reports front matter that an engine would misread or ignore.

use super::page::{LintPage, MAX_FINDINGS, PageKind};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Severity},
        text::{
            Named,
            data::{Spanned, Text},
            front_matter, name,
            spelling::typo_of,
        },
    },
    engines::Target,
    layers::load::document_keys,
};

#[rustfmt::skip]
const PROMPT_KEYS: [&str; 26] = [
    "name", "description", "license", "compatibility", "metadata", "allowed-tools",
    "disallowed-tools", "disable-model-invocation", "user-invocable", "argument-hint",
    "when_to_use", "model", "mode", "context", "agent", "agents", "hooks", "paths", "version",
    "tools", "disallowedTools", "permissionMode", "skills", "color", "targets", "binary_assets",
];
const RULE_KEYS: [&str; 6] = ["paths", "globs", "applyTo", "alwaysApply", "description", "trigger"];
/// Keys that look like a typo of a known key, but that people use on purpose.
const OTHER_WORDS: [&str; 6] = ["content", "update", "reference", "layers", "types", "models"];

pub(super) fn near_miss_keys(page: &LintPage) -> Vec<Diagnostic> {
    let known: Vec<_> = match page.kind {
        PageKind::Document => document_keys().collect(),
        PageKind::Skill | PageKind::Prompt => PROMPT_KEYS.into(),
        PageKind::Rule => RULE_KEYS.into(),
        PageKind::Context | PageKind::Raw => return Vec::new(),
    };
    let is_subagent =
        page.kind == PageKind::Prompt && page.path.split('/').any(|part| part == "agents");
    let finding = |key: &String| {
        let is_known = known.iter().any(|known| {
            known == key || (page.kind == PageKind::Document && known.eq_ignore_ascii_case(key))
        });
        let meant = match key.as_str() {
            "allowedTools" | "allowed-tools" if is_subagent && !page.keys.contains_key("tools") => {
                "tools"
            }
            _ if is_known || OTHER_WORDS.contains(&key.as_str()) => return None,
            _ => typo_of(key, known.iter().copied())
                .filter(|meant| !page.keys.contains_key(*meant))?,
        };
        Some(page.finding_at(
            Code::NearMissKey,
            key,
            format!("the key `{key}` is unknown, so it is ignored"),
            format!("did you mean `{meant}`?"),
        ))
    };
    page.keys.keys().filter_map(finding).take(MAX_FINDINGS).collect()
}

pub(super) fn dropped_skills(page: &LintPage) -> Vec<Diagnostic> {
    if page.kind != PageKind::Skill {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut add = |key: &str, message: String, hint: &str| {
        found.push(page.finding_at(Code::DroppedSkill, key, message, hint));
    };
    let folder = name::leaf(name::parent(&page.path));
    let text = |key: &str| {
        page.keys
            .get(key)
            .and_then(|value| value.as_str())
            .map(str::trim)
            .filter(|text| !text.is_empty())
    };
    let name = text("name").unwrap_or(if folder.is_empty() { "skill" } else { folder });
    let first_over = |text: &str, ceiling: fn(Target) -> Option<usize>| {
        page.readers
            .iter()
            .filter_map(|&target| Some((ceiling(target)?, target)))
            .filter(|(ceiling, _)| text.chars().count() > *ceiling)
            .min()
    };

    if let Some((ceiling, target)) = first_over(name, |target| target.skills.name_ceiling) {
        add(
            "name",
            format!(
                "{target} drops this skill: its name has {} characters, and the ceiling is {ceiling}",
                name.chars().count()
            ),
            "shorten the name",
        );
    } else if !name.split('-').all(|word| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    }) {
        add(
            "name",
            format!("`{name}` is not a skill name that every engine accepts"),
            "use lower-case letters and digits, with single hyphens between them",
        );
    } else if text("name").is_none() && !page.is_source && !page.keys.is_empty() {
        add(
            "name",
            "this skill has no `name`, so some engines drop it".to_owned(),
            "add `name`, the same as its folder",
        );
    } else if name != folder && !page.is_source && !folder.is_empty() {
        add(
            "name",
            format!(
                "the skill `{name}` is in the folder `{folder}`, so engines disagree on its name"
            ),
            "give the skill and its folder the same name",
        );
    }
    match text("description").map(|description| {
        (
            description.chars().count(),
            first_over(description, |target| Some(target.skills.description_ceiling?.0)),
        )
    }) {
        None => add(
            "description",
            "this skill has no description, so engines drop it or never choose it".to_owned(),
            "say in `description` what it does, and when to use it",
        ),
        Some((length, Some((ceiling, target)))) => add(
            "description",
            format!("its description has {length} characters, and {target} allows {ceiling}"),
            "shorten the description",
        ),
        Some(_) => {}
    }
    // A build rewrites the front matter of a layer's skill, so only hand-written ones are checked.
    match front_matter::split(&page.file).map(|split| split.front_matter) {
        _ if page.is_source || page.keys.is_empty() => {}
        Err(error) => found.push(
            error.named(Code::DroppedSkill.name()).with_severity(Severity::Warning).with_hint(
                "put quotes around the value: some engines drop a skill whose YAML is invalid",
            ),
        ),
        Ok(yaml) => {
            let description: Option<Spanned<Text>> =
                yaml.map().and_then(|mut it| it.get("description")?.read());
            if let Some(description) = description
                && yaml.sentence(&description) != &*description.value
            {
                found.push(page.finding_at(
                    Code::CutByComment,
                    "description",
                    "`description` ends at ` #`, where YAML starts a comment".to_owned(),
                    "put the whole value in quotes",
                ));
            }
        }
    }
    found
}
