//! After a fault at any write, running the command again gives what an undisturbed run gives, with
//! no temporary file left anywhere.

use std::collections::BTreeSet;

use crate::support::{Fault, Folder, Sandbox};

/// Meets each of `faults` at each write of `arguments`, in what `prepare` writes. Then `finish` runs.
fn sweep(
    faults: &[Fault],
    arguments: &str,
    prepare: impl Fn(&Folder<'_>),
    finish: impl Fn(&Folder<'_>),
) {
    let sandbox = Sandbox::new();
    let run = |fault, point| {
        for folder in ["shop", "state", "home"] {
            sandbox.folder(folder).remove("");
        }
        let folder = sandbox.folder("shop");
        prepare(&folder);
        let has_met = folder.meets(fault, point, arguments);
        finish(&folder);
        (has_met, sandbox.folder("").tree())
    };
    let (_, whole) = run(Fault::Kill, 0);
    for &fault in faults {
        let trees = (1..).map(|point| run(fault, point)).take_while(|(has_met, _)| *has_met);
        let check = |(at, (_, tree)): (usize, (bool, super::Tree))| {
            let paths = tree.keys().chain(whole.keys());
            let wrong: BTreeSet<_> = paths.filter(|&it| tree.get(it) != whole.get(it)).collect();
            assert!(wrong.is_empty(), "after {fault:?} at write {}: {wrong:?}", at + 1);
        };
        assert!(trees.enumerate().map(check).count() >= 2);
    }
}

fn again(arguments: &str) -> impl Fn(&Folder<'_>) {
    move |folder| drop(folder.run(arguments).exits(0))
}

fn write_project(folder: &Folder<'_>) {
    let manifest = "opencontext: \"1.0\"\nid: shop\ncollections: {docs: {source: docs/**}}\n";
    folder.write("opencontext.yaml", manifest).write("docs/a.md", "A.\n");
}

#[test]
fn of_a_memory_update() {
    let prepare = |folder: &Folder<'_>| {
        // The stale line makes the update save a copy under the state directory.
        let stale = "# Shop\n\n## Stack\n<!-- agent-memory:managed -->\n- Perl\n";
        folder.write("go.mod", "module shop\n\ngo 1.24\n").write("AGENTS.md", stale);
    };
    sweep(&Fault::ALL, "memory update", prepare, again("memory update"));
}

#[test]
fn of_context_init() {
    const INIT: &str = "context --at 2026-08-09 init";
    sweep(&Fault::ALL, INIT, |_| {}, again(INIT));
}

#[test]
fn of_context_add() {
    const ADD: &str = "context --at 2026-08-09 add docs.new.b --type note --content Text";
    sweep(&[Fault::Kill], ADD, write_project, |folder| {
        folder.run("context validate").exits(0);
        let is_added = folder.exists("docs/new/b.md");
        folder.run(ADD).exits(i32::from(is_added));
    });
}

#[test]
fn of_context_output_which_is_never_torn() {
    const GET: &str = "context get docs.a --format json --output out.json";
    let prepare = |folder: &Folder<'_>| write_project(folder.write("out.json", "\"Old\""));
    sweep(&Fault::ALL, GET, prepare, |folder| {
        let found = folder.json("out.json");
        assert!(found == "Old" || found["id"] == "docs.a");
        again(GET)(folder);
    });
}

#[test]
fn of_store_install() {
    for install in ["store install", "store install --link"] {
        let prepare = |folder: &Folder<'_>| {
            folder.write(".agent/manifest.yaml", "store: home\ntargets: [codex]");
            folder.write(".agent/library/a.md", "A.\n").write(".agent/library/b.md", "B.\n");
        };
        sweep(&Fault::ALL, install, prepare, again(install));
    }
}

#[test]
fn of_a_build_into_a_folder_that_is_another_file_system() {
    let kills = (1..).take_while(|&point| {
        let sandbox = Sandbox::new();
        let place = sandbox.place("targets: [claude]");
        place.write(".claude/mine.txt", "Mine.\n").build();
        let before = place.tree();

        let run = place.skill(".agent/skills/a", "A.\n").run_with_mount(".claude", point, "build");
        if run.code.is_some() {
            place.run("check").exits(0);
        }

        // With the skill gone, no later write passes by the copy that the kill may have left.
        place.remove(".agent/skills").run_with_mount(".claude", 0, "build").exits(0);
        assert!(place.tree() == before, "after a kill at write {point}: {:?}", place.tree().keys());
        run.code.is_none()
    });
    assert!(kills.count() >= 10);
}

#[test]
fn drafts_are_not_linted() {
    let sandbox = Sandbox::new();
    let folder = sandbox.folder("shop");
    folder.write("AGENTS.md", "# Shop\n");
    folder.write(".agent.staging/authored/AGENTS.md", "See [the plan](missing.md).\n");
    folder.run("lint --strict").exits(0).omits("staging");
}
