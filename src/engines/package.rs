//! The formats in which people publish skills and plugins. Each says where its parts are, and reads
//! them with the readers that `import` uses.

use serde_json::Value;

use super::{
    Target,
    read::{Page, Reading, Setting},
};

#[derive(Debug)]
pub(crate) struct PackageFormat {
    /// Its name in a manifest's `format`.
    pub name: &'static str,
    /// The file that describes a package of this format. Empty if it has none.
    pub manifest: &'static str,
    /// Whether the parsed manifest is really of this format.
    pub accepts: fn(&Value) -> bool,
    /// The variable that holds the package's folder, and the one for a folder in which it keeps data.
    pub variables: (&'static str, &'static str),
    pub parts: fn(&Value) -> Vec<Part>,
}

/// Something that a package may hold. Each path is from its top, and need not exist.
#[derive(Debug)]
pub(crate) enum Part {
    /// A skill, or a folder with skills up to three levels below it.
    Skills(String),
    /// Skills wherever repositories of skills keep them.
    SkillsAnywhere,
    /// A file, or a folder of files with this ending, in an engine's format.
    Pages(Target, String, &'static str, fn(Page) -> Reading),
    /// A JSON file of hooks or servers in an engine's format, or a folder of such files.
    Settings(Target, String, fn(&Value) -> Vec<Setting>),
    /// Hooks or servers in the manifest itself.
    Inline(Target, Vec<Setting>),
    /// Prose for the context file.
    Context(String),
    /// The folders of a layer. With `true`, its root Markdown too.
    Layer(bool),
    /// A file or a folder that is not carried, and what it holds.
    UnreadPath(&'static str, &'static str),
    /// Something in the manifest that is not carried.
    UnreadKey(String),
}

/// One plugin of a marketplace.
#[derive(Debug)]
pub(crate) struct MarketplaceEntry<'a> {
    pub name: &'a str,
    /// The entry itself, which may have the keys of a plugin's manifest.
    pub keys: &'a Value,
    pub location: EntryLocation<'a>,
}

#[derive(Debug)]
pub(crate) enum EntryLocation<'a> {
    /// A path from the top of the marketplace.
    Folder(String),
    Git(EntrySource),
    /// A kind of source that cannot be pinned to a commit, such as `npm`.
    Other(&'a str),
}

#[derive(Debug)]
pub(crate) struct EntrySource {
    pub repo: String,
    pub reference: Option<String>,
    pub subdir: String,
}
