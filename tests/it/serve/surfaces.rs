//! The tools of each surface.

use serde_json::{Value, json};

use super::{FILE, place};
use crate::{
    route::{assert_lists, column, compile, ids},
    support::{LAYERED, Mcp, Sandbox},
};

#[rustfmt::skip]
const OF_AGENTS: [&str; 9] = [
    "compile_context", "observe", "get_compile_audit", "get_known_tags", "workspace_status",
    "init_detect", "get_document", "search", "recall",
];

fn tools(server: &mut Mcp) -> Value {
    server.request("tools/list", json!({}))["result"]["tools"].take()
}

#[test]
fn the_agent_surface_is_small_and_has_no_admin_tool_under_any_name() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    let (mut agent, mut admin) = (place.serve(""), place.serve("--surface admin"));

    let offered = tools(&mut agent);
    assert_eq!(column(&offered, "name"), OF_AGENTS);
    assert!(offered.to_string().len() < 4500, "{offered}");
    let all = tools(&mut admin);
    let of_admins = &column(&all, "name")[OF_AGENTS.len()..];
    assert_eq!(of_admins.len(), 18);
    for name in of_admins {
        let reply = agent.request("tools/call", json!({ "name": name, "arguments": {} }));
        assert_eq!(reply["error"]["code"], -32602, "{name}");
    }
}

#[test]
fn no_tool_of_the_agent_surface_writes_in_the_place() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    let before = place.times();
    let mut server = place.serve("");

    let id = compile(&mut server, FILE)["compile_id"].take();
    let hint = json!({ "doc_id": "new", "title": "New", "kind": "guideline" });
    let note = json!({ "content": "Text.", "new_doc_hint": hint });
    for (tool, arguments) in [
        ("observe", json!({ "event_type": "manual_note", "payload": note })),
        ("get_compile_audit", json!({ "compile_id": id })),
        ("get_known_tags", json!({})),
        ("workspace_status", json!({})),
        ("init_detect", json!({ "project_root": place.path })),
        ("get_document", json!({ "doc_id": "money" })),
        ("search", json!({ "query": "cents" })),
    ] {
        server.call(tool, arguments);
    }
    assert_eq!(place.times(), before);
}

#[test]
fn a_prefix_goes_before_every_name() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    let mut server = place.serve("--tool-prefix aegis_");

    assert_eq!(column(&tools(&mut server), "name"), OF_AGENTS.map(|name| format!("aegis_{name}")));
    let answer = server.call("aegis_compile_context", json!({ "target_files": [FILE] }));
    assert_eq!(ids(&answer), ["money"]);
    assert!(server.request("tools/call", json!({ "name": "get_known_tags" }))["error"].is_object());
    place.run("serve --tool-prefix a/b").exits(2).says("letters, digits");
}

#[test]
fn the_resource_explains_the_workflow() {
    let sandbox = Sandbox::new();
    let mut server = place(&sandbox, "").serve("");

    let uri = server.request("resources/list", json!({}))["result"]["resources"][0]["uri"].take();
    let read = server.request("resources/read", json!({ "uri": uri }));
    assert_eq!(
        read["result"]["contents"][0]["text"],
        include_str!("../../../templates/workflow.md")
    );
    assert!(
        server.request("resources/read", json!({ "uri": "agent-ctx://x" }))["error"].is_object()
    );
}

#[test]
fn a_folder_without_a_manifest_gets_an_empty_answer_until_it_has_one() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.repository("place").serve("");

    let answer = compile(&mut server, FILE);
    assert_eq!([&answer["compile_id"], &answer["snapshot_id"]], ["", ""]);
    assert_eq!(answer["knowledge_version"], 0);
    assert_lists(&answer["warnings"], "not initialised");
    server.fails("get_document", json!({ "doc_id": "money" }), "there is no document");
    place(&sandbox, "");
    assert_eq!(ids(&compile(&mut server, FILE)), ["money"]);
}

#[test]
fn recall_searches_the_orgs_decisions_once_they_are_mirrored() {
    let sandbox = Sandbox::new();
    let bindings =
        "## Pattern bindings\n\n```yaml\nbackend: files\ndecision-log: {path: log}\n```\n";
    sandbox
        .folder("org")
        .write("_schema.md", bindings)
        .write(
            "log/1.md",
            "---\ntitle: Use cents\nstatus: Active\ndate: 2026-01-02\n---\nNo floats.\n",
        )
        .write("solutions/billing/a.md", "Text.\n");
    let place = place(&sandbox, "");
    let mut server = place.serve("");

    server.fails("recall", json!({}), "extends no org");
    place.write(".agent/manifest.yaml", LAYERED);
    server.fails("recall", json!({}), "mirror");
    place.run("mirror").exits(0);
    let recalled = server.call("recall", json!({ "search": "cents" }));
    assert!(column(&recalled["items"], "text")[0].contains("Use cents"), "{recalled}");
}
