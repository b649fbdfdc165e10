//! Generated files that the lock does not account for stop a build.

use super::{HOOK, LOCK, SETTINGS, SKILL, built, furnished};
use crate::{
    support::{Sandbox, diagnostics, hook_commands, pinned, publish, saved},
    targets::{ENGINES, place_for, write_every_kind},
};

fn without(lock: &str, start: &str) -> String {
    lock.split_inclusive('\n').filter(|line| !line.starts_with(start)).collect()
}

#[test]
fn a_dropped_hook_is_noticed_however_the_lock_was_lost_and_goes_once_it_is_restored() {
    let damages: [fn(&str) -> Option<String>; 6] = [
        |_| None,
        |_| Some(String::new()),
        |_| Some("agent-ctx-lock\t1\npins\n".to_owned()),
        |lock| Some(without(lock, "entry")),
        |lock| Some(without(lock, "entry\t.claude/settings.json")),
        |lock| Some(lock[..lock.find("entry").unwrap()].to_owned()),
    ];
    for damage in damages {
        let sandbox = Sandbox::new();
        sandbox.repository("place");
        let place = built(&sandbox);
        place.commit();
        match damage(&place.read(LOCK)) {
            Some(text) => place.write(LOCK, text),
            None => place.remove(LOCK),
        };
        place.remove(HOOK);

        for command in ["build", "refresh", "import"] {
            let run = place.refuses(command).says("error[lost-lock]");
            run.says("`git checkout HEAD -- .agent/build.lock`")
                .says("`guard` in `hooks.PreToolUse[Bash]`");
        }
        place.run("check").exits(1).says("warning[lost-lock]").prints("restore the lock");

        place.git(&["checkout", "HEAD", "--", LOCK]);
        place.build();
        assert!(!place.exists(SETTINGS));
    }
}

#[test]
fn force_writes_a_new_lock_and_lists_what_is_left_over() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    let context = place.read("CLAUDE.md");
    place.remove(LOCK).remove(HOOK).remove(".agent/skills").remove(".agent/rules.md");

    let run = place.run("build --force").exits(0);

    run.says("note[unowned]").says("`guard` in `hooks.PreToolUse[Bash]`").says(SKILL);
    assert_eq!(hook_commands(&place), ["guard"]);
    assert_eq!(saved(&sandbox, "CLAUDE.md"), [context]);
    place.run("check").exits(0);
}

#[test]
fn everything_that_any_engine_was_given_is_listed() {
    for target in ENGINES {
        let sandbox = Sandbox::new();
        let place = place_for(&sandbox, target);
        let manifest = place.read(".agent/manifest.yaml");
        place.build();
        let bare = place.read(LOCK);
        write_every_kind(&place, "");
        place.build();
        let lock = place.read(LOCK);
        let records =
            lock.lines().filter(|line| line.starts_with("entry") || line.starts_with("file"));
        let paths = records.map(|line| line.split('\t').nth(1).unwrap());
        let mut expected: Vec<_> = paths
            .filter(|path| !bare.contains(&format!("\t{path}\t")))
            .map(|path| format!("unowned {path}"))
            .chain([format!("lost-lock {LOCK}")])
            .collect();

        place.remove(".agent").write(".agent/manifest.yaml", manifest);

        let mut found = diagnostics(&place.refuses("build --format json"));
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{target}");
    }
}

#[test]
fn a_generated_skill_is_noticed_when_the_context_files_are_gone_too() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);

    place.remove(LOCK).remove("CLAUDE.md").remove("GEMINI.md");

    place.refuses("build").says("error[lost-lock]").says("SKILL.md` is generated");
}

#[test]
fn a_pin_never_moves_for_want_of_its_line() {
    for deletes_all in [true, false] {
        let sandbox = Sandbox::new();
        let org = sandbox.repository("org");
        let old = publish(&org, "Old.");
        let place = sandbox.place(&pinned("main"));
        place.build();
        publish(&org, "New.");
        place.write(LOCK, without(&place.read(LOCK), "source"));
        if deletes_all {
            place.remove(LOCK);
        }

        place.refuses("build").says("error[lost-lock]").says(&format!("set its `ref` to {old}"));

        place.run("build --force").exits(0).says("a new lock moves `org:acme`");
        assert!(place.read("CLAUDE.md").contains("New."));
    }
}

#[test]
fn lost_lines_that_leave_nothing_over_are_written_again() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox);
    let before = place.tree();

    place.write(LOCK, without(&place.read(LOCK), "entry")).run("check").exits(1);
    place.build();

    assert_eq!(place.tree(), before);
}

#[test]
fn a_first_build_among_hand_written_settings_needs_no_lock() {
    let sandbox = Sandbox::new();
    let place = furnished(&sandbox);
    place.write(SETTINGS, r#"{"permissions": {"allow": ["Edit"]}}"#);

    place.write(".claude/skills/mine/SKILL.md", "Mine.\n").build().omits("unowned");
}
