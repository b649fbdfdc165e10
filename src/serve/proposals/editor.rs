//! Applies changes to copies of the files in memory. The editor reads the disk, and never writes.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Workspace, change::Change, not_found, routing::Routing, template};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result},
        disk::{self, Folder},
        text::{
            EditableText, TextFile, diff,
            digest::Digest,
            front_matter::{self, Block},
            name,
            yaml::{Edit, Yaml},
        },
    },
    layers::load::project::is_data,
    model::{
        Delivery, Document, Item,
        paths::{LAYER, MANIFEST},
    },
    select::route::{DEFAULT_PRIORITY, Link},
};

/// A file of the place, or of its org's source.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SourceFile {
    pub path: String,
    /// Whether the file is in the org's source. Such a file is never written: it gets a patch.
    pub is_upstream: bool,
}

impl SourceFile {
    pub(super) fn of(document: &Item<Document>) -> Self {
        Self { path: document.origin.in_source(), is_upstream: !document.origin.layer.id.is_repo() }
    }

    /// The file at `path` in the repo layer.
    pub(super) fn own(path: &str) -> Self {
        Self { path: name::join(LAYER, path), is_upstream: false }
    }
}

/// A file that a proposal edits, with its hash at that time, or `None` if it did not exist.
pub(super) type Base = (SourceFile, Option<String>);

pub(super) fn hash(bytes: Option<&[u8]>) -> Option<String> {
    bytes.map(|bytes| Digest::of(bytes).to_string())
}

/// Converts `data` to the form in which the YAML editor takes new values.
pub(super) fn to_value(data: &impl Serialize) -> Value {
    serde_json::to_value(data).expect("maps with text keys always serialize")
}

/// The working copy of a file.
#[derive(Debug)]
pub(super) struct EditedFile {
    /// The bytes on disk. `None` for a new file.
    pub saved: Option<Vec<u8>>,
    original: EditableText,
    /// The text at the last checkpoint. `None` if the file did not exist then.
    before: Option<String>,
    /// The text with all edits so far.
    pub text: String,
}

impl EditedFile {
    /// The edited text, with the original's byte order mark and line ends.
    pub fn to_save(&self) -> String {
        self.original.saved_as(&self.text)
    }
}

/// What an edit needs to know of a document.
#[derive(Debug, Clone)]
pub(super) struct DocumentInfo {
    pub file: SourceFile,
    pub priority: i64,
    /// Whether the document is always in the prompt by default. Adding `paths` would take it out.
    pub is_standing: bool,
}

pub(super) struct Editor<'a> {
    pub workspace: &'a Workspace<'a>,
    pub files: BTreeMap<SourceFile, EditedFile>,
    /// The documents that this editor has created, by id.
    pub created: HashMap<String, DocumentInfo>,
    /// The texts that were written into the `source` of a document, by the document's id.
    pub anchored: BTreeMap<String, String>,
    /// The edges that this editor has added.
    pub added: HashSet<Link>,
    /// The edges that this editor has removed.
    pub removed: HashSet<Link>,
    pub routing: Routing<'a>,
}

impl Workspace<'_> {
    pub(super) fn editor(&self) -> Editor<'_> {
        Editor {
            workspace: self,
            files: BTreeMap::new(),
            created: HashMap::new(),
            anchored: BTreeMap::new(),
            added: HashSet::new(),
            removed: HashSet::new(),
            routing: Routing::of(self),
        }
    }

    pub(super) fn read(&self, file: &SourceFile) -> Result<Option<Vec<u8>>> {
        let failed = |error| Diagnostic::io("read", &file.path, &error);
        if file.is_upstream
            && let Some(org) = &self.loaded.manifest.org
            && let Some((tree, _)) = self.loaded.mount(&org.id())
        {
            return Ok(disk::if_exists(tree.read(&file.path))
                .map_err(failed)?
                .map(|blob| blob.bytes));
        }
        Ok(Folder::open(self.place.root()).read_bytes(&file.path, &file.path)?)
    }
}

impl Editor<'_> {
    pub fn apply(&mut self, change: &Change) -> Result<()> {
        let outcome = match change {
            Change::NewDoc(text) => self.create(text),
            Change::UpdateDoc(text) => self.update(text),
            Change::Deprecate { doc_id, replaced_by_doc_id } => {
                self.retire(doc_id, replaced_by_doc_id.as_deref())
            }
            Change::AddEdge(edge) => self.add_link(&edge.link()?, edge.priority),
            Change::RetargetEdge { edge_id, source_value, target_doc_id } => {
                self.move_link(edge_id, source_value.as_deref(), target_doc_id.as_deref())
            }
            Change::RemoveEdge { edge_id } => self.remove_link(self.link(edge_id)?),
            Change::AddZone { layer_name, path_pattern, priority } => {
                self.edit_zone(layer_name, None, Some(path_pattern), *priority)
            }
            Change::RetargetZone { layer_name, path_pattern, new_path_pattern } => {
                self.edit_zone(layer_name, Some(path_pattern), Some(new_path_pattern), None)
            }
            Change::RemoveZone { layer_name, path_pattern } => {
                self.edit_zone(layer_name, path_pattern.as_deref(), None, None)
            }
            Change::RecordTemplate { record } => {
                self.draft(&SourceFile::own(template::LOCK_FILE))?.text =
                    format!("{:#}\n", to_value(record));
                Ok(())
            }
        };
        self.workspace.redact_error(outcome)
    }

    /// Adds a minimal manifest, unless the folder has one.
    pub fn add_manifest(&mut self) -> Result<()> {
        let manifest = self.draft(&SourceFile { path: MANIFEST.to_owned(), is_upstream: false })?;
        if manifest.saved.is_none() {
            "version: 1\nserve: true\n".clone_into(&mut manifest.text);
        }
        Ok(())
    }

    /// Returns the files that were edited since the last checkpoint and their diff, and starts a
    /// new checkpoint.
    pub fn checkpoint(&mut self) -> Result<(Vec<Base>, String)> {
        self.flush()?;
        let (mut bases, mut diff) = (Vec::new(), String::new());
        for (file, draft) in self
            .files
            .iter_mut()
            .filter(|(_, draft)| draft.before.as_deref().unwrap_or_default() != draft.text)
        {
            bases.push((file.clone(), hash(draft.saved.as_deref())));
            diff += &diff::unified(
                &file.path,
                draft.before.as_deref().map(str::as_bytes),
                Some(draft.text.as_bytes()),
            );
            draft.before = Some(draft.text.clone());
        }
        Ok((bases, diff))
    }

    /// The working copy of `file`, which is read on first use.
    pub fn draft(&mut self, file: &SourceFile) -> Result<&mut EditedFile> {
        if !self.files.contains_key(file) {
            let saved = self.workspace.read(file)?;
            let original = EditableText::decode(&file.path, saved.as_deref().unwrap_or_default())?;
            let text = original.text().to_owned();
            let before = saved.is_some().then(|| text.clone());
            self.files.insert(file.clone(), EditedFile { saved, original, before, text });
        }
        Ok(self.files.get_mut(file).expect("it was just put there"))
    }

    /// Parses the front matter of `file`, or the whole file if it is YAML.
    pub fn fields(&mut self, file: &SourceFile) -> Result<Value> {
        let text = &self.draft(file)?.text;
        let fields = TextFile {
            name: file.path.clone(),
            text: text[fields_of(file, text).unwrap_or(0..0)].to_owned(),
        };
        Ok(Yaml::parse(&fields)?.to_json())
    }

    /// Edits the value at `path` in the fields of `file`, and keeps the comments and the layout.
    pub fn edit(&mut self, file: &SourceFile, path: &[&str], edit: &Edit) -> Result<()> {
        let text = &mut self.draft(file)?.text;
        let range = fields_of(file, text);
        let is_json = name::stem(&file.path, &["json"]).is_some();
        let edited =
            if is_json { None } else { edit.apply(&text[range.clone().unwrap_or(0..0)], path) };
        let edited = edited.ok_or_else(|| {
            Diagnostic::new(
                Code::Refused,
                format!("`{}` cannot be edited in place here", path.join(".")),
            )
            .in_file(&file.path)
            .with_hint("make this change by hand")
        })?;
        match range {
            Some(range) => text.replace_range(range, &edited),
            None if edited.is_empty() => {}
            None => text.insert_str(0, &(front_matter::enclose(&edited) + "\n")),
        }
        Ok(())
    }

    /// Looks up a document that is in force, or that this editor has created.
    pub fn document_info(&self, id: &str) -> Result<DocumentInfo> {
        let existing = || {
            let document = &self.workspace.graph.node(id)?.document;
            let is_standing = document.delivery == Delivery::Always && !document.declares_delivery;
            Some(DocumentInfo {
                file: SourceFile::of(document),
                priority: document.routing.priority.unwrap_or(DEFAULT_PRIORITY),
                is_standing,
            })
        };
        self.created.get(id).cloned().or_else(existing).ok_or_else(|| {
            not_found(
                "document",
                id,
                "name one that is in force, or approve the proposal that adds it first",
            )
        })
    }
}

/// The range of `text` that holds its YAML fields. `None` for Markdown with no front matter.
fn fields_of(file: &SourceFile, text: &str) -> Option<std::ops::Range<usize>> {
    match front_matter::find(text) {
        _ if is_data(&file.path) => Some(0..text.len()),
        Block::Closed(inside, _) => Some(inside),
        _ => None,
    }
}
