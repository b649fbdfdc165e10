//! Reads the inputs of every engine into candidates, skipping what a build already owns.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::{
    Candidate, Existing, ImportPlan, Left, Occurrence, Purpose, SettingsEntry,
    walk::{Node, Unreadable, WalkStep, Walker},
};
use crate::{
    base::{
        diagnostic::Diagnostic,
        disk::Blob,
        text::{TextFile, json, name, toml, yaml::lenient},
    },
    build::{
        apply::{Lock, LockedEntry, LockedFile, shared},
        emit::header,
    },
    engines::{
        Entry, Input, SharedFile, Slot, Target,
        read::{Form, ItemKind, Page, Reading, Setting, Translation, without_ending},
    },
    model::{Origin, paths::LAYER},
};

/// The most sources that a message names for one artifact.
const MAX_NAMED_SOURCES: usize = 3;

/// Why a hand-edited artifact is left. `sources` names the files to edit instead.
pub(super) fn edited_reason(sources: &str) -> String {
    format!("it was edited since it was imported or built: make that edit in {sources}")
}

/// Names the `origins` of an artifact for a message. An original that no build writes again has
/// none, so the message names the layer's folder.
fn name_origins<'a>(origins: impl Iterator<Item = &'a Origin>) -> String {
    let names: BTreeSet<_> = origins.map(Origin::to_edit).collect();
    let mut names = Vec::from_iter(names);
    if names.is_empty() {
        return format!("its source in `{LAYER}/`");
    }
    if names.len() > MAX_NAMED_SOURCES {
        names.truncate(MAX_NAMED_SOURCES);
        names.push("another of its sources".to_owned());
    }
    names.join(" or ")
}

/// The context in which one input of one engine is read.
#[derive(Clone, Copy)]
pub(super) struct InputScan<'a> {
    pub owner: Target,
    /// Whether the input is only copied, so that no build replaces it.
    pub stays: bool,
    pub existing: Option<Existing<'a>>,
}

impl InputScan<'_> {
    pub fn occurrence(self, node: &Node, claims: Lock) -> Occurrence {
        Occurrence { owner: self.owner, node: node.clone(), entry: None, stays: self.stays, claims }
    }

    /// Names the sources from which a build generates the file at `path`.
    pub fn sources_of_file(self, path: &str) -> String {
        let files = self.existing.into_iter().flat_map(|existing| &existing.artifacts.files);
        let spans = files.filter(|file| file.path == path).flat_map(|file| &file.spans);
        name_origins(spans.filter_map(|span| span.origin.as_ref()))
    }

    /// Names the sources from which a build generates the entries at the slot of `record`.
    fn sources_of_entry(self, record: &LockedEntry) -> String {
        let entries = self.existing.into_iter().flat_map(|existing| &existing.artifacts.entries);
        let at_slot =
            entries.filter(|entry| entry.file.path == record.file && entry.slot == record.slot);
        name_origins(at_slot.map(|entry| &entry.origin))
    }
}

impl ImportPlan<'_> {
    /// Reads each input that `is_wanted` into candidates. Returns the engines that have files in the place.
    pub(super) fn scan_inputs(&mut self, is_wanted: fn(&Input) -> bool) -> BTreeSet<Target> {
        let existing = self.existing;
        let mut engines = BTreeSet::new();
        let mut named = Vec::new();
        for (owner, input) in
            Target::all().flat_map(|owner| owner.inputs.iter().map(move |input| (owner, input)))
        {
            let Some(node) = is_wanted(input).then(|| self.input(input.path)).flatten() else {
                continue;
            };
            self.keep_link(&node);
            let (scan, before) =
                (InputScan { owner, stays: input.stays, existing }, self.candidates.len());
            match input.form {
                Form::Context => self.context(scan, &node),
                Form::Shared(file, read) => {
                    engines.insert(owner);
                    let root = self.shared(scan, &node, file, read);
                    let personal = self.personal_settings(file);
                    self.switched_off.extend(
                        root.iter()
                            .chain(&personal)
                            .flat_map(|root| owner.engine().switched_off(root)),
                    );
                    named.extend(
                        root.and_then(|root| file.context_files(&root)).map(|files| (scan, files)),
                    );
                }
                Form::Skills => self.skills(scan, &node),
                Form::Pages(ending, read) => self.pages(scan, &node, ending, read),
                Form::Lists(read) => self.lists(scan, &node, read),
            }
            engines.extend(
                (self.candidates.len() > before
                    || self.links.real(input.path).is_some()
                    || matches!(input.form, Form::Context))
                .then_some(owner),
            );
        }
        for (scan, path) in
            named.iter().flat_map(|(scan, files)| files.iter().map(|path| (*scan, path)))
        {
            self.named_context(scan, path);
        }
        engines
    }

    /// The settings that a person keeps beside `file`. They are read only for what they switch off.
    fn personal_settings(&self, file: &'static SharedFile) -> Option<Value> {
        let path = format!("{}.local.json", file.path.strip_suffix(".json")?);
        shared::read(file, &path, &self.walker.folder.read_bytes(&path, &path).ok()??).ok()
    }

    /// The file or folder at `path`, if it exists and can be imported.
    fn input(&mut self, path: &str) -> Option<Node> {
        self.readable(self.walker.importable(self.walker.find(path)?))
    }

    /// Unwraps `step`. On failure, reports the path as left and returns `None`.
    pub(super) fn readable<T>(&mut self, step: Result<T, Unreadable>) -> Option<T> {
        let failure = match step {
            Ok(found) => return Some(found),
            Err(failure) => failure,
        };
        if failure.is_skipped() {
            // Some teams have git ignore their artifacts. An unchanged one is not worth reporting.
            let Node { real, .. } = &failure.node;
            let is_built = |record: &LockedFile| {
                self.walker
                    .read(&failure.node)
                    .is_ok_and(|blob| record.digest == header::digest(real, &blob.bytes))
            };
            if !self.lock.file(real).any(is_built) {
                self.left.push(Left::item(&failure.node, None, failure.why));
            }
            return None;
        }
        let warning = failure.warning(self.place);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
            self.left.push(Left::item(&failure.node, None, failure.why));
        }
        None
    }

    /// Whether a build owns `node`, so that there is nothing to import. A hand edit is reported as
    /// left.
    pub(super) fn is_owned(&mut self, scan: InputScan<'_>, node: &Node, blob: &Blob) -> bool {
        let is_adopted = |link: &String| self.lock.links.iter().any(|(other, _)| other == link);
        let Some(record) = self.lock.file(&node.real).next() else {
            return node.link.as_ref().is_some_and(is_adopted);
        };
        if record.digest != header::digest(&node.real, &blob.bytes)
            && !header::is_intact(&blob.bytes)
        {
            let reason = self.carried.refusals.get(&node.real).cloned();
            let reason = reason.unwrap_or_else(|| edited_reason(&scan.sources_of_file(&node.real)));
            self.left.push(Left::other(&node.real, reason));
        }
        true
    }

    /// Unwraps the result of parsing `node`. On failure, reports the file as left and returns
    /// `None`.
    fn valid<T>(&mut self, node: &Node, parsed: Result<T, Diagnostic>) -> Option<T> {
        self.readable(parsed.map_err(|error| Unreadable::invalid(node, &error)))
    }

    pub(super) fn text(&mut self, node: &Node, blob: &Blob) -> Option<String> {
        Some(self.valid(node, TextFile::decode(node.path.clone(), blob.bytes.clone()))?.text)
    }

    /// The text of a file that no build owns, and the lock records that let a build replace it.
    fn new_text(&mut self, scan: InputScan<'_>, node: &Node) -> Option<(String, Lock)> {
        let blob = self.readable(self.walker.read_text(node))?;
        if self.is_owned(scan, node, &blob) {
            return None;
        }
        let mut claims = Lock::default();
        claims.files.extend(Walker::claim(node, &blob));
        Some((self.text(node, &blob)?, claims))
    }

    fn context(&mut self, scan: InputScan<'_>, node: &Node) {
        let Some((text, claims)) = self.new_text(scan, node) else { return };
        if header::is_present(text.as_bytes()) {
            if !header::is_intact(text.as_bytes()) {
                self.left.push(Left::other(
                    &node.path,
                    edited_reason(&scan.sources_of_file(&node.real)),
                ));
            }
            return;
        }
        if node.link.is_none() && self.keep_pointer(node, &text) {
            return;
        }
        let (head, body) = lenient::split(&text);
        let item = Translation {
            block: head.keys,
            body: body.to_owned(),
            ..Translation::new(ItemKind::Document, "project")
        };
        let candidate = Candidate::new(item, scan.occurrence(node, claims));
        self.candidates.push(Candidate {
            purpose: Purpose::Context,
            comments: head.comments,
            raw: head.raw,
            ..candidate
        });
    }

    /// Reads a context file that an engine's settings name. Unless it is a usual input, it is only
    /// copied, since the settings still refer to it.
    fn named_context(&mut self, scan: InputScan<'_>, path: &str) {
        if Target::inputs().any(|input| input.path == path) {
            let candidates =
                self.candidates.iter_mut().filter(|candidate| candidate.first().node.path == path);
            candidates.for_each(|candidate| candidate.readers.extend([scan.owner]));
        } else if scan.existing.is_none()
            && let Some(node) = self.input(path)
        {
            self.context(InputScan { stays: true, ..scan }, &node);
        }
    }

    /// The files below `folder` that have this `ending`, each with its relative path minus the
    /// ending.
    fn files(&mut self, folder: &Node, ending: &str) -> Vec<(String, Node)> {
        let steps: Vec<WalkStep> =
            if folder.is_folder { self.walker.walk(folder, |_| false) } else { Vec::new() };
        let mut files = Vec::new();
        for node in steps {
            let Some(node) = self.readable(node) else { continue };
            let inside = name::below(&node.path, &folder.path).unwrap_or_default();
            let is_item = |stem: &&str| {
                !name::leaf(stem).eq_ignore_ascii_case("README")
                    && !stem.split('/').any(|part| part.starts_with('.'))
            };
            match without_ending(inside, ending).filter(is_item) {
                Some(stem) => files.push((name::composed(stem).into_owned(), node)),
                None if self.lock.file(&node.real).next().is_some() => {}
                None => {
                    self.left.push(Left::other(&node.path, "its engine does not load this file"));
                }
            }
        }
        files
    }

    fn pages(
        &mut self,
        scan: InputScan<'_>,
        folder: &Node,
        ending: &str,
        read: fn(Page) -> Reading,
    ) {
        for (name, node) in self.files(folder, ending) {
            let Some((text, claims)) = self.new_text(scan, &node) else { continue };
            let (head, body) = if ending == ".toml" {
                let parsed = toml::parse(&TextFile { name: node.path.clone(), text });
                let Some((keys, comments)) = self.valid(&node, parsed) else {
                    continue;
                };
                (lenient::Head { keys, comments, raw: None }, String::new())
            } else {
                let (head, body) = lenient::split(&text);
                (head, body.to_owned())
            };
            match read(Page { name, keys: head.keys, body }) {
                Ok(item) => self.candidates.push(Candidate {
                    comments: head.comments,
                    ..Candidate::new(item, scan.occurrence(&node, claims))
                }),
                Err(why) => self.left.push(Left::item(&node, None, why)),
            }
        }
    }

    fn lists(&mut self, scan: InputScan<'_>, folder: &Node, read: fn(&Value) -> Vec<Setting>) {
        for (stem, node) in self.files(folder, ".json") {
            let Some((text, claims)) = self.new_text(scan, &node) else { continue };
            let root = json::parse(&TextFile { name: node.path.clone(), text });
            let Some(root) = self.valid(&node, root) else {
                continue;
            };
            let settings = read(&root);
            let has_more = root
                .as_object()
                .is_some_and(|keys| keys.keys().any(|key| key != "version" && key != "hooks"));
            if settings.is_empty() || has_more {
                self.left.push(Left::item(&node, None, "it holds something other than hooks"));
                continue;
            }
            for (mut setting, number) in settings.into_iter().zip(1..) {
                // A build writes the hooks of one file in the order of their names.
                if let Ok(hook) = &mut setting.reading {
                    hook.name = format!("{}-{number:02}-{}", name::slug(&stem), hook.name);
                }
                self.setting(scan, &node, setting, claims.clone());
            }
        }
    }

    fn shared(
        &mut self,
        scan: InputScan<'_>,
        node: &Node,
        file: &'static SharedFile,
        read: fn(&Value) -> Vec<Setting>,
    ) -> Option<Value> {
        let blob = self.readable(self.walker.read_text(node))?;
        let root = self.valid(node, shared::read(file, &node.path, &blob.bytes))?;
        let settings = read(&root);
        let record = |setting: &Setting| LockedEntry {
            file: file.path.to_owned(),
            slot: setting.slot.clone(),
            digest: Entry::digest_of(&setting.value),
        };
        let present: BTreeSet<_> = settings.iter().map(record).collect();
        let locked = self.lock.entries.iter().filter(|entry| entry.file == file.path);
        let lost: HashSet<_> = locked
            .filter(|entry| !present.contains(entry))
            .map(|entry| entry.slot.clone())
            .collect();
        let emitted = scan.existing.into_iter().flat_map(|existing| &existing.artifacts.entries);
        let emitted: HashSet<_> = emitted
            .filter(|entry| entry.file == file)
            .map(|entry| (&entry.slot, entry.digest))
            .collect();

        let locked = self.lock.entries.clone();
        let is_built = |record: &LockedEntry| {
            locked.contains(record) || emitted.contains(&(&record.slot, record.digest))
        };
        // A map of rules may be read as one setting, where a build wrote it key by key.
        let has_only_built_keys = |setting: &Setting| {
            let (Slot::Key(above), Some(map)) = (&setting.slot, setting.value.as_object()) else {
                return false;
            };
            let record = |(key, value): (&String, &Value)| LockedEntry {
                file: file.path.to_owned(),
                slot: Slot::Key(above.iter().chain([key]).cloned().collect()),
                digest: Entry::digest_of(value),
            };
            !map.is_empty() && map.iter().all(|it| is_built(&record(it)))
        };

        for setting in settings {
            let record = record(&setting);
            if is_built(&record) || has_only_built_keys(&setting) {
                continue;
            }
            // The entries behind a link are those of the file that it leads to.
            if self.links.real(&node.path).is_some() {
                continue;
            }
            if lost.contains(&record.slot) && (!record.slot.is_list() || setting.value.is_object())
            {
                let reason = self.carried.refusals.get(&node.path).cloned();
                let reason =
                    reason.unwrap_or_else(|| edited_reason(&scan.sources_of_entry(&record)));
                self.left.push(Left::item(node, Some(&SettingsEntry::of(&setting)), reason));
                continue;
            }
            self.setting(
                scan,
                node,
                setting,
                Lock { entries: BTreeSet::from([record]), ..Lock::default() },
            );
        }
        Some(root)
    }

    fn setting(&mut self, scan: InputScan<'_>, node: &Node, setting: Setting, claims: Lock) {
        let entry = Some(SettingsEntry::of(&setting));
        match setting.reading {
            Ok(item) => self
                .candidates
                .push(Candidate::new(item, Occurrence { entry, ..scan.occurrence(node, claims) })),
            Err(why) => self.left.push(Left::item(node, entry.as_ref(), why)),
        }
    }
}
