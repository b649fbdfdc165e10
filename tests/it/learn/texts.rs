//! A proposed text never costs a document by accident.

use serde_json::{Value, json};

use super::{MONEY, admin, with};
use crate::support::{Sandbox, saved};

fn correction(fields: Value) -> Value {
    with(json!({ "file_path": "a.rs", "correction": "Wrong.", "target_doc_id": "money" }), fields)
}

#[test]
fn a_drastic_cut_needs_the_approvers_word_and_the_old_bytes_are_saved() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let old = place.shelve("money", "title: Money", &"Count in cents.\n".repeat(400)).read(MONEY);
    let mut server = admin(&place);
    server.observe("review_correction", correction(json!({ "proposed_content": "Round last." })));
    assert_eq!(
        server.proposed(),
        ["update the document `money`, cutting it from 6399 to 11 bytes"]
    );
    let id = server.pending().remove(0);

    server.fails("approve_proposal", json!({ "proposal_id": id }), "allow_cut");
    place.run(&format!("proposals approve {id}")).exits(2).says("--allow-cut");
    assert_eq!(place.read(MONEY), old);
    place.run(&format!("proposals approve {id} --allow-cut")).exits(0).prints("saved as");
    assert_eq!((server.text("money"), saved(&sandbox, MONEY)), (json!("Round last."), vec![old]));
}

#[test]
fn a_passage_is_replaced_if_it_occurs_once() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("money", "title: Money", "Count in cents.\n\nRound in the end.");
    let mut server = admin(&place);
    server.observe(
        "review_correction",
        correction(json!({ "old_passage": "in", "new_passage": "" })),
    );
    server.skips("2 times");
    let half =
        super::observation("review_correction", correction(json!({ "old_passage": "cents" })));
    server.fails("observe", half, "`new_passage`");

    server.observe(
        "review_correction",
        correction(json!({ "old_passage": "cents", "new_passage": "mills" })),
    );
    server.process();
    let id = server.pending().remove(0);
    server.approve(&id);
    assert_eq!(server.text("money"), "Count in mills.\n\nRound in the end.");
}

#[test]
fn the_schema_of_observe_describes_every_event() {
    let sandbox = Sandbox::new();
    let listed = sandbox.place("").serve("").request("tools/list", json!({}));
    let fields = &listed["result"]["tools"][1]["inputSchema"]["properties"];
    let shapes = fields["payload"]["description"].as_str().unwrap();
    for event in super::texts(&fields["event_type"]["enum"]) {
        assert!(shapes.contains(&event), "{event}");
    }
}
