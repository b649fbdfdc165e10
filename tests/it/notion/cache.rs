//! The decisions block of a place whose org keeps its decisions in Notion.

use jiff::Timestamp;

use super::{
    org::Org,
    workspace::{State, select, text},
};

/// An org with a mirror, and a place that is built with its decisions.
fn built(count: u32) -> Org {
    let org = Org::mirrored(count);
    org.place().append(".agent/manifest.yaml", "decisions_cache: true\n").build();
    org
}

#[test]
fn the_block_holds_the_unencoded_decisions_in_force_and_in_scope() {
    let org = Org::with_rules(6);
    for (number, field, value) in [
        (2, "Scope", "billing"),
        (3, "Scope", "general"),
        (4, "Scope", "search"),
        (5, "Status", "Superseded"),
        (6, "EncodedIn", "rules.md"),
    ] {
        org.notion().page(number).set(field, text(value));
    }
    org.mirror();
    org.server.take_log();
    org.run("build --decisions-cache").exits(0);
    let context = org.place().read("CLAUDE.md");
    let held: Vec<_> = (1..=6).filter(|n| context.contains(&format!("Rule {n}"))).collect();
    assert_eq!(held, [1, 2, 3]);
    assert!(org.server.take_log().is_empty());
}

#[test]
fn the_block_is_dated_by_the_sync_and_not_by_the_build() {
    let today = || Timestamp::now().strftime("%Y-%m-%d").to_string();
    let (before, org) = (today(), built(1));
    let is_dated = |day: &str| {
        org.place().read("CLAUDE.md").contains(&format!("<!-- decisions-cache: v1 as-of={day} -->"))
    };
    assert!(is_dated(&before) || is_dated(&today()));
    org.alter("UPDATE sync SET value = '2025-01-02' WHERE key = 'snapshot_day'");
    org.place().build();
    assert!(is_dated("2025-01-02"));
}

#[test]
fn with_no_mirror_check_passes_and_a_build_changes_nothing() {
    let org = built(1);
    let before = org.place().tree();
    org.sandbox.folder("state").remove("acme.sqlite");
    org.run("check --strict").exits(0).says("no mirror of `acme`");
    org.run("build --strict").exits(0);
    assert!(org.place().tree() == before);
}

#[test]
fn an_older_mirror_does_not_roll_the_block_back() {
    // The colleague syncs on a later day, or later on the same day.
    let earlier_day = "UPDATE sync SET value = '2025-01-02' WHERE key = 'snapshot_day';
        UPDATE sync SET value = unixepoch('2025-01-02') WHERE key = 'synced_at'";
    let earlier_today = "UPDATE sync SET value = value - 120 WHERE key = 'synced_at'";
    for (aged, is_edited_today) in [(earlier_day, false), (earlier_today, true)] {
        let org = built(2);
        org.alter(aged);
        org.notion().page(1).set("Status", select("Superseded"));
        if is_edited_today {
            org.notion().page(1).touch();
        }
        org.run("mirror --state-dir ../colleague").exits(0);
        org.run("build --state-dir ../colleague").exits(0);
        let before = org.place().tree();

        org.run("check --strict").exits(0).says("is older than the context file");
        org.run("build --strict").exits(0);
        assert!(org.place().tree() == before && !org.place().read("CLAUDE.md").contains("Rule 1"));
        org.run("recall").prints("run `agent-ctx mirror`").omits("Rule 1");

        org.notion().decide(3, "Rule 3").touch();
        org.run("mirror --full").exits(0);
        org.place().build().omits("older");
        assert!(org.place().read("CLAUDE.md").contains("Rule 3"));
    }
}

#[test]
fn an_edit_that_the_place_does_not_see_leaves_it_fresh() {
    let org = built(1);
    org.notion().decide(2, "Rule 2").set("Scope", text("search")).touch();
    org.mirror();
    org.run("check --strict").exits(0);
}

#[test]
fn a_mirror_with_no_owner_is_recognised_by_its_bindings() {
    let org = Org::mirrored(1);
    org.alter("DELETE FROM sync WHERE key = 'owner'");
    org.run("recall").prints("Rule 1");
    org.bind(&format!("decision-log: {{database: {}}}", "b".repeat(32)));
    org.run("recall").prints("no mirror of `acme`");
    org.run("build --decisions-cache").exits(0);
    assert!(!org.place().read("CLAUDE.md").contains("Rule 1"));
}

#[test]
fn keep_decisions_carries_the_block_over_with_no_mirror() {
    let org = built(1);
    let block =
        || org.place().read("CLAUDE.md").split_once("<!-- decisions-cache:").unwrap().1.to_owned();
    let before = block();
    org.sandbox.folder("state").remove("acme.sqlite");
    org.run("check --keep-decisions").exits(0).omits("no mirror");
    org.sandbox.folder("org").write("rules.md", "Be brief.\n");
    org.run("build --keep-decisions").exits(0).omits("no mirror");
    assert!(org.place().read("CLAUDE.md").contains("Be brief."));
    assert_eq!(block(), before);
}

#[test]
fn a_decision_that_is_reversed_or_trashed_is_withdrawn_and_makes_the_place_stale() {
    let org = built(3);
    org.notion().page(1).set("Status", select("Superseded"));
    org.notion().page(2).state = State::Trashed;
    org.run("mirror --full").exits(0);
    org.run("recall").prints("now Superseded").prints("Rule 2").prints("deleted").omits("Rule 3");
    org.run("check").exits(1).prints("CLAUDE.md");
    org.run("check --keep-decisions").exits(0);
}
