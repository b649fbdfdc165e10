//! Detects whether the files of a place's layers have changed since they were loaded.
//!
//! It compares a stamp, which is a hash of their names, sizes and change times.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rayon::prelude::*;

use crate::{base::disk::Walk, build::pipeline::LoadedPlace, layers::source::Ignored};

/// The resolution of file times. Two changes within one tick can leave a file with the same time.
const TICK: Duration = Duration::from_millis(20);
/// The resolution of file times on a file system that stores only whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);
const MAX_DEPTH: usize = 34;

#[derive(Debug)]
pub(super) struct Watch {
    /// The paths to watch, each with the number of levels below it that are watched too.
    roots: Vec<(PathBuf, usize)>,
    /// The folders below the roots that git ignores, which are not entered.
    left_out: BTreeSet<PathBuf>,
    /// The files that decide what git ignores, and when each last changed. Some lie outside the
    /// roots, so they are checked one by one.
    rules: Vec<(PathBuf, Option<SystemTime>)>,
    /// `None` if a file changed so recently that a further change might not show in the stamp.
    stamp: Option<u64>,
}

impl Watch {
    /// Watches the local layers of a place whose loading began at `started`.
    pub fn new(loaded: &LoadedPlace, started: SystemTime) -> Self {
        let (mut roots, mut left_out, mut rules) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for layer in &loaded.layers {
            let Some(((tree, _), folder)) = loaded.mount(&layer.id).zip(loaded.folder(&layer.id))
            else {
                continue;
            };
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            roots.extend(
                entries
                    .filter(|entry| entry.file_name().eq_ignore_ascii_case("library"))
                    .map(|entry| (entry.path(), MAX_DEPTH)),
            );
            roots.extend(
                tree.local_root()
                    .iter()
                    .flat_map(|top| layer.linked.iter().map(|path| (top.join(path), MAX_DEPTH))),
            );
            roots.push((folder, 1));
            if let Some(evidence) = tree.ignored().map(Ignored::evidence) {
                left_out.extend(evidence.left_out);
                rules.extend(evidence.files);
            }
        }
        roots.sort();
        roots.dedup_by(|(inner, _), (outer, levels)| {
            *levels == MAX_DEPTH && inner.starts_with(outer)
        });
        let rules: Vec<_> =
            rules.into_iter().map(|file| (file.clone(), last_change(&file))).collect();
        let rules_settled = rules.iter().filter_map(|&(_, changed)| changed.map(settled)).max();
        let mut watch = Self { roots, left_out, rules, stamp: None };
        let (stamp, settled) = watch.take_stamp();
        let settled = settled.max(rules_settled.unwrap_or(settled));
        watch.stamp = (settled < started).then_some(stamp);
        watch
    }

    pub fn has_changed(&self) -> bool {
        self.rules.iter().any(|(file, changed)| last_change(file) != *changed)
            || self.stamp.is_none_or(|stamp| stamp != self.take_stamp().0)
    }

    /// The stamp, and the time after which any further change would show in it.
    fn take_stamp(&self) -> (u64, SystemTime) {
        // The time of a root's parent folder changes when the root itself is replaced.
        let above: BTreeSet<_> = self.roots.iter().filter_map(|(root, _)| root.parent()).collect();
        let mut paths: Vec<_> = above.into_iter().map(Path::to_owned).collect();
        for (root, levels) in &self.roots {
            let mut walk = Walk::new([(root.clone(), root.is_dir())]);
            while let Some((path, is_folder)) = walk.next() {
                if is_folder && walk.depth() <= *levels && !self.left_out.contains(&path) {
                    walk.enter(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| {
                        (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()))
                    }));
                }
                paths.push(path);
            }
        }
        let stamp = |path: &PathBuf| {
            let found = path.symlink_metadata().ok();
            let changed = found.as_ref().map_or(SystemTime::UNIX_EPOCH, changed);
            // A folder's time also changes for files that are not watched, so it is left out of the
            // stamp. It does count as a recent change, because nothing else reveals a file that was
            // removed right after it was read.
            let file = found.filter(|found| !found.is_dir()).map(|file| (changed, file.len()));
            let mut hasher = DefaultHasher::new();
            (path, file).hash(&mut hasher);
            (hasher.finish(), settled(changed))
        };
        paths
            .par_iter()
            .map(stamp)
            .reduce(|| (0, SystemTime::UNIX_EPOCH), |a, b| (a.0.wrapping_add(b.0), a.1.max(b.1)))
    }
}

/// The end of the tick in which a file `changed`. Any later change gives the file a new time.
fn settled(changed: SystemTime) -> SystemTime {
    let since = changed.duration_since(SystemTime::UNIX_EPOCH);
    changed + if since.is_ok_and(|since| since.subsec_nanos() == 0) { COARSE_TICK } else { TICK }
}

fn last_change(file: &Path) -> Option<SystemTime> {
    file.metadata().ok().filter(Metadata::is_file).as_ref().map(changed)
}

/// When a file last changed in any way. No program can set this time back.
#[cfg(unix)]
fn changed(file: &Metadata) -> SystemTime {
    use std::os::unix::fs::MetadataExt;
    SystemTime::UNIX_EPOCH
        + Duration::new(
            file.ctime().try_into().unwrap_or(0),
            file.ctime_nsec().try_into().unwrap_or(0),
        )
}

#[cfg(not(unix))]
fn changed(file: &Metadata) -> SystemTime {
    file.modified().unwrap_or(SystemTime::UNIX_EPOCH)
}
