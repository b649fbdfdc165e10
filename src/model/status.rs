//! What the status of a decision means, in the words that real logs use.

use std::{collections::BTreeMap, str::FromStr};

use crate::base::text::{
    data::{self, Invalid},
    name,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Active,
    Superseded,
    /// Not decided yet, turned down, or given up.
    Other,
}

#[rustfmt::skip]
const ACTIVE: [&str; 23] = [
    "accepted", "active", "adopted", "agreed", "amended", "approved", "complete", "completed",
    "current", "decided", "done", "final", "implemented", "in effect", "in force", "merged",
    "partially accepted", "partially implemented", "partially superseded", "partly implemented",
    "partly superseded", "ratified", "valid",
];
const SUPERSEDED: [&str; 3] = ["replaced", "superceded", "superseded"];
#[rustfmt::skip]
const OTHER: [&str; 32] = [
    "abandoned", "archived", "canceled", "cancelled", "declined", "deferred", "deprecated", "draft",
    "idea", "in discussion", "in progress", "in review", "inactive", "not accepted", "not started",
    "obsolete", "on hold", "open", "pending", "postponed", "proposal", "proposed", "rejected",
    "retired", "reverted", "review", "rfc", "tbd", "under discussion", "under review", "wip",
    "withdrawn",
];

/// These end a decision wherever they stand in its status.
const ENDED: [&str; 7] =
    ["abandoned", "deprecated", "obsolete", "rejected", "retired", "reverted", "withdrawn"];

/// The words of `text` in lower case, without the emoji and punctuation of "✅ Active".
fn words(text: &str) -> String {
    let text = name::folded(text);
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

fn starts_with(words: &str, phrase: &str) -> bool {
    words.strip_prefix(phrase).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

impl Status {
    /// Whether a clause of `text` ends the decision, as in "Accepted, later deprecated".
    pub fn has_ended(text: &str) -> bool {
        text.split([',', ';', '(', '>', '→']).map(words).any(|clause| {
            let clause = clause.trim_start_matches(|c: char| !c.is_alphabetic());
            let clause = ["but ", "then ", "later ", "now "]
                .iter()
                .fold(clause, |rest, it| rest.trim_start_matches(it));
            let rest = ENDED.iter().find_map(|word| clause.strip_prefix(word));
            // "Rejected options are below" is about something else.
            rest.is_some_and(|rest| {
                !rest.trim_start().starts_with(char::is_alphabetic)
                    || [" by ", " on ", " in ", " as of ", " since "]
                        .iter()
                        .any(|it| rest.starts_with(it))
            })
        })
    }

    /// The meaning of a status, by its first words. A record with no status is in force.
    pub fn of(text: &str) -> Option<Self> {
        if matches!(text, "" | "Active") {
            return Some(Self::Active);
        }
        let words = words(text);
        // A date may come first, as in "2024-03-01: accepted".
        let words = words.trim_start_matches(|c: char| !c.is_alphabetic());
        let lists: [(_, &[&str]); 3] =
            [(Self::Active, &ACTIVE), (Self::Superseded, &SUPERSEDED), (Self::Other, &OTHER)];
        let is_listed = |list: &[&str]| list.iter().any(|phrase| starts_with(words, phrase));
        match lists.into_iter().find_map(|(status, list)| is_listed(list).then_some(status)) {
            Some(Self::Active) if Self::has_ended(text) => Some(Self::Other),
            status => status,
        }
    }
}

/// A status that [`Status::of`] knows.
#[derive(Debug, Clone)]
pub(crate) struct KnownStatus(String);

impl FromStr for KnownStatus {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.is_empty() || Status::of(text).is_none() {
            return Err(Invalid::new(
                "this is no known status",
                "write `accepted`, `proposed` or `rejected`",
            ));
        }
        Ok(Self(text.to_owned()))
    }
}

data::scalar!(KnownStatus, { "type": "string" });

/// The statuses of one log that are its own, each with the known status that it stands for.
#[derive(Debug, Clone, Default)]
pub(crate) struct Statuses(BTreeMap<String, String>);

impl FromIterator<(String, KnownStatus)> for Statuses {
    fn from_iter<T: IntoIterator<Item = (String, KnownStatus)>>(pairs: T) -> Self {
        Self(pairs.into_iter().map(|(own, known)| (words(&own), known.0)).collect())
    }
}

impl Statuses {
    /// The known status that `written` is or stands for, if any.
    pub fn known<'a>(&'a self, written: &'a str) -> Option<&'a str> {
        let words = words(written);
        // Of two phrases that fit, the longer one sorts last.
        let mapped = self.0.iter().rev().find(|(own, _)| starts_with(&words, own));
        match mapped {
            Some((_, known)) if !written.is_empty() => Some(known),
            _ => Status::of(written).map(|_| written),
        }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }
}
