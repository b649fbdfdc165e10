//! Files as people and other tools write them: each builds, or its message names the real cause.

use serde_json::json;

use super::document;
use crate::support::{LAYERED, Sandbox, diagnostics};

#[test]
fn ordinary_front_matter_builds_and_means_what_it_says() {
    for (fields, key, expected) in [
        ("status: active", "status", json!("approved")),
        ("status: Accepted", "status", json!("approved")),
        ("type: decision\nstatus: active", "status", json!("accepted")),
        ("updated: 2026-08-09", "updated", json!("2026-08-09T00:00:00Z")),
        ("updated: 2026-08-09 14:30", "updated", json!("2026-08-09T14:30:00Z")),
        ("created: August 9, 2026", "created", json!("2026-08-09T00:00:00Z")),
        ("expires: 2999-08-09", "expires", json!("2999-08-09T23:59:59Z")),
        ("version: 1.2.0", "version", json!(null)),
        ("version: 3", "version", json!(3)),
        ("id: ADR-001", "id", json!("adr-001")),
        ("supersedes: ADR-000", "supersedes", json!(["adr-000"])),
        ("tags: a, b", "tags", json!(["a", "b"])),
        ("classification: Public", "classification", json!("public")),
        ("layer: backend\nconfidence: high\nreview: quarterly", "layer", json!(null)),
        ("owner: [a, b]\nreferences: ['https://example.com']", "references", json!(null)),
        ("source: https://example.com/post", "content", json!("Text.")),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(".agent/a.md", document(fields, "Text.")).run("build --strict").exits(0);
        assert!(place.read("CLAUDE.md").contains("\nText.\n"), "{fields}");
        let bundle = place.run("context resolve --format json").exits(0).json();
        assert_eq!(bundle["objects"][0][key], expected, "{fields}");
    }
}

#[test]
fn a_priority_may_be_a_word() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    for (id, priority) in [("a", "low"), ("b", "100"), ("c", "High")] {
        place.shelve(id, &format!("paths: [src/**]\npriority: {priority}"), "Text.");
    }
    let answer = place.run("route src/a.rs --format json").exits(0).json();
    let documents = answer["base"]["documents"].as_array().unwrap();
    assert_eq!(
        documents.iter().map(|it| it["doc_id"].clone()).collect::<Vec<_>>(),
        ["c", "b", "a"]
    );
}

#[test]
fn a_status_holds_a_document_back_or_must_be_known() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    for status in ["WIP", "in-review", "proposed", "deprecated", "superseded by ADR-7"] {
        place.write(".agent/a.md", document(&format!("status: {status}"), "Text.")).build();
        assert!(!place.read("CLAUDE.md").contains("Text."), "{status}");
    }
    place.write(".agent/a.md", document("status: drfat", "Text."));
    place.refuses("build").says("a.md:2").says("did you mean `draft`?");
}

#[test]
fn a_date_with_two_meanings_is_named() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/a.md", document("updated: 01/02/2026", "Text."));
    assert_eq!(
        diagnostics(&place.run("build --format json").exits(0)),
        ["unreadable-date .agent/a.md:2"]
    );
    place
        .write(".agent/a.md", document("expires: 01/02/2026", "Text."))
        .refuses("build")
        .says("a.md:2");
}

#[test]
fn the_globs_of_other_tools_are_paths() {
    let built = |fields: &str| {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(".agent/a.md", document(fields, "Text.")).run("build --strict").exits(0);
        let mut tree = place.tree();
        tree.remove(".agent/a.md");
        tree
    };
    let scoped = built("paths: [src/**, 'lib/*.{a,b}']");
    assert!(scoped.contains_key(".claude/rules/a.md"));
    assert_eq!(built("globs: src/**, lib/*.{a,b}\nalwaysApply: false"), scoped);
    assert_eq!(built("applyTo: 'src/**,lib/*.{a,b}'"), scoped);
    assert_eq!(built("globs: src/**\nalwaysApply: true"), built("paths: src/**\ndelivery: always"));
}

#[test]
fn pasted_yaml_gets_its_real_cause() {
    let (space, fence) = ("a no-break space (U+00A0)", "wrapped in a Markdown code fence");
    for (file, text, line, cause) in [
        ("manifest.yaml", "targets:\u{a0}[claude]", 1, space),
        ("manifest.yaml", "version: 1\ntargets:\u{a0}[claude]\nserve: true", 2, space),
        ("hooks/a.yaml", "event\u{a0}: Stop\ncommand: x", 1, space),
        ("permissions.yaml", "deny:\n\u{a0}\u{a0}- WebFetch", 2, space),
        ("permissions.yaml", "deny:\n  -\u{a0}WebFetch", 2, space),
        ("a.md", "---\nclassification:\u{a0}restricted\n---\nText.", 2, space),
        ("a.md", "---\ntitle: A\n\u{a0}classification: restricted\n---\nText.", 3, space),
        ("opencontext.yaml", "roles:\u{a0}{dev: {}}", 1, space),
        ("manifest.yaml", "```yaml\ntargets: [claude]\n```\n", 1, fence),
        ("mcp/a.yaml", "~~~\ncommand: x\n~~~\n", 1, fence),
        ("a.md", "```markdown\n---\nclassification: restricted\n---\nText.\n```\n", 1, fence),
        ("skills/a/SKILL.md", "\n```md\n---\ndescription: A.\n---\nText.\n```", 2, fence),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(&format!(".agent/{file}"), text);
        place.refuses("build").says(cause).says(&format!("{file}:{line}")).omits("indent");
    }

    let sandbox = Sandbox::new();
    let prompt = "description: Note\u{a0}utile\nprompt: |\n  Attention\u{a0}: ceci.\n";
    sandbox.place("").write(".agent/subagents/a.yaml", prompt).build();
}

#[test]
fn a_file_in_the_wrong_place_is_named_with_the_right_one() {
    for (file, entry, belongs) in [
        ("rules/style.md", "rules", "library/"),
        ("agents/x.md", "agents", "subagents/<name>.yaml"),
        ("workflows/ship.md", "workflows", "commands/<name>.md"),
        ("hook/guard.yaml", "hook", "hooks/<name>.yaml"),
        ("hooks/guard.sh", "hooks/guard.sh", "{{scripts}}/NAME"),
        ("mcp/server/main.py", "mcp/server", "{{scripts}}/NAME"),
        ("style.mdc", "style.mdc", "`.md`"),
        ("library/a.markdown", "library/a.markdown", "`.md`"),
    ] {
        for layer in ["place/.agent", "org", "org/solutions/billing"] {
            let sandbox = Sandbox::new();
            let place = sandbox.place(LAYERED);
            sandbox.folder("org/solutions/billing");
            sandbox.folder(layer).write(file, "Text.");
            place
                .run("build --strict")
                .exits(1)
                .says(&format!("`{entry}` is not compiled"))
                .says(belongs);
        }
    }
}

#[test]
fn working_folders_and_files_in_use_stay_silent() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(LAYERED);
    let org = sandbox.folder("org");
    for file in [
        "research/a.md",
        "docs/a.md",
        "scripts/a.sh",
        "agents/main.py",
        "requirements.txt",
        "solutions/billing/.keep",
    ] {
        org.write(file, "Text.");
    }
    org.write("rules/a.md", "Rule.").write("opencontext.yaml", "collections: {rules: rules/*.md}");
    place.write(".agent/research/a.md", "Text.").write(".agent/hooks/guard.sh", "exit 0");
    place.write(".agent/hooks/guard.yaml", "event: Stop\ncommand: sh .agent/hooks/guard.sh");
    place
        .write(".agent/plans/a.md", "Plan.")
        .write(".agent/a.md", "Keep plans in `.agent/plans/`.");
    place.run("build --strict").exits(0);

    place
        .write(".agent/notes/a.md", "Text.")
        .run("build --strict")
        .exits(1)
        .says("`notes` is not compiled");
}
