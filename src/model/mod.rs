//! The one model of a team's context. `load` fills it, and every later stage only reads it.

mod command;
mod document;
mod dropped;
mod excerpt;
mod governance;
mod guards;
mod hook;
pub(crate) mod inline_shell;
mod item_pattern;
mod knowledge;
mod layer;
mod matcher;
pub(crate) mod opencontext;
pub(crate) mod paths;
mod policy;
mod record;
mod routes;
mod status;
mod targeting;
mod tool;
mod tool_set;

use std::{fmt, ops::Deref, sync::Arc};

use serde_json::{Map, Value};

pub(crate) use command::Command;
pub(crate) use document::{
    Delivery, Document, Marked, Routing, derived_id, file_stem, is_id, segment,
};
pub(crate) use dropped::{DropReason, Dropped};
pub(crate) use excerpt::{Excerpt, Signature};
pub(crate) use guards::{Guards, RuleSet, SubagentLimits, TranslatedHook};
pub(crate) use hook::{EVENTS, Hook};
pub(crate) use item_pattern::ItemPattern;
pub use knowledge::Knowledge;
pub(crate) use layer::{LayerId, LayerInfo, LayerKind, Origin};
pub(crate) use matcher::{Matcher, SCOPED_TOOLS, alternatives};
pub(crate) use policy::Policy;
pub(crate) use record::{
    Field, GENERAL, NO_DAY, Record, Role, day_of, is_blank, is_in_audience, is_same_field, iso_date,
};
pub(crate) use routes::{Route, Routes, Zone};
pub(crate) use status::{KnownStatus, Status, Statuses};
pub(crate) use targeting::Targeting;
pub(crate) use tool::{FileAccess, Permissions, Tool, Verdict, split_tool_list};
pub(crate) use tool_set::ToolSet;

use opencontext::Label;

use crate::base::{
    diagnostic::{Code, Diagnostic, Location},
    text::{digest::Digest, line_breaks},
};

/// Everything that one layer holds, each kind in its final order.
#[derive(Debug)]
pub(crate) struct Layer {
    pub info: Arc<LayerInfo>,
    pub items: Items,
    /// The layer's `opencontext.yaml`.
    pub policy: Option<Policy>,
    pub routes: Option<Routes>,
    /// The files of its `scripts/`, if one of its hooks or servers names that folder. For a package,
    /// its licence, and its whole tree if an item needs that.
    pub scripts: Vec<Asset>,
    /// The items of a package that the place does not take.
    pub left_out: Vec<Dropped>,
    /// The paths in the layer's source that its symbolic links and `source` keys point to.
    pub linked: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

/// The document that comes first in a layer. In the org layer it also configures the backend.
pub(crate) const SCHEMA: &str = "_schema.md";

impl Deref for Layer {
    type Target = LayerInfo;

    fn deref(&self) -> &LayerInfo {
        &self.info
    }
}

impl Layer {
    /// This layer with `items` in place of its own, and nothing else but its policy.
    pub fn with_items(&self, items: Items) -> Self {
        let (scripts, left_out, linked, warnings) = Default::default();
        let (info, policy) = (Arc::clone(&self.info), self.policy.clone());
        Self { info, items, policy, routes: None, scripts, left_out, linked, warnings }
    }

    pub fn schema(&self) -> Option<&Item<Document>> {
        self.items
            .documents
            .first()
            .map(AsRef::as_ref)
            .filter(|first| first.name.eq_ignore_ascii_case(SCHEMA))
    }
}

#[derive(Debug, Default, Clone)]
pub(crate) struct Items {
    pub documents: Vec<Arc<Item<Document>>>,
    pub skills: Vec<Arc<Item<Skill>>>,
    pub commands: Vec<Arc<Item<Command>>>,
    pub subagents: Vec<Arc<Item<Subagent>>>,
    pub servers: Vec<Arc<Item<Server>>>,
    pub hooks: Vec<Arc<Item<Hook>>>,
    /// One item for each layer that has a `permissions.yaml`.
    pub permissions: Vec<Arc<Item<Permissions>>>,
}

impl Items {
    /// The file of every item.
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        fn of<T>(items: &[Arc<Item<T>>]) -> impl Iterator<Item = &Origin> {
            items.iter().map(|item| &item.origin)
        }
        let Self { documents, skills, commands, subagents, servers, hooks, permissions } = self;
        let texts = of(documents).chain(of(skills)).chain(of(commands)).chain(of(subagents));
        texts.chain(of(servers)).chain(of(hooks)).chain(of(permissions))
    }

    /// The files of the hooks and the servers that name `{{scripts}}`.
    pub fn script_users(&self) -> impl Iterator<Item = &Origin> {
        let names_scripts = |text: &str| text.contains("{{scripts}}");
        let hooks = self.hooks.iter().filter(move |hook| names_scripts(&hook.command));
        let servers = self.servers.iter().filter(move |server| server.values().any(names_scripts));
        hooks.map(|hook| &hook.origin).chain(servers.map(|server| &server.origin))
    }
}

/// A kind of item.
pub(crate) trait Kind {
    /// The noun that messages use for this kind, as in "skill".
    const NOUN: &'static str;
    /// The folder of a layer that holds such items. Empty for the top.
    const FOLDER: &'static str = "";
}

/// The fields that every item has. `spec` holds those of its own kind.
#[derive(Debug, Clone)]
pub(crate) struct Item<T> {
    pub name: String,
    pub origin: Origin,
    pub targeting: Targeting,
    pub label: Label,
    /// Whether the item's `status` says that it is not in force. A document keeps its status in
    /// `governance` instead.
    pub is_draft: bool,
    /// Whether a higher layer is forbidden to replace or exclude it.
    pub is_locked: bool,
    /// The ids of the documents whose files this item includes. A role that excludes one of them
    /// also excludes this item.
    pub shown_ids: Vec<String>,
    pub spec: T,
}

impl<T> Item<T> {
    /// An item for every engine and every reader.
    pub fn new(name: String, origin: Origin, spec: T) -> Self {
        let (targeting, label) = Default::default();
        Self {
            name,
            origin,
            targeting,
            label,
            is_draft: false,
            is_locked: false,
            shown_ids: Vec::new(),
            spec,
        }
    }
}

impl<T: Kind> Item<T> {
    /// This item with other fields of its kind.
    pub fn with_spec(&self, spec: T) -> Self {
        Self {
            name: self.name.clone(),
            origin: self.origin.clone(),
            targeting: self.targeting.clone(),
            label: self.label.clone(),
            is_draft: self.is_draft,
            is_locked: self.is_locked,
            shown_ids: self.shown_ids.clone(),
            spec,
        }
    }

    /// The id by which a role excludes an item other than a document, as in `skills.release-notes`.
    pub fn role_id(&self) -> String {
        format!("{}.{}", T::FOLDER, derived_id(&self.name))
    }

    /// The error for two items whose names are equal, or equal but for letter case.
    pub fn clash_with(&self, other: &Self) -> Diagnostic {
        let (message, hint) = if self.name == other.name {
            (
                format!("{self} is also defined in `{}`", other.origin),
                "within a layer, give each a name of its own, or `targets` that have no engine in common",
            )
        } else {
            (
                format!("{self} differs only by case from `{}` in `{}`", other.name, other.origin),
                "rename one: on macOS and Windows they would be the same file",
            )
        };
        Diagnostic::new(Code::NameClash, message).in_file(&self.origin).with_hint(hint)
    }
}

impl<T> Deref for Item<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.spec
    }
}

impl<T: Kind> fmt::Display for Item<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", T::NOUN, self.name)
    }
}

/// Markdown from a source file, with no blank lines around it and no last newline.
#[derive(Debug, Clone)]
pub(crate) struct Prose {
    pub text: String,
    pub origin: Origin,
    /// The line of the file on which `text` starts.
    pub first_line: usize,
}

impl Prose {
    /// Whether the text has `` !`command` ``, which some engines replace with the command's output.
    pub fn runs_shell(&self) -> bool {
        inline_shell::commands(&self.text).next().is_some()
    }

    /// The start of the first non-blank line of `text`, as a fallback for a missing description.
    pub fn opening_words(text: &str) -> Option<String> {
        let mut lines = text.lines().map(|line| line.trim_start_matches('#').trim());
        Some(lines.find(|line| !line.is_empty())?.chars().take(100).collect())
    }

    /// The line of the source file that holds the byte at `offset`.
    pub fn locate(&self, offset: usize) -> Location {
        self.line(line_breaks(&self.text.as_bytes()[..offset]))
    }

    /// The location in the source file of the text's line number `before`, counted from 0.
    pub fn line(&self, before: usize) -> Location {
        Location::line(&self.origin, self.first_line + before)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Skill {
    pub description: String,
    pub allowed_tools: Option<Vec<Tool>>,
    pub disallowed_tools: Option<Vec<Tool>>,
    /// Keys that are passed through to `SKILL.md` unchanged, in source order.
    pub extra: Map<String, Value>,
    pub body: Prose,
    pub assets: Vec<Asset>,
    /// The output folder within an engine's skills folder, if it differs from the skill's name.
    pub compile_to: Option<String>,
    /// An engine's own skills folder, if the skill must stay there because something refers to it
    /// by that path.
    pub home: Option<&'static str>,
}

impl Kind for Skill {
    const NOUN: &'static str = "skill";
    const FOLDER: &'static str = "skills";
}

#[derive(Debug, Clone)]
pub(crate) struct Asset {
    /// Relative to the compiled skill's folder.
    pub path: String,
    pub origin: Origin,
    pub content: Arc<Content>,
    /// Whether the execute bit is set. `None` if the file was read on a system without one.
    pub executable: Option<bool>,
    /// The asset's path in the layer, with symbolic links resolved.
    pub real_path: Option<String>,
}

/// The bytes of a file, hashed once however many artifacts hold them.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Content {
    pub bytes: Vec<u8>,
    pub digest: Digest,
}

impl Content {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Arc<Self> {
        let bytes = bytes.into();
        Arc::new(Self { digest: Digest::of(&bytes), bytes })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Subagent {
    pub description: String,
    pub prompt: String,
    /// `None` grants every tool, and an empty list none.
    pub tools: Option<Vec<Tool>>,
    pub disallowed_tools: Vec<Tool>,
    pub model: Option<String>,
    /// The output path within an engine's subagents folder, without the extension, if it differs
    /// from the subagent's name.
    pub compile_to: Option<String>,
}

impl Subagent {
    /// Whether one of its limits has a scope, as `Bash(git log:*)` has.
    pub fn has_scoped_tools(&self) -> bool {
        self.tools.iter().flatten().chain(&self.disallowed_tools).any(|it| it.scope().is_some())
    }

    /// The file stem for an engine that does not search subfolders: `compile_to` if that has no
    /// folder, or else `name`.
    pub fn flat_file<'a>(&'a self, name: &'a str) -> &'a str {
        self.compile_to.as_deref().filter(|path| !path.contains('/')).unwrap_or(name)
    }
}

impl Kind for Subagent {
    const NOUN: &'static str = "subagent";
    const FOLDER: &'static str = "subagents";
}

/// An MCP server. Its values may hold `${VAR}` references, which are never expanded.
#[derive(Debug)]
pub(crate) enum Server {
    Local { command: String, args: Vec<String>, env: Vec<(String, String)> },
    Remote { transport: Transport, url: String, headers: Vec<(String, String)> },
}

impl Server {
    /// The command line that starts it, or its address.
    pub fn target(&self) -> String {
        match self {
            Self::Local { command, args, .. } => {
                [std::slice::from_ref(command), args].concat().join(" ")
            }
            Self::Remote { url, .. } => url.clone(),
        }
    }

    /// Every value that may hold a path or a variable reference.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        let (first, list, pairs) = match self {
            Self::Local { command, args, env } => (command, args.as_slice(), env),
            Self::Remote { url, headers, .. } => (url, [].as_slice(), headers),
        };
        let values = pairs.iter().map(|(_, value)| value);
        [first].into_iter().chain(list).chain(values).map(String::as_str)
    }
}

impl Kind for Server {
    const NOUN: &'static str = "MCP server";
    const FOLDER: &'static str = "mcp";
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Transport {
    Http,
    Sse,
}
