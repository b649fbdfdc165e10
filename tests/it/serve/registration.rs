//! `serve: true`, and artifacts of another release.

use serde_json::json;

use super::{FILE, place};
use crate::{
    route::{assert_lists, compile},
    support::{Sandbox, diagnostics},
};

const RULE: &str = "call `compile_context` of the `agent-ctx` MCP server";

#[test]
fn every_target_gets_the_rule_and_the_server_or_a_warning() {
    for (target, context, settings) in [
        ("claude", "CLAUDE.md", Some(".mcp.json")),
        ("gemini", "GEMINI.md", Some(".gemini/settings.json")),
        ("codex", "AGENTS.md", Some(".codex/config.toml")),
        ("copilot", "AGENTS.md", Some(".mcp.json")),
        ("cursor", "AGENTS.md", Some(".cursor/mcp.json")),
        ("opencode", "AGENTS.md", Some("opencode.json")),
        ("antigravity", "AGENTS.md", Some(".agents/mcp_config.json")),
        ("agents", "AGENTS.md", None),
    ] {
        let sandbox = Sandbox::new();
        let place = place(&sandbox, &format!("targets: [{target}]\nserve: true"));
        let warnings = diagnostics(&place.run("build --format json").exits(0));

        assert_eq!(place.read(context).matches(RULE).count(), 1, "{target}");
        match settings.map(|path| place.read(path)) {
            Some(text) => assert!(text.contains("\"agent-ctx\"") && text.contains("\"serve\"")),
            None => assert_eq!(warnings, ["unsupported-kind .agent/manifest.yaml"]),
        }
        place.run("check").exits(0);
        place.replace(".agent/manifest.yaml", "true", "false").build();
        assert!(!place.read(context).contains(RULE), "{target}");
        assert!(
            settings
                .is_none_or(|path| !place.exists(path) || !place.read(path).contains("agent-ctx"))
        );
    }
}

#[test]
fn a_layers_own_server_of_that_name_stays() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "serve: true");
    place
        .write(".agent/mcp/agent-ctx.yaml", "command: agent-ctx\nargs: [serve, --role, dev]")
        .build();

    let arguments = &place.json(".mcp.json")["mcpServers"]["agent-ctx"]["args"];
    assert_eq!(*arguments, json!(["serve", "--role", "dev"]));
    assert!(place.read("CLAUDE.md").contains(RULE));
}

#[test]
fn artifacts_of_another_release_are_a_notice() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "targets: [claude]");
    place.build();
    let mut server = place.serve("");
    let mut notices = || {
        [compile(&mut server, FILE), server.call("workspace_status", json!({}))]
            .map(|mut answer| answer["notices"].take())
    };

    assert_eq!(notices(), [json!([]), json!([])]);
    place.replace("CLAUDE.md", concat!("agent-ctx ", env!("CARGO_PKG_VERSION")), "agent-ctx 0.0.1");
    for lines in notices() {
        assert_lists(&lines, "built by agent-ctx 0.0.1");
    }
}
