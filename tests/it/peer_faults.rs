//! Faults that other context compilers have shipped. Those of a killed build are in `crashes`.

use serde_json::{Value, json};

use crate::support::{Folder, Sandbox, diagnostics, gemini_command, page, pinned};

const HOOK: &str = "event: Stop\ncommand: ours\n";

/// The cause that a failing check gives for `path`.
#[track_caller]
fn cause(place: &Folder, path: &str) -> Value {
    let report = place.run("check --format json").exits(1).json();
    let changes = report["places"][0]["changes"].as_array().unwrap();
    changes.iter().find(|change| change["path"] == path).unwrap()["cause"].clone()
}

#[test]
fn a_first_build_does_not_replace_a_teams_own_instructions() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write("CLAUDE.md", "Our own rules.\n");

    let report = place.refuses("build --format json").says("error[in-the-way]").json();

    let hint = report["places"][0]["diagnostics"][0]["hint"].as_str().unwrap();
    assert!(hint.contains(".agent/"), "{hint}");
}

#[test]
fn pruning_spares_what_people_put_in_an_engines_folder() {
    let theirs = [".claude/skills/mine/SKILL.md", ".claude/settings.local.json"];
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(theirs[0], "Mine.").write(theirs[1], "{}");
    place.skill(".agent/skills/a", "Do it.\n").build();

    place.remove(".agent/skills").build();

    assert!(!place.exists(".claude/skills/a"));
    assert_eq!(theirs.map(|path| place.read(path)), ["Mine.", "{}"]);
}

#[test]
fn adding_a_server_keeps_the_other_settings() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".gemini/settings.json", r#"{"theme": "dark"}"#);

    place.write(".agent/mcp/a.yaml", "command: c\n").build();

    assert_eq!(
        place.json(".gemini/settings.json"),
        json!({ "theme": "dark", "mcpServers": { "a": { "command": "c" } } })
    );
}

#[test]
fn a_config_that_does_not_parse_is_not_taken_for_empty() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".mcp.json", "{").write(".agent/mcp/a.yaml", "command: c\n");

    assert_eq!(diagnostics(&place.refuses("build --format json")), ["syntax .mcp.json:1"]);
}

#[test]
fn an_edited_artifact_is_told_from_a_stale_one_and_not_overwritten() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/rules.md", "Old.\n").build();

    place.append("CLAUDE.md", "By hand.\n").write(".agent/rules.md", "New.\n");

    assert_eq!([cause(&place, "CLAUDE.md"), cause(&place, "GEMINI.md")], ["edited", "stale"]);
    place.refuses("build").says("error[edited]").says("By hand.").says(".agent/rules.md");
}

#[test]
fn a_removed_asset_is_pruned_with_its_empty_folder() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Do it.\n").write(".agent/skills/a/files/ref/x.md", "x").build();
    assert!(place.exists(".claude/skills/a/ref/x.md"));

    place.remove(".agent/skills/a/files/ref/x.md").build();

    assert!(!place.exists(".claude/skills/a/ref") && !place.exists(".agents/skills/a/ref"));
}

#[test]
fn a_pending_deletion_fails_the_check() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.skill(".agent/skills/a", "Do it.\n").build();

    place.remove(".agent/skills/a").run("build --check").exits(1);

    assert_eq!(cause(&place, ".claude/skills/a/SKILL.md"), "orphaned");
}

#[test]
fn a_deleted_hook_is_unregistered_and_a_persons_own_stays() {
    let theirs =
        json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "mine" }] }] } });
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".claude/settings.json", theirs.to_string());
    place.write(".agent/hooks/a.yaml", HOOK).build();
    assert!(place.read(".claude/settings.json").contains("ours"));

    place.remove(".agent/hooks/a.yaml").build();

    assert_eq!(place.json(".claude/settings.json"), theirs);
}

#[test]
fn a_dropped_target_is_pruned_with_notice() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude, gemini]\n");
    place.skill(".agent/skills/a", "Do it.\n").write(".agent/hooks/a.yaml", HOOK).build();

    sandbox.place("targets: [claude]\n").build().prints("removed  GEMINI.md");

    let top: Vec<_> = place.tree().into_keys().filter(|path| !path.contains('/')).collect();
    assert_eq!(top, [".agent", ".claude", "CLAUDE.md"]);
}

#[test]
fn a_second_build_does_not_add_the_hook_again_or_touch_a_file() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/hooks/a.yaml", HOOK).build();
    let before = (place.tree(), place.times());

    place.build();

    assert_eq!((place.tree(), place.times()), before);
}

#[test]
fn output_is_not_read_back_as_input() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("extends: [org: acme]\nsources: {org:acme: {path: .}}\n");
    place.write("rules.md", "Be kind.\n").skill("skills/a", "Do it.\n").build();
    let before = place.tree();

    place.build();

    assert_eq!(place.tree(), before);
}

#[test]
fn a_rejected_source_file_fails_the_build() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/mcp/a.yaml", "url: https://example.com\ntransport: pigeon\n");

    let run = place.refuses("build --format json").says("transport");

    assert_eq!(diagnostics(&run), ["invalid-value .agent/mcp/a.yaml:2"]);
}

#[test]
fn the_order_of_a_directory_does_not_reach_the_output() {
    let [forwards, backwards] = [["a", "B", "c", "d"], ["d", "c", "B", "a"]].map(|names| {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        for name in names {
            place.write(&format!(".agent/{name}.md"), name);
        }
        place.build();
        place.read("CLAUDE.md")
    });

    assert_eq!(forwards, backwards);
    assert_eq!(forwards.lines().filter(|line| line.len() == 1).collect::<String>(), "Bacd");
}

#[test]
fn line_ends_change_no_hash() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.skill("skills/a", "Do it.\n").write("skills/a/files/x.txt", "One.\nTwo.\n").commit();
    org.git(&["config", "--global", "core.autocrlf", "true"]);
    let place = sandbox.place(&pinned("main"));
    place.skill(".agent/skills/b", "Do it.\n").write(".agent/skills/b/files/x.txt", "x\n").build();
    assert_eq!(place.read(".claude/skills/a/x.txt"), "One.\nTwo.\n");

    for file in [".agent/skills/b/files/x.txt", ".agent/build.lock", "CLAUDE.md"] {
        place.replace(file, "\n", "\r\n");
    }

    place.run("check").exits(0);
}

#[cfg(unix)]
#[test]
fn a_script_keeps_its_execute_bit_and_losing_it_is_drift() {
    use crate::support::Node;

    let sandbox = Sandbox::new();
    let (org, place) = (sandbox.repository("org"), sandbox.place(&pinned("main")));
    for (folder, skill) in [(&org, "skills/pinned"), (&place, ".agent/skills/local")] {
        let script = format!("{skill}/files/run.sh");
        folder.skill(skill, "Do it.\n").write(&script, "true\n").chmod(&script, 0o755);
    }
    org.commit();

    place.build();

    for script in [".claude/skills/pinned/run.sh", ".claude/skills/local/run.sh"] {
        assert_eq!(place.tree()[script], Node::File("true\n".into(), true));
        assert_eq!(cause(place.chmod(script, 0o644), script), "mode-changed");
    }
}

#[test]
fn text_that_means_something_in_yaml_or_toml_reads_back_as_text() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    for text in ["Use when: x", "# x", "true", r"\d", r#"""""#] {
        place.skill(".agent/skills/a", text);
        place.write(".agent/skills/a/skill.yaml", format!("description: '{text}'\n")).build();

        assert_eq!(page(&place, ".claude/skills/a/SKILL.md").0["description"], text);
        assert_eq!(gemini_command(&place), [text.to_owned(), format!("{text}\n")]);
    }
}

#[test]
fn a_variable_is_written_as_a_reference_and_never_as_its_value() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/mcp/a.yaml", "command: c\nenv: {T: '${T}'}\n");

    place.run_with("build", &[("T", "secret")]).exits(0);

    for file in [".mcp.json", ".gemini/settings.json"] {
        assert_eq!(place.json(file)["mcpServers"]["a"]["env"], json!({ "T": "${T}" }));
    }
}

#[test]
fn a_skill_that_wins_says_what_it_shadowed() {
    let sandbox = Sandbox::new();
    sandbox.repository("org").skill("skills/a", "Theirs.\n").commit();
    let place = sandbox.place(&pinned("main"));

    place.skill(".agent/skills/a", "Ours.\n").build().says("note[shadowed]").says("org:acme");

    assert_eq!(page(&place, ".claude/skills/a/SKILL.md").1, "Ours.");
}

#[test]
fn a_fresh_clone_with_an_empty_home_builds_like_the_first() {
    let (first_machine, second_machine) = (Sandbox::new(), Sandbox::new());
    let first = first_machine.repository("place");
    first.write(".agent/manifest.yaml", "").write(".agent/hooks/a.yaml", HOOK);
    first.skill(".agent/skills/a", "Old.\n").skill(".agent/skills/b", "Kept.\n").build();
    first.commit();
    let second = second_machine.folder("place");
    second.git(&["clone", "--quiet", first.path.to_str().unwrap(), "."]);

    for clone in [&first, &second] {
        clone.skill(".agent/skills/a", "New.\n").build();
    }

    assert_eq!(second.tree(), first.tree());
}

#[test]
fn a_misspelt_target_is_an_error_and_not_a_check_of_nothing() {
    let sandbox = Sandbox::new();

    sandbox.place("targets: [gemeni]\n").refuses("check").says("did you mean `gemini`?");
}
