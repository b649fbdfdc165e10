//! `memory restructure`.

use super::{FILE, MARKER, shop};
use crate::support::Sandbox;

#[track_caller]
fn restructured(text: &str) -> String {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    folder.write(FILE, text).run("memory restructure").exits(0);
    folder.run("memory restructure").exits(0).prints("needs no change");
    assert_eq!(folder.read("CLAUDE.md"), "@AGENTS.md\n");
    folder.read(FILE)
}

#[test]
fn whole_sections_are_put_in_order() {
    let sections = [
        "## 项目概述\nA.\n",
        &format!("{MARKER}\n## Tech Stack\n- B\n"),
        "## Commands\n```sh\n## Terms\n```\n### Overview\nC.\n",
        "## Conventions\nD.\n",
        "## Release Status\nE.\n",
        "## Decisions\nF.\n",
        "## Glossary\nG.\n",
        "## Workflow Routing\nH.\n",
        "## Security\nI.\n",
    ];
    let file = |order: [usize; 9]| {
        format!("---\na: 1\n---\n# Shop\n\nIntro.\n\n{}", order.map(|at| sections[at]).join("\n"))
    };
    let (old, new) = (file([6, 8, 4, 2, 7, 0, 5, 3, 1]), file([0, 1, 2, 3, 4, 5, 6, 7, 8]));
    assert_eq!(restructured(&old), new);
    assert_eq!(restructured(&old.replace('\n', "\r\n")), new.replace('\n', "\r\n"));
}

#[test]
fn nothing_enters_or_leaves_the_block_of_another_tool() {
    let block = "<!-- X:START -->\n## Terms\nA.\n\n## Stack\nB.\n<!-- X:END -->\n";
    assert_eq!(
        restructured(&format!("## Commands\nC.\n\n## Overview\nD.\n\n{block}")),
        format!("## Overview\nD.\n\n## Commands\nC.\n\n{block}")
    );
}

#[test]
fn what_does_not_belong_is_reported_and_kept() {
    let sandbox = Sandbox::new();
    let folder = shop(&sandbox);
    let copy = "Refunds are paid to the card that was charged, within thirty days of the return.";
    let text = format!(
        "## Release Status\n- 已完成 1.0\n\n## Rules\n- [x] Login\n- Write clean code.\n- {copy}\n\
         - Run `gofmt` for clean code.\n\n## Current Status\nNearly there.\n"
    );
    folder.write(FILE, &text).write("docs/refunds.md", copy);
    let report = folder.run("memory restructure --format json").exits(0).json();
    let warnings = report["summary"]["details"]["warnings"].as_array().unwrap();
    let expected = [
        ":5: this is a progress report",
        ":6: an agent cannot",
        "docs/refunds.md:1",
        ":10: this is a progress report",
    ];
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    for (warning, words) in warnings.iter().zip(expected) {
        assert!(warning.as_str().unwrap().contains(words), "{warning}");
    }
    assert_eq!(folder.read(FILE), text);
}

#[test]
fn an_opening_section_stays_first() {
    let opening = "## Read this first\nA.\n\n";
    assert_eq!(
        restructured(&format!("{opening}## Commands\nC.\n\n## Overview\nD.\n")),
        format!("{opening}## Overview\nD.\n\n## Commands\nC.\n")
    );
}
