//! The guards file, and the hooks through which engines call `agent-ctx hook`.

mod launcher;

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::{
    base::{
        diagnostic::{Code, quoted},
        text::name,
    },
    engines::{
        File, NOTICE, SourceSpan, Target,
        contract::{Feature, Fields},
        output::{BuildInfo, Emitted, Output, warning},
        placeholders, rules,
    },
    model::{
        Content, Guards, Hook, Item, Items, Matcher, Origin, RuleSet, SubagentLimits, Targeting,
        TranslatedHook, Verdict,
        paths::{GUARDS_FILE, GUARDS_LAUNCHER},
    },
};

/// How much longer than its slowest hook an engine waits for the runner, in seconds.
const GRACE: u32 = 30;

/// One engine's call of the runner for one event.
struct Dispatch<'a> {
    /// The first source that needs it.
    origin: &'a Origin,
    /// The timeout of its slowest hook.
    timeout: u32,
    /// Keys from the blocks of its hooks, such as a status message.
    keys: Fields,
}

#[derive(Default)]
struct Collector<'a> {
    guards: Guards,
    dispatches: IndexMap<(Target, &'static str), Dispatch<'a>>,
    origins: Vec<&'a Origin>,
}

/// The artifacts of the runner. There are none if every engine's own settings will do.
pub(super) fn emit(items: &Items, build: &BuildInfo<'_>) -> Emitted {
    let mut collector = Collector::default();
    collector.add_rules(items, build);
    collector.add_hooks(&items.hooks, build);
    collector.add_subagents(items, build);

    let mut emitted = Emitted::default();
    warn_of_hookless(items, build, &mut emitted);
    if collector.dispatches.is_empty() {
        return emitted;
    }
    let Collector { mut guards, mut dispatches, origins } = collector;
    dispatches.sort_keys();
    for (&(target, event), dispatch) in &dispatches {
        register(target, event, dispatch, build, &mut emitted);
    }

    guards.version = Guards::VERSION;
    guards.notice = format!(
        "{NOTICE} the layers. Edit permissions.yaml, hooks/ or subagents/ there, then run agent-ctx build."
    );
    guards.servers = server_names(items, &guards);
    let spans: Vec<_> = origins.into_iter().map(|origin| SourceSpan::made(0, origin)).collect();
    let script = launcher::script(&guards, &dispatches.keys().copied().collect::<Vec<_>>());
    let commands: IndexSet<_> = guards.hooks.iter().map(|hook| hook.command.as_str()).collect();
    let runs = (!commands.is_empty()).then(|| Vec::from_iter(commands).join("; "));
    let text = format!("{:#}\n", serde_json::json!(guards));
    let file = |path: &str, text| File::new(path.to_owned(), Content::new(text), spans.clone());
    emitted.files.extend([File { runs, ..file(GUARDS_FILE, text) }, file(GUARDS_LAUNCHER, script)]);
    emitted
}

impl<'a> Collector<'a> {
    fn dispatch(
        &mut self,
        target: Target,
        event: &'static str,
        origin: &'a Origin,
    ) -> &mut Dispatch<'a> {
        if self.origins.last() != Some(&origin) {
            self.origins.push(origin);
        }
        let new = || Dispatch { origin, timeout: 0, keys: Fields::new() };
        self.dispatches.entry((target, event)).or_insert_with(new)
    }

    fn add_rules(&mut self, items: &'a Items, build: &BuildInfo<'_>) {
        let mut targets = IndexMap::<_, Vec<String>>::new();
        for &target in build.targets {
            for rule in rules::for_target(&items.permissions, target) {
                if build.runner_judges(target, &rule) {
                    self.dispatch(target, Hook::BEFORE_TOOL, rule.origin);
                    let key = (&rule.origin.layer.id.label, rule.verdict, rule.tool);
                    targets.entry(key).or_default().push(target.name.to_owned());
                }
            }
        }
        let mut sets = IndexMap::<_, Vec<_>>::new();
        for ((layer, verdict, tool), targets) in targets {
            sets.entry((layer, verdict, targets)).or_default().push(tool.clone());
        }
        let set = |((layer, verdict, targets), tools): ((&String, _, _), _)| RuleSet {
            layer: layer.clone(),
            verdict,
            targets,
            tools,
        };
        self.guards.rules = sets.into_iter().map(set).collect();
    }

    fn add_hooks(&mut self, hooks: &'a [Arc<Item<Hook>>], build: &BuildInfo<'_>) {
        for hook in hooks {
            // An engine's block may give the hook another command or timeout there.
            let mut variants = IndexMap::<_, Vec<String>>::new();
            for &target in build.targets.iter().filter(|&&it| build.runner_starts(it, hook)) {
                let Some(contract) = target.hooks else { continue };
                let mut keys = hook.targeting.block(target.name).cloned().unwrap_or_default();
                let command = keys.shift_remove("command").or(keys.shift_remove("bash"));
                let command = command.as_ref().and_then(|it| it.as_str()).unwrap_or(&hook.command);
                let (key, per_second) = contract.timeout;
                let own = keys.shift_remove(key).and_then(|it| u32::try_from(it.as_u64()?).ok());
                let timeout = own.map(|it| it.div_ceil(per_second).min(Hook::MAX_TIMEOUT));
                let timeout = timeout.or(hook.timeout).unwrap_or(Hook::DEFAULT_TIMEOUT);

                let dispatch = self.dispatch(target, hook.event, &hook.origin);
                dispatch.timeout = dispatch.timeout.max(timeout);
                keys.retain(|key, _| {
                    ["statusMessage", "additionalContextLimit"].contains(&key.as_str())
                });
                dispatch.keys.extend(keys);
                let command = placeholders::in_shell(command, &hook.origin);
                variants.entry((command, timeout)).or_default().push(target.name.to_owned());
            }
            self.guards.hooks.extend(variants.into_iter().map(|((command, timeout), targets)| {
                TranslatedHook {
                    name: hook.name.clone(),
                    targets,
                    event: hook.event.to_owned(),
                    matcher: hook.selective_matcher().map(str::to_owned),
                    command,
                    timeout,
                }
            }));
        }
    }

    fn add_subagents(&mut self, items: &'a Items, build: &BuildInfo<'_>) {
        for subagent in &items.subagents {
            for &target in build.targets.iter().filter(|&&it| build.runner_limits(it, subagent)) {
                self.dispatch(target, Hook::BEFORE_TOOL, &subagent.origin);
                let keeps_name = target.hooks.is_some_and(|it| it.has(Feature::Reference));
                self.guards.subagents.push(SubagentLimits {
                    name: if keeps_name {
                        subagent.name.clone()
                    } else {
                        name::slug(&subagent.name)
                    },
                    targets: vec![target.name.to_owned()],
                    tools: subagent.tools.clone(),
                    disallowed_tools: subagent.disallowed_tools.clone(),
                });
            }
        }
    }
}

/// Has `target` call the launcher at `event`, through a hook in its own format.
fn register(
    target: Target,
    event: &'static str,
    dispatch: &Dispatch<'_>,
    build: &BuildInfo<'_>,
    emitted: &mut Emitted,
) {
    let Some(contract) = target.hooks else { return };
    let arguments = format!("{} {event}", target.name);
    let launcher = format!("exec sh {GUARDS_LAUNCHER} {arguments}");
    let (command, keys) = (contract.start)(&launcher, &format!("agent-ctx hook {arguments}"));
    let command = build.skip_in_borrowers(target) + &command;
    let spec = Hook { event, matcher: None, command, timeout: Some(dispatch.timeout + GRACE) };
    let block = dispatch.keys.clone().into_iter().chain(keys).collect();
    let hook = Item {
        targeting: Targeting {
            targets: Some(vec![target.name]),
            blocks: vec![(target.name, block)],
        },
        ..Item::new(format!("agent-ctx-{event}"), dispatch.origin.clone(), spec)
    };
    // An engine would not write a hook that it seems to have from another engine's file.
    let mut own = Emitted::default();
    target.engine().hook(&hook, &mut Output::new(target, build, &hook, &mut own));
    emitted.files.extend(own.files);
    emitted.entries.extend(own.entries);
}

/// Says once of each target with no hooks that it enforces nothing.
fn warn_of_hookless(items: &Items, build: &BuildInfo<'_>, emitted: &mut Emitted) {
    for &target in build.targets.iter().filter(|target| target.hooks.is_none()) {
        let rules = rules::for_target(&items.permissions, target);
        let rules = rules.iter().filter(|rule| rule.verdict != Verdict::Allow).map(|it| it.origin);
        let hooks =
            items.hooks.iter().filter(|it| it.is_guard() && it.targeting.includes(target.name));
        let origins: Vec<_> = rules.chain(hooks.map(|hook| &hook.origin)).collect();
        let Some(first) = origins.first() else { continue };
        let files: IndexSet<_> = origins.iter().map(ToString::to_string).collect();
        let problem =
            format!("can enforce no rule and no hook, so nothing of {} holds there", quoted(files));
        let hint =
            "add the engines that people use to `targets`, then accept this in `allow_warnings`";
        emitted
            .diagnostics
            .push(warning(target, Code::UnenforcedRestriction, &problem, hint).in_file(first));
    }
}

/// Every MCP server that a layer defines, or that a rule or a matcher names.
fn server_names(items: &Items, guards: &Guards) -> Vec<String> {
    let mut names: IndexSet<_> = items.servers.iter().map(|server| server.name.clone()).collect();
    let tools = guards.rules.iter().flat_map(|set| &set.tools);
    let in_rules = tools.filter_map(|tool| Some(tool.mcp()?.0)).filter(|name| !name.contains('*'));
    names.extend(in_rules.map(str::to_owned));
    for matcher in guards.hooks.iter().filter_map(|hook| hook.matcher.as_deref()) {
        names.extend(Matcher::parse(matcher).servers().map(str::to_owned));
    }
    names.into_iter().collect()
}
