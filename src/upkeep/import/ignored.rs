//! Keeps an import from putting a source or an entry where git would not commit it.

use super::{ImportPlan, render, walk::IGNORED};
use crate::{base::text::name, layers::source::Ignored, model::paths::LAYER};

impl ImportPlan<'_> {
    /// Leaves each candidate that would have a git-ignored file in the layer. A build does not read
    /// ignored files, so it would remove the original and write nothing in its place.
    pub(super) fn leave_what_git_would_ignore(&mut self) {
        let mut ignored = Ignored::in_place(self.place.root());
        ignored.set_overlay(&self.sources());
        self.leave(|candidate| {
            let files = if candidate.is_written() { render::files(candidate) } else { Vec::new() };
            let mut paths = files.iter().map(|(path, _)| name::join(LAYER, path));
            // If git fails here, the trial build fails too and reports it.
            let path = paths.find(|path| ignored.contains(path, false).unwrap_or(false))?;
            Some(format!("git would ignore `{path}`: add an exception for it to `.gitignore`"))
        });
    }

    /// Whether the file at `path` is left because git ignores it.
    pub(super) fn is_ignored(&self, path: &str) -> bool {
        self.left.iter().any(|left| left.path == path && left.reason == IGNORED)
    }
}
