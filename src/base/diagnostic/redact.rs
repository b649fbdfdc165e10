//! Masks secrets in diagnostics, diffs and reports.
//!
//! | Text | Goes through |
//! | --- | --- |
//! | A diagnostic's message and hint | [`message`] |
//! | Every diff, and the excerpt of a diagnostic | [`source_text`] |
//! | Every report of a command | [`tokens`] or [`tokens_in_json`] |
//! | Hand-written settings, where any value may be a secret | [`foreign`] or [`outline`] |
//!
//! Data that must be exact, such as a patch file or a document from `route`, is never masked.

use std::{borrow::Cow, cmp::Reverse};

use serde_json::Value;

use crate::base::text::{edited, secret, secret::Certainty};

const MASK: &str = "***";

/// Masks each token in a vendor's format, such as `ghp_…`. Line breaks are kept, so that line
/// numbers do not shift.
pub(crate) fn tokens(text: &str) -> Cow<'_, str> {
    let mask_line = |line: &str| {
        let content = line.trim_end_matches(['\r', '\n']);
        [MASK, &line[content.len()..]].concat()
    };
    let edits = secret::tokens(text).map(|found| {
        let masked = text[found.range.clone()].split_inclusive('\n').map(mask_line).collect();
        (found.range, masked)
    });
    let edits: Vec<_> = edits.collect();
    if edits.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(edited(text, &edits)) }
}

/// Masks [`tokens`], and each random-looking value assigned to a name such as `API_KEY`.
pub(crate) fn source_text(text: &str) -> String {
    let text = tokens(text);
    let likely = secret::find(&text).filter(|found| found.certainty >= Certainty::Likely);
    let mut values: Vec<_> = likely.filter_map(|found| found.value).collect();
    values.sort_by_key(|value| (value.start, Reverse(value.end)));
    values.dedup_by(|later, earlier| later.start < earlier.end);
    let edits: Vec<_> = values.into_iter().map(|value| (value, MASK.to_owned())).collect();
    edited(&text, &edits)
}

/// Applies [`tokens`] to every string in `value`, keys included.
pub(crate) fn tokens_in_json(value: Value) -> Value {
    let mask = |text: String| match tokens(&text) {
        Cow::Owned(masked) => masked,
        Cow::Borrowed(_) => text,
    };
    match value {
        Value::String(text) => mask(text).into(),
        Value::Array(values) => values.into_iter().map(tokens_in_json).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (mask(key), tokens_in_json(value))).collect()
        }
        other => other,
    }
}

/// Masks every part of a hand-written `value` that is not also in the generated value `ours`.
pub(crate) fn foreign(value: &Value, ours: Option<&Value>) -> Value {
    match value {
        _ if ours == Some(value) => value.clone(),
        Value::Object(fields) => {
            let field = |(key, value): (&String, &Value)| match ours.and_then(|ours| ours.get(key))
            {
                Some(ours) => (key.clone(), foreign(value, Some(ours))),
                None => (outline(key), foreign(value, None)),
            };
            fields.iter().map(field).collect()
        }
        Value::Array(elements) => {
            let ours = ours.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
            let element = |(index, element): (usize, &Value)| {
                foreign(element, ours.iter().find(|ours| *ours == element).or(ours.get(index)))
            };
            elements.iter().enumerate().map(element).collect()
        }
        _ => MASK.into(),
    }
}

/// Shortens a hand-written key, rule or command to just enough to find it: its first word. That
/// word is masked too unless it looks like a name.
///
/// `Bash(curl -u me:pw)` becomes `Bash(***)`, and `./notify.sh pw` becomes `./notify.sh ***`.
pub(crate) fn outline(text: &str) -> String {
    let (word, rest) = text.split_at(text.find([' ', '(']).unwrap_or(text.len()));
    let is_name = word.len() <= 48
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./*".contains(c))
        && word.matches(|c: char| c.is_ascii_digit()).count() <= 1;
    match rest.chars().next() {
        _ if !is_name => MASK.to_owned(),
        None => word.to_owned(),
        Some('(') => format!("{word}({MASK})"),
        Some(_) => format!("{word} {MASK}"),
    }
}

/// Masks [`tokens`], and the user information and the query of every URL.
pub(super) fn message(text: &str) -> String {
    let text = tokens(text).into_owned();
    if !text.contains('@') && !text.contains('?') {
        return text;
    }
    text.split_inclusive(char::is_whitespace).map(redact_word).collect()
}

fn redact_word(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else {
        return redact_scp(word);
    };
    // A password may contain a slash, so everything up to the last `@` is masked.
    let (user, rest) = match rest.rsplit_once('@') {
        Some((user, _)) if scheme.ends_with("ssh") && !user.contains(':') => (String::new(), rest),
        Some((_, host)) => (format!("{MASK}@"), host),
        None => (String::new(), rest),
    };
    let rest = match rest.split_once('?') {
        Some((path, query)) => {
            let kept =
                query.trim_end_matches(|c: char| c.is_whitespace() || "`'\":,}]".contains(c));
            format!("{path}?{MASK}{}", &query[kept.len()..])
        }
        None => rest.to_owned(),
    };
    format!("{scheme}://{user}{rest}")
}

/// Masks `user:password@host.name/path`, which is a URL whose scheme was forgotten.
fn redact_scp(word: &str) -> String {
    match word.rsplit_once('@') {
        Some((user, host)) if user.contains(':') && names_a_host(host) => format!("{MASK}@{host}"),
        _ => word.to_owned(),
    }
}

fn names_a_host(text: &str) -> bool {
    text.split_once(['/', ':']).is_some_and(|(host, _)| host.contains('.'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_go_and_the_rest_stays() {
        for (text, expected) in [
            ("repo: https://me:s3/cr@t@host/a.git", "repo: https://***@host/a.git"),
            ("'https://token@host/a.git': no", "'https://***@host/a.git': no"),
            ("`https://host/a?token=x` failed", "`https://host/a?***` failed"),
            ("ssh://me:secret@host/a", "ssh://***@host/a"),
            ("me:secret@example.com/a", "***@example.com/a"),
            ("ssh://git@host/a git@example.com:a", "ssh://git@host/a git@example.com:a"),
            ("org:acme@0123abc:skills/a.md?", "org:acme@0123abc:skills/a.md?"),
        ] {
            assert_eq!(message(text), expected);
        }
    }

    #[test]
    fn a_token_is_masked_and_an_example_is_not() {
        let (token, example) = (format!("ghp_{}", "k7Qz9Rb2Xw".repeat(4)), "x".repeat(36));
        assert_eq!(
            tokens(&format!("A={token}, B=ghp_{example}, C={token}")),
            format!("A=***, B=ghp_{example}, C=***")
        );
    }

    #[test]
    fn every_line_of_a_private_key_is_masked() {
        let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
        let line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC";
        assert_eq!(
            tokens(&format!("{begin}\r\n{line}\r\n{line}\r\n{end}\r\nNext.")),
            "***\r\n***\r\n***\r\n*** PRIVATE KEY-----\r\nNext."
        );
    }

    #[test]
    fn a_persons_value_shows_only_what_ours_has_too() {
        let ours = json!({"command": "serve", "args": ["-v"]});
        let theirs =
            json!({"command": "serve", "args": [1234, "-v"], "env": {"PW": "a", "k1x9": 1}});
        assert_eq!(
            foreign(&theirs, Some(&ours)),
            json!({"command": "serve", "args": ["***", "-v"], "env": {"PW": "***", "***": "***"}})
        );
    }

    #[test]
    fn an_outline_keeps_only_a_leading_name() {
        for (text, expected) in [
            ("WebFetch", "WebFetch"),
            ("Bash(curl -u me:pw)", "Bash(***)"),
            ("python3 notify.py pw", "python3 ***"),
            ("PW=secret make", "***"),
            ("https://host/secret", "***"),
        ] {
            assert_eq!(outline(text), expected);
        }
    }
}
