//! Context files and scoped rules.

use serde_json::json;

use super::{adopt, codes, left};
use crate::support::{Sandbox, page};

#[test]
fn a_context_file_becomes_the_project_document_and_needs_no_force() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let text =
        "# Rules\n\n<!-- BEGIN X -->\nUse `${{ secrets.KEY }}`.\n<!-- END X -->\n\n---\n\nCents.\n";
    place.write("CLAUDE.md", text);

    assert_eq!(adopt(&place)["targets"], json!(["claude"]));

    assert_eq!(place.read(".agent/project.md"), text);
    assert!(place.read("CLAUDE.md").ends_with(text));
}

#[test]
fn one_text_is_one_source_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    let wide = "\u{feff}# 規約\r\n金額は円。\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    place
        .write("CLAUDE.md", "\u{feff}# 規約\r\n金額は円。\r\n")
        .write("GEMINI.md", wide.collect::<Vec<_>>())
        .write("AGENTS.md", "# 規約\n金額は円。");

    let report = adopt(&place);

    assert_eq!(report["counts"], json!({"imported": 0, "merged": 1, "kept_apart": 0, "left": 0}));
    assert_eq!(place.read(".agent/project.md"), "# 規約\n金額は円。\n");
}

#[test]
fn different_texts_stay_with_their_engines() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("CLAUDE.md", "One.\n").write("GEMINI.md", "Two.\n");

    assert_eq!(adopt(&place)["counts"]["kept_apart"], 2);

    let has = |file| ["One.", "Two."].map(|text| place.read(file).contains(text));
    assert_eq!([has("CLAUDE.md"), has("GEMINI.md")], [[true, false], [false, true]]);
}

#[test]
fn a_file_that_only_points_to_another_has_no_source() {
    for pointer in ["@AGENTS.md\n", "See @AGENTS.md.\n", "AGENTS.md"] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place.write("CLAUDE.md", pointer).write("AGENTS.md", "Shared.\n");

        let report = adopt(&place);

        assert_eq!(report["files"], json!([".agent/manifest.yaml", ".agent/project.md"]));
        assert_eq!(place.read("CLAUDE.md"), pointer);
    }
}

#[test]
fn a_pointer_keeps_its_own_text() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("CLAUDE.md", "Never edit @AGENTS.md\n").write("AGENTS.md", "Shared.\n");

    adopt(&place);

    assert_eq!(place.read("CLAUDE.md"), "Never edit @AGENTS.md\n");
    assert!(!place.read("AGENTS.md").contains("Never edit"));
}

#[test]
fn an_import_that_found_no_file_from_its_folder_finds_none_afterwards() {
    for (file, after) in [
        (".github/copilot-instructions.md", "Include `@docs/a.md` always."),
        (".claude/CLAUDE.md", "Include `@docs/a.md` always."),
        (".claude/rules/all.md", "Include `@docs/a.md` always."),
        ("CLAUDE.md", "Include @docs/a.md always."),
        (".cursorrules", "Include @docs/a.md always."),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place.write("docs/a.md", "A.\n").write(file, "Include @docs/a.md always.\n");
        adopt(&place);
        assert_eq!(place.read(file).lines().last(), Some(after), "{file}");
    }
}

#[test]
fn imports_and_links_lead_to_the_same_files_after_a_move() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place
        .write("docs/a.md", "A.\n")
        .write(
            ".claude/CLAUDE.md",
            "Use @../docs/a.md and [a](../docs/a.md#top), not `@../b.md`.\n",
        )
        .write(".claude/rules/web/ui.md", "---\npaths: web/**\n---\n[a](../../../docs/a.md)\n");

    adopt(&place);

    assert_eq!(
        page(&place, ".agent/project.md").1,
        "Use @docs/a.md and [a](docs/a.md#top), not `@../b.md`."
    );
    assert!(
        place
            .read(".claude/CLAUDE.md")
            .ends_with("Use @../docs/a.md and [a](../docs/a.md#top), not `@../b.md`.\n")
    );
    assert_eq!(page(&place, ".claude/rules/web/ui.md").1, "[a](../../../docs/a.md)");
    assert!(!place.exists("CLAUDE.md") && !place.exists(".agents"));
}

#[test]
fn a_scoped_rule_keeps_its_globs_in_every_spelling() {
    for (path, head) in [
        (".claude/rules/ts.md", "paths:\n  - '*.{ts,js}'\n  - docs/**"),
        (".cursor/rules/ts.mdc", "globs: *.{ts,js}, docs/**\nalwaysApply: false"),
        (".github/instructions/ts.instructions.md", "applyTo: \"*.{ts,js},docs/**\""),
    ] {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place.write(path, format!("---\n{head}\n---\nNo any.\n"));

        adopt(&place);

        assert_eq!(page(&place, ".agent/ts.md").0["paths"], json!(["**/*.{ts,js}", "docs/**"]));
        assert!(place.read(path).ends_with("---\n\nNo any.\n"));
    }
}

#[test]
fn front_matter_that_no_artifact_carries_is_kept_and_reported() {
    let sandbox = Sandbox::new();
    let place = sandbox.folder("place");
    place.write("CLAUDE.md", "---\nteam: billing\n---\nCents.\n");

    assert_eq!(codes(&adopt(&place)), ["not-carried"]);

    assert_eq!(page(&place, ".agent/project.md").0, json!({"team": "billing"}));
}

#[test]
fn a_context_file_that_settings_name_is_copied_and_stays() {
    for settings in
        [json!({"context": {"fileName": ["docs/AI.md"]}}), json!({"contextFileName": "docs/AI.md"})]
    {
        let sandbox = Sandbox::new();
        let place = sandbox.folder("place");
        place
            .write("CLAUDE.md", "Cents.\n")
            .write(".gemini/settings.json", settings.to_string())
            .write("docs/AI.md", "Cents.\n");

        let report = adopt(&place);

        assert_eq!(codes(&report), ["unread-context"]);
        assert_eq!(left(&report), ["docs/AI.md"]);
        assert_eq!([place.read("docs/AI.md"), place.read(".agent/project.md")], ["Cents.\n"; 2]);
    }
}
