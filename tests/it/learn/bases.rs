//! A proposal holds only against the files that it was made for.

use std::process::Stdio;

use serde_json::json;

use super::{MONEY, admin, edge, place, rewrite};
use crate::{
    route::{ROUTES, column},
    support::{BINARY, Sandbox},
};

#[test]
fn a_changed_base_is_refused_until_it_is_back() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let id = server.propose(rewrite("money", "Mills."));
    let before = place.replace(MONEY, "cents", "pence").tree();

    let failure = server.fails("approve_proposal", json!({ "proposal_id": id }), MONEY);
    assert_eq!(failure["error"], "outdated");
    assert_eq!(server.proposal(&id)["outdated"], true);
    assert!(server.proposed().is_empty() && place.tree() == before);

    // Git may check the same text out with other line ends.
    place.replace(MONEY, "pence", "cents").replace(MONEY, "\n", "\r\n");
    server.approve(&id);
    assert_eq!(server.text("money"), "Mills.");
}

#[test]
fn a_new_document_does_not_replace_a_file_that_came_first() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let id =
        server.propose(json!({ "proposal_type": "new_doc", "doc_id": "tax", "content": "A." }));
    place.shelve("tax", "id: duty", "Mine.");
    server.fails("approve_proposal", json!({ "proposal_id": id }), "has changed");
}

#[test]
fn approvals_add_up_but_of_two_texts_only_one_is_taken() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let changes = [edge("path", "a/**", "money"), rewrite("money", "A."), rewrite("money", "B.")];
    let [route, first, second] = changes.map(|change| server.propose(change));
    server.approve(&route);
    server.approve(&first);
    server.fails("approve_proposal", json!({ "proposal_id": second }), "has changed");
    server.fails("approve_proposal", json!({ "proposal_id": first }), "is approved");
    assert_eq!(server.text("money"), "A.");
    assert_eq!(server.served("a/b"), ["money"]);
}

#[test]
fn an_outdated_route_is_proposed_anew_with_its_evidence_or_withdrawn() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let miss = server.miss(&["a/x", "b/x"], json!({ "missing_doc": "money" }));
    server.process();
    let old = server.pending();
    place.replace(MONEY, "src/pay/**", "b/**");

    assert_eq!(server.proposed(), ["add the route path `a/**` -> `money`"]);
    assert!(old.iter().all(|id| server.proposal(id)["status"] == "withdrawn"));
    let new = server.pending().remove(0);
    assert_eq!(column(&server.proposal(&new)["evidence"], "observation_id"), [miss]);
}

#[test]
fn a_broken_layer_is_a_located_error_and_loses_no_observation() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let id = server.propose(rewrite("money", "Mills."));
    server.note(edge("path", "a/**", "money"));
    place.write(ROUTES, "zones: {}\nrouts: []\n");
    for tool in ["process_observations", "get_stats", "sync_docs", "check_upgrade"] {
        server.fails(tool, json!({}), "routes.yaml:2");
    }
    server.fails("approve_proposal", json!({ "proposal_id": id }), "routes.yaml:2");

    place.remove(ROUTES);
    assert_eq!(server.proposed().len(), 1);
}

#[test]
fn processes_that_work_at_once_neither_repeat_nor_lose_a_change() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let folders = ["a", "b", "c", "d"];
    for folder in folders {
        server.note(edge("path", &format!("{folder}/**"), "money"));
    }
    let together = |commands: Vec<Vec<&str>>| {
        let start = |words| {
            place
                .command(BINARY)
                .arg("proposals")
                .args(words)
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        };
        for mut child in commands.into_iter().map(start).collect::<Vec<_>>() {
            assert!(child.wait().unwrap().success());
        }
    };
    together(vec![vec!["process"]; 4]);
    let ids = server.pending();
    assert_eq!(ids.len(), 4);
    together(ids.iter().map(|id| vec!["approve", id]).collect());
    assert_eq!(folders.map(|folder| server.served(&format!("{folder}/x")).len()), [1; 4]);
}
