//! An edit of an artifact goes back to its source.

use super::{adopt, left, report};
use crate::support::{Folder, Sandbox, pinned, publish};

const SOURCES: [(&str, &str); 9] = [
    (".agent/rules.md", "---\ntitle: Rules\n---\n# Rules\r\n\r\nUse cents.\r\nAsk @ann.\r\n"),
    (".agent/api.md", "---\npaths: [src/api/**]\n---\nPaginate.\n"),
    (".agent/skills/a/SKILL.md", "---\n# Ours.\ndescription: Does a.\n---\nStep one.\n"),
    (".agent/skills/a/run.sh", "echo one\n"),
    (".agent/commands/ship.md", "Ships.\n\nShip $ARGUMENTS now.\n"),
    (
        ".agent/subagents/critic.yaml",
        "description: Reviews.\ntools: [Read]\nprompt: |\n  Be brief.\n\n  Be kind.\n",
    ),
    (".agent/mcp/docs.yaml", "command: docs # Ours.\nargs: [--slow]\n"),
    (".agent/hooks/lint.yaml", "event: Stop\ncommand: ./lint.sh\n"),
    ("pkg/.agent/pkg.md", "Only here.\n"),
];

fn built(sandbox: &Sandbox) -> Folder<'_> {
    let place = sandbox.place("targets: [claude, gemini, codex]\nmembers: [pkg]\n");
    for (path, text) in SOURCES {
        place.write(path, text);
    }
    place.build();
    place
}

#[test]
fn an_edit_of_any_artifact_changes_its_source_and_nothing_else() {
    for (artifact, old, new, source) in [
        ("GEMINI.md", "Use cents.", "Use euros.", 0),
        (".claude/rules/api.md", "Paginate.", "Paginate.\nAlways.", 1),
        (".agents/context/api.md", "Paginate.", "Stream.", 1),
        (".agents/skills/a/SKILL.md", "Step one.", "Step 1.", 2),
        (".claude/skills/a/SKILL.md", "Does a.", "Does b.", 2),
        (".gemini/commands/a.toml", "Does a.", "Does b.", 2),
        (".claude/skills/a/run.sh", "one", "two", 3),
        (".gemini/commands/ship.toml", " now.", " soon.", 4),
        (".codex/agents/critic.toml", "Be kind.", "Be fair: always.", 5),
        (".claude/agents/critic.md", "Read", "Grep", 5),
        (".mcp.json", "--slow", "--fast", 6),
        (".codex/config.toml", "--slow", "--fast", 6),
        (".claude/settings.json", "lint.sh", "test.sh", 7),
        ("pkg/CLAUDE.md", "Only here.", "Just here.", 8),
    ] {
        let sandbox = Sandbox::new();
        let place = built(&sandbox);

        assert_eq!(left(&adopt(place.replace(artifact, old, new))), [""; 0], "{artifact}");

        for (at, (path, text)) in SOURCES.into_iter().enumerate() {
            let text = if at == source { text.replace(old, new) } else { text.to_owned() };
            let lf = |text: String| text.replace(['\r', '"'], "");
            assert_eq!(lf(place.read(path)), lf(text), "{artifact}");
        }
    }
}

#[test]
fn edits_of_two_copies_are_merged_unless_they_conflict() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    adopt(place.replace("CLAUDE.md", "# Rules", "# Laws").replace("GEMINI.md", "Ask", "Tell"));
    assert!(place.read("AGENTS.md").contains("# Laws\n\nUse cents.\nTell"));

    place.replace("CLAUDE.md", "cents", "euros").replace("GEMINI.md", "cents", "yen");

    assert_eq!(left(&report(&place, "import")), ["GEMINI.md"]);
    place.refuses("build").says("GEMINI.md");
}

#[test]
fn an_edit_that_adds_a_token_reaches_no_source() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    let token = ["ghp_", "Zq3Lr8Tn1Vw6Xy0Bc5Df9Gh2Jk7Mp4Qs8Uv1"].concat();
    place.replace("CLAUDE.md", "cents", &token).append("GEMINI.md", &token).replace(
        ".mcp.json",
        "--slow",
        &token,
    );

    assert_eq!(report(&place, "import")["files"], serde_json::json!([]));
}

#[test]
fn an_edit_of_a_pinned_layer_becomes_a_patch_for_its_repository() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    publish(&org, "Use cents.\n");
    let place = sandbox.place(&pinned("main"));
    place.build();
    let before = place.replace("CLAUDE.md", "cents", "euros").tree();

    let report = report(&place, "import");

    assert_eq!(place.tree(), before);
    org.git(&["apply", &report["patches"][0]["file"].as_str().unwrap().replace("<sandbox>", "..")]);
    org.commit();
    place.run("refresh --force").exits(0);
    assert!(place.read("GEMINI.md").contains("Use euros."));
}
