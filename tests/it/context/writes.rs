//! `add`, `supersede`, `--output`, and the audit log.

use serde_json::{Value, json};

use super::{column, project};
use crate::support::{Folder, LAYERED, Sandbox, saved};

#[test]
fn add_writes_into_the_collection_that_the_id_names() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    let add = "add docs.a.b --type policy --title T --content Text --layer L3 --owner o";
    project.context(&format!("{add} --dry-run")).exits(0).prints("docs/a/b.md");
    assert!(!project.exists("docs"));
    project.context(add).exits(0);
    let object = project.answer("get docs.a.b");
    assert_eq!(
        ["type", "title", "content", "layer", "owner", "authority", "updated"]
            .map(|key| &object[key]),
        ["policy", "T", "Text\n", "L3", "o", "reference", "2026-08-09T12:00:00.000Z"]
    );
    project.context("add docs.d --type decision --title T --file docs/d.json").exits(0);
    project.context("validate --strict").exits(0).prints("2 objects");
    project
        .context("add other.c --type note")
        .exits(0)
        .prints("context/other/c.md")
        .says("not loaded");
}

#[test]
fn supersede_copies_the_highest_version_and_keeps_the_old_files() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    project.write(
        "docs/a.yaml",
        "authority: canonical\npermissions: {deny: ['x.*']}\ncontent: {k: 1}",
    );
    let old = project.read("docs/a.yaml");
    project.context("supersede docs.a --title New").exits(0).prints("docs/a.v2.yaml");
    project.context("supersede docs.a --content Text").exits(0).prints("docs/a.v3.yaml");
    assert_eq!(project.answer("get docs.a@2")["content"], json!({ "k": 1 }));
    let object = project.answer("get docs.a");
    assert_eq!(
        ["title", "authority", "content"].map(|key| &object[key]),
        ["New", "canonical", "Text"]
    );
    assert_eq!(
        (&object["supersedes"][0], &object["permissions"]["deny"][0]),
        (&json!("docs.a@2"), &json!("x.*"))
    );
    assert_eq!(project.read("docs/a.yaml"), old);
    project.context("validate --strict").exits(0);
}

#[test]
fn a_refused_write_changes_nothing() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    project.object("a", "");
    let before = sandbox.folder("").tree();
    for (command, why) in [
        ("add docs.a --type note", "already"),
        ("add Docs --type note", "not a valid id"),
        ("add docs.b --type Note", "`type`"),
        ("add docs.b --type note --layer L9", "`L9`"),
        ("add docs.b --type note --authority approved", "--promote"),
        ("add docs.b --type note --file ../b.md", "out of the root"),
        ("add docs.b --type note --file .git/b.md", "inside `.git`"),
        ("add docs.b --type note --file docs/a.md", "in the way"),
        ("supersede docs.a --authority canonical", "--promote"),
        ("supersede docs.b", "no valid object"),
    ] {
        project.context(command).exits(1).says(why);
    }
    assert_eq!(sandbox.folder("").tree(), before);
    project.context("supersede docs.a --authority canonical --promote").exits(0);
}

#[test]
fn output_never_replaces_a_file_that_a_project_uses() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "audit: {sink: ./audit.ndjson}");
    project.object("a", "").write("docs/broken.yaml", "a: [").write("audit.ndjson", "");
    project.write("docs/b.yaml", "content_uri: texts/b.txt").write("texts/b.txt", "B.");
    for file in ["opencontext.yaml", "docs/a.md", "docs/broken.yaml", "texts/b.txt", "audit.ndjson"]
    {
        for command in ["bundle", "schema", "add docs.c --type note"] {
            project.refuses(&format!("context {command} --output {file}")).says("would overwrite");
        }
    }
    sandbox.folder("").refuses("context version --output project/docs/../docs/a.md");
    project.context("add docs.c --type note --content Text --output docs/c.md").exits(2);
    assert!(project.read("docs/c.md").ends_with("Text\n"));

    project.write("out.txt", "Old.").context("version --output out.txt").exits(0);
    assert_eq!(project.read("out.txt"), "1.0\n");
}

#[test]
fn output_never_replaces_a_source_of_a_place() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(LAYERED);
    place.shelve("a", "source: docs/a.md", "").write("docs/a.md", "A.\n");
    sandbox.folder("org").write("solutions/billing/b.md", "B.\n").skill("skills/s", "S.\n");
    for file in [
        ".agent/manifest.yaml",
        "docs/a.md",
        "../org/solutions/billing/b.md",
        "../org/skills/s/body.md",
    ] {
        place.refuses(&format!("context list --output {file}")).says("would overwrite");
    }
}

#[test]
fn output_saves_the_old_file_if_the_project_is_too_broken_to_know_its_sources() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: [");
    project.write("docs/a.md", "Mine.\n");
    project.context("validate --output docs/a.md").exits(1).says("saved");
    assert_eq!(saved(&sandbox, "a.md"), ["Mine.\n"]);
}

#[cfg(unix)]
#[test]
fn output_follows_a_link_keeps_permissions_and_reaches_a_device() {
    use std::os::unix::fs::MetadataExt;

    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    project.write("real.txt", "Old.").chmod("real.txt", 0o640).link("out.txt", "real.txt");
    project.context("version --output out.txt").exits(0);
    assert_eq!(project.read("real.txt"), "1.0\n");
    assert_eq!(project.path.join("real.txt").metadata().unwrap().mode() & 0o777, 0o640);
    project.context("version --output /dev/stdout").exits(0).prints("1.0");

    project
        .link("manifest.txt", "opencontext.yaml")
        .refuses("context version --output manifest.txt");
}

fn events(project: &Folder) -> Value {
    project.read("log/audit.ndjson").lines().map(|line| line.parse::<Value>().unwrap()).collect()
}

#[test]
fn the_audit_log_has_the_events_that_are_switched_on() {
    let sandbox = Sandbox::new();
    let project = project(
        &sandbox,
        "audit: {context_reads: true, sink: 'file://./log/audit.ndjson'}
roles: {some: {include: [docs.a]}, none: {include: [x]}}",
    );
    project.object("a", "").object("b", "");
    let digest = project.answer("resolve --role some --task t")["digest"].clone();
    for command in [
        "bundle",
        "resolve --role none",
        "get docs.a",
        "get docs.b --role some",
        "add docs.c --type note",
    ] {
        project.context(command);
    }
    let log = events(&project);
    assert_eq!(column(&log, "outcome"), ["partial", "allowed", "denied", "allowed", "denied"]);
    assert_eq!(log[0]["actor"], json!({ "type": "role", "id": "some", "roles": ["some"] }));
    assert_eq!((&log[0]["bundle"]["digest"], &log[0]["objects"]), (&digest, &json!(["docs.a"])));

    project.remove("log").replace("opencontext.yaml", "context_reads", "context_writes");
    for command in
        ["resolve", "add docs.d --type note", "supersede docs.a --dry-run", "supersede docs.a"]
    {
        project.context(command).exits(0);
    }
    assert_eq!(column(&events(&project), "event"), ["context.write", "context.supersede"]);
}

#[test]
fn the_audit_log_is_never_outside_the_root_nor_among_the_files_of_git() {
    let sandbox = Sandbox::new();
    sandbox.repository("project");
    for sink in ["../audit.ndjson", "./.git/config", "log://audit"] {
        let project = project(&sandbox, &format!("audit: {{context_reads: true, sink: '{sink}'}}"));
        let state = || (sandbox.folder("").tree(), project.read(".git/config"));
        let before = state();
        project.context("resolve").exits(0).says("not recorded");
        assert_eq!(state(), before);
    }
}
