//! The `modifications` of `approve_proposal`: fields of a change that the approver replaces.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    change::{Change, DocumentText, SourceRef},
    invalid,
};
use crate::base::diagnostic::{Error, Result, quoted};

/// New values for the fields of a change, by key. `null` clears an optional field.
#[derive(Debug, Default)]
pub(crate) struct Modifications(pub Map<String, Value>);

/// The value of `ownership`, Aegis's key for whether a document has a source.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Ownership {
    /// The document holds its own text, and has no source.
    Standalone,
}

impl Modifications {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the approver gives a document another source.
    pub(super) fn changes_source(&self) -> bool {
        self.0.keys().any(|key| key.starts_with("source_"))
    }

    /// Replaces the fields of `change`, in the order in which they were given.
    pub(super) fn apply_to(&self, change: &mut Change) -> Result<()> {
        self.check_keys(change)?;
        for (key, value) in &self.0 {
            match (&mut *change, key.as_str()) {
                (Change::NewDoc(text) | Change::UpdateDoc(text), key) => {
                    self.apply_to_document(text, key, value)?;
                }
                (Change::AddEdge(edge), "priority") => set(&mut edge.priority, value)?,
                (Change::AddEdge(edge), "source_value") => set(&mut edge.source_value, value)?,
                (Change::AddEdge(edge), "target_doc_id") => set(&mut edge.target_doc_id, value)?,
                (Change::RetargetEdge { source_value, .. }, "source_value") => {
                    set(source_value, value)?;
                }
                (Change::RetargetEdge { target_doc_id, .. }, "target_doc_id") => {
                    set(target_doc_id, value)?;
                }
                (Change::Deprecate { replaced_by_doc_id, .. }, "replaced_by_doc_id") => {
                    set(replaced_by_doc_id, value)?;
                }
                (Change::AddZone { path_pattern, .. }, "path_pattern") => set(path_pattern, value)?,
                (Change::AddZone { priority, .. }, "priority") => set(priority, value)?,
                (Change::RetargetZone { new_path_pattern, .. }, "new_path_pattern") => {
                    set(new_path_pattern, value)?;
                }
                // `check_keys` has refused every other key.
                _ => {}
            }
        }
        Ok(())
    }

    fn apply_to_document(&self, text: &mut DocumentText, key: &str, value: &Value) -> Result<()> {
        match key {
            "kind" => set(&mut text.kind, value)?,
            "title" => set(&mut text.title, value)?,
            "content" => set(&mut text.content, value)?,
            "source_path" => {
                set(&mut text.source_path, value)?;
                // The proposal's own references would win over the approver's file.
                if !self.0.keys().any(|key| key.starts_with("source_refs")) {
                    text.source_refs.clear();
                }
            }
            "source_refs" => set(&mut text.source_refs, value)?,
            "source_refs_json" => {
                text.source_refs =
                    SourceRef::parse_list(value).map_err(|error| mistyped(&error))?;
            }
            "ownership" => {
                let Ok(Ownership::Standalone) = Ownership::deserialize(value) else {
                    return Err(invalid(
                        "`ownership` can only be `standalone`",
                        "to keep the document's source, leave `ownership` out",
                    ));
                };
                text.source_path = None;
                text.source_refs.clear();
            }
            // `check_keys` has refused every other key.
            _ => {}
        }
        Ok(())
    }

    fn check_keys(&self, change: &Change) -> Result<()> {
        let modifiable = modifiable_keys(change);
        let Some(key) = self.0.keys().find(|key| !modifiable.contains(&key.as_str())) else {
            return Ok(());
        };
        let hint = if modifiable.is_empty() {
            "approve it as it is, or reject it".to_owned()
        } else {
            format!("these can: {}", quoted(modifiable))
        };
        Err(invalid(format!("`{key}` cannot be modified in this proposal"), &hint))
    }
}

fn modifiable_keys(change: &Change) -> Vec<&'static str> {
    const OF_ANY_DOCUMENT: [&str; 6] =
        ["title", "content", "source_path", "source_refs", "source_refs_json", "ownership"];
    match change {
        Change::NewDoc(_) => ["kind"].into_iter().chain(OF_ANY_DOCUMENT).collect(),
        Change::UpdateDoc(_) => OF_ANY_DOCUMENT.to_vec(),
        Change::AddEdge(_) => vec!["priority", "source_value", "target_doc_id"],
        Change::RetargetEdge { .. } => vec!["source_value", "target_doc_id"],
        Change::Deprecate { .. } => vec!["replaced_by_doc_id"],
        Change::AddZone { .. } => vec!["path_pattern", "priority"],
        Change::RetargetZone { .. } => vec!["new_path_pattern"],
        Change::RemoveEdge { .. } | Change::RemoveZone { .. } | Change::RecordTemplate { .. } => {
            Vec::new()
        }
    }
}

/// Reads `value` as the type of `field`, and stores it there.
fn set<T: DeserializeOwned>(field: &mut T, value: &Value) -> Result<()> {
    *field = T::deserialize(value).map_err(|error| mistyped(&error))?;
    Ok(())
}

fn mistyped(error: &serde_json::Error) -> Error {
    invalid(format!("a modification is wrong: {error}"), "give each field a value of its own type")
}
