//! `get_document` and `search`.

use serde_json::json;

use super::{MONEY, place};
use crate::{route::column, support::Sandbox};

const PROJECT: &str =
    "# Us\n\n## Deploy\n<!-- agent-ctx:on-demand when you ship -->\nNot on Fridays.\n";

#[test]
fn every_file_of_the_store_is_found_by_its_name_and_by_its_path() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    place.write(".agent/project.md", PROJECT);
    for number in 0..20 {
        place.shelve(&format!("more/{number}"), &format!("summary: {}", "x".repeat(250)), "Text.");
    }
    place.build();
    let mut server = place.serve("");

    for file in ["money.md", "more.7.md", "project.deploy.md", "_index.md"] {
        let path = format!(".agents/context/{file}");
        for name in [file, file.trim_end_matches(".md"), &path, &path.replace('/', "\\")] {
            let found = server.call("get_document", json!({ "doc_id": name }));
            assert_eq!(found["content"].as_str().unwrap().trim_end(), place.read(&path).trim_end());
        }
    }
    place.write("private.md", "Text.");
    for name in ["", "private.md", "../private.md", "project.nothing.md"] {
        server.fails("get_document", json!({ "doc_id": name }), "try `search`");
    }
}

#[test]
fn a_name_in_the_home_store_gives_todays_text_with_nothing_installed() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "store: home");
    place.write(".agent/project.md", PROJECT).build();
    let context = place.read("CLAUDE.md");
    let named = |id| context.split('`').find(|span| span.contains(&format!("-context/{id}.")));
    let mut server = place.serve("");
    let mut text = |id| {
        let found = server.call("get_document", json!({ "doc_id": named(id).unwrap() }));
        found["content"].as_str().unwrap().to_owned()
    };

    assert_eq!(text("money"), "Count in cents.");
    assert!(text("project.deploy").ends_with("Not on Fridays.\n"));
    place.replace(MONEY, "cents", "pence").replace(".agent/project.md", "Fridays", "Mondays");
    assert_eq!(text("money"), "Count in pence.");
    assert!(text("project.deploy").ends_with("Not on Mondays.\n"));
}

#[test]
fn a_section_of_a_place_that_cannot_be_built_gives_the_builds_error() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "budget: {bytes: 1000}");
    place.write(".agent/project.md", PROJECT).write(".agent/long.md", "word ".repeat(1000));

    place.serve("").fails("get_document", json!({ "doc_id": "project.deploy.md" }), "budget");
}

#[test]
fn search_gives_ids_with_the_best_first() {
    let sandbox = Sandbox::new();
    let place = place(&sandbox, "");
    place
        .shelve("rounding", "title: Rounding cents", "Round cents up.")
        .shelve("draft", "delivery: never", "Cents.")
        .shelve("other", "title: Other", "Text.");
    let mut server = place.serve("");

    let mut search = |arguments| server.call("search", arguments)["results"].take();
    assert_eq!(column(&search(json!({ "query": "cents" })), "doc_id"), ["rounding", "money"]);
    assert_eq!(column(&search(json!({ "query": "cents", "limit": 1 })), "doc_id"), ["rounding"]);
}
