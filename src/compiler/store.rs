//! `store`: the files that a place's context file points to, against those on disk.

use super::Compiler;
use crate::{
    Place,
    apply::store::{self, State},
    diagnostic::{Diagnostic, Result},
    emit::Stored,
    manifest::Store,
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
        Ok((opened.manifest.store, artifacts.store))
    }

    pub(crate) fn verify_store(&mut self, place: &Place) -> Result<Verified> {
        let (store, files) = self.stored(place)?;
        let files = files
            .into_iter()
            .map(|stored| store::verify(place, &stored).map(|state| (stored.path, state)));
        Ok(Verified { store, files: files.collect::<Result<_, _>>()? })
    }

    pub(crate) fn install_store(&mut self, place: &Place, as_links: bool) -> Result<Installed> {
        let (store, all) = self.stored(place)?;
        let (mut files, mut notes) = (Vec::new(), Vec::new());
        for stored in all.into_iter().filter(|_| store == Store::Home) {
            let is_written = store::install(place, &self.settings, &stored, as_links, &mut notes)?;
            files.push((stored.path, is_written));
        }
        Ok(Installed { store, files, notes })
    }
}
