//! Front matter keeps its bytes, and takes one date.

use super::{COMMANDS, FILE, STACK, shop, updated};
use crate::support::Sandbox;

const STAMP: &str = "memory update --add-sections --initialized-at 2026-03-01";

#[test]
fn it_keeps_its_bytes() {
    let head = "---\nz:   'a' # note\nworkspace:\n    b: [1,2]\n## Stack\na: 1.10\n---\n";
    assert_eq!(updated(head), format!("{head}\n{STACK}\n{COMMANDS}"));
}

#[test]
fn the_date_is_added_and_every_other_byte_stays() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder.remove("go.mod");
    let date = "initialized_at: \"2026-03-01\"";
    for (old, new) in [
        ("# A\n", format!("---\ndevdocs:\n  {date}\n---\n\n# A\n")),
        ("\u{feff}# A\r\n", format!("\u{feff}---\r\ndevdocs:\r\n  {date}\r\n---\r\n\r\n# A\r\n")),
        ("---\nz:  1 # a\n---\n", format!("---\nz:  1 # a\ndevdocs:\n  {date}\n---\n")),
        (
            "---\ndevdocs:\n    b: 1\nworkspace: a\n---\n",
            format!("---\ndevdocs:\n    b: 1\n    {date}\nworkspace: a\n---\n"),
        ),
    ] {
        folder.write(FILE, old).run(STAMP).exits(0);
        assert_eq!(folder.read(FILE), new);
        folder.run(STAMP).exits(0).prints("needs no change");
    }
}

#[test]
fn another_date_is_a_blocker_and_the_body_is_still_updated() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    let head = "---\ndevdocs: {initialized_at: 2025-01-01}\n---\n";
    let report = folder.write(FILE, head).run(&format!("{STAMP} --format json")).exits(1).json();
    assert_eq!(report["status"], "partial");
    assert!(report["blockers"][0].as_str().unwrap().contains("2025-01-01"), "{report:#}");
    assert_eq!(folder.read(FILE), format!("{head}\n{STACK}\n{COMMANDS}"));
}

#[test]
fn what_is_no_date_is_refused() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder
        .run("memory update --add-sections --initialized-at 01/02/2026")
        .exits(2)
        .says("--initialized-at");
    assert!(!folder.exists(FILE));
}
