//! A constraint reaches every file that it is meant for, or the call fails.

use serde_json::json;

use super::{ROUTES, assert_lists, compile, ids, route};
use crate::support::Sandbox;

#[test]
fn a_narrower_zone_replaces_the_guidelines_of_a_wider_one_but_not_its_constraints() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(
        ROUTES,
        "zones: {server: [src/server/**, '!src/server/gen/**'], auth: [src/server/auth/**]}",
    );
    place.shelve("logs", "zones: [server]\ntype: constraint\ndepends_on: [why]", "Log no token.");
    place.shelve("why", "title: Why", "They leak.").shelve("style", "zones: [server]", "Be brief.");
    place.shelve("login", "zones: [auth]", "Hash.");

    let answer = route(&place, "src/server/auth/a.rs --explain");
    assert_eq!(ids(&answer), ["login", "logs", "why"]);
    assert_eq!(super::column(&answer["debug_info"]["near_miss_edges"], "target_doc_id"), ["style"]);
    assert!(ids(&route(&place, "src/server/gen/a.rs")).is_empty());
}

#[test]
fn a_renamed_source_costs_only_its_own_document_unless_that_is_a_constraint() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("api", "paths: [src/**]\nsource: docs/api.md", "").shelve(
        "tabs",
        "paths: [src/**]",
        "Tabs.",
    );
    place.shelve("keys", "paths: [vault/**]\ntype: constraint\nsource: docs/keys.md", "");
    let mut server = place.serve("");

    let answer = compile(&mut server, "src/a");
    assert_eq!(ids(&answer), ["tabs"]);
    assert_lists(&answer["notices"], "`api` is missing, as its source `docs/api.md`");
    server.fails("get_document", json!({ "doc_id": "api" }), "docs/api.md");
    server.fails("compile_context", json!({ "target_files": ["vault/a"] }), "docs/keys.md");

    place.write("docs/api.md", "Pages.\n");
    assert_eq!(ids(&compile(&mut server, "src/a")), ["api", "tabs"]);
}

#[test]
fn a_command_is_no_warning_where_nothing_routes_by_one() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("tabs", "paths: [src/**]", "Tabs.");
    assert_eq!(route(&place, "src/a --command review")["warnings"], json!([]));
    place.shelve("plans", "commands: [plan]", "Plan.");
    assert_lists(&route(&place, "src/a --command review")["warnings"], "unknown command");
}
