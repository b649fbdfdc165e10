//! Claude Code, whose names for tools and events are the neutral ones.

mod hooks;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    base::{
        diagnostic::Code,
        text::{Named, name},
    },
    engines::{
        Entry, SharedFile, Slot, Syntax,
        engine::{ContextSupport, Engine, Envelope, Imports, Profile, SkillSupport},
        globs::GlobDialect,
        inheritance::Inheritance,
        output::Output,
        read::{self, Dialect, Input, ItemKind, Page, Reading, Setting},
        rules::Rule,
        shapes::{command_handler, fields, list_if_any, mcp_server, session_context, tool_list},
        variables,
    },
    model::{
        Command, Document, FileAccess, Hook, Item, Matcher, Server, Skill, Subagent, Tool, Verdict,
    },
};

const AGENTS: &str = ".claude/agents";
const COMMANDS: &str = ".claude/commands";
pub(crate) const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
/// In a skill's text, these stand for the skill's own folder and for the top of the place.
pub(crate) const FOLDER_VARIABLES: [&str; 2] = ["${CLAUDE_SKILL_DIR}", "${CLAUDE_PROJECT_DIR}"];
/// The variables of a skill's text for which no other engine has a value.
pub(crate) const SESSION_VARIABLES: [&str; 2] = ["${CLAUDE_SESSION_ID}", "${CLAUDE_EFFORT}"];
const SKILLS: &str = ".claude/skills";
pub(super) const RULES: &str = ".claude/rules";

pub(super) static MCP: SharedFile = SharedFile::new(".mcp.json", Syntax::Json, &["mcpServers"]);
pub(super) static SETTINGS: SharedFile =
    SharedFile::new(".claude/settings.json", Syntax::Json, &["hooks", "permissions"]);

/// The file that gives this engine a hand-written `AGENTS.md`, by importing it.
pub(crate) const IMPORTER: &str = "CLAUDE.md";
/// The rule file in which `memory` keeps the highest numbers used in `docs/devdocs/`.
pub(crate) const STATE_FILE: &str = ".claude/rules/devdocs-state.md";
/// The file that records the size of [`STATE_FILE`].
pub(crate) const STATE_BASELINE: &str = ".claude/rules/.health-baseline.yml";

static PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    is_default: true,
    context: ContextSupport {
        reads_past_git_root: true,
        ..ContextSupport::new("CLAUDE.md", Imports::Existing)
    },
    skills: SkillSupport {
        reads_common: false,
        own: Some(SKILLS),
        description_ceiling: Some((1500, "cuts")),
        honours_manual_only: true,
        ..SkillSupport::COMMON
    },
    folders: &[(AGENTS, ".md"), (COMMANDS, ".md"), (RULES, ".md")],
    shared: &[&MCP, &SETTINGS],
    inputs: &[
        Input::context("CLAUDE.md"),
        Input::context(".claude/CLAUDE.md"),
        Input::pages(RULES, ".md", read_rule),
        Input::skills(SKILLS),
        Input::pages(COMMANDS, ".md", |page| Ok(read::command(page))),
        Input::pages(AGENTS, ".md", read_subagent),
        Input::shared(&MCP, |root| read::servers(root, "mcpServers", |_| Ok(()))),
        Input::shared(&SETTINGS, read_settings),
    ],
    borrows: &[],
    approvals: &[],
    envelope: Some(Envelope { wrap: session_context, max_bytes: 9_000, variable: None }),
    hooks: Some(&hooks::CONTRACT),
    mcp_client: Some(("claude-code", 48_000)),
    emulated: &[],
    probed: Some("2.1.358"),
};

pub(super) struct Claude;

impl Engine for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn scoped(&self, document: &Item<Document>, out: &mut Output<'_>) {
        let Some(globs) = out.rule_globs(document) else { return out.skip_block() };
        let fields = out.with_block(fields([("paths", list_if_any(globs))]));
        out.scoped_rule(document, (RULES, ".md"), &fields);
    }

    fn skill(&self, skill: &Item<Skill>, out: &mut Output<'_>) {
        out.skill(skill);
    }

    fn command(&self, command: &Item<Command>, out: &mut Output<'_>) {
        if out.build.skill_names.contains(command.name.as_str()) {
            let problem = format!("runs the skill of the same name in place of {command}");
            out.warn(Code::UnsupportedName, &problem, "rename the command or the skill");
        }
        let mut fields = fields([
            ("description", command.summary().into()),
            ("allowed-tools", tool_list(command.allowed_tools.as_deref())),
            ("disallowed-tools", tool_list(command.disallowed_tools.as_deref())),
        ]);
        fields.extend(command.extra.clone());
        let fields = out.with_block(fields);
        out.page_of(
            format!("{COMMANDS}/{}.md", command.name),
            &fields,
            &command.body.text,
            &command.body,
        );
    }

    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>) {
        if subagent.has_scoped_tools() && !out.build.runner_limits(out.target, subagent) {
            let problem = format!(
                "ignores the scope of a subagent's tool, so {subagent} has all of that tool"
            );
            out.warn(
                Code::UnenforcedRestriction,
                &problem,
                "remove `guards: native` from the manifest",
            );
        }
        let fields = fields([
            ("name", subagent.name.as_str().into()),
            ("description", subagent.description.as_str().into()),
            ("tools", tool_list(subagent.tools.as_deref())),
            ("disallowedTools", list_if_any(subagent.disallowed_tools.iter().map(Tool::as_str))),
            ("model", out.model(subagent, is_own_model).into()),
        ]);
        let fields = out.with_block(fields);
        out.page(
            format!("{AGENTS}/{}.md", subagent.compile_to.as_ref().unwrap_or(&subagent.name)),
            &fields,
            &subagent.prompt,
        );
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        if let Some(name) = server.values().find_map(variables::unbraced) {
            let problem =
                format!("passes `${name}` to {server} as plain text, which other engines expand");
            out.warn(Code::UnsupportedVariable, &problem, "write a variable as `${NAME}`");
        }
        add_server(server, out);
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        let mut handler = out.with_block(command_handler(out.hook_command(hook), hook.timeout));
        let is_posix = hooks::is_posix(&handler);
        if let Some(Value::String(command)) = handler.get_mut("command")
            && out.build.adapts(hook)
            && is_posix
        {
            if hooks::has_relative_path(&hook.command) {
                *command = hooks::at_top(command);
            }
            command.insert_str(0, &out.build.skip_in_borrowers(out.target));
        }
        let [event, own_matcher] = out.own_trigger();
        let slot = |matcher: Option<&str>| {
            Slot::Hook(event.unwrap_or(hook.event).to_owned(), matcher.map(str::to_owned))
        };
        let Matcher { names, scoped } = hook.parsed_matcher();
        if own_matcher.is_some() || scoped.is_empty() {
            return out.entry(&SETTINGS, slot(own_matcher.or(hook.matcher.as_deref())), handler);
        }
        // A matcher sees only a tool's name. A handler's `if` takes a rule.
        for tool in &scoped {
            let mut handler = handler.clone();
            handler.insert("if".to_owned(), tool.as_str().into());
            out.entry(&SETTINGS, slot(Some(tool.name())), handler);
        }
        if let Some(names) = names {
            out.entry(&SETTINGS, slot(Some(&names)), handler);
        }
    }

    fn admit(&self, folder: &str, out: &mut Output<'_>) -> bool {
        out.entry(&SETTINGS, Slot::element(["permissions", "allow"]), format!("Read({folder}/**)"));
        true
    }

    fn permissions(&self, rules: &[Rule<'_>], out: &mut Output<'_>) {
        for rule in rules {
            out.entry_from(
                rule.origin,
                &SETTINGS,
                Slot::element(["permissions", rule.verdict.name()]),
                consulted(rule),
            );
        }
    }

    fn glob_dialect(&self) -> GlobDialect {
        GlobDialect::Gitignore
    }

    fn inheritance(&self) -> Option<Inheritance> {
        Some(Inheritance { settings: &SETTINGS, skills: None, adapt: in_member })
    }

    fn switched_off(&self, settings: &Value) -> Vec<(ItemKind, String)> {
        let mut off = read::named(ItemKind::Server, &settings["disabledMcpjsonServers"]);
        off.extend(read::keys_where(ItemKind::Skill, &settings["skillOverrides"], |it| it != "on"));
        off.extend(read::named(ItemKind::Document, &settings["claudeMdExcludes"]));
        off.extend((settings["disableAllHooks"] == true).then(|| (ItemKind::Hook, "*".to_owned())));
        for (_, rule) in read::named(ItemKind::Rule, &settings["permissions"]["deny"]) {
            let rule = Tool::new(&rule);
            let kinds: &[_] = match rule.name() {
                "Skill" => &[ItemKind::Skill, ItemKind::Command],
                "Agent" | "Task" => &[ItemKind::Subagent],
                _ => &[],
            };
            let name = rule.scope().unwrap_or("*").trim_end_matches(" *").trim_end_matches(":*");
            off.extend(kinds.iter().map(|&kind| (kind, name.to_owned())));
        }
        off
    }

    fn permission_settings(&self, out: &mut Output<'_>) {
        out.check_block::<PermissionBlock>();
        for (key, value) in out.with_strict_block(
            serde_json::Map::new(),
            &["defaultMode", "additionalDirectories", "disableBypassPermissionsMode"],
        ) {
            out.entry(&SETTINGS, Slot::key(["permissions", &key]), value);
        }
    }
}

/// An entry of the place's settings, for an agent that starts in a member.
fn in_member(entry: &Entry, up: &str) -> Option<Value> {
    let mut value = entry.value.clone();
    match (&entry.slot, &mut value) {
        (Slot::Hook(..), Value::Object(handler)) => hooks::start_higher(handler, up),
        (Slot::Element(_), Value::String(rule)) => {
            let rule = Tool::new(rule);
            let holds = entry.slot.restricts() && rule.matches_at_any_depth();
            if rule.project_path().is_some() && !holds {
                return None;
            }
        }
        // These are `additionalDirectories`.
        (_, Value::Array(_)) => variables::rewrite_all(&mut value, &|folder| {
            if folder.starts_with(['/', '~']) { folder.to_owned() } else { name::join(up, folder) }
        }),
        _ => {}
    }
    Some(value)
}

/// Adds a server to `.mcp.json`, with the blocks of all the engines that share that file.
pub(super) fn add_server(server: &Item<Server>, out: &mut Output<'_>) {
    let mut fields = mcp_server(server, variables::braced);
    fields.extend(out.blocks_for(MCP.path));
    out.entry(&MCP, Slot::key(["mcpServers", &server.name]), fields);
}

/// Whether Claude Code may have `model`. Gateways give Claude's models all sorts of names, so only
/// the known prefixes of other vendors are ruled out.
fn is_own_model(model: &str) -> bool {
    !["gemini", "gpt-"].iter().any(|maker| model.starts_with(maker))
}

/// The settings beside the rules. One wrong value makes Claude Code reject the whole file.
#[derive(Deserialize)]
struct PermissionBlock {
    #[serde(rename = "defaultMode")]
    _mode: Option<PermissionMode>,
    #[serde(rename = "additionalDirectories")]
    _folders: Option<Vec<String>>,
    #[serde(rename = "disableBypassPermissionsMode")]
    _bypass: Option<Bypass>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum PermissionMode {
    Default,
    Manual,
    AcceptEdits,
    Plan,
    Auto,
    DontAsk,
    BypassPermissions,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Bypass {
    Disable,
}

/// Claude Code checks paths against `Read` and `Edit` rules alone, so `deny: Write(a)` becomes
/// `Edit(a)`. An `allow` stays as it is, since it would then grant more.
fn consulted(rule: &Rule<'_>) -> String {
    match (rule.tool.file_access(), rule.tool.scope()) {
        (Some(FileAccess::Read), Some(path)) if rule.verdict != Verdict::Allow => {
            format!("Read({path})")
        }
        (Some(FileAccess::Change), Some(path)) if rule.verdict != Verdict::Allow => {
            format!("Edit({path})")
        }
        _ => rule.tool.to_string(),
    }
}

fn read_rule(mut page: Page) -> Reading {
    if name::stem(name::leaf(STATE_FILE), &["md"]) == Some(&page.name) {
        return Err("it is a state file that `agent-ctx memory` keeps up to date".to_owned());
    }
    let globs = read::take_globs(&mut page.keys, "paths");
    Ok(read::rule(page, globs.is_empty(), globs))
}

pub(crate) fn read_subagent(mut page: Page) -> Reading {
    let denied = read::take_tools(&mut page.keys, "disallowedTools");
    let mut subagent = read::subagent(page, None, &["permissionMode", "hooks", "isolation"])?;
    subagent.set("disallowed-tools", denied);
    if subagent.block.get("model").and_then(Value::as_str).is_some_and(is_own_model) {
        let model = read::take_text(&mut subagent.block, "model");
        subagent.set("model", model);
    }
    Ok(subagent)
}

fn read_settings(root: &Value) -> Vec<Setting> {
    let mut settings = read::grouped_hooks(root, &Dialect::NEUTRAL);
    settings.extend(read::rules(root, "permissions", Verdict::named, |tool| Some(tool.to_owned())));
    settings
}
