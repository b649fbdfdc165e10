//! Figures about the knowledge and its use, and the archive.

use serde_json::json;

use super::{admin, edge, place};
use crate::{
    route::{ROUTES, column, compile},
    support::Sandbox,
};

#[test]
fn stats_count_what_there_is_what_was_served_and_what_waits() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(place.write(ROUTES, "routes: [{doc: gone, tags: [a]}]\n"));
    assert_eq!(server.call("get_stats", json!({}))["usage"]["avg_budget_utilization"], json!(null));
    server.propose(edge("path", "a/**", "money"));
    server.miss(&["src/pai/a.rs"], json!({}));
    compile(&mut server, "src/pay/a.rs");
    let version = compile(&mut server, "src/pay/a.rs")["knowledge_version"].take();

    let stats = server.call("get_stats", json!({}));
    assert_eq!(
        stats["knowledge"],
        json!({ "approved_docs": 1, "approved_edges": 1, "pending_proposals": 1, "knowledge_version": version })
    );
    let (usage, health) = (&stats["usage"], &stats["health"]);
    assert_eq!([&usage["total_compiles"], &usage["unique_target_files"]], [3, 2]);
    assert_eq!(usage["most_referenced_docs"], json!([{ "doc_id": "money", "count": 2 }]));
    assert_eq!(usage["most_missed_patterns"], json!([{ "pattern": "src/pay/**", "count": 1 }]));
    assert_eq!(health["unanalyzed_by_event_type"], json!({ "compile_miss": 1 }));
    assert_eq!(health["orphaned_tag_mappings"], 1);
}

#[test]
fn a_miss_is_unresolved_while_no_proposal_answers_it() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    for _ in 0..2 {
        server.miss(&["a/b"], json!({ "missing_doc": "money" }));
    }
    let misses = json!([{ "target_files": ["a/b"], "missing_doc": "money", "count": 2 }]);
    assert_eq!(server.call("workspace_status", json!({}))["unresolved_misses"], misses);
    server.process();
    assert_eq!(server.call("workspace_status", json!({}))["unresolved_misses"], json!([]));
    let id = server.pending().remove(0);
    server.reject(&id);
    assert_eq!(server.call("workspace_status", json!({}))["unresolved_misses"], misses);
}

#[test]
fn only_what_is_old_analysed_and_behind_no_pending_proposal_is_archived() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let [approved, _] = ["a/**", "b/**"].map(|glob| server.propose(edge("path", glob, "money")));
    server.approve(&approved);
    server.observe("manual_note", json!({ "content": "Skipped." }));
    server.process();
    server.observe("manual_note", json!({ "content": "Waiting." }));
    assert_eq!(server.call("archive_observations", json!({ "days": 1 }))["archived_count"], 0);

    let state = sandbox.folder("state/places");
    let name = state.tree().into_keys().find(|name| name.ends_with("sqlite")).unwrap();
    let age =
        "UPDATE observations SET body = json_set(body, '$.created_at', '2001-01-01T00:00:00Z')";
    rusqlite::Connection::open(state.path.join(name)).unwrap().execute(age, []).unwrap();
    let mut archive = |days| server.call("archive_observations", days)["archived_count"].take();
    assert_eq!([json!({ "days": u32::MAX }), json!({}), json!({})].map(&mut archive), [0, 2, 0]);

    let list = server.call("list_observations", json!({}));
    assert_eq!(column(&list["observations"], "outcome"), ["pending", "proposed"]);
    assert!(server.proposal(&approved)["evidence"][0]["archived_at"].is_string());
    server.fails("archive_observations", json!({ "days": 0 }), "out of range");
}
