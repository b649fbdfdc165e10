//! Turns a plan into a transaction, in an order that keeps the place usable after a kill.
//!
//! 1. What stands in the way of a new file is removed.
//! 2. Generated files are written, deepest first, so a context file names only files that exist.
//! 3. Shared settings follow, so a hook names only scripts that are there.
//! 4. Orphans are removed.
//! 5. The new lock, which has been the transaction's claim so far, replaces the old one.

use std::{cmp::Reverse, collections::HashSet};

use super::{Change, Plan, change::Step};
use crate::{
    base::{
        disk::{After, Before, Claim, Edit, FolderLock, Kind, Transaction},
        text::name,
    },
    model::paths::LOCK,
};

impl Plan {
    pub(super) fn transaction<'a>(&'a self, lock: &'a FolderLock) -> Transaction<'a> {
        let of_step = |step| self.changes.iter().filter(move |change| change.step == step);
        // For a link or a folder, `old` is a description in words, so it cannot be compared with
        // the disk.
        let file_or_else = |change: &'a Change| match lock.folder().kind(&change.path) {
            Ok(Some(Kind::Link | Kind::Folder)) => Before::Unchecked,
            _ => change.old.as_deref().into(),
        };
        let mut transaction = Transaction::new(lock);
        let mut push = |path, before, after| transaction.push(Edit { path, before, after });

        // In reverse, so that a folder's files go before it does.
        for change in of_step(Step::Clear).rev() {
            push(change.path(), file_or_else(change), After::Removed);
            push(change.path(), Before::Unchecked, After::WithoutEmptyParents);
        }

        let cleared: HashSet<_> = of_step(Step::Clear).map(|it| name::folded(&it.path)).collect();
        let mut generated: Vec<_> = of_step(Step::Write).collect();
        generated.sort_by_cached_key(|change| Reverse(name::ancestors(&change.path).count()));
        for change in generated {
            // Whether clearing `a.md` also clears `A.md` depends on the file system.
            let before = if cleared.contains(&name::folded(&change.path)) {
                Before::Unchecked
            } else {
                change.old.as_deref().into()
            };
            let bytes = change.new.as_ref().map_or(&[][..], |new| &new.bytes);
            push(change.path(), before, After::Generated { bytes, executable: change.executable });
        }

        for change in of_step(Step::Merge) {
            let after = match &change.new {
                Some(new) => After::Authored { bytes: &new.bytes, executable: false },
                None => After::Removed,
            };
            push(change.path(), file_or_else(change), after);
        }
        for change in of_step(Step::Prune) {
            push(change.path(), change.old.as_deref().into(), After::Removed);
        }
        for path in &self.vacated {
            push(path, Before::Unchecked, After::WithoutEmptyParents);
        }
        transaction
    }

    pub(super) fn claim(&self) -> Claim<'_> {
        let change = self.changes.iter().find(|change| change.path == LOCK);
        Claim { text: &self.lock, becomes: change.map(|it| (LOCK, it.old.as_deref().into())) }
    }
}
