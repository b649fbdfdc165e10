//! Approvals that are killed, or find the disk full, at each of their writes in turn.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use super::{MONEY, admin, aegis, place};
use crate::{
    route::ROUTES,
    support::{Fault, Folder, Sandbox},
};

/// Runs `arguments` in what `prepare` makes, with `fault` at each write and at last not at all.
/// Returns what `finish` makes of each.
fn sweep<T>(
    fault: Fault,
    arguments: &str,
    prepare: impl Fn(&Sandbox) -> Folder<'_>,
    finish: impl Fn(&Folder<'_>) -> T,
) -> Vec<T> {
    let mut outcomes = Vec::new();
    for point in 1.. {
        let sandbox = Sandbox::new();
        let place = prepare(&sandbox);
        let has_met = place.meets(fault, point, arguments);
        outcomes.push(finish(&place));
        if !has_met {
            assert!(point > 8, "only {point} writes");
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
    for fault in Fault::ALL {
        let outcomes = sweep(fault, "proposals approve b", with_bundle, |place| {
            let was_half = place.exists(".agent/library/logs.md") && !place.exists(ROUTES);
            let pending = place.run("proposals list --format json").exits(0).json()["total"].take();
            if pending != 0 {
                assert!(pending == 6 && place.tree() == untouched);
                place.run("proposals approve b").exits(0);
            }
            (was_half, place.tree())
        });
        let (_, whole) = outcomes.last().unwrap();
        assert!(whole.contains_key(ROUTES));
        if fault != Fault::FullDisk {
            assert_eq!(outcomes.iter().any(|(was_half, _)| *was_half), fault == Fault::Kill);
        }
        for (at, (_, tree)) in outcomes.iter().enumerate() {
            assert!(tree == whole, "after {fault:?} at write {}: {:?}", at + 1, tree.keys());
        }
    }
}

#[test]
fn an_edit_after_the_kill_stays_and_what_it_displaced_is_still_pending() {
    let displaced = sweep(Fault::Kill, "proposals approve b", with_bundle, |place| {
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
    let trees = sweep(Fault::Kill, "import --from aegis", aegis::shared, |place| {
        place.run("import --from aegis").exits(0);
        place.tree()
    });
    assert!(trees.iter().all(|tree| Some(tree) == trees.last()));
}
