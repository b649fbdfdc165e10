//! Packages: other people's repositories as layers, and the commands that pin them.

mod commands;
mod formats;
mod layers;
mod strangers;
mod trust;

use serde_json::json;

use crate::support::{Folder, Sandbox};

const MANIFEST: &str = ".agent/manifest.yaml";

fn skill(description: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n---\n{body}\n")
}

/// A committed plugin in the folder `name`, with one item of each kind and its own documents.
fn plugin<'a>(sandbox: &'a Sandbox, name: &str) -> Folder<'a> {
    let repository = sandbox.repository(name);
    let hook =
        json!({ "type": "command", "command": "sh \"${CLAUDE_PLUGIN_ROOT}/hooks/start.sh\"" });
    let server = json!({ "db": { "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/db.js"] } });
    repository
        .write(".claude-plugin/plugin.json", json!({ "name": name }).to_string())
        .write(
            "skills/plan/SKILL.md",
            skill("Plans.\nallowed-tools: Bash(ls *)", &format!("Then {name}:ship.")),
        )
        .write("skills/plan/logo.png", [0xff, 0xfe, 0])
        .write("commands/ship.md", skill("Ships.", &format!("Call mcp__plugin_{name}_db__query.")))
        .write("agents/critic.md", skill("Use when: reviewing\ntools: Read", "Look."))
        .write(
            "hooks/hooks.json",
            json!({ "hooks": { "SessionStart": [{ "hooks": [hook] }] } }).to_string(),
        )
        .write("hooks/start.sh", "cat \"$CLAUDE_PLUGIN_ROOT/greeting\"\n")
        .write("greeting", "Hello from the plugin.")
        .write(".mcp.json", server.to_string())
        .write("RELEASE-NOTES.md", "Release notes.")
        .write("LICENSE", "The licence.")
        .commit();
    repository
}

/// A place that takes the folder `../p` as the package `p`, with these more `keys`.
fn place_with<'a>(sandbox: &'a Sandbox, keys: &str) -> Folder<'a> {
    let sources = "sources: {'package:p': {path: ../p}}";
    sandbox
        .place(&format!("extends: [{{package: p, {keys}}}]\n{sources}\ntargets: [claude, codex]\n"))
}
