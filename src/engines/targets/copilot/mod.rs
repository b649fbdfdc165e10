//! Copilot CLI. It also reads most of Claude Code's files, so a build does not write those items a
//! second time.

mod hooks;

use serde_json::{Value, json};

use super::claude;
use crate::{
    base::{
        diagnostic::{Code, quoted},
        text::name,
    },
    engines::{
        SharedFile, Syntax,
        engine::{ContextSupport, Engine, Envelope, Imports, Profile, SkillSupport},
        output::{Output, Scope},
        read::{self, Dialect, Input, Page, Reading, Setting, Translation},
        shapes::fields,
        tools::Vocabulary,
        variables,
    },
    model::{self, Command, Delivery, Document, Hook, Item, Server, Subagent},
};

const AGENTS: &str = ".github/agents";
const HOOKS: &str = ".github/hooks";
const RULES: &str = ".github/instructions";
const RULE_ENDING: &str = ".instructions.md";
const SKILLS: &str = ".github/skills";

/// Copilot reads prompts and [`EDITOR_MCP`] in an editor. The editor reads no artifact instead, so
/// `import` leaves both in place.
const PROMPTS: &str = ".github/prompts";
static EDITOR_MCP: SharedFile = SharedFile::new(".vscode/mcp.json", Syntax::Jsonc, &[]);
/// Copilot reads this file only if there is no `.mcp.json`.
static FALLBACK_MCP: SharedFile = SharedFile::new(".github/mcp.json", Syntax::Json, &[]);

static PROFILE: Profile = Profile {
    name: "copilot",
    title: "Copilot CLI",
    is_default: false,
    // Imports in `.github/copilot-instructions.md` would not be relative to the place.
    context: ContextSupport {
        merges_copies: true,
        ..ContextSupport::new("AGENTS.md", Imports::Existing)
    },
    skills: SkillSupport {
        own: Some(SKILLS),
        merges_copies: true,
        description_ceiling: Some((1024, "drops")),
        name_ceiling: Some(64),
        nests: true,
        honours_manual_only: true,
        ..SkillSupport::COMMON
    },
    folders: &[(AGENTS, ".agent.md"), (HOOKS, ".json"), (RULES, RULE_ENDING)],
    shared: &[&claude::MCP],
    inputs: &[
        Input::context(".github/copilot-instructions.md"),
        Input::pages(RULES, RULE_ENDING, read_rule),
        Input::skills(SKILLS),
        Input::pages(PROMPTS, ".prompt.md", |page| Ok(read::command(page))).staying(),
        Input::pages(AGENTS, ".md", read_subagent),
        Input::shared(&FALLBACK_MCP, |root| read::servers(root, "mcpServers", |_| Ok(())))
            .staying(),
        Input::shared(&EDITOR_MCP, |root| read::servers(root, "servers", variables::from_editor))
            .staying(),
        Input::lists(HOOKS, read_hooks),
    ],
    borrows: &[
        "CLAUDE.md",
        "GEMINI.md",
        ".claude/skills",
        ".claude/agents",
        ".claude/commands/*",
        ".claude/settings.json",
        claude::RULES,
    ],
    approvals: &[],
    envelope: Some(Envelope {
        wrap: |context| json!({ "additionalContext": context }),
        max_bytes: 60_000,
        variable: Some(hooks::PROJECT_VARIABLE),
    }),
    hooks: Some(&hooks::CONTRACT),
    mcp_client: Some(("copilot-cli", 20_000)),
    emulated: &["command"],
    probed: Some("1.0.102"),
};

const BUILT_IN: &[(&str, &[&str])] = &[
    ("Bash", &["bash"]),
    ("Read", &["view"]),
    ("Write", &["create"]),
    ("Edit", &["edit"]),
    ("MultiEdit", &["edit"]),
    ("Grep", &["grep"]),
    ("Glob", &["glob"]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["web_search"]),
    ("Skill", &["skill"]),
    ("Agent", &["task"]),
    ("Task", &["task"]),
];
const LISTED_TOOLS: Vocabulary = Vocabulary { built_in: BUILT_IN, mcp: ("", "/") };
const MATCHED_TOOLS: Vocabulary = Vocabulary { built_in: BUILT_IN, mcp: ("", "-") };

/// Each neutral event and Copilot's name for it. Under a capitalised name, a hook gets its input in
/// Claude Code's format, which is what sources expect.
const EVENTS: &[(&str, &str)] = &[
    ("SessionStart", "SessionStart"),
    ("SessionEnd", "SessionEnd"),
    ("UserPromptSubmit", "UserPromptSubmit"),
    ("PreToolUse", "PreToolUse"),
    ("PostToolUse", "PostToolUse"),
    ("Stop", "Stop"),
    ("PreCompact", "preCompact"),
    ("SubagentStop", "SubagentStop"),
    ("Notification", "notification"),
];

pub(super) struct Copilot;

impl Engine for Copilot {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn scoped(&self, document: &Item<Document>, out: &mut Output<'_>) {
        let Some(globs) = out.rule_globs(document) else { return out.skip_block() };
        if !out.already_has_item() {
            let always = (document.delivery == Delivery::Always).then(|| "**".to_owned());
            let fields = out.with_block(fields([
                ("applyTo", Some(globs.join(",")).filter(|it| !it.is_empty()).or(always).into()),
                ("description", document.summary.as_deref().into()),
            ]));
            out.scoped_rule(document, (RULES, RULE_ENDING), &fields);
        }
    }

    fn command(&self, command: &Item<Command>, out: &mut Output<'_>) {
        out.warn_of_command_limits(command, true);
        // Copilot does not expand `$ARGUMENTS` in a borrowed command. A skill of the same name
        // overrides that command, and describes the arguments in words.
        let needs_words =
            command.body.text.contains("$ARGUMENTS") && name::slug(&command.name) == command.name;
        if needs_words || !out.already_has_item() {
            out.command_as_skill(command, SKILLS);
        }
    }

    /// Writes the subagent even if Copilot could borrow Claude Code's copy. Its own file takes
    /// precedence, and has the limits in the form that it enforces.
    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>) {
        let tools = LISTED_TOOLS.allow_list(subagent, out);
        if tools.as_ref().is_some_and(|tools| {
            tools.iter().any(|tool| tool == "edit") && !tools.iter().any(|tool| tool == "create")
        }) {
            let problem =
                format!("grants `Write` along with `Edit`: {subagent} can still create files");
            out.warn(Code::UnenforcedRestriction, &problem, "grant both or neither");
        }
        let fields = fields([
            ("name", subagent.name.as_str().into()),
            ("description", subagent.description.as_str().into()),
            ("tools", tools.into()),
            (
                "model",
                out.model(subagent, |model| {
                    ["gpt-", "claude-", "gemini-"].iter().any(|maker| model.starts_with(maker))
                })
                .into(),
            ),
        ]);
        let fields = out.with_block(fields);
        out.page(
            format!("{AGENTS}/{}.agent.md", subagent.flat_file(&subagent.name)),
            &fields,
            &subagent.prompt,
        );
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        claude::add_server(server, out);
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        let own = out.flat_hook(hook, EVENTS, &MATCHED_TOOLS);
        let Some((event, matcher)) = own.or_else(|| missed_by_borrowed_copy(hook, out)) else {
            return;
        };
        if out.build.scope == Scope::Member {
            let problem =
                format!("reads hook files only at the top of a repository, so not {hook}");
            let code =
                if hook.is_guard() { Code::UnenforcedRestriction } else { Code::UnsupportedKind };
            return out.warn(code, &problem, "move the hook to the place's own `.agent/hooks/`");
        }
        let command = out.hook_command(hook);
        let handler = fields([
            ("type", "command".into()),
            ("matcher", matcher.into()),
            ("bash", command.as_str().into()),
            ("powershell", in_powershell(&command).into()),
            ("timeoutSec", hook.timeout.into()),
        ]);
        let handler = Value::from(out.with_block(handler));
        out.file(
            format!("{HOOKS}/{}.json", hook.name),
            format!("{:#}\n", json!({ "version": 1, "hooks": { event: [handler] } })),
        );
    }
}

/// The event and the matcher of an extra hook for the MCP tools that a borrowed hook misses.
/// Copilot knows Claude Code's names for built-in tools but not for MCP tools, so the borrowed copy
/// never runs for those.
fn missed_by_borrowed_copy(
    hook: &Item<Hook>,
    out: &mut Output<'_>,
) -> Option<(&'static str, Option<String>)> {
    if !hook.matches_tools() || !out.already_has_item() {
        return None;
    }
    let matcher = hook.selective_matcher()?;
    let (plain, nested): (Vec<_>, Vec<_>) = model::alternatives(matcher)
        .filter(|part| part.contains("mcp__"))
        .partition(|part| part.trim_start_matches('^').starts_with("mcp__"));
    if !nested.is_empty() {
        let problem = format!(
            "runs another engine's copy of {hook}, which misses the MCP tools in {}",
            quoted(nested)
        );
        out.warn(Code::UnsupportedMatcher, &problem, "write the matcher as `A|B`, with no group");
    }
    Some((hook.event, Some(MATCHED_TOOLS.matcher(hook, &plain.join("|"), out)?)))
}

/// Copilot runs only the `powershell` command on Windows. A source's command is for a POSIX shell,
/// so unless it is plain words it goes to `sh`, which Git for Windows brings.
fn in_powershell(command: &str) -> String {
    if command.chars().all(|c| c.is_ascii_alphanumeric() || " _-".contains(c)) {
        return command.to_owned();
    }
    format!("sh -c '{}'; exit $LASTEXITCODE", command.replace('\'', "''"))
}

#[expect(clippy::unnecessary_wraps, reason = "the reader of an input may refuse")]
pub(super) fn read_rule(mut page: Page) -> Reading {
    let globs = read::take_globs(&mut page.keys, "applyTo");
    // Such a rule is for code review alone, or for everything but that.
    let is_limited = page.keys.contains_key("excludeAgent");
    let rule = read::rule(page, false, globs);
    Ok(Translation {
        is_own: rule.is_own || is_limited,
        is_fixed: rule.is_fixed || is_limited,
        ..rule
    })
}

pub(super) fn read_subagent(mut page: Page) -> Reading {
    page.name.truncate(page.name.trim_end_matches(".agent").len());
    read::subagent(page, Some(&LISTED_TOOLS), &[])
}

/// The spelling of an event decides the format of a hook's input, so an imported hook keeps it.
pub(super) fn read_hooks(root: &Value) -> Vec<Setting> {
    let event = |own: &str| {
        let neutral = match own {
            "userPromptSubmitted" => "UserPromptSubmit",
            "agentStop" => "Stop",
            _ => model::EVENTS.iter().find(|event| event.eq_ignore_ascii_case(own))?,
        };
        Some((neutral, EVENTS.contains(&(neutral, own))))
    };
    let dialect = Dialect {
        event,
        tools: Some(&MATCHED_TOOLS),
        command: &["bash", "command"],
        timeout: ("timeoutSec", 1),
    };
    read::flat_hooks(root, &dialect)
}
