//! The four kinds of edge, as front matter declares them.

use serde_json::json;

use super::{ROUTES, assert_lists, column, compile, ids, route};
use crate::support::Sandbox;

#[test]
fn edges_only_add_and_the_narrowest_then_the_lowest_priority_comes_first() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .shelve("all", "paths: ['**']\npriority: 1", "Text.")
        .shelve("rust", "paths: ['src/**/*.rs']", "Text.")
        .shelve("file", "paths: ['**', src/pay/tax.rs]", "Text.")
        .shelve("urgent", "paths: [src/pay/**]\npriority: 50", "Text.")
        .shelve("top", "paths: ['*.rs']", "Text.");
    for id in ["ab", "a1", "a-b", "a_b"] {
        place.shelve(id, "paths: [src/pay/**]", "Text.");
    }

    let answer = route(&place, "src/pay/tax.rs");
    assert_eq!(ids(&answer), ["file", "urgent", "a_b", "a-b", "a1", "ab", "rust", "all"]);
    assert_eq!(answer["warnings"], json!([]));
}

#[test]
fn the_resolution_path_groups_paths_zones_commands_and_dependencies() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(ROUTES, "zones: {api: [src/api/**]}")
        .shelve("a", "commands: review\ndepends_on: [c]", "Text.")
        .shelve("b", "zones: [api]", "Text.")
        .shelve("c", "paths: [src/**]", "Text.");

    let answer = route(&place, "src/api/a.rs --command review");
    let path = &answer["base"]["resolution_path"];
    let types = ["path_requires", "layer_requires", "command_requires", "doc_depends_on"];
    assert_eq!(column(path, "edge_type"), types);
    assert_eq!(column(path, "source_type"), ["path", "layer", "command", "doc"]);
    assert_eq!(column(path, "source_value"), ["src/**", "api", "review", "a"]);
    assert_eq!(column(path, "target_doc_id"), ["c", "b", "a", "c"]);
}

#[test]
fn every_spelling_of_a_path_is_the_same_path() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("a", "paths: [src/café/**]", "Text.");
    let absolute = place.path.join("src/café/a.rs");
    let mut server = place.serve("");

    #[rustfmt::skip]
    let spellings = [
        "./src/café/a.rs", "src\\café\\a.rs", "docs/../src//café/a.rs", "src/café/.env", "src/café/",
        "src/cafe\u{301}/a.rs", " src/café/a.rs\n", absolute.to_str().unwrap(),
    ];
    for file in spellings {
        assert_eq!(ids(&compile(&mut server, file)), ["a"], "{file}");
    }
    assert!(ids(&compile(&mut server, "SRC/café/a.rs")).is_empty());
}

#[test]
fn a_glob_with_an_exclamation_mark_makes_an_exception() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("some", "paths: [src/**, '!src/gen/**']", "Text.");
    place.shelve("rest", "paths: ['!docs/**']", "Text.");

    assert_eq!(ids(&route(&place, "src/a.rs")), ["some", "rest"]);
    assert_eq!(ids(&route(&place, "src/gen/a.rs")), ["rest"]);
    assert!(ids(&route(&place, "docs/a.md")).is_empty());
}

#[test]
fn dependencies_have_no_depth_limit() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("start", "paths: [src/**]\ndepends_on: [step.0]", "Text.");
    for step in 0..40 {
        place.shelve(&format!("step/{step}"), &format!("depends_on: step.{}", step + 1), "Text.");
    }
    place.shelve("step/40", "title: End", "Text.");

    assert_eq!(ids(&route(&place, "src/a.rs")).len(), 42);
}

#[test]
fn a_cycle_is_an_error_that_prints_it() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("a", "depends_on: [b]", "Text.").shelve("b", "depends_on: [c]", "Text.");

    place.shelve("c", "depends_on: [a]", "Text.");
    place.refuses("route x").says("a -> b -> c -> a").says(".agent/library/a.md");
    place.refuses("build").says("a -> b -> c -> a");
    place.shelve("c", "depends_on: [c]", "Text.").refuses("route x").says(": c -> c");
}

#[test]
fn an_uncovered_file_and_an_unknown_command_or_zone_are_reported() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("a", "paths: [src/**]\ncommands: [review]\nzones: [domain]", "Text.");

    let answer = route(&place, "src/a.rs web/b.ts --command Review");
    assert_eq!(ids(&answer), ["a"]);
    assert_lists(&answer["warnings"], "no route covers 1 file: `web/b.ts`");
    assert_lists(&answer["warnings"], "unknown command `Review`: did you mean `review`?");
    let request = json!({ "target_files": [], "target_layers": ["domian"] });
    let answer = place.serve("").call("compile_context", request);
    assert_lists(&answer["warnings"], "unknown zone `domian`: did you mean `domain`?");
    assert_lists(&answer["warnings"], "`src/**` (a). Commands: `review`. Zones: `domain`");
}

#[test]
fn a_place_without_routes_says_how_to_add_one() {
    let sandbox = Sandbox::new();
    assert_lists(&route(&sandbox.place(""), "a")["warnings"], "no document has a route yet");
}

#[test]
fn near_misses_are_only_the_edges_that_one_slip_kept_from_firing() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(ROUTES, "zones: {code: [src/**], pay: [src/billing/**], web: [web/**]}")
        .shelve("typo", "paths: [src/biling/**]", "Text.")
        .shelve("outranked", "zones: [code]", "Text.")
        .shelve("verb", "commands: [reviews]", "Text.")
        .shelve("far", "paths: [docs/**]\nzones: [web]\ncommands: [deploy]", "Text.")
        .shelve("hit", "paths: [src/billing/**]", "Text.");

    let debug = &route(&place, "src/billing/a.rs --command review --explain")["debug_info"];
    assert_eq!(column(&debug["near_miss_edges"], "target_doc_id"), ["typo", "outranked", "verb"]);
    let reasons = ["glob_no_match", "layer_mismatch", "command_mismatch"];
    assert_eq!(column(&debug["near_miss_edges"], "reason"), reasons);
    assert_eq!(debug["layer_classification"], json!({ "src/billing/a.rs": "pay" }));
    assert_eq!(route(&place, "src/billing/a.rs").get("debug_info"), None);
}
