//! Lists the agent files that `import` does not read: nested context files, personal files, plugins
//! and scripts.

use std::collections::BTreeSet;

use super::{ImportPlan, Left, scan::LINKED};
use crate::{
    base::{disk, text::name},
    engines::{self, Target},
    model::paths::{COMMON_FOLDERS, LAYER, MANIFEST},
};

impl ImportPlan<'_> {
    pub(super) fn list_leftovers(&mut self) {
        let is_input = |path: &str| {
            COMMON_FOLDERS.contains(&path) || Target::inputs().any(|input| input.path == path)
        };
        let listed: BTreeSet<_> = self.left.iter().map(|left| left.path.clone()).collect();
        let found: BTreeSet<_> = self
            .candidates
            .iter()
            .flat_map(|candidate| &candidate.occurrences)
            .map(|occurrence| &occurrence.node)
            .flat_map(|node| [node.path.clone(), node.real.clone()])
            .collect();
        let is_known = |path: &String| {
            listed.contains(path) || found.contains(path) || self.lock.file(path).next().is_some()
        };

        let mut others = Vec::new();
        for folder in
            engine_folders().into_iter().filter_map(|folder| self.walker.find(folder)?.ok())
        {
            for node in
                self.walker.list(&folder).into_iter().flatten().filter(|node| !is_input(&node.path))
            {
                // A folder that builds write to is listed file by file.
                let is_mixed =
                    node.is_folder && Target::all().any(|target| target.owns(&node.path));
                let parts = if is_mixed {
                    self.walker.list(&node).into_iter().flatten().collect()
                } else {
                    vec![node]
                };
                others.extend(parts.into_iter().filter(|node| !is_known(&node.path)).map(|node| {
                    let is_linked = found
                        .range(node.path.clone()..)
                        .next()
                        .is_some_and(|path| name::below(path, &node.path).is_some());
                    let reason = if is_linked { LINKED } else { reason(&node.path) };
                    Left::other(
                        &format!("{}{}", node.path, if node.is_folder { "/" } else { "" }),
                        reason,
                    )
                }));
            }
        }
        others.extend(
            self.nested().into_iter().filter(|left| !is_known(&left.path) && !is_input(&left.path)),
        );
        self.left.extend(others);
    }

    /// The context files and engine folders in the rest of the place. Nested places are skipped.
    fn nested(&self) -> Vec<Left> {
        let (root, folders) = (self.place.root(), engine_folders());
        let closed = folders.clone();
        let walk = disk::walk(root)
            .filter_entry(move |entry| {
                let is_inside = entry
                    .path()
                    .parent()
                    .and_then(|parent| parent.file_name()?.to_str())
                    .is_some_and(|parent| closed.contains(parent));
                let is_closed =
                    [".git", "node_modules", LAYER].iter().any(|name| entry.file_name() == *name);
                let is_place = entry.file_type().is_some_and(|kind| kind.is_dir())
                    && entry.path().join(MANIFEST).exists();
                !(is_closed || is_place || (is_inside && entry.depth() > 1))
            })
            .build();
        let paths = walk
            .flatten()
            .filter_map(|entry| Some(disk::shown(entry.path().strip_prefix(root).ok()?)));
        // The walk skips what git ignores, as it does personal files. So list the root folder too.
        let top = self
            .walker
            .folder
            .list("")
            .into_iter()
            .flatten()
            .filter_map(|(entry, _)| entry.into_string().ok());
        let left = |path: String| match (name::parent(&path), name::leaf(&path)) {
            ("", file) if engines::is_generated_name(file) && file.matches('.').count() > 1 => {
                Some(Left::other(&path, "it is personal"))
            }
            ("", file) if engines::is_generated_name(file) => Some(Left::other(
                &path,
                "engines expect this file name in a different letter case: rename it",
            )),
            (_, file) if engines::is_generated_name(file) => Some(Left::other(
                &path,
                "a nested context file applies only to its own folder, so it stays there",
            )),
            (above, folder) if !above.is_empty() && folders.contains(folder) => Some(Left::other(
                &format!("{path}/"),
                "it belongs to a nested project, which can be imported on its own",
            )),
            _ => None,
        };
        paths.chain(top).filter_map(left).collect()
    }
}

/// The folders at the top of a place that hold nothing but engines' files.
fn engine_folders() -> BTreeSet<&'static str> {
    let folders = Target::skill_folders().map(name::parent);
    folders.filter(|folder| *folder != ".github").collect()
}

/// Why a file or folder inside an engine's folder is not imported.
fn reason(path: &str) -> &'static str {
    match name::leaf(path) {
        file if file.contains(".local.") => "it is personal",
        "hooks" => "hooks run these scripts by path, so they stay here",
        _ if path.contains("/plugin") => {
            "agent-ctx has no source format for plugins, so it was not imported"
        }
        _ => "agent-ctx has no source format for it, so it was not imported",
    }
}
