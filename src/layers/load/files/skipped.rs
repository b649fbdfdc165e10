//! Leaves out of a layer the files that git ignores and the backups that editors make, and notes
//! those that look like sources.

use std::{collections::BTreeSet, sync::PoisonError};

use super::{Entry, Files};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, count, quoted},
        disk::Kind,
        text::name,
    },
    layers::{load, source::ignored},
};

/// The most names that a note lists after the first. With more, it gives only their number.
const MAX_NAMED: usize = 8;

/// Why a file that looks like a source is left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SkipReason {
    Ignored,
    Backup,
}

impl Entry {
    /// Whether the path is one at or below which a loader could read a source.
    fn may_be_source(&self) -> bool {
        let top = self.path.split('/').next().unwrap_or_default();
        if self.name.starts_with('.') {
            top.eq_ignore_ascii_case("skills") && self.path.matches('/').count() > 1
        } else if load::source_paths().any(|known| known.eq_ignore_ascii_case(top)) {
            self.kind != Kind::File || load::is_source(&self.path)
        } else {
            // Any other folder is entered only for its records or for a collection.
            top != self.path || load::is_source(&self.path)
        }
    }
}

impl Files<'_> {
    /// Whether a listing includes `entry`. One that is left out gets a note if it may be a source.
    pub(super) fn keeps(&self, entry: &Entry, is_backup: bool) -> Result<bool, Diagnostic> {
        if is_backup {
            if entry.may_be_source() {
                self.skip(entry, SkipReason::Backup);
            }
            return Ok(false);
        }
        let is_skipped = entry.matches_pattern && entry.may_be_source() && self.skips(entry)?;
        Ok(!is_skipped)
    }

    /// Notes on the files that were left out so far: one for each folder and reason.
    pub fn notes(&self) -> Vec<Diagnostic> {
        let note = |((folder, skip), names): (&(String, SkipReason), &BTreeSet<String>)| {
            let mut names = names.iter();
            let first = name::join(folder, names.next()?);
            let (why, hint) = match skip {
                SkipReason::Ignored => ("git ignores it", ignored::ADVICE),
                SkipReason::Backup => {
                    ("it has the name of a backup", "delete it, or rename it to have it compiled")
                }
            };
            let more = match names.len() {
                0 => String::new(),
                1..=MAX_NAMED => format!("; the same goes for {}", quoted(names)),
                more => format!("; the same goes for {} beside it", count(more, "other")),
            };
            let note = Diagnostic::new(
                Code::Skipped,
                format!("`{first}` is not compiled, as {why}{more}"),
            );
            Some(note.in_file(format!("{}{first}", self.layer.prefix)).with_hint(hint))
        };
        self.skipped
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .filter_map(note)
            .collect()
    }

    fn skip(&self, entry: &Entry, skip: SkipReason) {
        let mut skipped = self.skipped.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = name::parent(&entry.path).to_owned();
        skipped.entry((folder, skip)).or_default().insert(entry.name.clone());
    }

    /// Whether git ignores `entry`. If so, it is recorded for a note. A listing already leaves out
    /// ignored files in a layer's standard folders, so only code that reads other files needs this.
    pub fn skips(&self, entry: &Entry) -> Result<bool, Diagnostic> {
        let is_ignored =
            entry.matches_pattern && self.is_ignored(entry, &entry.real, entry.kind)?;
        if is_ignored {
            self.skip(entry, SkipReason::Ignored);
        }
        Ok(is_ignored)
    }

    /// Whether git ignores `real`, which is the path of `entry` or one that its link leads through.
    pub(super) fn is_ignored(
        &self,
        entry: &Entry,
        real: &str,
        kind: Kind,
    ) -> Result<bool, Diagnostic> {
        let Some(ignored) = self.tree.ignored() else { return Ok(false) };
        ignored
            .contains(real, kind == Kind::Folder)
            .map_err(|error| error.in_file(self.show(entry)))
    }
}
