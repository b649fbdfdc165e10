//! `context`: an OpenContext 1.0 tool, with that standard's commands and exit codes.

mod answer;
mod args;
mod check;
mod output;
mod read;
mod write;

use jiff::Timestamp;

pub(super) use args::Args;
use args::ContextCommand;

use super::{Exit, args::Format, console::Console, json};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error},
        settings::Settings,
        text::Named,
    },
    model::opencontext::{
        Actor, Consumer, Event, EventKind, Kind, Moment, NonEmpty, Outcome, Set, Version, refusal,
    },
    serve::opencontext::{Loaded, Project},
};

/// A command's output and its exit code.
type Answer = Result<(String, Exit), Failure>;

/// The error that stopped a command, with the exit code that OpenContext gives it.
struct Failure(Exit, Error);

impl Failure {
    fn invalid(error: impl Into<Error>) -> Self {
        Self(Exit::Findings, error.into())
    }

    fn usage(error: impl Into<Error>) -> Self {
        Self(Exit::Failed, error.into())
    }

    /// The error for a missing object and for a denied one alike, so that a reader cannot learn
    /// which ids exist.
    fn no_object(id: &str) -> Self {
        let error = Diagnostic::new(Code::NotFound, format!("there is no object `{id}`"));
        Self(Exit::Absent, error.with_hint("`agent-ctx context list` shows the ids").into())
    }
}

/// One run of a `context` command.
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
    printed.unwrap_or_else(|Failure(exit, error)| {
        console.diagnostics(error.diagnostics());
        exit
    })
}

impl Session<'_> {
    fn run(&self) -> Answer {
        let command = if self.args.version { None } else { self.args.command.as_ref() };
        if matches!(self.format, Format::Dot | Format::Mermaid)
            && !matches!(command, Some(ContextCommand::Graph(_)))
        {
            return Err(Failure::usage(
                Diagnostic::new(Code::InvalidValue, "only `graph` has this format")
                    .with_hint("take table, json, yaml, markdown or ndjson"),
            ));
        }
        match command {
            None if !self.args.version => Err(Failure::usage(
                Diagnostic::new(Code::MissingKey, "`context` needs a command")
                    .with_hint("see `agent-ctx context --help`"),
            )),
            None | Some(ContextCommand::Version) => {
                Ok((format!("{}\n", Version::current()), Exit::Fine))
            }
            Some(ContextCommand::Init(init)) => self.init(init),
            Some(ContextCommand::Validate { kind: Some(kind), file: Some(file), .. }) => {
                self.validate_file(*kind, file)
            }
            Some(ContextCommand::Validate { strict, .. }) => self.validate(*strict),
            Some(ContextCommand::Doctor { strict, min_score }) => self.doctor(*strict, *min_score),
            Some(ContextCommand::Conflicts(strict)) => self.conflicts(*strict),
            Some(ContextCommand::Stale(strict)) => self.stale(*strict),
            Some(ContextCommand::Get { id, who }) => self.get(id, who),
            Some(ContextCommand::List(list)) => self.list(list),
            Some(ContextCommand::Search { query, who, limit, kind }) => {
                self.search(query, who, *limit, kind.as_deref())
            }
            Some(ContextCommand::Resolve(resolve)) => self.resolve(&resolve.bundle, Some(resolve)),
            Some(ContextCommand::Bundle(bundle)) => self.resolve(bundle, None),
            Some(ContextCommand::History { id }) => self.history(id),
            Some(ContextCommand::Diff { from, to, show_unchanged }) => {
                self.diff(from, to, *show_unchanged)
            }
            Some(ContextCommand::Graph(graph)) => self.graph(graph),
            Some(ContextCommand::Schema { kind: Some(kind) }) => {
                self.answer(&kind.schema(), || json::pretty(&kind.schema()))
            }
            Some(ContextCommand::Schema { kind: None }) => self.answer(&Kind::ALL, || {
                Kind::ALL.iter().flat_map(|kind| [kind.name(), "\n"]).collect()
            }),
            Some(ContextCommand::Add(add)) => self.write(&add.write, Some(add)),
            Some(ContextCommand::Supersede(write)) => self.write(write, None),
        }
    }

    /// A successful answer: `data` in a format for programs, or else `text`.
    #[expect(clippy::unnecessary_wraps, reason = "each command returns this as its result")]
    fn answer(&self, data: &impl serde::Serialize, text: impl FnOnce() -> String) -> Answer {
        Ok((answer::render(self.format, data, text), Exit::Fine))
    }

    fn at(&self) -> Timestamp {
        self.args.at.unwrap_or(self.now)
    }

    fn project(&self) -> Result<Project, Failure> {
        let project =
            Project::find(self.args.dir.as_deref().unwrap_or(".".as_ref()), self.settings.clone());
        let project = project.map_err(|error| Failure(Exit::Absent, error))?;
        Ok(if self.args.offline { project.offline() } else { project })
    }

    /// Reads the project's files. With `with_content`, also fetches content through the adapters.
    fn load(&self, with_content: bool) -> Result<Loaded, Failure> {
        let project = self.project()?;
        let mut loaded = project.read().map_err(|findings| Failure::invalid(refusal(&findings)))?;
        if with_content {
            project.fetch(&mut loaded);
        }
        Ok(loaded)
    }

    /// Appends an event to the audit log. `complete` adds the fields that only some kinds of event
    /// have.
    fn record<'a>(
        &self,
        loaded: &Loaded,
        (kind, outcome): (EventKind, Outcome),
        consumer: &Consumer,
        ids: &(impl Iterator<Item = &'a str> + Clone),
        complete: impl Fn(Event) -> Event,
    ) {
        let event = || {
            let ids: indexmap::IndexSet<_> =
                ids.clone().map(|id| NonEmpty(id.to_owned())).collect();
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
