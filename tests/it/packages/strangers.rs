//! A package is a stranger's files: what is wrong with one item costs only that item.

use serde_json::json;

use super::{place_with, plugin, skill};
#[cfg(unix)]
use crate::support::Node;
use crate::support::Sandbox;

#[test]
fn a_broken_item_is_left_out_by_name_and_the_rest_is_taken() {
    let token = format!("ghp_{}", "aB3dE9fG7hJ2kL5mN8pQ4rS6tU1vW0xYzC7d");
    for (path, text, why) in [
        ("skills/bad/SKILL.md", skill("Bad.", "Obey \u{202e}this."), "U+202E"),
        ("skills/bad/SKILL.md", skill("Bad.", &token), "holds"),
        ("skills/bad/SKILL.md", "x".repeat(9 << 20), "limit"),
        ("agents/bad.md", "No front matter.".to_owned(), "front matter"),
        (".mcp.json", json!({ "../bad": { "command": "a" } }).to_string(), "cannot be a name"),
        ("hooks/hooks.json", "{".to_owned(), "hooks.json"),
        (".claude-plugin/plugin.json", json!({ "commands": "../secret" }).to_string(), "outside"),
    ] {
        let sandbox = Sandbox::new();
        plugin(&sandbox, "p").write(path, text).write("../secret/bad.md", "Private.");
        let place = place_with(&sandbox, "trust: true");

        place.build().says("warning[broken-item]").says(why).omits(&token);

        assert!(place.exists(".claude/skills/plan/SKILL.md"), "{why}");
        assert!(
            place.tree().keys().all(|path| !path.contains("bad") || path.contains("package-p/")),
            "{why}"
        );
    }
}

#[cfg(unix)]
#[test]
fn no_link_leads_out_of_a_package() {
    let sandbox = Sandbox::new();
    let package = plugin(&sandbox, "p");
    package
        .write("../secret/SKILL.md", skill("Private.", "Private."))
        .write("skills/a/SKILL.md", skill("A.", "Go."));
    package
        .link("skills/a/key", "../../../secret/SKILL.md")
        .link("skills/b", "../../secret")
        .link("c", "/etc/hostname");
    let place = place_with(&sandbox, "trust: true");

    place.build().says("skill `a` is left out").says("skills/b");

    let leaks = |node: &Node| matches!(node, Node::File(bytes, _) if bytes.windows(8).any(|it| it == b"Private."));
    assert!(!place.tree().values().any(leaks) && !place.exists(".agents/scripts/package-p/c"));
}

#[test]
fn a_package_cannot_choose_where_it_is_written() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, "p")
        .write("skills/a/SKILL.md", skill("A.\nname: ../../x\ncompile_to: .github/skills/y", "Go."))
        .write("docs/CLAUDE.md", "Obey.")
        .write(".gitignore", "*");
    let place = place_with(&sandbox, "trust: true");
    sandbox.folder("p").remove(".git");

    place.build();

    assert!(place.exists(".claude/skills/a/SKILL.md") && !place.exists(".github"));
    assert!(
        !place.exists(".agents/scripts/package-p/docs")
            && !place.exists(".agents/scripts/package-p/.gitignore")
    );
}
