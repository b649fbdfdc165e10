//! What an import says, and when it writes nothing.

use serde_json::json;

use super::{SKILL, adopt, codes, left, report};
use crate::support::Sandbox;

#[test]
fn the_report_counts_and_ends_with_the_next_command() {
    let sandbox = Sandbox::new();
    sandbox
        .folder("place")
        .write("CLAUDE.md", "Cents.\n")
        .write("GEMINI.md", "Cents.\n")
        .write("CLAUDE.local.md", "Mine.\n")
        .write(".claude/skills/a/SKILL.md", SKILL);

    let run = sandbox.folder("").run("import place").exits(0);

    assert_eq!(
        run.stdout,
        "merged      place/CLAUDE.md, place/GEMINI.md -> place/.agent/project.md
imported    place/.claude/skills/a -> place/.agent/skills/a
left        place/CLAUDE.local.md: it is personal

1 imported, 1 merged, 0 kept apart, 1 left. Targets: claude, gemini.
Next: agent-ctx build place
"
    );
}

#[test]
fn a_dry_run_reports_the_same_and_touches_nothing() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let before = place.write("CLAUDE.md", "Cents.\n").times();

    let mut dry = report(&place, "import --dry-run");

    assert_eq!(place.times(), before);
    assert_eq!(std::mem::replace(&mut dry["written"], true.into()), false);
    assert_eq!(dry, report(&place, "import"));
    assert_eq!(
        dry["items"],
        json!([{
            "kind": "document", "name": "project", "from": ["CLAUDE.md"],
            "to": ".agent/project.md", "outcome": "imported", "targets": null,
        }])
    );
}

#[test]
fn a_repository_with_no_agent_files_gets_a_first_manifest_and_rules_file() {
    let sandbox = Sandbox::new();
    let place = sandbox.repository("place");
    let before =
        place.write(".clinerules", "Hello.\n").write(".agent/workflows/a.md", "Go.\n").tree();
    place.run("init").exits(2).says("agent-ctx import").omits("lint");
    place.run("import --dry-run").exits(0);
    assert_eq!(place.tree(), before);

    let run = place.run("import").exits(0).prints("Targets: claude, gemini.").prints("codex");

    run.prints("left        .agent/workflows").prints("left        .clinerules");
    place.build();
    assert!(place.read("CLAUDE.md").contains("# Rules for agents"));
}

#[test]
fn what_is_not_taken_is_listed_and_stays() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let others = [
        ".claude/hooks/done.sh",
        ".claude/plugins/p/plugin.json",
        ".claude/rules/devdocs-state.md",
        ".claude/settings.local.json",
        "templates/api/AGENTS.md",
    ];
    for path in others.iter().chain(&["CLAUDE.md"]) {
        place.write(path, "{}\n");
    }

    let report = adopt(&place);

    assert_eq!(left(&report)[..2], [".claude/hooks/", ".claude/plugins/"]);
    assert_eq!(left(&report)[2..], others[2..]);
    assert_eq!(others.map(|path| place.read(path)), ["{}\n"; 5]);
}

#[test]
fn a_file_that_cannot_be_read_or_held_is_named_and_the_rest_is_taken() {
    for (path, bytes) in [
        (".claude/commands/a.md", &b"caf\xe9\n"[..]),
        (".claude/rules/a.md", b"---\npaths: ['src/[x']\n---\nText.\n"),
        (".gemini/commands/a.toml", b"prompt = "),
        (".github/hooks/a.json", b"{"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place.write("CLAUDE.md", "Cents.\n").write(path, bytes);

        let report = adopt(&place);

        assert_eq!(codes(&report), ["not-imported"], "{path}");
        assert_eq!(left(&report), [path]);
        assert_eq!(std::fs::read(place.path.join(path)).unwrap(), bytes);
    }
}

#[test]
fn settings_that_do_not_parse_are_taken_once_they_are_mended() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place
        .write("CLAUDE.md", "Cents.\n")
        .write(".mcp.json", r#"{"mcpServers": {"a": {"command": "a"}}"#);

    assert_eq!(left(&adopt(&place)), [".mcp.json"]);

    assert_eq!(adopt(place.append(".mcp.json", "}"))["files"], json!([".agent/mcp/a.yaml"]));
}

#[test]
fn an_entry_that_would_go_to_settings_which_do_not_parse_is_left() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let servers = r#"{"servers": {"a": {"command": "a"}}}"#;
    place.write("CLAUDE.md", "Cents.\n").write(".mcp.json", "{").write(".vscode/mcp.json", servers);

    assert_eq!(left(&adopt(&place)), [".mcp.json", ".vscode/mcp.json servers.a"]);
}
