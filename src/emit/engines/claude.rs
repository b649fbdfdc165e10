//! Claude Code, whose names for tools and events are the neutral ones.

use crate::{
    diagnostic::Code,
    emit::{
        SharedFile, Slot,
        engine::{Engine, Envelope, Imports, Profile},
        output::Output,
        shapes::{
            command_handler, fields, list_if_any, mcp_server, mcp_slot, session_context, tool_list,
        },
    },
    model::{Hook, Item, Server, Skill, Subagent, Tool},
};

const AGENTS: &str = ".claude/agents";

static MCP: SharedFile =
    SharedFile { path: ".mcp.json", keys: &["mcpServers"], allows_comments: false };
static SETTINGS: SharedFile =
    SharedFile { path: ".claude/settings.json", keys: &["hooks"], allows_comments: false };

static PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    is_default: true,
    context_file: "CLAUDE.md",
    imports: Imports::Existing,
    skills: ".claude/skills",
    folders: &[(AGENTS, ".md")],
    shared: &[&MCP, &SETTINGS],
    envelope: Some(Envelope { wrap: session_context, max_bytes: 9_000 }),
};

pub(super) struct Claude;

impl Engine for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn skill(&self, skill: &Item<Skill>, out: &mut Output<'_>) {
        out.skill(skill);
    }

    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>) {
        let fields = fields([
            ("name", subagent.name.as_str().into()),
            ("description", subagent.description.as_str().into()),
            ("tools", tool_list(subagent.tools.as_deref())),
            ("disallowedTools", list_if_any(subagent.disallowed_tools.iter().map(Tool::as_str))),
            ("model", out.model(subagent, is_own_model).into()),
        ]);
        out.page(format!("{AGENTS}/{}.md", subagent.name), &fields, &subagent.prompt);
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        if let Some(name) = server.values().find_map(crate::emit::variables::unbraced) {
            let problem =
                format!("passes `${name}` to {server} as plain text, which other engines expand");
            out.warn(Code::UnsupportedVariable, &problem, "write a variable as `${NAME}`");
        }
        out.entry(&MCP, mcp_slot(&server.name), mcp_server(server));
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        let handler = command_handler(hook.command_for(PROFILE.name), hook.timeout);
        out.entry(&SETTINGS, Slot::Hook(hook.event.to_owned(), hook.matcher.clone()), handler);
    }
}

/// Gateways give Claude's models all sorts of names, so only those of other makers are known.
fn is_own_model(model: &str) -> bool {
    !["gemini", "gpt-"].iter().any(|maker| model.starts_with(maker))
}
