//! Chooses each candidate's file name in the layer, and renders its text.

use std::{
    borrow::Borrow,
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use serde_json::Value;

use super::{Candidate, ImportPlan, Purpose, skill::SKILL_FILE};
use crate::{
    base::{
        diagnostic::quoted,
        disk::{Blob, Found},
        text::{
            EditableText, as_text,
            front_matter::{self, Block},
            name,
            yaml::{self, Edit, lenient},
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

impl ImportPlan<'_> {
    /// Chooses the file name of every source. A file that the layer already has is never replaced.
    pub(super) fn name_sources(&mut self) {
        let mut taken = HashSet::from(["notes.md".to_owned()]);
        for index in 0..self.candidates.len() {
            let is_blank = self.candidates[index].item.kind == ItemKind::Document
                && self.candidates[index].item.body.is_empty();
            match self.candidates[index].item.kind {
                _ if is_blank => {}
                ItemKind::Rule => {
                    self.permissions_file().clone_into(&mut self.candidates[index].source);
                }
                _ => self.choose_name(index, &mut taken),
            }
        }
        self.rebase_documents();

        let items = self.existing.map(|existing| &existing.composition.items);
        for candidate in self.candidates.iter_mut().filter(|it| it.item.kind == ItemKind::Document)
        {
            if let Some(source) = items.and_then(|items| same_document(items, candidate)) {
                (candidate.source, candidate.is_present) = (source, true);
            }
        }
        let (file, can_add_rules) = (self.permissions_file(), self.permissions().is_some());
        self.leave(|candidate| match candidate.item.kind {
            _ if candidate.is_present => None,
            ItemKind::Rule => (!can_add_rules)
                .then(|| format!("`{LAYER}/{file}` cannot be edited: add the rule there")),
            _ => namesake(items?, candidate)
                .map(|path| format!("`{LAYER}/{path}` has the same name but different content")),
        });
    }

    pub(super) fn permissions_file(&self) -> &'static str {
        Some("permissions.yml").filter(|file| self.saved(file).is_some()).unwrap_or(PERMISSIONS)
    }

    /// The layer's permissions with the new rules, if there are any and the file can take them.
    pub(super) fn permissions(&self) -> Option<(String, Blob)> {
        let (file, fresh) =
            (self.permissions_file(), permissions(&self.candidates, &self.targets)?);
        let Some(saved) = self.saved(file).filter(|saved| *saved != fresh.bytes) else {
            return Some((file.to_owned(), fresh));
        };
        let saved = EditableText::new(as_text(&saved).filter(|text| !text.is_empty())?);
        let mut text = saved.text().to_owned();
        for rule in self.candidates.iter().filter(|candidate| candidate.item.kind == ItemKind::Rule)
        {
            for (verdict, tool) in &rule.item.fields {
                // As in a new file, a rule goes only to the engines that had it.
                let paths: Vec<_> =
                    if self.targets.iter().all(|target| rule.readers.contains(target)) {
                        vec![vec![&**verdict]]
                    } else {
                        rule.readers.iter().map(|reader| vec![reader.name, verdict]).collect()
                    };
                for path in paths {
                    text = Edit::Push(vec![tool.clone()]).apply(&text, &path)?;
                }
            }
        }
        Some((file.to_owned(), text_file(saved.saved_as(&text))))
    }

    /// The bytes of a file in the layer, or `None` if the path is free. A folder, a link or an
    /// unreadable file counts as an empty file.
    pub(super) fn saved(&self, source: &str) -> Option<Vec<u8>> {
        match self.walker.folder.read(&name::join(LAYER, source)) {
            Ok(Found::Missing) => None,
            Ok(Found::File(blob)) => Some(blob.bytes),
            _ => Some(Vec::new()),
        }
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
            if self.candidates[index].item.is_fixed {
                self.candidates[index].keep_in_place();
            }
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
            && (document.delivery == Delivery::Always) == candidate.item.is_always_loaded()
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

pub(super) fn text_file(text: String) -> Blob {
    Blob { bytes: text.into_bytes(), executable: Some(false) }
}

fn names(targets: impl IntoIterator<Item = impl Borrow<Target>>) -> Value {
    targets.into_iter().map(|target| target.borrow().name).collect()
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
    keys.extend(match candidate.homes.as_slice() {
        [] => None,
        [home] => Some(("keep_at".to_owned(), home.as_str().into())),
        homes => Some(("keep_at".to_owned(), homes.into())),
    });
    let has_blocks = has_own_file(candidate);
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

pub(super) fn page(head: &str, body: &str) -> String {
    if head.is_empty() && matches!(front_matter::find(body), Block::Absent) {
        return format!("{body}\n");
    }
    format!("{}\n{body}\n", front_matter::enclose(head))
}

/// Whether engines get the item as a file with front matter, and not as a part of their context file.
fn has_own_file(candidate: &Candidate) -> bool {
    candidate.item.kind != ItemKind::Document
        || candidate.item.fields.contains_key("paths")
        || (candidate.purpose != Purpose::Context && !candidate.homes.is_empty())
}

/// The engine-specific keys of a document without `paths`. No engine gets such a document as a file
/// of its own, so no artifact carries these keys.
fn unused_keys(candidate: &Candidate) -> Keys {
    if has_own_file(candidate) {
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
    if !has_own_file(candidate)
        && candidate.item.is_always_loaded()
        && candidate.item.fields.contains_key("summary")
    {
        keys.insert("description".to_owned(), Value::Null);
    }
    (candidate.is_written() && !keys.is_empty())
        .then(|| (candidate.first().node.path.as_str(), quoted(keys.keys())))
}

/// Renders `permissions.yaml`. Each rule goes only to the engines that had it, so that no engine is
/// allowed more than before.
fn permissions(candidates: &[Candidate], targets: &[Target]) -> Option<Blob> {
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
    Some(text_file(yaml::to_source(keys)))
}
