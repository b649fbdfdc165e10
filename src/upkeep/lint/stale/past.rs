//! What a repository was like at the commits in which lines of its context were written.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::Hash,
    iter,
    ops::Range,
};

use indexmap::IndexSet;

use super::words::Words;
use crate::{
    base::text::name,
    layers::source::git::{
        Error,
        history::{Change, History},
    },
};

/// A commit, as its position in the history of the pages. A higher number is older.
pub(super) type Age = usize;

/// When lines and names were added to the pages.
pub(super) struct Writing {
    commits: Vec<String>,
    /// The newest and the oldest commit that added each line. They differ if the line has moved.
    lines: HashMap<String, [Age; 2]>,
    /// The same for each name.
    names: HashMap<String, [Age; 2]>,
}

impl Writing {
    pub fn read(history: &History<'_>, pages: &[&str], names: &Words<'_>) -> Result<Self, Error> {
        let mut writing =
            Self { commits: Vec::new(), lines: HashMap::new(), names: HashMap::new() };
        for (age, (commit, added)) in history.added_lines(pages)?.into_iter().enumerate() {
            writing.commits.push(commit);
            for line in added {
                let mut is_wanted = false;
                for (name, _) in names.find(line.as_bytes()) {
                    writing.names.entry(name.to_owned()).or_insert([age; 2])[1] = age;
                    is_wanted = true;
                }
                if is_wanted {
                    writing.lines.entry(line).or_insert([age; 2])[1] = age;
                }
            }
        }
        Ok(writing)
    }

    pub fn of_line(&self, line: &str) -> impl Iterator<Item = Age> + use<> {
        self.lines.get(line.trim()).copied().into_iter().flatten()
    }

    pub fn of_name(&self, name: &str) -> impl Iterator<Item = Age> + use<> {
        self.names.get(name).copied().into_iter().flatten()
    }

    pub fn commit(&self, age: Age) -> &str {
        &self.commits[age]
    }
}

/// The content that a file had at the commits in `ages`.
struct Version {
    blob: String,
    ages: Range<Age>,
}

/// A file that has changed or gone since one of the commits.
struct File {
    /// Its earlier contents, the newest first.
    versions: Vec<Version>,
    is_gone: bool,
}

pub(super) struct Past<'a> {
    pub history: &'a History<'a>,
    pub writing: Writing,
    pub uncommitted: Vec<Change>,
    files: BTreeMap<String, File>,
    /// For each file name, stem and folder name, the files that are gone and have it.
    gone_by_name: HashMap<String, Vec<String>>,
}

impl<'a> Past<'a> {
    /// Goes back from the working tree through `ages`. Each step is compared with the one before
    /// it, so the cost is that of the changes, however many steps there are.
    pub fn read(
        history: &'a History<'a>,
        head: &str,
        writing: Writing,
        ages: &BTreeSet<Age>,
    ) -> Result<Self, Error> {
        let commits = iter::once(head).chain(ages.iter().map(|&age| writing.commit(age)));
        let commits: Vec<_> = commits.collect();
        let (steps, uncommitted) =
            rayon::join(|| history.steps_back(&commits), || history.uncommitted());
        let (steps, uncommitted) = (ages.iter().copied().zip(steps?), uncommitted?);

        let mut files = BTreeMap::new();
        for (age, changes) in iter::once((0, uncommitted.clone())).chain(steps) {
            for Change { path, blob, is_deleted, .. } in changes {
                let file =
                    files.entry(path).or_insert(File { versions: Vec::new(), is_gone: is_deleted });
                if let Some(newer) = file.versions.last_mut() {
                    newer.ages.end = newer.ages.end.min(age);
                }
                file.versions.extend(blob.map(|blob| Version { blob, ages: age..Age::MAX }));
            }
        }
        let gone_by_name = gone_by_name(&files);
        Ok(Self { history, writing, uncommitted, files, gone_by_name })
    }

    /// The files that were there at `age` and are gone, and that have `name` as the name of a
    /// folder, as theirs or as their stem.
    pub fn gone_with<'p>(
        &'p self,
        name: &str,
        age: Age,
    ) -> impl Iterator<Item = &'p str> + use<'p, 'a> {
        let paths = self.gone_by_name.get(name).into_iter().flatten().map(String::as_str);
        paths.filter(move |&path| self.files[path].versions.iter().any(|it| it.ages.contains(&age)))
    }

    /// The names that `read` finds in each file that `is_wanted`, as it was at any of `ages`.
    pub fn search<T: Hash + Eq>(
        &self,
        ages: &BTreeSet<Age>,
        is_wanted: impl Fn(&str) -> bool,
        mut read: impl FnMut(&str, &[u8]) -> Vec<T>,
    ) -> Result<Definitions<'_, T>, Error> {
        // Git stores the versions of one file as deltas, and reads them fastest together.
        let versions: Vec<_> = self
            .files
            .iter()
            .filter(|(path, _)| is_wanted(path))
            .flat_map(|(path, file)| iter::repeat(path.as_str()).zip(&file.versions))
            .filter(|(_, version)| ages.range(version.ages.clone()).next().is_some())
            .collect();
        let blobs: Vec<_> = versions.iter().map(|(_, version)| version.blob.as_str()).collect();
        let mut found = HashMap::<_, Vec<_>>::new();
        self.history.read(&blobs, |index, content| {
            for name in read(versions[index].0, content) {
                found.entry(name).or_default().push(versions[index]);
            }
        })?;
        Ok(Definitions(found))
    }
}

fn gone_by_name(files: &BTreeMap<String, File>) -> HashMap<String, Vec<String>> {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (path, _) in files.iter().filter(|(_, file)| file.is_gone) {
        let stem = name::leaf(path).rsplit_once('.').map(|(stem, _)| stem);
        for part in path.split('/').chain(stem).collect::<IndexSet<_>>() {
            by_name.entry(part.to_owned()).or_default().push(path.clone());
        }
    }
    by_name
}

/// For each name, the files that once defined it.
pub(super) struct Definitions<'p, T>(HashMap<T, Vec<(&'p str, &'p Version)>>);

impl<'p, T: Hash + Eq> Definitions<'p, T> {
    /// The files that defined `name` at `age`, sorted.
    pub fn files(&self, name: &T, age: Age) -> impl Iterator<Item = &'p str> {
        let versions = self.0.get(name).into_iter().flatten();
        versions.filter(move |(_, version)| version.ages.contains(&age)).map(|&(path, _)| path)
    }
}
