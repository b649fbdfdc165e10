//! From a binding to a data source and its properties.

use super::{
    org::{Org, rules},
    workspace::{DECISIONS, id, select, source_of, text},
};

#[test]
fn a_database_is_found_by_any_id_or_link_that_people_paste() {
    let org = Org::with_rules(1);
    let (hex, view) = (id(DECISIONS).replace('-', ""), "f".repeat(32));
    let source = id(source_of(DECISIONS));
    for address in [
        format!("database: '{}'", hex.to_uppercase()),
        format!("database: 'https://www.notion.so/acme/Log-{hex}?v={view}&p={view}'"),
        format!("database: 'https://app.notion.com/p/{hex}'"),
        format!("database: {source}"),
        format!("database: 'collection://{source}'"),
        format!("data_source: {source}"),
    ] {
        org.sandbox.folder("state").remove("");
        org.bind(&format!("decision-log: {{{address}}}"));
        org.mirror();
        assert_eq!(org.titles(), rules(1), "{address}");
    }
}

#[test]
fn several_data_sources_are_listed_until_the_binding_chooses_one() {
    let (org, drafts) = (Org::with_rules(1), DECISIONS + 2);
    org.notion().databases.get_mut(&DECISIONS).unwrap().push(("Drafts", drafts));
    org.notion().decide(2, "Draft").source = drafts;
    org.fails().says("several data sources").says(&format!("Drafts: {}", id(drafts)));

    let choose = |source: &str| {
        org.bind(&format!("decision-log: {{database: {}, data_source: {source}}}", id(DECISIONS)));
    };
    choose("Other");
    org.fails().says("no single data source `Other`").says("Main");
    choose("drafts");
    org.mirror();
    assert_eq!(org.titles(), ["Draft"]);
    choose(&id(source_of(DECISIONS)));
    org.mirror();
    assert_eq!(org.titles(), ["Rule 1"]);
}

#[test]
fn a_page_a_linked_view_and_an_unshared_database_each_get_their_own_advice() {
    let org = Org::with_rules(1);
    org.notion().databases.insert(7, Vec::new());
    for (number, advice) in [(1, "not of a page"), (7, "linked view"), (8, "share the database")] {
        org.bind(&format!("decision-log: {{database: {}}}", id(number)));
        org.fails().says("decision-log").says(advice);
    }
}

#[test]
fn an_alias_wins_over_our_name_which_is_found_in_any_spelling() {
    let org = Org::new();
    org.notion()
        .decide(1, "Rule")
        .set("Topic", text("ours"))
        .set("Subject", text("theirs"))
        .set("encoded in", text("rules.md"));
    org.bind_fields("Topic: Subject");
    org.mirror();
    assert_eq!(org.decisions("topic"), ["theirs"]);
    assert_eq!(org.decisions("encoded_in"), ["rules.md"]);
}

#[test]
fn a_renamed_property_is_followed_until_a_full_pass_asks_for_an_alias() {
    let org = Org::mirrored(1);
    org.notion().renamed.insert("Status", "Stage");
    org.notion().page(1).set("Status", select("Superseded")).touch();
    org.mirror().prints("changes only");
    assert_eq!(org.decisions("status"), ["Superseded"]);

    org.fails().says("no property `Status`");
    org.bind_fields("Status: Stage");
    org.mirror().omits("no property");
    assert_eq!(org.decisions("status"), ["Superseded"]);
}

#[test]
fn a_bound_field_that_the_database_lacks_shows_in_the_audit_after_later_syncs_too() {
    let org = Org::with_rules(1);
    org.notion().page(1).set("Subjects", text("money")).set("Scope", select("billing"));
    org.bind_fields("Topic: Subject");
    org.mirror().says("no property `Subject`").says("Subjects");
    org.mirror();
    org.run("audit").exits(0).prints("the backend has no Topic");

    org.bind_fields("Topic: Subjects");
    org.mirror();
    org.run("audit").exits(0).omits("has no Topic");
}

#[test]
fn a_property_that_is_deleted_is_recorded_as_soon_as_an_edited_row_lacks_it() {
    let org = Org::with_rules(2);
    org.notion().page(1).set("Topic", text("money"));
    org.mirror();
    org.notion().delete_property("Topic");
    org.notion().page(2).touch();
    org.mirror();
    org.run("audit").prints("the backend has no Topic");
    assert_eq!(org.decisions("topic"), ["", ""]);
}

#[test]
fn a_property_that_is_added_is_read_for_every_row_as_soon_as_an_edited_row_has_it() {
    let org = Org::mirrored(2);
    org.notion().page(1).set("Topic", text("money"));
    org.notion().page(2).set("Topic", text("time")).touch();
    org.mirror();
    assert_eq!(org.decisions("topic"), ["money", "time"]);
    org.run("audit").exits(0).omits("has no Topic");
}
