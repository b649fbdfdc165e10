//! `audit`: five checks of the decision log, its reach, and its exit codes.

use serde_json::{Value, json};

use crate::{
    records::{decide, org_and_place, schema},
    support::{Folder, Sandbox},
};

/// A place whose mirror has these decisions, named `a`, `b` and so on, and the note `guide`.
fn mirrored<'a>(sandbox: &'a Sandbox, log: &[&str]) -> Folder<'a> {
    let (org, place) = org_and_place(sandbox);
    org.write("notes/guide.md", "A guide.\n");
    for (id, fields) in ('a'..).zip(log) {
        decide(&org, &id.to_string(), fields);
    }
    place.run("mirror").exits(0);
    place
}

/// Asserts the findings of each log, as `check ids who`, and the exit code that goes with them.
#[track_caller]
fn assert_findings(cases: &[(&[&str], &[&str])]) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let describe = |finding: &Value| {
        let ids: String = finding["records"]
            .as_array()
            .unwrap()
            .iter()
            .map(|record| text(&record["id"]))
            .collect();
        format!("{} {ids} {}", finding["number"], text(&finding["who"]))
    };
    for (log, expected) in cases {
        let run = mirrored(&Sandbox::new(), log).run("audit --format json");
        let found: Vec<_> =
            run.json()["findings"].as_array().unwrap().iter().map(describe).collect();
        assert_eq!(found, *expected, "{log:?}");
        run.exits(i32::from(!expected.is_empty()));
    }
}

#[test]
fn a_record_supersedes_only_older_ones() {
    assert_findings(&[
        (&["Superseded 2026-01-02", "Active 2026-01-01; supersedes: a"], &["1 ba owner"]),
        (
            &["Superseded 2026-01-02; superseded_by: b", "Active 2026-01-01; supersedes: a"],
            &["1 ba owner"],
        ),
        (
            &["Superseded 2026-01-01T10:00:00Z", "Active 2026-01-01T09:00:00Z; supersedes: a"],
            &["1 ba owner"],
        ),
        (&["Superseded 2026-01-01", "Active 2026-01-01; supersedes: a"], &[]),
        (&["Superseded 2026-01-01", "Active 2026-01-02; supersedes: a"], &[]),
    ]);
}

#[test]
fn no_active_record_is_replaced_by_an_older_one() {
    assert_findings(&[
        (&["Active 2026-01-02", "Active 2026-01-01; supersedes: a"], &["1 ba owner", "2 ab owner"]),
        (
            &["Active 2026-01-02; superseded_by: b", "Active 2026-01-01"],
            &["1 ba owner", "2 ab owner"],
        ),
        (&["Active 2026-01-01", "Active 2026-01-02; supersedes: a"], &[]),
    ]);
}

#[test]
fn a_topic_has_one_active_answer_within_a_scope() {
    let first = "Active 2026-01-01; topic: Retries; scope: billing";
    assert_findings(&[
        (&[first, "Active 2026-01-02; topic: retries; scope: web, Billing"], &["3 ab owner"]),
        (
            &[first, "Active 2026-01-02; topic: retries; scope: billing; supersedes: a"],
            &["3 ab anyone"],
        ),
        (&["Active; topic: t", "Active; topic: t; scope: general"], &["3 ab owner"]),
        (&[first, "Active 2026-01-02; topic: retries; scope: web"], &[]),
        (&[first, "Active 2026-01-02; topic: retries; scope: general"], &[]),
        (&[first, "Active 2026-01-02; topic: refunds; scope: billing"], &[]),
        (&[first, "Proposed 2026-01-02; topic: retries; scope: billing"], &[]),
        (&[first, "Active; topic: retries; scope: billing; kind: projection; source: a"], &[]),
    ]);
}

#[test]
fn every_chain_ends_in_a_live_record() {
    assert_findings(&[
        (&["Superseded; superseded_by: gone"], &["4 a anyone"]),
        (&["Active; supersedes: gone"], &["4 a anyone"]),
        (&["Superseded"], &["4 a owner"]),
        (&["Superseded; superseded_by: b", "Superseded"], &["4 b owner"]),
        (&["Superseded; superseded_by: b", "Rejected"], &["4 ab owner"]),
        (&["Superseded; superseded_by: b", "Superseded; superseded_by: a"], &["4 ab owner"]),
        (&["Active; supersedes: a"], &["4 a owner"]),
        (&["Superseded; superseded_by: b", "Superseded", "Active; supersedes: b"], &[]),
        (&["Superseded; superseded_by: b, c", "Rejected", "Active"], &[]),
        (&["Active; supersedes: none; superseded_by: N/A"], &[]),
    ]);
}

#[test]
fn a_projection_names_a_source_that_stands() {
    let replaced = "Superseded; id: 7; superseded_by: c";
    assert_findings(&[
        (&["Active; kind: projection"], &["5 a anyone"]),
        (&["Active; kind: Projection; source: ADR-9"], &["5 a anyone"]),
        (&["Active; kind: projection; source: notes/gone.md"], &["5 a anyone"]),
        (&[replaced, "Active; kind: projection; source: 7", "Active"], &["5 b7 owner"]),
        (&[replaced, "Active; kind: projection; source: c", "Active"], &[]),
        (
            &[replaced, "Active; kind: projection; source: https://example.com/issues/7", "Active"],
            &[],
        ),
        (&["Active; kind: projection; source: notes/guide.md"], &[]),
        (&["Active; kind: policy"], &[]),
    ]);
}

#[test]
fn the_reach_comes_first_and_names_each_check_that_was_not_made_in_full() {
    let whole = "Active 2026-01-01; topic: t";
    for (log, reach) in [
        ([whole, "Rejected 2026-01-01"], "All five checks were made in full."),
        (
            ["Active 2026-01-01", "Rejected"],
            "Check 3 (topic) was not made in full: the backend has no Topic.",
        ),
        (
            [whole, "Active 2026-01-01"],
            "Check 3 (topic) was not made in full: 1 Active record with no topic.",
        ),
        (
            [whole, "Superseded; superseded_by: a"],
            "Check 1 (order) was not made in full: 1 link to or from a record with no date.",
        ),
        (
            [whole, "Active; topic: u; kind: projection; source: the wiki"],
            "Check 5 (projection) was not made in full: 1 source outside the mirror.",
        ),
    ] {
        let run = mirrored(&Sandbox::new(), &log).run("audit").exits(0);
        let (first, rest) = run.stdout.split_once(" ago.\n").unwrap();
        assert!(first.starts_with("Read 2 decisions of acme. The mirror was synced "), "{run}");
        assert_eq!(rest, format!("{reach}\n\nThe log is sound.\n"));
    }
}

#[test]
fn a_bound_field_that_no_record_has_is_a_gap_and_no_finding() {
    let sandbox = Sandbox::new();
    let place = mirrored(&sandbox, &["Active 2026-01-01; topic: t; kind: projection"]);
    let bindings = "backend: files\ndecision-log: {path: adr, fields: {Source: Origin}}";
    sandbox.folder("org").write("_schema.md", schema(bindings));
    place.run("mirror").exits(0);
    let gap = json!({ "check": "projection", "number": 5, "reason": "the backend has no Source" });
    assert_eq!(place.run("audit --format json").exits(0).json()["gaps"], json!([gap]));
}

#[test]
fn a_finding_gives_the_records_the_remedy_and_who_may_apply_it_and_repairs_nothing() {
    let sandbox = Sandbox::new();
    let place =
        mirrored(&sandbox, &["Superseded 2026-01-01", "Active 2026-01-02; supersedes: gone"]);
    let all = || {
        ["state", "org", "place"]
            .map(|name| (sandbox.folder(name).tree(), sandbox.folder(name).times()))
    };
    let before = all();

    let remedy = "link the record that replaces it, or give it another status";
    place
        .run("audit")
        .exits(1)
        .prints(&format!("  - Title a (2026-01-01, Superseded) [a] adr/a.md\n  remedy: {remedy}\n  who: the decision's owner"))
        .prints("who: anyone")
        .prints("2 findings.");
    let report = sandbox.folder("nowhere").run("audit --org acme --format json").exits(1).json();
    assert_eq!(
        json!([report["ok"], report["org"], report["records"], report["mirror"]["as_of"]]),
        json!([false, "acme", 2, "2026-01-02"])
    );
    let record = json!({ "id": "a", "title": "Title a", "date": "2026-01-01", "status": "Superseded", "location": "adr/a.md" });
    assert_eq!(
        report["findings"][1],
        json!({ "check": "chain", "number": 4, "problem": "a Superseded record has no successor", "records": [record], "remedy": remedy, "who": "owner" })
    );
    assert!(all() == before);
}

#[test]
fn a_replaced_record_that_is_still_active_is_warned_of() {
    let sandbox = Sandbox::new();
    let place = mirrored(&sandbox, &["Active 2026-01-01", "Active 2026-01-02; supersedes: a"]);
    place.run("audit").exits(0).says("`Title a` is still Active");
}

#[test]
fn without_a_readable_log_it_exits_2_with_no_report() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    let state = sandbox.folder("state");
    let fails = |message| {
        let before = state.tree();
        assert_eq!(place.refuses("audit").says(message).stdout, "");
        let report = place.run("audit --format json").exits(2).json();
        assert!(report["ok"] == false && report.get("findings").is_none(), "{report}");
        assert!(state.tree() == before);
    };
    fails("no mirror of `acme`");
    state.write("acme.sqlite", "Not a database. ".repeat(99));
    fails("cannot be read");
    org.write("_schema.md", schema("backend: files\nactivity-log: {path: log}"));
    place.run("mirror").exits(0);
    fails("no decision log");
}
