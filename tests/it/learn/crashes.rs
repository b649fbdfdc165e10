//! Approvals that are killed at each of their writes in turn, by the preloaded `kill_at.c`.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::{path::Path, process::Command};

use super::{MONEY, admin, aegis, place};
use crate::{
    route::ROUTES,
    support::{BINARY, Folder, Sandbox},
};

/// Runs `arguments` in what `prepare` makes, killed at each write and at last not at all.
/// Returns what `finish` makes of each.
fn sweep<T>(
    arguments: &str,
    prepare: impl Fn(&Sandbox) -> Folder<'_>,
    finish: impl Fn(&Folder<'_>) -> T,
) -> Vec<T> {
    let tools = tempfile::tempdir().unwrap();
    let library = tools.path().join("kill_at.so");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/kill_at.c");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o"]).args([&library, &source]).arg("-ldl");
    assert!(cc.status().unwrap().success());

    let mut outcomes = Vec::new();
    for point in 1_u32.. {
        let sandbox = Sandbox::new();
        let place = prepare(&sandbox);
        let mut command = place.command(BINARY);
        command.args(arguments.split(' ')).env("LD_PRELOAD", &library);
        let status = command.env("KILL_AT", point.to_string()).output().unwrap().status;
        outcomes.push(finish(&place));
        if status.code().is_some() {
            assert!(status.success() && point > 8, "{status} at write {point}");
            break;
        }
    }
    outcomes
}

fn with_bundle(sandbox: &Sandbox) -> Folder<'_> {
    let place = place(sandbox);
    admin(&place).bundle();
    place
}

#[test]
fn the_next_command_finds_a_bundle_all_pending_or_finishes_it() {
    let sandbox = Sandbox::new();
    let untouched = place(&sandbox).tree();
    let outcomes = sweep("proposals approve b", with_bundle, |place| {
        let was_half = place.exists(".agent/library/logs.md") && !place.exists(ROUTES);
        let pending = place.run("proposals list --format json").exits(0).json()["total"].take();
        if pending != 0 {
            assert!(pending == 6 && place.tree() == untouched);
            place.run("proposals approve b").exits(0);
        }
        (was_half, place.tree())
    });
    let (_, whole) = outcomes.last().unwrap();
    assert!(outcomes.iter().any(|(was_half, _)| *was_half) && whole.contains_key(ROUTES));
    for (at, (_, tree)) in outcomes.iter().enumerate() {
        assert!(tree == whole, "after a kill at write {}: {:?}", at + 1, tree.keys());
    }
}

#[test]
fn an_edit_after_the_kill_stays_and_what_it_displaced_is_still_pending() {
    let displaced = sweep("proposals approve b", with_bundle, |place| {
        let is_written = place.read(MONEY).contains("Rules of money.");
        let edited = place.append(MONEY, "Mine.\n").read(MONEY);
        let list = place.run("proposals list").exits(0);
        assert_eq!(place.read(MONEY), edited);
        if !is_written {
            let list = list.prints("outdated").prints("update the document `money`");
            assert_eq!(list.stdout.contains("add the document `tax`"), !place.exists(ROUTES));
        }
        !is_written && place.exists(ROUTES)
    });
    assert!(displaced.contains(&true));
}

#[test]
fn a_second_conversion_finishes_one_that_was_killed() {
    let trees = sweep("import --from aegis", aegis::shared, |place| {
        place.run("import --from aegis").exits(0);
        place.tree()
    });
    assert!(trees.iter().all(|tree| Some(tree) == trees.last()));
}
