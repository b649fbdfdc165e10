//! `status`: each pin beside its live commit, and the artifacts here and in other worktrees.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Folder, Sandbox, pinned, publish};

/// The report on `place`, which must exit 0 and touch nothing.
#[track_caller]
fn status(place: &Folder<'_>) -> Value {
    let before = place.times();
    let mut report = place.run("status --format json").exits(0).json();
    assert_eq!(place.times(), before);
    report["places"][0].take()
}

/// Asserts that the other worktrees in the report are these folders, in these states.
#[track_caller]
fn assert_worktrees(place: &Folder<'_>, expected: &[(&str, &str)]) {
    let mut worktrees = status(place)["worktrees"].as_array().unwrap().clone();
    worktrees.sort_by_key(|worktree| worktree["path"].to_string());
    assert_eq!(worktrees.len(), expected.len(), "{worktrees:#?}");
    for (worktree, (folder, state)) in worktrees.iter().zip(expected) {
        assert!(Path::new(worktree["path"].as_str().unwrap()).ends_with(folder), "{worktree}");
        assert_eq!(worktree["artifacts"], *state, "{worktree}");
    }
}

#[test]
fn a_pin_is_compared_with_where_its_ref_points_now() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let old = publish(&org, "Old.");
    org.git(&["branch", "resting"]);
    org.git(&["tag", "moved"]);
    org.git(&["tag", "--message", "Release", "annotated"]);
    org.git(&["tag", "--message", "Release", "moved-annotated"]);
    let cases = [
        ("resting", "current", false),
        ("annotated", "current", false),
        (&old, "current", false),
        ("main", "behind", true),
        ("moved", "tag-moved", true),
        ("moved-annotated", "tag-moved", true),
    ];
    for (reference, ..) in cases {
        sandbox.folder(reference).write(".agent/manifest.yaml", pinned(reference)).build();
    }

    let new = publish(&org, "New.");
    org.git(&["tag", "--force", "moved"]);
    org.git(&["tag", "--force", "--message", "Again", "moved-annotated"]);

    for (reference, state, has_moved) in cases {
        let report = status(&sandbox.folder(reference));
        let source = json!({
            "name": "org:acme", "repo": "../org", "ref": reference, "built": old,
            "live": if has_moved { &new } else { &old }, "state": state, "reason": null, "newer": null,
        });
        assert_eq!(report["sources"], json!([source]));
        assert_eq!(report["artifacts"], "fresh", "{reference}");
    }
}

#[test]
fn the_text_shows_both_commits_and_each_stale_file() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let old = publish(&org, "Old.");
    let place = sandbox.place(&pinned("main"));
    place.build();
    let new = publish(&org, "New.");
    place.remove("GEMINI.md");

    assert_eq!(
        place.run("status").exits(0).stdout,
        format!(
            "place      .\n\
             source     org:acme  main  built {old:.12}  live {new:.12}  \
             behind: `agent-ctx refresh` moves the pin\n\
             artifacts  stale\n  missing  GEMINI.md\n"
        )
    );
}

#[test]
fn an_unreachable_source_is_judged_from_the_cache_while_that_has_its_commit() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let commit = publish(&org, "Rules.");
    let place = sandbox.place(&pinned("main"));
    place.build();
    org.remove(".git");

    for artifacts in ["fresh", "unknown"] {
        let report = status(&place);
        let source = &report["sources"][0];
        assert_eq!(source["state"], "unreachable");
        assert_eq!([&source["built"], &source["live"]], [&json!(commit), &Value::Null]);
        assert!(source["reason"].as_str().unwrap().contains("git repository"), "{source}");
        assert_eq!(report["artifacts"], artifacts);
        place.run("cache clear").exits(0);
    }
}

#[test]
fn a_ref_that_the_lock_lacks_is_unbuilt() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    let commit = publish(&org, "Rules.");
    org.git(&["tag", "v1"]);

    for (reference, artifacts) in [("main", "unbuilt"), ("v1", "stale")] {
        let place = sandbox.place(&pinned(reference));
        let report = status(&place);
        let source = &report["sources"][0];
        assert_eq!(source["state"], "unbuilt");
        assert_eq!([&source["built"], &source["live"]], [&Value::Null, &json!(commit)]);
        assert_eq!(report["artifacts"], artifacts);
        place.build();
    }
}

#[test]
fn a_path_or_a_registry_is_local() {
    let sandbox = Sandbox::new();
    sandbox.folder("registry").write("acme/rules.md", "Rules.");
    let by_path = "extends: [org: acme]\nsources:\n  org:acme: {path: ../registry/acme}\n";

    for (manifest, flags) in [(by_path, ""), (&pinned("main"), "--registry ../registry")] {
        let run = sandbox.place(manifest).run(&format!("status --format json {flags}")).exits(0);
        assert_eq!(run.json()["places"][0]["sources"][0]["state"], "local");
    }
}

#[test]
fn a_place_that_cannot_be_read_is_an_error() {
    let sandbox = Sandbox::new();

    sandbox.place("targets: [gemeni]\n").refuses("status").says("manifest.yaml:1");
}

#[test]
fn only_the_other_worktrees_that_are_unbuilt_or_stale_are_listed() {
    let sandbox = Sandbox::new();
    sandbox.repository("place");
    let place = sandbox.place("");
    let unbuilt = place.write(".agent/rules.md", "Rule.\n").commit();
    place.build();
    place.commit();
    for (path, commit) in [("../fresh", "HEAD"), ("../stale", "HEAD"), ("../unbuilt", &unbuilt)] {
        place.git(&["worktree", "add", "--detach", path, commit]);
    }
    let stale = sandbox.folder("stale");
    let before = stale.write(".agent/rules.md", "Changed.\n").times();

    assert_worktrees(&place, &[("stale", "stale"), ("unbuilt", "unbuilt")]);
    assert_eq!(stale.times(), before);
    assert_worktrees(&stale, &[("unbuilt", "unbuilt")]);
}

#[test]
fn a_nested_place_is_compared_with_the_same_folder_of_each_worktree() {
    let sandbox = Sandbox::new();
    let (root, place) = (sandbox.repository("main"), sandbox.folder("main/services/api"));
    place.write(".agent/manifest.yaml", "").write(".agent/rules.md", "Rule.\n").build();
    root.commit();
    root.git(&["worktree", "add", "../linked"]);
    assert_worktrees(&place, &[]);

    sandbox.folder("linked").remove("services/api/CLAUDE.md");

    assert_worktrees(&place, &[("linked/services/api", "stale")]);
}

#[test]
fn a_worktree_whose_folder_was_deleted_is_passed_over() {
    let sandbox = Sandbox::new();
    sandbox.repository("place");
    let place = sandbox.place("");
    place.commit();
    place.git(&["worktree", "add", "../linked"]);
    assert_worktrees(&place, &[("linked", "unbuilt")]);

    sandbox.folder("").remove("linked");

    assert_worktrees(&place, &[]);
}

#[test]
fn a_pinned_tag_is_shown_with_the_newest_release_that_is_numbered_like_it() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    publish(&org, "Rule.");
    for tag in ["v1.2", "v1.9", "v1.10", "v2.0-rc1", "docs-3"] {
        org.git(&["tag", "--message", "Release", tag]);
    }
    for (reference, newer) in [("v1.2", Some("v1.10")), ("v1.10", None), ("main", None)] {
        let place = sandbox.place(&pinned(reference));
        place.build();
        assert_eq!(status(&place)["sources"][0]["newer"].as_str(), newer, "{reference}");
    }
    sandbox.place(&pinned("v1.9")).run("status").prints("agent-ctx refresh --ref org:acme=v1.10");
}
