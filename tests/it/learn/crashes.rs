//! Approvals that are killed, or find the disk full, at each of their writes in turn.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use serde_json::json;

use super::{MONEY, admin, aegis, place, rewrite};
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

/// How many of the bundle's four files are in the place.
fn written(place: &Folder<'_>) -> usize {
    let new = [".agent/library/logs.md", ".agent/library/tax.md", ROUTES];
    let is_rewritten = place.read(MONEY).contains("Rules of money.");
    new.iter().filter(|path| place.exists(path)).count() + usize::from(is_rewritten)
}

fn pending(place: &Folder<'_>) -> serde_json::Value {
    place.run("proposals list --format json").exits(0).json()["total"].take()
}

#[test]
fn no_command_sees_half_a_bundle_whatever_its_state_directory() {
    let readers = [
        "check",
        "status",
        "explain",
        "route src/a",
        "lint",
        "context list",
        "memory check",
        "store verify",
        "import --dry-run",
    ];
    let halves = sweep(Fault::Kill, "proposals approve b", with_bundle, |place| {
        let is_half = !matches!(written(place), 0 | 4);
        if is_half {
            let before = place.tree();
            for reader in readers {
                let run = place.run(&format!("{reader} --state-dir ../other"));
                assert_ne!(run.code, Some(0), "{reader}:\n{run}");
                run.says("was interrupted").says("agent-ctx build");
            }
            let request = json!({ "target_files": ["src/a"] });
            place.serve("--state-dir ../other").fails("compile_context", request, "interrupted");
            assert!(place.tree() == before);
        }

        place.run("build --state-dir ../other").exits(0);
        place.run("check").exits(0);
        let outcome = (written(place), pending(place));
        assert!(outcome == (4, json!(0)) || (outcome == (0, json!(6)) && !is_half), "{outcome:?}");
        is_half
    });
    assert!(halves.contains(&true));
}

#[test]
fn an_edit_after_the_kill_stays_and_the_bundle_is_still_whole_or_absent() {
    let undone = sweep(Fault::Kill, "proposals approve b", with_bundle, |place| {
        let (had_begun, is_written) =
            (written(place) > 0, place.read(MONEY).contains("Rules of money."));
        let edited = place.append(MONEY, "Mine.\n").read(MONEY);
        let list = place.run("proposals list").exits(0);
        assert_eq!(place.read(MONEY), edited);
        if is_written {
            assert_eq!((written(place), pending(place)), (4, json!(0)));
        } else {
            list.prints("outdated").prints("update the document `money`");
            assert_eq!((written(place), pending(place)), (0, json!(6)));
        }
        had_begun && !is_written
    });
    assert!(undone.contains(&true));
}

#[test]
fn a_file_that_is_put_back_after_the_kill_undoes_the_rest() {
    let undone = sweep(Fault::Kill, "proposals approve b", with_bundle, |place| {
        let is_half = matches!(written(place), 2 | 3);
        if is_half {
            place.remove(".agent/library/logs.md").build();
            assert!(place.read(MONEY).ends_with("Count in cents.\n"));
            assert_eq!((written(place), pending(place)), (0, json!(6)));
        }
        is_half
    });
    assert!(undone.contains(&true));
}

#[test]
fn a_kill_during_the_recovery_is_recovered_from_too() {
    // SQLite's number of writes varies a little, so the right write is searched for each time.
    let with_one_file = |sandbox: &Sandbox, from: &mut usize| loop {
        for folder in ["place", "state"] {
            sandbox.folder(folder).remove("");
        }
        let place = with_bundle(sandbox);
        place.meets(Fault::Kill, *from, "proposals approve b");
        match written(&place) {
            0 => *from += 1,
            1 => break,
            _ => *from -= 1,
        }
    };
    let (sandbox, mut first_kill) = (Sandbox::new(), 20);
    for (edit, expected) in [("", 4), ("Mine.\n", 0)] {
        // Later writes are those of the build itself.
        for point in 1..20 {
            with_one_file(&sandbox, &mut first_kill);
            let place = sandbox.folder("place");
            assert!(place.append(MONEY, edit).meets(Fault::Kill, point, "build"));

            place.build();
            assert_eq!(written(&place), expected, "after a kill at write {point}");
            assert!(!place.exists(".agent/.staging"));
        }
    }
}

#[test]
fn an_approval_that_the_first_release_left_half_done_is_finished() {
    let sandbox = Sandbox::new();
    let whole = with_bundle(&sandbox);
    whole.run("proposals approve b").exits(0);

    let sandbox = Sandbox::new();
    let (place, state) = (place(&sandbox), sandbox.folder("state/places"));
    assert_eq!(pending(&place), 0);
    let database = state.tree().into_keys().find(|name| name.ends_with("sqlite")).unwrap();
    let database = rusqlite::Connection::open(state.path.join(database)).unwrap();
    database.execute_batch(include_str!("killed_approval.sql")).unwrap();
    place
        .write(".agent/library/logs.md", whole.read(".agent/library/logs.md"))
        .write(".agent/library/.agent-ctx-IR4Vdi", "");

    assert_eq!(pending(&place), 0);
    assert!(place.tree() == whole.tree());
    assert_eq!(place.run("proposals list --status approved --format json").json()["total"], 6);
}

#[test]
fn a_memory_update_never_reverts_an_approval_that_runs_beside_it() {
    const PROJECT: &str = ".agent/project.md";
    let races = (1..).map_while(|point| {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(PROJECT, "Old rule.\n").write("go.mod", "module shop\n\ngo 1.24\n");
        let mut server = admin(&place);
        server.note(rewrite("project", "Approved rule.\n"));
        let id = server.process()["proposal_ids"][0].as_str().unwrap().to_owned();

        let [update, approval] = place.race(
            point,
            "memory update --add-sections",
            &format!("proposals approve {id}"),
        )?;

        update.exits(0);
        assert!(place.read(PROJECT).contains("Go 1.24"));
        if approval.code == Some(0) {
            assert!(place.read(PROJECT).contains("Approved rule."), "at write {point}");
        } else {
            approval.exits(2).says("has changed");
            assert_eq!(pending(&place), 1);
        }
        Some(())
    });
    assert!(races.count() >= 5);
}

#[test]
fn a_second_conversion_finishes_one_that_was_killed() {
    let trees = sweep(Fault::Kill, "import --from aegis", aegis::shared, |place| {
        place.run("import --from aegis").exits(0);
        place.tree()
    });
    assert!(trees.iter().all(|tree| Some(tree) == trees.last()));
}
