//! A scope or a status that cannot be read stops the sync, as it would put a row in force everywhere.

use serde_json::json;

use super::{
    org::Org,
    server::Reply,
    workspace::{DECISIONS, id, property, relation, select, source_of},
};

fn scoped() -> Org {
    let org = Org::with_rules(1);
    org.notion().page(1).set("Scope", select("search"));
    org.mirror();
    org
}

#[test]
fn a_renamed_or_lost_scope_stops_the_sync_until_the_binding_says_what_holds() {
    let org = scoped();
    org.notion().renamed.insert("Scope", "Area");
    org.fails().says("the Scope of `decision-log` cannot be read");
    org.bind_fields("Scope: Area");
    org.mirror();
    assert_eq!(org.decisions("scope"), ["search"]);

    org.notion().delete_property("Scope");
    org.notion().page(1).touch();
    org.run("mirror").exits(2).says("no property `Area`");
    org.bind_fields("Scope: none");
    org.mirror().omits("warning");
    assert_eq!(org.decisions("scope"), [""]);
}

#[test]
fn a_first_sync_tells_a_renamed_property_by_its_name_or_its_values() {
    for (name, value) in [("Scopes", "search"), ("Team", "Billing")] {
        let org = Org::with_rules(1);
        org.notion().page(1).set(name, select(value));
        org.run("mirror").exits(2).says("no property `Scope`").says(name);
    }
    let org = Org::new();
    org.notion().add(DECISIONS, 1, "Rule").set("Stage", select("Rejected"));
    org.run("mirror").exits(2).says("no property `Status`").says("Stage");
}

#[test]
fn a_scope_whose_page_or_value_is_withheld_stops_the_sync() {
    let uncomputed = property("formula", property("unsupported", json!({})));
    for (value, why) in [(relation([51]), "not shared"), (uncomputed, "did not compute")] {
        let org = scoped();
        org.notion().page(1).set("Scope", value);
        org.fails().says(why);
    }
}

#[test]
fn an_empty_relation_is_general_only_if_its_database_is_shared() {
    let org = scoped();
    org.notion().page(1).set("Scope", relation([]));
    for (target, is_shared) in [(0x77, false), (source_of(super::workspace::KNOWLEDGE), true)] {
        let scope = json!({ "id": "%3F53636f7065", "type": "relation", "relation": { "data_source_id": id(target) } });
        let schema =
            json!({ "properties": { "Scope": scope, "Status": { "id": "s", "type": "select" } } });
        org.intercept(move |request| {
            request.target.ends_with(&id(source_of(DECISIONS))).then(|| Reply::json(&schema))
        });
        if is_shared {
            org.run("mirror --full").exits(0);
        } else {
            org.fails().says("a database that is not shared");
        }
    }
}

#[test]
fn usual_statuses_are_in_force_and_any_other_must_be_mapped() {
    let org = Org::with_rules(5);
    for (number, status) in
        (1..).zip(["Approved", "Implemented", "Decided", "✅ Done", "Not started"])
    {
        org.notion().page(number).set("Status", select(status));
    }
    org.mirror();
    assert_eq!(org.decisions("in_force || ''"), ["1", "1", "1", "1", "0"]);

    org.notion().page(5).set("Status", select("Shipped"));
    org.fails().says("unknown-status").says("Shipped");
    org.bind(&format!(
        "decision-log: {{database: {}, statuses: {{shipped: accepted}}}}",
        id(DECISIONS)
    ));
    org.mirror();
    assert_eq!(org.decisions("in_force || ''"), ["1"; 5]);
}

#[test]
fn an_org_with_several_solutions_must_say_that_its_decisions_have_no_scope() {
    let org = Org::with_rules(1);
    org.sandbox.folder("org").write("solutions/payroll/pay.md", "Pay.\n");
    org.run("mirror").exits(2).says("`Scope: none`");
    org.bind_fields("Scope: none");
    org.mirror();
}
