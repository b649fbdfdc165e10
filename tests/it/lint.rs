//! `lint`: each rule, tripped and nearly tripped.

mod commands;
mod false_alarms;
mod fields;
mod governance;
mod hidden;
mod history;
mod output;
mod programs;
mod prose;
mod references;
mod scope;
mod silencing;
mod toolkit;

use crate::support::{Folder, Sandbox, diagnostics};

const NONE: [&str; 0] = [];
const MANIFEST: &str = ".agent/manifest.yaml";
/// Long enough to be compared with others.
const PARAGRAPH: &str =
    "Every amount of money is a whole number of cents, and is rounded once, at the very end.\n";

/// The findings in `folder`, as `code file:line`.
#[track_caller]
fn findings(folder: &Folder<'_>) -> Vec<String> {
    diagnostics(&folder.run("lint --format json"))
}

/// A git repository with some code and these files.
fn project<'a>(sandbox: &'a Sandbox, files: &[(&str, &str)]) -> Folder<'a> {
    let folder = sandbox.repository("project");
    folder.write("src/main.rs", "").write("docs/guide.md", "");
    for (path, text) in files {
        folder.write(path, text);
    }
    folder
}

/// The findings in a [`project`] of its own.
#[track_caller]
fn lint(files: &[(&str, &str)]) -> Vec<String> {
    findings(&project(&Sandbox::new(), files))
}

/// Asserts that in an `AGENTS.md` beside `files`, each of `trips` is one finding of `code` and none
/// of `passes` is any.
#[track_caller]
fn assert_rule(code: &str, files: &[(&str, &str)], trips: &[&str], passes: &[&str]) {
    let text = [trips, passes].concat().join("\n\n");
    let found = lint(&[files, &[("AGENTS.md", &text)]].concat());
    let expected: Vec<_> =
        (0..trips.len()).map(|index| format!("{code} AGENTS.md:{}", 2 * index + 1)).collect();
    let numbered: Vec<_> = (1..).zip(text.lines()).map(|line| format!("{line:?}")).collect();
    assert_eq!(found, expected, "\n{}", numbered.join("\n"));
}

fn skill(fields: &str, body: &str) -> String {
    format!("---\n{fields}\n---\n{body}\n")
}

#[test]
fn all_takes_the_folder_itself_and_every_place_below_it() {
    let sandbox = crate::support::Sandbox::new();
    let top = sandbox.repository("top");
    top.write("api/.agent/manifest.yaml", "").write("api/.agent/a.md", "See @./gone.md\n");
    top.run("lint").exits(0);
    top.run("lint --all --format github").exits(1).prints("file=api/.agent/a.md,line=1");

    top.write("CLAUDE.md", "See @./lost.md\n");
    let report = top.run("lint --all --format json").exits(1).json();
    assert_eq!(crate::route::column(&report["places"], "place"), [".", "api"]);
}
