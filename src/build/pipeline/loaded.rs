//! Loads a place for the commands that serve its documents and build nothing.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use super::{Compiler, Opened, layers::Mount, moved};
use crate::{
    base::{
        diagnostic::Result,
        disk::{Access, Blob, FolderLock},
    },
    build::compose::{self, Composition, Corpus},
    layers::{manifest::Manifest, place::Place, source::Tree},
    model::{Layer, LayerId, paths::MANIFEST},
};

#[derive(Debug)]
pub(crate) struct LoadedPlace {
    pub manifest: Manifest,
    /// The packages first, then the org, then the repo, and the members last.
    pub layers: Vec<Arc<Layer>>,
    pub corpus: Corpus,
    /// For each layer, the tree that holds it and its folder there.
    mounts: Vec<(Arc<Tree>, String)>,
}

impl LoadedPlace {
    /// The layers, lowest precedence first.
    pub fn layers_by_precedence(&self) -> Vec<&Layer> {
        compose::rising(&self.manifest, &self.layers)
    }

    /// The tree that holds the layer `id`, and its folder there.
    pub fn mount(&self, id: &LayerId) -> Option<(&Tree, &str)> {
        let (tree, root) = &self.mounts[self.layers.iter().position(|layer| layer.id == *id)?];
        Some((tree, root))
    }

    /// The folder of the layer `id` on disk, or `None` if the layer is pinned to a commit.
    pub fn folder(&self, id: &LayerId) -> Option<PathBuf> {
        let (tree, root) = self.mount(id)?;
        Some(tree.local_root()?.join(root))
    }
}

impl Compiler {
    /// The documents of `place` with their objects, before anyone is authorized.
    pub(crate) fn load_place(&mut self, place: &Place) -> Result<LoadedPlace> {
        self.load_with_overlay(place, &place.lock(Access::Read, &self.settings)?, BTreeMap::new())
    }

    /// Loads and composes `place`. If `manifest` is given, that text replaces the place's own
    /// manifest.
    pub(crate) fn inspect(
        &mut self,
        place: &Place,
        lock: &FolderLock,
        manifest: Option<&str>,
    ) -> Result<(LoadedPlace, Composition)> {
        let opened = match manifest {
            Some(manifest) => Opened::with_manifest(place, lock.clone(), manifest.as_bytes())?,
            None => Opened::under(place, lock.clone())?,
        };
        let loaded = self.load_opened(opened)?;
        let (members, plain): (Vec<_>, Vec<_>) =
            loaded.layers.iter().cloned().partition(|layer| layer.id.member_folder().is_some());
        let mut composition =
            compose::compose(&loaded.manifest, &plain, &compose::Decisions::default())?;
        composition.diagnostics.extend(members.iter().flat_map(|layer| layer.warnings.clone()));
        Ok((loaded, composition))
    }

    /// Loads `place` as if `files` had been written into it. A missing manifest counts as an empty
    /// one.
    pub(crate) fn load_with_overlay(
        &mut self,
        place: &Place,
        lock: &FolderLock,
        files: BTreeMap<String, Blob>,
    ) -> Result<LoadedPlace> {
        let mut opened = if place.has_manifest() {
            Opened::under(place, lock.clone())?
        } else {
            Opened::with_manifest(place, lock.clone(), b"")?
        };
        opened.overlay = files;
        self.load_opened(opened)
    }

    fn load_opened(&mut self, mut opened: Opened<'_>) -> Result<LoadedPlace> {
        if !opened.place.has_manifest() {
            opened
                .overlay
                .insert(MANIFEST.to_owned(), Blob { bytes: Vec::new(), executable: None });
        }
        let (_, loaded) = self.load(&opened, false)?;
        moved::check(&opened.ledger, &loaded)?;
        let (mounts, layers): (_, Vec<_>) = loaded
            .into_iter()
            .map(|(Mount { tree, root, id, .. }, layer)| match id.member_folder() {
                Some(_) => ((tree, root), Arc::new(compose::members::for_routing(&layer))),
                None => ((tree, root), layer),
            })
            .unzip();
        let corpus = compose::corpus(&opened.manifest, &layers)?;
        Ok(LoadedPlace { manifest: opened.manifest, layers, corpus, mounts })
    }
}
