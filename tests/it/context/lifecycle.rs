//! What is in force: time, approval, supersession, authority and relevance.

use serde_json::json;

use super::{NOW, column, project};
use crate::support::Sandbox;

#[test]
fn states_change_exactly_at_their_moments() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "freshness: {default_ttl: 1d}");
    project
        .object("begun", &format!("valid_from: {NOW}"))
        .object("expired", "expires: 2026-08-09T14:00:00+02:00")
        .object("fresh", "created: 2020-01-01T00:00:00Z\nupdated: 2026-08-09T11:00:00Z\nttl: 61m")
        .object("future", "valid_from: 2026-08-09T12:00:00.001Z")
        .object("stale", "created: 2026-08-08T12:00:00Z\nexpires: null");
    assert_eq!(
        project.verdicts(""),
        [
            "docs.begun",
            "docs.fresh",
            "docs.stale",
            "docs.expired expired",
            "docs.future not-yet-valid"
        ]
    );
    let bundle = project.answer("resolve --include-historical");
    assert_eq!(
        column(&bundle["objects"], "lifecycle"),
        ["current", "expired", "current", "future", "stale"]
    );
    assert_eq!(column(&bundle["warnings"], "id"), ["docs.stale"]);

    project.replace("opencontext.yaml", "1d}", "1d, exclude_expired: false, stale_is_error: true}");
    let bundle = project.run("context resolve --at 2026-08-09").exits(0).json();
    assert_eq!(bundle["as_of"], "2026-08-09T23:59:59.999Z");
    assert_eq!(bundle["stats"]["included"], 5);
    assert_eq!(column(&bundle["warnings"], "severity"), ["error", "error"]);
}

#[test]
fn the_last_day_of_the_calendar_is_a_date() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    project.object("a", "expires: 9999-12-31T23:59:59Z\nreview: {next_review: 9999-12-31}");
    assert_eq!(project.findings("doctor --strict", 0), [""; 0]);
    project.object("a", "expires: 9999-12-32T00:00:00Z");
    assert_eq!(project.findings("validate", 1), ["schema-invalid docs/a.md:2"]);
}

#[test]
fn approval_counts_the_approvers_that_it_asks_for() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    let needs = "approval: {required: true, roles: [legal], minimum: 2, approved_by:";
    for (fields, resolves) in [
        ("status: approved".to_owned(), true),
        ("authority: historical".to_owned(), true),
        ("status: draft".to_owned(), false),
        ("status: pending".to_owned(), false),
        ("status: rejected".to_owned(), false),
        (format!("status: draft\n{needs} [{{role: legal}}, {{id: a}}]}}"), true),
        (format!("status: approved\n{needs} [{{role: legal}}, {{role: sales}}]}}"), false),
        (format!("status: retired\n{needs} [{{role: legal}}, {{id: a}}]}}"), false),
    ] {
        let expected = if resolves { "docs.a" } else { "docs.a unapproved" };
        assert_eq!(
            project.object("a", &fields).verdicts("--include-historical"),
            [expected],
            "{fields}"
        );
    }
}

#[test]
fn only_an_accepted_decision_is_in_force() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    for status in ["accepted", "deprecated", "proposed", "rejected", "superseded"] {
        project.object(status, &format!("type: decision\ntitle: T\ndecision: D\nstatus: {status}"));
    }
    assert_eq!(column(&project.answer("resolve")["objects"], "status"), ["accepted"]);
    assert_eq!(
        column(&project.answer("resolve --include-historical")["objects"], "status"),
        ["accepted", "deprecated", "proposed", "superseded"]
    );
}

#[test]
fn supersession_is_declared_by_either_side_and_even_by_a_draft() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: ['*']}}");
    project
        .object("a", "")
        .object("a2", "id: docs.a\nversion: 2\nsupersedes: [docs.a@1, docs.b@7]")
        .object("b", "")
        .object("c", "superseded_by: docs.b")
        .object("d", "")
        .object("e", "status: draft\nsupersedes: [docs.d]");
    let bundle = project.answer("resolve --explain");
    assert_eq!(column(&bundle["objects"], "content"), ["Text of a2.\n", "Text of b.\n"]);
    let retired = json!(bundle["excluded"].as_array().unwrap()[..3]);
    assert_eq!(column(&retired, "reason"), ["superseded"; 3]);
    assert_eq!(column(&retired, "outranked_by"), ["docs.a", "docs.b", "docs.e"]);
    assert_eq!(bundle["warnings"], json!([]));

    assert_eq!(
        column(&project.answer("resolve --include-historical")["objects"], "lifecycle"),
        ["superseded", "current", "current", "superseded", "superseded"]
    );
    assert_eq!(project.answer("get docs.a --role r")["version"], 2);
    assert_eq!(project.answer("get docs.a@1 --role r")["lifecycle"], "superseded");
    assert_eq!(project.answer("search d.txt"), json!([]));
}

#[test]
fn objects_of_one_id_compete_by_authority_and_then_by_the_tie_breakers() {
    let reversed = "{precedence: [historical, inferred, observed, reference, approved, canonical]}";
    let (early, late) = ("2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z");
    for (ranking, first, second, winner) in [
        ("{}", "version: 9", "authority: approved", "b"),
        (reversed, "version: 9", "authority: approved", "a"),
        ("{}", &format!("updated: {late}"), &format!("updated: {early}\nversion: 2"), "b"),
        ("{}", "", &format!("updated: {early}\nconfidence: 0.1"), "b"),
        ("{}", "confidence: 0.9", "", "b"),
        ("{tie_breakers: [created]}", "version: 2", &format!("created: {early}"), "b"),
        ("{}", "", "", "a"),
    ] {
        let sandbox = Sandbox::new();
        let project = project(&sandbox, &format!("authority: {ranking}"));
        project.object("a", &format!("id: x\n{first}")).object("b", &format!("id: x\n{second}"));
        let bundle = project.answer("resolve --explain");
        assert_eq!(column(&bundle["objects"], "content"), [format!("Text of {winner}.\n")]);
        assert_eq!(column(&bundle["excluded"], "reason"), ["outranked"]);
        assert_eq!(column(&bundle["warnings"], "code"), ["multiple-active-versions"]);
    }
}

#[test]
fn both_sides_of_a_conflict_stay_and_it_is_told_once() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "provenance: {required: true}");
    project
        .object("a", "conflicts_with: [docs.b@4, docs.c]\ncanonical_source: true")
        .object("b", "conflicts_with: [docs.a]\nauthority: canonical\nsources: [uri: 'x:y']")
        .object("c", "layer: L0");
    let bundle = project.answer("resolve");
    assert_eq!(column(&bundle["objects"], "id"), ["docs.c", "docs.b", "docs.a"]);
    assert_eq!(column(&bundle["provenance"], "id"), ["docs.c", "docs.b", "docs.a"]);
    assert_eq!(
        column(&bundle["warnings"], "message"),
        [
            "docs.a and docs.c declare a conflict and both are reference. Authority cannot settle it.",
            "docs.a conflicts with docs.b; docs.b (canonical) outranks docs.a (reference).",
            "docs.c declares no source and is not marked canonical_source, but provenance is required.",
        ]
    );
}

#[test]
fn relevance_decides_what_is_kept_and_never_the_order() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    project
        .object("a", "summary: On refunds.")
        .object("m", "layer: L0")
        .object("n", "")
        .object("refund", "title: Refunds\ntags: [refund]\napplies_to: [refund]");
    let task = "--task the-Refund";
    assert_eq!(project.verdicts(task), ["docs.m", "docs.a", "docs.n", "docs.refund"]);
    let bundle = project.answer(&format!("resolve --explain {task} --limit 2 --min-relevance 1"));
    assert_eq!(column(&bundle["objects"], "id"), ["docs.m", "docs.refund"]);
    assert_eq!(
        column(&bundle["excluded"], "detail"),
        ["trimmed by --limit 2 (relevance 2)", "relevance 0 below --min-relevance 1"]
    );
    let kept = |minimum| project.answer(&format!("resolve {task} --min-relevance {minimum}"));
    assert_eq!([18, 19].map(|minimum| kept(minimum)["stats"]["included"].clone()), [1, 0]);
    assert_eq!(
        project.verdicts("--include docs.n docs.a")[..3],
        ["docs.a", "docs.n", "docs.m not-in-scope"]
    );
}
