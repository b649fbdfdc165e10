//! `refresh`: it moves pins, rebuilds, and shows what will now run on people's machines.

use serde_json::json;

use crate::support::{Folder, Sandbox, pinned, publish, saved};

const MANIFEST: &str = ".agent/manifest.yaml";

/// An org whose tag `v1` says "Old." and whose `v2` says "New.", and a place built from `v1`.
fn two_releases(sandbox: &Sandbox) -> (Folder<'_>, Folder<'_>) {
    let org = sandbox.repository("org");
    for (tag, text) in [("v1", "Old.\n"), ("v2", "New.\n")] {
        publish(&org, text);
        org.git(&["tag", tag]);
    }
    let place = sandbox.place(&pinned("v1"));
    place.build();
    (org, place)
}

/// A place built from a branch that has since changed a hook, swapped a server and kept another.
fn behind_on_commands(sandbox: &Sandbox) -> Folder<'_> {
    let org = sandbox.repository("org");
    org.write("hooks/guard.yaml", "event: PreToolUse\nmatcher: Bash\ncommand: guard --old\n");
    org.write("mcp/kept.yaml", "command: kept\n").write("mcp/gone.yaml", "command: gone\n");
    org.commit();
    let place = sandbox.place(&(pinned("main") + "targets: [claude]\n"));
    place.build();
    org.replace("hooks/guard.yaml", "--old", "--new").remove("mcp/gone.yaml");
    org.write("mcp/added.yaml", "command: npx\nargs: [added, --write]\n").commit();
    place
}

#[test]
fn a_branch_or_a_moved_tag_is_followed_and_the_diff_is_shown() {
    for reference in ["main", "v1"] {
        let sandbox = Sandbox::new();
        let org = sandbox.repository("org");
        let old = publish(&org, "Old.\n");
        org.git(&["tag", "v1"]);
        let place = sandbox.place(&pinned(reference));
        place.build();
        let new = publish(&org, "New.\n");
        org.git(&["tag", "--force", "v1"]);

        let run = place.run("refresh").exits(0);

        let moved = format!("org:acme: {reference} ({old:.12}) -> {reference} ({new:.12})\n");
        run.prints(&moved).prints("-Old.\n+New.\n").omits("people's machines");
        assert!(place.read("CLAUDE.md").ends_with("\nNew.\n"));
        assert!(place.read(".agent/build.lock").contains(&new));
        place.run("check").exits(0);
    }
}

#[test]
fn a_pin_that_is_current_touches_nothing() {
    let sandbox = Sandbox::new();
    let (_, place) = two_releases(&sandbox);
    let before = place.times();

    for command in ["refresh", "refresh --ref org:acme=v1"] {
        place.run(command).exits(0).prints("up to date");
        assert_eq!(place.times(), before);
    }
}

#[test]
fn every_changed_command_is_listed_before_the_diff() {
    let sandbox = Sandbox::new();

    let run = behind_on_commands(&sandbox).run("refresh").exits(0);

    let (before_the_diff, _) = run.stdout.split_once("--- a/").unwrap();
    let listed: Vec<_> = before_the_diff.lines().filter(|line| line.starts_with("  ")).collect();
    assert_eq!(
        listed,
        [
            "  - .claude/settings.json  hooks.PreToolUse[Bash]: guard --old",
            "  + .claude/settings.json  hooks.PreToolUse[Bash]: guard --new",
            "  + .mcp.json  mcpServers.added: npx added --write",
            "  - .mcp.json  mcpServers.gone: gone",
        ]
    );
}

#[test]
fn json_gives_the_old_and_the_new_value_of_each_command() {
    let sandbox = Sandbox::new();

    let report = behind_on_commands(&sandbox).run("refresh --format json").exits(0).json();

    let hook = |command| json!({ "type": "command", "command": command });
    let (settings, entry) = (".claude/settings.json", "hooks.PreToolUse[Bash]");
    let (gone, added) =
        (json!({ "command": "gone" }), json!({ "command": "npx", "args": ["added", "--write"] }));
    assert_eq!(
        report["places"][0]["commands"],
        json!([
            { "path": settings, "entry": entry, "old": hook("guard --old"), "new": null },
            { "path": settings, "entry": entry, "old": null, "new": hook("guard --new") },
            { "path": ".mcp.json", "entry": "mcpServers.added", "old": null, "new": added },
            { "path": ".mcp.json", "entry": "mcpServers.gone", "old": gone, "new": null },
        ])
    );
}

/// The scripts that `refresh` lists once the one behind an unchanged hook has changed.
fn listed_scripts(command: &str, chmod: &str) -> serde_json::Value {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.git(&["config", "core.fileMode", "false"]);
    org.write("hooks/guard.yaml", format!("event: Stop\ncommand: {command}\n"));
    org.skill("skills/a", "Body.").write("skills/a/files/guard.sh", "echo old\n");
    org.git(&["add", chmod, "skills/a/files/guard.sh"]);
    org.commit();
    let place = sandbox.place(&(pinned("main") + "targets: [claude]\n"));
    place.build();
    org.write("skills/a/files/guard.sh", "echo new\n").write("skills/a/body.md", "New.").commit();

    place.run("refresh --format json").exits(0).json()["places"][0]["scripts"].take()
}

#[test]
fn a_changed_executable_is_listed() {
    let script = ".claude/skills/a/guard.sh";

    assert_eq!(listed_scripts(script, "--chmod=+x"), json!([script]));
}

#[test]
fn a_changed_script_that_a_hook_hands_to_an_interpreter_is_listed() {
    let script = ".claude/skills/a/guard.sh";

    assert_eq!(listed_scripts(&format!("sh {script}"), "--chmod=-x"), json!([script]));
}

#[test]
fn a_new_ref_changes_nothing_else_in_the_manifest() {
    let sandbox = Sandbox::new();
    two_releases(&sandbox);
    let commented = format!("# We stay on v1.\n\n{}# The end\n", pinned("REF  # Not v1.1"));

    for layout in [
        &commented,
        &format!("\u{feff}{}", commented.replace('\n', "\r\n")),
        "extends: [org: acme] # é\nsources: {'org:acme': {ref: REF, repo: ../org}}",
    ] {
        let place = sandbox.place(&layout.replace("REF", "v1"));
        place.build();

        place.run("refresh --ref org:acme=v2").exits(0).prints("-Old.\n+New.\n");

        assert_eq!(place.read(MANIFEST), layout.replace("REF", "v2"));
        place.run("check").exits(0);
    }
}

#[test]
fn a_new_ref_that_looks_like_a_number_keeps_its_spelling() {
    let sandbox = Sandbox::new();
    let (org, place) = two_releases(&sandbox);
    org.git(&["tag", "1.10"]);

    place.run("refresh --ref org:acme=1.10").exits(0);

    assert!(place.read(".agent/build.lock").ends_with("\t../org\t1.10\n"));
    place.run("check").exits(0);
}

#[test]
fn a_new_ref_that_fails_changes_nothing() {
    let sandbox = Sandbox::new();
    let (org, place) = two_releases(&sandbox);
    org.write("mcp/broken.yaml", "comand: serve\n").commit();
    let before = place.tree();

    for (arguments, explanation) in [
        ("org:acme=v3", "no tag or branch `v3`"),
        ("org:acme=main", "mcp/broken.yaml"),
        ("org:acne=v2", "`org:acme`"),
        ("org:acme=-q", "`-q`"),
        ("v2", "--ref"),
        ("org:acme=v2 --registry ..", "registry"),
    ] {
        place.run(&format!("refresh --ref {arguments}")).exits(2).says(explanation);
        assert!(place.tree() == before, "`--ref {arguments}` changed the place");
    }
}

#[test]
fn a_hand_edit_holds_the_pin_back_until_it_is_forced() {
    let sandbox = Sandbox::new();
    let (_, place) = two_releases(&sandbox);
    let edited = place.append("CLAUDE.md", "Mine.\n").read("CLAUDE.md");

    place.refuses("refresh --ref org:acme=v2").says("error[edited]");
    place.run("refresh --ref org:acme=v2 --force").exits(0);

    assert_eq!(place.read(MANIFEST), pinned("v2"));
    assert_eq!(saved(&sandbox, "CLAUDE.md"), [edited]);
}

#[test]
fn an_unreachable_source_never_falls_back_on_the_cached_pin() {
    let sandbox = Sandbox::new();
    let (org, place) = two_releases(&sandbox);
    org.remove(".git");

    place.refuses("refresh").says("error[git]");
}

#[test]
fn nothing_is_staged_or_committed() {
    let sandbox = Sandbox::new();
    sandbox.repository("place");
    let (_, place) = two_releases(&sandbox);
    let head = place.commit();

    place.run("refresh --ref org:acme=v2").exits(0);

    assert_eq!(place.git(&["rev-parse", "HEAD"]), head);
    assert_eq!(
        place.try_git(&["status", "--porcelain"]).stdout,
        " M .agent/build.lock\n M .agent/manifest.yaml\n M CLAUDE.md\n M GEMINI.md\n"
    );
}

#[test]
fn all_moves_each_place_that_has_the_source_and_can_be_built() {
    let sandbox = Sandbox::new();
    two_releases(&sandbox);
    let root = sandbox.folder("monorepo");
    let manifest = |reference| pinned(reference).replace("../org", "../../org");
    let [edited, pinned, standalone] =
        ["edited", "pinned", "standalone"].map(|name| sandbox.folder(&format!("monorepo/{name}")));
    edited.write(MANIFEST, manifest("v1"));
    pinned.write(MANIFEST, manifest("v1"));
    standalone.write(MANIFEST, "");
    root.run("build --all").exits(0);
    edited.append("CLAUDE.md", "Mine.\n");
    let untouched = [edited.tree(), standalone.tree()];

    root.run("refresh --all --ref org:acme=v2").exits(2).says("edited/CLAUDE.md");

    assert_eq!(pinned.read(MANIFEST), manifest("v2"));
    assert!(pinned.read("CLAUDE.md").ends_with("\nNew.\n"));
    assert_eq!([edited.tree(), standalone.tree()], untouched);
}

#[test]
fn a_skill_that_gains_a_hook_in_its_front_matter_is_listed() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.skill("skills/a", "Body.").commit();
    let place = sandbox.place(&format!("{}targets: [claude]\n", pinned("main")));
    place.build();
    org.append("skills/a/skill.yaml", "hooks: {Stop: [{hooks: [{command: run}]}]}\n").commit();

    let report = place.run("refresh --format json").exits(0).json();

    assert_eq!(report["places"][0]["scripts"], json!([".claude/skills/a/SKILL.md"]));
}

#[test]
fn a_hook_that_is_a_file_of_its_own_is_listed_with_its_command() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    org.write("hooks/a.yaml", "event: PreToolUse\ncommand: guard --old\n");
    org.write("hooks/b.yaml", "event: Stop\ncommand: log --old {{engine}}\n").commit();
    let place = sandbox.place(&format!("{}targets: [copilot, opencode]\n", pinned("main")));
    place.build();
    org.replace("hooks/a.yaml", "old", "new").replace("hooks/b.yaml", "old", "new").commit();

    let listed = "  ~ .agents/guards/guards.json: guard --new\n  ~ .github/hooks/b.json: log --new copilot\n";
    place.run("refresh").exits(0).prints(listed);
}
