//! Which source a mirror belongs to, and which file of the state directory holds it.
//!
//! Two unrelated orgs can have one name. The first source that is mirrored under a name gets
//! `<org>.sqlite`, and each other one gets `mirrors/<org>/<hash of the source>.sqlite`. Every
//! mirror records its source, so the file's name alone never decides who may read it.

use std::path::{Path, PathBuf};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk,
        settings::Settings,
        text::{digest::Digest, name},
    },
    layers::{
        manifest::{Manifest, Remote, Source},
        place::Place,
        source::{registry_folder, stand_in},
    },
};

/// The org whose mirror is wanted.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Owner {
    pub org: String,
    /// The identities of the org's source: the one in the manifest, then the registry folder that
    /// overrides it. A sync records the first. Empty if only the org's name is known.
    pub sources: Vec<String>,
}

impl Owner {
    /// Identifies the org called `org` from the manifest of `place`, without running git.
    pub fn new(settings: &Settings, org: &str, place: Option<(&Place, &Manifest)>) -> Self {
        let declared = place.and_then(|(place, manifest)| {
            let org = manifest.org.as_ref()?;
            let source = match org.source.as_ref()? {
                Source::Git { repo, .. } => repository_identity(&repo.value, place),
                Source::Path(path) => folder_identity(&place.root().join(&path.value)),
            };
            Some(name::join(&source, &org.subdir))
        });
        let of_place = place.and_then(|(_, manifest)| stand_in(settings, manifest.org.as_ref()?));
        let registered = of_place
            .or_else(|| registry_folder(settings, org))
            .map(|folder| folder_identity(&folder));
        Self { org: org.to_owned(), sources: declared.into_iter().chain(registered).collect() }
    }
}

/// An identity that is the same for every spelling of one repository's address, from any place.
pub(crate) fn repository_identity(repo: &Remote, place: &Place) -> String {
    repo.canonical_url().unwrap_or_else(|| {
        let anchored = repo.anchored(place.root());
        let path = anchored.as_str();
        let path = Path::new(path.strip_prefix("file://").unwrap_or(path));
        folder_identity(if path.ends_with(".git") { path.parent().unwrap_or(path) } else { path })
    })
}

/// The real path of `folder`. It is resolved through the nearest existing ancestor, so it stays the
/// same while the folder is missing.
fn folder_identity(folder: &Path) -> String {
    let real = folder.ancestors().find_map(|above| {
        Some(disk::real_path(above).ok()?.join(folder.strip_prefix(above).ok()?))
    });
    disk::shown(real.as_deref().unwrap_or(folder))
}

/// Where the mirrors of the orgs with one name are kept.
#[derive(Debug)]
pub(super) struct Paths {
    /// The mirror of the first source that was synced under this name.
    pub first: PathBuf,
    /// The folder that holds the mirrors of all other sources.
    others: PathBuf,
}

impl Paths {
    pub fn new(settings: &Settings, org: &str) -> Result<Self, Diagnostic> {
        name::check_visible(org).map_err(|why| {
            let message = format!("`{org}` cannot be the name of an org: {why}");
            Diagnostic::new(Code::InvalidName, message).with_hint(name::ADVICE)
        })?;
        let state = settings
            .state()
            .map_err(|error| Diagnostic::io("find", "the state directory", &error))?;
        Ok(Self {
            first: state.join(format!("{org}.sqlite")),
            others: state.join("mirrors").join(org),
        })
    }

    /// The mirror's path for `source` when another source has taken [`Self::first`].
    pub fn of(&self, source: &str) -> PathBuf {
        self.others.join(format!("{}.sqlite", Digest::of(source).short()))
    }

    /// The mirrors that exist, sorted.
    pub fn existing(&self) -> Vec<PathBuf> {
        let others = self.others.read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> = others
            .map(|entry| entry.path())
            .chain([self.first.clone()])
            .filter(|path| path.extension() == self.first.extension() && path.exists())
            .collect();
        paths.sort();
        paths
    }
}
