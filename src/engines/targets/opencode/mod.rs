//! opencode. Its hooks are plugins, and in its permissions the last rule that matches wins.

mod hooks;

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::{
    base::{
        diagnostic::{Code, quoted},
        text::Named,
    },
    engines::{
        SharedFile, Slot, Syntax,
        engine::{ContextSupport, Engine, Envelope, Imports, Profile, SkillSupport},
        output::Output,
        read::{self, Input, ItemKind, Page, Reading, Setting, Translation},
        rules::Rule,
        shapes::{fields, map_if_any, session_context},
        tools::Vocabulary,
        variables,
    },
    model::{Command, Hook, Item, Server, Subagent, Tool, Verdict},
};

const AGENTS: &str = ".opencode/agents";
const COMMANDS: &str = ".opencode/commands";
const SKILLS: &str = ".opencode/skills";
const PLUGINS: &str = ".opencode/plugins";
const PERMISSION: &str = "permission";

/// The plugin that runs one command hook.
const PLUGIN: &str = include_str!("plugin.ts");

static CONFIG: SharedFile = SharedFile {
    ordered: Some(PERMISSION),
    ..SharedFile::new("opencode.json", Syntax::Jsonc, &["mcp", PERMISSION])
};

/// opencode merges this file with [`CONFIG`].
static COMMENTED_CONFIG: SharedFile = SharedFile::new("opencode.jsonc", Syntax::Jsonc, &[]);

static PROFILE: Profile = Profile {
    name: "opencode",
    title: "OpenCode",
    is_default: false,
    context: ContextSupport::new("AGENTS.md", Imports::None),
    skills: SkillSupport {
        own: Some(SKILLS),
        merges_copies: true,
        nests: true,
        ..SkillSupport::COMMON
    },
    folders: &[(AGENTS, ".md"), (COMMANDS, ".md"), (PLUGINS, ".ts")],
    shared: &[&CONFIG],
    inputs: &[
        Input::skills(SKILLS),
        Input::pages(COMMANDS, ".md", read_command),
        Input::pages(".opencode/command", ".md", read_command),
        Input::pages(AGENTS, ".md", read_subagent),
        Input::pages(".opencode/agent", ".md", read_subagent),
        Input::shared(&CONFIG, read_config),
        Input::shared(&COMMENTED_CONFIG, read_servers).staying(),
    ],
    borrows: &[".claude/skills"],
    approvals: &[],
    envelope: Some(Envelope { wrap: session_context, max_bytes: 60_000, variable: None }),
    hooks: Some(&hooks::CONTRACT),
    mcp_client: Some(("opencode", 49_000)),
    emulated: &["hook"],
    probed: Some("1.19.5"),
};

const TOOLS: Vocabulary = Vocabulary {
    built_in: &[
        ("Bash", &["bash"]),
        ("Read", &["read"]),
        ("Write", &["write", "apply_patch"]),
        ("Edit", &["edit", "apply_patch"]),
        ("MultiEdit", &["edit"]),
        ("Grep", &["grep"]),
        ("Glob", &["glob"]),
        ("WebFetch", &["webfetch"]),
        ("WebSearch", &["websearch"]),
        ("Skill", &["skill"]),
        ("Agent", &["task"]),
        ("Task", &["task"]),
        ("TodoWrite", &["todowrite"]),
    ],
    mcp: ("", "_"),
};

pub(super) struct Opencode;

impl Engine for Opencode {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn command(&self, command: &Item<Command>, out: &mut Output<'_>) {
        out.warn_of_command_limits(command, false);
        if !command.targeting.is_only_for(PROFILE.name)
            && let Some(position) = command.positional()
        {
            let problem = format!(
                "replaces `{position}` in {command} with an argument, and counts those from 1, not from 0"
            );
            out.warn(
                Code::UnsupportedVariable,
                &problem,
                "use `$ARGUMENTS`, and write an amount of money without the sign",
            );
        }
        let fields = out.with_strict_block(
            fields([("description", command.summary().into())]),
            &["description", "agent", "model", "subtask"],
        );
        out.page_of(
            format!("{COMMANDS}/{}.md", command.name),
            &fields,
            &command.body.text,
            &command.body,
        );
    }

    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>) {
        let fields = fields([
            ("description", subagent.description.as_str().into()),
            ("mode", "subagent".into()),
            ("model", out.model(subagent, |model| model.contains('/')).into()),
            (PERMISSION, Some(limits(subagent, out)).filter(|limits| !limits.is_empty()).into()),
        ]);
        // A `tools` key in another engine's format would keep opencode from starting at all.
        let fields = out.with_strict_block(
            fields,
            &[
                "description",
                "mode",
                "model",
                "temperature",
                "top_p",
                "steps",
                "hidden",
                "disable",
                "color",
                PERMISSION,
            ],
        );
        out.page(format!("{AGENTS}/{}.md", subagent.name), &fields, &subagent.prompt);
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        out.warn_of_defaults(server);
        let write =
            |text: &str| variables::rewrite(text, |variable| format!("{{env:{}}}", variable.name));
        let fields = match &server.spec {
            Server::Local { command, args, env } => fields([
                ("type", "local".into()),
                ("command", [command].into_iter().chain(args).map(|word| write(word)).collect()),
                ("environment", map_if_any(env, write)),
            ]),
            Server::Remote { url, headers, .. } => fields([
                ("type", "remote".into()),
                ("url", write(url).into()),
                ("headers", map_if_any(headers, write)),
            ]),
        };
        let fields = out.with_strict_block(
            fields,
            &["command", "environment", "url", "headers", "enabled", "timeout", "oauth"],
        );
        out.entry(&CONFIG, Slot::key(["mcp", &server.name]), fields);
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        let Some((event, matcher)) = out.flat_hook(hook, hooks::CONTRACT.events, &TOOLS) else {
            return;
        };
        let data = fields([
            ("event", event.into()),
            ("matcher", matcher.into()),
            ("command", out.hook_command(hook).into()),
            ("timeout", hook.timeout.into()),
        ]);
        let data =
            Value::from(out.with_strict_block(data, &["command", "commandWindows", "timeout"]));
        out.file(format!("{PLUGINS}/{}.ts", hook.name), plugin(&out.notice(), &data));
    }

    fn switched_off(&self, settings: &Value) -> Vec<(ItemKind, String)> {
        let is_limited = |agent: &Value| agent["disable"] == true || !agent[PERMISSION].is_null();
        let mut off = read::keys_where(ItemKind::Subagent, &settings["agent"], is_limited);
        let rules = &settings[PERMISSION];
        off.extend(read::keys_where(ItemKind::Skill, &rules["skill"], |it| it == "deny"));
        off.extend(read::keys_where(ItemKind::Subagent, &rules["task"], |it| it == "deny"));
        // The name of an MCP tool starts with that of its server.
        let tools = read::keys_where(ItemKind::Server, &settings["tools"], |it| it == false);
        let server = |(kind, tool): (_, String)| {
            (kind, format!("{}*", tool.split(['_', '*']).next().unwrap_or_default()))
        };
        off.extend(tools.into_iter().map(server));
        off
    }

    fn admit(&self, folder: &str, out: &mut Output<'_>) -> bool {
        let slot = Slot::key([PERMISSION, "external_directory", &format!("{folder}/*")]);
        out.entry(&CONFIG, slot, Verdict::Allow.name());
        true
    }

    fn permissions(&self, rules: &[Rule<'_>], out: &mut Output<'_>) {
        warn_of_mcp_rules(rules, out);
        let translate = |rule: &Rule<'_>| {
            // A path pattern matches more in opencode than in the source, so none is ever allowed.
            let is_scoped = rule.tool.name() != "Bash" && rule.tool.scope().is_some();
            if rule.verdict == Verdict::Allow && is_scoped {
                return None;
            }
            permission_keys(rule.tool)
        };
        // `Write` and `Edit` are one permission in opencode, so the stricter of their rules wins.
        let mut entries = Vec::new();
        for (rule, keys) in out.translated(rules, translate) {
            match &*keys {
                [name, path] if rule.tool.file_access().is_some() => {
                    let patterns = path_patterns(rule.tool, path).into_iter();
                    entries.extend(patterns.map(|pattern| (vec![name.clone(), pattern], rule)));
                }
                _ => entries.push((keys, rule)),
            }
        }
        let mut seen = HashSet::new();
        entries.reverse();
        entries.retain(|(keys, _)| seen.insert(keys.clone()));
        entries.reverse();
        for (keys, rule) in entries {
            out.entry_from(
                rule.origin,
                &CONFIG,
                Slot::Key([vec![PERMISSION.to_owned()], keys].concat()),
                rule.verdict.name(),
            );
        }
    }
}

fn plugin(notice: &str, hook: &Value) -> String {
    format!("// {notice}\n{}", PLUGIN.replace("__HOOK__", &hook.to_string()))
}

/// A subagent that lists an MCP tool is allowed it, which overrules the project's rule. Only the
/// runner has the last word.
fn warn_of_mcp_rules(rules: &[Rule<'_>], out: &mut Output<'_>) {
    for rule in rules.iter().filter(|it| it.verdict != Verdict::Allow && it.tool.mcp().is_some()) {
        if !out.build.runner_judges(out.target, rule) {
            let (verdict, tool) = (rule.verdict.name(), rule.tool);
            let problem =
                format!("does not enforce `{verdict}: {tool}` in a subagent that lists it");
            let hint =
                "keep it out of every subagent's `tools`, then accept this in `allow_warnings`";
            out.warn_at(rule.origin, Code::UnenforcedRestriction, &problem, hint);
        }
    }
}

/// The patterns for the path rule `tool`, whose [`permission_keys`] end in `loose`. That is `*.env`
/// for `.env`, which would take in `prod.env` too.
fn path_patterns(tool: &Tool, loose: &str) -> Vec<String> {
    let scope = tool.scope().unwrap_or("*").trim_start_matches("./");
    let starts: &[&str] = match scope {
        _ if scope.starts_with(['~', '*']) || scope.starts_with("//") => &["*"],
        _ if scope.starts_with('/') => &[""],
        _ => &["", "*/"],
    };
    let path = loose.strip_prefix('*').unwrap_or(loose).trim_end_matches('/');
    let ends: &[&str] = if path.is_empty() || path.ends_with('*') { &[""] } else { &["", "/*"] };
    starts
        .iter()
        .flat_map(|start| ends.iter().map(move |end| [start, path, end].concat()))
        .collect()
}

/// The keys under `permission` that stand for `tool`.
fn permission_keys(tool: &Tool) -> Option<Vec<String>> {
    let scope = tool.scope();
    // The pattern matches the end of a path, so it covers more than the source asked for.
    let path = || {
        scope.map_or("*".to_owned(), |path| {
            format!(
                "*{}",
                path.trim_start_matches("./")
                    .trim_start_matches(['/', '~', '*'])
                    .replace("**/", "*")
                    .replace("**", "*")
            )
        })
    };
    Some(match tool.name() {
        "Bash" => vec![
            "bash".to_owned(),
            scope.map_or("*".to_owned(), |scope| {
                scope.strip_suffix(":*").map_or(scope.to_owned(), |prefix| format!("{prefix} *"))
            }),
        ],
        "Read" => vec!["read".to_owned(), path()],
        "Write" | "Edit" | "MultiEdit" => vec!["edit".to_owned(), path()],
        _ if scope.is_some() => return None,
        _ => vec![TOOLS.names(tool).into_iter().next()?],
    })
}

/// The `permission` map of a subagent. An `allow` there would override the project's `deny`, so
/// only MCP tools get one.
fn limits(subagent: &Item<Subagent>, out: &mut Output<'_>) -> Map<String, Value> {
    let deny = Verdict::Deny.name();
    let mut limits = Value::Object(Map::new());
    let mut unenforced = Vec::new();
    if subagent.tools.is_some() {
        let granted = TOOLS.allow_list(subagent, out).unwrap_or_default();
        let has = |name: &str| granted.iter().any(|granted| granted == name);
        let all = TOOLS.all_but(&[]);
        for name in all
            .iter()
            .filter(|name| !has(name) && !["write", "edit", "apply_patch"].contains(&name.as_str()))
        {
            limits[name] = deny.into();
        }
        match (has("write"), has("edit")) {
            (false, false) => limits["edit"] = deny.into(),
            (true, true) => {}
            (writes, _) => unenforced.push(if writes { "Edit" } else { "Write" }),
        }
        // The name of every MCP tool has an underscore.
        limits["*_*"] = deny.into();
        for name in granted.iter().filter(|name| !all.contains(name)) {
            limits[name] = Verdict::Allow.name().into();
        }
    } else {
        for tool in &subagent.disallowed_tools {
            match permission_keys(tool).as_deref() {
                Some([name]) => limits[name] = deny.into(),
                Some([name, pattern]) => limits[name][pattern] = deny.into(),
                _ => unenforced.push(tool.as_str()),
            }
        }
    }
    if !unenforced.is_empty() {
        let problem =
            format!("cannot withhold {} alone: {subagent} can still use it", quoted(unenforced));
        out.warn(
            Code::UnenforcedRestriction,
            &problem,
            "grant or deny `Write` and `Edit` together, and other tools whole",
        );
    }
    limits.as_object().cloned().unwrap_or_default()
}

#[expect(clippy::unnecessary_wraps, reason = "the reader of an input may refuse")]
fn read_command(page: Page) -> Reading {
    let counts_from_one = ('1'..='9').any(|digit| page.body.contains(&format!("${digit}")));
    let command = read::command(page);
    Ok(Translation { is_own: counts_from_one || command.is_own, ..command })
}

fn read_subagent(mut page: Page) -> Reading {
    // The name comes from the file. A map under `tools` is the older form of `permission`.
    page.keys.shift_remove("name");
    if let Some(tools) = page.keys.get("tools").and_then(Value::as_object).cloned() {
        page.keys.shift_remove("tools");
        let limits = page.keys.entry(PERMISSION).or_insert_with(|| Map::new().into());
        let limits = limits
            .as_object_mut()
            .ok_or("it has both `tools` and a `permission` that is not a map")?;
        for (tool, _) in tools.iter().filter(|(_, is_on)| **is_on == false) {
            let key = if ["write", "patch"].contains(&tool.as_str()) { "edit" } else { tool };
            limits.entry(key).or_insert(Verdict::Deny.name().into());
        }
    }
    if page.name.contains('/') {
        return Err("its name includes a folder, which agent-ctx does not support for a subagent"
            .to_owned());
    }
    let mut subagent = read::subagent(page, Some(&TOOLS), &[PERMISSION, "disable"])?;
    if subagent.block.entry("mode").or_insert("all".into()) == "subagent" {
        subagent.block.shift_remove("mode");
    }
    subagent.is_own |= subagent.block.get("mode").is_some_and(|mode| mode == "primary");
    Ok(subagent)
}

fn read_servers(root: &Value) -> Vec<Setting> {
    read::servers(root, "mcp", |server| {
        if Value::from(server.clone()).to_string().contains("{file:") {
            return Err("only opencode can fill in `{file:…}`".to_owned());
        }
        if let Some(Value::Array(mut words)) = server.shift_remove("command") {
            let args = words.split_off(words.len().min(1));
            server.extend(fields([("command", words.pop().into()), ("args", args.into())]));
        }
        let environment = server.shift_remove("environment");
        server.extend(environment.map(|environment| ("env".to_owned(), environment)));
        for (_, value) in server.iter_mut().filter(|(key, _)| *key != "oauth") {
            variables::rewrite_all(value, &|text| text.replace("{env:", "${"));
        }
        Ok(())
    })
}

/// Whether a pattern may override a stricter one before it. A layer cannot express that, since
/// there the stricter rule always wins.
fn has_exceptions(patterns: &Map<String, Value>) -> bool {
    let strictness = |value: &Value| {
        [Verdict::Allow, Verdict::Ask, Verdict::Deny]
            .iter()
            .position(|verdict| value == verdict.name())
    };
    !patterns.values().is_sorted_by_key(strictness)
}

fn read_config(root: &Value) -> Vec<Setting> {
    let mut settings = read_servers(root);
    let mut add = |slot, value: &Value, tool: Option<String>| {
        let reading = match value.as_str().and_then(Verdict::named) {
            Some(verdict) => Translation::rule(verdict, tool),
            // With no tool, the rule is refused whatever its verdict.
            None => Translation::rule(Verdict::Deny, None),
        };
        settings.push(Setting { slot, value: value.clone(), reading });
    };
    for (own, value) in root[PERMISSION].as_object().into_iter().flatten() {
        let Some(patterns) = value.as_object() else {
            add(Slot::key([PERMISSION, own]), value, neutral_tool(own));
            continue;
        };
        if own != "bash" || has_exceptions(patterns) {
            add(Slot::key([PERMISSION, own]), value, None);
            continue;
        }
        for (pattern, value) in patterns {
            add(Slot::key([PERMISSION, own, pattern]), value, Some(format!("Bash({pattern})")));
        }
    }
    settings
}

/// The neutral name of opencode's tool `own`.
fn neutral_tool(own: &str) -> Option<String> {
    let (tools, _) = TOOLS.neutral(&[own])?;
    Some((*tools.first()?).to_owned())
}
