//! Input that must fail closed, with a finding that says where.

use super::{HEAD, project};
use crate::support::Sandbox;

#[test]
fn an_invalid_object_never_resolves_and_the_others_do() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: ['*'], max_classification: restricted}}");
    project.object("good", "");
    for (file, text, line) in [
        ("docs/a.md", "---\ntitle: Hidden\nclassification: restriced\n---\nHidden", ":3"),
        ("docs/a.md", "---\nclasification: restricted\n---\nHidden", ":2"),
        ("docs/a.md", "---\npermissions: {deny: r}\n---\nHidden", ":2"),
        ("docs/a.md", "---\nclassification:\n---\nHidden", ":2"),
        ("docs/a.md", "---\nid: Not An Id\n---\nHidden", ":2"),
        ("docs/a.md", "---\nclassification: restricted\nHidden", ":1"),
        ("docs/a.md", "---\ntitle: Hidden: too\n---\nHidden", ":2"),
        ("docs/a.yaml", "content: Hidden\nlayer: L1\nlayer: L2", ":3"),
        ("docs/a.yaml", "- Hidden", ""),
        ("docs/a.json", "{\n\"content\": \"Hidden\"\n\"title\": \"\"}", ":2"),
        ("docs/a.json", "", ""),
    ] {
        project.write(file, text);
        assert_eq!(
            project.findings("validate", 1),
            [format!("schema-invalid {file}{line}")],
            "{text}"
        );
        for command in
            ["resolve --include-historical", "resolve --role r --explain", "list", "search text"]
        {
            project.context(command).exits(0).prints("docs.good").omits("Hidden");
        }
        project.context("get docs.a").exits(3).says("context validate").omits("Hidden");
        project.remove(file);
    }
}

#[test]
fn an_invalid_manifest_stops_every_command() {
    let sandbox = Sandbox::new();
    let project = sandbox.folder("project");
    for (manifest, finding, advice) in [
        (
            "opencontext: '2.0'\nid: a".to_owned(),
            "manifest-invalid opencontext.yaml:1",
            "version 1",
        ),
        ("opencontext: 1.0\nid: a".to_owned(), "manifest-invalid opencontext.yaml:1", "in quotes"),
        (format!("{HEAD}contexts: {{}}"), "manifest-invalid opencontext.yaml:3", "`context`?"),
        (
            format!("{HEAD}authority: {{precedence: [canonical]}}"),
            "manifest-invalid opencontext.yaml:3",
            "all six",
        ),
        (format!("{HEAD}agents: {{a: {{roles: [r]}}}}"), "unknown-role opencontext.yaml:3", "`r`"),
        (
            format!("{HEAD}roles:\n  a: {{inherits: [b]}}\n  b: {{inherits: [a]}}"),
            "role-cycle opencontext.yaml:4",
            "a, b",
        ),
    ] {
        project.write("opencontext.yaml", &manifest);
        assert_eq!(project.findings("validate", 1), [finding]);
        project.context("doctor").exits(1).prints(advice);
        for command in ["resolve", "list", "graph", "conflicts", "add a --type note"] {
            project.context(command).exits(1).says(advice);
        }
    }
}

#[test]
fn a_cycle_of_supersession_is_found() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    project.object("a", "supersedes: [docs.b]\nsuperseded_by: docs.c");
    project.object("b", "supersedes: [docs.c]").object("c", "");
    assert_eq!(project.findings("validate", 1), ["supersession-cycle docs/a.md:2"]);
    assert_eq!(project.answer("history docs.a")["entries"].as_array().unwrap().len(), 3);
}

#[test]
fn no_path_leads_out_of_the_root() {
    let sandbox = Sandbox::new();
    let outside = sandbox.folder("outside");
    outside.write("a.md", "Hidden");
    let project = sandbox.folder("project");
    let absolute = outside.path.join("a.md");
    for entry in [
        "context: {a: ../outside/a.md}".to_owned(),
        "context: {a: 'file://docs/../../outside/a.md'}".to_owned(),
        format!("context: {{a: '{}'}}", absolute.display()),
        "collections: {a: ../outside/**}".to_owned(),
    ] {
        project.write("opencontext.yaml", format!("{HEAD}{entry}"));
        assert_eq!(
            project.findings("validate", 1),
            ["path-traversal opencontext.yaml:3"],
            "{entry}"
        );
        project.context("resolve").exits(0).omits("Hidden");
    }
}

#[cfg(unix)]
#[test]
fn no_link_leads_out_of_the_root() {
    let sandbox = Sandbox::new();
    sandbox.folder("outside").write("a.md", "Hidden");
    let project = project(&sandbox, "context: {through: door/a.md}");
    project.link("door", "../outside").link("docs/a.md", "../../outside/a.md");
    project.link("docs/folder", "../../outside").object("b", "content_uri: door/a.md");
    project.write("inside.md", "Shown").link("docs/c.md", "../inside.md");
    let mut found = project.findings("validate", 1);
    found.sort();
    assert_eq!(
        found,
        ["docs/a.md", "docs/b.md:2", "docs/folder", "opencontext.yaml:4"]
            .map(|at| format!("path-traversal {at}"))
    );
    project.context("resolve").exits(0).prints("Shown").omits("Hidden");
}
