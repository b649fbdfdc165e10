//! Slash commands: what each engine is given for one, and what is refused or warned about.

use serde_json::json;

use crate::{
    support::{Sandbox, diagnostics, gemini_command, page},
    targets::{assert_warns, place_for, warnings},
};

const SOURCE: &str = ".agent/commands/a.md";

#[test]
fn a_nested_command_reaches_each_engine_with_its_own_sign_for_arguments() {
    let in_words = "Review (the arguments given with this command).";
    for (targets, path, body) in [
        ("claude", ".claude/commands/git/review.md", "Review $ARGUMENTS."),
        ("gemini", ".gemini/commands/git/review.toml", "Review {{args}}."),
        ("opencode", ".opencode/commands/git/review.md", "Review $ARGUMENTS."),
        ("codex", ".codex/skills/git-review/SKILL.md", in_words),
        ("copilot", ".github/skills/git-review/SKILL.md", in_words),
        ("cursor", ".cursor/commands/git-review.md", in_words),
        ("antigravity", ".agents/skills/git-review/SKILL.md", in_words),
        ("antigravity, gemini", ".agents/rules/git-review.md", in_words),
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, targets);
        place.write(".agent/commands/git/review.md", "# Check it\n\nReview $ARGUMENTS.\n");
        place.run("build --strict").exits(0);
        assert!(place.read(path).contains(body), "{path}:\n{}", place.read(path));
    }
}

#[test]
fn a_command_is_described_by_its_front_matter_or_else_its_first_line() {
    for (source, expected) in [
        ("\n## Tidy: all\n\nGo.\n", json!({"description": "Tidy: all"})),
        ("\u{feff}---\r\nDescription: Tidy\r\n---\r\nGo.\r\n", json!({"description": "Tidy"})),
        (
            "---\nallowed-tools: Read, Bash(git log:*)\nargument-hint: file\n---\nGo.\n",
            json!({"description": "Go.", "allowed-tools": ["Read", "Bash(git log:*)"], "argument-hint": "file"}),
        ),
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "claude");
        place.write(SOURCE, source).run("build --strict").exits(0);
        assert_eq!(page(&place, ".claude/commands/a.md").0, expected);
    }
}

#[test]
fn a_command_has_one_name_however_the_disk_spells_its_accents() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude");
    place.write(".agent/commands/cafe\u{301}.md", "Go.\n").build();
    assert!(place.read(".agent/build.lock").contains(".claude/commands/caf\u{e9}.md"));
}

#[test]
fn what_an_engine_cannot_do_for_a_command_is_a_warning() {
    let (variable, unenforced) = ("unsupported-variable", "unenforced-restriction");
    let manual = "---\ndisable-model-invocation: true\n---\nGo.";
    for (target, source, code, words) in [
        ("cursor", "See !`git diff`.", variable, "!`command`"),
        ("codex", "Fix $0.", variable, "$0"),
        ("cursor", "Fix é$ $ARGUMENTS[12].", variable, "leaves $ARGUMENTS[12] in"),
        ("opencode", "It costs $5.00.", variable, "$5"),
        ("gemini", "Pop stash@{0}.", variable, "@{"),
        ("gemini", "Run !{ls}.", variable, "!{"),
        ("cursor", "---\ndisallowed-tools: Bash\n---\nGo.", unenforced, "can still use `Bash`"),
        ("cursor", "---\nallowed-tools: Read\n---\nGo.", "ungranted-tools", "`Read`"),
        ("antigravity", manual, unenforced, "the model can still start"),
        ("agents", "Go.", "unsupported-kind", "left out"),
    ] {
        let sandbox = Sandbox::new();
        let found = warnings(place_for(&sandbox, target).write(SOURCE, source));
        assert_warns(&found, &[code, SOURCE, &format!("({target})"), "command `a`", words]);
    }
}

#[test]
fn backslashes_and_quotes_survive_in_a_toml_command() {
    let body = r#"Match \d+ in """ and ''' too."#;
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "gemini");
    place.write(SOURCE, body).run("build --strict").exits(0);
    assert_eq!(gemini_command(&place)[1].trim_end(), body);
}

#[test]
fn filling_in_arguments_never_makes_gemini_run_or_inline_them() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "gemini");
    place.write(SOURCE, "Review @$ARGUMENTS now!$ARGUMENTS").build();
    let [_, prompt] = gemini_command(&place);
    assert!(!prompt.contains("@{") && !prompt.contains("!{"), "{prompt}");
}

#[test]
fn a_command_never_takes_the_place_of_a_skill_of_the_same_name() {
    for target in ["claude", "codex", "copilot", "antigravity"] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, target);
        let found = warnings(place.write(SOURCE, "Command.").skill(".agent/skills/a", "Skill."));
        assert_warns(&found, &["unsupported-name", SOURCE]);
        let pages: Vec<_> = place.tree().into_keys().filter(|p| p.ends_with("SKILL.md")).collect();
        assert_eq!(pages.iter().map(|path| page(&place, path).1).collect::<Vec<_>>(), ["Skill."]);
    }
}

#[test]
fn two_commands_that_flatten_to_one_name_on_any_system_stop_the_build() {
    for target in ["cursor", "codex", "antigravity"] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, target);
        place.write(".agent/commands/A/b.md", "One.").write(".agent/commands/a-b.md", "Two.");
        place.refuses("build").says("name-clash").says("commands/A/b.md").says("commands/a-b.md");
    }
}

#[test]
fn a_bad_command_is_refused_at_its_line() {
    for (line, code) in [
        ("targets: [claud]", "invalid-value"),
        ("targets:", "invalid-value"),
        ("allowed-tools: {a: b}", "invalid-value"),
        ("cursor: yes", "invalid-value"),
        ("disallowedTools: Bash", "unknown-key"),
        ("target: [claude]", "unknown-key"),
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "claude");
        place.write(SOURCE, format!("---\ndescription: A.\n{line}\n---\nGo.\n")).refuses("build");
        let found = diagnostics(&place.run("build --format json"));
        assert_eq!(found, [format!("{code} {SOURCE}:3")], "{line}");
    }
}

#[test]
fn a_command_in_another_format_is_a_warning_but_a_readme_is_not() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude");
    for file in ["a.toml", "b.markdown", "README.md", "sub/.draft.md"] {
        place.write(&format!(".agent/commands/{file}"), "Go.");
    }
    assert_eq!(
        diagnostics(&place.run("build --format json")),
        ["ignored-file .agent/commands/a.toml", "ignored-file .agent/commands/b.markdown"]
    );
    assert!(!place.exists(".claude"));
}

#[test]
fn a_command_without_a_prompt_is_left_out_with_a_warning() {
    for source in ["", "---\ndescription: A.\n---\n\n"] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "claude");
        assert_warns(
            &warnings(place.write(SOURCE, source)),
            &["ignored-file", SOURCE, "no prompt"],
        );
        assert!(!place.exists(".claude"));
    }
}
