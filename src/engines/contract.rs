//! What an engine sends to a hook, and what it accepts back. Each engine's module describes its own
//! contract, and this translates between that and Claude Code's.

use serde_json::{Map, Value, json};

use super::patch;
use crate::model::{Hook, Tool, Verdict};

pub(crate) type Fields = Map<String, Value>;

/// The name that a [`ToolForm`] gives to a tool that applies a patch. Its text is under `command`.
pub(crate) const PATCH: &str = "apply_patch";

#[derive(Debug)]
pub(crate) struct HookContract {
    /// Each event that the runner is registered for: Claude Code's name, then the engine's.
    pub events: &'static [(&'static str, &'static str)],
    pub tools: &'static [ToolForm],
    /// In the name of an MCP tool: what goes before the server, and between that and the tool.
    /// The second is empty if the name does not tell the server.
    pub mcp: (&'static str, &'static str),
    /// The tools that the engine runs without asking a hook.
    pub unhooked: &'static [&'static str],
    /// Moves the top-level keys of an input to where Claude Code has them.
    pub normalize: fn(&mut Fields),
    /// Writes a reply to an event, which has Claude Code's name.
    pub respond: fn(&str, &Reply) -> Response,
    /// The command that calls the runner, and more keys for its entry. It is given the line that
    /// starts the launcher from the top of the place, and the line for a shell that is not POSIX.
    pub start: fn(&str, &str) -> (String, Fields),
    /// The key of a hook's timeout, and how many of its units make a second.
    pub timeout: (&'static str, u32),
    /// Another engine's file whose hooks it runs too, and a variable that only it sets for them.
    pub borrows_hooks: Option<(&'static str, &'static str)>,
    pub asking: Asking,
    pub features: &'static [Feature],
}

/// How an engine can be made to ask a person.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Asking {
    Never,
    /// Only through a rule in its own settings, which hold the rules that this function accepts.
    ByRule(fn(&Tool) -> bool),
    ByHook,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    /// Its own behaviour is the meaning of a source, so its settings enforce rules exactly.
    Reference,
    /// It has no tool for reading, and uses `cat` and the like.
    ReadsThroughShell,
    /// An input has `agent_type` if a subagent makes the call.
    NamesSubagent,
    /// A reply can change the arguments of a call.
    UpdatesInput,
}

/// One tool of an engine, as a hook's input shows it.
#[derive(Debug)]
pub(crate) struct ToolForm {
    pub own: &'static str,
    /// Claude Code's name for it.
    pub neutral: &'static str,
    /// Each argument that Claude Code names differently: the engine's name, then Claude Code's.
    pub arguments: &'static [(&'static str, &'static str)],
}

pub(super) const fn tool(
    own: &'static str,
    neutral: &'static str,
    arguments: &'static [(&'static str, &'static str)],
) -> ToolForm {
    ToolForm { own, neutral, arguments }
}

/// A tool call in Claude Code's terms.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Call {
    pub tool: String,
    pub input: Fields,
}

impl Call {
    pub fn text(&self, argument: &str) -> Option<&str> {
        self.input.get(argument)?.as_str()
    }
}

/// An input in Claude Code's terms.
#[derive(Debug)]
pub(crate) struct Event {
    /// Everything but the tool's name and arguments.
    pub fields: Fields,
    /// A patch is one call for each file. Any other tool is one call, and other events have none.
    pub calls: Vec<Call>,
    /// The engine's name for the tool.
    own_tool: String,
}

/// What the rules and the hooks say to an event.
#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Reply {
    /// After a tool, `Deny` sends `reason` to the model. At the end of a turn, it goes on working.
    pub verdict: Option<Verdict>,
    pub reason: String,
    /// Text for the model.
    pub context: String,
    /// Text for the person.
    pub message: String,
    /// New arguments for the tool.
    pub updated_input: Option<Fields>,
    /// Why the agent must stop altogether.
    pub stop_reason: Option<String>,
}

/// What the runner prints, and its exit code.
#[derive(Debug, Default)]
pub(crate) struct Response {
    pub stdout: String,
    pub stderr: String,
    pub code: u8,
}

impl HookContract {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The engine's name for an event, if the runner is registered for it.
    pub fn event(&self, neutral: &str) -> Option<&'static str> {
        self.events.iter().find(|(name, _)| *name == neutral).map(|&(_, own)| own)
    }

    /// Whether the runner sees every call of `tool`, and can tell it from others.
    pub fn can_judge(&self, tool: &Tool) -> bool {
        !self.unhooked.contains(&tool.name()) && (tool.mcp().is_none() || !self.mcp.1.is_empty())
    }

    /// Translates the `input` of `event`. `servers` are the names of known MCP servers.
    pub fn read(&self, event: &str, input: Value, servers: &[String]) -> Result<Event, String> {
        let Value::Object(mut fields) = input else { return Err("it is not an object".to_owned()) };
        (self.normalize)(&mut fields);
        fields.insert("hook_event_name".to_owned(), event.into());
        if !Hook::is_about_tools(event) {
            return Ok(Event { fields, calls: Vec::new(), own_tool: String::new() });
        }

        let Some(Value::String(own_tool)) = fields.shift_remove("tool_name") else {
            return Err("it names no tool".to_owned());
        };
        let mut input = match fields.shift_remove("tool_input") {
            Some(Value::Object(input)) => input,
            None | Some(Value::Null) => Fields::new(),
            Some(other) => Fields::from_iter([("input".to_owned(), other)]),
        };
        let form = self.tools.iter().find(|form| form.own == own_tool);
        for (own, neutral) in form.iter().flat_map(|form| form.arguments) {
            rename(&mut input, own, neutral);
        }
        if form.is_none()
            && let Some(names) = self.mcp_names(&own_tool, servers)
        {
            let calls = names.into_iter().map(|tool| Call { tool, input: input.clone() }).collect();
            return Ok(Event { fields, calls, own_tool });
        }
        let call = Call { tool: form.map_or(&*own_tool, |form| form.neutral).to_owned(), input };
        let required = match call.tool.as_str() {
            "Bash" | PATCH => Some("command"),
            "Read" | "Write" | "Edit" => Some("file_path"),
            _ => None,
        };
        if let Some(argument) = required.filter(|argument| call.text(argument).is_none()) {
            return Err(format!("the call of `{own_tool}` has no `{argument}`"));
        }
        let calls = match call.text("command") {
            Some(text) if call.tool == PATCH => patch::calls(text)?,
            _ => vec![call],
        };
        Ok(Event { fields, calls, own_tool })
    }

    /// `mcp__prod-db__query` for the engine's `prod_db_query`, if `prod-db` is among `servers`.
    /// A name that does not tell the server stands for that tool of every server.
    fn mcp_names(&self, own: &str, servers: &[String]) -> Option<Vec<String>> {
        let (prefix, separator) = self.mcp;
        let name = own.strip_prefix(prefix)?;
        if separator.is_empty() {
            let servers =
                servers.iter().map(String::as_str).chain(servers.is_empty().then_some("unknown"));
            return Some(servers.map(|server| format!("mcp__{server}__{name}")).collect());
        }
        let known = servers.iter().filter_map(|server| {
            let (start, rest) = name.split_at_checked(server.len())?;
            let tool = rest.strip_prefix(separator)?;
            (Tool::mcp_key(start) == Tool::mcp_key(server)).then_some((server.as_str(), tool))
        });
        let longest = known.max_by_key(|(server, _)| server.len());
        let (server, tool) = longest.or_else(|| name.split_once(separator))?;
        Some(vec![format!("mcp__{server}__{tool}")])
    }

    /// A hook's new `arguments` under the engine's names. `None` if the engine cannot take them.
    pub fn own_arguments(&self, event: &Event, mut arguments: Fields) -> Option<Fields> {
        let form = self.tools.iter().find(|form| form.own == event.own_tool);
        if !self.has(Feature::UpdatesInput) || form.is_some_and(|form| form.neutral == PATCH) {
            return None;
        }
        for (own, neutral) in form.iter().flat_map(|form| form.arguments) {
            rename(&mut arguments, neutral, own);
        }
        Some(arguments)
    }
}

/// Moves the value of `from` to `to`, if there is one.
pub(super) fn rename(fields: &mut Fields, from: &str, to: &str) {
    if let Some(value) = fields.shift_remove(from) {
        fields.insert(to.to_owned(), value);
    }
}

/// Gives a tool's result the shape that it has in Claude Code, where its text is under `stdout`.
pub(super) fn set_result(fields: &mut Fields, text: Option<Value>) {
    if let Some(text) = text {
        fields.insert("tool_response".to_owned(), json!({ "stdout": text, "stderr": "" }));
    }
}

impl Reply {
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { verdict: Some(Verdict::Deny), reason: reason.into(), ..Self::default() }
    }

    pub fn is_denied(&self) -> bool {
        self.verdict == Some(Verdict::Deny)
    }

    /// The text for the model. After a tool it includes a hook's objection, because some engines
    /// would put a `reason` in the place of the tool's result.
    pub fn context_at(&self, event: &str) -> Option<String> {
        let objection = if event == "PostToolUse" && self.is_denied() { &*self.reason } else { "" };
        let parts: Vec<_> =
            [objection, &self.context].into_iter().filter(|part| !part.is_empty()).collect();
        (!parts.is_empty()).then(|| parts.join("\n"))
    }

    /// Whether `event` is a prompt or the end of a turn, and is refused.
    pub fn blocks_turn(&self, event: &str) -> bool {
        self.is_denied() && matches!(event, "UserPromptSubmit" | "Stop" | "SubagentStop")
    }

    /// The reply in Claude Code's form, which several engines share. `own_event` is the engine's
    /// name for `event`, and `specific` has the engine's own keys for `hookSpecificOutput`.
    pub fn in_common_form(&self, event: &str, own_event: &str, mut specific: Fields) -> Response {
        if event == Hook::BEFORE_TOOL && self.is_denied() {
            return Response { stderr: self.reason.clone(), code: 2, ..Response::default() };
        }
        let mut output = Fields::new();
        if self.blocks_turn(event) {
            output.insert("decision".to_owned(), "block".into());
            output.insert("reason".to_owned(), self.reason.as_str().into());
        }
        if let Some(reason) = &self.stop_reason {
            output.insert("continue".to_owned(), false.into());
            output.insert("stopReason".to_owned(), reason.as_str().into());
        }
        if !self.message.is_empty() {
            output.insert("systemMessage".to_owned(), self.message.as_str().into());
        }
        specific
            .extend(self.context_at(event).map(|it| ("additionalContext".to_owned(), it.into())));
        if !specific.is_empty() {
            specific.shift_insert(0, "hookEventName".to_owned(), own_event.into());
            output.insert("hookSpecificOutput".to_owned(), specific.into());
        }
        Response::json(output)
    }
}

impl Response {
    /// Prints `output` unless it is empty, and exits 0.
    pub fn json(output: Fields) -> Self {
        let stdout =
            if output.is_empty() { String::new() } else { Value::from(output).to_string() };
        Self { stdout, ..Self::default() }
    }
}
