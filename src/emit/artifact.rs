//! What a build puts into a place: whole files, and entries in files that people share.

use std::{collections::BTreeSet, fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    diagnostic::Diagnostic,
    model::{Content, Origin},
    text::digest::Digest,
};

#[derive(Debug)]
pub(crate) struct Artifacts {
    /// Sorted by path.
    pub files: Vec<File>,
    /// In the order in which a new file lists them.
    pub entries: Vec<Entry>,
    /// The shared files that the targets read, whether or not they get an entry.
    pub shared: BTreeSet<&'static SharedFile>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug)]
pub(crate) struct File {
    /// Relative to the place.
    pub path: String,
    pub content: Arc<Content>,
    /// Unknown if its source was read on a system that has no execute bit.
    pub executable: Option<bool>,
    /// The source of the text from each of these byte offsets on, in rising order.
    pub origins: Vec<(usize, Origin)>,
    /// The command that it makes an engine run, if it stands for a hook.
    pub runs: Option<String>,
}

impl File {
    /// The source file of the byte at `offset`. A context file's header has none.
    pub fn origin_of(&self, offset: usize) -> Option<&Origin> {
        self.origins.iter().rfind(|(start, _)| *start <= offset).map(|(_, origin)| origin)
    }
}

/// A settings file in which a build owns entries, and people own the rest.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SharedFile {
    pub path: &'static str,
    /// The top-level keys below which entries go.
    pub keys: &'static [&'static str],
    pub syntax: Syntax,
    /// A key that the file must have, and that is nobody's: it comes and goes with the file.
    pub preamble: Option<(&'static str, u32)>,
    /// A top-level number for which a person's higher value will do.
    pub floor: Option<&'static str>,
    /// The key of a map of verdicts in which the last match wins.
    pub ordered: Option<&'static str>,
}

impl SharedFile {
    pub const fn new(path: &'static str, syntax: Syntax, keys: &'static [&'static str]) -> Self {
        Self { path, keys, syntax, preamble: None, floor: None, ordered: None }
    }

    pub fn is_ordered(&self, slot: &Slot) -> bool {
        self.ordered.is_some() && slot.keys().first() == self.ordered.as_ref()
    }
}

/// What an engine can parse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Syntax {
    Json,
    JsonWithComments,
    /// With comments and trailing commas.
    Jsonc,
    Toml,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub file: &'static SharedFile,
    pub slot: Slot,
    pub value: Value,
    pub digest: Digest,
    pub origin: Origin,
}

impl Entry {
    /// The digest by which entries are compared: of the value, whatever its layout or key order.
    pub fn digest_of(value: &Value) -> Digest {
        let mut sorted = value.clone();
        sorted.sort_all_objects();
        Digest::exact(sorted.to_string().as_bytes())
    }
}

/// Where an entry stands in its file. The lock stores this as JSON.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Slot {
    /// The value at this path of keys.
    Key(Vec<String>),
    /// One element of the list at this path of keys.
    Element(Vec<String>),
    /// One handler of an event, in a group with this matcher: `hooks.<event>[].hooks[]`.
    Hook(String, Option<String>),
}

impl Slot {
    pub fn key<const N: usize>(keys: [&str; N]) -> Self {
        Self::Key(keys.map(str::to_owned).into())
    }

    pub fn element<const N: usize>(keys: [&str; N]) -> Self {
        Self::Element(keys.map(str::to_owned).into())
    }

    /// The keys that lead to the value, or to the list that holds it.
    pub fn keys(&self) -> Vec<&str> {
        match self {
            Self::Key(keys) | Self::Element(keys) => keys.iter().map(String::as_str).collect(),
            Self::Hook(event, _) => vec!["hooks", event],
        }
    }

    /// Whether it holds many values, of which only some may be ours.
    pub fn is_list(&self) -> bool {
        !matches!(self, Self::Key(_))
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.keys().join("."))?;
        match self {
            Self::Hook(_, Some(matcher)) => write!(f, "[{matcher}]"),
            _ => Ok(()),
        }
    }
}
