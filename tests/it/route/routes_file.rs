//! `routes.yaml`: zones, and routes for documents that a layer cannot edit.

use serde_json::json;

use super::{ROUTES, ids, route};
use crate::support::{Folder, LAYERED, Sandbox, diagnostics};

/// A place whose org has `money`, which needs `ledger`, and `style`.
fn layered(sandbox: &Sandbox) -> Folder<'_> {
    let money = "---\npaths: [src/**, lib/**]\ntags: [pay]\ndepends_on: [ledger]\n---\nCents.\n";
    sandbox
        .folder("org")
        .write("library/money.md", money)
        .write("library/ledger.md", "Append.\n")
        .write("solutions/billing/library/style.md", "---\npaths: [src/**]\n---\nTabs.\n");
    sandbox.place(LAYERED)
}

#[test]
fn a_route_adds_every_kind_of_edge_and_a_tag_to_another_layers_document() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox);
    let entry = "{doc: style, paths: [web/**], zones: [ui], commands: [review], depends_on: [ledger], tags: [look]}";
    place.write(ROUTES, format!("version: 1\nzones: {{ui: [app/**]}}\nroutes: [{entry}]"));

    for arguments in ["web/a", "app/a", "--command review"] {
        let answer = route(&place, arguments);
        let mut ids = ids(&answer);
        ids.sort_unstable();
        assert_eq!(ids, ["ledger", "style"], "{arguments}");
    }
    assert_eq!(route(&place, "--tag look")["expanded"]["documents"][0]["doc_id"], "style");
}

#[test]
fn a_route_with_only_a_priority_reorders_the_document() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox);
    assert_eq!(ids(&route(&place, "src/a")), ["money", "style", "ledger"]);

    place.write(ROUTES, "routes: [{doc: style, priority: 10}]");
    assert_eq!(ids(&route(&place, "src/a")), ["style", "money", "ledger"]);
}

#[test]
fn suppress_takes_away_what_it_lists_or_else_the_document() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox);
    let suppress = |fields| place.write(ROUTES, format!("routes: [{{{fields}, suppress: true}}]"));

    suppress("doc: money, paths: [src/**]");
    assert_eq!(ids(&route(&place, "src/a")), ["style"]);
    assert_eq!(ids(&route(&place, "lib/a")), ["money", "ledger"]);
    suppress("doc: money, depends_on: [ledger]");
    assert_eq!(ids(&route(&place, "lib/a")), ["money"]);
    suppress("doc: ledger");
    assert_eq!(ids(&route(&place, "lib/a")), ["money"]);
    suppress("doc: money");
    assert_eq!(ids(&route(&place, "src/a lib/a")), ["style"]);
    for fields in ["doc: money", "doc: money, tags: [pay]"] {
        suppress(fields);
        assert_eq!(route(&place, "--tag pay")["expanded"]["documents"], json!([]));
    }
}

#[test]
fn the_higher_layer_has_the_last_word_on_a_route_and_on_a_zone() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox);
    let routes =
        "zones: {ui: [app/**]}\nroutes: [{doc: money, suppress: true}, {doc: style, zones: [ui]}]";
    sandbox.folder("org").write("routes.yaml", routes);
    assert_eq!(ids(&route(&place, "app/a lib/a")), ["style"]);

    place.write(ROUTES, "zones: {ui: [web/**]}\nroutes: [{doc: money, paths: [pay/**]}]");
    assert!(ids(&route(&place, "app/a lib/a")).is_empty());
    assert_eq!(ids(&route(&place, "web/a pay/a")), ["money", "ledger", "style"]);
}

#[test]
fn a_file_is_in_the_narrowest_zone_unless_the_request_names_zones() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let zones = "zones:\n  code: [src/**, '!src/gen/**']\n  api: [src/*/api/**]\n  edge: {paths: [src/*/api/**], priority: 10}\n  domain: src/*/domain/**\n";
    place.write(ROUTES, zones);
    for zone in ["code", "api", "edge", "domain"] {
        place.shelve(zone, &format!("zones: [{zone}]"), "Text.");
    }

    let answer = route(&place, "src/a.rs src/x/api/a.rs src/x/domain/a.rs src/gen/a.rs --explain");
    assert_eq!(ids(&answer), ["code", "domain", "edge"]);
    assert_eq!(answer["debug_info"]["layer_classification"]["src/gen/a.rs"], json!(null));
    let request = json!({ "target_files": ["src/a.rs"], "target_layers": ["api"] });
    assert_eq!(ids(&place.serve("").call("compile_context", request)), ["api"]);
}

#[test]
fn a_mistake_is_an_error_at_its_line() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox);
    for (text, message) in [
        ("routes:\n- {doc: money, path: [a]}", "did you mean `paths`"),
        ("routes:\n- {paths: [a]}", "`doc`"),
        ("routes:\n- {doc: money, paths: ['src/[a']}", "is not a glob"),
        ("routes:\n- {doc: money, priority: high}", "whole number"),
        ("zones:\n  a: [../x]", "points outside the repository"),
        ("\nversion: 2", "version 1 only"),
    ] {
        place.write(ROUTES, text).refuses("route a").says("routes.yaml:2").says(message);
    }
}

#[test]
fn a_build_warns_of_names_that_lead_nowhere() {
    let sandbox = Sandbox::new();
    let place = layered(&sandbox);
    place.write(ROUTES, "routes:\n- {doc: mony, paths: [a]}");
    place.shelve("a", "depends_on: [gone]", "Text.").shelve("b", "zones: [nowhere]", "Text.");

    let mut found = diagnostics(&place.run("build --format json").exits(0));
    found.retain(|line| line.starts_with("dead-route"));
    found.sort();
    let files = ["library/a.md", "library/b.md", "routes.yaml:2"];
    assert_eq!(found, files.map(|file| format!("dead-route .agent/{file}")));
}

#[test]
fn a_route_that_leads_nowhere_or_suppresses_nothing_is_told_of() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("money", "paths: [src/**]", "Cents.");
    for (entry, words) in [
        ("{doc: mony, paths: [a]}", "did you mean `money`?"),
        ("{doc: money, paths: [src/*], suppress: true}", "no path `src/*` -> `money` to suppress"),
    ] {
        place.write(ROUTES, format!("routes: [{entry}]"));
        super::assert_lists(&route(&place, "src/a")["notices"], words);
        place.run("build --strict").exits(1).says("dead-route").says(words);
    }
    place.write(ROUTES, "routes: [{doc: money, suppress: }]").refuses("build").says("suppress");
}
