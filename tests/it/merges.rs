//! Committed artifacts under real git: merges, rebases, and checkouts that change line ends.

use crate::support::{Folder, Node, Sandbox, hook_commands, pinned, publish, saved};

const LOCK: &str = ".agent/build.lock";
const SETTINGS: &str = ".claude/settings.json";

/// A repository whose one commit holds a built place.
fn committed<'a>(sandbox: &'a Sandbox, manifest: &str) -> Folder<'a> {
    sandbox.repository("place");
    let place = sandbox.place(manifest);
    place.write(".agent/base.md", "Base.\n").build();
    place.commit();
    place
}

/// Makes `change`, builds and commits, first on a new branch `topic` and then on `main`.
fn diverge(place: &Folder<'_>, change: impl Fn(&str)) {
    place.git(&["branch", "topic"]);
    for branch in ["topic", "main"] {
        place.git(&["switch", "--quiet", branch]);
        change(branch);
        place.build();
        place.commit();
    }
}

/// Runs `git merge` or `git rebase` with `topic`, which must leave a conflict in `path`.
#[track_caller]
fn conflict(place: &Folder<'_>, operation: &str, path: &str) {
    place.try_git(&[operation, "topic"]).exits(1);
    assert!(place.read(path).contains("<<<<<<<"), "{path} has no conflict");
}

fn add_prose_and_skill(place: &Folder<'_>, name: &str) {
    place.write(&format!(".agent/{name}.md"), format!("From {name}.\n"));
    place.skill(&format!(".agent/skills/{name}"), "Body.\n");
}

fn add_server_and_hook(place: &Folder<'_>, name: &str) {
    place.write(&format!(".agent/mcp/{name}.yaml"), format!("command: {name}\n"));
    let hook = format!("event: PreToolUse\nmatcher: Bash\ncommand: {name}\n");
    place.write(&format!(".agent/hooks/{name}.yaml"), hook);
}

/// Asserts that `place` is exactly what a first build of its sources gives.
#[track_caller]
fn assert_healed(sandbox: &Sandbox, place: &Folder<'_>) {
    let clean = sandbox.folder("clean");
    for (path, node) in place.tree() {
        match node {
            Node::File(bytes, _) if path.starts_with(".agent/") && path != LOCK => {
                clean.write(&path, bytes);
            }
            _ => {}
        }
    }
    clean.build();
    assert_eq!(place.tree(), clean.tree());
}

#[test]
fn a_plain_build_heals_a_merge_or_a_rebase_and_saves_the_conflicted_bytes() {
    for (operation, style) in
        [("merge", "merge"), ("merge", "diff3"), ("rebase", "merge"), ("rebase", "zdiff3")]
    {
        let sandbox = Sandbox::new();
        let place = committed(&sandbox, "");
        place.git(&["config", "merge.conflictStyle", style]);
        diverge(&place, |branch| add_prose_and_skill(&place, branch));
        conflict(&place, operation, "CLAUDE.md");
        let conflicted = ["CLAUDE.md", LOCK].map(|path| (path, place.read(path)));

        place.run("check").exits(1).omits("edited by hand");
        place.build();

        assert_healed(&sandbox, &place);
        for (path, text) in conflicted {
            assert_eq!(saved(&sandbox, path), [text], "{operation} with {style}");
        }
    }
}

#[test]
fn servers_and_hooks_that_both_sides_added_are_all_kept() {
    for (operation, style) in [("merge", "merge"), ("rebase", "diff3")] {
        let sandbox = Sandbox::new();
        let place = committed(&sandbox, "");
        place.git(&["config", "merge.conflictStyle", style]);
        diverge(&place, |branch| add_server_and_hook(&place, branch));
        conflict(&place, operation, ".mcp.json");

        place.build();

        assert_eq!(hook_commands(&place), ["main", "topic"]);
        assert_healed(&sandbox, &place);
    }
}

#[test]
fn a_persons_settings_survive_a_conflict_among_generated_entries() {
    let sandbox = Sandbox::new();
    let place = committed(&sandbox, "");
    place.write(SETTINGS, "{\n  \"model\": \"opus\"\n}\n").commit();
    diverge(&place, |branch| add_server_and_hook(&place, branch));
    conflict(&place, "merge", SETTINGS);

    place.build();

    assert_eq!(place.json(SETTINGS)["model"], "opus");
    assert_eq!(hook_commands(&place), ["main", "topic"]);
}

#[test]
fn a_conflict_between_peoples_settings_is_left_to_them() {
    let sandbox = Sandbox::new();
    let place = committed(&sandbox, "");
    diverge(&place, |branch| {
        add_server_and_hook(&place, branch);
        place.write(SETTINGS, format!("{{\n  \"model\": \"{branch}\"\n}}\n"));
    });
    conflict(&place, "merge", SETTINGS);

    place.refuses("build --force").says(SETTINGS).says("merge conflict");
}

#[test]
fn a_conflict_in_a_skill_is_healed_once_its_source_is_resolved() {
    let sandbox = Sandbox::new();
    let place = committed(&sandbox, "");
    diverge(&place, |branch| {
        place.skill(".agent/skills/a", &format!("From {branch}.\n"));
    });
    conflict(&place, "merge", ".claude/skills/a/SKILL.md");

    place.write(".agent/skills/a/body.md", "From both.\n").build();

    assert_healed(&sandbox, &place);
}

#[test]
fn a_conflicted_lock_owns_the_artifacts_of_both_sides() {
    let sandbox = Sandbox::new();
    let place = committed(&sandbox, "");
    diverge(&place, |branch| {
        add_prose_and_skill(&place, branch);
        add_server_and_hook(&place, branch);
    });
    conflict(&place, "merge", LOCK);

    place.remove(".agent/skills").remove(".agent/mcp").remove(".agent/hooks").build();

    assert_healed(&sandbox, &place);
}

#[test]
fn one_sides_files_beside_the_other_sides_lock_are_no_hand_edit() {
    for (files, lock) in [("--ours", "--theirs"), ("--theirs", "--ours")] {
        let sandbox = Sandbox::new();
        let place = committed(&sandbox, "");
        diverge(&place, |branch| {
            add_prose_and_skill(&place, branch);
            add_server_and_hook(&place, branch);
        });
        conflict(&place, "merge", LOCK);
        place.git(&["checkout", files, "."]);
        place.git(&["checkout", lock, LOCK]);

        place.build();

        assert_healed(&sandbox, &place);
    }
}

#[test]
fn two_commits_for_one_ref_stop_the_build_until_a_refresh() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    publish(&org, "First.");
    let place = committed(&sandbox, &pinned("main"));
    diverge(&place, |branch| {
        publish(&org, &format!("As {branch} saw it."));
        place.run("refresh").exits(0);
    });
    conflict(&place, "merge", LOCK);

    place.refuses("build --force").says("error[pin-conflict]").says("agent-ctx refresh");
    place.run("refresh").exits(0);

    assert_healed(&sandbox, &place);
}

#[test]
fn a_ref_that_one_side_moved_is_followed_without_a_refresh() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    for tag in ["v1", "v2"] {
        publish(&org, &format!("Rules of {tag}."));
        org.git(&["tag", tag]);
    }
    let place = committed(&sandbox, &pinned("v1"));
    diverge(&place, |branch| {
        add_prose_and_skill(&place, branch);
        if branch == "topic" {
            place.write(".agent/manifest.yaml", pinned("v2"));
        }
    });
    conflict(&place, "merge", LOCK);

    place.build();

    assert!(place.read("CLAUDE.md").contains("Rules of v2."));
    assert_healed(&sandbox, &place);
}

#[test]
fn a_clone_with_autocrlf_is_fresh_and_builds_the_same_lock() {
    let sandbox = Sandbox::new();
    let place = committed(&sandbox, "");
    add_prose_and_skill(&place, "a");
    add_server_and_hook(&place, "a");
    place.write(".agent/skills/a/files/notes.txt", "One.\nTwo.\n").build();
    place.commit();
    place.git(&["clone", "--quiet", "--config", "core.autocrlf=true", ".", "../clone"]);
    let clone = sandbox.folder("clone");
    for path in [LOCK, SETTINGS, "CLAUDE.md", ".claude/skills/a/notes.txt", ".agent/a.md"] {
        assert!(clone.read(path).contains("\r\n"), "{path}");
    }
    let before = clone.times();

    clone.run("check").exits(0);
    clone.build();
    assert_eq!(clone.times(), before);

    clone.write(".agent/a.md", "Changed.\r\n").remove(".agent/mcp").build();
    place.write(".agent/a.md", "Changed.\n").remove(".agent/mcp").build();
    assert_eq!(clone.read(LOCK), place.read(LOCK));
}

#[test]
fn a_pin_that_only_one_branch_moved_merges_cleanly() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    publish(&org, "Old.");
    let place = committed(&sandbox, &pinned("main"));
    let new = publish(&org, "New.");
    diverge(&place, |branch| match branch {
        "topic" => drop(place.run("refresh").exits(0)),
        _ => add_prose_and_skill(&place, branch),
    });
    conflict(&place, "merge", LOCK);

    place.build();

    assert!(place.read("CLAUDE.md").contains(&new));
}

#[test]
fn conflict_markers_that_a_source_shows_hide_no_hand_edit() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/git.md", "```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n```\n").build();

    place.append("CLAUDE.md", "Mine.\n").refuses("build").says("error[edited]");
}

#[test]
fn branches_that_change_different_items_merge_into_a_fresh_place() {
    let rule = "---\npaths: [src/**]\n---\nNew.\n";
    for (one, other) in [
        (("skills/a/body.md", "New.\n"), ("base.md", "New.\n")),
        (("skills/a/body.md", "New.\n"), ("skills/b/body.md", "New.\n")),
        (("skills/c/SKILL.md", "---\ndescription: C.\n---\n"), ("scoped.md", rule)),
        (("mcp/a.yaml", "command: a\n"), ("base.md", "New.\n")),
    ] {
        let sandbox = Sandbox::new();
        let place = committed(&sandbox, "");
        place.skill(".agent/skills/a", "Old.\n").skill(".agent/skills/b", "Old.\n").build();
        place.commit();
        diverge(&place, |branch| {
            let (path, text) = if branch == "main" { one } else { other };
            place.write(&format!(".agent/{path}"), text);
        });

        place.git(&["merge", "--no-edit", "topic"]);

        place.run("check").exits(0);
    }
}
