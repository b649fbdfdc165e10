//! Routing: the documents that govern a task, by a graph and never by similarity.
//!
//! Pure. A [`Graph`] holds only what its reader may have, so nothing here authorizes, and the same
//! request to graphs of the same snapshot gets the same answer.

mod answer;
mod build;
mod check;
mod delivery;
mod edge;
mod near;
mod node;
mod select;

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::{Arc, OnceLock},
};

pub(crate) use answer::{Answer, Delivery, Expanded, Served};
pub(crate) use check::{chain, check, cycle_error};
pub(crate) use edge::{DEFAULT_PRIORITY, Home, Link, Source};
pub(crate) use node::Node;
pub(crate) use select::{ContentMode, Request};

use crate::{
    base::text::{digest::Digest, glob::Pattern, name},
    model::{Document, Item, LayerKind, Zone},
};

type Shared = Arc<Item<Document>>;

/// `part` of `whole`, to two decimals.
#[expect(clippy::cast_precision_loss, reason = "counts of words and bytes are far below 2^52")]
pub(crate) fn share(part: usize, whole: usize) -> f64 {
    (part as f64 / whole.max(1) as f64 * 100.0).round() / 100.0
}

#[derive(Debug)]
pub(crate) struct Edge {
    pub link: Link,
    pub priority: i64,
    pub home: Home,
    target: usize,
    pattern: OnceLock<Pattern>,
}

impl Edge {
    /// A glob with `!` that is its document's only kind stands for every other file.
    fn pattern(&self) -> &Pattern {
        self.pattern.get_or_init(|| {
            Pattern::new(if self.link.value.starts_with('!') { "**" } else { &self.link.value })
        })
    }
}

/// One glob of a zone.
#[derive(Debug)]
struct Rule {
    zone: String,
    glob: String,
    pattern: Pattern,
    /// The globs that the zone writes with `!`.
    exceptions: Vec<Pattern>,
}

#[derive(Debug)]
pub(crate) struct Graph {
    /// By id.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// Each with the layer that defines it.
    pub zones: BTreeMap<String, (Zone, LayerKind)>,
    pub snapshot: Digest,
    positions: HashMap<String, usize>,
    /// The edges from each zone, command and document, and from the base of each glob.
    from: [HashMap<String, Vec<usize>>; 4],
    /// The rule that wins comes first.
    rules: Vec<Rule>,
    tagged: BTreeMap<String, Vec<usize>>,
    /// What the repo layer suppresses though nothing declares it, and where it does.
    idle: Vec<(Link, Range<usize>)>,
}

impl Graph {
    /// The first 48 bits of the snapshot, which every JSON reader can hold. Good for equality alone.
    pub fn version(&self) -> u64 {
        self.snapshot.as_ref()[..6].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    pub fn node(&self, id: &str) -> Option<&Node> {
        self.positions.get(id).map(|&at| &self.nodes[at])
    }

    pub fn tags(&self) -> Vec<&str> {
        self.tagged.keys().map(String::as_str).collect()
    }

    /// The edges from a zone, a command or a document.
    pub fn edges_from(&self, source: Source, value: &str) -> impl Iterator<Item = &Edge> + use<'_> {
        self.from[source as usize].get(value).into_iter().flatten().map(|&at| &self.edges[at])
    }

    /// The path edges that `file` fires.
    pub fn edges_at<'a>(&'a self, file: &str) -> impl Iterator<Item = &'a Edge> {
        let bases = [""].into_iter().chain(name::ancestors(file)).chain([file]);
        let fires = move |edge: &&Edge| {
            edge.pattern().matches(file)
                && !self.nodes[edge.target]
                    .exceptions
                    .iter()
                    .any(|exception| exception.matches(file))
        };
        bases.flat_map(|base| self.edges_from(Source::Path, base)).filter(fires)
    }

    pub fn zone_of(&self, file: &str) -> Option<&str> {
        let holds = |rule: &&Rule| {
            rule.pattern.matches(file) && !rule.exceptions.iter().any(|glob| glob.matches(file))
        };
        self.rules.iter().find(holds).map(|rule| rule.zone.as_str())
    }
}
