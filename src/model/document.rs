//! Context documents, their ids, and the moment at which each is delivered.

use super::{Excerpt, Kind, Prose};
use crate::{
    base::text::{digest::Digest, markdown::Section, name},
    model::opencontext::{DataFile, Object},
};

/// A context document. The item's name is the document's path in its layer.
#[derive(Debug, Clone)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts about it")]
pub(crate) struct Document {
    /// The document's id, which is unique within a composition.
    pub id: String,
    /// Whether the front matter sets the id, which lets a higher layer replace the document.
    pub declares_id: bool,
    /// The original id, if the document was renamed because another one has that id.
    pub former_id: Option<String>,
    pub title: Option<String>,
    /// Tells an agent when to read the document.
    pub summary: Option<String>,
    /// The `type` key of the front matter.
    pub kind: String,
    pub tags: Vec<String>,
    /// The globs of the files that the document is about.
    pub paths: Vec<String>,
    pub delivery: Delivery,
    /// Whether the front matter sets `delivery`.
    pub declares_delivery: bool,
    /// Whether this is the decisions block, which comes from records and not from a file.
    pub is_decisions: bool,
    /// The sections that are marked to be read on demand, in order. They never nest.
    pub marked: Vec<Marked>,
    /// The `source` key, as it is written.
    pub anchor: Option<String>,
    /// The lines that `source` refers to, if it has a line range.
    pub excerpt: Option<Excerpt>,
    /// Whether the text is an unaltered copy of a Markdown file's body, or of what `anchor` names.
    pub is_verbatim: bool,
    /// The other files that the text comes from, as messages name them: the file that `source` or
    /// `content_uri` refers to, and any that symbolic links lead to from there.
    pub text_files: Vec<String>,
    /// The format of the text, if it comes from a YAML or JSON file.
    pub data_file: Option<DataFile>,
    pub routing: Routing,
    /// The typed OpenContext fields, such as `status` and `supersedes`. `None` if the document
    /// neither sets nor inherits any, apart from its label.
    pub governance: Option<Box<Object>>,
    pub body: Prose,
}

/// The keys that select a document for a task, other than `paths` and `tags`.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub(crate) struct Routing {
    pub zones: Vec<String>,
    pub commands: Vec<String>,
    /// The ids of the documents that must be delivered with this one.
    pub depends_on: Vec<String>,
    /// Orders equally specific routes. A lower number comes first.
    pub priority: Option<i64>,
}

impl Document {
    pub const DEFAULT_KIND: &str = "guideline";

    /// An always-delivered document with no front matter.
    pub fn new(id: String, body: Prose) -> Self {
        Self {
            id,
            declares_id: false,
            former_id: None,
            title: None,
            summary: None,
            kind: Self::DEFAULT_KIND.to_owned(),
            tags: Vec::new(),
            paths: Vec::new(),
            delivery: Delivery::Always,
            declares_delivery: false,
            is_decisions: false,
            marked: Vec::new(),
            anchor: None,
            excerpt: None,
            is_verbatim: true,
            text_files: Vec::new(),
            data_file: None,
            routing: Routing::default(),
            governance: None,
            body,
        }
    }

    /// Whether an engine should load the document once work touches its `paths`.
    pub fn is_scoped(&self) -> bool {
        self.delivery == Delivery::OnDemand && !self.paths.is_empty()
    }
}

impl Kind for Document {
    const NOUN: &'static str = "document";
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    serde::Deserialize,
    schemars::JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Delivery {
    Always,
    OnDemand,
    Never,
}

/// A section with an `agent-ctx:on-demand` marker.
#[derive(Debug, Clone)]
pub(crate) struct Marked {
    pub section: Section,
    /// The marker's note on when to read the section. May be empty.
    pub when: String,
}

/// Whether `text` is an id: words of `a-z`, `0-9`, `_` and `-`, joined by dots.
pub(crate) fn is_id(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_segment = |part: &str| {
        part.starts_with(is_plain) && part.chars().all(|c| is_plain(c) || c == '_' || c == '-')
    };
    text.len() <= 512 && text.split('.').all(is_segment)
}

/// Turns `words` into one segment of an id. If their slug is empty, uses a hash of `whole` instead.
pub(crate) fn segment(words: &str, whole: &str) -> String {
    match name::slug(words).trim_start_matches(['_', '-']) {
        "" => Digest::exact(whole.as_bytes()).short()[..8].to_owned(),
        slug => slug.to_owned(),
    }
}

/// The id of the document at `path`, which is relative to its layer or to the layer's library.
pub(crate) fn derived_id(path: &str) -> String {
    let parts = name::stem(path, &["md"]).unwrap_or(path).split('/');
    parts.map(|part| segment(part, path)).collect::<Vec<_>>().join(".")
}

/// Turns `id` into a file name. An id that is too long or not portable is shortened, and gets a
/// hash as a suffix.
pub(crate) fn file_stem(id: &str) -> String {
    const MAX_BYTES: usize = 200;
    if id.len() <= MAX_BYTES && name::check(id).is_ok() {
        return id.to_owned();
    }
    let start: String = id.replace('.', "-").chars().take(MAX_BYTES / 2).collect();
    format!("{start}-{}", Digest::exact(id.as_bytes()).short())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_gives_an_id() {
        assert_eq!(derived_id("_schema.md"), "schema");
        assert_eq!(derived_id("API/Café v2.1.MD"), "api.cafe-v2-1");
        assert!(is_id(&derived_id("規約/_.md")));
        assert_ne!(derived_id("規約.md"), derived_id("規則.md"));
    }
}
