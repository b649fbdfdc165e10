//! Codex CLI. It has no commands, no tool lists and no syntax for variables.

mod hooks;

use std::fmt::Write;

use serde_json::{Map, Value};

use crate::{
    base::{
        diagnostic::Code,
        text::{
            TextFile, name,
            yaml::{Edit, Yaml},
        },
    },
    engines::{
        NOTICE, SharedFile, Slot, Syntax,
        engine::{ContextSupport, Engine, Envelope, Imports, Profile, SkillSupport},
        output::Output,
        read::{self, Dialect, Input, ItemKind, Page, Reading, Setting},
        rules::Rule,
        shapes::{command_handler, fields, list_if_any, session_context},
        skills::is_manual_only,
        tools::Vocabulary,
        variables::{self, references},
    },
    model::{Command, Content, Hook, Item, Server, Skill, Subagent, Transport, Verdict},
};

const AGENTS: &str = ".codex/agents";
const RULES: &str = ".codex/rules";
const SKILLS: &str = ".codex/skills";

/// The setting that limits how many bytes of context Codex reads. [`CEILING`] is its default.
const CEILING_KEY: &str = "project_doc_max_bytes";
const CEILING: usize = 32_768;
/// The file of a skill, and its text, that keep the model from starting the skill.
const POLICY_FILE: &str = "agents/openai.yaml";
const POLICY: &str = "policy:\n  allow_implicit_invocation: false\n";
const WEB_SEARCH_KEY: &str = "web_search";

static CONFIG: SharedFile = SharedFile {
    minimum: Some(CEILING_KEY),
    switches: &[WEB_SEARCH_KEY],
    ..SharedFile::new(".codex/config.toml", Syntax::Toml, &["mcp_servers"])
};
static HOOKS: SharedFile = SharedFile::new(".codex/hooks.json", Syntax::Json, &["hooks"]);

static PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex CLI",
    is_default: false,
    context: ContextSupport {
        loads_nested: false,
        hidden_by: Some("AGENTS.override.md"),
        default_ceiling: Some(CEILING),
        ..ContextSupport::new("AGENTS.md", Imports::None)
    },
    skills: SkillSupport {
        own: Some(SKILLS),
        description_ceiling: Some((1024, "cuts")),
        name_ceiling: Some(64),
        nests: true,
        honours_manual_only: true,
        sends_descriptions: false,
        ..SkillSupport::COMMON
    },
    folders: &[(AGENTS, ".toml"), (RULES, ".rules")],
    shared: &[&CONFIG, &HOOKS],
    inputs: &[
        Input::skills(SKILLS),
        Input::pages(AGENTS, ".toml", read_subagent),
        Input::shared(&CONFIG, |root| read::servers(root, "mcp_servers", with_variables)),
        Input::shared(&HOOKS, read_hooks),
    ],
    borrows: &[],
    approvals: &[(
        HOOKS.path,
        "skips a new or changed hook, silently, until each person trusts the project and approves the hook",
    )],
    envelope: Some(Envelope { wrap: session_context, max_bytes: 9_000, variable: None }),
    hooks: Some(&hooks::CONTRACT),
    mcp_client: Some(("codex-mcp-client", 11_500)),
    emulated: &["command"],
    probed: Some("0.177.3"),
};

/// The tool names that Codex uses in hook matchers.
const TOOLS: Vocabulary = Vocabulary {
    built_in: &[
        ("Bash", &["Bash"]),
        ("Write", &["apply_patch"]),
        ("Edit", &["apply_patch"]),
        ("MultiEdit", &["apply_patch"]),
        ("Agent", &["spawn_agent"]),
        ("Task", &["spawn_agent"]),
    ],
    mcp: ("mcp__", "__"),
};

pub(super) struct Codex;

impl Engine for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn context(&self, bytes: usize, out: &mut Output<'_>) {
        if bytes <= CEILING {
            return;
        }
        // Round up, so that the value seldom changes. The step is small, so that a person's own
        // value is likely to be high enough.
        let raised = bytes.next_multiple_of(CEILING / 2);
        out.entry(&CONFIG, Slot::key([CEILING_KEY]), raised);
        let problem = format!(
            "cuts `{}` at {CEILING} of its {bytes} bytes in an untrusted project; in a trusted one `{CEILING_KEY}` is raised to fit",
            PROFILE.context.file
        );
        out.warn_of_size(&problem);
    }

    fn skill(&self, skill: &Item<Skill>, out: &mut Output<'_>) {
        let folder = out.skill(skill);
        out.warn_of_skill_limits(skill);
        if !is_manual_only(&skill.extra) || out.home.is_some() {
            return;
        }
        let path = format!("{folder}/{POLICY_FILE}");
        let Some(own) = out.emitted.files.iter_mut().find(|file| file.path == path) else {
            return out.file(path, POLICY.to_owned());
        };
        let text = String::from_utf8_lossy(&own.content.bytes);
        if !text.contains("allow_implicit_invocation: false") {
            match Edit::Set(false.into()).apply(&text, &["policy", "allow_implicit_invocation"]) {
                Some(text) => own.content = Content::new(text),
                None => out.warn(
                    Code::UnenforcedRestriction,
                    &format!(
                        "lets the model start {skill}, as its `{POLICY_FILE}` cannot be edited"
                    ),
                    "set `policy.allow_implicit_invocation: false` in that file",
                ),
            }
        }
    }

    fn switched_off(&self, settings: &Value) -> Vec<(ItemKind, String)> {
        let listed = settings["skills"]["config"].as_array().into_iter().flatten();
        let skill = |entry: &Value| {
            let path = entry["name"].as_str().or(entry["path"].as_str())?;
            Some((ItemKind::Skill, name::leaf(path.trim_end_matches("/SKILL.md")).to_owned()))
        };
        listed.filter(|entry| entry["enabled"] == false).filter_map(skill).collect()
    }

    fn command(&self, command: &Item<Command>, out: &mut Output<'_>) {
        out.warn_of_command_limits(command, true);
        if out.already_has_item() {
            return;
        }
        let Some(name) = out.command_as_skill(command, SKILLS) else { return };
        if is_manual_only(&command.extra) {
            out.file(format!("{SKILLS}/{name}/{POLICY_FILE}"), POLICY.to_owned());
        }
    }

    fn limits_skill(&self, path: &str, text: &str) -> bool {
        let policy = || {
            Yaml::parse(&TextFile { name: String::new(), text: text.to_owned() })
                .map(|it| it.to_json())
        };
        path == POLICY_FILE
            && policy().is_ok_and(|it| it["policy"]["allow_implicit_invocation"] == false)
    }

    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>) {
        let Some(name) = out.plain_name(subagent) else { return };
        let is_read_only = out.read_only_in_place_of_tools(subagent);
        let fields = fields([
            ("name", name.as_str().into()),
            ("description", subagent.description.as_str().into()),
            ("model", out.model(subagent, |model| model.starts_with("gpt-")).into()),
            ("sandbox_mode", is_read_only.then_some("read-only").into()),
            ("developer_instructions", subagent.prompt.as_str().into()),
        ]);
        let fields = out.with_strict_block(
            fields,
            &["description", "model", "model_reasoning_effort", "sandbox_mode"],
        );
        out.file(format!("{AGENTS}/{}.toml", subagent.flat_file(&name)), out.render_toml(&fields));
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        let mut lost = Vec::new();
        let fields = match &server.spec {
            Server::Local { command, args, env } => local_server(command, args, env, &mut lost),
            Server::Remote { transport: Transport::Http, url, headers } => {
                remote_server(url, headers, &mut lost)
            }
            Server::Remote { transport: Transport::Sse, .. } => {
                let problem = format!("has no SSE transport, so {server} is left out");
                return out.warn(
                    Code::UnsupportedKind,
                    &problem,
                    "use the server's streamable HTTP address",
                );
            }
        };
        let Some(name) = out.plain_name(server) else { return };
        out.warn_of_variables(server, &lost, "it only forwards a variable under its own name, as in `env: {TOKEN: \"${TOKEN}\"}`, or as a whole header");
        let fields = out.with_block(fields);
        out.entry(&CONFIG, Slot::key(["mcp_servers", &name]), fields);
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        let [own_event, _] = out.own_trigger();
        let Some(event) = own_event.or(hooks::CONTRACT.event(hook.event)) else {
            return out.warn_of_event(hook);
        };
        let Some(matcher) = TOOLS.any_matcher(hook, out) else { return };
        let handler = command_handler(out.hook_command(hook), hook.timeout);
        let handler = out.with_strict_block(
            handler,
            &["command", "commandWindows", "timeout", "statusMessage", "additionalContextLimit"],
        );
        out.entry(&HOOKS, Slot::Hook(event.to_owned(), matcher), handler);
    }

    /// No `allow` is written. Codex runs a command in its sandbox without asking, and an `allow`
    /// would run it outside.
    fn admit(&self, _: &str, _: &mut Output<'_>) -> bool {
        // Its sandbox reads everywhere.
        true
    }

    fn permissions(&self, rules: &[Rule<'_>], out: &mut Output<'_>) {
        let restrictions = rules.iter().copied().filter(|rule| rule.verdict != Verdict::Allow);
        let (searches, rules): (Vec<_>, Vec<_>) =
            restrictions.partition(|it| it.tool.name() == "WebSearch");
        if let Some(rule) = searches.first() {
            out.entry_from(rule.origin, &CONFIG, Slot::key([WEB_SEARCH_KEY]), "disabled");
        }
        // A rule for one exact command would also stop it with more arguments.
        let has_runner = out.build.has_runner;
        let rules = out.translated(&rules, |rule| {
            let (words, is_prefix) = rule.tool.command_words()?;
            let words: Vec<_> =
                words.into_iter().map(|word| Value::from(word).to_string()).collect();
            (is_prefix || !has_runner).then(|| words.join(", "))
        });
        let Some((first, _)) = rules.first() else { return };
        let mut text = format!(
            "# {NOTICE} the layers. Edit permissions.yaml there, then run agent-ctx build.\n"
        );
        for (rule, words) in &rules {
            let decision = if rule.verdict == Verdict::Ask { "prompt" } else { "forbidden" };
            let _ = writeln!(text, "prefix_rule(pattern=[{words}], decision=\"{decision}\")");
        }
        out.file_from(format!("{RULES}/agent-ctx.rules"), text, first.origin);
    }
}

/// The name of the variable, if `value` is exactly one `${NAME}`.
fn sole_variable(value: &str) -> Option<&str> {
    references(value)
        .next()
        .filter(|variable| variable.range == (0..value.len()) && variable.default.is_none())
        .map(|variable| variable.name)
}

/// `text` with each variable replaced by its default, since Codex cannot expand variables. Each
/// reference is added to `lost`.
fn with_defaults(text: &str, lost: &mut Vec<String>) -> String {
    variables::rewrite(text, |variable| {
        lost.push(text[variable.range.clone()].to_owned());
        variable.default.unwrap_or(&text[variable.range.clone()]).to_owned()
    })
}

fn local_server(
    command: &str,
    args: &[String],
    env: &[(String, String)],
    lost: &mut Vec<String>,
) -> Map<String, Value> {
    let (forwarded, given): (Vec<_>, Vec<_>) =
        env.iter().partition(|(key, value)| sole_variable(value) == Some(key));
    let given: Map<_, _> =
        given.iter().map(|(key, value)| (key.clone(), with_defaults(value, lost).into())).collect();
    fields([
        ("command", with_defaults(command, lost).into()),
        ("args", list_if_any(args.iter().map(|arg| with_defaults(arg, lost)))),
        ("env", Some(given).filter(|given| !given.is_empty()).into()),
        ("env_vars", list_if_any(forwarded.iter().map(|(key, _)| key.as_str()))),
    ])
}

fn remote_server(
    url: &str,
    headers: &[(String, String)],
    lost: &mut Vec<String>,
) -> Map<String, Value> {
    let mut server = Value::from(fields([("url", with_defaults(url, lost).into())]));
    for (name, value) in headers {
        let token = match value.strip_prefix("Bearer ") {
            Some(token) if name.eq_ignore_ascii_case("authorization") => sole_variable(token),
            _ => None,
        };
        match (token, sole_variable(value)) {
            (Some(variable), _) => server["bearer_token_env_var"] = variable.into(),
            (_, Some(variable)) => server["env_http_headers"][name] = variable.into(),
            _ => server["http_headers"][name] = with_defaults(value, lost).into(),
        }
    }
    server.as_object().cloned().unwrap_or_default()
}

fn read_subagent(mut page: Page) -> Reading {
    page.body = read::take_text(&mut page.keys, "developer_instructions").unwrap_or_default();
    read::subagent(page, Some(&TOOLS), &["sandbox_mode"])
}

/// Rewrites the settings that forward a variable by name, such as `env_vars`, as `${NAME}`
/// references.
fn with_variables(server: &mut Map<String, Value>) -> Result<(), String> {
    let names = server.shift_remove("env_vars").unwrap_or_default();
    let by_header = server.shift_remove("env_http_headers").unwrap_or_default();
    let token = server.shift_remove("bearer_token_env_var");
    let headers = server.shift_remove("http_headers");
    server.extend(headers.map(|headers| ("headers".to_owned(), headers)));

    let mut refer = |map: &str, key: Option<&str>, before: &str, variable: &Value| {
        let map = server.entry(map).or_insert_with(|| Map::new().into()).as_object_mut();
        let ((map, key), variable) =
            map.zip(key).zip(variable.as_str()).ok_or("its variables are not plain names")?;
        map.insert(key.to_owned(), format!("{before}${{{variable}}}").into());
        Ok(())
    };
    names
        .as_array()
        .into_iter()
        .flatten()
        .try_for_each(|name| refer("env", name.as_str(), "", name))?;
    by_header
        .as_object()
        .into_iter()
        .flatten()
        .try_for_each(|(header, name)| refer("headers", Some(header), "", name))?;
    token.map_or(Ok(()), |name| refer("headers", Some("Authorization"), "Bearer ", &name))
}

fn read_hooks(root: &Value) -> Vec<Setting> {
    let event = |own: &str| {
        (Dialect::NEUTRAL.event)(own)
            .map(|(event, _)| (event, hooks::CONTRACT.event(event).is_some()))
    };
    read::grouped_hooks(root, &Dialect { event, tools: Some(&TOOLS), ..Dialect::NEUTRAL })
}
