//! A second command, or a person, changes the files while a command is paused at each of its writes.

use crate::support::{Folder, Sandbox};

fn project(sandbox: &Sandbox) -> Folder<'_> {
    let project = sandbox.folder("project");
    let manifest = "opencontext: \"1.0\"\nid: shop\ncollections: {docs: {source: docs/**}}\n";
    project.write("opencontext.yaml", manifest).write("docs/a.md", "Original.\n");
    project
}

/// Runs `test` with each point until it returns `None`, which must not be too soon.
#[track_caller]
fn at_each_write(test: impl Fn(usize) -> Option<()>) {
    assert!((1..).map_while(test).count() >= 5);
}

#[test]
fn of_two_adds_of_one_id_the_second_is_refused() {
    at_each_write(|point| {
        let sandbox = Sandbox::new();
        let project = project(&sandbox);
        let add = |text| format!("context add docs.b --type note --content {text}");

        let [first, second] = project.race(point, &add("First"), &add("Second"))?;

        first.exits(0);
        second.exits(1).says("is already in");
        assert!(project.read("docs/b.md").ends_with("First\n"));
        Some(())
    });
}

#[test]
fn two_supersedes_each_get_a_version() {
    at_each_write(|point| {
        let sandbox = Sandbox::new();
        let project = project(&sandbox);
        let supersede = |text| format!("context supersede docs.a --content {text}");

        let [first, second] = project.race(point, &supersede("First"), &supersede("Second"))?;

        first.exits(0);
        second.exits(0);
        assert!(project.read("docs/a.v2.md").ends_with("First\n"));
        assert!(project.read("docs/a.v3.md").ends_with("Second\n"));
        Some(())
    });
}

#[test]
fn a_build_keeps_settings_that_are_saved_while_it_runs() {
    const SAVED: &str = r#"{"mcpServers": {"mine": {"command": "saved"}}}"#;
    for old in [None, Some(r#"{"mcpServers": {"mine": {"command": "old"}}}"#)] {
        at_each_write(|point| {
            let sandbox = Sandbox::new();
            let place = sandbox.place("targets: [claude]");
            place.write(".agent/mcp/ours.yaml", "command: serve\n");
            if let Some(old) = old {
                place.write(".mcp.json", old);
            }

            let run = place.run_paused(point, "build", || {
                place.write(".mcp.json", SAVED);
            })?;

            assert_eq!(place.read(".mcp.json"), SAVED, "at write {point}");
            if run.code != Some(0) {
                run.exits(2).says("`.mcp.json` changed while this command ran");
            }
            place.build();
            let servers = &place.json(".mcp.json")["mcpServers"];
            assert_eq!(
                [&servers["mine"]["command"], &servers["ours"]["command"]],
                ["saved", "serve"]
            );
            Some(())
        });
    }
}

#[test]
fn a_build_keeps_an_artifact_that_is_edited_while_it_runs() {
    at_each_write(|point| {
        let sandbox = Sandbox::new();
        let place = sandbox.place("targets: [claude]");
        place.write(".agent/a.md", "Old.\n").build();

        place.write(".agent/a.md", "New.\n").run_paused(point, "build", || {
            place.append("CLAUDE.md", "Mine.\n");
        })?;

        assert!(place.read("CLAUDE.md").ends_with("Mine.\n"), "at write {point}");
        Some(())
    });
}

#[test]
fn a_file_that_appears_during_a_memory_update_stays_and_undoes_the_update() {
    at_each_write(|point| {
        let sandbox = Sandbox::new();
        let folder = sandbox.folder("shop");
        folder.write("go.mod", "module shop\n").write("AGENTS.md", "# Shop\n");

        let run = folder.run_paused(point, "memory update --add-sections", || {
            folder.write("CLAUDE.md", "Mine.\n");
        })?;

        assert_eq!(folder.read("CLAUDE.md"), "Mine.\n");
        assert_eq!(folder.read("AGENTS.md") == "# Shop\n", run.code == Some(2), "{run}");
        assert!(!folder.exists(".agent.staging"));
        Some(())
    });
}

#[test]
fn an_import_keeps_notes_that_are_saved_while_it_runs() {
    at_each_write(|point| {
        let sandbox = Sandbox::new();
        let place = sandbox.place("targets: [claude]");
        place.write(".agent/notes.md", "Old.\n").build();

        place.append("CLAUDE.md", "Added.\n").run_paused(point, "import", || {
            place.append(".agent/notes.md", "Mine.\n");
        })?;

        assert!(place.read(".agent/notes.md").ends_with("Mine.\n"), "at write {point}");
        Some(())
    });
}
