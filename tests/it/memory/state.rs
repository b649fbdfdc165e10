//! The state file of `docs/devdocs/`, and the baseline of its size.

use serde_json::Value;

use super::{FILE, section, shop, update};
use crate::support::{Folder, Run, Sandbox};

const STATE: &str = ".claude/rules/devdocs-state.md";
const BASELINE: &str = ".claude/rules/.health-baseline.yml";
const KIB: usize = 1024;

fn with_state(sandbox: &Sandbox) -> Folder<'_> {
    let folder = shop(sandbox);
    update(folder.write("docs/devdocs/04-dev-tasks.md", "T-01\n"));
    folder
}

/// Pads the state file to `size` bytes.
fn grow(folder: &Folder<'_>, size: usize) {
    let room = size - folder.read(STATE).len();
    folder.append(STATE, &("\n".repeat(room % 4) + &"\nab\n".repeat(room / 4)));
}

fn baseline(size: usize) -> String {
    format!(
        "schema: health-baseline.v1\ndevdocs_state_size_bytes: {size}\ncreated_by: ann # kept\n"
    )
}

/// Updates a state file of `size` against a baseline, and gives the baseline's new text.
fn held_against(old: usize, size: usize) -> (Run, String) {
    let sandbox = Sandbox::new();
    let folder = with_state(&sandbox);
    grow(folder.write(BASELINE, baseline(old)), size);
    (folder.run("memory update").exits(0), folder.read(BASELINE))
}

#[test]
fn it_has_the_highest_number_of_each_kind() {
    let sandbox = Sandbox::new();
    let folder = with_state(&sandbox);
    folder.write("docs/devdocs/00-context.md", "F-999\n").write(STATE, "## 编号状态\n- Mine\n");
    folder
        .write("docs/devdocs/01-requirements.md", "F-9,F-010 见US-003。AC-12 UT-77 ADR-2 UTF-16\n");
    folder.run("memory").prints("out of date");
    update(&folder);
    let state = folder.read(STATE);
    let highest = ["F: F-010", "US: US-003", "AC: AC-12", "T: T-01", "ADR: ADR-2"];
    assert_eq!(section(&state, "Numbering"), highest.map(|id| format!("Highest {id}")));
    assert!(state.starts_with("## 编号状态\n- Mine\n"));
}

#[test]
fn an_entry_is_short_and_holds_nothing_that_goes_stale() {
    let sandbox = Sandbox::new();
    let folder = with_state(&sandbox);
    let clean = folder.read(STATE);
    let check =
        |entry: &str| folder.write(STATE, format!("{clean}\n{entry}\n")).run("memory check");
    for (entry, words) in [
        (format!("- {}", "字".repeat(201)), "over 200 characters"),
        (format!("| {} ", "a".repeat(170)).repeat(3), "the limit is 500"),
        ("- T-01 in 3fa9c1e".into(), "a commit hash"),
        ("- T-01 in src/pay.go".into(), "a file path"),
        ("- T-01 +120/-30".into(), "a count of lines"),
        ("- T-01 12 passed".into(), "a test result"),
        ("- T-01 took 3h".into(), "hours"),
    ] {
        check(&entry).exits(1).says("state-entry").says(words);
    }
    folder.run("memory update --format yaml").exits(1).prints("status: partial");
    for entry in [&*format!("- {}", "字".repeat(200)), "- T-12 tests and/or US-3 行为, defaced"]
    {
        check(entry).exits(0);
    }
}

#[test]
fn shrinking_or_growth_under_2_kib_moves_the_baseline() {
    for size in [11 * KIB, 14 * KIB - 1] {
        let (run, new) = held_against(12 * KIB, size);
        assert_eq!((&*run.stderr, new), ("", baseline(size)));
    }
}

#[test]
fn more_growth_warns_above_10_kib() {
    let (run, new) = held_against(12 * KIB, 14 * KIB);
    run.says("warning[oversized]");
    assert_eq!(new, baseline(12 * KIB));
    let (run, new) = held_against(KIB, 10 * KIB);
    assert_eq!((&*run.stderr, new), ("", baseline(KIB)));
}

#[test]
fn above_40_kib_it_blocks_until_a_reason_makes_a_baseline() {
    let sandbox = Sandbox::new();
    let folder = with_state(&sandbox);
    grow(&folder, 40 * KIB);
    folder.run("memory update").exits(0).says("warning[oversized]");
    folder.append(STATE, "\n").run("memory update").exits(1).says("--bypass-state-check");
    folder.run("memory update --bypass-state-check=migration").exits(2).says("10 characters");
    assert!(!folder.exists(BASELINE));

    folder.run("memory update --bypass-state-check=migrations").exits(0);
    let made: Value = serde_saphyr::from_str(&folder.read(BASELINE)).unwrap();
    assert_eq!(made["schema"], "health-baseline.v1");
    assert_eq!(made["devdocs_state_size_bytes"], 40 * KIB + 1);
    assert_eq!([&made["created_by"], &made["bypass_reason"]], ["agent-memory", "migrations"]);
    made["created_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    folder.run("memory update").exits(0).says("warning[oversized]").prints("needs no change");
}

#[test]
fn a_damaged_baseline_stops_every_write() {
    let sandbox = Sandbox::new();
    let folder = with_state(&sandbox);
    folder.remove(FILE).write(BASELINE, "schema: other\n").refuses("memory update").says(BASELINE);
}
