//! Chooses each candidate's file name in the layer, and renders its text.

use std::{
    borrow::Borrow,
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use serde_json::Value;

use super::{Candidate, Existing, ImportPlan, Purpose, appended::joined, skill::SKILL_FILE};
use crate::{
    base::{
        diagnostic::quoted,
        disk::{Blob, Found},
        text::{
            as_text,
            front_matter::{self, Block},
            name,
            yaml::{self, lenient},
        },
    },
    engines::{
        self, Target,
        read::{ItemKind, Keys},
    },
    layers::load::document_keys,
    model::{Delivery, Item, Items, paths::LAYER, segment},
};

const PERMISSIONS: &str = "permissions.yaml";
/// The only source that an import appends to. Every other source that it writes is new.
pub(crate) const NOTES: &str = "notes.md";

impl ImportPlan<'_> {
    /// Chooses the file name of every source. A file that the layer already has is never replaced.
    pub(super) fn name_sources(&mut self, existing: Option<&Existing<'_>>) {
        let mut taken = HashSet::from([NOTES.to_owned()]);
        for index in 0..self.candidates.len() {
            let is_blank = self.candidates[index].item.kind == ItemKind::Document
                && self.candidates[index].item.body.is_empty();
            match (self.candidates[index].purpose, self.candidates[index].item.kind) {
                _ if is_blank => {}
                (Purpose::Notes, _) => self.add_to_notes(index),
                (_, ItemKind::Rule) => PERMISSIONS.clone_into(&mut self.candidates[index].source),
                _ => self.choose_name(index, &mut taken),
            }
        }
        self.rebase_documents();

        let saved =
            ["permissions.yaml", "permissions.yml"].into_iter().find_map(|file| self.saved(file));
        let has_same_rules =
            permissions(&self.candidates, &self.targets).map(|(_, blob)| blob.bytes) == saved;
        let items = existing.map(|existing| &existing.composition.items);
        for candidate in &mut self.candidates {
            match candidate.item.kind {
                ItemKind::Rule => candidate.is_present = has_same_rules,
                ItemKind::Document if candidate.purpose != Purpose::Notes => {
                    if let Some(source) = items.and_then(|items| same_document(items, candidate)) {
                        (candidate.source, candidate.is_present) = (source, true);
                    }
                }
                _ => {}
            }
        }
        self.leave(|candidate| match candidate.item.kind {
            _ if candidate.is_present => None,
            ItemKind::Rule => saved
                .is_some()
                .then(|| format!("`{LAYER}/{PERMISSIONS}` exists: add the rule there")),
            ItemKind::Document
                if candidate.purpose == Purpose::Notes
                    && candidate.source.is_empty()
                    && !candidate.item.body.is_empty() =>
            {
                Some(format!("`{LAYER}/{NOTES}` is not a plain text file"))
            }
            _ => namesake(items?, candidate)
                .map(|path| format!("`{LAYER}/{path}` has the same name but different content")),
        });
    }

    /// The bytes of a file in the layer, or `None` if the path is free. A folder, a link or an
    /// unreadable file counts as an empty file.
    fn saved(&self, source: &str) -> Option<Vec<u8>> {
        match self.walker.folder.read(&name::join(LAYER, source)) {
            Ok(Found::Missing) => None,
            Ok(Found::File(blob)) => Some(blob.bytes),
            _ => Some(Vec::new()),
        }
    }

    fn add_to_notes(&mut self, index: usize) {
        let notes = match self.walker.folder.read(&name::join(LAYER, NOTES)) {
            Ok(Found::Missing) => Some(String::new()),
            Ok(Found::File(blob)) => as_text(&blob.bytes).map(str::to_owned),
            _ => None,
        };
        let Some(notes) = notes else { return };
        let candidate = &mut self.candidates[index];
        let added = joined(&notes, &candidate.item.body);
        candidate.is_present = added.trim_end() == notes.trim_end();
        (candidate.source, candidate.item.body) = (NOTES.to_owned(), added);
        // Existing notes keep their own front matter. New notes must not appear to start with any.
        candidate.raw = (!notes.is_empty()).then(String::new);
    }

    fn choose_name(&mut self, index: usize, taken: &mut HashSet<String>) {
        let candidate = &self.candidates[index];
        let engine =
            candidate.targets.iter().flatten().next().unwrap_or(&candidate.first().owner).name;
        let (folder, stem, ending) = match candidate.item.kind {
            ItemKind::Skill => ("skills", name::leaf(&candidate.first().node.path).to_owned(), ""),
            ItemKind::Command => ("commands", candidate.item.name.clone(), ".md"),
            ItemKind::Subagent => ("subagents", candidate.item.name.clone(), ".yaml"),
            ItemKind::Server => ("mcp", candidate.item.name.clone(), ".yaml"),
            ItemKind::Hook => ("hooks", candidate.item.name.clone(), ".yaml"),
            ItemKind::Document | ItemKind::Rule => {
                ("", candidate.item.name.replace('/', "-"), ".md")
            }
        };
        // A name that is not a valid file name goes into the `name` key, where the loader rejects
        // it.
        let is_portable = stem.split('/').all(|part| name::check_visible(part).is_ok())
            && (folder == "commands" || !stem.contains('/'));
        let stem = if is_portable { stem } else { segment(&stem, &stem) };
        let by_engine = (candidate.item.kind != ItemKind::Hook).then(|| format!(".{engine}"));
        let suffixes = [String::new()]
            .into_iter()
            .chain(by_engine)
            .chain((2..usize::MAX).map(|number| format!("-{number}")));

        for suffix in suffixes {
            let source = name::join(folder, &format!("{stem}{suffix}{ending}"));
            if engines::is_generated_name(&source)
                || !taken.insert(name::folded(&source).into_owned())
            {
                continue;
            }
            let is_free = self.saved(&source).is_none();
            self.candidates[index].source = source;
            let candidate = &self.candidates[index];
            let is_present = !is_free
                && files(candidate)
                    .into_iter()
                    .all(|(path, blob)| self.saved(&path) == Some(blob.bytes));
            if is_free || is_present {
                self.candidates[index].is_present = is_present;
                return;
            }
        }
    }
}

/// Looks for an existing document with the same text and delivery that reaches all readers of
/// `candidate`. Returns its name, or an empty string if it is not in the repo layer.
fn same_document(items: &Items, candidate: &Candidate) -> Option<String> {
    let paths =
        candidate.item.fields.get("paths").cloned().unwrap_or_else(|| Value::Array(Vec::new()));
    let same = items.documents.iter().find(|document| {
        document.body.text == candidate.item.body
            && (document.delivery == Delivery::Always) == candidate.is_always_loaded()
            && paths == Value::from(document.paths.clone())
            && candidate.readers.iter().all(|reader| document.targeting.includes(reader.name))
    })?;
    Some(if same.origin.layer.id.is_repo() { same.name.clone() } else { String::new() })
}

/// The path of the repo layer's item that has the same kind and name as `candidate`.
fn namesake(items: &Items, candidate: &Candidate) -> Option<String> {
    fn among<T>(items: &[Arc<Item<T>>], name: &str) -> Option<String> {
        let is_it = |item: &&Arc<Item<T>>| {
            item.origin.layer.id.is_repo() && name::folded(&item.name) == name::folded(name)
        };
        Some(items.iter().find(is_it)?.origin.path.to_string())
    }
    let name = &candidate.item.name;
    match candidate.item.kind {
        ItemKind::Skill => among(&items.skills, name),
        ItemKind::Command => among(&items.commands, name),
        ItemKind::Subagent => among(&items.subagents, name),
        ItemKind::Server => among(&items.servers, name),
        ItemKind::Document | ItemKind::Hook | ItemKind::Rule => None,
    }
}

fn text_file(text: String) -> Blob {
    Blob { bytes: text.into_bytes(), executable: Some(false) }
}

fn names(targets: impl IntoIterator<Item = impl Borrow<Target>>) -> Value {
    targets.into_iter().map(|target| target.borrow().name).collect()
}

pub(super) fn manifest(targets: &[Target]) -> Blob {
    let names: Vec<_> = targets.iter().map(|target| target.name).collect();
    text_file(format!("version: 1\ntargets: [{}]\n", names.join(", ")))
}

/// The files for one candidate, by their paths in the layer. Permission rules have none here, since
/// [`permissions`] renders one file for all of them.
pub(super) fn files(candidate: &Candidate) -> Vec<(String, Blob)> {
    let body = &candidate.item.body;
    let stem = name::leaf(&candidate.source);
    let stem = name::stem(stem, &["yaml"]).unwrap_or(stem);
    let mut keys = Keys::new();
    if matches!(candidate.item.kind, ItemKind::Skill | ItemKind::Subagent | ItemKind::Server)
        && stem != candidate.item.name
    {
        keys.insert("name".to_owned(), candidate.item.name.as_str().into());
    }
    keys.extend(candidate.item.fields.clone());
    keys.extend(candidate.targets.as_ref().map(|targets| ("targets".to_owned(), names(targets))));
    let has_blocks =
        candidate.item.kind != ItemKind::Document || candidate.item.fields.contains_key("paths");
    if has_blocks {
        let blocks = candidate.blocks.iter();
        keys.extend(blocks.map(|(owner, block)| (owner.name.to_owned(), block.clone().into())));
    }
    keys.extend(
        (candidate.item.kind == ItemKind::Subagent)
            .then(|| ("prompt".to_owned(), body.as_str().into())),
    );

    let text = match candidate.item.kind {
        ItemKind::Rule => return Vec::new(),
        ItemKind::Subagent | ItemKind::Server | ItemKind::Hook => {
            comments(candidate) + &yaml::to_source(&keys)
        }
        ItemKind::Document if candidate.purpose == Purpose::Notes && candidate.raw.is_some() => {
            format!("{body}\n")
        }
        ItemKind::Document if !has_blocks => {
            page(&(unused_front_matter(candidate) + &yaml::to_source(&keys)), body)
        }
        ItemKind::Document | ItemKind::Command => {
            page(&(comments(candidate) + &yaml::to_source(&keys)), body)
        }
        ItemKind::Skill => {
            let written = candidate
                .raw
                .as_ref()
                .map(|raw| lenient::split(&page(raw, "")).0.keys)
                .unwrap_or_default();
            let is_kept = written.iter().all(|(key, value)| keys.get(key) == Some(value));
            let raw = if is_kept { candidate.raw.clone() } else { None };
            keys.retain(|key, _| raw.is_none() || !written.contains_key(key));
            let text =
                page(&(raw.unwrap_or_else(|| comments(candidate)) + &yaml::to_source(&keys)), body);
            let files =
                candidate.assets.iter().cloned().chain([(SKILL_FILE.to_owned(), text_file(text))]);
            return files
                .map(|(path, blob)| (name::join(&candidate.source, &path), blob))
                .collect();
        }
    };
    vec![(candidate.source.clone(), text_file(text))]
}

fn comments(candidate: &Candidate) -> String {
    candidate.comments.iter().flat_map(|comment| [comment, "\n"]).collect()
}

fn page(head: &str, body: &str) -> String {
    if head.is_empty() && matches!(front_matter::find(body), Block::Absent) {
        return format!("{body}\n");
    }
    format!("{}\n{body}\n", front_matter::enclose(head))
}

/// The engine-specific keys of a document without `paths`. No engine gets such a document as a file
/// of its own, so no artifact carries these keys.
fn unused_keys(candidate: &Candidate) -> Keys {
    if candidate.item.kind != ItemKind::Document || candidate.item.fields.contains_key("paths") {
        return Keys::new();
    }
    candidate.blocks.iter().flat_map(|(_, block)| block.clone()).collect()
}

/// The [`unused_keys`] as front matter. A key that a build would interpret is commented out.
fn unused_front_matter(candidate: &Candidate) -> String {
    let (ours, theirs): (Keys, Keys) = unused_keys(candidate)
        .into_iter()
        .partition(|(key, _)| document_keys().any(|known| known.eq_ignore_ascii_case(key)));
    if ours.is_empty()
        && let Some(raw) = &candidate.raw
    {
        return raw.clone();
    }
    let silenced: String =
        yaml::to_source(&ours).lines().flat_map(|line| ["# ", line, "\n"]).collect();
    comments(candidate) + &silenced + &yaml::to_source(&theirs)
}

/// The path of the original and the front matter keys that no artifact will carry, if there are
/// any.
pub(super) fn uncarried(candidate: &Candidate) -> Option<(&str, String)> {
    let mut keys = unused_keys(candidate);
    if candidate.is_always_loaded() && candidate.item.fields.contains_key("summary") {
        keys.insert("description".to_owned(), Value::Null);
    }
    (candidate.is_written() && !keys.is_empty())
        .then(|| (candidate.first().node.path.as_str(), quoted(keys.keys())))
}

/// Renders `permissions.yaml`. Each rule goes only to the engines that had it, so that no engine is
/// allowed more than before.
pub(super) fn permissions(candidates: &[Candidate], targets: &[Target]) -> Option<(String, Blob)> {
    let rules: Vec<_> = candidates
        .iter()
        .filter(|candidate| candidate.item.kind == ItemKind::Rule && candidate.is_written())
        .collect();
    if rules.is_empty() {
        return None;
    }
    let engines: BTreeSet<_> = rules.iter().flat_map(|rule| &rule.readers).copied().collect();
    let mut root = Value::Object(Keys::new());
    if !targets.iter().all(|target| engines.contains(target)) {
        root["targets"] = names(&engines);
    }
    for (rule, (verdict, tool)) in
        rules.iter().flat_map(|rule| rule.item.fields.iter().map(move |field| (rule, field)))
    {
        let add = |list: &mut Value| match list {
            Value::Array(tools) => tools.push(tool.clone()),
            _ => *list = Value::Array(vec![tool.clone()]),
        };
        if rule.readers == engines {
            add(&mut root[verdict]);
        } else {
            rule.readers.iter().for_each(|reader| add(&mut root[reader.name][verdict]));
        }
    }
    let keys = root.as_object()?;
    Some((PERMISSIONS.to_owned(), text_file(yaml::to_source(keys))))
}
