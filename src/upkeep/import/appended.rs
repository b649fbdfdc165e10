//! Lines that a person or an agent added to a context file which a build owns.

use super::{
    Candidate, ImportPlan, Left, Purpose,
    scan::{InputScan, edited_reason},
    walk::Node,
};
use crate::{
    base::text::{as_text, diff, digest::Digest, front_matter::trim_blank_lines},
    build::{apply::Lock, emit::header},
    engines::read::{ItemKind, Translation},
};

impl ImportPlan<'_> {
    /// Imports the lines that were added to a generated context file as notes. Returns false if no
    /// build wrote or owns `node`, so that the caller must import it whole.
    pub(super) fn took_added_lines(&mut self, scan: InputScan<'_>, node: &Node) -> bool {
        let Ok(blob) = self.walker.read(node) else { return false };
        let locked = self.lock.file(&node.real).next().map(|record| record.digest);
        if locked.is_none() && !header::is_present(&blob.bytes) {
            return false;
        }
        let is_unchanged = locked == Some(header::digest(&node.real, &blob.bytes))
            || header::is_intact(&blob.bytes);
        if is_unchanged || node.link.is_some() {
            return true;
        }
        let Some(text) = self.text(node, &blob) else { return true };
        let Some(added) = locked.and_then(|digest| added(scan, &node.real, &text, digest)) else {
            let reason = edited_reason(&scan.sources_of_file(&node.real));
            self.left.push(Left::other(&node.path, reason));
            return true;
        };

        let mut claims = Lock::default();
        self.walker.claim(node, &blob, &mut claims);
        let (occurrence, added) = (scan.occurrence(node, claims), trim_blank_lines(&added));
        if let Some(notes) =
            self.candidates.iter_mut().find(|candidate| candidate.purpose == Purpose::Notes)
        {
            notes.item.body = joined(&notes.item.body, added);
            notes.occurrences.push(occurrence);
        } else {
            let item = Translation {
                body: added.to_owned(),
                ..Translation::new(ItemKind::Document, "notes")
            };
            self.candidates
                .push(Candidate { purpose: Purpose::Notes, ..Candidate::new(item, occurrence) });
        }
        true
    }
}

/// The lines that were added to the generated file with `digest` to give `text`. Returns `None` if
/// any generated line was changed or removed.
fn added(scan: InputScan<'_>, path: &str, text: &str, digest: Digest) -> Option<String> {
    if let Some(tail) = header::appended(text, digest) {
        return Some(tail.to_owned());
    }
    // Finding lines inserted in the middle needs the generated text, which is only available while
    // the sources are unchanged.
    let built = scan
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

/// Appends `more` to `text`, unless `text` already contains those lines.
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
