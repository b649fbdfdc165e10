//! `sync_docs`: anchors that break, and code that moves on under a document.

use serde_json::{Value, json};

use super::{MONEY, admin, place};
use crate::{
    route::column,
    support::{Folder, Mcp, Sandbox},
};

/// A place with a document for each kind of `source`.
fn anchored(sandbox: &Sandbox) -> Folder<'_> {
    let place = place(sandbox);
    place
        .write("docs/all.md", "All.\n")
        .write("docs/parts.md", "## Tax\nRound.\n## Logs\nJSON.\n")
        .shelve("whole", "source: docs/all.md", "")
        .shelve("section", "source: docs/parts.md#Tax", "")
        .shelve("lines", "source: docs/parts.md:4-4", "");
    place
}

fn sync(server: &mut Mcp) -> Value {
    server.call("sync_docs", json!({}))
}

fn stale(server: &mut Mcp) -> Value {
    server.call("get_stats", json!({}))["health"]["stale_file_anchored_doc_ids"].take()
}

#[test]
fn an_edited_source_needs_no_proposal_but_lines_that_slip_are_noted() {
    let sandbox = Sandbox::new();
    let place = anchored(&sandbox);
    let mut server = admin(&place);
    let report = sync(&mut server);
    let counts = ["checked", "up_to_date", "hash_sync_checked", "anchor_sync_checked"];
    assert_eq!(counts.map(|key| &report[key]), [3, 3, 1, 2]);

    place.write("docs/all.md", "Newer.\n").replace("docs/parts.md", "Round.", "Round.\nUp.");
    let report = sync(&mut server);
    assert_eq!(column(&report["findings"], "kind"), ["hash_mismatch"]);
    assert_eq!(stale(&mut server), json!(["lines"]));
    assert!(server.pending().is_empty());

    place.replace(".agent/library/lines.md", "4-4", "5-5");
    sync(&mut server);
    assert_eq!(stale(&mut server), json!([]));
}

#[test]
fn broken_anchors_are_listed_once_and_forgotten_when_they_work_again() {
    let sandbox = Sandbox::new();
    let place = anchored(&sandbox);
    let mut server = admin(&place);
    sync(&mut server);
    place.remove("docs/all.md").write("moved.md", "All.\n").write("docs/parts.md", "## Duty\n");
    server.fails("process_observations", json!({}), "gives no text");

    sync(&mut server);
    let report = sync(&mut server);
    assert_eq!(report["not_found"], json!(["whole"]));
    let failures = column(&report["anchor_sync_failures"], "kind");
    assert_eq!(failures, ["anchor_invalid_range", "anchor_missing"]);
    assert_eq!(report["findings"][2]["rename_candidate_path"], "moved.md");
    let some = server.call("sync_docs", json!({ "doc_ids": ["section", "absent"] }));
    assert_eq!((&some["checked"], &some["not_found"]), (&json!(1), &json!(["absent"])));

    anchored(&sandbox);
    assert_eq!(server.call("list_observations", json!({}))["total"], 3);
    assert_eq!(sync(&mut server)["findings"], json!([]));
    assert_eq!(stale(&mut server), json!([]));
}

#[test]
fn code_that_changes_under_a_document_is_noted_until_the_document_changes() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    place.write("src/pay/a.rs", "pub fn net() { 1 }\n").write("src/pay/b.py", "x = 1\n");
    let mut server = admin(place.write(".gitignore", "*.log\n"));
    sync(&mut server);
    place.replace("src/pay/a.rs", "1", "2").write("src/pay/run.log", "").write("web/a.rs", "");
    assert_eq!(sync(&mut server)["findings"], json!([]));

    place.replace("src/pay/a.rs", "net", "gross").remove("src/pay/b.py").write("src/pay/c.py", "");
    let report = sync(&mut server);
    let kinds = ["linked_file_added", "linked_file_removed", "symbol_drift"];
    assert_eq!(column(&report["findings"], "kind"), kinds);
    assert_eq!(report["findings"][2]["paths"], json!(["src/pay/a.rs"]));
    assert_eq!(report["semantic_review_doc_ids"], json!(["money"]));
    server.skips("for a person to read");
    sync(&mut server);
    let status = server.call("workspace_status", json!({}));
    assert_eq!(status["reconcile_backlog"]["semantic_review_pending"], 1);

    place.append(MONEY, "Gross, too.\n");
    sync(&mut server);
    assert_eq!(stale(&mut server), json!([]));
}
