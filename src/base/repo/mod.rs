//! Scans a repository for its files, and for the commands that its manifests define.

pub(crate) mod languages;
pub(crate) mod stack;
pub(crate) mod tasks;

use std::{
    collections::{BTreeSet, HashMap},
    fs::Metadata,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use ignore::gitignore::Gitignore;

use crate::base::{
    diagnostic::{Code, Diagnostic},
    disk,
    text::{TextFile, name},
};

const MAX_ENTRIES: usize = 2_000_000;

const UNSCANNED_FOLDERS: [&str; 4] = [".git", "node_modules", disk::STAGING, disk::STAGING_AT_TOP];

/// Folders that count as tool output, whether or not a `.gitignore` lists them.
#[rustfmt::skip]
const OUTPUT_FOLDERS: [&str; 14] = [
    "node_modules", "target", "dist", "build", "out", "coverage", "vendor", "generated", "tmp",
    ".venv", "venv", "__pycache__", ".next", ".git",
];

/// The files at and below one folder that git would not ignore.
#[derive(Debug)]
pub(crate) struct Repository {
    pub root: PathBuf,
    pub files: BTreeSet<String>,
    pub folders: BTreeSet<String>,
    /// The entries of `files` and `folders` that are symbolic links.
    pub links: BTreeSet<String>,
    /// The folders above the root, up to the top of its git repository.
    above: Vec<PathBuf>,
    /// The parsed `.gitignore` of each folder that has one.
    ignores: OnceLock<HashMap<PathBuf, Gitignore>>,
    /// Every path as `(reversed, path)`, sorted by its [`reversed`] form for lookups by suffix.
    by_ending: OnceLock<Vec<(String, String)>>,
}

impl Repository {
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        let top = root.ancestors().position(disk::is_git_root);
        let mut walk = disk::walk(root);
        walk.filter_entry(|entry| !UNSCANNED_FOLDERS.iter().any(|it| entry.path().ends_with(it)));
        let [mut files, mut folders, mut links] = [const { BTreeSet::new() }; 3];
        for entry in walk.build().flatten().filter(|entry| entry.depth() > 0) {
            let path = name::composed(&disk::shown(
                entry.path().strip_prefix(root).unwrap_or(entry.path()),
            ))
            .into_owned();
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir())
                || (entry.path_is_symlink() && entry.path().is_dir());
            if entry.path_is_symlink() {
                links.insert(path.clone());
            }
            if is_folder {
                folders.insert(path);
            } else {
                files.insert(path);
            }
            if files.len() + folders.len() > MAX_ENTRIES {
                return Err(Diagnostic::new(
                    Code::Limit,
                    format!("there are over {MAX_ENTRIES} files here"),
                )
                .with_hint("name a smaller folder, or add generated files to `.gitignore`"));
            }
        }
        let above = root.ancestors().skip(1).take(top.unwrap_or(0)).map(Path::to_owned).collect();
        Ok(Self {
            root: root.to_owned(),
            files,
            folders,
            links,
            above,
            ignores: OnceLock::new(),
            by_ending: OnceLock::new(),
        })
    }

    /// Adds those of `paths` that are files on disk, although a `.gitignore` hides them.
    pub fn with_files(mut self, paths: impl IntoIterator<Item = String>) -> Self {
        for path in paths {
            let is_file = self.root.join(&path).symlink_metadata().is_ok_and(|it| it.is_file());
            if is_file && !path.split('/').any(|part| UNSCANNED_FOLDERS.contains(&part)) {
                let path = name::composed(&path).into_owned();
                self.folders.extend(name::ancestors(&path).map(str::to_owned));
                self.files.insert(path);
            }
        }
        self
    }

    /// The text of a file. `None` if it is missing, too large, not text, or outside the repository.
    pub fn text(&self, path: &str) -> Option<TextFile> {
        self.decoded(path, path)?.ok()
    }

    /// Like [`text`](Self::text), but returns the error if a file exists and cannot be read. The
    /// file is named as `shown`.
    pub fn decoded(&self, path: &str, shown: &str) -> Option<Result<TextFile, Diagnostic>> {
        let real = disk::real_path(&self.root.join(path))
            .ok()
            .filter(|real| real.starts_with(self.above.last().unwrap_or(&self.root)))?;
        real.metadata().ok().filter(Metadata::is_file)?;
        if let Err(error) = disk::check_text_size(&real, shown) {
            return Some(Err(error));
        }
        let bytes = std::fs::read(real).map_err(|error| Diagnostic::io("read", shown, &error));
        Some(bytes.and_then(|bytes| TextFile::decode(shown.to_owned(), bytes)))
    }

    /// Resolves the symbolic links in `path`. `None` if the result is missing or outside the root.
    pub fn real(&self, path: &str) -> Option<String> {
        let real = disk::real_path(&self.root.join(path)).ok()?;
        Some(disk::shown(real.strip_prefix(&self.root).ok()?))
    }

    /// Reads every file whose name `is_wanted` accepts. Files in folders above the root come last.
    pub fn texts_named(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<TextFile> {
        let inside = self.files.iter().filter(|path| is_wanted(name::leaf(path))).cloned();
        let above =
            self.above.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let above = above
            .filter(|entry| entry.file_name().to_str().is_some_and(&is_wanted))
            .map(|entry| entry.path().to_string_lossy().into_owned());
        inside.chain(above).filter_map(|path| self.text(&path)).collect()
    }

    /// Whether `path` exists with exactly this letter case, or might exist where the scan does not
    /// look: behind a link, in tool output, or ignored by git.
    pub fn may_hold(&self, path: &str) -> bool {
        let is_linked = || {
            name::ancestors(path).any(|above| self.links.contains(above))
                && self.root.join(path).exists()
        };
        path.is_empty()
            || self.files.contains(path)
            || self.folders.contains(path)
            || is_linked()
            || self.is_output(path)
    }

    /// Whether the path `written`, as mentioned in `folder`, exists outside the root, in the rest
    /// of the git repository.
    pub fn holds_outside(&self, folder: &str, written: &str) -> bool {
        let leaves = name::resolve(folder, written).is_none();
        (leaves && self.root.join(folder).join(written).exists())
            || self.above.iter().any(|above| above.join(written).exists())
    }

    /// Whether `path` is in a folder of tool output, such as `target/`, or is ignored by git.
    pub fn is_output(&self, path: &str) -> bool {
        let ignores = self.ignores.get_or_init(|| {
            let own = self
                .files
                .iter()
                .filter(|file| name::leaf(file) == ".gitignore")
                .map(|file| self.root.join(file));
            own.chain(self.above.iter().map(|folder| folder.join(".gitignore")))
                .map(|file| Gitignore::new(file).0)
                .map(|rules| (rules.path().to_owned(), rules))
                .collect()
        });
        let full = self.root.join(path);
        // Also try a made-up child, so that the folder `logs` matches a rule such as `logs/*`.
        let is_ignored = |rules: &Gitignore| {
            [full.clone(), full.join("-")]
                .iter()
                .any(|path| rules.matched_path_or_any_parents(path, true).is_ignore())
        };
        is_in_output_folder(path)
            || full.ancestors().filter_map(|folder| ignores.get(folder)).any(is_ignored)
    }

    /// The paths that end with the components of `end`, ignoring case. An exact match comes first.
    pub fn ending_in(&self, end: &str) -> impl Iterator<Item = &String> + use<'_> {
        self.with_reversed_start(reversed(end))
    }

    /// Whether the path of some file, without its extension, ends with the components of `end`.
    pub fn has_module(&self, end: &str) -> bool {
        let ends_in_it = |path: &String| {
            let module = path.rsplit_once('.').and_then(|(module, _)| module.strip_suffix(end));
            module.is_some_and(|above| above.is_empty() || above.ends_with('/'))
        };
        self.with_reversed_start(name::leaf(end).to_lowercase() + ".").any(ends_in_it)
    }

    fn with_reversed_start(&self, start: String) -> impl Iterator<Item = &String> {
        let all = self.by_ending.get_or_init(|| {
            let paths = self.files.iter().chain(&self.folders);
            let mut all: Vec<_> = paths.map(|path| (reversed(path), path.clone())).collect();
            all.sort_unstable();
            all
        });
        let from = all.partition_point(|(key, _)| *key < start);
        all[from..].iter().take_while(move |(key, _)| key.starts_with(&start)).map(|(_, path)| path)
    }

    /// The file or folder at `path`, in any letter case.
    pub fn in_any_case(&self, path: &str) -> Option<&String> {
        self.ending_in(path).next().filter(|found| found.eq_ignore_ascii_case(path))
    }

    /// The files at or below `path`.
    pub fn below<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a String> {
        let near =
            self.files.range(path.to_owned()..).take_while(move |file| file.starts_with(path));
        near.filter(move |file| *file == path || name::below(file, path).is_some())
    }
}

fn is_in_output_folder(path: &str) -> bool {
    path.split('/').any(|part| OUTPUT_FOLDERS.contains(&part))
}

/// Reverses and lower-cases the components of a path: `src/Main.rs` becomes `main.rs/src/`.
fn reversed(path: &str) -> String {
    path.to_lowercase().rsplit('/').flat_map(|name| [name, "/"]).collect()
}
