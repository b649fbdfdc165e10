//! A document whose text is read from a file of its repository.

use super::{assert_refused, document, warnings};
use crate::support::{Folder, Sandbox, pinned};

const GUIDE: &str = "---\ntitle: Guide\n---\n# Guide\n\n## Café rules\n\nBrew.\n\n### Milk\n\nFoam.\n\n\
                     ## Twice\n\n```\n## Fenced\n```\n\n## Twice\n\nWhat's new\n----------\n\nNews.\n\n\
                     ## 规约 A\n\n中文。\n\n## Правила\n\nТекст.\n";

fn anchored<'a>(sandbox: &'a Sandbox, source: &str) -> Folder<'a> {
    let place = sandbox.place("");
    place.write("docs/guide.md", GUIDE).write("docs/c#/a.md", "Sharp.\n");
    place.write("src/a.rs", "\u{feff}one\r\n\r\n    three\r\nfour\r\n");
    place.write(".agent/library/a.md", document(&format!("source: \"{source}\""), ""));
    place
}

#[test]
fn a_source_is_a_file_a_section_or_some_lines() {
    let brewing = "## Café rules\n\nBrew.\n\n### Milk\n\nFoam.\n";
    for (source, expected) in [
        ("docs/guide.md", GUIDE.split_once("\n---\n").unwrap().1),
        ("docs/c#/a.md", "Sharp.\n"),
        ("docs/guide.md#Café rules", brewing),
        ("docs/guide.md#cafe-rules", brewing),
        ("docs/guide.md#whats-new", "What's new\n----------\n\nNews.\n"),
        ("docs/guide.md#规约 A", "## 规约 A\n\n中文。\n"),
        ("docs/guide.md#правила", "## Правила\n\nТекст.\n"),
        ("src/a.rs:2-4", "    three\nfour\n"),
        ("./src/a.rs:1", "one\n"),
    ] {
        let sandbox = Sandbox::new();
        let place = anchored(&sandbox, source);
        place.build();
        assert_eq!(place.read(".agents/context/a.md"), expected, "{source}");
    }
}

#[test]
fn a_source_that_cannot_be_read_is_refused() {
    for (source, message) in [
        ("docs/gone.md", "there is no such file"),
        ("docs", "there is no such file"),
        ("../outside.md", "leaves the layer's repository"),
        ("/outside.md", "leaves the layer's repository"),
        ("CLAUDE.md", "generated or hidden"),
        (".env", "generated or hidden"),
        ("docs/guide.md#Twice", "2 times"),
        ("docs/guide.md#Fenced", "has no heading"),
        ("docs/guide.md#Mikl", "did you mean `Milk`?"),
        ("docs/guide.md#其他 A", "has no heading"),
        ("src/a.rs#L1-L2", "or give lines"),
        ("src/a.rs:3-9", "has 4 lines"),
        ("src/a.rs:3-", "is not a file, a heading or a range of lines"),
    ] {
        let sandbox = Sandbox::new();
        assert_refused(&anchored(&sandbox, source), ".agent/library/a.md:2", message);
    }
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_a_source_to_what_it_may_not_name() {
    for target in ["../.env", "../../beside/a.md"] {
        let sandbox = Sandbox::new();
        sandbox.folder("beside").write("a.md", "Private.\n");
        let place = anchored(&sandbox, "docs/link.md");
        place.write(".env", "Private.\n").link("docs/link.md", target);
        place.refuses("build").says("bad-link").omits("Private.");
    }
}

#[test]
fn text_that_a_source_leaves_out_is_warned_of() {
    let sandbox = Sandbox::new();
    let place = anchored(&sandbox, "src/a.rs:2");
    place.write(".agent/b.md", document("source: src/a.rs:1", "Its own text."));
    let mut found = warnings(&place);
    found.sort();
    assert_eq!(found, ["ignored-file .agent/b.md:2", "ignored-file .agent/library/a.md:2"]);
}

#[test]
fn a_heading_that_yaml_takes_for_a_comment_still_selects_its_section() {
    let sandbox = Sandbox::new();
    let place = anchored(&sandbox, "src/a.rs");
    place.write(".agent/b.md", document("source: docs/guide.md #Milk", ""));
    assert_eq!(warnings(&place), [""; 0]);
    place.build();
    let context = place.read("CLAUDE.md");
    assert!(context.contains("Foam.") && !context.contains("Brew."), "{context}");
}

#[test]
fn one_line_that_moves_and_is_edited_stops_the_build() {
    let sandbox = Sandbox::new();
    let place = anchored(&sandbox, "f.md:2-2");
    place.write("f.md", "Intro\nUse TLS 1.2.\nEnd\n").build();
    place.write("f.md", "Intro\nUse TLS 1.3.\nEnd\n").build();
    place.write("f.md", "Title\nIntro\nUse TLS 1.4.\nEnd\n");
    place.refuses("build").says("source: f.md:3-3");
}

#[test]
fn only_a_change_to_the_named_text_makes_the_place_stale() {
    let sandbox = Sandbox::new();
    let place = anchored(&sandbox, "docs/guide.md#Milk");
    place.build();
    place.replace("docs/guide.md", "News.", "Olds.").run("check").exits(0);
    place.replace("docs/guide.md", "Foam.", "Froth.").run("check").exits(1);
}

#[test]
fn a_pinned_layer_reads_its_own_repository_at_its_pin() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.write("a.md", document("source: docs/a.md", "")).write("docs/a.md", "Pinned.\n").commit();
    org.write("docs/a.md", "Later.\n");
    let place = sandbox.place(&pinned("main"));
    place.write("docs/a.md", "The place's.\n").build();
    assert!(place.read("CLAUDE.md").ends_with("\nPinned.\n"));
}

#[test]
fn a_staged_build_waits_for_the_source_to_be_staged() {
    let sandbox = Sandbox::new();
    let place = anchored(&sandbox, "docs/guide.md#Milk");
    place.build();
    sandbox.repository("place").commit();

    place.replace("docs/guide.md", "Foam.", "Froth.");
    place.run("build --stage").exits(0).says("leaves out the changes to `docs/guide.md`");
    place.git(&["add", "docs"]);
    place.run("build --stage").exits(0);
    assert!(place.git(&["show", ":.agents/context/a.md"]).ends_with("Froth."));
}

#[test]
fn lines_that_have_moved_stop_the_build_with_their_new_range() {
    for (edited, range) in [
        ("new\none\ntwo\nthree\nfour\n", "3-4"),
        ("two\nthree\nfour\n", "1-2"),
        ("one\ntwo\ninserted\nthree\nfour\n", "2-4"),
        ("new\none\ntwo\nedited\nfour\n", "3-4"),
    ] {
        let sandbox = Sandbox::new();
        let place = anchored(&sandbox, "f.md:2-3");
        place.write("f.md", "one\ntwo\nthree\nfour\n").build();
        place.write("f.md", edited);
        for command in ["build", "check", "route a"] {
            place.refuses(command).says("source-moved").says(&format!("`source: f.md:{range}`"));
        }
        place.replace(".agent/library/a.md", "2-3", range).build();
        assert!(place.read(".agents/context/a.md").starts_with("two\n"), "{edited}");
    }
}

#[test]
fn lines_may_be_edited_in_place_or_chosen_anew() {
    let sandbox = Sandbox::new();
    let place = anchored(&sandbox, "f.md:2");
    let compiled = || place.read(".agents/context/a.md");
    place.write("f.md", "one\ntwo\nthree\n").build();
    place.replace("f.md", "two", "edited").build();
    assert_eq!(compiled(), "edited\n");
    place.replace(".agent/library/a.md", "f.md:2", "f.md:3").build();
    assert_eq!(compiled(), "three\n");
    place.write("f.md", "one\ntwo\nnew\nthree\n").run("build --force").exits(0);
    assert_eq!(compiled(), "new\n");
}
