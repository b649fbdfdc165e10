//! Finds the worktrees of a git repository from its files, without starting git.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{is_git_root, real_path};

/// The path that `file` holds after `key`, from the file's own folder.
fn path_in(file: &Path, key: &str) -> Option<PathBuf> {
    Some(file.parent()?.join(fs::read_to_string(file).ok()?.strip_prefix(key)?.trim()))
}

/// The git folder of the worktree at `top`, and the one that all worktrees of its repository share.
pub(crate) fn git_dirs(top: &Path) -> (PathBuf, PathBuf) {
    let own = top.join(".git");
    // In a linked worktree or a submodule, `.git` is a file that names the folder.
    let git_dir = path_in(&own, "gitdir:").unwrap_or(own);
    let common_dir = path_in(&git_dir.join("commondir"), "").unwrap_or_else(|| git_dir.clone());
    (git_dir, common_dir)
}

/// Where `folder` is in each worktree of its repository. The first is the same from all of them:
/// it is in the main worktree or, if git does not say where that is, below the shared git folder.
pub(crate) fn copies_of(folder: &Path) -> Option<Vec<PathBuf>> {
    let top = folder.ancestors().find(|it| is_git_root(it))?;
    let (inside, common) = (folder.strip_prefix(top).ok()?, real_path(&git_dirs(top).1).ok()?);
    let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
    let linked =
        linked.filter_map(|it| real_path(path_in(&it.path().join("gitdir"), "")?.parent()?).ok());
    let main = if common.ends_with(".git") { common.parent()? } else { &common };
    let tops = [main.to_owned(), top.to_owned()].into_iter().chain(linked);
    Some(tops.map(|top| top.join(inside).components().collect()).collect())
}
