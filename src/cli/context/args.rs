//! The arguments of `context`, as OpenContext names them.

use std::path::PathBuf;

use clap::{
    Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use jiff::Timestamp;

use crate::{
    base::{diagnostic::suggest, text::Named},
    cli::args::{Format, formats},
    model::opencontext::{Authority, Day, Kind, Moment, Tier},
};

const FORMATS: [Format; 8] = [
    Format::Table,
    Format::Text,
    Format::Json,
    Format::Yaml,
    Format::Markdown,
    Format::Ndjson,
    Format::Dot,
    Format::Mermaid,
];

#[derive(Debug, clap::Args)]
#[command(arg_required_else_help = true)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    pub(super) command: Option<ContextCommand>,
    /// Print the version of OpenContext
    #[arg(short, long)]
    pub(super) version: bool,
    /// A project, a place, or a manifest [default: the nearest at or above here]
    #[arg(short = 'C', long, visible_alias = "place", global = true, value_name = "DIR")]
    pub(super) dir: Option<PathBuf>,
    /// How to print results. Only `graph` takes dot and mermaid [default: table]
    #[arg(long, global = true, value_parser = formats(&FORMATS))]
    format: Option<Format>,
    /// Write the result to this file
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Fetch no remote content
    #[arg(long, global = true)]
    pub(super) offline: bool,
    /// Judge validity at this date or time [default: now]
    #[arg(long, global = true, value_name = "TIME", value_parser = moment)]
    pub(super) at: Option<Timestamp>,
}

/// Parses `--at`. A date without a time stands for the last millisecond of that day.
fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let text = Day::try_from(text.to_owned())
        .map_or_else(|_| text.to_owned(), |_| format!("{text}T23:59:59.999Z"));
    Moment::try_from(text)
        .map(|moment| moment.at)
        .map_err(|_| "expected `2026-08-09` or `2026-08-09T12:00:00Z`")
}

/// Parses the name of one of the variants of `T`.
fn variant<T: Named + Send + Sync + 'static>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::names()).try_map(|name| T::named(&name).ok_or("no such value"))
}

/// Parses a kind of document. The name of its published schema works too, as in
/// `opencontext-object`.
fn kind(text: &str) -> Result<Kind, String> {
    let text = text.trim_start_matches("logicsrc-").trim_start_matches("opencontext-");
    let names: Vec<_> = Kind::names().collect();
    Kind::named(text).ok_or_else(|| suggest(text, &names))
}

fn number(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a number")
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum ContextCommand {
    /// Write a first project. Files that exist are kept
    Init(Init),
    /// Check the manifest and every object, or one document. Uses no clock
    Validate {
        #[command(flatten)]
        strict: Strict,
        /// Check FILE alone, against this schema
        #[arg(long, value_parser = kind, requires = "file")]
        kind: Option<Kind>,
        /// A document in JSON, YAML or Markdown
        #[arg(requires = "kind")]
        file: Option<PathBuf>,
    },
    /// Validate, find what is stale or expired, and give a score
    Doctor {
        #[command(flatten)]
        strict: Strict,
        /// Exit 1 below this score
        #[arg(long, value_name = "N", value_parser = number)]
        min_score: Option<f64>,
    },
    /// Print one object
    Get {
        /// An id, perhaps with a version, as in policies.refunds@2
        id: String,
        #[command(flatten)]
        who: Identity,
    },
    /// List the objects that a consumer may read
    List(List),
    /// Find objects by their words
    Search {
        /// The words to look for
        query: String,
        #[command(flatten)]
        who: Identity,
        /// The most results to print
        #[arg(long, default_value_t = 20)]
        limit: usize,
        /// Only objects of this type
        #[arg(long = "type", value_name = "TYPE")]
        kind: Option<String>,
    },
    /// Print the bundle that a consumer gets, or why it gets that
    Resolve(Resolve),
    /// Print the bundle that a consumer gets
    Bundle(Bundle),
    /// List the objects that are in force and disagree
    Conflicts(Strict),
    /// List what is stale, expired, not yet valid, or overdue for review
    Stale(Strict),
    /// Show the versions of an object, what they supersede, and their commits
    History {
        /// The object's id
        id: String,
    },
    /// Compare two objects or versions
    Diff {
        /// An id, id@version, or * for every object
        from: String,
        /// The same, to compare it with
        to: String,
        /// List the objects that do not differ too
        #[arg(long)]
        show_unchanged: bool,
    },
    /// Show the links between objects
    Graph(Graph),
    /// List the schemas, or print one
    Schema {
        /// The kind of document
        #[arg(value_parser = kind)]
        kind: Option<Kind>,
    },
    /// Write a new object
    Add(Add),
    /// Write the next version of an object. The old file stays
    Supersede(Write),
    /// Print the version of OpenContext
    Version,
}

#[derive(Debug, Clone, Copy, clap::Args)]
pub(super) struct Strict {
    /// Exit 1 on a warning too
    #[arg(long)]
    pub strict: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct Identity {
    /// Read as this agent, with its roles
    #[arg(long)]
    pub agent: Option<String>,
    /// Read with these roles
    #[arg(long, num_args = 1..)]
    pub role: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub(super) struct Init {
    /// Where to write it [default: here]
    #[arg(value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// Its namespace [default: the folder's name]
    #[arg(long)]
    pub id: Option<String>,
    /// Its name for people [default: the id]
    #[arg(long)]
    pub name: Option<String>,
    /// Accept the defaults. Nothing is asked in any case
    #[arg(short, long)]
    yes: bool,
    /// Replace files that exist, after saving their bytes
    #[arg(long)]
    pub force: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct List {
    #[command(flatten)]
    pub who: Identity,
    /// Only objects of this type
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<String>,
    /// Only objects of this tier
    #[arg(long, value_parser = variant::<Tier>())]
    pub layer: Option<Tier>,
    /// Only objects of this authority
    #[arg(long, value_parser = variant::<Authority>())]
    pub authority: Option<Authority>,
    /// Only objects of this owner
    #[arg(long)]
    pub owner: Option<String>,
    /// Only objects with this tag
    #[arg(long)]
    pub tag: Option<String>,
    /// List superseded objects too
    #[arg(long)]
    pub include_historical: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct Bundle {
    #[command(flatten)]
    pub who: Identity,
    /// What the context is for. It ranks objects for --limit
    #[arg(long)]
    pub task: Option<String>,
    /// Take superseded, expired and future objects too
    #[arg(long)]
    pub include_historical: bool,
    /// Keep this many objects, the most relevant first
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

#[derive(Debug, clap::Args)]
pub(super) struct Resolve {
    #[command(flatten)]
    pub bundle: Bundle,
    /// Say what is left out, and why
    #[arg(long)]
    pub explain: bool,
    /// Leave out objects that score below this for the task
    #[arg(long, value_name = "N", value_parser = number)]
    pub min_relevance: Option<f64>,
    /// Take only the ids that match one of these, as in policies.*
    #[arg(long, value_name = "PATTERN", num_args = 1..)]
    pub include: Vec<String>,
}

#[derive(Debug, clap::Args)]
pub(super) struct Graph {
    /// Show only what is near these objects
    #[arg(long, value_name = "ID", num_args = 1..)]
    pub root: Vec<String>,
    /// How many links to follow from a root, both ways
    #[arg(long, default_value_t = 2)]
    pub depth: usize,
    /// Add a node for each owner
    #[arg(long)]
    pub owners: bool,
    /// Add a node for each declared source
    #[arg(long)]
    pub sources: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct Add {
    #[command(flatten)]
    pub write: Write,
    /// Its type, such as policy
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: String,
    /// Its tier, from L0 to L5
    #[arg(long)]
    pub layer: Option<String>,
    /// Who answers for it
    #[arg(long)]
    pub owner: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(super) struct Write {
    /// The object's id
    pub id: String,
    /// Its title
    #[arg(long)]
    pub title: Option<String>,
    /// Its text
    #[arg(long, allow_hyphen_values = true)]
    pub content: Option<String>,
    /// Its authority [default: reference, or that of the version before]
    #[arg(long)]
    pub authority: Option<String>,
    /// Where to write it, from the root
    #[arg(long)]
    pub file: Option<String>,
    /// Let it become canonical or approved
    #[arg(long)]
    pub promote: bool,
    /// Print the file, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}
