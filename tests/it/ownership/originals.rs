//! What `import` adopted is saved before a build replaces or removes it.

use super::{LOCK, SETTINGS, SKILL};
use crate::support::{Folder, Sandbox, saved};

const ORIGINALS: [(&str, &str); 4] = [
    ("CLAUDE.md", "Count in cents.\n"),
    (SKILL, "---\nname: a\ndescription: Does a.\n---\n\nThe body.\n"),
    (".mcp.json", r#"{"mcpServers": {"docs": {"command": "serve"}}}"#),
    (SETTINGS, r#"{"model": "opus", "permissions": {"deny": ["WebFetch"]}}"#),
];

fn write_originals(place: &Folder<'_>) {
    for (path, text) in ORIGINALS {
        place.write(path, text);
    }
}

/// Deletes every source, builds, and asserts that each original was saved.
#[track_caller]
fn assert_saved_without_sources(sandbox: &Sandbox, place: &Folder<'_>) {
    let [manifest, lock] = [".agent/manifest.yaml", LOCK].map(|path| place.read(path));
    place.remove(".agent").write(".agent/manifest.yaml", manifest).write(LOCK, lock);

    place.build().says("note[saved]");

    assert!(!place.exists(SKILL) && !place.exists(".mcp.json"));
    for (path, text) in ORIGINALS {
        assert_eq!(saved(sandbox, path), [text], "{path}");
    }
}

#[test]
fn the_clone_that_builds_saves_the_originals() {
    let (sandbox, elsewhere) = (Sandbox::new(), Sandbox::new());
    let place = sandbox.repository("place");
    write_originals(&place);
    place.run("import").exits(0);
    place.commit();

    let clone = elsewhere.folder("clone");
    place.git(&["clone", "--quiet", ".", clone.path.to_str().unwrap()]);

    assert_saved_without_sources(&elsewhere, &clone);
}

#[test]
fn so_does_a_build_after_an_import_by_the_first_release() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]\n");

    write_originals(place.write(LOCK, include_str!("imported-by-0.1.0.lock")));

    assert_saved_without_sources(&sandbox, &place);
}

#[test]
fn a_later_import_is_saved_once_and_generated_files_never() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]\n");
    place.skill(".agent/skills/b", "Body.\n").build();
    let context = place.append("CLAUDE.md", "Added.\n").read("CLAUDE.md");
    place.write(SKILL, ORIGINALS[1].1).run("import").exits(0);

    place.remove(".agent/notes.md").remove(".agent/skills/b").build();
    place.remove(".agent/skills").build().omits("note[saved]");

    assert_eq!(saved(&sandbox, "CLAUDE.md"), [context]);
    assert_eq!(saved(&sandbox, "SKILL.md"), [ORIGINALS[1].1]);
}

#[test]
fn nothing_is_replaced_if_it_cannot_be_saved() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("CLAUDE.md", "Count in cents.\n").run("import").exits(0);
    sandbox.folder("").write("file", "");

    place.refuses("build --state-dir ../file").says("save a copy of");
}
