//! The MCP tools. A tool has a name, a description, a type for its arguments and a function.

pub(super) mod admin;
pub(super) mod agent;

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::Service;
use crate::{
    base::{diagnostic::Result, text::data},
    serve::proposals::{invalid, to_json, without_nulls},
};

type Fields = Map<String, Value>;

/// What a tool answers, as JSON text.
pub(super) enum Reply {
    Success(String),
    /// The client gets it with `isError` set.
    Failure(String),
}

impl Reply {
    pub fn success(data: &impl Serialize) -> Self {
        Self::Success(to_json(data))
    }

    pub fn failure(data: &impl Serialize) -> Self {
        Self::Failure(to_json(data))
    }
}

pub(super) struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// Whether the tool changes neither the place nor its observations and proposals.
    pub is_read_only: bool,
    pub schema: fn() -> Fields,
    pub run: Box<Run>,
}

type Run = dyn Fn(&mut Service, Fields) -> Result<Reply> + Send + Sync;

impl Tool {
    fn reading<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        run: fn(&mut Service, A) -> Result<Reply>,
    ) -> Self {
        let run = move |service: &mut Service, arguments| run(service, read_arguments(arguments)?);
        Self { name, description, is_read_only: true, schema: schema::<A>, run: Box::new(run) }
    }

    fn writing<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        run: fn(&mut Service, A) -> Result<Reply>,
    ) -> Self {
        Self { is_read_only: false, ..Self::reading(name, description, run) }
    }
}

/// Reads a call's `arguments`. Some models send `null` for what they leave out, so that counts as
/// absent. Inside `modifications` it is kept, because there it clears a field.
fn read_arguments<A: DeserializeOwned>(arguments: Fields) -> Result<A> {
    let given = arguments.into_iter().filter(|(_, value)| !value.is_null());
    let given = given.map(|(key, value)| {
        let value = if key == "modifications" { value } else { without_nulls(value) };
        (key, value)
    });
    data::read(&given.collect()).map_err(|fault| {
        invalid(
            format!("in the arguments, {fault}"),
            fault.hint().as_deref().unwrap_or("see the tool's schema"),
        )
    })
}

fn schema<A: JsonSchema>() -> Fields {
    let mut schema = std::mem::take(data::schema::<A>().ensure_object());
    schema.retain(|key, _| !["$schema", "title", "description"].contains(&key.as_str()));
    schema.entry("properties").or_insert_with(|| Fields::new().into());
    schema
}

/// Declares a struct for the arguments of each tool. Each refuses unknown keys, and has a schema.
macro_rules! arguments {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name { $($field: $type),* }
    )*};
}
use arguments;

arguments! {
    NoArguments {}
}

/// The number that was `given` for the argument `name`, or `default`. Fails outside `range`.
fn within(name: &str, given: Option<u32>, default: u32, range: RangeInclusive<u32>) -> Result<u32> {
    let number = given.unwrap_or(default);
    if range.contains(&number) {
        return Ok(number);
    }
    Err(invalid(
        format!("`{name}` is out of range"),
        &format!("give a number from {} to {}", range.start(), range.end()),
    ))
}
