//! Imports that are killed at each of their writes in turn, by the preloaded `kill_at.c`.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::{path::Path, process::Command};

use super::SKILL;
use crate::support::{BINARY, Folder, Sandbox};

/// Kills an import of what `prepare` writes at each write. Another import must then finish the job.
fn sweep(prepare: impl Fn(&Folder<'_>), inspect: impl Fn(&Folder<'_>)) {
    let sandbox = Sandbox::new();
    let library = sandbox.folder("").path.join("kill_at.so");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/kill_at.c");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"]).args([&library, &source]).arg("-ldl");
    assert!(cc.status().unwrap().success());

    let mut trees = Vec::new();
    for point in 1_u32.. {
        let place = sandbox.folder(&point.to_string());
        prepare(&place);
        let mut import = place.command(BINARY);
        import.arg("import").env("LD_PRELOAD", &library).env("KILL_AT", point.to_string());
        let was_killed = import.output().unwrap().status.code().is_none();

        inspect(&place);
        place.run("import").exits(0);
        place.build();
        trees.push(place.tree());
        if !was_killed {
            break;
        }
    }
    let whole = trees.pop().unwrap();
    assert!(trees.len() >= 10, "only {} imports were killed", trees.len());
    for (at, tree) in trees.iter().enumerate() {
        assert!(*tree == whole, "after a kill at write {}: {:?}", at + 1, tree.keys());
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
