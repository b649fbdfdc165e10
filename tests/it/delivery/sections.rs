//! Sections that a marker moves to the store.

use super::{assert_refused, stored, warnings};
use crate::support::{Folder, Sandbox};

const MARKER: &str = "<!-- agent-ctx:on-demand when you need it -->";

/// A place with one document, in which `MARK` stands for a marker.
fn marked<'a>(sandbox: &'a Sandbox, text: &str) -> Folder<'a> {
    let place = sandbox.place("");
    place.write(".agent/a.md", text.replace("MARK", MARKER));
    place
}

#[test]
fn a_section_moves_with_those_below_it_and_leaves_its_heading() {
    let sandbox = Sandbox::new();
    let text = "# A\n\n## Café\nMARK\nAsk @ann.\n\n### Milk\nMARK\nFoam.\n\n## Tea\n\nStays.\n";
    let place = marked(&sandbox, text);
    place.build();

    assert_eq!(stored(&place), ["a.cafe"]);
    assert_eq!(
        place.read(".agents/context/a.cafe.md"),
        format!("## Café\n{MARKER}\nAsk @ann.\n\n### Milk\n{MARKER}\nFoam.\n")
    );
    let left = "## Café\n\nRead `.agents/context/a.cafe.md` when you need it.\n\n## Tea\n\nStays.";
    assert!(place.read("CLAUDE.md").contains(left));
}

#[test]
fn every_section_gets_an_id_of_its_own() {
    let sandbox = Sandbox::new();
    let text = "# B\nMARK\n# B 3\nMARK\n# B\nMARK\n# 规约\nMARK\n# 规则\nMARK\n";
    let place = marked(&sandbox, text);
    place.write(".agent/library/a/b.md", "A document.\n").build();

    let ids = stored(&place);
    assert_eq!(ids.len(), 6);
    assert!(["a.b-2", "a.b-3", "a.b-4"].iter().all(|id| ids.iter().any(|found| found == id)));
    assert_eq!(place.read(".agents/context/a.b.md"), "A document.\n");
}

#[test]
fn a_pointer_does_not_become_part_of_an_underlined_heading() {
    let sandbox = Sandbox::new();
    let place = marked(&sandbox, "One\r\n---\r\nMARK\r\nTwo\r\n---\r\nStays.\r\n");
    place.build();
    let context = place.read("CLAUDE.md");
    assert!(
        context.contains("One\n---\n\nRead `.agents/context/a.one.md` when you need it.\n\nTwo\n")
    );

    let line = context.lines().position(|line| line == "Stays.").unwrap() + 1;
    place.run(&format!("explain CLAUDE.md:{line}")).exits(0).prints(".agent/a.md:6 ");
}

#[test]
fn a_marker_in_code_is_text() {
    let sandbox = Sandbox::new();
    let place = marked(&sandbox, "# A\n\n`MARK`\n\n```\nMARK\n```\n\n~~~\nMARK\n~~~\n\n    MARK\n");
    place.build();
    assert!(stored(&place).is_empty());
    assert_eq!(place.read("CLAUDE.md").matches(MARKER).count(), 4);
}

#[test]
fn an_open_fence_goes_with_its_section_and_swallows_nothing_else() {
    let sandbox = Sandbox::new();
    let place = marked(&sandbox, "# A\nMARK\n```sh\n# no heading\n");
    place.write(".agent/b.md", "Next.\n");
    assert!(warnings(&place).is_empty());
    assert!(place.read(".agents/context/a.a.md").ends_with("```sh\n# no heading\n"));
    assert!(!place.read("CLAUDE.md").contains("```"));
}

#[test]
fn a_marker_needs_a_heading_and_an_end() {
    for (text, line, message) in [
        ("Text.\n\nMARK\n\n# A\n", 3, "has no heading above it"),
        ("```\n# A\n```\nMARK\n", 4, "has no heading above it"),
        ("# A\n<!-- agent-ctx:on-demand when\n", 2, "is never closed"),
    ] {
        let sandbox = Sandbox::new();
        assert_refused(&marked(&sandbox, text), &format!(".agent/a.md:{line}"), message);
    }
}
