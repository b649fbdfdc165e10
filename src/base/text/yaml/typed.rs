//! Reads hand-written YAML into types, and reports each fault at its line.

use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Fields, Value, Yaml, pasted};
use crate::base::{
    diagnostic::{Code, Diagnostic},
    text::{
        data::{self, Expected, Fault, Input, Problem, Spanned, Text},
        name,
    },
};

impl<'a> Value<'a> {
    /// Reads this value, and reports its faults. A faulty part that is optional in `T` is left out.
    pub fn read<T: DeserializeOwned>(self) -> Option<T> {
        let (value, faults) = self.salvage();
        for fault in &faults {
            self.report(fault);
        }
        value
    }

    pub(super) fn salvage<T: DeserializeOwned>(self) -> (Option<T>, Vec<Fault>) {
        data::read_around_faults(Input::HandWritten(self), Vec::new())
    }

    /// The entries of this map. It is an error if this is a list or a scalar.
    pub fn fields(self) -> Option<Fields<'a>> {
        if !self.is_map() {
            self.read::<indexmap::IndexMap<String, IgnoredAny>>()?;
        }
        Some(Fields::new(self))
    }

    /// Reports a fault that was found in reading this value.
    pub fn report(self, fault: &Fault) {
        let at = self.find(&fault.path);
        let hint = fault.hint().unwrap_or_else(|| "correct the value".to_owned());
        let invalid = |message| {
            at.reject::<()>(Code::InvalidValue, message, &hint);
        };
        match &fault.problem {
            Problem::Mistyped { expected, found } => at.report_mistyped(expected, found),
            Problem::UnknownKey(_) => {
                at.reject_key(Code::UnknownKey, format!("unknown key `{}`", at.key()), &hint);
            }
            // An element of a list has no key of its own to point at.
            Problem::Missing(key) if fault.path.last().is_some_and(|step| step != at.key()) => {
                at.reject::<()>(Code::MissingKey, format!("`{key}` is missing"), &hint);
            }
            Problem::Missing(key) => {
                at.reject_key(Code::MissingKey, format!("`{key}` is missing"), &hint);
            }
            // Taking a key reports each entry that repeats it.
            Problem::Repeated(key) => drop(Fields::new(at).take(key)),
            Problem::UnknownWord { noun, word, .. } => {
                invalid(format!("unknown {} `{word}`", noun.to_lowercase()));
            }
            Problem::Blank => invalid(format!("`{}` is empty", at.key())),
            Problem::Invalid { message, .. } => invalid(message.clone()),
        }
    }

    fn report_mistyped(self, expected: &Expected, found: &Expected) {
        if *found == Expected::Text
            && self.written().contains(pasted::is_special_space)
            && let Some(fault) = pasted::fault(self.yaml.file, self.span())
        {
            return self.yaml.report(fault);
        }
        let hint = match expected {
            Expected::Boolean => "write `true` or `false`, without quotes",
            Expected::List | Expected::Other(_) => "write it as `[one, two]`",
            Expected::Map => "write `key: value` lines here",
            _ => "write one value here, in quotes if it starts with a special character",
        };
        let place = match self.key() {
            "" => String::new(),
            key => format!(" for `{key}`"),
        };
        let message = format!("expected {expected}{place}, found {found}");
        self.reject::<()>(Code::InvalidValue, message, hint);
    }
}

/// Checks of values that were read with their positions.
impl Yaml<'_> {
    /// Records a diagnostic at a value. The `None` lets a caller give up in one step.
    pub fn reject<T, U>(
        &self,
        at: &Spanned<T>,
        code: Code,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Option<U> {
        let location = self.file.locate(at.span.clone());
        self.report(Diagnostic::new(code, message).at(location).with_hint(hint));
        None
    }

    /// Records a diagnostic at the key of a value.
    pub fn reject_key<T>(
        &self,
        at: &Spanned<T>,
        code: Code,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        let location = self.file.locate(at.key.clone());
        self.report(Diagnostic::new(code, message).at(location).with_hint(hint));
    }

    /// Returns `text` with the rest of its line, if YAML cut it at a `#` that starts a word. In
    /// `description: Fix bug #12`, nobody means `#12` as a comment.
    pub fn sentence<'t>(&'t self, text: &'t Spanned<Text>) -> &'t str {
        let line = self.file.text.get(text.span.start..).and_then(|rest| rest.lines().next());
        let is_cut = |line: &&str| {
            let comment = line.strip_prefix(&*text.value).and_then(|rest| rest.strip_prefix(" #"));
            comment.is_some_and(|comment| comment.starts_with(char::is_alphanumeric))
        };
        line.filter(is_cut).unwrap_or(&text.value)
    }

    /// Returns the text if it is a valid name for an item, and so for a file. Reports it otherwise.
    pub fn name<'t>(&self, written: &'t Spanned<String>) -> Option<&'t str> {
        let text = written.value.trim();
        match name::check_visible(text) {
            Ok(()) => Some(text),
            Err(why) => {
                let message = format!("`{text}` cannot be a name: {why}");
                self.reject(written, Code::InvalidName, message, name::ADVICE)
            }
        }
    }
}
