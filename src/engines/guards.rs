//! Decides what the runner enforces in each engine, and what is left to the engine's own settings.

use super::{
    Target,
    blocks::HookBlock,
    contract::{Feature, Fields},
    output::{BuildInfo, Output, Scope},
    placeholders,
    rules::Rule,
};
use crate::{
    base::diagnostic::{Code, Diagnostic},
    model::{Hook, Item, Matcher, Subagent, Verdict},
};

/// The keys of an engine's block that a hook may have if the runner starts it. All such hooks share
/// one entry, so a key such as `cwd` would change the others too.
const RUNNER_KEYS: &[&str] =
    &["command", "bash", "timeout", "timeoutSec", "statusMessage", "additionalContextLimit"];

impl Target {
    /// Whether its own behaviour is the meaning of a source.
    pub fn is_reference(self) -> bool {
        self.hooks.is_some_and(|contract| contract.has(Feature::Reference))
    }
}

impl BuildInfo<'_> {
    /// Whether the runner decides `rule` in `target`.
    pub fn runner_judges(&self, target: Target, rule: &Rule<'_>) -> bool {
        self.has_runner
            && rule.verdict != Verdict::Allow
            // In a member, the reference engine's settings cannot name a path outside that folder.
            && (!target.is_reference()
                || (self.scope == Scope::PlaceWithMembers && rule.tool.project_path().is_some()))
            && target.hooks.is_some_and(|contract| contract.can_judge(rule.tool))
    }

    /// Whether each engine gets a copy of `hook` that is meant for it alone.
    pub fn adapts(&self, hook: &Item<Hook>) -> bool {
        self.has_runner && !hook.is_native() && hook.parsed_matcher().is_supported()
    }

    /// Whether the runner starts `hook` in `target`, and translates its input and its output.
    pub fn runner_starts(&self, target: Target, hook: &Item<Hook>) -> bool {
        // Only the reference engine can act on its other keys, such as `async`.
        let needs_own_entry = |key: &String| match key.as_str() {
            "event" | "matcher" => true,
            "command" | "timeout" => false,
            _ => target.is_reference(),
        };
        self.adapts(hook)
            // The reference engine's own way to match a scope also fires on each line that has a variable.
            && (!target.is_reference() || !hook.parsed_matcher().scoped.is_empty())
            && hook.targeting.includes(target.name)
            && target.hooks.is_some_and(|contract| contract.event(hook.event).is_some())
            && !hook.targeting.block(target.name).is_some_and(|it| it.keys().any(needs_own_entry))
    }

    /// Whether the runner holds `subagent` to its tools in `target`.
    pub fn runner_limits(&self, target: Target, subagent: &Item<Subagent>) -> bool {
        let has_limits = if target.is_reference() {
            subagent.has_scoped_tools()
        } else {
            subagent.tools.is_some() || !subagent.disallowed_tools.is_empty()
        };
        self.has_runner
            && has_limits
            && subagent.targeting.includes(target.name)
            && target.hooks.is_some_and(|contract| contract.has(Feature::NamesSubagent))
    }

    /// The start of a hook's command that ends it in the targets which also run the hooks of
    /// `owner`. They have copies of their own.
    pub fn skip_in_borrowers(&self, owner: Target) -> String {
        let borrowers = self.targets.iter().filter_map(|target| {
            let (file, variable) = target.hooks?.borrows_hooks?;
            owner.owns(file).then(|| format!("${variable}"))
        });
        match borrowers.collect::<String>().as_str() {
            "" => String::new(),
            variables => format!("[ -z \"{variables}\" ] || exit 0; "),
        }
    }
}

impl Output<'_> {
    /// Writes `hook` into the engine's own settings, unless the runner starts it.
    pub fn hook(&mut self, hook: &Item<Hook>) {
        self.check_block::<HookBlock>();
        let target = self.target;
        // Both are dealt with once for all hooks, beside the guards file.
        if self.build.runner_starts(target, hook) || (target.hooks.is_none() && hook.is_guard()) {
            self.with_strict_block(Fields::new(), RUNNER_KEYS);
            return;
        }
        if !target.is_reference() && target.hooks.is_some() && self.own_trigger() == [None; 2] {
            self.check_untranslated(hook);
        }
        let before = self.emitted.files.len();
        target.engine().hook(hook, self);
        for file in &mut self.emitted.files[before..] {
            file.runs = Some(hook.command_for(target.name));
        }
    }

    fn check_untranslated(&mut self, hook: &Item<Hook>) {
        if hook.is_guard() && !hook.is_native() {
            let problem = format!("gets {hook} untranslated, so it may not block what it should");
            let hint =
                "remove `guards: native` from the manifest, or any lookahead from the matcher";
            self.warn(Code::UnenforcedRestriction, &problem, hint);
        } else if let Matcher { scoped, .. } = hook.parsed_matcher()
            && let Some(tool) = scoped.first()
            && hook.is_native()
        {
            let message = format!("{} cannot match `{tool}` for the native {hook}", self.target);
            let hint = "match the whole tool and let the command check its input, or give the hook more than one target and no `{{engine}}`";
            let error = Diagnostic::new(Code::Unsupported, message).in_file(self.origin);
            self.emitted.diagnostics.push(error.for_target(self.target.name).with_hint(hint));
        }
    }

    /// The command of `hook` as this engine's settings hold it.
    pub fn hook_command(&self, hook: &Item<Hook>) -> String {
        placeholders::in_native_hook(&hook.command_for(self.target.name), &hook.origin)
    }
}
