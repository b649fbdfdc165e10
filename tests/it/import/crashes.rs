//! Imports that are killed, or find the disk full, at each of their writes in turn.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use super::SKILL;
use crate::support::{Fault, Folder, Sandbox};

/// Stops an import of what `prepare` writes at each write. Another import must then finish the job.
fn sweep(prepare: impl Fn(&Folder<'_>), inspect: impl Fn(&Folder<'_>)) {
    for fault in Fault::ALL {
        let (sandbox, mut trees) = (Sandbox::new(), Vec::new());
        for point in 1.. {
            let place = sandbox.folder(&point.to_string());
            prepare(&place);
            let has_met = place.meets(fault, point, "import");

            inspect(&place);
            place.run("import").exits(0);
            place.build();
            trees.push(place.tree());
            if !has_met {
                break;
            }
        }
        let whole = trees.pop().unwrap();
        assert!(trees.len() >= 10, "only {} imports were stopped", trees.len());
        for (at, tree) in trees.iter().enumerate() {
            assert!(*tree == whole, "after {fault:?} at write {}: {:?}", at + 1, tree.keys());
        }
    }
}

fn write_items(place: &Folder<'_>) {
    place
        .write(".claude/skills/a/SKILL.md", SKILL)
        .write(".claude/skills/a/notes.txt", "Notes.\n")
        .write(".claude/settings.json", r#"{"permissions": {"deny": ["WebFetch"]}}"#);
}

#[test]
fn a_first_import_leaves_the_whole_layer_or_none() {
    sweep(
        |place| write_items(place.write("CLAUDE.md", "Cents.\n")),
        |place| {
            let parts = [".agent/build.lock", ".agent/project.md", ".agent/skills/a/notes.txt"];
            assert_eq!(parts.map(|path| place.exists(path)), [place.exists(".agent"); 3]);
        },
    );
}

#[test]
fn a_later_import_owns_nothing_before_its_sources_are_there() {
    sweep(
        |place| {
            place.write(".agent/manifest.yaml", "").write(".agent/rules.md", "Cents.\n").build();
            write_items(place.append("CLAUDE.md", "Added.\n"));
        },
        |place| {
            let is_owned = place.read(".agent/build.lock").contains(".claude/skills/a");
            let parts = [".agent/notes.md", ".agent/skills/a/notes.txt"];
            assert!(!is_owned || parts.iter().all(|path| place.exists(path)));
        },
    );
}
