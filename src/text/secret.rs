//! Values that look like credentials.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// What a credential is, how it is written, and whether nothing else is written that way.
#[rustfmt::skip]
const SHAPES: [(&str, &str, bool); 9] = [
    ("an AWS access key", r"AKIA[0-9A-Z]{16}", true),
    ("a private key", r"-----BEGIN (?:RSA |EC |OPENSSH |PGP )?PRIVATE KEY(?: BLOCK)?-----", true),
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{16,}|github_pat_[A-Za-z0-9_]{22,}", true),
    ("a Slack token", r"xox[abprs]-[A-Za-z0-9-]{10,}", true),
    ("a webhook's key", r"hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,}|discord(?:app)?\.com/api/webhooks/[0-9]+/[A-Za-z0-9_-]{30,}", true),
    ("an API key", r"(?-u:\b)(?:sk-(?:ant|proj)-[A-Za-z0-9_-]{20,}|sk-[A-Za-z0-9]{32,}|[sr]k_live_[A-Za-z0-9]{16,}|AIza[A-Za-z0-9_-]{35}|glpat-[A-Za-z0-9_-]{20,})", true),
    ("a JSON web token", r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}", false),
    ("an assigned secret", r#"(?i-u:api[_-]?key|secret|password|passwd|token)["']?[ \t]*[:=][ \t]*["']?[A-Za-z0-9/+_-]{16,}"#, false),
    ("a password in a URL", r"://[A-Za-z0-9._%+-]*:[A-Za-z0-9._%+!~*#^&-][A-Za-z0-9._%+!~*#^&$=-]{5,}@", false),
];

static PATTERNS: LazyLock<[Regex; 9]> =
    LazyLock::new(|| SHAPES.map(|(_, pattern, _)| crate::text::pattern(pattern)));

#[derive(Debug)]
pub(crate) struct Secret {
    /// What it looks like, as in "a private key".
    pub kind: &'static str,
    pub range: Range<usize>,
    /// Whether it could hardly be an example or something else.
    pub is_certain: bool,
}

/// Every match in `text`, kind by kind.
pub(crate) fn find(text: &str) -> impl Iterator<Item = Secret> {
    SHAPES.iter().zip(PATTERNS.iter()).flat_map(move |(&(kind, _, is_distinct), pattern)| {
        pattern.find_iter(text).map(move |found| {
            // A header with no key below it is how documents speak of keys.
            let is_bare = found.as_str().ends_with("-----")
                && text[found.end()..]
                    .trim_start()
                    .bytes()
                    .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/\\".contains(byte))
                    .count()
                    < 16;
            let is_certain = is_distinct && !is_bare && !is_placeholder(found.as_str());
            Secret { kind, range: found.range(), is_certain }
        })
    })
}

/// Whether `value` only shows where a secret would go.
pub(crate) fn is_placeholder(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    ["example", "xxxx", "your", "placeholder", "changeme", "redacted", "...", "<", "****"]
        .iter()
        .any(|sign| value.contains(sign))
}

/// Whether a setting, a header or a flag of this name would hold a credential.
pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or_default();
    [
        "key",
        "pass",
        "pat",
        "auth",
        "authorization",
        "cookie",
        "credential",
        "credentials",
        "pwd",
        "dsn",
    ]
    .contains(&last)
        || ["token", "secret", "password", "passwd", "apikey"]
            .iter()
            .any(|word| last.ends_with(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_is_never_certain() {
        let certain = |text: &str| find(text).any(|secret| secret.is_certain);
        assert!(certain(&format!("ghp_{}", "a1B2".repeat(9))));
        assert!(!certain(&format!("ghp_{}", "x".repeat(36))));
        assert!(!certain("It starts with -----BEGIN PRIVATE KEY----- and so on."));
        assert!(is_secret_name("GITHUB_TOKEN") && !is_secret_name("TOKEN_FILE"));
    }
}
