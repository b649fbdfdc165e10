//! The repository that holds a place: its worktrees, and the index of a commit under way.

use std::{
    collections::HashSet,
    env,
    path::{Path, PathBuf},
};

use super::{Error, process};
use crate::base::{disk, text::with_lf};

pub(super) fn text(output: &[u8]) -> String {
    String::from_utf8_lossy(output).into_owned()
}

fn top_level(output: &[u8]) -> PathBuf {
    let path = PathBuf::from(text(output).trim_end_matches(['\r', '\n']));
    disk::real_path(&path).unwrap_or(path)
}

/// The path that corresponds to `directory` in each other existing worktree of its repository.
pub(crate) fn counterparts(directory: &Path) -> Result<Vec<PathBuf>, Error> {
    let git = |args: &[&str]| process::run(process::detached().arg("-C").arg(directory).args(args));
    let top = top_level(&git(&["rev-parse", "--show-toplevel"])?);
    let inside = directory.strip_prefix(&top).unwrap_or(Path::new(""));

    let listing = text(&git(&["worktree", "list", "--porcelain", "-z"])?);
    let roots = listing
        .split("\0\0")
        .filter(|record| !record.split('\0').any(|field| field == "bare"))
        .filter_map(|record| record.split('\0').next()?.strip_prefix("worktree "))
        .filter_map(|root| disk::real_path(Path::new(root)).ok());
    Ok(roots
        .filter(|root| *root != top)
        .map(|root| root.join(inside).components().collect())
        .collect())
}

/// The files below `folder` that git's index has as executable, by their paths from there.
pub(crate) fn executable_files(folder: &Path) -> HashSet<String> {
    let listing =
        process::run(process::detached().arg("-C").arg(folder).args(["ls-files", "--stage", "-z"]));
    let listing = text(&listing.unwrap_or_default());
    let paths =
        listing.split('\0').filter_map(|entry| entry.strip_prefix("100755 ")?.split_once('\t'));
    paths.map(|(_, path)| path.to_owned()).collect()
}

/// How one path differs between the last commit, the index and the disk.
#[derive(Debug)]
pub(crate) struct Difference {
    /// From the top of the repository.
    pub path: String,
    pub staged: bool,
    /// Also true of an untracked or an ignored file.
    pub unstaged: bool,
    pub ignored: bool,
}

impl Difference {
    pub fn unstaged(path: String) -> Self {
        Self { path, staged: false, unstaged: true, ignored: false }
    }
}

/// The index that the working directory's git would commit, inside a hook too.
#[derive(Debug)]
pub(crate) struct Index {
    top: PathBuf,
}

impl Index {
    pub fn open() -> Result<Self, Error> {
        let output = process::run(process::inherited().args(["rev-parse", "--show-toplevel"]))?;
        Ok(Self { top: top_level(&output) })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The path of `directory` from the top of this repository, or `None` if it is outside.
    pub fn name_of(&self, directory: &Path) -> Option<String> {
        directory.strip_prefix(&self.top).ok().map(disk::shown)
    }

    fn git(&self) -> std::process::Command {
        // A hook starts at the top, so its relative `GIT_INDEX_FILE` keeps its meaning.
        let mut git = process::inherited();
        git.current_dir(&self.top)
            .env_remove("GIT_LITERAL_PATHSPECS")
            .args(["--no-optional-locks"]);
        git
    }

    /// The files at or below `paths` that differ in any way. Each path is a git pathspec.
    pub fn differences(
        &self,
        paths: &[String],
        with_ignored: bool,
    ) -> Result<Vec<Difference>, Error> {
        let mut git = self.git();
        git.args([
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            if with_ignored { "--ignored" } else { "--ignored=no" },
            "--ignore-submodules=none",
            "--",
        ]);
        let listing = text(&process::run(git.args(paths))?);
        let records = listing.split_terminator('\0').filter_map(|record| {
            let (&[index, disk, _], path) = (record.as_bytes().first_chunk()?, record.get(3..)?);
            Some(Difference {
                path: path.trim_end_matches('/').to_owned(),
                staged: !b" ?!".contains(&index),
                unstaged: disk != b' ',
                ignored: disk == b'!',
            })
        });
        Ok(records.collect())
    }

    /// The changed files that `git status` omits, because they are marked assume-unchanged or
    /// skip-worktree.
    pub fn hidden_differences(&self, paths: &[String]) -> Result<Vec<Difference>, Error> {
        let listing =
            text(&process::run(self.git().args(["ls-files", "-v", "-z", "--"]).args(paths))?);
        let records = listing.split_terminator('\0').filter_map(|record| record.split_once(' '));
        let hidden = records
            .filter(|&(tag, path)| matches!(tag, "S" | "s" | "h") && self.differs_on_disk(path));
        Ok(hidden.map(|(_, path)| Difference::unstaged(path.to_owned())).collect())
    }

    pub fn differs_on_disk(&self, path: &str) -> bool {
        let (staged, on_disk) = (self.read(path), std::fs::read(self.top.join(path)).ok());
        staged.as_deref().map(with_lf) != on_disk.as_deref().map(with_lf)
    }

    /// Whether the folder `path` is a repository of its own.
    pub fn is_repository(&self, path: &str) -> bool {
        self.top.join(path).join(".git").exists()
    }

    /// The staged bytes of a file, if it is staged.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        process::run(self.git().args(["cat-file", "blob", &format!(":0:{path}")])).ok()
    }

    /// Stages these files as they are on disk, as deleted if they are gone.
    pub fn stage(&self, paths: &[&str]) -> Result<(), Error> {
        self.update(&[], paths)
    }

    /// Stages files as executable, which git cannot see where the disk has no execute bit.
    pub fn stage_executable(&self, paths: &[&str]) -> Result<(), Error> {
        self.update(&["--chmod=+x"], paths)
    }

    fn update(&self, options: &[&str], paths: &[&str]) -> Result<(), Error> {
        if paths.is_empty() {
            return Ok(());
        }
        let mut git = self.git();
        git.args(["update-index", "--add", "--remove", "--replace"])
            .args(options)
            .args(["-z", "--stdin"]);
        process::feed(&mut git, (paths.join("\0") + "\0").as_bytes())?;
        process::run(&mut git).map(drop)
    }
}

/// The commit that last changed `path` below `folder`, unless the file has changed since.
pub(crate) fn last_commit(folder: &Path, path: &str) -> Option<super::Commit> {
    let ask =
        |arguments: &[&str]| process::run(reader(folder).args(arguments).args(["--", path])).ok();
    ask(&["status", "--porcelain"]).filter(Vec::is_empty)?;
    super::Commit::parse(String::from_utf8_lossy(&ask(&["rev-list", "-1", "HEAD"])?).trim())
}

/// The files at or below `path` that git tracks or would add, in the repository at `top`. Git
/// enters no ignored folder for this.
pub(crate) fn committable(top: &Path, git_dir: &Path, path: &str) -> Result<Vec<String>, Error> {
    let mut git = reader(top);
    // In a hook, the commit under way may have an index of its own. No other repository may use it.
    if let Some(index) = env::var_os("GIT_INDEX_FILE").map(|index| top.join(index))
        && let (Some(folder), Ok(git_dir)) = (index.parent(), disk::real_path(git_dir))
        && disk::real_path(folder).is_ok_and(|folder| folder == git_dir)
    {
        git.env("GIT_INDEX_FILE", index);
    }
    git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]);
    let listing = text(&process::run(git.arg(if path.is_empty() { "." } else { path }))?);
    Ok(listing.split_terminator('\0').map(|path| path.trim_end_matches('/').to_owned()).collect())
}

/// The files below `folder` that git tracks although a `.gitignore` matches them.
pub(crate) fn tracked_but_ignored(folder: &Path) -> Vec<String> {
    let arguments =
        ["ls-files", "-z", "--cached", "--ignored", "--exclude-per-directory=.gitignore"];
    let listing = text(&process::run(reader(folder).args(arguments)).unwrap_or_default());
    listing.split_terminator('\0').map(str::to_owned).collect()
}

/// Git in the repository that holds `folder`, taking every path literally.
pub(super) fn reader(folder: &Path) -> std::process::Command {
    let mut git = process::detached();
    git.arg("-C").arg(folder).args(["--literal-pathspecs", "--no-optional-locks"]);
    // A partial clone would fetch what it lacks.
    git.env("GIT_NO_LAZY_FETCH", "1");
    git
}

/// The content at `revision` of the file `path`, which is relative to the top of the repository
/// that holds `folder`, or to `folder` if it starts with `./`. `None` if it is over `limit` bytes.
pub(crate) fn committed_file(
    folder: &Path,
    revision: &str,
    path: &str,
    limit: usize,
) -> Result<Option<Vec<u8>>, Error> {
    let ask = |what| {
        process::run(reader(folder).args([
            "cat-file",
            what,
            "--end-of-options",
            &format!("{revision}:{path}"),
        ]))
    };
    let size = text(&ask("-s")?).trim().parse().unwrap_or(usize::MAX);
    (size <= limit).then(|| ask("blob")).transpose()
}

/// One commit of a history.
#[derive(Debug, serde::Serialize)]
pub(crate) struct LogEntry {
    pub commit: String,
    pub date: String,
    pub author: String,
    pub subject: String,
}

/// The commits that changed any of `paths` below `folder`, the newest first.
pub(crate) fn log(folder: &Path, paths: &[&str]) -> Result<Vec<LogEntry>, Error> {
    let arguments = ["log", "--no-show-signature", "-z", "--format=%H%x00%aI%x00%an%x00%s", "--"];
    let listing = text(&process::run(reader(folder).args(arguments).args(paths))?);
    let fields: Vec<_> = listing.split('\0').map(str::to_owned).collect();
    let commits = fields.as_chunks().0.iter().cloned();
    Ok(commits
        .map(|[commit, date, author, subject]| LogEntry { commit, date, author, subject })
        .collect())
}

/// The subjects of the latest commits, without merges. `None` outside a repository.
pub(crate) fn subjects(folder: &Path, limit: usize) -> Option<Vec<String>> {
    let arguments =
        ["log", "--no-show-signature", "--no-merges", "--format=%s", &format!("-{limit}")];
    Some(
        text(&process::run(reader(folder).args(arguments)).ok()?)
            .lines()
            .map(str::to_owned)
            .collect(),
    )
}
