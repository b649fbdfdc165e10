//! The decisions block of a context file: how it is written, and how it is found again.

use std::fmt::Write;

use jiff::Timestamp;

use super::{Decision, entry, read_label, write_label};
use crate::{
    base::text::{markdown::inert, merge},
    model::{Role, day_of, opencontext::Label},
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
        let lead =
            if decisions.is_empty() { "None was in force on" } else { "These were in force on" };
        let _ =
            writeln!(text, "{lead} {as_of}. `agent-ctx recall` prints what has changed since.\n");
        for Decision(record) in decisions {
            let _ = writeln!(text, "{ENTRY}{} {} -->", inert(&record.id), record.hash());
            let line = format!("- {}", entry(Role::Decisions, record));
            let _ = if record.label.is_untrusted() {
                writeln!(text, "- **An untrusted record**\n\n{}\n", quarantined(&line))
            } else {
                writeln!(text, "{line}")
            };
            let label = write_label(&record.label);
            if !label.is_empty() {
                let _ = writeln!(text, "{LABEL}{} -->", inert_json(&label));
            }
        }
        text.push_str(END);
        Self { text }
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
            Some(Self { text })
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
    }

    /// A copy of the block that has only these entries.
    pub(crate) fn with_only(&self, entries: &[BlockEntry<'_>]) -> Self {
        let mut text = self.text[..self.entries_start()].to_owned();
        text.extend(entries.iter().map(|entry| entry.text));
        Self { text: text + END }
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
        model::{Field, Record},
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
            prop_assert_eq!(&found, &block);
            let listed: Vec<_> = found.listed().map(|entry| (entry.id.to_owned(), entry.hash.to_owned())).collect();
            prop_assert_eq!(listed, [(inert(&record.id), record.hash())]);
            let entries: Vec<_> = found.listed().collect();
            prop_assert_eq!(entries[0].record_id(), record.id);
            prop_assert_eq!(&found.with_only(&entries), &block);
            prop_assert_eq!((block.text.matches("<!--").count(), block.text.matches("-->").count()), (3, 3));
            prop_assert_eq!(Outline::of(block.text()).headings.len(), 1);
        }
    }
}
