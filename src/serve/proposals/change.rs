//! A change to a place's knowledge, before it is any file's.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use serde_with::skip_serializing_none;

use super::invalid;
use crate::{
    base::{
        diagnostic::{Result, quoted},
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
    NewDoc(Text),
    UpdateDoc(Text),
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
    /// With no pattern, all of the zone goes.
    RemoveZone {
        layer_name: String,
        path_pattern: Option<String>,
    },
    /// Notes which version of a template the layer has taken.
    RecordTemplate {
        record: super::template::Record,
    },
}

/// What a document gets. What is absent stays as it is.
#[skip_serializing_none]
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Text {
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

impl Text {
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

    /// The `source` that stands for its file or its one reference.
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
    pub(super) fn check(&self, place: &Place) -> Result<()> {
        place.inside(&self.asset_path)?;
        self.anchor().map(drop)
    }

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

/// An edge to a document that goes without saying.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hint {
    pub source_type: Source,
    pub source_value: String,
    pub edge_type: Option<String>,
    pub priority: Option<i64>,
}

impl Hint {
    pub(super) fn to(&self, doc: &str) -> NewEdge {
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
    pub fn name(&self) -> String {
        <&str>::from(self).to_owned()
    }

    /// What can be told of a person's or an agent's change without a look at the layers.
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

    /// Equal for changes that mean the same.
    pub(super) fn key(&self) -> String {
        if let Self::AddEdge(edge) = self {
            return format!("edge {}", edge.link().map(|link| link.id()).unwrap_or_default());
        }
        let mut fields = json!(self);
        if let Some(content) = fields["content"].as_str() {
            fields["content"] = content.replace("\r\n", "\n").trim().into();
        }
        Digest::of(fields.to_string()).to_string()
    }

    /// The document whose text it replaces.
    pub(super) fn rewrites(&self) -> Option<&str> {
        match self {
            Self::NewDoc(text) | Self::UpdateDoc(text) => {
                text.content.as_ref().map(|_| text.doc_id.as_str())
            }
            _ => None,
        }
    }

    /// Whether it is a route to or from the document `id`.
    pub(super) fn routes(&self, id: &str) -> bool {
        matches!(self, Self::AddEdge(edge) if edge.target_doc_id == id
            || (edge.source_type == Source::Doc && edge.source_value.trim() == id))
    }

    /// This change with what an approver may put in place of its fields.
    pub(super) fn modified(&self, modifications: &Map<String, Value>) -> Result<Self> {
        const OF_TEXT: [&str; 7] = [
            "kind",
            "title",
            "content",
            "source_path",
            "source_refs",
            "source_refs_json",
            "ownership",
        ];
        let editable: &[&str] = match self {
            Self::NewDoc(_) => &OF_TEXT,
            Self::UpdateDoc(_) => &OF_TEXT[1..],
            Self::AddEdge(_) => &["priority", "source_value", "target_doc_id"],
            Self::RetargetEdge { .. } => &["source_value", "target_doc_id"],
            Self::Deprecate { .. } => &["replaced_by_doc_id"],
            Self::AddZone { .. } => &["path_pattern", "priority"],
            Self::RetargetZone { .. } => &["new_path_pattern"],
            Self::RemoveEdge { .. } | Self::RemoveZone { .. } | Self::RecordTemplate { .. } => &[],
        };
        let mut change = json!(self);
        for (key, value) in modifications {
            match key.as_str() {
                _ if !editable.contains(&key.as_str()) => {
                    let hint = if editable.is_empty() {
                        "approve it as it is, or reject it".to_owned()
                    } else {
                        format!("these can: {}", quoted(editable))
                    };
                    return Err(invalid(
                        format!("`{key}` cannot be modified in this proposal"),
                        &hint,
                    ));
                }
                "ownership" if value == "standalone" => {
                    (change["source_path"], change["source_refs"]) = (Value::Null, json!([]));
                }
                "ownership" if value == "file-anchored" || value == "derived" => {}
                "ownership" => {
                    return Err(invalid(
                        "this is not an `ownership`",
                        "give `standalone`, `file-anchored` or `derived`",
                    ));
                }
                // A reference would win over the file.
                "source_path"
                    if !modifications.keys().any(|key| key.starts_with("source_refs")) =>
                {
                    (change["source_path"], change["source_refs"]) = (value.clone(), json!([]));
                }
                "source_refs_json" => change["source_refs"] = unpacked(value),
                _ => change[key] = value.clone(),
            }
        }
        serde_json::from_value(change).map_err(|error| {
            invalid(
                format!("a modification is wrong: {error}"),
                "give each field a value of its own type",
            )
        })
    }
}

/// A list that may also be given as the JSON text of one.
pub(super) fn unpacked(list: &Value) -> Value {
    match list {
        Value::Null => json!([]),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| list.clone()),
        other => other.clone(),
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
