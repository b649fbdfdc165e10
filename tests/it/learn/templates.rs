//! A first layer from a template.

use serde_json::{Value, json};

use super::admin;
use crate::{
    route::column,
    support::{Folder, Mcp, Sandbox},
};

pub const MANIFEST: &str = "shop/manifest.yaml";
pub const OURS: &str = "--surface admin --template-dir ../templates";

const SHOP: &str = "\
template_id: shop
version: 1.9
detect_signals:
  required: [{type: package_dependency, file: package.json, key: dependencies, pattern: cart}]
  boosters: [{type: dir_structure, pattern: 'app/*/domain', weight: 60}]
  confidence_thresholds: {high: 50, medium: 10}
placeholders:
  root: {description: Code, required: true, detect_strategy: first_match, candidates: [app, lib], default: null}
  name: {detect_strategy: package_json_field, candidates: [name]}
  web: {detect_strategy: first_match, candidates: [web]}
seed_documents:
  - {doc_id: rules, title: 'Rules of {{name}}', kind: guideline, file: rules.md}
  - {doc_id: old, title: Old, kind: guideline, file: old.md}
seed_layer_rules:
  - {layer_name: domain, path_pattern: '{{root}}/*/domain/**'}
  - {layer_name: web, path_pattern: '{{web}}/**'}
seed_edges:
  - {source_type: layer, source_value: domain, target_doc_id: rules}
  - source_type: path
    source_value: 'site/**'
    target_doc_id: rules
    when: {not: {any: [{placeholder: web, operator: is_null}]}}
";

/// A project that is no place yet, and a folder with the template `shop`, which fits it.
pub fn shop(sandbox: &Sandbox) -> [Folder<'_>; 2] {
    let [project, templates] = ["project", "templates"].map(|name| sandbox.folder(name));
    project
        .write("package.json", r#"{"name": "no", "dependencies": {"cart": "1"}}"#)
        .write("app/pay/domain/a.ts", "");
    templates
        .write(MANIFEST, SHOP)
        .write("shop/documents/rules.md", "Code is in {{root}}.\n\nTwo.\n\nThree.\n")
        .write("shop/documents/old.md", "Old.\n");
    [project, templates]
}

pub fn detect(server: &mut Mcp) -> Value {
    server.call("init_detect", json!({ "project_root": "." }))
}

pub fn confirming(preview: &Value) -> Value {
    json!({ "preview_hash": preview["preview_hash"] })
}

#[test]
fn one_process_previews_a_built_in_template_and_another_confirms_it() {
    for (mark, id, file) in [
        ("Cargo.toml", "rust", "tests/a.rs"),
        ("package.json", "typescript", "tests/a.ts"),
        ("pyproject.toml", "python", "tests/a.py"),
    ] {
        let sandbox = Sandbox::new();
        let project = sandbox.folder("project");
        let before = project.write(mark, "").write("src/a", "").write(file, "").tree();
        let preview = detect(&mut project.serve(""));
        assert_eq!([&preview["template_id"], &preview["detection"]["stack"]["language"]], [id; 2]);
        assert!(preview["warnings"] == json!([]) && project.tree() == before, "{preview}");

        let mut server = admin(&project);
        server.call("init_confirm", confirming(&preview));
        assert_eq!(server.served(file), [format!("{id}-code"), format!("{id}-tests")]);
        project.build();
        assert_eq!(server.call("check_upgrade", json!({}))["has_changes"], false);
        assert_eq!(detect(&mut server)["has_blocking_warnings"], true);
        server.fails("init_confirm", confirming(&preview), "already initialised");
    }
}

#[test]
fn a_template_of_the_team_wins_and_has_its_placeholders_filled() {
    let sandbox = Sandbox::new();
    let [project, _] = shop(&sandbox);
    project.write(".agent/manifest.yaml", "targets: [codex] # ours\n");
    let mut server = project.serve(OURS);
    let preview = detect(&mut server);
    let (profiles, generated) =
        (&preview["detection"]["architecture_profiles"], &preview["generated"]);
    assert_eq!(column(profiles, "profile_id"), ["shop", "typescript"]);
    assert_eq!(generated["documents"][0]["title"], "Rules of no");
    assert_eq!(column(&generated["layer_rules"], "path_pattern"), ["app/*/domain/**"]);
    assert_eq!(column(&generated["edges"], "source_value"), ["domain"]);

    server.call("init_confirm", confirming(&preview));
    assert_eq!(server.served("app/pay/domain/a.ts"), ["rules"]);
    assert_eq!(project.read(".agent/manifest.yaml"), "targets: [codex] # ours\n");
}

#[test]
fn a_preview_holds_only_while_it_would_come_out_the_same() {
    let sandbox = Sandbox::new();
    let [project, templates] = shop(&sandbox);
    let mut server = project.serve(OURS);
    let preview = detect(&mut server);
    templates.append("shop/documents/old.md", "More.\n");
    server.fails("init_confirm", confirming(&preview), "run `init_detect` again");
    server.fails("init_detect", json!({ "project_root": ".." }), "not the place");
    assert!(!project.exists(".agent"));

    let empty =
        server.call("init_detect", json!({ "project_root": project.path, "skip_template": true }));
    let applied = server.call("init_confirm", confirming(&empty));
    assert_eq!(applied["files"], json!([".agent/template.lock", ".agent/manifest.yaml"]));
    assert_eq!(server.call("check_upgrade", json!({}))["template_id"], "none");
}

#[test]
fn what_would_take_a_guess_or_would_fail_blocks_the_preview() {
    type Spoil = fn(&Folder<'_>, &Folder<'_>);
    let cases: [(Spoil, &str); 5] = [
        (|project, _| _ = project.write("lib/a", ""), "could be any of"),
        (|project, _| _ = project.remove("app"), "nothing was found for `root`"),
        (|project, _| _ = project.shelve("rules", "title: Mine", "Mine."), "is taken"),
        (|_, ours| _ = ours.replace(MANIFEST, "id: rules}", "id: ruls}"), "no document `ruls`"),
        (
            |_, ours| {
                let twin = SHOP.replace("id: shop", "id: mall");
                ours.write("mall/manifest.yml", twin);
                ours.write("mall/documents/rules.md", "A.").write("mall/documents/old.md", "A.");
            },
            "fit equally well",
        ),
    ];
    for (spoil, why) in cases {
        let sandbox = Sandbox::new();
        let [project, templates] = shop(&sandbox);
        spoil(&project, &templates);
        let (before, mut server) = (project.tree(), project.serve(OURS));
        let preview = detect(&mut server);
        assert_eq!(preview["has_blocking_warnings"], true, "{why}");
        server.fails("init_confirm", confirming(&preview), why);
        assert!(project.tree() == before);
    }
}

#[test]
fn a_fault_in_a_template_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    let [project, templates] = shop(&sandbox);
    let mut server = project.serve(OURS);
    let here = json!({ "project_root": "." });
    for (old, new, why) in [
        ("required: true", "requierd: true", "manifest.yaml:8"),
        ("seed_edges", "seed_edge", "did you mean `seed_edges`"),
        ("weight: 60", "weight: high", "manifest.yaml:5"),
        ("version: 1.9\n", "", "`version`"),
        ("file: old.md", "file: ../../old.md", "leads out of the template"),
        ("file: old.md", "file: absent.md", "absent.md"),
    ] {
        templates.write(MANIFEST, SHOP).replace(MANIFEST, old, new);
        server.fails("init_detect", here.clone(), why);
    }
    templates.remove(MANIFEST);
    server.fails("init_detect", here, "has no template");
}

#[test]
fn a_template_that_windows_saved_gives_the_same_preview() {
    let sandbox = Sandbox::new();
    let [project, templates] = shop(&sandbox);
    let clean = detect(&mut project.serve(OURS));
    for path in [MANIFEST, "shop/documents/rules.md"] {
        templates.write(path, format!("\u{feff}{}", templates.read(path).replace('\n', "\r\n")));
    }
    assert_eq!(detect(&mut project.serve(OURS)), clean);
}

#[test]
fn the_template_in_the_manual_works() {
    let manual = include_str!("../../../docs/proposals.md");
    let (_, example) = manual.split_once("```yaml").unwrap();
    let sandbox = Sandbox::new();
    let [project, templates] = shop(&sandbox);
    templates.write(MANIFEST, example.split_once("```").unwrap().0);
    let mut server = project.serve(OURS);
    let preview = detect(&mut server);
    server.call("init_confirm", confirming(&preview));
    assert_eq!(server.served("app/pay/domain/a.ts"), ["rules"]);
}
