//! The command line: finding places, `--all`, `--strict`, JSON, pipes and the environment.

use std::io;

use serde_json::{Value, json};

use crate::support::{BINARY, Folder, Run, Sandbox, diagnostics, pinned};

/// Makes each of `places` a place below `root`.
fn add_places(root: &Folder, places: &[&str]) {
    for place in places {
        root.write(&format!("{place}/.agent/manifest.yaml"), "targets: [claude]\n");
    }
}

/// Each place of a run with `--format json`, and whether it went well.
fn verdicts(run: &Run) -> Value {
    let report = run.json();
    let places = report["places"].as_array().unwrap();
    places.iter().map(|place| json!([place["place"], place["ok"]])).collect()
}

#[test]
fn the_default_place_is_the_nearest_one_above() {
    let sandbox = Sandbox::new();
    let repository = sandbox.repository("repo");
    add_places(&repository, &[".", "api"]);

    sandbox.folder("repo/api/src/deep").build().prints("../../CLAUDE.md");

    assert!(repository.exists("api/CLAUDE.md"));
    assert!(!repository.exists("CLAUDE.md"));
}

#[test]
fn the_search_for_a_place_stops_at_the_git_root() {
    let sandbox = Sandbox::new();
    let outer = sandbox.place("");
    sandbox.repository("place/clone");
    // A submodule and a worktree have a file in place of the folder.
    outer.write("submodule/.git", "gitdir: ../clone/.git\n");

    for folder in ["place/clone/src", "place/submodule/src"] {
        sandbox.folder(folder).refuses("build").says("error[no-place]");
    }
    assert!(!outer.exists("CLAUDE.md"));
}

#[test]
fn a_named_place_must_hold_the_manifest_itself() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write("src/main.rs", "");

    place.refuses("build src").says("error[no-place]");
}

#[test]
fn a_misnamed_manifest_is_pointed_out() {
    let sandbox = Sandbox::new();
    let repository = sandbox.repository("repo");
    repository.write(".agent/manifest.json", "{}");

    repository.refuses("build").says("error[no-place]").says(".agent/manifest.json");
}

#[test]
fn without_all_the_places_below_are_left_alone() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    add_places(&place, &["api"]);

    place.build();

    assert!(!place.exists("api/CLAUDE.md"));
}

#[test]
fn all_takes_every_place_that_git_does_not_ignore() {
    let sandbox = Sandbox::new();
    let repository = sandbox.repository("repo");
    add_places(&repository, &[".", "apps/web", "apps/api", "apps/dist", "vendor/lib"]);
    repository.write(".gitignore", "vendor/\n").write("apps/.gitignore", "dist\n");

    for command in ["build", "check", "status", "refresh"] {
        let run = repository.run(&format!("{command} --all --format json")).exits(0);
        assert_eq!(verdicts(&run), json!([[".", true], ["apps/api", true], ["apps/web", true]]));
    }
    assert!(repository.exists("apps/web/CLAUDE.md"));
    assert!(!repository.exists("vendor/lib/CLAUDE.md"));
}

#[test]
fn all_below_a_folder_honours_the_ignore_rules_above_it() {
    let sandbox = Sandbox::new();
    let repository = sandbox.repository("repo");
    add_places(&repository, &["apps/api", "apps/dist", "tools"]);
    repository.write(".gitignore", "dist\n");

    let run = repository.run("build apps --all --format json").exits(0);

    assert_eq!(verdicts(&run), json!([["apps/api", true]]));
}

#[test]
fn all_with_no_place_to_take_is_an_error() {
    let sandbox = Sandbox::new();

    sandbox.repository("repo").refuses("check --all").says("error[no-place]");
}

#[test]
fn a_broken_place_does_not_stop_the_others_and_the_worst_exit_counts() {
    let sandbox = Sandbox::new();
    let repository = sandbox.repository("repo");
    add_places(&repository, &["a", "b", "c"]);
    repository.write("b/.agent/manifest.yaml", "targets: [nobody]\n");

    let run = repository.run("build --all --format json").exits(2);

    assert_eq!(verdicts(&run), json!([["a", true], ["b", false], ["c", true]]));
    assert_eq!(diagnostics(&run), ["invalid-value b/.agent/manifest.yaml:1"]);
    assert!(repository.exists("c/CLAUDE.md") && !repository.exists("b/CLAUDE.md"));

    repository.write("c/.agent/rules.md", "New.\n");
    repository.run("check --all").exits(2);
    repository.remove("b").run("check --all").exits(1);
}

#[test]
fn strict_fails_on_a_warning_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let before = place.write(".agent/README.md", "For people.\n").tree();

    place.run("build --strict").exits(1).says("warning[project-document]");
    assert_eq!(place.tree(), before);

    place.build().says("warning[project-document]");
    place.run("check").exits(0);
    place.run("check --strict").exits(1);
}

#[test]
fn strict_accepts_only_the_warnings_that_the_manifest_allows() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("allow_warnings: [project-document]\n");
    place.write(".agent/README.md", "For people.\n");

    place.run("build --strict").exits(0);
    assert!(place.read("CLAUDE.md").contains("For people."));

    place.write(".agent/hooks/a.yaml", "event: SubagentStop\ncommand: tidy\n");
    place.run("build --strict").exits(1).says("warning[unsupported-event]");
}

#[test]
fn json_lists_the_sources_and_the_changes() {
    let sandbox = Sandbox::new();
    let commit = sandbox.repository("org").write("rules.md", "Be kind.\n").commit();
    let place = sandbox.place(&(pinned("main") + "targets: [claude]\n"));
    let report = |ok: bool, written: bool, changes: &Value| {
        json!({ "ok": ok, "diagnostics": [], "places": [{
            "place": ".", "ok": ok, "written": written, "changes": changes, "diagnostics": [],
            "sources": [{ "name": "org:acme", "commit": commit, "overridden": false }],
        }]})
    };
    let missing = json!([
        { "path": ".agent/build.lock", "cause": "missing", "action": "create" },
        { "path": "CLAUDE.md", "cause": "missing", "action": "create" },
    ]);

    assert_eq!(place.run("check --format json").exits(1).json(), report(false, false, &missing));
    assert_eq!(place.run("build --format json").exits(0).json(), report(true, true, &missing));
    assert_eq!(place.run("build --format json").exits(0).json(), report(true, false, &json!([])));
}

#[test]
fn json_of_a_failed_place_has_its_diagnostics_and_no_result() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("# Ours.\ntargets: [gemeni]\n");

    for command in ["build", "check", "status", "refresh"] {
        let mut report = place.refuses(&format!("{command} --format json")).json();

        // The wording is free to change.
        for key in ["message", "hint"] {
            assert!(report["places"][0]["diagnostics"][0][key].take().is_string());
        }
        let error = json!({
            "severity": "error", "code": "invalid-value", "message": null, "hint": null,
            "location": {
                "file": ".agent/manifest.yaml", "line": 2, "column": 11,
                "excerpt": "targets: [gemeni]",
            },
        });
        let failed = json!({ "place": ".", "ok": false, "diagnostics": [error] });
        assert_eq!(report, json!({ "ok": false, "places": [failed], "diagnostics": [] }));
    }
}

#[test]
fn json_has_an_error_that_belongs_to_no_place_at_the_top() {
    let sandbox = Sandbox::new();

    let report = sandbox.repository("repo").refuses("build --format json").json();

    assert_eq!((&report["ok"], &report["places"]), (&json!(false), &json!([])));
    assert_eq!(report["diagnostics"][0]["code"], "no-place");
}

#[test]
fn data_goes_to_stdout_and_diagnostics_to_stderr_without_colour() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/README.md", "For people.\n");

    let run = place.build().prints("CLAUDE.md").says("project-document").omits("\u{1b}");

    assert!(!run.stdout.contains("project-document") && !run.stderr.contains("CLAUDE.md"), "{run}");
}

#[test]
fn a_closed_pipe_changes_neither_the_work_nor_the_exit_code() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");

    for (arguments, code) in [("check --diff", 1), ("build", 0), ("check --format json", 0)] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);

        let mut command = place.command(BINARY);
        let run = Run::of(command.args(arguments.split(' ')).stdout(writer), &place.path);

        assert_eq!(run.exits(code).stderr, "");
    }
}

#[test]
fn a_mistake_on_the_command_line_exits_2_and_builds_nothing() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");

    for arguments in ["", "init", "build --chekc", "build --check --force", "build --format xml"] {
        assert_eq!(place.run(arguments).exits(2).stdout, "", "{arguments}");
    }
    assert!(!place.exists("CLAUDE.md"));
}

#[test]
fn the_registry_is_the_flag_or_else_a_variable_that_is_not_empty() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("extends: [org: acme]\nsources: {org:acme: {path: ../org}}\n");
    sandbox.folder("org").write("rules.md", "By manifest.\n");
    sandbox.folder("variable/acme").write("rules.md", "By variable.\n");
    sandbox.folder("flag/acme").write("rules.md", "By flag.\n");

    for (arguments, variable, expected) in [
        ("build", "", "By manifest.\n"),
        ("build", "../variable", "By variable.\n"),
        ("build --registry ../flag", "../variable", "By flag.\n"),
    ] {
        place.run_with(arguments, &[("AGENT_REGISTRY", variable)]).exits(0);
        assert!(place.read("CLAUDE.md").ends_with(expected), "{expected}");
    }
}

#[test]
fn the_cache_and_the_state_are_where_the_flag_or_else_the_variable_says() {
    let sandbox = Sandbox::new();
    sandbox.repository("org").write("rules.md", "Be kind.\n").commit();
    let place = sandbox.place(&pinned("main"));
    let variables = [("AGENT_CACHE", "../cache-1"), ("AGENT_STATE", "../state-1")];
    let force = |flags: &str| {
        place.write("CLAUDE.md", "By hand.\n");
        place.run_with(&format!("build --force {flags}"), &variables).exits(0);
        ["cache-1", "state-1", "cache-2", "state-2"].map(|name| sandbox.folder("").exists(name))
    };

    assert_eq!(force("--cache-dir ../cache-2 --state-dir ../state-2"), [false, false, true, true]);
    assert_eq!(force(""), [true; 4]);
}

#[cfg(unix)]
#[test]
fn with_neither_flag_nor_variable_the_cache_and_the_state_are_the_systems() {
    let sandbox = Sandbox::new();
    sandbox.repository("org").write("rules.md", "Be kind.\n").commit();
    let place = sandbox.place(&pinned("main"));
    place.write("CLAUDE.md", "By hand.\n");

    place.run_with("build --force", &[("AGENT_CACHE", ""), ("AGENT_STATE", "")]).exits(0);

    let home = sandbox.folder("home");
    assert!(home.exists(".cache/agent-ctx") && home.exists(".local/state/agent-ctx/saved"));
}

#[test]
fn a_setting_that_would_be_ignored_is_refused() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(&pinned("main"));

    place.run_with("build", &[("AGENT_GIT_TIMEOUT", "soon")]).exits(2).says("AGENT_GIT_TIMEOUT");
    place.refuses("refresh --ref org:acme=v1 --ref org:acme=v2").says("twice");
}

#[test]
fn a_warning_of_a_shared_layer_is_printed_once_and_fails_every_strict_place() {
    let sandbox = Sandbox::new();
    sandbox.repository("org").write("README.md", "About.\n").commit();
    for name in ["a", "b"] {
        sandbox.folder(name).write(".agent/manifest.yaml", crate::support::pinned("main"));
    }
    let run = sandbox.folder("").run("build --all --strict").exits(1);
    assert_eq!(run.stderr.matches("warning[").count(), 1, "{run}");
    assert_eq!(run.stdout.matches("failed by `--strict`").count(), 2, "{run}");
}

#[test]
fn the_json_of_every_command_that_reports_has_ok_and_diagnostics() {
    let sandbox = Sandbox::new();
    let (_, place) = crate::records::org_and_place(&sandbox);
    #[rustfmt::skip]
    let commands = [
        "mirror", "build", "check", "status", "refresh", "import", "store verify", "audit", "explain",
        "lint", "memory", "proposals list", "proposals process",
    ];
    for is_broken in [false, true] {
        for command in commands {
            let run = place.run(&format!("{command} --format json"));
            let report = run.json();
            assert_eq!(report["ok"], run.code == Some(0), "{command}\n{run}");
            assert!(report["diagnostics"].is_array(), "{command}\n{run}");
            assert!(!is_broken || command == "memory" || run.code != Some(0), "{command}\n{run}");
        }
        place.write(".agent/manifest.yaml", "extends: [");
    }
}

#[test]
fn a_warning_is_shown_again_only_when_its_item_changes_or_on_request() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(".agent/README.md", "For people.\n")
        .write(".agent/CHANGELOG.md", "News.\n")
        .build();

    let idle = place.build();
    assert_eq!(
        [idle.stdout, idle.stderr],
        ["up to date; 2 warnings as before, shown by `--verbose`\n", ""]
    );
    for command in ["build --verbose", "build --strict", "status"] {
        place.run(command).says("README.md").says("CHANGELOG.md");
    }
    place.append(".agent/README.md", "More.\n").build().says("README.md").omits("CHANGELOG.md");

    for entry in ["project-document:README.md", "project-document: README"] {
        place.write(".agent/manifest.yaml", format!("allow_warnings:\n  - {entry}\n"));
        place.run("build --strict").exits(1).says("CHANGELOG.md").omits("README.md");
    }
}
