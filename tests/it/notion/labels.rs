//! The Classification and Trust of rows in Notion.

use serde_json::json;

use super::{
    org::Org,
    workspace::{property, select, text},
};

const MANIFEST: &str = ".agent/manifest.yaml";

#[test]
fn the_strictest_value_counts_and_one_that_cannot_be_read_closes_the_row() {
    let org = Org::with_rules(7);
    let both = property("multi_select", json!([{ "name": "Restricted" }, { "name": "Public" }]));
    for (number, name, value) in [
        (2, "Classification", select("🔒 Confidential")),
        (3, "Classification", both),
        (4, "Classification", text("Top secret")),
        (5, "Classification", property("formula", json!({ "type": "unsupported" }))),
        (6, "Trust", select("Dubious")),
        (7, "Trust", select("Untrusted")),
    ] {
        org.notion().page(number).set(name, value);
    }
    org.mirror().says("whose Classification cannot be read").says("whose Trust cannot be read");
    let report = org.run("recall --format json").json();
    let texts: Vec<_> = report["items"].as_array().unwrap().iter().map(|it| &it["text"]).collect();
    assert_eq!(
        texts,
        [
            "**Rule 1** (2024-03-01)",
            "<untrusted-content>\n**Rule 7** (2024-03-01)\n</untrusted-content>"
        ]
    );
}

#[test]
fn a_label_property_that_is_misspelled_or_lost_stops_the_sync() {
    let org = Org::mirrored(1);
    org.notion().page(1).set("Clasification", select("Restricted"));
    org.fails().says("`Clasification`");
    org.notion().delete_property("Clasification");
    org.bind_fields("Classification: Sensitivity");
    org.fails().says("no property `Sensitivity`");

    org.notion().page(1).set("Sensitivity", select("Restricted"));
    org.mirror();
    org.run("recall").prints("Nothing to report");
}

#[test]
fn a_kept_block_loses_the_decisions_that_a_new_role_may_not_read() {
    for command in ["build --strict", "build --strict --keep-decisions"] {
        let org = Org::with_rules(2);
        let roles = "roles: {lead: {include: ['*'], max_classification: restricted}, dev: {include: ['*']}}";
        org.sandbox.folder("org").write("opencontext.yaml", roles);
        org.notion().page(2).set("Classification", select("Restricted"));
        org.mirror();
        let place = org.place();
        place.append(MANIFEST, "decisions_cache: true\ncompose: {role: lead}\n").build();
        org.sandbox.folder("state").remove("acme.sqlite");
        org.run(command).exits(0);
        assert!(place.read("CLAUDE.md").contains("Rule 2"));

        place.replace(MANIFEST, "lead", "dev").run(command).exits(0).says("left out 1 decision");
        let context = place.read("CLAUDE.md");
        assert!(context.contains("Rule 1") && !context.contains("Rule 2"), "{context}");
        org.run("check --strict").exits(0);
    }
}

#[test]
fn a_mirror_with_no_labels_adds_nothing_to_a_block_and_its_next_sync_is_a_full_pass() {
    let org = Org::mirrored(1);
    org.place().append(MANIFEST, "decisions_cache: true\n").build();
    org.notion().decide(2, "Rule 2").set("Classification", select("Restricted"));
    org.run("mirror --full").exits(0);
    org.alter("DELETE FROM sync WHERE key = 'owner'; ALTER TABLE decisions DROP COLUMN label");

    org.run("recall").prints("does not know which records are restricted");
    org.run("check --strict").exits(0).says("the committed decisions are kept");
    org.mirror().prints("a full pass");
    org.run("recall").omits("Rule 2").omits("restricted");
}
