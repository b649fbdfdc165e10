//! The texts, lists and numbers that OpenContext's documents are made of.

use std::{
    borrow::{Borrow, Cow},
    collections::HashSet,
    fmt,
    hash::Hash,
    ops::Deref,
    sync::LazyLock,
};

use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp, civil, tz::Offset};
use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::base::text::{data::described, digest::Digest};

/// Declares string types. Each has one regular expression, used for validation and in the schema.
macro_rules! patterns {
    ($($name:ident: $what:literal, $pattern:expr $(, at most $max:literal)?;)*) => {$(
        #[doc = $what]
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub(crate) struct $name(String);

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                static PATTERN: LazyLock<Regex> = LazyLock::new(|| crate::base::text::pattern($pattern));
                let is_valid = $(text.len() <= $max &&)? PATTERN.is_match(&text);
                is_valid.then_some(Self(text)).ok_or(concat!("expected ", $what))
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        described!($name, { "type": "string", "pattern": $pattern $(, "maxLength": $max)? });
    )*};
}

patterns! {
    Segment: "one word of `a-z`, `0-9`, `_` and `-`", "^[a-z0-9][a-z0-9_-]*$";
    Namespace: "one word of `a-z`, `0-9` and `-`", "^[a-z0-9][a-z0-9-]*$";
    Slug: "one word of `a-z`, `0-9` and `-` that starts with a letter", "^[a-z][a-z0-9-]*$";
    Id: "an id, as in `policies.refunds`", r"^[a-z0-9][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)*$", at most 512;
    Ref: "an id, perhaps with a version, as in `policies.refunds@2`", r"^[a-z0-9][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)*(@[0-9]+)?$", at most 520;
    Pattern: "a pattern of ids, as in `policies.*`", r"^([a-z0-9][a-z0-9_-]*|\*)(\.([a-z0-9][a-z0-9_-]*|\*))*$";
    Version: "a version in quotes, as in `\"1.0\"`", r"^[0-9]+\.[0-9]+(\.[0-9]+)?$";
    TimeSpan: "a duration, as in `90d`", "^[0-9]+(ms|s|m|h|d|w|y)$";
    Sha256: "`sha256:` and 64 hex digits", "^sha256:[0-9a-f]{64}$";
    BundleId: "`ocb_` and a word", "^ocb_[a-z0-9_-]+$";
    ExtensionKey: "a key with a namespace, as in `com.example.name`", r"^[a-z0-9]+(\.[a-z0-9-]+)+$";
    MediaType: "a media type, as in `text/markdown`", "^[a-z]+/[a-zA-Z0-9.+-]+$";
    Scheme: "the scheme of a URI", "^[a-z][a-z0-9+.-]*$";
}

pub(crate) type Extensions = IndexMap<ExtensionKey, Value>;

impl Ref {
    /// The id, and the version that it is pinned to.
    pub fn parts(&self) -> (&str, Option<u64>) {
        match self.split_once('@') {
            Some((id, version)) => (id, Some(version.parse().unwrap_or(u64::MAX))),
            None => (self, None),
        }
    }
}

impl Pattern {
    /// Whether `id` matches. A final `*` matches zero or more segments, and any other exactly one.
    pub fn matches(&self, id: &str) -> bool {
        let (mut wanted, mut segments) = (self.split('.').peekable(), id.split('.'));
        while let Some(part) = wanted.next() {
            if part == "*" && wanted.peek().is_none() {
                return true;
            }
            if !segments.next().is_some_and(|segment| part == "*" || part == segment) {
                return false;
            }
        }
        segments.next().is_none()
    }
}

impl TimeSpan {
    /// Whether at least this duration has elapsed between `start` and `now`.
    pub fn has_passed(&self, start: Timestamp, now: Timestamp) -> bool {
        const DAY: i64 = 86_400_000;
        let (number, unit) = self.split_at(self.trim_end_matches(char::is_alphabetic).len());
        let milliseconds = match unit {
            "ms" => 1,
            "s" => 1000,
            "m" => 60_000,
            "h" => 3_600_000,
            "d" => DAY,
            "w" => 7 * DAY,
            _ => 365 * DAY,
        };
        let length = number.parse().unwrap_or(i64::MAX).saturating_mul(milliseconds);
        now.duration_since(start) >= SignedDuration::from_millis(length)
    }
}

impl Sha256 {
    pub fn new(digest: Digest) -> Self {
        Self(format!("sha256:{digest}"))
    }

    pub fn bundle_id(&self) -> BundleId {
        BundleId(format!("ocb_{}", &self["sha256:".len()..][..16]))
    }
}

impl Version {
    pub fn current() -> Self {
        Self("1.0".to_owned())
    }
}

/// Text that is not empty.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct NonEmpty(pub String);

impl TryFrom<String> for NonEmpty {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() { Err("it is empty") } else { Ok(Self(text)) }
    }
}

impl Deref for NonEmpty {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

described!(NonEmpty, { "type": "string", "minLength": 1 });

/// An RFC 3339 timestamp, with its original text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Moment {
    pub text: String,
    pub at: Timestamp,
}

impl Moment {
    /// Formats `at` in UTC, with milliseconds.
    pub fn of(at: Timestamp) -> Self {
        Self { text: format!("{at:.3}"), at }
    }
}

impl TryFrom<String> for Moment {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // The parser accepts more of ISO 8601 than RFC 3339 allows, so check the layout too.
        let bytes = text.as_bytes();
        let has = |at: usize, signs: &[u8]| bytes.get(at).is_some_and(|byte| signs.contains(byte));
        let end = bytes.len().max(6);
        let has_zone = has(end - 1, b"Zz") || (has(end - 6, b"+-") && has(end - 3, b":"));
        let is_shaped = has(4, b"-")
            && has(10, b"Tt")
            && has(13, b":")
            && has(16, b":")
            && !has(19, b",")
            && has_zone;
        // `9999-12-31` is a common way to say "never", but is beyond the parser's range.
        let last =
            || text.replacen("9999-", "9998-", 1).parse::<Timestamp>().and(Ok(Timestamp::MAX));
        let at = if is_shaped { text.parse().or_else(|_| last()).ok() } else { None };
        Ok(Self {
            at: at.ok_or("expected a date with a time and a zone, as in `2026-08-09T12:00:00Z`")?,
            text,
        })
    }
}

impl From<Moment> for String {
    fn from(moment: Moment) -> Self {
        moment.text
    }
}

described!(Moment, { "type": "string", "format": "date-time" });

/// A moment, or `null` for never.
#[derive(Debug, Clone)]
pub(crate) struct Expiry(pub Option<Moment>);

impl<'de> Deserialize<'de> for Expiry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Null => Ok(Self(None)),
            other => Moment::try_from(other.as_str().unwrap_or_default().to_owned())
                .map(|moment| Self(Some(moment)))
                .map_err(de::Error::custom),
        }
    }
}

described!(Expiry, { "oneOf": [{ "type": "string", "format": "date-time" }, { "type": "null" }] });

/// A date, as its first instant in UTC.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Day(pub Timestamp);

impl TryFrom<String> for Day {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let date = text
            .parse::<civil::Date>()
            .ok()
            .filter(|date| text.len() == 10 && date.to_string() == text);
        let start =
            date.map(|date| Offset::UTC.to_timestamp(date.into()).unwrap_or(Timestamp::MAX));
        start.map(Self).ok_or("expected a date, as in `2026-08-09`")
    }
}

described!(Day, { "type": "string", "format": "date" });

/// A number from 0 to `MAX`. A `MAX` of 0 means that there is no upper bound.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct UpTo<const MAX: u8>(pub f64);

impl<const MAX: u8> TryFrom<f64> for UpTo<MAX> {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        match MAX {
            _ if number >= 0.0 && (MAX == 0 || number <= f64::from(MAX)) => Ok(Self(number)),
            0 => Err("expected a number that is not negative".to_owned()),
            _ => Err(format!("expected a number from 0 to {MAX}")),
        }
    }
}

/// A whole number is written without a fraction.
impl<const MAX: u8> Serialize for UpTo<MAX> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_string().parse() {
            Ok(whole) => serializer.serialize_u64(whole),
            Err(_) => serializer.serialize_f64(self.0),
        }
    }
}

impl<const MAX: u8> JsonSchema for UpTo<MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("UpTo{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut schema = json_schema!({ "type": "number", "minimum": 0 });
        if MAX > 0 {
            schema.insert("maximum".to_owned(), MAX.into());
        }
        schema
    }
}

/// A list of at least `MIN` values, with no duplicates.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Set<T, const MIN: usize = 0>(pub Vec<T>);

impl<T, const MIN: usize> Default for Set<T, MIN> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T, const MIN: usize> Deref for Set<T, MIN> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T, const MIN: usize> Set<T, MIN> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'de, T: Deserialize<'de> + Eq + Hash, const MIN: usize> Deserialize<'de> for Set<T, MIN> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = Vec::<T>::deserialize(deserializer)?;
        match values.len() {
            length if length < MIN => Err(de::Error::custom("the list is empty")),
            length if length > 1 && values.iter().collect::<HashSet<_>>().len() < length => {
                Err(de::Error::custom("the list holds a value twice"))
            }
            _ => Ok(Self(values)),
        }
    }
}

impl<T: JsonSchema, const MIN: usize> JsonSchema for Set<T, MIN> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Set{MIN}Of{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = json_schema!({ "type": "array", "uniqueItems": true, "items": generator.subschema_for::<T>() });
        if MIN > 0 {
            schema.insert("minItems".to_owned(), MIN.into());
        }
        schema
    }
}

/// An object's content. The only check is that it is text, a map or a list.
#[derive(Debug, Clone, Copy)]
pub(crate) struct AnyContent;

impl<'de> Deserialize<'de> for AnyContent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> de::Visitor<'de> for AnyContent {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a map or a list")
    }

    fn visit_str<E: de::Error>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, _: A) -> Result<Self, A::Error> {
        Ok(self)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, _: A) -> Result<Self, A::Error> {
        Ok(self)
    }
}

described!(AnyContent, { "type": ["string", "object", "array"] });
