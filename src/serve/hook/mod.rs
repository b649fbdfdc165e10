//! The runner behind `agent-ctx hook`, which gives rules and hooks the meaning that they have in
//! Claude Code.
//!
//! An engine calls it once for each event. It reads the guards file that a build wrote, and never a
//! layer, the cache, git or the network. Whatever it cannot read blocks a tool call.

mod action;
mod files;
mod output;
mod paths;
mod process;
mod rules;
mod search;
mod shell;

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use serde::Deserialize;
use serde_json::Value;

use action::Action;
use paths::Folders;
use rules::Judge;

use crate::{
    base::disk,
    engines::{
        Target,
        contract::{Asking, Call, Event, Feature, Fields, HookContract, Reply, Response},
    },
    model::{Guards, Hook, Matcher, TranslatedHook, Verdict, paths::GUARDS_FILE},
};

/// The largest input. A call that writes a file holds all of that file.
pub(crate) const MAX_INPUT_BYTES: u64 = 64 << 20;
/// How many hooks run at once, which a patch of many files could otherwise make thousands.
const MAX_PROCESSES: usize = 16;

/// The guards of one place, for one engine.
pub(crate) struct Runner {
    contract: &'static HookContract,
    guards: Guards,
    root: PathBuf,
    home: Option<PathBuf>,
}

impl Runner {
    /// The runner of each place at or above `start` in its repository, nearest first.
    fn enclosing(target: Target, start: &Path, home: Option<&Path>) -> Result<Vec<Self>, String> {
        let mut runners = Vec::new();
        for root in disk::real_path(start).map_err(|error| error.to_string())?.ancestors() {
            if let Some(guards) = read_guards(root)?.filter(|guards| !guards.is_member) {
                runners.push(Self::new(target, guards, root.to_owned(), home.map(Path::to_owned))?);
            }
            if !runners.is_empty() && disk::is_git_root(root) {
                break;
            }
        }
        Ok(runners)
    }

    /// The runner of each member in which the agent that sent `input` works.
    fn of_members(&self, target: Target, input: &[u8]) -> Result<Vec<Self>, String> {
        #[derive(Deserialize)]
        struct Input {
            cwd: Option<PathBuf>,
        }
        if self.guards.members.is_empty() {
            return Ok(Vec::new());
        }
        let current = serde_json::from_slice::<Input>(input).ok().and_then(|input| input.cwd);
        let current = disk::real_path(&current.unwrap_or_else(|| ".".into())).unwrap_or_default();
        let folders = self.guards.members.iter().map(|folder| self.root.join(folder));
        let runner = |root: PathBuf| {
            let guards = read_guards(&root)?
                .ok_or(format!("a member has no `{GUARDS_FILE}`. Run `agent-ctx build`"))?;
            let servers = [&self.guards.servers[..], &guards.servers].concat();
            Self::new(target, Guards { servers, ..guards }, root, self.home.clone())
        };
        folders.filter(|folder| current.starts_with(folder)).map(runner).collect()
    }

    pub fn new(
        target: Target,
        mut guards: Guards,
        root: PathBuf,
        home: Option<PathBuf>,
    ) -> Result<Self, String> {
        if guards.version != Guards::VERSION {
            return Err(format!("`{GUARDS_FILE}` is from another release. Upgrade agent-ctx"));
        }
        let contract = target.hooks.ok_or(format!("{target} has no hooks"))?;
        guards.retain_for(target.name);
        Ok(Self { contract, guards, root, home })
    }

    /// The reply to `input`, which the engine sent for `event`. The error says why there is none.
    pub fn answer(&self, event: &str, input: &[u8]) -> Result<Reply, String> {
        let unreadable = |why: String| format!("the engine's input cannot be read, as {why}");
        let own: Value = serde_json::from_slice(input)
            .map_err(|error| unreadable(format!("it is not JSON ({error})")))?;
        let mut read =
            self.contract.read(event, own.clone(), &self.guards.servers).map_err(unreadable)?;
        read.fields.insert("engine_input".to_owned(), own);
        let current = read.fields.get("cwd").and_then(Value::as_str).unwrap_or_default();
        let folders = Folders {
            current: self.root.join(current),
            root: self.root.clone(),
            home: self.home.clone(),
        };
        read.fields.entry("cwd").or_insert_with(|| self.root.to_string_lossy().into());
        for call in &mut read.calls {
            // Claude Code's paths are absolute, and hooks rely on that.
            if let Some(Value::String(path)) = call.input.get_mut("file_path") {
                *path = folders.resolve(&folders.current, path).to_string_lossy().into_owned();
            }
        }

        let actions = read.calls.iter().map(|call| Action::new(call, &folders));
        let actions = actions.collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
        if event != Hook::BEFORE_TOOL {
            return Ok(self.run_hooks(event, &read, &actions));
        }
        let subagent = read.fields.get("agent_type").and_then(Value::as_str);
        let judge =
            Judge { guards: &self.guards, contract: self.contract, folders: &folders, subagent };
        let mut reply = Reply::default();
        for objection in actions.iter().filter_map(|action| judge.judge(action)) {
            reply.add(objection);
        }
        if !reply.is_denied() {
            reply.add(self.run_hooks(event, &read, &actions));
        }
        if let (Some(input), Some(call)) = (reply.updated_input.take(), read.calls.first()) {
            let updated = Call { tool: call.tool.clone(), input };
            reply.add(judge.judge(&Action::new(&updated, &folders)?).unwrap_or_default());
            reply.add(self.with_new_arguments(&read, updated.input));
        }
        Ok(self.for_engine(reply))
    }

    /// A hook may have rewritten a call to make it safe, so the call must not run as it was.
    fn with_new_arguments(&self, event: &Event, arguments: Fields) -> Reply {
        match self.contract.own_arguments(event, arguments.clone()) {
            Some(own) => Reply { updated_input: Some(own), ..Reply::default() },
            None => Reply::deny(format!(
                "A hook changes this call, and this engine cannot apply that. Call it with {}",
                Value::from(arguments)
            )),
        }
    }

    /// Turns a question into a refusal if the engine cannot ask.
    fn for_engine(&self, reply: Reply) -> Reply {
        if reply.verdict == Some(Verdict::Ask) && !matches!(self.contract.asking, Asking::ByHook) {
            return Reply::deny(format!(
                "{} It needs approval, which this engine cannot ask for, so a person must do it.",
                reply.reason
            ));
        }
        reply
    }

    fn run_hooks(&self, event: &str, read: &Event, actions: &[Action<'_>]) -> Reply {
        let hooks = self.guards.hooks.iter().filter(|hook| hook.event == event);
        let runs: Vec<_> = hooks
            .flat_map(|hook| self.inputs(hook, read, actions).into_iter().map(move |it| (hook, it)))
            .collect();
        let run = |(hook, input): &(&TranslatedHook, Value)| {
            output::reply(hook, process::run(hook, &self.root, &input.to_string()))
        };
        let mut reply = Reply::default();
        for batch in runs.chunks(MAX_PROCESSES) {
            thread::scope(|scope| {
                let threads: Vec<_> = batch.iter().map(|it| scope.spawn(move || run(it))).collect();
                for thread in threads {
                    reply.add(
                        thread.join().unwrap_or_else(|_| Reply::deny("A hook could not be run.")),
                    );
                }
            });
        }
        reply
    }

    /// One input for each time that `hook` must run.
    fn inputs(&self, hook: &TranslatedHook, event: &Event, actions: &[Action<'_>]) -> Vec<Value> {
        let matcher = hook.matcher.as_deref().map(Matcher::parse);
        if !Hook::is_about_tools(&hook.event) {
            let cause =
                Hook::cause_key(&hook.event).and_then(|key| event.fields.get(key)?.as_str());
            let is_wanted = matcher.zip(cause).is_none_or(|(it, cause)| it.matches_name(cause));
            return if is_wanted { vec![event.fields.clone().into()] } else { Vec::new() };
        }
        let input = |call: &Call| {
            let mut fields = event.fields.clone();
            fields.insert("tool_name".to_owned(), call.tool.as_str().into());
            fields.insert("tool_input".to_owned(), call.input.clone().into());
            Value::from(fields)
        };
        let mut inputs = Vec::new();
        for action in actions {
            match &matcher {
                Some(matcher) if !is_matched(matcher, action) => {
                    inputs.extend(self.reads_in(action, matcher).iter().map(input));
                }
                _ => inputs.push(input(action.call)),
            }
        }
        inputs
    }

    /// The `Read` calls that a shell line stands for and that `matcher` wants, in an engine that has
    /// no such tool.
    fn reads_in(&self, action: &Action<'_>, matcher: &Matcher) -> Vec<Call> {
        if !self.contract.has(Feature::ReadsThroughShell) {
            return Vec::new();
        }
        let read = |path: PathBuf| {
            let input =
                Fields::from_iter([("file_path".to_owned(), path.to_string_lossy().into())]);
            Call { tool: "Read".to_owned(), input }
        };
        let is_wanted = |call: &Call| {
            Action::new(call, action.folders).is_ok_and(|read| is_matched(matcher, &read))
        };
        action.printed_files().into_iter().map(read).filter(is_wanted).collect()
    }
}

/// The guards of the place or the member at `root`, if it has any.
fn read_guards(root: &Path) -> Result<Option<Guards>, String> {
    let damaged =
        |error: String| format!("`{GUARDS_FILE}` cannot be read ({error}). Run `agent-ctx build`");
    let saved =
        disk::if_exists(fs::read(root.join(GUARDS_FILE))).map_err(|it| damaged(it.to_string()))?;
    saved
        .map(|bytes| serde_json::from_slice(&bytes).map_err(|it| damaged(it.to_string())))
        .transpose()
}

fn is_matched(matcher: &Matcher, action: &Action<'_>) -> bool {
    let tool = &action.call.tool;
    // Some engines write `_` for each `-` in the name of an MCP tool.
    let hyphenated =
        tool.rsplit_once("__").map(|(server, it)| format!("{server}__{}", it.replace('_', "-")));
    matcher.matches_name(tool)
        || hyphenated.is_some_and(|name| matcher.matches_name(&name))
        || (tool == "Agent" && matcher.matches_name("Task"))
        || matcher.scoped.iter().any(|rule| rule.names(tool) && action.is_covered_by(rule))
}

/// The reply to an event of `target` in the folder `start`. A tool call must also pass the guards of
/// each place that encloses the nearest one.
pub(crate) fn answer(
    target: Target,
    (start, home): (&Path, Option<&Path>),
    event: &str,
    input: &[u8],
) -> Result<Reply, String> {
    let runners = Runner::enclosing(target, start, home)?;
    let (nearest, outer) = runners
        .split_first()
        .ok_or(format!("there is no `{GUARDS_FILE}`. Run `agent-ctx build`"))?;
    let mut reply = nearest.answer(event, input)?;
    for member in nearest.of_members(target, input)? {
        reply.add(member.answer(event, input)?);
    }
    if event == Hook::BEFORE_TOOL {
        for runner in outer {
            reply.add(runner.answer(event, input)?);
        }
    }
    Ok(reply)
}

/// What to print for the `outcome` of an event. Without a reply, a tool call is blocked.
pub(crate) fn respond(
    contract: &HookContract,
    event: &str,
    outcome: Result<Reply, String>,
) -> Response {
    let reply = outcome.unwrap_or_else(|why| match event {
        Hook::BEFORE_TOOL => Reply::deny(format!("agent-ctx blocked this call: {why}.")),
        _ => Reply { message: format!("agent-ctx ran no hook: {why}."), ..Reply::default() },
    });
    (contract.respond)(event, &reply)
}
