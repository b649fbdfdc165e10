//! How the files of a plain project become objects.

use serde_json::json;

use super::{HEAD, column, project};
use crate::support::Sandbox;

#[test]
fn the_manifest_is_found_above_under_any_of_its_names() {
    let sandbox = Sandbox::new();
    let (top, below) = (sandbox.repository("top"), sandbox.folder("top/a/b"));
    below.context("list").exits(3).says("context init");
    for (ending, id) in [("json", "third"), ("yml", "second"), ("yaml", "first")] {
        top.write(
            &format!("opencontext.{ending}"),
            json!({ "opencontext": "1.2.3", "id": id }).to_string(),
        );
        assert_eq!(below.answer("resolve")["namespace"], id);
    }
    assert_eq!(below.answer("-C ../../opencontext.json resolve")["namespace"], "third");
    below.context("-C nowhere list").exits(3);
}

#[test]
fn globs_follow_the_standard() {
    let sandbox = Sandbox::new();
    let project = sandbox.folder("project");
    let skipped = ["d/.e.md", "d/.f/g.md", "d/dist/h.md", "d/node_modules/i.md"];
    for path in
        ["d/a.md", "d/ab.MARKDOWN", "d/b.txt", "d/[c].md", "d/s/t.md"].iter().chain(&skipped)
    {
        project.write(path, "Text.");
    }
    for (glob, ids) in [
        ("./d//**/", "k.a k.ab k.c k.s.t"),
        ("d/*", "k.a k.ab k.c"),
        ("d/?.md", "k.a"),
        ("d/**/*.txt", "k.b-txt"),
        ("d/[c].md", "k.c"),
        ("d/s/t.md", "k.t"),
        ("d", ""),
    ] {
        project.write("opencontext.yaml", format!("{HEAD}collections: {{k: '{glob}'}}"));
        assert_eq!(project.verdicts("").join(" "), ids, "{glob}");
    }
}

#[test]
fn an_object_has_its_own_fields_then_its_collections_then_the_defaults() {
    let sandbox = Sandbox::new();
    let project =
        project(&sandbox, "defaults: {owner: all, layer: L3}\ncontext: {brand_voice: v.md}");
    project.write("v.md", "No front matter.\n");
    project.object("a", "layer: L4\nexpires: null\nextensions: {com.example.x: {1: no}}");
    let mut objects = project.answer("resolve")["objects"].take();
    for object in objects.as_array_mut().unwrap() {
        object["sources"] = object["sources"][0]["uri"].take();
    }
    assert_eq!(
        objects,
        json!([
            {
                "id": "brand_voice", "type": "brand-voice", "layer": "L3", "owner": "all",
                "authority": "reference", "classification": "internal", "trust": "trusted",
                "content": "No front matter.\n", "lifecycle": "current", "sources": "file://v.md",
            },
            {
                "id": "docs.a", "type": "doc", "layer": "L4", "owner": "us", "expires": null,
                "authority": "reference", "classification": "internal", "trust": "trusted",
                "content": "Text of a.\n", "lifecycle": "current", "sources": "file://docs/a.md",
                "extensions": { "com.example.x": { "1": "no" } },
            },
        ])
    );
}

#[test]
fn the_three_formats_give_the_same_object() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "");
    project
        .write("docs/a.JSON", r#"{"updated": "2026-01-01T00:00:00+01:00", "content": "Text.\n"}"#)
        .write("docs/b.yml", "updated: 2026-01-01T00:00:00+01:00\ncontent: |\n  Text.\n")
        .page("docs/c.md", "updated: 2026-01-01T00:00:00+01:00", "Text.");
    let objects = &project.answer("resolve")["objects"];
    assert_eq!(column(objects, "updated"), ["2026-01-01T00:00:00+01:00"; 3]);
    assert_eq!(column(objects, "content"), ["Text.\n"; 3]);
}

#[test]
fn no_way_of_saving_loses_a_classification() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox, "roles: {r: {include: ['*']}}");
    for start in ["\u{feff}---\r\n", "\n---\n", "--- \n"] {
        project.write("docs/a.md", format!("{start}classification: restricted\r\n---\r\nText."));
        assert_eq!(project.verdicts("--role r"), ["docs.a classification-denied"]);
    }
}
