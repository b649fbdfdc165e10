//! Routing: selects the documents that govern a task, by a graph and never by similarity.
//!
//! This module is pure. A [`Graph`] holds only what its reader may have, so nothing here
//! authorizes. The same request to graphs with the same snapshot gets the same answer.

mod answer;
mod build;
mod cap;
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

pub(crate) use answer::{Answer, AnswerList, Delivery, Expanded, Served};
pub(crate) use check::{chain, check, cycle_error};
pub(crate) use edge::{DEFAULT_PRIORITY, DeclaredIn, Link, Source};
pub(crate) use node::Node;
pub(crate) use select::{ContentMode, Request};

use crate::{
    base::text::{digest::Digest, glob::Pattern, name},
    model::{Document, Item, LayerKind, Zone},
};

type SharedDocument = Arc<Item<Document>>;

/// The ratio `part / whole`, rounded to two decimals.
#[expect(clippy::cast_precision_loss, reason = "counts of words and bytes are far below 2^52")]
pub(crate) fn share(part: usize, whole: usize) -> f64 {
    (part as f64 / whole.max(1) as f64 * 100.0).round() / 100.0
}

#[derive(Debug)]
pub(crate) struct Edge {
    pub link: Link,
    pub priority: i64,
    pub declared_in: DeclaredIn,
    target: usize,
    pattern: OnceLock<Pattern>,
}

impl Edge {
    /// The glob of a path edge. A negated glob acts as `**`: a document that has only negated globs
    /// applies to every file that they do not exclude.
    fn pattern(&self) -> &Pattern {
        self.pattern.get_or_init(|| {
            Pattern::new(if self.link.value.starts_with('!') { "**" } else { &self.link.value })
        })
    }
}

/// One glob of a zone.
#[derive(Debug)]
struct ZoneRule {
    zone: String,
    glob: String,
    pattern: Pattern,
    /// The zone's negated globs, which are written with `!`.
    exceptions: Vec<Pattern>,
}

#[derive(Debug)]
pub(crate) struct Graph {
    /// The documents, sorted by id.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The zones by name, each with the kind of layer that defines it.
    pub zones: BTreeMap<String, (Zone, LayerKind)>,
    pub snapshot: Digest,
    positions: HashMap<String, usize>,
    /// For each [`Source`], the indexes of the edges by their source value. A path edge is keyed by
    /// the literal prefix of its glob.
    by_source: [HashMap<String, Vec<usize>>; 4],
    /// The globs of all zones. The first that matches a file gives its zone.
    rules: Vec<ZoneRule>,
    tagged: BTreeMap<String, Vec<usize>>,
    /// The links that the repo layer suppresses although nothing declares them, each with its
    /// position in `routes.yaml`.
    unmatched_suppressions: Vec<(Link, Range<usize>)>,
}

impl Graph {
    /// The first 48 bits of the snapshot, as a number that every JSON parser can hold. Versions can
    /// be compared only for equality.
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
        self.by_source[source as usize].get(value).into_iter().flatten().map(|&at| &self.edges[at])
    }

    /// The path edges whose globs match `file`.
    pub fn edges_at<'a>(&'a self, file: &str) -> impl Iterator<Item = &'a Edge> {
        let bases = [""].into_iter().chain(name::ancestors(file)).chain([file]);
        let fires = move |edge: &&Edge| {
            edge.pattern().matches_file(file)
                && !self.nodes[edge.target]
                    .exceptions
                    .iter()
                    .any(|exception| exception.matches(file))
        };
        bases.flat_map(|base| self.edges_from(Source::Path, base)).filter(fires)
    }

    /// Every zone whose globs match `file`, the narrowest first.
    fn zones_at(&self, file: &str) -> impl Iterator<Item = &str> {
        let holds = |rule: &&ZoneRule| {
            rule.pattern.matches(file) && !rule.exceptions.iter().any(|glob| glob.matches(file))
        };
        self.rules.iter().filter(holds).map(|rule| rule.zone.as_str())
    }

    pub fn zone_of(&self, file: &str) -> Option<&str> {
        self.zones_at(file).next()
    }

    /// The edges to constraints from every zone that matches `file`. A narrower zone replaces the
    /// other documents of a wider one, but not these.
    fn zone_constraints(&self, file: &str) -> impl Iterator<Item = &Edge> {
        let edges = self.zones_at(file).flat_map(|zone| self.edges_from(Source::Zone, zone));
        edges.filter(|edge| self.nodes[edge.target].is_constraint())
    }

    /// Every edge that `file` fires, by its path or by its zones.
    pub fn edges_for(&self, file: &str) -> impl Iterator<Item = &Edge> {
        let own =
            self.zone_of(file).into_iter().flat_map(|zone| self.edges_from(Source::Zone, zone));
        self.edges_at(file).chain(own).chain(self.zone_constraints(file))
    }
}
