//! Cursor. Its formats are known from its documentation. It also reads the skills, subagents and
//! hooks of other engines.

mod hooks;

use serde_json::{Value, json};

use crate::{
    base::text::{Named, front_matter},
    engines::{
        SharedFile, Slot, Syntax,
        engine::{ContextSupport, Engine, Envelope, Imports, Profile, SkillSupport},
        output::Output,
        read::{self, Dialect, Input, Page, Reading, Setting, Translation},
        rules::Rule,
        shapes::{comma_globs, fields, mcp_server},
        tools::Vocabulary,
        variables,
    },
    model::{Command, Delivery, Document, Hook, Item, Server, Subagent, Tool, Verdict},
};

const AGENTS: &str = ".cursor/agents";
const COMMANDS: &str = ".cursor/commands";
const SKILLS: &str = ".cursor/skills";
const RULES: &str = ".cursor/rules";
const RULE_ENDING: &str = ".mdc";

static MCP: SharedFile =
    SharedFile::new(".cursor/mcp.json", Syntax::JsonWithComments, &["mcpServers"]);
static HOOKS: SharedFile = SharedFile {
    preamble: Some(("version", 1)),
    ..SharedFile::new(".cursor/hooks.json", Syntax::JsonWithComments, &["hooks"])
};
static CLI: SharedFile = SharedFile {
    required_lists: Some(("permissions", &["allow", "deny"])),
    ..SharedFile::new(".cursor/cli.json", Syntax::Json, &["permissions"])
};

static PROFILE: Profile = Profile {
    name: "cursor",
    title: "Cursor",
    is_default: false,
    context: ContextSupport::new("AGENTS.md", Imports::None),
    skills: SkillSupport { own: Some(SKILLS), honours_manual_only: true, ..SkillSupport::COMMON },
    folders: &[(AGENTS, ".md"), (COMMANDS, ".md"), (RULES, RULE_ENDING)],
    shared: &[&MCP, &HOOKS, &CLI],
    inputs: &[
        Input::context(".cursorrules"),
        Input::pages(RULES, RULE_ENDING, read_rule),
        Input::skills(SKILLS),
        Input::pages(COMMANDS, ".md", |page| {
            // A build's own commands have neither front matter nor `$ARGUMENTS`.
            let is_fixed = !page.keys.is_empty() || page.body.contains("$ARGUMENTS");
            Ok(Translation { is_fixed, ..read::command(page) })
        }),
        Input::pages(AGENTS, ".md", |page| read::subagent(page, Some(&TOOLS), &["readonly"])),
        Input::shared(&MCP, read_servers),
        Input::shared(&HOOKS, read_hooks),
        Input::shared(&CLI, |root| {
            read::rules(root, "permissions", Verdict::named, read_permission)
        }),
    ],
    borrows: &[
        "CLAUDE.md",
        ".claude/skills",
        ".codex/skills",
        ".claude/agents",
        ".claude/settings.json",
    ],
    approvals: &[],
    // Cursor documents no size limit, so this is the lowest limit of the other engines.
    envelope: Some(Envelope {
        wrap: |context| json!({ "additional_context": context }),
        max_bytes: 9_000,
        variable: None,
    }),
    hooks: Some(&hooks::CONTRACT),
    mcp_client: None,
    emulated: &[],
    probed: None,
};

const TOOLS: Vocabulary = Vocabulary {
    built_in: &[
        ("Bash", &["Shell"]),
        ("Read", &["Read"]),
        ("Write", &["Write"]),
        ("Edit", &["Write"]),
        ("MultiEdit", &["Write"]),
        ("Grep", &["Grep"]),
        ("Agent", &["Task"]),
        ("Task", &["Task"]),
    ],
    mcp: Vocabulary::NO_MCP,
};

const EVENTS: &[(&str, &str)] = &[
    ("SessionStart", "sessionStart"),
    ("SessionEnd", "sessionEnd"),
    ("UserPromptSubmit", "beforeSubmitPrompt"),
    ("PreToolUse", "preToolUse"),
    ("PostToolUse", "postToolUse"),
    ("Stop", "stop"),
    ("PreCompact", "preCompact"),
    ("SubagentStop", "subagentStop"),
];

pub(super) struct Cursor;

impl Engine for Cursor {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    /// Cursor's front matter is not quite YAML: quotes around `globs` would be part of the globs.
    fn scoped(&self, document: &Item<Document>, out: &mut Output<'_>) {
        let Some(globs) = out.rule_globs(document) else { return out.skip_block() };
        let mut fields = out.with_block(fields([
            ("description", document.summary.as_deref().into()),
            ("alwaysApply", (document.delivery == Delivery::Always).into()),
        ]));
        let globs = [read::take_globs(&mut fields, "globs"), globs].concat();
        let globs = if globs.is_empty() {
            "---\n".to_owned()
        } else {
            format!("---\nglobs: {}\n", comma_globs(&globs))
        };
        let head = front_matter::render(&fields, &out.notice()).replacen("---\n", &globs, 1);
        out.scoped_rule_under(document, (RULES, RULE_ENDING), &head);
    }

    fn command(&self, command: &Item<Command>, out: &mut Output<'_>) {
        if let Some(home) = out.home {
            let fields =
                out.with_block(fields([("description", command.description.clone().into())]));
            return out.page_of(home.to_owned(), &fields, &command.body.text, &command.body);
        }
        out.warn_of_command_limits(command, true);
        if !out.already_has_item() {
            let text =
                format!("{}\n\n<!-- {} -->\n", command.with_arguments_in_words(), out.notice());
            out.file(format!("{COMMANDS}/{}.md", command.name.replace('/', "-")), text);
        }
    }

    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>) {
        let fields = fields([
            ("name", subagent.name.as_str().into()),
            ("description", subagent.description.as_str().into()),
            (
                "model",
                out.model(subagent, |model| model == "inherit" || model.contains('-')).into(),
            ),
            ("readonly", out.read_only_in_place_of_tools(subagent).then_some(true).into()),
        ]);
        let fields = out.with_block(fields);
        out.page(
            format!("{AGENTS}/{}.md", subagent.flat_file(&subagent.name)),
            &fields,
            &subagent.prompt,
        );
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        out.warn_of_defaults(server);
        let mut fields = mcp_server(server, |text| {
            variables::rewrite(text, |variable| format!("${{env:{}}}", variable.name))
        });
        match server.spec {
            Server::Local { .. } => fields.shift_insert(0, "type".to_owned(), "stdio".into()),
            Server::Remote { .. } => fields.shift_remove("type"),
        };
        let fields = out.with_block(fields);
        out.entry(&MCP, Slot::key(["mcpServers", &server.name]), fields);
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        let Some((event, matcher)) = out.flat_hook(hook, EVENTS, &TOOLS) else { return };
        let handler = fields([
            ("command", out.hook_command(hook).into()),
            ("matcher", matcher.into()),
            ("timeout", hook.timeout.into()),
        ]);
        let handler = out.with_block(handler);
        out.entry(&HOOKS, Slot::element(["hooks", event]), handler);
    }

    fn permissions(&self, rules: &[Rule<'_>], out: &mut Output<'_>) {
        // `Write` and `Edit` are one permission in Cursor, so allowing one would allow the other.
        let writes = |rule: &Rule<'_>| ["Write", "Edit", "MultiEdit"].contains(&rule.tool.name());
        let limits_writing = !out.build.has_runner
            && rules.iter().any(|rule| {
                rule.verdict != Verdict::Allow && writes(rule) && permission(rule).is_none()
            });
        let translate = |rule: &Rule<'_>| {
            if limits_writing && rule.verdict == Verdict::Allow && writes(rule) {
                return None;
            }
            permission(rule)
        };
        for (rule, term) in out.translated(rules, translate) {
            out.entry_from(
                rule.origin,
                &CLI,
                Slot::element(["permissions", rule.verdict.name()]),
                term,
            );
        }
    }
}

fn permission(rule: &Rule<'_>) -> Option<String> {
    let (tool, scope) = (rule.tool, rule.tool.scope());
    // In a source, `/path` is relative to the project and `//path` is absolute.
    let path = || match scope {
        None => Some("**"),
        Some(path) if path.starts_with('~') => None,
        Some(path) => Some(path.strip_prefix('/').unwrap_or(path).trim_start_matches("./")),
    };
    Some(match (tool.name(), tool.mcp()) {
        _ if rule.verdict == Verdict::Ask => return None,
        (_, Some(_)) if scope.is_some() => return None,
        (_, Some((server, name))) => format!("Mcp({server}:{})", name.unwrap_or("*")),
        ("Bash", _) if scope.is_none() => "Shell(*)".to_owned(),
        // A `Shell` rule of Cursor matches a program, whatever its arguments.
        ("Bash", _) => {
            let (words, is_prefix) = tool.command_words()?;
            match words.as_slice() {
                [program] if is_prefix => {
                    format!("Shell({program})")
                }
                _ => return None,
            }
        }
        ("Read", _) => format!("Read({})", path()?),
        ("Write" | "Edit", _) => format!("Write({})", path()?),
        ("WebFetch", _) => {
            format!("WebFetch({})", scope.map_or(Some("*"), |scope| scope.strip_prefix("domain:"))?)
        }
        _ => return None,
    })
}

#[expect(clippy::unnecessary_wraps, reason = "the reader of an input may refuse")]
fn read_rule(mut page: Page) -> Reading {
    let is_always =
        page.keys.shift_remove("alwaysApply").is_some_and(|value| value == true || value == "true");
    let globs = read::take_globs(&mut page.keys, "globs");
    Ok(read::rule(page, is_always, globs))
}

/// Reads the servers. A value that uses `${workspaceFolder}` is also kept unchanged in the block
/// for Cursor, which can expand it.
fn read_servers(root: &Value) -> Vec<Setting> {
    let mut settings = read::servers(root, "mcpServers", variables::from_editor);
    for Setting { value, reading, .. } in &mut settings {
        let own = value.as_object().into_iter().flatten();
        let own = own.filter(|(_, value)| value.to_string().contains("${workspaceFolder}"));
        if let Ok(server) = reading {
            server.block.extend(own.map(|(key, value)| (key.clone(), value.clone())));
        }
    }
    settings
}

fn read_hooks(root: &Value) -> Vec<Setting> {
    let event = |own: &str| {
        EVENTS.iter().find(|(_, event)| *event == own).map(|&(neutral, _)| (neutral, true))
    };
    read::flat_hooks(root, &Dialect { event, tools: Some(&TOOLS), ..Dialect::NEUTRAL })
}

fn read_permission(own: &str) -> Option<String> {
    let own = Tool::new(own);
    let path =
        |path: &str| if path.starts_with('/') { format!("/{path}") } else { format!("./{path}") };
    Some(match (own.name(), own.scope()) {
        ("Shell", None) => "Bash".to_owned(),
        ("Shell", Some(program)) => format!("Bash({program} *)"),
        ("Read", Some(scope)) => format!("Read({})", path(scope)),
        ("Write", Some(scope)) => format!("Edit({})", path(scope)),
        ("WebFetch", domain) => format!("WebFetch(domain:{})", domain.unwrap_or("*")),
        ("Mcp", Some(tool)) => format!("mcp__{}", tool.replacen(':', "__", 1)),
        _ => return None,
    })
}
