//! Each kind of observation, and what makes one valid.

use serde_json::{Value, json};

use super::{admin, edge, observation, place, rewrite, with};
use crate::{
    route::{column, compile},
    support::Sandbox,
};

/// A valid payload of each kind, with nothing but its required fields.
fn samples() -> [(&'static str, Value); 7] {
    let metrics = json!({ "exposure_count": 1, "content_gap_count": 1, "distinct_clusters": 1, "cohort_gap_rate": 0.5 });
    [
        ("compile_miss", json!({ "target_files": ["a/b.rs"], "review_comment": "Missed." })),
        ("review_correction", json!({ "file_path": "a/b.rs", "correction": "Use cents." })),
        ("pr_merged", json!({ "pr_id": "7", "summary": "Tax", "files_changed": ["a/b.rs"] })),
        ("manual_note", json!({ "content": "A note." })),
        (
            "document_import",
            json!({ "doc_id": "a", "title": "A", "kind": "pattern", "content": "A." }),
        ),
        (
            "doc_gap_detected",
            json!({ "gap_kind": "content_gap", "scope_patterns": [], "evidence_observation_ids": [], "evidence_compile_ids": [], "metrics": metrics, "suggested_next_action": "review_doc", "algorithm_version": "1" }),
        ),
        (
            "staleness_detected",
            json!({ "doc_id": "money", "level": 1, "kind": "old", "detail": "Old.", "algorithm_version": "1" }),
        ),
    ]
}

fn related(answer: &Value) -> Value {
    json!({ "related_compile_id": answer["compile_id"], "related_snapshot_id": answer["snapshot_id"] })
}

#[test]
fn an_agent_may_report_each_kind_and_that_changes_nothing() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox);
    let (before, mut agent) = (place.tree(), place.serve(""));
    let related = related(&compile(&mut agent, "a/b.rs"));
    for (kind, payload) in samples() {
        agent.call("observe", with(observation(kind, payload), related.clone()));
    }

    let mut server = admin(&place);
    let list = server.call("list_observations", json!({ "outcome": "pending" }));
    let newest_first: Vec<_> = samples().into_iter().rev().map(|(kind, _)| kind).collect();
    assert_eq!(column(&list["observations"], "event_type"), newest_first);
    assert_eq!(list["observations"][6]["review_comment"], "Missed.");
    assert!(server.pending().is_empty() && place.tree() == before);

    let page = server.call("list_observations", json!({ "limit": 1, "offset": 3 }));
    assert_eq!(page["total"], 7);
    assert_eq!(column(&page["observations"], "event_type"), ["manual_note"]);
    assert_eq!(server.call("list_observations", json!({ "event_type": "pr_merged" }))["total"], 1);
    server.fails("list_observations", json!({ "limit": 101 }), "from 1 to 100");
}

#[test]
fn a_missing_an_empty_and_an_unknown_field_are_each_named() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    for (kind, payload) in samples() {
        for (key, value) in payload.as_object().unwrap() {
            let spoiled = [Value::Null].into_iter().chain(value.is_string().then(|| json!("")));
            for value in spoiled {
                let payload = with(payload.clone(), json!({ key: value }));
                let named = if key == "doc_id" { "id" } else { key };
                server.fails("observe", observation(kind, payload), named);
            }
        }
        let unknown = with(payload, json!({ "colour": "red" }));
        server.fails("observe", observation(kind, unknown), "`colour`");
    }
    server.fails("observe", observation("compile_mis", json!({})), "did you mean `compile_miss`");
    assert_eq!(server.call("list_observations", json!({}))["total"], 0);
}

#[test]
fn a_wrong_value_is_refused_and_not_kept() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let hint = |hint: Value| json!({ "edge_hints": [hint] });
    let outside = "not a path inside the place";
    #[rustfmt::skip]
    let cases = [
        ("compile_miss", json!({ "target_files": [] }), "is empty"),
        ("compile_miss", json!({ "target_files": ["../a"] }), outside),
        ("review_correction", json!({ "file_path": "../a" }), outside),
        ("review_correction", json!({ "target_doc_id": "money" }), "go together"),
        ("review_correction", json!({ "target_doc_id": "money", "proposed_content": " \n" }), "blank"),
        ("pr_merged", json!({ "files_changed": ["/elsewhere/a"] }), outside),
        ("pr_merged", json!({ "pr_id": 7 }), "put it in quotes"),
        ("manual_note", json!({ "content": "x".repeat(3 << 20) }), "2 MiB"),
        ("manual_note", json!({ "proposed_content": "A." }), "go together"),
        ("manual_note", json!({ "new_doc_hint": { "doc_id": "../a", "title": "A", "kind": "pattern" } }), "cannot be an id"),
        ("manual_note", json!({ "new_doc_hint": { "doc_id": "a", "title": "A", "kind": "poem" } }), "`poem`"),
        ("manual_note", json!({ "proposal": edge("path", "../**", "money") }), "not a glob"),
        ("manual_note", json!({ "proposal": rewrite("money", "") }), "blank"),
        ("manual_note", json!({ "proposal": with(rewrite("money", "A."), json!({ "source_path": "../a" })) }), outside),
        ("manual_note", json!({ "proposal": edge("path", "a/**", "money"), "target_doc_id": "money", "proposed_content": "A." }), "exclude each other"),
        ("document_import", json!({ "source_path": "../a.md" }), outside),
        ("document_import", json!({ "tags": [" "] }), "blank"),
        ("document_import", json!({ "source_refs": [{ "asset_path": "a.md", "anchor_type": "lines" }] }), "anchor_value"),
        ("document_import", hint(json!({ "source_type": "path", "source_value": "a/**", "edge_type": "layer_requires" })), "write `path_requires`"),
        ("document_import", hint(json!({ "source_type": "path", "source_value": "a/[" })), "not a glob"),
        ("doc_gap_detected", json!({ "metrics": { "exposure_count": "many" } }), "metrics.exposure_count"),
        ("staleness_detected", json!({ "level": 4 }), "1, 2 or 3"),
        ("staleness_detected", json!({ "paths": ["../a"] }), outside),
    ];
    for (kind, fields, why) in cases {
        let (_, payload) = samples().into_iter().find(|(other, _)| *other == kind).unwrap();
        server.fails("observe", observation(kind, with(payload, fields)), why);
    }
    assert_eq!(server.call("list_observations", json!({}))["total"], 0);
}

#[test]
fn a_miss_names_a_compile_that_took_place() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let [(kind, payload), ..] = samples();
    let miss = observation(kind, payload);
    server.fails("observe", miss.clone(), "needs `related_compile_id`");

    let miss = with(miss, related(&compile(&mut server, "a/b.rs")));
    let with = |fields| with(miss.clone(), fields);
    server.fails("observe", with(json!({ "related_compile_id": "0" })), "there is no compile");
    server.fails("observe", with(json!({ "related_snapshot_id": "0" })), "not that of the compile");
}

#[test]
fn null_counts_as_absent_at_any_depth() {
    let sandbox = Sandbox::new();
    let mut server = admin(&place(&sandbox));
    let hint = json!({ "source_type": "path", "source_value": "a/**", "priority": null });
    let import = json!({ "doc_id": "a", "title": "A", "kind": "pattern", "content": "A.", "tags": null, "edge_hints": [hint] });
    server.observe("document_import", import);
    assert_eq!(server.proposed(), ["add the document `a`", "add the route path `a/**` -> `a`"]);
}
