//! What an engine's module provides, and the questions that the core may ask of all engines.

use std::{fmt, ops::Deref, str::FromStr};

use super::{Input, SharedFile, Slot, output::Output, rules::Rule, targets::REGISTRY};
use crate::{
    base::text::{
        data::{self, Invalid},
        name,
    },
    model::{Command, Document, Hook, Item, Server, Skill, Subagent, paths::STORE},
};

/// One coding agent. Each method writes one item in its format; the default warns that it cannot.
pub(crate) trait Engine: Sync {
    fn profile(&self) -> &'static Profile;

    /// Called once, with the size of its context file.
    fn context(&self, _bytes: usize, _out: &mut Output<'_>) {}

    /// A document with `paths`, as a rule of its own. Without one, it has the store's index.
    fn scoped(&self, _document: &Item<Document>, _out: &mut Output<'_>) {}

    fn skill(&self, skill: &Item<Skill>, out: &mut Output<'_>) {
        out.skill(skill);
        out.warn_of_skill_limits(skill);
    }

    fn command(&self, command: &Item<Command>, out: &mut Output<'_>) {
        out.warn_of_kind(command);
    }

    fn subagent(&self, subagent: &Item<Subagent>, out: &mut Output<'_>) {
        out.warn_of_kind(subagent);
    }

    fn server(&self, server: &Item<Server>, out: &mut Output<'_>) {
        out.warn_of_kind(server);
    }

    fn hook(&self, hook: &Item<Hook>, out: &mut Output<'_>) {
        out.warn_of_kind(hook);
    }

    /// The rules of all layers, weakest verdict first.
    fn permissions(&self, rules: &[Rule<'_>], out: &mut Output<'_>) {
        for rule in rules {
            out.warn_of_rule(rule);
        }
    }

    /// Takes the engine's block of one `permissions.yaml`, if it has settings beside rules.
    fn permission_settings(&self, _out: &mut Output<'_>) {}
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
    pub context: Context,
    pub skills: Skills,
    /// The other folders that it writes to, each with the ending of the files in it.
    pub folders: &'static [(&'static str, &'static str)],
    pub shared: &'static [&'static SharedFile],
    /// What people write for it by hand, and `import` adopts.
    pub inputs: &'static [Input],
    /// Files and folders of other engines that it reads too. A `/*` means that level alone.
    pub(crate) borrows: &'static [&'static str],
    /// What each person must accept by hand, after a change at or below this path.
    pub approvals: &'static [(&'static str, &'static str)],
    /// The variables that it sets for a hook, and some other engine does not.
    pub hook_variables: &'static [&'static str],
    /// How a hook adds context as a session starts, if one can.
    pub envelope: Option<Envelope>,
    /// The kinds that it gets in the form of something else.
    #[cfg_attr(not(test), expect(dead_code, reason = "for the table in docs/engines.md"))]
    pub(crate) emulated: &'static [&'static str],
    /// The version that the checks in `tests/engines` run, if they can run it.
    #[cfg_attr(not(test), expect(dead_code, reason = "for the table in docs/engines.md"))]
    pub(crate) probed: Option<&'static str>,
}

/// How an engine reads prose.
#[derive(Debug)]
pub(crate) struct Context {
    pub file: &'static str,
    /// Another engine's file that serves as well, so that it needs none of its own.
    pub substitute: Option<&'static str>,
    /// Whether it sends files of equal text once, when it reads several.
    pub merges_copies: bool,
    pub imports: Imports,
    /// The bytes after which it cuts the file, for good.
    pub ceiling: Option<usize>,
    /// The same, unless the project's settings are trusted, which a build has raise it.
    pub default_ceiling: Option<usize>,
    /// Whether it also loads the context files of folders above the git repository.
    pub reads_past_git_root: bool,
    /// Whether it opens a file outside the workspace without being allowed to first.
    pub reads_outside: bool,
}

impl Context {
    pub const fn new(file: &'static str, imports: Imports) -> Self {
        Self {
            file,
            substitute: None,
            merges_copies: false,
            imports,
            ceiling: None,
            default_ceiling: None,
            reads_past_git_root: false,
            reads_outside: false,
        }
    }
}

/// What an engine makes of `@word` in its context file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Imports {
    None,
    /// It imports a file that exists, and leaves any other word alone.
    Existing,
    /// It takes every word for an import, and destroys the ones that are not.
    EveryWord,
}

/// The folder of the Agent Skills standard, which most engines read.
pub(crate) const COMMON_SKILLS: &str = ".agents/skills";

/// Where an engine reads skills, and what it makes of them.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(crate) struct Skills {
    pub reads_common: bool,
    pub own: Option<&'static str>,
    /// Whether it lists a name once, when that is in several of its folders.
    pub merges_copies: bool,
    /// The most characters of a description, and what happens past that.
    pub description_ceiling: Option<(usize, &'static str)>,
    /// The most characters of a name, past which it drops the skill.
    pub name_ceiling: Option<usize>,
    pub honours_manual_only: bool,
    /// Whether it finds a skill in a folder of folders.
    pub nests: bool,
    /// Whether the model is sent each description, and not just each name.
    pub sends_descriptions: bool,
}

impl Skills {
    pub const COMMON: Self = Self {
        reads_common: true,
        own: None,
        merges_copies: false,
        description_ceiling: None,
        name_ceiling: None,
        honours_manual_only: false,
        nests: false,
        sends_descriptions: true,
    };
}

/// What an engine accepts from a hook as context.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Envelope {
    pub wrap: fn(&str) -> serde_json::Value,
    /// The most that it takes whole.
    pub max_bytes: usize,
    /// A variable that it sets for hooks alone, also for those that it borrows from another engine.
    pub variable: Option<&'static str>,
}

/// An engine of the registry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target(usize);

impl Target {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..REGISTRY.len()).map(Self)
    }

    pub fn defaults() -> Vec<Self> {
        Self::all().filter(|target| target.is_default).collect()
    }

    pub(crate) fn engine(self) -> &'static dyn Engine {
        REGISTRY[self.0]
    }

    /// The context file of the open standard, which is for no engine in particular.
    pub fn neutral_file() -> &'static str {
        Self::all().find(|target| target.is_standard()).map_or("", Self::context_file)
    }

    pub fn context_file(self) -> &'static str {
        self.engine().profile().context.file
    }

    fn own_skill_folders(self) -> impl Iterator<Item = &'static str> {
        self.skills.reads_common.then_some(COMMON_SKILLS).into_iter().chain(self.skills.own)
    }

    pub fn skill_folders() -> impl Iterator<Item = &'static str> {
        Self::all().flat_map(Self::own_skill_folders)
    }

    /// The folders of skills that their engine can do without, as it reads the common one too.
    pub fn movable_skill_folders() -> impl Iterator<Item = &'static str> {
        Self::all()
            .filter(|target| target.skills.reads_common)
            .filter_map(|target| target.skills.own)
    }

    pub fn shared_files() -> impl Iterator<Item = &'static SharedFile> {
        Self::all().flat_map(|target| target.shared).copied()
    }

    /// The files and folders at or below which all of its artifacts lie.
    pub fn paths(self) -> impl Iterator<Item = &'static str> {
        let folders = self.folders.iter().map(|&(folder, _)| folder);
        let shared = self.shared.iter().map(|file| file.path);
        [self.context_file()]
            .into_iter()
            .chain(self.own_skill_folders())
            .chain(folders)
            .chain(shared)
    }

    /// Whether the engine loads the file at `path`, whoever it was written for.
    pub fn reads(self, path: &str) -> bool {
        self.paths().chain(self.borrows.iter().copied()).any(|place| {
            match place.strip_suffix("/*") {
                Some(folder) => name::parent(path) == folder,
                None => place == path || name::below(path, place).is_some(),
            }
        })
    }

    pub fn is_context_file(path: &str) -> bool {
        Self::all().any(|target| target.context_file() == path)
    }

    /// Whether some engine could have been given a file at `path`, by a build or in a form that
    /// `import` replaces. Nothing else is ever pruned.
    pub fn could_write(path: &str) -> bool {
        let ends = |&(folder, ending): &(&str, &str)| {
            name::below(path, folder).is_some() && path.ends_with(ending)
        };
        let is_known = Self::is_context_file(path)
            || Self::skill_folders()
                .any(|folder| name::below(path, folder).is_some_and(|rest| rest.contains('/')))
            || Self::all().flat_map(|target| target.folders).chain([&(STORE, ".md")]).any(ends)
            || Self::inputs().any(|input| input.is_replaced(path));
        is_known && path.split('/').all(|part| name::check(part).is_ok())
    }

    pub fn inputs() -> impl Iterator<Item = &'static Input> {
        Self::all().flat_map(|target| target.inputs)
    }

    /// Whether a link at `path` could lead an engine to its files. No other link is ever removed.
    pub fn could_follow(path: &str) -> bool {
        let meets =
            |own: &str| own == path || name::below(path, own).or(name::below(own, path)).is_some();
        Self::inputs().map(|input| input.path).chain(Self::all().flat_map(Self::paths)).any(meets)
            && path.split('/').all(|part| name::check(part).is_ok())
    }

    /// Whether it stands for the open standards alone, which other engines read too.
    pub fn is_standard(self) -> bool {
        self.folders.is_empty() && self.shared.is_empty()
    }

    /// Whether a build for it writes the file at `path`, if it has something to put there.
    pub fn owns(self, path: &str) -> bool {
        let is_substituted = self.context.substitute.is_some() && path == self.context.file;
        !is_substituted && self.paths().any(|own| own == path || name::below(path, own).is_some())
    }

    /// Whether it needs an import to look like a path.
    pub fn imports_every_word(self) -> bool {
        self.context.imports == Imports::EveryWord
    }

    /// The shared file at `path`, if some engine could have been given an entry at `slot` in it.
    pub fn could_share(path: &str, slot: &Slot) -> Option<&'static SharedFile> {
        Self::shared_files().find(|file| {
            file.path == path
                && match slot.keys().as_slice() {
                    [] => false,
                    [key] => file.floor == Some(key),
                    [key, ..] => file.keys.contains(key),
                }
        })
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

/// As warnings name an engine: its title, then its name in parentheses.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.title, self.name)
    }
}

/// Whether `file` is the name of a context file, or of its `.local` or `.override` form.
pub(crate) fn is_generated_name(file: &str) -> bool {
    let file = file.to_ascii_lowercase().replace(".local.md", ".md").replace(".override.md", ".md");
    Target::all().any(|target| target.context_file().eq_ignore_ascii_case(&file))
}

/// Whether a folder of this name, at the top of a place, holds compiled skills.
pub(crate) fn is_engine_folder(folder: &str) -> bool {
    Target::skill_folders().any(|skills| name::below(skills, folder).is_some())
}

impl FromStr for Target {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        data::choose("target", name, Self::all(), |target| target.name)
    }
}

data::scalar!(Target, { "enum": Target::all().map(|target| target.name).collect::<Vec<_>>() });

/// A list of targets, each once and in the order of the registry.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(from = "Vec<Target>")]
#[schemars(description = "")]
pub(crate) struct Targets(pub Vec<Target>);

impl From<Vec<Target>> for Targets {
    fn from(mut targets: Vec<Target>) -> Self {
        targets.sort();
        targets.dedup();
        Self(targets)
    }
}
