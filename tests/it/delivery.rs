//! When a document reaches an agent: always, by its paths, or on demand from the store.

mod budget;
mod explain;
mod home;
mod ids;
mod index;
mod ordinary;
mod reachable;
mod scoped;
mod sections;
mod source;
mod weights;

use crate::support::{Folder, diagnostics};

const MANIFEST: &str = ".agent/manifest.yaml";

/// A document with these lines of front matter.
fn document(fields: &str, body: &str) -> String {
    format!("---\n{fields}\n---\n{body}\n")
}

/// About `bytes` of prose, every line of which holds `word`.
fn filler(word: &str, bytes: usize) -> String {
    let line = format!("{word:.<99}\n");
    line.repeat(bytes / line.len())
}

/// The name of each file in the place's store, without `.md`.
fn stored(place: &Folder<'_>) -> Vec<String> {
    let name = |path: &String| {
        Some(path.strip_prefix(".agents/context/")?.strip_suffix(".md")?.to_owned())
    };
    place.tree().keys().filter_map(name).collect()
}

/// The diagnostics of a build that must succeed.
#[track_caller]
fn warnings(place: &Folder<'_>) -> Vec<String> {
    diagnostics(&place.run("build --format json").exits(0))
}

/// Asserts that a build writes nothing, and says `message` of `location`.
#[track_caller]
fn assert_refused(place: &Folder<'_>, location: &str, message: &str) {
    place.refuses("build").says(&format!("--> {location}")).says(message);
}
