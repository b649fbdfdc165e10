//! Gives each find a file in the layer, and its text.

use std::{
    borrow::Borrow,
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use serde_json::Value;

use super::{Existing, Find, Proposal, Role, appended::joined, skill::PAGE};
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
        read::{Keys, Sort},
    },
    layers::load::document_keys,
    model::{Delivery, Item, Items, paths::LAYER, segment},
};

const PERMISSIONS: &str = "permissions.yaml";
/// The only file of the layer that an import adds to. All others that it writes are new.
pub(crate) const NOTES: &str = "notes.md";

impl Proposal<'_> {
    /// Chooses every source's name. One that the layer has is never replaced.
    pub(super) fn name_sources(&mut self, existing: Option<&Existing<'_>>) {
        let mut taken = HashSet::from([NOTES.to_owned()]);
        for index in 0..self.finds.len() {
            let is_blank = self.finds[index].item.sort == Sort::Document
                && self.finds[index].item.body.is_empty();
            match (self.finds[index].role, self.finds[index].item.sort) {
                _ if is_blank => {}
                (Role::Notes, _) => self.add_to_notes(index),
                (_, Sort::Rule) => PERMISSIONS.clone_into(&mut self.finds[index].source),
                _ => self.choose_name(index, &mut taken),
            }
        }
        self.rebase_documents();

        let saved =
            ["permissions.yaml", "permissions.yml"].into_iter().find_map(|file| self.saved(file));
        let has_same_rules =
            permissions(&self.finds, &self.targets).map(|(_, blob)| blob.bytes) == saved;
        let items = existing.map(|existing| &existing.composition.items);
        for find in &mut self.finds {
            match find.item.sort {
                Sort::Rule => find.is_present = has_same_rules,
                Sort::Document if find.role != Role::Notes => {
                    if let Some(source) = items.and_then(|items| same_document(items, find)) {
                        (find.source, find.is_present) = (source, true);
                    }
                }
                _ => {}
            }
        }
        self.leave(|find| match find.item.sort {
            _ if find.is_present => None,
            Sort::Rule => saved
                .is_some()
                .then(|| format!("`{LAYER}/{PERMISSIONS}` exists: add the rule there")),
            Sort::Document
                if find.role == Role::Notes
                    && find.source.is_empty()
                    && !find.item.body.is_empty() =>
            {
                Some(format!("`{LAYER}/{NOTES}` is not a plain text file"))
            }
            _ => namesake(items?, find)
                .map(|path| format!("`{LAYER}/{path}` has its name, and differs from it")),
        });
    }

    /// The bytes of a file of the layer. Anything else that stands there counts as empty.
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
        let find = &mut self.finds[index];
        let added = joined(&notes, &find.item.body);
        find.is_present = added.trim_end() == notes.trim_end();
        (find.source, find.item.body) = (NOTES.to_owned(), added);
        // The notes keep their own front matter, and new ones must not seem to have any.
        find.raw = (!notes.is_empty()).then(String::new);
    }

    fn choose_name(&mut self, index: usize, taken: &mut HashSet<String>) {
        let find = &self.finds[index];
        let engine = find.targets.iter().flatten().next().unwrap_or(&find.first().owner).name;
        let (folder, stem, ending) = match find.item.sort {
            Sort::Skill => ("skills", name::leaf(&find.first().seen.path).to_owned(), ""),
            Sort::Command => ("commands", find.item.name.clone(), ".md"),
            Sort::Subagent => ("subagents", find.item.name.clone(), ".yaml"),
            Sort::Server => ("mcp", find.item.name.clone(), ".yaml"),
            Sort::Hook => ("hooks", find.item.name.clone(), ".yaml"),
            Sort::Document | Sort::Rule => ("", find.item.name.replace('/', "-"), ".md"),
        };
        // A name that could not be a file's is refused by the loader, from the key `name`.
        let is_portable = stem.split('/').all(|part| name::check_visible(part).is_ok())
            && (folder == "commands" || !stem.contains('/'));
        let stem = if is_portable { stem } else { segment(&stem, &stem) };
        let by_engine = (find.item.sort != Sort::Hook).then(|| format!(".{engine}"));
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
            self.finds[index].source = source;
            let find = &self.finds[index];
            let is_present = !is_free
                && files(find)
                    .into_iter()
                    .all(|(path, blob)| self.saved(&path) == Some(blob.bytes));
            if is_free || is_present {
                self.finds[index].is_present = is_present;
                return;
            }
        }
    }
}

/// The file of a document that gives the same text, at the same moment, to all who had `find`.
fn same_document(items: &Items, find: &Find) -> Option<String> {
    let paths = find.item.fields.get("paths").cloned().unwrap_or_else(|| Value::Array(Vec::new()));
    let same = items.documents.iter().find(|document| {
        document.body.text == find.item.body
            && (document.delivery == Delivery::Always) == find.stands()
            && paths == Value::from(document.paths.clone())
            && find.readers.iter().all(|reader| document.targeting.includes(reader.name))
    })?;
    Some(if same.origin.layer.id.is_repo() { same.name.clone() } else { String::new() })
}

/// The file of the repo layer's item that has the name of `find`.
fn namesake(items: &Items, find: &Find) -> Option<String> {
    fn among<T>(items: &[Arc<Item<T>>], name: &str) -> Option<String> {
        let is_it = |item: &&Arc<Item<T>>| {
            item.origin.layer.id.is_repo() && name::folded(&item.name) == name::folded(name)
        };
        Some(items.iter().find(is_it)?.origin.path.to_string())
    }
    let name = &find.item.name;
    match find.item.sort {
        Sort::Skill => among(&items.skills, name),
        Sort::Command => among(&items.commands, name),
        Sort::Subagent => among(&items.subagents, name),
        Sort::Server => among(&items.servers, name),
        Sort::Document | Sort::Hook | Sort::Rule => None,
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

/// The files of one find, by their paths in the layer. Rules have one file for all of them.
pub(super) fn files(find: &Find) -> Vec<(String, Blob)> {
    let body = &find.item.body;
    let stem = name::leaf(&find.source);
    let stem = name::stem(stem, &["yaml"]).unwrap_or(stem);
    let mut keys = Keys::new();
    if matches!(find.item.sort, Sort::Skill | Sort::Subagent | Sort::Server)
        && stem != find.item.name
    {
        keys.insert("name".to_owned(), find.item.name.as_str().into());
    }
    keys.extend(find.item.fields.clone());
    keys.extend(find.targets.as_ref().map(|targets| ("targets".to_owned(), names(targets))));
    let has_blocks = find.item.sort != Sort::Document || find.item.fields.contains_key("paths");
    let blocks = find.blocks.iter().filter(|_| has_blocks);
    keys.extend(blocks.map(|(owner, block)| (owner.name.to_owned(), block.clone().into())));
    keys.extend(
        (find.item.sort == Sort::Subagent).then(|| ("prompt".to_owned(), body.as_str().into())),
    );

    let text = match find.item.sort {
        Sort::Rule => return Vec::new(),
        Sort::Subagent | Sort::Server | Sort::Hook => comments(find) + &yaml::to_source(&keys),
        Sort::Document if find.role == Role::Notes && find.raw.is_some() => format!("{body}\n"),
        Sort::Document if !has_blocks => {
            page(&(idle_front_matter(find) + &yaml::to_source(&keys)), body)
        }
        Sort::Document | Sort::Command => page(&(comments(find) + &yaml::to_source(&keys)), body),
        Sort::Skill => {
            let written = find
                .raw
                .as_ref()
                .map(|raw| lenient::split(&page(raw, "")).0.keys)
                .unwrap_or_default();
            let is_kept = written.iter().all(|(key, value)| keys.get(key) == Some(value));
            let raw = find.raw.clone().filter(|_| is_kept);
            keys.retain(|key, _| raw.is_none() || !written.contains_key(key));
            let text =
                page(&(raw.unwrap_or_else(|| comments(find)) + &yaml::to_source(&keys)), body);
            let files = find.assets.iter().cloned().chain([(PAGE.to_owned(), text_file(text))]);
            return files.map(|(path, blob)| (name::join(&find.source, &path), blob)).collect();
        }
    };
    vec![(find.source.clone(), text_file(text))]
}

fn comments(find: &Find) -> String {
    find.comments.iter().flat_map(|comment| [comment, "\n"]).collect()
}

fn page(head: &str, body: &str) -> String {
    if head.is_empty() && matches!(front_matter::find(body), Block::Absent) {
        return format!("{body}\n");
    }
    format!("{}\n{body}\n", front_matter::enclose(head))
}

/// The keys of a document that has no file of its own in any engine.
fn idle_keys(find: &Find) -> Keys {
    let is_idle = find.item.sort == Sort::Document && !find.item.fields.contains_key("paths");
    find.blocks.iter().filter(|_| is_idle).flat_map(|(_, block)| block.clone()).collect()
}

/// Those keys as they were. One that would mean something to a build becomes a comment.
fn idle_front_matter(find: &Find) -> String {
    let (ours, theirs): (Keys, Keys) = idle_keys(find)
        .into_iter()
        .partition(|(key, _)| document_keys().any(|known| known.eq_ignore_ascii_case(key)));
    if let Some(raw) = find.raw.clone().filter(|_| ours.is_empty()) {
        return raw;
    }
    let silenced: String =
        yaml::to_source(&ours).lines().flat_map(|line| ["# ", line, "\n"]).collect();
    comments(find) + &silenced + &yaml::to_source(&theirs)
}

/// The file whose front matter no artifact will carry in full, and those keys.
pub(super) fn uncarried(find: &Find) -> Option<(&str, String)> {
    let mut keys = idle_keys(find);
    if find.stands() && find.item.fields.contains_key("summary") {
        keys.insert("description".to_owned(), Value::Null);
    }
    (find.is_written() && !keys.is_empty())
        .then(|| (find.first().seen.path.as_str(), quoted(keys.keys())))
}

/// Rules go to the engines that had them and to no other, so that none is allowed more than it was.
pub(super) fn permissions(finds: &[Find], targets: &[Target]) -> Option<(String, Blob)> {
    let rules: Vec<_> =
        finds.iter().filter(|find| find.item.sort == Sort::Rule && find.is_written()).collect();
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
    let keys = root.as_object().filter(|_| !rules.is_empty())?;
    Some((PERMISSIONS.to_owned(), text_file(yaml::to_source(keys))))
}
