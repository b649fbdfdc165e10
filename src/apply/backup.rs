//! Saves bytes that a build is about to replace, under the state directory.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use super::Change;
use crate::{
    Place, Settings,
    diagnostic::{Code, Diagnostic},
    text::digest::Digest,
};

/// Writes `<state>/saved/<place>-<hash>/<hash of the bytes>/<path>`, and returns a note that
/// says so. Other bytes get another folder, so no copy ever replaces another.
pub(super) fn save(
    place: &Place,
    settings: &Settings,
    change: &Change,
) -> Result<Diagnostic, Diagnostic> {
    let bytes = change.old.as_deref().unwrap_or_default();
    let write = || -> io::Result<PathBuf> {
        let name = place.root().file_name().unwrap_or_default().to_string_lossy();
        let key = Digest::exact(place.root().as_os_str().as_encoded_bytes()).short();
        let folder = settings
            .state()?
            .join("saved")
            .join(format!("{name}-{key}"))
            .join(Digest::exact(bytes).short());
        let path = folder.join(&change.path);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;

        // A temporary file is private to its owner, which suits settings that hold secrets.
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        Ok(path)
    };
    let shown = place.show(&change.path);
    match write() {
        Ok(path) => Ok(Diagnostic::new(
            Code::Saved,
            format!("the old bytes are saved as {}", path.display()),
        )
        .in_file(shown)),
        Err(error) => Err(Diagnostic::io("save a copy of", shown, &error)
            .with_hint("choose a writable folder with `--state-dir` or `AGENT_STATE`")),
    }
}
