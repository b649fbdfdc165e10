//! Generators for property tests, shared by the unit tests and the integration tests.

use proptest::{prelude::*, test_runner::RngSeed};

/// Runs the same `cases` every time.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Text made of the pieces that mean something in YAML, TOML, JSON, Markdown or a shell.
pub fn awkward_text() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        ": ", " #", "#", "-", "---", "...", "\n", "\n---\n", "\t", " ", "\"", "\"\"\"", "'", "'''",
        "\\", "\\d", "`", "```", "~~~", "<!--", "-->", "{", "}", "[", "]", ",", "&", "*", "!", "|",
        ">", "%", "@", "<<", "?", "true", "no", "null", "~", "1.10", "0x1f", "1e3", "word", "é",
        "規", "🦀", "\u{85}", "\u{2028}", "\u{7f}", "\u{1b}", "\u{feff}",
    ];
    prop::collection::vec(prop::sample::select(PIECES), 0..8).prop_map(|pieces| pieces.concat())
}
