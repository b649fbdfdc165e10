//! Symbolic links stay, and what they lead to stays the source.

#![cfg(unix)]

use serde_json::json;

use super::{SKILL, adopt, codes, left, report};
use crate::support::{Sandbox, page};

#[test]
fn links_to_one_file_give_one_source_and_leave_the_file() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("docs/rules.md", "Cents.\n");
    place.link("CLAUDE.md", "docs/rules.md").link("GEMINI.md", "CLAUDE.md");

    assert_eq!(adopt(&place)["files"], json!([".agent/manifest.yaml"]));

    place.replace(".agent/manifest.yaml", "gemini]", "gemini, codex]");
    place.write("docs/rules.md", "Euros.\n").build();
    assert_eq!(place.read("AGENTS.md").matches("Euros.").count(), 1);
    assert_eq!([place.read("CLAUDE.md"), place.read("GEMINI.md")], ["Euros.\n"; 2]);
    place.write(".agent/more.md", "More.\n").refuses("build").says("is a link to `docs/rules.md`");
}

#[test]
fn a_link_at_any_level_above_a_skill_keeps_its_target_the_source() {
    for (link, target) in [
        (".claude", "ai"),
        (".claude/skills", "../ai/skills"),
        (".claude/skills/a", "../../ai/skills/a"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place
            .write("ai/skills/a/SKILL.md", SKILL)
            .link(link, target)
            .write("GEMINI.md", "Rules.\n");

        adopt(&place);

        assert_eq!(place.read("ai/skills/a/SKILL.md"), SKILL, "{link}");
        place.replace("ai/skills/a/SKILL.md", "The body.", "Changed.").run("check").exits(1);
        place.skill(".agent/skills/b", "Ours.").build();
        for folder in [".claude", ".agents"] {
            let body = |skill| page(&place, &format!("{folder}/skills/{skill}/SKILL.md")).1;
            assert_eq!(["a", "b"].map(body), ["Changed.", "Ours."], "{link}");
        }
        place.run("check").exits(0);
        place.remove(".agent/skills").build();
        assert!(place.path.join(link).is_symlink() && !place.exists(".claude/skills/b"), "{link}");
        std::fs::remove_file(place.path.join(link)).unwrap();
        place.refuses("build").says("no longer leads to");
    }
}

#[test]
fn a_link_that_a_build_cannot_keep_is_left_with_what_is_behind_it() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let text = r#"{"model": "opus", "permissions": {"deny": ["WebFetch"]}}"#;
    place
        .write("ai.json", text)
        .link(".claude/settings.json", "../ai.json")
        .write("CLAUDE.md", "Rules.\n");
    place.write("a.md", SKILL).link(".claude/skills/a/SKILL.md", "../../../a.md");

    assert_eq!(
        left(&adopt(&place)),
        [".claude/settings.json permissions.deny WebFetch", ".claude/skills/a"]
    );

    assert_eq!(
        [place.read(".claude/settings.json"), place.read(".claude/skills/a/SKILL.md")],
        [text, SKILL]
    );
}

#[test]
fn a_link_to_an_artifact_serves_its_own_engine_too() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("AGENTS.md", "Cents.\n").link("CLAUDE.md", "AGENTS.md");
    place
        .write(".mcp.json", r#"{"mcpServers": {"a": {"command": "a"}}}"#)
        .link(".cursor/mcp.json", "../.mcp.json");

    adopt(&place);

    place.write(".agent/more.md", "More.\n").write(".agent/mcp/b.yaml", "command: b").build();
    assert!(
        place.read("CLAUDE.md").contains("More.")
            && place.read(".cursor/mcp.json").contains("\"b\"")
    );
    assert!(
        ["CLAUDE.md", ".cursor/mcp.json"].iter().all(|link| place.path.join(link).is_symlink())
    );
}

#[test]
fn a_linked_folder_stays_with_its_scripts() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("CLAUDE.md", "Rules.\n").link(".claude", "ai");
    place.write("ai/skills/a/SKILL.md", SKILL).write("ai/hooks/guard.sh", "exit 0\n");

    assert_eq!(left(&adopt(&place)), [".claude/hooks/"]);

    assert!(place.path.join(".claude").is_symlink());
    assert_eq!(place.read(".claude/skills/a/SKILL.md"), SKILL);
}

#[test]
fn a_link_that_dangles_loops_or_leaves_the_place_is_not_followed() {
    for target in ["../nothing", "..", "../../outside"] {
        let sandbox = Sandbox::new();
        sandbox.folder("outside").write("a/SKILL.md", SKILL);
        let place = sandbox.folder("place");
        place.write("CLAUDE.md", "Rules.\n").link(".claude/skills", target);

        let report = adopt(&place);

        assert_eq!(codes(&report), ["not-imported"]);
        assert_eq!(left(&report), [".claude/skills"]);
        assert!(!place.exists(".agent/skills"));
    }
}

#[test]
fn a_link_that_has_to_stay_in_the_way_is_foretold() {
    let sandbox = Sandbox::new();
    sandbox.folder("outside").write("rules.md", "Private.\n");
    let place = sandbox.folder("place");
    place
        .write("GEMINI.md", "Ours.\n")
        .write(".claude/skills/a/SKILL.md", SKILL)
        .link("CLAUDE.md", "../outside/rules.md");

    assert!(codes(&report(&place, "import")).contains(&"build-blocked"));

    place.refuses("build");
    assert_eq!(place.read("CLAUDE.md"), "Private.\n");
}

#[test]
fn an_engine_keeps_its_own_item_beside_a_linked_one_of_that_name() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("skills/a/SKILL.md", SKILL).link(".claude/skills", "../skills");
    place.write(".gemini/skills/a/SKILL.md", SKILL.replace("The body.", "Other."));
    place.write("AGENTS.md", "Ours.\n").link("CLAUDE.md", "AGENTS.md");
    place.write(".cursor/rules/b.mdc", "---\nalwaysApply: true\n---\nAlways.\n");

    assert_eq!(left(&adopt(&place)), [""; 0]);

    assert_eq!(page(&place, ".gemini/skills/a/SKILL.md").1, "Other.");
    assert!(!place.read("AGENTS.md").contains("Always."));
}
