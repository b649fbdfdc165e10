//! The one typed reader. It reads parsed YAML or JSON into any type that derives `Deserialize`,
//! says where each fault lies, and derives the JSON Schema from the same type.
//!
//! It reads two kinds of input:
//!
//! - **Exact** data, such as an OpenContext object or the arguments of an MCP call, is judged as
//!   its JSON Schema would judge it. `null` is not an absent value, and `1.0` is an integer.
//! - **Hand-written** YAML, such as the manifest, is read as its author meant it. Keys and choices
//!   match in any letter case, `1.10` is the text "1.10", and a key with no value is absent.
//!   [`yaml::Value::read`](super::yaml::Value::read) is the way in.

mod fault;
mod forms;
mod keys;
mod reader;
mod schema;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub(crate) use fault::{Expected, Fault, Invalid, Problem};
pub(crate) use forms::{
    MapOr, OneOrMore, Spanned, Text, TextOrList, Words, choose, described, present, scalar,
    whole_number,
};
pub(crate) use keys::keys;
use reader::Reader;
pub(super) use reader::{Input, Shape};
pub(crate) use schema::{hand_written_schema, schema};

/// The most faults that are reported for one value. Finding each costs another pass over the value.
const MAX_FAULTS: usize = 50;

/// Reads exact data, and stops at the first fault.
pub(crate) fn read<T: DeserializeOwned>(value: &Value) -> Result<T, Fault> {
    T::deserialize(Reader::new(Input::Exact(value), &[]))
}

/// Reads the valid parts of a map of exact data, and returns all of its faults. Keys for which
/// `skip` returns true are not read.
pub(crate) fn salvage<T: DeserializeOwned>(
    map: &Map<String, Value>,
    skip: impl Fn(&str) -> bool,
) -> (Option<T>, Vec<Fault>) {
    let skipped = map.keys().filter(|key| skip(key)).map(|key| vec![key.clone()]);
    read_around_faults(Input::ExactMap(map), skipped.collect())
}

/// Serde stops at the first fault. To find the next one, this leaves the faulty value out and reads
/// `input` again. The result is `None` if a value that `T` requires is missing or faulty.
pub(super) fn read_around_faults<T: DeserializeOwned>(
    input: Input<'_>,
    mut left_out: Vec<Vec<String>>,
) -> (Option<T>, Vec<Fault>) {
    let mut faults: Vec<Fault> = Vec::new();
    while faults.len() < MAX_FAULTS {
        let fault = match T::deserialize(Reader::new(input, &left_out)) {
            Ok(value) => return (Some(value), faults),
            Err(fault) => fault,
        };
        let path = fault.path.clone();
        // Leaving a value out can make its map incomplete or its list empty, which is no new fault.
        if !faults.iter().any(|earlier| earlier.is_within(fault.steps())) {
            faults.push(fault);
        }
        if path.is_empty() || left_out.contains(&path) {
            break;
        }
        left_out.push(path);
    }
    (None, faults)
}
