//! Keeps credentials out of the layer, from which they would be copied to every engine.

use serde_json::Value;

use super::{Find, Proposal};
use crate::{
    diagnostic::{Code, Diagnostic},
    emit::input::Sort,
    text::{as_text, name, secret},
};

const ADVICE: &str = "replace the value with a reference such as `${TOKEN}`, revoke it if it was ever committed, then run `agent-ctx import` again";

impl Proposal<'_> {
    pub(super) fn hold_back_secrets(&mut self) {
        let (place, mut warnings) = (self.place, Vec::new());
        self.leave(|find| {
            let what = secret_in(find)?;
            let sighting = find.first();
            let item = sighting
                .entry
                .as_ref()
                .map_or_else(|| sighting.seen.path.clone(), |entry| entry.slot.keys().join("."));
            let message = format!("`{item}` is not imported: it holds what looks like {what}");
            warnings.push(
                Diagnostic::new(Code::Secret, message)
                    .in_file(place.show(&sighting.seen.path))
                    .with_hint(ADVICE),
            );
            Some("it holds what looks like a secret".to_owned())
        });
        self.warnings.extend(warnings);
    }
}

/// What the secret is, and never its value. Prose is full of examples, so there it must be certain.
fn secret_in(find: &Find) -> Option<String> {
    let is_setting = matches!(find.item.sort, Sort::Server | Sort::Hook | Sort::Rule);
    let assets = find.assets.iter().filter_map(|(_, asset)| as_text(&asset.bytes));
    let mut texts =
        assets.chain([find.item.body.as_str()]).chain(find.comments.iter().map(String::as_str));
    let mut maps = find.blocks.iter().map(|(_, block)| block).chain([&find.item.fields]).flatten();
    texts
        .find_map(|text| shaped(text, false))
        .or_else(|| {
            find.assets.iter().find_map(|(path, asset)| in_env_file(path, as_text(&asset.bytes)?))
        })
        .or_else(|| maps.find_map(|(key, value)| in_value(key, value, is_setting)))
}

pub(super) fn is_in_setting(value: &Value) -> bool {
    in_value("", value, true).is_some()
}

/// Git usually ignores such a file where it is, and might not ignore its copies.
fn in_env_file(path: &str, text: &str) -> Option<String> {
    let file = name::leaf(path);
    let is_env = file.split('.').skip(1).any(|part| part == "env");
    let is_sample = ["example", "sample", "template"].iter().any(|word| file.contains(word));
    let mut lines = text.lines().filter(|_| is_env && !is_sample);
    lines.find_map(|line| in_text("", line)).map(|what| format!("{what}, in `{path}`"))
}

fn shaped(text: &str, is_setting: bool) -> Option<String> {
    let counts = |found: &secret::Secret| {
        found.is_certain || (is_setting && !secret::is_placeholder(&text[found.range.clone()]))
    };
    secret::find(text).find(counts).map(|found| found.kind.to_owned())
}

fn in_value(key: &str, value: &Value, is_setting: bool) -> Option<String> {
    match value {
        Value::String(text) if is_setting => in_text(key, text),
        Value::String(text) => shaped(text, false),
        Value::Array(values) => {
            let words: Vec<_> =
                values.iter().filter_map(Value::as_str).filter(|_| is_setting).collect();
            values
                .iter()
                .find_map(|value| in_value("", value, is_setting))
                .or_else(|| in_words(&words))
        }
        // A subagent's front matter may hold servers of its own.
        Value::Object(fields) => fields.iter().find_map(|(inner, value)| {
            in_value(inner, value, is_setting || key == "env" || key == "headers")
        }),
        _ => None,
    }
}

/// The value of a setting, which may itself be JSON, a command, a URL or a connection string.
fn in_text(key: &str, text: &str) -> Option<String> {
    if let Ok(inner @ Value::Object(_)) = serde_json::from_str(text) {
        return in_value(key, &inner, true);
    }
    let words: Vec<_> = text.split([' ', '?', '&', ';']).collect();
    let is_keyed_url =
        |word: &&str| word.contains("://") && word.split('/').any(|part| is_random(part, 32));
    shaped(text, true)
        .or_else(|| named(key, text))
        .or_else(|| in_words(&words))
        .or_else(|| words.iter().any(is_keyed_url).then(|| "a key in a URL".to_owned()))
}

/// `--token VALUE`, `Authorization: Bearer VALUE`, `-u NAME:VALUE` or `TOKEN=VALUE` in a command.
fn in_words(words: &[&str]) -> Option<String> {
    let words = words.iter().map(|word| word.trim_matches(['"', '\'']));
    let words: Vec<_> = words.filter(|word| !is_scheme(word)).collect();
    let pairs = words.windows(2).filter_map(|pair| match (pair[0], pair[1]) {
        ("-u" | "--user", login) => {
            Some(("password", login.split_once(':')?.1)).filter(|(_, value)| !is_plain(value))
        }
        (flag, value) if flag.starts_with("--") && !flag.contains('=') => Some((flag, value)),
        (header, value) => Some((header.strip_suffix(':')?, value)).filter(|_| !is_plain(value)),
    });
    pairs
        .chain(words.iter().filter_map(|word| word.split_once('=')))
        .find_map(|(name, value)| named(name, value))
}

fn is_scheme(word: &str) -> bool {
    ["bearer", "basic", "token"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme))
}

/// A value is taken for a secret by its name, unless it is a reference, a path, a switch or a hint.
fn named(name: &str, value: &str) -> Option<String> {
    let value = value.split_whitespace().find(|word| !is_scheme(word))?.trim_matches(['"', '\'']);
    let default =
        value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')?.split_once(":-"));
    let value = default.map_or(value, |(_, default)| default);
    let is_harmless = value.len() < 6
        || value.contains("${")
        || value.starts_with(['$', '%', '-'])
        || is_path(value)
        || secret::is_placeholder(value)
        || (is_ambiguous(name) && is_plain(value));
    (secret::is_secret_name(name) && !is_harmless).then(|| format!("a secret in `{name}`"))
}

/// Whether ordinary settings have such a name too, as `SORT_KEY` and `--auth` do.
fn is_ambiguous(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "auth"].iter().any(|end| name.ends_with(end))
        && !["api", "secret", "access", "private"].iter().any(|word| name.contains(word))
}

/// Whether `value` reads as a word or a few, such as `created_at` or `oauth2`.
fn is_plain(value: &str) -> bool {
    let is_word = |word: &str| word.len() < 14 && word.chars().all(|c| c.is_ascii_alphabetic());
    value
        .strip_suffix(|c: char| c.is_ascii_digit())
        .unwrap_or(value)
        .split(['_', '-', '.'])
        .all(is_word)
}

fn is_path(value: &str) -> bool {
    let has_start = value.starts_with(['.', '/', '~']) || value.get(1..3) == Some(":\\");
    (has_start && !value.split(['/', '\\']).any(|part| is_random(part, 12)))
        || [".json", ".pem", ".key", ".p12", ".txt"].iter().any(|ending| value.ends_with(ending))
}

/// Whether `word` has at least `length` characters, and the mix of a generated key.
fn is_random(word: &str, length: usize) -> bool {
    let classes = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
    word.len() >= length
        && !word.contains(['.', '$'])
        && classes.iter().all(|class| word.as_bytes().iter().any(class))
}
