//! Documents that a tag adds, and how a plan scores them.

use serde_json::json;

use super::{assert_lists, column, ids, route};
use crate::support::Sandbox;

#[test]
fn a_tag_adds_documents_that_are_not_in_the_base_and_none_of_their_dependencies() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .shelve("routed", "paths: [src/**]\ntags: [pay]", "Text.")
        .shelve("tagged", "tags: [pay, tax]\ndepends_on: [needed]", "Text.")
        .shelve("needed", "title: Needed", "Text.");
    let mut server = place.serve("");
    let mut ask = |tags| {
        server.call("compile_context", json!({ "target_files": ["src/a"], "intent_tags": tags }))
    };

    let answer = ask(json!([" tax ", "pay", "pay", "Pay"]));
    assert_eq!(ids(&answer), ["routed"]);
    assert_eq!(column(&answer["expanded"]["documents"], "doc_id"), ["tagged"]);
    assert_eq!(answer["expanded"]["reasoning"], "tagged: pay, tax");
    assert_eq!(answer["expanded"]["confidence"], 1);
    assert_eq!(answer["warnings"], json!(["unknown tag `Pay`: did you mean `pay`?"]));
    assert_eq!(ask(json!(["other"]))["expanded"]["documents"], json!([]));
    assert_eq!(ask(json!([])).get("expanded"), None);
    assert_eq!(server.call("get_known_tags", json!({}))["tags"], json!(["pay", "tax"]));
}

#[test]
fn relevance_is_the_share_of_the_plans_words_and_never_changes_the_order() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("a", "paths: [src/**]", "Nothing of the kind.");
    place.shelve("b", "paths: [src/**]\ntitle: The API", "Retries follow a policy.");

    let plan = "Change the retry_policy of the api";
    let request = json!({ "target_files": ["src/a"], "plan": plan });
    let answer = place.serve("").call("compile_context", request);
    let documents = &answer["base"]["documents"];
    assert_eq!([&documents[0]["relevance"], &documents[1]["relevance"]], [0.0, 0.75]);
    for arguments in ["src/a", "src/a --plan the"] {
        assert_eq!(route(&place, arguments)["base"]["documents"][0].get("relevance"), None);
    }
}

#[test]
fn min_relevance_keeps_constraints_frees_its_bytes_and_leaves_the_audit_whole() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.shelve("law", "paths: [src/**]\ntype: constraint", "Never.");
    place.shelve("aside", "paths: [src/**]", "Other.").shelve("match", "paths: [src/**]", "Taxes.");
    let mut server = place.serve("");

    let request = json!({ "target_files": ["src/a"], "plan": "tax", "min_relevance": 0.5, "max_inline_bytes": 12 });
    let answer = server.call("compile_context", request);
    assert_eq!(column(&answer["base"]["documents"], "content"), ["Never.", "Taxes."]);
    assert_lists(&answer["notices"], "`min_relevance` left out 1 document");
    let audit = server.call("get_compile_audit", json!({ "compile_id": answer["compile_id"] }));
    assert_eq!(audit["base_doc_ids"], json!(["law", "match", "aside"]));
}
