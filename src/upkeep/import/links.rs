//! Keeps the imports and the relative links of a document working once its text has moved.

use std::{collections::HashMap, ops::Range};

use super::{Candidate, ImportPlan, candidate::Occurrence};
use crate::{
    base::text::{edited, front_matter::trim_blank_lines, markdown, name},
    engines::{self, Target, engine::Imports, in_code_span, read::ItemKind},
    model::paths::STORE,
};

/// A line that has an import and only these words, such as `See @AGENTS.md`, can be dropped.
const POINTER_WORDS: [&str; 8] =
    ["see", "read", "follow", "also", "refer", "to", "import", "please"];

impl ImportPlan<'_> {
    /// Resolves imports between always-loaded texts. The importing engines become readers of the
    /// imported text, and the import is removed so that they do not get that text twice.
    pub(super) fn fold_imports(&mut self) {
        let always_loaded: Vec<_> = (0..self.candidates.len())
            .filter(|&index| self.candidates[index].item.is_always_loaded())
            .collect();
        let mut by_path = HashMap::new();
        for &index in &always_loaded {
            let node = &self.candidates[index].first().node;
            by_path.extend([(node.real.clone(), index), (node.path.clone(), index)]);
        }
        for index in always_loaded {
            let candidate = &self.candidates[index];
            let (text, readers) = (candidate.item.body.clone(), candidate.readers.clone());
            let folder = name::parent(&candidate.first().node.path).to_owned();
            let mut edits = Vec::new();
            for (range, _) in engines::mentions(&text) {
                let Some(path) = name::resolve(&folder, &text[range.clone()]) else { continue };
                match by_path.get(&path) {
                    Some(&other) => self.candidates[other].readers.extend(&readers),
                    None if self.lock.file(&path).next().is_some()
                        && Target::is_context_file(&path) => {}
                    None => continue,
                }
                edits.push(without_import(&text, range.start - 1..range.end));
            }
            trim_blank_lines(&edited(&text, &edits))
                .clone_into(&mut self.candidates[index].item.body);
        }
    }

    /// Rewrites the links and imports that would point elsewhere once their document has moved.
    pub(super) fn rebase_documents(&mut self) {
        for index in 0..self.candidates.len() {
            let candidate = &self.candidates[index];
            if candidate.item.kind == ItemKind::Document {
                self.candidates[index].item.body = self.rebased(candidate);
            }
        }
    }

    fn rebased(&self, candidate: &Candidate) -> String {
        let (text, node) = (&candidate.item.body, &candidate.first().node);
        // Every engine's rules folder is as deep as the store, so one relative path fits all.
        let new_folder = if candidate.item.is_always_loaded() { "" } else { STORE };
        let needs_dot = self.targets.iter().any(|target| target.imports_every_word());
        let links = markdown::destinations(text).into_iter().map(|range| (range, true));

        let rebase = |(range, is_plain_path): (Range<usize>, bool)| {
            let written = &text[range.clone()];
            let written = &written[..written.find(['#', '?']).unwrap_or(written.len())];
            let range = range.start..range.start + written.len();
            if written.is_empty() || written.contains(':') || written.starts_with('~') {
                return None;
            }
            let folders = [name::parent(&node.path), name::parent(&node.real)];
            let mut resolved =
                folders.into_iter().filter_map(|folder| name::resolve(folder, written));
            let is_relative = written.starts_with("./") || written.starts_with("../");
            let path = match resolved.clone().find(|path| self.has_file(path)) {
                Some(path) => path,
                None if is_relative => resolved.next()?,
                None => return None,
            };
            let path = &path;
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
        let (to_quote, to_rebase): (Vec<_>, Vec<_>) = engines::mentions(text)
            .into_iter()
            .partition(|(range, _)| self.would_start_importing(candidate, &text[range.clone()]));
        let quoted =
            to_quote.into_iter().map(|(range, _)| in_code_span(text, range.start - 1..range.end));
        let mut edits: Vec<_> = links.chain(to_rebase).filter_map(rebase).chain(quoted).collect();
        edits.sort_by_key(|(range, _)| range.start);
        edits.dedup_by(|later, first| later.0.start < first.0.end);
        edited(text, &edits)
    }

    /// Whether `@written` imports nothing today, and would import a file once it is in a source. An
    /// engine looks from the folder of the file, and a source from the top of the place.
    fn would_start_importing(&self, candidate: &Candidate, written: &str) -> bool {
        let finds_from =
            |folder: &str| name::resolve(folder, written).is_some_and(|it| self.has_file(&it));
        let imports_nothing = |it: &Occurrence| {
            it.owner.context.imports != Imports::None
                && !finds_from(name::parent(&it.node.path))
                && !finds_from(name::parent(&it.node.real))
        };
        !written.starts_with("./")
            && finds_from("")
            && candidate.occurrences.iter().all(imports_nothing)
    }

    /// Whether the place has `path`, in which a space may be escaped.
    fn has_file(&self, path: &str) -> bool {
        self.walker.folder.join(&path.replace("%20", " ").replace("\\ ", " ")).exists()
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
        in_code_span(text, range)
    }
}
