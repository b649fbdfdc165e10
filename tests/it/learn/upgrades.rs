//! A later version of a template, and the local edits that it meets.

use serde_json::json;

use super::{
    admin,
    templates::{MANIFEST, OURS, confirming, detect, shop},
    texts,
};
use crate::{
    route::column,
    support::{Folder, Mcp, Sandbox},
};

const RULES: &str = ".agent/library/rules.md";

/// A place that has version 1.9 of `shop`, and a server that knows 1.10.
fn outgrown(sandbox: &Sandbox) -> (Folder<'_>, Mcp) {
    let [place, templates] = shop(sandbox);
    let mut first = place.serve(OURS);
    let preview = detect(&mut first);
    first.call("init_confirm", confirming(&preview));
    templates
        .replace(MANIFEST, "1.9", "1.10")
        .replace(MANIFEST, "doc_id: old", "doc_id: new")
        .replace(MANIFEST, "kind: guideline, file: rules", "kind: constraint, file: rules")
        .replace(MANIFEST, "rules:\n", "rules:\n  - {layer_name: api, path_pattern: 'api/**'}\n")
        .append(MANIFEST, "  - {source_type: layer, source_value: api, target_doc_id: new}\n")
        .replace("shop/documents/rules.md", "Three.", "Three, in {{root}}.");
    let server = place.serve(OURS);
    (place, server)
}

fn propose(server: &mut Mcp) -> Vec<String> {
    texts(&server.call("apply_upgrade", json!({}))["proposal_ids"])
}

fn upgrade(server: &mut Mcp) {
    for id in propose(server) {
        server.approve(&id);
    }
}

#[test]
fn an_upgrade_is_merged_with_local_edits_and_then_recorded() {
    let sandbox = Sandbox::new();
    let (place, mut server) = outgrown(&sandbox);
    // The placeholders are those of the first day.
    let before = place.remove("app").replace(RULES, "Code is", "Our code is").tree();
    let report = server.call("check_upgrade", json!({}));
    assert_eq!([&report["from_version"], &report["to_version"]], ["1.9", "1.10"]);
    let steps = ["update_doc", "new_doc", "removed_doc", "new_layer_rule", "new_edge"];
    assert_eq!(column(&report["changes"], "type"), steps);
    assert_eq!(propose(&mut server), propose(&mut server));
    assert!(place.tree() == before);

    upgrade(&mut server);
    assert_eq!(server.text("rules"), "Our code is in app.\n\nTwo.\n\nThree, in app.");
    assert!(place.read(RULES).contains("type: constraint"));
    assert!(place.read(".agent/library/old.md").contains("status: retired"));
    assert_eq!(server.served("api/a"), ["new"]);
    let report = server.call("check_upgrade", json!({}));
    assert!(report["from_version"] == "1.10" && report["has_changes"] == false);
    assert!(propose(&mut server).is_empty());
}

#[test]
fn a_local_edit_wins_where_the_two_clash() {
    let sandbox = Sandbox::new();
    let (place, mut server) = outgrown(&sandbox);
    place.replace(RULES, "Three.", "Mine.").append(".agent/library/old.md", "Still true.\n");
    let changes = server.call("check_upgrade", json!({}))["changes"].take();
    assert_eq!([0, 1, 2].map(|at| &changes[at]["kept_local"]), [true, false, true]);

    upgrade(&mut server);
    assert!(place.read(RULES).ends_with("Mine.\n"));
    assert_eq!(server.text("old"), "Old.\nStill true.");
}

#[test]
fn what_was_deleted_or_rejected_stays_away() {
    let sandbox = Sandbox::new();
    let (place, mut server) = outgrown(&sandbox);
    place.remove(RULES);
    let new = propose(&mut server).remove(0);
    server.reject(&new);

    upgrade(&mut server);
    assert!(!place.exists(RULES) && !place.exists(".agent/library/new.md"));
    assert!(server.pending().is_empty());
}

#[test]
fn a_missing_template_and_a_damaged_record_are_errors() {
    let sandbox = Sandbox::new();
    let (place, mut server) = outgrown(&sandbox);
    admin(&place).fails("check_upgrade", json!({}), "--template-dir");
    place.replace(".agent/template.lock", "\"version\": 1", "\"version\": 2");
    server.fails("apply_upgrade", json!({}), "newer release");
}
