//! Recognises the files that a project uses, so that `--output` never overwrites one.

use std::path::{Path, PathBuf};

use super::{Layout, Loaded, Project};
use crate::{
    base::disk,
    build::pipeline::Compiler,
    engines::Target,
    layers::{load, place::Place},
    model::{
        opencontext::{Object, uri},
        paths::LAYER,
    },
};

impl Project {
    /// Whether the project reads or builds the file whose real path is `file`, or keeps its audit log there.
    ///
    /// `None` if the project is too broken to tell.
    pub(crate) fn uses(&self, file: &Path) -> Option<bool> {
        let is_file = |path: PathBuf| disk::real_path(&path).is_ok_and(|real| real == file);
        let is_structural = match &self.layout {
            Layout::Plain { root, manifest } => is_file(root.join(manifest)),
            Layout::Place(place) => {
                let is_built = |path: String| {
                    Target::could_write(&path)
                        || Target::all().flat_map(|it| it.shared).any(|it| it.path == path)
                };
                file.starts_with(place.root().join(LAYER))
                    || file.strip_prefix(place.root()).map(disk::shown).is_ok_and(is_built)
                    || self.is_in_a_layer(place, file)?
            }
        };
        Some(is_structural || self.read().ok()?.named_files().any(is_file))
    }

    fn is_in_a_layer(&self, place: &Place, file: &Path) -> Option<bool> {
        let loaded = Compiler::new(self.settings.clone()).load_place(place).ok()?;
        for layer in &loaded.layers {
            let (tree, root) = loaded.mount(&layer.id)?;
            let Some(top) = tree.local_root() else { continue };
            let top = disk::real_path(top).ok()?;
            let inside = file.strip_prefix(top.join(root)).map(disk::shown);
            if inside.is_ok_and(|path| load::is_source(&path))
                || layer.linked.iter().any(|path| file.starts_with(top.join(path)))
            {
                return Some(true);
            }
        }
        Some(false)
    }
}

impl Loaded {
    /// The files of all objects, valid or not, the files that hold their content, and the audit
    /// logs.
    fn named_files(&self) -> impl Iterator<Item = PathBuf> {
        let (objects, findings) = (&self.knowledge.objects, &self.knowledge.findings);
        let invalid = findings.iter().filter_map(|finding| finding.diagnostic.file());
        let own = objects.iter().map(Object::file).chain(invalid).map(|file| self.root.join(file));
        let contents = objects.iter().zip(&self.part_indexes).filter_map(|(object, &part)| {
            local_file(self.parts[part].folder.as_deref()?, object.content_uri.as_deref()?)
        });
        let logs = self.parts.iter().filter_map(|part| {
            local_file(part.folder.as_deref()?, part.policy.as_ref()?.audit.sink.as_deref()?)
        });
        own.chain(contents).chain(logs)
    }
}

/// The file below `root` that `address` names, if it is a path or an SQLite database.
fn local_file(root: &Path, address: &str) -> Option<PathBuf> {
    let path = match uri::scheme(address).as_deref() {
        None => address,
        Some("sqlite") => address.split_once(':')?.1.trim_start_matches("//").split('?').next()?,
        Some(_) => return None,
    };
    Some(root.join(uri::path(path, Some(root))?))
}
