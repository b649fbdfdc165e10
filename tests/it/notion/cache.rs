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
fn with_no_mirror_check_says_stale_and_why_and_a_build_warns_and_leaves_the_block_out() {
    let org = built(1);
    org.run("check").exits(0);
    org.sandbox.folder("state").remove("acme.sqlite");
    org.run("check").exits(1).prints("CLAUDE.md").says("no mirror of `acme`");
    org.place().build().says("no mirror of `acme`").says("--keep-decisions");
    let context = org.place().read("CLAUDE.md");
    assert!(context.contains("Be kind.") && !context.contains("decisions-cache"), "{context}");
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
