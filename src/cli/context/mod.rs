//! `context`: an OpenContext 1.0 tool, with that standard's commands and exit codes.

mod answer;
mod args;
mod check;
mod output;
mod read;
mod write;

use jiff::Timestamp;

pub(super) use args::Args;
use args::Command;

use super::{Exit, args::Format, console::Console};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error},
        settings::Settings,
        text::Named,
    },
    model::opencontext::{
        Actor, Consumer, Event, EventKind, Filled, Kind, Moment, Outcome, Set, Version, refusal,
    },
    serve::opencontext::{Loaded, Project},
};

/// What to print, and how to end.
type Answer = Result<(String, Exit), Stop>;

/// Why there is no answer.
struct Stop(Exit, Error);

impl Stop {
    fn invalid(error: impl Into<Error>) -> Self {
        Self(Exit::Findings, error.into())
    }

    fn usage(error: impl Into<Error>) -> Self {
        Self(Exit::Failed, error.into())
    }

    /// The same words whether the object is missing or denied.
    fn no_object(id: &str) -> Self {
        let error = Diagnostic::new(Code::NotFound, format!("there is no object `{id}`"));
        Self(Exit::Absent, error.with_hint("`agent-ctx context list` shows the ids").into())
    }
}

struct Session<'a> {
    args: &'a Args,
    format: Format,
    settings: Settings,
    console: &'a Console,
    now: Timestamp,
}

pub(super) fn context(
    args: &Args,
    format: Option<Format>,
    settings: Settings,
    console: &Console,
) -> Exit {
    super::start_threads();
    let format = format.filter(|&format| format != Format::Text).unwrap_or(Format::Table);
    let session = Session { args, format, settings, console, now: Timestamp::now() };
    let printed = match &args.output {
        Some(file) => session.run_into(file),
        None => session.run().map(|(text, exit)| {
            console.print(&text);
            exit
        }),
    };
    printed.unwrap_or_else(|Stop(exit, error)| {
        console.diagnostics(error.diagnostics());
        exit
    })
}

impl Session<'_> {
    fn run(&self) -> Answer {
        let command = self.args.command.as_ref().filter(|_| !self.args.version);
        if matches!(self.format, Format::Dot | Format::Mermaid)
            && !matches!(command, Some(Command::Graph(_)))
        {
            return Err(Stop::usage(
                Diagnostic::new(Code::InvalidValue, "only `graph` has this format")
                    .with_hint("take table, json, yaml, markdown or ndjson"),
            ));
        }
        match command {
            None if !self.args.version => Err(Stop::usage(
                Diagnostic::new(Code::MissingKey, "`context` needs a command")
                    .with_hint("see `agent-ctx context --help`"),
            )),
            None | Some(Command::Version) => Ok((format!("{}\n", Version::current()), Exit::Fine)),
            Some(Command::Init(init)) => self.init(init),
            Some(Command::Validate { kind: Some(kind), file: Some(file), .. }) => {
                self.validate_file(*kind, file)
            }
            Some(Command::Validate { strict, .. }) => self.validate(*strict),
            Some(Command::Doctor { strict, min_score }) => self.doctor(*strict, *min_score),
            Some(Command::Conflicts(strict)) => self.conflicts(*strict),
            Some(Command::Stale(strict)) => self.stale(*strict),
            Some(Command::Get { id, who }) => self.get(id, who),
            Some(Command::List(list)) => self.list(list),
            Some(Command::Search { query, who, limit, kind }) => {
                self.search(query, who, *limit, kind.as_deref())
            }
            Some(Command::Resolve(resolve)) => self.resolve(&resolve.bundle, Some(resolve)),
            Some(Command::Bundle(bundle)) => self.resolve(bundle, None),
            Some(Command::History { id }) => self.history(id),
            Some(Command::Diff { from, to, show_unchanged }) => {
                self.diff(from, to, *show_unchanged)
            }
            Some(Command::Graph(graph)) => self.graph(graph),
            Some(Command::Schema { kind: Some(kind) }) => {
                self.say(&kind.schema(), || answer::pretty(&kind.schema()))
            }
            Some(Command::Schema { kind: None }) => self.say(&Kind::ALL, || {
                Kind::ALL.iter().flat_map(|kind| [kind.name(), "\n"]).collect()
            }),
            Some(Command::Add(add)) => self.write(&add.write, Some(add)),
            Some(Command::Supersede(write)) => self.write(write, None),
        }
    }

    #[expect(clippy::unnecessary_wraps, reason = "it ends the commands, which can fail")]
    fn say(&self, data: &impl serde::Serialize, text: impl FnOnce() -> String) -> Answer {
        Ok((answer::render(self.format, data, text), Exit::Fine))
    }

    fn at(&self) -> Timestamp {
        self.args.at.unwrap_or(self.now)
    }

    fn project(&self) -> Result<Project, Stop> {
        let project =
            Project::find(self.args.dir.as_deref().unwrap_or(".".as_ref()), self.settings.clone());
        let project = project.map_err(|error| Stop(Exit::Absent, error))?;
        Ok(if self.args.offline { project.offline() } else { project })
    }

    /// The project with its files read, and if `with_content` with what its adapters hold.
    fn load(&self, with_content: bool) -> Result<Loaded, Stop> {
        let project = self.project()?;
        let mut loaded = project.read().map_err(|findings| Stop::invalid(refusal(&findings)))?;
        if with_content {
            project.fetch(&mut loaded);
        }
        Ok(loaded)
    }

    /// Records an event, to which `complete` adds what only some kinds have.
    fn record<'a>(
        &self,
        loaded: &Loaded,
        (kind, outcome): (EventKind, Outcome),
        consumer: &Consumer,
        ids: &(impl Iterator<Item = &'a str> + Clone),
        complete: impl Fn(Event) -> Event,
    ) {
        let event = || {
            let ids: indexmap::IndexSet<_> = ids.clone().map(|id| Filled(id.to_owned())).collect();
            let Consumer { kind: actor, id, roles } = consumer.clone();
            complete(Event {
                opencontext: Version::current(),
                event: kind,
                at: Moment::of(self.now),
                actor: Actor { kind: actor, id, roles, on_behalf_of: None },
                task: None,
                objects: Some(Set(ids.into_iter().collect())),
                bundle: None,
                outcome: Some(outcome),
                reason: None,
                namespace: Some(loaded.knowledge.policy.id.clone()),
                extensions: None,
            })
        };
        self.console.diagnostics(&loaded.record(kind, event));
    }
}
