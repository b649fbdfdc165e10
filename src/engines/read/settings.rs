//! Servers, hooks and permission rules, as far as engines agree on them.

use serde_json::Value;

use super::{Keys, Reading, Setting, Sort, Translation, has_limit, take_text};
use crate::{
    base::{
        diagnostic::redact,
        text::{Named, name},
    },
    engines::{Slot, tools::Vocabulary, variables},
    model::{EVENTS, Hook, Tool, Verdict},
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

/// The servers below `key`. `prepare` gives one the keys that most engines use, and variables their
/// neutral form.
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
    let mut server = Translation::new(Sort::Server, name);
    let transport = take_text(&mut keys, "type");
    let url = keys.get("url").and_then(Value::as_str);
    let is_sse = match transport.as_deref() {
        None => url.is_some_and(|url| url.trim_end_matches('/').ends_with("/sse")),
        Some("sse") => true,
        Some("stdio" | "local" | "remote" | "http" | "streamable-http" | "streamableHttp") => false,
        Some(other) => {
            return Err(format!("a layer has no transport `{}`", redact::outline(other)));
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

/// How an engine words a hook.
pub(in crate::engines) struct Dialect<'a> {
    /// The neutral event of one of its own, and whether a build would spell it the same way.
    pub event: fn(&str) -> Option<(&'static str, bool)>,
    /// `None` if it uses the neutral names.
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

/// The hooks of a file that groups its handlers by matcher.
pub(in crate::engines) fn grouped_hooks(root: &Value, dialect: &Dialect<'_>) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (event, group) in listed(&root["hooks"]) {
        let matcher = group["matcher"].as_str().filter(|matcher| !matcher.is_empty());
        let mut keys = group.as_object().into_iter().flat_map(Keys::keys);
        let other = keys.find(|key| !["matcher", "hooks"].contains(&key.as_str()));
        for handler in group["hooks"].as_array().into_iter().flatten() {
            let reading = match other {
                Some(key) => Err(format!("its group has `{key}`, which a layer's hook cannot say")),
                None => hook(event, matcher, handler, dialect),
            };
            let slot = Slot::Hook(event.to_owned(), matcher.map(str::to_owned));
            settings.push(Setting { slot, value: handler.clone(), reading });
        }
    }
    settings
}

/// The hooks of a file that lists its handlers bare. An engine with such a file also runs those of
/// another engine, with another input, so its own are not shared.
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
        .ok_or_else(|| format!("a layer has no event like `{own_event}`"))?;
    let is_command = take_text(&mut keys, "type").is_none_or(|kind| kind == "command");
    let command =
        dialect.command.iter().find_map(|key| keys.get(*key)?.as_str()).filter(|_| is_command);
    let command = command.ok_or("it runs no shell command, and a layer's hook is one")?.to_owned();
    if command.contains("{{engine}}") {
        return Err("a build would fill in the `{{engine}}` in its command".to_owned());
    }
    keys.shift_remove(dialect.command[0]);

    let mut hook = Translation::new(Sort::Hook, hook_name(event, &command));
    hook.set("event", event);
    keys.extend((!is_same).then(|| ("event".to_owned(), own_event.into())));
    match (matcher.filter(|matcher| !matcher.is_empty()), dialect.tools) {
        (matcher, None) => hook.set("matcher", matcher),
        (None | Some("*" | ".*"), _) => {}
        (Some(matcher), Some(tools)) => {
            let names: Vec<_> = matcher.split('|').collect();
            let neutral = tools.neutral(&names).filter(|_| Hook::is_about_tools(event));
            hook.is_own = neutral.is_none() && Hook::is_about_tools(event);
            hook.set(
                "matcher",
                neutral.as_ref().map_or(matcher.to_owned(), |(neutral, _)| neutral.join("|")),
            );
            keys.extend(
                neutral
                    .is_none_or(|(_, is_exact)| !is_exact)
                    .then(|| ("matcher".to_owned(), matcher.into())),
            );
        }
    }
    hook.set("command", command);
    // Without its condition or its arguments, another engine would run something else.
    hook.is_own |= has_limit(&keys, &["if", "args"]);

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

/// The event, then the script or else the program, as in `stop-run-tests`.
fn hook_name(event: &str, command: &str) -> String {
    let spaced: String = event
        .chars()
        .flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c]))
        .collect();
    // An assignment may hold a secret, so no name comes from one.
    let words = command.split_whitespace().filter(|word| !word.contains('='));
    let mut words = words.map(|word| word.trim_matches(['"', '\'']));
    let program =
        words.clone().find(|word| word.contains('/')).or_else(|| words.next()).unwrap_or_default();
    let stem: String = name::leaf(program).chars().take_while(|&c| c != '.').take(40).collect();
    name::slug(&format!("{spaced} {stem}"))
}

/// The rules in the lists below `key`. `verdict` names what a list means, and `tool` an element.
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
            .ok_or("a layer has no rule that says exactly this")?;
        let mut rule = Self::new(Sort::Rule, format!("{} {tool}", verdict.name()));
        rule.set(verdict.name(), tool);
        Ok(rule)
    }
}
