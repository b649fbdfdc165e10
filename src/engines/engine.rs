//! The trait and the profile that each engine implements, and [`Target`], through which the rest of
//! the crate queries them.

use std::{fmt, ops::Deref, str::FromStr};

use super::{
    Input, SharedFile, Slot, contract::HookContract, globs::GlobDialect, inheritance::Inheritance,
    output::Output, read::ItemKind, rules::Rule, targets::REGISTRY,
};
use crate::{
    base::text::{
        data::{self, Invalid},
        name,
    },
    model::{
        Command, Document, Hook, Item, Server, Skill, Subagent,
        paths::{GUARDS, SCRIPTS, STORE},
    },
};

/// One coding agent. Each method writes one item in the agent's format. Most default to a warning
/// that the agent has no such kind of item.
pub(crate) trait Engine: Sync {
    fn profile(&self) -> &'static Profile;

    /// Called once for each build, with the size of the engine's context file.
    fn context(&self, _bytes: usize, _out: &mut Output<'_>) {}

    /// Writes a document with `paths` or `keep_at` as a rule file. An engine that has no rule files finds the
    /// document through the index of the store.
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

    /// Writes the rules of all layers, weakest verdict first.
    fn permissions(&self, rules: &[Rule<'_>], out: &mut Output<'_>) {
        out.translated(rules, |_| None::<()>);
    }

    /// Writes the settings other than rules, such as a default mode, from this engine's block in
    /// one `permissions.yaml`.
    fn permission_settings(&self, _out: &mut Output<'_>) {}

    /// Writes the project setting that lets the engine read in `folder`, which is outside the
    /// workspace. Returns whether the engine then reads there.
    fn admit(&self, _folder: &str, _out: &mut Output<'_>) -> bool {
        false
    }

    /// How the engine matches the globs of its rule files.
    fn glob_dialect(&self) -> GlobDialect {
        GlobDialect::Basename
    }

    /// What a member needs, if the engine looks no higher than the folder in which it starts.
    fn inheritance(&self) -> Option<Inheritance> {
        None
    }

    /// Whether this file of a skill keeps the model from starting the skill in this engine alone.
    fn limits_skill(&self, _path: &str, _text: &str) -> bool {
        false
    }

    /// The items that one of its settings files switches off or limits from outside their own
    /// files, each as its kind and a name in which `*` is a wildcard. A document is named by its path.
    fn switched_off(&self, _settings: &serde_json::Value) -> Vec<(ItemKind, String)> {
        Vec::new()
    }
}

/// The facts about an engine that stages other than its own module need.
#[derive(Debug)]
pub(crate) struct Profile {
    /// The engine's name in `targets`, such as `claude`.
    pub name: &'static str,
    /// The product name that messages show, such as `Claude Code`.
    pub title: &'static str,
    /// Whether the engine is a target when the manifest names none.
    pub is_default: bool,
    pub context: ContextSupport,
    pub skills: SkillSupport,
    /// The other folders that a build writes for the engine, each with the extension of its files.
    pub folders: &'static [(&'static str, &'static str)],
    pub shared: &'static [&'static SharedFile],
    /// The files that people write by hand for the engine, which `import` adopts.
    pub inputs: &'static [Input],
    /// Files and folders of other engines that this one reads too. A trailing `/*` leaves out
    /// subfolders.
    pub(crate) borrows: &'static [&'static str],
    /// Paths where each person must approve a change in the engine, each with the note to show.
    pub approvals: &'static [(&'static str, &'static str)],
    /// What it sends to a hook and accepts back. `None` if it has no hooks.
    pub hooks: Option<&'static HookContract>,
    /// How a `SessionStart` hook adds context, or `None` if it cannot.
    pub envelope: Option<Envelope>,
    /// The name that it gives an MCP server, and the most bytes of a tool's result that it passes
    /// on to the model whole. `None` if that was not measured.
    pub mcp_client: Option<(&'static str, usize)>,
    /// The kinds of item that the engine gets in another form, such as a command as a skill.
    pub emulated: &'static [&'static str],
    /// The engine's version that `tests/engines` runs, or `None` if the tests cannot run it.
    #[cfg_attr(not(test), expect(dead_code, reason = "for the table in docs/engines.md"))]
    pub(crate) probed: Option<&'static str>,
}

/// How an engine reads its context file.
#[derive(Debug)]
pub(crate) struct ContextSupport {
    pub file: &'static str,
    /// Another engine's context file that can replace this engine's own.
    pub substitute: Option<&'static str>,
    /// Whether the engine sends only one copy when it reads several identical context files.
    pub merges_copies: bool,
    pub imports: Imports,
    /// The size in bytes at which the engine always truncates the file.
    pub ceiling: Option<usize>,
    /// The size at which it truncates by default. A build raises this limit in the project's
    /// settings, which takes effect only in a trusted project.
    pub default_ceiling: Option<usize>,
    /// Whether the engine also loads the context files of folders above the git repository.
    pub reads_past_git_root: bool,
    /// Whether the engine loads the context file of a subfolder once it works there.
    pub loads_nested: bool,
    /// A file that the engine reads in place of its context file, if both are there.
    pub hidden_by: Option<&'static str>,
}

impl ContextSupport {
    pub const fn new(file: &'static str, imports: Imports) -> Self {
        Self {
            file,
            substitute: None,
            merges_copies: false,
            imports,
            ceiling: None,
            default_ceiling: None,
            reads_past_git_root: false,

            loads_nested: true,
            hidden_by: None,
        }
    }
}

/// How an engine treats `@word` in its context file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Imports {
    None,
    /// The engine imports a file that exists, and leaves any other word alone.
    Existing,
    /// The engine treats every `@word` as an import, and destroys those that name no file.
    EveryWord,
}

/// The folder of the Agent Skills standard, which most engines read.
pub(crate) const COMMON_SKILLS: &str = ".agents/skills";

/// Where an engine reads skills, and which of their features it supports.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(crate) struct SkillSupport {
    /// Whether the engine reads [`COMMON_SKILLS`].
    pub reads_common: bool,
    /// The engine's own folder of skills.
    pub own: Option<&'static str>,
    /// Whether the engine lists a skill only once when several of its folders have it.
    pub merges_copies: bool,
    /// The most characters in a description, and a verb for what the engine does to a skill with
    /// more, such as `cuts` or `drops`.
    pub description_ceiling: Option<(usize, &'static str)>,
    /// The most characters in a name. The engine drops a skill with a longer one.
    pub name_ceiling: Option<usize>,
    /// Whether the engine enforces `disable-model-invocation`.
    pub honours_manual_only: bool,
    /// Whether the engine finds skills in nested folders, such as `team/deploy/SKILL.md`.
    pub nests: bool,
    /// Whether the model is sent each description, and not just each name.
    pub sends_descriptions: bool,
}

impl SkillSupport {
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

/// The JSON that a hook must print to add context in one engine.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Envelope {
    pub wrap: fn(&str) -> serde_json::Value,
    /// The most context that the engine accepts without truncating it.
    pub max_bytes: usize,
    /// An environment variable by which a hook can detect this engine. It is set only for hooks,
    /// including those borrowed from another engine.
    pub variable: Option<&'static str>,
}

/// An engine of the registry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Target(usize);

impl Target {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..REGISTRY.len()).map(Self)
    }

    /// The engine whose formats and behaviour are the neutral ones. It leads the registry.
    pub fn reference() -> Self {
        Self(0)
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

    /// The files and folders that hold all of this engine's artifacts.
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

    /// Like [`reads`](Self::reads), but also for the paths at which only people put files.
    pub fn loads(self, path: &str) -> bool {
        self.reads(path) || self.has_input_at(path)
    }

    pub fn has_input_at(self, path: &str) -> bool {
        self.inputs.iter().any(|it| !it.stays && name::at_or_below(path, it.path).is_some())
    }

    /// Whether the engine has an item at one of the paths in its `keep_at`.
    pub fn has_at_home(self, item: &crate::model::Targeting) -> bool {
        item.homes.iter().any(|home| self.loads(home))
    }

    pub fn is_context_file(path: &str) -> bool {
        Self::all().any(|target| target.context_file() == path)
    }

    /// Whether a build could have written `path` for some engine, or `import` replaces the file
    /// there. No other file is ever pruned.
    pub fn could_write(path: &str) -> bool {
        let ends = |&(folder, ending): &(&str, &str)| {
            name::below(path, folder).is_some() && path.ends_with(ending)
        };
        let is_known = Self::is_context_file(path)
            || Self::skill_folders()
                .any(|folder| name::below(path, folder).is_some_and(|rest| rest.contains('/')))
            || Self::all()
                .flat_map(|target| target.folders)
                .chain(&[(STORE, ".md"), (GUARDS, ""), (SCRIPTS, "")])
                .any(ends)
            || Self::inputs().any(|input| input.is_replaced(path));
        is_known && path.split('/').all(|part| name::check(part).is_ok())
    }

    /// The most bytes in a tool's result for the MCP client of this name. Any other client gets the
    /// least of all.
    pub fn max_tool_result(client: &str) -> usize {
        let known = || Self::all().filter_map(|target| target.mcp_client);
        let own = known().find(|(name, _)| *name == client);
        own.or_else(|| known().min_by_key(|it| it.1)).map_or(usize::MAX, |it| it.1)
    }

    pub fn inputs() -> impl Iterator<Item = &'static Input> {
        Self::all().flat_map(|target| target.inputs)
    }

    /// Whether an engine could reach its files through a symbolic link at `path`. No other link is
    /// ever removed.
    pub fn could_follow(path: &str) -> bool {
        let meets =
            |own: &str| own == path || name::below(path, own).or(name::below(own, path)).is_some();
        Self::inputs().map(|input| input.path).chain(Self::all().flat_map(Self::paths)).any(meets)
            && path.split('/').all(|part| name::check(part).is_ok())
    }

    /// Whether this target is just the open standards, whose files other engines read too.
    pub fn is_standard(self) -> bool {
        self.folders.is_empty() && self.shared.is_empty()
    }

    /// Whether a build for this target writes `path` when it has content for it.
    pub fn owns(self, path: &str) -> bool {
        let is_substituted = self.context.substitute.is_some() && path == self.context.file;
        !is_substituted && self.paths().any(|own| own == path || name::below(path, own).is_some())
    }

    /// Whether the engine treats every `@word` as an import, even one that is not a path.
    pub fn imports_every_word(self) -> bool {
        self.context.imports == Imports::EveryWord
    }

    /// The shared file at `path`, if a build could have written an entry at `slot` in it.
    pub fn could_share(path: &str, slot: &Slot) -> Option<&'static SharedFile> {
        Self::shared_files().find(|file| {
            file.path == path
                && match slot.keys().as_slice() {
                    [] => false,
                    [key] => file.minimum == Some(key) || file.switches.contains(key),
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

/// The form that warnings use, such as `Claude Code (claude)`.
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
