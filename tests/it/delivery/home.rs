//! `store: home`, and the `store` commands.

use serde_json::json;

use super::MANIFEST;
#[cfg(unix)]
use crate::support::Folder;
use crate::support::Sandbox;

/// A built place with one document in the home store, and the path of that below the home.
#[cfg(unix)]
fn built<'a>(sandbox: &'a Sandbox, text: &str) -> (Folder<'a>, String) {
    let place = sandbox.place("store: home\ntargets: [codex]");
    place.write(".agent/library/a.md", text).build();
    let context = place.read("AGENTS.md");
    let path = context.split('`').find_map(|span| span.strip_prefix("~/")).unwrap().to_owned();
    (place, path)
}

#[cfg(unix)]
#[test]
fn only_install_writes_the_home_store_and_nothing_else_there() {
    let sandbox = Sandbox::new();
    let home = sandbox.folder("home");
    let before =
        home.write(".claude/CLAUDE.md", "Mine.\n").write(".codex/AGENTS.md", "Mine.\n").tree();
    let (place, path) = built(&sandbox, "A.\n");
    place.run("store verify").exits(1).prints(&format!("missing  ~/{path}"));
    assert!(home.tree() == before && super::stored(&place).is_empty());

    place.run("store install").exits(0).prints("installed 1 file");
    place.run("store install").exits(0).prints("installed 0 files");
    place.run("store verify").exits(0);
    assert_eq!(home.read(&path), "A.\n");
    assert!(home.remove(".agent-ctx").tree() == before);
}

#[cfg(unix)]
#[test]
fn two_versions_of_a_document_do_not_clash() {
    let sandbox = Sandbox::new();
    let paths = ["Old.\n", "New.\n"].map(|text| {
        let (place, path) = built(&sandbox, text);
        place.run("store install").exits(0);
        path
    });
    assert_eq!(paths.map(|path| sandbox.folder("home").read(&path)), ["Old.\n", "New.\n"]);
}

#[cfg(unix)]
#[test]
fn a_store_is_not_whole_while_the_context_file_points_to_an_older_one() {
    let sandbox = Sandbox::new();
    let (place, _) = built(&sandbox, "Old.\n");
    place.write(".agent/library/a.md", "New.\n").run("store install").exits(0);
    place.run("store verify").exits(1).prints("stale    AGENTS.md").prints("agent-ctx build");
    place.build();
    place.write(".agent/b.md", "Not built, and not in the store.\n").run("store verify").exits(0);
}

#[cfg(unix)]
#[test]
fn an_altered_file_is_named_saved_and_replaced() {
    for (command, is_link) in [("store install", false), ("store install --link", true)] {
        let sandbox = Sandbox::new();
        let ((place, path), home) = (built(&sandbox, "A.\n"), sandbox.folder("home"));
        place.run(command).exits(0);
        assert_eq!(home.path.join(&path).is_symlink(), is_link);
        if is_link {
            let folder = sandbox.folder("state/store").path.metadata().unwrap();
            assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder) & 0o777, 0o700);
        }

        home.append(&path, "Edit.\n");
        place.run("store verify").exits(1).prints(&format!("altered  ~/{path}"));
        place.run(command).exits(0).says("the old bytes are saved");
        assert_eq!(home.read(&path), "A.\n");
    }
}

#[cfg(unix)]
#[test]
fn install_never_writes_through_a_link() {
    let sandbox = Sandbox::new();
    let ((place, path), home) = (built(&sandbox, "A.\n"), sandbox.folder("home"));
    home.write("notes.md", "Mine.\n").link(&path, "../../notes.md");
    place.run("store install").exits(0);
    assert_eq!([home.read("notes.md"), home.read(&path)], ["Mine.\n", "A.\n"]);
}

#[cfg(unix)]
#[test]
fn explain_traces_a_file_of_the_home_store() {
    let sandbox = Sandbox::new();
    let (place, path) = built(&sandbox, "A.\nB.\n");
    place.run("store install").exits(0);
    place.run(&format!("explain ../home/{path}:2")).exits(0).prints(".agent/library/a.md:2");
}

#[test]
fn an_agent_is_told_to_write_out_the_home_directory() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("store: home");
    place.write(".agent/library/b.md", "B.\n").build();
    assert!(place.read("GEMINI.md").contains("1. Open the file. Write out `~` as the home"));
}

#[test]
fn an_engine_is_let_into_the_store_or_else_warned_of() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("store: home\ntargets: [claude, codex, copilot, gemini, opencode]");
    place.write(".agent/a.md", "Standing.\n").build().omits("outside-workspace");
    place.write(".agent/library/b.md", "B.\n");
    place.build().says("outside-workspace").says("(copilot)").omits("(claude)").omits("(codex)");
    let store = "~/.agent-ctx/system-context";
    let allowed = &place.json(".claude/settings.json")["permissions"]["allow"];
    assert_eq!(*allowed, json!([format!("Read({store}/**)")]));
    assert_eq!(
        place.json(".gemini/settings.json")["context"]["includeDirectories"],
        json!([store])
    );
    assert!(place.read("opencode.json").contains(store));

    place.write(MANIFEST, "targets: [claude, copilot]").build().omits("outside-workspace");
    assert!(!place.exists(".claude/settings.json"));
}

#[cfg(unix)]
#[test]
fn status_says_whether_the_store_is_installed() {
    let sandbox = Sandbox::new();
    let (place, _) = built(&sandbox, "A.\n");
    place.run("status").prints("not installed").prints("agent-ctx store install");
    place.run("store install").exits(0);
    assert_eq!(place.run("status --format json").json()["places"][0]["store_installed"], true);
}

#[test]
fn the_store_of_a_place_is_verified_but_not_installed() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    place.write(".agent/library/a.md", "A.\n").write(".agent/library/b.md", "B.\n").build();
    place.run("store install").exits(0).prints("nothing to install");
    assert!(!sandbox.folder("home").exists(".agent-ctx"));

    place.remove(".agents/context/a.md").write(".agents/context/b.md", "B.\r\n");
    assert_eq!(
        place.run("store verify --format json").exits(1).json()["places"][0]["files"],
        json!([
            {"path": ".agents/context/a.md", "state": "missing"},
            {"path": ".agents/context/b.md", "state": "intact"},
        ])
    );
}

#[test]
fn export_prints_a_drawer_for_each_file() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("");
    assert_eq!(place.run("store export --format mempalace").exits(0).json(), json!([]));
    place.write(".agent/library/a.md", "# 规约\n\n\"A.\"\n");
    assert_eq!(
        place.run("store export --format mempalace").exits(0).json(),
        json!([{
            "wing": "system-context",
            "room": "store",
            "content": "# 规约\n\n\"A.\"\n",
            "source_file": ".agents/context/a.md",
        }])
    );
}
