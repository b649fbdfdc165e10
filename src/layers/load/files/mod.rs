//! Finds, lists and reads the files of one layer.
//!
//! `links` follows symbolic links, but only while they stay inside the layer. `skipped` decides
//! which files are left out, such as those that git ignores.

mod links;
mod skipped;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::OsString,
    io,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use skipped::SkipReason;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Location},
        disk::{Blob, Kind, MAX_TEXT_BYTES, Walk},
        text::{TextFile, name},
    },
    layers::source::{Tree, ignored, litter::Litter},
    model::{LayerInfo, Origin},
};

/// The most entries below one folder.
const MAX_ENTRIES: usize = 20_000;
/// The most levels below one folder.
const MAX_DEPTH: usize = 32;

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// A file, folder or symbolic link in a layer.
#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub name: String,
    /// The path from the root of the layer, as messages show it.
    pub path: String,
    /// The path from the root of the tree, with the links in its parent folders resolved.
    real: String,
    kind: Kind,
    /// Whether an ignore pattern matches the entry. Git may still track it.
    pub matches_pattern: bool,
}

impl Entry {
    /// The child `named` of this folder. `real` is the folder's resolved path.
    fn below(&self, real: &str, named: Child) -> Self {
        let Child { name, stored, kind, matches_pattern, .. } = named;
        let (path, real) = (name::join(&self.path, &name), name::join(real, &stored));
        Self { name, path, real, kind, matches_pattern }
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
    /// The layer whose prefix goes before an entry's path in a message.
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
            let message = format!(
                "`{}` and `{}` are two spellings of the same name",
                first.path, second.path
            );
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

/// A view of one layer: the folder `root` of `tree`.
pub(super) struct Files<'a> {
    tree: &'a Tree,
    root: &'a str,
    layer: Arc<LayerInfo>,
    /// The paths in the tree that links, anchors and collections led to.
    linked: Mutex<Vec<String>>,
    /// A cache of the folders that [`find`](Self::find) has listed, by resolved path.
    searched: Arc<Mutex<HashMap<String, Arc<Children>>>>,
    /// The names that were left out, by folder and reason.
    skipped: Mutex<BTreeMap<(String, SkipReason), BTreeSet<String>>>,
}

/// The children of a folder, sorted by name.
type Children = Vec<Child>;

/// One child of a folder.
#[derive(Debug, Clone)]
struct Child {
    /// The name with its accents composed (NFC).
    name: String,
    /// The name as the tree spells it.
    stored: String,
    kind: Kind,
    matches_pattern: bool,
    is_backup: bool,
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

    /// The paths in the tree that links and anchors led to.
    pub fn into_linked(self) -> Vec<String> {
        self.linked.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records `paths`, relative to the tree, as sources of the layer, although they may be outside
    /// it.
    pub fn also_reads(&self, paths: impl IntoIterator<Item = String>) {
        self.linked.lock().unwrap_or_else(PoisonError::into_inner).extend(paths);
    }

    /// Records the file or folder at `path`, relative to the layer, as one of its sources.
    pub fn also_holds(&self, path: &str) {
        self.also_reads([name::join(self.root, path)]);
    }

    /// A view of the whole tree that holds the layer. For a member's layer, a view of the member.
    pub fn repository(&self) -> Self {
        let root =
            if self.layer.id.member_folder().is_some() { name::parent(self.root) } else { "" };
        let prefix =
            format!("{}{root}{}", self.tree.prefix, if root.is_empty() { "" } else { "/" });
        let layer = LayerInfo { prefix, root: root.to_owned(), ..LayerInfo::clone(&self.layer) };
        Self {
            searched: Arc::clone(&self.searched),
            ..Self::new(self.tree, root, &Arc::new(layer))
        }
    }

    /// How messages name `path`, which is from the top of the tree.
    pub fn show_in_tree(&self, path: &str) -> String {
        format!("{}{path}", self.tree.prefix)
    }

    /// The layer's folder on disk, or `None` if the layer is read from a commit.
    pub fn local_root(&self) -> Option<PathBuf> {
        Some(self.tree.local_root()?.join(self.root))
    }

    /// The entry at `path`. Each part is looked up in a listing, so that letter case matters on
    /// every system.
    ///
    /// It is an error if git ignores the entry, since a source would then name a file that no clone
    /// has.
    pub fn find(&self, path: &str) -> Result<Option<Entry>, Diagnostic> {
        let mut entry = self.root();
        if path.is_empty() {
            return Ok(Some(entry));
        }
        for part in path.split('/') {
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
                    .diagnostic(&entry, Code::MissingFile, message)
                    .with_hint(ignored::ADVICE));
            }
        }
        Ok(Some(entry))
    }

    fn names(&self, folder: &Entry, real: &str) -> Result<Children, Diagnostic> {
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

        let mut names = Children::with_capacity(listed.len());
        for (((stored, kind), matches_pattern), litter) in
            listed.into_iter().zip(matches).zip(litter)
        {
            if litter != Some(Litter::Certain) {
                let (name, is_backup) = (name::composed(&stored).into_owned(), litter.is_some());
                names.push(Child { name, stored, kind, matches_pattern, is_backup });
            }
        }
        names.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(names)
    }

    /// The path of `entry` in the layer, with symbolic links resolved.
    pub fn real_path(&self, entry: &Entry) -> Option<String> {
        Some(name::below(&self.resolve(entry).ok()?.0, self.root)?.to_owned())
    }

    pub fn origin(&self, entry: &Entry) -> Origin {
        self.origin_at(&entry.path)
    }

    /// The origin of `path` in the layer, which need not exist.
    pub fn origin_at(&self, path: &str) -> Origin {
        Origin { layer: Arc::clone(&self.layer), path: path.into() }
    }

    fn show(&self, entry: &Entry) -> String {
        [self.layer.prefix.as_str(), &entry.path].concat()
    }

    pub fn diagnostic(&self, entry: &Entry, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, message).in_file(self.show(entry))
    }

    fn unreadable(&self, entry: &Entry, error: &io::Error) -> Diagnostic {
        Diagnostic::io("read", self.show(entry), error)
    }

    pub fn root(&self) -> Entry {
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

    /// The entries of `entry`, or an empty listing if it is a file.
    pub fn list_if_folder(&self, entry: &Entry, found: &mut Diagnostics) -> Listing {
        found.keep(self.list(entry)).flatten().unwrap_or_default()
    }

    /// The entries of `entry`, or `None` if it is a file.
    pub fn list(&self, entry: &Entry) -> Result<Option<Listing>, Diagnostic> {
        self.list_where(entry, |child, is_backup| self.keeps(child, is_backup))
    }

    /// Lists the entries that `keeps` accepts. Its second argument says whether the entry is named
    /// like a backup.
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

    /// The files at or below `entry` that match no ignore pattern. This is for inspecting files
    /// that are not sources, so it starts no git process and reports nothing.
    pub fn walk_silently(&self, entry: &Entry) -> Vec<Entry> {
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
                    self.diagnostic(&entry, Code::Limit, "too many files or too many levels")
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
            let error = self.diagnostic(entry, Code::InvalidName, "this file's name is not UTF-8");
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
                .diagnostic(entry, Code::Limit, message)
                .with_hint("split it, or make it an asset of a skill"));
        }
        TextFile::decode(self.show(entry), bytes)
    }
}
