//! References to environment variables in a server's values. A build translates their syntax, and
//! never reads the variables.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::base::text::{is_identifier, is_word_char};

/// `${NAME}` or `${NAME:-default}`. The `${env:NAME}` of some editors is read as `${NAME}`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Variable<'a> {
    pub name: &'a str,
    pub default: Option<&'a str>,
    pub range: Range<usize>,
}

pub(crate) fn references(text: &str) -> impl Iterator<Item = Variable<'_>> {
    let (mut openings, mut found) = (Vec::new(), Vec::<Variable<'_>>::new());
    for (at, sign) in text.match_indices(['$', '}']) {
        if sign == "$" {
            openings.extend(text[at..].starts_with("${").then_some(at));
        } else if let Some(variable) = openings.pop().and_then(|open| read(text, open..at + 1)) {
            // A reference inside a default is part of that default.
            found.truncate(found.partition_point(|other| other.range.start < variable.range.start));
            found.push(variable);
        }
    }
    found.into_iter()
}

/// Parses the `${…}` at `range`. `None` if it is not a valid reference.
fn read(text: &str, range: Range<usize>) -> Option<Variable<'_>> {
    let inner = &text[range.start + 2..range.end - 1];
    let inner = inner.strip_prefix("env:").filter(|rest| !rest.starts_with('-')).unwrap_or(inner);
    let (name, rest) = inner.split_at(inner.find(|c| !is_word_char(c)).unwrap_or(inner.len()));
    let default = if rest.is_empty() { None } else { Some(rest.strip_prefix(":-")?) };
    is_identifier(name).then_some(Variable { name, default, range })
}

/// `text` with each reference replaced by what `write` returns for it.
pub(crate) fn rewrite(text: &str, mut write: impl FnMut(&Variable<'_>) -> String) -> String {
    let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
    for variable in references(text) {
        out.push_str(&text[copied..variable.range.start]);
        out.push_str(&write(&variable));
        copied = variable.range.end;
    }
    out + &text[copied..]
}

/// `text` with each reference in the shell's braced form.
pub(crate) fn braced(text: &str) -> String {
    rewrite(text, |Variable { name, default, .. }| match default {
        Some(default) => format!("${{{name}:-{default}}}"),
        None => format!("${{{name}}}"),
    })
}

/// Passes every text in `value` through `write`.
pub(crate) fn rewrite_all(value: &mut Value, write: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = write(text),
        Value::Array(values) => values.iter_mut().for_each(|value| rewrite_all(value, write)),
        Value::Object(fields) => fields.values_mut().for_each(|value| rewrite_all(value, write)),
        _ => {}
    }
}

/// `text` with braces around each `$NAME`.
pub(crate) fn with_braces(text: &str) -> String {
    let mut pieces = text.split('$');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let (name, rest) =
            piece.split_at(piece.len() - piece.trim_start_matches(is_word_char).len());
        if is_identifier(name) {
            format!("{text}${{{name}}}{rest}")
        } else {
            format!("{text}${piece}")
        }
    })
}

/// Replaces the variables that only an editor expands, such as `${workspaceFolder}`. Fails on one
/// that has no portable equivalent.
pub(crate) fn from_editor(server: &mut Map<String, Value>) -> Result<(), String> {
    let known = [
        ("${workspaceFolder}", "."),
        ("${userHome}", "${HOME}"),
        ("${pathSeparator}", "/"),
        ("${/}", "/"),
    ];
    let replace = |text: &str| {
        known.iter().fold(text.to_owned(), |text, (own, neutral)| text.replace(own, neutral))
    };
    server.values_mut().for_each(|value| rewrite_all(value, &replace));
    let text = Value::from(server.clone()).to_string();
    match ["${input:", "${command:", "${config:", "${workspace"]
        .into_iter()
        .find(|sign| text.contains(sign))
    {
        Some(sign) => Err(format!("only the editor can fill in its `{sign}…}}`")),
        None => Ok(()),
    }
}

/// The first `$NAME` without braces. A source treats it as plain text, but some engines expand it.
pub(crate) fn unbraced(text: &str) -> Option<&str> {
    let names = text
        .split('$')
        .skip(1)
        .map(|rest| &rest[..rest.len() - rest.trim_start_matches(is_word_char).len()]);
    names.into_iter().find(|name| is_identifier(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_respelled_and_all_else_is_kept() {
        assert_eq!(braced("a ${env:T} ${U:-é} {x} ${1} ${ $V"), "a ${T} ${U:-é} {x} ${1} ${ $V");
        assert_eq!(rewrite("${A:-${B}}/${ ${C}}", |found| found.name.to_owned()), "A/${ C}");
        assert_eq!(unbraced("${T} $5 $V_1/x"), Some("V_1"));
    }
}
