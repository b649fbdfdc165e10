//! Tells whether the files of a place's documents have changed since they were read.
//!
//! The truth is a stamp of their names, sizes and times. On Linux the kernel says when there is no
//! need to take one, which is nearly always.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use rayon::prelude::*;

use crate::{build::pipeline::LoadedPlace, layers::source::Ignored};

/// The kernel does not hear of changes that another machine makes to a shared disk.
const TRUSTED_FOR: Duration = Duration::from_secs(2);
/// A file can change twice within one tick of the disk's clock. Some disks count whole seconds.
const TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);
const MAX_DEPTH: usize = 34;

#[derive(Debug)]
pub(super) struct Watch {
    /// Each with the number of levels below it that count.
    roots: Vec<(PathBuf, usize)>,
    /// The folders below the roots that git ignores, which are not entered.
    left_out: BTreeSet<PathBuf>,
    /// The files that decide what git ignores, and when each last changed. They are few and lie far
    /// apart, so they are looked at each time.
    rules: Vec<(PathBuf, Option<SystemTime>)>,
    /// `None` if a file is too new to be sure of.
    stamp: Option<u64>,
    taken: Instant,
    events: Option<kernel::Events>,
}

impl Watch {
    /// For the local layers of a survey that began at `started`.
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
        roots.dedup_by(|inner, outer| outer.1 == MAX_DEPTH && inner.0.starts_with(&outer.0));
        let rules: Vec<_> =
            rules.into_iter().map(|file| (file.clone(), last_change(&file))).collect();
        let rules_settled = rules.iter().filter_map(|&(_, changed)| changed.map(settled)).max();
        let (taken, events) = (Instant::now(), kernel::Events::new());
        let mut watch = Self { roots, left_out, rules, stamp: None, taken, events };
        let (stamp, settled) = watch.take_stamp();
        let settled = settled.max(rules_settled.unwrap_or(settled));
        watch.stamp = (settled < started).then_some(stamp);
        watch
    }

    pub fn has_changed(&mut self) -> bool {
        if self.rules.iter().any(|(file, changed)| last_change(file) != *changed) {
            return true;
        }
        let is_quiet = self.events.as_ref().is_some_and(kernel::Events::is_quiet)
            && self.taken.elapsed() < TRUSTED_FOR;
        self.stamp.is_none_or(|stamp| !is_quiet && stamp != self.take_stamp().0)
    }

    /// The stamp, and the time after which any further change would show in it.
    fn take_stamp(&mut self) -> (u64, SystemTime) {
        let (mut paths, mut pending) = (Vec::new(), self.roots.clone());
        // The folder above a root tells of that root being replaced.
        let above =
            self.roots.iter().filter_map(|(root, _)| root.parent()).collect::<BTreeSet<_>>();
        let mut is_heard = above.iter().all(|folder| self.hears(folder));
        paths.extend(above.into_iter().map(Path::to_owned));
        while let Some((path, depth)) = pending.pop() {
            if depth > 0 && !self.left_out.contains(&path) && path.is_dir() {
                is_heard &= self.hears(&path);
                for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
                    match entry.file_type() {
                        Ok(kind) if kind.is_dir() => pending.push((entry.path(), depth - 1)),
                        _ => paths.push(entry.path()),
                    }
                }
            }
            paths.push(path);
        }
        self.events = self.events.take().filter(|_| is_heard);
        self.taken = Instant::now();
        let stamp = |path: &PathBuf| {
            let found = path.symlink_metadata().ok();
            let changed = found.as_ref().map_or(SystemTime::UNIX_EPOCH, changed);
            // A folder's own time moves with files that do not count, so it is no part of the stamp.
            // Yet only that time tells of a file which was removed right after it had been read.
            let file = found.filter(|found| !found.is_dir()).map(|file| (changed, file.len()));
            let mut hasher = DefaultHasher::new();
            (path, file).hash(&mut hasher);
            (hasher.finish(), settled(changed))
        };
        paths
            .par_iter()
            .with_min_len(256)
            .map(stamp)
            .reduce(|| (0, SystemTime::UNIX_EPOCH), |a, b| (a.0.wrapping_add(b.0), a.1.max(b.1)))
    }

    fn hears(&self, folder: &Path) -> bool {
        self.events.as_ref().is_some_and(|events| events.add(folder))
    }
}

/// The time after which a file that `changed` cannot change again without its time moving.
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

#[cfg(target_os = "linux")]
mod kernel {
    use std::{os::fd::OwnedFd, path::Path};

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    /// An event is queued before the call that causes it returns, so none can come too late.
    #[derive(Debug)]
    pub struct Events(OwnedFd);

    impl Events {
        pub fn new() -> Option<Self> {
            inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok().map(Self)
        }

        pub fn add(&self, folder: &Path) -> bool {
            let changes = WatchFlags::MODIFY
                | WatchFlags::ATTRIB
                | WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE
                | WatchFlags::DELETE_SELF
                | WatchFlags::MOVE_SELF;
            inotify::add_watch(&self.0, folder, changes).is_ok()
        }

        /// Whether nothing has happened since it was last asked.
        pub fn is_quiet(&self) -> bool {
            let (mut buffer, mut is_quiet) = ([0; 4096], true);
            while matches!(rustix::io::read(&self.0, &mut buffer), Ok(1..)) {
                is_quiet = false;
            }
            is_quiet
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    /// No other system is asked for events.
    #[derive(Debug)]
    pub enum Events {}

    impl Events {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn add(&self, _: &std::path::Path) -> bool {
            match *self {}
        }

        pub fn is_quiet(&self) -> bool {
            match *self {}
        }
    }
}
