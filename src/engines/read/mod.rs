//! Translates the files that people write by hand for an engine into the items of a layer.
//!
//! Each engine's module lists its [`Input`]s, and `import` reads them. Packages are read the same way. A key that has no
//! engine-neutral equivalent goes into the engine's block, so that a build gives that engine what
//! it had before.

mod pages;
mod settings;

use serde_json::{Map, Value};

pub(crate) use pages::skill;
pub(super) use pages::{command, rule, subagent, take_globs, take_text, take_tools};
pub(super) use settings::{Dialect, flat_hooks, grouped_hooks, rules, servers};

use super::{SharedFile, Slot, Target};
use crate::base::text::name;

pub(crate) type Keys = Map<String, Value>;

/// A file or a folder that an engine reads.
#[derive(Debug)]
pub(crate) struct Input {
    pub path: &'static str,
    pub form: Form,
    /// Whether `import` copies the input and leaves it in place, because some program reads it that
    /// would read no artifact instead.
    pub stays: bool,
}

/// What an input holds, and the function that reads it.
#[derive(Debug)]
pub(crate) enum Form {
    Context,
    Skills,
    /// One item in each file that has this extension.
    Pages(&'static str, fn(Page) -> Reading),
    /// A settings file in which some entries are items.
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

    /// Whether artifacts replace the file at `path` once it is imported.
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

/// `file` without `ending`, which is matched in any letter case.
pub(crate) fn without_ending<'a>(file: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, rest) = file.split_at_checked(file.len().checked_sub(ending.len())?)?;
    rest.eq_ignore_ascii_case(ending).then_some(stem)
}

/// A Markdown file with its front matter, or a TOML file with no body.
#[derive(Debug)]
pub(crate) struct Page {
    /// The file's path below the input's folder, without the extension.
    pub name: String,
    pub keys: Keys,
    pub body: String,
}

/// The kinds of item, in the order in which a report lists them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ItemKind {
    Document,
    Skill,
    Command,
    Subagent,
    Server,
    Hook,
    Rule,
}

/// An imported item, in the source format of a layer.
#[derive(Debug, Clone)]
pub(crate) struct Translation {
    pub kind: ItemKind,
    pub name: String,
    /// The engine-neutral keys.
    pub fields: Keys,
    /// The keys that only the original engine understands.
    pub block: Keys,
    pub body: String,
    /// Whether the item must target only its original engine, because in another it would mean
    /// something else or be less restricted.
    pub is_own: bool,
    /// Whether the item needs `keep_at`, because a build would otherwise change what its engine gets.
    pub is_fixed: bool,
}

impl Translation {
    pub fn new(kind: ItemKind, name: impl Into<String>) -> Self {
        Self {
            kind,
            name: name.into(),
            fields: Keys::new(),
            block: Keys::new(),
            body: String::new(),
            is_own: false,
            is_fixed: false,
        }
    }

    /// The keys of its source, if it was read from the files of `owner` alone.
    pub fn source_keys(&self, owner: Target) -> Keys {
        let mut keys = self.fields.clone();
        keys.extend(self.is_own.then(|| ("targets".to_owned(), [owner.name].into())));
        keys.extend(
            (!self.block.is_empty()).then(|| (owner.name.to_owned(), self.block.clone().into())),
        );
        keys
    }

    /// Whether it is a document that its engine loads at start.
    pub fn is_always_loaded(&self) -> bool {
        self.kind == ItemKind::Document
            && !["paths", "delivery"].iter().any(|key| self.fields.contains_key(*key))
    }

    /// Sets a field, unless `value` is null.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if !value.is_null() {
            self.fields.insert(key.to_owned(), value);
        }
    }
}

/// Whether any key in `limits` has a value that restricts something.
fn has_limit(keys: &Keys, limits: &[&str]) -> bool {
    let restricts_nothing =
        |value: &Value| [Value::Null, false.into(), ["*"].into(), "default".into()].contains(value);
    limits.iter().filter_map(|key| keys.get(*key)).any(|value| !restricts_nothing(value))
}

/// Each text in `list`, as the name of an item of `kind`.
pub(super) fn named(kind: ItemKind, list: &Value) -> Vec<(ItemKind, String)> {
    let names = list.as_array().into_iter().flatten().filter_map(Value::as_str);
    names.map(|name| (kind, name.to_owned())).collect()
}

/// Each key of `map` whose value `is_wanted`, as the name of an item of `kind`.
pub(super) fn keys_where(
    kind: ItemKind,
    map: &Value,
    is_wanted: impl Fn(&Value) -> bool,
) -> Vec<(ItemKind, String)> {
    let entries = map.as_object().into_iter().flatten().filter(|(_, value)| is_wanted(value));
    entries.map(|(name, _)| (kind, name.clone())).collect()
}

/// A translated item, or the reason why it cannot be imported.
pub(crate) type Reading = Result<Translation, String>;

/// One entry of a settings file.
#[derive(Debug)]
pub(crate) struct Setting {
    pub slot: Slot,
    pub value: Value,
    pub reading: Reading,
}
