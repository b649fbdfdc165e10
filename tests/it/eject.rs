//! `eject`: the artifacts become plain files, and the sources are saved.

use crate::support::{Node, Sandbox};

#[test]
fn what_is_left_works_without_agent_ctx_and_the_sources_are_saved() {
    let sandbox = Sandbox::new();
    let place = sandbox
        .place("targets: [claude, gemini, codex]\nmembers: [pkg]\nserve: true\nstore: home\n");
    place.write(".agent/rules.md", "Use cents.\n").shelve("money", "summary: Money", "Round down.");
    place.skill(".agent/skills/a", "Step one.").write("pkg/.agent/a.md", "Only here.\n");
    place.write(".agent/permissions.yaml", "deny: [Bash(git push *)]\n");
    place
        .write(".agent/hooks/a.yaml", "event: Stop\ncommand: sh .agent/tools/a.sh\n")
        .write(".agent/tools/a.sh", "exit 0\n");
    place.write(".agent/hooks/b.yaml", "event: SessionStart\ncommand: agent-ctx recall\n").build();
    let before = place.tree();
    place.run("eject --dry-run").exits(0);
    assert_eq!(place.tree(), before);

    let run =
        place.run("eject --format json").exits(0).says("unenforced-restriction").says("hook `b`");

    for (path, node) in place.tree() {
        let Node::File(bytes, _) = node else { continue };
        let text = String::from_utf8(bytes).unwrap();
        assert!(!text.contains("agent-ctx") && !text.contains("manifest.yaml"), "{path}: {text}");
        assert!(!path.contains(".agent/") || path == ".agent/tools/a.sh", "{path}");
    }
    assert!(place.read("CLAUDE.md").starts_with("Use cents.\n"));
    assert!(
        place.read("CLAUDE.md").contains(".agents/context/money.md")
            && place.exists(".agents/context/money.md")
    );
    assert_eq!(place.read("pkg/GEMINI.md"), "Only here.\n");
    assert!(
        place.read(".claude/settings.json").contains("Bash(git push *)")
            && !place.exists("pkg/.agent")
    );
    let saved = run.json()["places"][0]["saved"].as_str().unwrap().replace("<sandbox>", "..");
    for path in [".agent/manifest.yaml", ".agent/skills/a/body.md", "pkg/.agent/a.md"] {
        let Node::File(bytes, _) = &before[path] else { panic!("{path}") };
        assert_eq!(&std::fs::read(place.path.join(&saved).join(path)).unwrap(), bytes);
    }
}

#[test]
fn an_edited_artifact_stops_it() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/rules.md", "Use cents.\n").build();

    place.append("CLAUDE.md", "Mine.\n").refuses("eject").says("error[edited]");
}

#[test]
fn it_says_that_a_member_loses_the_rules_on_the_files_above_it() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude, gemini]\nmembers: [pk]\n");
    place
        .write("pk/.agent/a.md", "A.\n")
        .write(".agent/permissions.yaml", "deny: [Read(./.env)]\n")
        .build();
    place.run("eject").exits(0).says("an agent that starts in a member");
}
