//! `budget`: what stops a build, what moves, and in which order.

use super::{MANIFEST, document, filler, stored, warnings};
use crate::{
    records::{decide, org_and_place},
    support::{Folder, LAYERED, Sandbox},
};

fn overflowing(bytes: usize) -> String {
    format!("budget: {{bytes: {bytes}, overflow: store}}\n")
}

/// What is in the store after a build within `bytes`.
#[track_caller]
fn moved(place: &Folder<'_>, manifest: &str, bytes: usize) -> Vec<String> {
    place.write(MANIFEST, overflowing(bytes) + manifest).build();
    assert!(place.read("CLAUDE.md").len() <= bytes);
    stored(place)
}

#[test]
fn one_byte_over_stops_the_build_and_lists_the_largest_sections() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let text = format!("# A\n\n## Small\n\n{}\n## Large\n\n{}", filler("a", 300), filler("b", 900));
    place.write(".agent/a.md", text).build();
    let bytes = place.read("CLAUDE.md").len();

    place.write(MANIFEST, format!("budget: {{bytes: {bytes}}}")).build();
    place.write(MANIFEST, format!("budget: {{bytes: {}, overflow: fail}}", bytes - 1));
    let run = place.refuses("build").says(&format!("would have {bytes} bytes"));
    let at = |section| run.stderr.find(section).unwrap();
    assert!(at(".agent/a.md: Large") < at(".agent/a.md: Small"));
}

#[test]
fn the_lowest_layer_moves_first_and_there_the_largest() {
    let sandbox = Sandbox::new();
    let (org, place) = (sandbox.folder("org"), sandbox.place(""));
    org.write("a.md", filler("a", 1000)).write("b.md", filler("b", 2000));
    org.write("solutions/billing/c.md", filler("c", 3000));
    place.write(".agent/d.md", filler("d", 4000));

    assert!(moved(&place, LAYERED, 11_000).is_empty());
    assert_eq!(moved(&place, LAYERED, 9000), ["b"]);
    assert_eq!(moved(&place, LAYERED, 8000), ["a", "b"]);
    assert_eq!(moved(&place, LAYERED, 5500), ["a", "b", "c"]);
    // Once `c` has moved, `a` fits again.
    assert_eq!(moved(&place, LAYERED, 6000), ["b", "c"]);
    let reversed = format!("{LAYERED}compose: {{precedence: [org, solution, repo]}}");
    assert_eq!(moved(&place, &reversed, 9000), ["d"]);
}

#[test]
fn only_the_largest_sections_move_if_they_are_enough() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(&overflowing(3000));
    let [small, large] = [filler("small", 1000), filler("large", 3000)];
    place.write(".agent/a.md", format!("# A\n\n## One\n\n{small}\n## Two\n\n{large}"));
    place.build().says("the section `Two`").says("moved to `.agents/context/a.two.md`");

    assert_eq!(place.read(".agents/context/a.two.md"), format!("## Two\n\n{large}"));
    let left = format!("{small}\n## Two\n\nRead `.agents/context/a.two.md` when you work on Two");
    assert!(place.read("CLAUDE.md").contains(&left));
}

#[test]
fn a_whole_document_leaves_its_heading_or_else_its_title() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(&overflowing(1000));
    place.write(".agent/a.md", format!("# First\n\n{}", filler("a", 2000)));
    place.write(".agent/b.md", document("title: Second", &filler("b", 2000)));
    assert_eq!(warnings(&place), ["moved .agent/a.md", "moved .agent/b.md"]);

    let context = place.read("CLAUDE.md");
    assert!(context.contains("# First\n\nRead `.agents/context/a.md` when you work on First"));
    assert!(context.contains("# Second\n\nRead `.agents/context/b.md` when you work on Second"));
}

#[test]
fn a_moved_document_still_says_when_to_read_it() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(&overflowing(1000));
    place.write(".agent/a.md", document("summary: before a release.", &filler("a", 2000))).build();
    let pointer = "On demand: `.agents/context/a.md` (before a release)\n";
    assert!(place.read("CLAUDE.md").contains(pointer));
}

#[test]
fn what_must_stand_never_moves() {
    for (name, fields) in
        [("_schema.md", "title: A"), ("a.md", "type: Constraint"), ("a.md", "delivery: always")]
    {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(&format!(".agent/{name}"), document(fields, &filler("a", 3000)));
        place.write(".agent/b.md", filler("b", 1000));
        assert_eq!(moved(&place, "", 3800), ["b"]);
        place.write(MANIFEST, overflowing(3000)).refuses("build").says("still has").says(name);
    }
}

#[test]
fn the_decisions_block_counts_and_never_moves() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    decide(&org, "a", &format!("Active 2026-01-01; rationale: {}", "why ".repeat(100)));
    place.write(".agent/large.md", filler("large", 1000)).build();
    let bytes = place.read("CLAUDE.md").len();

    let manifest = format!("{LAYERED}decisions_cache: true\n");
    assert_eq!(moved(&place, &manifest, bytes - 1), ["large"]);
    assert!(place.read("CLAUDE.md").contains("Rule a."));
    place.write(MANIFEST, overflowing(800) + &manifest).refuses("build").says("decisions");
}

#[test]
fn pointers_that_do_not_fit_go_to_the_stored_index() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    for number in 0..30 {
        place.write(&format!(".agent/{number}.md"), filler("a", 200));
    }
    assert_eq!(moved(&place, "", 700).len(), 31);
    assert!(place.read("CLAUDE.md").contains("`.agents/context/_index.md`"));
    assert_eq!(place.read(".agents/context/_index.md").matches("\n- `").count(), 30);
}

#[test]
fn a_file_that_fits_loses_nothing_for_one_that_does_not() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/a.md", document("targets: [claude]", &filler("a", 2500)));
    place.write(".agent/b.md", document("targets: [gemini]", &filler("b", 2000)));
    place.write(".agent/c.md", document("targets: [gemini]", &filler("c", 1500)));
    assert_eq!(moved(&place, "", 3000), ["b"]);
}

#[test]
fn the_remedy_that_a_ceiling_names_works() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [antigravity]\n");
    place.write(".agent/a.md", filler("a", 25_000));
    place.build().says("over-ceiling").says("overflow: store");
    place.append(MANIFEST, &overflowing(24_000)).build().omits("warning");
}
