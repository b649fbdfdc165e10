//! Keeps an import from putting a source or an entry where git would not commit it.

use super::{Proposal, render, walk::IGNORED};
use crate::{base::text::name, layers::source::Ignored, model::paths::LAYER};

impl Proposal<'_> {
    /// Leaves each find of which git would ignore a file in the layer. That file would be no source,
    /// and so the next build would remove its original.
    pub(super) fn leave_what_git_would_ignore(&mut self) {
        let mut ignored = Ignored::in_place(self.place.root());
        ignored.suppose(&self.sources());
        self.leave(|find| {
            let files = if find.is_written() { render::files(find) } else { Vec::new() };
            let mut paths = files.iter().map(|(path, _)| name::join(LAYER, path));
            // If git cannot tell, the trial build fails and says so.
            let path = paths.find(|path| ignored.contains(path, false).unwrap_or(false))?;
            Some(format!("git would ignore `{path}`: add an exception for it to `.gitignore`"))
        });
    }

    /// Whether the file at `path` is left because git ignores it.
    pub(super) fn is_ignored(&self, path: &str) -> bool {
        self.left.iter().any(|left| left.path == path && left.reason == IGNORED)
    }
}
