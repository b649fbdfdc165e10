//! The files and entries that earlier builds own in a place.
//!
//! Usually one lock lists them. After a merge conflict, both sides of the lock count. After a kill,
//! so does the claim: the new lock that the killed build staged before it changed anything.

use std::collections::BTreeSet;

use super::{
    Cause, Change,
    change::Step,
    lock::{self, Lock, LockedEntry, LockedFile},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location},
        disk::{CLAIM, Folder, Found, Kind, STAGING},
        text::{TextFile, digest::Digest, merge, name},
    },
    engines::{Slot, Target},
    layers::{
        manifest::{Dependency, Source},
        place::Place,
        source::Pin,
    },
    model::{Content, Signature, paths::LOCK},
};

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// The lock's path, as messages show it.
    name: String,
    /// The lock's bytes, if it exists.
    saved: Option<Vec<u8>>,
    /// One lock, or the two sides of a conflict.
    sides: Vec<Lock>,
    /// Further locks whose records count as owned, such as that of an interrupted build.
    claims: Vec<Lock>,
    interrupted: bool,
}

impl Ledger {
    pub fn read(place: &Place, folder: &Folder) -> Result<Self, Diagnostic> {
        let mut ledger =
            Self { name: place.show(LOCK), saved: read(place, folder, LOCK)?, ..Self::default() };
        if let Some(bytes) = &ledger.saved {
            let TextFile { name, text } = TextFile::decode(ledger.name.clone(), bytes.clone())?;
            let sides = merge::sides(&text).map_or_else(|| vec![text], Vec::from);
            ledger.sides =
                sides.iter().map(|side| Lock::parse(&name, side)).collect::<Result<_, _>>()?;
        }

        let unreadable = |error| Diagnostic::io("read", place.show(STAGING), &error);
        match folder.kind(STAGING).map_err(unreadable)? {
            None => return Ok(ledger),
            Some(Kind::Folder) => ledger.interrupted = true,
            Some(_) => return Err(not_ours(place, STAGING)),
        }
        for (file, _) in folder.list(STAGING).map_err(unreadable)? {
            if let Some(file) = file.to_str().filter(|file| file.starts_with(CLAIM)) {
                let path = name::join(STAGING, file);
                let bytes = read(place, folder, &path)?.unwrap_or_default();
                ledger
                    .claims
                    .push(Lock::parse(&place.show(&path), &String::from_utf8_lossy(&bytes))?);
            }
        }
        Ok(ledger)
    }

    /// The folders of the members in which earlier builds own something.
    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.locks().flat_map(|lock| lock.members.keys()).map(String::as_str)
    }

    /// What earlier builds own in the member `folder`, with paths from there.
    pub fn of_member(&self, folder: &str) -> Self {
        let part = |lock: &Lock| {
            let own = lock.members.get(folder).cloned().unwrap_or_default();
            Lock { is_counted: true, lacks_lines: lock.lacks_lines, ..own }
        };
        Self {
            name: self.name.clone(),
            saved: self.saved.as_ref().map(|_| Vec::new()),
            sides: self.sides.iter().map(part).collect(),
            claims: self.claims.iter().map(part).collect(),
            interrupted: false,
        }
    }

    /// Whether a build owns the file at `path`, which may be in a member.
    pub fn lists(&self, path: &str) -> bool {
        let in_member = |lock: &Lock, folder| {
            lock.members.get(folder)?.file(name::below(path, folder)?).next().map(drop)
        };
        self.file(path).next().is_some()
            || self
                .locks()
                .any(|lock| name::ancestors(path).any(|folder| in_member(lock, folder).is_some()))
    }

    /// Whether the lock may be one that `import` wrote without saying so.
    pub fn may_be_unbuilt(&self) -> bool {
        !self.lists_context() && !self.sides.iter().any(|lock| lock.is_counted)
    }

    /// Also treats the files and entries in `lock` as owned by a build.
    pub fn admit(&mut self, lock: Lock) {
        self.claims.push(lock);
    }

    /// The single lock, which may be empty. `None` after a merge conflict or a kill that no build
    /// has repaired yet.
    pub fn settled(&self) -> Option<Lock> {
        (self.sides.len() < 2 && self.claims.is_empty())
            .then(|| self.sides.first().cloned().unwrap_or_default())
    }

    /// Continues as if `lock` were the one on disk.
    pub fn replace_lock(&mut self, lock: Lock) {
        (self.saved, self.sides) = (Some(lock.to_text().into_bytes()), vec![lock]);
    }

    pub fn links(&self) -> impl Iterator<Item = &(String, Digest)> {
        self.locks().flat_map(|lock| &lock.links)
    }

    fn locks(&self) -> impl Iterator<Item = &Lock> {
        self.sides.iter().chain(&self.claims)
    }

    pub fn is_built(&self) -> bool {
        self.saved.is_some()
    }

    pub fn was_interrupted(&self) -> bool {
        self.interrupted
    }

    pub fn was_overridden(&self) -> bool {
        self.sides.iter().flat_map(|lock| &lock.sources).any(|source| source.overridden)
    }

    /// The pins that the lock has for the source `key`, whatever the manifest says now.
    pub fn pins<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Pin> {
        let sources = self.sides.iter().flat_map(|lock| &lock.sources);
        sources.filter(move |source| source.key == key).filter_map(|source| source.pin.as_ref())
    }

    /// The commit at which `dependency` stays, as long as its `repo` and `ref` are unchanged.
    pub fn pin(&self, dependency: &Dependency) -> Result<Option<Pin>, Diagnostic> {
        let Some(Source::Git { repo, reference }) = &dependency.source else { return Ok(None) };
        let key = dependency.key();
        let mut pins = self.pins(&key).filter(|pin| {
            pin.repo == repo.value.as_str() && pin.reference == reference.value.as_str()
        });
        let first = pins.next();
        match (first, pins.find(|&other| Some(other) != first)) {
            (Some(ours), Some(theirs)) => {
                let (name, a, b) = (&ours.reference, ours.commit.short(), theirs.commit.short());
                Err(Diagnostic::new(
                    Code::PinConflict,
                    format!("the lock pins `{name}` of `{key}` to both {a} and {b}"),
                )
                .in_file(&self.name)
                .with_hint("run `agent-ctx refresh` to move to where it points now"))
            }
            _ => Ok(first.cloned()),
        }
    }

    /// Every record of `path`.
    pub fn file<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a LockedFile> {
        self.locks().flat_map(move |lock| lock.file(path))
    }

    /// The recorded paths that are not among `wanted`, which is sorted.
    pub fn paths_beyond<'a>(
        &self,
        wanted: &(impl Iterator<Item = &'a str> + Clone),
    ) -> BTreeSet<&str> {
        let mut beyond = BTreeSet::new();
        for lock in self.locks() {
            let mut wanted = wanted.clone().peekable();
            for path in lock.files.iter().map(|file| file.path.as_str()) {
                while wanted.next_if(|&other| other < path).is_some() {}
                if wanted.peek() != Some(&path) {
                    beyond.insert(path);
                }
            }
        }
        beyond
    }

    /// Whether both sides of a conflict changed `path`, so that git may have made a third text.
    pub fn is_contested(&self, path: &str) -> bool {
        let digests = self.sides.iter().flat_map(|lock| lock.file(path)).map(|file| file.digest);
        digests.collect::<BTreeSet<_>>().len() > 1
    }

    pub fn entries(&self) -> impl Iterator<Item = &LockedEntry> {
        self.locks().flat_map(|lock| &lock.entries)
    }

    /// A person's entries that equal a layer's.
    pub fn kept(&self) -> impl Iterator<Item = &LockedEntry> {
        self.locks().flat_map(|lock| &lock.kept)
    }

    /// The signatures of the lines that `source` named in `layer` at the last build. A merge may
    /// leave two.
    pub fn signatures(&self, layer: &str, source: &str) -> impl Iterator<Item = Signature> {
        let member = layer.strip_prefix("member:");
        let first = (layer.to_owned(), source.to_owned(), Signature::default());
        let from_first = move |lock: &'_ Lock| lock.excerpts.range(first.clone()..).next().cloned();
        let locks = self
            .locks()
            .filter_map(move |lock| member.map_or(Some(lock), |it| lock.members.get(it)));
        let records = locks.filter_map(from_first);
        records.filter_map(move |(its_layer, its_source, signature)| {
            (its_layer == layer && its_source == source).then_some(signature)
        })
    }

    /// Whether `import` adopted `path`, or entries in it, and no build has run since.
    pub fn is_imported(&self, path: &str) -> bool {
        self.sides.iter().any(|lock| lock.imported.contains(path))
    }

    /// Whether the ledger lists a context file, as the lock of every build does.
    pub fn lists_context(&self) -> bool {
        Target::all().any(|target| self.file(target.context_file()).next().is_some())
    }

    /// Whether the lock has lost lines. The sides of a conflict are only reconstructed, so they are
    /// not checked.
    pub fn lacks_lines(&self) -> bool {
        matches!(self.sides.as_slice(), [lock] if lock.lacks_lines)
    }

    /// Whether the entry should be in its file: every side of a conflict and every claim lists it.
    pub fn expects(&self, file: &str, slot: &Slot, digest: Digest) -> bool {
        let entry = LockedEntry { file: file.to_owned(), slot: slot.clone(), digest };
        self.is_built() && self.locks().all(|lock| lock.entries.contains(&entry))
    }

    /// The warning for a lock line that lists `path`, which no build could have written.
    pub fn foreign_line_warning(&self, path: &str) -> Diagnostic {
        let text = String::from_utf8_lossy(self.saved.as_deref().unwrap_or_default());
        let line = text.lines().position(|line| line.split('\t').nth(1) == Some(path));
        let message = format!(
            "the lock lists `{path}`, which agent-ctx could not have written, so it is left alone"
        );
        Diagnostic::new(Code::ForeignLockLine, message)
            .at(line.map_or_else(
                || Location::file(&self.name),
                |line| Location::line(&self.name, line + 1),
            ))
            .with_hint("`agent-ctx build` drops the line")
    }

    /// The change that makes the lock on disk into `new`.
    pub(super) fn compare(&self, new: &str) -> Option<Change> {
        let cause = match &self.saved {
            Some(old) if lock::is_same(old, new) => return None,
            Some(_) => Cause::Stale,
            None => Cause::Missing,
        };
        let change =
            Change::new(LOCK, cause, Step::Tidy).from(self.saved.clone()).to(Content::new(new));
        Some(Change { needs_backup: self.sides.len() > 1, ..change })
    }
}

fn read(place: &Place, folder: &Folder, path: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
    match folder.read(path).map_err(|error| Diagnostic::io("read", place.show(path), &error))? {
        Found::File(blob) => Ok(Some(blob.bytes)),
        Found::Missing => Ok(None),
        Found::Blocked { at, .. } => Err(not_ours(place, &at)),
    }
}

fn not_ours(place: &Place, path: &str) -> Diagnostic {
    Diagnostic::new(
        Code::InTheWay,
        format!("`{path}` is a symbolic link or the wrong kind of file"),
    )
    .in_file(place.show(path))
    .with_hint("agent-ctx never writes through a link: move it away, or replace it with a copy")
}
