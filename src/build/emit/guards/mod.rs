//! The guards file, and the hooks through which engines call `agent-ctx hook`.

mod launcher;

use std::{collections::HashSet, sync::Arc};

use indexmap::{IndexMap, IndexSet};

use crate::{
    base::{
        diagnostic::{Code, quoted},
        text::name,
    },
    build::compose::Composition,
    engines::{
        Entry, File, NOTICE, SourceSpan, Target,
        contract::{Feature, Fields},
        output::{BuildInfo, Emitted, Output, Scope, warning},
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

/// The artifacts of the runner, and the entries that only members need. There are none if every
/// engine's own settings will do.
pub(super) fn emit(composition: &Composition, build: &BuildInfo<'_>) -> (Emitted, Vec<Entry>) {
    let items = &composition.items;
    let (mut emitted, mut for_members) = (Emitted::default(), Emitted::default());
    let mut place = Collector::of(items, build);
    // At the top of the place, the reference engine's own settings enforce every rule.
    let needs_runner_at_top = |(target, event): (Target, &str), guards: &Guards| {
        let mut own = guards.clone();
        own.retain_for(target.name);
        !target.is_reference()
            || own.hooks.iter().any(|hook| hook.event == event)
            || (event == Hook::BEFORE_TOOL && !own.subagents.is_empty())
    };
    // Without agent-ctx, the launcher cannot tell where an agent works, and blocks for all members.
    let mut watched = place.guards.clone();
    let of_member = BuildInfo {
        scope: Scope::Member,
        skill_names: HashSet::new(),
        command_names: HashSet::new(),
        ..*build
    };
    for member in &composition.members {
        let own = Collector::of(&member.composition.items, &of_member);
        place.guards.members.extend((!own.dispatches.is_empty()).then(|| member.folder.clone()));
        for ((target, event), wanted) in own.dispatches {
            let dispatch = place.dispatch(target, event, wanted.origin);
            dispatch.timeout = dispatch.timeout.max(wanted.timeout);
        }
        watched.rules.extend(own.guards.rules);
        watched.subagents.extend(own.guards.subagents);
        watched
            .hooks
            .extend(own.guards.hooks.into_iter().filter(|it| it.event == Hook::BEFORE_TOOL));
    }
    warn_of_hookless(items, build, &mut emitted);
    place.dispatches.sort_keys();
    for (&key @ (target, event), dispatch) in &place.dispatches {
        let at_top = needs_runner_at_top(key, &place.guards);
        register(
            target,
            event,
            dispatch,
            build,
            if at_top { &mut emitted } else { &mut for_members },
        );
    }
    let dispatches: Vec<_> = place.dispatches.keys().copied().collect();
    if let Some(file) = place.file(items) {
        let script = launcher::script(&Guards { notice: notice(), ..watched }, &dispatches);
        let launcher =
            File::new(GUARDS_LAUNCHER.to_owned(), Content::new(script), file.spans.clone());
        emitted.files.extend([file, launcher]);
    }
    (emitted, for_members.entries)
}

/// The guards file of a member. Engines reach it through the hooks of the place.
pub(super) fn of_member(items: &Items, build: &BuildInfo<'_>) -> Emitted {
    let mut collector = Collector::of(items, build);
    collector.guards.is_member = true;
    let mut emitted =
        Emitted { files: Vec::from_iter(collector.file(items)), ..Emitted::default() };
    warn_of_hookless(items, build, &mut emitted);
    emitted
}

fn notice() -> String {
    format!(
        "{NOTICE} the layers. Edit permissions.yaml, hooks/ or subagents/ there, then run agent-ctx build."
    )
}

impl<'a> Collector<'a> {
    fn of(items: &'a Items, build: &BuildInfo<'_>) -> Self {
        let mut collector = Self::default();
        collector.add_rules(items, build);
        collector.add_hooks(&items.hooks, build);
        collector.add_subagents(items, build);
        collector
    }

    /// The guards file, if any engine calls the runner.
    fn file(self, items: &Items) -> Option<File> {
        let Self { guards, dispatches, origins } = self;
        dispatches.first()?;
        let servers = server_names(items, &guards);
        let guards = Guards { version: Guards::VERSION, notice: notice(), servers, ..guards };
        let spans = origins.into_iter().map(|origin| SourceSpan::made(0, origin)).collect();
        let commands: IndexSet<_> = guards.hooks.iter().map(|hook| hook.command.as_str()).collect();
        let runs = (!commands.is_empty()).then(|| Vec::from_iter(commands).join("; "));
        let content = Content::new(format!("{:#}\n", serde_json::json!(guards)));
        Some(File { runs, ..File::new(GUARDS_FILE.to_owned(), content, spans) })
    }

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
            ..Targeting::default()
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
