//! The way back: what people write for an engine by hand, said in a layer's words.
//!
//! An engine's module lists its [`Input`]s, and `import` does the reading. Whatever has no neutral
//! word goes into the engine's block, so that a build gives that engine what it had.

mod pages;
mod settings;

use serde_json::{Map, Value};

pub(super) use pages::{command, rule, subagent, take_globs, take_text, take_tools};
pub(super) use settings::{Dialect, flat_hooks, grouped_hooks, rules, servers};

use super::{SharedFile, Slot};
use crate::base::text::name;

pub(crate) type Keys = Map<String, Value>;

/// A file or a folder that an engine reads.
#[derive(Debug)]
pub(crate) struct Input {
    pub path: &'static str,
    pub form: Form,
    /// Whether it is only copied, because it has a reader that no artifact reaches.
    pub stays: bool,
}

#[derive(Debug)]
pub(crate) enum Form {
    Context,
    Skills,
    /// One item to a file, for the files with this ending.
    Pages(&'static str, fn(Page) -> Reading),
    /// Settings of which some are items.
    Shared(&'static SharedFile, fn(&Value) -> Vec<Setting>),
    /// JSON files that hold nothing but items.
    Lists(fn(&Value) -> Vec<Setting>),
}

impl Input {
    const fn new(path: &'static str, form: Form) -> Self {
        Self { path, form, stays: false }
    }

    pub(super) const fn context(path: &'static str) -> Self {
        Self::new(path, Form::Context)
    }

    pub(super) const fn skills(folder: &'static str) -> Self {
        Self::new(folder, Form::Skills)
    }

    pub(super) const fn pages(
        folder: &'static str,
        ending: &'static str,
        read: fn(Page) -> Reading,
    ) -> Self {
        Self::new(folder, Form::Pages(ending, read))
    }

    pub(super) const fn shared(
        file: &'static SharedFile,
        read: fn(&Value) -> Vec<Setting>,
    ) -> Self {
        Self::new(file.path, Form::Shared(file, read))
    }

    pub(super) const fn lists(folder: &'static str, read: fn(&Value) -> Vec<Setting>) -> Self {
        Self::new(folder, Form::Lists(read))
    }

    pub(super) const fn staying(self) -> Self {
        Self { stays: true, ..self }
    }

    /// Whether artifacts take the place of the file at `path`, once it is imported.
    pub fn is_replaced(&self, path: &str) -> bool {
        !self.stays
            && match self.form {
                Form::Context => path == self.path,
                Form::Pages(ending, _) => name::below(path, self.path)
                    .and_then(|file| without_ending(file, ending))
                    .is_some(),
                Form::Skills | Form::Shared(..) | Form::Lists(_) => false,
            }
    }
}

/// `file` without `ending`, which it may have in any letter case.
pub(crate) fn without_ending<'a>(file: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, rest) = file.split_at_checked(file.len().checked_sub(ending.len())?)?;
    rest.eq_ignore_ascii_case(ending).then_some(stem)
}

/// A Markdown file with its front matter, or a TOML file with no body.
#[derive(Debug)]
pub(crate) struct Page {
    /// Its path below its input, without the ending.
    pub name: String,
    pub keys: Keys,
    pub body: String,
}

/// The kinds of item, in the order of a report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Sort {
    Document,
    Skill,
    Command,
    Subagent,
    Server,
    Hook,
    Rule,
}

/// An item in a layer's words.
#[derive(Debug, Clone)]
pub(crate) struct Translation {
    pub sort: Sort,
    pub name: String,
    pub fields: Keys,
    pub block: Keys,
    pub body: String,
    /// Whether it would mean something else, or be less restricted, in another engine.
    pub is_own: bool,
}

impl Translation {
    pub fn new(sort: Sort, name: impl Into<String>) -> Self {
        Self {
            sort,
            name: name.into(),
            fields: Keys::new(),
            block: Keys::new(),
            body: String::new(),
            is_own: false,
        }
    }

    /// Sets a field, unless `value` is null.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            self.fields.insert(key.to_owned(), value);
        }
    }
}

/// Whether one of the keys `limits` is set to something that restricts.
fn has_limit(keys: &Keys, limits: &[&str]) -> bool {
    let is_idle =
        |value: &Value| [Value::Null, false.into(), ["*"].into(), "default".into()].contains(value);
    limits.iter().filter_map(|key| keys.get(*key)).any(|value| !is_idle(value))
}

/// An item, or why it cannot be one.
pub(crate) type Reading = Result<Translation, String>;

/// One entry of a settings file.
#[derive(Debug)]
pub(crate) struct Setting {
    pub slot: Slot,
    pub value: Value,
    pub reading: Reading,
}
