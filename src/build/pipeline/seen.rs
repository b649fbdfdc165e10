//! Remembers which warnings a build has shown in a place, so that the next one need not repeat them.

use std::{
    collections::{HashMap, HashSet},
    fs,
};

use crate::{
    base::{
        diagnostic::{Diagnostic, Severity},
        disk,
        settings::Settings,
        text::digest::{Digest, Hasher},
    },
    layers::place::Place,
};

/// For each of `diagnostics`, whether the last build showed it for the same bytes of its file.
/// Without a state directory, none was shown.
pub(crate) fn repeats(settings: &Settings, place: &Place, diagnostics: &[Diagnostic]) -> Vec<bool> {
    let files: HashSet<_> = diagnostics.iter().map(Diagnostic::file).collect();
    let contents: HashMap<_, _> = files.into_iter().map(|file| (file, content(file))).collect();
    let key = |found: &Diagnostic| {
        let mut hasher = Hasher::default();
        hasher.field(found.one_line()).field(contents[&found.file()]);
        hasher.finish().short()
    };
    let keys: Vec<_> = diagnostics.iter().map(key).collect();
    let Ok(state) = settings.state() else { return vec![false; keys.len()] };
    let file = state.join("shown").join(Place::state_name(place.root()));
    let saved = fs::read_to_string(&file).unwrap_or_default();
    let seen: HashSet<_> = saved.lines().collect();
    // A note on what one build did, such as a saved file, is not worth a write.
    let lasting =
        diagnostics.iter().zip(&keys).filter(|(found, _)| found.severity() == Severity::Warning);
    let current: String = lasting.flat_map(|(_, key)| [key, "\n"]).collect();
    if current != saved {
        // If this fails, the next build shows the warnings again.
        let _ = disk::replace(&file, current.as_bytes(), false);
    }
    keys.iter().map(|key| seen.contains(key.as_str())).collect()
}

/// The digest of the file that a diagnostic names. A pinned layer's file is not on disk and counts
/// as empty: its name holds the commit.
fn content(file: Option<&str>) -> Digest {
    let file = file.filter(|file| fs::metadata(file).is_ok_and(|it| it.is_file()));
    Digest::exact(&file.and_then(|file| fs::read(file).ok()).unwrap_or_default())
}
