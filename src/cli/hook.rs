//! `hook`: the command that engines call with an event on standard input.

use std::{
    io::{self, Read, Write},
    panic::{self, AssertUnwindSafe},
    path::Path,
    process::ExitCode,
};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::{
    engines::Target,
    model::EVENTS,
    serve::hook::{self, MAX_INPUT_BYTES},
};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The engine that sends the event
    #[arg(value_parser = engines())]
    engine: Target,
    /// The event, under Claude Code's name
    #[arg(value_parser = PossibleValuesParser::new(EVENTS), hide_possible_values = true)]
    event: String,
}

pub(super) fn example() -> String {
    let engine = Target::all().find(|it| it.hooks.is_some() && !it.is_reference());
    format!("Example:\n  agent-ctx hook {} PreToolUse", engine.map_or("", |it| it.name))
}

fn engines() -> impl TypedValueParser<Value = Target> {
    let names = Target::all().filter(|target| target.hooks.is_some()).map(|target| target.name);
    PossibleValuesParser::new(names).try_map(|name| name.parse().map_err(|_| "no such engine"))
}

/// Prints in the engine's own form, so `--format` does not apply.
pub(super) fn hook(&Args { engine, ref event }: &Args) -> ExitCode {
    let Some(contract) = engine.hooks else { return ExitCode::from(2) };
    let answer = || {
        let mut input = Vec::new();
        let read = io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut input);
        if read.map_err(|error| error.to_string())? as u64 > MAX_INPUT_BYTES {
            return Err(format!("the engine's input has over {} MiB", MAX_INPUT_BYTES >> 20));
        }
        hook::answer(engine, (Path::new("."), etcetera::home_dir().ok().as_deref()), event, &input)
    };
    // Most engines let a call through if a hook crashes.
    let outcome = panic::catch_unwind(AssertUnwindSafe(answer))
        .unwrap_or_else(|_| Err("an internal error; please report it".to_owned()));
    let response = hook::respond(contract, event, outcome);
    // If the engine has stopped listening, the exit code still tells it.
    let _ = io::stdout().write_all(response.stdout.as_bytes());
    let _ = io::stderr().write_all(response.stderr.as_bytes());
    ExitCode::from(response.code)
}
