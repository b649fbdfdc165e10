//! The ways to accept a finding.

use super::{MANIFEST, NONE, lint, project, skill};
use crate::support::Sandbox;

#[test]
fn a_comment_silences_its_line_and_the_next() {
    let text = "`src/a.rs` <!-- agent-ctx:allow dead-path -->\n\n\
        <!-- agent-ctx:allow dead-link, dead-path -->\n`src/b.rs` [c](c.md)\n`src/d.rs`\n";
    assert_eq!(lint(&[("AGENTS.md", text)]), ["dead-path AGENTS.md:5"]);
}

#[test]
fn a_comment_silences_only_the_codes_before_its_reason() {
    let text = "<!-- agent-ctx:allow dead-link -- it is no dead-path -->\n`src/b.rs` [c](c.md)\n";
    assert_eq!(lint(&[("AGENTS.md", text)]), ["dead-path AGENTS.md:2"]);
}

#[test]
fn a_comment_may_silence_its_whole_file_and_no_other() {
    let text = "`src/a.rs`\n\n<!-- agent-ctx:allow-file dead-path-->\n";
    assert_eq!(
        lint(&[("AGENTS.md", text), ("GEMINI.md", "`src/a.rs`")]),
        ["dead-path GEMINI.md:1"]
    );
}

#[test]
fn front_matter_takes_a_comment_of_yaml() {
    let text = skill("# agent-ctx:allow near-miss-key\nsummry: Money", "Text.");
    assert_eq!(lint(&[(MANIFEST, ""), (".agent/a.md", &text)]), NONE);
}

#[test]
fn a_flag_silences_a_code_everywhere() {
    let sandbox = Sandbox::new();
    let folder = project(&sandbox, &[("CLAUDE.md", "`src/a.rs` @docs/b.md\n")]);
    folder.run("lint --strict --allow dead-import").exits(1);
    folder.run("lint --strict --allow dead-import,dead-path").exits(0);
    folder.run("lint --allow dead-paths").exits(2).says("did you mean `dead-path`?");
}

#[test]
fn the_manifest_accepts_warnings_and_no_errors() {
    let manifest = (MANIFEST, "allow_warnings: [dead-path, hidden-character]");
    let found = lint(&[manifest, (".agent/a.md", "`src/a.rs` a\u{200b}b\n\na\u{202e}b\n")]);
    assert_eq!(found, ["hidden-character .agent/a.md:3"]);
}
