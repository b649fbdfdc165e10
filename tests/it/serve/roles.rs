//! A reader gets nothing of a document that it may not read, by any tool.

use serde_json::{Value, json};

use super::FILE;
use crate::{
    route::{assert_lists, compile, ids, route},
    support::{Folder, Sandbox},
};

const POLICY: &str = "opencontext: '1.0'\nid: acme\nroles:\n  finance: {include: ['*'], max_classification: restricted}\n  support: {include: [money, profile]}\n";
const SECTION: &str = "## Bands\n<!-- agent-ctx:on-demand when you hire -->\nHush.";

/// Every word about `hush` holds `hush`: its id, title, tag, glob, command and text.
fn governed<'a>(sandbox: &'a Sandbox, manifest: &str) -> Folder<'a> {
    let place = sandbox.place(manifest);
    let fields = "title: Hush\nclassification: restricted\ntags: [hush]\ncommands: [hush]\npaths: [src/**, src/pay/hush/*, src/pai/tax.rs]";
    place
        .write(".agent/opencontext.yaml", POLICY)
        .write(".agent/hush-pay.md", format!("---\nclassification: restricted\n---\n{SECTION}\n"))
        .write(".agent/profile.md", format!("# Us\n\n{}\n", SECTION.replace("Hush", "Open")))
        .shelve("money", "paths: [src/pay/**]\ndepends_on: [hush]", "Count in cents.")
        .shelve("hush", fields, "Hush: cents of salaries.");
    place
}

#[test]
fn the_flag_or_else_the_manifest_says_who_reads() {
    let sandbox = Sandbox::new();
    let place = governed(&sandbox, "");

    let anyones = route(&place, FILE);
    assert_eq!(ids(&anyones), ["money"]);
    assert_lists(&anyones["notices"], "left out 2 documents");
    assert_lists(
        &anyones["warnings"],
        "`money` depends on 1 document that this reader does not get",
    );
    let finances = compile(&mut place.serve("--role finance"), FILE);
    assert_eq!(ids(&finances), ["money", "hush"]);
    assert_ne!(finances["snapshot_id"], anyones["snapshot_id"]);

    place.write(".agent/manifest.yaml", "compose: {role: finance}");
    assert_eq!(ids(&route(&place, FILE)), ["money", "hush"]);
    assert_eq!(ids(&route(&place, &format!("{FILE} --role support"))), ["money"]);
    place.refuses("serve --role finanse").says("did you mean `finance`");
    place.refuses("route a --role finanse").says("did you mean `finance`");
}

#[test]
fn no_tool_shows_a_word_of_a_withheld_document() {
    for (manifest, flags) in [("", ""), ("compose: {role: finance}", "--role support")] {
        let sandbox = Sandbox::new();
        let place = governed(&sandbox, manifest);
        let mut trusted = place.serve("--role finance");
        let theirs = compile(&mut trusted, FILE);
        let miss =
            json!({ "target_files": ["a/b"], "review_comment": "Missed.", "missing_doc": "hush" });
        trusted.call("observe", json!({ "event_type": "compile_miss", "payload": miss, "related_compile_id": theirs["compile_id"], "related_snapshot_id": theirs["snapshot_id"] }));
        let mut server = place.serve(flags);

        let asking = |file| json!({ "target_files": [file], "command": "hash", "intent_tags": ["hash"], "include_debug": true });
        let mut seen = Vec::new();
        for (tool, arguments) in [
            ("compile_context", asking(FILE)),
            ("compile_context", asking("nothing")),
            ("get_compile_audit", json!({ "compile_id": theirs["compile_id"] })),
            ("get_known_tags", json!({})),
            ("workspace_status", json!({})),
            ("search", json!({ "query": "cents hush" })),
            ("get_document", json!({ "doc_id": "_index.md" })),
            ("get_document", json!({ "doc_id": "profile.bands.md" })),
        ] {
            let (Ok(reply) | Err(reply)) = server.try_call(tool, arguments);
            seen.push(reply);
        }
        let seen = Value::from(seen).to_string();
        assert!(seen.contains("Open.") && !seen.to_lowercase().contains("hush"), "{seen}");
        for name in ["hush", "hush.md", "hush-pay.bands.md", "hush.0123456789ab.md"] {
            server.fails("get_document", json!({ "doc_id": name }), "there is no document");
        }
    }
}

#[test]
fn documents_that_lose_their_manifest_and_so_their_role_are_not_served() {
    let sandbox = Sandbox::new();
    let place = governed(&sandbox, "compose: {role: support}");
    place.shelve("other", "paths: [src/**]", "Count the rest.");
    let mut server = place.serve("");
    assert_eq!(ids(&compile(&mut server, FILE)), ["money"]);

    place.remove(".agent/manifest.yaml");

    assert_eq!(ids(&compile(&mut server, FILE)), [""; 0]);
    assert_eq!(server.call("search", json!({ "query": "count" }))["results"], json!([]));
    server.fails("get_document", json!({ "doc_id": "other" }), "there is no document");
}
