//! Path rules such as `Read(./.env)`, which Claude Code reads much like lines of `.gitignore`.
//!
//! | Rule | Covers |
//! | --- | --- |
//! | `.env`, `./secrets/**`, `vault/` | One name: that file or folder, at any depth |
//! | `/build`, `src/gen/**` | That path, from the top of the place |
//! | `~/.ssh`, `//etc/passwd` | That path, from the home folder or from the root |

use std::path::{Component, Path, PathBuf};

use crate::base::{disk, text::glob::Pattern};

/// The folders from which rules and paths are read.
#[derive(Debug)]
pub(super) struct Folders {
    /// The top of the place.
    pub root: PathBuf,
    /// The folder in which the tool runs.
    pub current: PathBuf,
    pub home: Option<PathBuf>,
}

impl Folders {
    /// The absolute path that `written` names from the folder `from`.
    pub fn resolve(&self, from: &Path, written: &str) -> PathBuf {
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let path = match (first, &self.home) {
            ("~" | "$HOME" | "${HOME}", Some(home)) => home.join(rest),
            ("$PWD" | "${PWD}" | "$(pwd)", _) => from.join(rest),
            _ => from.join(written),
        };
        let mut normal = PathBuf::new();
        for part in path.components() {
            match part {
                Component::ParentDir => drop(normal.pop()),
                Component::CurDir => {}
                other => normal.push(other),
            }
        }
        normal
    }
}

/// A file as a call names it, and where its symbolic links lead.
#[derive(Debug)]
pub(super) struct NamedFile {
    pub path: PathBuf,
    /// Both spellings in lower case, since Claude Code ignores letter case in these rules.
    spellings: Vec<String>,
}

impl NamedFile {
    pub fn new(path: PathBuf) -> Self {
        // A file that is not there yet may still lie in a linked folder.
        let real = path.ancestors().find_map(|existing| {
            Some(disk::real_path(existing).ok()?.join(path.strip_prefix(existing).ok()?))
        });
        let mut file = Self::without_links(path);
        file.spellings.extend(real.as_deref().map(spelling));
        file.spellings.dedup();
        file
    }

    /// For a path that is known to hold no link.
    pub fn without_links(path: PathBuf) -> Self {
        Self { spellings: vec![spelling(&path)], path }
    }
}

fn spelling(path: &Path) -> String {
    disk::shown(path).trim_end_matches('/').to_lowercase()
}

#[derive(Debug)]
pub(super) struct PathRule {
    /// The folder from which `pattern` is read, with `/` at its end.
    base: String,
    pattern: Pattern,
}

impl PathRule {
    pub fn new(scope: &str, folders: &Folders) -> Self {
        let (base, glob, is_anchored) = match (scope.strip_prefix("~/"), &folders.home) {
            (Some(rest), Some(home)) => (home.as_path(), rest, true),
            _ => match scope.strip_prefix("//") {
                Some(rest) => {
                    (folders.root.ancestors().last().unwrap_or(&folders.root), rest, true)
                }
                None => {
                    (folders.root.as_path(), scope.trim_start_matches("./"), scope.starts_with('/'))
                }
            },
        };
        let above = glob.split('/').take_while(|name| *name == "..").count();
        let base = base.ancestors().nth(above).unwrap_or(base);
        let glob = glob.trim_start_matches("../").trim_end_matches("/**").trim_matches('/');
        let depth = if is_anchored || above > 0 || glob.contains('/') { "" } else { "**/" };
        let pattern = Pattern::new(&format!("{depth}{}/**", glob.to_lowercase()));
        Self { base: spelling(base) + "/", pattern }
    }

    pub fn covers(&self, file: &NamedFile) -> bool {
        let mut below = file.spellings.iter().filter_map(|path| path.strip_prefix(&self.base));
        below.any(|path| self.pattern.matches(path))
    }
}
