//! A document with `paths`: a native rule where an engine has them, and a line in the index.

use serde_json::json;

use super::{MANIFEST, document, stored};
use crate::support::{Folder, Sandbox, page};

const CLAUDE: &str = ".claude/rules/web.md";
const COPILOT: &str = ".github/instructions/web.instructions.md";

fn built<'a>(sandbox: &'a Sandbox, targets: &str, fields: &str) -> Folder<'a> {
    let place = sandbox.place(&format!("targets: [{targets}]"));
    let fields = format!("summary: the web\npaths: 'src/*.{{ts,js}}, docs/**'\n{fields}");
    place.write(".agent/web.md", document(&fields, "No globals.")).build();
    place
}

#[test]
fn each_engine_gets_the_rule_in_its_own_form() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox, "claude, cursor, antigravity", "");

    let paths = json!({"paths": ["src/*.{ts,js}", "docs/**/*"]});
    assert_eq!(page(&place, CLAUDE), (paths, "No globals.".to_owned()));
    let globs = "src/*.ts,src/*.js,docs/**";
    assert!(place.read(".cursor/rules/web.mdc").starts_with(&format!("---\nglobs: {globs}\n")));
    assert_eq!(
        page(&place, ".agents/rules/web.md").0,
        json!({"trigger": "glob", "globs": globs, "description": "the web"})
    );
}

#[test]
fn an_engine_without_rules_finds_it_by_the_index() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox, "codex", "");
    let context = place.read("AGENTS.md");
    assert!(context.contains("context/web.md`: the web (paths: `src/*.{ts,js}`, `docs/**`)\n"));
    assert!(!context.contains("No globals."));
    assert_eq!(place.read(".agents/context/web.md"), "No globals.\n");
}

#[test]
fn copilot_has_a_rule_of_its_own_only_when_claude_has_none() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox, "copilot", "");
    assert_eq!(page(&place, COPILOT).0["applyTo"], "src/*.{ts,js},docs/**");
    place.write(MANIFEST, "targets: [claude, copilot]").build();
    assert!(place.exists(CLAUDE) && !place.exists(COPILOT));

    let place = built(&sandbox, "claude, copilot", "targets: [copilot]");
    assert!(!place.exists(CLAUDE) && place.exists(COPILOT));
}

#[test]
fn a_leading_dot_and_a_folder_are_spelled_as_engines_match_them() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude, cursor]");
    place.write(".agent/web.md", document("paths: [./src/**, docs/]", "Web.")).build();
    assert_eq!(page(&place, CLAUDE).0["paths"], json!(["src/**/*", "docs/**/*"]));
    assert!(place.read(".cursor/rules/web.mdc").contains("globs: src/**,docs/**\n"));
    place.write(MANIFEST, "targets: [copilot]").build();
    assert_eq!(page(&place, COPILOT).0["applyTo"], "src/**,docs/**");
}

#[test]
fn delivery_always_outranks_paths() {
    let sandbox = Sandbox::new();
    let place = built(&sandbox, "claude", "delivery: always");
    assert!(place.read("CLAUDE.md").contains("No globals."));
    assert!(!place.exists(CLAUDE) && stored(&place).is_empty());
}

#[test]
fn an_import_still_leads_to_its_file_from_the_rule() {
    let sandbox = Sandbox::new();
    let place = sandbox.place("targets: [claude]");
    place.write(".agent/web.md", document("paths: [src/**]", "See @docs/a.md")).build();
    assert_eq!(page(&place, CLAUDE).1, "See @../../docs/a.md");
}
