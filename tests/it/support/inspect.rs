//! Reads what a run reported or wrote, with parsers other than the ones under test.

use serde_json::Value;
use toml_edit::DocumentMut;

use super::{Folder, Run, Sandbox};

/// Every diagnostic of a run but the reminders of approvals, with `--format json`, as `code file:line`.
#[track_caller]
pub fn diagnostics(run: &Run) -> Vec<String> {
    let report = run.json();
    let holders = report["places"].as_array().unwrap().iter().chain([&report]);
    let all = holders.flat_map(|holder| holder["diagnostics"].as_array().unwrap());
    all.filter(|found| found["code"] != "needs-approval")
        .map(|found| {
            let (code, at) = (found["code"].as_str().unwrap(), &found["location"]);
            match (at["file"].as_str(), at["line"].as_u64()) {
                (Some(file), Some(line)) => format!("{code} {file}:{line}"),
                (Some(file), None) => format!("{code} {file}"),
                (None, _) => code.to_owned(),
            }
        })
        .collect()
}

/// The front matter and the body of a Markdown artifact.
#[track_caller]
pub fn page(place: &Folder, path: &str) -> (Value, String) {
    let text = place.read(path);
    let (fields, body) = text.strip_prefix("---\n").unwrap().split_once("\n---\n").unwrap();
    (serde_saphyr::from_str(fields).unwrap(), body.trim_matches('\n').to_owned())
}

/// The description and the prompt of the Gemini command `a`.
#[track_caller]
pub fn gemini_command(place: &Folder) -> [String; 2] {
    let command: DocumentMut = place.read(".gemini/commands/a.toml").parse().unwrap();
    ["description", "prompt"].map(|key| command[key].as_str().unwrap().to_owned())
}

/// Each copy of `path` that builds have saved under the state directory.
pub fn saved(sandbox: &Sandbox, path: &str) -> Vec<String> {
    let state = sandbox.folder("state");
    let names = state.tree().into_keys();
    let copies = names.filter(|name| name.starts_with("saved/") && name.ends_with(path));
    let mut copies: Vec<_> = copies.map(|name| state.read(&name)).collect();
    copies.sort();
    copies
}

/// The sorted commands of Claude Code's `PreToolUse` hooks.
pub fn hook_commands(place: &Folder<'_>) -> Vec<String> {
    let settings = place.json(".claude/settings.json");
    let groups = settings["hooks"]["PreToolUse"].as_array().unwrap();
    let hooks = groups.iter().flat_map(|group| group["hooks"].as_array().unwrap());
    let mut commands: Vec<_> = hooks.map(|hook| hook["command"].as_str().unwrap().into()).collect();
    commands.sort();
    commands
}
