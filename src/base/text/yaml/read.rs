//! Typed access to parsed YAML.
//!
//! An accessor that meets a wrong value records a located error and returns `None`, so one pass
//! over a file finds all of its errors. Keys and choices match in any letter case.

use std::{cell::RefCell, ops::Range};

use super::{
    parse::{Key, Kind, Node, parse},
    pasted,
};
use crate::base::{
    diagnostic::{Code, Diagnostic, Diagnostics, Location, nearest, suggest},
    text::{TextFile, name},
};

/// A parsed file, and the diagnostics that reading it has raised.
pub(crate) struct Yaml<'a> {
    file: &'a TextFile,
    root: Node,
    end: usize,
    found: RefCell<Diagnostics>,
}

impl<'a> Yaml<'a> {
    pub fn parse(file: &'a TextFile) -> Result<Self, Diagnostic> {
        Self::parse_prefix(file, file.text.len())
    }

    pub fn parse_prefix(file: &'a TextFile, end: usize) -> Result<Self, Diagnostic> {
        let root: Node = parse(file, end)?;
        // With a special space after its colon, a line may still parse, as text or as part of a key.
        let suspect =
            if matches!(root.kind, Kind::Text(_)) { Some(0..end) } else { root.odd_key() };
        if let Some(fault) = suspect.and_then(|span| pasted::fault(file, span)) {
            return Err(fault);
        }
        Ok(Self { file, root, end, found: RefCell::default() })
    }

    pub fn empty(file: &'a TextFile) -> Self {
        Self {
            file,
            root: Node { kind: Kind::Null, span: 0..0 },
            end: 0,
            found: RefCell::default(),
        }
    }

    pub fn file_name(&self) -> &str {
        &self.file.name
    }

    /// The keys at the top. An empty file has none.
    pub fn fields(&self) -> Option<Fields<'_>> {
        Value { yaml: self, key: None, node: &self.root }.fields()
    }

    /// Like [`fields`](Self::fields), with no error if the top is a list or a scalar.
    pub fn map(&self) -> Option<Fields<'_>> {
        if matches!(self.root.kind, Kind::Map(_)) { self.fields() } else { None }
    }

    /// Where the keys and indexes of `path` lead, or as far as they do.
    pub fn locate(&self, path: &[String]) -> Location {
        let mut at = Value { yaml: self, key: None, node: &self.root };
        for step in path {
            let below = match &at.node.kind {
                Kind::Map(entries) => entries
                    .iter()
                    .find(|(key, _)| key.name.eq_ignore_ascii_case(step))
                    .map(|(key, node)| (Some(key), node)),
                Kind::List(nodes) => {
                    step.parse().ok().and_then(|index: usize| Some((at.key, nodes.get(index)?)))
                }
                _ => None,
            };
            let Some((key, node)) = below else { break };
            at = Value { key, node, ..at };
        }
        if matches!(at.node.kind, Kind::Map(_) | Kind::List(_)) && at.key.is_some() {
            at.key_location()
        } else {
            at.location()
        }
    }

    /// All of it as data.
    pub fn to_json(&self) -> serde_json::Value {
        Value { yaml: self, key: None, node: &self.root }.to_json()
    }

    /// The bytes of the file that were parsed.
    pub fn len(&self) -> usize {
        self.end
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        self.found.borrow_mut().push(diagnostic);
    }

    pub fn into_diagnostics(self) -> Diagnostics {
        self.found.into_inner()
    }
}

/// One value, with the key under which it stands.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    yaml: &'a Yaml<'a>,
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
            Kind::Null => self.key_location(),
            _ => self.yaml.file.locate(self.span()),
        }
    }

    fn key_location(self) -> Location {
        self.yaml.file.locate(self.key.map_or(0..0, |key| key.span.clone()))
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

    /// Like [`reject`](Self::reject), but shows no excerpt, for a value that holds a secret.
    pub fn reject_unseen<T>(
        self,
        code: Code,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Option<T> {
        self.yaml.report(
            Diagnostic::new(code, message).at(self.location().without_excerpt()).with_hint(hint),
        );
        None
    }

    /// Records a diagnostic at this value's key.
    pub fn reject_key(self, code: Code, message: impl Into<String>, hint: impl Into<String>) {
        self.yaml.report(Diagnostic::new(code, message).at(self.key_location()).with_hint(hint));
    }

    fn mistyped<T>(self, expected: &str, hint: &str) -> Option<T> {
        let found = match self.node.kind {
            Kind::Null => "nothing",
            Kind::Bool(_) => "a boolean",
            Kind::Number => "a number",
            Kind::Text(_) => "text",
            Kind::List(_) => "a list",
            Kind::Map(_) => "a map",
        };
        if matches!(self.node.kind, Kind::Text(_))
            && self.written().contains(pasted::is_odd_space)
            && let Some(fault) = pasted::fault(self.yaml.file, self.span())
        {
            self.yaml.report(fault);
            return None;
        }
        let place = self.key.map_or_else(String::new, |key| format!(" for `{}`", key.name));
        self.reject(Code::InvalidValue, format!("expected {expected}{place}, found {found}"), hint)
    }

    fn written(self) -> &'a str {
        self.yaml.file.text.get(self.span()).unwrap_or_default()
    }

    pub fn is_empty(self) -> bool {
        matches!(self.node.kind, Kind::Null)
    }

    pub fn is_map(self) -> bool {
        matches!(self.node.kind, Kind::Map(_))
    }

    /// The value as text if it is a scalar, with no error if it is not.
    pub fn as_text(self) -> Option<&'a str> {
        match &self.node.kind {
            Kind::Text(text) => Some(text),
            Kind::Bool(_) | Kind::Number => Some(self.written()),
            Kind::Null | Kind::List(_) | Kind::Map(_) => None,
        }
    }

    /// Any scalar, as it was written.
    pub fn text(self) -> Option<&'a str> {
        self.as_text().or_else(|| {
            self.mistyped("text", "write one value here, in quotes if it starts with a sign")
        })
    }

    /// Text that is more than white space.
    pub fn filled_text(self) -> Option<&'a str> {
        match self.text()? {
            text if text.trim().is_empty() => self.reject(
                Code::InvalidValue,
                format!("`{}` is empty", self.key()),
                "give it a value",
            ),
            text => Some(text),
        }
    }

    /// Like [`filled_text`](Self::filled_text), with a warning if ` #` seems to have cut it short.
    pub fn sentence(self) -> Option<&'a str> {
        let text = self.filled_text()?;
        let after = self.yaml.file.text.get(self.node.span.end..).unwrap_or_default();
        let glued =
            after.strip_prefix(" #").is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
        if glued && self.written() == text {
            let message = format!("`{}` ends at ` #`, where YAML starts a comment", self.key());
            self.reject::<()>(Code::CutByComment, message, "put the whole value in quotes");
        }
        Some(text)
    }

    /// Text that can name an item, and so a file.
    pub fn name(self) -> Option<&'a str> {
        let text = self.text()?.trim();
        match name::check_visible(text) {
            Ok(()) => Some(text),
            Err(why) => self.reject(
                Code::InvalidName,
                format!("`{text}` cannot be a name: {why}"),
                name::ADVICE,
            ),
        }
    }

    pub fn boolean(self) -> Option<bool> {
        match self.node.kind {
            Kind::Bool(value) => Some(value),
            _ => self.mistyped("a boolean", "write `true` or `false`, without quotes"),
        }
    }

    /// A whole number from 1 to `max`.
    pub fn positive(self, max: u32, unit: &str) -> Option<u32> {
        let number = self.as_text().and_then(|text| text.parse().ok());
        number.filter(|number| (1..=max).contains(number)).or_else(|| {
            let message = format!("`{}` must be a whole number of {unit}", self.key());
            self.reject(Code::InvalidValue, message, format!("write a number from 1 to {max}"))
        })
    }

    /// The choice that this value names. `what` says what the choices are, as in "target".
    pub fn one_of<T: Copy>(
        self,
        what: &str,
        choices: &[T],
        name: impl Fn(T) -> &'static str,
    ) -> Option<T> {
        let word = self.text()?.trim();
        let found = choices.iter().copied().find(|&choice| name(choice).eq_ignore_ascii_case(word));
        found.or_else(|| {
            let names: Vec<_> = choices.iter().copied().map(name).collect();
            self.reject(
                Code::InvalidValue,
                format!("unknown {what} `{word}`"),
                suggest(word, &names),
            )
        })
    }

    pub fn list(self) -> Option<impl Iterator<Item = Self> + use<'a>> {
        match &self.node.kind {
            Kind::List(nodes) => Some(nodes.iter().map(move |node| Self { node, ..self })),
            _ => self.mistyped("a list", "write it as `[one, two]`"),
        }
    }

    /// The elements of a list that `read` accepts. It has reported the others.
    pub fn each<T>(self, read: impl FnMut(Self) -> Option<T>) -> Option<Vec<T>> {
        Some(self.list()?.filter_map(read).collect())
    }

    pub fn texts(self) -> Option<Vec<String>> {
        self.each(|element| element.text().map(str::to_owned))
    }

    /// A list of words, written as a list or as one text with commas, as in `tags: a, b`.
    pub fn words(self) -> Option<Vec<String>> {
        let words = match self.as_text() {
            Some(text) => text.split(',').map(str::to_owned).collect(),
            None => self.texts()?,
        };
        let trimmed = words.iter().map(|word| word.trim()).filter(|word| !word.is_empty());
        Some(trimmed.map(str::to_owned).collect())
    }

    pub fn fields(self) -> Option<Fields<'a>> {
        let entries = match &self.node.kind {
            Kind::Map(entries) => entries.as_slice(),
            Kind::Null => &[],
            _ => return self.mistyped("a map", "write `key: value` lines here"),
        };
        Some(Fields { map: self, entries, taken: vec![false; entries.len()], known: Vec::new() })
    }

    /// The value as data to pass on. A number stays one only if that keeps its digits.
    pub fn to_json(self) -> serde_json::Value {
        match &self.node.kind {
            Kind::Null => serde_json::Value::Null,
            Kind::Bool(value) => (*value).into(),
            Kind::Number => match self.written().parse::<serde_json::Number>() {
                Ok(number) if number.to_string() == self.written() => number.into(),
                _ => self.written().into(),
            },
            Kind::Text(text) => text.as_str().into(),
            Kind::List(nodes) => nodes.iter().map(|node| Self { node, ..self }.to_json()).collect(),
            Kind::Map(entries) => entries
                .iter()
                .map(|(key, node)| (key.name.as_str(), Self { node, ..self }.to_json()))
                .collect(),
        }
    }
}

/// The entries of a map. Each is taken once, and what is left can be refused or passed on.
#[derive(Clone)]
pub(crate) struct Fields<'a> {
    map: Value<'a>,
    entries: &'a [(Key, Node)],
    taken: Vec<bool>,
    known: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    fn value(&self, index: usize) -> Value<'a> {
        let (key, node) = &self.entries[index];
        Value { yaml: self.map.yaml, key: Some(key), node }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Takes `key`, even if it has no value, and never offers it as a suggestion.
    pub fn take(&mut self, key: &str) -> Option<Value<'a>> {
        let mut first = None;
        for (index, (written, _)) in self.entries.iter().enumerate() {
            if written.name.eq_ignore_ascii_case(key) {
                self.taken[index] = true;
                if *first.get_or_insert(index) != index {
                    let message = format!("`{key}` is given twice, in different letter case");
                    self.value(index).reject_key(Code::Syntax, message, "keep one of the two");
                }
            }
        }
        first.map(|index| self.value(index))
    }

    /// Takes `key`. One without a value counts as absent.
    pub fn get(&mut self, key: &'static str) -> Option<Value<'a>> {
        self.get_even_empty(key).filter(|value| !value.is_empty())
    }

    pub fn get_even_empty(&mut self, key: &'static str) -> Option<Value<'a>> {
        if !self.known.contains(&key) {
            self.known.push(key);
        }
        self.take(key)
    }

    /// Takes each of the remaining entries that `wanted` accepts.
    pub fn take_if(&mut self, wanted: impl Fn(Value<'a>) -> bool) -> Vec<Value<'a>> {
        let mut values = Vec::new();
        for index in 0..self.entries.len() {
            if !self.taken[index] && wanted(self.value(index)) {
                self.taken[index] = true;
                values.push(self.value(index));
            }
        }
        values
    }

    /// Takes the entry whose key looks most like a misspelling of `key`.
    fn slip(&mut self, key: &str) -> Option<Value<'a>> {
        let others = self.entries.iter().zip(&self.taken).filter(|&(_, &taken)| !taken);
        self.take(nearest(key, others.map(|((other, _), _)| other.name.as_str()))?)
    }

    pub fn require(&mut self, key: &'static str) -> Option<Value<'a>> {
        self.get(key).or_else(|| {
            let message = format!("`{key}` is missing");
            match self.slip(key) {
                Some(other) => {
                    let message = format!("unknown key `{}`, and {message}", other.key());
                    other.reject_key(Code::MissingKey, message, format!("did you mean `{key}`?"));
                }
                None => self.map.reject_key(
                    Code::MissingKey,
                    message,
                    format!("add `{key}` with a value"),
                ),
            }
            None
        })
    }

    /// The entries that were not taken, in the order of the file.
    pub fn rest(self) -> impl Iterator<Item = Value<'a>> {
        let left = self.taken.clone().into_iter().enumerate().filter(|&(_, taken)| !taken);
        left.map(move |(index, _)| self.value(index))
    }

    /// Refuses every entry that was not taken.
    pub fn deny_unknown(mut self) {
        let known = std::mem::take(&mut self.known);
        for value in self.rest() {
            let key = value.key();
            value.reject_key(
                Code::UnknownKey,
                format!("unknown key `{key}`"),
                suggest(key, &known),
            );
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
        let file = file("name: [a]\ncomand: x\nON: 1\n");
        let yaml = Yaml::parse(&file).unwrap();
        let mut fields = yaml.fields().unwrap();
        assert_eq!(fields.get("name").and_then(Value::text), None);
        assert_eq!(fields.get("on").and_then(Value::boolean), None);
        assert!(fields.get("command").is_none());
        fields.deny_unknown();
        let found: Vec<_> =
            yaml.into_diagnostics().into_iter().map(|d| (d.code(), d.line())).collect();
        assert_eq!(
            found,
            [("invalid-value", Some(1)), ("invalid-value", Some(3)), ("unknown-key", Some(2))]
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
