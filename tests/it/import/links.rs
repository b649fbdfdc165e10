//! Symbolic links are read once, replaced where an artifact goes, and never written through.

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

    assert_eq!(adopt(&place)["items"][0]["from"], json!(["CLAUDE.md", "GEMINI.md"]));

    place.write(".agent/project.md", "Euros.\n").build();
    assert!(place.read("GEMINI.md").ends_with("Euros.\n"));
    assert_eq!(place.read("docs/rules.md"), "Cents.\n");
}

#[test]
fn a_link_at_any_level_of_a_skill_is_replaced() {
    for (link, target) in [
        (".claude", "ai"),
        (".claude/skills", "../ai/skills"),
        (".claude/skills/a", "../../ai/skills/a"),
        (".claude/skills/a/SKILL.md", "../../../ai/skills/a/SKILL.md"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place.write("ai/skills/a/SKILL.md", SKILL).link(link, target);

        adopt(&place);

        place.replace(".agent/skills/a/SKILL.md", "The body.", "Changed.").build();
        assert_eq!(page(&place, ".claude/skills/a/SKILL.md").1, "Changed.", "{link}");
        assert_eq!(place.read("ai/skills/a/SKILL.md"), SKILL, "{link}");
    }
}

#[test]
fn a_linked_settings_file_keeps_its_other_keys() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let text = r#"{"model": "opus", "permissions": {"deny": ["WebFetch"]}}"#;
    place.write("ai.json", text).link(".claude/settings.json", "../ai.json");

    adopt(&place);

    place.write(".agent/permissions.yaml", "deny: [Bash]\n").build();
    let settings = json!({"model": "opus", "permissions": {"deny": ["Bash"]}});
    assert_eq!(place.json(".claude/settings.json"), settings);
    assert_eq!(place.read("ai.json"), text);
}

#[test]
fn a_linked_folder_stays_if_it_holds_what_no_artifact_would_replace() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("CLAUDE.md", "Rules.\n").link(".claude", "ai");
    place.write("ai/skills/a/SKILL.md", SKILL).write("ai/hooks/guard.sh", "exit 0\n");

    assert_eq!(left(&adopt(&place)), [".claude/hooks/", ".claude/skills/a"]);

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
    place.write(".claude/skills/a/SKILL.md", SKILL).link("CLAUDE.md", "../outside/rules.md");

    assert!(codes(&report(&place, "import")).contains(&"build-blocked"));

    place.refuses("build");
    assert_eq!(place.read("CLAUDE.md"), "Private.\n");
}
