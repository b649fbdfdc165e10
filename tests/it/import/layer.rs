//! What a layer can say so that imported items come back as they were.

use serde_json::json;

use crate::support::{Sandbox, diagnostics, page};

#[test]
fn compile_to_moves_a_skill_and_a_subagent_and_keeps_their_names() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .skill(".agent/skills/a", "A.\n")
        .append(".agent/skills/a/skill.yaml", "compile_to: other\n")
        .skill(".agent/skills/b", "B.\n")
        .append(".agent/skills/b/skill.yaml", "compile_to: .gemini/skills/b\n")
        .write(".agent/subagents/c.yaml", "description: C.\nprompt: C.\ncompile_to: qa/check\n")
        .build();

    let fields = json!({"name": "a", "description": "A skill."});
    assert_eq!(page(&place, ".claude/skills/other/SKILL.md").0, fields);
    assert_eq!(page(&place, ".agents/skills/other/SKILL.md").0, fields);
    assert!(place.exists(".gemini/skills/b/SKILL.md") && !place.exists(".agents/skills/b"));
    assert_eq!(page(&place, ".claude/agents/qa/check.md").0["name"], "c");
}

#[test]
fn compile_to_cannot_leave_the_engines_folder() {
    for (path, rest) in [("skills/a/skill.yaml", ""), ("subagents/a.yaml", "prompt: A.\n")] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.skill(".agent/skills/a", "A.\n");
        place
            .write(&format!(".agent/{path}"), format!("description: A.\ncompile_to: ../x\n{rest}"));

        place.refuses("build").says(path);
    }
}

#[test]
fn items_may_share_a_name_while_they_share_no_target() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(".agent/commands/review.md", "---\ntargets: [claude]\n---\nOne.\n")
        .write(".agent/commands/review.gemini.md", "---\ntargets: [gemini]\n---\nTwo.\n")
        .write(".agent/mcp/one.yaml", "name: db\ncommand: one\ntargets: [claude]\n")
        .write(".agent/mcp/two.yaml", "name: db\ncommand: two\ntargets: [gemini]\n")
        .build();

    assert_eq!(page(&place, ".claude/commands/review.md").1, "One.");
    assert!(place.read(".gemini/commands/review.toml").contains("Two."));
    assert_eq!(place.json(".mcp.json")["mcpServers"]["db"]["command"], "one");
    assert_eq!(place.json(".gemini/settings.json")["mcpServers"]["db"]["command"], "two");

    place.replace(".agent/mcp/two.yaml", "[gemini]", "[gemini, claude]");
    place.refuses("build").says("two.yaml");
}

#[test]
fn rules_in_an_engines_block_reach_that_engine_alone() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let rules = "deny: [WebSearch]\nclaude: {allow: [Read], ask: [Edit]}\ngemini: {deny: [Bash]}\n";
    place.write(".agent/permissions.yaml", rules).build();

    assert_eq!(
        place.json(".claude/settings.json")["permissions"],
        json!({"allow": ["Read"], "ask": ["Edit"], "deny": ["WebSearch"]})
    );
    assert_eq!(
        place.json(".gemini/settings.json")["tools"],
        json!({"exclude": ["google_web_search", "run_shell_command"]})
    );
}

#[test]
fn a_hooks_block_may_give_its_engines_own_event_and_matcher() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let hook = "event: PreToolUse\nmatcher: Write\ncommand: a\ngemini: {event: AfterTool, matcher: write_.*}\n";
    place.write(".agent/hooks/a.yaml", hook).build();

    let group =
        |matcher| json!([{"matcher": matcher, "hooks": [{"type": "command", "command": "a"}]}]);
    assert_eq!(place.json(".claude/settings.json")["hooks"], json!({"PreToolUse": group("Write")}));
    let gemini = &place.json(".gemini/settings.json")["hooks"];
    assert_eq!(gemini["AfterTool"][0]["matcher"], "write_.*");
    assert!(
        gemini["BeforeTool"].is_null() && gemini["AfterTool"][0]["hooks"][0]["event"].is_null()
    );
}

#[test]
fn settings_that_name_no_generated_context_file_are_a_warning() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/rules.md", "Cents.\n");
    let warnings = |names: &[&str]| {
        place.write(".gemini/settings.json", json!({"context": {"fileName": names}}).to_string());
        diagnostics(&place.run("build --format json").exits(0))
    };

    assert_eq!(warnings(&["AI.md"]), ["unread-context .gemini/settings.json"]);
    assert_eq!(warnings(&["AI.md", "GEMINI.md"]), [""; 0]);
}
