//! The files of one layer. A symbolic link is followed only while it stays inside the layer.
//!
//! What git ignores, and what editors leave behind, is no part of a layer.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::OsString,
    io,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Location, count, quoted},
        disk::{Blob, Kind, Walk},
        text::{TextFile, name},
    },
    engines,
    layers::source::{Tree, ignored, litter::Litter},
    model::{LayerInfo, Origin},
};

/// The largest document or YAML file.
const MAX_TEXT_BYTES: usize = 8 << 20;
/// The most entries and the most levels below one folder.
const MAX_ENTRIES: usize = 20_000;
const MAX_DEPTH: usize = 32;
const MAX_LINKS: usize = 32;
/// The most further names in a note on skipped files.
const MAX_NAMED: usize = 8;

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub name: String,
    /// From the root of the layer, as people see it.
    pub path: String,
    /// From the root of the tree, with no link above it.
    real: String,
    kind: Kind,
    /// Whether an ignore pattern matches it. Git may track it all the same.
    pub matches_pattern: bool,
}

impl Entry {
    /// An entry of this folder, whose real path is `real`.
    fn below(&self, real: &str, named: Named) -> Self {
        let Named { name, stored, kind, matches_pattern, .. } = named;
        let (path, real) = (name::join(&self.path, &name), name::join(real, &stored));
        Self { name, path, real, kind, matches_pattern }
    }

    /// Whether a loader could read it, or something in it, going by its path.
    fn may_be_source(&self) -> bool {
        let top = self.path.split('/').next().unwrap_or_default();
        if self.name.starts_with('.') {
            top.eq_ignore_ascii_case("skills") && self.path.matches('/').count() > 1
        } else if super::source_paths().any(|known| known.eq_ignore_ascii_case(top)) {
            self.kind != Kind::File || super::is_source(&self.path)
        } else {
            // Any other folder is entered only for its records or for a collection.
            top != self.path || super::is_source(&self.path)
        }
    }

    pub fn is_link(&self) -> bool {
        self.kind == Kind::Link
    }

    pub fn is_readme(&self) -> bool {
        self.name.eq_ignore_ascii_case("README.md")
    }
}

/// The entries of a folder, in the byte order of their names.
#[derive(Debug, Default)]
pub(super) struct Listing {
    entries: Vec<Entry>,
    /// What goes before an entry's path in a message.
    layer: Option<Arc<LayerInfo>>,
}

impl Listing {
    pub fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    pub fn all(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter()
    }

    pub fn visible(&self) -> impl Iterator<Item = &Entry> {
        self.all().filter(|entry| !entry.name.starts_with('.'))
    }

    /// The entry with one of these names, in any letter case. Two of them are an error.
    pub fn named(&self, names: &[&str], found: &mut Diagnostics) -> Option<&Entry> {
        let mut matches = self
            .all()
            .filter(|entry| names.iter().any(|name| entry.name.eq_ignore_ascii_case(name)));
        let first = matches.next()?;
        if let (Some(second), Some(layer)) = (matches.next(), &self.layer) {
            let message =
                format!("`{}` and `{}` stand for the same thing", first.path, second.path);
            let file = format!("{}{}", layer.prefix, second.path);
            found.push(
                Diagnostic::new(Code::NameClash, message)
                    .in_file(file)
                    .with_hint("keep one of the two"),
            );
        }
        Some(first)
    }
}

pub(super) struct Files<'a> {
    tree: &'a Tree,
    root: &'a str,
    layer: Arc<LayerInfo>,
    linked: Mutex<Vec<String>>,
    /// The folders that paths were looked up in, by their real paths.
    searched: Arc<Mutex<HashMap<String, Arc<Names>>>>,
    /// The names that were left out of each folder, by the reason.
    skipped: Mutex<BTreeMap<(String, Skip), BTreeSet<String>>>,
}

/// What a folder holds, sorted.
type Names = Vec<Named>;

#[derive(Debug, Clone)]
struct Named {
    /// With its accents composed.
    name: String,
    stored: String,
    kind: Kind,
    matches_pattern: bool,
    is_backup: bool,
}

/// Why something that could be a source is not one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Skip {
    Ignored,
    Backup,
}

impl<'a> Files<'a> {
    pub fn new(tree: &'a Tree, root: &'a str, layer: &Arc<LayerInfo>) -> Self {
        Self {
            tree,
            root,
            layer: Arc::clone(layer),
            linked: Mutex::default(),
            searched: Arc::default(),
            skipped: Mutex::default(),
        }
    }

    /// The notes on what was left out so far: one for each folder and reason.
    pub fn notes(&self) -> Vec<Diagnostic> {
        let note = |((folder, skip), names): (&(String, Skip), &BTreeSet<String>)| {
            let mut names = names.iter();
            let first = name::join(folder, names.next()?);
            let (why, hint) = match skip {
                Skip::Ignored => ("git ignores it", ignored::ADVICE),
                Skip::Backup => {
                    ("it has the name of a backup", "delete it, or rename it to have it compiled")
                }
            };
            let more = match names.len() {
                0 => String::new(),
                1..=MAX_NAMED => format!("; the same goes for {}", quoted(names)),
                more => format!("; the same goes for {} beside it", count(more, "other")),
            };
            let note = Diagnostic::new(
                Code::Skipped,
                format!("`{first}` is not compiled, as {why}{more}"),
            );
            Some(note.in_file(format!("{}{first}", self.layer.prefix)).with_hint(hint))
        };
        self.skipped
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .filter_map(note)
            .collect()
    }

    fn skip(&self, entry: &Entry, skip: Skip) {
        let mut skipped = self.skipped.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = name::parent(&entry.path).to_owned();
        skipped.entry((folder, skip)).or_default().insert(entry.name.clone());
    }

    /// Whether git ignores `entry`, which a note then says. A listing has already left out what is
    /// in a layer's usual places, so this is for those who read other files.
    pub fn skips(&self, entry: &Entry) -> Result<bool, Diagnostic> {
        let is_ignored =
            entry.matches_pattern && self.is_ignored(entry, &entry.real, entry.kind)?;
        if is_ignored {
            self.skip(entry, Skip::Ignored);
        }
        Ok(is_ignored)
    }

    /// Whether git ignores `real`, which is `entry` or on the way from it.
    fn is_ignored(&self, entry: &Entry, real: &str, kind: Kind) -> Result<bool, Diagnostic> {
        let Some(ignored) = self.tree.ignored() else { return Ok(false) };
        ignored
            .contains(real, kind == Kind::Folder)
            .map_err(|error| error.in_file(self.show(entry)))
    }

    /// The paths in the tree that links and anchors led to.
    pub fn into_linked(self) -> Vec<String> {
        self.linked.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts paths of the tree outside the layer among its sources.
    pub fn also_reads(&self, paths: impl IntoIterator<Item = String>) {
        self.linked.lock().unwrap_or_else(PoisonError::into_inner).extend(paths);
    }

    /// Counts the file or the folder at `path` in the layer among its sources.
    pub fn also_holds(&self, path: &str) {
        self.also_reads([name::join(self.root, path)]);
    }

    /// All the files of the tree that holds the layer.
    pub fn repository(&self) -> Self {
        let layer = LayerInfo { prefix: self.tree.prefix.clone(), ..LayerInfo::clone(&self.layer) };
        Self { searched: Arc::clone(&self.searched), ..Self::new(self.tree, "", &Arc::new(layer)) }
    }

    /// The layer's folder, unless it is in a commit.
    pub fn local_root(&self) -> Option<PathBuf> {
        Some(self.tree.local_root()?.join(self.root))
    }

    /// The entry at `path`. Listings decide, so that letter case counts on every system.
    ///
    /// It is an error if git ignores it, as something then names a file that no clone has.
    pub fn find(&self, path: &str) -> Result<Option<Entry>, Diagnostic> {
        let mut entry = self.root();
        for part in path.split('/').filter(|_| !path.is_empty()) {
            let (real, Kind::Folder) = self.resolve(&entry)? else { return Ok(None) };
            let searched = || self.searched.lock().unwrap_or_else(PoisonError::into_inner);
            let known = searched().get(&real).cloned();
            let names = known.map_or_else(|| self.names(&entry, &real).map(Arc::new), Ok)?;
            searched().insert(real.clone(), Arc::clone(&names));
            match names.get(names.partition_point(|named| named.name.as_str() < part)) {
                Some(found) if found.name == part => entry = entry.below(&real, found.clone()),
                _ => return Ok(None),
            }
            if entry.matches_pattern
                && (entry.path == path || entry.is_link())
                && self.is_ignored(&entry, &entry.real, entry.kind)?
            {
                let message = format!(
                    "`{path}` is named as a source, but git ignores it, so a clone would not have it"
                );
                return Err(self
                    .complain(&entry, Code::MissingFile, message)
                    .with_hint(ignored::ADVICE));
            }
        }
        Ok(Some(entry))
    }

    fn names(&self, folder: &Entry, real: &str) -> Result<Names, Diagnostic> {
        let listed = self.tree.list(real).map_err(|error| self.unreadable(folder, &error))?;
        let text = |name: OsString| {
            name.into_string().unwrap_or_else(|raw| raw.to_string_lossy().into_owned())
        };
        let mut listed: Vec<_> =
            listed.into_iter().map(|(name, kind)| (text(name), kind)).collect();
        listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));

        let entries: Vec<_> =
            listed.iter().map(|(name, kind)| (name.as_str(), *kind == Kind::Folder)).collect();
        let matches = match self.tree.ignored() {
            Some(ignored) => ignored.matches(real, &entries),
            None => vec![false; entries.len()],
        };
        let has = |other: &str| entries.binary_search_by_key(&other, |&(name, _)| name).is_ok();
        let litter: Vec<_> = entries.iter().map(|(name, _)| Litter::of(name, has)).collect();

        let mut names = Names::with_capacity(listed.len());
        for (((stored, kind), matches_pattern), litter) in
            listed.into_iter().zip(matches).zip(litter)
        {
            if litter != Some(Litter::Certain) {
                let (name, is_backup) = (name::composed(&stored).into_owned(), litter.is_some());
                names.push(Named { name, stored, kind, matches_pattern, is_backup });
            }
        }
        names.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(names)
    }

    /// The path in the layer of the file that `entry` is, behind any symbolic link.
    pub fn real_path(&self, entry: &Entry) -> Option<String> {
        Some(name::below(&self.resolve(entry).ok()?.0, self.root)?.to_owned())
    }

    pub fn origin(&self, entry: &Entry) -> Origin {
        Origin { layer: Arc::clone(&self.layer), path: entry.path.as_str().into() }
    }

    fn show(&self, entry: &Entry) -> String {
        [self.layer.prefix.as_str(), &entry.path].concat()
    }

    pub fn complain(&self, entry: &Entry, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, message).in_file(self.show(entry))
    }

    fn unreadable(&self, entry: &Entry, error: &io::Error) -> Diagnostic {
        Diagnostic::io("read", self.show(entry), error)
    }

    fn root(&self) -> Entry {
        Entry {
            name: String::new(),
            path: String::new(),
            real: self.root.into(),
            kind: Kind::Folder,
            matches_pattern: false,
        }
    }

    pub fn top(&self, found: &mut Diagnostics) -> Listing {
        self.list_if_folder(&self.root(), found)
    }

    /// The entries of `entry`, and none if it is a file.
    pub fn list_if_folder(&self, entry: &Entry, found: &mut Diagnostics) -> Listing {
        found.keep(self.list(entry)).flatten().unwrap_or_default()
    }

    /// The entries of `entry`, or `None` if it is a file.
    pub fn list(&self, entry: &Entry) -> Result<Option<Listing>, Diagnostic> {
        self.list_where(entry, |below, is_backup| {
            if !is_backup {
                return Ok(!(below.matches_pattern
                    && below.may_be_source()
                    && self.skips(below)?));
            }
            if below.may_be_source() {
                self.skip(below, Skip::Backup);
            }
            Ok(false)
        })
    }

    /// `keeps` gets each entry, and whether it has the name of a backup.
    fn list_where(
        &self,
        entry: &Entry,
        keeps: impl Fn(&Entry, bool) -> Result<bool, Diagnostic>,
    ) -> Result<Option<Listing>, Diagnostic> {
        let (real, Kind::Folder) = self.resolve(entry)? else { return Ok(None) };
        let mut entries = Vec::new();
        for named in self.names(entry, &real)? {
            let (is_backup, below) = (named.is_backup, entry.below(&real, named));
            if keeps(&below, is_backup)? {
                entries.push(below);
            }
        }
        Ok(Some(Listing { entries, layer: Some(Arc::clone(&self.layer)) }))
    }

    /// Every file at or below `entries`, in the order of a sorted walk.
    pub fn walk(
        &self,
        entries: impl Iterator<Item = Entry>,
        found: &mut Diagnostics,
    ) -> Vec<Entry> {
        self.walk_up_to(MAX_ENTRIES, entries, found)
    }

    pub fn walk_up_to(
        &self,
        limit: usize,
        entries: impl Iterator<Item = Entry>,
        found: &mut Diagnostics,
    ) -> Vec<Entry> {
        self.walk_with(limit, entries, found, |entry| self.list(entry))
    }

    /// The files at or below `entry` that match no ignore pattern. It is for a look at what is no
    /// source, so it starts no git process, and reports nothing.
    pub fn glance(&self, entry: &Entry) -> Vec<Entry> {
        if entry.matches_pattern {
            return Vec::new();
        }
        let list = |entry: &Entry| {
            self.list_where(entry, |below, is_backup| Ok(!is_backup && !below.matches_pattern))
        };
        self.walk_with(MAX_ENTRIES, [entry.clone()].into_iter(), &mut Diagnostics::default(), list)
    }

    fn walk_with(
        &self,
        limit: usize,
        entries: impl Iterator<Item = Entry>,
        found: &mut Diagnostics,
        list: impl Fn(&Entry) -> Result<Option<Listing>, Diagnostic>,
    ) -> Vec<Entry> {
        let (mut walk, mut files) = (Walk::new(entries), Vec::new());
        while let Some(entry) = walk.next() {
            if walk.exceeds(limit, MAX_DEPTH) {
                let hint = format!(
                    "keep a folder under {limit} entries and {MAX_DEPTH} levels, and look for a link that loops"
                );
                found.push(
                    self.complain(&entry, Code::Limit, "too many files or too many levels")
                        .with_hint(hint),
                );
                return Vec::new();
            }
            match found.keep(list(&entry)) {
                Some(Some(listing)) => walk.enter(listing.entries),
                Some(None) => files.push(entry),
                None => {}
            }
        }
        files
    }

    /// Whether `entry` is a folder, or a link to one.
    pub fn is_folder(&self, entry: &Entry) -> bool {
        matches!(self.resolve(entry), Ok((_, Kind::Folder)))
    }

    pub fn read(&self, entry: &Entry) -> Result<Blob, Diagnostic> {
        if entry.path.contains(char::REPLACEMENT_CHARACTER) {
            let error = self.complain(entry, Code::InvalidName, "this file's name is not UTF-8");
            return Err(error.with_hint(name::ADVICE));
        }
        let (real, _) = self.resolve(entry)?;
        let blob = self.tree.read(&real).map_err(|error| self.unreadable(entry, &error))?;
        if blob.bytes.starts_with(LFS_POINTER) {
            return Err(Diagnostic::new(
                Code::NotContent,
                "this is a Git LFS pointer, not the file's content",
            )
            .at(Location::line(self.show(entry), 1))
            .with_hint("take the file out of LFS in `.gitattributes` and commit it again"));
        }
        Ok(blob)
    }

    pub fn text(&self, entry: &Entry) -> Result<TextFile, Diagnostic> {
        let bytes = self.read(entry)?.bytes;
        if bytes.len() > MAX_TEXT_BYTES {
            let message = format!("this file is over the limit of {} MiB", MAX_TEXT_BYTES >> 20);
            return Err(self
                .complain(entry, Code::Limit, message)
                .with_hint("split it, or make it an asset of a skill"));
        }
        TextFile::decode(self.show(entry), bytes)
    }

    /// The path in the tree that `entry` stands for, and whether that is a file or a folder.
    fn resolve(&self, entry: &Entry) -> Result<(String, Kind), Diagnostic> {
        let (real, kind) = match entry.kind {
            Kind::Link => self.follow(entry)?,
            kind => (entry.real.clone(), kind),
        };
        if kind == Kind::Other {
            let message =
                "this is a git submodule or a special file, so it has no content to compile";
            return Err(self
                .complain(entry, Code::NotContent, message)
                .with_hint("put the files themselves in the layer"));
        }
        Ok((real, kind))
    }

    /// Follows a link one component at a time, so that a folder and a commit behave alike.
    fn follow(&self, entry: &Entry) -> Result<(String, Kind), Diagnostic> {
        let bad = |problem: &str| {
            self.complain(entry, Code::BadLink, format!("this symbolic link {problem}"))
                .with_hint("replace it with a copy, or with a relative link to a source file in the same layer")
        };
        let outside = || bad("leads out of the layer").with_code(Code::PathTraversal);
        let refuse_ignored = |path: &str, kind| {
            if path != entry.real && self.is_ignored(entry, path, kind)? {
                let problem =
                    format!("leads to `{path}`, which git ignores, so a clone would not have it");
                return Err(bad(&problem).with_hint(ignored::ADVICE));
            }
            Ok(())
        };

        let (mut at, mut kind) = (name::parent(&entry.real).to_owned(), Kind::Folder);
        let mut steps = vec![entry.real[at.len()..].trim_start_matches('/').to_owned()];
        let mut links = 0;
        while let Some(step) = steps.pop() {
            match step.as_str() {
                "" | "." => continue,
                ".." if at.is_empty() => return Err(outside()),
                ".." => (at, kind) = (name::parent(&at).to_owned(), Kind::Folder),
                _ => {
                    let next = name::join(&at, &step);
                    match self.tree.kind(&next).map_err(|error| self.unreadable(entry, &error))? {
                        None if name::below(&next, self.root).is_none() => return Err(outside()),
                        None => return Err(bad("leads to nothing")),
                        Some(Kind::Link) => {
                            let target = self
                                .tree
                                .read_link(&next)
                                .map_err(|error| self.unreadable(entry, &error))?;
                            if target.starts_with('/') || target.contains([':', '\\']) {
                                return Err(outside());
                            }
                            refuse_ignored(&next, Kind::Link)?;
                            steps.extend(target.rsplit('/').map(str::to_owned));
                            links += 1;
                        }
                        Some(found) => (at, kind) = (next, found),
                    }
                }
            }
            if links > MAX_LINKS {
                return Err(bad("loops"));
            }
        }

        if at == self.root || name::below(&entry.real, &at).is_some() {
            return Err(if at.len() < self.root.len() { outside() } else { bad("loops") });
        }
        // A layer that is also a place has its artifacts, and git's own files, at its top.
        let inside = name::below(&at, self.root).ok_or_else(outside)?;
        if inside.starts_with('.') || engines::is_generated_name(inside) {
            return Err(bad("leads to a generated or hidden file"));
        }
        refuse_ignored(&at, kind)?;
        self.also_reads([at.clone()]);
        Ok((at, kind))
    }
}
