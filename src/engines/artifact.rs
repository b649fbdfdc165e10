//! The artifacts of a build: whole files, and entries in settings files that people also edit.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    base::{diagnostic::redact, text::digest::Digest},
    model::{Asset, Content, Hook, Origin, Prose},
};

/// A file that a build generates in full.
#[derive(Debug, Clone)]
pub(crate) struct File {
    /// Relative to the place.
    pub path: String,
    pub content: Arc<Content>,
    /// `None` if the source was read on a system that has no execute bit.
    pub executable: Option<bool>,
    /// The source of each part of the text, sorted by offset.
    pub spans: Vec<SourceSpan>,
    /// The command that an engine will run, if this file defines a hook.
    pub runs: Option<String>,
}

impl File {
    pub fn copy_of(asset: &Asset, path: String) -> Self {
        let spans = vec![SourceSpan { line: Some(1), ..SourceSpan::made(0, &asset.origin) }];
        Self { executable: asset.executable, ..Self::new(path, Arc::clone(&asset.content), spans) }
    }

    /// A file that is not executable and defines no hook.
    pub fn new(path: String, content: Arc<Content>, spans: Vec<SourceSpan>) -> Self {
        Self { path, content, executable: Some(false), spans, runs: None }
    }

    pub fn span_at(&self, offset: usize) -> Option<&SourceSpan> {
        self.spans.iter().rfind(|span| span.start <= offset)
    }

    /// The source file of the byte at `offset`. A context file's header has none.
    pub fn origin_of(&self, offset: usize) -> Option<&Origin> {
        self.span_at(offset)?.origin.as_ref()
    }
}

/// The source of a file's bytes, from `start` up to the next span.
#[derive(Debug, Clone)]
pub(crate) struct SourceSpan {
    pub start: usize,
    /// `None` for text that agent-ctx adds itself, such as a header.
    pub origin: Option<Origin>,
    /// The line of the source at `start`, if the text is a line-by-line copy.
    pub line: Option<usize>,
}

impl SourceSpan {
    /// A span of text that is derived from `origin` rather than copied, such as front matter.
    pub fn made(start: usize, origin: &Origin) -> Self {
        Self { start, origin: Some(origin.clone()), line: None }
    }

    /// A span that is copied from `prose`, leaving out its first `skipped` lines.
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
    /// A key and value that the engine requires, such as `"version": 1`. Nobody owns it: it is
    /// created and removed with the file.
    pub preamble: Option<(&'static str, u32)>,
    /// A top-level map, and the lists that it must have even if they are empty.
    pub required_lists: Option<(&'static str, &'static [&'static str])>,
    /// Top-level keys whose whole value a build may own.
    pub switches: &'static [&'static str],
    /// The key of a top-level number that is a minimum, so a person's higher value is kept.
    pub minimum: Option<&'static str>,
    /// The key of a map of permission rules in which the last match wins.
    pub ordered: Option<&'static str>,
    /// The key paths of settings that make the engine read other context files than its usual one,
    /// such as `context.fileName`.
    pub names_context: &'static [&'static [&'static str]],
}

impl SharedFile {
    pub const fn new(path: &'static str, syntax: Syntax, keys: &'static [&'static str]) -> Self {
        Self {
            path,
            keys,
            syntax,
            preamble: None,
            required_lists: None,
            switches: &[],
            minimum: None,
            ordered: None,
            names_context: &[],
        }
    }

    /// The context files that the settings in `root` name, or `None` if they name none.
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

/// The syntax that an engine accepts in a settings file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Syntax {
    Json,
    JsonWithComments,
    /// With comments and trailing commas.
    Jsonc,
    Toml,
}

/// One value that a build puts into a [`SharedFile`], such as an MCP server or a hook.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub file: &'static SharedFile,
    pub slot: Slot,
    pub value: Value,
    pub digest: Digest,
    pub origin: Origin,
}

impl Entry {
    /// This entry with another value.
    pub fn with_value(&self, value: Value) -> Self {
        let (slot, origin) = (self.slot.clone(), self.origin.clone());
        Self { file: self.file, slot, digest: Self::digest_of(&value), value, origin }
    }

    /// The digest by which entries are compared. It ignores the layout and key order of `value`.
    pub fn digest_of(value: &Value) -> Digest {
        let mut sorted = value.clone();
        sorted.sort_all_objects();
        Digest::exact(sorted.to_string().as_bytes())
    }
}

/// The position of an entry in its file. The lock stores this as JSON.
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

    /// The slot in a form that is safe to print even if a person wrote it. Keys after the second
    /// are command patterns, which may hold a secret, so they are redacted.
    pub fn outline(&self) -> String {
        match self {
            Self::Key(keys) if keys.len() > 2 => {
                format!("{}.{}", keys[..2].join("."), redact::outline(&keys[2..].join(".")))
            }
            _ => self.to_string(),
        }
    }

    /// A redacted summary that identifies a person's `value` among the elements of this list.
    /// `None` if the slot is not a list.
    pub fn outline_of(&self, value: &Value) -> Option<String> {
        if !self.is_list() {
            return None;
        }
        let identifying = ["command", "bash", "prompt", "url"].into_iter().map(|key| &value[key]);
        identifying.chain([value]).find_map(Value::as_str).map(redact::outline)
    }

    /// Whether the slot holds many values, of which a build may own only some.
    pub fn is_list(&self) -> bool {
        !matches!(self, Self::Key(_))
    }

    /// Whether it holds a `deny` rule, an `ask` rule, or a hook that can stop a tool call.
    pub fn restricts(&self) -> bool {
        matches!(self.keys().last(), Some(&("deny" | "ask" | Hook::BEFORE_TOOL)))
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
