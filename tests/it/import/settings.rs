//! Servers, hooks and permission rules.

use serde_json::json;

use super::{adopt, left};
use crate::support::Sandbox;

const CLAUDE: &str = ".claude/settings.json";
const GEMINI: &str = ".gemini/settings.json";

#[test]
fn one_server_in_four_syntaxes_is_one_source() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place
        .write(".mcp.json", r#"{"mcpServers": {"db": {"command": "db", "args": ["-r"]}}}"#)
        .write(
            GEMINI,
            "{\n// Why.\n\"mcpServers\": {\"db\": {\"command\": \"db\", \"args\": [\"-r\"]}}}",
        )
        .write(
            ".codex/config.toml",
            "model = 'm'\n[mcp_servers.db]\ncommand = 'db'\nargs = ['-r']\n",
        )
        .write("opencode.json", r#"{"mcp": {"db": {"type": "local", "command": ["db", "-r"],}}}"#);

    assert_eq!(adopt(&place)["files"], json!([".agent/manifest.yaml", ".agent/mcp/db.yaml"]));

    place.replace(".agent/mcp/db.yaml", "-r", "-w").build();
    for file in [".mcp.json", GEMINI, ".codex/config.toml", "opencode.json"] {
        assert!(place.read(file).contains("-w") && !place.read(file).contains("-r"), "{file}");
    }
    assert!(place.read(GEMINI).contains("// Why."));
    assert!(place.read(".codex/config.toml").contains("model = 'm'"));
}

#[test]
fn settings_mean_the_same_after_a_build_and_follow_their_sources() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let hook = json!({"type": "command", "command": "$CLAUDE_PROJECT_DIR/guard.sh", "timeout": 5000, "async": true});
    let settings = json!({
        "model": "opus",
        "permissions": {"deny": ["Read(./.env)"], "defaultMode": "plan"},
        "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]},
    });
    place.write(CLAUDE, settings.to_string());

    adopt(&place);

    assert_eq!(place.json(CLAUDE), settings);
    place.remove(".agent/hooks").remove(".agent/permissions.yaml").build();
    assert_eq!(
        place.json(CLAUDE),
        json!({"model": "opus", "permissions": {"defaultMode": "plan"}})
    );
}

#[test]
fn a_hook_in_another_dialect_comes_back_as_it_was() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let hook = json!({"type": "command", "command": "w.sh", "name": "w", "timeout": 1500});
    let gemini = json!({"hooks": {"BeforeTool": [{"matcher": "write_.*", "hooks": [hook]}]}});
    let hook = json!({"type": "command", "bash": "g.sh", "powershell": "g.ps1", "timeoutSec": 5});
    let copilot = json!({"version": 1, "hooks": {"preToolUse": [hook, {"type": "command", "bash": "a.sh", "powershell": "a.ps1"}]}});
    place.write(GEMINI, gemini.to_string()).write(".github/hooks/h.json", copilot.to_string());

    assert_eq!(adopt(&place)["counts"]["kept_apart"], 3);

    assert_eq!(place.json(GEMINI), gemini);
    assert_eq!(place.json(".github/hooks/h.json"), copilot);
}

#[test]
fn a_limited_server_reaches_no_engine_that_would_lack_the_limit() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let codex =
        "[mcp_servers.off]\ncommand = 'x'\nenabled = false\n[mcp_servers.free]\ncommand = 'x'\n";
    place
        .write(GEMINI, r#"{"mcpServers": {"few": {"command": "x", "includeTools": ["read"]}}}"#)
        .write(".codex/config.toml", codex)
        .write(".mcp.json", r#"{"mcpServers": {"guarded": {"command": "x"}}}"#)
        .write(CLAUDE, r#"{"permissions": {"deny": ["mcp__guarded__drop"]}}"#);

    adopt(&place);

    let servers = |file| {
        let settings = place.json(file);
        let mut names: Vec<_> =
            settings["mcpServers"].as_object().unwrap().keys().cloned().collect();
        names.sort();
        names
    };
    assert_eq!(servers(".mcp.json"), ["free", "guarded"]);
    assert_eq!(servers(GEMINI), ["few", "free"]);
}

#[test]
fn a_hook_with_a_condition_and_an_allow_stay_with_their_engine() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let hook = json!({"type": "command", "command": "approve.sh", "if": "Bash(ls *)"});
    let settings =
        json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}, "permissions": {"allow": ["Bash"]}});
    place.write(CLAUDE, settings.to_string()).write("GEMINI.md", "Rules.\n");

    assert_eq!(adopt(&place)["counts"]["kept_apart"], 2);

    assert_eq!(place.json(CLAUDE), settings);
    assert!(!place.exists(GEMINI));
}

#[test]
fn rules_whose_order_makes_exceptions_stay_together() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let config = r#"{"permission": {"bash": {"*": "deny", "git *": "allow"}}}"#;
    place.write("opencode.json", config).write("AGENTS.md", "Rules.\n");

    assert_eq!(left(&adopt(&place)), ["opencode.json permission.bash"]);

    assert_eq!(place.read("opencode.json"), config);
    place.run("check --strict").exits(0);
}

#[test]
fn each_element_that_is_left_is_named_and_stays() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let hooks = json!([{"type": "prompt", "prompt": "Done?"}, {"type": "command", "command": "x {{engine}}"}]);
    let settings = json!({
        "hooks": {"Stop": [{"hooks": hooks}]},
        "permissions": {"allow": ["odd one(", "odd two(", "Read"]},
    });
    place.write(CLAUDE, settings.to_string());
    place.run("import --dry-run").prints("(permissions.allow: `odd ***`)");

    assert_eq!(
        left(&adopt(&place)),
        [
            "hooks.Stop x ***",
            "hooks.Stop ***",
            "permissions.allow odd ***",
            "permissions.allow odd ***"
        ]
        .map(|entry| format!("{CLAUDE} {entry}"))
    );
    assert_eq!(place.json(CLAUDE), settings);
}
