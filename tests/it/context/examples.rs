//! What `context init` writes, and the examples under `fixtures/opencontext/`.

use std::path::Path;

use super::column;
use crate::support::{Folder, Node, Sandbox};

fn example<'a>(sandbox: &'a Sandbox, name: &str) -> Folder<'a> {
    let mut example = sandbox.folder("elsewhere");
    example.path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/opencontext").join(name);
    example
}

#[track_caller]
fn assert_healthy(project: &Folder) {
    assert_eq!(project.findings("validate --strict", 0), [""; 0]);
    for day in ["1970-01-01", "2026-08-09", "9000-01-01"] {
        let doctor = project.run(&format!("context doctor --strict --format json --at {day}"));
        assert_eq!(doctor.exits(0).json()["score"], 100);
    }
}

#[test]
fn every_example_is_healthy_on_any_day_and_its_commands_work() {
    let sandbox = Sandbox::new();
    for name in ["agents", "engineering", "minimal", "redaction", "tiers"] {
        let example = example(&sandbox, name);
        assert_healthy(&example);
        let manifest = example.read("opencontext.yaml");
        for command in manifest.lines().filter_map(|line| line.strip_prefix("#   agent-ctx ")) {
            example.run(command).exits(0);
        }
    }
}

#[test]
fn each_example_shows_what_it_is_for() {
    let sandbox = Sandbox::new();
    let tiers = example(&sandbox, "tiers").answer("resolve --role librarian");
    assert_eq!(column(&tiers["objects"], "layer"), ["L0", "L1", "L2", "L3", "L4", "L5"]);

    let prompt =
        example(&sandbox, "redaction").context("resolve --agent desk-agent --format markdown");
    prompt.prints("<untrusted-content>").omits("X0000000").omits("4000 0000").omits("companion@");

    let history =
        example(&sandbox, "engineering").answer("history decisions.0003-queue-in-postgres");
    assert_eq!(column(&history["entries"], "lifecycle"), ["superseded", "superseded", "current"]);

    for (agent, more) in [
        ("website", ""),
        ("support", "policies.returns"),
        ("sales", "policies.discounts policies.returns"),
        ("books", "policies.discounts policies.returns finance.margins"),
        ("board", "policies.discounts policies.returns finance.margins finance.salaries"),
    ] {
        let bundle = example(&sandbox, "agents").answer(&format!("bundle --agent {agent}-agent"));
        let ids = column(&bundle["objects"], "id").join(" ");
        assert_eq!(ids, format!("mission products.catalogue {more}").trim_end());
    }
}

#[test]
fn init_writes_a_healthy_project_whatever_the_folder_is_called() {
    let sandbox = Sandbox::new();
    for (name, id) in [("My_Shop", "my-shop"), ("2026", "2026"), ("規", "context")] {
        let project = sandbox.folder(name);
        project.context("init -y --name a:#{{id}}").exits(0);
        assert_healthy(&project);
        assert!(project.exists("context/decisions/2026-08-09-adopt-opencontext.md"));
        for agent in ["support-agent", "dev-agent"] {
            assert_eq!(project.answer(&format!("bundle --agent {agent}"))["namespace"], id);
        }
    }
}

#[test]
fn init_keeps_files_unless_it_is_forced_and_then_saves_them() {
    let sandbox = Sandbox::new();
    let project = sandbox.folder("project");
    project.refuses("context init --id Bad");
    project.context("init --id shop").exits(0);
    let before = project.write("context/mission.md", "Ours.").tree();
    project.run("context init --at 2030-01-01").exits(0).omits("created");
    assert_eq!(project.tree(), before);
    project.context("init --force").exits(0);
    assert_healthy(&project);
    let saved = sandbox.folder("state").tree();
    assert!(saved.values().any(|node| matches!(node, Node::File(bytes, _) if bytes == b"Ours.")));
}
