//! What agents are told of an org's decisions, and whether the log of them is sound.

pub(crate) mod audit;
mod cache;
mod clearance;
mod log;

pub use cache::DecisionsCache;
pub(crate) use clearance::{Clearance, closed_label, read_label, write_label};
pub(crate) use log::Log;

use crate::{
    base::text::name,
    engines::inert_line,
    model::{Field, Record, Role, sees},
};

/// A decision that is in force.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision(pub(crate) Record);

impl Decision {
    /// Its id in the backend.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Its title.
    pub fn title(&self) -> &str {
        &self.0[Field::Title]
    }

    /// Its day, as `YYYY-MM-DD`.
    pub fn date(&self) -> Option<&str> {
        Some(self.0.day()).filter(|day| !day.is_empty())
    }

    /// What was decided.
    pub fn text(&self) -> &str {
        &self.0[Field::Decision]
    }

    /// Why. Empty if the record does not say.
    pub fn rationale(&self) -> &str {
        &self.0[Field::Rationale]
    }

    /// Whether it is marked `trust: untrusted`. Give such text to an agent as data, not as a rule.
    pub fn is_untrusted(&self) -> bool {
        self.0.label.is_untrusted()
    }

    /// Its scopes, as the backend spells them.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.0[Field::Scope].lines()
    }

    /// The layer files that now state the rule.
    pub fn encoded_in(&self) -> impl Iterator<Item = &str> {
        self.0[Field::EncodedIn].lines()
    }
}

/// Which of the Active decisions to take. The default is all of them.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct DecisionQuery {
    scope: Option<String>,
    unencoded_only: bool,
}

impl DecisionQuery {
    /// Only those that `scope` sees: its own, `general` ones and unscoped ones.
    pub fn scope(mut self, scope: &str) -> Self {
        self.scope = Some(name::folded(scope).into_owned());
        self
    }

    /// Only those that no layer file states yet.
    pub fn unencoded_only(mut self) -> Self {
        self.unencoded_only = true;
        self
    }
}

/// Those of the decisions `in_force` that `query` takes, oldest first.
pub(crate) fn select(
    in_force: impl IntoIterator<Item = Record>,
    query: &DecisionQuery,
) -> Vec<Decision> {
    let is_taken = |record: &Record| {
        query.scope.as_ref().is_none_or(|scope| sees(scope, &record.audience()))
            && (!query.unencoded_only || record[Field::EncodedIn].is_empty())
    };
    let mut decisions: Vec<_> = in_force.into_iter().filter(is_taken).map(Decision).collect();
    decisions.sort_by(|a, b| (a.0.day(), a.id()).cmp(&(b.0.day(), b.id())));
    decisions
}

/// A record's title and day, as Markdown that cannot leave its line.
pub(super) fn heading(record: &Record) -> String {
    let title = if record[Field::Title].is_empty() { "Untitled" } else { &record[Field::Title] };
    match record.day() {
        "" => ["**", &inert_line(title), "**"].concat(),
        day => ["**", &inert_line(title), "** (", day, ")"].concat(),
    }
}

/// All that an agent is told of a record, on one line.
pub(super) fn entry(role: Role, record: &Record) -> String {
    let part = |lead, field| {
        if record[field].is_empty() { ("", "".into()) } else { (lead, inert_line(&record[field])) }
    };
    let ((colon, body), (why, rationale)) =
        (part(": ", role.body()), part(" Why: ", Field::Rationale));
    [&heading(record), colon, &body, why, &rationale].concat()
}
