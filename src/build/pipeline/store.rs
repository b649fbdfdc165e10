//! `store`: compares the files that a place's context file points to with those on disk, and
//! installs them.

use std::collections::HashSet;

use super::Compiler;
use crate::{
    base::{
        diagnostic::{Diagnostic, Result},
        disk::{Folder, Found},
        text::name,
    },
    build::{
        apply::store::{self, Installation, State},
        emit::{Artifacts, Stored},
    },
    engines::Target,
    layers::{manifest::Store, place::Place},
};

#[derive(Debug)]
pub(crate) struct Verified {
    pub store: Store,
    pub files: Vec<(String, State)>,
}

#[derive(Debug)]
pub(crate) struct Installed {
    pub store: Store,
    /// Each file, and whether it had to be written.
    pub files: Vec<(String, bool)>,
    pub notes: Vec<Diagnostic>,
}

impl Compiler {
    pub(crate) fn stored(&mut self, place: &Place) -> Result<(Store, Vec<Stored>)> {
        let (opened, _, artifacts) = self.preview(place)?;
        Ok((opened.manifest.store, all_stored(&artifacts)))
    }

    pub(crate) fn verify_store(&mut self, place: &Place) -> Result<Verified> {
        let (opened, _, artifacts) = self.preview(place)?;
        let behind = stale_context_files(&opened.folder, &artifacts);
        let mut files: Vec<_> = behind.map(|path| (path.to_owned(), State::Stale)).collect();
        for stored in all_stored(&artifacts) {
            let state = store::verify(place, &stored)?;
            files.push((stored.path, state));
        }
        Ok(Verified { store: opened.manifest.store, files })
    }

    pub(crate) fn install_store(&mut self, place: &Place, as_links: bool) -> Result<Installed> {
        let (store, all) = self.stored(place)?;
        let Installation { files, notes } = match store {
            Store::Home => store::install(place, &self.settings, &all, as_links)?,
            Store::Repo => Installation::default(),
        };
        Ok(Installed { store, files, notes })
    }
}

/// The context files on disk that point to a file of the home store which a build would no longer
/// name. No install can write that file, so the store is incomplete until the next build.
fn stale_context_files<'a>(
    folder: &'a Folder,
    artifacts: &'a Artifacts,
) -> impl Iterator<Item = &'a str> {
    let files = artifacts.files.iter().filter(|file| Target::is_context_file(&file.path));
    files.filter_map(|file| {
        let Ok(Found::File(blob)) = folder.read(&file.path) else { return None };
        let [old, new] =
            [&blob.bytes, &file.content.bytes].map(|text| String::from_utf8_lossy(text));
        let mut named = old.split('`').filter(|span| span.starts_with(Stored::HOME));
        named.any(|path| !new.contains(path)).then_some(file.path.as_str())
    })
}

/// The store of the place and those of its members, with paths from the top of the place.
fn all_stored(artifacts: &Artifacts) -> Vec<Stored> {
    let all = artifacts.by_folder().flat_map(|(at, own)| own.store.iter().map(move |it| (at, it)));
    let from_top = |(folder, stored): (&str, &Stored)| {
        let mut stored = stored.clone();
        if !stored.path.starts_with(Stored::HOME) {
            stored.path = name::join(folder, &stored.path);
        }
        stored
    };
    let mut seen = HashSet::new();
    all.map(from_top).filter(|stored| seen.insert(stored.path.clone())).collect()
}
