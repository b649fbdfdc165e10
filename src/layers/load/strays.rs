//! Finds strays: files of a layer that look like sources but are not compiled. Each gets a warning
//! that says where it belongs.
//!
//! An org's repository holds other things too, such as `research/` or its own code, so there only
//! the names that people give to agent files count. In `.agent/`, any Markdown that is not read
//! counts. A file that matches an ignore pattern is private, and does not.

use super::{
    FOLDERS,
    files::{Entry, Files, Listing},
    single_files,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::{name, spelling::typo_of},
    },
    engines,
    layers::manifest::PackageList,
    model::{Items, LayerKind},
};

const DATA: &[&str] = &["yaml", "yml", "json", "jsonc", "toml"];
/// Markdown extensions that a layer does not read.
const OTHER_PROSE: &[&str] = &["markdown", "mdc", "mdx"];
const PROSE: &[&str] = &["md", "markdown", "mdc", "mdx"];

const AS_DOCUMENT: &str = "a document is a `.md` file at the top of the layer, or in `library/` if agents read it on demand";
const AS_SCRIPT: &str = "a hook or a server is one `<name>.yaml` with a `command`; to deliver a script with it, put the script in `scripts/` and write `{{scripts}}/NAME` in the command";

/// Folder names that engines and other tools use, each with the equivalent folder of a layer.
#[rustfmt::skip]
const SYNONYMS: [(&str, &str); 8] = [
    ("agents", "subagents"), ("prompts", "commands"), ("workflows", "commands"),
    ("mcp-servers", "mcp"), ("rules", "library"), ("instructions", "library"),
    ("guidelines", "library"), ("steering", "library"),
];

/// An entry that is not compiled.
pub(super) struct Stray {
    /// The entry's path in the layer.
    path: String,
    /// The paths in the layer of the files that make it look like a source.
    files: Vec<String>,
    diagnostic: Diagnostic,
}

impl Stray {
    fn new(files: &Files<'_>, entry: &Entry, unread: Vec<String>, hint: impl Into<String>) -> Self {
        let message = format!("`{}` is not compiled", entry.path);
        let diagnostic = files.diagnostic(entry, Code::IgnoredFile, message).with_hint(hint);
        Self { path: entry.path.clone(), files: unread, diagnostic }
    }

    fn file(files: &Files<'_>, entry: &Entry, hint: impl Into<String>) -> Self {
        let unread = if entry.matches_pattern { Vec::new() } else { vec![entry.path.clone()] };
        Self::new(files, entry, unread, hint)
    }

    /// The stray's diagnostic, unless its files turn out to be used. `linked` holds the paths in
    /// the layer that links, collections and documents lead to.
    pub fn confirmed(self, linked: &[&str], items: &Items, layer: LayerKind) -> Option<Diagnostic> {
        let is_linked = |file: &String| {
            linked.iter().any(|path| path == file || name::below(file, path).is_some())
        };
        // The repo layer is in every clone, so a hook or a text may refer to its files by path.
        let is_named = layer == LayerKind::Repo && names(items, &format!(".agent/{}", self.path));
        (!is_named && !self.files.iter().all(is_linked)).then_some(self.diagnostic)
    }
}

/// Whether any item's command or text mentions `path`.
fn names(items: &Items, path: &str) -> bool {
    let commands = items.hooks.iter().map(|hook| hook.command.as_str());
    let mut texts = commands
        .chain(items.servers.iter().flat_map(|server| server.values()))
        .chain(items.documents.iter().map(|document| document.body.text.as_str()))
        .chain(items.skills.iter().map(|skill| skill.body.text.as_str()))
        .chain(items.commands.iter().map(|command| command.body.text.as_str()))
        .chain(items.subagents.iter().map(|subagent| subagent.prompt.as_str()));
    texts.any(|text| text.contains(path))
}

/// The strays at the top of a layer.
pub(super) fn at_top(files: &Files<'_>, top: &Listing, layer: LayerKind) -> Vec<Stray> {
    let stray = |entry: &Entry| {
        let name = entry.name.to_ascii_lowercase();
        if layer != LayerKind::Org && PackageList::FILES.contains(&&*name) {
            Some(Stray::file(
                files,
                entry,
                "only an org lists packages there; a place uses `agent-ctx add`",
            ))
        } else if FOLDERS.contains(&&*name) || single_files().any(|file| file == name) {
            None
        } else if files.is_folder(entry) {
            folder(files, entry, &name, layer)
        } else {
            file(files, entry, &name, layer)
        }
    };
    top.visible().filter_map(stray).collect()
}

/// The folder of a layer that `word` is a typo or a synonym of.
fn meant_folder(word: &str) -> Option<&'static str> {
    let synonym =
        |word| SYNONYMS.iter().find(|(other, _)| *other == word).map(|&(_, folder)| folder);
    typo_of(word, FOLDERS)
        .or_else(|| FOLDERS.into_iter().find(|folder| word.strip_suffix('s') == Some(folder)))
        .or_else(|| synonym(typo_of(word, SYNONYMS.map(|(other, _)| other))?))
}

fn where_it_belongs(folder: &str) -> String {
    match folder {
        "library" => AS_DOCUMENT.to_owned(),
        "skills" => "each skill is a folder, `skills/<name>/`, with a `SKILL.md`".to_owned(),
        "commands" => "each command is one Markdown file, `commands/<name>.md`".to_owned(),
        "subagents" => {
            "each subagent is one file, `subagents/<name>.md` or `subagents/<name>.yaml`".to_owned()
        }
        _ => format!("each such item is one YAML file, `{folder}/<name>.yaml`"),
    }
}

fn folder(files: &Files<'_>, entry: &Entry, name: &str, layer: LayerKind) -> Option<Stray> {
    let is_repo = layer == LayerKind::Repo;
    let (endings, hint) = match meant_folder(name) {
        Some(meant @ ("mcp" | "hooks" | "subagents")) => {
            ([PROSE, DATA].concat(), where_it_belongs(meant))
        }
        Some(meant) => (PROSE.to_vec(), where_it_belongs(meant)),
        None if is_repo && name != "research" => (PROSE.to_vec(), AS_DOCUMENT.to_owned()),
        None => return None,
    };
    let below = files.walk_silently(entry);
    let unread = below
        .into_iter()
        .filter(|file| name::stem(&file.name, &endings).is_some() && !file.is_readme());
    Some(Stray::new(files, entry, unread.map(|file| file.path).collect(), hint))
}

fn file(files: &Files<'_>, entry: &Entry, name: &str, layer: LayerKind) -> Option<Stray> {
    let stem = name::stem(name, DATA).or(name::stem(name, &["txt"]));
    // An editor on Windows may save `permissions.yaml.txt`, and a person may omit the extension.
    let word = stem.map_or(name, |stem| name::stem(stem, DATA).unwrap_or(stem));
    if let Some(meant) = typo_of(word, ["permissions", "opencontext"]) {
        let message = format!("`{}` is not read, so its restrictions would not hold", entry.name);
        let error = files.diagnostic(entry, Code::InvalidName, message);
        let diagnostic = error.with_hint(format!("did you mean `{meant}.yaml`?"));
        // A restriction is at stake, so git is asked whether it tracks the file.
        let is_ignored = files.skips(entry).unwrap_or(false);
        let unread = if is_ignored { Vec::new() } else { vec![entry.path.clone()] };
        return Some(Stray { path: entry.path.clone(), files: unread, diagnostic });
    }
    let is_repo = layer == LayerKind::Repo;
    let is_data = name::stem(name, DATA).is_some();
    let hint = match is_data.then(|| meant_folder(word)).flatten() {
        Some(meant) if is_repo || meant != "library" => where_it_belongs(meant),
        _ if is_data && typo_of(word, ["routes"]).is_some() => {
            "did you mean `routes.yaml`?".to_owned()
        }
        _ if is_repo && is_data && word == "settings" => {
            "permission rules go in `permissions.yaml`, and hooks in `hooks/`".to_owned()
        }
        // An org that is also a place has its own artifacts here.
        _ if is_repo && engines::is_generated_name(name) => {
            "a build generates files with this name: rename it, for example to `project.md`"
                .to_owned()
        }
        _ if name::stem(name, OTHER_PROSE).is_some() || (is_repo && stem.is_some() && !is_data) => {
            AS_DOCUMENT.to_owned()
        }
        _ => return None,
    };
    Some(Stray::file(files, entry, hint))
}

/// The strays of `subagents/`, `mcp/` or `hooks/`, which hold one YAML file for each item.
pub(super) fn among_items(files: &Files<'_>, folder: &Listing) -> Vec<Stray> {
    let others =
        folder.visible().filter(|entry| !super::is_source(&entry.path) && !entry.is_readme());
    let stray = |entry: &Entry| {
        let below = files.walk_silently(entry);
        let is_item = |file: &Entry| name::stem(&file.name, &[PROSE, DATA].concat()).is_some();
        let hint = if below.iter().any(is_item) {
            where_it_belongs(name::parent(&entry.path))
        } else {
            AS_SCRIPT.to_owned()
        };
        Stray::new(files, entry, below.into_iter().map(|file| file.path).collect(), hint)
    };
    others.map(stray).collect()
}

/// The strays among the `entries` of `library/`. Images and other attachments may lie there.
pub(super) fn in_library(files: &Files<'_>, entries: &[Entry]) -> Vec<Stray> {
    let is_stray = |entry: &&Entry| {
        name::stem(&entry.name, OTHER_PROSE).is_some()
            || name::stem(&entry.name, &["txt", "rst", "adoc"]).is_some()
            || engines::is_generated_name(&entry.name)
    };
    let hint = "give it a name that ends in `.md` and is not that of a context file, or name it in a document's `source`";
    entries.iter().filter(is_stray).map(|entry| Stray::file(files, entry, hint)).collect()
}
