//! Finds the local files that git would not commit: those that it ignores and does not track.
//!
//! There are two steps. The ignore files are matched in this process, which costs a few reads. Git
//! is asked only about a path that matches, since it knows what is tracked, and its answer is
//! final.

mod config;
mod rules;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use config::Config;
use rules::Rules;

use super::git::{self, work_tree};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::{self, Blob},
        text::name,
    },
    model::paths::MANIFEST,
};

const IGNORE_FILE: &str = ".gitignore";

/// The hint for a file that was meant to be compiled or imported.
pub(crate) const ADVICE: &str = "to share it, add it with `git add --force`, or stop ignoring it";

/// The files that git ignores below one folder. Paths are relative to that folder, and pass through
/// no symbolic link.
#[derive(Debug)]
pub(crate) struct Ignored {
    root: PathBuf,
    /// If git ignores this path, the whole folder is private, and none of its files is left out.
    anchor: &'static str,
    /// The text of each `.gitignore` that is about to be written.
    overlay: HashMap<PathBuf, String>,
    /// `None` for a folder that is in no repository.
    scopes: Mutex<HashMap<PathBuf, Option<Arc<Scope>>>>,
    /// What git would commit at or below each path that it was asked about.
    answers: Mutex<HashMap<PathBuf, Arc<OnceLock<Answer>>>>,
    evidence: Mutex<Evidence>,
}

type Answer = Result<BTreeSet<String>, git::Error>;

/// The files that the answers so far depend on, and the paths that they left out. All are absolute.
#[derive(Debug, Default, Clone)]
pub(crate) struct Evidence {
    /// The ignore files, configuration files and indexes, whether or not they exist.
    pub files: BTreeSet<PathBuf>,
    pub left_out: BTreeSet<PathBuf>,
}

#[derive(Debug)]
struct Repository {
    top: PathBuf,
    config: Config,
}

/// The ignore rules that apply in one folder.
#[derive(Debug)]
struct Scope {
    repository: Arc<Repository>,
    /// The folder, from the top of the repository.
    folder: String,
    /// Lowest precedence first.
    rules: Vec<Arc<Rules>>,
    /// Whether the folder, or one above it, matches a pattern. Everything in it then matches too.
    is_matched: bool,
}

impl Scope {
    /// Whether the one entry `name` of the folder matches.
    fn matches_one(&self, name: &str, is_folder: bool) -> bool {
        self.matches(&[(name, is_folder)]) == [true]
    }

    /// Whether each entry of the folder, given by its name and whether it is a folder, matches.
    fn matches(&self, entries: &[(&str, bool)]) -> Vec<bool> {
        if self.is_matched {
            return vec![true; entries.len()];
        }
        let mut names = self.folder.clone();
        names.extend(entries.iter().flat_map(|&(name, _)| ["/", name]));
        if self.repository.config.ignores_case {
            names = names.to_lowercase();
        }
        let mut candidates = Vec::new();
        for rules in self.rules.iter().rev() {
            candidates.extend(rules.candidates(&names).map(|rule| (&rules.folder, rule)));
        }
        if candidates.is_empty() {
            return vec![false; entries.len()];
        }
        let matches = |&(entry, is_folder): &(&str, bool)| {
            let path = name::join(&self.folder, entry);
            let mut candidates = candidates.iter();
            candidates.find_map(|(from, rule)| rule.ignores(name::below(&path, from)?, is_folder))
        };
        entries.iter().map(|entry| matches(entry) == Some(true)).collect()
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ignored {
    /// The ignored files of a place. If git ignores the manifest, the whole place is private, and
    /// none of its files is left out.
    pub fn in_place(root: &Path) -> Self {
        Self::new(root, MANIFEST)
    }

    /// The ignored files of an org's folder. If git ignores the folder itself, none is left out.
    pub fn in_org(root: &Path) -> Self {
        Self::new(root, "")
    }

    fn new(root: &Path, anchor: &'static str) -> Self {
        let (overlay, scopes, answers, evidence) = Default::default();
        Self { root: root.to_owned(), anchor, overlay, scopes, answers, evidence }
    }

    /// Applies the `.gitignore` files among `files` as if they had been written.
    pub fn set_overlay(&mut self, files: &BTreeMap<String, Blob>) {
        let own = files.iter().filter(|(path, _)| name::leaf(path) == IGNORE_FILE);
        self.overlay = own
            .map(|(path, blob)| (self.root.join(path), String::from_utf8_lossy(&blob.bytes).into()))
            .collect();
    }

    /// Whether each entry of `folder` matches an ignore pattern. It starts no process.
    ///
    /// `entries` is the whole listing: each name, and whether that is a folder.
    pub fn matches(&self, folder: &str, entries: &[(&str, bool)]) -> Vec<bool> {
        match self.scope(&self.absolute(folder), Some(entries)) {
            Some(scope) => scope.matches(entries),
            None => vec![false; entries.len()],
        }
    }

    /// Whether `path` is left out. A folder is left out if git would commit nothing in it.
    pub fn contains(&self, path: &str, is_folder: bool) -> Result<bool, Diagnostic> {
        let is_left_out = self.git_ignores(path, is_folder)? && !self.is_private()?;
        if is_left_out {
            locked(&self.evidence).left_out.insert(self.absolute(path));
        }
        Ok(is_left_out)
    }

    /// Whether git ignores the manifest of the place, or the folder of the org.
    pub fn is_private(&self) -> Result<bool, Diagnostic> {
        self.git_ignores(self.anchor, self.anchor.is_empty())
    }

    /// The top of the repository that holds the folder.
    pub fn repository(&self) -> Option<PathBuf> {
        Some(self.scope(&self.root, None)?.repository.top.clone())
    }

    pub fn evidence(&self) -> Evidence {
        locked(&self.evidence).clone()
    }

    fn absolute(&self, path: &str) -> PathBuf {
        if path.is_empty() { self.root.clone() } else { self.root.join(path) }
    }

    fn git_ignores(&self, path: &str, is_folder: bool) -> Result<bool, Diagnostic> {
        let Some(scope) = self.scope(&self.absolute(name::parent(path)), None) else {
            return Ok(false);
        };
        let is_matched = match name::leaf(path) {
            "" => scope.is_matched,
            leaf => scope.matches_one(leaf, is_folder),
        };
        if !is_matched {
            return Ok(false);
        }

        // One git call answers for everything below a top-level entry, such as `.agent`.
        let Repository { top, config } = &*scope.repository;
        let first = self.absolute(path.split('/').next().unwrap_or_default());
        let inside = first.strip_prefix(top).map(disk::shown).unwrap_or_default();
        // The key includes the git folder, so that a nested repository gets an answer of its own.
        let key = config.git_dir.join(&inside);
        let answer = Arc::clone(locked(&self.answers).entry(key).or_default());
        let answer = answer.get_or_init(|| {
            locked(&self.evidence).files.insert(config.git_dir.join("index"));
            let paths = work_tree::committable(top, &config.git_dir, &inside)?;
            Ok(paths.iter().map(|path| name::composed(path).into_owned()).collect())
        });
        let committable = answer.as_ref().map_err(|error| {
            let shown = name::join(&scope.folder, name::leaf(path));
            Diagnostic::new(
                Code::Git,
                format!("cannot tell whether git ignores `{shown}`: {error}"),
            )
            .with_hint("it matches an ignore pattern, so `git status` must work here")
        })?;

        let path = name::composed(&name::join(&scope.folder, name::leaf(path))).into_owned();
        let next = committable.range(format!("{path}/")..).next();
        Ok(!committable.contains(&path)
            && next.is_none_or(|next| name::below(next, &path).is_none()))
    }

    /// The rules that apply in `folder`. Passing its `listing` saves looking on disk for `.git` and
    /// `.gitignore`.
    fn scope(&self, folder: &Path, listing: Option<&[(&str, bool)]>) -> Option<Arc<Scope>> {
        if let Some(known) = locked(&self.scopes).get(folder) {
            return known.clone();
        }
        let is_listed =
            |file: &str| listing.map(|entries| entries.iter().any(|&(name, _)| name == file));
        let is_top = is_listed(".git").unwrap_or_else(|| disk::is_git_root(folder));
        let mut scope = if is_top { Some(self.top_scope(folder)) } else { self.inherited(folder) };
        if let Some(scope) = &mut scope
            && !scope.is_matched
            && is_listed(IGNORE_FILE) != Some(false)
        {
            let file = folder.join(IGNORE_FILE);
            scope.rules.extend(self.rules(&file, &scope.folder, &scope.repository.config));
        }
        let scope = scope.map(Arc::new);
        locked(&self.scopes).insert(folder.to_owned(), scope.clone());
        scope
    }

    /// The scope at the top of a repository, before its own `.gitignore` is added.
    fn top_scope(&self, top: &Path) -> Scope {
        let config = Config::read(top);
        locked(&self.evidence).files.extend(config.files.iter().cloned());
        let rules = config.ignore_files.iter().filter_map(|file| self.rules(file, "", &config));
        Scope {
            rules: rules.collect(),
            repository: Arc::new(Repository { top: top.to_owned(), config }),
            folder: String::new(),
            is_matched: false,
        }
    }

    /// The scope that `folder` inherits from its parent, before its own `.gitignore` is added.
    fn inherited(&self, folder: &Path) -> Option<Scope> {
        let (above, leaf) = (self.scope(folder.parent()?, None)?, folder.file_name()?);
        let leaf = leaf.to_string_lossy();
        Some(Scope {
            repository: Arc::clone(&above.repository),
            folder: name::join(&above.folder, &leaf),
            rules: above.rules.clone(),
            is_matched: above.matches_one(&leaf, true),
        })
    }

    fn rules(&self, file: &Path, folder: &str, config: &Config) -> Option<Arc<Rules>> {
        locked(&self.evidence).files.insert(file.to_owned());
        let text = self.overlay.get(file).cloned().or_else(|| config::text(file))?;
        Some(Arc::new(Rules::new(folder, &text, config.ignores_case)))
    }
}
