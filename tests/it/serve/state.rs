//! The state database: the audit, its bound, and several processes at once.

use std::{collections::BTreeSet, thread};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{FILE, place};
use crate::{
    route::{assert_lists, compile, ids, route},
    support::Sandbox,
};

fn database(sandbox: &Sandbox) -> Connection {
    let state = sandbox.folder("state/places");
    let file = state.tree().into_keys().find(|name| name.ends_with("sqlite")).unwrap();
    Connection::open(state.path.join(file)).unwrap()
}

fn rows(sandbox: &Sandbox, table: &str) -> i64 {
    let query = format!("SELECT count(*) FROM {table}");
    database(sandbox).query_row(&query, [], |row| row.get(0)).unwrap()
}

#[test]
fn the_audit_tells_what_was_asked_and_served() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    place.shelve("near", "paths: [src/pai/**]\ntags: [tax]", "Text.");
    let mut server = place.serve("");
    let request = json!({ "target_files": [FILE], "intent_tags": ["tax", "x"], "agent_id": "a" });
    let answer = server.call("compile_context", request.clone());

    let audit = server.call("get_compile_audit", json!({ "compile_id": answer["compile_id"] }));
    assert_eq!([&audit["request"], &audit["snapshot_id"]], [&request, &answer["snapshot_id"]]);
    assert_eq!([&audit["base_doc_ids"][0], &audit["expanded_doc_ids"][0]], ["money", "near"]);
    assert_eq!(audit["delivery_stats"]["inline_total_bytes"], 20);
    assert_eq!(audit["near_miss_edges"][0]["pattern"], "src/pai/**");
    assert_eq!(audit["performance"]["near_miss_edges_evaluated"], 2);
    let tagging = json!({ "tags_source": "agent", "requested_tags": ["tax", "x"], "accepted_tags": ["tax"], "ignored_unknown_count": 1, "matched_doc_count": 1 });
    assert_eq!(audit["expanded_tagging"], tagging);
    let region = &server.call("workspace_status", json!({}))["active_regions"][0];
    assert_eq!([&region["path_pattern"], &region["agent_id"]], ["src/pay/**", "a"]);
}

#[test]
fn servers_and_commands_that_start_together_lose_no_record() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    let note = json!({ "event_type": "manual_note", "payload": { "content": "Text." } });
    let as_server = || {
        let mut server = place.serve("");
        let mut turn = || {
            server.call("observe", note.clone());
            compile(&mut server, FILE)
        };
        (0..20).map(|_| turn()).collect::<Vec<_>>()
    };
    let as_commands = || (0..5).map(|_| route(&place, FILE)).collect::<Vec<_>>();

    let answers: Vec<Value> = thread::scope(|scope| {
        let both = (0..3).flat_map(|_| [scope.spawn(as_server), scope.spawn(as_commands)]);
        both.collect::<Vec<_>>().into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let distinct: BTreeSet<_> = answers.iter().map(|it| it["compile_id"].to_string()).collect();
    assert_eq!(distinct.len(), 75);
    assert_eq!([rows(&sandbox, "compiles"), rows(&sandbox, "observations")], [75, 60]);
    assert_lists(&route(&place, FILE)["notices"], "60 observations are pending");
}

#[test]
fn the_audit_keeps_the_latest_ten_thousand_compiles_and_the_start_of_each_request() {
    let sandbox = Sandbox::new();
    let mut server = place(&sandbox, "").serve("");
    let first = compile(&mut server, FILE)["compile_id"].take();
    let copies = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
        INSERT INTO compiles (id, body) SELECT i, (SELECT body FROM compiles WHERE number = 1) FROM n";
    database(&sandbox).execute_batch(copies).unwrap();
    server.call("get_compile_audit", json!({ "compile_id": first }));

    let files: Vec<_> = (0..1000).map(|number| format!("src/pay/{number}.rs")).collect();
    let request = json!({ "target_files": files, "plan": "x".repeat(50_000) });
    let last = server.call("compile_context", request)["compile_id"].take();
    assert_eq!(rows(&sandbox, "compiles"), 10_000);
    server.fails("get_compile_audit", json!({ "compile_id": first }), "there is no compile");
    let audit = server.call("get_compile_audit", json!({ "compile_id": last }));
    assert!(audit.to_string().len() < 20_000);
}

#[test]
fn a_database_of_a_newer_release_is_left_alone() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    route(&place, FILE);
    database(&sandbox).execute_batch("PRAGMA user_version = 2").unwrap();

    let answer = route(&place, FILE);
    assert_eq!(ids(&answer), ["money"]);
    assert_lists(&answer["notices"], "a newer release of agent-ctx wrote it");
    assert_eq!(rows(&sandbox, "compiles"), 1);
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_the_database_even_if_it_was_readable_before() {
    use std::os::unix::fs::MetadataExt;

    let sandbox = Sandbox::new();
    let (place, state) = (place(&sandbox, ""), sandbox.folder("state"));
    // While a server runs, the `-wal` and `-shm` files exist.
    let mut server = place.serve("");
    server.call("compile_context", json!({ "target_files": [FILE] }));
    let mode = |path: String| state.path.join(path).metadata().unwrap().mode() & 0o777;
    let modes = || state.tree().into_keys().map(mode).collect::<Vec<_>>();
    assert_eq!(modes(), [0o700, 0o600, 0o600, 0o600]);

    for path in state.tree().into_keys() {
        state.chmod(&path, if path == "places" { 0o755 } else { 0o644 });
    }
    place.run("proposals list").exits(0);
    assert_eq!(modes(), [0o700, 0o600, 0o600, 0o600]);
    assert_eq!(rows(&sandbox, "compiles"), 1);
}

#[cfg(unix)]
#[test]
fn a_server_whose_database_is_deleted_records_into_a_new_one() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    let note = json!({ "event_type": "manual_note", "payload": { "content": "Text." } });
    let mut server = place.serve("");
    server.call("observe", note.clone());

    for is_made_anew in [false, true] {
        sandbox.folder("state").remove("");
        if is_made_anew {
            place.run("proposals list").exits(0);
        }
        server.call("observe", note.clone());
        assert_eq!(rows(&sandbox, "observations"), 1);
    }

    let state = sandbox.folder("state/places");
    state.remove(&state.tree().into_keys().find(|name| name.ends_with("sqlite")).unwrap());
    server.call("observe", note);
    assert_eq!(rows(&sandbox, "observations"), 1);
}
