//! Tree walkers: [`Walk`] for any tree, and [`walk`] for the files that git would not ignore.

use std::path::Path;

use ignore::WalkBuilder;

/// Whether `folder` is the top of a git repository or of a worktree.
pub(crate) fn is_git_root(folder: &Path) -> bool {
    folder.join(".git").symlink_metadata().is_ok()
}

/// Walks everything below `root` that no `.gitignore` hides. Personal rules, such as the global
/// excludes file, are not applied, so every clone sees the same files.
pub(crate) fn walk(root: &Path) -> WalkBuilder {
    let is_tracked = super::real_path(root).is_ok_and(|real| real.ancestors().any(is_git_root));
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).parents(is_tracked).require_git(is_tracked);
    walk
}

/// A depth-first walk that enters a folder only when its caller says so.
pub(crate) struct Walk<T> {
    /// A stack of the entries still to visit, each with its depth.
    pending: Vec<(T, usize)>,
    depth: usize,
    visited: usize,
}

impl<T> Walk<T> {
    pub fn new(roots: impl IntoIterator<Item = T>) -> Self {
        let mut walk = Self { pending: Vec::new(), depth: 0, visited: 0 };
        walk.enter(roots);
        walk
    }

    /// Visits these entries of the current folder next, in order.
    pub fn enter(&mut self, entries: impl IntoIterator<Item = T>) {
        let start = self.pending.len();
        self.pending.extend(entries.into_iter().map(|entry| (entry, self.depth + 1)));
        self.pending[start..].reverse();
    }

    /// The depth of the current entry. A root has depth 1.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Whether the walk has visited more than `entries` entries, or is deeper than `levels`.
    pub fn exceeds(&self, entries: usize, levels: usize) -> bool {
        self.visited > entries || self.depth > levels
    }
}

impl<T> Iterator for Walk<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let (entry, depth) = self.pending.pop()?;
        (self.depth, self.visited) = (depth, self.visited + 1);
        Some(entry)
    }
}
