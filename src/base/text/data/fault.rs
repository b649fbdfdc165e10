//! What is wrong with a value, and the path to that value.

use std::fmt;

use serde::de;

use crate::base::diagnostic::suggest;

/// The reader's error. Its caller knows the file, and turns it into a diagnostic.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) struct Fault {
    /// The keys and the indexes that lead to the value.
    pub path: Vec<String>,
    pub problem: Problem,
}

#[derive(Debug, Clone)]
pub(crate) enum Problem {
    /// Only the kind of the value that was found is named, because the value may be a secret.
    Mistyped {
        expected: Expected,
        found: Expected,
    },
    /// The last step of the path is none of these keys.
    UnknownKey(&'static [&'static str]),
    /// The map lacks this key.
    Missing(&'static str),
    /// The map has this key twice.
    Repeated(&'static str),
    /// `word` is none of an enum's `choices`. `noun` names the enum, as in "Delivery".
    UnknownWord {
        noun: &'static str,
        word: String,
        choices: &'static [&'static str],
    },
    Blank,
    Invalid {
        message: String,
        hint: Option<String>,
    },
}

/// A kind of value, as messages name it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Expected {
    Nothing,
    Boolean,
    WholeNumber,
    Number,
    Text,
    Word,
    List,
    Map,
    /// The description given by a type that accepts several kinds, as in "text or a list".
    Other(String),
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nothing => "nothing",
            Self::Boolean => "a boolean",
            Self::WholeNumber => "a whole number",
            Self::Number => "a number",
            Self::Text => "text",
            Self::Word => "one of the allowed values",
            Self::List => "a list",
            Self::Map => "a map",
            Self::Other(words) => words,
        })
    }
}

/// Why a text is not a value of some type, and what to write instead.
#[derive(Debug)]
pub(crate) struct Invalid {
    pub message: String,
    pub hint: String,
}

impl Invalid {
    pub fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: hint.into() }
    }

    /// Converts to a serde error. `invalid_value` takes two strings, so it can carry both the
    /// message and the hint to [`Fault`].
    pub fn into_error<E: de::Error>(self) -> E {
        E::invalid_value(de::Unexpected::Other(&self.message), &self.hint.as_str())
    }
}

impl Fault {
    pub fn new(path: &[&str], message: impl Into<String>) -> Self {
        Self {
            path: path.iter().map(|&step| step.to_owned()).collect(),
            problem: Problem::Invalid { message: message.into(), hint: None },
        }
    }

    fn here(problem: Problem) -> Self {
        Self { path: Vec::new(), problem }
    }

    /// The path, followed by the key that is missing or repeated.
    pub(super) fn steps(&self) -> impl Iterator<Item = &str> {
        let key = match self.problem {
            Problem::Missing(key) | Problem::Repeated(key) => Some(key),
            _ => None,
        };
        self.path.iter().map(String::as_str).chain(key)
    }

    /// The field at fault, as in `approval.roles.0`.
    pub fn field(&self) -> String {
        self.steps().collect::<Vec<_>>().join(".")
    }

    /// Whether the fault lies in the value at `path`, or below it.
    pub fn is_within<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> bool {
        let mut steps = self.steps();
        path.into_iter()
            .all(|wanted| steps.next().is_some_and(|it| it.eq_ignore_ascii_case(wanted)))
    }

    pub fn hint(&self) -> Option<String> {
        match &self.problem {
            Problem::Mistyped {
                expected: Expected::Text,
                found: Expected::Number | Expected::Boolean,
            } => Some("put it in quotes".to_owned()),
            Problem::Mistyped { .. } | Problem::UnknownKey([]) => None,
            Problem::UnknownKey(keys) => Some(suggest(self.path.last()?, keys)),
            Problem::Missing(key) => Some(format!("add `{key}`")),
            Problem::Repeated(_) => Some("keep one of the two".to_owned()),
            Problem::UnknownWord { word, choices, .. } => Some(suggest(word, choices)),
            Problem::Blank => Some("give it a value".to_owned()),
            Problem::Invalid { hint, .. } => hint.clone(),
        }
    }

    pub(super) fn below(mut self, step: impl Into<String>) -> Self {
        self.path.insert(0, step.into());
        self
    }

    /// Replaces serde's name for the expected type, such as `u64`, with ours. A fault in a nested
    /// value is left alone.
    pub(super) fn expecting(mut self, kind: Expected) -> Self {
        if let ([], Problem::Mistyped { expected, .. }) = (&*self.path, &mut self.problem) {
            *expected = kind;
        }
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = self.field();
        if !field.is_empty() {
            write!(f, "`{field}`: ")?;
        }
        match &self.problem {
            Problem::Mistyped { expected, found } => {
                write!(f, "expected {expected}, found {found}")
            }
            Problem::UnknownKey(_) => f.write_str("there is no such key"),
            Problem::Missing(_) => f.write_str("it is missing"),
            Problem::Repeated(_) => f.write_str("it is given twice"),
            Problem::UnknownWord { word, .. } => write!(f, "`{word}` is not one of its values"),
            Problem::Blank => f.write_str("it is empty"),
            Problem::Invalid { message, .. } => f.write_str(message),
        }
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(&[], message.to_string())
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let found = match found {
            de::Unexpected::Bool(_) => Expected::Boolean,
            de::Unexpected::Str(_) => Expected::Text,
            de::Unexpected::Unit => Expected::Nothing,
            de::Unexpected::Seq => Expected::List,
            de::Unexpected::Map => Expected::Map,
            _ => Expected::Number,
        };
        Self::here(Problem::Mistyped { expected: Expected::Other(expected.to_string()), found })
    }

    fn invalid_value(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        match found {
            // From `Invalid::into_error`.
            de::Unexpected::Other(message) => Self::here(Problem::Invalid {
                message: message.to_owned(),
                hint: Some(expected.to_string()),
            }),
            de::Unexpected::Str(text) if text.trim().is_empty() => Self::here(Problem::Blank),
            _ => Self::custom(format_args!("invalid value: {found}, expected {expected}")),
        }
    }

    fn unknown_variant(word: &str, choices: &'static [&'static str]) -> Self {
        Self::here(Problem::UnknownWord { noun: "value", word: word.to_owned(), choices })
    }

    fn unknown_field(_: &str, keys: &'static [&'static str]) -> Self {
        Self::here(Problem::UnknownKey(keys))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::here(Problem::Missing(key))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::here(Problem::Repeated(key))
    }
}
