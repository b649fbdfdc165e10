//! Seeded properties of whole builds: determinism, and text that survives every format.

use std::{collections::BTreeMap, fmt::Write};

use proptest::{collection::btree_map, prelude::*, sample::select};
use serde_json::json;

use crate::{
    support::{Folder, Sandbox, gemini_command, page},
    testing::{awkward_text, seeded},
};

/// Files of a repo layer, by their path in it.
type Sources = Vec<(String, String)>;

/// A valid layer. Its names and words are few, so that two layers overlap.
fn sources() -> impl Strategy<Value = Sources> {
    let items = || btree_map(select(&["a", "b", "c"]), select(&["one", "two", "three"]), 0..=3);
    let targets = select(&["claude", "gemini", "claude, gemini"]);
    (targets, items(), items(), items(), items(), items()).prop_map(
        |(targets, documents, skills, subagents, servers, hooks)| {
            let mut files = vec![("manifest.yaml".to_owned(), format!("targets: [{targets}]"))];
            let mut add = |items: &BTreeMap<&str, &str>, path: &str, text: &str| {
                for (name, word) in items {
                    let fill = |form: &str| form.replace("NAME", name).replace("WORD", word);
                    files.push((fill(path), fill(text)));
                }
            };
            add(&documents, "NAME.md", "# WORD");
            add(&skills, "skills/NAME/SKILL.md", "---\ndescription: d\n---\nWORD");
            add(&skills, "skills/NAME/WORD/asset.txt", "WORD");
            add(&subagents, "subagents/NAME.yaml", "description: d\nprompt: WORD");
            add(&servers, "mcp/NAME.yaml", "command: WORD");
            add(&hooks, "hooks/NAME.yaml", "event: PreToolUse\nmatcher: mcp__WORD\ncommand: NAME");
            files
        },
    )
}

/// Makes `sources` the whole repo layer of `place`, and builds it.
fn build(place: &Folder, sources: &Sources) {
    for path in place.tree().keys().rev() {
        if path.starts_with(".agent/") && path != ".agent/build.lock" {
            place.remove(path);
        }
    }
    for (path, text) in sources {
        place.write(&format!(".agent/{path}"), text);
    }
    place.build();
}

/// The tree of `place` as text, which is legible when two differ.
fn texts(place: &Folder) -> BTreeMap<String, Option<String>> {
    let text = |path: &str| place.path.join(path).is_file().then(|| place.read(path));
    place.tree().into_keys().map(|path| (path.clone(), text(&path))).collect()
}

/// Awkward text with no white space at its ends, where a build may trim it.
fn trimmed_text() -> impl Strategy<Value = String> {
    let trimmed = awkward_text().prop_map(|text| text.trim().to_owned());
    trimmed.prop_filter("a required value is not empty", |text| !text.is_empty())
}

/// `text` as a YAML scalar with every character escaped, so that the input is beyond doubt.
fn quoted(text: &str) -> String {
    let mut scalar = String::from('"');
    for character in text.chars() {
        write!(scalar, "\\U{:08X}", u32::from(character)).unwrap();
    }
    scalar + "\""
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn the_tree_depends_on_neither_the_folder_nor_the_order_of_creation(
        (sources, shuffled) in sources()
            .prop_flat_map(|sources| (Just(sources.clone()), Just(sources).prop_shuffle())),
        folder in "x[a-z ]{0,8}x(/x[a-z]{0,8})?",
    ) {
        let sandbox = Sandbox::new();
        let (here, there) = (sandbox.folder("place"), sandbox.folder(&folder));

        build(&here, &sources);
        build(&there, &shuffled);

        prop_assert_eq!(texts(&here), texts(&there));
    }

    #[test]
    fn the_tree_does_not_depend_on_earlier_builds(
        history in prop::collection::vec(sources(), 1..=2),
        sources in sources(),
    ) {
        let sandbox = Sandbox::new();
        let (fresh, used) = (sandbox.folder("fresh"), sandbox.folder("used"));
        for earlier in &history {
            build(&used, earlier);
        }

        build(&fresh, &sources);
        build(&used, &sources);

        prop_assert_eq!(texts(&used), texts(&fresh));
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_skill_reads_back_from_front_matter_and_toml(
        description in trimmed_text(),
        mark in awkward_text(),
        body in trimmed_text().prop_map(|text| format!("Do {text}")),
    ) {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        let fields = format!("description: {}\nmark: {}\n", quoted(&description), quoted(&mark));

        place.skill(".agent/skills/a", &body).write(".agent/skills/a/skill.yaml", fields).build();

        let fields = json!({ "name": "a", "description": description, "mark": mark });
        for path in [".claude/skills/a/SKILL.md", ".agents/skills/a/SKILL.md"] {
            prop_assert_eq!(page(&place, path), (fields.clone(), body.clone()));
        }
        let [label, prompt] = gemini_command(&place);
        prop_assert_eq!(label, description);
        if body.contains("!{") || body.contains("@{") {
            prop_assert!(prompt.starts_with("Activate the skill"));
        } else {
            prop_assert_eq!(prompt, body + "\n");
        }
    }

    #[test]
    fn a_subagent_reads_back_from_front_matter(
        description in trimmed_text(),
        prompt in trimmed_text(),
    ) {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        let source =
            format!("description: {}\nprompt: {}\n", quoted(&description), quoted(&prompt));

        place.write(".agent/subagents/a.yaml", source).build();

        let fields = json!({ "name": "a", "description": description });
        for path in [".claude/agents/a.md", ".gemini/agents/a.md"] {
            prop_assert_eq!(page(&place, path), (fields.clone(), prompt.clone()));
        }
    }

    #[test]
    fn a_server_and_a_hook_read_back_from_json_that_is_new_or_shared(
        argument in awkward_text(),
        value in awkward_text(),
        command in trimmed_text(),
    ) {
        let sandbox = Sandbox::new();
        let place = sandbox.place("");
        let server =
            format!("command: c\nargs: [{}]\nenv: {{V: {}}}\n", quoted(&argument), quoted(&value));
        let hook = format!("event: SessionEnd\ncommand: {}\n", quoted(&command));
 place.write(".agent/manifest.yaml", "guards: native\n");
        place.write(".gemini/settings.json", "{\n  \"theme\": \"dark\"\n}\n");
        place.write(".agent/mcp/a.yaml", server);
        place.write(".agent/hooks/a.yaml", hook);

        place.build();

        let servers = json!({ "a": { "command": "c", "args": [argument], "env": { "V": value } } });
        let hooks =
            json!({ "SessionEnd": [{ "hooks": [{ "type": "command", "command": command }] }] });
        prop_assert_eq!(place.json(".mcp.json"), json!({ "mcpServers": servers }));
        prop_assert_eq!(place.json(".claude/settings.json"), json!({ "hooks": hooks }));
        prop_assert_eq!(
            place.json(".gemini/settings.json"),
            json!({ "theme": "dark", "mcpServers": servers, "hooks": hooks })
        );
        place.run("check").exits(0);
    }
}
