//! What a sync asks for, when it is a full pass, and what it does with the mirror that it finds.

use std::{fs, os::unix::fs::PermissionsExt};

use jiff::Timestamp;

use super::{
    org::{Org, rules},
    server::Request,
    workspace::{ACTIVITY, DECISIONS, KNOWLEDGE, State, id, relation, select, text},
};

/// An org whose mirror still has `Rule 2`, which only a full pass can find to be deleted.
fn with_unseen_deletion() -> Org {
    let org = Org::mirrored(2);
    org.notion().page(2).state = State::Trashed;
    org.mirror().prints("changes only");
    assert_eq!(org.titles(), rules(2));
    org
}

fn bind_all(org: &Org) {
    let roles = [("decision-log", DECISIONS), ("activity-log", ACTIVITY), ("knowledge", KNOWLEDGE)];
    org.bind(&roles.map(|(role, n)| format!("{role}: {{database: {}}}", id(n))).join("\n"));
    org.notion().add(ACTIVITY, 10, "Shipped");
    org.notion().add(KNOWLEDGE, 20, "billing");
}

#[test]
fn an_unchanged_backend_costs_one_empty_page_for_each_database_and_no_other_request() {
    let org = Org::with_rules(1);
    bind_all(&org);
    org.notion().page(1).set("Scope", relation([20])).set("Supersedes", relation(100..130));
    org.mirror().prints("a full pass: the first sync");
    org.server.take_log();

    let report = org.run("mirror --format json").exits(0).json();
    let log = org.server.take_log();
    assert_eq!(log.iter().map(Request::is_query).collect::<Vec<_>>(), [true; 3]);
    assert_eq!(report["full"], false);
    for index in 0..3 {
        let role = &report["roles"][index];
        assert!(role["pulled"] == 0 && role["held"] == 1, "{report}");
    }
}

#[test]
fn edits_in_the_minute_of_the_last_sync_are_not_lost() {
    let (org, before_any_sync) = (Org::with_rules(2), Timestamp::now().as_second());
    org.notion().page(1).edited = before_any_sync;
    org.mirror();
    for wording in ["Draft", "Proposed"] {
        org.notion().page(1).set("Status", select(wording));
        org.mirror().prints("1 pulled");
        assert_eq!(org.decisions("status"), [wording, "Active"]);
    }
}

#[test]
fn an_edit_is_not_lost_when_this_clock_is_an_hour_ahead_of_notions() {
    let org = Org::with_rules(1);
    org.notion().clock_lag = 3600;
    org.mirror();
    org.notion().page(1).set("Status", select("Draft")).edited =
        Timestamp::now().as_second() - 3600;
    org.mirror();
    assert_eq!(org.decisions("status"), ["Draft"]);
}

#[test]
fn an_edited_row_is_searched_by_its_new_words_only() {
    let org = Org::with_rules(1);
    org.notion().page(1).set("Decision", text("walrus"));
    org.mirror();
    org.notion().page(1).set("Decision", text("penguin")).touch();
    org.mirror();
    org.run("recall --search penguin").prints("Rule 1");
    org.run("recall --search walrus").omits("Rule 1");
}

#[test]
fn an_unedited_decision_is_out_of_force_for_as_long_as_another_supersedes_it() {
    for (link, none) in [(relation([1]), relation([])), (text("Rule 1"), text(""))] {
        let org = Org::with_rules(1);
        org.notion().page(1).set("Supersedes", none.clone());
        org.mirror();
        org.notion().decide(2, "Rule 2").set("Supersedes", link).touch();
        org.mirror().prints("1 pulled");
        org.run("recall").prints("Rule 2").omits("Rule 1");
        org.notion().page(2).set("Supersedes", none).touch();
        org.mirror().prints("1 pulled");
        org.run("recall").prints("Rule 1");
    }
}

#[test]
fn the_full_flag_sees_deletions() {
    let org = with_unseen_deletion();
    org.run("mirror --full").exits(0).prints("a full pass: asked for");
    assert_eq!(org.titles(), rules(1));
}

#[test]
fn changed_bindings_cause_a_full_pass_and_respelled_ones_do_not() {
    let org = with_unseen_deletion();
    let link = format!("https://app.notion.com/p/{}", id(DECISIONS).replace('-', ""));
    org.bind(&format!("decision-log:\n  database: {link}"));
    org.mirror().prints("changes only");
    org.bind_fields("Title: Name");
    org.mirror().prints("the bindings changed");
    assert_eq!(org.titles(), rules(1));
}

#[test]
fn a_role_that_is_no_longer_bound_is_emptied() {
    let org = Org::with_rules(1);
    bind_all(&org);
    org.mirror();
    assert_eq!(org.column("activity", "title"), ["Shipped"]);
    org.bind_fields("");
    org.mirror();
    assert!(org.column("activity", "title").is_empty());
}

#[test]
fn a_full_pass_runs_a_week_after_the_last_whatever_syncs_came_between() {
    let org = with_unseen_deletion();
    let age = |days: u32| {
        org.alter(&format!("UPDATE sync SET value = value - {days} * 86400 WHERE key = 'full_at'"));
    };
    age(6);
    org.mirror().prints("changes only");
    age(1);
    org.mirror().prints("a week ago");
    assert_eq!(org.titles(), rules(1));
    org.mirror().prints("changes only");
}

#[test]
fn a_mirror_without_a_newer_column_serves_nothing_until_a_sync_adds_and_fills_it() {
    let org = Org::with_rules(2);
    org.notion().page(2).set("EncodedIn", text("rules.md"));
    org.mirror();
    org.alter("ALTER TABLE decisions DROP COLUMN encoded_in");

    let recall = org.run("recall").exits(0).prints("decisions.encoded_in");
    assert!(recall.stdout.starts_with("<!--") && recall.stdout.lines().count() == 1, "{recall}");
    org.place().refuses("build --decisions-cache").says("run `agent-ctx mirror`");
    org.place().build();

    org.mirror().prints("gained a column");
    assert_eq!(org.decisions("encoded_in"), ["", "rules.md"]);
    org.run("recall").prints("Rule 1").omits("Rule 2");
    org.run("build --decisions-cache").exits(0);
}

#[test]
fn a_mirror_without_its_search_index_is_indexed_anew() {
    let org = Org::mirrored(1);
    org.alter("DROP TABLE search");
    org.mirror();
    org.run("recall --search rule").prints("Rule 1");
}

#[test]
fn a_mirror_from_a_newer_release_is_neither_read_nor_replaced() {
    let org = Org::mirrored(1);
    org.alter("PRAGMA user_version = 999");
    org.fails().says("upgrade agent-ctx");
    assert!(org.server.take_log().is_empty());
    org.run("recall").exits(0).prints("newer release").omits("Rule 1");
    org.run("audit").exits(2).says("newer release");
}

#[test]
fn a_damaged_mirror_is_made_anew_but_only_by_a_sync_that_succeeds() {
    let org = Org::mirrored(3);
    let whole = org.bytes();
    let mut scribbled = whole.clone();
    scribbled[whole.len() / 2..].fill(0xa5);
    for damaged in [b"no database".repeat(99), whole[..whole.len() / 2].to_vec(), scribbled] {
        fs::write(org.path(), &damaged).unwrap();
        org.run_with("mirror", &[("NOTION_TOKEN", "expired")]).exits(2);
        assert!(org.bytes() == damaged);
        org.mirror().says("was damaged");
        assert_eq!(org.titles(), rules(3));
    }
}

#[test]
fn a_sync_writes_one_private_file_and_nothing_in_the_place() {
    let org = Org::with_rules(1);
    let before = org.place().tree();
    org.mirror();
    assert!(org.place().tree() == before);
    assert_eq!(org.sandbox.folder("state").tree().into_keys().collect::<Vec<_>>(), ["acme.sqlite"]);
    assert_eq!(org.path().metadata().unwrap().permissions().mode() & 0o077, 0);
}
