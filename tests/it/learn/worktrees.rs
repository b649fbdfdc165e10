//! The worktrees of a repository share the state of each place.

use std::fs;

use serde_json::json;

use super::{MONEY, admin};
use crate::support::{Folder, Sandbox};

/// A repository with a place in `api`.
fn repository(sandbox: &Sandbox) -> Folder<'_> {
    let main = sandbox.repository("main");
    main.write("api/.agent/manifest.yaml", "").write(&format!("api/{MONEY}"), "Cents.\n").commit();
    main
}

fn propose(place: &Folder<'_>, file: &str) -> String {
    let mut server = admin(place);
    server.miss(&[file], json!({ "missing_doc": "money" }));
    super::texts(&server.process()["proposal_ids"]).remove(0)
}

#[test]
fn a_proposal_from_a_worktree_outlives_it_and_is_approved_where_the_approver_is() {
    let sandbox = Sandbox::new();
    let main = repository(&sandbox);
    main.git(&["worktree", "add", "--quiet", "../task"]);
    let id = propose(&sandbox.folder("task/api"), "web/a.ts");
    main.git(&["worktree", "remove", "../task"]);

    sandbox.folder("main/api").run(&format!("proposals approve {id}")).exits(0);
    assert!(main.read(&format!("api/{MONEY}")).contains("web/**"));
}

#[test]
fn the_database_that_a_worktree_had_alone_is_carried_over() {
    let sandbox = Sandbox::new();
    let main = repository(&sandbox);
    main.git(&["worktree", "add", "--quiet", "../task"]);
    // Without its `.git`, the folder has a database of its own, as every worktree once had.
    let (link, aside) = (main.path.join("../task/.git"), main.path.join("../aside"));
    fs::rename(&link, &aside).unwrap();
    let old = propose(&sandbox.folder("task/api"), "web/a.ts");
    fs::rename(&aside, &link).unwrap();
    let new = propose(&sandbox.folder("main/api"), "app/a.ts");

    for place in ["main/api", "task/api"] {
        let listed = sandbox.folder(place).run("proposals list").prints(&old).prints(&new);
        assert_eq!(listed.stdout.matches("pending").count(), 2);
    }
}

#[test]
fn an_observation_about_a_document_of_one_branch_waits_for_its_worktree() {
    let sandbox = Sandbox::new();
    repository(&sandbox).git(&["worktree", "add", "--quiet", "../task"]);
    let task = sandbox.folder("task/api");
    admin(task.shelve("branch", "title: New", "New."))
        .miss(&["a/b.rs"], json!({ "missing_doc": "branch" }));
    sandbox.folder("main/api").run("proposals process").exits(0).prints("0 skipped");
    task.run("proposals process").prints("-> `branch`");
}
