//! `build` and `check`.

use std::fmt::Write;

use serde::Serialize;

use super::{Exit, PlaceOutput, args, console::Console, for_each, summary_line};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, Severity, count},
        settings::Settings,
    },
    build::{
        apply::{Action, Cause, Change},
        pipeline::{Report, Request, WriteOptions, committed_places, seen},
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
    Ok(for_each(&found, places.run_options(), settings, console, |compiler, place| {
        let report = compiler.run(place, &request)?;
        let repeats =
            report.applied.then(|| seen::repeats(&compiler.settings, place, &report.diagnostics));
        let is_idle = report.applied && report.changes.is_empty();
        let is_hidden = |(found, is_repeat): (&Diagnostic, bool)| {
            !args.verbose
                && !places.strict
                && (is_repeat || (is_idle && found.severity() == Severity::Note))
        };
        let hidden =
            report.diagnostics.iter().zip(repeats.unwrap_or_default()).map(is_hidden).collect();
        Ok(Rebuilt { built: Built { report, diff }, hidden, is_verbose: args.verbose })
    }))
}

pub(super) fn check(args: &args::Check, settings: Settings, console: &Console) -> Result<Exit> {
    Ok(for_each(
        &args.places.find()?,
        args.places.run_options(),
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

/// The result of a build in one place.
pub(super) struct Built {
    pub report: Report,
    /// Whether to show the diff of each change.
    pub diff: bool,
}

#[derive(Serialize)]
struct BuildJson<'a> {
    written: bool,
    sources: Vec<SourceJson<'a>>,
    changes: Vec<ChangeJson<'a>>,
}

#[derive(Serialize)]
struct SourceJson<'a> {
    name: &'a str,
    commit: Option<&'a str>,
    overridden: bool,
}

#[derive(Serialize)]
pub(super) struct ChangeJson<'a> {
    path: &'a str,
    cause: Cause,
    action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl Built {
    fn diffs(&self, place: &Place) -> String {
        if !self.diff {
            return String::new();
        }
        // After a build, the lock's diff is only noise. The diff of a check includes it, because
        // that diff must apply as a patch.
        let is_shown = |change: &&Change| change.path() != LOCK || !self.report.applied;
        let changes = self.report.changes.iter().filter(is_shown);
        changes.map(|change| change.diff_as(&place.show(change.path()))).collect()
    }
}

impl PlaceOutput for Built {
    fn diagnostics(&self) -> &[Diagnostic] {
        &self.report.diagnostics
    }

    fn shows_notes(&self) -> bool {
        !self.report.changes.is_empty()
    }

    fn text(&self, place: &Place) -> String {
        let changes = &self.report.changes;
        if !self.report.applied {
            return summary_line(place, "nothing was written");
        } else if changes.is_empty() {
            return summary_line(place, "up to date");
        }
        let verbs =
            [(Action::Create, "created"), (Action::Update, "updated"), (Action::Remove, "removed")];
        let mut text = self.diffs(place);
        let mut totals = Vec::new();
        for (action, verb) in verbs {
            let done: Vec<_> = changes.iter().filter(|change| change.action() == action).collect();
            if changes.len() <= MAX_LISTED {
                for change in &done {
                    let _ = writeln!(text, "{verb}  {}", place.show(change.path()));
                }
            }
            totals.extend((!done.is_empty()).then(|| format!("{} {verb}", done.len())));
        }
        text + &summary_line(place, &format!("built: {}", totals.join(", ")))
    }

    fn json(&self) -> impl Serialize {
        let sources = self.report.sources.iter().map(|source| SourceJson {
            name: source.name(),
            commit: source.commit(),
            overridden: source.overridden,
        });
        BuildJson {
            written: self.report.applied && !self.report.changes.is_empty(),
            sources: sources.collect(),
            changes: changes_json(&self.report.changes, self.diff),
        }
    }
}

/// The result of `build`, which does not repeat what it has said before.
struct Rebuilt {
    built: Built,
    /// For each diagnostic, whether the text leaves it out. Empty if the build was not applied.
    hidden: Vec<bool>,
    is_verbose: bool,
}

impl PlaceOutput for Rebuilt {
    fn diagnostics(&self) -> &[Diagnostic] {
        self.built.diagnostics()
    }

    fn shows_notes(&self) -> bool {
        self.is_verbose || self.built.shows_notes()
    }

    fn hides(&self, index: usize) -> bool {
        self.hidden.get(index) == Some(&true)
    }

    fn text(&self, place: &Place) -> String {
        let text = self.built.text(place);
        let hidden =
            self.diagnostics().iter().zip(&self.hidden).filter(|(_, is_hidden)| **is_hidden);
        match hidden.filter(|(found, _)| found.severity() == Severity::Warning).count() {
            0 => text,
            number => format!(
                "{}; {} as before, shown by `--verbose`\n",
                text.trim_end(),
                count(number, "warning")
            ),
        }
    }

    fn json(&self) -> impl Serialize {
        self.built.json()
    }
}

pub(super) fn changes_json<'a>(changes: &'a [Change], with_diff: bool) -> Vec<ChangeJson<'a>> {
    let describe = |change: &'a Change| ChangeJson {
        path: change.path(),
        cause: change.cause(),
        action: change.action(),
        diff: with_diff.then(|| change.diff()),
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

/// The result of a check, which is a build that wrote nothing.
struct Checked(Built);

impl PlaceOutput for Checked {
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
            None => return summary_line(place, "up to date"),
            Some(_) if is_lock_lost => "restore the lock from git, then run `agent-ctx build`",
            Some(Cause::Edited) => "move the edits into `.agent/`; `agent-ctx build` says where",
            Some(Cause::LocalRegistry) => {
                "run `agent-ctx build` without `--registry` or `AGENT_REGISTRY`, and commit the \
                 result"
            }
            Some(_) => "run `agent-ctx build` and commit the result",
        };
        let summary = format!("{} out of date: {remedy}", count(changes.len(), "file"));
        [self.0.diffs(place), causes(place, changes, ""), summary_line(place, &summary)].concat()
    }

    fn json(&self) -> impl Serialize {
        self.0.json()
    }
}
