//! Keeps credentials out of the layer, from which they would be copied to every engine.

use serde_json::Value;

use super::{Find, Proposal};
use crate::{
    diagnostic::{Code, Diagnostic},
    emit::input::Sort,
    text::{as_text, secret},
};

const ADVICE: &str = "replace the value with a reference such as `${TOKEN}`, revoke it if it was ever committed, then run `agent-ctx import` again";

impl Proposal<'_> {
    pub(super) fn hold_back_secrets(&mut self) {
        let (place, mut warnings) = (self.place, Vec::new());
        self.leave(|find| {
            let what = secret_in(find)?;
            let sighting = find.first();
            let item = sighting
                .slot
                .as_ref()
                .map_or_else(|| sighting.seen.path.clone(), |slot| slot.keys().join("."));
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
        .or_else(|| maps.find_map(|(key, value)| in_value(key, value, is_setting)))
}

fn shaped(text: &str, is_setting: bool) -> Option<String> {
    let counts = |found: &secret::Secret| {
        found.is_certain || (is_setting && !secret::is_placeholder(&text[found.range.clone()]))
    };
    secret::find(text).find(counts).map(|found| found.kind.to_owned())
}

fn in_value(key: &str, value: &Value, is_setting: bool) -> Option<String> {
    match value {
        Value::String(text) => shaped(text, is_setting).or_else(|| {
            let words: Vec<_> = text.split([' ', '?', '&']).collect();
            is_setting.then(|| named(key, text).or_else(|| in_words(&words))).flatten()
        }),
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

/// `--token VALUE`, `Authorization: Bearer VALUE` or `TOKEN=VALUE` among the words of a command.
fn in_words(words: &[&str]) -> Option<String> {
    let words: Vec<_> = words
        .iter()
        .map(|word| word.trim_matches(['"', '\'']))
        .filter(|word| !is_scheme(word))
        .collect();
    let flagged = words.windows(2).filter(|pair| {
        (pair[0].starts_with("--") && !pair[0].contains('=')) || pair[0].ends_with(':')
    });
    let pairs = flagged.map(|pair| (pair[0].trim_end_matches(':'), pair[1]));
    pairs
        .chain(words.iter().filter_map(|word| word.split_once('=')))
        .find_map(|(name, value)| named(name, value))
}

fn is_scheme(word: &str) -> bool {
    ["bearer", "basic"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme))
}

/// A value is taken for a secret by its name, unless it is a reference, a path, a switch or a hint.
fn named(name: &str, value: &str) -> Option<String> {
    let value = value.split_whitespace().find(|word| !is_scheme(word))?.trim_matches(['"', '\'']);
    let is_reference =
        value.contains(['$', '%']) && (value.contains("${") || value.starts_with(['$', '%']));
    let is_literal = value.len() >= 6
        && !is_reference
        && !value.starts_with(['-', '.', '/', '~'])
        && !secret::is_placeholder(value);
    (secret::is_secret_name(name) && is_literal).then(|| format!("a secret in `{name}`"))
}
