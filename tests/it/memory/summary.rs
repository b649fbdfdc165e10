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
    for (arguments, exit) in [("update", 1), ("check", 1), ("update nowhere", 2)] {
        let all = summary(&folder, arguments, exit);
        assert_eq!((&all["status"], &all["output_files"]), (&json!("failed"), &json!([])));
        assert!(all["blockers"][0].is_string(), "{all:#}");
    }
}
