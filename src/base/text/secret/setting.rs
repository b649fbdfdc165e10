//! Credentials that are known by their name: variables, headers, flags and connection strings.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Certainty, Secret, find, value};
use crate::base::text::{name, pattern};

/// Words that name a credential, also at the end of a longer word such as `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 8] =
    ["token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey"];
const SECRET_WORDS: [&str; 9] =
    ["pass", "pat", "pw", "pwd", "authorization", "cookie", "credential", "credentials", "dsn"];
/// Words that ordinary settings end in too, as `SORT_KEY` and `--auth` do.
const AMBIGUOUS_WORDS: [&str; 3] = ["key", "auth", "sig"];
/// Words that mark a following `key` or `auth` as a credential, as in `SIGNING_KEY`.
const KEY_KINDS: [&str; 7] =
    ["api", "secret", "access", "private", "account", "signing", "encryption"];
/// Last words that only say which credential it is, as in `API_KEY_PROD`.
#[rustfmt::skip]
const QUALIFIERS: [&str; 20] = [
    "prod", "production", "dev", "development", "staging", "stage", "test", "qa", "live", "local",
    "old", "new", "primary", "secondary", "ro", "rw", "base", "value", "v", "b",
];
/// Last words of a setting that is about a credential and holds none, as in `TOKEN_FILE`.
#[rustfmt::skip]
const DESCRIPTIONS: [&str; 16] = [
    "file", "path", "dir", "url", "uri", "endpoint", "host", "id", "name", "arn", "ref", "env",
    "var", "command", "cmd", "address",
];

/// How strongly the name of a setting suggests that its value is a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum NameClass {
    /// `GITHUB_TOKEN`, `secretAccessKey` or `API_KEY_PROD`.
    Secret,
    /// `MAPS_KEY` or `SORT_KEY`: a secret unless its value is a word.
    Ambiguous,
    /// `TOKEN_ACME` or `TOKEN_BUDGET`: a secret if its value looks like one.
    Related,
    Ordinary,
}

impl NameClass {
    fn of(name: &str) -> Self {
        let mut words = words(name);
        while words.pop_if(|last| QUALIFIERS.contains(&last.as_str())).is_some() {}
        let Some((last, before)) = words.split_last() else { return Self::Ordinary };
        let is_among = |word: &String, list: &[&str]| list.contains(&word.as_str());
        let has_ending = |word: &String| SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
        let has_kind = before.iter().any(|word| is_among(word, &KEY_KINDS));

        if has_ending(last) || is_among(last, &SECRET_WORDS) {
            Self::Secret
        } else if is_among(last, &AMBIGUOUS_WORDS) {
            if has_kind { Self::Secret } else { Self::Ambiguous }
        } else if !is_among(last, &DESCRIPTIONS)
            && before.iter().any(|word| {
                has_ending(word) || is_among(word, &SECRET_WORDS) || (has_kind && word == "key")
            })
        {
            Self::Related
        } else {
            Self::Ordinary
        }
    }
}

/// The words of a name in lower case, whether it is `SNAKE_CASE`, `kebab-case` or `camelCase`.
fn words(name: &str) -> Vec<String> {
    let runs = name.split(|c: char| !c.is_ascii_alphabetic()).map(str::as_bytes);
    runs.flat_map(|run| run.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())))
        .map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
        .collect()
}

fn is_scheme(word: &str) -> bool {
    ["bearer", "basic", "token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme))
}

/// Whether `name` marks `value` as a secret. A variable reference, a path, a flag or a placeholder
/// is never one.
fn is_secret(name: &str, value: &str) -> bool {
    let value = value.trim();
    let value = match value.split_once(' ') {
        Some((scheme, rest)) if is_scheme(scheme) => rest,
        _ => value,
    };
    let value = value.trim_matches([' ', '"', '\'']);
    let default =
        value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')?.split_once(":-"));
    let value = default.map_or(value, |(_, default)| default);

    let fits_name = match NameClass::of(name) {
        NameClass::Secret => true,
        NameClass::Ambiguous => !value::is_plain(value),
        NameClass::Related => value::is_mixed(value) && !value.contains("://"),
        NameClass::Ordinary => false,
    };
    fits_name
        && value.len() >= 6
        && !is_scheme(value)
        && !value.contains("${")
        && !value.starts_with(['$', '%', '-'])
        && !value::is_path(value)
        && !value::is_placeholder(value)
}

/// The names and values in a command, a URL or a connection string: `--token VALUE`,
/// `Authorization: Bearer VALUE`, `-u NAME:VALUE` and `TOKEN=VALUE`.
fn assignments(text: &str) -> Vec<(&str, &str)> {
    let words = text.split([' ', '\t', '\n', '?', '&', ';']);
    let words = words.map(|word| word.trim_matches(['"', '\'', '(', ')']));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();

    let mut found = Vec::new();
    for (at, &word) in words.iter().enumerate() {
        found.extend(word.split_once('='));
        // Without a space, `a:b` is as often a script's name or an image's tag.
        found.extend(word.split_once(':').filter(|(name, value)| {
            !name.contains('/') && !value.starts_with('/') && value::is_mixed(value)
        }));

        let Some(&next) = words[at + 1..].iter().take(2).find(|next| !is_scheme(next)) else {
            continue;
        };
        if word == "-u" || word == "--user" {
            let password = next.split_once(':').map(|(_, password)| ("password", password));
            found.extend(password.filter(|(_, password)| !value::is_plain(password)));
        } else if word.starts_with("--") && !word.contains('=') {
            found.push((word, next));
        } else if !value::is_plain(next) {
            match word.rsplit_once([':', '=']) {
                Some((name, rest)) if is_scheme(rest) => found.push((name, next)),
                Some((name, "")) if word.ends_with(':') => found.push((name, next)),
                _ if word.eq_ignore_ascii_case("bearer") => found.push(("Authorization", next)),
                _ => {}
            }
        }
    }
    found
}

/// A string within a field.
struct Leaf {
    key: String,
    text: String,
    /// Whether the string is configuration that a program reads, as opposed to prose.
    is_setting: bool,
}

impl Leaf {
    /// Adds every string at or below `value` to `all`.
    fn gather(key: &str, value: &Value, is_setting: bool, all: &mut Vec<Self>) {
        match value {
            Value::String(text) => match serde_json::from_str(text) {
                Ok(inner @ Value::Object(_)) if is_setting => Self::gather(key, &inner, true, all),
                _ => all.push(Self { key: key.to_owned(), text: text.clone(), is_setting }),
            },
            Value::Array(values) => {
                for value in values {
                    Self::gather("", value, is_setting, all);
                }
                // A flag and its value are separate elements, so check the joined words too.
                let words: Vec<_> = values.iter().filter_map(Value::as_str).collect();
                if is_setting && words.len() > 1 {
                    all.push(Self { key: String::new(), text: words.join(" "), is_setting });
                }
            }
            Value::Object(fields) => {
                // A subagent's front matter may hold servers of its own.
                let is_setting = is_setting || key == "env" || key == "headers";
                for (inner, value) in fields {
                    Self::gather(inner, value, is_setting, all);
                }
            }
            _ => {}
        }
    }

    /// The names and values of the secrets that are known by their name.
    fn named(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = [(self.key.as_str(), self.text.as_str())].into_iter();
        all.chain(assignments(&self.text)).filter(|(name, value)| is_secret(name, value))
    }

    fn secret(&self) -> Option<String> {
        // Prose is full of examples, so there a secret must be certain.
        let least = if self.is_setting { Certainty::Possible } else { Certainty::Certain };
        if let Some(found) = find(&self.text).find(|found| found.certainty >= least) {
            return Some(found.kind.to_owned());
        }
        if !self.is_setting {
            return None;
        }
        if let Some((name, _)) = self.named().next() {
            return Some(format!("a secret in `{name}`"));
        }
        let mut urls = self.text.split([' ', '?', '&', ';']).filter(|word| word.contains("://"));
        urls.any(|url| url.split('/').any(|part| value::is_random(part, 32)))
            .then(|| "a key in a URL".to_owned())
    }
}

/// Describes the first secret in a field, without revealing its value.
///
/// In a setting, such as a server or a hook, a possible secret counts. Elsewhere a secret must be
/// certain, except below `env` and `headers`.
pub(crate) fn in_field(key: &str, value: &Value, is_setting: bool) -> Option<String> {
    let mut leaves = Vec::new();
    Leaf::gather(key, value, is_setting, &mut leaves);
    leaves.iter().find_map(Leaf::secret)
}

/// Describes the first random-looking secret in a setting, without revealing its value. This is
/// cheap, because it compiles no regular expression.
pub(crate) fn generated_in_setting(key: &str, value: &Value) -> Option<String> {
    let mut leaves = Vec::new();
    Leaf::gather(key, value, true, &mut leaves);
    if leaves.iter().any(|leaf| url_passwords(&leaf.text).any(is_likely_password)) {
        return Some("a password in a URL".to_owned());
    }
    let mut named = leaves.iter().flat_map(Leaf::named);
    named
        .find(|(name, value)| is_likely(name, value))
        .map(|(name, _)| format!("a secret in `{name}`"))
}

/// The `PASSWORD` part of each `scheme://user:PASSWORD@host` in `text`.
fn url_passwords(text: &str) -> impl Iterator<Item = &str> {
    text.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(['/', ' ']).next()?;
        Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
    })
}

fn is_likely_password(password: &str) -> bool {
    value::is_generated(password) && is_secret("password", password)
}

/// Whether a value that [`is_secret`] accepts is also too random to be an ordinary value.
fn is_likely(name: &str, value: &str) -> bool {
    value::is_generated(value)
        && value::is_mixed(value)
        && (NameClass::of(name) != NameClass::Ambiguous || value::is_random(value, 16))
}

/// Whether `path` is a `.env` file, and not a sample of one.
pub(crate) fn is_env_file(path: &str) -> bool {
    let file = name::leaf(path);
    file.split('.').skip(1).any(|part| part == "env")
        && !["example", "sample", "template"].iter().any(|word| file.contains(word))
}

/// Like [`in_field`], for the file at `path` if it is a `.env` file.
pub(crate) fn in_env_file(path: &str, text: &str) -> Option<String> {
    if !is_env_file(path) {
        return None;
    }
    text.lines().find_map(|line| {
        let (key, value) = line.split_once('=').unwrap_or(("", line));
        in_field(name_at_end(key), &value.into(), true)
    })
}

/// The last word of `text`: `KEY` in `export KEY `.
fn name_at_end(text: &str) -> &str {
    text.split_whitespace().next_back().unwrap_or_default()
}

/// Finds random-looking values that are assigned to a name such as `API_KEY`, in any kind of text.
pub(super) fn assigned(text: &str) -> impl Iterator<Item = Secret> {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"([A-Za-z][A-Za-z0-9_-]*)["']?[ \t]*[:=][ \t]*["']?(?:(?i-u:bearer|basic|token) +)?([A-Za-z0-9/+_-]{12,})"#,
        )
    });
    ASSIGNMENT.captures_iter(text).filter_map(|found| {
        let (name, value) = (&found[1], &found[2]);
        (is_likely(name, value) && is_secret(name, value)).then(|| Secret {
            kind: "the value of a secret setting",
            range: found.get_match().range(),
            value: found.get(2).map(|value| value.range()),
            certainty: Certainty::Likely,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_judged_by_its_words() {
        for (expected, names) in [
            (
                NameClass::Secret,
                "GITHUB_TOKEN PGPASSWORD API_KEY_PROD secretAccessKey SECRET_KEY_BASE",
            ),
            (NameClass::Secret, "JIRA_TOKEN_2 SSH_PASSPHRASE AccountKey --api-key APIKey TOKEN_V2"),
            (NameClass::Ambiguous, "SORT_KEY --auth partitionKey"),
            (NameClass::Related, "TOKEN_BUDGET API_KEY_ACME"),
            (NameClass::Ordinary, "TOKEN_FILE MAX_TOKENS AWS_ACCESS_KEY_ID monkey PATH PROD"),
        ] {
            for name in names.split(' ') {
                assert_eq!(NameClass::of(name), expected, "{name}");
            }
        }
    }
}
