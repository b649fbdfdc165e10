//! What `validate`, `doctor`, `conflicts` and `stale` find, and the score.

use serde_json::json;

use super::project;
use crate::support::Sandbox;

#[test]
fn each_fault_of_an_object_has_its_code_and_its_line() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "provenance: {require_digest: true}");
    for (fields, exit, expected) in [
        ("colour: red", 1, "schema-invalid:2"),
        ("updated: 2026-08-09", 1, "schema-invalid:2"),
        ("authority: high", 1, "schema-invalid:2 unknown-authority:2"),
        ("extensions: {x: 1}", 1, "schema-invalid:2"),
        ("supersedes: [nothing]", 1, "broken-supersession:2"),
        ("superseded_by: No!", 1, "broken-supersession:2 schema-invalid:2"),
        ("supersedes: [docs.a]", 1, "supersession-cycle:2"),
        ("title: T\ndepends_on: [nothing]", 1, "broken-reference:3"),
        ("content_uri: ../outside.md", 1, "path-traversal:2"),
        ("content_uri: absent.md", 1, "source-unavailable:2"),
        ("content_uri: 'wiki://page'", 1, "unknown-scheme:2"),
        ("authority: canonical\ntrust: untrusted", 1, "untrusted-canonical:2"),
        ("sources: [uri: 'https://example.com/a']", 1, "missing-digest:2"),
        ("permissions: {read: [nobody, '*', a.*]}", 0, "invalid-permission:2"),
        ("status: draft\nexpires: 2000-01-01T00:00:00Z", 0, ""),
    ] {
        let found = project.object("a", fields).findings("validate", exit);
        assert_eq!(found.join(" ").replace(" docs/a.md", ""), expected, "{fields}");
    }
    assert_eq!(project.findings("validate --strict", 1), ["unapproved docs/a.md:2"]);
    project.object("a", "extensions: {x: 1}");
    assert_eq!(project.findings("validate --strict", 1)[1], "unknown-extension docs/a.md:2");
}

#[test]
fn warnings_fail_only_a_strict_run() {
    let sandbox = Sandbox::new();
    let project =
        project(&sandbox, "context: {a: a.md, b: b.md}\nroles: {r: {include: [a]}, idle: {}}");
    project.write("a.md", "A.").page("b.md", "owner: us", "B.");
    let expected = [
        "broken-reference opencontext.yaml:3",
        "empty-scope opencontext.yaml:5",
        "missing-owner a.md",
        "orphaned b.md",
    ];
    assert_eq!(project.findings("validate", 0), expected);
    assert_eq!(project.findings("validate --strict", 1), expected);
    project.append(
        "opencontext.yaml",
        "\nhealth: {require_owner: true}\nprovenance: {required: true}",
    );
    assert_eq!(
        project.findings("validate", 1)[..2],
        ["missing-owner a.md", "missing-provenance a.md"]
    );
}

#[test]
fn secrets_are_named_by_kind_and_never_shown() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    let word = "A1B2C3D4".repeat(2);
    for secret in [
        format!("AKIA{word}"),
        format!("ghp_{word} and ghs_{word}"),
        format!("xoxb-{word}"),
        format!("eyJ{word}.{word}.{word}"),
        format!("Api-Key = '{word}'"),
        format!("-----BEGIN {} KEY-----", "RSA PRIVATE"),
        format!("glpat-{word}{word}"),
    ] {
        project.write("docs/a.md", &secret);
        assert_eq!(project.findings("validate", 1), ["secret-detected docs/a.md"], "{secret}");
        project.context("validate").omits(&word);
    }
    project.write(
        "docs/a.md",
        "Use postgres://user:password@localhost, and sk-ant-xxxxxxxxxxxxxxxxxxxxxxxx.",
    );
    assert_eq!(project.findings("validate --strict", 0), [""; 0]);
}

#[test]
fn conflicts_lists_what_disagrees() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    project
        .object("a", "authority: canonical")
        .object("b", "conflicts_with: [docs.a]\ndepends_on: [x]");
    assert_eq!(project.findings("conflicts", 0), ["conflict-declared docs/b.md:2"]);
    project.context("conflicts --strict").exits(1);
    project.object("b", "id: docs.a\nauthority: canonical");
    project.object("c", "conflicts_with: [docs.d]").object("d", "");
    assert_eq!(
        project.findings("conflicts", 1),
        [
            "conflict-ambiguous docs/c.md:2",
            "duplicate-canonical docs/b.md:2",
            "duplicate-id docs/b.md:2",
            "multiple-active-versions docs/b.md:2",
        ]
    );
}

#[test]
fn doctor_adds_what_time_brings_and_weighs_it() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "review: {interval: 1y}");
    project
        .object("a", "valid_from: 2030-01-01T00:00:00Z\nsupersedes: [docs.old]")
        .object("b", "updated: 2020-01-01T00:00:00Z\nttl: 2w\nreview: {last_review: 2026-01-01}")
        .object("c", "review: {next_review: 2026-08-09}")
        .object("d", "created: 2025-08-09T12:00:00Z")
        .object("e", "")
        .object("old", "expires: 2000-01-01T00:00:00Z");
    let ageing = [
        "review-overdue docs/c.md",
        "review-overdue docs/d.md",
        "stale docs/b.md",
        "not-yet-valid docs/a.md:2",
    ];
    assert_eq!(project.findings("doctor", 0), ageing);
    assert_eq!(project.findings("stale", 0), ageing);
    assert_eq!(project.findings("validate --strict", 0), [""; 0]);
    assert_eq!(project.answer("doctor --min-score 91.7")["score"], 91.7);
    for failing in ["doctor --min-score 92", "doctor --strict", "stale --strict"] {
        project.context(failing).exits(1);
    }

    project.append("opencontext.yaml", "\nhealth: {weights: {stale: 2.65}, minimum_score: 51}");
    let report = project.answer("doctor");
    assert_eq!((&report["score"], &report["ok"]), (&json!(50), &json!(false)));
    project.object("e", "expires: 2000-01-01T00:00:00Z");
    let counts = &project.context("doctor --format json").exits(1).json()["counts"];
    assert_eq!(
        ["objects", "errors", "warnings", "info", "expired"].map(|key| &counts[key]),
        [6, 1, 3, 1, 1]
    );
}

#[test]
fn one_document_is_checked_against_the_schema_of_its_kind() {
    let sandbox = Sandbox::new();
    let folder = sandbox.folder("loose");
    folder.write("role.yaml", "id: r\ninclude: [Docs]\n").page("a.md", "id: a\ntype: note", "A.");
    assert_eq!(
        folder.findings("validate --kind role role.yaml", 1),
        ["schema-invalid role.yaml:2"]
    );
    folder.context("validate --kind object a.md").exits(0);
    folder.context("validate --kind decision a.md").exits(1).prints("`title`");
    folder.context("validate --kind roll role.yaml").exits(2).says("`role`?");
    folder.context("validate --kind role absent.yaml").exits(3);
}
