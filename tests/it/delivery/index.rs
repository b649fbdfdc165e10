//! The store of a place, and the index that leads there.

use super::{document, stored, warnings};
use crate::support::Sandbox;

#[test]
fn a_library_document_goes_to_the_store_and_leaves_a_line_in_the_index() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude, gemini, codex]");
    place.write(".agent/library/money.md", document("summary: when you count", "Cents, @ann."));
    place.write(".agent/tone.md", document("delivery: on-demand", "# Our tone\n\nFormal.")).build();

    assert_eq!(place.read(".agents/context/money.md"), "Cents, @ann.\n");
    let context = place.read("CLAUDE.md");
    assert_eq!(
        context.split_once("\n## On-demand context\n\n").unwrap().1,
        "Read a file when its topic comes up, and before you touch one of its paths.\n\n\
         - `.agents/context/tone.md`: Our tone\n\
         - `.agents/context/money.md`: when you count\n\n\
         1. Open the file. Paths are from this folder, but for links with `../`.\n\
         2. If you cannot, ask `agent-ctx serve` (`get_document`, with the file's name).\n\
         3. If that fails too, stop, and name what you could not read.\n"
    );
    assert!(!context.contains("Cents") && !context.contains("Formal"));
    assert!(place.read("GEMINI.md") == context && place.read("AGENTS.md") == context);
}

#[test]
fn the_store_is_owned_and_pruned_like_any_artifact() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/library/a.md", "A.\n").write(".agents/context/mine.md", "Mine.\n").build();

    place.append(".agents/context/a.md", "Edit.\n").run("check").exits(1);
    place.refuses("build").says(".agent/library/a.md");
    place.write(".agents/context/a.md", "A.\n").remove(".agent/library").build();
    assert_eq!(stored(&place), ["mine"]);
    assert!(!place.read("CLAUDE.md").contains("On-demand"));
}

#[test]
fn a_long_index_moves_behind_one_pointer() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    // Each line of the index then has 128 bytes.
    let page = document(&format!("summary: {}", "x".repeat(100)), "Text.");
    for number in 10..42 {
        place.write(&format!(".agent/library/{number}.md"), &page);
    }
    place.build();
    assert_eq!(place.read("CLAUDE.md").matches("\n- `").count(), 32);

    place.write(".agent/library/42.md", &page).build();
    let context = place.read("CLAUDE.md");
    assert!(context.contains("`.agents/context/_index.md`") && context.len() < 600);
    assert_eq!(place.read(".agents/context/_index.md").matches("\n- `").count(), 33);
}

#[test]
fn a_summary_stays_one_harmless_line() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let fields = "summary: |\n  ask @ann\n  # <!-- or";
    place.write(".agent/library/a.md", document(fields, "A.")).build();
    assert!(place.read("GEMINI.md").contains("a.md`: ask `@ann` # &lt;!-- or\n"));
}

#[test]
fn a_document_is_in_the_index_of_its_targets_alone() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/library/a.md", document("targets: [gemini]", "A."));
    place.write(".agent/library/b.md", document("targets: [codex]", "B.")).build();

    assert_eq!(stored(&place), ["a"]);
    assert!(place.read("GEMINI.md").contains("context/a.md"));
    assert!(!place.read("CLAUDE.md").contains("On-demand"));
}

#[test]
fn the_template_compiles_and_mempalace_is_named_only_with_its_server() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/filing.md", include_str!("../../../templates/mempalace-store.md"));
    assert!(warnings(&place).is_empty());
    let command = "store export --format mempalace";
    assert!(place.read(".agents/context/filing.md").contains(command));
    assert_eq!(place.run(command).exits(0).json()[0]["source_file"], ".agents/context/filing.md");

    let way = "or MemPalace (wing `system-context`, room `store`)";
    assert!(!place.read("CLAUDE.md").contains(way));
    place.write(".agent/mcp/memory.yaml", "command: python\nargs: [-m, mempalace.mcp_server]\n");
    place.build();
    assert!(place.read("CLAUDE.md").contains(way));
}
