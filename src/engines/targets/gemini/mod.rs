//! Gemini CLI. It rejects a subagent for one unknown key or tool, and treats prompts as templates.

mod hooks;

use serde_json::Value;

use crate::{
    base::{
        diagnostic::{Code, quoted},
        text::{is_word_char, name},
    },
    engines::{
        Entry, SharedFile, Slot, Syntax,
        engine::{ContextSupport, Engine, Envelope, Imports, Profile, SkillSupport},
        inheritance::Inheritance,
        output::Output,
        read::{self, Dialect, Input, ItemKind, Page, Reading, Setting, Translation},
        rules::Rule,
        shapes::{command_handler, fields, mcp_server, session_context},
        skills,
        tools::Vocabulary,
        variables,
    },
    model::{Command, Hook, Item, Server, Skill, Subagent, Tool, Verdict},
};

const AGENTS: &str = ".gemini/agents";
const SKILLS: &str = ".gemini/skills";
const COMMANDS: &str = ".gemini/commands";

/// The syntax by which a Gemini command runs a shell, inlines a file or takes its arguments.
const TEMPLATE_SIGNS: [&str; 3] = ["!{", "@{", "{{args}}"];

static SETTINGS: SharedFile = SharedFile {
    names_context: &[&["context", "fileName"], &["contextFileName"]],
    ..SharedFile::new(
        ".gemini/settings.json",
        Syntax::JsonWithComments,
        &["mcpServers", "hooks", "tools", "context"],
    )
};

static PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    is_default: true,
    context: ContextSupport::new("GEMINI.md", Imports::EveryWord),
    skills: SkillSupport { own: Some(SKILLS), merges_copies: true, ..SkillSupport::COMMON },
    folders: &[(AGENTS, ".md"), (COMMANDS, ".toml")],
    shared: &[&SETTINGS],
    inputs: &[
        Input::context("GEMINI.md"),
        Input::skills(SKILLS),
        Input::pages(COMMANDS, ".toml", read_command),
        Input::pages(AGENTS, ".md", read_subagent),
        Input::shared(&SETTINGS, read_settings),
    ],
    borrows: &[],
    approvals: &[(AGENTS, "hides a new or changed subagent until each person accepts it")],
    envelope: Some(Envelope { wrap: session_context, max_bytes: 60_000, variable: None }),
    hooks: Some(&hooks::CONTRACT),
    mcp_client: Some(("gemini-cli-mcp-client", 39_000)),
    emulated: &[],
    probed: Some("0.72.0"),
};

const TOOLS: Vocabulary = Vocabulary {
    built_in: &[
        ("Bash", &["run_shell_command"]),
        ("Read", &["read_file", "list_directory"]),
        ("LS", &["list_directory"]),
        ("Write", &["write_file"]),
        ("Edit", &["replace"]),
        ("MultiEdit", &["replace"]),
        ("Grep", &["grep_search"]),
        ("Glob", &["glob"]),
        ("WebFetch", &["web_fetch"]),
        ("WebSearch", &["google_web_search"]),
        ("Skill", &["activate_skill"]),
        ("Agent", &["invoke_agent"]),
        ("Task", &["invoke_agent"]),
        ("TodoWrite", &["write_todos"]),
        ("AskUserQuestion", &["ask_user"]),
    ],
    mcp: ("mcp_", "_"),
};

/// Each neutral event that Gemini supports, its name there, and the causes that a matcher can name.
const EVENTS: &[(&str, &str, &[&str])] = &[
    ("SessionStart", "SessionStart", &["startup", "resume", "clear"]),
    ("SessionEnd", "SessionEnd", &["exit", "clear", "logout", "prompt_input_exit", "other"]),
    ("UserPromptSubmit", "BeforeAgent", &[]),
    ("PreToolUse", "BeforeTool", &[]),
    ("PostToolUse", "AfterTool", &[]),
    ("Stop", "AfterAgent", &[]),
    ("PreCompact", "PreCompress", &["manual", "auto"]),
    // Gemini's only notification is a request for permission, and it ignores any matcher for it.
    ("Notification", "Notification", &["permission_prompt"]),
];

pub(super) struct Gemini;

impl Engine for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn skill(&self, skill: &Item<Skill>, out: &mut Output<'_>) {
        out.skill(skill);
        out.warn_of_skill_limits(skill);

        if out.home.is_none() && !out.build.command_names.contains(skill.name.as_str()) {
            let text = out.render_toml(&fields([
                ("description", skill.description.as_str().into()),
                ("prompt", command_prompt(skill).into()),
            ]));
            out.file_from(format!("{COMMANDS}/{}.toml", skill.name), text, &skill.body.origin);
        }
    }

    fn command(&self, command: &Item<Command>, out: &mut Output<'_>) {
        out.warn_of_command_limits(command, true);
        let mut prompt = command.body.text.clone();
        for sign in TEMPLATE_SIGNS.into_iter().filter(|sign| {
            command.body.text.contains(sign) && !command.targeting.is_only_for(PROFILE.name)
        }) {
            let escaped = [&sign[..1], "\\", &sign[1..]].concat();
            prompt = prompt.replace(sign, &escaped);
            let problem = format!("would act on `{sign}` in {command}, so it gets `{escaped}`");
            out.warn(
                Code::UnsupportedVariable,
                &problem,
                "if that is meant, give the command `targets: [gemini]`",
            );
        }
        // A Gemini-only command keeps `$ARGUMENTS` as plain text if it has `{{args}}`, or was imported so.
        if !(command.targeting.is_only_for(PROFILE.name)
            && (prompt.contains("{{args}}") || out.home.is_some()))
        {
            prompt = with_arguments(&prompt);
        }
        let fields = out.with_strict_block(
            fields([("description", command.summary().into()), ("prompt", prompt.into())]),
            &["description", "prompt"],
        );
        out.file(format!("{COMMANDS}/{}.toml", command.name), out.render_toml(&fields));
    }

    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>) {
        let Some(name) = out.plain_name(subagent) else { return };
        let fields = fields([
            ("name", name.as_str().into()),
            ("description", subagent.description.as_str().into()),
            ("tools", TOOLS.allow_list(subagent, out).into()),
            (
                "model",
                out.model(subagent, |model| model == "inherit" || model.starts_with("gemini"))
                    .into(),
            ),
        ]);
        let accepted = [
            "description",
            "tools",
            "mcp_servers",
            "kind",
            "display_name",
            "model",
            "temperature",
            "max_turns",
            "timeout_mins",
        ];
        let fields = out.with_strict_block(fields, &accepted);
        let prompt = without_placeholders(subagent, out);
        out.page(format!("{AGENTS}/{}.md", subagent.flat_file(&name)), &fields, &prompt);
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        if server.name.contains('_') {
            let problem = format!(
                "splits MCP tool names at the first `_`, so its rules cannot name the tools of {server}"
            );
            out.warn(Code::UnsupportedName, &problem, "use `-` in the server's name");
        }
        let fields = out.with_block(mcp_server(server, variables::braced));
        out.entry(&SETTINGS, Slot::key(["mcpServers", &server.name]), fields);
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        let Some(&(_, event, causes)) = EVENTS.iter().find(|(neutral, ..)| *neutral == hook.event)
        else {
            return out.warn_of_event(hook);
        };
        let [own_event, own_matcher] = out.own_trigger();
        let event = own_event.unwrap_or(event);
        let matchers = match hook.selective_matcher() {
            _ if own_matcher.is_some() => vec![own_matcher.map(str::to_owned)],
            Some(matcher) if hook.matches_tools() => {
                TOOLS.matcher(hook, matcher, out).into_iter().map(Some).collect()
            }
            Some(matcher) if !causes.is_empty() => each_cause(hook, matcher, causes, out),
            _ => vec![None],
        };
        let milliseconds = hook.timeout.map(|seconds| seconds * 1000);
        let handler = out.with_block(command_handler(out.hook_command(hook), milliseconds));
        for matcher in matchers {
            out.entry(&SETTINGS, Slot::Hook(event.to_owned(), matcher), handler.clone());
        }
    }

    fn inheritance(&self) -> Option<Inheritance> {
        Some(Inheritance { settings: &SETTINGS, skills: Some(SKILLS), adapt: in_member })
    }

    fn switched_off(&self, settings: &Value) -> Vec<(ItemKind, String)> {
        let mut off = read::named(ItemKind::Server, &settings["mcp"]["excluded"]);
        if let Some(allowed) = settings["mcp"]["allowed"].as_array() {
            let all = read::keys_where(ItemKind::Server, &settings["mcpServers"], |_| true);
            off.extend(
                all.into_iter().filter(|(_, name)| !allowed.contains(&name.as_str().into())),
            );
        }
        off.extend(read::named(ItemKind::Skill, &settings["skills"]["disabled"]));
        let agents = &settings["agents"]["overrides"];
        off.extend(read::keys_where(ItemKind::Subagent, agents, |it| it["enabled"] == false));
        off
    }

    /// Gemini can exclude a whole tool, but excluding one shell command does not block that
    /// command.
    fn admit(&self, folder: &str, out: &mut Output<'_>) -> bool {
        out.entry(&SETTINGS, Slot::element(["context", "includeDirectories"]), folder);
        true
    }

    fn permissions(&self, rules: &[Rule<'_>], out: &mut Output<'_>) {
        let translate = |rule: &Rule<'_>| {
            let (names, tool) = (TOOLS.names(rule.tool), rule.tool);
            let is_whole = tool.scope().is_none()
                && !names.is_empty()
                && !names.iter().any(|name| name.contains('*'));
            match (rule.verdict, tool.command_words()) {
                (Verdict::Allow, Some((words, true))) => {
                    Some(("allowed", vec![format!("{}({})", names.first()?, words.join(" "))]))
                }
                (Verdict::Allow, _) if is_whole => Some(("allowed", names)),
                (Verdict::Deny, _) if is_whole => Some(("exclude", names)),
                _ => None,
            }
        };
        for (rule, (list, names)) in out.translated(rules, translate) {
            for name in names {
                out.entry_from(rule.origin, &SETTINGS, Slot::element(["tools", list]), name);
            }
        }
    }
}

/// An entry of the place's settings, for an agent that starts in a member.
#[expect(clippy::unnecessary_wraps, reason = "another engine leaves some entries out")]
fn in_member(entry: &Entry, up: &str) -> Option<Value> {
    let mut value = entry.value.clone();
    let Some(mut command) = value["command"].as_str().map(str::to_owned) else {
        return Some(value);
    };
    if entry.slot.is_list() {
        // Gemini fills in these variables itself, before a shell sees them.
        for variable in ["$GEMINI_PROJECT_DIR", "$CLAUDE_PROJECT_DIR"] {
            command = command.replace(variable, &format!("{variable}/{up}"));
        }
        value["command"] = format!("cd {up}; {command}").into();
    } else {
        let folder = value["cwd"].as_str().unwrap_or_default();
        if !folder.starts_with(['/', '~', '$']) {
            value["cwd"] = name::join(up, folder).into();
        }
    }
    Some(value)
}

/// Replaces `$ARGUMENTS` with `{{args}}`. A space is added after `@` or `!`, where Gemini would
/// otherwise inline or run the arguments.
fn with_arguments(body: &str) -> String {
    body.replace("@$ARGUMENTS", "@ $ARGUMENTS")
        .replace("!$ARGUMENTS", "! $ARGUMENTS")
        .replace("$ARGUMENTS", "{{args}}")
        + "\n"
}

/// The prompt of the command that starts `skill`. It is the skill's body, unless the skill has
/// assets or its body has template syntax. It then tells the model to activate the skill.
fn command_prompt(skill: &Item<Skill>) -> String {
    let body = &skill.body.text;
    let is_template = body.contains('{') && TEMPLATE_SIGNS.iter().any(|sign| body.contains(sign));
    if skill.assets.is_empty() && !is_template && !skills::names_folder(skill) && !body.is_empty() {
        return with_arguments(body);
    }
    // Spaces around `{` keep the name itself from being read as template syntax.
    let name = skill.name.replace('{', " { ");
    format!(
        "Activate the skill `{name}` with the `activate_skill` tool, then follow its instructions.\n"
    )
}

/// The prompt with each `${word}` escaped, since an unknown placeholder makes a Gemini subagent
/// fail.
fn without_placeholders(subagent: &Item<Subagent>, out: &mut Output<'_>) -> String {
    let mut pieces = subagent.prompt.split("${");
    let mut prompt = pieces.next().unwrap_or_default().to_owned();
    let mut escaped = None;
    for piece in pieces {
        let word = piece
            .split_once('}')
            .map(|(word, _)| word)
            .filter(|word| !word.is_empty() && word.chars().all(is_word_char));
        prompt.push_str(if word.is_some() { "$\\{" } else { "${" });
        prompt.push_str(piece);
        escaped = escaped.or(word);
    }
    if let Some(word) = escaped {
        let problem = format!(
            "would fail on `${{{word}}}` in the prompt of {subagent}, so it gets `$\\{{{word}}}`"
        );
        out.warn(Code::UnsupportedVariable, &problem, "write `$NAME` without braces in a prompt");
    }
    prompt
}

/// One matcher for each cause in `matcher`. Gemini compares a cause exactly, so `startup|resume`
/// needs two entries.
fn each_cause(
    hook: &Item<Hook>,
    matcher: &str,
    causes: &[&str],
    out: &mut Output<'_>,
) -> Vec<Option<String>> {
    let named =
        matcher.split('|').map(|cause| cause.trim_matches(['^', '$', '(', ')', '?', ':', ' ']));
    let (known, unknown): (Vec<_>, Vec<_>) = named.partition(|cause| causes.contains(cause));
    if !unknown.is_empty() {
        let problem = format!(
            "has no cause {} for `{}`, so {hook} does not run for it",
            quoted(unknown),
            hook.event
        );
        out.warn(Code::UnsupportedMatcher, &problem, &format!("it knows {}", quoted(causes)));
    }
    known.into_iter().map(|cause| (causes.len() > 1).then(|| cause.to_owned())).collect()
}

pub(super) fn read_subagent(page: Page) -> Reading {
    read::subagent(page, Some(&TOOLS), &[])
}

pub(super) fn read_command(mut page: Page) -> Reading {
    let prompt = read::take_text(&mut page.keys, "prompt").ok_or("it has no `prompt`")?;
    let is_fixed = prompt.contains("$ARGUMENTS");
    let is_own = is_fixed || prompt.contains("!{") || prompt.contains("@{");
    page.body = if is_own { prompt } else { prompt.replace("{{args}}", "$ARGUMENTS") };
    let command = read::command(page);
    Ok(Translation { is_fixed, is_own: is_own || command.is_own, ..command })
}

pub(super) fn read_settings(root: &Value) -> Vec<Setting> {
    let mut settings = read::servers(root, "mcpServers", |server| {
        if let Some(url) = server.shift_remove("httpUrl") {
            server.extend([("url".to_owned(), url), ("type".to_owned(), "http".into())]);
        }
        server
            .values_mut()
            .for_each(|value| variables::rewrite_all(value, &variables::with_braces));
        Ok(())
    });
    let event = |own: &str| {
        EVENTS.iter().find(|(_, event, _)| *event == own).map(|&(neutral, ..)| (neutral, true))
    };
    let dialect =
        Dialect { event, tools: Some(&TOOLS), timeout: ("timeout", 1000), ..Dialect::NEUTRAL };
    settings.extend(read::grouped_hooks(root, &dialect));

    let verdict = |list: &str| match list {
        "allowed" => Some(Verdict::Allow),
        "exclude" => Some(Verdict::Deny),
        _ => None,
    };
    settings.extend(read::rules(root, "tools", verdict, |own| {
        let own = Tool::new(own);
        let (neutral, _) = TOOLS.neutral(&[own.name()]).filter(|&(_, is_exact)| is_exact)?;
        let tool = *neutral.first()?;
        Some(own.scope().map_or(tool.to_owned(), |words| format!("{tool}({words} *)")))
    }));
    settings
}
