//! The admin surface shows nothing of a document that its role may not read.

use serde_json::{Value, json};

use super::{admin, edge, place, rewrite};
use crate::{route::ROUTES, support::Sandbox};

#[test]
fn a_withheld_document_is_in_no_list_diff_or_import() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let policy = "roles:\n  finance: {include: ['*'], max_classification: restricted}\n";
    place
        .write(".agent/opencontext.yaml", policy)
        .write("docs/pay.md", "Hush: salaries.\n")
        .write(ROUTES, "routes:\n  - {doc: hush, paths: [hr/**]}\n")
        .shelve("hush", "classification: restricted\nsource: docs/pay.md", "");
    let theirs = place.serve("--surface admin --role finance").propose(rewrite("hush", "Hush!"));

    let mut server = admin(&place);
    let ours = server.propose(super::with(edge("path", "a/**", "money"), json!({ "priority": 1 })));
    server.note(rewrite("hush", "Overwritten."));
    let calls = [
        ("process_observations", json!({})),
        ("list_proposals", json!({})),
        ("list_observations", json!({})),
        ("get_proposal", json!({ "proposal_id": ours })),
        ("get_stats", json!({})),
        ("sync_docs", json!({})),
        ("analyze_doc", json!({ "content": "Salaries." })),
    ];
    let seen = Value::from_iter(calls.map(|(tool, it)| server.call(tool, it))).to_string();
    assert!(seen.contains("a/**") && !seen.to_lowercase().contains("hush"), "{seen}");
    server.fails("approve_proposal", json!({ "proposal_id": theirs }), "there is no proposal");
    server.fails("analyze_doc", json!({ "file_path": "docs/pay.md" }), "cannot be imported");
    place.run(&format!("proposals show {theirs}")).exits(0).prints("+Hush!");
}
