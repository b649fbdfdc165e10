//! `add`, `remove`, `refresh --latest` and `--source`.

use serde_json::json;

use super::{MANIFEST, plugin, skill};
use crate::support::{Sandbox, publish};

#[test]
fn add_pins_the_newest_release_and_remove_takes_it_all_back() {
    let sandbox = Sandbox::new();
    let source = plugin(&sandbox, "tools");
    for tag in ["v1.9.0", "v1.10.0", "v2.0.0-rc1"] {
        source.git(&["tag", tag]);
    }
    let place = sandbox.place("# Ours.\r\ntargets: [claude] # For now.\r\n");
    place.build();
    let before = place.tree();

    let run = place.run("add ../tools").exits(0);

    run.prints("added package:tools at v1.10.0")
        .prints("skills/plan")
        .prints("bytes at start")
        .says("hooks/start.sh");
    assert!(
        place.read(MANIFEST).starts_with("# Ours.\r\ntargets: [claude] # For now.\r\nextends:\r\n")
    );
    assert!(!place.read("CLAUDE.md").contains("Release notes."));
    assert_eq!(place.read(".agents/scripts/package-tools/LICENSE"), "The licence.");
    source.remove(".git");
    place.run_with("check --strict", &[("PATH", "")]).exits(0);

    place.run("remove tools").exits(0);
    assert!(place.tree() == before, "{:?}", place.read(MANIFEST));
}

#[test]
fn add_needs_no_manifest_and_follows_the_default_branch_without_a_tag() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, "tools");
    let place = sandbox.repository("place");

    let report =
        place.run("add ../tools --trust --only skills/plan mcp --format json").exits(0).json();

    let package = &report["places"][0]["package"];
    assert_eq!(
        (&package["ref"], &package["items"]),
        (&json!("main"), &json!(["skills/plan", "mcp/db"]))
    );
    place.run("check").exits(0);
}

#[test]
fn a_command_that_fails_changes_nothing() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, "tools");
    plugin(&sandbox, "other");
    let place = sandbox.place("targets: [claude]\n");
    place.run("add ../tools").exits(0);
    for (command, words) in [
        ("add ../tools", "already"),
        ("add ../other", "`prefix`"),
        ("add ../other --ref v9", "no tag or branch"),
        ("add ../other --subdir nowhere", "no folder"),
        ("add ../other --only skills/plna", "skills/plan"),
        ("add ../other --plugin a", "no marketplace"),
        ("add ../other --name A/b", "cannot be the name"),
        ("add ./missing", "cannot get"),
        ("remove tool", "`tools`"),
    ] {
        place.refuses(command).says(words);
    }
    place.run("add ../other --prefix x-").exits(0);
    assert!(place.read(".claude/skills/x-plan/SKILL.md").contains("Then x-ship."));
}

#[test]
fn a_marketplace_gives_local_and_git_entries_and_refuses_others_by_name() {
    let sandbox = Sandbox::new();
    let remote = plugin(&sandbox, "remote");
    let commit = remote.git(&["rev-parse", "HEAD"]);
    let market = sandbox.repository("market");
    let entries = json!([
        { "name": "pdf", "source": "./", "strict": false, "skills": ["./skills/pdf"] },
        { "name": "far", "source": { "source": "url", "url": remote.path, "sha": commit } },
        { "name": "packed", "source": { "source": "npm", "package": "a" } },
        { "name": "escape", "source": "../remote" },
    ]);
    market.write(".claude-plugin/marketplace.json", json!({ "plugins": entries }).to_string());
    market
        .write("skills/pdf/SKILL.md", skill("PDF.", "Go."))
        .write("skills/xls/SKILL.md", skill("XLS.", "Go."))
        .commit();
    let place = sandbox.place("targets: [claude]\n");

    place.refuses("add ../market").says("`pdf`, `far`");
    place.refuses("add ../market --plugin packed").says("`npm`");
    place.refuses("add ../market --plugin escape").says("outside");
    place.run("add ../market --plugin pdf").exits(0);
    place.run("add ../market --plugin far").exits(0).prints(&commit);

    assert!(
        place.exists(".claude/skills/pdf")
            && place.exists(".claude/skills/plan")
            && !place.exists(".claude/skills/xls")
    );
}

#[test]
fn latest_moves_each_tag_and_lists_first_what_is_newly_run_or_granted() {
    let sandbox = Sandbox::new();
    let source = plugin(&sandbox, "tools");
    source.git(&["tag", "v1"]);
    let place = sandbox.place("targets: [claude]\n");
    place.run("add ../tools --trust").exits(0);
    source
        .replace("skills/plan/SKILL.md", "Bash(ls *)", "Bash")
        .append("hooks/start.sh", "date\n")
        .commit();
    source.git(&["tag", "v2"]);
    place.run("refresh").exits(0).prints("up to date");
    place.run("status").exits(0).prints("--ref package:tools=v2");

    let run = place.run("refresh --latest").exits(0);

    let (first, _) = run.stdout.split_once("package:tools: v1").unwrap();
    assert!(first.contains("hooks/start.sh") && first.contains("SKILL.md  allows Bash\n"), "{run}");
    assert!(place.read(MANIFEST).contains("v2"));
}

#[test]
fn one_flag_tries_a_checkout_of_any_source() {
    let sandbox = Sandbox::new();
    let (org, tools) = (sandbox.repository("org"), plugin(&sandbox, "tools"));
    publish(&org, "Pinned.");
    let place = sandbox.place(&crate::support::pinned("main"));
    place.run("add ../tools").exits(0);
    org.write("rules.md", "Tried.");
    tools.append("commands/ship.md", "Tried.");

    for flag in ["--registry ../org", "--source org:acme=../org"] {
        place.run(&format!("build {flag}")).exits(0);
        assert!(place.read("CLAUDE.md").contains("Tried."));
    }
    place.run("build --source tools=../tools").exits(0);
    assert!(
        place.read(".claude/commands/ship.md").contains("Tried.")
            && place.read("CLAUDE.md").contains("Pinned.")
    );
    place.run("check").exits(1);
    place.refuses("build --source package:tool=../tools").says("package:tools");
}

#[test]
fn a_user_in_a_url_and_settings_under_include_if_work() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("org");
    publish(&org, "Reached.");
    let (place, home) = (sandbox.repository("place"), sandbox.folder("home"));
    let url = "https://acme@localhost/acme/_git/context";
    let slashed =
        |folder: &crate::support::Folder| folder.path.display().to_string().replace('\\', "/");
    home.write("work.inc", format!("[url \"{}\"]\ninsteadOf = {url}\n", slashed(&org)));
    home.append(
        ".gitconfig",
        &format!("[includeIf \"gitdir:{}/\"]\npath = work.inc\n", slashed(&place)),
    );

    place.write(MANIFEST, crate::support::pinned("main").replace("../org", url)).build();

    assert!(place.read("CLAUDE.md").contains("Reached."));
}
