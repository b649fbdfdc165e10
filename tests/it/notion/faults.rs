//! Pacing and retries, and that no failure touches the old mirror.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::json;

use super::{
    org::{Org, rules},
    server::Reply,
    workspace::{ACTIVITY, DECISIONS, http_date, id, select},
};

fn time(action: impl FnOnce()) -> Duration {
    let started = Instant::now();
    action();
    started.elapsed()
}

#[test]
fn requests_are_paced_at_three_a_second_by_default() {
    let org = Org::with_rules(2);
    org.notion().page_size = 1;
    let taken = time(|| {
        assert!(org.command("mirror").env_remove("NOTION_RATE").output().unwrap().status.success());
    });
    assert_eq!(org.server.take_log().len(), 6);
    assert!(taken >= Duration::from_millis(1665), "{taken:?}");
}

#[test]
fn retry_after_is_obeyed_in_seconds() {
    let org = Org::mirrored(1);
    org.answer_queries(|number| number == 1, Reply::error(429, "Slow.").header("Retry-After", "1"));
    assert!(time(|| drop(org.mirror())) >= Duration::from_secs(1));
    assert_eq!(org.queries().len(), 2);
}

#[test]
fn retry_after_is_obeyed_as_a_date_on_notions_clock() {
    let org = Org::mirrored(1);
    let [now, later] =
        [0, 1].map(|n| http_date(Timestamp::from_second(1_700_000_000 + n).unwrap()));
    let reply = Reply::error(529, "Busy.").header("Date", &now).header("Retry-After", &later);
    org.answer_queries(|number| number == 1, reply);
    assert!(time(|| drop(org.mirror())) >= Duration::from_secs(1));
}

#[test]
fn a_passing_fault_is_tried_five_times_and_no_more() {
    let org = Org::mirrored(1);
    let errors = [409, 429, 500, 503, 504, 529].map(|status| Reply::error(status, "Later."));
    let others = [Reply::text(502, "<h1>Bad gateway</h1>"), Reply::text(200, "{    }").cut()];
    for reply in errors.into_iter().chain(others) {
        org.answer_queries(|number| number < 5, reply.clone());
        org.mirror();
        assert_eq!(org.queries().len(), 5);
        org.answer_queries(|_| true, reply);
        org.fails();
        assert_eq!(org.queries().len(), 5);
    }
}

#[test]
fn a_lasting_refusal_is_not_retried() {
    let org = Org::mirrored(1);
    let reason = json!({ "rate_limit_reason": "public_api_request_blocked" });
    for (reply, said) in [
        (Reply::error(400, "No such filter."), "No such filter."),
        (Reply::error(401, "API token is invalid."), "NOTION_TOKEN"),
        (Reply::error(403, "Restricted."), "share the database"),
        (Reply::text(429, &json!({ "additional_data": reason }).to_string()), "429"),
        (Reply::error(429, "Tomorrow.").header("Retry-After", "86400"), "again later"),
    ] {
        org.answer_queries(|_| true, reply);
        org.fails().says(said);
        assert_eq!(org.queries().len(), 1, "{said}");
    }
}

#[test]
fn pages_shrink_when_notion_finds_them_too_slow_and_grow_again() {
    let org = Org::with_rules(2);
    org.notion().page_size = 1;
    org.answer_queries(|number| number < 3, Reply::error(503, "Too slow."));
    org.mirror();
    let sizes: Vec<_> = org.queries().iter().map(|body| body["page_size"].clone()).collect();
    assert_eq!(sizes, [100, 50, 25, 26]);
}

#[test]
fn a_500_on_page_7_leaves_the_old_mirror_and_the_next_sync_misses_nothing() {
    let org = Org::mirrored(9);
    org.notion().page_size = 1;
    for page in org.notion().pages.values_mut() {
        page.set("Status", select("Draft")).touch();
    }
    org.answer_queries(|number| number >= 7, Reply::error(500, "Oops."));
    org.fails().says("500");
    org.intercept(|_| None);
    org.mirror().prints("changes only");
    assert_eq!(org.decisions("status"), ["Draft"; 9]);
}

#[test]
fn a_failure_in_a_later_role_undoes_the_earlier_ones() {
    let org = Org::mirrored(1);
    let (decisions, activity) = (id(DECISIONS), id(ACTIVITY));
    org.bind(&format!(
        "decision-log: {{database: {decisions}}}\nactivity-log: {{database: {activity}}}"
    ));
    org.answer_queries(|number| number == 2, Reply::error(401, "Expired."));
    org.fails().says("activity-log");
}

#[test]
fn an_answer_that_makes_no_sense_is_never_taken_for_an_empty_database() {
    let org = Org::mirrored(1);
    for (body, said) in [
        ("", "not JSON"),
        (r#"{"results": [{"#, "not JSON"),
        ("[]", "not a list"),
        (r#"{"results": null}"#, "not a list"),
        (r#"{"results": [7]}"#, "no id"),
        (r#"{"results": [], "has_more": true}"#, "no cursor"),
        (r#"{"results": [], "has_more": true, "next_cursor": "a"}"#, "repeats a cursor"),
    ] {
        org.answer_queries(|_| true, Reply::text(200, body));
        org.fails().says(said);
    }
}

#[test]
fn a_killed_sync_leaves_the_old_mirror_and_the_next_one_clears_up() {
    let org = Org::mirrored(2);
    let before = org.bytes();
    org.notion().decide(3, "Rule 3").touch();
    let (mut sync, release) = org.stalled_sync();
    sync.kill().unwrap();
    sync.wait().unwrap();
    drop(release);
    assert!(org.bytes() == before);

    org.mirror();
    assert_eq!(org.titles(), rules(3));
    assert_eq!(org.sandbox.folder("state").tree().len(), 1);
}

#[test]
fn recall_reads_the_old_mirror_while_a_sync_runs() {
    let org = Org::mirrored(2);
    org.notion().decide(0, "Newcomer");
    let (mut sync, release) = org.stalled_sync();
    org.run("recall").prints("Rule 1").prints("Rule 2").omits("Newcomer");
    drop(release);
    assert!(sync.wait().unwrap().success());
    org.run("recall").prints("Newcomer");
}
