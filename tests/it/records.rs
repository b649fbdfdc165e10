//! The `files` backend: its bindings, records with front matter, and ADR folders as they are.

mod labels;
mod mirrors;
mod own;
mod styles;

use agent_ctx::{Decision, DecisionQuery, Mirror, Settings};

use crate::support::{Folder, LAYERED, Sandbox, diagnostics, pinned};

const BINDINGS: &str = "backend: files\ndecision-log: {path: adr}\nactivity-log: {path: log}\nknowledge: {path: notes}";

/// A `_schema.md` whose bindings start on line 6.
pub fn schema(bindings: &str) -> String {
    format!("# Schema\n\n## Pattern bindings\n\n```yaml\n{bindings}\n```\n")
}

/// The org `acme` with no records yet, and a place in its solution `billing` that wants the cache.
pub fn org_and_place(sandbox: &Sandbox) -> (Folder<'_>, Folder<'_>) {
    let org = sandbox.folder("org");
    org.write("_schema.md", schema(BINDINGS)).write("rules.md", "Org rule.\n");
    org.write("solutions/billing/money.md", "Solution rule.\n");
    for folder in ["adr", "log", "notes"] {
        org.write(&format!("{folder}/README.md"), "# About\n");
    }
    (org, sandbox.place(&format!("{LAYERED}decisions_cache: true\n")))
}

/// The same, but the org is a repository whose branch `main` the place follows.
pub fn pinned_org_and_place(sandbox: &Sandbox) -> (Folder<'_>, Folder<'_>) {
    org_and_place(sandbox);
    (sandbox.repository("org"), sandbox.place(&(pinned("main") + "decisions_cache: true\n")))
}

/// Writes the decision `id`, which says "Rule `id`.". `fields` are `status date; key: value; ...`.
pub fn decide(org: &Folder<'_>, id: &str, fields: &str) {
    let (start, rest) = fields.split_once("; ").unwrap_or((fields, ""));
    let (status, date) = start.split_once(' ').unwrap_or((start, ""));
    let rest = rest.replace("; ", "\n");
    let text =
        format!("---\nstatus: {status}\ndate: {date}\n{rest}\n---\n# Title {id}\n\nRule {id}.\n");
    org.write(&format!("adr/{id}.md"), text);
}

pub fn open_mirror(sandbox: &Sandbox) -> Option<Mirror> {
    Mirror::open(&Settings::default().state_dir(sandbox.folder("state").path), "acme").unwrap()
}

/// The decisions in force in a folder of these files, which must be read without a warning.
#[track_caller]
fn in_force(files: &[(&str, &str)]) -> Vec<Decision> {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    for (name, text) in files {
        org.write(&format!("adr/{name}"), text);
    }
    place.run("mirror").exits(0).omits("warning");
    open_mirror(&sandbox).unwrap().active_decisions(&DecisionQuery::default()).unwrap()
}

fn described(decisions: &[Decision]) -> Vec<String> {
    let describe = |d: &Decision| {
        format!("{} | {} | {} | {}", d.id(), d.title(), d.date().unwrap_or("-"), d.text())
    };
    decisions.iter().map(describe).collect()
}

fn adr_tools(title: &str, date: &str, status: &str) -> String {
    format!(
        "# {title}\n\nDate: {date}\n\n## Status\n\n{status}\n\n## Context\n\nA need.\n\n\
         ## Decision\n\nWe will.\n\n## Consequences\n\nSome.\n"
    )
}

#[test]
fn wrong_bindings_are_refused_at_their_line() {
    for (bindings, line, message) in [
        ("backend: file\ndecision-log: {path: adr}", 6, "files"),
        ("decision-log: {path: adr}", 6, "backend"),
        ("backend: files", 6, "no role is bound"),
        ("backend: files\ndecision-logs: {path: adr}", 7, "`decision-log`"),
        ("backend: files\ndecision-log: {}", 7, "path"),
        ("backend: files\ndecision-log:\n  path: ../adr", 8, "inside the org's source"),
        ("backend: files\ndecision-log:\n  path: /adr", 8, "inside the org's source"),
        ("backend: files\ndecision-log:\n  path: adr\n  fields: {Titel: Name}", 9, "`Title`"),
        ("backend: files\nactivity-log:\n  path: log\n  fields: {Status: S}", 9, "no field"),
    ] {
        let sandbox = Sandbox::new();
        let (org, place) = org_and_place(&sandbox);
        org.write("_schema.md", schema(bindings));
        for command in ["mirror", "build"] {
            place.refuses(command).says(&format!("_schema.md:{line}")).says(message);
        }
        assert!(open_mirror(&sandbox).is_none());
    }
}

#[test]
fn mirror_says_what_the_schema_lacks() {
    for (text, message) in [
        ("# Schema\n".to_owned(), "binds no backend"),
        ("## Pattern bindings\n\n## Other\n\n```yaml\na: b\n```\n".to_owned(), "no YAML block"),
        (schema("backend: files\ndecision-log: {path: gone}"), "no folder `gone`"),
    ] {
        let sandbox = Sandbox::new();
        let (org, place) = org_and_place(&sandbox);
        org.write("_schema.md", text);
        place.refuses("mirror").says(message).says("_schema.md");
    }
}

#[test]
fn only_the_first_yaml_block_under_the_heading_binds_and_it_may_rename_fields() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    let other = "```yaml\nbackend: wrong\n```\n";
    let ours = schema("backend: files\ndecision-log: {path: ./adr/, fields: {Status: Stage}}");
    org.write("_schema.md", format!("{other}\n{ours}\n{other}"));
    decide(&org, "a", "Rejected 2026-01-01; stage: Active");
    decide(&org, "b", "Active 2026-01-01; stage: Rejected");
    place.run("mirror").exits(0);
    place.run("recall").prints("Rule a.").omits("Rule b.");
}

#[test]
fn front_matter_gives_every_field_however_its_keys_are_spelled() {
    let text = "---\nID: D-7\nTitle: Cents\nDATE: 2026-03-04\nstatus: ✅ active\nscope: [billing, Web]\n\
                decision: Use cents.\nrationale: Floats drift.\nEncoded In: a.md, b.md\nother: {a: 1}\n---\n# No\n\nNo.\n";
    let found = in_force(&[("sub/x.md", text)]);
    assert_eq!(described(&found), ["D-7 | Cents | 2026-03-04 | Use cents."]);
    assert_eq!(found[0].rationale(), "Floats drift.");
    assert_eq!(found[0].scopes().collect::<Vec<_>>(), ["billing", "Web"]);
    assert_eq!(found[0].encoded_in().collect::<Vec<_>>(), ["a.md", "b.md"]);
}

#[test]
fn each_usual_layout_is_read_also_as_windows_saves_it() {
    let outcome = "## Context and Problem Statement\n\nA need.\n\n## Decision Drivers\n\n* Cost\n\n\
                   ## Decision Outcome\n\nWe will.\n\n";
    for text in [
        adr_tools("1. Use Postgres", "2026-01-02", "Accepted"),
        adr_tools("ADR-0001: Use Postgres", "2 January 2026", "Accepted\n\nAmended by [2. B](0002-b.md)"),
        adr_tools("Use Postgres", "2026-01-02", "~~Proposed~~ Accepted"),
        // MADR 2, 3 and 4.
        format!("# Use Postgres\n\n* Status: accepted <!-- optional -->\n* Deciders: Ann\n* Date: 2026-01-02 <!-- optional -->\n\n{outcome}### Positive Consequences <!-- optional -->\n\n* Good\n"),
        format!("---\n# These are optional elements.\nstatus: accepted\ndate: 2026-01-02\ndeciders: @ann, @bo\n---\n# Use Postgres\n\n{outcome}### Consequences\n\n* Good\n"),
        format!("---\nstatus: \"accepted\"\ndate: 2026-01-02\ndecision-makers:\nconsulted: [Ann]\n---\n\n# Use Postgres\n\n{outcome}### Confirmation\n\nBy review.\n"),
        "Use Postgres\n===\n\n**Status:** Accepted\n**Date**: 2026-01-02\n\nDecision\n---\n\nWe will.\n".to_owned(),
    ] {
        for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
            let found = described(&in_force(&[("0001-a.md", &text)]));
            assert_eq!(found, ["0001-a | Use Postgres | 2026-01-02 | We will."], "{text}");
        }
    }
}

#[test]
fn a_record_that_says_it_is_superseded_is_out_of_force_and_leads_to_its_successor() {
    let status = |status| adr_tools("1. Old", "2026-01-01", status);
    let front = |fields| format!("---\ndate: 2026-01-01\n{fields}\n---\n# Old\n");
    for old in [
        status("Superseded by [5. New](0005-x.md)"),
        status("Accepted\n\nSuperceded by [5. New](./0005-x.md#status)"),
        status("Accepted, superseded by ADR-5"),
        status("~~Accepted~~ Superseded by [5](0005-x.md)"),
        front("status: superseded by [ADR-5](0005-x.md)"),
        front("status: \"superseded by ADR-0005\""),
        front("status: Superseded by: ADR-0005"),
        front("status: superseded\nsuperseded-by: [ADR-5](0005-x.md)"),
        front("status: accepted\nsuperseded_by:\n  - [ADR-5](0005-x.md)"),
        front("status: superseded\nsuperseded_by: 0005"),
        front("status: superseded\nsuperseded_by: New"),
        "# Old\n\n* Status: superseded by [ADR-0005](0005-x.md)\n".to_owned(),
        "# Old\n\nStatus: accepted\nSuperseded by: ADR-5\n".to_owned(),
        "# Old\n\n* Status: accepted\n\n## Links <!-- optional -->\n\n* Superseded by [ADR-5](0005-x.md)\n".to_owned(),
    ] {
        let sandbox = Sandbox::new();
        let (org, place) = org_and_place(&sandbox);
        org.write("adr/0001-old.md", &old);
        org.write("adr/0005-x.md", adr_tools("5. New", "2026-02-01", "Accepted"));
        place.run("mirror").exits(0);
        let (recall, audit) = (place.run("recall").prints("**New**"), place.run("audit"));
        assert!(!recall.stdout.contains("Old") && audit.code == Some(0), "{old}\n{recall}{audit}");
    }
}

#[test]
fn only_an_accepted_successor_puts_a_record_out_of_force() {
    let old = adr_tools("1. Old", "2026-01-01", "Accepted");
    for (status, left) in [("Accepted", "New"), ("Proposed", "Old"), ("Rejected", "Old")] {
        let new = adr_tools(
            "2. New",
            "2026-02-01",
            &format!("{status}\n\nSupersedes [1. Old](0001-a.md)"),
        );
        let found = in_force(&[("0001-a.md", &old), ("0002-b.md", &new)]);
        assert_eq!(found.iter().map(Decision::title).collect::<Vec<_>>(), [left]);
    }
}

#[test]
fn a_sentence_or_an_empty_field_is_not_taken_for_a_link_or_a_header() {
    for line in [
        "Superseded by:",
        "* Superseded by: N/A",
        "Superseded by: -",
        "Superseded by a newer token, the old one is revoked.",
        "Status codes say who failed: 4xx is the caller.",
        "Date columns have one type: timestamptz.",
    ] {
        let text = format!("---\nstatus: Active\nencoded_in: none\n---\n# A\n\n{line}\n");
        let found = in_force(&[("a.md", &text)]);
        assert_eq!(described(&found), [format!("a | A | - | {line}")]);
        assert_eq!(found[0].encoded_in().count(), 0);
    }
}

#[test]
fn templates_indexes_and_other_files_are_no_records() {
    let text = adr_tools("Title", "2026-01-01", "Accepted");
    let names = "README.md index.md template.md 0000-template.md adr-template.md adr-template-minimal.md \
                 templates/template.md _draft.md notes.txt 0003-template-engine.md";
    let found = in_force(&names.split(' ').map(|name| (name, text.as_str())).collect::<Vec<_>>());
    assert_eq!(found.iter().map(Decision::id).collect::<Vec<_>>(), ["0003-template-engine"]);
}

#[test]
fn an_ambiguous_date_is_warned_of() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    decide(&org, "a", "Active 01/02/2026");
    org.write("adr/b.md", adr_tools("B", "soon", "Accepted"));
    let found = diagnostics(&place.run("build --format json").exits(0));
    let expected = [("unreadable-date", "a.md:3"), ("unreadable-date", "b.md:3")];
    assert_eq!(found.len(), expected.len(), "{found:?}");
    for (code, at) in expected {
        assert!(found.iter().any(|line| line.starts_with(code) && line.ends_with(at)), "{found:?}");
    }
}

#[test]
fn a_broken_record_is_refused_and_leaves_the_mirror_whole() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    decide(&org, "a", "Active 2026-01-01");
    place.run("mirror").exits(0);
    let before = sandbox.folder("state").tree();
    for (text, message) in [
        ("---\nid: a\nstatus: Active\n---\n", "both have the id `a`"),
        ("---\nstatus: Active\n", "never closed"),
        ("---\nstatus: Active\nscope: [billing, web\n---\n", "adr/b.md:"),
    ] {
        org.write("adr/b.md", text);
        place.refuses("mirror").says(message);
        assert!(sandbox.folder("state").tree() == before);
    }
}

#[test]
fn an_org_in_a_registry_is_mirrored_with_no_place() {
    let sandbox = Sandbox::new();
    let org = sandbox.folder("registry/acme");
    org.write("_schema.md", schema("backend: files\ndecision-log: {path: adr}"));
    decide(&org, "a", "Active 2026-01-01");
    let nowhere = sandbox.folder("nowhere");
    nowhere.refuses("mirror --org acme").says("--registry");

    let report = nowhere
        .run("mirror --org acme --registry ../registry --state-dir ../other --format json")
        .exits(0)
        .json();
    assert_eq!(report["as_of"], "2026-01-01");
    assert_eq!(
        report["roles"],
        serde_json::json!([{ "role": "decision-log", "pulled": 1, "held": 1 }])
    );
    assert!(sandbox.folder("other").exists("acme.sqlite") && open_mirror(&sandbox).is_none());
    nowhere.run("recall --org acme --state-dir ../other").prints("Rule a.");
}

#[test]
fn newer_records_on_the_branch_reach_recall_ahead_of_the_pin() {
    let sandbox = Sandbox::new();
    let (org, place) = pinned_org_and_place(&sandbox);
    decide(&org, "a", "Active 2026-01-01");
    org.commit();
    place.build();
    let built = place.tree();
    decide(&org, "b", "Active 2026-02-01; supersedes: a");
    org.commit();

    place.run("mirror").exits(0);
    place.run("recall").prints("Withdrawn").prints("**Title a**").prints("Rule b.");
    place.build();
    assert!(place.tree() == built);
}

#[test]
fn a_heading_in_a_quote_starts_no_section() {
    let text = adr_tools("1. Cents", "2026-01-01", "Accepted");
    let text = text.replace("A need.", "> ## Decision\n> Use floats.");
    assert_eq!(in_force(&[("0001-cents.md", &text)])[0].text(), "We will.");
}
