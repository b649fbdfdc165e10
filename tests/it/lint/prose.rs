//! Prose that is repeated, too large, or written for one engine.

use super::{MANIFEST, NONE, PARAGRAPH, assert_rule, findings, lint, project, skill};
use crate::support::{LAYERED, Sandbox};

#[test]
fn a_paragraph_is_not_repeated_across_layers() {
    let sandbox = Sandbox::new();
    let (org, place) = (sandbox.folder("org"), sandbox.place(LAYERED));
    org.write("money.md", format!("Be brief.\n\n{PARAGRAPH}"))
        .write("solutions/billing/a.md", "A.");
    place.write(
        ".agent/own.md",
        format!("Be brief.\n\n{}", PARAGRAPH.replace(", and", ",\n**and**")),
    );
    assert_eq!(findings(&place), ["repeated-paragraph .agent/own.md:3"]);
    place.run("lint").prints("money.md:3");
    place.replace(".agent/own.md", "cents", "pence");
    assert_eq!(findings(&place), NONE);
}

#[test]
fn a_nested_file_repeats_only_those_above_it() {
    let both = |a, b| lint(&[(a, PARAGRAPH), (b, PARAGRAPH)]);
    assert_eq!(both("AGENTS.md", "src/AGENTS.md"), ["repeated-paragraph src/AGENTS.md:1"]);
    assert_eq!(both("docs/AGENTS.md", "src/AGENTS.md"), NONE);
    assert_eq!(both("CLAUDE.md", "GEMINI.md"), NONE);
}

#[test]
fn the_neutral_file_has_no_syntax_of_one_engine() {
    let trips = ["Fix $ARGUMENTS.", "Now !{git status}", "Read @docs/guide.md", "See #file:a.ts"];
    assert_rule("engine-syntax", &[], &trips, &["Commands get `$ARGUMENTS`. Well done!"]);
    assert_eq!(lint(&[("CLAUDE.md", "Read @docs/guide.md\n")]), NONE);
}

#[test]
fn a_document_for_one_engine_may_have_its_syntax() {
    let document = |text: &str| lint(&[(MANIFEST, ""), (".agent/a.md", text)]);
    assert_eq!(document("Fix {{args}}.\n"), ["engine-syntax .agent/a.md:1"]);
    assert_eq!(document("---\ntargets: [gemini]\n---\nFix {{args}}.\n"), NONE);
}

#[test]
fn a_shared_skill_names_no_folder_of_one_engine() {
    let text = skill("description: Runs.", "Run .claude/skills/ci/go.sh now.");
    let built_for = |targets| lint(&[(MANIFEST, targets), (".agent/skills/ci/SKILL.md", &text)]);
    assert_eq!(
        built_for("targets: [claude, gemini]"),
        ["engine-syntax .agent/skills/ci/SKILL.md:4"]
    );
    assert_eq!(built_for("targets: [claude]"), NONE);
}

#[test]
fn a_file_may_be_too_large_in_lines_or_in_bytes() {
    let context = |text: String| lint(&[("AGENTS.md", &text)]);
    assert_eq!(context("- A\n".repeat(500)), NONE);
    assert_eq!(context("- A\n".repeat(501)), ["oversized AGENTS.md:1"]);
    assert_eq!(context("a ".repeat(17_000)), ["oversized AGENTS.md:1"]);
    let long = skill("name: a\ndescription: Runs.", &"- A\n".repeat(501));
    assert_eq!(
        lint(&[(".claude/skills/a/SKILL.md", &long)]),
        ["oversized .claude/skills/a/SKILL.md:1"]
    );
}

#[test]
fn a_lower_limit_is_asked_for() {
    let sandbox = Sandbox::new();
    let folder = project(&sandbox, &[("AGENTS.md", &"- A\n".repeat(61))]);
    folder.run("lint --strict --max-lines 61").exits(0);
    folder.run("lint --strict --max-lines 60").exits(1).prints("61 lines and 244 bytes");
}

#[test]
fn the_standing_prose_of_a_place_counts_together() {
    let half = "a ".repeat(9000);
    let with =
        |other| lint(&[(MANIFEST, ""), (".agent/a.md", &format!("b{half}")), (other, &half)]);
    assert_eq!(with(".agent/b.md"), ["oversized .agent/a.md:1"]);
    assert_eq!(with(".agent/library/b.md"), NONE);
}
