//! Antigravity CLI. Its formats are known from its documentation and its users' reports.

mod hooks;

use serde_json::{Value, json};

use crate::{
    base::diagnostic::{Code, quoted},
    engines::{
        SharedFile, Slot, Syntax,
        engine::{COMMON_SKILLS, ContextSupport, Engine, Envelope, Imports, Profile, SkillSupport},
        output::Output,
        read::{self, Input, Page, Reading, Setting},
        shapes::{comma_globs, command_handler, fields, mcp_server},
        tools::Vocabulary,
        variables::references,
    },
    model::{Command, Delivery, Document, Hook, Item, Server, Subagent},
};

const AGENTS: &str = ".agents/agents";
const RULES: &str = ".agents/rules";
/// Antigravity groups hooks under a name that their author chooses. This is the group of a build.
const GROUP: &str = "agent-ctx";

static MCP: SharedFile = SharedFile::new(".agents/mcp_config.json", Syntax::Json, &["mcpServers"]);
static HOOKS: SharedFile = SharedFile::new(".agents/hooks.json", Syntax::Json, &[GROUP]);

static PROFILE: Profile = Profile {
    name: "antigravity",
    title: "Antigravity CLI",
    is_default: false,
    context: ContextSupport {
        substitute: Some("GEMINI.md"),
        ceiling: Some(24_000),
        loads_nested: false,
        ..ContextSupport::new("AGENTS.md", Imports::None)
    },
    skills: SkillSupport::COMMON,
    folders: &[(AGENTS, ".md"), (RULES, ".md")],
    shared: &[&MCP, &HOOKS],
    inputs: &[
        Input::pages(RULES, ".md", read_rule),
        Input::pages(".agents/workflows", ".md", |page| Ok(read::command(page))),
        Input::pages(AGENTS, ".md", read_subagent),
        Input::shared(&MCP, read_servers),
        Input::shared(&HOOKS, |_| Vec::new()),
    ],
    borrows: &["GEMINI.md"],
    approvals: &[],
    // Antigravity documents no size limit, so this is the lowest limit of the other engines.
    envelope: Some(Envelope {
        wrap: |context| json!({ "injectSteps": [{ "ephemeralMessage": context }] }),
        max_bytes: 9_000,
        variable: None,
    }),
    hooks: Some(&hooks::CONTRACT),
    mcp_client: None,
    emulated: &["command"],
    probed: None,
};

const TOOLS: Vocabulary = Vocabulary {
    built_in: &[
        ("Bash", &["run_command"]),
        ("Read", &["view_file", "list_dir"]),
        ("Write", &["write_to_file"]),
        ("Edit", &["replace_file_content"]),
        ("MultiEdit", &["replace_file_content"]),
        ("Grep", &["grep_search"]),
        ("Glob", &["find_by_name"]),
        ("WebSearch", &["search_web"]),
        ("Agent", &["invoke_subagent"]),
        ("Task", &["invoke_subagent"]),
    ],
    mcp: Vocabulary::NO_MCP,
};

pub(super) struct Antigravity;

impl Engine for Antigravity {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn scoped(&self, document: &Item<Document>, out: &mut Output<'_>) {
        let Some(globs) = out.rule_globs(document) else { return out.skip_block() };
        let trigger = match document.delivery {
            Delivery::Always => "always_on",
            _ if document.is_scoped() => "glob",
            _ if document.summary.is_some() => "model_decision",
            _ => "manual",
        };
        let fields = out.with_block(fields([
            ("trigger", trigger.into()),
            ("globs", document.is_scoped().then(|| comma_globs(&globs)).into()),
            ("description", document.summary.as_deref().into()),
        ]));
        out.scoped_rule(document, (RULES, ".md"), &fields);
    }

    /// Antigravity runs a skill as a command, but other engines that read the common folder would
    /// list that skill beside their own copy of the command. If any of them is a target, the
    /// command becomes a manual rule, which only Antigravity reads.
    fn command(&self, command: &Item<Command>, out: &mut Output<'_>) {
        if let Some(workflow) = out.home {
            let fields = out.with_block(fields([("description", command.summary().into())]));
            return out.page_of(workflow.to_owned(), &fields, &command.body.text, &command.body);
        }
        out.warn_of_command_limits(command, true);
        if out.common_skill_readers().all(|target| target == out.target) {
            if out.command_as_skill(command, COMMON_SKILLS).is_some() {
                out.warn_of_manual_only(command, &command.extra);
            }
            return;
        }
        let fields = out.with_block(fields([
            ("trigger", "manual".into()),
            ("description", command.summary().into()),
        ]));
        out.page(
            format!("{RULES}/{}.md", command.name.replace('/', "-")),
            &fields,
            &command.with_arguments_in_words(),
        );
    }

    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>) {
        // In Antigravity an absent list grants nothing, so name every tool that is not denied.
        let tools = if subagent.tools.is_some() {
            TOOLS.allow_list(subagent, out)
        } else {
            warn_of_denials(subagent, out);
            Some(TOOLS.all_but(&subagent.disallowed_tools))
        };
        let fields = fields([
            ("name", subagent.name.as_str().into()),
            ("description", subagent.description.as_str().into()),
            ("tools", tools.into()),
            (
                "model",
                out.model(subagent, |model| ["inherit", "flash", "pro"].contains(&model)).into(),
            ),
            ("mainAgent", false.into()),
        ]);
        let fields = out.with_block(fields);
        out.page(
            format!("{AGENTS}/{}.md", subagent.flat_file(&subagent.name)),
            &fields,
            &subagent.prompt,
        );
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        let lost = server
            .values()
            .flat_map(|text| references(text).map(|variable| text[variable.range].to_owned()));
        out.warn_of_variables(
            server,
            &lost.collect::<Vec<_>>(),
            "it has no syntax for variables: let the server read its own environment",
        );
        let mut fields = mcp_server(server, str::to_owned);
        fields.shift_remove("type");
        if let Some(url) = fields.shift_remove("url") {
            fields.shift_insert(0, "serverUrl".to_owned(), url);
        }
        let fields = out.with_block(fields);
        out.entry(&MCP, Slot::key(["mcpServers", &server.name]), fields);
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        let Some((event, matcher)) = out.flat_hook(hook, hooks::CONTRACT.events, &TOOLS) else {
            return;
        };
        if event == "SessionStart" {
            let problem =
                "does not document `SessionStart`, so a hook for it may not run or add context";
            let hint = "try it in the engine, then accept this in `allow_warnings`";
            out.warn(Code::UnsupportedEvent, problem, hint);
        }
        // One handler that Antigravity cannot load makes it ignore the whole file.
        let handler = Value::from(out.with_strict_block(
            command_handler(out.hook_command(hook), hook.timeout),
            &["command", "timeout"],
        ));
        let element = if hook.matches_tools() {
            json!({ "matcher": matcher.as_deref().unwrap_or(".*"), "hooks": [handler] })
        } else {
            handler
        };
        out.entry(&HOOKS, Slot::element([GROUP, event]), element);
    }
}

/// Warns of the `disallowed-tools` that cannot be expressed by leaving whole tools off the list.
fn warn_of_denials(subagent: &Item<Subagent>, out: &mut Output<'_>) {
    let denied = || subagent.disallowed_tools.iter();
    let scoped =
        quoted(denied().filter(|tool| tool.scope().is_some() && !TOOLS.names(tool).is_empty()));
    if !scoped.is_empty() {
        let problem =
            format!("cannot withhold exactly {scoped}, so {subagent} goes without the whole tool");
        out.warn(Code::UnsupportedTool, &problem, "this engine grants a tool whole or not at all");
    }
    let served = quoted(denied().filter(|tool| tool.mcp().is_some()));
    if !served.is_empty() {
        let problem =
            format!("does not enforce `disallowed-tools`: {subagent} may still use {served}");
        let hint = "leave the engine out of the subagent's `targets` if that matters";
        out.warn(Code::UnenforcedRestriction, &problem, hint);
    }
}

fn read_rule(mut page: Page) -> Reading {
    let trigger = read::take_text(&mut page.keys, "trigger")
        .ok_or("it has no `trigger`, so no engine loads it")?;
    let globs =
        if trigger == "glob" { read::take_globs(&mut page.keys, "globs") } else { Vec::new() };
    let mut rule = read::rule(page, trigger == "always_on", globs);
    if trigger == "manual" {
        rule.block.insert("trigger".to_owned(), trigger.into());
        (rule.is_own, rule.is_fixed) = (true, true);
    }
    Ok(rule)
}

fn read_subagent(mut page: Page) -> Reading {
    page.name.truncate(page.name.trim_end_matches("/agent").len());
    let mut subagent = read::subagent(page, Some(&TOOLS), &["commandExecutionPolicy"])?;
    subagent.block.entry("mainAgent").or_insert(true.into());
    Ok(subagent)
}

fn read_servers(root: &Value) -> Vec<Setting> {
    read::servers(root, "mcpServers", |server| {
        let url = server.shift_remove("serverUrl");
        server.extend(url.map(|url| ("url".to_owned(), url)));
        Ok(())
    })
}
