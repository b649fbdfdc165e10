//! A bundle is applied whole or not at all.

use serde_json::{Value, json};

use super::{MONEY, admin, place};
use crate::{route::column, support::Sandbox};

fn bundle() -> Value {
    json!({ "bundle_id": "b" })
}

#[test]
fn preflight_writes_nothing_and_approval_writes_all() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let (before, mut server) = (place.tree(), admin(&place));
    let ids = server.bundle();
    server.fails("approve_proposal", json!({ "proposal_id": ids[0] }), "part of the bundle `b`");

    let report = server.call("preflight_proposal_bundle", bundle());
    assert_eq!(report["ok"], true, "{report}");
    assert_eq!(
        column(&report["leaves"], "proposal_type"),
        ["new_doc", "new_doc", "update_doc", "add_edge", "add_edge", "add_edge"]
    );
    assert!(place.tree() == before && server.pending() == ids);

    let applied = server.call("approve_proposal_bundle", bundle());
    assert_eq!(applied["proposal_ids"], report["ordered_proposal_ids"]);
    assert_eq!(server.served("src/pay/a"), ["money", "logs", "tax"]);
    assert!(server.pending().is_empty());
    server.fails("approve_proposal_bundle", bundle(), "no pending bundle");
}

#[test]
fn one_member_that_fails_stops_all() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let ids = server.bundle();
    let before = place.append(MONEY, "More.\n").tree();

    let report = server.call("preflight_proposal_bundle", bundle());
    let leaves = &report["leaves"];
    assert_eq!([&report["ok"], &leaves[0]["ok"], &leaves[2]["ok"]], [false, true, false]);
    assert!(leaves[2]["error"].as_str().unwrap().contains(MONEY));
    server.fails("approve_proposal_bundle", bundle(), "has changed");
    assert!(place.tree() == before && server.pending() == ids);
}

#[test]
fn a_member_can_be_rejected_alone() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let tax = server.bundle().remove(0);
    server.reject(&tax);
    server.call("approve_proposal_bundle", bundle());
    assert_eq!(server.served("src/pay/a"), ["money", "logs"]);
    assert!(!place.read(MONEY).contains("tax"));
}

#[test]
fn a_bundle_that_would_not_load_fails_its_preflight() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let (before, mut server) = (place.tree(), admin(&place));
    let mut plan = server.call("analyze_doc", json!({ "content": "## A\nOne.\n## B\nTwo." }));
    plan["suggested_units"][1]["content_slice"] = json!("<!-- agent-ctx:on-demand when -->");
    server.call("execute_import_plan", json!({ "import_plan": plan, "bundle_id": "b" }));

    assert_eq!(server.call("preflight_proposal_bundle", bundle())["ok"], false);
    server.fails("approve_proposal_bundle", bundle(), "no heading above it");
    assert!(place.tree() == before);
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_takes_the_earlier_ones_back() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let (before, mut server) = (place.tree(), admin(&place));
    let ids = server.bundle();
    // `routes.yaml` comes after the library. Root may write to any folder.
    place.chmod(".agent", 0o555);
    if tempfile::tempfile_in(place.path.join(".agent")).is_err() {
        server.fails("approve_proposal_bundle", bundle(), "routes.yaml");
        assert!(place.tree() == before && server.pending() == ids);
    }
    place.chmod(".agent", 0o755);
    server.call("approve_proposal_bundle", bundle());
    assert_eq!(server.text("tax"), "Rules of tax.");
}
