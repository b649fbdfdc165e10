//! Which documents come with their text.

use serde_json::{Value, json};

use super::{assert_lists, column};
use crate::support::{LAYERED, Sandbox};

fn request(mut fields: Value) -> Value {
    fields["target_files"] = json!(["src/a"]);
    fields
}

#[test]
fn the_mode_the_size_and_the_command_decide_the_delivery() {
    let sandbox = Sandbox::new();
    let shared = format!("---\npaths: [src/**]\n---\n{}\n", "x".repeat(5000));
    sandbox.folder("org").write("solutions/billing/library/shared.md", shared);
    let place = sandbox.place(LAYERED);
    place
        .shelve("large", "paths: [src/**]", &"x".repeat(4097))
        .shelve("small", "paths: [src/**]", &"é".repeat(2048))
        .shelve("starter", "paths: [src/**]\ntype: template", "Text.");
    let mut server = place.serve_to("claude-code", "");

    for (fields, expected, template) in [
        (json!({}), ["deferred", "inline", "inline"], "omitted"),
        (json!({ "command": "scaffold" }), ["deferred", "inline", "inline"], "inline"),
        (json!({ "content_mode": "always" }), ["inline", "inline", "inline"], "inline"),
        (json!({ "content_mode": "metadata" }), ["deferred", "inline", "deferred"], "omitted"),
    ] {
        let base = &server.call("compile_context", request(fields.clone()))["base"];
        assert_eq!(column(&base["documents"], "doc_id"), ["large", "shared", "small"]);
        assert_eq!(column(&base["documents"], "delivery"), expected, "{fields}");
        assert_eq!(column(&base["templates"], "delivery"), [template], "{fields}");
    }
    let base = &server.call("compile_context", request(json!({})))["base"];
    assert_eq!(base["templates"][0]["omit_reason"], "policy:non_scaffold_command");
    assert_eq!(base["documents"][0]["source_path"], ".agent/library/large.md");
    assert_eq!(base["documents"][0].get("content"), None);
}

#[test]
fn the_budget_goes_by_relevance_then_priority_and_passes_over_what_does_not_fit() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .shelve("a", "paths: [src/**]\npriority: 1", &"x".repeat(60))
        .shelve("b", "paths: [src/**]\npriority: 2", &"x".repeat(40))
        .shelve("c", "paths: [src/**]", &format!("{:.<50}", "tax"))
        .shelve("d", "paths: [src/**]", &"x".repeat(40));

    let fields = json!({ "plan": "tax", "max_inline_bytes": 100, "include_debug": true });
    let answer = place.serve("").call("compile_context", request(fields));
    let deliveries = column(&answer["base"]["documents"], "delivery");
    assert_eq!(deliveries, ["deferred", "inline", "inline", "deferred"]);
    assert_eq!(column(&answer["debug_info"]["budget_dropped"], "doc_id"), ["a", "d"]);
    assert_lists(&answer["notices"], "`max_inline_bytes` counts the texts alone");
}

#[test]
fn texts_that_have_no_file_here_must_fit_a_given_budget_and_the_failure_is_audited() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write("docs/a.md", format!("## One\n\nShort.\n\n## Two\n\n{}\n", "x".repeat(140_000)))
        .shelve("one", "paths: [src/**]\nsource: docs/a.md#One", "")
        .shelve("two", "paths: [src/**]\nsource: docs/a.md#Two", "")
        .shelve("whole", "paths: [src/**]\nsource: docs/a.md", "");
    let mut server = place.serve("");

    let given = request(json!({ "max_inline_bytes": 100_000 }));
    let failure = server.fails("compile_context", given, "raise `max_inline_bytes`");
    assert_eq!(failure["error"], "BUDGET_EXCEEDED_MANDATORY");
    assert_eq!(failure["offending_doc_ids"], json!(["two", "one"]));
    let audit = server.call("get_compile_audit", json!({ "compile_id": failure["compile_id"] }));
    assert_eq!(audit["budget_exceeded"], true);
    place.refuses("route src/a").says("`two`");

    let enough = json!({ "max_inline_bytes": failure["mandatory_bytes"] });
    let answer = server.call("compile_context", request(enough));
    assert_eq!(answer["base"]["documents"][2]["source_path"], "docs/a.md");
}
