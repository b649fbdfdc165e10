//! Skills, commands and subagents.

use serde_json::json;

use super::{SKILL, adopt, left};
use crate::support::{Node, Sandbox, gemini_command, page};

#[test]
fn a_skill_keeps_its_folder_its_keys_and_every_asset() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let head = "---\r\nname: pg-design\r\ndescription: Fixes bug #12 too\r\nversion: 2\r\n---\r\n";
    place
        .write(".claude/skills/pg/SKILL.md", format!("{head}Body.\r\n"))
        .write(".claude/skills/pg/font.ttf", [0, 159, 255])
        .write(".claude/skills/pg/empty", "")
        .write(".claude/skills/pg/inner/SKILL.md", SKILL)
        .write(".claude/skills/pg/run.sh", "exit 0\r\n");
    #[cfg(unix)]
    place.chmod(".claude/skills/pg/run.sh", 0o755);
    let assets = |folder: &str| {
        let mut tree = sandbox.folder(&format!("place/{folder}/skills/pg")).tree();
        tree.retain(|path, node| path != "SKILL.md" && *node != Node::Folder);
        tree
    };
    let before = assets(".claude");

    adopt(&place);

    assert_eq!([&assets(".agent"), &assets(".claude")], [&before; 2]);
    let fields = json!({"name": "pg-design", "description": "Fixes bug #12 too", "version": 2});
    assert_eq!(page(&place, ".claude/skills/pg/SKILL.md"), (fields, "Body.".to_owned()));
}

#[test]
fn equal_copies_of_a_skill_merge_and_a_drifted_one_stays_apart() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place
        .write(".claude/skills/a/SKILL.md", SKILL)
        .write(".gemini/skills/a/SKILL.md", SKILL)
        .write(".github/skills/a/SKILL.md", format!("{SKILL}Drift.\n"));

    let report = adopt(&place);

    assert_eq!(report["items"][0]["from"], json!([".claude/skills/a", ".gemini/skills/a"]));
    assert_eq!(report["items"][1]["targets"], json!(["copilot"]));
    assert_eq!(page(&place, ".claude/skills/a/SKILL.md").1, "The body.");
    assert_eq!(page(&place, ".github/skills/a/SKILL.md").1, "The body.\nDrift.");
}

#[test]
fn a_skill_stays_in_its_engines_folder() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    for (name, body) in [
        ("ci", "Run .gemini/skills/ci/go.sh."),
        ("near", "See [ci](../ci/SKILL.md) and [base](../base/SKILL.md)."),
        ("base", "Basics."),
        ("c", "Free to move."),
    ] {
        place.write(&format!(".gemini/skills/{name}/SKILL.md"), body);
    }

    adopt(&place);

    let is_home = |name| place.exists(&format!(".gemini/skills/{name}/SKILL.md"));
    assert_eq!(["ci", "near", "base", "c"].map(is_home), [true; 4]);
    assert!(!place.exists(".agents") && !place.exists(".gemini/commands"));
}

#[test]
fn every_spelling_of_a_tool_list_means_the_same() {
    let both = json!(["Read", "Bash(git log, diff:*)"]);
    for (written, tools) in [
        ("Read, Bash(git log, diff:*)", &both),
        ("Read Bash(git log, diff:*)", &both),
        ("\n  - Read\n  - Bash(git log, diff:*)", &both),
        ("[]", &json!([])),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        let text = format!("---\ndescription: Use when: tests fail\ntools: {written}\n---\nFix.\n");
        place
            .write("GEMINI.md", "Rules.\n")
            .write(".claude/agents/qa/a.md", text)
            .write(".claude/agents/README.md", "Ours.\n");

        assert_eq!(left(&adopt(&place)), [".claude/agents/README.md"]);

        let (fields, body) = page(&place, ".claude/agents/qa/a.md");
        assert_eq!(fields["description"], "Use when: tests fail");
        assert_eq!((&fields["tools"], body.as_str()), (tools, "Fix."));
    }
}

#[test]
fn a_command_is_one_source_across_syntaxes_and_keeps_its_own_keys() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let head = "---\ndescription: Fix.\nargument-hint: [count, default 5]\n---\n";
    place
        .write(".claude/commands/a.md", format!("{head}Fix $ARGUMENTS.\n"))
        .write(".gemini/commands/a.toml", "prompt = 'Fix {{args}}.'\n");

    assert_eq!(adopt(&place)["counts"]["merged"], 1);

    let block = &page(&place, ".agent/commands/a.md").0["claude"];
    assert_eq!(*block, json!({"argument-hint": "[count, default 5]"}));
    assert_eq!(gemini_command(&place)[1].trim(), "Fix {{args}}.");
}

#[test]
fn commands_of_one_name_that_differ_stay_apart() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place
        .write(".claude/commands/a.md", "One.\n")
        .write(".gemini/commands/a.toml", "prompt = 'Two.'\n");

    assert_eq!(adopt(&place)["items"][1]["to"], ".agent/commands/a.gemini.md");

    assert_eq!(page(&place, ".claude/commands/a.md").1, "One.");
    assert_eq!(gemini_command(&place)[1].trim(), "Two.");
}

#[test]
fn an_item_with_a_limit_of_its_engine_reaches_no_other() {
    for (path, limit, engine) in [
        (".claude/agents/a.md", "permissionMode: plan", "claude"),
        (".claude/skills/a/SKILL.md", "hooks: {Stop: []}", "claude"),
        (".cursor/agents/a.md", "readonly: true", "cursor"),
        (".opencode/commands/a.md", "agent: plan", "opencode"),
        (".github/prompts/a.prompt.md", "tools: [search]", "copilot"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place
            .write(path, format!("---\ndescription: Looks.\n{limit}\n---\nLook.\n"))
            .write("GEMINI.md", "Rules.\n");

        assert_eq!(adopt(&place)["items"][1]["targets"], json!([engine]), "{path}");

        assert!(!place.exists(".gemini"), "{path}");
    }
}

#[test]
fn a_prompt_in_its_engines_own_syntax_is_not_translated() {
    for prompt in ["Show !{git diff {{args}}}.", "Review {{args}} with `run.sh $ARGUMENTS`."] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place.write(".gemini/commands/a.toml", format!("prompt = '{prompt}'\n"));

        adopt(place.write("CLAUDE.md", "Rules.\n"));

        assert_eq!(gemini_command(&place)[1].trim(), prompt);
        assert!(!place.exists(".claude"));
    }
}
