//! Parses YAML into a tree that records the position of each value.

use std::{fmt, ops::Range};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{MessageFormatter, NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

use super::pasted;
use crate::base::{
    diagnostic::{Code, Diagnostic},
    text::{TextFile, merge},
};

const MAX_DEPTH: usize = 32;
const MAX_NODES: usize = 100_000;

#[derive(Debug)]
pub(super) struct Node {
    pub kind: NodeKind,
    pub span: Range<usize>,
}

impl Node {
    /// The span of the first key at or below this node with a special space, such as a no-break
    /// one.
    pub fn key_with_special_space(&self) -> Option<Range<usize>> {
        match &self.kind {
            NodeKind::List(nodes) => nodes.iter().find_map(Self::key_with_special_space),
            NodeKind::Map(entries) => entries.iter().find_map(|(key, node)| {
                let has_special_space = key.name.contains(pasted::is_special_space);
                if has_special_space {
                    Some(key.span.clone())
                } else {
                    node.key_with_special_space()
                }
            }),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(super) enum NodeKind {
    Null,
    Bool(bool),
    /// A number. Its digits are read from the source, so that `1.10` does not become `1.1`.
    Number,
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Key, Node)>),
}

#[derive(Debug)]
pub(super) struct Key {
    pub name: String,
    pub span: Range<usize>,
}

/// Parses the first `end` bytes of `file`.
pub(super) fn parse<T: de::DeserializeOwned>(file: &TextFile, end: usize) -> Result<T, Diagnostic> {
    let text = &file.text[..end];
    let options = serde_saphyr::options! {
        // Otherwise `no` is false and `0123` is a number.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, max_nodes: MAX_NODES },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| explain(file, &error))
}

/// The first `end` bytes of `file` as exact data, in which `1.10` is a number.
pub(crate) fn data(file: &TextFile, end: usize) -> Result<serde_json::Value, Diagnostic> {
    parse(file, end)
}

fn explain(file: &TextFile, error: &serde_saphyr::Error) -> Diagnostic {
    if let Some(start) = merge::starts(&file.text).next() {
        return merge::unresolved(file.locate(start..start + 1));
    }
    let error = error.original_error();
    let diagnostic = if error.budget_breach().is_some() {
        Diagnostic::new(Code::Limit, "this YAML is too large or nested too deeply").with_hint(
            format!("keep it under {MAX_DEPTH} levels and {MAX_NODES} values, aliases included"),
        )
    } else {
        let hint = match error {
            serde_saphyr::Error::DuplicateMappingKey { .. } => "keep one of the two",
            _ => {
                "indent with spaces, and put quotes around text that holds `: ` or starts with a special character"
            }
        };
        let message = UserMessageFormatter.format_message(error);
        Diagnostic::new(Code::Syntax, format!("invalid YAML: {message}")).with_hint(hint)
    };
    // The parser gives an error's position in characters, so convert it to bytes.
    let start = error.location().map_or(0, |at| {
        let characters = usize::try_from(at.span().offset()).unwrap_or(usize::MAX);
        file.text.char_indices().nth(characters).map_or(file.text.len(), |(at, _)| at)
    });
    // The parser may notice a special space only on the line after it.
    let line_above = file.text[..start].rfind('\n').unwrap_or(0);
    pasted::fault(file, line_above..start)
        .unwrap_or_else(|| diagnostic.at(file.locate(start..start + 1)))
}

fn bytes_of(location: serde_saphyr::Location) -> Range<usize> {
    let span = location.span();
    let size = |bytes: Option<u64>| bytes.and_then(|n| usize::try_from(n).ok()).unwrap_or(0);
    let start = size(span.byte_offset());
    start..start + size(span.byte_len())
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::deserialize(deserializer)?;
        Ok(Self { kind: value, span: bytes_of(defined) })
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::deserialize(deserializer)?;
        Ok(Self { name: value, span: bytes_of(defined) })
    }
}

impl<'de> Deserialize<'de> for NodeKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeKindVisitor)
    }
}

struct NodeKindVisitor;

impl<'de> Visitor<'de> for NodeKindVisitor {
    type Value = NodeKind;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a boolean, a list or a map")
    }

    fn visit_unit<E: de::Error>(self) -> Result<NodeKind, E> {
        Ok(NodeKind::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<NodeKind, E> {
        Ok(NodeKind::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<NodeKind, E> {
        Ok(NodeKind::Bool(value))
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<NodeKind, E> {
        Ok(NodeKind::Number)
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<NodeKind, E> {
        Ok(NodeKind::Number)
    }

    fn visit_i128<E: de::Error>(self, _: i128) -> Result<NodeKind, E> {
        Ok(NodeKind::Number)
    }

    fn visit_u128<E: de::Error>(self, _: u128) -> Result<NodeKind, E> {
        Ok(NodeKind::Number)
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<NodeKind, E> {
        Ok(NodeKind::Number)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<NodeKind, E> {
        Ok(NodeKind::Text(value.to_owned()))
    }

    fn visit_string<E: de::Error>(self, value: String) -> Result<NodeKind, E> {
        Ok(NodeKind::Text(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<NodeKind, A::Error> {
        std::iter::from_fn(|| seq.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(NodeKind::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<NodeKind, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(NodeKind::Map)
    }
}
