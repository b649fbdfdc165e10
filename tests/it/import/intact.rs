//! An import takes nothing away, and switches nothing on.

use serde_json::json;

use super::{SKILL, adopt, left};
use crate::support::{Folder, Sandbox, page};

/// The paths outside the layers.
fn outside(place: &Folder<'_>) -> Vec<String> {
    place.tree().into_keys().filter(|path| !path.split('/').any(|part| part == ".agent")).collect()
}

/// The files outside the layers that hold `text`.
fn holding(place: &Folder<'_>, text: &str) -> Vec<String> {
    let holds = |path: &String| place.path.join(path).is_file() && place.read(path).contains(text);
    outside(place).into_iter().filter(holds).collect()
}

#[test]
fn with_one_engine_no_file_is_added_and_none_is_moved() {
    let agent = "---\ndescription: Reviews.\n---\nOnly here.\n";
    let rule = |head: &str| format!("---\n{head}\n---\nOnly here.\n");
    for (path, text) in [
        (".claude/CLAUDE.md", "Only here.\n".to_owned()),
        (".claude/rules/always.md", "Only here.\n".to_owned()),
        (".claude/rules/api/Style.md", rule("paths: [src/**, '!src/gen/**']")),
        ("pkg/CLAUDE.md", "Only here.\n".to_owned()),
        ("pkg/AGENTS.md", "Only here.\n".to_owned()),
        (".cursorrules", "Only here.\n".to_owned()),
        (".cursor/rules/a.mdc", rule("alwaysApply: true")),
        (".cursor/rules/a.mdc", rule("description: For money\nalwaysApply: false")),
        (
            ".cursor/commands/git/pr.md",
            "---\ndescription: Opens.\n---\nOnly here. $ARGUMENTS\n".to_owned(),
        ),
        (".github/copilot-instructions.md", "Only here.\n".to_owned()),
        (".github/instructions/a.instructions.md", rule("applyTo: '**'")),
        (".github/agents/a.md", agent.to_owned()),
        (".github/skills/a/SKILL.md", agent.to_owned()),
        (".opencode/command/a.md", agent.to_owned()),
        (".opencode/agent/a.md", agent.to_owned()),
        (".agents/workflows/a.md", agent.to_owned()),
        (".agents/rules/a.md", rule("trigger: always_on")),
        (".gemini/commands/a.toml", "prompt = 'Only here. $ARGUMENTS'\n".to_owned()),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        let before = outside(place.write(path, &text));

        assert_eq!(left(&adopt(&place)), [""; 0], "{path}");

        assert_eq!(outside(&place), before);
        assert_eq!(
            holding(
                &place,
                text.lines()
                    .last()
                    .unwrap()
                    .trim_start_matches("prompt = '")
                    .trim_end_matches('\'')
            ),
            [path]
        );
        assert!(place.read(path).contains("agent-ctx"), "{path} is not built");
    }
}

#[test]
fn an_engine_gets_no_second_copy_of_what_stays_in_its_folder() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place
        .write("CLAUDE.md", "Shared.\n")
        .write(".cursor/rules/a.mdc", "---\nalwaysApply: true\n---\nAlways.\n");
    place.write(
        ".github/instructions/b.instructions.md",
        "---\napplyTo: src/api/**\n---\nScoped.\n",
    );

    adopt(&place);

    assert_eq!(holding(&place, "Always."), [".cursor/rules/a.mdc"]);
    let scoped =
        [".agents/context/b.md", ".cursor/rules/b.mdc", ".github/instructions/b.instructions.md"];
    assert_eq!(holding(&place, "Scoped."), scoped);
}

#[test]
fn what_is_off_or_needs_a_key_of_its_engine_goes_to_no_other() {
    let server =
        |keys: &str| format!(r#"{{"mcpServers": {{"s": {{"command": "marker"{keys}}}}}}}"#);
    let hook = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "marker", "shell": "powershell"}]}]}}"#;
    let page = |head: &str| format!("---\ndescription: D.\n{head}\n---\nmarker\n");
    for (path, text, settings, key) in [
        (".opencode/agents/a.md", page("disable: true"), None, "disable: true"),
        (
            ".opencode/agents/a.md",
            page(""),
            Some(("opencode.json", r#"{"agent": {"a": {"disable": true}}}"#)),
            "",
        ),
        (
            ".mcp.json",
            server(""),
            Some((".claude/settings.json", r#"{"disabledMcpjsonServers": ["s"]}"#)),
            "",
        ),
        (".mcp.json", server(r#", "headersHelper": "x""#), None, "headersHelper"),
        (".gemini/settings.json", server(r#", "cwd": "tools""#), None, "tools"),
        (".claude/settings.json", hook.to_owned(), None, "powershell"),
        (
            ".claude/skills/a/SKILL.md",
            page(""),
            Some((".claude/settings.json", r#"{"permissions": {"deny": ["Skill(a)"]}}"#)),
            "",
        ),
        (".claude/skills/a/SKILL.md", page("").replace("marker", "marker !`date`"), None, ""),
        (".claude/commands/a.md", page("").replace("marker", "marker $1"), None, ""),
        (
            ".github/instructions/a.instructions.md",
            page("applyTo: '**'\nexcludeAgent: coding-agent"),
            None,
            "excludeAgent",
        ),
        (
            ".github/instructions/a.instructions.md",
            page("applyTo: a/b/**\nexcludeAgent: coding-agent"),
            None,
            "excludeAgent",
        ),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place
            .write("CLAUDE.md", "Rules.\n")
            .write("GEMINI.md", "Rules.\n")
            .write(".codex/config.toml", "");
        place.write(path, &text);
        if let Some((path, text)) = settings {
            place.write(path, text);
        }

        adopt(&place);

        assert_eq!(holding(&place, "marker"), [path], "{text}");
        assert!(place.read(path).contains(key), "{text}");
    }
}

#[test]
fn a_glob_keeps_the_files_that_its_engine_matched() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write(
        ".claude/rules/a.md",
        "---\npaths: [src/**, lib/**, /docs/**, '*.ts']\n---\nRule.\n",
    );
    place.write("pkg/src/a", "").write("pkg/docs/a", "");

    adopt(&place);

    assert_eq!(
        page(&place, ".agent/a.md").0["paths"],
        json!(["**/src/**", "lib/**", "docs/**", "**/*.ts"])
    );
}

#[test]
fn a_fresh_clone_passes_check_although_git_ignores_artifacts() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    place.write(".gitignore", ".agents/skills\n").write("GEMINI.md", "Rules.\n");
    place.write(".github/skills/a/SKILL.md", SKILL).commit();

    adopt(&place);

    place.commit();
    assert!(place.exists(".agents/skills/a/SKILL.md"));
    place.git(&["clone", "--quiet", ".", "../clone"]);
    let clone = sandbox.folder("clone");
    clone.run("check --strict").says("that git ignores").prints("up to date");
    clone.remove(".github/skills").run("check").exits(1);
}

#[test]
fn nested_context_files_become_members_also_in_a_later_import() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("AGENTS.md", "Root.\n").write("CLAUDE.md", "@AGENTS.md\n");
    place.write("a/AGENTS.md", "Of a.\n").write("a/CLAUDE.md", "@AGENTS.md\n");
    adopt(&place);

    adopt(place.append(".agent/manifest.yaml", "# Ours.\n").write("a/b/AGENTS.md", "Of b.\n"));

    assert_eq!(place.read("a/.agent/project.md"), "Of a.\n");
    assert_eq!(holding(&place, "Of a."), ["a/AGENTS.md"]);
    assert_eq!(holding(&place, "Of b."), ["a/b/AGENTS.md", "a/b/CLAUDE.md"]);
    assert!(place.read(".agent/manifest.yaml").contains("# Ours."));
}

#[test]
fn a_file_that_hides_the_context_file_is_named_everywhere() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place
        .write("AGENTS.md", "Ours.\n")
        .write("AGENTS.override.md", "Mine.\n")
        .write(".codex/config.toml", "");

    assert_eq!(left(&adopt(&place)), ["AGENTS.override.md"]);

    place.run("check --strict").exits(1).says("unread-context");
    let engine = &place.run("explain --format json").json()["places"][0]["engines"][0];
    assert_eq!((&engine["files"], &engine["bytes"]), (&json!(["AGENTS.override.md"]), &json!(6)));
}
