//! In a place, an import takes only what is new and never overwrites a source.

use serde_json::json;

use super::{SKILL, adopt, left, report};
use crate::support::{LAYERED, Sandbox, page};

#[test]
fn a_skill_that_was_dropped_in_is_all_that_is_taken() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/rules.md", "Cents.\n").skill(".agent/skills/old", "Old.\n").build();
    place.write(".claude/skills/a/SKILL.md", SKILL);

    assert_eq!(adopt(&place)["files"], json!([".agent/skills/a/SKILL.md"]));

    assert_eq!(page(&place, ".agents/skills/a/SKILL.md").1, "The body.");
}

#[test]
fn added_lines_go_to_the_notes_before_a_build_and_after_it() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("CLAUDE.md", "First.\nLast.\n").run("import").exits(0);

    adopt(place.append("CLAUDE.md", "Early.\n"));
    place.append("CLAUDE.md", "Late.\n").refuses("build").says("agent-ctx import");
    adopt(&place);
    adopt(place.replace("CLAUDE.md", "First.\n", "First.\nBetween.\n"));

    assert_eq!(place.read(".agent/notes.md"), "Early.\n\nLate.\n\nBetween.\n");
    assert_eq!(place.read(".agent/project.md"), "First.\nLast.\n");
    assert_eq!(place.read("CLAUDE.md").matches("Late.").count(), 1);
}

#[test]
fn an_edit_is_left_for_its_source_and_still_stops_a_build() {
    for (path, old) in [("CLAUDE.md", "Cents."), (".claude/skills/a/SKILL.md", "The body.")] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        adopt(place.write("CLAUDE.md", "Cents.\n").write(".claude/skills/a/SKILL.md", SKILL));
        let before = place.replace(path, old, "Edited.").tree();

        assert_eq!(left(&report(&place, "import")), [path]);

        assert_eq!(place.tree(), before);
        place.refuses("build");
    }
}

#[test]
fn a_source_is_never_overwritten() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]\n");
    place
        .write(".agent/project.md", "Source.\n")
        .write(".agent/commands/a.md", "Source.\n")
        .write(".agent/permissions.yaml", "deny: [Bash]\n")
        .write("CLAUDE.md", "By hand.\n")
        .write(".claude/commands/a.md", "By hand.\n")
        .write(".claude/settings.json", r#"{"permissions": {"deny": ["WebFetch"]}}"#);

    let report = report(&place, "import");

    assert_eq!(report["files"], json!([".agent/project.claude.md"]));
    assert_eq!(
        left(&report),
        [".claude/commands/a.md", ".claude/settings.json permissions.deny WebFetch"]
    );
    assert_eq!(place.read(".agent/project.md"), "Source.\n");
    assert_eq!(place.read(".agent/commands/a.md"), "Source.\n");
}

#[test]
fn a_place_that_extends_an_org_keeps_its_manifest_and_both_layers() {
    let sandbox = Sandbox::new();
    let org = sandbox.folder("org");
    org.write("rules.md", "Org.\n").write("solutions/billing/rules.md", "Billing.\n");
    org.skill("skills/a", "Theirs.\n");
    let place = sandbox.place(LAYERED);
    place
        .write("CLAUDE.md", "Mine.\n")
        .write(".claude/skills/a/SKILL.md", SKILL)
        .write(".cursor/rules/a.mdc", "For no target.\n");

    assert_eq!(left(&adopt(&place)), [".cursor/rules/a.mdc"]);

    assert_eq!(place.read(".agent/manifest.yaml"), LAYERED);
    assert!(["Org.", "Mine."].iter().all(|text| place.read("CLAUDE.md").contains(text)));
    assert_eq!(page(&place, ".claude/skills/a/SKILL.md").1, "The body.");
}
