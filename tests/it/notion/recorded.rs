//! Real responses of Notion. They are other projects' recordings, so they are not kept here:
//! `AGENT_CTX_RECORDINGS` names their folder.

use std::{env, fs, path::PathBuf};

use serde_json::{Value, json};

use super::{org::Org, server::Reply, workspace::id};

fn recording(name: &str) -> Value {
    let folder = PathBuf::from(env::var_os("AGENT_CTX_RECORDINGS").expect("the folder is named"));
    serde_json::from_slice(&fs::read(folder.join(format!("{name}.json"))).unwrap()).unwrap()
}

fn list_of(page: &str) -> Value {
    json!({ "results": [recording(page)], "has_more": false })
}

/// An org whose first page of rows is `rows`, with recordings for every other request.
fn serving(rows: Value, fields: &str) -> Org {
    let org = Org::new();
    // The recordings are of several databases, and only that of the schema has a Status.
    let has_status = rows["results"][0]["properties"].get("Status").is_some();
    let fields = if has_status { fields.to_owned() } else { format!("Status: none, {fields}") };
    org.bind(&format!(
        "decision-log: {{database: {}, data_source: Items, fields: {{{fields}}}}}",
        id(1)
    ));
    org.intercept(move |request| {
        let name = match request.target.split('/').nth(2).unwrap() {
            _ if request.body["start_cursor"].is_string() => "query-empty",
            _ if request.is_query() => return Some(Reply::json(&rows)),
            "databases" => "database-two-sources",
            "data_sources" => "data-source-all-properties",
            _ if request.target.contains("/properties/o_yF?") => "property-item-relation",
            _ => return Some(Reply::text(404, &recording("error-404").to_string())),
        };
        Some(Reply::json(&recording(name)))
    });
    org
}

#[test]
#[ignore = "needs the recorded responses"]
fn the_recorded_responses_give_the_values_that_they_hold() {
    let dates = "2024-11-25T14:08:00.000+00:00\n1981-11-23T07:02:00.000+00:00";
    let cases: [(&str, &str, &[&str]); 15] = [
        ("all-properties", "Title", &["Item 2", "Item 1"]),
        ("all-properties", "Text", &["Text 2", "Text 1"]),
        ("all-properties", "Status", &["Not started"; 2]),
        ("all-properties", "Checkbox", &["true", "false"]),
        ("all-properties", "Number", &["2", "1"]),
        ("all-properties", "ID", &["3", "2"]),
        ("all-properties", "Created by", &["Example Bot"; 2]),
        ("all-properties", "Created time", &["2026-06-26T13:45:00.000Z"; 2]),
        ("all-properties", "Formula", &[""; 2]),
        ("has-more-rollups", "Rollup Number", &["72"]),
        ("has-more-rollups", "Rollup Title", &["Item 1\nItem 2"]),
        ("has-more-rollups", "Rollup Date", &["1981-11-23T07:02:00.000+00:00"]),
        ("has-more-rollups", "Rollup Date Array", &[dates]),
        ("people-relation", "People", &["Example Person"]),
        ("empty", "Text", &[]),
    ];
    for (name, property, expected) in cases {
        let org = serving(recording(&format!("query-{name}")), &format!("Decision: {property}"));
        org.mirror();
        assert_eq!(org.decisions("decision"), expected, "{property} in {name}");
    }

    let org = serving(recording("query-dates"), "");
    org.mirror().prints("7 held");
    let held = org.decisions("title || ' ' || date");
    assert!(held.contains(&"next year 2027-06-27T18:01:00.000+01:00".to_owned()), "{held:?}");

    let org = serving(list_of("page-relation-truncated"), "Supersedes: Items Purchased");
    org.mirror();
    assert_eq!(org.decisions("supersedes")[0].lines().count(), 30);

    let org = serving(list_of("page-in-trash"), "");
    org.mirror().prints("1 pulled, 0 held");
    org.bind_fields("");
    org.fails().says("Items: a6b79269").says("People: 38c9ce7b");
    for (status, said) in [(401, "API token is invalid."), (404, "Could not find page")] {
        let reply = Reply::text(status, &recording(&format!("error-{status}")).to_string());
        org.intercept(move |_| Some(reply.clone()));
        org.fails().says(said);
    }
}
