//! The command line: arguments in, text or JSON and an exit code out. Not part of the library's
//! API.

mod args;
mod audit;
mod build;
mod console;
mod context;
mod eject;
mod explain;
mod help;
mod hook;
mod import;
mod json;
mod lint;
mod memory;
mod mirror;
mod packages;
mod proposals;
mod recall;
mod refresh;
mod route;
mod sarif;
mod serve;
mod setup;
mod status;
mod store;
mod table;

use std::{collections::HashSet, process::ExitCode, thread};

use clap::{
    Parser,
    error::{ContextKind, ErrorKind},
};
use serde::Serialize;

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
use json::{CommandJson, PlaceJson, PlacesJson};

/// A command's exit code. For several places, it is the highest among them.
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
        Err(error)
            if error
                .get(ContextKind::InvalidSubcommand)
                .is_some_and(|it| it.to_string() == "init") =>
        {
            let message = "there is no `init`\n\n  tip: `agent-ctx import` adopts your agent files, or writes a first manifest\n";
            clap::Error::raw(ErrorKind::InvalidSubcommand, message).exit()
        }
        Err(error) if error.kind() == ErrorKind::DisplayVersion => error.exit(),
        Err(error) => help::command().try_get_matches().err().unwrap_or(error).exit(),
    };
    // No setting may keep a guard from answering.
    if let Command::Hook(args) = &command {
        return hook::hook(args);
    }
    let console = Console::new(global.format.unwrap_or(Format::Text));
    let run = || {
        let settings = console.with_terminal(global.settings()?);
        match &command {
            Command::Build(args) if args.check => build::check(&args.common, settings, &console),
            Command::Build(args) => build::build(args, settings, &console),
            Command::Check(args) => build::check(args, settings, &console),
            Command::Status(args) => status::status(args, settings, &console),
            Command::Refresh(args) => refresh::refresh(args, settings, &console),
            Command::Add(args) => packages::add(args, settings, &console),
            Command::Remove(args) => packages::remove(args, settings, &console),
            Command::Import(args) => import::import(args, settings, &console),
            Command::Eject(args) => eject::eject(args, settings, &console),
            Command::Store(command) => store::store(command, settings, &console),
            Command::Explain(args) => explain::explain(args, settings, &console),
            Command::Mirror(args) => mirror::mirror(args, settings, &console),
            Command::Recall(args) => recall::recall(args, &settings, &console),
            Command::Audit(args) => audit::audit(args, &settings, &console),
            Command::Lint(args) => lint::lint(args, global.format, &settings, &console),
            Command::Memory(args) => Ok(memory::memory(args, global.format, &settings, &console)),
            Command::Hook(_) => unreachable!("answered above"),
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
        console.json(|| CommandJson {
            ok: false,
            fields: PlacesJson::default(),
            diagnostics: error.diagnostics(),
        });
        Exit::Failed
    });
    ExitCode::from(console.finish(exit) as u8)
}

#[derive(Serialize)]
struct CacheClearJson {
    /// How many commits were removed.
    removed: usize,
}

fn clear_cache(settings: &Settings, console: &Console) -> Result<Exit> {
    let removed = Cache::new(settings)
        .and_then(|cache| cache.clear())
        .map_err(|error| Diagnostic::new(Code::Cache, error.to_string()).with_hint(error.hint()))?;
    console.text(|| format!("removed {} from the cache\n", count(removed, "commit")));
    console.json(|| CommandJson::success(CacheClearJson { removed }));
    Ok(Exit::Fine)
}

/// A command's result in one place, and how to print it.
trait PlaceOutput {
    fn exit(&self) -> Exit {
        Exit::Fine
    }
    fn diagnostics(&self) -> &[Diagnostic] {
        &[]
    }
    /// Whether to print the routine notes too, such as those on shadowed or withheld items.
    fn shows_notes(&self) -> bool {
        false
    }
    /// Whether to leave the diagnostic at `index` out of the text. JSON has every one.
    fn hides(&self, _index: usize) -> bool {
        false
    }

    fn text(&self, place: &Place) -> String;
    /// The fields that the command adds to the place's object.
    fn json(&self) -> impl Serialize;
}

/// How [`for_each`] judges and reports the result in each place.
#[derive(Debug, Default, Clone, Copy)]
struct RunOptions {
    /// Whether a warning fails a place.
    strict: bool,
    /// Whether a place that fails gets a line with its name, as it does with `--all`.
    names_failures: bool,
}

/// Runs a command in each of `places`. One that fails does not stop the others.
fn for_each<T: PlaceOutput>(
    places: &[Place],
    run_options: RunOptions,
    settings: Settings,
    console: &Console,
    mut command: impl FnMut(&mut Compiler, &Place) -> Result<T>,
) -> Exit {
    // This thread works too, which saves starting one more and waking this one after each stage.
    let _ = thread_pool().use_current_thread().build_global();
    let mut compiler = Compiler::new(settings);
    let (mut worst, mut reports) = (Exit::Fine, PlacesJson::default());
    let mut printed = HashSet::new();
    for place in places {
        let outcome = command(&mut compiler, place);
        let (exit, diagnostics) = match &outcome {
            Ok(outcome) if run_options.strict && has_warnings(outcome.diagnostics()) => {
                (Exit::Findings, outcome.diagnostics())
            }
            Ok(outcome) => (outcome.exit(), outcome.diagnostics()),
            Err(error) => (Exit::Failed, error.diagnostics()),
        };
        worst = worst.max(exit);

        let shows_notes = outcome.as_ref().is_ok_and(PlaceOutput::shows_notes);
        let matters = |found: &&Diagnostic| {
            shows_notes
                || !matches!(
                    found.kind(),
                    Code::Shadowed | Code::LeftOut | Code::Moved | Code::Withheld
                )
        };
        // A warning about a layer that several places share is printed only for the first of them.
        let is_new = |found: &&Diagnostic| {
            found.severity() == Severity::Error || !printed.contains(&found.one_line())
        };
        let new: Vec<_> = diagnostics
            .iter()
            .enumerate()
            .filter(|&(index, _)| !outcome.as_ref().is_ok_and(|it| it.hides(index)))
            .map(|(_, found)| found)
            .filter(matters)
            .filter(is_new)
            .cloned()
            .collect();
        console.diagnostics(&new);
        printed.extend(new.iter().filter(|found| found.file().is_some()).map(Diagnostic::one_line));
        match &outcome {
            Ok(outcome) => console.text(|| outcome.text(place)),
            Err(_) if run_options.names_failures => console.text(|| format!("{place}: failed\n")),
            Err(_) => {}
        }
        if exit == Exit::Findings && run_options.strict && has_warnings(diagnostics) {
            let advice =
                "failed by `--strict`: fix the warnings, or list their codes in `allow_warnings`";
            console.text(|| summary_line(place, advice));
        }
        if console.is_json() {
            reports.push(&PlaceJson {
                place: place.to_string(),
                ok: exit == Exit::Fine,
                fields: outcome.as_ref().ok().map(PlaceOutput::json),
                diagnostics,
            });
        }
    }
    console.json(|| CommandJson { ok: worst == Exit::Fine, fields: reports, diagnostics: &[] });
    worst
}

/// A pool of at most eight threads, since a build cannot keep more busy.
fn thread_pool() -> rayon::ThreadPoolBuilder {
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    rayon::ThreadPoolBuilder::new().num_threads(threads)
}

fn start_threads() {
    // If this fails, rayon falls back to a pool of its own on first use.
    let _ = thread_pool().build_global();
}

/// The last line of a place's report. It starts with the place's name, unless the place is the
/// working directory.
fn summary_line(place: &Place, summary: &str) -> String {
    match place.show("").as_str() {
        "" => format!("{summary}\n"),
        name => format!("{name}: {summary}\n"),
    }
}
