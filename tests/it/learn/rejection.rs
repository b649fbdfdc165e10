//! What was rejected stays so.

use serde_json::json;

use super::{MONEY, admin, edge, place, rewrite, texts, with};
use crate::support::Sandbox;

#[test]
fn a_rejection_is_final_and_keeps_its_reason() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let id = server.propose(rewrite("money", "Floats."));
    server.fails("reject_proposal", json!({ "proposal_id": id, "reason": " " }), "`reason`");
    assert_eq!(server.reject(&id), json!({ "proposal_id": id, "status": "rejected" }));

    assert_eq!(server.proposal(&id)["review_comment"], "Not so.");
    server.fails("approve_proposal", json!({ "proposal_id": id }), "is rejected");
    assert_eq!(server.process()["processed"], 0);
}

#[test]
fn the_same_change_is_not_proposed_by_another_process_or_on_another_base() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut first = admin(&place);
    for change in [edge("path", "a/**", "money"), rewrite("money", "Floats.")] {
        let id = first.propose(change);
        first.reject(&id);
    }
    let mut server = admin(place.append(MONEY, "More.\n"));
    server.miss(&["a/b"], json!({ "missing_doc": "money" }));
    server.skips("was rejected");
    server.note(with(edge("path", "a/**", "money"), json!({ "priority": 1 })));
    server.skips("was rejected");
    server.note(rewrite("money", "Floats.\r\n"));
    server.skips("was rejected");

    server.miss(&["a/b", "c/d"], json!({ "missing_doc": "money" }));
    let id = texts(&server.process()["proposal_ids"]).remove(0);
    assert!(!server.proposal(&id)["diff"].as_str().unwrap().contains("a/**"));
    server.approve(&id);
    assert_eq!(["a/b", "c/d"].map(|file| server.served(file).len()), [0, 1]);
}

#[test]
fn the_routes_of_a_rejected_document_wait_for_a_better_text() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let hint = json!({ "source_type": "path", "source_value": "tax/**" });
    let import = |text| json!({ "doc_id": "tax", "title": "Tax", "kind": "pattern", "content": text, "edge_hints": [hint] });
    let ids = texts(&server.call("import_doc", import("Guess."))["proposal_ids"]);
    server.reject(&ids[0]);
    assert_eq!(server.proposal(&ids[1])["status"], "withdrawn");
    assert_eq!(server.call("import_doc", import("Guess."))["proposal_ids"], json!([]));

    for id in texts(&server.call("import_doc", import("Round."))["proposal_ids"]) {
        server.approve(&id);
    }
    assert_eq!(server.served("tax/a"), ["tax"]);
}
