//! What a context file cannot know: how the mirror differs from its decisions block.

use std::{cmp::Reverse, collections::HashMap};

use serde::Serialize;

use super::{DecisionsCache, entry, heading};
use crate::{
    Mirror,
    diagnostic::{Result, count},
    emit::inert_line,
    mirror::{Glance, Lag},
    model::{Field, Record, Role, Status, sees},
    text::{markdown::inert, name},
};

/// Why something is recalled. The order is that of importance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reason {
    /// The block has it, and it is no longer in force.
    Withdrawn,
    Changed,
    /// The block lacks it.
    New,
    /// It is as recent as the block, which already has it.
    Confirmed,
    Activity,
    Match,
}

impl Reason {
    fn section(self) -> &'static str {
        match self {
            Self::Withdrawn => "Withdrawn: these decisions in your context no longer hold",
            Self::Changed | Self::New | Self::Confirmed => "Decisions in force",
            Self::Activity => "Recent activity",
            Self::Match => "Matches",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Withdrawn => "withdrawal",
            Self::Changed | Self::New | Self::Confirmed => "decision",
            Self::Activity => "activity record",
            Self::Match => "search result",
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Recalled {
    pub reason: Reason,
    pub role: &'static str,
    pub id: String,
    pub date: Option<String>,
    /// One line of Markdown.
    pub text: String,
}

impl Recalled {
    fn new(reason: Reason, role: Role, record: &Record, text: String) -> Self {
        let date = Some(record.day().to_owned()).filter(|day| !day.is_empty());
        Self { reason, role: role.name(), id: record.id.clone(), date, text }
    }
}

pub(crate) struct Question<'a> {
    pub scope: &'a str,
    /// The block that the agent already has, and whether it was built for this same scope.
    pub block: Option<(&'a DecisionsCache, bool)>,
    pub lag: Lag,
    pub limit: u32,
}

impl Question<'_> {
    /// What to tell, and whether the mirror is too old to tell of decisions.
    pub fn recall(&self, mirror: &Mirror) -> Result<(Vec<Recalled>, bool)> {
        let scope = name::folded(self.scope);
        let mut recalled = self.decisions(mirror, &scope)?;
        // The block lacks another scope's decisions however new it is.
        let is_own_scope = self.block.is_some_and(|(_, own)| own);
        let differs = |item: &Recalled| {
            item.reason < Reason::New || (item.reason == Reason::New && is_own_scope)
        };
        let is_behind = self.lag == Lag::Certain
            || (self.lag == Lag::IfDifferent && recalled.iter().any(differs));
        // A mirror that is behind would bring back the very rules that have been reversed.
        if is_behind {
            recalled.clear();
        }
        for record in mirror.recent_activity(&scope, self.limit)? {
            let text = entry(Role::Activity, &record);
            recalled.push(Recalled::new(Reason::Activity, Role::Activity, &record, text));
        }
        Ok((recalled, is_behind))
    }

    fn decisions(&self, mirror: &Mirror, scope: &str) -> Result<Vec<Recalled>> {
        let mut listed: HashMap<_, _> = self
            .block
            .iter()
            .flat_map(|(block, _)| block.listed())
            .map(|entry| (entry.id, entry))
            .collect();
        let (as_of, is_own_scope) =
            self.block.map_or(("", false), |(block, own)| (block.as_of(), own));
        let wants = |decision: &Glance<'_>| {
            let known = if listed.is_empty() {
                None
            } else {
                listed.remove(decision.id).or_else(|| listed.remove(inert(decision.id).as_str()))
            };
            let applies = sees(scope, decision.audience);
            match known {
                Some(_) if !decision.in_force || (!applies && is_own_scope) => {
                    Some(Reason::Withdrawn)
                }
                _ if !decision.in_force || !applies || decision.is_encoded => None,
                None => Some(Reason::New),
                Some(known) if known.hash != decision.hash => Some(Reason::Changed),
                Some(_) => (decision.day >= as_of).then_some(Reason::Confirmed),
            }
        };
        let mut picked = Vec::new();
        mirror.pick_decisions(wants, |reason, record, moment| {
            let text = match reason {
                Reason::Withdrawn => format!("{}: {}", heading(record), fate(record)),
                Reason::Confirmed => heading(record) + ": as in your context",
                Reason::Changed => {
                    entry(Role::Decisions, record) + " (This replaces the wording in your context.)"
                }
                _ => entry(Role::Decisions, record),
            };
            picked.push((moment, Recalled::new(reason, Role::Decisions, record, text)));
        })?;
        picked.sort_by_cached_key(|(moment, item)| {
            (item.reason != Reason::Withdrawn, Reverse(*moment))
        });

        let mut gone: Vec<_> = listed.into_values().collect();
        gone.sort_by_key(|entry| entry.id);
        let gone = gone.iter().map(|entry| {
            let record = Record::new(entry.id.to_owned(), String::new());
            Recalled::new(
                Reason::Withdrawn,
                Role::Decisions,
                &record,
                format!("{}: deleted", entry.title()),
            )
        });
        Ok(gone.chain(picked.into_iter().map(|(_, item)| item)).collect())
    }

    pub fn search(&self, mirror: &Mirror, words: &str) -> Result<Vec<Recalled>> {
        let found = mirror.search(words, &name::folded(self.scope), self.limit)?;
        let describe = |(role, record, in_force): (Role, Record, bool)| {
            // What a reversed decision said is left out, so that it cannot be taken for a rule.
            let text = match role {
                Role::Decisions if !in_force => {
                    format!("{}: not in force, {}", heading(&record), fate(&record))
                }
                _ => entry(role, &record),
            };
            Recalled::new(Reason::Match, role, &record, format!("[{}] {text}", role.name()))
        };
        Ok(found.into_iter().map(describe).collect())
    }
}

/// Why a decision does not hold here.
fn fate(record: &Record) -> String {
    match (record.status(), record[Field::Status].as_str()) {
        (Status::Active, _) => "replaced, or moved to another scope".to_owned(),
        (_, "") => "it has no status".to_owned(),
        (_, status) => format!("now {}", inert_line(status)),
    }
}

/// `recalled` as Markdown between `title` and `footer`.
///
/// `cost` gives what a piece of text uses of `room`. What does not fit is counted, not cut.
pub(crate) fn render(
    title: &str,
    recalled: &[Recalled],
    footer: &str,
    mut room: usize,
    cost: impl Fn(&str) -> usize,
) -> String {
    /// Enough for the line that says what was left out.
    const RESERVE: usize = 200;

    let mut text = format!("# {title}\n");
    text.reserve(recalled.iter().map(|item| item.text.len() + 3).sum::<usize>().min(room) + 1000);
    room = room.saturating_sub(cost(&text) + cost(footer) + RESERVE);
    let (mut section, mut left_out) = ("", Vec::<(&str, usize)>::new());
    for item in recalled {
        let start = text.len();
        if section != item.reason.section() {
            text.extend(["\n## ", item.reason.section(), "\n\n"]);
        }
        text.extend(["- ", &item.text, "\n"]);
        // Activity never takes the room that a decision could not have.
        let may_enter = left_out.is_empty() || item.reason != Reason::Activity;
        if let Some(left) = room.checked_sub(cost(&text[start..])).filter(|_| may_enter) {
            (room, section) = (left, item.reason.section());
            continue;
        }
        text.truncate(start);
        match left_out.last_mut() {
            Some((noun, number)) if *noun == item.reason.noun() => *number += 1,
            _ => left_out.push((item.reason.noun(), 1)),
        }
    }
    if !left_out.is_empty() {
        let counts: Vec<_> =
            left_out.into_iter().map(|(noun, number)| count(number, noun)).collect();
        text.extend([
            "\nLeft out for size: ",
            &counts.join(", "),
            ". Run `agent-ctx recall` to read everything.\n",
        ]);
    } else if recalled.is_empty() {
        text.push_str("\nNothing to report.\n");
    }
    text + "\n" + footer + "\n"
}
