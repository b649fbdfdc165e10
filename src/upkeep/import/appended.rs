//! Lines that a person or an agent added to a context file which a build owns.

use super::{
    Find, Left, Proposal, Role,
    survey::{EDITED, Reader},
    walk::Seen,
};
use crate::{
    base::text::{as_text, diff, digest::Digest, front_matter::trim_blank_lines},
    build::{apply::Lock, emit::header},
    engines::read::{Sort, Translation},
};

impl Proposal<'_> {
    /// Whether `seen` is a context file that a build wrote or owns, and so has been dealt with.
    pub(super) fn took_added_lines(&mut self, reader: Reader<'_>, seen: &Seen) -> bool {
        let Ok(blob) = self.walker.read(seen) else { return false };
        let locked = self.lock.file(&seen.real).next().map(|record| record.digest);
        if locked.is_none() && !header::is_present(&blob.bytes) {
            return false;
        }
        let is_unchanged = locked == Some(header::digest(&seen.real, &blob.bytes))
            || header::is_intact(&blob.bytes);
        if is_unchanged || seen.link.is_some() {
            return true;
        }
        let Some(text) = self.text(seen, &blob) else { return true };
        let Some(added) = locked.and_then(|digest| added(reader, &seen.real, &text, digest)) else {
            self.left.push(Left::other(&seen.path, EDITED));
            return true;
        };

        let mut claims = Lock::default();
        self.walker.claim(seen, &blob, &mut claims);
        let (sighting, added) = (reader.sighting(seen, claims), trim_blank_lines(&added));
        if let Some(notes) = self.finds.iter_mut().find(|find| find.role == Role::Notes) {
            notes.item.body = joined(&notes.item.body, added);
            notes.sightings.push(sighting);
        } else {
            let item =
                Translation { body: added.to_owned(), ..Translation::new(Sort::Document, "notes") };
            self.finds.push(Find { role: Role::Notes, ..Find::new(item, sighting) });
        }
        true
    }
}

/// What `text` has more than the file that had `digest`. `None` if it lacks any of that.
fn added(reader: Reader<'_>, path: &str, text: &str, digest: Digest) -> Option<String> {
    if let Some(tail) = header::appended(text, digest) {
        return Some(tail.to_owned());
    }
    // Lines in the middle show only against that very text, which unchanged sources give again.
    let built = reader
        .existing?
        .artifacts
        .files
        .iter()
        .find(|file| file.path == path && file.content.digest == digest)?;
    let [(_, built), (_, text)] =
        [as_text(&built.content.bytes)?.split_once('\n')?, text.split_once('\n')?];
    let text = format!("{}\n", text.trim_end());
    let origins = diff::line_origins(built, &text);
    let (mut added, mut follows) = (String::new(), true);
    for (line, origin) in text.lines().zip(&origins) {
        if origin.is_none() {
            added.extend([if follows { "" } else { "\n" }, line, "\n"]);
        }
        follows = origin.is_none();
    }
    (origins.iter().flatten().count() == built.lines().count()).then_some(added)
}

/// `text`, and then `more` unless its lines are there already.
pub(super) fn joined(text: &str, more: &str) -> String {
    let text = text.trim_end_matches(['\n', '\r']);
    match (text, more) {
        ("", _) => more.to_owned(),
        _ if more.is_empty() || format!("\n{text}\n").contains(&format!("\n{more}\n")) => {
            text.to_owned()
        }
        _ => format!("{text}\n\n{more}"),
    }
}
