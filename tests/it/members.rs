//! The members of a monorepo: one build, and a layer for each folder.

use serde_json::json;

use crate::support::{Folder, Sandbox, page};

fn monorepo<'a>(sandbox: &'a Sandbox, targets: &str) -> Folder<'a> {
    sandbox.repository("place");
    let place =
        sandbox.place(&format!("targets: [{targets}]\nmembers: ['packages/*', '!packages/old']\n"));
    place.write(".agent/root.md", "Root.\n").write("packages/api/.agent/api.md", "Api.\n");
    place.write("packages/old/.agent/a.md", "Old.\n").write("packages/plain/README.md", "");
    place
        .write("packages/own/.agent/manifest.yaml", "")
        .write("packages/own/.agent/a.md", "Own.\n");
    place
}

#[test]
fn a_member_gets_its_own_prose_and_the_root_an_index_where_one_is_needed() {
    let sandbox = Sandbox::new();
    let place = monorepo(&sandbox, "claude, codex");

    place.run("build --strict").exits(0);

    let own = place.read("packages/api/CLAUDE.md");
    assert!(own.ends_with("Api.\n") && !own.contains("Root."));
    assert!(place.read("AGENTS.md").contains("- `packages/api/AGENTS.md`"));
    assert!(!place.read("CLAUDE.md").contains("packages"));
    for other in ["old/CLAUDE.md", "plain/CLAUDE.md", "own/CLAUDE.md", "api/.agent/build.lock"] {
        assert!(!place.exists(&format!("packages/{other}")), "{other}");
    }
    sandbox.folder("place/packages/api").run("check").exits(0);
}

#[test]
fn a_warning_about_a_members_artifact_names_its_folder() {
    let sandbox = Sandbox::new();
    let report = monorepo(&sandbox, "claude, cursor").run("build --format json").json();
    let found = report["places"][0]["diagnostics"].as_array().unwrap();
    let twice = found.iter().filter(|it| it["code"] == "duplicated");
    let folders =
        twice.map(|it| it["location"]["file"].as_str().unwrap().rsplit_once('/').map(|it| it.0));
    assert_eq!(folders.collect::<Vec<_>>(), [None, Some("packages/api")], "{report}");
}

#[test]
fn a_members_artifacts_are_checked_protected_and_pruned() {
    let sandbox = Sandbox::new();
    let place = monorepo(&sandbox, "claude");
    place.write("packages/api/.agent/mcp/db.yaml", "command: db").build();

    place
        .append("packages/api/CLAUDE.md", "Mine.\n")
        .run("check")
        .exits(1)
        .prints("packages/api/CLAUDE.md");
    place.remove("packages/api/.agent").refuses("build").says("edited by hand");
    place.replace("packages/api/CLAUDE.md", "Mine.\n", "").build();

    assert!(!place.exists("packages/api"));
}

#[test]
fn an_engine_that_looks_no_higher_gets_the_places_guards_skills_and_servers() {
    let sandbox = Sandbox::new();
    let place = monorepo(&sandbox, "claude, gemini");
    place.skill(".agent/skills/a", "Shared.").skill(".agent/skills/b", "Shared.");
    place
        .skill("packages/api/.agent/skills/b", "Own.")
        .write(".agent/mcp/db.yaml", "command: ./db");
    place.write(
        ".agent/permissions.yaml",
        "deny: [Bash(rm *), Read(.env), Read(/config/keys)]\nallow: [Edit(src/**)]",
    );

    place.build();

    let claude = place.json("packages/api/.claude/settings.json");
    assert_eq!(claude["permissions"], json!({"deny": ["Bash(rm *)", "Read(.env)"]}));
    assert!(
        claude["hooks"]["PreToolUse"].is_array()
            && place.json(".claude/settings.json")["hooks"].is_null()
    );
    assert_eq!(
        place.json("packages/api/.gemini/settings.json")["mcpServers"]["db"]["cwd"],
        "../.."
    );
    assert_eq!(page(&place, "packages/api/.gemini/skills/a/SKILL.md").1, "Shared.");
    assert!(
        !place.exists("packages/api/.gemini/skills/b")
            && !place.exists("packages/api/.claude/skills/a")
    );

    place
        .replace(".agent/manifest.yaml", ", gemini]", "]\nguards: native")
        .refuses("build")
        .says("when it starts in a member");
}

#[cfg(unix)]
#[test]
fn a_members_rules_guard_its_files_from_anywhere_and_its_commands_from_inside() {
    let sandbox = Sandbox::new();
    let place = monorepo(&sandbox, "codex");
    place
        .write("packages/api/.agent/permissions.yaml", "deny: [Bash(make *), Read(./keys)]")
        .build();

    for (folder, command, code) in [
        ("", "cat packages/api/keys", 2),
        ("", "cat keys", 0),
        ("", "make all", 0),
        ("packages/api", "make all", 2),
        ("packages/plain", "make all", 0),
    ] {
        let call = json!({"cwd": place.path.join(folder), "tool_name": "Bash", "tool_input": {"command": command}});
        crate::guards::ask(&place, "codex", "PreToolUse", &call).exits(code);
    }
}

#[test]
fn a_member_cannot_replace_what_is_locked_or_escape_the_roles() {
    let sandbox = Sandbox::new();
    let place = monorepo(&sandbox, "claude");
    place
        .write(".agent/mcp/db.yaml", "command: db\nlocked: true")
        .write("packages/api/.agent/mcp/db.yaml", "command: x");
    place.refuses("build").says("error[locked]");

    place
        .remove("packages/api/.agent/mcp")
        .append(".agent/manifest.yaml", "compose: {role: dev}\n");
    place
        .write(".agent/opencontext.yaml", "roles: {dev: {include: ['*'], exclude: [api]}}")
        .build();

    assert!(!place.exists("packages/api/CLAUDE.md"));
    assert!(!place.run("route packages/api/a.rs").exits(0).stdout.contains("Api."));
}

#[test]
fn route_explain_lint_and_the_budget_know_members() {
    let sandbox = Sandbox::new();
    let place = monorepo(&sandbox, "claude");
    place.write("packages/api/src/a.rs", "").write("packages/web/.agent/api.md", "Web.\n");
    place
        .write(
            "packages/api/.agent/db.md",
            "---\npaths: [src/**]\n---\nSee `src/a.rs` and `src/gone.rs`.\n",
        )
        .build();

    let routed = place.run("route packages/api/src/a.rs").exits(0).prints("Api.").prints("gone.rs");
    assert!(
        !routed.stdout.contains("Web.") && !place.run("route src/a.rs").stdout.contains("gone.rs")
    );
    place.run("explain packages/api").exits(0).prints("packages/api/CLAUDE.md");
    place.run("explain packages/web/CLAUDE.md:6").exits(0).prints("packages/web/.agent/api.md:1");
    place.run("lint").prints("there is no `src/gone.rs`").prints("0 errors, 1 warning");

    place.append(".agent/manifest.yaml", "budget: {bytes: 1000, overflow: store}\n");
    place.write("packages/web/.agent/long.md", "Words and words.\n".repeat(100)).build();
    assert!(
        place.read("packages/web/CLAUDE.md").len() <= 1000
            && place.exists("packages/web/.agents/context")
    );
}

#[test]
fn a_staged_build_takes_the_members_along() {
    let sandbox = Sandbox::new();
    let place = monorepo(&sandbox, "claude");
    place.write(".agent/permissions.yaml", "deny: [WebFetch]").git(&["add", "-A"]);

    place.run("build --stage").exits(0);

    assert_eq!(place.git(&["ls-files", "--others", "--modified"]), "");
    place.commit();
    place
        .write("packages/api/.agent/api.md", "Unstaged.\n")
        .run("build --stage")
        .exits(0)
        .says("not-staged");
}

#[test]
fn a_glob_that_would_walk_the_repository_or_leave_it_is_refused() {
    for glob in ["**", "a/**/b", "../a", "/a", "."] {
        Sandbox::new()
            .place(&format!("members: ['{glob}']"))
            .refuses("build")
            .says("names no member");
    }
    Sandbox::new().place("members: [pakages/*]").build().says("no folder matches");
}
