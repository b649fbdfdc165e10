//! What a build owns in a place, and how it keeps its hands off everything else.

mod kept;
mod lost_lock;
mod originals;

use std::thread;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Folder, Sandbox, hook_commands, saved};

const LOCK: &str = ".agent/build.lock";
const SETTINGS: &str = ".claude/settings.json";
const SKILL: &str = ".claude/skills/a/SKILL.md";
const HOOK: &str = ".agent/hooks/guard.yaml";

/// An unbuilt place with a document, a skill, a server and a hook.
fn furnished(sandbox: &Sandbox) -> Folder<'_> {
    let place = sandbox.place("");
    place.write(".agent/rules.md", "Rule.\n").write(".agent/mcp/docs.yaml", "command: serve\n");
    place.skill(".agent/skills/a", "Body.\n").write(".agent/skills/a/files/ref/x.md", "X\n");
    // The manifest keeps the hook an entry of each engine's own settings.
    place.write(
        ".agent/manifest.yaml",
        "guards: native\nallow_warnings: [unenforced-restriction]\n",
    );
    place.write(HOOK, "event: PreToolUse\nmatcher: Bash\ncommand: guard\n");
    place
}

fn built(sandbox: &Sandbox) -> Folder<'_> {
    let place = furnished(sandbox);
    place.build();
    place
}

/// Every file and folder of `place` that starts with `prefix`, less that prefix.
fn below(place: &Folder<'_>, prefix: &str) -> Vec<String> {
    place.tree().keys().filter_map(|path| Some(path.strip_prefix(prefix)?.to_owned())).collect()
}

/// Settings with one `PreToolUse` group for each matcher and command.
fn settings_with(hooks: &[(&str, &str)]) -> String {
    let group = |(matcher, command): &(&str, &str)| {
        let hook = json!({ "type": "command", "command": command });
        json!({ "matcher": matcher, "hooks": [hook] })
    };
    json!({ "hooks": { "PreToolUse": hooks.iter().map(group).collect::<Value>() } }).to_string()
}

#[test]
fn a_repeat_build_touches_nothing() {
    let sandbox = Sandbox::new();
    let place = furnished(&sandbox);
    place.write(SETTINGS, settings_with(&[("Bash", "mine")])).build();
    let before = place.times();

    assert_eq!(place.build().stdout, "up to date\n");

    assert_eq!(place.times(), before);
}

#[test]
fn a_difference_in_the_tools_version_alone_is_no_difference() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    place.replace("CLAUDE.md", concat!("agent-ctx ", env!("CARGO_PKG_VERSION")), "agent-ctx 0.0.1");
    let before = place.times();

    place.run("check").exits(0);
    place.build();
    assert_eq!(place.times(), before);

    place.write(".agent/rules.md", "Changed.\n").build();
    assert_eq!(place.read("CLAUDE.md"), place.read("GEMINI.md"));
}

#[test]
fn parallel_builds_of_one_place_take_turns() {
    let (sandbox, alone) = (Sandbox::new(), Sandbox::new());
    let place = furnished(&sandbox);

    let runs = thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| place.build())).map(|build| build.join().unwrap())
    });

    assert_eq!(runs.iter().filter(|run| run.stdout != "up to date\n").count(), 1);
    assert_eq!(place.tree(), built(&alone).tree());
}

#[test]
fn what_already_equals_the_output_is_adopted() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    let before = place.tree();

    place.remove(LOCK).refuses("build").says("error[lost-lock]");
    let run = place.run("build --force").exits(0).omits("note[saved]");

    assert_eq!(run.stdout, "created  .agent/build.lock\nbuilt: 1 created\n");
    assert_eq!(place.tree(), before);
}

#[test]
fn what_a_person_wrote_in_the_way_is_replaced_only_by_force_and_then_saved() {
    for (path, text, advice) in [
        ("CLAUDE.md", "By hand.\n", "agent-ctx import"),
        (SKILL, "By hand.\n", ".agent/skills/a"),
        (".claude/skills", "A file, where a folder goes.\n", "move it away"),
        (".mcp.json", r#"{"mcpServers": {"docs": {"command": "mine"}}}"#, ".agent/mcp/docs.yaml"),
    ] {
        let sandbox = Sandbox::new();
        let place = furnished(&sandbox);

        place.write(path, text).refuses("build").says("error[in-the-way]").says(path).says(advice);
        place.run("build --force").exits(0).says("note[saved]");

        assert_eq!(saved(&sandbox, path), [text]);
        place.run("check").exits(0);
    }
}

#[test]
fn an_edited_artifact_is_restored_only_by_force_and_then_saved() {
    for (path, old, source) in [
        ("CLAUDE.md", "Rule.", ".agent/rules.md"),
        (SKILL, "Body.", ".agent/skills/a/body.md"),
        (".claude/skills/a/ref/x.md", "X", ".agent/skills/a/files/ref/x.md"),
        (".mcp.json", "serve", ".agent/mcp/docs.yaml"),
    ] {
        let sandbox = Sandbox::new();
        let place = built(&sandbox);
        let fresh = place.tree();
        let edited = place.replace(path, old, "My edit").read(path);

        let shown = if path == ".mcp.json" { r#"-      "command": "***""# } else { "My edit" };
        place.refuses("build").says("error[edited]").says(source).says(shown);
        place.run("build --force").exits(0);

        assert_eq!(saved(&sandbox, path), [edited]);
        assert_eq!(place.tree(), fresh);
    }
}

#[test]
fn an_edited_artifact_is_not_pruned_when_its_source_goes() {
    for (path, old, source) in
        [(SKILL, "Body.", ".agent/skills"), (".mcp.json", "serve", ".agent/mcp")]
    {
        let sandbox = Sandbox::new();
        let place = built(&sandbox);
        let edited = place.replace(path, old, "My edit").remove(source).read(path);

        place.refuses("build").says("error[edited]").says("its source is gone");
        place.run("build --force").exits(0);

        assert!(!place.exists(path));
        assert_eq!(saved(&sandbox, path), [edited]);
    }
}

#[test]
fn a_saved_copy_never_replaces_an_earlier_one() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    for text in ["First.", "Second."] {
        place.write("CLAUDE.md", text).run("build --force").exits(0);
    }

    assert_eq!(saved(&sandbox, "CLAUDE.md"), ["First.", "Second."]);
}

#[test]
fn force_replaces_nothing_that_it_cannot_save() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    sandbox.folder("").write("state", "A file, where the folder goes.");

    place.append("CLAUDE.md", "Mine.\n").refuses("build --force").says("--state-dir");
}

#[test]
fn entries_come_and_go_without_a_trace_in_a_persons_settings() {
    let path = ".gemini/settings.json";
    let commented = "// Ours.\n{\n\t\"theme\": \"d\\u0061rk\", // Why.\n\t/* Local. */\n\
                     \t\"mcpServers\": {\n\t\t\"mine\": {\"command\": \"x\"}\n\t}\n}\n";
    for text in [commented, &commented.replace('\n', "\r\n"), &format!("\u{feff}{commented}")] {
        let sandbox = Sandbox::new();
        let place = furnished(&sandbox);

        place.write(path, text).build();

        let merged = place.read(path);
        assert!(merged.contains("\t\"docs\"") && merged.contains("\"guard\""), "{merged}");
        assert_eq!(merged.replace("\r\n", "").contains('\n'), !text.contains('\r'), "{merged:?}");
        place.remove(".agent/mcp").remove(HOOK).build();
        assert_eq!(place.read(path), text);
    }
}

#[test]
fn entries_are_compared_by_value_and_not_by_layout() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    let reordered = r#"{"hooks":{"PreToolUse":[
        {"hooks":[{"command":"guard","type":"command"}],"matcher":"Bash"}]}}"#;

    place.write(SETTINGS, reordered).build();

    assert_eq!(place.read(SETTINGS), reordered);
}

#[cfg(unix)]
#[test]
fn private_settings_stay_private() {
    use std::os::unix::fs::MetadataExt;
    let sandbox = Sandbox::new();
    let place = furnished(&sandbox);

    place.write(SETTINGS, r#"{"model": "opus"}"#).chmod(SETTINGS, 0o600).build();

    assert_eq!(hook_commands(&place), ["guard"]);
    assert_eq!(place.path.join(SETTINGS).metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn a_persons_hook_at_the_same_event_and_matcher_outlives_ours() {
    let sandbox = Sandbox::new();
    let place = furnished(&sandbox);

    place.write(SETTINGS, settings_with(&[("Bash", "mine")])).build();
    assert_eq!(hook_commands(&place), ["guard", "mine"]);
    place.replace(HOOK, "guard", "guard --new").build();
    assert_eq!(hook_commands(&place), ["guard --new", "mine"]);
    place.remove(HOOK).build();
    assert_eq!(hook_commands(&place), ["mine"]);
}

#[test]
fn a_lost_hook_counts_as_edited_only_if_another_stands_at_its_matcher() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    place.write(SETTINGS, settings_with(&[("Edit", "mine")])).build();
    assert_eq!(hook_commands(&place), ["guard", "mine"]);

    place.write(SETTINGS, settings_with(&[("Bash", "mine")]));
    place.refuses("build").says("error[edited]").says(HOOK);
    place.run("build --force").exits(0);
    assert_eq!(hook_commands(&place), ["guard", "mine"]);
}

#[test]
fn pruning_takes_emptied_folders_and_leaves_a_persons_files() {
    let sandbox = Sandbox::new();
    let place = furnished(&sandbox);
    place.write(".agent/skills/a/files/deep/er/y.md", "Y\n").build();
    place.write(".claude/skills/a/ref/mine.md", "").write(".claude/skills/mine/SKILL.md", "");

    place.remove(".agent/skills").build();

    let kept = ["a", "a/ref", "a/ref/mine.md", "mine", "mine/SKILL.md"];
    assert_eq!(below(&place, ".claude/skills/"), kept);
    assert!(!place.exists(".agents") && !place.exists(".gemini/commands"));
}

#[test]
fn a_dropped_target_leaves_the_tree_of_a_place_that_never_had_it() {
    for manifest in ["targets: [claude]\n", "targets: [gemini]\n"] {
        let (sandbox, other) = (Sandbox::new(), Sandbox::new());
        let (place, never) = (built(&sandbox), furnished(&other));

        place.write(".agent/manifest.yaml", manifest).build();
        never.write(".agent/manifest.yaml", manifest).build();

        assert_eq!(place.tree(), never.tree());
    }
}

#[test]
fn an_asset_can_swap_between_file_and_folder_or_change_its_letter_case() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    for (asset, expected) in [
        ("ref", &["ref"][..]),
        ("ref/x.md", &["ref", "ref/x.md"]),
        ("ref/X.md", &["ref", "ref/X.md"]),
        ("Ref/X.md", &["Ref", "Ref/X.md"]),
    ] {
        place.remove(".agent/skills/a/files");
        place.write(&format!(".agent/skills/a/files/{asset}"), "X\n").build();

        let mut assets = below(&place, ".claude/skills/a/");
        assets.retain(|path| path != "SKILL.md");
        assert_eq!(assets, expected);
        place.run("check").exits(0);
    }
}

#[test]
fn not_even_force_replaces_a_folder_that_holds_a_persons_file() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    place.write(".claude/skills/a/ref/mine.md", "Mine.\n");

    place.remove(".agent/skills/a/files/ref").write(".agent/skills/a/files/ref", "A file.\n");

    place.refuses("build --force").says("error[in-the-way]").says(".claude/skills/a/ref");
}

#[cfg(unix)]
#[test]
fn force_replaces_a_link_and_leaves_its_target_alone() {
    for (path, target) in [
        ("CLAUDE.md", "../outside/file"),
        ("CLAUDE.md", "../outside/absent"),
        (".claude", "../outside"),
        (".claude/skills/a", "../../../outside"),
    ] {
        let (sandbox, other) = (Sandbox::new(), Sandbox::new());
        let (place, outside) = (furnished(&sandbox), sandbox.folder("outside"));
        let before = outside.write("file", "Outside.\n").tree();

        place.link(path, target).refuses("build").says("error[in-the-way]").says("symbolic link");
        place.run("build --force").exits(0);

        assert_eq!(place.tree(), built(&other).tree());
        assert_eq!(outside.tree(), before);
    }
}

#[cfg(unix)]
#[test]
fn settings_and_the_lock_are_never_written_through_a_link() {
    for (path, target) in [
        (".mcp.json", "../outside/settings.json"),
        (".claude", "../outside"),
        (LOCK, "../../outside/lock"),
        (".agent/.staging", "../../outside"),
    ] {
        let sandbox = Sandbox::new();
        let (place, outside) = (furnished(&sandbox), sandbox.folder("outside"));
        let before = outside.write("settings.json", "{}").write("lock", "").tree();

        place.link(path, target).refuses("build --force").says("error[in-the-way]");

        assert_eq!(outside.tree(), before);
    }
}

#[cfg(unix)]
#[test]
fn nothing_is_pruned_through_a_link() {
    let sandbox = Sandbox::new();
    let (place, outside) = (built(&sandbox), sandbox.folder("outside"));
    std::fs::rename(place.path.join(".claude/skills/a"), outside.path.join("a")).unwrap();
    let before = outside.tree();

    place.link(".claude/skills/a", "../../../outside/a").remove(".agent/skills").build();

    assert_eq!(outside.tree(), before);
}

#[test]
fn a_lock_line_prunes_only_what_a_build_could_have_written() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    let (lock, digest) = (place.read(LOCK), hex::encode(Sha256::digest("{}")));
    let absolute = place.path.join("absolute.json");

    for (path, is_pruned) in [
        (".claude/skills/old/data.json", true),
        ("src/data.json", false),
        ("../outside.json", false),
        (absolute.to_str().unwrap(), false),
        (".git/config", false),
        (".agent/notes.txt", false),
        (".claude/settings.local.json", false),
        (".claude/skills/a/../../../data.json", false),
    ] {
        let run =
            place.write(path, "{}").append(LOCK, &format!("file\t{path}\t{digest}\n")).build();

        assert_eq!(place.exists(path), !is_pruned, "{path}");
        assert_eq!(run.stderr.contains("warning[foreign-lock-line]"), !is_pruned, "{run}");
        assert_eq!(place.read(LOCK), lock);
    }
}

#[test]
fn a_lock_line_cannot_claim_a_persons_setting() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    let before =
        place.replace(SETTINGS, "\"hooks\": {", "\"model\": \"opus\", \"hooks\": {").tree();
    let digest = hex::encode(Sha256::digest("\"opus\""));

    place.append(LOCK, &format!("entry\t{SETTINGS}\t{}\t{digest}\n", json!({ "key": ["model"] })));

    place.run("build --force").exits(0).says("warning[foreign-lock-line]");
    assert_eq!(place.tree(), before);
}

#[test]
fn a_damaged_or_newer_lock_is_refused_at_its_line() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    for (lock, line, advice) in [
        ("agent-ctx-lock\t2\nsomething\tnew\n", 1, "upgrade agent-ctx"),
        ("{\"version\": 1}\n", 1, "restore it from git"),
        ("agent-ctx-lock\t1\nfile\tCLAUDE.md\n", 2, "restore it from git"),
        ("agent-ctx-lock\t1\nfile\tCLAUDE.md\tabc\n", 2, "restore it from git"),
        ("agent-ctx-lock\t1\nsource\torg:acme\t--all\t../org\tmain\n", 2, "restore it from git"),
    ] {
        let run = place.write(LOCK, lock).refuses("build --force");
        run.says("error[invalid-lock]").says(&format!("build.lock:{line}")).says(advice);
    }
}

#[test]
fn an_edited_hook_stops_the_build_even_when_its_source_is_gone() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    place.replace(SETTINGS, "guard", "mine").remove(HOOK);

    place.refuses("build").says("error[edited]");

    place.run("build --force").exits(0);
    assert_eq!(hook_commands(&place), ["mine"]);
    place.run("check").exits(0);
}

#[test]
fn a_hook_whose_matcher_was_edited_is_not_added_again() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    place.replace(SETTINGS, "Bash", "Bash|Edit").refuses("build").says("error[edited]");
}
