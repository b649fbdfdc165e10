//! What a repository was like at the commits in which lines of its context were written.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, HashMap},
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

/// The files of an earlier commit that have changed or gone since.
pub(super) struct Snapshot {
    /// The id of each one's content then, by its path.
    pub blobs: BTreeMap<String, String>,
    gone: Vec<String>,
    /// For each file name, stem and folder name, the paths in `gone` that have it.
    by_name: OnceCell<HashMap<String, Vec<usize>>>,
}

impl Snapshot {
    fn new(committed: Vec<Change>, uncommitted: &[Change]) -> Self {
        let mut files: BTreeMap<_, _> = uncommitted
            .iter()
            .map(|it| (it.path.clone(), (it.blob.clone(), it.is_deleted)))
            .collect();
        for Change { path, blob, is_deleted, .. } in committed {
            let is_deleted = is_deleted || files.get(&path).is_some_and(|it| it.1);
            files.insert(path, (blob, is_deleted));
        }
        let gone = files.iter().filter(|(_, (blob, is_deleted))| blob.is_some() && *is_deleted);
        let gone = gone.map(|(path, _)| path.clone()).collect();
        let blobs = files.into_iter().filter_map(|(path, (blob, _))| Some((path, blob?))).collect();
        Self { blobs, gone, by_name: OnceCell::new() }
    }

    /// The files that are gone, and have `name` as the name of a folder, as theirs or as their stem.
    pub fn gone_with(&self, name: &str) -> impl Iterator<Item = &str> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for (index, path) in self.gone.iter().enumerate() {
                let stem = name::leaf(path).rsplit_once('.').map(|(stem, _)| stem);
                for part in path.split('/').chain(stem).collect::<IndexSet<_>>() {
                    by_name.entry(part.to_owned()).or_default().push(index);
                }
            }
            by_name
        });
        by_name.get(name).into_iter().flatten().map(|&index| self.gone[index].as_str())
    }
}

pub(super) struct Past<'a> {
    pub history: &'a History<'a>,
    pub writing: Writing,
    pub snapshots: BTreeMap<Age, Snapshot>,
    pub uncommitted: Vec<Change>,
}

impl<'a> Past<'a> {
    pub fn read(
        history: &'a History<'a>,
        head: &str,
        writing: Writing,
        ages: &IndexSet<Age>,
    ) -> Result<Self, Error> {
        let commits: Vec<_> = ages.iter().map(|&age| writing.commit(age)).collect();
        let (committed, uncommitted) =
            rayon::join(|| history.changes_since(&commits, head), || history.uncommitted());
        let (mut committed, uncommitted) = (committed?, uncommitted?);
        let snapshot = |&age: &Age| {
            (
                age,
                Snapshot::new(
                    committed.remove(writing.commit(age)).unwrap_or_default(),
                    &uncommitted,
                ),
            )
        };
        Ok(Self { history, snapshots: ages.iter().map(snapshot).collect(), writing, uncommitted })
    }

    /// What `read` finds in each file that `is_wanted` and that one of `ages` had, by the id of
    /// its content.
    pub fn search<T>(
        &self,
        ages: &IndexSet<Age>,
        is_wanted: impl Fn(&str) -> bool,
        mut read: impl FnMut(&str, &[u8]) -> Option<T>,
    ) -> Result<HashMap<&str, T>, Error> {
        let files = ages.iter().flat_map(|age| &self.snapshots[age].blobs);
        let mut files: Vec<_> = files.filter(|(path, _)| is_wanted(path)).collect();
        // Git stores the versions of one file as deltas, and reads them fastest together.
        files.sort_unstable();
        files.dedup();
        let (blobs, mut found) =
            (files.iter().map(|it| it.1.as_str()).collect::<Vec<_>>(), HashMap::new());
        self.history.read(&blobs, |index, content| {
            found.extend(read(files[index].0, content).map(|it| (blobs[index], it)));
        })?;
        Ok(found)
    }
}
