//! `build` and `check`.

use std::fmt::Write;

use serde_json::{Value, json};

use super::{Exit, Outcome, args, console::Console, for_each, verdict};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, count},
        settings::Settings,
    },
    build::{
        apply::{Action, Cause, Change},
        pipeline::{Report, Request, WriteOptions, committed_places},
    },
    layers::place::Place,
    model::paths::LOCK,
};

/// A build that changes more files than this only counts them.
const MAX_LISTED: usize = 40;

pub(super) fn build(args: &args::Build, settings: Settings, console: &Console) -> Result<Exit> {
    let (places, diff) = (&args.common.places, args.common.diff);
    let write = Some(WriteOptions { force: args.force, strict: places.strict, stage: args.stage });
    let request = Request { write, decisions: args.common.decisions(), ..Request::default() };
    let found = places.find()?;
    let found = if args.stage && places.all { committed_places(found) } else { found };
    Ok(for_each(&found, places.policy(), settings, console, |compiler, place| {
        Ok(Built { report: compiler.run(place, &request)?, diff })
    }))
}

pub(super) fn check(args: &args::Check, settings: Settings, console: &Console) -> Result<Exit> {
    Ok(for_each(
        &args.places.find()?,
        args.places.policy(),
        settings,
        console,
        |compiler, place| {
            Ok(Checked(Built {
                report: compiler
                    .run(place, &Request { decisions: args.decisions(), ..Request::default() })?,
                diff: args.diff,
            }))
        },
    ))
}

pub(super) struct Built {
    pub report: Report,
    pub diff: bool,
}

impl Built {
    fn diffs(&self, place: &Place) -> String {
        // The lock's hashes tell a reader nothing, but a check's diff must apply as a patch.
        let is_telling = |change: &&Change| change.path() != LOCK || !self.report.applied;
        let changes = self.report.changes.iter().filter(|change| self.diff && is_telling(change));
        changes.map(|change| change.diff_as(&place.show(change.path()))).collect()
    }
}

impl Outcome for Built {
    fn diagnostics(&self) -> &[Diagnostic] {
        &self.report.diagnostics
    }

    fn shows_notes(&self) -> bool {
        !self.report.changes.is_empty()
    }

    fn text(&self, place: &Place) -> String {
        let changes = &self.report.changes;
        if !self.report.applied {
            return verdict(place, "nothing was written");
        } else if changes.is_empty() {
            return verdict(place, "up to date");
        }
        let verbs =
            [(Action::Create, "created"), (Action::Update, "updated"), (Action::Remove, "removed")];
        let mut text = self.diffs(place);
        let mut totals = Vec::new();
        for (action, verb) in verbs {
            let done: Vec<_> = changes.iter().filter(|change| change.action() == action).collect();
            for change in done.iter().filter(|_| changes.len() <= MAX_LISTED) {
                let _ = writeln!(text, "{verb}  {}", place.show(change.path()));
            }
            totals.extend((!done.is_empty()).then(|| format!("{} {verb}", done.len())));
        }
        text + &verdict(place, &format!("built: {}", totals.join(", ")))
    }

    fn json(&self) -> Value {
        let sources = self.report.sources.iter().map(|source| {
            json!({ "name": source.name(), "commit": source.commit(), "overridden": source.overridden })
        });
        json!({
            "written": self.report.applied && !self.report.changes.is_empty(),
            "sources": sources.collect::<Value>(),
            "changes": changes_json(&self.report.changes, self.diff),
        })
    }
}

pub(super) fn changes_json(changes: &[Change], with_diff: bool) -> Value {
    let describe = |change: &Change| {
        let mut value =
            json!({ "path": change.path(), "cause": change.cause(), "action": change.action() });
        if with_diff {
            value["diff"] = change.diff().into();
        }
        value
    };
    changes.iter().map(describe).collect()
}

/// A line for each change, with its cause.
pub(super) fn causes(place: &Place, changes: &[Change], indent: &str) -> String {
    let width = changes.iter().map(|change| change.cause().to_string().len()).max().unwrap_or(0);
    changes.iter().fold(String::new(), |mut text, change| {
        let _ = writeln!(text, "{indent}{:width$}  {}", change.cause(), place.show(change.path()));
        text
    })
}

struct Checked(Built);

impl Outcome for Checked {
    fn exit(&self) -> Exit {
        if self.0.report.changes.is_empty() { Exit::Fine } else { Exit::Findings }
    }

    fn diagnostics(&self) -> &[Diagnostic] {
        self.0.diagnostics()
    }

    fn text(&self, place: &Place) -> String {
        let changes = &self.0.report.changes;
        let is_lock_lost = self.diagnostics().iter().any(|found| found.kind() == Code::LostLock);
        let remedy = match changes.iter().map(Change::cause).max() {
            None => return verdict(place, "up to date"),
            Some(_) if is_lock_lost => "restore the lock from git, then run `agent-ctx build`",
            Some(Cause::Edited) => "move the edits into `.agent/`; `agent-ctx build` says where",
            Some(Cause::LocalRegistry) => {
                "run `agent-ctx build` without `--registry` or `AGENT_REGISTRY`, and commit the result"
            }
            Some(_) => "run `agent-ctx build` and commit the result",
        };
        let summary = format!("{} out of date: {remedy}", count(changes.len(), "file"));
        [self.0.diffs(place), causes(place, changes, ""), verdict(place, &summary)].concat()
    }

    fn json(&self) -> Value {
        self.0.json()
    }
}
