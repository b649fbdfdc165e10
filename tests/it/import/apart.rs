//! What was off, or was one engine's alone, reaches no other engine.

use serde_json::json;

use super::{SKILL, adopt, left};
use crate::support::{Folder, Sandbox};

/// A repository that Claude Code and Codex are used in.
fn of_two(sandbox: &Sandbox) -> Folder<'_> {
    let place = sandbox.repository("place");
    place.write("CLAUDE.md", "Ours.\n").write(".codex/config.toml", "model = 'a'\n");
    place
}

#[test]
fn a_skill_that_only_a_person_may_start_stays_so() {
    let sandbox = Sandbox::new();
    let place = of_two(&sandbox);
    place.write(".agents/skills/a/SKILL.md", SKILL);
    adopt(place.write(
        ".agents/skills/a/agents/openai.yaml",
        "policy: {allow_implicit_invocation: false}\n",
    ));
    assert!(!place.exists(".claude/skills/a"));
}

#[test]
fn what_settings_exclude_or_a_person_disabled_is_not_spread() {
    let sandbox = Sandbox::new();
    let place = of_two(&sandbox);
    place.write("legacy/CLAUDE.md", "Old.\n").write(".gitignore", "*.local.json\n");
    place.write(
        ".claude/settings.json",
        json!({ "claudeMdExcludes": ["**/legacy/CLAUDE.md"] }).to_string(),
    );
    place.write(
        ".claude/settings.local.json",
        json!({ "disabledMcpjsonServers": ["db"] }).to_string(),
    );
    place.write(".mcp.json", json!({ "mcpServers": { "db": { "command": "db" } } }).to_string());
    assert!(left(&adopt(&place)).contains(&"legacy/CLAUDE.md".to_owned()));
    assert!(!place.exists("legacy/AGENTS.md") && !place.read(".codex/config.toml").contains("db"));
}

#[test]
fn a_hook_for_another_shell_is_not_given_to_the_runner() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    let hook = json!({ "type": "command", "command": "Write-Host x", "shell": "powershell" });
    place.write(
        ".claude/settings.json",
        json!({ "hooks": { "Stop": [{ "hooks": [hook] }] } }).to_string(),
    );
    adopt(place.write(".github/copilot-instructions.md", "Ours.\n"));
    assert!(!place.exists(".agents/guards"));
}

#[test]
fn a_command_whose_link_would_break_stays_with_its_engine() {
    let sandbox = Sandbox::new();
    let place = of_two(&sandbox);
    adopt(
        place.write("docs/g.md", "").write(".claude/commands/c.md", "See [g](../../docs/g.md).\n"),
    );
    assert!(!place.exists(".codex/skills/c"));
}

#[test]
fn a_line_added_to_one_engines_own_file_stays_there() {
    let sandbox = Sandbox::new();
    let place = of_two(&sandbox);
    adopt(place.write("AGENTS.md", "Theirs.\n"));
    adopt(place.append("CLAUDE.md", "Added.\n"));
    assert!(
        place.read("CLAUDE.md").contains("Added.") && !place.read("AGENTS.md").contains("Added.")
    );
}

#[test]
fn what_was_in_the_layers_folder_is_listed_and_outlives_eject() {
    let sandbox = Sandbox::new();
    let place = of_two(&sandbox);
    place.write(".agent/rules/r.md", "Rule.\n").write(".agent/skills/a/SKILL.md", SKILL);
    assert!(left(&adopt(&place)).contains(&".agent/skills".to_owned()));
    place.run("eject").exits(0);
    assert_eq!(place.read(".agent/rules/r.md"), "Rule.\n");
}
