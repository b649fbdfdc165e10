//! The capability warnings that several engines have in common, so that all word them alike.

use super::output::Output;
use crate::{
    diagnostic::{Code, quoted},
    model::{Hook, Item, Kind, Skill, Subagent},
    text::name,
};

impl Output<'_> {
    /// For an engine that reads no more of a skill's front matter than its name and description.
    pub fn warn_of_skill_limits(&mut self, skill: &Item<Skill>) {
        if let Some(tools) = skill.allowed_tools.as_ref().filter(|tools| !tools.is_empty()) {
            let problem = format!(
                "ignores `allowed-tools`: {skill} neither gains {} nor is limited to that",
                quoted(tools)
            );
            self.warn(
                Code::UngrantedTools,
                &problem,
                "this engine asks for each tool as it does outside the skill",
            );
        }
        if let Some(tools) = skill.disallowed_tools.as_ref().filter(|tools| !tools.is_empty()) {
            let problem = format!(
                "does not enforce `disallowed-tools`: {skill} can still use {}",
                quoted(tools)
            );
            self.warn(
                Code::UnenforcedRestriction,
                &problem,
                "block the tool with a `PreToolUse` hook if that matters",
            );
        }
        if skill.extra.contains_key("hooks") {
            let problem = format!("does not run the `hooks` in the front matter of {skill}");
            self.warn(
                Code::UnsupportedEvent,
                &problem,
                "define them under `hooks/`, where they reach every engine and reviewers see them",
            );
        }
        if skill.extra.get("disable-model-invocation").is_some_and(|value| value == true) {
            let problem = format!(
                "does not enforce `disable-model-invocation`: the model can still start {skill}"
            );
            self.warn(
                Code::UnenforcedRestriction,
                &problem,
                "say in the description that only a person starts it",
            );
        }
    }

    pub fn warn_of_event(&mut self, hook: &Item<Hook>) {
        let problem = format!("has no event for `{}`, so {hook} is left out", hook.event);
        self.warn(Code::UnsupportedEvent, &problem, "choose an event that every target has");
    }

    /// The subagent's model, if the engine has it.
    pub fn model<'s>(
        &mut self,
        subagent: &'s Item<Subagent>,
        has: fn(&str) -> bool,
    ) -> Option<&'s str> {
        let model = subagent.model.as_deref()?;
        if !has(model) {
            let problem = format!("has no model `{model}`, so {subagent} runs on the default one");
            self.warn(
                Code::UnsupportedModel,
                &problem,
                "leave `model` out, or accept this warning",
            );
            return None;
        }
        Some(model)
    }

    /// The item's name in `a-z`, `0-9`, `_` and `-`. `None` if nothing is left of it.
    pub fn plain_name<T: Kind>(&mut self, item: &Item<T>) -> Option<String> {
        if item.name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-')) {
            return Some(item.name.clone());
        }
        let slug = Some(name::slug(&item.name)).filter(|slug| name::check(slug).is_ok());
        let outcome =
            slug.as_ref().map_or("left out".to_owned(), |slug| format!("called `{slug}` there"));
        let problem = format!("does not accept the name of {item}, which is {outcome}");
        self.warn(
            Code::UnsupportedName,
            &problem,
            "give it a `name` of lower-case letters, digits and hyphens",
        );
        slug
    }
}
