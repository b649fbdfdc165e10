//! Keeps the imports and the relative links of a document working once its text has moved.

use std::{collections::HashMap, ops::Range};

use super::{Find, Proposal, Role};
use crate::{
    base::text::{edited, front_matter::trim_blank_lines, markdown, name},
    engines::{self, Target, read::Sort},
    model::paths::{LAYER, STORE},
};

/// A line with an import and no other words than these only points there.
const POINTER_WORDS: [&str; 8] =
    ["see", "read", "follow", "also", "refer", "to", "import", "please"];

/// How one editor writes a link from the top of the project.
const FROM_TOP: &str = "mdc:";

impl Proposal<'_> {
    /// Where one standing text imports another, its engines read that too. The import itself must
    /// go, or they would get the other text twice.
    pub(super) fn fold_imports(&mut self) {
        let standing: Vec<_> =
            (0..self.finds.len()).filter(|&index| self.finds[index].stands()).collect();
        let mut by_path = HashMap::new();
        for &index in &standing {
            let seen = &self.finds[index].first().seen;
            by_path.extend([(seen.real.clone(), index), (seen.path.clone(), index)]);
        }
        for index in standing {
            let find = &self.finds[index];
            let (text, readers) = (find.item.body.clone(), find.readers.clone());
            let folder = name::parent(&find.first().seen.path).to_owned();
            // Where git makes no symbolic links, it leaves a file that holds the link's target.
            let linked = name::resolve(&folder, &text).and_then(|path| by_path.get(&path));
            if let Some(&other) = linked.filter(|&&other| other != index) {
                self.finds[other].readers.extend(&readers);
                self.finds[index].item.body.clear();
                continue;
            }
            let mut edits = Vec::new();
            for (range, _) in engines::mentions(&text) {
                let Some(path) = name::resolve(&folder, &text[range.clone()]) else { continue };
                match by_path.get(&path) {
                    Some(&other) => self.finds[other].readers.extend(&readers),
                    None if self.lock.file(&path).next().is_some()
                        && Target::is_context_file(&path) => {}
                    None => continue,
                }
                edits.push(without_import(&text, range.start - 1..range.end));
            }
            trim_blank_lines(&edited(&text, &edits)).clone_into(&mut self.finds[index].item.body);
        }
    }

    /// Rewrites what would no longer lead to the same file.
    pub(super) fn rebase_documents(&mut self) {
        let mut moved = HashMap::new();
        for find in self
            .finds
            .iter()
            .filter(|find| find.item.sort == Sort::Document && !find.source.is_empty())
        {
            let gone = find
                .sightings
                .iter()
                .filter(|sighting| !sighting.stays)
                .map(|sighting| &sighting.seen.path);
            let gone = gone.filter(|path| !Target::is_context_file(path));
            moved.extend(gone.map(|path| (path.clone(), name::join(LAYER, &find.source))));
        }
        for index in 0..self.finds.len() {
            let find = &self.finds[index];
            if find.item.sort == Sort::Document && find.role != Role::Notes {
                self.finds[index].item.body = self.rebased(find, &moved);
            }
        }
    }

    fn rebased(&self, find: &Find, moved: &HashMap<String, String>) -> String {
        let (text, seen) = (&find.item.body, &find.first().seen);
        // Every folder of rules lies as deep as the store does.
        let new_folder = if find.stands() { "" } else { STORE };
        let needs_dot = self.targets.iter().any(|target| target.imports_every_word());
        let links = markdown::destinations(text).into_iter().map(|range| (range, true));

        let rebase = |(range, is_plain_path): (Range<usize>, bool)| {
            let written = &text[range.clone()];
            let written = &written[..written.find(['#', '?']).unwrap_or(written.len())];
            let range = range.start..range.start + written.len();
            if let Some(path) = written.strip_prefix(FROM_TOP) {
                return Some((range, format!("{FROM_TOP}{}", moved.get(path)?)));
            }
            if written.is_empty() || written.contains(':') || written.starts_with('~') {
                return None;
            }
            let folders = [name::parent(&seen.path), name::parent(&seen.real)];
            let mut candidates =
                folders.into_iter().filter_map(|folder| name::resolve(folder, written));
            let exists =
                |path: &String| self.walker.folder.join(&path.replace("%20", " ")).exists();
            let is_relative = written.starts_with("./") || written.starts_with("../");
            let path = candidates
                .clone()
                .find(exists)
                .or_else(|| candidates.next().filter(|_| is_relative))?;
            let path = moved.get(&path).unwrap_or(&path);
            if name::resolve(new_folder, written).as_ref() == Some(path) {
                return (!is_plain_path && needs_dot).then(|| (range, format!("./{written}")));
            }
            let start = if new_folder.is_empty() && (!is_plain_path || path.is_empty()) {
                "./"
            } else {
                ""
            };
            let end = if written.ends_with('/') && !path.is_empty() { "/" } else { "" };
            Some((range, format!("{start}{}{end}", name::from_folder(new_folder, path))))
        };
        let mut edits: Vec<_> = links.chain(engines::mentions(text)).filter_map(rebase).collect();
        edits.sort_by_key(|(range, _)| range.start);
        edits.dedup_by(|later, first| later.0.start < first.0.end);
        edited(text, &edits)
    }
}

/// Removes the line of the import at `range` if it says nothing else, or else makes it a code span.
fn without_import(text: &str, range: Range<usize>) -> (Range<usize>, String) {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at + 1);
    let rest = [&text[start..range.start], &text[range.end..end]].concat();
    let mut words = rest.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    if words.all(|word| POINTER_WORDS.contains(&word.to_lowercase().as_str())) {
        (start..end, String::new())
    } else {
        (range.clone(), format!("`{}`", &text[range]))
    }
}
