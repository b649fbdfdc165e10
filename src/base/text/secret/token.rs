//! Credentials in a vendor's own format.
//!
//! Every build searches all that it writes, so one pass looks for the formats' prefixes, and a
//! format's pattern is compiled only once its prefix has been seen.

use std::{
    collections::BTreeSet,
    iter,
    sync::{LazyLock, OnceLock},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input};
use regex::Regex;

use super::{Certainty, Secret, value};
use crate::base::text::pattern;

struct Format {
    kind: &'static str,
    prefixes: &'static [&'static str],
    /// The pattern of what follows a prefix. Its first group is the generated part.
    rest: &'static str,
    /// The length of the shortest generated part that the vendor issues.
    length: usize,
}

const API_KEY: &str = "an API key";
const GITHUB: &str = "a GitHub token";
const SLACK: &str = "a Slack token";
const WEBHOOK: &str = "a webhook's key";

/// The pattern of what follows `-----BEGIN `: the label, any headers, and the lines of the key. The
/// text may be quoted, with `\n` for each line break.
const PRIVATE_KEY: &str = r#"(?x) [A-Z0-9\ ]{0,12} PRIVATE\ KEY (?:\ BLOCK)? -----
    (?: (?:[\ \t\r\n]|\\+[rn])+ (?:Proc-Type|DEK-Info|Version|Comment): [\ -\[\]-~]{0,80} ){0,3}
    (?: (?:[\ \t\r\n>"',]|\\+[rn])*
        ( [A-Za-z0-9+/=]{16,} (?: (?:[\ \t\r\n>"',]|\\+[rn])+ [A-Za-z0-9+/=]{16,} )* )
        (?: (?:[\ \t\r\n>"',]|\\+[rn])+ (?: [A-Za-z0-9+/=]+ (?:[\ \t\r\n>"',]|\\+[rn])+ ){0,2}
            -----END )?
    )?"#;

#[rustfmt::skip]
const FORMATS: [Format; 20] = [
    Format { kind: "an AWS access key", prefixes: &["AKIA"], rest: "([0-9A-Z]{16})", length: 16 },
    Format { kind: "a private key", prefixes: &["-----BEGIN "], rest: PRIVATE_KEY, length: 64 },
    Format { kind: GITHUB, prefixes: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], rest: "([A-Za-z0-9]{16,})", length: 36 },
    Format { kind: GITHUB, prefixes: &["github_pat_"], rest: "([A-Za-z0-9_]{22,})", length: 60 },
    Format { kind: SLACK, prefixes: &["xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-"], rest: "([A-Za-z0-9-]{10,})", length: 32 },
    Format { kind: SLACK, prefixes: &["xapp-", "xoxc-", "xoxe-"], rest: "([0-9][A-Za-z0-9-]{40,})", length: 40 },
    Format { kind: WEBHOOK, prefixes: &["hooks.slack.com/services/"], rest: "T[A-Z0-9]+/B[A-Z0-9]+/([A-Za-z0-9]{20,})", length: 24 },
    Format { kind: WEBHOOK, prefixes: &["discord.com/api/webhooks/", "discordapp.com/api/webhooks/"], rest: "[0-9]+/([A-Za-z0-9_-]{30,})", length: 60 },
    // Anthropic, OpenAI and OpenRouter.
    Format { kind: API_KEY, prefixes: &["sk-"], rest: "((?:ant|proj|svcacct|admin|or-v1)-[A-Za-z0-9_-]{20,}|[A-Za-z0-9]{32,})", length: 32 },
    // Stripe.
    Format { kind: API_KEY, prefixes: &["sk_live_", "rk_live_"], rest: "([A-Za-z0-9]{16,})", length: 24 },
    // Google.
    Format { kind: API_KEY, prefixes: &["AIza"], rest: "([A-Za-z0-9_-]{35})", length: 35 },
    // GitLab, and Google's OAuth clients.
    Format { kind: API_KEY, prefixes: &["glpat-", "GOCSPX-"], rest: "([A-Za-z0-9_-]{20,})", length: 20 },
    // Hugging Face.
    Format { kind: API_KEY, prefixes: &["hf_"], rest: "([A-Za-z0-9]{16,})", length: 30 },
    // npm, Notion, Linear, Groq, xAI and Supabase.
    Format { kind: API_KEY, prefixes: &["npm_", "ntn_", "lin_api_", "gsk_", "xai-", "sbp_"], rest: "([A-Za-z0-9]{36,})", length: 36 },
    // PyPI, Atlassian, Sentry and Figma.
    Format { kind: API_KEY, prefixes: &["pypi-AgE", "ATATT3", "sntrys_", "sntryu_", "figd_"], rest: "([A-Za-z0-9_=+/-]{40,})", length: 40 },
    // Docker Hub.
    Format { kind: API_KEY, prefixes: &["dckr_pat_"], rest: "([A-Za-z0-9_-]{27,})", length: 27 },
    // DigitalOcean and Shopify.
    Format { kind: API_KEY, prefixes: &["dop_v1_", "shpat_"], rest: "([0-9a-f]{32,})", length: 32 },
    // SendGrid.
    Format { kind: API_KEY, prefixes: &["SG."], rest: r"([A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43})", length: 66 },
    // Azure Storage. The key of its emulator, which starts with `Eby8vdM02x`, is published.
    Format { kind: API_KEY, prefixes: &["AccountKey="], rest: "(?:Eby8vdM02x|([A-Za-z0-9+/]{86}==))", length: 88 },
    // age.
    Format { kind: API_KEY, prefixes: &["AGE-SECRET-KEY-1"], rest: "([0-9A-Z]{58})", length: 58 },
];

/// A search for all prefixes, and the index in [`FORMATS`] of each.
static PREFIXES: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let (prefixes, formats): (Vec<&str>, _) = (FORMATS.iter().enumerate())
        .flat_map(|(index, format)| format.prefixes.iter().map(move |&prefix| (prefix, index)))
        .unzip();
    let search = AhoCorasick::builder()
        // This kind is quick to build, and only a leftmost search uses vector instructions.
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .match_kind(aho_corasick::MatchKind::LeftmostFirst)
        .build(prefixes);
    (search.expect("the prefixes are fixed"), formats)
});

static PATTERNS: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];

/// The tokens and private keys in `text` that are at least likely, in order. No two overlap.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Secret> {
    matches(text).map(|(_, found)| found).filter(|found| found.certainty >= Certainty::Likely)
}

/// Every match, in the order of [`FORMATS`].
pub(super) fn by_kind(text: &str) -> impl Iterator<Item = Secret> {
    let mut all: Vec<_> = matches(text).collect();
    all.sort_by_key(|&(format, _)| format);
    all.into_iter().map(|(_, found)| found)
}

/// Every match in order, with the index of its format.
fn matches(text: &str) -> impl Iterator<Item = (usize, Secret)> {
    let (search, formats) = &*PREFIXES;
    let mut at = 0;
    iter::from_fn(move || {
        loop {
            let prefix = search.find(Input::new(text).range(at..))?;
            let format = formats[prefix.pattern()];
            at = prefix.end();
            if let Some(found) = read(format, text, prefix.start(), prefix.end()) {
                at = found.range.end;
                return Some((format, found));
            }
        }
    })
}

/// Matches the rest of `FORMATS[index]`, whose prefix was found at `start..middle`.
fn read(index: usize, text: &str, start: usize, middle: usize) -> Option<Secret> {
    let format = &FORMATS[index];
    let is_word_start = starts_a_word(text, start);
    // Many words end in a short prefix, as `task-` does.
    if !is_word_start && middle - start <= 3 {
        return None;
    }
    let rest = PATTERNS[index].get_or_init(|| pattern(&format!("^(?:{})", format.rest)));
    let found = rest.captures(&text[middle..])?;
    let end = middle + found.get_match().end();
    let after = &text[end..];

    let generated = found.get(1).map_or("", |part| part.as_str());
    // A long key can contain a word such as "test" by chance, so only its start is checked.
    let opening = &generated[..generated.len().min(64)];
    let is_cut_short = generated.len() < format.length.max(128)
        && ["...", "…", "***"].iter().any(|sign| after.starts_with(sign));
    let certainty = if is_cut_short || is_filler(opening) {
        Certainty::Placeholder
    } else if !is_word_start || after.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        Certainty::Possible
    } else if generated.len() < format.length || value::is_made_up(opening) {
        Certainty::Likely
    } else {
        Certainty::Certain
    };
    Some(Secret { value: None, kind: format.kind, range: start..end, certainty })
}

/// Whether `at` is at a word boundary. An escape, such as `\n` or `%20`, also ends a word.
fn starts_a_word(text: &str, at: usize) -> bool {
    match text.as_bytes()[..at] {
        [] | [.., b'\\', _] | [.., b'%', _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric() || text[at..].starts_with('-'),
    }
}

/// Whether the generated part is missing, repeats a character or two, or is made of words.
fn is_filler(generated: &str) -> bool {
    let is_word = |word: &str| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        word.len() < 14
            && word.len() - letters.len() <= 3
            && (letters.bytes().all(|byte| byte.is_ascii_lowercase())
                || letters.bytes().all(|byte| byte.is_ascii_uppercase()))
    };
    generated.bytes().collect::<BTreeSet<_>>().len() < 4
        || generated.split(['-', '_']).all(is_word)
        || value::is_placeholder(generated)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds token text at run time, so that secret scanners find no token in this file.
    fn random(length: usize) -> String {
        "k7Qz9Rb2Xw".chars().cycle().take(length).collect()
    }

    fn key(label: &str, lines: &str) -> String {
        format!("-----BEGIN {label}PRIVATE KEY-----{lines}-----END {label}PRIVATE KEY-----")
    }

    #[test]
    fn a_token_is_certain_and_its_range_is_exact() {
        for token in [
            format!("AKIA{}", random(16).to_uppercase()),
            format!("ghp_{}", random(36)),
            format!("github_pat_{}_{}", random(22), random(59)),
            format!("xoxb-2048163264-{}", random(24)),
            format!("sk-ant-api03-{}", random(95)),
            format!("hf_{}", random(34)),
            format!("npm_{}", random(36)),
            format!("AIza{}", random(35)),
            format!("SG.{}.{}", random(22), random(43)),
            format!("AccountKey={}==", random(86)),
        ] {
            for before in ["", "é ", "a=", r"a\n", "Bearer%20"] {
                let text = format!("{before}{token}\".");
                let found: Vec<_> =
                    tokens(&text).map(|found| (found.is_certain(), &text[found.range])).collect();
                assert_eq!(found, [(true, token.as_str())]);
            }
        }
    }

    #[test]
    fn the_range_of_a_private_key_covers_all_its_lines() {
        let line = random(64);
        for text in [
            key("", &format!("\n{line}\n")),
            key("RSA ", &format!("\r\n  {line}\r\n  {line}\r\n  Qz==\r\n")),
            key("OPENSSH ", &format!(r"\n{line}\n{line}\nQz==\n")),
            key("EC ", &format!("\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n{line}\n")),
        ] {
            let found = tokens(&text).next().unwrap();
            assert!(found.is_certain() && !text[found.range.end..].contains("Qz"), "{text}");
        }
    }

    #[test]
    fn a_placeholder_is_no_token() {
        for text in [
            format!("ghp_{}", "x".repeat(36)),
            format!("ghp_{}", "a".repeat(36)),
            format!("ghp_{}…", random(20)),
            format!("AKIAIOSFODNN7{}", "EXAMPLE"),
            format!("task-{}", random(40)),
            format!("iVBORAKIA{}", random(40).to_uppercase()),
            format!("xoxb-{}", "put-the-bot-token-of-the-workspace-here"),
            format!("sk-ant-api03-{}", "REPLACE_WITH_THE_KEY_OF_THE_TEAM"),
            "hf_hub_download and npm_config_registry".to_owned(),
            "It starts with -----BEGIN PRIVATE KEY----- and so on.".to_owned(),
            key("", "\n...\n"),
            key("RSA ", &format!("\n{}...\n", random(64))),
        ] {
            assert_eq!(tokens(&text).count(), 0, "{text}");
        }
    }

    #[test]
    fn a_sequential_or_short_token_is_only_likely() {
        for rest in ["1234567890abcdefghijklmnopqrstuvwxyz".to_owned(), random(20)] {
            let text = format!("ghp_{rest}");
            assert_eq!(tokens(&text).next().unwrap().certainty, Certainty::Likely);
        }
    }

    #[test]
    fn every_pattern_compiles() {
        for format in &FORMATS {
            assert_eq!(pattern(format.rest).captures_len(), 2, "{}", format.rest);
        }
    }
}
