//! Edits of documents: a new one, a new text, and retirement.

use serde_json::{Map, json};

use super::{
    change::{Text, check_id},
    editor::{Editor, File, Page},
    invalid, not_found, refused,
};
use crate::{
    base::{
        diagnostic::Result,
        disk::Folder,
        text::{
            TextFile,
            front_matter::{self, Block, trim_blank_lines},
            line_breaks, name,
            yaml::{self, Edit},
        },
    },
    engines::is_generated_name,
    layers::{
        load::{anchor, project::is_data},
        source::Ignored,
    },
    model::{Document, Item, file_stem, opencontext::Label},
    select::route::DEFAULT_PRIORITY,
};

impl Editor<'_> {
    /// The `source` of `text`, if that holds its content now. A section may have its heading on top.
    pub(super) fn live_anchor(&self, text: &Text) -> Option<String> {
        let (anchor, folder) = (text.anchor()?, Folder::open(self.learner.place.root()));
        // A file that git ignores can be no `source`.
        let file = name::resolve("", anchor::file_of(&anchor).0)?;
        if Ignored::in_place(folder.path()).contains(&file, false).unwrap_or(true) {
            return None;
        }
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

    /// The label that a copy of `text` must carry: that of its own front matter, and of the files
    /// that it was taken from.
    fn label_of(&self, text: &Text) -> Result<Label> {
        let content = text.content.clone().unwrap_or_default();
        let content = TextFile::decode(text.doc_id.clone(), content.into_bytes())?;
        let mut label = Label::of_file(&content, false)?;
        let paths = text.source_refs.iter().map(|reference| &reference.asset_path);
        for path in paths.chain(&text.source_path) {
            let file = File { path: self.learner.place.inside(path)?, is_upstream: false };
            // A source that is gone or is no text has no label to give.
            if let Ok(Some(bytes)) = self.learner.read(&file)
                && let Ok(source) = TextFile::decode(file.path, bytes)
            {
                label = label.stricter(&Label::of_file(&source, is_data(&source.name))?);
            }
        }
        Ok(label)
    }

    pub(super) fn create(&mut self, text: &Text) -> Result<()> {
        let id = &text.doc_id;
        check_id(id)?;
        // The loader passes over a file that is named as an artifact is, such as `agents.md`.
        let stem = file_stem(id);
        let mark = if is_generated_name(&format!("{stem}.md")) { "_" } else { "" };
        let file = File::own(&format!("library/{mark}{stem}.md"));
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
        let mut fields: Map<_, _> = fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.to_owned(), value))
            .collect();
        if anchor.is_none() {
            fields.extend(self.label_of(text)?.to_data());
        }
        let content = if anchor.is_some() { String::new() } else { format!("\n{content}\n") };
        self.draft(&file)?.text = front_matter::enclose(&yaml::to_string(&fields)) + &content;
        self.created.insert(
            id.clone(),
            Page { file, priority: text.priority.unwrap_or(DEFAULT_PRIORITY), is_standing: false },
        );
        Ok(())
    }

    pub(super) fn update(&mut self, text: &Text) -> Result<()> {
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
            let (own, both) =
                (document.label.to_data(), self.label_of(text)?.stricter(&document.label));
            for (key, value) in both.to_data() {
                if own.get(&key) != Some(&value) {
                    self.edit(&file, &[&key], &Edit::Set(value))?;
                }
            }
        }
        if let Some(title) =
            text.title.as_ref().filter(|title| document.title.as_ref() != Some(title))
        {
            self.edit(&file, &["title"], &Edit::Set(title.as_str().into()))?;
        }
        if let Some(kind) = text.kind.as_ref().filter(|kind| **kind != document.kind) {
            self.edit(&file, &["type"], &Edit::Set(kind.as_str().into()))?;
        }
        let ranked = document.routing.priority.unwrap_or(DEFAULT_PRIORITY);
        if let Some(priority) = text.priority.filter(|&priority| priority != ranked) {
            self.edit(&file, &["priority"], &Edit::Set(priority.into()))?;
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
        if document.governance.as_ref().is_some_and(|object| object.is_retired()) {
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
        let is_section = !is_whole && !names_lines(anchor);
        let heading = old.text.lines().next();
        let heading = heading.filter(|_| is_section && content.lines().next() != heading);
        let content =
            heading.map_or_else(|| content.to_owned(), |heading| format!("{heading}\n\n{content}"));
        text.replace_range(start..start + old.text.len(), &content);

        let (had, has) = (line_breaks(&old.text), line_breaks(&content));
        if !file.is_upstream {
            self.anchored.insert(document.id.clone(), content);
        }
        if !is_whole && !is_section {
            self.set_lines(file, path, old.first_line, has)?;
        }
        // Documents that name later lines of this file move with them.
        let learner = self.learner;
        for other in learner.documents.values().filter(|other| {
            had != has
                && other.origin.layer == document.origin.layer
                && other.body.origin.path == old.origin.path
                && other.body.first_line > old.first_line + had
                && other.anchor.as_deref().is_some_and(names_lines)
        }) {
            let (first, breaks) =
                (other.body.first_line + has - had, line_breaks(&other.body.text));
            self.set_lines(&learner.file_of(other), path, first, breaks)?;
        }
        Ok(())
    }

    fn set_lines(&mut self, file: &File, path: &str, first: usize, breaks: usize) -> Result<()> {
        let lines = format!("{path}:{first}-{}", first + breaks);
        self.edit(file, &["source"], &Edit::Set(lines.into()))
    }

    /// The file stays, so that nothing is lost.
    pub(super) fn retire(&mut self, id: &str, successor: Option<&str>) -> Result<()> {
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

pub(super) fn names_lines(source: &str) -> bool {
    source[anchor::file_of(source).0.len()..].starts_with(':')
}

/// The content of `text` as a document has it.
fn body(text: &Text) -> Result<Option<String>> {
    let Some(content) = &text.content else { return Ok(None) };
    let file = TextFile::decode(text.doc_id.clone(), content.clone().into_bytes())?;
    Ok(Some(trim_blank_lines(&file.text).to_owned()).filter(|content| !content.is_empty()))
}
