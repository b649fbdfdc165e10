//! The files and folders that agent-ctx keeps in a place.

/// The folder of the repo layer.
pub(crate) const LAYER: &str = ".agent";
pub(crate) const MANIFEST: &str = ".agent/manifest.yaml";
pub(crate) const LOCK: &str = ".agent/build.lock";
/// The folder of the documents that agents read on demand, with `store: repo`.
pub(crate) const STORE: &str = ".agents/context";
/// What `agent-ctx hook` reads, and the script through which engines call it.
pub(crate) const GUARDS: &str = ".agents/guards";
pub(crate) const GUARDS_FILE: &str = ".agents/guards/guards.json";
pub(crate) const GUARDS_LAUNCHER: &str = ".agents/guards/run.sh";
/// The folder that holds the `scripts/` of each layer.
pub(crate) const SCRIPTS: &str = ".agents/scripts";
/// The folders of artifacts that belong to no one engine.
pub(crate) const COMMON_FOLDERS: [&str; 3] = [STORE, GUARDS, SCRIPTS];
