//! References to environment variables in a server's values. They are translated, never read.

use std::ops::Range;

use crate::text::{is_identifier, is_word_char};

/// `${NAME}` or `${NAME:-default}`. The `${env:NAME}` of some editors is read as `${NAME}`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub default: Option<&'a str>,
    pub range: Range<usize>,
}

pub(super) fn references(text: &str) -> impl Iterator<Item = Variable<'_>> {
    let mut start = 0;
    text.split_inclusive('}').filter_map(move |piece| {
        let (piece_start, end) = (start, start + piece.len());
        start = end;
        let open = piece.rfind("${")?;
        let inner = piece[open + 2..].strip_suffix('}')?;
        let (name, default) =
            inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        is_identifier(name).then_some(Variable { name, default, range: piece_start + open..end })
    })
}

/// `text` with each reference as `write` spells it.
pub(super) fn rewrite(text: &str, mut write: impl FnMut(&Variable<'_>) -> String) -> String {
    let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
    for variable in references(text) {
        out.push_str(&text[copied..variable.range.start]);
        out.push_str(&write(&variable));
        copied = variable.range.end;
    }
    out + &text[copied..]
}

/// `text` with each reference in the shell's braced form.
pub(super) fn braced(text: &str) -> String {
    rewrite(text, |Variable { name, default, .. }| match default {
        Some(default) => format!("${{{name}:-{default}}}"),
        None => format!("${{{name}}}"),
    })
}

/// The first `$NAME` without braces, which is plain text in a source but not to every engine.
pub(super) fn unbraced(text: &str) -> Option<&str> {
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
        assert_eq!(unbraced("${T} $5 $V_1/x"), Some("V_1"));
    }
}
