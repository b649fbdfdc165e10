//! Resolves the symbolic links of a layer. A link is followed only while it stays inside the layer.

use super::{Entry, Files};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk::Kind,
        text::name,
    },
    engines,
    layers::source::ignored,
};

/// The most links to follow for one entry. More than that counts as a loop.
const MAX_LINKS: usize = 32;

impl Files<'_> {
    /// The resolved path of `entry` in the tree, and whether that is a file or a folder.
    pub(super) fn resolve(&self, entry: &Entry) -> Result<(String, Kind), Diagnostic> {
        let (real, kind) = match entry.kind {
            Kind::Link => self.follow(entry)?,
            kind => (entry.real.clone(), kind),
        };
        if kind == Kind::Other {
            let message =
                "this is a git submodule or a special file, so it has no content to compile";
            return Err(self
                .diagnostic(entry, Code::NotContent, message)
                .with_hint("put the files themselves in the layer"));
        }
        Ok((real, kind))
    }

    /// Follows a link one component at a time, so that a folder and a commit behave alike.
    fn follow(&self, entry: &Entry) -> Result<(String, Kind), Diagnostic> {
        let bad = |problem: &str| {
            self.diagnostic(entry, Code::BadLink, format!("this symbolic link {problem}"))
                .with_hint("replace it with a copy, or with a relative link to a source file in the same layer")
        };
        let outside = || bad("leads out of the layer").with_code(Code::PathTraversal);
        let refuse_ignored = |path: &str, kind| {
            if path != entry.real && self.is_ignored(entry, path, kind)? {
                let problem =
                    format!("leads to `{path}`, which git ignores, so a clone would not have it");
                return Err(bad(&problem).with_hint(ignored::ADVICE));
            }
            Ok(())
        };

        let (mut at, mut kind) = (name::parent(&entry.real).to_owned(), Kind::Folder);
        let mut steps = vec![entry.real[at.len()..].trim_start_matches('/').to_owned()];
        let mut links = 0;
        while let Some(step) = steps.pop() {
            match step.as_str() {
                "" | "." => continue,
                ".." if at.is_empty() => return Err(outside()),
                ".." => (at, kind) = (name::parent(&at).to_owned(), Kind::Folder),
                _ => {
                    let next = name::join(&at, &step);
                    match self.tree.kind(&next).map_err(|error| self.unreadable(entry, &error))? {
                        None if name::below(&next, self.root).is_none() => return Err(outside()),
                        None => return Err(bad("leads to nothing")),
                        Some(Kind::Link) => {
                            let target = self
                                .tree
                                .read_link(&next)
                                .map_err(|error| self.unreadable(entry, &error))?;
                            if target.starts_with('/') || target.contains([':', '\\']) {
                                return Err(outside());
                            }
                            refuse_ignored(&next, Kind::Link)?;
                            steps.extend(target.rsplit('/').map(str::to_owned));
                            links += 1;
                        }
                        Some(found) => (at, kind) = (next, found),
                    }
                }
            }
            if links > MAX_LINKS {
                return Err(bad("loops"));
            }
        }

        if at == self.root || name::below(&entry.real, &at).is_some() {
            return Err(if at.len() < self.root.len() { outside() } else { bad("loops") });
        }
        // A layer that is also a place has its artifacts, and git's own files, at its top.
        let inside = name::below(&at, self.root).ok_or_else(outside)?;
        if inside.starts_with('.') || engines::is_generated_name(inside) {
            return Err(bad("leads to a generated or hidden file"));
        }
        refuse_ignored(&at, kind)?;
        self.also_reads([at.clone()]);
        Ok((at, kind))
    }
}
