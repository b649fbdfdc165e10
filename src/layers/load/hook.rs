//! `hooks/<name>.yaml`.

use regex_syntax::ast::{ErrorKind, parse::Parser};

use crate::{
    base::{
        diagnostic::Code,
        text::yaml::{Fields, Value},
    },
    model::{EVENTS, Hook},
};

pub(super) fn read(fields: &mut Fields<'_>) -> Option<Hook> {
    let matcher = fields.get("matcher").and_then(matcher);
    let timeout =
        fields.get("timeout").and_then(|value| value.positive(Hook::MAX_TIMEOUT, "seconds"));
    let event =
        fields.require("event").and_then(|value| value.one_of("event", EVENTS, |name| name));
    let command = fields.require("command").and_then(Value::sentence);
    Some(Hook {
        event: event?,
        matcher: matcher.filter(|matcher| !matcher.is_empty()).map(str::to_owned),
        command: command?.trim().to_owned(),
        timeout,
    })
}

/// Engines have more syntax than this parser, so only what none of them could read is refused.
fn matcher(value: Value<'_>) -> Option<&str> {
    let text = value.text()?.trim();
    let error = text.contains(['(', ')', '[']).then(|| Parser::new().parse(text).err()).flatten();
    match error.as_ref().map(regex_syntax::ast::Error::kind) {
        Some(
            kind @ (ErrorKind::GroupUnclosed | ErrorKind::GroupUnopened | ErrorKind::ClassUnclosed),
        ) => value.reject(
            Code::InvalidValue,
            format!("`matcher` is not a regular expression: {kind}"),
            "write tool names with `|` between them, as in `Edit|Write`",
        ),
        _ => Some(text),
    }
}
