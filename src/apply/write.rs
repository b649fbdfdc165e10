//! Carries out a plan so that a kill at any point leaves every file whole and the tree mendable.
//!
//! 1. Every new file is written under the staging folder. A failure here changes nothing.
//! 2. The new lock is put there as a *claim*, so the next build owns whatever this one leaves.
//! 3. Files are renamed into place, then settings; then orphans are removed.
//! 4. The claim is renamed to the lock, and the staging folder goes.
//!
//! A folder that the place lacks arrives in one rename, with all that is in it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use rayon::prelude::*;

use super::{Cause, Change, Plan, STAGING, Site, change::Step, ledger::CLAIM};
use crate::{
    diagnostic::{Code, Diagnostic, Diagnostics, Result},
    disk::{Blob, Kind, if_exists},
    model::Content,
    place::{LAYER, LOCK},
    text::name,
};

/// Stands in for the staging folder while the place has no layer to hold that.
const FIRST_STAGING: &str = ".agent.staging";
/// Below the staging folder: the new files, at their paths in the place.
const DRAFTS: &str = "drafts";
/// The name of a draft that is copied beside its target, when that is on another file system.
const SIBLING: &str = ".agent-ctx-draft";

/// Reports each folder that a change needs and may not write to.
pub(super) fn check_access(site: &Site<'_>, changes: &[Change], found: &mut Diagnostics) {
    let (mut seen, mut checked) = (BTreeSet::new(), BTreeSet::new());
    for path in changes.iter().map(|change| change.path.as_str()).chain([STAGING]) {
        // The deepest folder that exists is the one that gains or loses an entry.
        let mut folder = "";
        for above in name::ancestors(path) {
            if seen.contains(&(above, false)) {
                break;
            }
            let exists = seen.contains(&(above, true))
                || matches!(site.folder.kind(above), Ok(Some(Kind::Folder)));
            seen.insert((above, exists));
            if !exists {
                break;
            }
            folder = above;
        }
        if checked.insert(folder) && !is_writable(&site.folder.join(folder)) {
            let shown =
                if folder.is_empty() { site.place.to_string() } else { site.place.show(folder) };
            found.push(
                Diagnostic::new(
                    Code::ReadOnly,
                    format!("the folder `{shown}` is read-only, and `{path}` must change"),
                )
                .in_file(&shown)
                .with_hint("make it writable, or use `agent-ctx check`, which writes nothing"),
            );
        }
    }
}

/// A folder that nobody may write to counts for root too, so that a container acts like a laptop.
#[cfg(unix)]
fn is_writable(folder: &Path) -> bool {
    use rustix::fs::{Access, access};
    access(folder, Access::WRITE_OK).is_ok()
        && fs::metadata(folder).is_ok_and(|found| !found.permissions().readonly())
}

/// Windows has no cheap answer, and its read-only mark on a folder means something else.
#[cfg(not(unix))]
fn is_writable(_: &Path) -> bool {
    true
}

pub(super) fn commit(site: &Site<'_>, plan: &Plan) -> Result<(), Diagnostic> {
    let writer = Writer { site };
    let of_step = |step| plan.changes.iter().filter(move |change| change.step == step);
    let staging = site.folder.join(STAGING);
    let drafts = staging.join(DRAFTS);
    let merged = |index: usize| drafts.join(format!("{index}"));
    let tree = drafts.join("tree");

    let claim = (0..u32::MAX)
        .map(|number| staging.join(format!("{CLAIM}{number}")))
        .find(|path| !path.exists())
        .unwrap_or_default();
    let prepare = || {
        writer.at(STAGING, || {
            if_exists(fs::remove_dir_all(&drafts))?;
            fs::create_dir_all(&tree)
        })?;
        writer.draft_tree(&tree, &of_step(Step::Write).collect::<Vec<_>>())?;
        for (index, change) in of_step(Step::Merge).enumerate() {
            writer.draft_merged(&merged(index), change)?;
        }
        writer.at(LOCK, || {
            let draft = drafts.join("lock");
            fs::write(&draft, &plan.lock)?;
            fs::rename(&draft, &claim)
        })
    };
    prepare().inspect_err(|_| {
        // An earlier build's claim must outlive this failure, so only an empty folder goes.
        let _ = fs::remove_dir_all(&drafts);
        let _ = fs::remove_dir(&staging);
    })?;

    if site.ledger.was_interrupted() {
        writer.remove_siblings();
    }
    // In reverse, so that a folder's files go before it does.
    for change in of_step(Step::Clear).rev() {
        writer.remove(&change.path)?;
        writer.remove_empty_folders(&change.path);
    }
    writer.graft(&tree, "")?;
    for (index, change) in of_step(Step::Merge).enumerate() {
        match change.new {
            Some(_) => writer
                .at(&change.path, || place_file(&merged(index), &site.folder.join(&change.path)))?,
            None => writer.remove(&change.path)?,
        }
    }
    for change in of_step(Step::Prune) {
        writer.remove(&change.path)?;
    }
    for path in &plan.vacated {
        writer.remove_empty_folders(path);
    }
    if plan.changes_lock() {
        writer.at(LOCK, || fs::rename(&claim, site.folder.join(LOCK)))?;
    }
    writer.at(STAGING, || fs::remove_dir_all(&staging))
}

/// Writes files of the repo layer, and then the lock that gives their originals to the next build.
///
/// No claim is staked: until every source is in place, no build may take an original for its own.
/// A layer that is new arrives in one rename.
pub(crate) fn add_sources(
    site: &Site<'_>,
    sources: &BTreeMap<String, Blob>,
    lock: &str,
) -> Result<()> {
    let change = |path: &str, bytes: &[u8], executable| Change {
        executable,
        ..Change::new(path, Cause::Missing, Step::Write).to(Content::new(bytes))
    };
    let sources =
        sources.iter().map(|(path, blob)| change(path, &blob.bytes, blob.executable == Some(true)));
    let mut changes: Vec<_> = sources.chain([change(LOCK, lock.as_bytes(), false)]).collect();
    let mut found = Diagnostics::default();
    check_access(site, &changes, &mut found);
    found.checkpoint()?;

    let writer = Writer { site };
    let is_new = !site.folder.join(LAYER).exists();
    let staging = if is_new { FIRST_STAGING } else { STAGING };
    let folder = site.folder.join(staging);
    // A new layer is drafted as the staging folder itself, so that one rename leaves nothing behind.
    let tree = if is_new { folder.clone() } else { folder.join(DRAFTS) };
    for change in changes.iter_mut().filter(|_| is_new) {
        change.path.drain(..=LAYER.len());
    }
    let write = || {
        writer.at(staging, || {
            if_exists(fs::remove_dir_all(&folder))?;
            fs::create_dir_all(&tree)
        })?;
        writer.draft_tree(&tree, &changes.iter().collect::<Vec<_>>())?;
        // These become the only copy of people's work, once a build has replaced the originals.
        changes.par_iter().try_for_each(|change| {
            writer.at(&change.path, || {
                File::options().write(true).open(tree.join(&change.path))?.sync_all()
            })
        })?;
        if is_new {
            return writer.at(LAYER, || fs::rename(&tree, site.folder.join(LAYER)));
        }
        let last = folder.join("lock");
        writer.at(LOCK, || fs::rename(tree.join(LOCK), &last))?;
        writer.graft(&tree, "")?;
        writer.at(LOCK, || fs::rename(&last, site.folder.join(LOCK)))
    };
    let written = write();
    let tidied = writer.at(staging, || if_exists(fs::remove_dir_all(&folder)));
    Ok(written.and(tidied.map(drop))?)
}

struct Writer<'a> {
    site: &'a Site<'a>,
}

impl Writer<'_> {
    /// Runs `work`, and blames a failure on `path`.
    fn at<T>(&self, path: &str, work: impl FnOnce() -> io::Result<T>) -> Result<T, Diagnostic> {
        work().map_err(|error| Diagnostic::io("write", self.site.place.show(path), &error))
    }

    fn draft_tree(&self, tree: &Path, changes: &[&Change]) -> Result<(), Diagnostic> {
        // Sorted paths keep each thread in folders of its own, whose locks it then has to itself.
        changes.par_iter().with_min_len(16).try_for_each_init(
            || "",
            |ready, change| {
                self.at(&change.path, || {
                    let folder = name::parent(&change.path);
                    if *ready != folder && name::below(ready, folder).is_none() {
                        fs::create_dir_all(tree.join(folder))?;
                        *ready = folder;
                    }
                    draft(&tree.join(&change.path), change).map(drop)
                })
            },
        )
    }

    /// A file that people write too keeps its permissions, and is on disk before it is renamed:
    /// no build could bring back their part after a power cut.
    fn draft_merged(&self, path: &Path, change: &Change) -> Result<(), Diagnostic> {
        self.at(&change.path, || {
            let file = draft(path, change)?;
            if change.old.is_some() {
                file.set_permissions(
                    fs::metadata(self.site.folder.join(&change.path))?.permissions(),
                )?;
                file.sync_all()?;
            }
            Ok(())
        })
    }

    /// Moves what is in the folder `path` of `tree` into the same folder of the place.
    fn graft(&self, tree: &Path, path: &str) -> Result<(), Diagnostic> {
        let entries =
            self.at(path, || fs::read_dir(tree.join(path))?.collect::<io::Result<Vec<_>>>())?;
        // Folders first: a context file then names only what is already there.
        let mut entries: Vec<_> =
            entries.iter().map(|entry| (!entry.path().is_dir(), entry.file_name())).collect();
        entries.sort();
        for (is_file, entry) in entries {
            let path = name::join(path, &entry.to_string_lossy());
            let (draft, target) = (tree.join(&path), self.site.folder.join(&path));
            if is_file {
                self.at(&path, || place_file(&draft, &target))?;
            } else if target.exists() || !self.at(&path, || place_folder(&draft, &target))? {
                self.graft(tree, &path)?;
            }
        }
        Ok(())
    }

    /// Removes a file, a link, or a folder that holds nothing but folders.
    fn remove(&self, path: &str) -> Result<(), Diagnostic> {
        let target = self.site.folder.join(path);
        let remove = || match self.site.folder.kind(path)? {
            None => Ok(()),
            Some(Kind::Folder) => {
                let mut folders = walkdir::WalkDir::new(&target).contents_first(true).into_iter();
                folders.try_for_each(|folder| fs::remove_dir(folder?.path()))
            }
            // Windows removes a link to a folder as a folder.
            Some(Kind::Link) => fs::remove_file(&target).or_else(|_| fs::remove_dir(&target)),
            Some(_) => fs::remove_file(&target),
        };
        remove().map_err(|error| Diagnostic::io("remove", self.site.place.show(path), &error))
    }

    fn remove_empty_folders(&self, above: &str) {
        for folder in name::ancestors(above).rev() {
            if if_exists(fs::remove_dir(self.site.folder.join(folder))).is_err() {
                break;
            }
        }
    }

    /// Removes the drafts that a killed build may have left beside its artifacts.
    fn remove_siblings(&self) {
        let ledger = self.site.ledger;
        let paths =
            ledger.files().map(|file| &file.path).chain(ledger.entries().map(|entry| &entry.file));
        let folders: BTreeSet<_> = paths.map(|path| name::parent(path)).collect();
        for sibling in folders.into_iter().map(|folder| name::join(folder, SIBLING)) {
            let is_inside = sibling.split('/').all(|part| name::check(part).is_ok());
            if is_inside && matches!(self.site.read(&sibling), Ok(crate::disk::Found::File(_))) {
                let _ = fs::remove_file(self.site.folder.join(&sibling));
            }
        }
    }
}

fn draft(path: &Path, change: &Change) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if change.executable { 0o777 } else { 0o666 },
    );
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(change.new.as_ref().map_or(&[], |new| &new.bytes))?;
    Ok(file)
}

fn place_file(draft: &Path, target: &Path) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    match fs::rename(draft, target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !folder.exists() => {
            fs::create_dir_all(folder)?;
            place_file(draft, target)
        }
        // An engine's folder may be a mount of its own, as in a development container.
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let sibling = folder.join(SIBLING);
            if_exists(fs::remove_file(&sibling))?;
            fs::copy(draft, &sibling)?;
            File::options().write(true).open(&sibling)?.sync_all()?;
            fs::rename(&sibling, target)
        }
        done => done,
    }
}

/// Whether the folder moved whole. If it could not, an empty one stands ready for its files.
fn place_folder(draft: &Path, target: &Path) -> io::Result<bool> {
    match fs::rename(draft, target) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            fs::create_dir(target).map(|()| false)
        }
        moved => moved.map(|()| true),
    }
}
