//! `import --from aegis`.

use serde_json::{Value, json};

use super::{admin, with};
use crate::{
    route::{ROUTES, ids, route},
    support::{Folder, Sandbox, diagnostics, page},
};

const IMPORT: &str = "import --from aegis";
const PATHS: &str = "aegis-share/source/edges/path-requires.json";

fn edge(value: &str, target: &str, priority: u8) -> Value {
    json!({ "edge_id": value, "source_value": value, "target_doc_id": target, "priority": priority, "specificity": 0 })
}

/// A project with Aegis's source tree: three documents, each kind of edge, a zone and a tag.
pub fn shared(sandbox: &Sandbox) -> Folder<'_> {
    let project = sandbox.folder("project");
    let reference =
        r###"'[{"asset_path":"docs/a.md","anchor_type":"section","anchor_value":"## Tax"}]'"###;
    let documents = [
        ("money", "title: 1.10\nkind: constraint".to_owned(), "Cents."),
        ("tax", format!("title: Tax\nkind: guideline\nsource_refs_json: {reference}"), "Round."),
        ("agents", "title: 'On: agents'\nkind: pattern\nsource_path: docs/b.md".to_owned(), "Ask."),
    ];
    for (id, fields, text) in documents {
        let path = format!("aegis-share/source/documents/{id}.md");
        project.write(&path, format!("---\ndoc_id: {id}\n{fields}\n---\n{text}\n"));
    }
    let paths =
        [edge("src/**", "money", 10), edge("lib/**", "money", 10), edge("a/**", "money", 5)];
    for (name, list) in [
        ("edges/path-requires", json!(paths)),
        ("edges/layer-requires", json!([edge("domain", "tax", 100)])),
        ("edges/command-requires", json!([edge("review", "agents", 100)])),
        ("edges/doc-depends-on", json!([edge("money", "tax", 10)])),
        (
            "layer-rules",
            json!([{ "path_pattern": "core/**", "layer_name": "domain", "priority": 100 }]),
        ),
        ("tag-mappings", json!([{ "tag": "no", "doc_id": "money", "confidence": 1 }])),
    ] {
        project.write(&format!("aegis-share/source/{name}.json"), format!("{list:#}"));
    }
    project.write("docs/a.md", "# A\n\n## Tax\n\nRound.\n").write("docs/b.md", "Ask.\n");
    project
}

fn warnings(project: &Folder<'_>) -> Vec<String> {
    diagnostics(&project.run(&format!("{IMPORT} --format json")).exits(0))
}

#[test]
fn what_git_ignores_is_neither_copied_nor_named_as_a_source() {
    let sandbox = Sandbox::new();
    let project = shared(&sandbox);
    project.git(&["init", "--quiet"]);
    project.write(".gitignore", "aegis-share/\n").refuses(IMPORT).says("git ignores");

    project.write(".gitignore", "money.md\n/docs\n");
    project.run(IMPORT).exits(0).says("git ignores this").says("documents/money.md");

    assert!(!project.exists(".agent/library/money.md"));
    assert!(!project.read(".agent/library/tax.md").contains("source:"));
    project.build();
}

#[test]
fn the_source_tree_becomes_a_layer_that_routes_the_same() {
    let sandbox = Sandbox::new();
    let project = shared(&sandbox);
    let before = project.tree();
    project
        .run(&format!("{IMPORT} --dry-run"))
        .exits(0)
        .prints("would import 3 documents, 6 routes");
    assert!(project.tree() == before && sandbox.folder("state").tree().is_empty());

    assert!(warnings(&project).is_empty());
    let fields = json!({ "id": "money", "title": "1.10", "type": "constraint", "tags": ["no"], "priority": 10, "paths": ["src/**", "lib/**"], "depends_on": ["tax"] });
    assert_eq!(page(&project, super::MONEY), (fields, "Cents.".to_owned()));
    assert!(project.read(ROUTES).contains("{doc: money, paths: [\"a/**\"], priority: 5}"));
    assert_eq!(ids(&route(&project, "src/a")), ["money", "tax"]);
    assert_eq!(ids(&route(&project, "core/a --command review")), ["agents", "tax"]);

    let times = project.times();
    project.run(IMPORT).exits(0).prints("nothing to import");
    assert!(project.times() == times);
    project.replace("docs/a.md", "Round", "Cut").write("docs/b.md", "Tell.\n").build();
    let mut server = admin(&project);
    assert_eq!([server.text("tax"), server.text("agents")], ["## Tax\n\nCut.", "Tell."]);
}

#[test]
fn files_that_windows_saved_give_the_same_layer() {
    let layer = |save: fn(String) -> String| {
        let sandbox = Sandbox::new();
        let project = shared(&sandbox);
        for path in project.tree().into_keys().filter(|path| path.contains('.')) {
            project.write(&path, save(project.read(&path)));
        }
        assert!(warnings(&project).is_empty());
        sandbox.folder("project/.agent").tree()
    };
    assert!(layer(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))) == layer(|text| text));
}

#[test]
fn the_bundle_serves_where_there_is_no_source_tree() {
    let sandbox = Sandbox::new();
    let project = sandbox.folder("project");
    project.refuses(IMPORT).says("share-source-export");
    let document = json!({ "doc_id": "money", "title": "Money", "kind": "pattern", "content": "Cents.", "source_path": null, "source_refs_json": null });
    let edge = with(edge("review", "money", 100), json!({ "source_type": "command" }));
    let bundle = |version: u8| {
        json!({ "format_version": version, "documents": [document], "edges": [edge] }).to_string()
    };
    project.write("aegis-share/canonical.json", bundle(2)).refuses(IMPORT).says("format 2");

    project.write("aegis-share/canonical.json", bundle(1));
    let report = project.run(&format!("{IMPORT} --format json")).exits(0).json();
    let counts = ["documents", "routes", "zones"].map(|key| &report["places"][0][key]);
    assert_eq!(counts, [1, 1, 0]);
    assert_eq!(ids(&route(&project, "a --command review")), ["money"]);
}

#[test]
fn whatever_is_not_carried_over_is_a_warning_and_the_rest_is_imported() {
    let source = |name| format!("aegis-share/source/{name}");
    for (path, old, new, why) in [
        (PATHS.to_owned(), "lib/**", "../**", "not a glob"),
        (PATHS.to_owned(), "lib/**", "!lib/**", "takes files from the document `money`"),
        (source("edges/layer-requires.json"), "\"tax\"", "\"gone\"", "no document `gone`"),
        (source("edges/doc-depends-on.json"), "\"tax\"", "\"money\"", "money -> money"),
        (source("tag-mappings.json"), "\"money\"", "\"gone\"", "`gone` has tags"),
        (source("tag-mappings.json"), ": 1", ": 0.4", "confidence"),
        (source("documents/tax.md"), "anchor_type", "type", "not a list of references"),
        ("docs/b.md".to_owned(), "Ask", "Tell", "`agents` is a copy"),
    ] {
        let sandbox = Sandbox::new();
        let project = shared(&sandbox);
        project.replace(&path, old, new).run(IMPORT).exits(0).says(why);
        assert_eq!(ids(&route(&project, "src/a"))[0], "money");
    }
}

#[test]
fn a_document_of_the_layer_is_never_replaced_and_a_stray_file_is_named() {
    let sandbox = Sandbox::new();
    let project = shared(&sandbox);
    let stray = "aegis-share/source/edges/path_requires.json";
    project.write(".agent/manifest.yaml", "").shelve("money", "title: Mine", "Mine.");
    project.write(stray, "[]").run(IMPORT).exits(0).says("is taken").says(stray);
    assert!(project.read(super::MONEY).ends_with("Mine.\n"));
}

#[test]
fn a_file_that_is_not_as_aegis_writes_it_stops_the_import() {
    let sandbox = Sandbox::new();
    let project = shared(&sandbox);
    project.write(PATHS, "[\n{]").refuses(IMPORT).says("path-requires.json:2");
    project.write(PATHS, "[{}]").refuses(IMPORT).says("`0.source_value`");
}
