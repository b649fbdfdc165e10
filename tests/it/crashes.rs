//! Commands that are killed, disturbed, or find the disk full at each of their writes in turn.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod concurrent;
mod journal;
mod leftovers;

use std::{cell::Cell, collections::BTreeMap};

use crate::{
    records::{decide, org_and_place},
    support::{Fault, Folder, Node, Sandbox, pinned, publish, saved},
};

type Tree = BTreeMap<String, Node>;

const SETTINGS: [&str; 2] = [".claude/settings.json", ".gemini/settings.json"];

/// Fewer kills than this would mean that the library no longer sees the build's writes.
const FEWEST_KILLS: usize = 40;

/// Writes one version of the sources. Between any two, files and entries come, change and go.
fn write_sources(place: &Folder<'_>, version: u8) {
    for folder in [".agent/skills", ".agent/mcp"].into_iter().filter(|path| place.exists(path)) {
        place.remove(folder);
    }
    let script = format!("guard/v{version}/run.sh");
    let file_or_folder = if version == 2 { "notes/a.md" } else { "notes" };
    place
        .write(".agent/rules.md", format!("Version {version}.\n"))
        .skill(".agent/skills/guard", &format!("Version {version}.\n"))
        .write(&format!(".agent/skills/guard/files/v{version}/run.sh"), "exit 0\n")
        .write(&format!(".agent/skills/guard/files/{file_or_folder}"), "Notes.\n")
        .write(&format!(".agent/mcp/v{version}.yaml"), "command: serve\n")
        .write(
            ".agent/hooks/guard.yaml",
            format!("event: PreToolUse\ncommand: .claude/skills/{script}\n"),
        );
}

/// A place that holds a person's settings, and the means to kill builds there.
struct Scene<'a> {
    place: Folder<'a>,
    fault: Fault,
}

impl<'a> Scene<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        let place = sandbox.place("");
        for path in SETTINGS {
            place.write(path, "{\n  \"model\": \"mine\"\n}\n");
        }
        Self { place, fault: Fault::Kill }
    }

    /// The tree that an undisturbed build of `version` makes of `start`.
    fn built(&self, start: &Tree, version: u8) -> Tree {
        self.restore(start);
        write_sources(&self.place, version);
        self.place.build();
        self.place.tree()
    }

    fn restore(&self, tree: &Tree) {
        self.place.remove("");
        for (path, node) in tree {
            if let Node::File(bytes, _) = node {
                self.place.write(path, bytes);
            }
        }
    }

    /// Builds `version`, to be killed at write number `point`. Returns whether it was.
    fn kill(&self, version: u8, point: usize) -> bool {
        write_sources(&self.place, version);
        self.place.meets(self.fault, point, "build")
    }

    /// Kills a build of `version` from `start` at each write in turn, and runs `inspect` on each.
    fn sweep(&self, start: &Tree, version: u8, inspect: impl Fn(usize)) {
        let points = (1..).take_while(|&point| {
            self.restore(start);
            self.kill(version, point)
        });
        let kills = points.map(inspect).count();
        assert!(kills >= FEWEST_KILLS, "only {kills} builds were killed");
    }

    /// Asserts that each file is as one of `states` has it, and that each hook has its script.
    #[track_caller]
    fn assert_whole(&self, states: &[&Tree], point: usize) {
        let file =
            |tree: &Tree, path: &str| tree.get(path).filter(|&n| *n != Node::Folder).cloned();
        let now = self.place.tree();
        let paths = states.iter().flat_map(|state| state.keys()).chain(now.keys());
        for path in paths.filter(|path| !path.starts_with(".agent/.staging/")) {
            let is_whole = states.iter().any(|state| file(state, path) == file(&now, path));
            assert!(is_whole, "after a kill at write {point}, {path} is neither old nor new");
        }
        for settings in SETTINGS.map(|path| self.place.read(path)) {
            for script in settings.split(['"', ' ']).filter(|text| text.ends_with("run.sh")) {
                assert!(self.place.exists(script), "a kill at write {point} lost {script}");
            }
        }
    }

    /// Asserts that a plain build of `version` gives `expected`, with no temporary file.
    #[track_caller]
    fn assert_heals(&self, version: u8, expected: &Tree, point: usize) {
        write_sources(&self.place, version);
        let run = self.place.run("build");
        assert_eq!(run.code, Some(0), "after a kill at write {point}:\n{run}");
        let now = self.place.tree();
        let paths = now.keys().chain(expected.keys());
        let wrong: Vec<_> = paths.filter(|&path| now.get(path) != expected.get(path)).collect();
        assert!(wrong.is_empty(), "after a kill at write {point}, these differ: {wrong:?}");
    }
}

#[test]
fn a_fault_leaves_every_file_whole_and_the_next_build_finishes_the_job() {
    for fault in Fault::ALL {
        let sandbox = Sandbox::new();
        let scene = Scene { fault, ..Scene::new(&sandbox) };
        let old = scene.built(&scene.place.tree(), 1);
        let new = scene.built(&old, 2);

        scene.sweep(&old, 2, |point| {
            scene.assert_whole(&[&old, &new], point);
            scene.assert_heals(2, &new, point);
        });
    }
}

#[test]
fn a_killed_first_build_is_healed_though_no_lock_lists_what_it_wrote() {
    let sandbox = Sandbox::new();
    let scene = Scene::new(&sandbox);
    let unbuilt = scene.place.tree();
    let [killed, next] = [1, 2].map(|version| scene.built(&unbuilt, version));

    scene.sweep(&unbuilt, 1, |point| {
        scene.assert_whole(&[&unbuilt, &killed], point);
        scene.assert_heals(2, &next, point);
    });
}

#[test]
fn a_kill_is_healed_when_the_source_goes_back_to_what_the_lock_has() {
    let sandbox = Sandbox::new();
    let scene = Scene::new(&sandbox);
    let old = scene.built(&scene.place.tree(), 1);

    scene.sweep(&old, 2, |point| scene.assert_heals(1, &old, point));
}

#[test]
fn a_kill_of_the_healing_build_is_healed_too_though_the_source_moves_on_each_time() {
    let sandbox = Sandbox::new();
    let scene = Scene::new(&sandbox);
    let first = scene.built(&scene.place.tree(), 1);
    let [second, third, fourth] = [2, 3, 4].map(|version| scene.built(&first, version));
    let second_kills = Cell::new(0);

    scene.sweep(&first, 2, |point| {
        // Every pair of points would take minutes. This stride scatters the second over a build.
        let was_killed = scene.kill(3, 1 + point * 23 % 61);
        second_kills.set(second_kills.get() + usize::from(was_killed));
        scene.assert_whole(&[&first, &second, &third], point);
        scene.assert_heals(4, &fourth, point);
    });

    assert!(second_kills.get() >= FEWEST_KILLS, "only {} second kills", second_kills.get());
}

#[test]
fn a_forced_build_replaces_no_file_that_it_has_not_saved() {
    for fault in Fault::ALL {
        let sandbox = Sandbox::new();
        let faults = (1..).take_while(|&point| {
            sandbox.folder("state").remove("");
            sandbox.folder("place").remove("");
            let place = sandbox.place("targets: [claude]");
            place.write(".agent/rules.md", "Ours.\n").write("CLAUDE.md", "Mine.\n");

            let has_met = place.meets(fault, point, "build --force");

            let is_kept = place.read("CLAUDE.md") == "Mine.\n";
            assert!(is_kept || saved(&sandbox, "CLAUDE.md") == ["Mine.\n"], "{fault:?} at {point}");
            has_met
        });
        assert!(faults.count() >= 8);
    }
}

/// Git's processes count their own writes, so they meet the fault too.
#[test]
fn a_fault_during_a_fetch_leaves_a_cache_that_the_next_build_can_use() {
    let sandbox = Sandbox::new();
    publish(&sandbox.repository("org"), "Org rule.\n");
    let faults = (1..).take_while(|&point| {
        sandbox.folder("cache").remove("");
        sandbox.folder("place").remove("");
        let place = sandbox.place(&pinned("main"));

        let has_met = place.meets(Fault::FullDisk, point, "build");

        place.build();
        assert!(place.read("CLAUDE.md").ends_with("Org rule.\n"), "at {point}");
        has_met
    });
    assert!(faults.count() >= 10);
}

#[test]
fn a_fault_leaves_the_old_mirror_or_the_new_and_the_next_sync_finishes_the_job() {
    for fault in Fault::ALL {
        let sandbox = Sandbox::new();
        let (org, place) = org_and_place(&sandbox);
        let records = || place.run("audit --format json").exits(0).json()["records"].clone();
        decide(&org, "a", "Active 2026-01-01");
        place.run("mirror").exits(0);
        let state = sandbox.folder("state");
        let old = std::fs::read(state.path.join("acme.sqlite")).unwrap();
        decide(&org, "b", "Active 2026-01-02");

        let faults = (1..).take_while(|&point| {
            state.write("acme.sqlite", &old);

            let has_met = place.meets(fault, point, "mirror");

            let is_old = state.tree()["acme.sqlite"] == Node::File(old.clone(), false);
            assert_eq!(records(), if is_old { 1 } else { 2 }, "{fault:?} at {point}");
            place.run("mirror").exits(0).omits("warning");
            assert_eq!(records(), 2);
            assert_eq!(state.tree().into_keys().collect::<Vec<_>>(), ["acme.sqlite"]);
            has_met
        });
        assert!(faults.count() >= 10);
    }
}
