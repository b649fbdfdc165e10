//! A YAML map whose keys are divided among several types.
//!
//! A hook's file holds the keys of a hook, those of every item, and a block for each engine. Each
//! reader takes its own keys. What is left is then refused, or passed on to an engine.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{Value, Yaml};
use crate::base::{
    diagnostic::{Code, suggest},
    text::{
        data::{self, Fault, Problem},
        spelling::nearest,
    },
};

/// The entries of a map, and which of them are taken. Keys match in any letter case.
#[derive(Clone)]
pub(crate) struct Fields<'a> {
    map: Value<'a>,
    entries: Vec<(Value<'a>, bool)>,
    /// The keys that were asked for, which an error offers in place of an unknown one.
    known: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    pub(super) fn new(map: Value<'a>) -> Self {
        let entries = map.entries().map(|entry| (entry, false)).collect();
        Self { map, entries, known: Vec::new() }
    }

    /// The file that holds this map.
    pub fn yaml(&self) -> &'a Yaml<'a> {
        self.map.yaml
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Takes the keys of the struct `T`, reads them, and reports their faults.
    pub fn read<T: DeserializeOwned + JsonSchema>(&mut self) -> Option<T> {
        let (value, faults) = self.salvage();
        for fault in &faults {
            match (&*fault.path, &fault.problem) {
                ([], Problem::Missing(_)) => {}
                _ => self.map.report(fault),
            }
        }
        // Serde names only the first key that is missing. The schema knows them all.
        if value.is_none() {
            let schema = data::hand_written_schema::<T>();
            let required = schema.get("required").and_then(|keys| keys.as_array());
            for key in required.into_iter().flatten().filter_map(|key| key.as_str()) {
                if !self.entries.iter().any(|(entry, _)| entry.key().eq_ignore_ascii_case(key)) {
                    self.report_missing(key);
                }
            }
        }
        value
    }

    /// Like [`read`](Self::read), for a caller that reports the faults itself.
    pub fn salvage<T: DeserializeOwned>(&mut self) -> (Option<T>, Vec<Fault>) {
        let keys = data::keys::<T>();
        self.known.extend(keys);
        for (entry, is_taken) in &mut self.entries {
            *is_taken |= keys.iter().any(|key| key.eq_ignore_ascii_case(entry.key()));
        }
        self.map.salvage()
    }

    /// Takes `key`, even if it has no value, and never offers it as a suggestion.
    pub fn take(&mut self, key: &str) -> Option<Value<'a>> {
        let mut first = None;
        for (entry, is_taken) in &mut self.entries {
            if entry.key().eq_ignore_ascii_case(key) {
                *is_taken = true;
                if first.is_some() {
                    let message = format!("`{key}` is given twice, in different letter case");
                    entry.reject_key(Code::Syntax, message, "keep one of the two");
                }
                first.get_or_insert(*entry);
            }
        }
        first
    }

    /// Takes `key`. A key without a value counts as absent.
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
        for (entry, is_taken) in &mut self.entries {
            if !*is_taken && wanted(*entry) {
                *is_taken = true;
                values.push(*entry);
            }
        }
        values
    }

    /// Reports that `key` is missing. A key that looks like a typo of it is named, and taken.
    pub fn report_missing(&mut self, key: &str) {
        let message = format!("`{key}` is missing");
        let others = self.clone().rest().map(Value::key);
        match nearest(key, others).and_then(|typo| self.take(typo)) {
            Some(typo) => {
                let message = format!("unknown key `{}`, and {message}", typo.key());
                typo.reject_key(Code::MissingKey, message, format!("did you mean `{key}`?"));
            }
            None => {
                self.map.reject_key(Code::MissingKey, message, format!("add `{key}` with a value"));
            }
        }
    }

    /// The entries that were not taken, in the order of the file.
    pub fn rest(self) -> impl Iterator<Item = Value<'a>> {
        self.entries.into_iter().filter(|&(_, is_taken)| !is_taken).map(|(entry, _)| entry)
    }

    /// Refuses every entry that was not taken.
    pub fn deny_unknown(mut self) {
        let known = std::mem::take(&mut self.known);
        for value in self.rest() {
            let (key, hint) = (value.key(), suggest(value.key(), &known));
            value.reject_key(Code::UnknownKey, format!("unknown key `{key}`"), hint);
        }
    }
}
