//! What a translated hook gets, what becomes of its answer, and input that cannot be read.

use serde_json::{Value, json};

use super::{ask, launch, shell};
use crate::{
    support::{Folder, Sandbox},
    targets::place_for,
};

fn with_hook<'a>(sandbox: &'a Sandbox, hook: &str) -> Folder<'a> {
    let place = place_for(sandbox, "gemini, codex, copilot, opencode");
    place.write(".agent/hooks/a.yaml", hook).build();
    place
}

#[test]
fn a_hook_gets_the_input_of_claude_code_and_the_engines_own() {
    let sandbox = Sandbox::new();
    let place = with_hook(&sandbox, "event: PreToolUse\nmatcher: Edit\ncommand: cat >seen.json");
    let own = json!({ "tool_name": "Edit", "tool_input": { "path": "a.rs", "old_str": "a", "new_str": "b" } });

    ask(&place, "copilot", "PreToolUse", &own).exits(0);

    let (seen, file) = (place.json("seen.json"), place.path.join("a.rs"));
    assert_eq!(
        seen["tool_input"],
        json!({ "file_path": file, "old_string": "a", "new_string": "b" })
    );
    assert_eq!((&seen["hook_event_name"], &seen["engine_input"]), (&json!("PreToolUse"), &own));
}

#[test]
fn a_patch_is_one_call_for_each_file() {
    let sandbox = Sandbox::new();
    let place =
        with_hook(&sandbox, "event: PreToolUse\nmatcher: Edit|Write\ncommand: cat >call-$$");
    let patch = "*** Begin Patch\n*** Add File: a\n+x\n*** Delete File: b\n*** End Patch";

    let input = json!({ "tool_name": "apply_patch", "tool_input": { "command": patch } });
    ask(&place, "codex", "PreToolUse", &input).exits(0);

    let calls = place.tree().into_keys().filter(|path| path.starts_with("call-"));
    let mut tools: Vec<_> = calls.map(|path| place.json(&path)["tool_name"].to_string()).collect();
    tools.sort();
    assert_eq!(tools, ["\"Edit\"", "\"Write\""]);
}

#[test]
fn context_arrives_in_each_engines_form() {
    let sandbox = Sandbox::new();
    let place = with_hook(&sandbox, "event: SessionStart\nmatcher: startup\ncommand: echo Hello");
    for (engine, source, at) in [
        ("copilot", "new", "/additionalContext"),
        ("gemini", "startup", "/hookSpecificOutput/additionalContext"),
    ] {
        let printed = ask(&place, engine, "SessionStart", &json!({ "source": source })).json();
        assert_eq!(printed.pointer(at), Some(&Value::from("Hello")), "{engine}");
    }
    assert_eq!(ask(&place, "codex", "SessionStart", &json!({ "source": "resume" })).stdout, "");
}

#[test]
fn without_the_binary_a_hook_that_guards_nothing_runs_untranslated() {
    let sandbox = Sandbox::new();
    let place = with_hook(&sandbox, "event: SessionStart\ncommand: echo \"it's {{root}}\"");
    launch(&place, "codex", "SessionStart", "{}", Some("/usr/bin:/bin"))
        .exits(0)
        .prints("it's <sandbox>");
}

#[test]
fn input_that_cannot_be_read_blocks_the_call_with_the_reason() {
    let sandbox = Sandbox::new();
    let place = with_hook(&sandbox, "event: PreToolUse\ncommand: 'true'");
    let nested = shell(&format!("{}a{}", "echo $(".repeat(99), ")".repeat(99))).to_string();
    for (input, reason) in [
        ("", "not JSON"),
        ("[]", "not an object"),
        ("{}", "names no tool"),
        (r#"{"tool_name": "Bash", "tool_input": {"command": 1}}"#, "has no `command`"),
        (r#"{"tool_name": "apply_patch", "tool_input": {"command": "x"}}"#, "names no file"),
        (&nested, "32 levels"),
    ] {
        launch(&place, "codex", "PreToolUse", input, None).exits(2).says(reason);
    }
    place.write(".agents/guards/guards.json", "<<<<<<< ours");
    ask(&place, "codex", "PreToolUse", &shell("ls")).exits(2).says("agent-ctx build");
}

#[test]
fn an_ask_blocks_where_the_engine_cannot_ask_and_says_who_must_do_it() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "codex");
    place.write(".agent/permissions.yaml", "ask: [Bash(git push *)]").build();
    ask(&place, "codex", "PreToolUse", &shell("A=1 git push")).exits(2).says("a person must do it");
}

#[test]
fn a_place_inside_another_has_the_guards_of_both() {
    let sandbox = Sandbox::new();
    let outer = place_for(&sandbox, "codex");
    outer.write(".agent/permissions.yaml", "deny: [Read(.env)]").build();
    let inner = sandbox.folder("place/inner");
    inner.write(".agent/manifest.yaml", "targets: [codex]");
    inner.write(".agent/permissions.yaml", "deny: [Bash(rm *)]").build();
    for (command, code) in [("cat ../.env", 2), ("rm a", 2), ("cat a", 0)] {
        let mut call = shell(command);
        call["cwd"] = json!(inner.path);
        ask(&inner, "codex", "PreToolUse", &call).exits(code);
    }
}

#[test]
fn a_path_rule_tells_files_from_other_words() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "codex");
    place
        .write(".agent/permissions.yaml", "deny: [Read(/build), Read(.env), Edit(gen/**)]")
        .build();
    for command in ["cargo build", "rg -g a build src", "grep -r x . --exclude=.env", "cp gen/a b"]
    {
        ask(&place, "codex", "PreToolUse", &shell(command)).exits(0);
    }
    for command in [
        "cat build",
        "grep --regexp=x .env",
        "find build -exec cat {} +",
        "git show HEAD:.env",
        "curl -F f=@.env localhost",
        "python3 x.py .env",
        "cp -t gen a",
    ] {
        ask(&place, "codex", "PreToolUse", &shell(command)).exits(2);
    }
}

#[test]
fn a_subagent_that_may_read_may_use_the_shell_to_look_and_no_more() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "codex");
    place
        .write(".agent/subagents/a.yaml", "description: A.\nprompt: Go.\ntools: [Read, Grep]")
        .build();
    for (command, code) in [
        ("rg --files | sort | head", 0),
        ("sed -n '/a/,/b/p' f; rg --pretty a", 0),
        ("sort -o a b", 2),
        ("sed -n '/a/w out' f", 2),
        ("rg --pre=sh a", 2),
    ] {
        let mut call = shell(command);
        call["agent_type"] = "a".into();
        ask(&place, "codex", "PreToolUse", &call).exits(code);
    }
}
