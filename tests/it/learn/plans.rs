//! Import analysis, and what becomes of a plan.

use serde_json::{Value, json};

use super::{admin, place, with};
use crate::{
    route::{assert_lists, column},
    support::Sandbox,
};

const GUIDE: &str = "# Guide\n\n## Tax rules\n\nCode in `src/tax/vat.rs` must not round. See the template.\n\n```md\n## Not a heading\n```\n\n## Handler template\n\nCopy src/pay/.\n";

#[test]
fn a_text_is_split_at_its_headings_and_nothing_is_kept() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let plan = server.call("analyze_doc", json!({ "content": GUIDE }));
    let units = &plan["suggested_units"];
    assert_eq!(column(units, "doc_id"), ["tax-rules-0", "handler-template-1"]);
    assert_eq!(column(units, "kind"), ["constraint", "template"]);
    assert_eq!(units[0]["tags"], json!(["rules", "tax"]));
    assert_eq!(column(&units[0]["edge_hints"], "source_value"), ["src/tax/**"]);
    assert_eq!(plan["coverage_delta"]["summary"], "1 of 2 globs have no route yet");
    assert_eq!(plan["overlap_warnings"], json!([]));
    assert_eq!(server.call("list_observations", json!({}))["total"], 0);

    let plan =
        server.call("analyze_doc", json!({ "content": format!("# 税\n{}", "x ".repeat(3000)) }));
    assert_eq!(plan["suggested_units"][0]["diagnostics"][0]["code"], "oversize_unit");
    server.fails("analyze_doc", json!({ "content": " \n" }), "blank");
    server.fails("analyze_doc", json!({ "content": "## A\nB.\n".repeat(1001) }), "over 1000");
    let reference = json!({ "asset_path": "../a.md", "anchor_type": "file" });
    server.fails("analyze_doc", json!({ "content": "A.", "source_refs": [reference] }), "inside");
}

#[test]
fn the_sections_of_a_file_stay_live_unless_the_plan_rewords_them() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(place.write("docs/guide.md", GUIDE.replace('\n', "\r\n")));
    let mut plan = server.call("analyze_doc", json!({ "file_path": "docs/guide.md" }));
    assert_eq!(column(&plan["suggested_units"], "reconcile_mode"), ["anchor-sync"; 2]);
    plan["suggested_units"][0]["doc_id"] = json!("tax");
    plan["suggested_units"][1]["content_slice"] = json!("Reworded.");
    let reply = server.call("execute_import_plan", json!({ "import_plan": plan }));
    server.call("approve_proposal_bundle", json!({ "bundle_id": reply["bundle_id"] }));

    place.replace("docs/guide.md", "round", "truncate").replace("docs/guide.md", "Copy", "Move");
    assert!(server.text("tax").as_str().unwrap().contains("must not truncate"));
    assert_eq!(server.text("handler-template-1"), "Reworded.");
    assert_eq!(server.served("src/tax/a.rs"), ["tax"]);
}

#[test]
fn a_batch_reports_overlap_only_between_texts_that_say_the_same() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let items = [
        ("a", "# Money\nAlways count in cents."),
        ("b", "# Money\nCount in cents, always."),
        ("c", "# Logs\nAll of the services write their lines in JSON."),
    ];
    let items = items.map(|(label, text)| json!({ "source_label": label, "content": text }));
    let batch = server.call("analyze_import_batch", json!({ "items": items }));
    let overlap = batch["cross_doc_overlap"].as_array().unwrap();
    assert_eq!(overlap.len(), 1);
    assert_eq!(overlap[0]["source_labels"], json!(["a", "b"]));
    assert_eq!(column(&batch["plans"][0]["overlap_warnings"], "existing_doc_id"), ["money"]);

    let reply = server.call("execute_import_plan", json!({ "batch_plan": batch }));
    let applied =
        server.call("approve_proposal_bundle", json!({ "bundle_id": reply["bundle_id"] }));
    let files =
        ["logs-0-b2", "money-0-b0", "money-0-b1"].map(|id| format!(".agent/library/{id}.md"));
    assert_eq!(applied["files"], json!(files));
    server.fails("analyze_import_batch", json!({ "items": [] }), "is empty");
}

#[test]
fn a_plan_with_one_fault_leaves_no_trace() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let plan = server.call("analyze_doc", json!({ "content": GUIDE }));
    let needed_by = |id| json!({ "edge_hints": [{ "source_type": "doc", "source_value": id }] });
    for (fields, why) in [
        (json!({ "doc_id": "tax-rules-0" }), "twice"),
        (json!({ "doc_id": "../a" }), "cannot be an id"),
        (json!({ "kind": "poem" }), "suggested_units.1.kind"),
        (json!({ "content_slice": "" }), "no `content`"),
        (needed_by("absent"), "no document `absent`"),
        (needed_by("handler-template-1"), "depend on each other"),
    ] {
        let mut plan = plan.clone();
        plan["suggested_units"][1] = with(plan["suggested_units"][1].take(), fields);
        server.fails("execute_import_plan", json!({ "import_plan": plan }), why);
    }
    server.fails("execute_import_plan", json!({}), "exactly one");
    server.fails("execute_import_plan", json!({ "batch_plan": { "plans": [] } }), "no plans");
    assert!(server.pending().is_empty());
    assert_eq!(server.call("list_observations", json!({}))["total"], 0);
}

#[test]
fn a_plan_is_not_proposed_twice() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let mut server = admin(&place);
    let plan = server.call("analyze_doc", json!({ "content": GUIDE }));
    let named = |bundle: &str| json!({ "import_plan": plan, "bundle_id": bundle });
    server.call("execute_import_plan", named("b"));
    server.fails("execute_import_plan", named("b"), "exists");
    server.fails("execute_import_plan", named("c"), "in a pending proposal");

    place.run("proposals reject b").exits(0);
    let reply = server.call("execute_import_plan", named("c"));
    assert_eq!(reply["proposal_ids"], Value::Array(Vec::new()));
    assert_eq!(reply["skipped_duplicate_count"], 2);
    assert_lists(&reply["warnings"], "was rejected");
}
