//! Which layer something belongs to, and which file of that layer.

use std::{fmt, sync::Arc};

use super::paths::SCRIPTS;
use crate::base::text::{Named, name};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum LayerKind {
    Package,
    Org,
    Solution,
    Repo,
}

/// The identity of a layer within a place. Any number of layers can have one kind.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LayerId {
    pub kind: LayerKind,
    /// `package:powers`, `org:acme`, `solution:billing` or `repo`. Artifacts use this label, because it is the same
    /// on every machine.
    pub label: String,
}

impl LayerId {
    pub fn repo() -> Self {
        Self { kind: LayerKind::Repo, label: LayerKind::Repo.name().to_owned() }
    }

    pub fn named(kind: LayerKind, name: &str) -> Self {
        Self { kind, label: format!("{}:{name}", kind.name()) }
    }

    /// The layer of the member in `folder`.
    pub fn member(folder: &str) -> Self {
        Self { kind: LayerKind::Repo, label: format!("member:{folder}") }
    }

    /// The folder of the member whose layer this is.
    pub fn member_folder(&self) -> Option<&str> {
        self.label.strip_prefix("member:")
    }

    /// Whether this is the place's own `.agent/`, or that of a member.
    pub fn is_repo(&self) -> bool {
        self.kind == LayerKind::Repo
    }

    pub fn is_package(&self) -> bool {
        self.kind == LayerKind::Package
    }

    /// `acme` for `org:acme`.
    pub fn name(&self) -> &str {
        self.label.split_once(':').map_or(&self.label, |(_, name)| name)
    }

    /// The folder of the place that its `scripts/` is delivered to, as in `.agents/scripts/org-acme`.
    pub fn scripts_folder(&self) -> String {
        name::join(SCRIPTS, &name::slug(&self.label))
    }
}

/// A layer's identity, and where it was read from on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct LayerInfo {
    pub id: LayerId,
    /// The prefix that messages put before a path in this layer. It never appears in an artifact.
    pub prefix: String,
    /// The layer's folder in its source, such as `.agent`. It is empty for a file beside the layer.
    pub root: String,
    /// Whether the layer is read from a commit, and not from a folder.
    pub is_pinned: bool,
}

/// A file in a layer. Displays as a path that a person can find.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Origin {
    pub layer: Arc<LayerInfo>,
    pub path: Arc<str>,
}

impl Origin {
    /// The file's path from the top of its source, which for the repo layer is the place.
    pub fn in_source(&self) -> String {
        name::join(&self.layer.root, &self.path)
    }

    /// The file in backticks, for a hint that sends a person there to edit it.
    pub fn to_edit(&self) -> String {
        if self.layer.id.is_package() {
            return format!("a copy of `{self}` in `.agent/`, which replaces the package's");
        }
        let upstream = if self.layer.is_pinned {
            " (push the change to its repository, then run `agent-ctx refresh`)"
        } else {
            ""
        };
        format!("`{self}`{upstream}")
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.layer.prefix, self.path)
    }
}
