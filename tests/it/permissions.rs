//! `permissions.yaml`: layers add up, and each engine enforces a restriction or says that it cannot.

use serde_json::{Value, json};

use crate::{
    support::{Folder, LAYERED, Sandbox, diagnostics, page},
    targets::{assert_warns, place_for, warnings},
};

const SOURCE: &str = ".agent/permissions.yaml";
const NATIVE: &str = "guards: native\nallow_warnings: [unenforced-restriction]\n";
const UNENFORCED: &str = "unenforced-restriction";

/// opencode's rules for the shell, in the order of the file.
fn shell_rules(place: &Folder) -> Vec<String> {
    let config = place.json("opencode.json");
    let rules = config["permission"]["bash"].as_object().unwrap();
    rules.iter().map(|(key, verdict)| format!("{key}={}", verdict.as_str().unwrap())).collect()
}

#[test]
fn layers_add_up_and_a_lower_layers_deny_beats_a_higher_layers_allow() {
    let sandbox = Sandbox::new();
    let place = sandbox.place(&format!("{LAYERED}targets: [claude]\n"));
    place
        .write(
            "../org/permissions.yaml",
            "deny: [WebFetch, Bash(rm *), mcp__db__drop_*]\nallow: [Read]",
        )
        .write("../org/solutions/billing/permissions.yaml", "ask: [Edit, WebFetch]\nallow: [Read]")
        .write(
            SOURCE,
            "allow: [WebFetch, Edit, Bash(rm -r *), Bash(ls), mcp__db__drop_all, mcp__db]",
        )
        .run("build --strict")
        .exits(0);
    assert_eq!(
        place.json(".claude/settings.json")["permissions"],
        json!({
            "allow": ["Read", "Bash(ls)", "mcp__db"],
            "ask": ["Edit"],
            "deny": ["WebFetch", "Bash(rm *)", "mcp__db__drop_*"],
        })
    );
}

#[test]
fn a_denied_command_is_also_in_the_settings_of_each_engine_that_has_such_rules() {
    for (target, file, rule) in [
        ("claude", ".claude/settings.json", "Bash(mkdir *)"),
        ("codex", ".codex/rules/agent-ctx.rules", r#"["mkdir"], decision="forbidden""#),
        ("opencode", "opencode.json", r#""mkdir *": "deny""#),
        ("cursor", ".cursor/cli.json", "Shell(mkdir)"),
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, target);
        let found = warnings(place.write(SOURCE, "deny: [Bash(mkdir *)]"));
        assert!(found.is_empty() && place.read(file).contains(rule), "{target}: {found:?}");
    }
}

#[test]
fn cursor_gets_the_rules_that_it_can_express_and_no_allowance_that_outlives_its_limit() {
    for (source, expected, ungranted) in [
        (
            "deny: [Read(./.env), Edit(/src/**), Read(//etc/**)]",
            json!({"deny": ["Read(.env)", "Write(src/**)", "Read(/etc/**)"]}),
            0,
        ),
        (
            "deny: [mcp__db, 'WebFetch(domain:a.test)']",
            json!({"deny": ["Mcp(db:*)", "WebFetch(a.test)"]}),
            0,
        ),
        ("deny: [Read(~/.ssh/**)]", Value::Null, 0),
        (
            "allow: [Bash(git *), Bash(ls *)]\ndeny: [Bash(git push *)]",
            json!({"allow": ["Shell(ls)"]}),
            1,
        ),
        ("allow: [Edit]\nask: [Write]", Value::Null, 1),
        ("allow: [Bash(ls), mcp__db__query(select)]", Value::Null, 2),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.place(&format!("targets: [cursor]\n{NATIVE}"));
        let found = warnings(place.write(SOURCE, source));
        let file = ".cursor/cli.json";
        let written = place.exists(file).then(|| place.json(file)["permissions"].take());
        let written = written.map(|mut lists| {
            assert!(lists["allow"].is_array(), "Cursor needs the key even when it is empty");
            lists.as_object_mut().unwrap().retain(|_, list| *list != json!([]));
            lists
        });
        assert_eq!((written.unwrap_or_default(), found.len()), (expected, ungranted), "{source}");
    }
}

#[test]
fn opencode_gets_the_strictest_rule_last_whatever_the_builds_before() {
    let all = "deny: [Bash(git push -f *)]\nask: [Bash(git push *)]\nallow: [Bash]";
    for own in [None, Some(r#"{"theme": "dark"}"#)] {
        for earlier in [
            "",
            "deny: [Bash(git push -f *)]",
            "allow: [Bash]\ndeny: [Bash(git push *)]",
            "allow: [Bash(git push -f *)]\nask: [Bash(git push *)]",
            "allow: [Bash(git push -f *)]",
            "deny: [Bash]",
        ] {
            let sandbox = Sandbox::new();
            let place = place_for(&sandbox, "opencode");
            own.map(|own| place.write("opencode.json", own));
            place.write(SOURCE, earlier).build();
            place.write(SOURCE, all).run("build --strict").exits(0);
            assert_eq!(
                shell_rules(&place),
                ["*=allow", "git push *=ask", "git push -f *=deny"],
                "{earlier}"
            );
        }
    }
}

#[test]
fn opencode_rules_go_around_a_persons_own_and_weaken_neither() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "opencode");
    let own = r#"{"permission": {"bash": {"*": "ask", "rm x": "allow", "git gc": "deny"}}}"#;
    place.write("opencode.json", own).write(SOURCE, "allow: [Bash(git *)]\ndeny: [Bash(rm *)]");
    place.run("build --strict").exits(0);
    assert_eq!(
        shell_rules(&place),
        ["*=ask", "rm x=allow", "git *=allow", "git gc=deny", "rm *=deny"]
    );
    place.remove(SOURCE).build();
    assert_eq!(shell_rules(&place), ["*=ask", "rm x=allow", "git gc=deny"]);
}

#[test]
fn a_persons_short_form_for_a_whole_tool_is_refused_with_its_long_form() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "opencode");
    place.write("opencode.json", r#"{"permission": {"bash": "ask"}}"#);
    place.write(SOURCE, "deny: [Bash(rm *)]").refuses("build").says(r#"`{"*": "ask"}`"#);
}

#[test]
fn a_later_rule_of_a_person_that_overrules_a_deny_is_a_warning() {
    for (permission, is_overruled) in [
        (r#"{"bash": {"rm *": "deny", "*": "allow"}}"#, true),
        (r#"{"bash": {"rm *": "deny", "r? x": "ask"}}"#, true),
        (r#"{"bash": {"rm *": "deny"}, "*": "allow"}"#, true),
        (r#"{"bash": {"rm *": "deny", "ls *": "allow"}, "edit": "allow"}"#, false),
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "opencode");
        place.write(SOURCE, "deny: [Bash(rm *)]").build();
        let found =
            warnings(place.write("opencode.json", format!(r#"{{"permission": {permission}}}"#)));
        assert_eq!(
            found.iter().any(|found| found.starts_with(UNENFORCED)),
            is_overruled,
            "{permission}"
        );
    }
}

#[test]
fn a_denied_glob_also_covers_the_top_of_its_folder_in_opencode() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "opencode");
    place.write(SOURCE, "deny: [Read(src/**/*.key)]").build();
    let config = place.json("opencode.json");
    let mut patterns = config["permission"]["read"].as_object().unwrap().keys();
    assert!(patterns.any(|pattern| pattern.matches('/').count() < 2), "{config}");
}

#[cfg(unix)]
#[test]
fn a_subagents_tools_do_not_overrule_a_deny_in_opencode() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "opencode");
    place.write(SOURCE, "deny: [mcp__db__drop]");
    place.write(".agent/subagents/a.yaml", "description: A.\nprompt: Go.\ntools: [mcp__db__drop]");

    place.build();

    let call = json!({ "tool_name": "db_drop", "tool_input": {} });
    crate::guards::ask(&place, "opencode", "PreToolUse", &call).exits(2).says("mcp__db__drop");
}

#[test]
fn a_subagent_is_never_granted_a_disallowed_tool_under_another_name() {
    for (tool, denied) in [
        ("Task", "Agent"),
        ("MultiEdit", "Edit"),
        ("mcp__db__drop_all", "mcp__db__drop_*"),
        ("mcp__db__drop", "mcp__*"),
        ("Bash", "Bash(rm *)"),
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "gemini, antigravity");
        let lists = format!("tools: [Grep, {tool}]\ndisallowed-tools: [{denied}]");
        place
            .write(".agent/subagents/a.yaml", format!("description: A.\nprompt: Go.\n{lists}"))
            .build();
        for path in [".gemini/agents/a.md", ".agents/agents/a.md"] {
            assert_eq!(page(&place, path).0["tools"], json!(["grep_search"]), "{tool} in {path}");
        }
    }
}

#[test]
fn a_disallowed_tool_that_cannot_be_withheld_exactly_is_a_warning() {
    for (target, denied, code) in [
        ("antigravity", "Bash(rm *)", "unsupported-tool"),
        ("antigravity", "mcp__db", UNENFORCED),
        ("cursor", "WebFetch", UNENFORCED),
    ] {
        let sandbox = Sandbox::new();
        let source = format!("description: A.\nprompt: Go.\ndisallowed-tools: [{denied}]");
        let found = warnings(place_for(&sandbox, target).write(".agent/subagents/a.yaml", source));
        assert_warns(&found, &[code, "subagent `a`"]);
    }
}

#[test]
fn a_rule_that_would_match_nothing_is_refused_at_its_line() {
    for (line, code) in [
        ("  - git push", "invalid-value"),
        ("  - bash(rm *)", "invalid-value"),
        ("  - Webfetch", "invalid-value"),
        ("  - Bash(rm *", "invalid-value"),
        ("  - Bash (rm *)", "invalid-value"),
        ("  - Bash(rm *), Read(./.env)", "invalid-value"),
        ("  - {Bash: rm}", "invalid-value"),
        ("denied: [Bash]", "unknown-key"),
    ] {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, "claude");
        place.write(SOURCE, format!("deny:\n  - Read\n{line}\n")).refuses("build");
        let found = diagnostics(&place.run("build --format json"));
        assert_eq!(found, [format!("{code} {SOURCE}:3")], "{line}");
    }
}
