//! Makes the table in `docs/engines.md` by compiling one item of each kind for each engine.

use std::{fmt::Write, fs};

use crate::{
    base::settings::Settings, build::pipeline::Compiler, engines::Target, layers::place::Place,
    model::paths::GUARDS,
};

/// For each kind of item: its heading, its name in a profile, and the path and text of a sample
/// source.
const KINDS: [(&str, &str, &str, &str); 7] = [
    ("Prose", "document", "x.md", "Text."),
    ("Skill", "skill", "skills/x/SKILL.md", "---\ndescription: d\n---\nText."),
    ("Command", "command", "commands/x.md", "Text."),
    ("Subagent", "subagent", "subagents/x.yaml", "description: d\nprompt: p"),
    ("MCP server", "server", "mcp/x.yaml", "command: c"),
    ("Hook", "hook", "hooks/x.yaml", "event: PostToolUse\ncommand: c"),
    ("Permissions", "permissions", "permissions.yaml", "deny: [Bash(rm *), Read(.env)]"),
];

fn cell(target: Target, (_, kind, file, text): (&str, &str, &str, &str)) -> String {
    let root = tempfile::tempdir().unwrap();
    let source = root.path().join(".agent").join(file);
    fs::create_dir_all(source.parent().unwrap()).unwrap();
    fs::write(source, text).unwrap();
    fs::write(root.path().join(".agent/manifest.yaml"), format!("targets: [{}]", target.name))
        .unwrap();
    let report =
        Compiler::new(Settings::default()).check(&Place::open(root.path()).unwrap()).unwrap();

    let is_its_own = |path: &&str| {
        !path.starts_with(".agent/")
            && !path.starts_with(GUARDS)
            && Target::is_context_file(path) == (kind == "document")
    };
    let seen = if target.probed.is_some() { "seen" } else { "docs" };
    let Some(path) =
        report.changes().iter().map(crate::build::apply::Change::path).find(is_its_own)
    else {
        assert!(!report.diagnostics().is_empty(), "{target} drops a {kind} in silence");
        return format!("warned, {seen}");
    };
    let has_runner = report.changes().iter().any(|change| change.path().starts_with(GUARDS));
    let how = match target.emulated.contains(&kind) {
        _ if has_runner => "runner",
        true => "emulated",
        false => "native",
    };
    let partly = if report.diagnostics().is_empty() { "" } else { " in part, else warned" };
    format!("{how}{partly}, {seen}<br>`{path}`")
}

#[test]
fn the_docs_have_the_table_of_the_registry() {
    let headings = KINDS.map(|(heading, ..)| heading).join(" | ");
    let mut table = format!("| Target | {headings} |\n|{}\n", " --- |".repeat(KINDS.len() + 1));
    for target in Target::all() {
        let version = target.probed.map(|version| format!(" {version}")).unwrap_or_default();
        let cells = KINDS.map(|kind| cell(target, kind)).join(" | ");
        writeln!(table, "| `{}`<br>{}{version} | {cells} |", target.name, target.title).unwrap();
    }
    assert!(
        include_str!("../../docs/engines.md").contains(&table),
        "docs/engines.md should hold:\n{table}"
    );
}

#[test]
fn every_version_that_is_called_seen_is_one_that_ci_runs() {
    for version in Target::all().filter_map(|target| target.probed) {
        assert!(include_str!("../../.ci/run").contains(&format!("@{version}")), "{version}");
    }
}
