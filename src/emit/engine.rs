//! What an engine's module provides, and the questions that the core may ask of all engines.

use std::{fmt, ops::Deref};

use super::{SharedFile, Slot, engines::REGISTRY, output::Output};
use crate::{
    model::{Hook, Item, Server, Skill, Subagent},
    text::{name, yaml::Value},
};

/// One coding agent. Each method writes one item in its format, or warns that it cannot.
pub(super) trait Engine: Sync {
    fn profile(&self) -> &'static Profile;
    fn skill(&self, skill: &Item<Skill>, out: &mut Output<'_>);
    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>);
    fn server(&self, server: &Item<Server>, out: &mut Output<'_>);
    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>);
}

/// The facts about an engine that stages other than its own module need.
#[derive(Debug)]
pub(crate) struct Profile {
    /// Its name in `targets`.
    pub name: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// Whether a manifest that names no targets builds for it.
    pub is_default: bool,
    pub context_file: &'static str,
    pub(super) imports: Imports,
    /// Where its compiled skills go.
    pub skills: &'static str,
    /// The other folders that it writes to, each with the ending of the files in it.
    pub folders: &'static [(&'static str, &'static str)],
    pub shared: &'static [&'static SharedFile],
    /// How a hook adds context as a session starts, if one can.
    pub envelope: Option<Envelope>,
}

/// What an engine accepts from a hook as context.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Envelope {
    pub wrap: fn(&str) -> serde_json::Value,
    /// The most that it takes whole.
    pub max_bytes: usize,
}

/// What an engine makes of `@word` in its context file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Imports {
    /// It imports a file that exists, and leaves any other word alone.
    Existing,
    /// It takes every word for an import, and destroys the ones that are not.
    EveryWord,
}

/// An engine of the registry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target(usize);

impl Target {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..REGISTRY.len()).map(Self)
    }

    pub fn defaults() -> Vec<Self> {
        Self::all().filter(|target| target.is_default).collect()
    }

    /// Reads a list of names, into the order of the registry.
    pub fn list(value: Value<'_>) -> Option<Vec<Self>> {
        let all: Vec<_> = Self::all().collect();
        let mut targets = value.each(|name| name.one_of("target", &all, |target| target.name))?;
        targets.sort();
        targets.dedup();
        Some(targets)
    }

    pub(super) fn engine(self) -> &'static dyn Engine {
        REGISTRY[self.0]
    }

    pub fn skill_folders() -> impl Iterator<Item = &'static str> {
        Self::all().map(|target| target.skills)
    }

    pub fn shared_files() -> impl Iterator<Item = &'static SharedFile> {
        Self::all().flat_map(|target| target.shared).copied()
    }

    /// The files and folders at or below which all of its artifacts lie.
    pub fn paths(self) -> impl Iterator<Item = &'static str> {
        let folders = self.folders.iter().map(|&(folder, _)| folder);
        [self.context_file, self.skills]
            .into_iter()
            .chain(folders)
            .chain(self.shared.iter().map(|file| file.path))
    }

    pub fn is_context_file(path: &str) -> bool {
        Self::all().any(|target| target.context_file == path)
    }

    /// Whether some engine could have been given a file at `path`. Nothing else is ever pruned.
    pub fn could_write(path: &str) -> bool {
        let writes = |target: Self| {
            let ends = |&(folder, ending): &(&str, &str)| {
                name::below(path, folder).is_some() && path.ends_with(ending)
            };
            target.context_file == path
                || name::below(path, target.skills).is_some_and(|rest| rest.contains('/'))
                || target.folders.iter().any(ends)
        };
        Self::all().any(writes) && path.split('/').all(|part| name::check(part).is_ok())
    }

    /// The shared file at `path`, if some engine could have been given an entry at `slot` in it.
    pub fn could_share(path: &str, slot: &Slot) -> Option<&'static SharedFile> {
        let keys = slot.keys();
        Self::shared_files()
            .find(|file| file.path == path && keys.len() > 1 && file.keys.contains(&keys[0]))
    }
}

impl Deref for Target {
    type Target = Profile;

    fn deref(&self) -> &Profile {
        self.engine().profile()
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// As warnings name an engine: `Gemini CLI (gemini)`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.title, self.name)
    }
}

/// Whether `file` is the name of a context file, or of its `.local` or `.override` form.
pub(crate) fn is_generated_name(file: &str) -> bool {
    let file = file.to_ascii_lowercase().replace(".local.md", ".md").replace(".override.md", ".md");
    file == "agents.md"
        || Target::all().any(|target| target.context_file.eq_ignore_ascii_case(&file))
}

/// Whether a folder of this name, at the top of a place, holds compiled skills.
pub(crate) fn is_engine_folder(folder: &str) -> bool {
    Target::skill_folders().any(|skills| name::below(skills, folder).is_some())
}
