//! Proposals that add, rewrite and retire documents.

use serde_json::json;

use super::{MONEY, admin, place, rewrite, texts, with};
use crate::{route::assert_lists, support::Sandbox};

const GUIDE: &str = "# Guide\n\n## Tax\n\nRound last.\n\n## Logs\n\nLog as JSON.\n";

#[test]
fn an_imported_document_comes_before_its_routes() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let hint = json!({ "source_type": "path", "source_value": "src/tax/**" });
    let import = json!({ "doc_id": "tax", "title": "Tax", "kind": "constraint", "content": "Round last.", "tags": ["vat"], "edge_hints": [hint] });
    let reply = server.call("import_doc", import);
    let ids = texts(&reply["proposal_ids"]);
    assert_eq!(server.proposal(&ids[0])["evidence"][0]["observation_id"], reply["observation_id"]);
    server.fails("approve_proposal", json!({ "proposal_id": ids[1] }), "that adds it first");

    assert_eq!(server.approve(&ids[0])["files"], json!([".agent/library/tax.md"]));
    server.approve(&ids[1]);
    assert_eq!(
        place.read(".agent/library/tax.md"),
        "---\nid: tax\ntitle: Tax\ntype: constraint\ntags:\n- vat\npaths: [\"src/tax/**\"]\n---\n\nRound last.\n"
    );
    place.build();
}

#[test]
fn an_imported_file_is_read_live() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(place.write("docs/guide.md", GUIDE));
    let import = json!({ "doc_id": "guide", "title": "Guide", "kind": "reference", "file_path": "docs/guide.md" });
    let reply = server.call("import_doc", import);
    assert_lists(&reply["warnings"], "no hints and no tags");
    assert_lists(&reply["warnings"], "several `##` headings");
    server.approve(&texts(&reply["proposal_ids"])[0]);

    place.write("docs/guide.md", "Newer.\n");
    assert_eq!(server.text("guide"), "Newer.");
}

#[test]
fn only_a_text_file_of_the_place_can_be_imported() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    sandbox.folder("").write("outside.md", "Outside.");
    place.write(".env", "A=1").write("big.md", "x".repeat(3 << 20)).write("a.png", b"\xff\0");
    let mut server = admin(&place);
    let mut cases = vec![
        (json!({ "file_path": "../outside.md" }), "not a path inside"),
        (json!({ "file_path": ".env" }), "cannot be imported"),
        (json!({ "file_path": MONEY }), "cannot be imported"),
        (json!({ "file_path": "big.md" }), "2 MiB"),
        (json!({ "file_path": "a.png" }), "not UTF-8"),
        (json!({ "file_path": "absent.md" }), "absent.md"),
        (json!({ "content": "x".repeat(3 << 20) }), "2 MiB"),
        (json!({}), "nothing to read"),
    ];
    #[cfg(unix)]
    place.link("link.md", "../outside.md");
    cases.extend(cfg!(unix).then(|| (json!({ "file_path": "link.md" }), "leads out")));
    for (input, why) in cases {
        server.fails("analyze_doc", input.clone(), why);
        let import = with(input, json!({ "doc_id": "a", "title": "A", "kind": "pattern" }));
        server.fails("import_doc", import, why);
    }
    assert!(server.pending().is_empty());
}

#[test]
fn a_new_text_goes_into_the_source_that_a_document_is_read_from() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write("docs/guide.md", GUIDE).shelve("tax", "source: docs/guide.md#Tax", "").shelve(
        "logs",
        "source: docs/guide.md:9-9",
        "",
    );
    let mut server = admin(&place);
    server.apply(rewrite("tax", "Round last.\nRound up."));
    assert_eq!(place.read("docs/guide.md"), GUIDE.replace("last.", "last.\nRound up."));
    assert_eq!(server.text("logs"), "Log as JSON.");

    server.apply(rewrite("logs", "Log as JSON.\nIn UTC."));
    assert!(place.read(".agent/library/logs.md").contains("docs/guide.md:10-11"));
}

#[test]
fn a_text_that_its_section_would_cut_short_is_refused() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write("docs/guide.md", GUIDE).shelve("tax", "source: docs/guide.md#Tax", "");
    let mut server = admin(&place);
    let id = server.propose(rewrite("tax", "Round last.\n\n## Duty\n\nPay it."));
    server.fails("approve_proposal", json!({ "proposal_id": id }), "all of this text");
    assert_eq!(place.read("docs/guide.md"), GUIDE);
}

#[test]
fn a_retired_document_keeps_its_file_and_an_update_brings_it_back() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(place.shelve("cents", "title: Cents", "Cents."));
    let retire =
        |by| json!({ "proposal_type": "deprecate", "doc_id": "money", "replaced_by_doc_id": by });
    for (by, why) in [("money", "cannot replace itself"), ("absent", "no document `absent`")] {
        server.note(retire(by));
        server.skips(why);
    }
    server.apply(retire("cents"));
    assert!(server.served("src/pay/a.rs").is_empty());
    assert!(place.read(MONEY).contains("status: retired\nsuperseded_by: cents\n"));

    let fields = json!({ "kind": "constraint", "priority": 5 });
    server.apply(with(rewrite("money", "Mills."), fields));
    assert_eq!(
        place.read(MONEY),
        "---\npaths: [src/pay/**]\ntype: constraint\npriority: 5\n---\nMills.\n"
    );
    assert_eq!(server.served("src/pay/a.rs"), ["money"]);
}

#[test]
fn an_approver_may_modify_some_fields() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let id = server.propose(rewrite("money", "Mils."));
    let modifying = |fields| json!({ "proposal_id": id, "modifications": fields });
    for (fields, why) in [
        (json!({ "doc_id": "other" }), "cannot be modified"),
        (json!({ "kind": "pattern" }), "cannot be modified"),
        (json!({ "content": 1 }), "a modification is wrong"),
        (json!({ "content": " " }), "blank"),
        (json!({ "source_path": "../a.md" }), "not a path inside"),
        (json!({ "source_path": "a.md" }), "does not hold the text"),
    ] {
        server.fails("approve_proposal", modifying(fields), why);
    }
    server.call("approve_proposal", modifying(json!({ "content": "Mills." })));
    assert_eq!(server.text("money"), "Mills.");
    assert!(server.proposal(&id)["diff"].as_str().unwrap().contains("+Mills."));
}

#[test]
fn a_text_that_would_break_the_layer_is_not_written() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let (before, mut server) = (place.tree(), admin(&place));
    let id = server.propose(rewrite("money", "<!-- agent-ctx:on-demand when you pay -->"));
    server.fails("approve_proposal", json!({ "proposal_id": id }), "no heading above it");
    assert!(place.tree() == before);
    assert_eq!(server.pending(), [id]);
}
