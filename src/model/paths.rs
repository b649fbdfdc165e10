//! The files and folders that agent-ctx keeps in a place.

/// The folder of the repo layer.
pub(crate) const LAYER: &str = ".agent";
pub(crate) const MANIFEST: &str = ".agent/manifest.yaml";
pub(crate) const LOCK: &str = ".agent/build.lock";
/// The folder of the documents that agents read on demand, with `store: repo`.
pub(crate) const STORE: &str = ".agents/context";
