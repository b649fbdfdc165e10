//! Edits of documents: a new one, a new text, and retirement.

use serde::Serialize;
use serde_json::Value;

use super::{
    change::{DocumentText, check_id},
    editor::{DocumentInfo, Editor, SourceFile, to_value},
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

/// The front matter of a new document.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct FrontMatter<'a> {
    id: &'a str,
    title: Option<&'a str>,
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [String],
    priority: Option<i64>,
    source: Option<&'a str>,
}

impl Editor<'_> {
    /// The `source` that `text` names, if that source holds the same content right now. The
    /// document can then read it live, and needs no copy. For a section, the content may leave out
    /// the heading.
    pub(super) fn live_anchor(&self, text: &DocumentText) -> Option<String> {
        let (anchor, folder) = (text.anchor()?, Folder::open(self.workspace.place.root()));
        // A file that git ignores cannot be a `source`.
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
        let below_heading = match live.split_once('\n') {
            Some((_, rest)) if anchor.contains('#') => Some(rest.trim()),
            _ => None,
        };
        (live.trim() == content.trim() || below_heading == Some(content.trim())).then_some(anchor)
    }

    /// The access label for a copy of `text`: the strictest among its own front matter and the
    /// files that it was taken from.
    fn label_of(&self, text: &DocumentText) -> Result<Label> {
        let content = text.content.clone().unwrap_or_default();
        let content = TextFile::decode(text.doc_id.clone(), content.into_bytes())?;
        let mut label = Label::of_file(&content, false)?;
        let paths = text.source_refs.iter().map(|reference| &reference.asset_path);
        for path in paths.chain(&text.source_path) {
            let file = SourceFile { path: self.workspace.place.inside(path)?, is_upstream: false };
            // A source that is missing or binary has no label.
            if let Ok(Some(bytes)) = self.workspace.read(&file)
                && let Ok(source) = TextFile::decode(file.path, bytes)
            {
                label = label.stricter(&Label::of_file(&source, is_data(&source.name))?);
            }
        }
        Ok(label)
    }

    pub(super) fn create(&mut self, text: &DocumentText) -> Result<()> {
        let id = &text.doc_id;
        check_id(id)?;
        // The loader skips a file that has the name of an artifact, such as `agents.md`, so such a
        // name gets the prefix `_`.
        let stem = file_stem(id);
        let mark = if is_generated_name(&format!("{stem}.md")) { "_" } else { "" };
        let file = SourceFile::own(&format!("library/{mark}{stem}.md"));
        if self.workspace.documents.contains_key(id.as_str())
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
        let front_matter = FrontMatter {
            id,
            title: text.title.as_deref(),
            kind: text.kind.as_deref(),
            tags: &text.tags,
            priority: text.priority.filter(|&priority| priority != DEFAULT_PRIORITY),
            source: anchor.as_deref(),
        };
        let Value::Object(mut fields) = to_value(&front_matter) else {
            unreachable!("a struct serializes as a map");
        };
        if anchor.is_none() {
            fields.extend(self.label_of(text)?.to_data());
        }
        let content = if anchor.is_some() { String::new() } else { format!("\n{content}\n") };
        self.draft(&file)?.text = front_matter::enclose(&yaml::to_string(&fields)) + &content;
        self.created.insert(
            id.clone(),
            DocumentInfo {
                file,
                priority: text.priority.unwrap_or(DEFAULT_PRIORITY),
                is_standing: false,
            },
        );
        Ok(())
    }

    pub(super) fn update(&mut self, text: &DocumentText) -> Result<()> {
        let (workspace, id) = (self.workspace, text.doc_id.as_str());
        let in_force = workspace.graph.node(id).map(|node| &*node.document);
        let document = in_force
            .or(workspace.documents.get(id).copied())
            .ok_or_else(|| not_found("document", id, "add it as a new one"))?;
        let file = SourceFile::of(document);
        let anchor = if file.is_upstream { None } else { self.live_anchor(text) };
        if let Some(anchor) =
            anchor.clone().filter(|anchor| document.anchor.as_ref() != Some(anchor))
        {
            if document.anchor.is_none() {
                self.rewrite(&file, document, "")?;
            }
            self.edit(&file, &["source"], &Edit::Set(anchor.into()))?;
        } else if let Some(content) = body(text)?
            && anchor.is_none()
            && content != document.body.text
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
            .map(|tag| Value::from(tag.as_str()))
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

    /// Replaces the text of `document`, in its own `file` or in the file that its `source` names.
    fn rewrite(
        &mut self,
        file: &SourceFile,
        document: &Item<Document>,
        content: &str,
    ) -> Result<()> {
        let old = &document.body;
        let holder = if document.anchor.is_some() {
            SourceFile { path: old.origin.path.to_string(), ..*file }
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
        let is_editable = document.is_verbatim && !old.text.is_empty();
        let (Some(start), true) = (start, is_editable) else {
            return Err(refused(
                format!("the text of `{}` is not the body of `{}`", document.id, holder.path),
                &format!("make this change by hand, in `{}`", holder.path),
            ));
        };
        let Some(anchor) = &document.anchor else {
            text.replace_range(start..start + old.text.len(), content);
            // If the file has no front matter and the new text starts with some, it would be read
            // as the document's own. An empty block in front prevents that.
            if start == 0 && !matches!(front_matter::find(text), Block::Absent) {
                text.insert_str(0, "---\n---\n\n");
            }
            return Ok(());
        };
        // A section must keep its heading, because `source` finds it by that.
        let (path, is_whole) = anchor::file_of(anchor);
        let is_section = !is_whole && !names_lines(anchor);
        let content = match old.text.lines().next() {
            Some(heading) if is_section && content.lines().next() != Some(heading) => {
                format!("{heading}\n\n{content}")
            }
            _ => content.to_owned(),
        };
        text.replace_range(start..start + old.text.len(), &content);

        let (had, has) = (line_breaks(&old.text), line_breaks(&content));
        if !file.is_upstream {
            self.anchored.insert(document.id.clone(), content);
        }
        if !is_whole && !is_section {
            self.set_lines(file, path, old.first_line, has)?;
        }
        // If the number of lines has changed, shift the ranges of the documents whose `source` lies
        // further down in this file.
        let workspace = self.workspace;
        for other in workspace.documents.values().filter(|other| {
            had != has
                && other.origin.layer == document.origin.layer
                && other.body.origin.path == old.origin.path
                && other.body.first_line > old.first_line + had
                && other.anchor.as_deref().is_some_and(names_lines)
        }) {
            let (first, breaks) =
                (other.body.first_line + has - had, line_breaks(&other.body.text));
            self.set_lines(&SourceFile::of(other), path, first, breaks)?;
        }
        Ok(())
    }

    fn set_lines(
        &mut self,
        file: &SourceFile,
        path: &str,
        first: usize,
        breaks: usize,
    ) -> Result<()> {
        let lines = format!("{path}:{first}-{}", first + breaks);
        self.edit(file, &["source"], &Edit::Set(lines.into()))
    }

    /// Marks a document as retired in its front matter. The file stays, so that nothing is lost.
    pub(super) fn retire(&mut self, id: &str, successor: Option<&str>) -> Result<()> {
        let file = self.document_info(id)?.file;
        let is_decision =
            self.workspace.graph.node(id).is_some_and(|node| node.document.kind == "decision");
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
                .document_info(successor)
                .and_then(|_| self.edit(&file, &["superseded_by"], &Edit::Set(successor.into()))),
            None => Ok(()),
        }
    }
}

/// Whether `source` names a range of lines, as `docs/a.md:10-20` does.
pub(super) fn names_lines(source: &str) -> bool {
    source[anchor::file_of(source).0.len()..].starts_with(':')
}

/// The content of `text`, normalised as the loader does it. `None` if it is absent or blank.
fn body(text: &DocumentText) -> Result<Option<String>> {
    let Some(content) = &text.content else { return Ok(None) };
    let file = TextFile::decode(text.doc_id.clone(), content.clone().into_bytes())?;
    Ok(Some(trim_blank_lines(&file.text).to_owned()).filter(|content| !content.is_empty()))
}
