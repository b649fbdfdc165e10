//! A change to a place's knowledge, such as a new document or route. It names no file: the editor
//! works out which files to edit.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{invalid, template::TemplateLock, to_json};
use crate::{
    base::{
        diagnostic::Result,
        text::{digest::Digest, glob},
    },
    layers::place::Place,
    model::is_id,
    select::route::{Link, Source},
};

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "proposal_type", rename_all = "snake_case", deny_unknown_fields)]
#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Change {
    NewDoc(DocumentText),
    UpdateDoc(DocumentText),
    Deprecate {
        doc_id: String,
        replaced_by_doc_id: Option<String>,
    },
    AddEdge(NewEdge),
    RetargetEdge {
        edge_id: String,
        source_value: Option<String>,
        target_doc_id: Option<String>,
    },
    RemoveEdge {
        edge_id: String,
    },
    AddZone {
        layer_name: String,
        path_pattern: String,
        priority: Option<i64>,
    },
    RetargetZone {
        layer_name: String,
        path_pattern: String,
        new_path_pattern: String,
    },
    /// Removes one glob from a zone, or with no `path_pattern` the whole zone.
    RemoveZone {
        layer_name: String,
        path_pattern: Option<String>,
    },
    /// Writes `template.lock`, which records the template version that the layer is based on.
    RecordTemplate {
        record: TemplateLock,
    },
}

/// The content and the fields of a new or updated document. An update keeps each absent field.
#[skip_serializing_none]
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DocumentText {
    pub doc_id: String,
    pub title: Option<String>,
    pub kind: Option<String>,
    pub content: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    pub priority: Option<i64>,
    pub source_path: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source_refs: Vec<SourceRef>,
}

impl DocumentText {
    fn check(&self, place: &Place) -> Result<()> {
        check_id(&self.doc_id)?;
        let fields = [("title", &self.title), ("kind", &self.kind), ("content", &self.content)];
        let fields = fields.into_iter().filter_map(|(key, text)| Some((key, text.as_ref()?)));
        for (key, text) in fields.chain(self.tags.iter().map(|tag| ("tags", tag))) {
            check_filled(key, text)?;
        }
        self.source_path.iter().try_for_each(|path| place.inside(path).map(drop))?;
        self.source_refs.iter().try_for_each(|reference| reference.check(place))
    }

    /// The value for the document's `source` key: its one reference, or `source_path` if it has
    /// none. `None` for several references, since `source` can name only one.
    pub(super) fn anchor(&self) -> Option<String> {
        match self.source_refs.as_slice() {
            [] => self.source_path.clone(),
            [only] => only.anchor().ok(),
            _ => None,
        }
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SourceRef {
    pub asset_path: String,
    pub anchor_type: AnchorType,
    /// `## Heading`, or `10-20`
    pub anchor_value: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AnchorType {
    File,
    Section,
    Lines,
}

impl SourceRef {
    /// Reads a list of references. Aegis may also give `null`, or the list as JSON in a string.
    pub(super) fn parse_list(list: &Value) -> serde_json::Result<Vec<Self>> {
        match list {
            Value::Null => Ok(Vec::new()),
            Value::String(text) => serde_json::from_str(text),
            other => Vec::deserialize(other),
        }
    }

    pub(super) fn check(&self, place: &Place) -> Result<()> {
        place.inside(&self.asset_path)?;
        self.anchor().map(drop)
    }

    /// This reference as a `source`: `docs/a.md`, `docs/a.md#Tax` or `docs/a.md:10-20`.
    pub(super) fn anchor(&self) -> Result<String> {
        let path = &self.asset_path;
        match (
            self.anchor_type,
            self.anchor_value.as_deref().map(str::trim).filter(|value| !value.is_empty()),
        ) {
            (AnchorType::File, _) => Ok(path.clone()),
            (AnchorType::Section, Some(heading)) => {
                Ok(format!("{path}#{}", heading.trim_start_matches('#').trim()))
            }
            (AnchorType::Lines, Some(lines)) => Ok(format!("{path}:{lines}")),
            (_, None) => Err(invalid(
                format!("the reference to `{path}` has no `anchor_value`"),
                "give `## Heading` or `10-20`",
            )),
        }
    }
}

/// A suggested route. Its target is the document being imported.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EdgeHint {
    pub source_type: Source,
    pub source_value: String,
    pub edge_type: Option<String>,
    pub priority: Option<i64>,
}

impl EdgeHint {
    pub(super) fn edge_to(&self, doc: &str) -> NewEdge {
        let Self { source_type, source_value, edge_type, priority } = self.clone();
        NewEdge {
            source_type,
            source_value,
            edge_type: edge_type.or(Some(source_type.edge_type().to_owned())),
            target_doc_id: doc.to_owned(),
            priority,
        }
    }

    pub(super) fn path(glob: String, priority: Option<i64>) -> Self {
        Self {
            source_type: Source::Path,
            source_value: glob,
            edge_type: Some(Source::Path.edge_type().to_owned()),
            priority,
        }
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewEdge {
    pub source_type: Source,
    pub source_value: String,
    pub edge_type: Option<String>,
    pub target_doc_id: String,
    pub priority: Option<i64>,
}

impl NewEdge {
    /// Validates the edge, and converts it to the graph's form.
    pub(super) fn link(&self) -> Result<Link> {
        let expected = self.source_type.edge_type();
        if let Some(other) = self.edge_type.as_deref().filter(|other| *other != expected) {
            return Err(invalid(
                format!("`{other}` does not go with this `source_type`"),
                &format!("write `{expected}`"),
            ));
        }
        let link = Link {
            source: self.source_type,
            value: self.source_value.trim().to_owned(),
            target: self.target_doc_id.clone(),
        };
        match link.source {
            _ if link.value.is_empty() => {
                Err(invalid("`source_value` is empty", "give a glob, a zone, a command or an id"))
            }
            Source::Path => check_glob(&link.value).map(|()| link),
            _ => Ok(link),
        }
    }
}

pub(super) fn check_glob(pattern: &str) -> Result<()> {
    let checked = if pattern.trim().is_empty() {
        Err("it is empty".to_owned())
    } else {
        glob::check(pattern)
    };
    checked.map_err(|why| {
        invalid(
            format!("`{pattern}` is not a glob: {why}"),
            "write it from the top of the place, as in `src/**`",
        )
    })
}

pub(super) fn check_filled(key: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        Err(invalid(format!("`{key}` has a blank text"), "give it some words"))
    } else {
        Ok(())
    }
}

pub(super) fn check_id(id: &str) -> Result<()> {
    if is_id(id) {
        Ok(())
    } else {
        Err(invalid(
            format!("`{id}` cannot be an id"),
            "use lower-case letters, digits, `-` and `_`, with dots between the parts",
        ))
    }
}

impl Change {
    /// The change's `proposal_type`, such as `add_edge`.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// Validates a change from a person or an agent, as far as that needs no loaded layers.
    pub(super) fn check(&self, place: &Place) -> Result<()> {
        match self {
            Self::NewDoc(text) | Self::UpdateDoc(text) => text.check(place),
            Self::AddEdge(edge) => edge.link().map(drop),
            Self::AddZone { path_pattern: glob, .. }
            | Self::RetargetZone { new_path_pattern: glob, .. } => check_glob(glob),
            Self::RecordTemplate { .. } => {
                Err(invalid("only an upgrade records a template", "use `apply_upgrade`"))
            }
            _ => Ok(()),
        }
    }

    /// A key that is equal for changes that mean the same. It is stored with each proposal, to find
    /// duplicates and changes that were rejected before.
    pub(super) fn key(&self) -> String {
        if let Self::AddEdge(edge) = self {
            return format!("edge {}", edge.link().map(|link| link.id()).unwrap_or_default());
        }
        let mut normalised = self.clone();
        if let Self::NewDoc(text) | Self::UpdateDoc(text) = &mut normalised
            && let Some(content) = &mut text.content
        {
            let with_lf = content.replace("\r\n", "\n");
            with_lf.trim().clone_into(content);
        }
        Digest::of(to_json(&normalised)).to_string()
    }

    /// The id of the document whose text this change sets, if it sets one.
    pub(super) fn rewritten_document(&self) -> Option<&str> {
        match self {
            Self::NewDoc(text) | Self::UpdateDoc(text) => {
                text.content.as_ref().map(|_| text.doc_id.as_str())
            }
            _ => None,
        }
    }

    /// Whether this change adds a route to or from the document `id`.
    pub(super) fn adds_route_of(&self, id: &str) -> bool {
        matches!(self, Self::AddEdge(edge) if edge.target_doc_id == id
            || (edge.source_type == Source::Doc && edge.source_value.trim() == id))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewDoc(text) => write!(f, "add the document `{}`", text.doc_id),
            Self::UpdateDoc(text) => write!(f, "update the document `{}`", text.doc_id),
            Self::Deprecate { doc_id, .. } => write!(f, "retire the document `{doc_id}`"),
            Self::AddEdge(edge) => write!(
                f,
                "add the route {}",
                Link {
                    source: edge.source_type,
                    value: edge.source_value.clone(),
                    target: edge.target_doc_id.clone()
                }
            ),
            Self::RetargetEdge { edge_id, .. } => write!(f, "move the route {edge_id}"),
            Self::RemoveEdge { edge_id } => write!(f, "remove the route {edge_id}"),
            Self::AddZone { layer_name, path_pattern, .. } => {
                write!(f, "add `{path_pattern}` to the zone `{layer_name}`")
            }
            Self::RetargetZone { layer_name, new_path_pattern, .. } => {
                write!(f, "move the zone `{layer_name}` to `{new_path_pattern}`")
            }
            Self::RemoveZone { layer_name, path_pattern: Some(pattern) } => {
                write!(f, "take `{pattern}` from the zone `{layer_name}`")
            }
            Self::RemoveZone { layer_name, .. } => write!(f, "remove the zone `{layer_name}`"),
            Self::RecordTemplate { record } => write!(
                f,
                "record version {} of the template `{}`",
                record.template_version, record.template_id
            ),
        }
    }
}
