//! Saves bytes that are about to be replaced, under the state directory.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk,
        settings::Settings,
        text::digest::Digest,
    },
    layers::place::Place,
};

/// Saves `bytes`, the content of the file `path` below `root`, and returns a note that says where.
/// Messages call the file `shown`.
///
/// The copy goes to `<state>/saved/<root>-<hash>/<hash of the bytes>/<path>`. Different bytes get a
/// different folder, so no copy ever replaces another.
pub(crate) fn save(
    settings: &Settings,
    root: &Path,
    path: &str,
    shown: &str,
    bytes: &[u8],
) -> Result<Diagnostic, Diagnostic> {
    let write = || -> io::Result<PathBuf> {
        let folder = settings.state()?.join("saved").join(Place::state_name(root));
        let copy = folder.join(Digest::exact(bytes).short()).join(path);
        // Settings may hold secrets.
        disk::replace(&copy, bytes, false)?;
        Ok(copy)
    };
    match write() {
        Ok(copy) => Ok(Diagnostic::new(
            Code::Saved,
            format!("the old bytes are saved as {}", copy.display()),
        )
        .in_file(shown)),
        Err(error) => Err(Diagnostic::io("save a copy of", shown, &error)
            .with_hint("choose a writable folder with `--state-dir` or `AGENT_STATE`")),
    }
}
