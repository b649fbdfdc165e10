//! Records: the decisions, activity and knowledge that an org keeps in a backend.

use std::{
    ops::{Index, IndexMut},
    sync::LazyLock,
};

use jiff::{Timestamp, civil::Date};
use regex::Regex;

use crate::{
    base::text::{Named, digest::Hasher, name, pattern},
    model::{Status, opencontext::Label},
};

/// What a collection of records is for. Its name is its key in the bindings.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Role {
    #[strum(serialize = "decision-log")]
    Decisions,
    #[strum(serialize = "activity-log")]
    Activity,
    Knowledge,
}

impl Role {
    /// The collection's table in the mirror, which is also its id in `include` and `exclude` lists.
    pub fn table(self) -> &'static str {
        match self {
            Self::Decisions => "decisions",
            Self::Activity => "activity",
            Self::Knowledge => "knowledge",
        }
    }

    /// Every field that a binding can name: the collection's own, and those of the label.
    pub fn bound_fields(self) -> impl Iterator<Item = Field> {
        self.fields().iter().copied().chain(Field::LABELS)
    }

    pub fn fields(self) -> &'static [Field] {
        use Field::{
            Artifacts, Commits, Date, Decision, EncodedIn, Kind, Rationale, Scope, Source, Status,
            Summary, SupersededBy, Supersedes, Title, Topic,
        };
        match self {
            Self::Decisions => &[
                Title,
                Date,
                Status,
                Scope,
                Topic,
                Decision,
                Rationale,
                Supersedes,
                SupersededBy,
                Kind,
                Source,
                Artifacts,
                Commits,
                EncodedIn,
            ],
            Self::Activity => &[Title, Date, Scope, Summary],
            Self::Knowledge => &[Title, Date, Scope, Summary, Kind, Source],
        }
    }

    /// The field that holds a record's main text.
    pub fn body(self) -> Field {
        if self == Self::Decisions { Field::Decision } else { Field::Summary }
    }
}

/// A field of a record. Its name is the one that a backend has by default, as in `SupersededBy`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray,
)]
pub(crate) enum Field {
    Title,
    Date,
    Status,
    Scope,
    Topic,
    Decision,
    Rationale,
    Supersedes,
    SupersededBy,
    Kind,
    Source,
    Artifacts,
    Commits,
    EncodedIn,
    Summary,
    Classification,
    Trust,
}

/// The names of the fields in the mirror and in JSON, in the order of [`Field`].
#[rustfmt::skip]
const COLUMNS: [&str; Field::COUNT] = [
    "title", "date", "status", "scope", "topic", "decision", "rationale", "supersedes",
    "superseded_by", "kind", "source", "artifacts", "commits", "encoded_in", "summary",
    "classification", "trust",
];

impl Field {
    const COUNT: usize = Self::ALL.len();

    /// The fields that go into [`Record::label`], and are not kept as text.
    pub const LABELS: [Self; 2] = [Self::Classification, Self::Trust];

    /// The field's name in the mirror and in JSON.
    pub fn column(self) -> &'static str {
        COLUMNS[self as usize]
    }

    /// Whether the field's values can refer to other records.
    pub fn is_link(self) -> bool {
        matches!(self, Self::Supersedes | Self::SupersededBy | Self::Source)
    }
}

/// Compares field names, ignoring case and separators: `Superseded by` equals `SupersededBy`.
pub(crate) fn is_same_field(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, ' ' | '_' | '-')).flat_map(char::to_lowercase)
    }
    letters(&name::composed(a)).eq(letters(&name::composed(b)))
}

/// Whether `value` is a placeholder for an empty list, such as `none`, `n/a` or `-`.
pub(crate) fn is_blank(value: &str) -> bool {
    let value = value.trim_matches(['-', '–', '—', '(', ')', '*', '_', '.', ' ']);
    ["", "none", "n/a", "nothing"].iter().any(|blank| value.eq_ignore_ascii_case(blank))
}

/// The scope whose records every scope sees.
pub(crate) const GENERAL: &str = "general";

/// One row or file of a backend. Indexing by a field gives its text, with a line for each value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Record {
    pub id: String,
    /// Where a person can find the record: a URL, or a path in the org's source.
    pub location: String,
    /// Other names by which records refer to this one, one per line.
    pub aliases: String,
    /// Whether `Source` names a record, as opposed to something outside the backend.
    pub has_inner_source: bool,
    /// The creation time in Unix seconds, used to order a record that has no date.
    pub created: i64,
    /// Who may read the record, and how far to trust it.
    pub label: Label,
    /// All the text of the record's file, if an agent may need it. The mirror does not keep this.
    pub whole: String,
    values: [String; Field::COUNT],
}

impl Index<Field> for Record {
    type Output = String;

    fn index(&self, field: Field) -> &String {
        &self.values[field as usize]
    }
}

impl IndexMut<Field> for Record {
    fn index_mut(&mut self, field: Field) -> &mut String {
        &mut self.values[field as usize]
    }
}

impl Record {
    pub fn new(id: String, location: String) -> Self {
        Self { id, location, ..Self::default() }
    }

    /// Stores what a backend holds for `field`. A date that cannot be read is stored as none.
    pub fn set(&mut self, field: Field, values: &[String]) {
        let values = values.iter().map(|value| value.trim()).filter(|value| !value.is_empty());
        self[field] = match field {
            Field::Date => values.into_iter().find_map(iso_date).unwrap_or_default(),
            // Split comma-separated values, except in a link that looks like a title, since a title
            // may contain commas.
            Field::Scope | Field::EncodedIn | Field::Supersedes | Field::SupersededBy => {
                let split = |value| -> Vec<&str> {
                    let parts: Vec<_> = str::split(value, [',', '\n']).map(str::trim).collect();
                    let is_title = field.is_link() && parts.iter().any(|part| part.contains(' '));
                    if is_title { value.lines().collect() } else { parts }
                };
                values
                    .flat_map(split)
                    .filter(|value| !is_blank(value))
                    .collect::<Vec<_>>()
                    .join("\n")
            }
            _ => values.collect::<Vec<_>>().join("\n"),
        };
    }

    pub fn status(&self) -> Status {
        Status::of(&self[Field::Status]).unwrap_or(Status::Other)
    }

    /// The record's date as `YYYY-MM-DD`, in the zone it was written in. Empty if it has none.
    pub fn day(&self) -> &str {
        day_of(&self[Field::Date])
    }

    fn instant(&self) -> Option<Timestamp> {
        let date = &self[Field::Date];
        if date.len() > DAY_LENGTH { date.parse().ok() } else { None }
    }

    /// Whether this record is known to be older than `other`.
    pub fn is_older_than(&self, other: &Self) -> bool {
        match (self.instant(), other.instant()) {
            (Some(this), Some(other)) => this < other,
            _ => !self.day().is_empty() && self.day() < other.day(),
        }
    }

    /// The time to sort by, in Unix seconds: the record's date, or else its creation time.
    pub fn moment(&self) -> i64 {
        let midnight = || format!("{}T00:00Z", self.day()).parse().ok();
        self.instant().or_else(midnight).map_or(self.created, Timestamp::as_second)
    }

    /// The scopes that see this record: case-folded, sorted, one per line. Empty if every scope
    /// does.
    pub fn audience(&self) -> String {
        let mut scopes: Vec<_> = self[Field::Scope].lines().map(name::folded).collect();
        if scopes.iter().any(|scope| scope == GENERAL) {
            return String::new();
        }
        scopes.sort();
        scopes.dedup();
        scopes.join("\n")
    }

    /// A short hash of the parts of a decision that agents receive.
    pub fn hash(&self) -> String {
        let mut hasher = Hasher::default();
        hasher
            .field(&self[Field::Title])
            .field(self.day())
            .field(&self[Field::Decision])
            .field(&self[Field::Rationale]);
        hasher.finish().short()[..8].to_owned()
    }
}

/// Whether `scope`, which must be case-folded, is in an [audience](Record::audience). It may be
/// several scopes, as in `backend, security`.
pub(crate) fn is_in_audience(scope: &str, audience: &str) -> bool {
    let is_ours = |member| member == scope || scope.split(", ").any(|own| own == member);
    audience.is_empty() || audience.lines().any(is_ours)
}

/// The day of a log in which no decision has a date.
pub(crate) const NO_DAY: &str = "1970-01-01";

const DAY_LENGTH: usize = "YYYY-MM-DD".len();

/// The `YYYY-MM-DD` part of a stored date.
pub(crate) fn day_of(date: &str) -> &str {
    date.get(..DAY_LENGTH).unwrap_or_default()
}

/// Converts `text` to an ISO 8601 date. `None` if it is invalid, or ambiguous like `07/06/2026`.
pub(crate) fn iso_date(text: &str) -> Option<String> {
    const FORMATS: [&str; 9] = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%B %d, %Y",
        "%b %d, %Y",
        "%d %B %Y",
        "%d %b %Y",
        "%d-%B-%Y",
        "%d-%b-%Y",
    ];
    static ORDINAL: LazyLock<Regex> = LazyLock::new(|| pattern("([0-9])(?:st|nd|rd|th)"));
    let day = |text: &str| {
        let dates = FORMATS.iter().filter_map(|format| Date::strptime(format, text).ok());
        dates.into_iter().find(|date| date.year() >= 1000).map(|date| date.to_string())
    };
    match text.split_at_checked(DAY_LENGTH) {
        Some((start, time)) if time.starts_with(['T', ' ']) && start.as_bytes()[4] == b'-' => {
            day(start).map(|day| day + time)
        }
        // A remark may follow, as in "2019-05-13, updated 2023-02-05".
        Some((start, remark)) if remark.starts_with([',', ';']) && start.as_bytes()[4] == b'-' => {
            day(start)
        }
        _ => day(&ORDINAL.replace(text, "$1")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dated(date: &str) -> Record {
        let mut record = Record::default();
        record.set(Field::Date, &[date.to_owned()]);
        record
    }

    #[test]
    fn the_day_is_the_written_one_and_order_follows_the_instant() {
        let (late, early) =
            (dated("2026-06-27T23:30:00.000-05:00"), dated("2026-06-28T01:00:00+02:00"));
        assert_eq!((late.day(), early.day()), ("2026-06-27", "2026-06-28"));
        assert!(early.is_older_than(&late) && early.moment() < late.moment());
        assert!(!dated("2026-06-27").is_older_than(&late) && !dated("").is_older_than(&late));
    }

    #[test]
    fn only_an_unambiguous_date_is_read() {
        for text in ["2026-6-7", "2026/06/07", "June 7, 2026", "7 Jun 2026", "2026-06-07 10:00"] {
            assert_eq!(dated(text).day(), "2026-06-07", "{text}");
        }
        for text in ["07/06/2026", "07/06/26", "soon", "2026-13-01", "éééééé"] {
            assert_eq!(dated(text).day(), "", "{text}");
        }
    }
}
