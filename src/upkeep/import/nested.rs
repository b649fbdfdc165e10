//! Looks through the whole place once, for the agent files below its top.

use std::collections::{BTreeSet, HashSet};

use super::leftovers::engine_folders;
use crate::{
    base::{disk, text::name},
    engines::{self, Target},
    layers::place::Place,
    model::paths::{LAYER, MANIFEST},
};

/// Folders whose context files are samples or other people's, and so must keep their bytes.
#[rustfmt::skip]
const NOT_OURS: [&str; 14] = [
    "fixture", "fixtures", "testdata", "test-data", "snapshots", "template", "templates", "example",
    "examples", "samples", "vendor", "third_party", "third-party", "skills",
];

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The paths below the top that have the name of a context file or of an engine's folder.
    pub paths: Vec<String>,
    /// The name of every file and folder below the top.
    pub names: HashSet<String>,
}

impl Survey {
    /// Walks what git does not ignore. Nested places and repositories are skipped.
    pub fn of(place: &Place) -> Self {
        let (root, folders) = (place.root(), engine_folders());
        let closed = folders.clone();
        let mut walk = disk::walk(root);
        walk.filter_entry(move |entry| {
            let parent = entry.path().parent().and_then(|parent| parent.file_name()?.to_str());
            let is_inside =
                entry.depth() > 1 && parent.is_some_and(|parent| closed.contains(parent));
            let is_closed =
                [".git", "node_modules", LAYER].iter().any(|name| entry.file_name() == *name);
            let is_other = entry.file_type().is_some_and(|kind| kind.is_dir())
                && (entry.path().join(MANIFEST).exists() || disk::is_git_root(entry.path()));
            !(is_closed || is_other || is_inside)
        });
        let mut survey = Self::default();
        for entry in walk.build().flatten().filter(|entry| entry.depth() > 1) {
            let leaf = entry.file_name().to_string_lossy();
            if (engines::is_generated_name(&leaf) && leaf.starts_with(char::is_uppercase))
                || folders.contains(&*leaf)
            {
                survey.paths.extend(entry.path().strip_prefix(root).map(disk::shown));
            }
            survey.names.insert(leaf.into_owned());
        }
        survey.paths.sort();
        survey
    }

    /// The folders that have a context file of the project's own.
    pub fn member_folders(&self) -> BTreeSet<&str> {
        let files = self.paths.iter().filter(|path| Target::is_context_file(name::leaf(path)));
        files.map(|path| name::parent(path)).filter(|folder| !is_sample(folder)).collect()
    }
}

/// Whether `folder` holds samples, or is one that a manifest cannot name.
pub(super) fn is_sample(folder: &str) -> bool {
    folder.split('/').any(|part| {
        NOT_OURS.contains(&&*part.trim_matches('_').to_lowercase())
            || name::check_visible(part).is_err()
            || part.contains(['{', '}', '!', '~'])
    })
}
