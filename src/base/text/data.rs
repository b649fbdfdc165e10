//! Reads parsed data into a type exactly as that type's JSON Schema would judge it.
//!
//! Unlike `serde_json`'s own reader, this takes no `null` for an absent value and no list for a
//! struct, takes `1.0` for an integer, and says where each fault lies.

use std::fmt;

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess,
    Visitor, value::StrDeserializer,
};
use serde_json::{Map, Value};

use crate::base::diagnostic::suggest;

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) struct Fault {
    /// The keys and the indexes that lead to it.
    pub path: Vec<String>,
    pub message: String,
    pub hint: Option<String>,
    /// The key that is absent, if that is the fault.
    missing: Option<&'static str>,
}

impl Fault {
    pub fn new(path: &[&str], message: impl Into<String>) -> Self {
        Self {
            path: path.iter().map(|&step| step.to_owned()).collect(),
            message: message.into(),
            hint: None,
            missing: None,
        }
    }

    pub fn field(&self) -> String {
        self.path.iter().map(String::as_str).chain(self.missing).collect::<Vec<_>>().join(".")
    }

    fn below(mut self, step: impl Into<String>) -> Self {
        self.path.insert(0, step.into());
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field().as_str() {
            "" => f.write_str(&self.message),
            field => write!(f, "`{field}`: {}", self.message),
        }
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(&[], message.to_string())
    }

    /// Names the kind of the value alone, which may be a secret.
    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let found = match found {
            de::Unexpected::Bool(_) => "a boolean",
            de::Unexpected::Str(_) => "text",
            de::Unexpected::Unit => "nothing",
            de::Unexpected::Seq => "a list",
            de::Unexpected::Map => "a map",
            _ => "a number",
        };
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "a sequence" => "a list",
            "a string" => "text",
            "f64" => "a number",
            other if other.starts_with("struct ") => "a map",
            other if other.starts_with("enum ") => "one of its words",
            other if other.starts_with(['u', 'i']) || other.starts_with("a nonzero") => {
                "a whole number"
            }
            other => other,
        };
        let needs_quotes = expected == "text" && ["a number", "a boolean"].contains(&found);
        Self {
            hint: needs_quotes.then(|| "put it in quotes".to_owned()),
            ..Self::custom(format_args!("expected {expected}, found {found}"))
        }
    }

    fn unknown_variant(word: &str, choices: &'static [&'static str]) -> Self {
        Self {
            hint: Some(suggest(word, choices)),
            ..Self::custom(format_args!("`{word}` is not one of its values"))
        }
    }

    fn unknown_field(key: &str, keys: &'static [&'static str]) -> Self {
        Self {
            hint: Some(suggest(key, keys)).filter(|_| !keys.is_empty()),
            ..Self::custom("there is no such key")
        }
    }

    fn missing_field(key: &'static str) -> Self {
        Self {
            missing: Some(key),
            hint: Some(format!("add `{key}`")),
            ..Self::custom("it is missing")
        }
    }
}

pub(crate) fn read<T: DeserializeOwned>(value: &Value) -> Result<T, Fault> {
    T::deserialize(Reader(value))
}

/// Reads as much of a map as is sound: a key with a fault is passed over, so that the next shows.
/// Keys that `skip` accepts are not read at all.
pub(crate) fn salvage<T: DeserializeOwned>(
    map: &Map<String, Value>,
    skip: impl Fn(&str) -> bool,
) -> (Option<T>, Vec<Fault>) {
    const MAX_FAULTS: usize = 50;
    let mut faults: Vec<Fault> = Vec::new();
    while faults.len() < MAX_FAULTS {
        let is_faulty = |key: &str| {
            faults.iter().any(|fault| fault.path.first().is_some_and(|first| first == key))
        };
        let entries = map.iter().filter(|(key, _)| !skip(key) && !is_faulty(key));
        match T::deserialize(de::value::MapAccessDeserializer::new(Entries { entries, next: None }))
        {
            Ok(value) => return (Some(value), faults),
            Err(fault) if fault.path.is_empty() => {
                let is_told = fault.missing.is_some_and(is_faulty);
                faults.extend((!is_told).then_some(fault));
                break;
            }
            Err(fault) => faults.push(fault),
        }
    }
    (None, faults)
}

/// The JSON Schema of what [`read`] accepts as a `T`. With `inline`, it has no definitions.
pub(crate) fn schema<T: JsonSchema>(inline: bool) -> Schema {
    let absent_is_not_null = |schema: &mut Schema| {
        if schema.as_bool().is_some() {
            return;
        }
        let is_null = |value: &Value| value.is_null() || value == "null" || value["type"] == "null";
        for key in ["type", "enum", "anyOf"] {
            let Some(Value::Array(choices)) = schema.get_mut(key) else { continue };
            choices.retain(|choice| !is_null(choice));
            match (key, choices.as_slice()) {
                ("type", [only]) => {
                    let only = only.clone();
                    schema.insert(key.to_owned(), only);
                }
                ("anyOf", [Value::Object(only)]) => {
                    let only = only.clone();
                    schema.remove(key);
                    schema.ensure_object().extend(only);
                }
                _ => {}
            }
        }
        schema.ensure_object().retain(|key, value| match key.as_str() {
            "default" => !value.is_null(),
            "format" => value.as_str().is_some_and(|format| format.starts_with("date")),
            _ => true,
        });
    };
    let mut settings =
        SchemaSettings::draft2020_12().with_transform(RecursiveTransform(absent_is_not_null));
    settings.inline_subschemas = inline;
    settings.into_generator().into_root_schema_for::<T>()
}

struct Reader<'a>(&'a Value);

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(values) => visitor.visit_seq(Elements(values.iter().enumerate())),
            Value::Object(map) => visitor.visit_map(Entries { entries: map.iter(), next: None }),
            Value::Number(number) => {
                let value = number.as_f64().unwrap_or_default();
                match number.as_i64().or_else(|| value.to_string().parse().ok()) {
                    Some(whole) => visitor.visit_i64(whole),
                    None => visitor.visit_f64(value),
                }
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.0 {
            Value::Array(_) => Err(de::Error::invalid_type(de::Unexpected::Seq, &"a map")),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.0 {
            Value::String(word) => visitor.visit_enum(word.as_str().into_deserializer()),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier
    }
}

struct Elements<I>(I);

impl<'de, I: Iterator<Item = (usize, &'de Value)>> SeqAccess<'de> for Elements<I> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Fault> {
        let Some((index, value)) = self.0.next() else { return Ok(None) };
        seed.deserialize(Reader(value)).map(Some).map_err(|fault| fault.below(index.to_string()))
    }
}

struct Entries<'de, I> {
    entries: I,
    next: Option<(&'de String, &'de Value)>,
}

impl<'de, I: Iterator<Item = (&'de String, &'de Value)>> MapAccess<'de> for Entries<'de, I> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Fault> {
        self.next = self.entries.next();
        let Some((key, _)) = self.next else { return Ok(None) };
        seed.deserialize(StrDeserializer::<Fault>::new(key))
            .map(Some)
            .map_err(|fault| fault.below(key))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        let (key, value) = self.next.take().ok_or_else(|| Fault::new(&[], "a value has no key"))?;
        seed.deserialize(Reader(value)).map_err(|fault| fault.below(key))
    }
}
