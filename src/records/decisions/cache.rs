//! The decisions block of a context file: how it is written, and how it is found again.

use std::{collections::BTreeMap, fmt::Write};

use jiff::Timestamp;

use super::{Decision, heading, is_brief, list_item, read_label, write_label};
use crate::{
    base::text::{digest::Digest, markdown::inert, merge},
    model::{
        Field, NO_DAY, Record, day_of, derived_id, file_stem, opencontext::Label, paths::STORE,
    },
    select::access::markdown::quarantined,
};

const DATED: &str = " v1 as-of=";
const EDITED: &str = "<!-- newest-edit: ";
const ENTRY: &str = "<!-- decision: ";
const LABEL: &str = "<!-- label: ";
const END: &str = "<!-- /decisions-cache -->";

/// The block of a context file that lists the decisions in force, as of one day.
///
/// Each decision is one line under a comment with its id and a short hash. A backend's text can
/// neither end a comment nor start a line, so it cannot break or forge an entry. A decision's
/// access label follows it in another comment, so that a build with no mirror can still apply a
/// role.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DecisionsCache {
    text: String,
    /// The whole text of each decision that was shortened, by the path that its entry points to.
    pub(crate) records: BTreeMap<String, String>,
}

/// One decision of a block.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BlockEntry<'a> {
    /// The decision's id, escaped with [`inert`] like all text in a comment.
    pub id: &'a str,
    pub hash: &'a str,
    /// The whole entry, starting at its id comment.
    text: &'a str,
}

impl BlockEntry<'_> {
    /// The decision's id as the backend has it, with the escapes undone.
    pub fn record_id(&self) -> String {
        let mut parts = self.id.split('%');
        let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
        for (escape, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
            bytes.extend(hex::decode(escape).unwrap_or_default());
            bytes.extend(rest.bytes());
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The decision's access label at the time that the block was built.
    pub fn label(&self) -> Label {
        let comment = self.text.lines().find_map(|line| line.strip_prefix(LABEL));
        read_label(comment.unwrap_or_default().trim_end_matches(" -->"))
    }

    /// The path of the whole record, if the entry was shortened.
    fn pointer(&self) -> Option<String> {
        Some(record_path(&self.record_id())).filter(|path| self.text.contains(path))
    }

    /// The decision's title in bold, or its id if the entry has no title.
    pub fn title(&self) -> &str {
        let line = self.text.lines().nth(1).unwrap_or_default().trim_start_matches("- ");
        line.get(2..).and_then(|rest| rest.find("**")).map_or(self.id, |end| &line[..end + 4])
    }
}

impl DecisionsCache {
    /// How the block's first line starts. The format's version and `as-of=YYYY-MM-DD` follow.
    pub const MARKER: &'static str = "<!-- decisions-cache:";

    /// `newest_edit` is when the backend last changed a decision. It orders the blocks of one day.
    pub(crate) fn new(as_of: &str, newest_edit: Option<Timestamp>, decisions: &[Decision]) -> Self {
        let mut text = format!("{}{DATED}{as_of} -->\n", Self::MARKER);
        if let Some(time) = newest_edit.map(|time| time.to_string())
            && day_of(&time) >= as_of
        {
            let _ = writeln!(text, "{EDITED}{time} -->");
        }
        text.push_str("\n# Decisions\n\n");
        let lead = match (decisions.is_empty(), as_of) {
            (true, NO_DAY) => "None is in force".to_owned(),
            (false, NO_DAY) => "These are in force".to_owned(),
            (true, _) => format!("None was in force on {as_of}"),
            (false, _) => format!("These were in force on {as_of}"),
        };
        let _ = writeln!(text, "{lead}. `agent-ctx recall` prints what has changed since.\n");
        let mut records = BTreeMap::new();
        for Decision(record) in decisions {
            let _ = writeln!(text, "{ENTRY}{} {} -->", inert(&record.id), record.hash());
            let path = (!is_brief(record)).then(|| record_path(&record.id));
            text.push_str(&list_item(record, path.as_deref()));
            records.extend(path.map(|path| (path, whole_text(record))));
            let label = write_label(&record.label);
            if !label.is_empty() {
                let _ = writeln!(text, "{LABEL}{} -->", inert_json(&label));
            }
        }
        text.push_str(END);
        Self { text, records }
    }

    /// Extracts the block from the text of a context file. If a merge conflict holds two, returns
    /// the newer one.
    pub(crate) fn find(context: String) -> Option<Self> {
        let within = |mut text: String| {
            let find =
                |text: &str, marker: &str| memchr::memmem::find(text.as_bytes(), marker.as_bytes());
            let start = find(&text, &format!("\n{}{DATED}", Self::MARKER))? + 1;
            text.truncate(start + find(&text[start..], &format!("\n{END}"))? + 1 + END.len());
            text.drain(..start);
            Some(Self { text, records: BTreeMap::new() })
        };
        match merge::sides(&context) {
            Some([ours, theirs]) => [theirs, ours]
                .into_iter()
                .filter_map(within)
                .max_by_key(|block| (block.as_of().to_owned(), block.newest_edit())),
            None => within(context),
        }
    }

    /// The document, from its marker on.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The block's snapshot day, as `YYYY-MM-DD`.
    pub fn as_of(&self) -> &str {
        day_of(&self.text[Self::MARKER.len() + DATED.len()..])
    }

    /// When the backend last changed a decision, if that was on the block's own day.
    pub(crate) fn newest_edit(&self) -> Option<Timestamp> {
        self.text.lines().nth(1)?.strip_prefix(EDITED)?.strip_suffix(" -->")?.parse().ok()
    }

    /// Whether `other` differs in nothing but its [newest edit](Self::newest_edit).
    pub(crate) fn says_the_same_as(&self, other: &Self) -> bool {
        let is_content = |line: &&str| !line.starts_with(EDITED);
        self.text.lines().filter(is_content).eq(other.text.lines().filter(is_content))
            && self.records == other.records
    }

    /// A copy of the block that has only these entries.
    pub(crate) fn with_only(&self, entries: &[BlockEntry<'_>]) -> Self {
        let mut text = self.text[..self.entries_start()].to_owned();
        text.extend(entries.iter().map(|entry| entry.text));
        let paths = entries.iter().filter_map(BlockEntry::pointer);
        let records =
            paths.filter_map(|path| Some((path.clone(), self.records.get(&path)?.clone())));
        Self { text: text + END, records: records.collect() }
    }

    /// Adds the whole records that the entries point to, as `read` gives them by path.
    pub(crate) fn with_records(mut self, read: impl Fn(&str) -> Option<String>) -> Self {
        let paths = self.listed().filter_map(|entry| entry.pointer());
        self.records = paths.filter_map(|path| read(&path).map(|text| (path, text))).collect();
        self
    }

    fn entries_start(&self) -> usize {
        next_entry(&self.text).unwrap_or(self.text.len() - END.len())
    }

    pub(crate) fn listed(&self) -> impl Iterator<Item = BlockEntry<'_>> {
        let mut rest = &self.text[self.entries_start()..self.text.len() - END.len()];
        std::iter::from_fn(move || {
            let text;
            (text, rest) = rest.split_at(next_entry(rest).unwrap_or(rest.len()));
            let comment = text.lines().next()?.trim_start_matches(ENTRY).trim_end_matches(" -->");
            let (id, hash) = comment.rsplit_once(' ').unwrap_or((comment, ""));
            Some(BlockEntry { id, hash, text })
        })
    }
}

/// Where a build writes the whole text of the decision `id`.
fn record_path(id: &str) -> String {
    let mut name = derived_id(id);
    // Two ids may give one name.
    if name != id {
        name = format!("{name}-{}", &Digest::exact(id.as_bytes()).short()[..6]);
    }
    format!("{STORE}/decisions/{}.md", file_stem(&name))
}

fn whole_text(record: &Record) -> String {
    let text = match (record.whole.as_str(), record[Field::Rationale].as_str()) {
        ("", "") => format!("{}\n\n{}", heading(record), record[Field::Decision]),
        ("", why) => format!("{}\n\n{}\n\nWhy: {why}", heading(record), record[Field::Decision]),
        (whole, _) => whole.to_owned(),
    };
    let mut text = text.replace("\r\n", "\n");
    if record.location.starts_with("https://") {
        let _ = write!(text, "\n\nIts page: {}", record.location);
    }
    if record.label.is_untrusted() { quarantined(&text) + "\n" } else { text + "\n" }
}

/// The offset of the first entry in `text`, not counting one on its first line.
fn next_entry(text: &str) -> Option<usize> {
    let mut starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
    starts.find(|&start| text[start..].starts_with(ENTRY))
}

/// Escapes each character of `json` that could end a comment, start an import or open a code span.
fn inert_json(json: &str) -> String {
    ['<', '>', '@', '`'].into_iter().fold(json.to_owned(), |json, sign| {
        json.replace(sign, &format!("\\u{:04x}", u32::from(sign)))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        base::text::markdown::Outline,
        testing::{awkward_text, seeded},
    };

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn no_text_breaks_or_forges_a_marker(id in awkward_text(), before in awkward_text(), after in awkward_text()) {
            let forged = format!("{before}\n{ENTRY}x 0 -->\n# Heading\n{END}\n@secret.md {after}");
            let mut record = Record::new(id, String::new());
            for field in [Field::Title, Field::Decision, Field::Rationale] {
                record.set(field, std::slice::from_ref(&forged));
            }
            let block = DecisionsCache::new("2026-01-02", None, &[Decision(record.clone())]);

            let found = DecisionsCache::find(format!("above\n{}\nbelow", block.text())).unwrap();
            prop_assert_eq!(found.text(), block.text());
            let listed: Vec<_> = found.listed().map(|entry| (entry.id.to_owned(), entry.hash.to_owned())).collect();
            prop_assert_eq!(listed, [(inert(&record.id), record.hash())]);
            let entries: Vec<_> = found.listed().collect();
            prop_assert_eq!(entries[0].record_id(), record.id);
            prop_assert_eq!(&block.with_only(&entries), &block);
            prop_assert_eq!((block.text.matches("<!--").count(), block.text.matches("-->").count()), (3, 3));
            prop_assert_eq!(Outline::of(block.text()).headings.len(), 1);
        }
    }
}
