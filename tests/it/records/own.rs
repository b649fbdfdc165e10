//! `decisions: docs/adr`: a place's own log.

use serde_json::json;

use super::{adr_tools, decide, org_and_place};
use crate::support::{Folder, Sandbox};

const MANIFEST: &str = ".agent/manifest.yaml";

fn add_log(place: &Folder<'_>) {
    place.append(MANIFEST, "decisions: ./docs/adr/\n");
    place.write("docs/adr/0001-files.md", adr_tools("1. Use files", "2024-01-01", "Accepted"));
    place
        .write("docs/adr/0002-queues.md", adr_tools("2. Use queues", "2024-02-01", "Supersedes 1"));
}

#[test]
fn it_is_compiled_searched_and_audited_with_no_org_and_no_mirror() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    add_log(&place);
    place.build().omits("warning");
    let context = place.read("CLAUDE.md");
    let entry = "- **Use queues** (2024-02-01): We will. (see `docs/adr/0002-queues.md`)";
    assert!(context.contains(entry) && !context.contains("Use files"), "{context}");

    place.run("recall --search queues").prints("**Use queues**");
    let found = place.serve("").call("recall", json!({ "search": "queues" }));
    assert_eq!(found["items"][0]["id"], "0002-queues");
    place.run("audit").exits(0).prints("Read 2 decisions of this repository");

    place.write("docs/adr/0003-a.md", adr_tools("A", "2024-03-01", "Supersedes 9"));
    place.run("audit").exits(1).prints("names `9`");
    place.run("check").exits(1);
}

#[test]
fn it_stands_beside_the_log_of_the_org() {
    let sandbox = Sandbox::new();
    let (org, place) = org_and_place(&sandbox);
    decide(&org, "theirs", "Active 2026-01-01; topic: queues");
    add_log(&place);
    place.build();
    place.run("mirror").exits(0);
    let context = place.read("CLAUDE.md");
    assert!(context.find("Rule theirs.").unwrap() < context.find("Use queues").unwrap());
    place.run("recall --search queues").prints("Use queues").prints("Rule theirs.");
    assert!(!place.run("recall").stdout.contains("Use queues"));
    assert_eq!(place.run("audit --format json").json()["records"], 3);
}

#[test]
fn its_labels_hold_and_its_errors_name_its_files() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    add_log(&place);
    place
        .write("docs/adr/0003-pay.md", "---\nclassification: restricted\n---\n# Salaries\n")
        .build();
    assert!(!place.read("CLAUDE.md").contains("Salaries"));
    assert!(!place.run("recall --search salaries").stdout.contains("Salaries"));

    place.write("docs/adr/0004-a.md", "---\nstatus: Shipped\n---\n# Ships\n");
    place.refuses("build").says("--> docs/adr/0004-a.md:2").says("`decision_statuses`");
    place.append(MANIFEST, "decision_statuses: {shipped: accepted}\n").build();
    assert!(place.read("CLAUDE.md").contains("**Ships**"));
    place
        .write(MANIFEST, "decisions: gone")
        .refuses("build")
        .says("no folder `gone`")
        .says(MANIFEST);
    place.write(MANIFEST, "decisions: ../adr").refuses("build").says("inside the place");
}
