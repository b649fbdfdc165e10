//! What a build puts into a place: whole files, and entries in files that people share.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    base::{diagnostic::redact, text::digest::Digest},
    model::{Content, Origin, Prose},
};

#[derive(Debug)]
pub(crate) struct File {
    /// Relative to the place.
    pub path: String,
    pub content: Arc<Content>,
    /// Unknown if its source was read on a system that has no execute bit.
    pub executable: Option<bool>,
    /// Where its text comes from, in rising order.
    pub spans: Vec<SourceSpan>,
    /// The command that it makes an engine run, if it stands for a hook.
    pub runs: Option<String>,
}

impl File {
    /// A file that is no program.
    pub fn new(path: String, content: Arc<Content>, spans: Vec<SourceSpan>) -> Self {
        Self { path, content, executable: Some(false), spans, runs: None }
    }

    pub fn stretch_at(&self, offset: usize) -> Option<&SourceSpan> {
        self.spans.iter().rfind(|span| span.start <= offset)
    }

    /// The source file of the byte at `offset`. A context file's header has none.
    pub fn origin_of(&self, offset: usize) -> Option<&Origin> {
        self.stretch_at(offset)?.origin.as_ref()
    }
}

/// The bytes of a file from `start` up to the next stretch.
#[derive(Debug, Clone)]
pub(crate) struct SourceSpan {
    pub start: usize,
    /// `None` for agent-ctx's own words.
    pub origin: Option<Origin>,
    /// The source's line at `start`, if the text follows it line by line.
    pub line: Option<usize>,
}

impl SourceSpan {
    /// Text that is made from `origin`, and is not a copy of it.
    pub fn made(start: usize, origin: &Origin) -> Self {
        Self { start, origin: Some(origin.clone()), line: None }
    }

    /// A copy of `prose`, less its first `skipped` lines.
    pub fn copied(start: usize, prose: &Prose, skipped: usize) -> Self {
        Self { line: Some(prose.first_line + skipped), ..Self::made(start, &prose.origin) }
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
    /// The paths of keys at which people may name other context files than the usual one.
    pub names_context: &'static [&'static [&'static str]],
}

impl SharedFile {
    pub const fn new(path: &'static str, syntax: Syntax, keys: &'static [&'static str]) -> Self {
        Self { path, keys, syntax, preamble: None, floor: None, ordered: None, names_context: &[] }
    }

    /// The context files that the file's data names, if it names any.
    pub fn context_files(&self, root: &Value) -> Option<Vec<String>> {
        let at = |keys: &&[&str]| keys.iter().try_fold(root, |value, key| value.get(key));
        let names = self.names_context.iter().find_map(at)?;
        let names = names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice);
        Some(
            names
                .iter()
                .filter_map(|path| crate::base::text::name::resolve("", path.as_str()?))
                .collect(),
        )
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

    /// How a slot that a person wrote is shown. A key below the second is a pattern of commands,
    /// which may hold a secret.
    pub fn outline(&self) -> String {
        match self {
            Self::Key(keys) if keys.len() > 2 => {
                format!("{}.{}", keys[..2].join("."), redact::outline(&keys[2..].join(".")))
            }
            _ => self.to_string(),
        }
    }

    /// What tells a person's `value` from the rest of this list, and is safe to print.
    pub fn outline_of(&self, value: &Value) -> Option<String> {
        if !self.is_list() {
            return None;
        }
        let telling = ["command", "bash", "prompt", "url"].into_iter().map(|key| &value[key]);
        telling.chain([value]).find_map(Value::as_str).map(redact::outline)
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
