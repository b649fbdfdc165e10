//! The four formats, and the exit codes.

use serde_json::json;

use super::project;
use crate::support::{Folder, Sandbox};

const HINT: &str = "correct the path, or remove the reference to it";

fn with_a_warning(sandbox: &Sandbox) -> Folder<'_> {
    project(sandbox, &[("a, b/AGENTS.md", "# 規約\n\n見る `src/old.rs`\n")])
}

#[test]
fn errors_fail_and_warnings_do_when_strict() {
    let sandbox = Sandbox::new();
    let folder = with_a_warning(&sandbox);
    for format in ["text", "json", "github", "sarif"] {
        folder.run(&format!("lint --format {format}")).exits(0);
        folder.run(&format!("lint --format {format} --strict")).exits(1);
    }
    folder.write("CLAUDE.md", "@gone.md\n").run("lint").exits(1);
    folder.refuses("lint nowhere");
}

#[test]
fn text_has_a_code_a_location_and_a_remedy() {
    let sandbox = Sandbox::new();
    let folder = with_a_warning(&sandbox);
    folder.commit();
    let run = folder.run("lint").prints("warning[dead-path]").prints(HINT);
    assert_eq!(run.prints("a, b/AGENTS.md:3:4").prints("0 errors, 1 warning in 1 file").stderr, "");
}

#[test]
fn json_is_one_report() {
    let sandbox = Sandbox::new();
    let finding = json!({
        "severity": "warning",
        "code": "dead-path",
        "message": "there is no `src/old.rs`",
        "location": { "file": "a, b/AGENTS.md", "line": 3, "column": 4, "excerpt": "見る `src/old.rs`" },
        "hint": HINT,
    });
    let place = json!({ "place": ".", "ok": false, "files": 1, "history": "none", "fixed": [], "diagnostics": [finding] });
    assert_eq!(
        with_a_warning(&sandbox).run("lint --strict --format json").json(),
        json!({ "ok": false, "places": [place], "diagnostics": [] })
    );
}

#[test]
fn github_gets_one_escaped_command_for_each_finding() {
    let sandbox = Sandbox::new();
    let properties = "file=a%2C b/AGENTS.md,line=3,col=4,title=dead-path";
    assert_eq!(
        with_a_warning(&sandbox).run("lint --format github").stdout,
        format!("::warning {properties}::there is no `src/old.rs`%0A{HINT}\n")
    );
}

#[test]
fn sarif_has_rules_and_results() {
    let sandbox = Sandbox::new();
    let log = with_a_warning(&sandbox).run("lint --format sarif").json();
    assert_eq!(log["version"], "2.1.0");
    assert_eq!(log["runs"][0]["tool"]["driver"]["rules"], json!([{ "id": "dead-path" }]));
    let result = json!({
        "ruleId": "dead-path",
        "level": "warning",
        "message": { "text": format!("there is no `src/old.rs`\n{HINT}") },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": "a%2C%20b/AGENTS.md" },
            "region": { "startLine": 3, "startColumn": 4 },
        } }],
    });
    assert_eq!(log["runs"][0]["results"], json!([result]));
}

#[test]
fn one_rule_reports_at_most_500_findings_in_a_file() {
    let sandbox = Sandbox::new();
    let folder = project(&sandbox, &[("AGENTS.md", &"- `src/old.rs`\n".repeat(600))]);
    folder.run("lint --allow oversized").prints("500 warnings");
}

#[test]
fn a_code_host_is_given_only_files_of_the_repository() {
    let sandbox = Sandbox::new();
    let (org, top) = (sandbox.folder("org"), sandbox.repository("top"));
    org.write("rules.md", "A\u{200b}B\n");
    top.write(
        "api/.agent/manifest.yaml",
        "extends: [org: acme]\nsources:\n  org:acme: {path: ../../org}\n",
    );
    top.write("api/.agent/a.md", "C\u{200b}D\n");
    let log = sandbox.folder("top/api").run("lint --format sarif").json();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let mut files: Vec<_> = results
        .iter()
        .map(|it| {
            it["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap()
        })
        .collect();
    files.sort_unstable();
    assert_eq!(files, ["api/.agent/a.md", "api/.agent/manifest.yaml"]);
}
