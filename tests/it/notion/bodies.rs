//! Decisions that are written in the body of their page.

use super::{org::Org, workspace::text};
use crate::support::LAYERED;

fn bodies_read(org: &Org) -> usize {
    org.server.take_log().iter().filter(|request| request.target.ends_with("/markdown")).count()
}

#[test]
fn a_body_is_read_if_the_field_is_empty_and_the_row_has_changed() {
    let org = Org::with_rules(3);
    org.notion().page(1).body = "## Context\nSlow.\n## Decision {color=\"blue\"}\n<callout icon=\"x\">\n\tUse queues.\n</callout>\n<empty-block/>\n## Rationale\nThey wait.";
    org.notion().page(2).body = "Use cents.";
    org.notion().page(3).set("Decision", text("In the field.")).body = "In the body.";
    org.mirror();
    assert_eq!(org.decisions("decision"), ["Use queues.", "Use cents.", "In the field."]);
    assert_eq!(org.decisions("rationale"), ["They wait.", "", ""]);
    assert_eq!(bodies_read(&org), 2);

    org.notion().page(2).touch();
    org.mirror();
    assert_eq!(bodies_read(&org), 1);
}

#[test]
fn the_whole_text_of_a_long_decision_is_kept_where_there_is_no_mirror() {
    let org = Org::with_rules(1);
    org.notion().page(1).body = "Use queues. They wait.\n```sh\nqueue --start\n```";
    org.mirror();
    let place = org.place();
    place.write(".agent/manifest.yaml", format!("{LAYERED}decisions_cache: true\n")).build();
    let context = place.read("CLAUDE.md");
    let path = context.split('`').find(|span| span.contains("/decisions/")).unwrap();
    assert!(!context.contains("queue --start") && place.read(path).contains("queue --start"));

    std::fs::remove_file(org.path()).unwrap();
    place.run("check --strict").exits(0);
}
