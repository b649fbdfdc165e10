//! `check`: it gives each difference a cause, and writes nothing.

use crate::support::{Folder, Sandbox, pinned, publish};

const LOCK: &str = ".agent/build.lock";
const ASSET: &str = ".claude/skills/a/run.sh";

/// A built place with a document, a server and a skill that has an asset.
fn built(sandbox: &Sandbox) -> Folder<'_> {
    let place = sandbox.place("targets: [claude]\n");
    place.write(".agent/rules.md", "Old rule.\n").write(".agent/mcp/docs.yaml", "command: serve\n");
    place.skill(".agent/skills/a", "Body.\n").write(".agent/skills/a/files/run.sh", "echo\n");
    place.build();
    place
}

/// Asserts that a check reports exactly these paths, causes and actions, and touches nothing.
#[track_caller]
fn assert_finds(place: &Folder<'_>, expected: &[[&str; 3]]) {
    let before = (place.tree(), place.times());
    let report = place.run("check --format json").exits((!expected.is_empty()).into()).json();

    let changes = report["places"][0]["changes"].as_array().unwrap().iter();
    let found =
        changes.map(|change| ["path", "cause", "action"].map(|key| change[key].as_str().unwrap()));
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert_eq!(report["places"][0]["written"], false);
    assert!((place.tree(), place.times()) == before, "the check touched the place");
}

#[test]
fn a_fresh_place_passes() {
    let sandbox = Sandbox::new();

    assert_finds(&built(&sandbox), &[]);
}

#[test]
fn everything_is_missing_from_an_unbuilt_place() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]\n");
    place.write(".agent/rules.md", "Rule.\n");

    assert_finds(&place, &[[LOCK, "missing", "create"], ["CLAUDE.md", "missing", "create"]]);
}

#[test]
fn an_artifact_whose_source_changed_is_stale() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    place.write(".agent/skills/a/files/run.sh", "true\n");
    place.write(".agent/mcp/docs.yaml", "command: other\n");

    let stale = [LOCK, ASSET, ".mcp.json"].map(|path| [path, "stale", "update"]);
    assert_finds(&place, &stale);
}

#[test]
fn a_deleted_file_or_entry_is_missing() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    place.remove(ASSET).write(".mcp.json", "{}");

    assert_finds(&place, &[[ASSET, "missing", "create"], [".mcp.json", "missing", "update"]]);
}

#[test]
fn an_artifact_whose_source_is_gone_is_orphaned() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    place.remove(".agent/skills/a/files").remove(".agent/mcp");

    assert_finds(
        &place,
        &[
            [LOCK, "stale", "update"],
            [ASSET, "orphaned", "remove"],
            [".mcp.json", "orphaned", "remove"],
        ],
    );
}

#[test]
fn a_file_or_entry_that_a_person_changed_is_edited() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    place.append("CLAUDE.md", "Mine.\n").replace(".mcp.json", "serve", "mine");

    assert_finds(&place, &[[".mcp.json", "edited", "update"], ["CLAUDE.md", "edited", "update"]]);
}

#[test]
fn an_edit_that_keeps_the_size_and_the_timestamp_is_still_found() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    let built_at = place.times()[ASSET];

    let path = place.write(ASSET, "exit\n").path.join(ASSET);
    std::fs::File::options().write(true).open(path).unwrap().set_modified(built_at).unwrap();

    assert_finds(&place, &[[ASSET, "edited", "update"]]);
}

#[cfg(unix)]
#[test]
fn a_lost_or_gained_execute_bit_is_a_changed_mode_that_a_build_puts_right() {
    for (source, artifact) in [(0o755, 0o644), (0o644, 0o755)] {
        let sandbox = Sandbox::new();
        let place = built(&sandbox);
        place.chmod(".agent/skills/a/files/run.sh", source).build();
        let fresh = place.tree();

        place.chmod(ASSET, artifact);

        assert_finds(&place, &[[ASSET, "mode-changed", "update"]]);
        let diff = format!("old mode 100{artifact:o}\nnew mode 100{source:o}\n");
        place.run("check --diff").exits(1).prints(&diff);
        place.build();
        assert_eq!(place.tree(), fresh);
    }
}

#[test]
fn a_build_from_a_registry_fails_the_check_even_with_the_same_content() {
    let sandbox = Sandbox::new();
    publish(&sandbox.repository("org"), "Rules.");
    sandbox.folder("registry").write("acme/rules.md", "Rules.");
    let place = sandbox.place(&(pinned("main") + "targets: [claude]\n"));
    place.build();

    place.run("build --registry ../registry").exits(0);

    assert_finds(&place, &[LOCK, "CLAUDE.md"].map(|path| [path, "local-registry", "update"]));
    place.run("check").exits(1).prints("built from a local registry  CLAUDE.md");
    place.run("check --registry ../registry").exits(0);
}

#[test]
fn both_spellings_list_each_file_beside_its_cause() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    place.remove(ASSET).append("CLAUDE.md", "Mine.\n");

    for command in ["check", "build --check"] {
        let run = place.run(command).exits(1);
        assert_eq!(
            run.stdout,
            "missing         .claude/skills/a/run.sh\n\
             edited by hand  CLAUDE.md\n\
             2 files out of date: move the edits into `.agent/`; `agent-ctx build` says where\n"
        );
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn a_diff_is_shown_only_on_request() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    place.write(".agent/rules.md", "New rule.\n");

    place.run("check").exits(1).omits("New rule.");
    let run = place.run("check --diff").exits(1);
    run.prints("--- a/CLAUDE.md\n+++ b/CLAUDE.md\n").prints("-Old rule.\n+New rule.\n");
}

#[test]
fn the_diff_is_a_patch_that_makes_the_place_fresh() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    place.write(".agent/rules.md", "New rule.\n").remove(".agent/skills/a");
    place.skill(".agent/skills/b", "Body.\n").write(".agent/skills/b/files/x.txt", "No newline");

    let patch = place.run("check --diff").exits(1).stdout;
    sandbox.folder("").write("patch", patch);
    place.git(&["apply", "../patch"]);

    assert_finds(&place, &[]);
}
