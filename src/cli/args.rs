//! The command line, as clap reads it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{
    Args, Parser, Subcommand, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};

use super::RunOptions;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, suggest},
        settings::Settings,
    },
    build::pipeline::DecisionOptions,
    engines::{Envelope, Target},
    layers::{manifest::Reference, place::Place},
};

/// Compiles a team's layered, git-pinned context into each coding agent's own files.
#[derive(Debug, Parser)]
#[command(
    name = "agent-ctx",
    version,
    after_help = "Exit codes: 0 fine, 1 stale or findings, 2 could not run."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

// The nested commands have `#[command(defer = true)]`, and this one must not. clap would then copy
// the global `--format` in first, and that would clash with a command's own `--format`.
#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Write each engine's files from the layers, and prune what is no longer compiled
    #[command(after_help = "Example:\n  agent-ctx build && git add -A")]
    Build(Build),
    /// Exit 1 if a build would change anything. Writes nothing
    #[command(after_help = "Example:\n  agent-ctx check --all --diff")]
    Check(Check),
    /// Show each pin beside its repository, and whether the artifacts are fresh
    #[command(after_help = "Example:\n  agent-ctx status --all")]
    Status(Places),
    /// Move the pins to where their refs point now, rebuild, and show the diff
    #[command(after_help = "Example:\n  agent-ctx refresh --ref org:acme=v2")]
    Refresh(Refresh),
    /// Pin a plugin or a repository of skills, and build
    #[command(
        after_help = "Example:\n  agent-ctx add obra/superpowers --only skills/brainstorming"
    )]
    Add(super::packages::Add),
    /// Remove a package, and build
    #[command(after_help = "Example:\n  agent-ctx remove superpowers")]
    Remove(super::packages::Remove),
    /// Adopt the files that were written for engines by hand into .agent/, losing nothing
    #[command(after_help = "Example:\n  agent-ctx import && agent-ctx build")]
    Import(Import),
    /// Leave agent-ctx: make the artifacts plain files, and save .agent/ under the state directory
    #[command(after_help = "Example:\n  agent-ctx eject --dry-run")]
    Eject(super::eject::Args),
    /// Install, verify or export the documents that agents read on demand
    #[command(subcommand)]
    Store(StoreCommand),
    /// Show what each engine loads at start, or where a line of an artifact comes from
    #[command(after_help = "Examples:\n  agent-ctx explain\n  \
                      agent-ctx explain .agents/context/money.md:12")]
    Explain(Explain),
    /// Copy the org's decisions, activity and knowledge from its backend
    #[command(after_help = "Example:\n  NOTION_TOKEN=... agent-ctx mirror")]
    Mirror(Mirror),
    /// Print what has changed since the build, for an agent that is starting. Always exits 0
    #[command(after_help = "Example:\n  agent-ctx recall --search refund window")]
    Recall(Recall),
    /// Check the decision log for contradictions and broken links. Repairs nothing
    #[command(after_help = "Example:\n  agent-ctx mirror && agent-ctx audit")]
    Audit(Org),
    /// Find context that is no longer true: dead paths, unknown commands, secrets and more
    #[command(after_help = "Example:\n  agent-ctx lint --strict --format github\n\n\
                      To silence a finding, write <!-- agent-ctx:allow CODE --> on its line \
                      or the one above.")]
    Lint(super::lint::Args),
    /// Keep a hand-written AGENTS.md short and true. Alone, it says what the file needs
    #[command(after_help = "Example:\n  agent-ctx memory update --dry-run")]
    Memory(super::memory::Args),
    /// Print the documents that govern these files
    #[command(after_help = "Example:\n  agent-ctx route src/billing/invoice.rs --explain")]
    Route(super::route::Args),
    /// Judge a tool call by the guards, and run the hooks. Engines call this
    #[command(after_help = super::hook::example())]
    Hook(super::hook::Args),
    /// Serve routing and the proposal loop over MCP, on standard input and output
    #[command(after_help = "Example:\n  agent-ctx serve --surface admin")]
    Serve(super::serve::Args),
    /// Review what agents found missing, as diffs
    #[command(after_help = "Example:\n  agent-ctx proposals process && agent-ctx proposals list")]
    Proposals(super::proposals::Args),
    /// Validate, query and resolve governed context, as an OpenContext 1.0 tool
    #[command(after_help = "Example:\n  agent-ctx context resolve --role support --explain\n\n\
                      Exit codes: 0 fine, 1 invalid, 2 wrong usage, 3 no manifest or no \
                      such object.")]
    Context(super::context::Args),
    /// Manage the cache of fetched commits
    #[command(subcommand)]
    Cache(CacheCommand),
    #[command(flatten)]
    Setup(super::setup::SetupCommand),
}

#[derive(Debug, Subcommand)]
pub(super) enum StoreCommand {
    /// Write the store of a place with `store: home` to ~/.agent-ctx/system-context/
    #[command(after_help = "Example:\n  agent-ctx store install --all")]
    Install {
        #[command(flatten)]
        places: Places,
        /// Keep the bytes under the state directory, and put links in the store
        #[arg(long)]
        link: bool,
    },
    /// Exit 1 if a file of the store is missing or altered
    #[command(after_help = "Example:\n  agent-ctx store verify || agent-ctx store install")]
    Verify(Places),
    /// Print each file of the store as a drawer for a memory server
    #[command(after_help = "Example:\n  agent-ctx store export --format mempalace")]
    Export {
        #[command(flatten)]
        place: PlaceArg,
        /// How to print the files
        #[arg(long, value_parser = formats(&[Format::Mempalace, Format::Json]))]
        format: Option<Format>,
    },
}

#[derive(Debug, Args)]
pub(super) struct Explain {
    /// A place, or an artifact as FILE or <FILE:LINE> [default: the nearest place at or above here]
    #[arg(value_name = "PLACE|FILE[:LINE]")]
    pub subject: Option<PathBuf>,
    /// The place. FILE is then named from its top
    #[arg(long)]
    pub place: Option<PathBuf>,
    /// Show what a budget of this many bytes would move to the store, whatever the manifest says
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1..))]
    pub budget: Option<u32>,
}

#[derive(Debug, Subcommand)]
pub(super) enum CacheCommand {
    /// Remove every fetched commit, and nothing else in the cache directory
    Clear,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Global {
    /// How to print results [default: text]
    #[arg(long, global = true, value_parser = formats(&[Format::Text, Format::Json]))]
    pub format: Option<Format>,
    /// Read orgs from DIR/<org>/ in place of their sources, and fetch nothing [default:
    /// `$AGENT_REGISTRY`]
    #[arg(long, global = true, value_name = "DIR")]
    registry: Option<PathBuf>,
    /// Read one source from a checkout, as in org:acme=../agent-context
    #[arg(long = "source", global = true, value_name = "SOURCE=DIR", value_parser = source_and_folder)]
    checkouts: Vec<(String, PathBuf)>,
    /// Where fetched commits are kept [default: `$AGENT_CACHE`]
    #[arg(long, global = true, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Where mirrors and replaced bytes are kept [default: `$AGENT_STATE`]
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

impl Global {
    pub fn settings(&self) -> Result<Settings> {
        let directory = |flag: &Option<PathBuf>, name| {
            flag.clone().or_else(|| variable(name).map(PathBuf::from))
        };
        Ok(Settings {
            registry: directory(&self.registry, "AGENT_REGISTRY"),
            checkouts: self.checkouts.clone(),
            cache_dir: directory(&self.cache_dir, "AGENT_CACHE"),
            state_dir: directory(&self.state_dir, "AGENT_STATE"),
            git_timeout: number("AGENT_GIT_TIMEOUT")?
                .map(|seconds| Duration::from_secs(seconds.into())),
            ..Settings::default()
        })
    }
}

/// An environment variable. An empty one counts as unset, which is how CI systems leave them.
pub(super) fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// An environment variable that holds a whole number above zero.
pub(super) fn number(name: &str) -> Result<Option<u32>> {
    let parse = |value: std::ffi::OsString| {
        let number =
            value.to_str().and_then(|text| text.trim().parse().ok()).filter(|&number| number > 0);
        number.ok_or_else(|| {
            Diagnostic::new(
                Code::InvalidValue,
                format!("`{name}` is not a whole number above zero"),
            )
            .with_hint("correct it, or unset it")
            .into()
        })
    };
    variable(name).map(parse).transpose()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Mempalace,
    Table,
    Yaml,
    Markdown,
    Ndjson,
    Dot,
    Mermaid,
    Github,
    Sarif,
}

/// Accepts these formats. A command that has others declares a `--format` of its own with them.
pub(super) fn formats(allowed: &[Format]) -> impl TypedValueParser<Value = Format> + use<> {
    PossibleValuesParser::new(allowed.iter().filter_map(Format::to_possible_value))
        .try_map(|name| Format::from_str(&name, false))
}

/// The place at `directory`, or else the nearest at or above the working directory.
pub(super) fn find(directory: Option<&Path>) -> Result<Place> {
    directory.map_or_else(|| Place::find("."), Place::open)
}

/// Like [`find`], but a folder that has no manifest yet will do.
pub(super) fn find_or_start(directory: Option<&Path>) -> Result<Place> {
    match directory {
        Some(directory) => Ok(Place::at(directory)?),
        None => Ok(Place::find(".").or_else(|_| Place::at(".".as_ref()))?),
    }
}

// A doc comment here would replace the description of each command that flattens this.
#[derive(Debug, Args)]
pub(super) struct PlaceArg {
    /// The folder that holds .agent/manifest.yaml [default: the nearest at or above here]
    place: Option<PathBuf>,
    /// The same as PLACE
    #[arg(long = "place", value_name = "PLACE", conflicts_with = "place")]
    named: Option<PathBuf>,
}

impl PlaceArg {
    pub fn given(&self) -> Option<&Path> {
        self.place.as_deref().or(self.named.as_deref())
    }

    pub fn or_here(&self) -> &Path {
        self.given().unwrap_or(".".as_ref())
    }
}

#[derive(Debug, Args)]
pub(super) struct Places {
    #[command(flatten)]
    place: PlaceArg,
    /// Take every place at or below PLACE [default: here], honouring .gitignore
    #[arg(long)]
    pub all: bool,
    /// Exit 1 on a warning, before anything is written
    #[arg(long)]
    pub strict: bool,
}

impl Places {
    pub fn run_options(&self) -> RunOptions {
        RunOptions { strict: self.strict, names_failures: self.all }
    }

    pub fn find(&self) -> Result<Vec<Place>> {
        if self.all {
            Place::all(self.place.or_here())
        } else {
            Ok(vec![find(self.place.given())?])
        }
    }
}

#[derive(Debug, Args)]
pub(super) struct Check {
    #[command(flatten)]
    pub places: Places,
    /// Show the diff of each file that differs
    #[arg(long)]
    pub diff: bool,
    /// Compile the org's Active decisions, whatever the manifest says
    #[arg(long)]
    decisions_cache: bool,
    /// Carry the committed decisions over untouched. For CI and people who have no mirror
    #[arg(long)]
    keep_decisions: bool,
}

impl Check {
    pub fn decisions(&self) -> DecisionOptions {
        DecisionOptions { wanted: self.decisions_cache, keep: self.keep_decisions }
    }
}

#[derive(Debug, Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Build {
    #[command(flatten)]
    pub common: Check,
    /// Write nothing, and exit 1 if a build would change anything
    #[arg(long, conflicts_with_all = ["force", "stage"])]
    pub check: bool,
    /// Replace hand-written or edited files, after saving their bytes. Also replaces a lost lock
    #[arg(long)]
    pub force: bool,
    /// Add the result to the git index. For a pre-commit hook
    #[arg(long)]
    pub stage: bool,
    /// Show every warning and note, also those that an earlier build has shown
    #[arg(long, short)]
    pub verbose: bool,
}

#[derive(Debug, Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Refresh {
    #[command(flatten)]
    pub places: Places,
    /// Change a source's ref in the manifest first, as in org:acme=v2
    #[arg(long = "ref", value_name = "SOURCE=REF", value_parser = source_and_ref)]
    pub refs: Vec<(String, Reference)>,
    /// Also move each pinned tag to the newest one that is numbered like it
    #[arg(long)]
    pub latest: bool,
    /// Compile the org's Active decisions, whatever the manifest says
    #[arg(long)]
    pub decisions_cache: bool,
    /// Carry the committed decisions over untouched. For people who have no mirror
    #[arg(long)]
    pub keep_decisions: bool,
    /// Replace hand-written or edited files, after saving their bytes. Also replaces a lost lock
    #[arg(long)]
    pub force: bool,
}

fn source_and_folder(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (key, folder) =
        text.split_once('=').ok_or("expected SOURCE=DIR, as in org:acme=../context")?;
    Ok((key.to_owned(), folder.into()))
}

fn source_and_ref(text: &str) -> Result<(String, Reference), String> {
    let (key, reference) = text.split_once('=').ok_or("expected SOURCE=REF, as in org:acme=v2")?;
    Ok((key.to_owned(), reference.parse::<Reference>().map_err(|error| error.to_string())?))
}

#[derive(Debug, Args)]
#[command(mut_arg("place", |it| it.help("The top of the repository [default: here]")))]
pub(super) struct Import {
    #[command(flatten)]
    pub place: PlaceArg,
    /// Report what would be imported, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Convert another tool's files in place of the engines': aegis reads aegis-share/
    #[arg(long, value_name = "TOOL", value_parser = ["aegis"])]
    pub from: Option<String>,
}

#[derive(Debug, Args)]
pub(super) struct Org {
    #[command(flatten)]
    pub place: PlaceArg,
    /// The org [default: the one that the place extends]
    #[arg(long)]
    pub org: Option<String>,
}

#[derive(Debug, Args)]
pub(super) struct Mirror {
    #[command(flatten)]
    pub org: Org,
    /// Pull every record, which is the only way to see deletions
    #[arg(long)]
    pub full: bool,
}

#[derive(Debug, Args)]
pub(super) struct Recall {
    #[command(flatten)]
    pub org: Org,
    /// The scope [default: the place's solution]
    #[arg(long)]
    pub scope: Option<String>,
    /// The most activity records, or search results, to print
    #[arg(long, default_value_t = 10)]
    pub limit: u32,
    /// Print in the form, and within the size, that this engine takes from a start-up hook
    #[arg(long, value_name = "ENGINE", value_parser = envelope)]
    pub hook: Option<Envelope>,
    /// Search decisions, activity and knowledge for records that hold all of these words
    #[arg(long, value_name = "WORDS", num_args = 1..)]
    pub search: Vec<String>,
}

/// Parses `--hook ENGINE` into the form in which that engine reads the output of a start-up hook.
fn envelope(engine: &str) -> Result<Envelope, String> {
    let supported = || Target::all().filter_map(|target| Some((target.name, target.envelope?)));
    let names = || supported().map(|(name, _)| name).collect::<Vec<_>>();
    let (_, given) =
        supported().find(|(name, _)| *name == engine).ok_or_else(|| suggest(engine, &names()))?;
    // Some engines also run the hooks that were written for another. Such an engine is recognised
    // by an environment variable, and gets its own envelope.
    let is_caller = |envelope: &Envelope| envelope.variable.and_then(variable).is_some();
    Ok(supported().map(|(_, envelope)| envelope).find(is_caller).unwrap_or(given))
}
