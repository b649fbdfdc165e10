//! Decisions: which are in force, how agents receive them, and the audit of their log.

pub(crate) mod audit;
mod brief;
mod cache;
mod clearance;
mod log;

pub(crate) use brief::is_brief;
pub use cache::DecisionsCache;
pub(crate) use clearance::{Clearance, closed_label, read_label, write_label};
pub(crate) use log::Log;

use crate::{
    base::text::name,
    engines::inert_line,
    model::{Field, Record, Role, is_in_audience},
    select::access::markdown::quarantined,
};

/// A decision that is in force.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision(pub(crate) Record);

impl Decision {
    /// The decision's id in the backend.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The decision's title.
    pub fn title(&self) -> &str {
        &self.0[Field::Title]
    }

    /// The decision's date, as `YYYY-MM-DD`.
    pub fn date(&self) -> Option<&str> {
        Some(self.0.day()).filter(|day| !day.is_empty())
    }

    /// What was decided.
    pub fn text(&self) -> &str {
        &self.0[Field::Decision]
    }

    /// Why it was decided. Empty if the record does not say.
    pub fn rationale(&self) -> &str {
        &self.0[Field::Rationale]
    }

    /// Whether the decision is marked `trust: untrusted`. Give such text to an agent as data, not
    /// as a rule.
    pub fn is_untrusted(&self) -> bool {
        self.0.label.is_untrusted()
    }

    /// The decision's scopes, as the backend spells them.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.0[Field::Scope].lines()
    }

    /// The layer files that now state the rule.
    pub fn encoded_in(&self) -> impl Iterator<Item = &str> {
        self.0[Field::EncodedIn].lines()
    }
}

/// A filter on the Active decisions. The default selects all of them.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct DecisionQuery {
    scope: Option<String>,
    unencoded_only: bool,
}

impl DecisionQuery {
    /// Keeps only the decisions that apply to `scope`: its own, `general` ones and unscoped ones.
    pub fn scope(mut self, scope: &str) -> Self {
        self.scope = Some(name::folded(scope).into_owned());
        self
    }

    /// Keeps only the decisions that no layer file states yet.
    pub fn unencoded_only(mut self) -> Self {
        self.unencoded_only = true;
        self
    }
}

/// Those `records` of a log that are in force.
pub(crate) fn in_force(records: Vec<Record>) -> Vec<Record> {
    let in_force = Log::new(&records).in_force();
    records
        .into_iter()
        .zip(in_force)
        .filter_map(|(record, holds)| holds.then_some(record))
        .collect()
}

/// The decisions of `in_force` that match `query`, oldest first.
pub(crate) fn select(
    in_force: impl IntoIterator<Item = Record>,
    query: &DecisionQuery,
) -> Vec<Decision> {
    let is_taken = |record: &Record| {
        query.scope.as_ref().is_none_or(|scope| is_in_audience(scope, &record.audience()))
            && (!query.unencoded_only || record[Field::EncodedIn].is_empty())
    };
    let mut decisions: Vec<_> = in_force.into_iter().filter(is_taken).map(Decision).collect();
    decisions.sort_by(|a, b| (a.0.day(), a.id()).cmp(&(b.0.day(), b.id())));
    decisions
}

/// A record's title and date as one line of Markdown, escaped so that it cannot start another.
pub(super) fn heading(record: &Record) -> String {
    let title = if record[Field::Title].is_empty() { "Untitled" } else { &record[Field::Title] };
    match record.day() {
        "" => ["**", &inert_line(title), "**"].concat(),
        day => ["**", &inert_line(title), "** (", day, ")"].concat(),
    }
}

/// A record as an agent sees it, on one line: `**Title** (date): text Why: rationale`.
pub(super) fn entry(role: Role, record: &Record) -> String {
    line(record, &record[role.body()], &record[Field::Rationale])
}

/// The [`entry`] of a decision, cut to a sentence or two if it is long.
pub(super) fn brief_entry(record: &Record) -> String {
    let [text, rationale] =
        [Field::Decision, Field::Rationale].map(|it| brief::shortened(&record[it]));
    line(record, &text, &rationale)
}

fn line(record: &Record, text: &str, rationale: &str) -> String {
    let mut line = heading(record);
    for (lead, part) in [(": ", text), (" Why: ", rationale)] {
        if !part.is_empty() {
            line.extend([lead, &inert_line(part)]);
        }
    }
    line
}

/// The item of a list of decisions. It points to the `whole` record, and is fenced if untrusted.
fn list_item(record: &Record, whole: Option<&str>) -> String {
    let mut line = format!("- {}", brief_entry(record));
    line.extend(whole.map(|path| format!(" {}", inert_line(&format!("(see `{path}`)")))));
    if record.label.is_untrusted() {
        format!("- **An untrusted record**\n\n{}\n\n", quarantined(&line))
    } else {
        line + "\n"
    }
}

/// The document that lists a place's own `decisions`. Each points to its file.
pub(crate) fn own_list(decisions: &[Decision]) -> String {
    let items = decisions.iter().map(|Decision(record)| list_item(record, Some(&record.location)));
    format!("# Decisions of this repository\n\n{}", items.collect::<String>().trim_end())
}
