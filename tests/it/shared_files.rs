//! Targets come and go, and what people wrote in the engines' settings files stays.

use serde_json::json;
use toml_edit::DocumentMut;

use crate::{
    support::{Folder, Sandbox},
    targets::{ENGINES, aim, place_for, write_every_kind},
};

const CONFIG: &str = ".codex/config.toml";
const SERVER: &str = ".agent/mcp/docs.yaml";

fn config(place: &Folder) -> DocumentMut {
    place.read(CONFIG).parse().unwrap()
}

#[test]
fn removing_any_target_gives_the_tree_of_a_fresh_build() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    write_every_kind(&place, "");
    for gone in ENGINES {
        let rest: Vec<_> = ENGINES.into_iter().filter(|engine| *engine != gone).collect();
        let fresh = sandbox.folder(gone);
        write_every_kind(&fresh, "");
        aim(&place, &ENGINES.join(", "));
        place.build();
        for folder in [&place, &fresh] {
            aim(folder, &rest.join(", "));
            folder.build();
        }
        assert!(place.tree() == fresh.tree(), "without {gone}: {:#?}", place.tree().keys());
    }
}

#[test]
fn a_persons_json_settings_and_files_outlast_every_target() {
    let group = json!([{"matcher": "Bash", "hooks": [{"type": "command", "command": "mine"}]}]);
    let servers = json!({"mcpServers": {"mine": {"command": "mine"}}});
    let own = [
        (
            ".claude/settings.json",
            json!({"hooks": {"PreToolUse": group}, "permissions": {"deny": ["Edit"]}}),
        ),
        (".gemini/settings.json", json!({"tools": {"exclude": ["glob"]}})),
        (".codex/hooks.json", json!({"description": "Mine", "hooks": {"PreToolUse": group}})),
        (
            ".cursor/hooks.json",
            json!({"version": 1, "hooks": {"preToolUse": [{"command": "mine"}]}}),
        ),
        (
            ".cursor/cli.json",
            json!({"permissions": {"allow": ["Shell(make)"], "deny": ["Shell(dd)"]}}),
        ),
        (".agents/hooks.json", json!({"mine": {"PreToolUse": group}})),
        ("opencode.json", json!({"permission": {"*": "ask", "bash": {"make *": "allow"}}})),
        (".mcp.json", servers.clone()),
        (".cursor/mcp.json", servers.clone()),
        (".agents/mcp_config.json", servers),
    ];
    for newline in ["\n", "\r\n"] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "agents");
        write_every_kind(&place, "");
        for (path, value) in &own {
            place.write(path, format!("{value:#}\n").replace('\n', newline));
        }
        for path in [".codex/rules/mine.rules", ".agents/rules/mine.md", ".github/hooks/mine.json"]
        {
            place.write(path, "mine");
        }
        place.build();
        let before = place.tree();

        // Without Claude Code, the engines that would borrow its hooks get their own.
        for targets in [&ENGINES[..], &ENGINES[1..]] {
            aim(&place, &targets.join(", "));
            place.build();
            place.run("check").exits(0);
        }
        let hooks = place.json(".cursor/hooks.json")["hooks"]["preToolUse"].take();
        assert!(hooks[1]["command"].as_str().unwrap().ends_with("run.sh cursor PreToolUse"));
        aim(&place, "agents");
        place.build();
        for (path, value) in &own {
            assert_eq!(place.read(path), format!("{value:#}\n").replace('\n', newline), "{path}");
        }
        assert!(place.tree() == before, "{:#?}", place.tree().keys());
    }
}

#[test]
fn a_persons_toml_is_the_same_after_a_server_comes_changes_and_goes() {
    for own in [
        "# Mine\nmodel = 'x'  # why\n\n[mcp_servers.mine]\ncommand = \"mine\"\n",
        "# Mine\r\nmodel = 'x'\r\n\r\n[mcp_servers.mine]\r\ncommand = \"mine\"\r\n",
        "mcp_servers = { mine = { command = \"mine\" } }\n",
        "mcp_servers.mine.command = \"mine\"\n",
        "[mcp_servers]\nmine = { command = \"mine\" }\n\n[other]\nwhen = 2020-01-01\n",
        "# Only a comment\n",
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "codex");
        place.write(CONFIG, own);
        for command in ["one", "two"] {
            place.write(SERVER, format!("command: {command}\nenv: {{A: b}}")).build();
            assert_eq!(config(&place)["mcp_servers"]["docs"]["command"].as_str(), Some(command));
            place.run("check").exits(0);
        }
        aim(&place, "agents");
        place.build();
        assert_eq!(place.read(CONFIG), own);
    }
}

#[test]
fn a_comment_on_a_generated_table_outlives_it_even_if_another_starts_alike() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "codex");
    place.write(SERVER, "command: docs").build();
    place.write(CONFIG, format!("# Slow\n{}# Slow servers go last", place.read(CONFIG)));
    place.remove(SERVER).build();
    assert_eq!(place.read(CONFIG), "# Slow servers go last\n# Slow\n");
}

#[test]
fn a_value_that_toml_cannot_hold_is_not_taken_for_an_edit() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "codex");
    place.write(CONFIG, "model = 'x'\n").write(SERVER, "command: docs\ncodex: {cwd: null}").build();
    place.run("check").exits(0);
    place.remove(SERVER).build();
    assert_eq!(place.read(CONFIG), "model = 'x'\n");
}

#[test]
fn the_ceiling_for_prose_is_raised_while_needed_and_a_higher_one_is_left_alone() {
    for own in
        ["[mcp_servers.mine]\ncommand = 'mine'\n", "project_doc_max_bytes = 900_000 # mine\n"]
    {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "codex");
        place.write(CONFIG, own);
        for size in [40_000, 140_000] {
            place.write(".agent/a.md", "x".repeat(size)).build();
            let ceiling = config(&place)["project_doc_max_bytes"].as_integer().unwrap();
            assert!(usize::try_from(ceiling).unwrap() > place.read("AGENTS.md").len());
            assert!(place.read(CONFIG).contains(own));
            place.run("check").exits(0);
        }
        place.write(".agent/a.md", "x").build();
        assert_eq!(place.read(CONFIG), own);
    }
}

#[test]
fn a_persons_lower_ceiling_is_not_replaced_unasked() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "codex");
    place.write(CONFIG, "project_doc_max_bytes = 1000\n").write(".agent/a.md", "x".repeat(40_000));
    place.refuses("build").says("project_doc_max_bytes");
}
