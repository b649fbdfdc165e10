//! `memory`.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Exit,
    args::{Format, formats},
    console::Console,
    verdict,
};
use crate::{
    base::{
        diagnostic::{Diagnostic, Result, Severity, count},
        disk::Access,
        repo::Repository,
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
    command: Option<Command>,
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
struct Where {
    /// The folder that holds AGENTS.md, or a place [default: here]
    place: Option<PathBuf>,
}

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Exit 1 if the file is too long or not neutral, or its front matter, imports or links are broken
    Check(Where),
    /// Create or refresh the managed sections from what the repository holds
    Update {
        #[command(flatten)]
        write: Write,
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

pub(super) fn memory(
    args: &Args,
    format: Option<Format>,
    settings: &Settings,
    console: &Console,
) -> Exit {
    let is_text = format.is_none_or(|format| format == Format::Text);
    let (summary, diagnostics, exit) =
        run(args, is_text, settings, console).unwrap_or_else(|error| {
            console.diagnostics(error.diagnostics());
            (
                summary("failed", "could not run", &json!({}), error.diagnostics(), &[], None),
                error.diagnostics().to_vec(),
                Exit::Failed,
            )
        });
    if format == Some(Format::Yaml) {
        console.print(&yaml::document(&summary));
    }
    console.json(|| {
        let mut summary = summary;
        (summary["ok"], summary["diagnostics"]) = ((exit == Exit::Fine).into(), json!(diagnostics));
        summary
    });
    exit
}

fn run(
    args: &Args,
    is_text: bool,
    settings: &Settings,
    console: &Console,
) -> Result<(Value, Vec<Diagnostic>, Exit)> {
    let (task, place, write, bypass) = match &args.command {
        None => (Task::Diagnose, &args.place, None, None),
        Some(Command::Check(place)) => (Task::Check, place, None, None),
        Some(Command::Update { write, bypass_state_check }) => {
            (Task::Update, &write.place, Some(write), bypass_state_check.clone())
        }
        Some(Command::Restructure(write)) => (Task::Restructure, &write.place, Some(write), None),
    };
    let place =
        Place::at(place.place.as_deref().or(args.place.place.as_deref()).unwrap_or(".".as_ref()))?;
    let options = Options {
        max_lines: args.max_lines,
        initialized_at: write.and_then(|write| write.initialized_at.clone()),
        bypass,
        now: Timestamp::now(),
    };
    let is_writing = write.is_some() && !args.dry_run;
    let lock = place.lock(if is_writing { Access::Write } else { Access::Read }, settings)?;
    let repository = Repository::read(place.root())?;
    let mut plan = Plan::new(&place, &repository, &options, task)?;
    if is_writing {
        plan.apply(&lock, settings)?;
    }
    drop(lock);

    let diff: String = plan.writes.iter().map(|write| write.diff(&place)).collect();
    let files: Vec<_> = plan.writes.iter().map(|write| place.show(write.path)).collect();
    let (headline, next) = headline(&plan, task, &files, args.dry_run);
    let next = next
        .or((place.has_manifest() && !args.dry_run && !files.is_empty())
            .then_some("agent-ctx build"));
    console.diagnostics(&plan.findings);
    if is_text {
        console.diff(&diff);
        console.text(|| {
            verdict(
                &place,
                &next.map_or_else(|| headline.clone(), |next| format!("{headline}: run `{next}`")),
            )
        });
    }
    let (status, exit) = if plan.is_interrupted {
        ("interrupted", Exit::Failed)
    } else if plan.has_failed {
        ("failed", Exit::Findings)
    } else if plan.findings.iter().any(|found| found.severity() == Severity::Error) {
        ("partial", Exit::Findings)
    } else {
        ("success", Exit::Fine)
    };
    let warnings: Vec<_> = plan
        .findings
        .iter()
        .filter(|found| found.severity() == Severity::Warning)
        .map(Diagnostic::one_line)
        .collect();
    let highest: serde_json::Map<_, _> =
        plan.ids.iter().map(|(kind, id)| ((*kind).to_owned(), json!(id))).collect();
    let details = json!({
        "file": place.show(plan.file),
        "lines": plan.lines,
        "max_lines": args.max_lines,
        "needs": plan.needs,
        "dry_run": args.dry_run,
        "warnings": warnings,
        "highest_ids": highest,
        "diff": diff,
    });
    let written = if args.dry_run { &[][..] } else { &files };
    Ok((summary(status, &headline, &details, &plan.findings, written, next), plan.findings, exit))
}

/// What happened in one line, and the command that helps next.
fn headline(
    plan: &Plan<'_>,
    task: Task,
    files: &[String],
    is_dry_run: bool,
) -> (String, Option<&'static str>) {
    let about = |need: &Need| match need {
        Need::Missing => ("is missing", "agent-ctx memory update"),
        Need::OutOfDate => ("is out of date", "agent-ctx memory update"),
        Need::BadlyStructured => ("is badly structured", "agent-ctx memory restructure"),
        Need::Failing => ("fails its checks", "agent-ctx memory check"),
    };
    let (needs, commands): (Vec<_>, Vec<_>) = plan.needs.iter().map(about).unzip();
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
    (headline, commands.first().copied())
}

/// What a calling agent gets. No id is ever made here, so `new_ids` stays empty.
fn summary(
    status: &str,
    headline: &str,
    details: &Value,
    findings: &[Diagnostic],
    files: &[String],
    next: Option<&str>,
) -> Value {
    let blockers = findings.iter().filter(|found| found.severity() == Severity::Error);
    json!({
        "skill": "agent-memory",
        "status": status,
        "summary": { "headline": headline, "details": details },
        "blockers": blockers.map(Diagnostic::one_line).collect::<Value>(),
        "output_files": files,
        "new_ids": {},
        "next_recommended": next.map(|command| json!({ "command": command })),
    })
}
