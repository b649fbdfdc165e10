//! Carries the edits that people or agents made to artifacts back to their sources.
//!
//! `lines` maps the edits of a text line by line, and `keys` those of front matter and settings. A
//! source in the place is rewritten. For any other layer the edit becomes a patch.

mod keys;
mod lines;

use std::collections::{BTreeMap, HashMap};

use super::{Outcome, Taken, render::page};
use crate::{
    base::{
        disk::{Blob, Folder, Found},
        text::{
            EditableText, TextFile, as_text, diff, front_matter::trim_blank_lines, name, secret,
        },
    },
    build::{
        apply::{Lock, LockedFile},
        emit::{Artifacts, header},
        pipeline::Compiled,
    },
    engines::{File, Target},
    layers::source::Ignored,
    model::{Delivery, Origin, paths::LAYER},
};

/// The document that takes the lines which were added to a context file outside any other.
const NOTES: &str = "notes.md";

/// A source file's new text, made from its old one.
type Proposal = (Origin, String);

/// What the edits of all artifacts come to.
#[derive(Debug, Default)]
pub(super) struct Carried {
    /// The sources to write, by their paths in the place, each with its old bytes.
    pub sources: BTreeMap<String, (Option<Vec<u8>>, Blob)>,
    /// The records that let a build replace the edited artifacts.
    pub claims: Lock,
    pub taken: Vec<Taken>,
    /// For each layer outside the place, by its label: the old bytes and the new text of each file.
    upstream: BTreeMap<String, BTreeMap<String, (Vec<u8>, String)>>,
    /// Why an edited artifact was not carried back, by its path in the place.
    pub refusals: HashMap<String, String>,
}

impl Carried {
    /// The refusals in the member `folder`, by their paths there.
    pub fn refusals_in(&self, folder: &str) -> HashMap<String, String> {
        let inside = |(path, why): (&String, &String)| {
            Some((name::below(path, folder)?.to_owned(), why.clone()))
        };
        self.refusals.iter().filter_map(inside).collect()
    }

    /// The label of each layer outside the place that has edits, and the patch for its repository.
    pub fn patches(&self) -> Vec<(String, String)> {
        let patch = |(path, (old, new)): (&String, &(Vec<u8>, String))| diff::patch(path, old, new);
        self.upstream
            .iter()
            .map(|(label, files)| (label.clone(), files.iter().map(patch).collect()))
            .collect()
    }
}

struct Carrier<'a> {
    folder: &'a Folder,
    compiled: &'a Compiled,
    ignored: Ignored,
    carried: Carried,
}

/// The place itself, or one member.
#[derive(Clone, Copy)]
struct Part<'a> {
    folder: &'a str,
    lock: &'a Lock,
    artifacts: &'a Artifacts,
}

pub(super) fn carry(
    folder: &Folder,
    lock: &Lock,
    compiled: &Compiled,
    artifacts: &Artifacts,
) -> Carried {
    let ignored = Ignored::in_place(folder.path());
    let mut carrier = Carrier { folder, compiled, ignored, carried: Carried::default() };
    let mut added = Vec::new();
    for (folder, artifacts) in artifacts.by_folder() {
        let Some(lock) = (if folder.is_empty() { Some(lock) } else { lock.members.get(folder) })
        else {
            continue;
        };
        let part = Part { folder, lock, artifacts };
        for record in &lock.files {
            added.extend(carrier.file(part, record).map(|lines| (folder, lines)));
        }
        carrier.entries(part);
    }
    // Notes come last, since an edit may be to the notes themselves.
    for (folder, (path, blob, lines)) in added {
        if carrier.add_to_notes(folder, &path, &lines) {
            carrier.claim(folder, &path, &blob);
        }
    }
    carrier.carried
}

impl Carrier<'_> {
    /// Carries back the edit of one file, if it has any. Returns the file and the lines that were
    /// added to it outside any document.
    fn file(&mut self, part: Part<'_>, record: &LockedFile) -> Option<(String, Blob, String)> {
        let (path, shown) = (&record.path, name::join(part.folder, &record.path));
        let Ok(Found::File(blob)) = self.folder.read(&shown) else { return None };
        let is_context = Target::is_context_file(path);
        if header::digest(path, &blob.bytes) == record.digest
            || (is_context && header::is_intact(&blob.bytes))
        {
            return None;
        }
        // What a person writes into a file that git ignores is theirs alone.
        if self.ignored.contains(&shown, false).unwrap_or(true) {
            return None;
        }
        let text = TextFile::decode(String::new(), blob.bytes.clone()).ok().map(|file| file.text);
        let tail = text.as_deref().and_then(|text| header::appended(text, record.digest));
        if is_context && let Some(tail) = tail {
            return Some((path.clone(), blob, tail.to_owned()));
        }
        // An edit can be told from the build's own text only while the sources give that text.
        let built = part.artifacts.files.iter().find(|file| file.path == *path);
        let built = built.filter(|file| file.content.digest == record.digest)?;
        if let Some(origin) = self.copied_whole(built).filter(|origin| origin.layer.id.is_repo()) {
            let source = origin.in_source();
            let old = Some(built.content.bytes.clone());
            let saved = self.compiled.read(origin).map(|blob| blob.bytes).or(old);
            let (_, new) =
                self.carried.sources.entry(source.clone()).or_insert((saved, blob.clone()));
            if new.bytes == blob.bytes {
                self.report(&shown, source);
                self.claim(part.folder, path, &blob);
            }
            return None;
        }
        let text = text?;
        let (proposals, added) = match self.page(built, &text) {
            Some(proposals) => (proposals?, String::new()),
            None => lines::proposals(built, &text, |origin| self.text(origin))?,
        };
        if !self.accept(&shown, proposals) {
            return None;
        }
        if added.trim().is_empty() {
            self.claim(part.folder, path, &blob);
            return None;
        }
        Some((path.clone(), blob, added))
    }

    /// The source of `file`, if that is a copy of it byte for byte, as an asset is.
    fn copied_whole<'f>(&self, file: &'f File) -> Option<&'f Origin> {
        let [span] = file.spans.as_slice() else { return None };
        span.origin.as_ref().filter(|origin| {
            self.compiled.read(origin).is_some_and(|it| it.bytes == file.content.bytes)
        })
    }

    fn text(&self, origin: &Origin) -> Option<String> {
        Some(EditableText::new(as_text(&self.compiled.read(origin)?.bytes)?).text().to_owned())
    }

    /// Merges `proposals` from the artifact at `path` with those before. Returns whether the place's
    /// own sources now hold the whole edit, so that a build may replace the artifact.
    fn accept(&mut self, path: &str, proposals: Vec<Proposal>) -> bool {
        let mut merged = Vec::new();
        for (origin, proposed) in proposals {
            let Some(blob) = self.compiled.read(&origin) else { return false };
            let old = EditableText::new(as_text(&blob.bytes).unwrap_or_default());
            let so_far = match self.carried.sources.get(&origin.in_source()) {
                Some((_, new)) if origin.layer.id.is_repo() => as_text(&new.bytes),
                _ => self
                    .carried
                    .upstream
                    .get(&origin.layer.id.label)
                    .and_then(|it| Some(&*it.get(&in_repository(&origin))?.1)),
            };
            let new = match so_far.map(EditableText::new) {
                _ if has_token(&proposed) && !has_token(old.text()) => {
                    Err("it holds what looks like a secret")
                }
                Some(so_far) if so_far.text() != proposed => {
                    diff::merged(old.text(), so_far.text(), &proposed)
                        .map(|text| text + "\n")
                        .ok_or("another artifact has a different edit of the same lines")
                }
                _ => Ok(proposed),
            };
            match new {
                Ok(new) => merged.push((origin, old.saved_as(&new), blob)),
                Err(why) => return self.refuse(path, why),
            }
        }
        let is_local = merged.iter().all(|(origin, ..)| origin.layer.id.is_repo());
        for (origin, new, old) in merged {
            if !origin.layer.id.is_repo() {
                let label = &origin.layer.id.label;
                self.refuse(path, &format!("the edit belongs to {label}: apply the patch there, then run `agent-ctx refresh`"));
                self.carried
                    .upstream
                    .entry(label.clone())
                    .or_default()
                    .insert(in_repository(&origin), (old.bytes, new));
            } else if is_local {
                let blob = Blob { bytes: new.into_bytes(), executable: old.executable };
                self.carried.sources.insert(origin.in_source(), (Some(old.bytes), blob));
                self.report(path, origin.in_source());
            }
        }
        is_local
    }

    fn refuse(&mut self, path: &str, why: &str) -> bool {
        self.carried.refusals.insert(path.to_owned(), why.to_owned());
        false
    }

    /// The engines that read the context file `artifact`, if each file has a text of its own. Lines
    /// that are added to such a file are for them alone.
    fn own_readers(&self, folder: &str, artifact: &str) -> Vec<&'static str> {
        let place = &self.compiled.composition;
        let member = place.members.iter().find(|member| member.folder == folder);
        let documents = &member.map_or(place, |member| &member.composition).items.documents;
        let own = documents
            .iter()
            .filter(|it| it.origin.layer.id.is_repo() && it.delivery == Delivery::Always);
        if own.clone().any(|it| it.targeting.targets.is_none()) {
            return Vec::new();
        }
        let readers =
            Target::all().filter(|target| target.context_file() == artifact).map(|it| it.name);
        readers.filter(|name| own.clone().any(|it| it.targeting.includes(name))).collect()
    }

    fn add_to_notes(&mut self, folder: &str, artifact: &str, lines: &str) -> bool {
        let (file, head) = match self.own_readers(folder, artifact).as_slice() {
            [] => (NOTES.to_owned(), String::new()),
            all @ [first, ..] => {
                (format!("notes.{first}.md"), format!("targets: [{}]\n", all.join(", ")))
            }
        };
        let (path, from) =
            (name::join(folder, &name::join(LAYER, &file)), name::join(folder, artifact));
        let lines = trim_blank_lines(lines);
        let old = match self.folder.read(&path) {
            _ if has_token(lines) => {
                return self.refuse(&from, "it holds what looks like a secret");
            }
            _ if self.ignored.contains(&path, false).unwrap_or(false) => {
                return self.refuse(
                    &from,
                    &format!("git would ignore `{path}`: add an exception for it to `.gitignore`"),
                );
            }
            Ok(Found::Missing) => None,
            Ok(Found::File(blob)) if as_text(&blob.bytes).is_some() => Some(blob.bytes),
            _ => return self.refuse(&from, &format!("`{path}` is not a plain text file")),
        };
        let so_far = self.carried.sources.get(&path).map(|(_, new)| &new.bytes).or(old.as_ref());
        let so_far = EditableText::new(so_far.and_then(|bytes| as_text(bytes)).unwrap_or_default());
        let text = so_far.text().trim_end();
        if !lines.is_empty() && !format!("\n{text}\n").contains(&format!("\n{lines}\n")) {
            let new =
                if text.is_empty() { page(&head, lines) } else { format!("{text}\n\n{lines}\n") };
            let blob = Blob { bytes: so_far.saved_as(&new).into_bytes(), executable: Some(false) };
            self.carried.sources.insert(path.clone(), (old, blob));
        }
        self.report(&from, path);
        true
    }

    fn report(&mut self, artifact: &str, source: String) {
        let taken = &mut self.carried.taken;
        match taken.iter_mut().find(|taken| taken.to.as_ref() == Some(&source)) {
            Some(taken) if taken.from.iter().any(|from| from == artifact) => {}
            Some(taken) => taken.from.push(artifact.to_owned()),
            None => taken.push(Taken {
                kind: if name::leaf(&source).starts_with("notes.") { "document" } else { "edit" },
                name: name::stem(name::leaf(&source), &["md", "yaml"])
                    .unwrap_or(name::leaf(&source))
                    .to_owned(),
                from: vec![artifact.to_owned()],
                to: Some(source),
                outcome: Outcome::Imported,
                targets: None,
            }),
        }
    }

    fn claims(&mut self, folder: &str) -> &mut Lock {
        let claims = &mut self.carried.claims;
        if folder.is_empty() {
            claims
        } else {
            claims.members.entry(folder.to_owned()).or_default()
        }
    }

    fn claim(&mut self, folder: &str, path: &str, blob: &Blob) {
        let (digest, executable) =
            (header::digest(path, &blob.bytes), blob.executable == Some(true));
        self.claims(folder).files.push(LockedFile { path: path.to_owned(), digest, executable });
    }
}

fn has_token(text: &str) -> bool {
    secret::tokens(text).any(|token| token.is_certain())
}

/// The path of `origin` from the top of its layer's repository.
fn in_repository(origin: &Origin) -> String {
    match origin.layer.prefix.rsplit_once(':') {
        Some((_, folder)) if origin.layer.is_pinned => format!("{folder}{}", origin.path),
        _ => origin.in_source(),
    }
}
