//! Edges, each of which links a path, zone, command or document to a document that it requires.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::text::{digest::Hasher, glob},
    model::{LayerKind, Routing},
};

pub(crate) const DEFAULT_PRIORITY: i64 = 100;

/// What an edge starts from, in the order of a resolution path.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Source {
    Path,
    #[serde(rename = "layer", alias = "zone")]
    Zone,
    Command,
    Doc,
}

impl Source {
    pub const ALL: [Self; 4] = [Self::Path, Self::Zone, Self::Command, Self::Doc];

    pub fn edge_type(self) -> &'static str {
        match self {
            Self::Path => "path_requires",
            Self::Zone => "layer_requires",
            Self::Command => "command_requires",
            Self::Doc => "doc_depends_on",
        }
    }

    /// The key that declares such edges, in front matter and in `routes.yaml`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Path => "paths",
            Self::Zone => "zones",
            Self::Command => "commands",
            Self::Doc => "depends_on",
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Zone => "zone",
            Self::Command => "command",
            Self::Doc => "dependency of",
        }
    }
}

/// The identity of an edge: its source and its target, without its priority.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Link {
    pub source: Source,
    pub value: String,
    pub target: String,
}

impl Link {
    /// The links that a document, or an entry of `routes.yaml` for it, declares.
    pub fn all<'a>(
        doc: &'a str,
        paths: &'a [String],
        routing: &'a Routing,
    ) -> impl Iterator<Item = Self> + 'a {
        let lists = Source::ALL.into_iter().zip([
            paths,
            &routing.zones,
            &routing.commands,
            &routing.depends_on,
        ]);
        lists.flat_map(move |(source, list)| {
            list.iter().map(move |written| match source {
                Source::Doc => Self {
                    source,
                    value: doc.to_owned(),
                    target: written.split('@').next().unwrap_or_default().to_owned(),
                },
                _ => Self { source, value: written.clone(), target: doc.to_owned() },
            })
        })
    }

    /// The id of the document that declares this link, and the value as listed in that document.
    pub fn declaration(&self) -> (&str, &str) {
        if self.source == Source::Doc {
            (&self.value, &self.target)
        } else {
            (&self.target, &self.value)
        }
    }

    pub fn id(&self) -> String {
        let mut hasher = Hasher::default();
        hasher.field(self.source.key()).field(&self.value).field(&self.target);
        hasher.finish().short()
    }

    pub fn specificity(&self) -> usize {
        if self.source == Source::Path && !self.value.starts_with('!') {
            glob::specificity(&self.value)
        } else {
            0
        }
    }
}

impl std::fmt::Display for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} `{}` -> `{}`", self.source.noun(), self.value, self.target)
    }
}

impl Serialize for Link {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut edge = serializer.serialize_struct("Edge", 5)?;
        edge.serialize_field("edge_id", &self.id())?;
        edge.serialize_field("source_type", &self.source)?;
        edge.serialize_field("source_value", &self.value)?;
        edge.serialize_field("target_doc_id", &self.target)?;
        edge.serialize_field("edge_type", self.source.edge_type())?;
        edge.end()
    }
}

/// The file in which an edge is declared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DeclaredIn {
    FrontMatter,
    /// The `routes.yaml` of a layer of this kind.
    Routes(LayerKind),
}
