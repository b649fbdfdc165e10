//! Asks git about the past of a folder: when lines were written, what the files were then, and
//! where they went. Each question is one process, however many commits it is about.

use std::{
    collections::{BTreeSet, HashSet},
    io::{BufRead, BufReader, Read},
    path::Path,
    process::{Command, Stdio},
};

use serde::Serialize;

use super::{
    Error, process,
    work_tree::{reader, text},
};
use crate::base::text::{BOM, name};

/// Options that keep a person's settings from changing what a diff looks like.
const PLAIN_DIFF: [&str; 5] =
    ["--relative", "--no-ext-diff", "--no-textconv", "--no-color", "--no-abbrev"];

/// Git compares each entry of each commit's tree with each path that it is given. Past this many
/// paths, it is faster to give their folders and to filter the answer.
const FEW_PATHS: usize = 4;

/// How much of its history a folder has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Depth {
    Full,
    /// A shallow clone, or one that lacks the files of old commits.
    Shallow,
    None,
}

/// A file that differs between an earlier tree and a later one.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub path: String,
    /// The id of its earlier content, or `None` if it is new.
    pub blob: Option<String>,
    pub is_deleted: bool,
    /// Its new path, and how much of its content is the same there, in percent.
    pub renamed: Option<(String, u8)>,
}

pub(crate) struct History<'a>(pub &'a Path);

impl History<'_> {
    fn ask(&self, arguments: &[&str], input: &str) -> Result<String, Error> {
        Ok(text(&process::run(&mut self.git(arguments, input)?)?))
    }

    fn git(&self, arguments: &[&str], input: &str) -> Result<Command, Error> {
        let mut git = reader(self.0);
        git.args(["-c", "log.follow=false", "-c", "log.showSignature=false"]).args(arguments);
        process::feed(&mut git, input.as_bytes())?;
        Ok(git)
    }

    fn diff(&self, arguments: &[&str], input: &str) -> Result<String, Error> {
        self.ask(&[&arguments[..1], &PLAIN_DIFF, &arguments[1..]].concat(), input)
    }

    /// The id of the last commit, and how much history lies before it.
    pub fn head(&self) -> Option<(String, Depth)> {
        let answer = self.ask(&["rev-parse", "--is-shallow-repository", "HEAD"], "").ok()?;
        let (is_shallow, head) = answer.trim_end().split_once('\n')?;
        Some((head.to_owned(), if is_shallow == "true" { Depth::Shallow } else { Depth::Full }))
    }

    /// Each commit that changed one of `paths` with the lines that it added, the newest first.
    pub fn added_lines(&self, paths: &[&str]) -> Result<Vec<(String, Vec<String>)>, Error> {
        let arguments =
            ["log", "--stdin", "--root", "-p", "-U0", "--no-renames", "--format=%x00%H"];
        let log = self.diff(&arguments, &limited_to("HEAD", paths))?;
        let commit = |entry: &str| {
            let mut lines = entry.lines();
            let id = lines.next()?.to_owned();
            let added = lines.filter(|line| !line.starts_with("+++ "));
            Some((
                id,
                added
                    .filter_map(|it| {
                        Some(it.strip_prefix('+')?.trim_start_matches(BOM).trim().to_owned())
                    })
                    .collect(),
            ))
        };
        Ok(log.split('\0').filter_map(commit).collect())
    }

    /// What has changed in the working tree since the last commit.
    pub fn uncommitted(&self) -> Result<Vec<Change>, Error> {
        let listing = self.diff(&["diff-index", "--raw", "-z", "-M", "HEAD"], "")?;
        Ok(changes(&listing).collect())
    }

    /// The changes between each two neighbours in `commits`, which has the newest first. For
    /// `[c, b, a]`, they are those from `b` to `c`, then those from `a` to `b`.
    pub fn steps_back(&self, commits: &[&str]) -> Result<Vec<Vec<Change>>, Error> {
        let pairs: String = commits.windows(2).map(|pair| pair.join(" ") + "\n").collect();
        let arguments = ["diff-tree", "--stdin", "-r", "--raw", "-z", "--no-renames", "--always"];
        let listing = self.diff(&arguments, &pairs)?;
        Ok(by_commit(&listing).into_iter().map(|(_, changes)| changes).collect())
    }

    /// The deletions and renames of each commit after `since` that deleted one of `paths`, the
    /// newest first.
    pub fn removals(&self, since: &str, paths: &[&str]) -> Result<Vec<Change>, Error> {
        // Limited to the old paths, git would see no new ones, so it first only finds the commits.
        let deletions = self.diff(
            &["log", "--stdin", "--raw", "-z", "--no-renames", "--diff-filter=D", "--format=%H"],
            &limited_to(&format!("{since}..HEAD"), &few_covering(paths)),
        )?;
        let wanted: HashSet<_> = paths.iter().copied().collect();
        let commits: String = by_commit(&deletions)
            .into_iter()
            .filter(|(_, deleted)| deleted.iter().any(|it| wanted.contains(it.path.as_str())))
            .flat_map(|(commit, _)| [commit, "\n"])
            .collect();
        let list = |renames| {
            self.diff(
                &["diff-tree", "--stdin", "-r", "--raw", "-z", renames, "--diff-filter=DR"],
                &commits,
            )
        };
        // Without the content of old files, as in a partial clone, git still finds unchanged ones.
        let listing = list("-M").or_else(|_| list("-M100%"))?;
        Ok(changes(&listing).collect())
    }

    /// Calls `visit` with the index and the content of each of `blobs` that git has.
    pub fn read(&self, blobs: &[&str], mut visit: impl FnMut(usize, &[u8])) -> Result<(), Error> {
        if blobs.is_empty() {
            return Ok(());
        }
        let mut git = self.git(&["cat-file", "--batch", "--buffer"], &(blobs.join("\n") + "\n"))?;
        let mut child = git
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(process::not_started)?;
        if let Some(output) = child.stdout.take() {
            let (mut output, mut head, mut content) =
                (BufReader::new(output), String::new(), Vec::new());
            for index in 0..blobs.len() {
                head.clear();
                output.read_line(&mut head).map_err(process::not_started)?;
                // The line is `ID blob SIZE`, or `ID missing`. A line end follows the content.
                let Some(Ok(size)) = head.split_whitespace().nth(2).map(str::parse::<u64>) else {
                    continue;
                };
                content.clear();
                (&mut output)
                    .take(size + 1)
                    .read_to_end(&mut content)
                    .map_err(process::not_started)?;
                visit(index, &content);
            }
        }
        child.wait().map(drop).map_err(process::not_started)
    }
}

/// The input of `git log --stdin`, for `revisions` and `paths`.
fn limited_to(revisions: &str, paths: &[&str]) -> String {
    let paths = paths.iter().filter(|path| !path.is_empty() && !path.contains('\n'));
    [revisions, "--"].iter().chain(paths).flat_map(|line| [line, "\n"]).collect()
}

/// Shortens `paths` to their folders, one level at a time, until at most [`FEW_PATHS`] remain or only
/// top-level names are left. For example, `src/a/x.rs` becomes `src/a` and then `src`.
fn few_covering<'a>(paths: &[&'a str]) -> Vec<&'a str> {
    let cut_to = |depth: usize| -> BTreeSet<_> {
        paths.iter().map(|&path| name::ancestors(path).nth(depth).unwrap_or(path)).collect()
    };
    let deepest = paths.iter().map(|path| name::ancestors(path).count()).max().unwrap_or(0);
    let few = (1..=deepest).rev().map(cut_to).find(|it| it.len() <= FEW_PATHS);
    few.unwrap_or_else(|| cut_to(0)).into_iter().collect()
}

/// Every change in the output of `--raw -z`.
fn changes(listing: &str) -> impl Iterator<Item = Change> {
    by_commit(listing).into_iter().flat_map(|(_, changes)| changes)
}

/// Reads the output of `--raw -z`: each commit id with the changes after it. A comparison with the
/// working tree has an empty id.
fn by_commit(listing: &str) -> Vec<(&str, Vec<Change>)> {
    let (mut fields, mut commits) = (listing.split_terminator('\0'), Vec::<(_, Vec<_>)>::new());
    while let Some(field) = fields.next() {
        let Some([_, _, blob, _, status]) =
            field.split(' ').collect::<Vec<_>>().first_chunk().copied()
        else {
            commits.push((field, Vec::new()));
            continue;
        };
        let mut path = || name::composed(fields.next().unwrap_or_default()).into_owned();
        let (path, renamed) =
            (path(), status.strip_prefix('R').map(|score| (path(), score.parse().unwrap_or(0))));
        let (blob, is_deleted) =
            ((status != "A").then(|| blob.to_owned()), status.starts_with(['D', 'R']));
        let change = Change { path, blob, is_deleted, renamed };
        match commits.last_mut() {
            Some((_, changes)) => changes.push(change),
            None => commits.push(("", vec![change])),
        }
    }
    commits
}
