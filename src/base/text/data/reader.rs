//! The serde `Deserializer` over exact data and hand-written YAML.

use std::{borrow::Cow, iter::Enumerate, vec};

use serde::de::{
    DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor,
    value::SeqDeserializer,
};
use serde_json::{Map, Number, Value};

use super::{
    Expected, Fault, Problem,
    forms::{SPANNED, TEXT_OR_OTHER},
};
use crate::base::text::yaml;

#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Exact(&'a Value),
    ExactMap(&'a Map<String, Value>),
    HandWritten(yaml::Value<'a>),
}

/// One level of an [`Input`].
pub(crate) enum Shape<'a> {
    Null,
    Bool(bool),
    Number(Number),
    Text(&'a str),
    List(Vec<Input<'a>>),
    Map(Vec<(&'a str, Input<'a>)>),
}

impl<'a> Input<'a> {
    fn shape(self) -> Shape<'a> {
        match self {
            Self::HandWritten(value) => value.shape(),
            Self::Exact(Value::Null) => Shape::Null,
            Self::Exact(Value::Bool(value)) => Shape::Bool(*value),
            Self::Exact(Value::Number(number)) => Shape::Number(number.clone()),
            Self::Exact(Value::String(text)) => Shape::Text(text),
            Self::Exact(Value::Array(values)) => {
                Shape::List(values.iter().map(Self::Exact).collect())
            }
            Self::Exact(Value::Object(map)) | Self::ExactMap(map) => {
                Shape::Map(map.iter().map(|(key, it)| (key.as_str(), Self::Exact(it))).collect())
            }
        }
    }

    fn hand_written(self) -> Option<yaml::Value<'a>> {
        match self {
            Self::HandWritten(value) => Some(value),
            Self::Exact(_) | Self::ExactMap(_) => None,
        }
    }
}

pub(super) struct Reader<'a> {
    input: Input<'a>,
    /// The paths, relative to `input`, of the values to skip.
    left_out: Vec<&'a [String]>,
}

impl<'a> Reader<'a> {
    pub fn new(input: Input<'a>, left_out: &'a [Vec<String>]) -> Self {
        Self { input, left_out: left_out.iter().map(Vec::as_slice).collect() }
    }

    /// The reader for the map entry or list element `input`. `None` if that child is to be skipped.
    fn child(&self, input: Input<'a>, is_its_step: impl Fn(&str) -> bool) -> Option<Self> {
        let paths = self.left_out.iter().filter_map(|path| path.split_first());
        let left_out: Vec<_> =
            paths.filter(|(step, _)| is_its_step(step)).map(|(_, rest)| rest).collect();
        left_out.iter().all(|rest| !rest.is_empty()).then_some(Self { input, left_out })
    }

    fn expecting<V: Visitor<'a>>(self, kind: Expected, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_any(visitor).map_err(|fault| fault.expecting(kind))
    }

    /// Reads a map or a struct. `keys` are the struct's keys, and are empty for a map.
    fn read_map<V: Visitor<'a>>(
        self,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.input.shape() {
            Shape::Map(entries) => visitor.visit_map(Entries::new(self, entries, keys)),
            Shape::Null if self.input.hand_written().is_some() => {
                visitor.visit_map(Entries::new(self, Vec::new(), keys))
            }
            // Refuse a list here, because a derived visitor would read it as the fields in order.
            Shape::List(_) => Err(Fault {
                path: Vec::new(),
                problem: Problem::Mistyped { expected: Expected::Map, found: Expected::List },
            }),
            _ => self.expecting(Expected::Map, visitor),
        }
    }
}

/// Implements each `deserialize_*` method as a read that expects the given kind of value.
macro_rules! expect {
    ($($kind:ident: $($method:ident)+;)+) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.expecting(Expected::$kind, visitor)
        }
    )+)+};
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.input.shape() {
            Shape::Null => visitor.visit_unit(),
            Shape::Bool(value) => visitor.visit_bool(value),
            Shape::Text(text) => visitor.visit_borrowed_str(text),
            Shape::List(elements) => {
                visitor.visit_seq(Elements { list: self, rest: elements.into_iter().enumerate() })
            }
            Shape::Map(entries) => visitor.visit_map(Entries::new(self, entries, &[])),
            Shape::Number(number) => {
                let value = number.as_f64().unwrap_or_default();
                match number.as_i64().or_else(|| value.to_string().parse().ok()) {
                    Some(whole) => visitor.visit_i64(whole),
                    None => visitor.visit_f64(value),
                }
            }
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.input.hand_written().and_then(yaml::Value::as_text) {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.expecting(Expected::Text, visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.input.hand_written().is_some_and(yaml::Value::is_empty) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match (name, self.input.hand_written().and_then(yaml::Value::as_text)) {
            (TEXT_OR_OTHER, Some(text)) => visitor.visit_borrowed_str(text),
            (TEXT_OR_OTHER, None) => self.deserialize_any(visitor),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.input.hand_written() {
            Some(value) if name == SPANNED => {
                let (span, key) = (value.span(), value.key_span());
                let offsets = Some([span.start, span.end, key.start, key.end]);
                visitor.visit_seq(OffsetsThenValue { offsets, value: Some(self) })
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.read_map(&[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.read_map(keys, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        noun: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let (word, choice) = match self.input {
            Input::Exact(Value::String(word)) => (word.as_str(), word.as_str()),
            Input::HandWritten(value) if value.as_text().is_some() => {
                let word = value.as_text().unwrap_or_default().trim();
                (word, in_any_case(word, choices).unwrap_or(word))
            }
            Input::HandWritten(_) => return self.expecting(Expected::Text, visitor),
            _ => return self.expecting(Expected::Word, visitor),
        };
        visitor.visit_enum(choice.into_deserializer()).map_err(|mut fault: Fault| {
            if let Problem::UnknownWord { .. } = fault.problem {
                fault.problem = Problem::UnknownWord { noun, word: word.to_owned(), choices };
            }
            fault
        })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    expect! {
        Boolean: deserialize_bool;
        WholeNumber: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64;
        WholeNumber: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64;
        Number: deserialize_f32 deserialize_f64;
        List: deserialize_seq;
    }

    serde::forward_to_deserialize_any! { char bytes byte_buf unit unit_struct tuple identifier }
}

fn in_any_case(word: &str, known: &'static [&'static str]) -> Option<&'static str> {
    known.iter().copied().find(|known| known.eq_ignore_ascii_case(word))
}

struct Elements<'a> {
    list: Reader<'a>,
    rest: Enumerate<vec::IntoIter<Input<'a>>>,
}

impl<'de> SeqAccess<'de> for Elements<'de> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Fault> {
        let next = self.rest.find_map(|(index, input)| {
            Some((index, self.list.child(input, |step| step.parse() == Ok(index))?))
        });
        let Some((index, element)) = next else { return Ok(None) };
        seed.deserialize(element).map(Some).map_err(|fault| fault.below(index.to_string()))
    }
}

struct Entries<'a> {
    map: Reader<'a>,
    rest: vec::IntoIter<(&'a str, Input<'a>)>,
    known: &'static [&'static str],
    /// The entry whose key was read last.
    current: Option<(&'a str, Reader<'a>)>,
}

impl<'a> Entries<'a> {
    fn new(
        map: Reader<'a>,
        entries: Vec<(&'a str, Input<'a>)>,
        known: &'static [&'static str],
    ) -> Self {
        Self { map, rest: entries.into_iter(), known, current: None }
    }
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Fault> {
        self.current = self
            .rest
            .find_map(|(key, input)| Some((key, self.map.child(input, |step| step == key)?)));
        let Some((written, _)) = self.current else { return Ok(None) };
        let known = self.map.input.hand_written().map(|_| self.known);
        seed.deserialize(Key { written, known }).map(Some).map_err(|fault| fault.below(written))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        let (key, value) =
            self.current.take().ok_or_else(|| Fault::new(&[], "a value has no key"))?;
        seed.deserialize(value).map_err(|fault| fault.below(key))
    }
}

/// The key of an entry. In a map it stays as written, and in a hand-written struct it matches in
/// any letter case.
struct Key<'a> {
    written: &'a str,
    /// The struct's keys, if they are known. `None` in exact data.
    known: Option<&'static [&'static str]>,
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_borrowed_str(self.written)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let Some(known) = self.known else { return self.deserialize_any(visitor) };
        let key = in_any_case(self.written, known)
            .map_or_else(|| Cow::Owned(self.written.to_ascii_lowercase()), Cow::Borrowed);
        visitor.visit_str(&key)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map struct enum ignored_any
    }
}

/// The sequence that a [`Spanned`](super::Spanned) is read from: its offsets, then its value.
struct OffsetsThenValue<'a> {
    offsets: Option<[usize; 4]>,
    value: Option<Reader<'a>>,
}

impl<'de> SeqAccess<'de> for OffsetsThenValue<'de> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Fault> {
        match self.offsets.take() {
            Some(offsets) => seed.deserialize(SeqDeserializer::new(offsets.into_iter())).map(Some),
            None => self.value.take().map(|value| seed.deserialize(value)).transpose(),
        }
    }
}
