//! Paths, links, imports and globs that lead to nothing.

use super::{MANIFEST, NONE, assert_rule, lint, project};
use crate::support::Sandbox;

#[test]
fn a_path_that_names_nothing_is_dead() {
    assert_rule(
        "dead-path",
        &[],
        &[
            "Start at `src/old.rs`.",
            "Handlers are in `src/handlers/`.",
            "See `./docs/setup.md#install`.",
            "The loop is at `src/run.rs:12`.",
            "Write tests in `tests/unit/`.",
            "Never guess. The schema is `src/schema.sql`. Avoid the rest.",
            "入口在 `src/入口.rs`。",
        ],
        &["Start at `src/main.rs`.", "See `./docs/guide.md#install`, `src/main.rs:12` and `src/`."],
    );
}

#[test]
fn a_path_that_is_not_meant_in_earnest_is_not_dead() {
    let passes = [
        "Create `src/plugin.rs` for it.",
        "Name it after its job, e.g.\n`src/billing.rs`.",
        "There is no `src/utils.rs`.",
        "Use `src/<name>.rs`, `src/*.ts`, `src/foo.rs` or `docs/YYYY-MM-DD.md`.",
        "The site is in another repository. Its posts are\nin `src/posts/`.",
        "Branch from `origin/main`, send `application/json` to `/api/users.json`, use `acme/tool.js`.",
        "Import `src/main`.",
        "Your own settings are in `docs/settings.local.json` and `src/.env`.",
        "```\nsrc/gone.rs\n```",
    ];
    assert_rule("dead-path", &[], &[], &passes);
}

#[test]
fn the_remedy_names_where_a_file_went() {
    let sandbox = Sandbox::new();
    let folder = project(&sandbox, &[("AGENTS.md", "Read `src/guide.md`.\n")]);
    folder.run("lint").prints("did you mean `docs/guide.md`?");
}

#[test]
fn a_link_that_leads_to_nothing_is_dead() {
    assert_rule(
        "dead-link",
        &[("docs/two words.md", "")],
        &[
            "[a](docs/gone.md)",
            "![b](./logo.png)",
            "[`docs/c.md`](docs/c.md#top)",
            "[d]: docs/d.md",
        ],
        &[
            "[a](docs/guide.md#top) [b](docs/) [c](docs/two%20words.md) [d](<docs/two words.md>)",
            "[e](https://example.com/a.md) [f](#top) [g](mailto:a@example.com) [h](../../issues)",
            "[i](url) [j](docs/{page}.md) `[k](docs/gone.md)`",
        ],
    );
}

#[test]
fn an_import_of_nothing_is_an_error() {
    let sandbox = Sandbox::new();
    let text = "@docs/guide.md\n@docs/gone.md\n@~/mine.md\n@notes.local.md\n";
    let run = project(&sandbox, &[("CLAUDE.md", text)]).run("lint").exits(1);
    run.prints("error[dead-import]: `@docs/gone.md` imports nothing").prints("1 error, 0 warnings");
}

#[test]
fn paths_that_match_no_file_are_found() {
    let document = |globs: &str| {
        lint(&[(MANIFEST, ""), (".agent/a.md", &format!("---\npaths: {globs}\n---\nText.\n"))])
    };
    assert_eq!(document("[\"lib/**/*.rs\"]"), ["unmatched-paths .agent/a.md:2"]);
    assert_eq!(document("[\"src/**\", \"lib/**\"]"), ["unmatched-paths .agent/a.md:2"]);
    assert_eq!(document("[\"src/**/*.rs\", \"src/**/*.sql\"]"), NONE);
}

#[test]
fn a_rule_whose_globs_all_miss_is_one_finding() {
    let rule =
        |fields: &str| lint(&[(".cursor/rules/a.mdc", &format!("---\n{fields}\n---\nText.\n"))]);
    assert_eq!(rule("globs: *.py, *.pyi"), ["unmatched-paths .cursor/rules/a.mdc:2"]);
    assert_eq!(rule("globs: *.py\nalwaysApply: true"), NONE);
}

#[test]
fn a_skill_of_a_layer_links_its_assets_as_they_are_compiled() {
    let found = lint(&[
        (MANIFEST, ""),
        (".agent/skills/a/skill.yaml", "description: Does a.\n"),
        (".agent/skills/a/body.md", "[here](notes.md)\n[gone](other.md)\n"),
        (".agent/skills/a/files/notes.md", "Notes.\n"),
    ]);
    assert_eq!(found, ["dead-link .agent/skills/a/body.md:2"]);
}
