//! `lint --fix`: writes the new names that git is certain of.

use std::{collections::BTreeMap, ops::Range};

use super::page::LintPage;
use crate::base::{
    diagnostic::{Diagnostic, Result},
    disk::{FolderLock, Transaction},
    repo::Repository,
    text::{EditableText, edited},
};

/// The replacement of one name in one file.
#[derive(Debug)]
pub(crate) struct Fix {
    /// The finding that it ends.
    pub finding: Diagnostic,
    /// The file, from the top of the repository.
    path: String,
    /// The line and the column of `old`, counted from 1.
    position: (usize, usize),
    pub old: String,
    pub new: String,
}

impl Fix {
    pub(super) fn new(
        finding: Diagnostic,
        page: &LintPage,
        range: Range<usize>,
        new: &str,
    ) -> Option<Self> {
        let (line, column) = page.locate(range.clone()).position();
        let (path, old) = (page.path.clone(), page.body()[range].to_owned());
        Some(Self { finding, path, position: (line?, column?), old, new: new.to_owned() })
    }

    fn edit(&self, text: &str, line_starts: &[usize]) -> Option<(Range<usize>, String)> {
        let line = *line_starts.get(self.position.0 - 1)?;
        let start = line + text[line..].char_indices().nth(self.position.1 - 1)?.0;
        text[start..]
            .starts_with(&self.old)
            .then(|| (start..start + self.old.len(), self.new.clone()))
    }
}

/// Makes all of `fixes` or none, and returns them. A fix is left out if its file lies outside the
/// folder or is not UTF-8.
pub(super) fn apply(
    fixes: Vec<Fix>,
    repository: &Repository,
    lock: &FolderLock,
) -> Result<Vec<Fix>> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for fix in fixes {
        if let Some(real) = repository.real(&fix.path) {
            by_file.entry(real).or_default().push(fix);
        }
    }
    let (mut writes, mut made) = (Vec::new(), Vec::new());
    for (path, mut fixes) in by_file {
        let Some(old) = lock.folder().read_bytes(&path, &path)? else { continue };
        let Ok(file) = EditableText::decode(&path, &old) else { continue };
        let text = file.text();
        let starts: Vec<_> =
            [0].into_iter().chain(text.match_indices('\n').map(|it| it.0 + 1)).collect();
        fixes.sort_by_key(|fix| fix.position);
        fixes.dedup_by_key(|fix| fix.position);
        fixes.retain(|fix| fix.edit(text, &starts).is_some());
        let edits: Vec<_> = fixes.iter().filter_map(|fix| fix.edit(text, &starts)).collect();
        writes.push((path, old, file.saved_as(&edited(text, &edits))));
        made.extend(fixes);
    }
    let mut transaction = Transaction::new(lock);
    for (path, old, new) in &writes {
        transaction.write(path, Some(old), new.as_bytes());
    }
    transaction.commit()?;
    Ok(made)
}
