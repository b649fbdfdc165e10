//! Types for the alternative ways to write a value, such as a list or comma-separated text.

use std::{
    borrow::Cow,
    fmt,
    marker::PhantomData,
    ops::{Deref, Range},
};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Deserialize, Deserializer,
    de::{
        self, IntoDeserializer, MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};

use super::Invalid;
use crate::base::diagnostic::suggest;

/// Implements `JsonSchema` for a type, with the given schema.
macro_rules! described {
    ($name:ident, $($schema:tt)+) => {
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($($schema)+)
            }
        }
    };
}

/// Implements `Deserialize` through a type's `FromStr<Err = Invalid>`, and `JsonSchema` with the
/// given schema.
macro_rules! scalar {
    ($name:ident, $($schema:tt)+) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text: $crate::base::text::data::Text = serde::Deserialize::deserialize(deserializer)?;
                text.trim().parse().map_err($crate::base::text::data::Invalid::into_error)
            }
        }

        $crate::base::text::data::described!($name, $($schema)+);
    };
}

pub(crate) use described;
pub(crate) use scalar;

/// Finds the choice named `word`, ignoring case. The error uses `noun`, as in "unknown target".
pub(crate) fn choose<T: Copy>(
    noun: &str,
    word: &str,
    choices: impl Iterator<Item = T> + Clone,
    name: impl Fn(T) -> &'static str,
) -> Result<T, Invalid> {
    choices.clone().find(|&choice| name(choice).eq_ignore_ascii_case(word)).ok_or_else(|| {
        let names: Vec<_> = choices.map(name).collect();
        Invalid::new(format!("unknown {noun} `{word}`"), suggest(word, &names))
    })
}

/// Parses `text` as a whole number from 1 to `max`. The error mentions `key` and `unit`.
pub(crate) fn whole_number(text: &str, key: &str, unit: &str, max: u32) -> Result<u32, Invalid> {
    text.parse().ok().filter(|number| (1..=max).contains(number)).ok_or_else(|| {
        let message = format!("`{key}` must be a whole number of {unit}");
        Invalid::new(message, format!("write a number from 1 to {max}"))
    })
}

/// For `deserialize_with`, on an optional key that must have a value if it is there. An empty
/// `tools:` must not count as absent, because an absent one grants every tool.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Text that is more than white space.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(inline, description = "")]
pub(crate) struct Text(String);

impl Text {
    pub fn trimmed(&self) -> String {
        self.trim().to_owned()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        if text.trim().is_empty() {
            return Err(de::Error::invalid_value(de::Unexpected::Str(&text), &"some text"));
        }
        Ok(Self(text))
    }
}

/// The name by which the reader recognises a [`Spanned`].
pub(super) const SPANNED: &str = "$spanned";

/// A value of hand-written YAML with its byte range, so that a later check can point at it.
#[derive(Debug, Clone)]
pub(crate) struct Spanned<T> {
    pub value: T,
    pub span: Range<usize>,
    /// The byte range of the value's key.
    pub key: Range<usize>,
}

impl<T> Spanned<T> {
    /// Another value at the same position.
    pub fn with<U>(&self, value: U) -> Spanned<U> {
        Spanned { value, span: self.span.clone(), key: self.key.clone() }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename = "$spanned")]
        struct Parts<T>([usize; 4], T);

        let Parts([start, end, key_start, key_end], value) = Parts::deserialize(deserializer)?;
        Ok(Self { value, span: start..end, key: key_start..key_end })
    }
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

/// A special newtype name. It asks the reader for a value of any kind, with a scalar given as text.
pub(super) const TEXT_OR_OTHER: &str = "$text-or-other";

/// A list that may also be written as a single string. The caller decides how to split the string.
#[derive(Debug, JsonSchema)]
#[schemars(untagged, inline, description = "")]
pub(crate) enum TextOrList<T> {
    Text(String),
    List(Vec<T>),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOrList<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Forms<T> {
            type Value = TextOrList<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text or a list")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(TextOrList::Text(text.to_owned()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(TextOrList::List)
            }
        }
        deserializer.deserialize_newtype_struct(TEXT_OR_OTHER, Forms(PhantomData))
    }
}

/// Words in a list, or in one text with commas, as in `tags: a, b`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(from = "TextOrList<String>")]
#[schemars(inline, description = "")]
pub(crate) struct Words(pub Vec<String>);

impl From<TextOrList<String>> for Words {
    fn from(written: TextOrList<String>) -> Self {
        let words = match written {
            TextOrList::Text(text) => text.split(',').map(str::to_owned).collect(),
            TextOrList::List(words) => words,
        };
        let trimmed = words.iter().map(|word| word.trim()).filter(|word| !word.is_empty());
        Self(trimmed.map(str::to_owned).collect())
    }
}

/// A list, or its only element.
#[derive(Debug, JsonSchema)]
#[schemars(with = "TextOrList<T>", inline, description = "")]
pub(crate) struct OneOrMore<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match TextOrList::deserialize(deserializer)? {
            TextOrList::Text(text) => vec![T::deserialize(text.into_deserializer())?],
            TextOrList::List(list) => list,
        }))
    }
}

/// A map, or a short form of it that is text or a list.
#[derive(Debug, JsonSchema)]
#[schemars(untagged, inline, description = "")]
pub(crate) enum MapOr<Map, Short> {
    Map(Map),
    Short(Short),
}

impl<'de, Map: Deserialize<'de>, Short: Deserialize<'de>> Deserialize<'de> for MapOr<Map, Short> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms<Map, Short>(PhantomData<(Map, Short)>);

        impl<'de, Map: Deserialize<'de>, Short: Deserialize<'de>> Visitor<'de> for Forms<Map, Short> {
            type Value = MapOr<Map, Short>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text, a list or a map")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Short::deserialize(text.into_deserializer()).map(MapOr::Short)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Short::deserialize(SeqAccessDeserializer::new(list)).map(MapOr::Short)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                Map::deserialize(MapAccessDeserializer::new(map)).map(MapOr::Map)
            }
        }
        deserializer.deserialize_newtype_struct(TEXT_OR_OTHER, Forms(PhantomData))
    }
}
