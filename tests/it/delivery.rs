//! When a document reaches an agent: always, by its paths, or on demand from the store.

use crate::support::Sandbox;

#[test]
fn a_library_document_goes_to_the_store_and_leaves_a_line_in_the_index() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/library/money.md", "---\nsummary: when you count\n---\nCents.\n").build();

    assert_eq!(place.read(".agents/context/money.md"), "Cents.\n");
    let context = place.read("CLAUDE.md");
    assert!(context.contains("`.agents/context/money.md`: when you count"));
    assert!(!context.contains("Cents."));
}
