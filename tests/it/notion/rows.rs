//! Which rows reach the mirror, and what their properties become.

use serde_json::{Value, json};

use super::{
    org::{Org, rules},
    server::Reply,
    workspace::{KNOWLEDGE, State, id, property, relation, select, text},
};

fn formula(kind: &str, payload: impl Into<Value>) -> Value {
    property("formula", property(kind, payload))
}

fn rollup(elements: &[Value]) -> Value {
    property("rollup", property("array", elements.to_vec()))
}

/// Gives each value to a decision of its own, and compares what the mirror holds for the field.
#[track_caller]
fn assert_reads(org: &Org, field: &str, cases: &[(Value, &str)]) {
    for (number, (value, _)) in (1..).zip(cases) {
        org.notion().decide(number, "Rule").set(field, value.clone());
    }
    org.mirror();
    let expected: Vec<_> = cases.iter().map(|case| case.1).collect();
    assert_eq!(org.decisions(&field.to_lowercase()), expected);
}

#[test]
fn every_type_of_property_gives_its_text() {
    let runs = json!([{ "plain_text": "Use " }, { "type": "equation", "plain_text": "x" }]);
    let files = json!([
        { "name": "a", "external": { "url": "https://example.com/a" } },
        { "name": "b.pdf", "file": { "url": "https://example.com/signed" } },
    ]);
    let (range, time) =
        (json!({ "start": "2026-06-01", "end": "2026-06-09" }), "2026-06-01T10:00Z");
    let cases = [
        (property("rich_text", runs), "Use x"),
        (select("One"), "One"),
        (property("select", Value::Null), ""),
        (property("status", json!({ "name": "Done" })), "Done"),
        (property("multi_select", json!([{ "name": "a" }, { "name": "b" }])), "a\nb"),
        (property("date", range.clone()), "2026-06-01"),
        (relation([9]), &id(9)),
        (property("people", json!([{ "id": "u1", "name": "Ada" }, { "id": "u2" }])), "Ada\nu2"),
        (property("url", "https://example.com"), "https://example.com"),
        (property("email", "a@example.com"), "a@example.com"),
        (property("phone_number", "+1 555"), "+1 555"),
        (property("checkbox", true), "true"),
        (property("number", 1.5), "1.5"),
        (formula("string", "made"), "made"),
        (formula("string", Value::Null), ""),
        (formula("number", 3), "3"),
        (formula("date", range), "2026-06-01"),
        (property("rollup", property("number", 72)), "72"),
        (rollup(&[text("a"), select("b")]), "a\nb"),
        (property("unique_id", json!({ "prefix": "DEC", "number": 42 })), "DEC-42"),
        (property("unique_id", json!({ "prefix": null, "number": 42 })), "42"),
        (property("created_time", time), time),
        (property("last_edited_time", time), time),
        (property("created_by", json!({ "id": "u1", "name": "Ada" })), "Ada"),
        (property("last_edited_by", json!({ "id": "u2" })), "u2"),
        (property("files", files), "https://example.com/a\nb.pdf"),
        (property("place", json!({ "name": "Oslo" })), "Oslo"),
        (property("verification", json!({ "state": "verified" })), "verified"),
        (property("button", json!({})), ""),
        (property("not_invented_yet", json!({ "a": [1] })), ""),
    ];
    assert_reads(&Org::new(), "Decision", &cases);
}

#[test]
fn a_status_may_be_a_checkbox_or_a_formula_that_is_true_or_false() {
    let cases = [
        (property("checkbox", true), "Active"),
        (property("checkbox", false), "Inactive"),
        (formula("boolean", true), "Active"),
        (formula("boolean", false), "Inactive"),
    ];
    assert_reads(&Org::new(), "Status", &cases);
}

#[test]
fn a_scope_that_is_a_relation_gives_titles_and_each_page_is_fetched_once() {
    let org = Org::new();
    org.notion().add(KNOWLEDGE, 50, "billing");
    let cases = [(relation([50]), "billing"), (rollup(&[relation([50])]), "billing")];
    assert_reads(&org, "Scope", &cases);
    let log = org.server.take_log();
    assert_eq!(log.iter().filter(|request| request.target.ends_with(&id(50))).count(), 1);
}

#[test]
fn a_mention_or_a_link_to_a_page_refers_to_that_record() {
    let mention = json!([{ "plain_text": "Old", "mention": { "page": { "id": id(7) } } }]);
    let link = format!("https://www.notion.so/Old-{}", id(8).replace('-', ""));
    let cases = [
        (property("rich_text", mention), &*id(7)),
        (property("url", link), &id(8)),
        (text("DEC-1, DEC-2"), "DEC-1\nDEC-2"),
    ];
    assert_reads(&Org::new(), "Supersedes", &cases);
}

#[test]
fn a_value_that_notion_did_not_compute_is_warned_of_once() {
    let org = Org::with_rules(2);
    for number in [1, 2] {
        org.notion().page(number).set("Topic", formula("unsupported", json!({})));
    }
    let run = org.mirror();
    assert_eq!(run.stderr.matches("did not compute the field Topic").count(), 1, "{run}");
}

#[test]
fn a_relation_is_read_past_25_and_past_100_but_a_whole_one_costs_no_request() {
    let org = Org::with_rules(2);
    org.notion().page(1).set("Supersedes", relation(100..230));
    org.notion().page(2).set("Supersedes", relation(300..325));
    org.mirror();
    let ids = [100..230, 300..325].map(|pages| pages.map(id).collect::<Vec<_>>().join("\n"));
    assert_eq!(org.decisions("supersedes"), ids);
    let log = org.server.take_log();
    assert_eq!(log.iter().filter(|request| request.target.contains("/properties/")).count(), 2);
}

#[test]
fn people_and_mentions_that_are_cut_without_a_sign_are_read_whole() {
    let names: Vec<_> = (0..30).map(|number| format!("P{number}")).collect();
    let people: Value = names.iter().map(|name| json!({ "name": name })).collect();
    let runs: Value =
        names.iter().map(|name| json!({ "type": "mention", "plain_text": name })).collect();
    let cases = [
        (property("people", people), &*names.join("\n")),
        (property("rich_text", runs), &names.concat()),
    ];
    assert_reads(&Org::new(), "Rationale", &cases);
}

#[test]
fn short_pages_are_followed_to_the_last_cursor() {
    let org = Org::with_rules(7);
    org.notion().page_size = 3;
    org.mirror().prints("7 pulled, 7 held");
    assert_eq!((org.titles(), org.queries().len()), (rules(7), 3));
}

#[test]
fn rows_past_the_cap_are_read_once_each_even_when_it_falls_among_ties() {
    let org = Org::with_rules(23);
    let mut notion = org.notion();
    (notion.page_size, notion.cap) = (2, 5);
    for number in 5..=7 {
        notion.page(number).created = notion.page(4).created;
    }
    drop(notion);
    org.mirror();
    assert_eq!(org.titles(), rules(23));
}

#[test]
fn changes_past_the_cap_are_read_without_the_unchanged_rows_between_them() {
    let org = Org::mirrored(12);
    org.notion().cap = 3;
    for number in 1..=12 {
        org.notion().page(number).set("Status", select("Draft"));
        if number % 2 == 0 {
            org.notion().page(number).touch();
        }
    }
    org.mirror();
    assert_eq!(org.decisions("status"), ["Active", "Draft"].repeat(6));
}

#[test]
fn more_ties_than_the_cap_fail_rather_than_lose_rows() {
    let org = Org::mirrored(6);
    org.notion().cap = 4;
    org.notion().pages.values_mut().for_each(|page| page.created = 0);
    org.fails().says("created in one minute");
}

#[test]
fn a_refused_cursor_starts_the_query_over_but_not_for_ever() {
    let (org, refusal) = (Org::with_rules(5), Reply::error(400, "The start_cursor is invalid."));
    org.notion().page_size = 2;
    org.answer_queries(|number| number == 2, refusal.clone());
    org.mirror();
    assert_eq!(org.titles(), rules(5));
    assert!(org.queries()[2].get("start_cursor").is_none());

    org.answer_queries(|number| number % 2 == 0, refusal);
    org.fails().says("start_cursor");
    assert_eq!(org.queries().len(), 8);
}

#[test]
fn a_partial_row_is_fetched_and_left_out_if_it_has_gone() {
    let org = Org::with_rules(3);
    for number in [2, 3] {
        org.notion().page(number).state = State::Partial;
    }
    org.intercept(|request| request.target.ends_with(&id(3)).then(|| Reply::error(404, "Gone.")));
    org.mirror();
    assert_eq!(org.titles(), rules(2));
}

#[test]
fn a_row_that_stays_partial_fails_rather_than_blank_the_record() {
    let org = Org::mirrored(1);
    org.notion().page(1).state = State::Partial;
    let partial = Reply::json(&json!({ "object": "page", "id": id(1) }));
    org.intercept(move |request| request.target.ends_with(&id(1)).then(|| partial.clone()));
    org.fails().says(&id(1));
}

#[test]
fn a_data_source_among_the_rows_of_a_wiki_is_no_record() {
    let org = Org::mirrored(1);
    let results = json!([{ "object": "data_source", "id": id(9), "properties": {} }]);
    org.answer_queries(|_| true, Reply::json(&json!({ "results": results, "has_more": false })));
    org.mirror();
    assert_eq!(org.titles(), rules(1));
}

#[test]
fn an_archived_row_is_kept_and_a_trashed_one_is_not() {
    let org = Org::with_rules(4);
    for (number, state) in [(2, State::Archived), (3, State::Trashed), (4, State::JustTrashed)] {
        org.notion().page(number).state = state;
    }
    org.mirror().omits("archived");
    assert_eq!(org.titles(), rules(2));
}

#[test]
fn a_notion_that_cannot_list_archived_rows_is_warned_of_and_not_asked_at_each_sync() {
    let org = Org::with_rules(2);
    org.notion().page(2).state = State::Archived;
    org.notion().knows_archive_status = false;
    org.mirror().says("archived rows");
    assert_eq!((org.titles(), org.queries().len()), (rules(1), 2));
    org.mirror();
    assert_eq!(org.queries().len(), 1);

    org.notion().knows_archive_status = true;
    org.run("mirror --full").exits(0);
    assert_eq!(org.titles(), rules(2));
}
