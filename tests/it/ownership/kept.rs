//! A person's entry that equals a layer's stays theirs.

use serde_json::json;

use super::{HOOK, LOCK, SETTINGS, settings_with};
use crate::{
    support::{Sandbox, hook_commands},
    targets::{ENGINES, place_for, write_every_kind},
};

const RULES: &str = ".agent/permissions.yaml";

#[test]
fn a_persons_deny_outlives_the_layers_in_every_clone() {
    let own = json!({ "permissions": { "deny": ["WebFetch"] } });
    // The second is byte for byte what a build would write.
    for text in [own.to_string(), format!("{own:#}\n")] {
        let sandbox = Sandbox::new();
        sandbox.repository("place");
        let place = place_for(&sandbox, "claude");
        place.write(SETTINGS, &text).write(RULES, "deny: [WebFetch]\n");

        place.build().says("note[kept-entry]").says("stays yours");
        assert_eq!(place.run("check --strict").exits(0).stderr, "");
        place.write(RULES, "deny: [WebFetch, Edit]\n").build();
        place.commit();
        place.git(&["clone", "--quiet", ".", "../clone"]);
        sandbox.folder("").write("state/x", "").remove("state");
        let clone = sandbox.folder("clone");
        clone.run("check").exits(0);
        clone.remove(RULES).build().says("yours stays");

        assert_eq!(clone.json(SETTINGS), own);
        clone.run("check").exits(0);
    }
}

#[test]
fn that_holds_for_every_kind_of_entry_in_every_engine() {
    for target in ENGINES {
        let sandbox = Sandbox::new();
        let model = place_for(&sandbox, target);
        model.append(
            ".agent/manifest.yaml",
            "guards: native\nallow_warnings: [unenforced-restriction]\n",
        );
        write_every_kind(&model, "");
        model.build();
        let lock = model.read(LOCK);
        let entries =
            lock.lines().filter_map(|line| line.strip_prefix("entry\t")?.split('\t').next());
        let own: Vec<_> = entries.map(|path| (path, model.read(path))).collect();
        let (place, manifest) = (sandbox.folder("other"), model.read(".agent/manifest.yaml"));
        for (path, text) in &own {
            place.write(path, text);
        }

        write_every_kind(place.write(".agent/manifest.yaml", manifest), "");
        place.build();
        place.remove(".agent/mcp").remove(".agent/hooks").remove(RULES).build();

        for (path, text) in &own {
            assert_eq!(place.read(path), *text, "{path}");
        }
    }
}

#[test]
fn an_entry_that_a_person_adds_between_builds_is_theirs_too() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude");
    place.build();
    place.write(SETTINGS, settings_with(&[("Bash", "guard")]));
    place.write(HOOK, "event: PreToolUse\nmatcher: Bash\ncommand: guard\n").build();

    place.replace(HOOK, "guard", "guard --new").build();
    assert_eq!(hook_commands(&place), ["guard", "guard --new"]);
    place.remove(HOOK).build();
    assert_eq!(hook_commands(&place), ["guard"]);
}

#[test]
fn a_persons_server_is_in_the_way_once_the_layers_changes() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude");
    place.write(".mcp.json", r#"{"mcpServers": {"docs": {"command": "serve"}}}"#);
    place.write(".agent/mcp/docs.yaml", "command: serve\n").build();

    place.write(".agent/mcp/docs.yaml", "command: other\n");

    place.refuses("build").says("error[in-the-way]");
}

#[test]
fn deleting_the_entry_hands_it_over_to_the_layer() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude");
    place.write(SETTINGS, r#"{"permissions": {"deny": ["WebFetch"]}}"#);
    place.write(RULES, "deny: [WebFetch]\n").build();

    place.write(SETTINGS, "{}").build();
    assert!(place.read(SETTINGS).contains("WebFetch"));
    place.remove(RULES).build();

    assert!(!place.exists(SETTINGS));
}

#[test]
fn an_entry_that_import_adopted_goes_with_its_source() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write(SETTINGS, r#"{"permissions": {"deny": ["WebFetch"]}}"#).run("import").exits(0);

    place.build().omits("kept-entry");
    place.remove(RULES).build();

    assert!(!place.exists(SETTINGS));
}

#[test]
fn a_lock_of_the_first_release_opens_and_owns_what_it_lists() {
    let sandbox = Sandbox::new();
    let place = place_for(&sandbox, "claude");
    place.write(RULES, "deny: [WebFetch]\n").build();
    place.write(LOCK, include_str!("built-by-0.1.0.lock"));

    assert_eq!(place.build().stdout, "updated  .agent/build.lock\nbuilt: 1 updated\n");
    place.write(LOCK, include_str!("built-by-0.1.0.lock")).remove(RULES).build();

    assert!(!place.exists(SETTINGS));
}
