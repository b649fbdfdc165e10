//! One difference between a place and what its sources compile to.

use std::{fmt, sync::Arc};

use serde::Serialize;
use serde_json::Value;

use super::shared;
use crate::{
    base::{
        diagnostic::Diagnostic,
        text::{
            BOM, as_text, diff,
            front_matter::{self, Block},
            name,
            yaml::lenient,
        },
    },
    engines::{SharedFile, Slot},
    layers::load::package::is_grant,
    model::{Content, inline_shell},
};

/// Why a file differs from what a build would write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// No source compiles to the file any more.
    Orphaned,
    /// The file does not exist.
    Missing,
    /// The file's source has changed.
    Stale,
    /// The file's execute bit differs from its source's.
    ModeChanged,
    /// The file was built from a local registry, not from the manifest's source.
    LocalRegistry,
    /// A person wrote or changed the file.
    Edited,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Orphaned => "orphaned",
            Self::Missing => "missing",
            Self::Stale => "stale",
            Self::ModeChanged => "mode changed",
            Self::LocalRegistry => "built from a local registry",
            Self::Edited => "edited by hand",
        })
    }
}

/// What a build does about a difference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Create,
    Update,
    Remove,
}

/// The phases of a build's writes, in order. A script is written before a hook names it, and is
/// removed only after no hook does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    /// Removes whatever is in the way of a new file.
    Clear,
    /// Writes a generated file.
    Write,
    /// Replaces a file that people write too.
    Merge,
    /// Removes a file that is no longer generated.
    Prune,
    /// Replaces the lock, and removes what an interrupted build left behind.
    Tidy,
}

/// A file that a build changed, or would change.
#[derive(Clone)]
pub struct Change {
    pub(crate) path: String,
    pub(crate) cause: Cause,
    pub(super) step: Step,
    pub(super) old: Option<Vec<u8>>,
    pub(super) new: Option<Arc<Content>>,
    pub(crate) executable: bool,
    /// The command of the hook that the new file defines.
    pub(crate) runs: Option<String>,
    /// Whether the old bytes may hold a person's work, and so are saved first.
    pub(super) needs_backup: bool,
    pub(super) objection: Option<Box<Objection>>,
    /// The entries that differ, if this is a shared file. What a person wrote in them is masked.
    pub(crate) entries: Vec<EntryChange>,
    /// Set for a shared file that holds a person's text, so that its diff shows `entries` alone.
    pub(super) private: Option<&'static SharedFile>,
}

/// Leaves out the bytes, which may hold a person's secrets.
impl fmt::Debug for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Change")
            .field("path", &self.path)
            .field("cause", &self.cause)
            .finish_non_exhaustive()
    }
}

/// Why a build must not make a change.
#[derive(Debug, Clone)]
pub(super) struct Objection {
    pub diagnostic: Diagnostic,
    pub yields_to_force: bool,
}

/// An entry of a shared file that is added, removed or replaced.
#[derive(Debug, Clone)]
pub(crate) struct EntryChange {
    pub slot: Slot,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

impl Change {
    pub(super) fn new(path: &str, cause: Cause, step: Step) -> Self {
        Self {
            path: path.to_owned(),
            cause,
            step,
            old: None,
            new: None,
            executable: false,
            runs: None,
            needs_backup: false,
            objection: None,
            entries: Vec::new(),
            private: None,
        }
    }

    pub(super) fn from(self, old: impl Into<Option<Vec<u8>>>) -> Self {
        Self { old: old.into(), ..self }
    }

    pub(super) fn to(self, new: impl Into<Option<Arc<Content>>>) -> Self {
        Self { new: new.into(), ..self }
    }

    /// Marks a change that would lose a person's work, unless `--force` saves that first.
    pub(super) fn needs_force(self, diagnostic: Diagnostic) -> Self {
        let objection = Some(Box::new(Objection { diagnostic, yields_to_force: true }));
        Self { cause: Cause::Edited, needs_backup: true, objection, ..self }
    }

    /// Marks a change that even `--force` cannot make: a person must clear the way first.
    pub(super) fn impossible(self, diagnostic: Diagnostic) -> Self {
        let objection = Some(Box::new(Objection { diagnostic, yields_to_force: false }));
        Self { cause: Cause::Edited, objection, ..self }
    }

    /// The file, relative to the place, with `/` between its parts.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Why the file differs.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// A unified diff from the file as it was found to the file as a build leaves it.
    ///
    /// Unmistakable tokens are masked. For a settings file that also holds a person's settings,
    /// the diff shows only the generated entries.
    pub fn diff(&self) -> String {
        self.diff_as(&self.path)
    }

    pub(crate) fn diff_as(&self, path: &str) -> String {
        if self.cause == Cause::ModeChanged {
            let (old, new) = if self.executable { (644, 755) } else { (755, 644) };
            return format!("diff --git a/{path} b/{path}\nold mode 100{old}\nnew mode 100{new}\n");
        }
        if let Some(file) = self.private {
            return shared::diff(file, path, &self.entries);
        }
        diff::unified(path, self.old.as_deref(), self.new.as_ref().map(|new| new.bytes.as_slice()))
    }

    /// Whether the new file declares a command, or is one that a hook or a server could run.
    pub(crate) fn writes_script(&self) -> bool {
        const SCRIPTS: &[&str] = &[
            "sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "ps1", "bat",
            "cmd",
        ];
        // Front matter can declare hooks and servers too, which the file's own type would hide.
        let declares_commands = |bytes: &[u8]| {
            let text = as_text(bytes).unwrap_or_default().trim_start_matches(BOM);
            let Block::Closed(inside, _) = front_matter::find(text) else { return false };
            text[inside].lines().any(|line| line.starts_with("hooks:") || line.starts_with("mcp"))
        };
        let is_script = |bytes: &[u8]| {
            self.executable
                || self.runs.is_some()
                || bytes.starts_with(b"#!")
                || name::stem(&self.path, SCRIPTS).is_some()
        };
        self.new.as_ref().is_some_and(|new| is_script(&new.bytes) || declares_commands(&new.bytes))
    }

    /// What the change lets agents do without asking: new `allow` rules, and what [`grants_of`] finds.
    pub(crate) fn new_grants(&self) -> impl Iterator<Item = String> {
        let of_page = |bytes: Option<&[u8]>| {
            let is_page = name::stem(self.path(), &["md", "toml"]).is_some();
            if is_page {
                bytes.and_then(as_text).map(grants_of).unwrap_or_default()
            } else {
                Vec::new()
            }
        };
        let old = of_page(self.old.as_deref());
        let mut new = of_page(self.new.as_ref().map(|it| &*it.bytes));
        new.retain(|grant| !old.contains(grant));
        let rules = self.entries.iter().filter_map(|entry| {
            let (keys, value) = (entry.slot.keys(), entry.new.as_ref()?.as_str()?);
            match *keys.last()? {
                "allow" | "allowed" => Some(value.to_owned()),
                _ => (value == "allow").then(|| keys[1..].join(" ")),
            }
        });
        rules.chain(new)
    }

    pub(crate) fn action(&self) -> Action {
        match (&self.old, &self.new) {
            (_, None) => Action::Remove,
            (None, Some(_)) => Action::Create,
            (Some(_), Some(_)) => Action::Update,
        }
    }
}

/// What the file of a skill, a command or a subagent grants or runs, by its front matter or its text.
fn grants_of(text: &str) -> Vec<String> {
    let keys = lenient::split(text).0.keys.into_iter().filter(|(key, _)| is_grant(key));
    let keys = keys.map(|(key, value)| {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if key == "allowed-tools" { value } else { format!("{key}: {value}") }
    });
    keys.chain(inline_shell::all_commands(text).map(|it| format!("!{}", it.replace('\n', "\\n"))))
        .collect()
}
