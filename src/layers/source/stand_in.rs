//! The folders that `--source` and `--registry` put in the place of a source.

use std::path::{Path, PathBuf};

use crate::{
    base::settings::Settings,
    layers::{load, manifest::Dependency},
    model::LayerKind,
};

/// The folder that is read in place of the source of `dependency`, if a flag names one.
pub(crate) fn stand_in(settings: &Settings, dependency: &Dependency) -> Option<PathBuf> {
    let (key, name) = (dependency.key(), &dependency.name.value);
    match settings.checkouts.iter().rfind(|(named, _)| *named == key || named == name) {
        Some((_, folder)) => Some(folder.clone()),
        None if dependency.kind == LayerKind::Org => registry_folder(settings, name),
        None => None,
    }
}

/// The folder of the org `name` in the registry, if there is a registry. That may also be the org's
/// own checkout.
pub(crate) fn registry_folder(settings: &Settings, name: &str) -> Option<PathBuf> {
    let registry = settings.registry.as_ref()?;
    let plain = registry.join(name);
    let nested = plain.join("agent-context");
    Some(if nested.is_dir() {
        nested
    } else if !plain.is_dir() && is_layer(registry) {
        registry.clone()
    } else {
        plain
    })
}

fn is_layer(folder: &Path) -> bool {
    let mut names =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.any(|name| {
        let name = name.to_string_lossy().to_lowercase();
        name != "readme.md" && (load::is_source(&name) || load::source_paths().any(|it| it == name))
    })
}
