//! What a source says in one engine's terms means the same in the others.

use ignore::gitignore::GitignoreBuilder;
use serde_json::json;

use crate::support::{Sandbox, page};

#[rustfmt::skip]
const FILES: [&str; 12] = [
    "a.ts", "Makefile", "src/a.ts", "src/gen/a.ts", "src/api/v1/a.rs", "lib/a.ts", "lib/deep/a.ts",
    "pkg/a.ts", "pkg/Makefile", "pkg/src/a.ts", "pkg/lib/a.ts", "pkg/src/api/a.rs",
];

/// Claude Code reads the globs as lines of `.gitignore`, each without a last `/**`.
fn claude_matches(globs: &[String], file: &str) -> bool {
    let mut builder = GitignoreBuilder::new("");
    for glob in globs {
        builder.add_line(None, glob.strip_suffix("/**").unwrap_or(glob)).unwrap();
    }
    builder.build().unwrap().matched_path_or_any_parents(file, false).is_ignore()
}

/// Copilot matches from the top, but a glob with no `/` at any depth.
fn copilot_matches(globs: &[String], file: &str) -> bool {
    let subject =
        |glob: &str| if glob.contains('/') { file } else { file.rsplit('/').next().unwrap() };
    globs.iter().any(|glob| fast_glob::glob_match(glob, subject(glob)))
}

#[test]
fn a_rule_file_matches_what_route_matches_or_is_not_written() {
    let all = [
        "src/**",
        "src/",
        "./src/api/**",
        "*.ts",
        "**/*.ts",
        "Makefile",
        "lib/*",
        "lib/*.ts",
        "*/src/**",
        "src/*/**",
        "**/src/**",
        "src/**, '!src/gen/**'",
    ];
    let mut written = 0;
    for paths in all {
        let sandbox = Sandbox::new();
        let place = sandbox.place("targets: [claude]");
        let list = if paths.contains(',') { paths.to_owned() } else { format!("'{paths}'") };
        place.shelve("rule", &format!("paths: [{list}]"), "The rule.");
        let routed =
            FILES.map(|file| place.run(&format!("route {file}")).stdout.contains("The rule."));

        place.build();
        if place.exists(".claude/rules/rule.md") {
            let globs: Vec<String> =
                serde_json::from_value(page(&place, ".claude/rules/rule.md").0["paths"].take())
                    .unwrap();
            assert_eq!(
                FILES.map(|file| claude_matches(&globs, file)),
                routed,
                "{paths} as {globs:?}"
            );
            written += 1;
        }
        place.write(".agent/manifest.yaml", "targets: [copilot]").build();
        let file = ".github/instructions/rule.instructions.md";
        if place.exists(file) {
            let globs: Vec<_> = page(&place, file).0["applyTo"]
                .as_str()
                .unwrap()
                .split(',')
                .map(str::to_owned)
                .collect();
            assert_eq!(
                FILES.map(|file| copilot_matches(&globs, file)),
                routed,
                "{paths} as {globs:?}"
            );
            written += 1;
        }
        assert!(place.read("AGENTS.md").contains(".agents/context/rule.md"));
    }
    assert_eq!(written, 19);
}

#[test]
fn a_skill_finds_its_folder_and_stays_manual_in_codex() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude, codex]");
    let text = "---\ndescription: Use when: x\nargument-hint: [a] [b]\ndisable-model-invocation: yes\n---\nRun ${CLAUDE_SKILL_DIR}/go.sh\n";
    place.write(".agent/skills/a/SKILL.md", text).write(".agent/skills/b/SKILL.md", text);
    place.write(".agent/skills/b/agents/openai.yaml", "interface:\n  display_name: B\n");

    place.run("build --strict").exits(0);

    let fields = json!({"name": "a", "description": "Use when: x", "argument-hint": "[a] [b]", "disable-model-invocation": true});
    assert_eq!(
        page(&place, ".claude/skills/a/SKILL.md"),
        (fields, "Run ${CLAUDE_SKILL_DIR}/go.sh".to_owned())
    );
    assert_eq!(page(&place, ".agents/skills/a/SKILL.md").1, "Run .agents/skills/a/go.sh");
    let policy = |skill| place.read(&format!(".agents/skills/{skill}/agents/openai.yaml"));
    assert!(
        ["a", "b"].map(policy).iter().all(|it| it.contains("allow_implicit_invocation: false"))
    );
    assert!(policy("b").contains("display_name: B"));
}

#[test]
fn an_import_with_a_space_stays_whole_beside_gemini() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place
        .write(".agent/a.md", "See @docs/team\\ notes.md now.\n")
        .build()
        .says("unsupported-import");

    assert!(place.read("CLAUDE.md").contains("See *@docs/team\\ notes.md* now."));
}
