//! Turns changes into the new texts of files. It reads the disk, and never writes.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Learner,
    change::{Change, Text, check_id},
    invalid, not_found, refused, template,
};
use crate::{
    diagnostic::{Code, Diagnostic, Result},
    disk::{self, Folder, Found},
    emit::file_stem,
    load::{anchor, project::is_data},
    model::{Delivery, Document, Item, LayerKind},
    place::{LAYER, MANIFEST},
    route::{DEFAULT_PRIORITY, Link},
    text::{
        BOM, TextFile, diff,
        digest::Digest,
        front_matter::{self, Block, trim_blank_lines},
        line_breaks, name,
        yaml::{self, Edit, Yaml},
    },
};

/// A file of the place, or of its org's source.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
    /// Its text at the last checkpoint, and now.
    before: Option<String>,
    pub text: String,
}

impl Draft {
    /// The text with the byte order mark and the line ends that the file had.
    pub fn to_save(&self) -> String {
        let saved =
            self.saved.as_deref().and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default();
        let text = if saved.contains("\r\n") {
            self.text.replace('\n', "\r\n")
        } else {
            self.text.clone()
        };
        if saved.starts_with(BOM) { format!("{BOM}{text}") } else { text }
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
    created: HashMap<String, Page>,
    /// The targets of the new edges from each document, and every edge that is new or gone.
    pub needs: HashMap<String, Vec<String>>,
    pub added: HashSet<Link>,
    pub removed: HashSet<Link>,
    /// Entries that `routes.yaml` has yet to get. Thousands then cost one edit.
    pub entries: Vec<Value>,
}

impl Learner<'_> {
    pub(super) fn editor(&self) -> Editor<'_> {
        Editor {
            learner: self,
            files: BTreeMap::new(),
            created: HashMap::new(),
            needs: HashMap::new(),
            added: HashSet::new(),
            removed: HashSet::new(),
            entries: Vec::new(),
        }
    }

    pub(super) fn read(&self, file: &File) -> Result<Option<Vec<u8>>> {
        let failed = |error| Diagnostic::io("read", &file.path, &error);
        if let Some((tree, _)) = self.survey.mount(LayerKind::Org).filter(|_| file.is_upstream) {
            return Ok(disk::if_exists(tree.read(&file.path))
                .map_err(failed)?
                .map(|blob| blob.bytes));
        }
        match Folder::open(self.place.root()).read(&file.path).map_err(failed)? {
            Found::File(blob) => Ok(Some(blob.bytes)),
            Found::Missing => Ok(None),
            Found::Blocked { at, .. } => Err(Diagnostic::new(Code::BadLink, format!("`{at}` is a symbolic link or the wrong kind of file, and nothing is written through one")).in_file(at).with_hint("make this change by hand").into()),
        }
    }

    pub(super) fn file_of(&self, document: &Item<Document>) -> File {
        let kind = document.origin.layer.kind;
        let root = self.survey.mount(kind).map_or("", |(_, root)| root);
        File { path: name::join(root, &document.origin.path), is_upstream: kind != LayerKind::Repo }
    }
}

impl Editor<'_> {
    pub fn apply(&mut self, change: &Change) -> Result<()> {
        match change {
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
        }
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
            let before = saved
                .clone()
                .map(|bytes| TextFile::decode(file.path.clone(), bytes))
                .transpose()?
                .map(|file| file.text);
            self.files.insert(
                file.clone(),
                Draft { saved, text: before.clone().unwrap_or_default(), before },
            );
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
            None => text.insert_str(0, &format!("---\n{edited}---\n\n")),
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

    /// The `source` of `text`, if that holds its content now. A section may have its heading on top.
    pub fn live_anchor(&self, text: &Text) -> Option<String> {
        let (anchor, folder) = (text.anchor()?, Folder::open(self.learner.place.root()));
        let (live, content) = (
            anchor::text_of(&folder, &anchor).ok()?,
            text.content.as_deref()?.replace("\r\n", "\n"),
        );
        let content = match front_matter::find(&content) {
            Block::Closed(_, end) => &content[end..],
            _ => &content,
        };
        let below_heading =
            live.split_once('\n').filter(|_| anchor.contains('#')).map(|(_, rest)| rest.trim());
        (live.trim() == content.trim() || below_heading == Some(content.trim())).then_some(anchor)
    }

    fn create(&mut self, text: &Text) -> Result<()> {
        let id = &text.doc_id;
        check_id(id)?;
        let file = File::own(&format!("library/{}.md", file_stem(id)));
        if self.learner.documents.contains_key(id.as_str())
            || self.created.contains_key(id)
            || self.draft(&file)?.saved.is_some()
        {
            return Err(refused(
                format!("the id `{id}`, or its file, is taken"),
                "update that document, or choose another id",
            ));
        }
        let (content, anchor) = (
            body(text)?.ok_or_else(|| invalid(format!("`{id}` has no content"), "give it some"))?,
            self.live_anchor(text),
        );
        let fields = [
            ("id", json!(id)),
            ("title", json!(text.title)),
            ("type", json!(text.kind)),
            ("tags", json!(Some(&text.tags).filter(|tags| !tags.is_empty()))),
            ("priority", json!(text.priority.filter(|&priority| priority != DEFAULT_PRIORITY))),
            ("source", json!(anchor)),
        ];
        let fields: Map<_, _> = fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.to_owned(), value))
            .collect();
        let content = if anchor.is_some() { String::new() } else { format!("\n{content}\n") };
        self.draft(&file)?.text = format!("---\n{}---\n{content}", yaml::to_string(&fields));
        self.created.insert(
            id.clone(),
            Page { file, priority: text.priority.unwrap_or(DEFAULT_PRIORITY), is_standing: false },
        );
        Ok(())
    }

    fn update(&mut self, text: &Text) -> Result<()> {
        let (learner, id) = (self.learner, text.doc_id.as_str());
        let in_force = learner.graph.node(id).map(|node| &*node.document);
        let document = in_force
            .or(learner.documents.get(id).copied())
            .ok_or_else(|| not_found("document", id, "add it as a new one"))?;
        let file = learner.file_of(document);
        let anchor = self.live_anchor(text).filter(|_| !file.is_upstream);
        if let Some(anchor) =
            anchor.clone().filter(|anchor| document.anchor.as_ref() != Some(anchor))
        {
            if document.anchor.is_none() {
                self.rewrite(&file, document, "")?;
            }
            self.edit(&file, &["source"], &Edit::Set(anchor.into()))?;
        } else if let Some(content) =
            body(text)?.filter(|content| anchor.is_none() && *content != document.body.text)
        {
            self.rewrite(&file, document, &content)?;
        }
        if let Some(title) =
            text.title.as_ref().filter(|title| document.title.as_ref() != Some(title))
        {
            self.edit(&file, &["title"], &Edit::Set(title.as_str().into()))?;
        }
        let tags: Vec<_> = text
            .tags
            .iter()
            .filter(|tag| !document.tags.contains(tag))
            .map(|tag| json!(tag))
            .collect();
        if !tags.is_empty() {
            self.edit(&file, &["tags"], &Edit::Push(tags))?;
        }
        // An update brings a retired document back. A draft still needs its own approval.
        if document
            .governed("status")
            .is_some_and(|status| status == "retired" || status == "deprecated")
        {
            self.edit(&file, &["status"], &Edit::Remove)?;
            self.edit(&file, &["superseded_by"], &Edit::Remove)?;
        }
        Ok(())
    }

    /// Replaces the text of `document` where it lies: in its own `file`, or in its `source`.
    fn rewrite(&mut self, file: &File, document: &Item<Document>, content: &str) -> Result<()> {
        let old = &document.body;
        let holder = if document.anchor.is_some() {
            File { path: old.origin.path.to_string(), ..*file }
        } else {
            file.clone()
        };
        let text = &mut self.draft(&holder)?.text;
        let start = match document.anchor {
            Some(_) => {
                Some(text.split_inclusive('\n').take(old.first_line - 1).map(str::len).sum())
                    .filter(|&start: &usize| text[start..].starts_with(&old.text))
            }
            None => text.rfind(&old.text),
        };
        let start = start.filter(|_| document.is_verbatim && !old.text.is_empty());
        let start = start.ok_or_else(|| {
            refused(
                format!("the text of `{}` is not the body of `{}`", document.id, holder.path),
                "make this change by hand",
            )
        })?;
        let Some(anchor) = &document.anchor else {
            text.replace_range(start..start + old.text.len(), content);
            // With no front matter before it, a text that starts with some would be taken for ours.
            if start == 0 && !matches!(front_matter::find(text), Block::Absent) {
                text.insert_str(0, "---\n---\n\n");
            }
            return Ok(());
        };
        // A section keeps the heading by which it is found.
        let (path, is_whole) = anchor::file_of(anchor);
        let is_section = anchor[path.len()..].starts_with('#');
        let heading =
            old.text.lines().next().filter(|heading| is_section && !content.starts_with(heading));
        text.replace_range(
            start..start + old.text.len(),
            &heading
                .map_or_else(|| content.to_owned(), |heading| format!("{heading}\n\n{content}")),
        );
        if !is_whole && !is_section {
            let lines =
                format!("{path}:{}-{}", old.first_line, old.first_line + line_breaks(content));
            self.edit(file, &["source"], &Edit::Set(lines.into()))?;
        }
        Ok(())
    }

    /// The file stays, so that nothing is lost.
    fn retire(&mut self, id: &str, successor: Option<&str>) -> Result<()> {
        let file = self.page(id)?.file;
        let is_decision =
            self.learner.graph.node(id).is_some_and(|node| node.document.kind == "decision");
        self.edit(
            &file,
            &["status"],
            &Edit::Set(if is_decision { "deprecated" } else { "retired" }.into()),
        )?;
        match successor {
            Some(successor) if successor == id => {
                Err(invalid("a document cannot replace itself", "name another, or none"))
            }
            Some(successor) => self
                .page(successor)
                .and_then(|_| self.edit(&file, &["superseded_by"], &Edit::Set(successor.into()))),
            None => Ok(()),
        }
    }
}

/// The content of `text` as a document has it.
fn body(text: &Text) -> Result<Option<String>> {
    let Some(content) = &text.content else { return Ok(None) };
    let file = TextFile::decode(text.doc_id.clone(), content.clone().into_bytes())?;
    Ok(Some(trim_blank_lines(&file.text).to_owned()).filter(|content| !content.is_empty()))
}

/// Where `text` has its fields. `None` for Markdown with no front matter.
fn fields_of(file: &File, text: &str) -> Option<std::ops::Range<usize>> {
    match front_matter::find(text) {
        _ if is_data(&file.path) => Some(0..text.len()),
        Block::Closed(inside, _) => Some(inside),
        _ => None,
    }
}
