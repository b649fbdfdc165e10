//! A decision log as a graph: which record replaces which.

use std::collections::HashMap;

use crate::{
    base::text::name,
    model::{Field, Record, Status, is_in_audience},
    records::backend::adr_number,
};

/// The fact that one record supersedes another, as indexes into the log. Either record may hold the
/// link.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Replacement {
    pub old: usize,
    pub new: usize,
}

pub(crate) struct Log<'a> {
    pub records: &'a [Record],
    pub replacements: Vec<Replacement>,
    /// Each link that names no record, with the index of the record that holds it and its field.
    pub dangling: Vec<(usize, Field, &'a str)>,
    ids: HashMap<&'a str, usize>,
    /// An index of aliases and titles, built only when a link is not an id. A name that several
    /// records share maps to `None`.
    names: std::cell::OnceCell<HashMap<String, Option<usize>>>,
}

impl<'a> Log<'a> {
    pub fn new(records: &'a [Record]) -> Self {
        let ids =
            records.iter().enumerate().map(|(index, record)| (record.id.as_str(), index)).collect();
        let mut log = Self {
            records,
            replacements: Vec::new(),
            dangling: Vec::new(),
            ids,
            names: std::cell::OnceCell::new(),
        };
        for (index, record) in records.iter().enumerate() {
            for field in [Field::Supersedes, Field::SupersededBy] {
                for link in record[field].lines() {
                    match log.find(link) {
                        Some(old) if field == Field::Supersedes => {
                            log.replacements.push(Replacement { old, new: index });
                        }
                        Some(new) => log.replacements.push(Replacement { old: index, new }),
                        None => log.dangling.push((index, field, link)),
                    }
                }
            }
        }
        log.replacements.sort_unstable();
        log.replacements.dedup();
        log
    }

    /// The record that `link` names: by id, alias or title, or as the file or number of an ADR.
    pub fn find(&self, link: &str) -> Option<usize> {
        self.ids.get(link).copied().or_else(|| {
            let names = self.names.get_or_init(|| self.index_names());
            spellings(link).find_map(|name| {
                self.ids.get(name).copied().or_else(|| *names.get(&*name::folded(name))?)
            })
        })
    }

    fn index_names(&self) -> HashMap<String, Option<usize>> {
        let mut names = HashMap::<_, Option<usize>>::new();
        for (index, record) in self.records.iter().enumerate() {
            for name in record.aliases.lines().chain([record[Field::Title].as_str()]) {
                let only = names.entry(name::folded(name).into_owned()).or_insert(Some(index));
                only.take_if(|other| *other != index);
            }
        }
        names
    }

    /// Whether `replacement` has taken effect in every scope of the old record, whatever the old
    /// record's status says.
    pub fn has_taken_effect(&self, replacement: Replacement) -> bool {
        let (old, new) = (&self.records[replacement.old], &self.records[replacement.new]);
        let covers = || {
            let (old, new) = (old.audience(), new.audience());
            new.is_empty()
                || (!old.is_empty() && old.lines().all(|scope| is_in_audience(scope, &new)))
        };
        replacement.old != replacement.new
            && new.status() != Status::Other
            && !new.is_older_than(old)
            && covers()
    }

    /// For each record, whether it is Active and has not been replaced.
    pub fn in_force(&self) -> Vec<bool> {
        let mut in_force: Vec<_> =
            self.records.iter().map(|record| record.status() == Status::Active).collect();
        for &replacement in &self.replacements {
            in_force[replacement.old] =
                in_force[replacement.old] && !self.has_taken_effect(replacement);
        }
        in_force
    }
}

/// The names that `link` could stand for, most exact first.
pub(super) fn spellings(link: &str) -> impl Iterator<Item = &str> {
    let file = link.split('#').next().and_then(|path| path.rsplit('/').next()).unwrap_or(link);
    let stem = name::stem(file, &["md"]).unwrap_or(file);
    let is_uuid = link.len() == 36 && link.matches('-').count() == 4;
    // A number in a URL belongs to an issue or to another log's record, so it is not matched.
    let is_foreign =
        move |name: &str| link.contains("://") && name.bytes().all(|byte| byte.is_ascii_digit());
    let number = if is_uuid { None } else { adr_number(stem) };
    [link, stem].into_iter().chain(number).filter(move |name| !name.is_empty() && !is_foreign(name))
}
