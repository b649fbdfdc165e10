//! Converts TOML to and from JSON values, the data model that all settings share.

use std::ops::Range;

use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, TomlError};
use toml_parser::{Source, lexer::TokenKind};

use super::TextFile;
use crate::base::diagnostic::{Code, Diagnostic};

/// The keys of a file, and its comments.
pub(crate) fn parse(source: &TextFile) -> Result<(Map<String, Value>, Vec<String>), Diagnostic> {
    let document = toml_edit::Document::parse(source.text.as_str())
        .map_err(|error| invalid(source, &error))?;
    let keys = document.iter().map(|(key, item)| (key.to_owned(), data(item))).collect();
    Ok((keys, comments(&source.text).map(|range| source.text[range].to_owned()).collect()))
}

pub(crate) fn comments(text: &str) -> impl Iterator<Item = Range<usize>> {
    let tokens = Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
    tokens.map(|token| token.span().start()..token.span().end())
}

pub(crate) fn invalid(source: &TextFile, error: &TomlError) -> Diagnostic {
    Diagnostic::new(Code::Syntax, format!("invalid TOML: {}", error.message().trim()))
        .at(source.locate(error.span().unwrap_or(0..0)))
}

pub(crate) fn to_string(fields: &Map<String, Value>) -> String {
    let mut document = DocumentMut::new();
    document.extend(fields.iter().filter_map(|(key, value)| Some((key, inline(value)?))));
    document.to_string()
}

/// Converts `value` to an inline TOML value. `None` for null, which TOML lacks.
pub(crate) fn inline(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(text) => text.into(),
        Value::Array(values) => toml_edit::Value::Array(values.iter().filter_map(inline).collect()),
        Value::Object(fields) => toml_edit::Value::InlineTable(
            fields.iter().filter_map(|(key, value)| Some((key, inline(value)?))).collect(),
        ),
    })
}

/// `value` after a round trip through TOML, which drops nulls.
pub(crate) fn as_stored(value: &Value) -> Value {
    inline(value).as_ref().map_or(Value::Null, value_data)
}

pub(crate) fn data(item: &Item) -> Value {
    match item {
        Item::None => Value::Null,
        Item::Value(value) => value_data(value),
        Item::Table(table) => table_data(table),
        Item::ArrayOfTables(tables) => tables.iter().map(table_data).collect(),
    }
}

fn table_data(table: &toml_edit::Table) -> Value {
    table.iter().map(|(key, item)| (key, data(item))).collect()
}

fn value_data(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) => (*number.value()).into(),
        Toml::Boolean(value) => (*value.value()).into(),
        Toml::Datetime(time) => time.value().to_string().into(),
        Toml::Array(values) => values.iter().map(value_data).collect(),
        Toml::InlineTable(table) => {
            table.iter().map(|(key, value)| (key, value_data(value))).collect()
        }
    }
}
