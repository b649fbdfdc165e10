//! In a place, the memory file is a source.

use super::{STACK, shop};
use crate::support::Sandbox;

const SOURCE: &str = ".agent/project.md";

#[test]
fn only_the_source_is_written() {
    let sandbox = Sandbox::new();
    let place = shop(&sandbox);
    place.write(".agent/manifest.yaml", "targets: [claude, agents]\n").write(".agent/a.md", "A.\n");
    place.run("memory").prints(".agent/project.md is missing");
    for is_built in [false, true] {
        if is_built {
            place.build();
        }
        let before = place.tree();
        place.run("memory update --initialized-at 2026-03-01").exits(0).prints("agent-ctx build");
        place.run("memory restructure").exits(0);
        place.run("memory check").exits(0);
        assert!(place.read(SOURCE).contains(STACK));
        assert_eq!(place.remove(SOURCE).tree(), before);
    }
}

#[test]
fn what_it_writes_builds_and_lints_clean() {
    let sandbox = Sandbox::new();
    let place = shop(&sandbox);
    place.write(".agent/manifest.yaml", "").write("docs/devdocs/04-dev-tasks.md", "T-01\n");
    place.run("memory update --initialized-at 2026-03-01").exits(0);
    place.run("build --strict").exits(0);
    place.run("lint --strict").exits(0);
    assert!(place.read("CLAUDE.md").contains("- Go 1.24"));
    place.run("memory update").exits(0).prints("needs no change");
}

#[test]
fn an_artifact_is_refused_even_without_its_manifest() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [agents]\n");
    place.write(".agent/a.md", "A.\n").build();
    place.remove(".agent").refuses("memory update").says("a build wrote this file");
}
