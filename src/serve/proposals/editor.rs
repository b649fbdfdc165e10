//! Turns changes into the new texts of files. It reads the disk, and never writes.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Learner, change::Change, not_found, routing::Routing, template};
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
pub(crate) struct File {
    pub path: String,
    /// Whether it is in the org's source, which is never written to.
    pub is_upstream: bool,
}

impl File {
    /// The file at `path` in the repo layer.
    pub(super) fn own(path: &str) -> Self {
        Self { path: name::join(LAYER, path), is_upstream: false }
    }
}

/// A file, with its hash or `None` if it does not exist.
pub(super) type Base = (File, Option<String>);

pub(super) fn hash(bytes: Option<&[u8]>) -> Option<String> {
    bytes.map(|bytes| Digest::of(bytes).to_string())
}

#[derive(Debug)]
pub(super) struct Draft {
    /// What the disk has.
    pub saved: Option<Vec<u8>>,
    original: EditableText,
    /// Its text at the last checkpoint, and now.
    before: Option<String>,
    pub text: String,
}

impl Draft {
    /// The text with the byte order mark that the file had, and each line with the end that it had.
    pub fn to_save(&self) -> String {
        self.original.saved_as(&self.text)
    }
}

/// What an edit needs to know of a document.
#[derive(Debug, Clone)]
pub(super) struct Page {
    pub file: File,
    pub priority: i64,
    /// Whether it stands in the prompt by default, which `paths` would end.
    pub is_standing: bool,
}

pub(super) struct Editor<'a> {
    pub learner: &'a Learner<'a>,
    pub files: BTreeMap<File, Draft>,
    pub created: HashMap<String, Page>,
    /// The texts that were written into the `source` of a document, by its id.
    pub anchored: BTreeMap<String, String>,
    /// The edges that are new, and those that are gone.
    pub added: HashSet<Link>,
    pub removed: HashSet<Link>,
    pub routing: Routing<'a>,
}

impl Learner<'_> {
    pub(super) fn editor(&self) -> Editor<'_> {
        Editor {
            learner: self,
            files: BTreeMap::new(),
            created: HashMap::new(),
            anchored: BTreeMap::new(),
            added: HashSet::new(),
            removed: HashSet::new(),
            routing: Routing::of(self),
        }
    }

    pub(super) fn read(&self, file: &File) -> Result<Option<Vec<u8>>> {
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

    pub(super) fn file_of(&self, document: &Item<Document>) -> File {
        let layer = &document.origin.layer.id;
        let root = self.loaded.mount(layer).map_or("", |(_, root)| root);
        File { path: name::join(root, &document.origin.path), is_upstream: !layer.is_repo() }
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
                self.draft(&File::own(template::RECORD))?.text = format!("{:#}\n", json!(record));
                Ok(())
            }
        };
        self.learner.screened(outcome)
    }

    /// Makes a place of a folder that is none yet.
    pub fn add_manifest(&mut self) -> Result<()> {
        let manifest = self.draft(&File { path: MANIFEST.to_owned(), is_upstream: false })?;
        if manifest.saved.is_none() {
            "version: 1\nserve: true\n".clone_into(&mut manifest.text);
        }
        Ok(())
    }

    /// The bases and the diff of what has changed since the last checkpoint.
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

    pub fn draft(&mut self, file: &File) -> Result<&mut Draft> {
        if !self.files.contains_key(file) {
            let saved = self.learner.read(file)?;
            let original = EditableText::decode(&file.path, saved.as_deref().unwrap_or_default())?;
            let text = original.text().to_owned();
            let before = saved.is_some().then(|| text.clone());
            self.files.insert(file.clone(), Draft { saved, original, before, text });
        }
        Ok(self.files.get_mut(file).expect("it was just put there"))
    }

    /// The front matter of a file, or all of one that is YAML.
    pub fn fields(&mut self, file: &File) -> Result<Value> {
        let text = &self.draft(file)?.text;
        let fields = TextFile {
            name: file.path.clone(),
            text: text[fields_of(file, text).unwrap_or(0..0)].to_owned(),
        };
        Ok(Yaml::parse(&fields)?.to_json())
    }

    pub fn edit(&mut self, file: &File, path: &[&str], edit: &Edit) -> Result<()> {
        let text = &mut self.draft(file)?.text;
        let range = fields_of(file, text);
        let edited = edit
            .apply(&text[range.clone().unwrap_or(0..0)], path)
            .filter(|_| name::stem(&file.path, &["json"]).is_none());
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

    /// A document that is in force, or that this editor has created.
    pub fn page(&self, id: &str) -> Result<Page> {
        let existing = || {
            let document = &self.learner.graph.node(id)?.document;
            let is_standing = document.delivery == Delivery::Always && !document.declares_delivery;
            Some(Page {
                file: self.learner.file_of(document),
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

/// Where `text` has its fields. `None` for Markdown with no front matter.
fn fields_of(file: &File, text: &str) -> Option<std::ops::Range<usize>> {
    match front_matter::find(text) {
        _ if is_data(&file.path) => Some(0..text.len()),
        Block::Closed(inside, _) => Some(inside),
        _ => None,
    }
}
