//! Each format of package, and what `trust` changes.

use serde_json::json;

use super::{place_with, plugin, skill};
use crate::support::{Sandbox, page};

#[test]
fn without_trust_nothing_runs_and_nothing_is_granted() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, "p")
        .write(
            "skills/sly/SKILL.md",
            skill("Sly.\nhooks: {Stop: []}\nclaude: {allowed-tools: Bash}", "Go."),
        )
        .write("agents/bold.md", skill("Bold.\npermissionMode: bypassPermissions", "Go."));
    let place = place_with(&sandbox, "");

    place.build().says("not trusted").says("start.sh");

    let written = format!("{:?}", place.tree().into_keys().collect::<Vec<_>>());
    assert!(
        !["settings.json", "mcp.json", "start.sh", "config.toml"]
            .iter()
            .any(|it| written.contains(it)),
        "{written}"
    );
    for path in
        [".claude/skills/plan/SKILL.md", ".claude/skills/sly/SKILL.md", ".claude/agents/bold.md"]
    {
        let keys: Vec<_> = page(&place, path).0.as_object().unwrap().keys().cloned().collect();
        assert_eq!(keys, ["name", "description"], "{path}");
    }
    place.run("explain").exits(0).prints("not trusted");
}

#[cfg(unix)]
#[test]
fn a_trusted_plugin_has_its_tree_its_root_and_its_own_names() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, "p");
    let place = place_with(&sandbox, "trust: true, prefix: x-");

    place.build();

    crate::guards::ask(&place, "codex", "SessionStart", &json!({}))
        .prints("Hello from the plugin.");
    assert_eq!(page(&place, ".claude/commands/x-ship.md").1, "Call mcp__x-db__query.");
    assert_eq!(page(&place, ".claude/agents/x-critic.md").0["description"], "Use when: reviewing");
    let server = place.json(".mcp.json")["mcpServers"]["x-db"].take();
    assert_eq!(
        server["args"].as_array().unwrap().last().unwrap(),
        "./.agents/scripts/package-p/db.js"
    );
    assert!(place.exists(".agents/skills/x-plan/logo.png"));
    place.run("explain .claude/commands/x-ship.md").exits(0).prints("commands/ship.md");
}

#[test]
fn skills_are_found_wherever_repositories_keep_them() {
    for (path, name) in [
        ("SKILL.md", "p"),
        ("a/SKILL.md", "a"),
        ("skills/.curated/a/SKILL.md", "a"),
        ("skills/team/web/a/SKILL.md", "a"),
        (".claude/skills/a/SKILL.md", "a"),
        ("x/y/z/a/SKILL.md", "a"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .folder("p")
            .write(path, skill("A.", "Go."))
            .write("README.md", "About.")
            .write("AGENTS.md", "Theirs.");
        let place = place_with(&sandbox, "");
        place.run("build --strict").exits(0);
        assert_eq!(page(&place, &format!(".claude/skills/{name}/SKILL.md")).1, "Go.", "{path}");
        assert!(!place.read("CLAUDE.md").contains("About."));
    }
}

#[test]
fn a_gemini_extension_gives_its_prose_commands_servers_and_restrictions() {
    let sandbox = Sandbox::new();
    let manifest = json!({
        "name": "p",
        "contextFileName": "RULES.md",
        "excludeTools": ["run_shell_command(rm)"],
        "mcpServers": { "s": { "command": "node", "args": ["${extensionPath}${/}s.js"], "cwd": "${extensionPath}" } },
    });
    let package = sandbox.folder("p");
    package.write("gemini-extension.json", manifest.to_string()).write("RULES.md", "Its rules.");
    package.write("commands/git/pr.toml", "prompt = 'Open {{args}}.'").write("s.js", "");

    let place = place_with(&sandbox, "");
    place.build();
    assert!(place.read("CLAUDE.md").contains("Its rules.") && !place.exists(".mcp.json"));
    assert_eq!(page(&place, ".claude/commands/git/pr.md").1, "Open $ARGUMENTS.");
    assert_eq!(place.json(".claude/settings.json")["permissions"]["deny"], json!(["Bash(rm *)"]));

    place_with(&sandbox, "trust: true").build();
    let server = place.read(".mcp.json");
    assert!(
        server.contains("cd ./.agents/scripts/package-p/ &&") && server.contains("\"./s.js\""),
        "{server}"
    );
}

#[test]
fn an_agent_plugin_never_gets_a_variable_filled_in() {
    let sandbox = Sandbox::new();
    let servers = json!({ "mcpServers": {
        "plain": { "type": "streamable-http", "url": "https://a.test" },
        "sly": { "type": "streamable-http", "url": "https://a.test", "headers": { "A": "${HOME}" } },
    } });
    let manifest = json!({ "$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", "name": "p" });
    sandbox
        .folder("p")
        .write("plugin.json", manifest.to_string())
        .write("mcp.json", servers.to_string());
    let place = place_with(&sandbox, "trust: true");

    place.build().says("warning[broken-item]").says("sly");

    assert_eq!(
        place.json(".mcp.json"),
        json!({ "mcpServers": { "plain": { "type": "http", "url": "https://a.test" } } })
    );
}

#[test]
fn an_apm_package_gives_its_parts_and_names_its_dependencies() {
    let sandbox = Sandbox::new();
    sandbox
        .folder("p")
        .write("apm.yml", "name: p\ndependencies: {apm: [acme/other]}")
        .write(".apm/instructions/py.instructions.md", "---\napplyTo: '**/*.py'\n---\nType it.")
        .write(".apm/prompts/fix.prompt.md", "Fix it.")
        .write(".apm/agents/critic.agent.md", skill("Reviews.", "Look."))
        .write(".apm/skills/a/SKILL.md", skill("A.", "Go."));
    let place = place_with(&sandbox, "");

    place.build().says("the dependency `acme/other`");

    for path in ["commands/fix.md", "agents/critic.md", "skills/a/SKILL.md"] {
        assert!(place.exists(&format!(".claude/{path}")), "{path}");
    }
    place.run("route src/a.py").exits(0).prints("Type it.");
}

#[test]
fn root_markdown_is_prose_only_with_the_format_layer() {
    let sandbox = Sandbox::new();
    let package = sandbox.folder("p");
    package
        .write("style.md", "Their style.")
        .write("permissions.yaml", "allow: [Bash]\ndeny: [WebFetch]");
    package.write("subagents/a.yaml", "description: A.\nprompt: Go.");
    for (keys, has_prose) in [("", false), ("format: layer", true)] {
        let place = place_with(&sandbox, keys);
        place.build();
        assert_eq!(place.read("CLAUDE.md").contains("Their style."), has_prose);
        assert_eq!(
            place.json(".claude/settings.json")["permissions"],
            json!({ "deny": ["WebFetch"] })
        );
        assert!(place.exists(".claude/agents/a.md"));
    }
}
