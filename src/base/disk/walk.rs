//! Walks a repository as every clone of it has it.

use std::path::Path;

use ignore::WalkBuilder;

/// Whether `folder` is the top of a git repository or of a worktree.
pub(crate) fn is_git_root(folder: &Path) -> bool {
    folder.join(".git").symlink_metadata().is_ok()
}

/// A walk of all below `root` that no `.gitignore` hides. One person's own rules do not count.
pub(crate) fn walk(root: &Path) -> WalkBuilder {
    let is_tracked = super::real_path(root).is_ok_and(|real| real.ancestors().any(is_git_root));
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).parents(is_tracked).require_git(is_tracked);
    walk
}
