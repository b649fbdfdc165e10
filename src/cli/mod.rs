//! The command line: arguments in, text or JSON and an exit code out. Not part of the library's API.

mod args;
mod audit;
mod build;
mod console;
mod context;
mod explain;
mod help;
mod import;
mod lint;
mod memory;
mod mirror;
mod proposals;
mod recall;
mod refresh;
mod route;
mod serve;
mod setup;
mod status;
mod store;
mod table;

use std::{collections::HashSet, process::ExitCode, thread};

use clap::{Parser, error::ErrorKind};
use serde_json::{Value, json};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, Severity, count},
        settings::Settings,
    },
    build::pipeline::{Compiler, has_warnings},
    layers::{place::Place, source::Cache},
};
use args::{CacheCommand, Cli, Command, Format};
use console::Console;

/// How a command ends. Over several places, the worst counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Fine = 0,
    /// Stale artifacts, or warnings in a strict run.
    Findings = 1,
    /// Could not run, or refused.
    Failed = 2,
    /// For `context` alone: there is no manifest, or no such object.
    Absent = 3,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let Cli { command, global } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && recall::was_asked_for() => {
            return recall::give_up(error.to_string().lines().next().unwrap_or_default());
        }
        Err(error) if error.kind() == ErrorKind::DisplayVersion => error.exit(),
        Err(error) => help::command().try_get_matches().err().unwrap_or(error).exit(),
    };
    let console = Console::new(global.format.unwrap_or(Format::Text));
    let run = || {
        let settings = console.attend(global.settings()?);
        match &command {
            Command::Build(args) if args.check => build::check(&args.common, settings, &console),
            Command::Build(args) => build::build(args, settings, &console),
            Command::Check(args) => build::check(args, settings, &console),
            Command::Status(args) => status::status(args, settings, &console),
            Command::Refresh(args) => refresh::refresh(args, settings, &console),
            Command::Import(args) => import::import(args, settings, &console),
            Command::Store(command) => store::store(command, settings, &console),
            Command::Explain(args) => explain::explain(args, settings, &console),
            Command::Mirror(args) => mirror::mirror(args, settings, &console),
            Command::Recall(args) => recall::recall(args, &settings, &console),
            Command::Audit(args) => audit::audit(args, &settings, &console),
            Command::Lint(args) => lint::lint(args, global.format, &settings, &console),
            Command::Memory(args) => Ok(memory::memory(args, global.format, &settings, &console)),
            Command::Route(args) => route::route(args, settings, &console),
            Command::Serve(args) => serve::serve(args, settings),
            Command::Proposals(args) => proposals::proposals(args, settings, &console),
            Command::Context(args) => Ok(context::context(args, global.format, settings, &console)),
            Command::Setup(command) => setup::setup(command, &console),
            Command::Cache(CacheCommand::Clear) => clear_cache(&settings, &console),
        }
    };
    if matches!(command, Command::Recall(_)) {
        return recall::fail_soft(run);
    }
    let exit = run().unwrap_or_else(|error| {
        console.diagnostics(error.diagnostics());
        console.json(|| json!({ "ok": false, "places": [], "diagnostics": error.diagnostics() }));
        Exit::Failed
    });
    ExitCode::from(console.finish(exit) as u8)
}

fn clear_cache(settings: &Settings, console: &Console) -> Result<Exit> {
    let removed = Cache::new(settings)
        .and_then(|cache| cache.clear())
        .map_err(|error| Diagnostic::new(Code::Cache, error.to_string()).with_hint(error.hint()))?;
    console.text(|| format!("removed {} from the cache\n", count(removed, "commit")));
    console.json(|| json!({ "ok": true, "removed": removed, "diagnostics": [] }));
    Ok(Exit::Fine)
}

/// What a command found in one place.
trait Outcome {
    fn exit(&self) -> Exit {
        Exit::Fine
    }
    fn diagnostics(&self) -> &[Diagnostic] {
        &[]
    }
    /// Whether its notes are worth a person's attention this time.
    fn shows_notes(&self) -> bool {
        false
    }
    fn text(&self, place: &Place) -> String;
    /// The fields that the command adds to the place's object.
    fn json(&self) -> Value;
}

/// How the outcomes of a command are judged and told.
#[derive(Debug, Default, Clone, Copy)]
struct Policy {
    /// Whether a warning fails a place.
    strict: bool,
    /// Whether there may be many places, so that one which fails needs a line too.
    names_failures: bool,
}

/// Runs a command in each of `places`. One that fails does not stop the others.
fn for_each<T: Outcome>(
    places: &[Place],
    policy: Policy,
    settings: Settings,
    console: &Console,
    mut command: impl FnMut(&mut Compiler, &Place) -> Result<T>,
) -> Exit {
    start_threads();
    let mut compiler = Compiler::new(settings);
    let (mut worst, mut reports) = (Exit::Fine, Vec::new());
    let mut told = HashSet::new();
    for place in places {
        let outcome = command(&mut compiler, place);
        let (exit, diagnostics) = match &outcome {
            Ok(outcome) if policy.strict && has_warnings(outcome.diagnostics()) => {
                (Exit::Findings, outcome.diagnostics())
            }
            Ok(outcome) => (outcome.exit(), outcome.diagnostics()),
            Err(error) => (Exit::Failed, error.diagnostics()),
        };
        worst = worst.max(exit);

        let shows_notes = outcome.as_ref().is_ok_and(Outcome::shows_notes);
        let matters = |found: &&Diagnostic| {
            shows_notes || !matches!(found.kind(), Code::Shadowed | Code::Moved | Code::Withheld)
        };
        // What a shared layer warns of is said for the first place alone.
        let is_news = |found: &&Diagnostic| {
            found.severity() == Severity::Error || !told.contains(&found.one_line())
        };
        let news: Vec<_> = diagnostics.iter().filter(matters).filter(is_news).cloned().collect();
        console.diagnostics(&news);
        told.extend(news.iter().filter(|found| found.file().is_some()).map(Diagnostic::one_line));
        match &outcome {
            Ok(outcome) => console.text(|| outcome.text(place)),
            Err(_) if policy.names_failures => console.text(|| format!("{place}: failed\n")),
            Err(_) => {}
        }
        if exit == Exit::Findings && policy.strict && has_warnings(diagnostics) {
            console.text(|| verdict(place, "failed by `--strict`: mend the warnings, or list their codes in `allow_warnings`"));
        }
        if console.is_json() {
            let mut report = json!({ "place": place.to_string(), "ok": exit == Exit::Fine });
            if let (Some(report), Ok(Value::Object(fields))) =
                (report.as_object_mut(), outcome.as_ref().map(Outcome::json))
            {
                report.extend(fields);
            }
            report["diagnostics"] = json!(diagnostics);
            reports.push(report);
        }
    }
    console.json(|| json!({ "ok": worst == Exit::Fine, "places": reports, "diagnostics": [] }));
    worst
}

/// Starts no more threads than a build can keep busy.
fn start_threads() {
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    // If this fails, rayon falls back to a pool of its own on first use.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
}

/// The last line about a place: `summary`, after the place's name unless it is right here.
fn verdict(place: &Place, summary: &str) -> String {
    match place.show("").as_str() {
        "" => format!("{summary}\n"),
        name => format!("{name}: {summary}\n"),
    }
}
