//! The same request on the same knowledge gives the same answer, and a version names the knowledge.

use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*, sample::subsequence};
use serde_json::{Value, json};

use super::{ROUTES, compile};
use crate::{support::Sandbox, testing::seeded};

/// The front matter of up to eight documents. Each may depend on those before it.
fn documents() -> impl Strategy<Value = Vec<Value>> {
    let some = |names: &'static [&str]| subsequence(names, 0..=2);
    let globs = some(&["**", "src/**", "src/*/a.rs", "**/*.ts", "!src/x/**", "{src,web}/x/*"]);
    let fields = (globs, some(&["ui", "core"]), some(&["one", "two"]), 1..3, any::<u8>());
    vec(fields, 1..8).prop_map(|all| {
        let document = |(at, (paths, zones, tags, priority, needs)): (usize, (_, _, _, _, u8))| {
            let needed = (0..at).filter(|other| needs >> other & 1 == 1);
            let needed: Vec<_> = needed.map(|other| format!("d{other}")).collect();
            json!({ "paths": paths, "zones": zones, "tags": tags, "priority": priority, "depends_on": needed })
        };
        all.into_iter().enumerate().map(document).collect()
    })
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn neither_the_folder_nor_the_process_nor_any_order_changes_an_answer(
        documents in documents(),
        files in subsequence(&["src/x/a.rs", "src/y/b.ts", "web/x/c.ts", "d.md"], 1..=4),
        budget in 0..40,
    ) {
        let sandbox = Sandbox::new();
        let (mut documents, mut files) = (documents.iter().enumerate().collect::<Vec<_>>(), files);
        let mut answers = Vec::new();
        for name in ["here", "over/there"] {
            let place = sandbox.folder(name);
            place.write(".agent/manifest.yaml", "").write(ROUTES, "zones: {ui: web/**, core: '**/x/**'}");
            for (at, fields) in &documents {
                place.shelve(&format!("d{at}"), &fields.to_string(), &format!("Rule {}.", at % 3));
            }
            let mut server = place.serve("");
            for _ in 0..2 {
                let request = json!({ "target_files": files, "plan": "rule", "intent_tags": ["one", "three"], "max_inline_bytes": budget, "include_debug": true });
                let mut answer = server.call("compile_context", request);
                (answer["compile_id"], answer["notices"]) = (Value::Null, Value::Null);
                answers.push(answer);
                files.reverse();
            }
            documents.reverse();
        }
        prop_assert!(answers.iter().all(|answer| *answer == answers[0]), "{answers:#?}");
    }
}

#[test]
fn each_change_that_an_answer_could_show_makes_a_new_version() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    let mut server = place.serve("");
    let mut version = |fields, body, routes| {
        place.shelve("a", fields, body).write(ROUTES, routes);
        compile(&mut server, "x")["knowledge_version"].as_u64().unwrap()
    };

    let states = [
        ("paths: [x]", "Text.", ""),
        ("paths: [x]", "Other.", ""),
        ("paths: [y]", "Text.", ""),
        ("paths: [x]\npriority: 1", "Text.", ""),
        ("paths: [x]\ntitle: A", "Text.", ""),
        ("paths: [x]\ntype: template", "Text.", ""),
        ("paths: [x]\ntags: [t]", "Text.", ""),
        ("paths: [x]", "Text.", "routes: [{doc: a, suppress: true}]"),
        ("paths: [x]", "Text.", "zones: {z: []}"),
        ("paths: [x]", "Text.", "zones: {z: ['*']}"),
        ("paths: [x]", "Text.", "zones: {z: ['*', '!x']}"),
    ];
    let versions = states.map(|(fields, body, routes)| version(fields, body, routes));
    assert_eq!(BTreeSet::from(versions).len(), states.len());
    assert_eq!(version("# A comment.\npaths: x", "Text.", "# Another."), versions[0]);
}
