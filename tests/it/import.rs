//! `import`: what people wrote for engines becomes the repo layer, and nothing is lost.

use crate::support::Sandbox;

#[test]
fn a_context_file_becomes_the_project_document_and_needs_no_force() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("CLAUDE.md", "# Rules\n\nAmounts are cents.\n");

    place.run("import").exits(0).prints("Next: agent-ctx build");
    place.build();

    assert_eq!(place.read(".agent/project.md"), "# Rules\n\nAmounts are cents.\n");
    assert!(place.read("CLAUDE.md").ends_with("Amounts are cents.\n"));
}
