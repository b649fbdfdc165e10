//! What git ignores is left as it is and listed, and the next build does not lose it.

use serde_json::json;

use super::{SKILL, adopt, codes, left, report};
use crate::support::{Folder, Sandbox};

const PRIVATE: &str = "Mine alone.";

#[track_caller]
fn assert_nothing_private_is_committed(place: &Folder<'_>) {
    place.commit();
    place.try_git(&["grep", "--fixed-strings", PRIVATE]).exits(1);
}

#[test]
fn an_ignored_input_is_left_and_listed() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    let servers = json!({"mcpServers": {"mine": {"command": PRIVATE}}}).to_string();
    place
        .write(".gitignore", "/CLAUDE.md\n/.mcp.json\nmine*\n.vscode/\n")
        .write("CLAUDE.md", PRIVATE)
        .write(".mcp.json", &servers)
        .write(".vscode/settings.json", "{}")
        .write(".cursor/rules/mine.mdc", PRIVATE)
        .write(".agents/skills/mine/SKILL.md", format!("{SKILL}{PRIVATE}"))
        .write("mine.md", PRIVATE)
        .write("AGENTS.md", "Ours.\n\n@./mine.md\n");

    let report = adopt(&place);

    let listed = [".agents/skills/mine", ".cursor/rules/mine.mdc", ".mcp.json", "CLAUDE.md"];
    assert_eq!(left(&report), listed);
    assert_eq!((place.read("CLAUDE.md"), place.read(".mcp.json")), (PRIVATE.to_owned(), servers));
    assert_nothing_private_is_committed(&place);
}

#[test]
fn a_skill_stays_beside_its_ignored_files_and_its_backups_are_listed() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    place
        .write(".gitignore", ".env\nnode_modules\n")
        .write(".github/skills/a/SKILL.md", SKILL)
        .write(".github/skills/a/SKILL.md~", "Old.")
        .write(".github/skills/a/SKILL.md.orig", "Old.")
        .write(".github/skills/a/.env", format!("API_KEY={PRIVATE}"))
        .write(&format!(".github/skills/a/node_modules/{}a.js", "a/".repeat(40)), PRIVATE);

    let report = adopt(&place);

    assert_eq!(report["files"], json!([".agent/manifest.yaml", ".agent/skills/a/SKILL.md"]));
    let listed = [".env", "SKILL.md.orig", "node_modules"];
    assert_eq!(left(&report), listed.map(|file| format!(".github/skills/a/{file}")));
    assert!(place.exists(".github/skills/a/SKILL.md") && place.exists(".github/skills/a/.env"));
    assert_nothing_private_is_committed(&place);
}

#[cfg(unix)]
#[test]
fn a_link_does_not_bring_an_ignored_file_in() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    place.write(".gitignore", "/notes\n").write("notes/a.md", PRIVATE);
    place.link(".claude/commands/a.md", "../../notes/a.md").write(".claude/commands/b.md", "B.");

    assert_eq!(left(&adopt(&place)), [".claude/commands/a.md"]);

    assert_eq!(place.read(".claude/commands/a.md"), PRIVATE);
    assert_nothing_private_is_committed(&place);
}

#[test]
fn an_ignored_file_where_an_artifact_goes_is_never_replaced() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    place.write(".gitignore", "CLAUDE.md\n").write("CLAUDE.md", PRIVATE);
    place.write("AGENTS.md", "Ours.").write(".claude/commands/a.md", "A.");

    place.run("import").exits(0).says("warning[build-blocked]").says("a personal file");

    place.refuses("build").says("error[in-the-way]");
    assert_nothing_private_is_committed(&place);
}

#[test]
fn no_server_is_sent_to_an_ignored_settings_file() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    let servers = |name: &str| json!({"mcpServers": {name: {"command": "x"}}});
    place.write(".gitignore", "/.mcp.json\n").write(".mcp.json", servers("mine").to_string());
    place.write("CLAUDE.md", "Ours.").write(".cursor/mcp.json", servers("ours").to_string());

    assert_eq!(adopt(&place)["counts"]["kept_apart"], 1);

    assert_eq!(place.json(".mcp.json"), servers("mine"));
    place.commit();
    place.git(&["clone", "--quiet", ".", "../clone"]);
    sandbox.folder("clone").run("check").exits(0);
}

#[test]
fn an_item_stays_if_git_would_ignore_a_part_of_its_source() {
    for rules in [".gitignore", ".claude/skills/a/.gitignore"] {
        let sandbox = Sandbox::new();
        let place = sandbox.repository("place");
        place.write(rules, "dist/\n").write(".claude/commands/b.md", "B.");
        place.write(".claude/skills/a/SKILL.md", SKILL).write(".claude/skills/a/dist/a.js", "a");
        place.git(&["add", "--force", "."]);

        assert_eq!(left(&adopt(&place)), [".claude/skills/a"]);

        assert!(place.exists(".claude/skills/a/dist/a.js"));
    }
}

#[test]
fn all_is_imported_if_the_manifest_will_be_ignored_too() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    place.write(".gitignore", "CLAUDE.md\n.agent/\n").write("CLAUDE.md", PRIVATE);

    assert_eq!(adopt(&place)["left"], json!([]));

    assert!(place.read(".agent/project.md").contains(PRIVATE));
    assert_nothing_private_is_committed(&place);
}

#[test]
fn an_edit_of_an_ignored_artifact_is_listed_and_not_imported() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    place.write(".agent/manifest.yaml", "targets: [claude]").write(".agent/a.md", "Ours.");
    place.write(".gitignore", "CLAUDE.md\n").build();
    assert_eq!(report(&place, "import")["left"], json!([]));

    let report = report(place.append("CLAUDE.md", PRIVATE), "import");

    assert_eq!((left(&report), codes(&report)), (vec!["CLAUDE.md".to_owned()], vec![]));
    assert_nothing_private_is_committed(&place);
}
