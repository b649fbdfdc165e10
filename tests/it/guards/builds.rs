//! What a build does for guards: scripts, `locked`, `guards: native` and values in engine blocks.

use serde_json::json;

use super::{ask, shell};
use crate::{
    support::{LAYERED, Node, Sandbox, hook_commands},
    targets::{assert_warns, place_for, warnings},
};

const RULES: &str = ".agent/permissions.yaml";

#[test]
fn an_orgs_scripts_are_delivered_whole_and_run_from_any_folder() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("a place");
    place
        .write(".agent/manifest.yaml", format!("{LAYERED}targets: [claude, codex]\n"))
        .write("../org/solutions/billing/a.md", "A.")
        .write("../org/hooks/guard.yaml", "event: PreToolUse\ncommand: '{{scripts}}/guard.sh'")
        .write("../org/scripts/guard.sh", "#!/bin/sh\ncat \"${0%/*}/lib/why\" >&2\nexit 2\n")
        .chmod("../org/scripts/guard.sh", 0o755)
        .write("../org/scripts/lib/why", "Because.")
        .write("deep/er/file", "")
        .build();

    assert!(matches!(place.tree()[".agents/scripts/org-acme/guard.sh"], Node::File(_, true)));
    ask(&place, "codex", "PreToolUse", &shell("ls")).exits(2).says("Because.");
    let mut claude = sandbox.folder("a place/deep/er").command("sh");
    claude.args(["-c", &hook_commands(&place)[0]]).env("CLAUDE_PROJECT_DIR", &place.path);
    assert_eq!(claude.output().unwrap().stderr, b"Because.");

    place.remove("../org/hooks").build();
    assert!(!place.exists(".agents"));
}

#[test]
fn a_locked_item_of_any_kind_cannot_be_replaced() {
    for (path, text) in [
        ("a.md", "---\nid: a\nLOCK\n---\nText."),
        ("skills/a/SKILL.md", "---\ndescription: A.\nLOCK\n---\nText."),
        ("commands/a.md", "---\ndescription: A.\nLOCK\n---\nText."),
        ("subagents/a.yaml", "description: A.\nprompt: Go.\nLOCK"),
        ("mcp/a.yaml", "command: a\nLOCK"),
        ("hooks/a.yaml", "event: Stop\ncommand: a\nLOCK"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place(LAYERED);
        place.write("../org/solutions/billing/b.md", "B.");
        place.write(&format!("../org/{path}"), text.replace("LOCK", "locked: true")).build();
        assert!(place.tree().values().all(
            |it| !matches!(it, Node::File(bytes, _) if bytes.windows(7).any(|it| it == b"locked:"))
        ));

        place.write(&format!(".agent/{path}"), text.replace("LOCK", ""));

        place.refuses("build").says("error[locked]").says(&format!(".agent/{path}"));
    }
}

#[test]
fn a_locked_item_cannot_be_left_out_by_a_higher_layer() {
    for (manifest, path, text) in [
        ("compose: {skills: {exclude: [a]}}", "b.md", "B."),
        ("compose: {context: [repo]}", "b.md", "B."),
        ("", "b.md", "---\nsupersedes: [rules]\n---\nB."),
        (
            "compose: {role: r}",
            "opencontext.yaml",
            "roles: {r: {include: ['*'], exclude: [skills.a]}}",
        ),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place(&format!("{LAYERED}{manifest}"));
        place
            .write("../org/solutions/billing/c.md", "C.")
            .write("../org/rules.md", "---\nlocked: true\n---\nRules.")
            .write("../org/skills/a/SKILL.md", "---\ndescription: A.\nlocked: true\n---\nGo.")
            .write(&format!(".agent/{path}"), text);
        place.refuses("build").says("error[locked]");
    }
}

#[test]
fn a_locked_item_may_be_withheld_by_its_own_layer() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(LAYERED);
    place.write("../org/solutions/billing/c.md", "C.");
    place.write("../org/a.md", "---\nlocked: true\nstatus: draft\n---\nDraft.").build();
    assert!(!place.read("CLAUDE.md").contains("Draft."));
}

#[test]
fn without_the_runner_an_unenforced_restriction_stops_the_build_until_it_is_accepted() {
    for (path, text) in [
        (RULES, "deny: [Bash(git tag *)]"),
        (".agent/hooks/a.yaml", "event: PreToolUse\ncommand: a"),
        (".agent/subagents/a.yaml", "description: A.\nprompt: Go.\ntools: [Read]"),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place("targets: [codex]\nguards: native\n");
        place.write(path, text).refuses("build").says("error[unenforced-restriction]");

        place.append(".agent/manifest.yaml", "allow_warnings: [unenforced-restriction]\n");

        place.run("build --strict").exits(0);
        assert!(!place.exists(".agents/guards"));
    }
}

#[test]
fn the_plain_target_says_once_that_it_enforces_nothing() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "agents");
    place.write(RULES, "deny: [Bash(rm *), WebFetch]\nask: [Edit]");
    let found = warnings(place.write(".agent/hooks/a.yaml", "event: PreToolUse\ncommand: a"));
    assert_warns(&found, &["unenforced-restriction", "no rule and no hook"]);
    assert_eq!(found.len(), 1, "{found:?}");
}

#[test]
fn a_value_that_would_void_the_settings_is_refused() {
    for (path, text, hint) in [
        (RULES, "claude: {defaultMode: acceptedits}", "acceptEdits"),
        (".agent/hooks/a.yaml", "event: Stop\ncommand: a\nclaude: {timeout: 10s}", "`timeout`"),
        (".agent/mcp/a.yaml", "command: a\ngemini: {trust: [x]}", "`trust`"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.place("").write(path, text).refuses("build").says("invalid-value").says(hint);
    }
}

#[test]
fn each_engine_gets_the_form_that_it_consults() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude, codex, copilot, cursor");
    place.write(RULES, "deny: [Write(./secrets/**)]\nallow: [Bash(touch *)]").build();

    assert_eq!(
        place.json(".claude/settings.json")["permissions"]["deny"],
        json!(["Edit(./secrets/**)"])
    );
    assert!(!place.exists(".codex/rules"));
    let copilot = place.json(".github/hooks/agent-ctx-PreToolUse.json");
    assert_eq!(
        copilot["hooks"]["PreToolUse"][0]["powershell"],
        "agent-ctx hook copilot PreToolUse"
    );
}
