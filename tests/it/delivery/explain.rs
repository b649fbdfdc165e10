//! `explain`: what a place costs, and where the lines of an artifact come from.

use serde_json::{Value, json};

use super::{MANIFEST, document, filler};
use crate::{
    records::{decide, org_and_place},
    support::{Folder, LAYERED, Sandbox, pinned},
};

#[track_caller]
fn explained(place: &Folder<'_>, subject: &str) -> Value {
    place.run(&format!("explain {subject} --format json")).exits(0).json()["places"][0].take()
}

/// The `fields` of each element of `list`, as one line.
fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let row = |row: &Value| fields.iter().map(|field| cell(&row[field])).collect::<Vec<_>>();
    list.as_array().unwrap().iter().map(|each| row(each).join(" | ")).collect()
}

/// Where the line of `file` that holds `text` comes from.
#[track_caller]
fn origin(place: &Folder<'_>, file: &str, text: &str) -> String {
    let line = place.read(file).lines().position(|line| line.contains(text)).unwrap() + 1;
    let origins = &explained(place, &format!("{file}:{line}"))["origins"];
    rows(origins, &["author", "layer", "source", "line", "commit"]).concat()
}

#[test]
fn the_rows_of_an_engine_add_up_to_what_it_loads() {
    let sandbox = Sandbox::new();
    let org = sandbox.folder("org");
    org.write("a.md", filler("a", 1000)).write("solutions/billing/b.md", "B.\n");
    let place =
        sandbox.place(&format!("{LAYERED}targets: [claude, codex]\nbudget: {{bytes: 5000}}"));
    place.skill(".agent/skills/s", "Body.\n").write(".agent/library/c.md", "C.\n");
    let before = place.tree();
    let costs = explained(&place, "");
    assert!(place.tree() == before);

    place.build();
    let (file, claude) = (place.read("CLAUDE.md").len(), &costs["engines"][0]);
    assert_eq!(
        rows(&costs["engines"], &["target", "file_bytes", "bytes", "ceiling"]),
        [
            format!("claude | {file} | {} | null", file + "sA skill.".len()),
            // It is sent the name of a skill alone.
            format!("codex | {file} | {} | 32768", file + "s".len()),
        ]
    );
    assert_eq!(
        rows(&claude["items"], &["layer", "kind", "name"]),
        [
            "null | generated | header and contents",
            "org:acme | document | a.md",
            "solution:billing | document | b.md",
            "null | generated | index of the store",
            "repo | skill | s",
        ]
    );
    assert_eq!(
        rows(&costs["on_demand"], &["id", "reason", "bytes", "tokens"]),
        ["c | on-demand | 3 | 1"]
    );
    place.run("explain").exits(0).prints(&format!("{file} of 5000 bytes")).prints("█");
}

#[test]
fn a_place_over_its_budget_can_still_be_explained() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/a.md", filler("a", 1000)).build();
    let over = place.read("CLAUDE.md").len() - 500;
    place.write(MANIFEST, "budget: {bytes: 500}");
    place.run("explain").exits(0).prints(&format!("{over} bytes over")).prints("a.md");
    place.run("explain CLAUDE.md").exits(0).prints(".agent/a.md:1-10");
}

#[test]
fn what_is_left_out_is_listed_with_its_cause() {
    let sandbox = Sandbox::new();
    let org = sandbox.folder("org");
    org.write("a.md", document("id: a", "A.")).write("solutions/billing/b.md", "B.\n");
    org.skill("skills/s", "Org.\n").skill("skills/t", "Org.\n");
    let compose = "compose: {context: [repo, org], skills: {exclude: [t]}}";
    let place = sandbox.place(&format!("{LAYERED}{compose}"));
    place.write(".agent/c.md", document("id: a", "C.")).skill(".agent/skills/s", "Repo.\n");
    place.write(".agent/d.md", document("delivery: never", "D."));

    let mut left_out = rows(&explained(&place, "")["left_out"], &["name", "reason", "by"]);
    left_out.sort();
    assert_eq!(
        left_out,
        [
            "a.md | shadowed | .agent/c.md",
            "b.md | excluded | compose.context",
            "d.md | excluded | delivery: never",
            "s | shadowed | .agent/skills/s/skill.yaml",
            "t | excluded | compose.skills.exclude",
        ]
    );
}

#[test]
fn prose_that_a_parent_repeats_comes_with_the_remedy() {
    let sandbox = Sandbox::new();
    sandbox.folder("org").write("a.md", "Org.\n").write("solutions/billing/b.md", "B.\n");
    sandbox.repository("place");
    sandbox.place(LAYERED).build();
    let child = sandbox.folder("place/child");
    child.write(MANIFEST, LAYERED.replace("../org", "../../org"));

    let lent = || rows(&explained(&child, "")["lent"], &["file", "targets", "context"]);
    assert_eq!(
        lent(),
        [r#"../CLAUDE.md | ["claude"] | ["repo"]"#, r#"../GEMINI.md | ["gemini"] | ["repo"]"#]
    );
    child.run("explain").exits(0).prints("Set `compose.context` to `[repo]`");
    child.append(MANIFEST, "compose: {context: [repo]}");
    assert_eq!(explained(&child, "")["lent"][0]["repeated"], json!([]));
}

#[test]
fn a_line_leads_to_its_layer_file_line_and_commit() {
    let sandbox = Sandbox::new();
    let pin = sandbox.repository("org").write("a.md", document("title: A", "One.\nTwo.")).commit();
    let place = sandbox.repository("place");
    place.write(MANIFEST, pinned("main")).write("docs/b.md", "# B\n\n## C\nAnchored.\n");
    place.write(".agent/b.md", document("source: docs/b.md#C", ""));
    place.write(".agent/mcp/s.yaml", "command: serve-it\n");
    let commit = place.commit();
    place.write(".agent/c.md", "# C\n## D\n<!-- agent-ctx:on-demand -->\nMoved.\n\n## E\nAfter.\n");
    place.build();
    place.replace("CLAUDE.md", "One.", "By hand.\nOne.");

    for (file, text, expected) in [
        ("CLAUDE.md", "Two.", format!("source | org:acme | a.md | 5 | {pin}")),
        ("CLAUDE.md", "Anchored.", format!("source | repo | docs/b.md | 4 | {commit}")),
        ("CLAUDE.md", "After.", "source | repo | c.md | 7 | null".to_owned()),
        ("CLAUDE.md", "is generated", "agent-ctx | null | null | null | null".to_owned()),
        ("CLAUDE.md", "By hand.", "none | null | null | null | null".to_owned()),
        (".agents/context/c.d.md", "Moved.", "source | repo | c.md | 4 | null".to_owned()),
        (".mcp.json", "serve-it", format!("source | repo | mcp/s.yaml | null | {commit}")),
    ] {
        assert_eq!(origin(&place, file, text), expected, "{text}");
    }
}

#[test]
fn a_decision_leads_to_the_log_and_to_no_file() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    decide(&org, "a", "Active 2026-01-01; rationale: Cheaper");
    place.build();
    assert_eq!(origin(&place, "CLAUDE.md", "Cheaper"), "decisions | org:acme | null | null | null");
}

#[test]
fn what_is_no_artifact_or_no_line_is_refused() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude, codex]");
    place.write(".agent/p.md", "A.\n").build();
    place.refuses("explain CLAUD.md").says("did you mean `CLAUDE.md`?");
    place.refuses("explain .agent/p.md").says("is not an artifact").omits("did you mean");
    place.refuses("explain CLAUDE.md:0").says("no line 0");
    place.refuses("explain CLAUDE.md:99").says("has 6 lines");
}
