//! What each kind of observation leads to, and why one leads to nothing.

use serde_json::json;

use super::{admin, place, texts};
use crate::{
    route::{column, compile},
    support::Sandbox,
};

#[test]
fn a_miss_becomes_a_route_that_the_next_compile_follows() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let (mut agent, mut server) = (place.serve(""), admin(&place));
    let first = agent.miss(&["src/tax/vat.rs"], json!({ "missing_doc": "money" }));
    let second = agent.miss(&["./src/tax/duty.rs"], json!({ "missing_doc": "money" }));
    let report = server.process();
    assert_eq!([&report["processed"], &report["proposals_created"]], [2, 1]);

    let id = &texts(&report["proposal_ids"])[0];
    let proposal = server.proposal(id);
    assert_eq!(proposal["proposal_type"], "add_edge");
    assert_eq!(column(&proposal["evidence"], "observation_id"), [first, second]);
    assert!(proposal["diff"].as_str().unwrap().contains("+paths: [src/pay/**, \"src/tax/**\"]"));
    assert!(agent.served("src/tax/vat.rs").is_empty());

    let applied = server.approve(id);
    assert_eq!(agent.served("src/tax/vat.rs"), ["money"]);
    assert_eq!(compile(&mut agent, "a")["snapshot_id"], applied["snapshot_id"]);
    assert_eq!(server.process()["processed"], 0);
}

#[test]
fn a_miss_gets_the_fewest_globs_and_never_one_for_everything() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let files = ["Makefile", "api/a.rs", "api/v1/b.rs", "src/pay/deep/c.rs"];
    server.miss(&files, json!({ "missing_doc": "money" }));
    assert_eq!(
        server.proposed(),
        ["add the route path `Makefile` -> `money`", "add the route path `api/**` -> `money`"]
    );
}

#[test]
fn a_miss_that_no_route_would_answer_says_why() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.shelve("old", "status: retired", "Old.").shelve("style", "paths: ['!gen/**']", "Tabs.");
    let mut server = admin(&place);
    for (file, doc, why) in [
        ("a/b.rs", None, "names no `missing_doc`"),
        ("a/b.rs", Some("absent"), "no document `absent`"),
        ("a/b.rs", Some("old"), "no document `old`"),
        ("src/pay/a.rs", Some("money"), "has a route"),
        ("gen/a.rs", Some("style"), "a glob with `!`"),
    ] {
        server.miss(&[file], json!({ "missing_doc": doc }));
        server.skips(why);
        let list = server.call("list_observations", json!({ "outcome": "skipped" }));
        assert!(list["observations"][0]["reason"].as_str().unwrap().contains(why), "{list}");
    }
}

#[test]
fn each_different_correction_is_a_proposal_of_its_own() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    for text in ["Use cents.", "Use mills.", "Use cents.\n"] {
        let correction = json!({ "file_path": "a.rs", "correction": "Wrong.", "target_doc_id": "money", "proposed_content": text });
        server.observe("review_correction", correction);
    }
    assert_eq!(server.proposed(), ["update the document `money`"; 2]);

    server.observe("review_correction", json!({ "file_path": "a.rs", "correction": "Wrong." }));
    server.skips("proposes no text");
}

#[test]
fn a_merge_routes_its_new_folders_to_the_document_that_it_is_about() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.shelve("a-root", "title: Logging", "Log as JSON.");
    let mut server = admin(&place);
    let merge = |summary, files: &[&str]| json!({ "pr_id": "7", "summary": summary, "files_changed": files });

    server.observe("pr_merged", merge("Add VAT", &["src/pay/a.rs", "src/vat/b.rs"]));
    assert_eq!(server.proposed(), ["add the route path `src/vat/**` -> `money`"]);
    let id = server.pending().remove(0);
    assert_eq!(server.proposal(&id)["payload"]["priority"], 150);
    server.observe("pr_merged", merge("Tidy the logging", &["src/logging/a.rs"]));
    assert_eq!(server.proposed(), ["add the route path `src/logging/**` -> `a-root`"]);

    for (summary, files) in [
        ("Paint", &["web/a.css"][..]),
        ("Round money", &["src/pay/a.rs", "docs/pay.md"]),
        ("Explain the logging", &["docs/logging/a.md"]),
    ] {
        server.observe("pr_merged", merge(summary, files));
        server.skips("no document governs");
    }
    server.observe("pr_merged", merge("Round", &["src/pay/a.rs"]));
    server.skips("every file has a route");
}

#[test]
fn a_note_rewrites_a_document_or_else_adds_one() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let hint = json!({ "doc_id": "tax.vat", "title": "VAT", "kind": "constraint" });
    server.observe("manual_note", json!({ "content": "Why.", "new_doc_hint": hint, "target_doc_id": "money", "proposed_content": "Mills." }));
    server.observe("manual_note", json!({ "content": "Round last.", "new_doc_hint": hint }));
    assert_eq!(server.proposed(), ["update the document `money`", "add the document `tax.vat`"]);
    for id in server.pending() {
        server.approve(&id);
    }
    assert_eq!([server.text("money"), server.text("tax.vat")], ["Mills.", "Round last."]);

    server.observe("manual_note", json!({ "content": "A thought." }));
    server.skips("proposes nothing");
}

#[test]
fn an_import_proposes_only_what_is_new() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let hints =
        ["src/pay/**", "api/**"].map(|it| json!({ "source_type": "path", "source_value": it }));
    let import = json!({ "doc_id": "money", "title": "Money", "kind": "pattern", "content": "Count in cents.\n", "edge_hints": hints });
    server.observe("document_import", import.clone());
    assert_eq!(
        server.proposed(),
        ["update the document `money`", "add the route path `api/**` -> `money`"]
    );
    for id in server.pending() {
        server.approve(&id);
    }
    assert_eq!(compile(&mut server, "api/a")["base"]["documents"][0]["kind"], "guideline");

    server.observe("document_import", import);
    server.skips("would change nothing");
}

#[test]
fn a_document_that_often_falls_short_in_several_places_is_noted_once() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let gaps = json!({ "event_type": "doc_gap_detected" });
    for folder in ["a", "b", "b"] {
        server.miss(&[&format!("src/pay/{folder}/x.rs")], json!({ "target_doc_id": "money" }));
    }
    for compiles in 3..10 {
        server.process();
        assert_eq!(server.call("list_observations", gaps.clone())["total"], 0, "at {compiles}");
        compile(&mut server, "src/pay/x.rs");
    }
    server.process();
    server.skips("for a person to read");

    let list = server.call("list_observations", gaps);
    let gap = &list["observations"][0]["payload"];
    assert_eq!(list["total"], 1);
    assert_eq!([&gap["gap_kind"], &gap["target_doc_id"]], ["split_candidate", "money"]);
    assert_eq!(gap["scope_patterns"], json!(["src/pay/a/**", "src/pay/b/**"]));
}

#[test]
fn one_kind_can_be_processed_alone() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    server.miss(&["a/b.rs"], json!({ "missing_doc": "money" }));
    server.observe("manual_note", json!({ "content": "A thought." }));
    let report = server.call("process_observations", json!({ "event_type": "manual_note" }));
    assert_eq!([&report["processed"], &report["skipped"]], [0, 1]);
    assert_eq!(server.process()["processed"], 1);
}
