//! Protects originals: the hand-written files that `import` adopted. A build saves a copy before it
//! replaces one, since the imported source may have been deleted in the meantime.

use super::{Change, Ledger};
use crate::{build::emit::header, engines::Target};

/// Marks each of `changes` that replaces or removes an original, so that its old bytes are saved.
pub(super) fn protect(ledger: &Ledger, changes: &mut [Change]) {
    // A lock may lack the `imported` lines. If no build has written the lock yet, every file that
    // it lists is an original.
    let is_hand_written_context = |change: &Change| {
        Target::is_context_file(&change.path)
            && change.old.as_ref().is_some_and(|old| {
                let digest = header::digest(&change.path, old);
                !header::is_present(old) && ledger.file(&change.path).any(|it| it.digest == digest)
            })
    };
    let is_unbuilt = ledger.may_be_unbuilt() || changes.iter().any(is_hand_written_context);
    let is_listed = |path: &str| {
        ledger.file(path).next().is_some() || ledger.entries().any(|entry| entry.file == path)
    };
    for change in changes.iter_mut().filter(|change| change.old.is_some()) {
        change.needs_backup |=
            ledger.is_imported(&change.path) || (is_unbuilt && is_listed(&change.path));
    }
}
