//! Which files are linted in a place, in an org and in a repository of hand-written files.

use super::{MANIFEST, NONE, findings, lint, project, skill};
use crate::support::{LAYERED, Sandbox, diagnostics};

const STALE: &str = "Start at `src/old.rs`.\n";

#[test]
fn a_place_is_linted_in_its_sources_and_left_untouched() {
    let sandbox = Sandbox::new();
    let place =
        project(&sandbox, &[(MANIFEST, ""), (".agent/a.md", STALE), ("src/AGENTS.md", STALE)]);
    place.build();
    let before = place.times();
    assert_eq!(findings(&place), ["dead-path .agent/a.md:1", "dead-path src/AGENTS.md:1"]);
    assert_eq!(place.times(), before);
}

#[test]
fn what_stops_a_build_is_a_finding_unless_a_source_is_out_of_reach() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/a.md", skill("delivery: soon", "Text."));
    place.run("lint").exits(1).prints("invalid-value");
    place.write(MANIFEST, LAYERED).refuses("lint").says("no-source");
}

#[test]
fn of_an_upstream_layer_only_what_is_hidden_counts() {
    let sandbox = Sandbox::new();
    let org = sandbox.folder("org");
    org.write("a.md", format!("{STALE}a\u{200b}b\n")).write("solutions/billing/b.md", "B.");
    let found = findings(&sandbox.place(LAYERED));
    assert!(matches!(&found[..], [one] if one.starts_with("hidden-character")), "{found:?}");
}

#[test]
fn an_org_is_linted_with_each_of_its_solutions() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    // Its paths are those of the repositories that extend it.
    org.write("rules.md", format!("{STALE}[a](gone.md)\n")).skill("skills/a", "Text.");
    org.write("solutions/billing/b.md", skill("summry: Money", "Text."));
    assert_eq!(findings(&org), ["dead-link rules.md:2", "near-miss-key solutions/billing/b.md:2"]);
}

#[test]
fn a_flag_says_that_a_folder_is_an_org() {
    let sandbox = Sandbox::new();
    let org = project(&sandbox, &[("AGENTS.md", "Text.\n"), ("rules.md", "[a](gone.md)\n")]);
    assert_eq!(findings(&org), NONE);
    assert_eq!(diagnostics(&org.run("lint --org --format json")), ["dead-link rules.md:1"]);
}

#[test]
fn the_files_of_every_engine_are_read() {
    let files = [
        ".claude/rules/a.md",
        ".cursor/rules/a.mdc",
        ".cursorrules",
        ".github/copilot-instructions.md",
        "AGENTS.md",
        "docs/GEMINI.md",
    ];
    assert_eq!(
        lint(&files.map(|file| (file, STALE))),
        files.map(|file| format!("dead-path {file}:1"))
    );
}

#[test]
fn skills_that_a_repository_publishes_are_read() {
    let text = skill("name: a", "Text.");
    let found = lint(&[
        ("AGENTS.md", "A."),
        ("skills/a/SKILL.md", &text),
        ("tests/skills/a/SKILL.md", &text),
    ]);
    assert_eq!(found, ["dropped-skill skills/a/SKILL.md:1"]);
}

#[test]
fn samples_ignored_files_and_inner_places_are_left_out() {
    let found = lint(&[
        (".gitignore", "/scratch\n"),
        ("scratch/AGENTS.md", STALE),
        ("tests/fixtures/AGENTS.md", STALE),
        ("inner/.agent/manifest.yaml", ""),
        ("inner/AGENTS.md", STALE),
    ]);
    assert_eq!(found, NONE);
}

#[test]
fn a_folder_may_name_what_the_rest_of_its_repository_has() {
    let sandbox = Sandbox::new();
    let text = "`docs/guide.md`, `make all`\n`docs/gone.md`\n";
    let folder = project(&sandbox, &[("Makefile", "all:\n"), ("web/AGENTS.md", text)]);
    assert_eq!(diagnostics(&folder.run("lint web --format json")), ["dead-path web/AGENTS.md:2"]);
}

#[test]
fn a_file_that_cannot_be_read_is_not_passed_over() {
    let sandbox = Sandbox::new();
    let folder = project(&sandbox, &[]);
    folder.run("lint").exits(0).prints("no agent context");
    assert_eq!(findings(folder.write("AGENTS.md", b"A\ncaf\xe9\n")), ["encoding AGENTS.md:2"]);
}
