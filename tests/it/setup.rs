//! `template`, `schema`, `completions`, `man`, and the help.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Sandbox;

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[test]
fn every_template_saved_where_it_says_builds_and_lints_clean() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]\n");
    let listed = place.run("template --format json").exits(0).json();
    for template in listed["templates"].as_array().unwrap() {
        let text =
            place.run(&format!("template {}", template["name"].as_str().unwrap())).exits(0).stdout;
        place.write(template["path"].as_str().unwrap().trim_start_matches(".git/"), &text);
    }

    place.run("build --strict").exits(0);
    place.run("lint --strict").exits(0);
    assert!(place.read(".claude/skills/agent-memory/SKILL.md").contains("agent-ctx memory check"));
}

#[test]
fn every_skill_of_the_toolkit_is_a_template() {
    let sandbox = Sandbox::new();
    let listed = sandbox.place("").run("template --format json").exits(0).json();
    for skill in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/toolkit/skills")).unwrap()
    {
        let skill = skill.unwrap().file_name();
        assert!(names(&listed["templates"]).contains(&skill.to_str().unwrap()), "{skill:?}");
    }
}

/// The loader's error for an unknown key lists the keys that it knows.
#[test]
fn a_schema_has_the_keys_that_the_loader_knows() {
    #[rustfmt::skip]
    let cases = [
        ("manifest", "", "manifest.yaml", "zzzzzzzz: 1"),
        ("manifest", "/properties/compose", "manifest.yaml", "compose: {zzzzzzzz: 1}"),
        ("manifest", "/properties/budget", "manifest.yaml", "budget: {bytes: 9000, zzzzzzzz: 1}"),
        ("subagent", "", "subagents/a.yaml", "{description: a, prompt: b, zzzzzzzz: 1}"),
        ("mcp", "", "mcp/a.yaml", "{command: a, zzzzzzzz: 1}"),
        ("hook", "", "hooks/a.yaml", "{event: Stop, command: a, zzzzzzzz: 1}"),
        ("permissions", "", "permissions.yaml", "zzzzzzzz: 1"),
        ("routes", "", "routes.yaml", "zzzzzzzz: 1"),
        ("routes", "/properties/routes/items", "routes.yaml", "routes: [{doc: a, zzzzzzzz: 1}]"),
    ];
    for (kind, part, file, text) in cases {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place.write(&format!(".agent/{file}"), text);

        let report = place.run("check --format json").exits(2).json();
        let hint = report["places"][0]["diagnostics"][0]["hint"].as_str().unwrap();
        let known: BTreeSet<_> = hint.split('`').skip(1).step_by(2).collect();
        let schema = place.run(&format!("schema {kind}")).exits(0).json();
        let described = schema.pointer(part).unwrap()["properties"].as_object().unwrap();
        assert_eq!(described.keys().map(String::as_str).collect::<BTreeSet<_>>(), known, "{text}");
    }
}

#[test]
fn the_help_the_manual_and_the_completions_know_every_group_of_commands() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let help = place.run("--help").exits(0).stdout;
    for group in
        ["Compile:\n  build ", "Memory:\n", "Understand:\n", "Serve:\n", "Set-up:\n", "--registry"]
    {
        assert!(help.contains(group), "{help}");
    }
    assert!(
        place
            .run("context get --help")
            .exits(0)
            .stdout
            .contains("Example:\n  agent-ctx context get ")
    );

    let manual = place.run("man").exits(0).stdout;
    assert!(
        manual.contains(".TH agent-ctx 1")
            && manual.contains(".SS \"agent-ctx proposals approve\"")
    );
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            place.run(&format!("completions {shell}")).exits(0).stdout.contains("keep-decisions"),
            "{shell}"
        );
    }
}
