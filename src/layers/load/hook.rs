//! `hooks/<name>.yaml`.

use std::str::FromStr;

use regex_syntax::ast::{ErrorKind, parse::Parser};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::{
    base::text::{
        data::{self, Invalid, Spanned, Text},
        yaml::Fields,
    },
    model::{EVENTS, Hook},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct HookKeys {
    /// When it runs
    event: Event,
    /// The tools for which it runs
    #[serde(default, deserialize_with = "matcher")]
    matcher: Option<String>,
    /// What it runs. {{engine}} becomes the target's name, {{root}} the top of the place, and {{scripts}} the layer's scripts/
    command: Spanned<Text>,
    /// In seconds
    timeout: Option<Timeout>,
}

pub(super) fn read(fields: &mut Fields<'_>) -> Option<Hook> {
    let keys: HookKeys = fields.read()?;
    Some(Hook {
        event: keys.event.0,
        matcher: keys.matcher,
        command: fields.yaml().sentence(&keys.command).trim().to_owned(),
        timeout: keys.timeout.map(|timeout| timeout.0),
    })
}

struct Event(&'static str);

impl FromStr for Event {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        data::choose("event", name, EVENTS.iter().copied(), |name| name).map(Self)
    }
}

data::scalar!(Event, { "enum": EVENTS });

struct Timeout(u32);

impl FromStr for Timeout {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        data::whole_number(text, "timeout", "seconds", Hook::MAX_TIMEOUT).map(Self)
    }
}

data::scalar!(Timeout, { "type": "integer", "minimum": 1, "maximum": Hook::MAX_TIMEOUT });

/// Reads a hook's `matcher`. Engines accept more regex syntax than this parser does, so only
/// unbalanced brackets, which none of them accepts, are an error.
fn matcher<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let written = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
    let text = written.trim();
    if let Err(error) = Parser::new().parse(text)
        && let ErrorKind::GroupUnclosed | ErrorKind::GroupUnopened | ErrorKind::ClassUnclosed =
            error.kind()
    {
        let message = format!("`matcher` is not a regular expression: {}", error.kind());
        let hint = "write tool names with `|` between them, as in `Edit|Write`";
        return Err(Invalid::new(message, hint).into_error());
    }
    Ok((!text.is_empty()).then(|| text.to_owned()))
}
