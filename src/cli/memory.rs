//! `memory`.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;

use super::{
    Exit,
    args::{Format, formats},
    console::Console,
    json::{self, FieldsFirstJson},
    summary_line,
};
use crate::{
    base::{
        diagnostic::{Diagnostic, Result, Severity, count},
        disk::Access,
        settings::Settings,
        text::yaml,
    },
    layers::place::Place,
    model::opencontext::{Day, Moment},
    upkeep::agents_md::{Need, Options, Plan, Task},
};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Option<MemoryCommand>,
    #[command(flatten)]
    place: Where,
    /// Show the diff, and write nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// The most lines that the file may have
    #[arg(long, global = true, value_name = "N", default_value_t = 60)]
    max_lines: usize,
    /// How to print results. yaml is a summary for a calling agent [default: text]
    #[arg(long, global = true, value_parser = formats(&[Format::Text, Format::Json, Format::Yaml]))]
    format: Option<Format>,
}

#[derive(Debug, clap::Args)]
#[command(mut_arg("place", |it| it.help("The folder of the file to keep, or a place [default: here]")))]
struct Where {
    #[command(flatten)]
    place: super::args::PlaceArg,
}

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
enum MemoryCommand {
    /// Exit 1 if the file is too long or not neutral, or its front matter, imports or links are
    /// broken
    Check(Where),
    /// Refresh the managed sections from what the repository holds, or create the file
    Update {
        #[command(flatten)]
        write: Write,
        /// Also add the sections that an existing file lacks
        #[arg(long)]
        add_sections: bool,
        /// Accept a state file of over 40 KiB, for this reason of 10 characters or more
        #[arg(long, value_name = "REASON", value_parser = reason)]
        bypass_state_check: Option<String>,
    },
    /// Put the sections in order, and report what does not belong. Deletes nothing
    Restructure(Write),
}

#[derive(Debug, clap::Args)]
struct Write {
    #[command(flatten)]
    place: Where,
    /// Record this date in the front matter, once
    #[arg(long, value_name = "DATE", value_parser = date)]
    initialized_at: Option<String>,
}

fn reason(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|reason| reason.chars().count() >= 10)
        .ok_or("give a reason of 10 characters or more")
}

fn date(text: &str) -> Result<String, &'static str> {
    Day::try_from(text.to_owned())
        .map(drop)
        .or_else(|why| Moment::try_from(text.to_owned()).map(drop).map_err(|_| why))
        .map(|()| text.to_owned())
}

/// What `--format yaml` and `--format json` print for a calling agent.
#[derive(Serialize)]
struct AgentReport {
    skill: &'static str,
    status: RunStatus,
    summary: Summary,
    /// One line for each error.
    blockers: Vec<String>,
    output_files: Vec<String>,
    /// Always empty, as no command makes an id.
    new_ids: Empty,
    next_recommended: Option<NextCommand>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum RunStatus {
    Success,
    /// The task was done, except for the blockers.
    Partial,
    /// Nothing was written.
    Failed,
    /// A write failed, and an earlier one could not be undone.
    Interrupted,
}

#[derive(Serialize)]
struct Summary {
    headline: String,
    details: Details,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details {
    Ran {
        file: String,
        lines: usize,
        max_lines: usize,
        needs: Vec<Need>,
        dry_run: bool,
        warnings: Vec<String>,
        highest_ids: IndexMap<&'static str, String>,
        diff: String,
    },
    CouldNotRun(Empty),
}

/// Serializes as `{}`.
#[derive(Serialize)]
struct Empty {}

#[derive(Serialize)]
struct NextCommand {
    command: &'static str,
}

impl AgentReport {
    /// A report with no output files and no next command.
    fn new(status: RunStatus, summary: Summary, findings: &[Diagnostic]) -> Self {
        Self {
            skill: "agent-memory",
            status,
            summary,
            blockers: lines_of(findings, Severity::Error),
            output_files: Vec::new(),
            new_ids: Empty {},
            next_recommended: None,
        }
    }
}

/// One line for each of the `findings` that has this `severity`.
fn lines_of(findings: &[Diagnostic], severity: Severity) -> Vec<String> {
    findings.iter().filter(|found| found.severity() == severity).map(Diagnostic::one_line).collect()
}

pub(super) fn memory(
    args: &Args,
    format: Option<Format>,
    settings: &Settings,
    console: &Console,
) -> Exit {
    let is_text = format.is_none_or(|format| format == Format::Text);
    let (report, diagnostics, exit) =
        run(args, is_text, settings, console).unwrap_or_else(|error| {
            console.diagnostics(error.diagnostics());
            let summary = Summary {
                headline: "could not run".to_owned(),
                details: Details::CouldNotRun(Empty {}),
            };
            let report = AgentReport::new(RunStatus::Failed, summary, error.diagnostics());
            (report, error.diagnostics().to_vec(), Exit::Failed)
        });
    if format == Some(Format::Yaml) {
        console.print(&yaml::document(&json::to_value(&report)));
    }
    console.json(|| FieldsFirstJson {
        fields: report,
        ok: exit == Exit::Fine,
        diagnostics: &diagnostics,
    });
    exit
}

fn run(
    args: &Args,
    is_text: bool,
    settings: &Settings,
    console: &Console,
) -> Result<(AgentReport, Vec<Diagnostic>, Exit)> {
    let (task, place, write, bypass) = match &args.command {
        None => (Task::Diagnose, &args.place, None, None),
        Some(MemoryCommand::Check(place)) => (Task::Check, place, None, None),
        Some(MemoryCommand::Update { write, bypass_state_check, .. }) => {
            (Task::Update, &write.place, Some(write), bypass_state_check.clone())
        }
        Some(MemoryCommand::Restructure(write)) => {
            (Task::Restructure, &write.place, Some(write), None)
        }
    };
    let place = Place::at(place.place.given().unwrap_or(args.place.place.or_here()))?;
    let options = Options {
        max_lines: args.max_lines,
        adds_sections: matches!(
            args.command,
            Some(MemoryCommand::Update { add_sections: true, .. })
        ),
        initialized_at: write.and_then(|write| write.initialized_at.clone()),
        bypass,
        now: Timestamp::now(),
    };
    let is_writing = write.is_some() && !args.dry_run;
    let lock = place.lock(if is_writing { Access::Write } else { Access::Read }, settings)?;
    let repository = place.scan()?;
    let mut plan = Plan::new(&place, &repository, &options, task)?;
    if is_writing {
        plan.apply(&lock, settings)?;
    }
    drop(lock);

    let diff: String = plan.writes.iter().map(|write| write.diff(&place)).collect();
    let files: Vec<_> = plan.writes.iter().map(|write| place.show(&write.path)).collect();
    let (headline, next) = headline(&plan, task, &files, args.dry_run);
    let next = next
        .or((place.has_manifest() && !args.dry_run && !files.is_empty())
            .then_some("agent-ctx build"));
    console.diagnostics(&plan.findings);
    if is_text {
        console.diff(&diff);
        console.text(|| {
            summary_line(
                &place,
                &next.map_or_else(|| headline.clone(), |next| format!("{headline}: run `{next}`")),
            )
        });
    }
    let (status, exit) = if plan.is_interrupted {
        (RunStatus::Interrupted, Exit::Failed)
    } else if plan.has_failed {
        (RunStatus::Failed, Exit::Findings)
    } else if plan.findings.iter().any(|found| found.severity() == Severity::Error) {
        (RunStatus::Partial, Exit::Findings)
    } else {
        (RunStatus::Success, Exit::Fine)
    };
    let details = Details::Ran {
        file: place.show(plan.file),
        lines: plan.lines,
        max_lines: args.max_lines,
        needs: plan.needs,
        dry_run: args.dry_run,
        warnings: lines_of(&plan.findings, Severity::Warning),
        highest_ids: plan.ids.into_iter().collect(),
        diff,
    };
    let report = AgentReport {
        output_files: if args.dry_run { Vec::new() } else { files },
        next_recommended: next.map(|command| NextCommand { command }),
        ..AgentReport::new(status, Summary { headline, details }, &plan.findings)
    };
    Ok((report, plan.findings, exit))
}

/// What happened in one line, and the command that helps next.
fn headline(
    plan: &Plan<'_>,
    task: Task,
    files: &[String],
    is_dry_run: bool,
) -> (String, Option<&'static str>) {
    let about = |need: &Need| match need {
        Need::Missing => "is missing",
        Need::OutOfDate => "is out of date",
        Need::BadlyStructured => "is badly structured",
        Need::Failing => "fails its checks",
    };
    let needs: Vec<_> = plan.needs.iter().map(about).collect();
    let file = plan.file;
    let headline = match task {
        Task::Diagnose if !needs.is_empty() => format!("{file} {}", needs.join(", and ")),
        Task::Check if plan.has_failed => {
            format!("{file} fails {}", count(plan.findings.len(), "check"))
        }
        _ if plan.has_failed => format!("{file} is kept as it is, and nothing was written"),
        Task::Diagnose | Task::Check => format!("{file} is fine, at {}", count(plan.lines, "line")),
        _ if files.is_empty() => format!("{file} needs no change"),
        _ => format!("{} {}", if is_dry_run { "would write" } else { "wrote" }, files.join(", ")),
    };
    (headline, plan.remedy)
}
