//! Whole outputs, pinned: what every target gets, what each command prints, and the main errors.
//!
//! After a change that is meant, run these tests with `INSTA_UPDATE=always` and review the diff of
//! `tests/it/snapshots/`.

use std::{fmt::Write, path::Path};

use crate::support::{Folder, Node, Sandbox};

const TARGETS: [&str; 8] =
    ["claude", "gemini", "codex", "copilot", "cursor", "opencode", "antigravity", "agents"];

/// `fixtures/billing-api` beside its org, with routes and a role added, for these targets.
fn example<'a>(sandbox: &'a Sandbox, targets: &str) -> Folder<'a> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let org = sandbox.folder("acme");
    for entry in walkdir::WalkDir::new(fixtures.join("acme")) {
        let entry = entry.unwrap();
        if entry.path().is_file() {
            let path = entry.path().strip_prefix(fixtures.join("acme")).unwrap();
            org.write(path.to_str().unwrap(), std::fs::read(entry.path()).unwrap());
        }
    }
    let place = sandbox.folder("place");
    for file in [".agent/manifest.yaml", ".agent/project.md"] {
        place.write(file, std::fs::read(fixtures.join("billing-api").join(file)).unwrap());
    }
    place.replace(".agent/manifest.yaml", "[claude, gemini]", &format!("[{targets}]"));
    place.shelve(
        "tax",
        "paths: [src/tax/**]\ndepends_on: [rounding]\ntags: [tax]",
        "# Tax\n\nAdd it last.",
    );
    place.shelve("rounding", "owner: finance\nupdated: 2026-01-01", "Round half to even.");
    place.shelve("margins", "classification: restricted", "Forty percent.");
    place.write(".agent/opencontext.yaml", "roles: {dev: {include: ['*']}}\n");
    place
}

/// Each command, followed by all that it printed.
fn session(place: &Folder<'_>, commands: &[&str]) -> String {
    let run = |command: &&str| format!("$ agent-ctx {command}\n{}\n", place.run(command));
    commands.iter().map(run).collect()
}

#[track_caller]
fn assert_pinned(name: &str, text: &str) {
    let filters = vec![
        (r"agent-ctx \d+\.\d+\.\d+", "agent-ctx <version>"),
        (r#""(compile_id|generated_at|age_seconds|observation_id)": [^,\n]+"#, r#""$1": <varies>"#),
        (r"(?m)^(file\t(CLAUDE|GEMINI|AGENTS)\.md\t).*", "$1<hash>"),
        (r"(state/\w+/[\w.]+)-[0-9a-f]{12}", "$1-<hash>"),
    ];
    insta::with_settings!({ filters => filters, omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn what_every_target_gets() {
    let all = TARGETS.join(", ");
    for (name, targets) in
        TARGETS.map(|target| (target, target)).into_iter().chain([("all", &*all)])
    {
        let sandbox = Sandbox::new();
        let place = example(&sandbox, targets);
        let mut text = session(&place, &["build"]);
        for (path, node) in place.tree() {
            let is_source = path.starts_with(".agent/") && path != ".agent/build.lock";
            match node {
                // With every target, the lock's hashes stand for the files that the others show.
                Node::File(..) if name == "all" && path != ".agent/build.lock" => {}
                Node::File(bytes, _) if !is_source => {
                    write!(text, "==> {path}\n{}", String::from_utf8(bytes).unwrap()).unwrap();
                }
                _ => {}
            }
        }
        assert_pinned(&format!("target-{name}"), &text);
    }
}

#[test]
fn what_the_commands_print() {
    let sandbox = Sandbox::new();
    let place = example(&sandbox, "claude");
    place.build();
    place.append(".agent/project.md", "\nSee `src/gone.rs`, and [the guide](gone.md).\n");
    let at = "context --at 2026-08-09";
    let groups = [
        (
            "build",
            vec!["check --diff".into(), "status".into(), "store verify".into(), "lint".into()],
        ),
        ("explain", vec!["explain".into(), "explain CLAUDE.md:12".into()]),
        ("route", vec!["route src/tax/vat.rs src/tx/a.rs --explain --tag tax".into()]),
        (
            "context",
            [
                "resolve --role dev --explain --include tax margins",
                "get tax",
                "list",
                "doctor",
                "graph",
                "search tax",
                "history tax",
            ]
            .map(|command| format!("{at} {command}"))
            .into(),
        ),
    ];
    for (name, commands) in groups {
        let both =
            commands.iter().flat_map(|it: &String| [it.clone(), format!("{it} --format json")]);
        let both: Vec<_> = both.collect();
        let commands: Vec<_> = both.iter().map(String::as_str).collect();
        assert_pinned(&format!("command-{name}"), &session(&place, &commands));
    }
}

#[test]
fn what_an_import_prints_and_writes() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place
        .write("CLAUDE.md", "Run the tests.\n")
        .write(".cursor/rules/money.mdc", "---\nglobs: *.rs\n---\nAmounts are cents.\n")
        .write(
            ".claude/agents/critic.md",
            "---\nname: critic\ndescription: Finds faults.\n---\nBe brief.\n",
        )
        .write(".mcp.json", r#"{"mcpServers": {"docs": {"command": "docs-server"}}}"#)
        .write("src/CLAUDE.md", "Nested.\n");
    let mut text = session(&place, &["import --dry-run --format json", "import"]);
    for path in place
        .tree()
        .into_keys()
        .filter(|path| path.starts_with(".agent/") && path[1..].contains('.'))
    {
        write!(text, "==> {path}\n{}", place.read(&path)).unwrap();
    }
    assert_pinned("command-import", &text);
}

#[test]
fn the_main_errors() {
    #[rustfmt::skip]
    let cases = [
        (".agent/manifest.yaml", "target: [claude]\nbudget: {bytes: many}\nstore: cloud\nserve: yes\n"),
        (".agent/manifest.yaml", "targets: [claude, gemeni]\ncompose: {precedence: [org], role: ''}\n"),
        (".agent/manifest.yaml", "extends: [org: a, org: b, solution: ../c]\nsources: {'org:x': {}}\n"),
        (".agent/manifest.yaml", "extends: [org: a]\nsources:\n  org:a: {repo: 'http://a.test/b', rev: v1}\n"),
        (".agent/manifest.yaml", "extends: [org: a]\n"),
        (".agent/manifest.yaml", "version: 2\n"),
        (".agent/manifest.yaml", "targets: [claude\n"),
        (".agent/manifest.yaml", "budget: {bytes: 10}\n"),
        (".agent/hooks/a.yaml", "event: PreToolUser\nmatcher: (Edit\ncomand: x\ntimeout: 10s\n"),
        (".agent/mcp/a.yaml", "url: a.test\ncommand: x\nheaders: [a]\n"),
        (".agent/mcp/a.yaml", "args: a\nenv: {A: [b]}\ncommand: ''\n"),
        (".agent/subagents/a.yaml", "name: a/b\ndescription: [a]\ntools:\n"),
        (".agent/permissions.yaml", "deny: [bash(rm *), 'Read(a']\nalow: []\n"),
        (".agent/skills/a/SKILL.md", "---\nname: a\nbinary_assets: 1\n---\nText.\n"),
        (".agent/skills/a/skill.yaml", "description: A.\n"),
        (".agent/commands/a.md", "---\nallowed_tools: Bash\ntargets: [vim]\n---\nText.\n"),
        (".agent/routes.yaml", "zones: {a: {path: x}}\nroutes: [{paths: ['[']}, {doc: a, suppress: maybe}]\n"),
        (".agent/opencontext.yaml", "roles: {a: {inherits: [b], include: 3}}\nredact: [{}]\n"),
        (".agent/a.md", "---\ndelivery: sometimes\nid: a/b\npaths: 3\nclassification: secret\n---\nText.\n"),
        (".agent/a.md", "---\nttl: soon\nauthority: canonicl\napproval: {requierd: true}\n---\nText.\n"),
        (".agent/a.md", "---\nsource: gone.md\n---\n"),
        (".agent/a.md", "---\ntitle: A\nText.\n"),
        (".agent/a.md", "<<<<<<< ours\nA.\n=======\nB.\n>>>>>>> theirs\n"),
        (".agent/build.lock", "agent-ctx-lock\t1\nfile\tCLAUDE.md\n"),
        ("CLAUDE.md", "Written by hand.\n"),
    ];
    let mut text = String::new();
    for (file, content) in cases {
        let sandbox = Sandbox::new();
        let place = sandbox.place("targets: [claude]");
        place.write(".agent/b.md", "A rule.\n").write(file, content);
        write!(text, "==> {file}\n{content}{}\n", place.refuses("build")).unwrap();
    }

    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]");
    place.write(".agent/b.md", "A rule.\n").skill(".agent/skills/a", "Do it.\n").build();
    place.append("CLAUDE.md", "An edit.\n").append(".claude/skills/a/SKILL.md", "An edit.\n");
    text += &session(&place, &["build", "build --format json"]);
    assert_pinned("errors", &text);
}
