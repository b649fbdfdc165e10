//! The capability warnings that several engines share, so that the wording is the same for all.

use serde_json::{Map, Value};

use super::{
    output::{Output, warning},
    skills::MANUAL_ONLY,
    tools::Vocabulary,
    variables::references,
};
use crate::{
    base::{
        diagnostic::{Code, quoted},
        text::name,
    },
    model::{Command, Hook, Item, Kind, Server, Skill, Subagent, Tool},
};

impl<'a> Output<'a> {
    /// Warns of front matter that is lost on an engine which reads only a skill's name and
    /// description.
    pub fn warn_of_skill_limits(&mut self, skill: &Item<Skill>) {
        let tools = [skill.allowed_tools.as_deref(), skill.disallowed_tools.as_deref()];
        self.warn_of_front_matter(skill, tools, &skill.extra, true);
        if let Some(syntax) = super::skills::untranslatable(skill) {
            let problem = format!("leaves {syntax} in {skill} as plain text");
            let hint = "say it in words, or limit the skill with `targets`";
            self.warn(Code::UnsupportedVariable, &problem, hint);
        }
    }

    /// Warns of what is lost from a command. `is_literal` means that the engine substitutes only
    /// `$ARGUMENTS`, and neither positional arguments nor shell output.
    pub fn warn_of_command_limits(&mut self, command: &Item<Command>, is_literal: bool) {
        let tools = [command.allowed_tools.as_deref(), command.disallowed_tools.as_deref()];
        self.warn_of_front_matter(command, tools, &command.extra, false);
        let runs_shell = command.body.runs_shell().then_some("!`command`");
        if is_literal && let Some(syntax) = runs_shell.or(command.positional()) {
            let problem = format!("leaves {syntax} in {command} as plain text");
            self.warn(
                Code::UnsupportedVariable,
                &problem,
                "use `$ARGUMENTS`, and ask the agent in words to run a command",
            );
        }
    }

    fn warn_of_front_matter<T: Kind>(
        &mut self,
        item: &Item<T>,
        [allowed, denied]: [Option<&[Tool]>; 2],
        extra: &Map<String, Value>,
        is_skill: bool,
    ) {
        if let Some(tools) = allowed.filter(|tools| !tools.is_empty()) {
            let problem = format!(
                "ignores `allowed-tools`: {item} neither gains {} nor is limited to those tools",
                quoted(tools)
            );
            self.warn(
                Code::UngrantedTools,
                &problem,
                "this engine applies its usual permission prompts to each tool",
            );
        }
        if let Some(tools) = denied.filter(|tools| !tools.is_empty()) {
            let problem = format!(
                "does not enforce `disallowed-tools`: {item} can still use {}",
                quoted(tools)
            );
            self.warn(
                Code::UnenforcedRestriction,
                &problem,
                "block the tool with a `PreToolUse` hook if that matters",
            );
        }
        if extra.contains_key("hooks") {
            let problem = format!("does not run the `hooks` in the front matter of {item}");
            self.warn(
                Code::UnsupportedEvent,
                &problem,
                "define them under `hooks/`, where they reach every engine and reviewers see them",
            );
        }
        if is_skill {
            self.warn_of_manual_only(item, extra);
        }
    }

    /// Warns if `item`, which the engine gets as a skill, sets `disable-model-invocation` and the
    /// engine ignores that key.
    pub fn warn_of_manual_only<T: Kind>(&mut self, item: &Item<T>, extra: &Map<String, Value>) {
        if !self.target.skills.honours_manual_only && super::skills::is_manual_only(extra) {
            let problem =
                format!("does not enforce `{MANUAL_ONLY}`: the model can still start {item}");
            self.warn(
                Code::UnenforcedRestriction,
                &problem,
                "say in the description that only a person starts it",
            );
        }
    }

    pub fn warn_of_kind<T: Kind>(&mut self, item: &Item<T>) {
        let problem = format!("has no {}s, so {item} is left out", T::NOUN);
        self.warn(
            Code::UnsupportedKind,
            &problem,
            "limit the item with `targets`, or accept this in `allow_warnings`",
        );
    }

    /// Warns that the context file is over the engine's size limit.
    pub fn warn_of_size(&mut self, problem: &str) {
        let hint = "put `budget: {bytes: <the ceiling>, overflow: store}` in the manifest, and what is over is read on demand; `agent-ctx explain` shows what is large";
        let warning = warning(self.target, Code::OverCeiling, problem, hint);
        self.emitted.diagnostics.push(warning.in_file(self.target.context_file()));
    }

    /// Warns of the variable references in `lost`, which the engine cannot expand for `server`.
    pub fn warn_of_variables(&mut self, server: &Item<Server>, lost: &[String], hint: &str) {
        if !lost.is_empty() {
            self.warn(
                Code::UnsupportedVariable,
                &format!("cannot fill in {} for {server}", quoted(lost)),
                hint,
            );
        }
    }

    /// Warns of each `${NAME:-default}`, for an engine whose variable syntax has no default.
    pub fn warn_of_defaults(&mut self, server: &Item<Server>) {
        let with_default =
            server.values().flat_map(references).filter(|variable| variable.default.is_some());
        let names: Vec<_> = with_default.map(|variable| variable.name).collect();
        if !names.is_empty() {
            let problem = format!(
                "has no defaults for variables, so {server} needs {} to be set",
                quoted(names)
            );
            self.warn(
                Code::UnsupportedVariable,
                &problem,
                "set the variable, or write the value itself",
            );
        }
    }

    /// Warns that the engine cannot limit a subagent to a list of tools. Returns whether the
    /// subagent can be made read-only instead.
    pub fn read_only_in_place_of_tools(&mut self, subagent: &Item<Subagent>) -> bool {
        if subagent.tools.is_none() && subagent.disallowed_tools.is_empty() {
            return false;
        }
        let may_use = |name: &str| {
            let tool = Tool::new(name);
            subagent
                .tools
                .as_ref()
                .is_none_or(|tools| tools.iter().any(|granted| granted.overlaps(&tool)))
                && !subagent.disallowed_tools.iter().any(|denied| denied.covers(&tool))
        };
        let is_read_only = !["Write", "Edit", "Bash"].into_iter().any(may_use);
        if self.build.runner_limits(self.target, subagent) {
            return is_read_only;
        }
        let rest = if is_read_only {
            "is made read-only, but can still use every other tool"
        } else {
            "can still use every tool"
        };
        let problem = format!("does not enforce `tools` or `disallowed-tools`: {subagent} {rest}");
        self.warn(
            Code::UnenforcedRestriction,
            &problem,
            "leave the engine out of the subagent's `targets` if that matters",
        );
        is_read_only
    }

    /// The event and the matcher of a hook, for an engine whose matchers select tools but not
    /// causes such as `startup`. `None` if the hook is left out, or if the engine already runs
    /// another engine's copy of it.
    pub fn flat_hook(
        &mut self,
        hook: &Item<Hook>,
        events: &[(&str, &'static str)],
        tools: &Vocabulary,
    ) -> Option<(&'a str, Option<String>)> {
        let [own_event, own_matcher] = self.own_trigger();
        let translated =
            || events.iter().find(|(neutral, _)| *neutral == hook.event).map(|&(_, event)| event);
        let Some(event) = own_event.or_else(translated) else {
            self.warn_of_event(hook);
            return None;
        };
        if self.already_has_item() && !self.build.adapts(hook) {
            if hook.command_for("") != hook.command {
                let problem = format!(
                    "runs another engine's copy of {hook}, in which `{{{{engine}}}}` is that engine's name"
                );
                self.warn(Code::BorrowedHook, &problem, "a copy of its own would run the hook twice: let the command tell the engine from its environment");
            }
            self.warn_of_borrowed_blocks(hook);
            return None;
        }
        if own_matcher.is_some() || hook.matches_tools() {
            return Some((event, tools.any_matcher(hook, self)?));
        }
        // These engines report only sessions that start or resume, so a matcher for both loses
        // nothing.
        if let Some(matcher) = hook
            .selective_matcher()
            .filter(|matcher| !(matcher.contains("startup") && matcher.contains("resume")))
        {
            let problem =
                format!("cannot limit `{}` to `{matcher}`, so {hook} runs every time", hook.event);
            self.warn(
                Code::UnsupportedMatcher,
                &problem,
                "let the command check the event on its standard input",
            );
        }
        Some((event, None))
    }

    /// Warns that an engine which runs another engine's copy of a hook gets the keys of that
    /// engine's block, and not those of its own.
    fn warn_of_borrowed_blocks(&mut self, hook: &Item<Hook>) {
        self.with_block(Map::new());
        let own = hook.targeting.block(self.target.name).cloned().unwrap_or_default();
        let borrowed: Vec<_> =
            self.emitted.paths().filter(|path| self.target.reads(path)).collect();
        let owners = self.build.targets.iter();
        let owners = owners.filter(|owner| owner.paths().any(|path| borrowed.contains(&path)));
        let theirs = owners.filter_map(|owner| hook.targeting.block(owner.name));
        let keys = quoted(theirs.flat_map(Map::keys));
        let hint = "a copy of its own would run the hook twice: accept this in `allow_warnings`, or drop the block";
        if !keys.is_empty() {
            let problem = format!(
                "runs another engine's copy of {hook}, with {keys} from that engine's block"
            );
            self.warn(Code::BorrowedHook, &problem, hint);
        }
        if !own.is_empty() {
            let problem = format!(
                "runs another engine's copy of {hook}, without {} from its own block",
                quoted(own.keys())
            );
            self.warn(Code::BorrowedHook, &problem, hint);
        }
    }

    pub fn warn_of_event(&mut self, hook: &Item<Hook>) {
        let problem = format!("has no event for `{}`, so {hook} is left out", hook.event);
        self.warn(Code::UnsupportedEvent, &problem, "choose an event that every target has");
    }

    /// The subagent's model, if `has` says that the engine supports it and the engine's block does
    /// not name another.
    pub fn model<'s>(
        &mut self,
        subagent: &'s Item<Subagent>,
        has: fn(&str) -> bool,
    ) -> Option<&'s str> {
        let is_overridden =
            self.targeting.block(self.target.name).is_some_and(|block| block.contains_key("model"));
        if is_overridden {
            return None;
        }
        let model = subagent.model.as_deref()?;
        if model == "inherit" && !has(model) {
            return None;
        }
        if !has(model) {
            let problem = format!("has no model `{model}`, so {subagent} runs on the default one");
            self.warn(
                Code::UnsupportedModel,
                &problem,
                "give it a `model` in the block named after the engine",
            );
            return None;
        }
        Some(model)
    }

    /// The item's name, reduced to `a-z`, `0-9`, `_` and `-`. A server's name may keep its
    /// capitals. `None` if no valid name remains.
    pub fn plain_name<T: Kind>(&mut self, item: &Item<T>) -> Option<String> {
        let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-');
        if item
            .name
            .chars()
            .all(|c| is_plain(c) || (T::NOUN == Server::NOUN && c.is_ascii_uppercase()))
        {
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
