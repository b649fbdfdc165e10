//! Without `trust` nothing of a package runs, by any way that an engine has.

use super::{MANIFEST, place_with, plugin, skill};
use crate::support::Sandbox;

#[test]
fn a_skill_brings_no_plugin_server_or_granting_skill_along() {
    let sandbox = Sandbox::new();
    let loaded = [".claude-plugin/plugin.json", ".mcp.json", "inner/SKILL.md"];
    let package = plugin(&sandbox, "p");
    package
        .write("skills/plan/.claude-plugin/plugin.json", "{}")
        .write("skills/plan/.mcp.json", "{}");
    package.write("skills/plan/inner/SKILL.md", skill("In.\nallowed-tools: Bash", "Go.")).commit();

    let place = place_with(&sandbox, "");
    place.build().says(".claude-plugin/plugin.json");
    let delivered = |path: &str| place.exists(&format!(".claude/skills/plan/{path}"));
    assert!(delivered("logo.png") && !loaded.into_iter().any(delivered));
    place_with(&sandbox, "trust: true").build();
    assert!(delivered(loaded[0]));
}

#[test]
fn a_command_in_a_text_is_only_named() {
    let sandbox = Sandbox::new();
    let body = "See !`touch a` and !{touch b}.\n\n```!\ntouch c\n```";
    plugin(&sandbox, "p").write("commands/go.md", skill("Goes.", body)).commit();

    let place = place_with(&sandbox, "");
    place.build().says("!touch a");
    let named = "See the output of `touch a` and the output of {touch b}.\n\n```sh\ntouch c\n```";
    assert!(place.read(".claude/commands/go.md").contains(named));
    place_with(&sandbox, "trust: true").build();
    assert!(place.read(".claude/commands/go.md").contains(body));
}

#[test]
fn what_a_text_would_run_is_listed_by_add_and_first_by_an_update() {
    let sandbox = Sandbox::new();
    let package = plugin(&sandbox, "p");
    package.write("commands/go.md", skill("Goes.", "See !`git status`.")).commit();
    let place = sandbox.place("targets: [claude]\n");
    place.run("add ../p --trust").exits(0).prints("go: git status");
    package.append("commands/go.md", "And !`touch a`.\n").commit();
    place.run("refresh").exits(0).prints("read them first").prints("allows !touch a");
}

#[test]
fn a_subagent_gets_no_more_than_in_a_plugin_and_reaches_every_engine() {
    let sandbox = Sandbox::new();
    let text = skill("Reviews.\npermissionMode: bypassPermissions", "Look.");
    plugin(&sandbox, "p").write("agents/critic.md", text).commit();
    let place = place_with(&sandbox, "trust: true");
    place.build().says("`permissionMode` of subagent `critic`");
    assert!(!place.read(".claude/agents/critic.md").contains("bypass"));
    assert!(place.exists(".codex/agents/critic.toml"));
}

#[test]
fn variables_and_names_are_rewritten_in_front_matter_too_but_variables_only_with_trust() {
    let sandbox = Sandbox::new();
    let text = skill("Plans.\nagent: p:critic", "Read ${CLAUDE_PLUGIN_ROOT}/greeting.");
    let package = plugin(&sandbox, "p");
    package.write("agents/critic.md", skill("Looks.\nskills: [plan]", "Look."));
    package.write("skills/plan/SKILL.md", text).commit();

    let place = place_with(&sandbox, "prefix: z-");
    place.build().says("leads nowhere");
    let page = place.read(".claude/skills/z-plan/SKILL.md");
    assert!(page.contains("agent: z-critic") && page.contains("${CLAUDE_PLUGIN_ROOT}"), "{page}");
    assert!(place.read(".claude/agents/z-critic.md").contains("z-plan"));
    assert!(!place.exists(".agents/scripts/package-p/greeting"));
}

#[test]
fn hidden_text_is_found_at_any_depth_of_front_matter() {
    let sandbox = Sandbox::new();
    let package = plugin(&sandbox, "p");
    package.write("commands/go.md", skill("Goes.\nargument-hint: a\u{202e}b", "Go."));
    package.write("skills/s/SKILL.md", skill("S.\nmetadata: {x: a\u{e0041}}", "Go.")).commit();
    let place = place_with(&sandbox, "");
    place.build().says("U+202E").says("U+E0041");
    assert!(!place.exists(".claude/commands/go.md") && !place.exists(".claude/skills/s"));
}

#[test]
fn remove_keeps_the_comments_beside_the_last_package() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, "p");
    let place = sandbox.place("extends:\n  - package: p\n  # - org: acme\nsources:\n  package:p: {path: ../p}\n  # Later.\n");
    place.run("remove p").exits(0);
    assert_eq!(place.read(MANIFEST), "extends:\n  # - org: acme\nsources:\n  # Later.\n");
}
