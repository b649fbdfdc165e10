//! Parsed YAML, in which every value knows its position.
//!
//! A file collects the diagnostics that reading it raises, so one pass finds all of its errors.

use std::{cell::RefCell, ops::Range};

use super::{
    Fields,
    parse::{Key, Node, NodeKind, parse},
    pasted,
};
use crate::base::{
    diagnostic::{Code, Diagnostic, Location},
    text::{
        TextFile,
        data::{Input, Shape},
    },
};

/// A parsed file, and the diagnostics that reading it has raised.
pub(crate) struct Yaml<'a> {
    pub(super) file: &'a TextFile,
    root: Node,
    end: usize,
    found: RefCell<Vec<Diagnostic>>,
}

impl<'a> Yaml<'a> {
    pub fn parse(file: &'a TextFile) -> Result<Self, Diagnostic> {
        Self::parse_prefix(file, file.text.len())
    }

    pub fn parse_prefix(file: &'a TextFile, end: usize) -> Result<Self, Diagnostic> {
        let root: Node = parse(file, end)?;
        // With a special space after its colon, a line may still parse, as text or in a key.
        let suspect = if matches!(root.kind, NodeKind::Text(_)) {
            Some(0..end)
        } else {
            root.key_with_special_space()
        };
        if let Some(fault) = suspect.and_then(|span| pasted::fault(file, span)) {
            return Err(fault);
        }
        Ok(Self { file, root, end, found: RefCell::default() })
    }

    pub fn empty(file: &'a TextFile) -> Self {
        Self {
            file,
            root: Node { kind: NodeKind::Null, span: 0..0 },
            end: 0,
            found: RefCell::default(),
        }
    }

    pub fn file_name(&self) -> &str {
        &self.file.name
    }

    pub fn root(&self) -> Value<'_> {
        Value { yaml: self, key: None, node: &self.root }
    }

    /// The top-level keys. An empty file has none.
    pub fn fields(&self) -> Option<Fields<'_>> {
        self.root().fields()
    }

    /// Like [`fields`](Self::fields), with no error if the top is a list or a scalar.
    pub fn map(&self) -> Option<Fields<'_>> {
        if matches!(self.root.kind, NodeKind::Map(_)) { self.fields() } else { None }
    }

    /// The location of the value at `path`, or of its deepest ancestor that exists.
    pub fn locate(&self, path: &[String]) -> Location {
        let at = self.root().find(path);
        if matches!(at.node.kind, NodeKind::Map(_) | NodeKind::List(_)) && at.key.is_some() {
            at.key_location()
        } else {
            at.location()
        }
    }

    /// The whole document as JSON.
    pub fn to_json(&self) -> serde_json::Value {
        self.root().to_json()
    }

    /// How many bytes of the file were parsed.
    pub fn len(&self) -> usize {
        self.end
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        self.found.borrow_mut().push(diagnostic);
    }

    /// The reported diagnostics, sorted by position.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        let mut found = self.found.into_inner();
        found.sort_by_key(|diagnostic| (diagnostic.line(), diagnostic.column()));
        found
    }
}

/// One YAML value, with its key.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    pub(super) yaml: &'a Yaml<'a>,
    key: Option<&'a Key>,
    node: &'a Node,
}

impl<'a> Value<'a> {
    pub fn key(self) -> &'a str {
        self.key.map_or("", |key| &key.name)
    }

    pub fn span(self) -> Range<usize> {
        self.node.span.clone()
    }

    pub fn location(self) -> Location {
        match self.node.kind {
            NodeKind::Null => self.key_location(),
            _ => self.yaml.file.locate(self.span()),
        }
    }

    pub fn key_span(self) -> Range<usize> {
        self.key.map_or(0..0, |key| key.span.clone())
    }

    fn key_location(self) -> Location {
        self.yaml.file.locate(self.key_span())
    }

    /// The value at the keys and indexes of `path`, or its deepest ancestor that exists.
    pub fn find(self, path: &[String]) -> Self {
        let Some((step, rest)) = path.split_first() else { return self };
        let below = match &self.node.kind {
            NodeKind::List(nodes) => step
                .parse()
                .ok()
                .and_then(|index: usize| Some(Self { node: nodes.get(index)?, ..self })),
            _ => (self.entries().find(|entry| entry.key() == step))
                .or_else(|| self.entries().find(|entry| entry.key().eq_ignore_ascii_case(step))),
        };
        below.map_or(self, |below| below.find(rest))
    }

    /// The entries of a map. Any other value has none.
    pub(super) fn entries(self) -> impl Iterator<Item = Self> {
        let entries = match &self.node.kind {
            NodeKind::Map(entries) => entries.as_slice(),
            _ => &[],
        };
        entries.iter().map(move |(key, node)| Self { key: Some(key), node, ..self })
    }

    /// Records a diagnostic at this value. The `None` lets a caller give up in one step.
    pub fn reject<T>(
        self,
        code: Code,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Option<T> {
        self.yaml.report(Diagnostic::new(code, message).at(self.location()).with_hint(hint));
        None
    }

    /// Records a diagnostic at this value's key.
    pub fn reject_key(self, code: Code, message: impl Into<String>, hint: impl Into<String>) {
        self.yaml.report(Diagnostic::new(code, message).at(self.key_location()).with_hint(hint));
    }

    pub(super) fn written(self) -> &'a str {
        self.yaml.file.text.get(self.span()).unwrap_or_default()
    }

    pub fn is_empty(self) -> bool {
        matches!(self.node.kind, NodeKind::Null)
    }

    pub fn is_map(self) -> bool {
        matches!(self.node.kind, NodeKind::Map(_))
    }

    /// The value as text if it is a scalar, with no error if it is not.
    pub fn as_text(self) -> Option<&'a str> {
        match &self.node.kind {
            NodeKind::Text(text) => Some(text),
            NodeKind::Bool(_) | NodeKind::Number => Some(self.written()),
            NodeKind::Null | NodeKind::List(_) | NodeKind::Map(_) => None,
        }
    }

    /// This value as a number, if that round-trips to the same digits. `1.10` does not.
    fn number(self) -> Option<serde_json::Number> {
        let number: serde_json::Number = self.written().parse().ok()?;
        (number.to_string() == self.written()).then_some(number)
    }

    /// This value as the typed reader sees it.
    pub(in crate::base::text) fn shape(self) -> Shape<'a> {
        match &self.node.kind {
            NodeKind::Null => Shape::Null,
            NodeKind::Bool(value) => Shape::Bool(*value),
            NodeKind::Number => self.number().map_or(Shape::Text(self.written()), Shape::Number),
            NodeKind::Text(text) => Shape::Text(text),
            NodeKind::List(nodes) => Shape::List(
                nodes.iter().map(|node| Input::HandWritten(Self { node, ..self })).collect(),
            ),
            NodeKind::Map(_) => {
                Shape::Map(self.entries().map(|it| (it.key(), Input::HandWritten(it))).collect())
            }
        }
    }

    /// This value as JSON. A number whose digits would change, such as `1.10`, becomes a string.
    pub fn to_json(self) -> serde_json::Value {
        match &self.node.kind {
            NodeKind::Null => serde_json::Value::Null,
            NodeKind::Bool(value) => (*value).into(),
            NodeKind::Number => self.number().map_or_else(|| self.written().into(), Into::into),
            NodeKind::Text(text) => text.as_str().into(),
            NodeKind::List(nodes) => {
                nodes.iter().map(|node| Self { node, ..self }.to_json()).collect()
            }
            NodeKind::Map(_) => {
                self.entries().map(|entry| (entry.key(), entry.to_json())).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn file(text: &str) -> TextFile {
        TextFile { name: "a.yaml".into(), text: text.into() }
    }

    #[test]
    fn scalars_keep_their_spelling() {
        let file = file("é: é\nv: [1.10, 0123456, 1234e567, no, 1.5, 7, true, &a 2.0, *a, 0x1F]");
        let yaml = Yaml::parse(&file).unwrap();
        assert_eq!(
            yaml.fields().unwrap().get("v").unwrap().to_json(),
            json!(["1.10", "0123456", "1234e567", "no", 1.5, 7, true, 2.0, 2.0, "0x1F"])
        );
    }

    #[test]
    fn one_pass_finds_every_error() {
        #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        struct Keys {
            name: Option<String>,
            on: Option<bool>,
            command: Option<String>,
            args: Vec<String>,
        }
        let file = file("name: [a]\ncomand: x\nON: 1\nArgs: [1.10, {}, b]\n");
        let yaml = Yaml::parse(&file).unwrap();
        let mut fields = yaml.fields().unwrap();
        let args = vec!["1.10".to_owned(), "b".to_owned()];
        assert_eq!(fields.read(), Some(Keys { name: None, on: None, command: None, args }));
        fields.deny_unknown();
        let found: Vec<_> =
            yaml.into_diagnostics().into_iter().map(|d| (d.code(), d.line())).collect();
        assert_eq!(
            found,
            [
                ("invalid-value", Some(1)),
                ("unknown-key", Some(2)),
                ("invalid-value", Some(3)),
                ("invalid-value", Some(4))
            ]
        );
    }

    #[test]
    fn bombs_and_repeated_keys_are_refused() {
        let code =
            |text: &str| Yaml::parse(&file(text)).err().map(|error| (error.code(), error.line()));
        assert_eq!(code("é: 1\né: 2\n"), Some(("syntax", Some(2))));
        assert_eq!(
            code(&format!("{}{}", "[".repeat(40), "]".repeat(40))),
            Some(("limit", Some(1)))
        );
        let level = |n: i32| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        let bomb: String = (1..10).map(level).collect();
        assert_eq!(code(&format!("a0: &a0 x\n{bomb}")).map(|found| found.0), Some("limit"));
    }
}
