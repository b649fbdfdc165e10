//! Governed context: `context` on plain OpenContext projects and on places, and roles in builds.

mod access;
mod adapters;
mod bad_input;
mod commands;
mod digest;
mod examples;
mod findings;
mod labels;
mod leaks;
mod lifecycle;
mod loading;
mod places;
mod redaction;
mod writes;

use serde_json::Value;

use crate::support::{Folder, Run, Sandbox};

const HEAD: &str = "opencontext: \"1.0\"\nid: example\n";
/// The moment at which every command here judges validity.
const NOW: &str = "2026-08-09T12:00:00Z";

/// A plain project with the collection `docs`. The rest of its `manifest` starts on line 4.
fn project<'a>(sandbox: &'a Sandbox, manifest: &str) -> Folder<'a> {
    let project = sandbox.folder("project");
    let docs = "collections: {docs: {source: docs/**, owner: us}}";
    project.write("opencontext.yaml", format!("{HEAD}{docs}\n{manifest}"));
    project
}

/// The text at `key` in each of `rows`.
#[track_caller]
fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

impl Folder<'_> {
    /// Writes a Markdown file, whose `fields` start on line 2.
    fn page(&self, path: &str, fields: &str, text: &str) -> &Self {
        self.write(path, format!("---\n{fields}\n---\n\n{text}\n"))
    }

    /// Writes the object `docs.<name>`.
    fn object(&self, name: &str, fields: &str) -> &Self {
        self.page(&format!("docs/{name}.md"), fields, &format!("Text of {name}."))
    }

    fn context(&self, arguments: &str) -> Run {
        self.run(&format!("context --at {NOW} {arguments}"))
    }

    /// What a command that must succeed prints as JSON.
    #[track_caller]
    fn answer(&self, arguments: &str) -> Value {
        self.context(&format!("--format json {arguments}")).exits(0).json()
    }

    /// The ids in a bundle, then each that is left out with its reason.
    #[track_caller]
    fn verdicts(&self, arguments: &str) -> Vec<String> {
        let bundle = self.answer(&format!("resolve --explain {arguments}"));
        let excluded = &bundle["excluded"];
        let reasons = column(excluded, "id").into_iter().zip(column(excluded, "reason"));
        let included = column(&bundle["objects"], "id").into_iter().map(str::to_owned);
        included.chain(reasons.map(|(id, reason)| format!("{id} {reason}"))).collect()
    }

    /// The findings of a command that exits with `code`, each as `code file:line`.
    #[track_caller]
    fn findings(&self, arguments: &str, code: i32) -> Vec<String> {
        let report = self.context(&format!("--format json {arguments}")).exits(code).json();
        let describe = |finding: &Value| {
            let [code, file] = ["code", "file"].map(|key| finding[key].as_str().unwrap());
            let line = finding.get("line").map(|line| format!(":{line}"));
            format!("{code} {file}{}", line.unwrap_or_default())
        };
        report.get("findings").unwrap_or(&report).as_array().unwrap().iter().map(describe).collect()
    }
}
