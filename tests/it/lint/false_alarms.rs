//! What real agent files are full of, and a careless linter takes for faults.

use super::{NONE, assert_rule, lint, skill};

#[test]
fn a_path_may_start_at_the_file_at_the_root_or_anywhere() {
    let text = "`src/routes.ts`, `docs/guide.md` and `src/deep/util.ts`\n";
    let code = [("api/src/routes.ts", ""), ("web/src/deep/util.ts", "")];
    assert_eq!(lint(&[code[0], code[1], ("api/AGENTS.md", text)]), NONE);
}

#[test]
fn output_and_ignored_files_are_not_dead_but_another_letter_case_is() {
    assert_rule(
        "dead-path",
        &[(".gitignore", "*.gen.rs\n/docs/api/\nsrc/logs/*\n"), ("lib/.gitignore", "cache/\n")],
        &["`src/Main.rs`", "`Docs/guide.md`"],
        &[
            "`src/schema.gen.rs`, `docs/api/index.html`, `src/logs/`, `lib/cache/a.json`",
            "`src/dist/app.js`, `packages/a/node_modules/b/index.js`, [c](target/doc/index.html)",
        ],
    );
}

#[test]
fn a_path_that_is_denied_or_lacks_its_extension_is_not_dead() {
    assert_rule(
        "dead-path",
        &[("apps/ui/src/utils/render.tsx", "")],
        &["No test may skip `src/setup.ts`.", "Import from `src/utils/draw`."],
        &[
            "There is deliberately **no `tests/unit/` suite**.",
            "Schedule it at start-up, not in `src/cron.ts`.",
            "No `src/a.ts`, `src/b.ts` or `src/c.ts` was found.",
            "Import from `src/utils/render`.",
        ],
    );
}

#[test]
fn built_ins_binaries_placeholders_and_workspaces_are_no_unknown_commands() {
    let files = [
        ("package.json", "{}"),
        ("packages/web/package.json", r#"{"scripts": {"dev": "a"}}"#),
        ("Makefile", "all:\n"),
    ];
    let passes = [
        "`pnpm install`, `npm ci`, `yarn add left-pad`, `yarn check`, `bun test`",
        "`pnpm vitest`, `yarn tsc`, `pnpm exec eslint .`, `bun run index.ts`",
        "`make test-<os>`, `npm run <script>`, `make $TARGET`, `npm run test:*`",
        "`pnpm dev`, `npm run dev -w web`, `pnpm --filter web dev`",
    ];
    assert_rule("unknown-command", &files, &[], &passes);
}

#[test]
fn an_at_sign_is_seldom_an_import() {
    let text = "It uses @acme/lint-config and @acme/tool.js. Ask @alice or a@example.com.\n\n\
        `@docs/gone.md`\n\n```\n@docs/gone.md\n```\n";
    assert_eq!(lint(&[("AGENTS.md", text), ("CLAUDE.md", "See @AGENTS.md.\n")]), NONE);
}

#[test]
fn text_that_looks_like_a_template_is_only_text() {
    let text = "Set ${{ secrets.KEY }}, {{name}} or ${HOME}, then VERSION=$1 and stash@{0}.\n";
    assert_eq!(lint(&[("AGENTS.md", text), (".claude/commands/a.md", "Fix $ARGUMENTS.\n")]), NONE);
}

#[test]
fn a_file_of_the_usual_length_is_not_oversized() {
    assert_eq!(lint(&[("AGENTS.md", &"- Keep each function short.\n".repeat(351))]), NONE);
}

#[test]
fn every_usual_form_of_glob_matches() {
    let rule = |fields| skill(fields, "[a](mdc:docs/guide.md)");
    let found = lint(&[
        (".cursor/rules/bare.mdc", &rule("globs: *.rs, *.js")),
        (".cursor/rules/empty.mdc", &rule("description:\nglobs:")),
        (".cursor/rules/list.mdc", &rule("globs: [\"src/**\"]")),
        (
            ".github/instructions/a.instructions.md",
            &skill("applyTo: \"**/*.{rs,js},docs/**\"", "A."),
        ),
    ]);
    assert_eq!(found, NONE);
}

#[test]
fn front_matter_has_many_sound_shapes() {
    let fields = "# A comment\nname: a\ndescription: >-\n  Use when: asked.\nversion: 1.0\n\
        user-invocable: true\nallowed-tools: Read Bash(git log:*)\nmetadata:\n  a: {b: c}";
    let found = lint(&[
        (".claude/skills/a/SKILL.md", &skill(fields, "One.\n\n---\n\nname: two\n\n---")),
        (".claude/commands/hint.md", &skill("argument-hint: [count, default 5]", "A.")),
        (".claude/commands/git/bare.md", "No front matter."),
        (".claude/agents/a.md", &skill("description: Use when: tests fail\ntools: []", "A.")),
        (".claude/agents/README.md", "[An example](some/where.md)"),
    ]);
    assert_eq!(found, NONE);
}

#[test]
fn a_skill_may_be_grouped_hold_another_and_link_a_sibling() {
    let found = lint(&[
        (
            ".claude/skills/db/pg/SKILL.md",
            &skill("name: pg\ndescription: A.", "[b](../my/SKILL.md)"),
        ),
        (".claude/skills/db/pg/inner/SKILL.md", &skill("name: pg-inner", "A.")),
        (".claude/skills/db/pg/fonts/a.ttf", "\0\u{1}"),
        (".claude/skills/db/my/SKILL.md", &skill("name: my\ndescription: A.", "A.")),
    ]);
    assert_eq!(found, NONE);
}

#[test]
fn how_a_file_is_saved_is_no_finding() {
    let saved = format!(
        "\u{feff}{}",
        skill("name: a\ndescription: 規約。", "## 規約").replace('\n', "\r\n")
    );
    let text = "<!-- BEGIN X -->\n```sh\n# install\n```\n<!-- END X -->";
    let settings = "{\n// \"old\": {}\n\"servers\": {\"a\": {\"env\": {\"TOKEN\": \"${TOKEN}\"}}}}";
    let files = [
        (".claude/skills/a/SKILL.md", &*saved),
        ("AGENTS.md", text),
        (".vscode/mcp.json", settings),
    ];
    assert_eq!(lint(&files), NONE);
}

#[cfg(unix)]
#[test]
fn what_is_behind_links_counts_once_and_a_dangling_one_is_a_warning() {
    let sandbox = crate::support::Sandbox::new();
    let files = [
        ("AGENTS.md", "`src/old.rs` and `.claude/commands/a.md`\n"),
        ("prompts/a.md", "[a](gone.md)\n"),
        (".gitignore", "/installed\n"),
    ];
    let folder = super::project(&sandbox, &files);
    folder.link("CLAUDE.md", "AGENTS.md").link(".claude/commands", "../prompts");
    folder.link(".cursor/commands", "../prompts").link(".claude/agents", "../installed");
    folder.link(".claude/skills", "../gone");
    assert_eq!(
        super::findings(&folder),
        ["dead-link .claude/skills", "dead-path AGENTS.md:1", "dead-link prompts/a.md:1"]
    );
}
