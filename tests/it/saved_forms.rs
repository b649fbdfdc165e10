//! However an editor or a system saved a source, the result is that of the clean file.

use std::collections::BTreeMap;

use crate::support::{Folder, Node, Sandbox};

#[rustfmt::skip]
const CLEAN: [(&str, &str); 9] = [
    ("manifest.yaml", "targets: [claude, gemini]\ncompose:\n  context: [repo]\n"),
    ("rules.md", "---\ntitle: Rules\n---\n# Café\n\nAsk @alice.\n"),
    ("notes.md", "---\ndelivery: never\n---\nFor people.\n"),
    ("skills/a/skill.yaml", "description: >\n  Folded\n  text.\n"),
    ("skills/a/body.md", "# A\n\n規約 🦀\n"),
    ("skills/b/SKILL.md", "---\ndescription: d\n---\nOne.\nTwo.\n"),
    ("subagents/a.yaml", "description: d\nprompt: |\n  One.\n  Two.\n"),
    ("mcp/a.yaml", "command: c\nenv:\n  Key: v\n"),
    ("hooks/a.yaml", "event: Stop\ncommand: |\n  one\n  two\n"),
];

/// The artifacts and the lock, without the sources.
fn output(place: &Folder) -> BTreeMap<String, Node> {
    let mut tree = place.tree();
    tree.retain(|path, _| !path.starts_with(".agent/") || path == ".agent/build.lock");
    tree
}

/// Asserts that the clean build is still fresh once each source is saved again through `save`.
#[track_caller]
fn assert_builds_as_clean<T: AsRef<[u8]>>(save: impl Fn(&str, &str) -> (String, T)) {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    for (file, text) in CLEAN {
        place.write(&format!(".agent/{file}"), text);
    }
    place.build();

    let lock = place.read(".agent/build.lock");
    place.remove(".agent").write(".agent/build.lock", lock);
    for (file, text) in CLEAN {
        let (file, content) = save(file, text);
        place.write(&format!(".agent/{file}"), content);
    }
    place.run("check --strict --diff").exits(0);

    // The check takes CRLF for LF, so the bytes of a new build are compared too.
    let clean = output(&place);
    for artifact in clean.keys().filter(|path| !path.contains('/') && *path != ".agent") {
        place.remove(artifact);
    }
    place.build();
    assert_eq!(output(&place), clean);
}

/// Like [`assert_builds_as_clean`], with the same file names.
#[track_caller]
fn assert_content_builds_as_clean<T: AsRef<[u8]>>(save: impl Fn(&str) -> T) {
    assert_builds_as_clean(|file, text| (file.to_owned(), save(text)));
}

/// Like [`assert_builds_as_clean`], with the same contents and each old part of a path replaced.
#[track_caller]
fn assert_renamed_builds_as_clean(renames: &[(&str, &str)]) {
    assert_builds_as_clean(|file, text| {
        let file = renames.iter().fold(file.to_owned(), |file, (old, new)| file.replace(old, new));
        (file, text.to_owned())
    });
}

#[test]
fn a_byte_order_mark_changes_nothing() {
    assert_content_builds_as_clean(|text| format!("\u{feff}{text}"));
}

#[test]
fn crlf_changes_nothing() {
    assert_content_builds_as_clean(|text| text.replace('\n', "\r\n"));
}

#[test]
fn utf_16_in_either_byte_order_changes_nothing() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_content_builds_as_clean(|text| {
            let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
        });
    }
}

#[test]
fn a_missing_last_newline_or_extra_ones_change_nothing() {
    assert_content_builds_as_clean(|text| text.trim_end().to_owned());
    assert_content_builds_as_clean(|text| format!("\n{text}\n\n"));
}

#[test]
fn the_letter_case_of_a_key_changes_nothing() {
    let keys = ["targets:", "context:", "delivery:", "description:", "command:", "env:", "event:"];
    assert_content_builds_as_clean(|text| {
        keys.iter().fold(text.to_owned(), |text, key| text.replace(key, &key.to_uppercase()))
    });
}

#[test]
fn the_letter_case_of_a_fixed_name_changes_nothing() {
    assert_renamed_builds_as_clean(&[
        ("skill.yaml", "Skill.YAML"),
        ("body.md", "BODY.md"),
        ("SKILL.md", "skill.md"),
        ("mcp/", "MCP/"),
        ("hooks/", "Hooks/"),
    ]);
}

#[test]
fn the_extension_yml_changes_nothing() {
    assert_renamed_builds_as_clean(&[
        ("skill.yaml", "skill.yml"),
        ("mcp/a.yaml", "mcp/a.yml"),
        ("hooks/a.yaml", "hooks/a.yml"),
    ]);
}

#[test]
fn the_spelling_of_a_path_that_an_artifact_names_changes_nothing() {
    assert_renamed_builds_as_clean(&[("subagents/a.yaml", "subagents/a.yml")]);
    assert_renamed_builds_as_clean(&[("skills/", "Skills/"), ("subagents/", "Subagents/")]);
}

#[test]
fn accents_in_file_names_give_one_tree_whether_composed_or_not() {
    let [composed, decomposed] = ["caf\u{e9}", "cafe\u{301}"].map(|name| {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        place
            .write(&format!(".agent/{name}.md"), "Sorts after `caff`.\n")
            .write(".agent/caff.md", "Text.\n")
            .skill(&format!(".agent/skills/{name}"), "Do it.\n")
            .write(&format!(".agent/skills/{name}/files/{name}.txt"), "Menu.\n")
            .build();
        output(&place)
    });

    assert_eq!(decomposed, composed);
    assert!(composed.contains_key(".claude/skills/caf\u{e9}/caf\u{e9}.txt"));
}

#[test]
fn names_with_spaces_and_accents_are_built_from_git_and_pruned_again() {
    let sandbox = Sandbox::new();
    let org = sandbox.repository("notre équipe");
    org.write("règles du jeu.md", "Be kind.\n")
        .skill("skills/mise en prod", "Do it.\n")
        .write("skills/mise en prod/files/à lire.md", "Steps.\n")
        .commit();
    let place = sandbox.folder("mon dépôt");
    let manifest =
        "extends: [org: acme]\nsources: {org:acme: {repo: ../notre équipe, ref: main}}\n";

    place.write(".agent/manifest.yaml", manifest).build();
    assert!(place.read("CLAUDE.md").ends_with("règles du jeu.md -->\n\nBe kind.\n"));
    assert_eq!(place.read(".claude/skills/mise en prod/à lire.md"), "Steps.\n");

    place.write(".agent/manifest.yaml", "").build();
    assert!(!place.exists(".claude"));
}
