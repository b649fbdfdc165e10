//! Imports the parts of MCP servers, hooks and permission rules that engines have in common.

use serde_json::Value;

use super::{ItemKind, Keys, Reading, Setting, Translation, has_limit, take_text};
use crate::{
    base::{
        diagnostic::redact,
        text::{Named, name},
    },
    engines::{Slot, tools::Vocabulary, variables},
    model::{EVENTS, Hook, Matcher, Tool, Verdict},
};

/// The keys by which one engine or another switches a server off, or some of its tools.
const SERVER_LIMITS: [&str; 7] = [
    "disabled",
    "tools",
    "includeTools",
    "excludeTools",
    "disabledTools",
    "enabled_tools",
    "disabled_tools",
];

/// Reads the MCP servers below `key`. `prepare` renames a server's keys to those that most engines
/// use, and rewrites its variables as `${NAME}`.
pub(in crate::engines) fn servers(
    root: &Value,
    key: &str,
    prepare: fn(&mut Keys) -> Result<(), String>,
) -> Vec<Setting> {
    let read = |(name, value): (&String, &Value)| {
        let mut keys = value.as_object().cloned().unwrap_or_default();
        let reading = prepare(&mut keys).and_then(|()| server(name, keys));
        Setting { slot: Slot::key([key, name]), value: value.clone(), reading }
    };
    root[key].as_object().into_iter().flatten().map(read).collect()
}

fn server(name: &str, mut keys: Keys) -> Reading {
    let mut server = Translation::new(ItemKind::Server, name);
    let transport = take_text(&mut keys, "type");
    let url = keys.get("url").and_then(Value::as_str);
    let is_sse = match transport.as_deref() {
        None => url.is_some_and(|url| url.trim_end_matches('/').ends_with("/sse")),
        Some("sse") => true,
        Some("stdio" | "local" | "remote" | "http" | "streamable-http" | "streamableHttp") => false,
        Some(other) => {
            let transport = redact::outline(other);
            return Err(format!("agent-ctx does not support the transport `{transport}`"));
        }
    };
    let own: &[&str] =
        if url.is_some() { &["url", "headers"] } else { &["command", "args", "env"] };
    let is_empty = |value: &Value| {
        value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Keys::is_empty)
    };
    keys.retain(|key, value| {
        !(["args", "env", "headers"].contains(&key.as_str()) && is_empty(value))
    });
    for key in own {
        server.set(
            key,
            keys.shift_remove(*key).map(|mut value| {
                variables::rewrite_all(&mut value, &variables::braced);
                value
            }),
        );
    }
    server.set("transport", is_sse.then_some("sse"));
    server.is_own =
        has_limit(&keys, &SERVER_LIMITS) || keys.get("enabled").is_some_and(|is_on| is_on == false);
    Ok(Translation { block: keys, ..server })
}

/// The names and units that an engine uses for hooks.
pub(in crate::engines) struct Dialect<'a> {
    /// Maps one of the engine's events to the neutral event, and to whether a build would write
    /// that back under the same name.
    pub event: fn(&str) -> Option<(&'static str, bool)>,
    /// `None` if the engine uses the neutral tool names.
    pub tools: Option<&'a Vocabulary>,
    /// The keys that may hold the command. A build writes the first.
    pub command: &'a [&'a str],
    /// The key of the timeout, and how many of its units make a second.
    pub timeout: (&'a str, u64),
}

impl Dialect<'_> {
    pub const NEUTRAL: Self = Self {
        event: |own| EVENTS.iter().find(|event| **event == own).map(|&event| (event, true)),
        tools: None,
        command: &["command"],
        timeout: ("timeout", 1),
    };
}

/// Each element of each list in the map `value`, with the key of its list.
fn listed(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let lists = value.as_object().into_iter().flatten();
    lists.flat_map(|(key, list)| {
        list.as_array().into_iter().flatten().map(move |element| (key.as_str(), element))
    })
}

/// Reads the hooks of a file that groups its handlers by matcher.
pub(in crate::engines) fn grouped_hooks(root: &Value, dialect: &Dialect<'_>) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (event, group) in listed(&root["hooks"]) {
        let matcher = group["matcher"].as_str().filter(|matcher| !matcher.is_empty());
        let mut keys = group.as_object().into_iter().flat_map(Keys::keys);
        let other = keys.find(|key| !["matcher", "hooks"].contains(&key.as_str()));
        for handler in group["hooks"].as_array().into_iter().flatten() {
            let reading = match other {
                Some(key) => Err(format!("agent-ctx does not support `{key}` on a group of hooks")),
                None => hook(event, matcher, handler, dialect),
            };
            let slot = Slot::Hook(event.to_owned(), matcher.map(str::to_owned));
            settings.push(Setting { slot, value: handler.clone(), reading });
        }
    }
    settings
}

/// Reads the hooks of a file that lists its handlers without groups. An engine with such a file
/// also runs another engine's hooks, with a different input, so its own target only that engine.
pub(in crate::engines) fn flat_hooks(root: &Value, dialect: &Dialect<'_>) -> Vec<Setting> {
    let read = |(event, handler): (&str, &Value)| {
        let reading = hook(event, handler["matcher"].as_str(), handler, dialect);
        let reading = reading.map(|hook| Translation { is_own: true, ..hook });
        Setting { slot: Slot::element(["hooks", event]), value: handler.clone(), reading }
    };
    listed(&root["hooks"]).map(read).collect()
}

fn hook(own_event: &str, matcher: Option<&str>, handler: &Value, dialect: &Dialect<'_>) -> Reading {
    let mut keys = handler.as_object().cloned().unwrap_or_default();
    keys.shift_remove("matcher");
    let (event, is_same) = (dialect.event)(own_event)
        .ok_or_else(|| format!("agent-ctx has no hook event that matches `{own_event}`"))?;
    let is_command = take_text(&mut keys, "type").is_none_or(|kind| kind == "command");
    let command = match dialect.command.iter().find_map(|key| keys.get(*key)?.as_str()) {
        Some(command) if is_command => command.to_owned(),
        _ => return Err("agent-ctx supports only hooks that run a shell command".to_owned()),
    };
    if command.contains("{{engine}}") {
        return Err("a build would fill in the `{{engine}}` in its command".to_owned());
    }
    let generated_key = dialect.command[0];
    keys.shift_remove(generated_key);

    let mut hook = Translation::new(ItemKind::Hook, hook_name(event, &command));
    hook.set("event", event);
    if !is_same {
        keys.insert("event".to_owned(), own_event.into());
    }
    match (matcher.filter(|matcher| !matcher.is_empty()), dialect.tools) {
        (matcher, None) => hook.set("matcher", matcher),
        (None | Some("*" | ".*"), _) => {}
        (Some(matcher), Some(tools)) => {
            let names: Vec<_> = matcher.split('|').collect();
            let is_about_tools = Hook::is_about_tools(event);
            let neutral = if is_about_tools { tools.neutral(&names) } else { None };
            hook.is_own = is_about_tools && neutral.is_none();
            hook.set(
                "matcher",
                neutral.as_ref().map_or(matcher.to_owned(), |(neutral, _)| neutral.join("|")),
            );
            if neutral.is_none_or(|(_, is_exact)| !is_exact) {
                keys.insert("matcher".to_owned(), matcher.into());
            }
        }
    }
    hook.set("command", command);
    // A condition such as `Bash(git push *)` is a matcher with a scope, which every engine gets.
    let condition = keys.get("if").and_then(Value::as_str).map(Matcher::parse).unwrap_or_default();
    if let (None, [rule]) = (&condition.names, condition.scoped.as_slice())
        && dialect.tools.is_none()
        && matcher == Some(rule.name())
    {
        hook.set("matcher", rule.as_str());
        keys.insert("matcher".to_owned(), rule.name().into());
    }
    // Another engine would ignore the hook's condition or arguments, and so run something else.
    let is_scoped = hook.fields.get("matcher").is_some_and(|it| Some(it) == keys.get("if"));
    hook.is_own |= keys.get("shell").is_some_and(|shell| shell != "bash");
    hook.is_own |= has_limit(&keys, if is_scoped { &["args"] } else { &["if", "args"] });

    let (key, per_second) = dialect.timeout;
    let written = keys.get(key).and_then(Value::as_u64);
    let seconds = written.map(|units| units.div_ceil(per_second));
    let seconds = seconds.filter(|seconds| (1..=u64::from(Hook::MAX_TIMEOUT)).contains(seconds));
    hook.set("timeout", seconds);
    keys.retain(|other, _| {
        other != key || seconds.is_none_or(|seconds| Some(seconds * per_second) != written)
    });
    Ok(Translation { block: keys, ..hook })
}

/// A name for a hook: its event, then its script or else its program, as in `stop-run-tests`.
fn hook_name(event: &str, command: &str) -> String {
    let spaced: String = event
        .chars()
        .flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c]))
        .collect();
    // An assignment such as `TOKEN=x` may hold a secret, so the name never comes from one.
    let words =
        command.split_whitespace().filter(|word| !word.contains('=') && !word.contains("/dev/"));
    let mut words = words.map(|word| word.trim_matches(['"', '\'']));
    let program =
        words.clone().find(|word| word.contains('/')).or_else(|| words.next()).unwrap_or_default();
    let stem: String = name::leaf(program).chars().take_while(|&c| c != '.').take(40).collect();
    name::slug(&format!("{spaced} {stem}"))
}

/// Reads the permission rules in the lists below `key`. `verdict` translates the name of a list,
/// and `tool` translates one element.
pub(in crate::engines) fn rules(
    root: &Value,
    key: &str,
    verdict: fn(&str) -> Option<Verdict>,
    tool: fn(&str) -> Option<String>,
) -> Vec<Setting> {
    let read = |(list, value): (&str, &Value)| {
        let reading = Translation::rule(verdict(list)?, value.as_str().and_then(tool));
        Some(Setting { slot: Slot::element([key, list]), value: value.clone(), reading })
    };
    listed(&root[key]).filter_map(read).collect()
}

impl Translation {
    pub(in crate::engines) fn rule(verdict: Verdict, tool: Option<String>) -> Reading {
        let tool = tool
            .filter(|tool| Tool::new(tool).is_rule())
            .ok_or("agent-ctx has no permission rule with exactly this meaning")?;
        let mut rule = Self::new(ItemKind::Rule, format!("{} {tool}", verdict.name()));
        rule.set(verdict.name(), tool);
        Ok(rule)
    }
}
