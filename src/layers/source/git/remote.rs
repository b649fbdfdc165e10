//! Looks up a ref in a remote repository, and copies one commit out of it.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Read},
    path::Path,
    process::Stdio,
};

use super::{Commit, Error, process};
use crate::{
    base::settings::Settings,
    layers::{
        manifest::{Reference, Remote},
        source::snapshot::{Mode, Writer},
    },
};

/// Where a reference points.
#[derive(Debug, Clone)]
pub(crate) struct Tip {
    pub commit: Commit,
    /// The full name of the ref. `None` for a SHA.
    pub name: Option<String>,
}

impl Tip {
    pub fn is_tag(&self) -> bool {
        self.name.as_ref().is_some_and(|name| name.starts_with("refs/tags/"))
    }
}

pub(in crate::layers::source) fn tip(
    settings: &Settings,
    remote: &Remote,
    reference: &Reference,
) -> Result<Tip, Error> {
    let written = reference.as_str();
    if let Some(commit) = Commit::parse(written) {
        return Ok(Tip { commit, name: None });
    }
    let names = if written.starts_with("refs/") || written == "HEAD" {
        vec![written.to_owned()]
    } else {
        vec![format!("refs/tags/{written}"), format!("refs/heads/{written}")]
    };

    let patterns = names.iter().flat_map(|name| [name.clone(), format!("{name}^{{}}")]);
    let listing = list(settings, remote, patterns)?;

    // Git matches the tail of a name, so only exact names count. `^{}` marks a tag's commit.
    let id_of = |name: &str| {
        let mut lines = listing.lines().filter_map(|line| line.split_once('\t'));
        lines.find_map(|(id, listed)| if listed == name { Commit::parse(id) } else { None })
    };
    let mut tips = names.into_iter().filter_map(|name| {
        let commit = id_of(&format!("{name}^{{}}")).or_else(|| id_of(&name))?;
        Some(Tip { commit, name: Some(name) })
    });
    match (tips.next(), tips.next()) {
        (Some(tip), None) => Ok(tip),
        (Some(_), Some(_)) => Err(Error::Ambiguous(written.to_owned())),
        (None, _) => {
            Err(Error::NoSuchRef { name: written.to_owned(), looks_like_sha: reference.is_hex() })
        }
    }
}

/// The names of all tags.
pub(in crate::layers::source) fn tags(
    settings: &Settings,
    remote: &Remote,
) -> Result<Vec<String>, Error> {
    let listing = list(settings, remote, ["refs/tags/*".to_owned()])?;
    let names = listing.lines().filter_map(|line| Some(line.split_once("\trefs/tags/")?.1));
    Ok(names.filter(|name| !name.ends_with("^{}")).map(str::to_owned).collect())
}

/// The name of the default branch, or `HEAD` if the remote does not tell it.
pub(in crate::layers::source) fn default_branch(
    settings: &Settings,
    remote: &Remote,
) -> Result<String, Error> {
    let listing = list(settings, remote, ["HEAD".to_owned()])?;
    let mut names = listing
        .lines()
        .filter_map(|it| it.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
    Ok(names.next().unwrap_or("HEAD").to_owned())
}

/// A line of `<id>\t<name>` for each ref that one of `patterns` matches.
fn list(
    settings: &Settings,
    remote: &Remote,
    patterns: impl IntoIterator<Item = String>,
) -> Result<String, Error> {
    // Naming no repository keeps out the settings of the one around the working directory,
    // which the fetch would not see either.
    let mut git = process::for_remote(Path::new("/dev/null"), settings);
    git.args(["ls-remote", "--symref", "--", remote.as_str()]).args(patterns);
    Ok(String::from_utf8_lossy(&process::transfer(&mut git, settings, remote)?).into_owned())
}

/// Fetches `wanted`, by the ref `name` if there is one, into a new repository at `git_dir`, and
/// writes its snapshot to `out`.
pub(in crate::layers::source) fn fetch(
    settings: &Settings,
    git_dir: &Path,
    remote: &Remote,
    wanted: &Commit,
    name: Option<&str>,
    out: &Path,
) -> Result<Commit, Error> {
    let format = if wanted.as_str().len() == 64 { "sha256" } else { "sha1" };
    let mut init = process::detached();
    init.args(["init", "--quiet", "--bare", "--template=", "--object-format", format, "--"]);
    process::run(init.arg(git_dir))?;

    let fetch = |options: &[&str], refspecs: &[&str]| {
        let mut git = process::for_remote(git_dir, settings);
        // `--keep` makes git report progress, which is how a slow transfer is told from a stalled
        // one.
        git.args([
            "fetch",
            "--progress",
            "--keep",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
        ]);
        process::transfer(
            git.args(options).args(["--", remote.as_str()]).args(refspecs),
            settings,
            remote,
        )
    };
    let shallow =
        fetch(&["--depth=1"], &[&format!("+{}:refs/pin", name.unwrap_or(wanted.as_str()))]);
    let revision = match shallow {
        Ok(_) => "refs/pin",
        // Some servers give out only the tips of refs, or only whole histories.
        Err(Error::Failed(said)) if name.is_none() || said.contains("shallow") => {
            fetch(&[], &["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"])?;
            wanted.as_str()
        }
        Err(error) => return Err(error),
    };

    let mut peel = process::bare(git_dir);
    peel.args(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
    let commit = process::run(&mut peel)
        .ok()
        .and_then(|id| Commit::parse(String::from_utf8_lossy(&id).trim()));
    let commit = commit.ok_or_else(|| Error::NoSuchCommit(wanted.clone()))?;
    export(git_dir, &commit, out)?;
    Ok(commit)
}

struct TreeEntry<'a> {
    path: String,
    mode: Mode,
    /// The id and size of its blob, if that is to be stored.
    blob: Option<(&'a str, usize)>,
}

impl<'a> TreeEntry<'a> {
    /// Parses `<mode> <type> <id> <size>\t<path>`.
    fn parse(record: &'a str) -> Option<Self> {
        let (fields, path) = record.split_once('\t')?;
        let &[mode, _, id, size] = fields.split_whitespace().collect::<Vec<_>>().as_slice() else {
            return None;
        };
        let mode = match mode {
            "100755" => Mode::Executable,
            "120000" => Mode::Link,
            "160000" => Mode::Submodule,
            _ => Mode::File,
        };
        let size =
            size.parse().ok().filter(|&size| size as u64 <= crate::base::disk::MAX_FILE_BYTES);
        Some(Self { path: path.to_owned(), mode, blob: size.map(|size| (id, size)) })
    }
}

/// Copies blobs as git stores them. A checkout or an archive would apply filters and line-end
/// settings, and so differ between machines.
fn export(git_dir: &Path, commit: &Commit, out: &Path) -> Result<(), Error> {
    let listing = process::run(process::bare(git_dir).args([
        "ls-tree",
        "-r",
        "-z",
        "-l",
        "--full-tree",
        commit.as_str(),
    ]))?;
    let listing = String::from_utf8_lossy(&listing);
    let entries = listing.split_terminator('\0').map(TreeEntry::parse).collect::<Option<Vec<_>>>();
    let entries =
        entries.ok_or_else(|| Error::Failed(format!("the tree of {commit} is not readable")))?;

    let ids: String =
        entries.iter().filter_map(|entry| entry.blob).flat_map(|(id, _)| [id, "\n"]).collect();
    let mut git = process::bare(git_dir);
    process::feed(git.args(["cat-file", "--batch", "--buffer"]), ids.as_bytes())?;
    let mut child =
        git.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(process::not_started)?;
    let copied =
        child.stdout.take().map_or(Ok(()), |blobs| copy(entries, BufReader::new(blobs), out));
    child.wait().map_err(process::not_started)?;
    copied.map_err(|error| Error::Cache(format!("`{}`: {error}", out.display())))
}

fn copy(
    entries: Vec<TreeEntry<'_>>,
    mut blobs: BufReader<impl Read>,
    out: &Path,
) -> io::Result<()> {
    let mut snapshot = Writer::new(BufWriter::new(File::create(out)?));
    let (mut header, mut bytes) = (String::new(), Vec::new());
    for TreeEntry { path, mode, blob } in entries {
        let Some((id, size)) = blob else {
            snapshot.add(path, mode, None)?;
            continue;
        };
        header.clear();
        blobs.read_line(&mut header)?;
        if header != format!("{id} blob {size}\n") {
            return Err(io::Error::other(format!("git has no content for `{path}`")));
        }
        // A newline follows each blob.
        bytes.resize(size + 1, 0);
        blobs.read_exact(&mut bytes)?;
        snapshot.add(path, mode, Some(&bytes[..size]))?;
    }
    snapshot.finish()
}
