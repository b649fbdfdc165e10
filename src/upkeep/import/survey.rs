//! Reads the inputs of every engine, and passes over what a build already owns.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::{
    Existing, Find, Left, Proposal, Role, Sighting, Spot,
    walk::{Cause, Seen, Step, Unreadable},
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
        Entry, Input, SharedFile, Target,
        read::{Form, Page, Reading, Setting, Sort, Translation, without_ending},
    },
};

pub(super) const LINKED: &str = "it was read through a link, and a link's target is never changed";
pub(super) const EDITED: &str =
    "it was edited since it was imported or built: make that edit in its source";

/// One input of one engine, as it is being read.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub owner: Target,
    pub stays: bool,
    pub existing: Option<&'a Existing<'a>>,
}

impl Reader<'_> {
    pub fn sighting(self, seen: &Seen, claims: Lock) -> Sighting {
        Sighting { owner: self.owner, seen: seen.clone(), entry: None, stays: self.stays, claims }
    }
}

impl Proposal<'_> {
    /// Returns the engines that have files here.
    pub(super) fn survey(&mut self, existing: Option<&Existing<'_>>) -> BTreeSet<Target> {
        let mut engines = BTreeSet::new();
        let mut named = Vec::new();
        for (owner, input) in
            Target::all().flat_map(|owner| owner.inputs.iter().map(move |input| (owner, input)))
        {
            let Some(seen) = self.input(input.path) else { continue };
            let (reader, before) =
                (Reader { owner, stays: input.stays, existing }, self.finds.len());
            match input.form {
                Form::Context => self.context(reader, &seen),
                Form::Shared(file, read) => {
                    engines.insert(owner);
                    let root = self.shared(reader, &seen, file, read);
                    named.extend(
                        root.and_then(|root| file.context_files(&root))
                            .map(|files| (reader, files)),
                    );
                }
                Form::Skills => self.skills(reader, &seen),
                Form::Pages(ending, read) => self.pages(reader, input, &seen, ending, read),
                Form::Lists(read) => self.lists(reader, &seen, read),
            }
            engines.extend(
                (self.finds.len() > before || matches!(input.form, Form::Context)).then_some(owner),
            );
        }
        for (reader, path) in
            named.iter().flat_map(|(reader, files)| files.iter().map(|path| (*reader, path)))
        {
            self.named_context(reader, path);
        }
        engines
    }

    /// What is at `path`, if it can be imported.
    fn input(&mut self, path: &str) -> Option<Seen> {
        self.readable(self.walker.importable(self.walker.find(path)?))
    }

    /// The entry that `step` found. One that cannot be read is named and left.
    pub(super) fn readable<T>(&mut self, step: Result<T, Unreadable>) -> Option<T> {
        let stuck = match step {
            Ok(found) => return Some(found),
            Err(stuck) => stuck,
        };
        if stuck.is_skipped() {
            // Some teams have git ignore their artifacts, which are nothing new either.
            let Seen { real, .. } = &stuck.seen;
            let is_built = |record: &LockedFile| {
                self.walker
                    .read(&stuck.seen)
                    .is_ok_and(|blob| record.digest == header::digest(real, &blob.bytes))
            };
            if !self.lock.file(real).any(is_built) {
                self.left.push(Left::item(&stuck.seen, None, stuck.why));
            }
            return None;
        }
        let warning = stuck.warning(self.place);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
            let left = Left::item(&stuck.seen, None, stuck.why);
            let link = if stuck.cause == Cause::Dangling { None } else { left.link.clone() };
            self.left.push(Left { link, ..left });
        }
        None
    }

    /// Whether a build owns `seen`, which then is nothing new. An edit to it is left.
    pub(super) fn is_owned(&mut self, seen: &Seen, blob: &Blob) -> bool {
        let is_adopted = |link: &String| self.lock.links.iter().any(|(other, _)| other == link);
        let Some(record) = self.lock.file(&seen.real).next() else {
            return seen.link.as_ref().is_some_and(is_adopted);
        };
        if record.digest != header::digest(&seen.real, &blob.bytes) {
            self.left.push(Left::other(&seen.real, EDITED));
        }
        true
    }

    /// What was made of the text of `seen`. A file that is not valid is named and left.
    fn valid<T>(&mut self, seen: &Seen, parsed: Result<T, Diagnostic>) -> Option<T> {
        self.readable(parsed.map_err(|error| Unreadable::invalid(seen, &error)))
    }

    pub(super) fn text(&mut self, seen: &Seen, blob: &Blob) -> Option<String> {
        Some(self.valid(seen, TextFile::decode(seen.path.clone(), blob.bytes.clone()))?.text)
    }

    /// The text of a file that is new, and what a build needs to replace it.
    fn new_text(&mut self, seen: &Seen) -> Option<(String, Lock)> {
        let blob =
            self.readable(self.walker.read(seen)).filter(|blob| !self.is_owned(seen, blob))?;
        let mut claims = Lock::default();
        self.walker.claim(seen, &blob, &mut claims);
        Some((self.text(seen, &blob)?, claims))
    }

    fn context(&mut self, reader: Reader<'_>, seen: &Seen) {
        if self.took_added_lines(reader, seen) {
            return;
        }
        let Some((text, claims)) = self.new_text(seen) else { return };
        let (head, body) = lenient::split(&text);
        let item = Translation {
            block: head.keys,
            body: body.to_owned(),
            ..Translation::new(Sort::Document, "project")
        };
        let find = Find::new(item, reader.sighting(seen, claims));
        self.finds.push(Find {
            role: Role::Context,
            comments: head.comments,
            raw: head.raw,
            ..find
        });
    }

    /// A context file that settings name. Unless it is a usual one, it stays, as they still name it.
    fn named_context(&mut self, reader: Reader<'_>, path: &str) {
        if Target::inputs().any(|input| input.path == path) {
            let finds = self.finds.iter_mut().filter(|find| find.first().seen.path == path);
            finds.for_each(|find| find.readers.extend([reader.owner]));
        } else if reader.existing.is_none()
            && let Some(seen) = self.input(path)
        {
            self.context(Reader { stays: true, ..reader }, &seen);
        }
    }

    /// The files below `folder` that have this `ending`, each with its path there less that.
    fn files(&mut self, folder: &Seen, ending: &str) -> Vec<(String, Seen)> {
        let steps: Vec<Step> =
            if folder.is_folder { self.walker.walk(folder, |_| false) } else { Vec::new() };
        let mut files = Vec::new();
        for seen in steps {
            let Some(seen) = self.readable(seen) else { continue };
            let inside = name::below(&seen.path, &folder.path).unwrap_or_default();
            let is_item = |stem: &&str| {
                !name::leaf(stem).eq_ignore_ascii_case("README")
                    && !stem.split('/').any(|part| part.starts_with('.'))
            };
            match without_ending(inside, ending).filter(is_item) {
                Some(stem) => files.push((name::composed(stem).into_owned(), seen)),
                None if self.lock.file(&seen.real).next().is_some() => {}
                None => self
                    .left
                    .push(Left::other(&seen.path, "its engine does not take it for an item")),
            }
        }
        files
    }

    fn pages(
        &mut self,
        reader: Reader<'_>,
        input: &Input,
        folder: &Seen,
        ending: &str,
        read: fn(Page) -> Reading,
    ) {
        // People keep the one copy of an item in the common folder, and link their engines to it.
        let is_common = Target::all()
            .filter(|target| target.is_standard())
            .flat_map(|target| target.inputs)
            .any(|common| name::parent(common.path) == name::parent(input.path));
        let linked: HashSet<_> = self
            .finds
            .iter()
            .filter(|_| is_common)
            .map(|find| find.first().seen.real.clone())
            .collect();

        for (name, seen) in self.files(folder, ending) {
            if linked.contains(&seen.real) {
                self.left.push(Left::other(&seen.path, LINKED));
                continue;
            }
            let Some((text, claims)) = self.new_text(&seen) else { continue };
            let (head, body) = if ending == ".toml" {
                let parsed = toml::parse(&TextFile { name: seen.path.clone(), text });
                let Some((keys, comments)) = self.valid(&seen, parsed) else {
                    continue;
                };
                (lenient::Head { keys, comments, raw: None }, String::new())
            } else {
                let (head, body) = lenient::split(&text);
                (head, body.to_owned())
            };
            match read(Page { name, keys: head.keys, body }) {
                Ok(item) => self.finds.push(Find {
                    comments: head.comments,
                    ..Find::new(item, reader.sighting(&seen, claims))
                }),
                Err(why) => self.left.push(Left::item(&seen, None, why)),
            }
        }
    }

    fn lists(&mut self, reader: Reader<'_>, folder: &Seen, read: fn(&Value) -> Vec<Setting>) {
        for (_, seen) in self.files(folder, ".json") {
            let Some((text, claims)) = self.new_text(&seen) else { continue };
            let root = json::parse(&TextFile { name: seen.path.clone(), text });
            let Some(root) = self.valid(&seen, root) else {
                continue;
            };
            let settings = read(&root);
            let has_more = root
                .as_object()
                .is_some_and(|keys| keys.keys().any(|key| key != "version" && key != "hooks"));
            if settings.is_empty() || has_more {
                self.left.push(Left::item(&seen, None, "it holds something other than hooks"));
                continue;
            }
            for setting in settings {
                self.setting(reader, &seen, setting, claims.clone());
            }
        }
    }

    fn shared(
        &mut self,
        reader: Reader<'_>,
        seen: &Seen,
        file: &'static SharedFile,
        read: fn(&Value) -> Vec<Setting>,
    ) -> Option<Value> {
        let blob = self.readable(self.walker.read(seen))?;
        let root = self.valid(seen, shared::read(file, &seen.path, &blob.bytes))?;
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
        let emitted = reader.existing.into_iter().flat_map(|existing| &existing.artifacts.entries);
        let emitted: HashSet<_> = emitted
            .filter(|entry| entry.file == file)
            .map(|entry| (&entry.slot, entry.digest))
            .collect();

        for setting in settings {
            let record = record(&setting);
            if self.lock.entries.contains(&record)
                || emitted.contains(&(&record.slot, record.digest))
            {
                continue;
            }
            if lost.contains(&record.slot) && (!record.slot.is_list() || setting.value.is_object())
            {
                self.left.push(Left::item(seen, Some(&Spot::of(&setting)), EDITED));
                continue;
            }
            let links = seen.link.iter().filter_map(|link| self.walker.claim_link(link)).collect();
            self.setting(
                reader,
                seen,
                setting,
                Lock { entries: BTreeSet::from([record]), links, ..Lock::default() },
            );
        }
        Some(root)
    }

    fn setting(&mut self, reader: Reader<'_>, seen: &Seen, setting: Setting, claims: Lock) {
        let entry = Some(Spot::of(&setting));
        match setting.reading {
            Ok(item) => self
                .finds
                .push(Find::new(item, Sighting { entry, ..reader.sighting(seen, claims) })),
            Err(why) => self.left.push(Left::item(seen, entry.as_ref(), why)),
        }
    }
}
