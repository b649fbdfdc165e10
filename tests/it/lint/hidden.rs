//! Credentials, and characters that a reviewer cannot see.

use super::{NONE, assert_rule, lint, project};
use crate::support::Sandbox;

/// Put together here, so that no scanner finds one in this file.
fn token() -> String {
    format!("ghp_{}", "k7Qz".repeat(9))
}

#[test]
fn a_credential_is_found_and_a_stand_in_is_not() {
    assert_rule(
        "secret",
        &[],
        &[
            &token(),
            &format!("password = {}", "q8w3e9r1".repeat(3)),
            &format!("hf_{}", "k7Qz".repeat(9)),
            "Authorization:Bearer abc123def456ghi789",
            "API_KEY_PROD=q8w3e9r1t5y7",
            "\"secretAccessKey\": \"q8w3e9r1t5y7\"",
            "AccountName=a;AccountKey=q8w3e9r1t5y7==",
        ],
        &[
            "cache_key: q8w3e9r1t5y7",
            "TOKEN_ID=q8w3e9r1t5y7",
            &format!("ghp_{}", "x".repeat(36)),
            "token: ${GITHUB_TOKEN}",
            "api_key = your-api-key-goes-here",
            "secret: name_of_the_vault_entry",
            "postgres://user:password@localhost/db",
            "A key starts with -----BEGIN PRIVATE KEY----- and goes on.",
        ],
    );
}

#[test]
fn settings_and_assets_are_searched_too() {
    let found = lint(&[
        (".mcp.json", &format!("{{\"env\": {{\"A\": \"{}\"}}}}", token())),
        (".claude/skills/a/run.sh", &format!("\nexport A={}", token())),
        ("src/config.rs", &token()),
    ]);
    assert_eq!(found, ["secret .claude/skills/a/run.sh:2", "secret .mcp.json:1"]);
}

#[test]
fn no_format_prints_the_credential() {
    let sandbox = Sandbox::new();
    let folder = project(&sandbox, &[("AGENTS.md", &format!("Put {} in `src/gone.rs`.", token()))]);
    for format in ["text", "json", "github", "sarif"] {
        let run = folder.run(&format!("lint --format {format}")).exits(1);
        run.prints("secret").prints("dead-path").omits("k7Qz");
    }
}

#[test]
fn an_invisible_character_is_found_unless_a_script_needs_it() {
    assert_rule(
        "hidden-character",
        &[],
        &["a\u{200b}b", "a \u{202e}b", "a\u{e0041}\u{e0042}", "a\u{2066}b", "a\u{feff}b"],
        &[
            "👩\u{200d}💻 and ❤\u{fe0f}",
            "می\u{200c}خواهم",
            "שלום\u{200f} a",
            "\u{1f3f4}\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
        ],
    );
    assert_eq!(lint(&[("AGENTS.md", "\u{feff}# Rules\n")]), NONE);
}

#[test]
fn a_character_that_reverses_text_is_an_error() {
    let sandbox = Sandbox::new();
    let run = project(&sandbox, &[("AGENTS.md", "ab\u{202e}c\n")]).run("lint").exits(1);
    run.prints("U+202E is in column 3").omits("\u{202e}");
}
