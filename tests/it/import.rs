//! `import`: what people wrote for engines becomes the repo layer, and nothing is lost.

mod apart;
mod corpus;
mod crashes;
mod edits;
mod ignored;
mod intact;
mod items;
mod layer;
mod links;
mod prose;
mod report;
mod reruns;
mod secrets;
mod settings;

use serde_json::Value;

use crate::support::{Folder, Node};

const SKILL: &str = "---\nname: a\ndescription: Does a.\n---\n\nThe body.\n";

/// Imports, builds and checks, and shows that another import changes nothing, before the build or
/// after it, and that no file or link outside `.agent/` is gone. Returns the report of the first.
#[track_caller]
fn adopt(place: &Folder<'_>) -> Value {
    let before = place.tree();
    let first = report(place, "import");
    assert_nothing_is_new(place);
    place.build();
    place.run("check").exits(0);
    assert_nothing_is_new(place);
    let after = place.tree();
    for (path, node) in before.iter().filter(|(path, _)| !path.starts_with(".git/")) {
        let is_working_link = matches!(node, Node::Link(_)) && place.path.join(path).exists();
        assert!(after.contains_key(path), "{path} is gone");
        assert!(!is_working_link || after[path] == *node, "{path} is no link any more");
    }
    first
}

#[track_caller]
fn report(place: &Folder<'_>, command: &str) -> Value {
    place.run(&format!("{command} --format json")).exits(0).json()["places"][0].take()
}

#[track_caller]
fn assert_nothing_is_new(place: &Folder<'_>) {
    let before = place.tree();
    let run = place.run("import").exits(0).prints("Nothing new to import.");
    assert!(place.tree() == before, "the place changed:\n{run}");
}

/// What a report left, each as its path, its entry and its value.
fn left(report: &Value) -> Vec<String> {
    let parts = |left: &Value| {
        let parts = ["path", "entry", "value"].map(|key| left[key].as_str());
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    report["left"].as_array().unwrap().iter().map(parts).collect()
}

fn codes(report: &Value) -> Vec<&str> {
    let found = report["diagnostics"].as_array().unwrap().iter();
    found.map(|found| found["code"].as_str().unwrap()).collect()
}
