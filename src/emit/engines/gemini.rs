//! Gemini CLI. It rejects a subagent for one unknown key or tool, and treats prompts as templates.

use toml_edit::{DocumentMut, value};

use crate::{
    diagnostic::{Code, quoted},
    emit::{
        SharedFile, Slot,
        engine::{Engine, Envelope, Imports, Profile},
        output::Output,
        shapes::{command_handler, fields, mcp_server, mcp_slot, session_context},
        tools::Vocabulary,
    },
    model::{Hook, Item, Server, Skill, Subagent},
    text::is_word_char,
};

const AGENTS: &str = ".gemini/agents";
const COMMANDS: &str = ".gemini/commands";

static SETTINGS: SharedFile = SharedFile {
    path: ".gemini/settings.json",
    keys: &["mcpServers", "hooks"],
    allows_comments: true,
};

static PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    is_default: true,
    context_file: "GEMINI.md",
    imports: Imports::EveryWord,
    skills: ".agents/skills",
    folders: &[(AGENTS, ".md"), (COMMANDS, ".toml")],
    shared: &[&SETTINGS],
    envelope: Some(Envelope { wrap: session_context, max_bytes: 60_000 }),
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

/// Each event that Gemini has, with the causes that a matcher can name there.
const EVENTS: &[(&str, &str, &[&str])] = &[
    ("SessionStart", "SessionStart", &["startup", "resume", "clear"]),
    ("SessionEnd", "SessionEnd", &["exit", "clear", "logout", "prompt_input_exit", "other"]),
    ("UserPromptSubmit", "BeforeAgent", &[]),
    ("PreToolUse", "BeforeTool", &[]),
    ("PostToolUse", "AfterTool", &[]),
    ("Stop", "AfterAgent", &[]),
    ("PreCompact", "PreCompress", &["manual", "auto"]),
    // Its one notification is a request for permission, and it applies no matcher to it.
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

        let mut command = DocumentMut::new();
        command["description"] = value(&skill.description);
        command["prompt"] = value(command_prompt(skill));
        let text = format!("# {}\n{command}", out.notice());
        out.file_from(format!("{COMMANDS}/{}.toml", skill.name), text, skill.body.origin.clone());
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
        let prompt = without_placeholders(subagent, out);
        out.page(format!("{AGENTS}/{name}.md"), &fields, &prompt);
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        if server.name.contains('_') {
            let problem = format!(
                "splits MCP tool names at the first `_`, so its rules cannot name the tools of {server}"
            );
            out.warn(Code::UnsupportedName, &problem, "use `-` in the server's name");
        }
        out.entry(&SETTINGS, mcp_slot(&server.name), mcp_server(server));
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        let Some(&(_, event, causes)) = EVENTS.iter().find(|(neutral, ..)| *neutral == hook.event)
        else {
            return out.warn_of_event(hook);
        };
        let matchers = match hook.selective_matcher() {
            Some(matcher) if hook.matches_tools() => {
                TOOLS.matcher(hook, matcher, out).into_iter().map(Some).collect()
            }
            Some(matcher) if !causes.is_empty() => each_cause(hook, matcher, causes, out),
            _ => vec![None],
        };
        let milliseconds = hook.timeout.map(|seconds| seconds * 1000);
        for matcher in matchers {
            let handler = command_handler(hook.command_for(PROFILE.name), milliseconds);
            out.entry(&SETTINGS, Slot::Hook(event.to_owned(), matcher), handler);
        }
    }
}

/// The body itself, unless it needs its folder or holds what a command would run or inline.
fn command_prompt(skill: &Item<Skill>) -> String {
    let body = &skill.body.text;
    let is_template =
        body.contains('{') && ["!{", "@{", "{{args}}"].iter().any(|sign| body.contains(sign));
    if skill.assets.is_empty() && !is_template && !body.is_empty() {
        return body.replace("$ARGUMENTS", "{{args}}") + "\n";
    }
    // The name is spaced out where it would itself be a template.
    let name = skill.name.replace('{', " { ");
    format!(
        "Activate the skill `{name}` with the `activate_skill` tool, then follow its instructions.\n"
    )
}

/// The prompt with each `${word}` escaped. Gemini fails a subagent over a placeholder it lacks.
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

/// Gemini compares a cause exactly, so `startup|resume` needs an entry for each.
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
