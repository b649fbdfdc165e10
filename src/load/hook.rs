//! `hooks/<name>.yaml`.

use crate::{
    model::{EVENTS, Hook},
    text::yaml::{Fields, Value},
};

/// One day, in seconds.
const MAX_TIMEOUT: u32 = 86_400;

pub(super) fn read(fields: &mut Fields<'_>) -> Option<Hook> {
    let matcher = fields.get("matcher").and_then(Value::text).map(str::trim);
    let timeout = fields.get("timeout").and_then(|value| value.positive(MAX_TIMEOUT, "seconds"));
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
