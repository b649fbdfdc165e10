//! What the managed sections say, and where that comes from.

use super::{FILE, section, update};
use crate::support::Sandbox;

fn from(files: &[(&str, &str)]) -> String {
    let sandbox = Sandbox::new();
    let folder = sandbox.folder("shop");
    for (path, text) in files {
        folder.write(path, text);
    }
    update(&folder)
}

#[test]
fn with_nothing_found_nothing_is_stated() {
    assert_eq!(from(&[]), "# shop\n");
}

#[test]
fn a_manifest_that_does_not_parse_is_a_blocker_and_empties_nothing() {
    let sandbox = Sandbox::new();
    let folder = sandbox.folder("shop");
    let text = update(folder.write("package.json", r#"{"scripts": {"test": ""}}"#));
    folder.write("package.json", "{").run("memory update").exits(1).says("package.json:1");
    assert_eq!(folder.read(FILE), text);
    folder.run("lint --strict").exits(0);
}

#[test]
fn cargo_gives_a_stack_and_commands() {
    let text =
        from(&[("Cargo.toml", "[package]\nedition = '2024'\n[dependencies]\nserde = '1'\n")]);
    assert_eq!(section(&text, "Stack"), ["Rust, edition 2024"]);
    assert_eq!(section(&text, "Commands"), ["`cargo test`", "`cargo build`"]);
}

#[test]
fn scripts_run_with_the_manager_that_the_lock_names() {
    let package =
        r#"{"scripts": {"prebuild": "", "build": "", "test": ""}, "dependencies": {"@a/b": ""}}"#;
    let text = from(&[("package.json", package), ("pnpm-lock.yaml", ""), ("tsconfig.json", "")]);
    assert_eq!(section(&text, "Stack"), ["TypeScript, Node.js, pnpm"]);
    assert_eq!(section(&text, "Commands"), ["`pnpm run test`", "`pnpm run build`"]);
}

#[test]
fn python_has_only_the_tools_that_it_names() {
    let project =
        "[project]\nrequires-python = '>=3.12'\ndependencies = ['httpx>=1']\n[tool.ruff]\n";
    let text = from(&[("pyproject.toml", project), ("uv.lock", "")]);
    assert_eq!(section(&text, "Stack"), ["Python `>=3.12`, uv"]);
    assert_eq!(section(&text, "Commands"), ["`uv run ruff check`"]);
}

#[test]
fn targets_and_recipes_are_commands() {
    let makefile = ".PHONY: docs\nCC := cc\ndocs:\n%.o: %.c\n$(error Please install: cc)\n";
    let text = from(&[("Makefile", makefile), ("justfile", "test:\n  true\n_hidden:\n")]);
    assert_eq!(section(&text, "Commands"), ["`just test`", "`make docs`"]);
}

#[test]
fn the_overview_is_the_first_real_paragraph_of_the_readme() {
    let readme = "# Shop\n\n[![CI](a.svg)](b)\n\n*Buy more things.*\n\n> [!NOTE]\n> It has moved to a new \
        home, so update your remote.\n\nShop sells [books](a.md) to\nschools, and bills them monthly.\n";
    let text = from(&[("README.md", readme)]);
    assert_eq!(
        section(&text, "Overview"),
        ["Shop sells books to schools, and bills them monthly."]
    );
    assert_eq!(
        from(&[("README.md", "# Shop\n\n## Install\n\nDownload it and run it.\n")]),
        "# shop\n"
    );
}

#[test]
fn key_folders_leave_out_what_is_hidden_ignored_or_built() {
    let files = ["src/a", "docs/a", ".github/a", "dist/a", "logs/a", ".gitignore"];
    let text = from(&files.map(|file| (file, "logs\n")));
    assert_eq!(section(&text, "Key Folders"), ["`docs/`, `src/`"]);
}

#[test]
fn decisions_in_force_are_listed_latest_first() {
    let text = from(&[
        ("docs/adr/0001-a.md", "# 1. Use Postgres\n\n## Status\n\nAccepted\n"),
        ("docs/adr/0002-b.md", "# 2. Use REST\n\n## Status\n\nSuperseded by 3\n"),
        ("docs/adr/0003-c.md", "# 3. Use gRPC\n\n## Status\n\nAccepted\n"),
        ("docs/adr/README.md", "# Records\n"),
    ]);
    assert_eq!(section(&text, "Decisions"), ["ADR 3: Use gRPC", "ADR 1: Use Postgres"]);
}

#[test]
fn a_commit_convention_is_stated_once_most_commits_follow_it() {
    let sandbox = Sandbox::new();
    let folder = sandbox.repository("shop");
    let commit = |subject| folder.git(&["commit", "--allow-empty", "--message", subject]);
    commit("feat: a");
    commit("stuff");
    assert_eq!(update(&folder), "# shop\n");
    commit("fix(api): b");
    update(&folder);
    assert!(section(&folder.read(FILE), "Conventions")[0].contains("Conventional Commits"));
}

#[test]
fn a_restricted_decision_is_not_named() {
    let restricted = "---\nclassification: restricted\n---\n# Acquire Initech\n";
    let text = from(&[("docs/adr/0001-a.md", "# Use Rust\n"), ("docs/adr/0002-b.md", restricted)]);
    assert!(text.contains("ADR 1: Use Rust") && !text.contains("Initech"), "{text}");
}

#[test]
fn the_language_is_that_of_the_files_and_not_of_a_manifest() {
    let code = "const a = 1;\n".repeat(50);
    let text = from(&[("package.json", "{}"), ("packages/a/src/a.ts", &code), ("a.config.js", "")]);
    assert_eq!(section(&text, "Stack"), ["TypeScript, Node.js"]);

    let text = from(&[
        ("composer.json", r#"{"require": {"php": "^8.3", "laravel/framework": "^12"}}"#),
        ("app/User.php", &code),
        ("package.json", "{}"),
        ("tsconfig.json", "{}"),
    ]);
    assert_eq!(section(&text, "Stack"), ["PHP `^8.3`, Composer, Laravel"]);
}

#[test]
fn a_usual_command_gives_way_to_the_files_own() {
    for rule in [
        (FILE, "Always test with `uv run --frozen pytest`.\n"),
        (FILE, "Always pass `--frozen` to uv.\n"),
        ("CLAUDE.md", "Always run `uv run --frozen pytest`.\n"),
    ] {
        let project = ("pyproject.toml", "[project]\n[tool.pytest.ini_options]\n");
        let text = from(&[project, ("uv.lock", ""), rule]);
        assert!(text.contains("## Stack") && !text.contains("uv run pytest"), "{text}");
    }
}
