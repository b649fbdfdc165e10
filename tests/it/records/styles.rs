//! The statuses, layouts and lengths that real decision logs have.

use super::{BINDINGS, adr_tools, described, in_force, org_and_place, schema};
use crate::support::Sandbox;

#[test]
fn a_record_is_in_force_with_a_usual_status_or_with_none() {
    let holds =
        |status: &str| !in_force(&[("1-a.md", &adr_tools("A", "2024-01-01", status))]).is_empty();
    for status in ["", "Approved", "Implemented", "Decided", "DONE", "Partly superseded"] {
        assert!(holds(status), "{status}");
    }
    for status in ["PROPOSED", "on hold", "Reverted by a vote", "Pending"] {
        assert!(!holds(status), "{status}");
    }
}

#[test]
fn a_log_with_no_statuses_and_no_dates_names_no_day() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    org.write("adr/0001-a.md", "# Use dashes\n\n## Decision Outcome\n\nDashes.\n");
    place.build().omits("warning");
    let context = place.read("CLAUDE.md");
    assert!(context.contains("These are in force.") && context.contains("**Use dashes**: Dashes."));
}

#[test]
fn an_unknown_status_stops_the_build_until_the_bindings_map_it() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    org.write("adr/1-a.md", adr_tools("A", "2024-01-01", "Angenommen am Montag"));
    place.refuses("build").says("unknown-status").says("adr/1-a.md:7").says("`statuses`");
    place.run("mirror").exits(2);
    let mapped = BINDINGS.replace("path: adr", "path: adr, statuses: {Angenommen: accepted}");
    org.write("_schema.md", schema(&mapped));
    place.build();
    assert!(place.read("CLAUDE.md").contains("**A**"));
}

#[test]
fn fields_may_stand_in_a_table_and_templates_and_guides_are_no_records() {
    let record = |status: &str, more: &str| {
        format!(
            "# T\n\n| | |\n| --- | --- |\n| Date | 11-April-2023\n| Status | {status} |\n{more}\n## What\n\nThis.\n"
        )
    };
    let found = in_force(&[
        ("X-ADR-0000-template.md", &record("Approved", "")),
        ("X-ADR-0001-a.md", &record("Approved", "| Supersedes | N/A |\n")),
        ("X-ADR-0002-b.md", &record("Draft", "")),
        ("X-ADR-0003-c.md", &record("Approved", "| Superseded by: | [1](X-ADR-0001-a.md) |\n")),
        ("X-ADR-0004-d.md", &record("Approved", "| Classification | restricted |\n")),
        ("guide.md", "# How to write one\n"),
    ]);
    assert_eq!(described(&found), ["X-ADR-0001-a | T | 2023-04-11 | This."]);
}

#[test]
fn a_long_decision_gives_two_sentences_and_a_file_with_the_whole_record() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    let decision = format!(
        "| a | b |\n| - | - |\n\nUse queues, e.g. `a. B`. Retry [twice](b.md). {}\n\n```sh\nqueue\n```",
        "And more. ".repeat(300)
    );
    let record = adr_tools("A", "2024-01-01", "Accepted").replace("We will.", &decision);
    org.write("adr/0001-a.md", &record);
    place.build();
    let path = ".agents/context/decisions/0001-a.md";
    let entry =
        format!("- **A** (2024-01-01): Use queues, e.g. `a. B`. Retry twice. (see `{path}`)\n");
    assert!(place.read("CLAUDE.md").contains(&entry), "{}", place.read("CLAUDE.md"));
    assert_eq!(place.read(path), record);

    org.write("adr/0001-a.md", format!("---\nclassification: restricted\n---\n{record}"));
    place.run("build --keep-decisions").exits(0);
    assert!(!place.exists(path));
}

#[test]
fn a_status_is_found_wherever_people_write_it() {
    let holds = |head: &str| {
        !in_force(&[("1-a.md", &format!("# A\n\n{head}\n\n## Decision\n\nX.\n"))]).is_empty()
    };
    for head in [
        "## Status: Rejected",
        "> Status: Rejected",
        "## Metadata\n- Status: Rejected",
        "## 1. Status\nRejected",
        "## Decision status\nRejected",
        "## State\nRejected",
        "## Status\n- [ ] Accepted\n- [x] Rejected",
        "## Status\nAccepted 2020-01-01\n\nDeprecated 2021-01-01",
        "## Status\nAccepted, later deprecated",
    ] {
        assert!(!holds(head), "{head}");
    }
    for head in [
        "## Status\nProposed 2020\n\nAccepted 2021",
        "## Status\nAccepted\n\nRejected options are below.",
    ] {
        assert!(holds(head), "{head}");
    }
}

#[test]
fn a_long_decision_is_shortened_to_what_was_chosen() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    let decision =
        "The first option is simple. ".repeat(20) + "We chose the third. It scales. More.";
    org.write("adr/1-a.md", adr_tools("A", "2024-01-01", "").replace("We will.", &decision));
    place.build();
    assert!(place.read("CLAUDE.md").contains("(2024-01-01): We chose the third. It scales. (see"));
}

#[test]
fn no_break_spaces_hide_no_status_and_an_empty_file_is_no_record() {
    let pasted = |status| adr_tools("A", "2024-01-01", status).replace(' ', "\u{a0}");
    assert_eq!(in_force(&[("1-a.md", &pasted("Accepted")), ("2-b.md", "\n")]).len(), 1);
    assert!(in_force(&[("1-a.md", &pasted("Rejected"))]).is_empty());
}
