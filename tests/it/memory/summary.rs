//! The summary for a calling agent.

use serde_json::{Value, json};

use super::{FILE, shop};
use crate::support::{Folder, Sandbox};

#[track_caller]
fn summary(folder: &Folder<'_>, arguments: &str, exit: i32) -> Value {
    let run = folder.run(&format!("memory {arguments} --format yaml")).exits(exit);
    serde_saphyr::from_str(&run.stdout).unwrap()
}

#[test]
fn it_has_every_field() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    assert_eq!(summary(&folder, "", 0)["next_recommended"]["command"], "agent-ctx memory update");
    assert_eq!(summary(&folder, "update --dry-run", 0)["output_files"], json!([]));
    let mut all = summary(&folder, "update", 0);
    let details = all["summary"]["details"].take();
    assert!(details["diff"].as_str().unwrap().contains("+@AGENTS.md"), "{details:#}");
    let expected = json!({
        "skill": "agent-memory",
        "status": "success",
        "summary": { "headline": "wrote AGENTS.md, CLAUDE.md", "details": null },
        "blockers": [],
        "output_files": ["AGENTS.md", "CLAUDE.md"],
        "new_ids": {},
        "next_recommended": null,
    });
    assert_eq!(all, expected);
}

#[test]
fn a_failure_has_its_blockers() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder.write(FILE, "- A\n".repeat(61));
    for (arguments, exit) in [("update --add-sections", 1), ("check", 1), ("update nowhere", 2)] {
        let all = summary(&folder, arguments, exit);
        assert_eq!((&all["status"], &all["output_files"]), (&json!("failed"), &json!([])));
        assert!(all["blockers"][0].is_string(), "{all:#}");
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_full_disk_writes_nothing_or_is_an_interruption_that_the_next_run_mends() {
    let mut statuses = Vec::new();
    for point in 1.. {
        let sandbox = Sandbox::new();
        let folder = shop(&sandbox);
        let before = folder.write(FILE, "# Shop\n").tree();
        let fault = crate::support::Fault::FullDisk;
        let Some(run) = folder.run_into(fault, point, "memory update --add-sections --format json")
        else {
            break;
        };
        let status = run.json()["status"].take();
        assert_eq!(status == "failed", folder.tree() == before, "{run}");
        if status == "interrupted" {
            assert_eq!(run.json()["output_files"], json!([FILE]));
        }
        statuses.push(status);
        folder.run("memory update --add-sections").exits(0);
        folder.run("memory check").exits(0);
    }
    assert!(statuses.contains(&json!("failed")) && statuses.contains(&json!("interrupted")));
}
