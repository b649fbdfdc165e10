//! Finds the members of a place. Only the folders that its globs lead through are listed.

use std::collections::BTreeSet;

use super::{manifest::Manifest, source::Tree};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        disk::{self, Kind, if_exists},
        text::{
            glob::{self, Pattern},
            name,
        },
    },
    model::paths::{LAYER, MANIFEST},
};

/// The most folders that the globs of `members` may match.
const MAX_FOLDERS: usize = 100_000;

/// The folders of the members, sorted. `tree` holds the place.
pub(crate) fn find(tree: &Tree, manifest: &Manifest, found: &mut Diagnostics) -> Vec<String> {
    let (mut folders, mut exceptions) = (BTreeSet::new(), Vec::new());
    for written in &manifest.members {
        if let Some(exception) = written.value.strip_prefix('!') {
            exceptions.push(Pattern::new(exception));
            continue;
        }
        let globs = glob::alternatives(&written.value);
        let matched = globs.iter().filter_map(|glob| found.keep(matching(tree, glob))).flatten();
        let matched: Vec<_> = matched.collect();
        if matched.is_empty() {
            let message = format!("no folder matches `{}`", written.value);
            let warning =
                Diagnostic::new(Code::UnmatchedPaths, message).at(manifest.locate(written));
            found.push(warning.with_hint("correct this entry of `members`, or remove it"));
        }
        folders.extend(matched);
    }
    folders.retain(|folder| !exceptions.iter().any(|exception| exception.matches(folder)));
    folders.into_iter().filter(|folder| found.keep(has_layer(tree, folder)) == Some(true)).collect()
}

/// Whether the globs of `manifest` take in `folder`, whether or not that has a layer.
pub(crate) fn covers(manifest: &Manifest, folder: &str) -> bool {
    manifest.members.iter().any(|glob| Pattern::new(&glob.value).matches(folder))
}

/// Whether an entry of `members` that starts with `!` takes `folder` out.
pub(crate) fn excepts(manifest: &Manifest, folder: &str) -> bool {
    let mut exceptions = manifest.members.iter().filter_map(|glob| glob.value.strip_prefix('!'));
    exceptions.any(|glob| Pattern::new(glob).matches(folder))
}

/// Whether `folder` belongs to the place at `root`. It does not if it is behind a link, or in another
/// place or another repository.
pub(crate) fn is_in_place(root: &disk::Folder, folder: &str) -> bool {
    name::ancestors(folder).chain([folder]).all(|step| {
        name::check(name::leaf(step)).is_ok()
            && matches!(root.kind(step), Ok(Some(Kind::Folder)))
            && matches!(root.kind(&name::join(step, MANIFEST)), Ok(None))
    })
}

fn matching(tree: &Tree, glob: &str) -> Result<Vec<String>, Diagnostic> {
    let mut folders = vec![String::new()];
    for part in glob.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let (pattern, mut below) = (Pattern::new(part), Vec::new());
        let is_literal = glob::base(part) == part;
        for folder in &folders {
            let names = if is_literal && part.is_ascii() {
                vec![(
                    part.into(),
                    tree.kind(&name::join(folder, part)).ok().flatten().unwrap_or(Kind::Other),
                )]
            } else {
                list(tree, folder)?
            };
            for (entry, kind) in names {
                let (Some(entry), Kind::Folder) = (entry.to_str(), kind) else { continue };
                // As in a shell, a wildcard passes over hidden folders.
                let is_wanted = is_literal || !(entry.starts_with('.') || entry == "node_modules");
                if is_wanted
                    && name::check(entry).is_ok()
                    && pattern.matches(&name::composed(entry))
                {
                    below.push(name::join(folder, entry));
                }
            }
        }
        if below.len() > MAX_FOLDERS {
            let message = format!("`{glob}` in `members` matches over {MAX_FOLDERS} folders");
            return Err(Diagnostic::new(Code::Limit, message).with_hint("use a narrower glob"));
        }
        folders = below;
    }
    Ok(folders)
}

/// Whether `folder` has a `.agent/` that git would commit, and is not a place of its own or in one.
fn has_layer(tree: &Tree, folder: &str) -> Result<bool, Diagnostic> {
    let layer = name::join(folder, LAYER);
    let is_absent = |path: String| matches!(tree.kind(&path), Ok(None));
    let is_ours =
        |step| is_absent(name::join(step, MANIFEST)) && is_absent(name::join(step, ".git"));
    if list(tree, &layer)?.is_empty() || !name::ancestors(&layer).all(is_ours) {
        return Ok(false);
    }
    if matches!(tree.kind(&layer), Ok(Some(Kind::Link))) {
        let error = Diagnostic::new(Code::BadLink, "a member's `.agent/` is a symbolic link");
        let hint = "give the member a folder of its own; what members share goes in the place's";
        return Err(error.in_file(format!("{}{layer}", tree.prefix)).with_hint(hint));
    }
    Ok(!tree.ignored().map_or(Ok(false), |ignored| ignored.contains(&layer, true))?)
}

fn list(tree: &Tree, folder: &str) -> Result<Vec<(std::ffi::OsString, Kind)>, Diagnostic> {
    let unreadable = |error| Diagnostic::io("read", format!("{}{folder}", tree.prefix), &error);
    Ok(if_exists(tree.list(folder)).map_err(unreadable)?.unwrap_or_default())
}
