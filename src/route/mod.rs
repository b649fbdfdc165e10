//! Routing: the documents that govern a task, by a graph and never by similarity.
//!
//! Pure. A [`Graph`] holds only what its reader may have, so nothing here authorizes, and the same
//! request to graphs of the same snapshot gets the same answer.

mod answer;
mod delivery;
mod edge;
mod near;
mod select;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use indexmap::IndexMap;
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use rayon::prelude::*;

pub(crate) use answer::{Answer, Delivery, Served};
pub(crate) use edge::{DEFAULT_PRIORITY, Home, Link, Source};
pub(crate) use select::{ContentMode, Request};

use crate::{
    diagnostic::{Code, Diagnostic, nearest},
    load::anchor,
    model::{Document, Item, Layer, LayerKind, Prose, Zone},
    place::LAYER,
    text::{
        digest::{Digest, Hasher},
        glob::{self, Pattern},
        name, words,
    },
};

type Shared = Arc<Item<Document>>;

#[derive(Debug)]
pub(crate) struct Node {
    pub document: Shared,
    pub hash: Digest,
    tags: BTreeSet<String>,
    is_suppressed: bool,
    /// The globs that it writes with `!`.
    exceptions: Vec<Pattern>,
    /// Its dependencies that the graph lacks.
    lacks: Vec<String>,
    /// Made when a plan first asks for them.
    stems: OnceLock<Box<str>>,
}

impl Node {
    pub fn title(&self) -> String {
        let document = &self.document;
        let heading = || {
            Some(&*document.body.text)
                .filter(|text| text.starts_with('#'))
                .and_then(Prose::opening_words)
        };
        document.title.clone().or_else(heading).unwrap_or_else(|| document.id.clone())
    }

    /// The file in the place that an agent can read in its stead.
    pub fn source_path(&self) -> Option<String> {
        let document = Some(&self.document).filter(|document| {
            document.origin.layer.kind == LayerKind::Repo && document.is_verbatim
        })?;
        match document.anchor.as_deref().map(anchor::file_of) {
            Some((_, is_whole)) => is_whole.then(|| document.body.origin.path.to_string()),
            None => Some(name::join(LAYER, &document.origin.path)),
        }
    }

    /// The share of `terms` that its title and its text hold, to two decimals.
    fn relevance(&self, terms: &BTreeSet<String>) -> f64 {
        let stems = self.stems.get_or_init(|| {
            let stems = words::stems(&format!("{} {}", self.title(), self.document.body.text));
            stems.iter().flat_map(|stem| [" ", stem]).chain([" "]).collect()
        });
        share(terms.iter().filter(|term| stems.contains(&format!(" {term} "))).count(), terms.len())
    }
}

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
}

impl Graph {
    /// The graph of `documents`, under the routes of the layers, lowest precedence first.
    pub fn new(documents: &[Shared], rising: &[&Layer]) -> Result<Self, Diagnostic> {
        let node = |document: &Shared| Node {
            hash: Digest::exact(document.body.text.as_bytes()),
            tags: document.tags.iter().map(|tag| tag.trim().to_owned()).collect(),
            document: Arc::clone(document),
            is_suppressed: false,
            exceptions: Vec::new(),
            lacks: Vec::new(),
            stems: OnceLock::new(),
        };
        let mut nodes: Vec<_> = documents.par_iter().with_min_len(128).map(node).collect();
        // As people sort: `_`, then `-`, then digits and letters.
        nodes.sort_by_cached_key(|node| {
            (node.document.id.replace('_', "!"), std::cmp::Reverse(node.document.version()))
        });
        nodes.dedup_by(|a, b| a.document.id == b.document.id);
        let positions =
            nodes.iter().enumerate().map(|(at, node)| (node.document.id.clone(), at)).collect();
        let zones = rising.iter().flat_map(|layer| {
            layer
                .routes
                .iter()
                .flat_map(|routes| &routes.zones)
                .map(|zone| (zone.name.clone(), (zone.clone(), layer.id.kind)))
        });
        let mut graph = Self {
            nodes,
            edges: Vec::new(),
            zones: zones.collect(),
            snapshot: Digest::exact(&[]),
            positions,
            from: Default::default(),
            rules: Vec::new(),
            tagged: BTreeMap::new(),
        };
        let links = graph.declared(rising);
        graph.connect(links);
        graph.refuse_cycles()?;
        graph.snapshot = graph.fingerprint();
        Ok(graph)
    }

    /// Every link with its priority. Within a layer, what is taken away goes before what is added.
    fn declared(&mut self, rising: &[&Layer]) -> IndexMap<Link, Option<(i64, Home)>> {
        let mut links = IndexMap::new();
        for Node { document, .. } in &self.nodes {
            let priority = document.routing.priority.unwrap_or(DEFAULT_PRIORITY);
            links.extend(
                Link::all(&document.id, &document.paths, &document.routing)
                    .map(|link| (link, Some((priority, Home::FrontMatter)))),
            );
        }
        for routes in rising.iter().filter_map(|layer| layer.routes.as_ref()) {
            let (removals, additions): (Vec<_>, Vec<_>) =
                routes.entries.iter().partition(|route| route.suppresses);
            for route in removals.into_iter().chain(additions) {
                let Some(node) = self.positions.get(&route.doc).map(|&at| &mut self.nodes[at])
                else {
                    continue;
                };
                let priority = route
                    .routing
                    .priority
                    .or(node.document.routing.priority)
                    .unwrap_or(DEFAULT_PRIORITY);
                let mut listed: Vec<_> =
                    Link::all(&route.doc, &route.paths, &route.routing).collect();
                if listed.is_empty() && route.tags.is_empty() {
                    // It speaks of the whole document: it suppresses that, or sets its priority.
                    node.is_suppressed = route.suppresses;
                    let own = links.iter().filter(|(link, state)| {
                        state.is_some() && link.declaration().0 == route.doc
                    });
                    listed.extend(own.map(|(link, _)| link.clone()));
                } else if route.suppresses {
                    node.tags.retain(|tag| !route.tags.contains(tag));
                } else {
                    node.is_suppressed = false;
                    node.tags.extend(route.tags.iter().map(|tag| tag.trim().to_owned()));
                }
                let state = (!route.suppresses)
                    .then_some((priority, Home::Routes(routes.origin.layer.kind)));
                links.extend(listed.into_iter().map(|link| (link, state)));
            }
        }
        links
    }

    fn connect(&mut self, links: IndexMap<Link, Option<(i64, Home)>>) {
        let is_exception = |link: &Link| link.source == Source::Path && link.value.starts_with('!');
        let positive = links.iter().filter(|(link, state)| {
            state.is_some() && link.source == Source::Path && !is_exception(link)
        });
        let with_globs: HashSet<_> =
            positive.filter_map(|(link, _)| self.positions.get(&link.target).copied()).collect();
        for (link, (priority, home)) in
            links.into_iter().filter_map(|(link, state)| Some((link, state?)))
        {
            let Some(&target) = self.positions.get(&link.target) else {
                self.nodes[self.positions[&link.value]].lacks.push(link.target);
                continue;
            };
            if is_exception(&link) {
                self.nodes[target].exceptions.push(Pattern::new(&link.value[1..]));
            }
            let key = match link.source {
                _ if self.nodes[target].is_suppressed
                    || (is_exception(&link) && with_globs.contains(&target)) =>
                {
                    None
                }
                Source::Path if is_exception(&link) => Some(String::new()),
                Source::Path => Some(glob::base(&link.value)),
                _ => Some(link.value.clone()),
            };
            if let Some(key) = key {
                self.from[link.source as usize].entry(key).or_default().push(self.edges.len());
            }
            self.edges.push(Edge { link, priority, home, target, pattern: OnceLock::new() });
        }
        for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| !node.is_suppressed) {
            for tag in &node.tags {
                self.tagged.entry(tag.clone()).or_default().push(at);
            }
        }
        let mut rules: Vec<_> = self
            .zones
            .values()
            .flat_map(|(zone, _)| zone.paths.iter().map(move |glob| (zone, glob)))
            .collect();
        rules.sort_by_cached_key(|(zone, glob)| {
            (std::cmp::Reverse(glob::specificity(glob)), zone.priority.unwrap_or(DEFAULT_PRIORITY))
        });
        self.rules = rules
            .into_iter()
            .map(|(zone, glob)| Rule {
                zone: zone.name.clone(),
                glob: glob.clone(),
                pattern: Pattern::new(glob),
            })
            .collect();
    }

    fn refuse_cycles(&self) -> Result<(), Diagnostic> {
        let needs = self.edges.iter().filter(|edge| edge.link.source == Source::Doc);
        let graph: DiGraphMap<usize, ()> =
            needs.map(|edge| (self.positions[&edge.link.value], edge.target)).collect();
        let knots = kosaraju_scc(&graph)
            .into_iter()
            .filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
        let Some(first) = knots.flatten().min() else { return Ok(()) };
        let document = &self.nodes[first].document;
        let cycle = chain(&document.id, &document.id, |id| {
            self.edges_from(Source::Doc, id).map(|edge| edge.link.target.as_str()).collect()
        });
        Err(cycle_error(&cycle.unwrap_or_else(|| vec![&document.id])).in_file(&document.origin))
    }

    /// Covers all that an answer can depend on.
    fn fingerprint(&self) -> Digest {
        let mut hasher = Hasher::default();
        for node in &self.nodes {
            let document = &node.document;
            hasher.field(&document.id).field(node.title()).field(&document.kind).field(node.hash);
            hasher
                .field(node.source_path().unwrap_or_default())
                .field([u8::from(node.is_suppressed)]);
            for (label, word) in node
                .tags
                .iter()
                .map(|tag| ("tag", tag))
                .chain(node.lacks.iter().map(|id| ("lacks", id)))
            {
                hasher.field(label).field(word);
            }
        }
        for Edge { link, priority, .. } in &self.edges {
            hasher
                .field(link.source.key())
                .field(&link.value)
                .field(&link.target)
                .field(priority.to_le_bytes());
        }
        for rule in &self.rules {
            hasher.field(&rule.zone).field(&rule.glob);
        }
        hasher.finish()
    }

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
        self.rules.iter().find(|rule| rule.pattern.matches(file)).map(|rule| rule.zone.as_str())
    }
}

/// The shortest way of at least one step from one id to another, with both ends.
pub(crate) fn chain<'a>(
    from: &'a str,
    to: &str,
    next: impl Fn(&str) -> Vec<&'a str>,
) -> Option<Vec<&'a str>> {
    let (mut reached, mut at) = (IndexMap::<&str, usize>::from([(from, 0)]), 0);
    while let Some((&id, _)) = reached.get_index(at) {
        for step in next(id) {
            if step == to {
                let back = std::iter::successors(Some(at), |&at| (at > 0).then(|| reached[at]));
                let mut way: Vec<_> = [step]
                    .into_iter()
                    .chain(back.filter_map(|at| Some(*reached.get_index(at)?.0)))
                    .collect();
                way.reverse();
                return Some(way);
            }
            reached.entry(step).or_insert(at);
        }
        at += 1;
    }
    None
}

pub(crate) fn cycle_error(cycle: &[&str]) -> Diagnostic {
    Diagnostic::new(
        Code::Cycle,
        format!("these documents depend on each other: {}", cycle.join(" -> ")),
    )
    .with_hint("remove one of the `depends_on`")
}

/// What is wrong with the routes of all `documents`: a cycle, and names that lead nowhere.
pub(crate) fn check(documents: &[Shared], rising: &[&Layer]) -> Vec<Diagnostic> {
    let has_routes = |document: &Shared| {
        !document.routing.depends_on.is_empty() || !document.routing.zones.is_empty()
    };
    if rising.iter().all(|layer| layer.routes.is_none()) && !documents.iter().any(has_routes) {
        return Vec::new();
    }
    let graph = match Graph::new(documents, rising) {
        Ok(graph) => graph,
        Err(cycle) => return vec![cycle],
    };
    // A layer's prose may be left out of this place, with routes to it still standing.
    let known: HashSet<_> = rising
        .iter()
        .flat_map(|layer| &layer.items.documents)
        .chain(documents)
        .map(|document| document.id.as_str())
        .collect();
    let ids: Vec<_> = graph.nodes.iter().map(|node| node.document.id.as_str()).collect();
    let dead = |what: &str, name: &str, names: &[&str]| {
        let hint = nearest(name, names.iter().take(2000).copied()).map_or_else(
            || "correct the name, or remove the route".to_owned(),
            |meant| format!("did you mean `{meant}`?"),
        );
        Diagnostic::new(Code::DeadRoute, format!("no layer has the {what} `{name}`"))
            .with_hint(hint)
    };
    let mut found = Vec::new();
    for routes in rising.iter().filter_map(|layer| layer.routes.as_ref()) {
        let unknown =
            routes.entries.iter().filter(|route| !known.contains(route.doc.as_str())).take(100);
        found.extend(unknown.map(|route| {
            dead("document", &route.doc, &ids).at(routes.file.locate(route.span.clone()))
        }));
    }
    let lacking = graph.nodes.iter().flat_map(|node| node.lacks.iter().map(move |id| (node, id)));
    found.extend(
        lacking
            .filter(|(_, id)| !known.contains(id.as_str()))
            .take(100)
            .map(|(node, id)| dead("document", id, &ids).in_file(&node.document.origin)),
    );
    // A shared layer may leave it to each place to say where a zone lies, or that it has none.
    let zones: Vec<_> = graph.zones.keys().map(String::as_str).collect();
    let is_ours = |edge: &&Edge| {
        edge.home == Home::Routes(LayerKind::Repo)
            || graph.nodes[edge.target].document.origin.layer.kind == LayerKind::Repo
    };
    let unzoned = graph
        .edges
        .iter()
        .filter(|edge| {
            edge.link.source == Source::Zone && !graph.zones.contains_key(&edge.link.value)
        })
        .filter(is_ours);
    found.extend(unzoned.map(|edge| {
        dead("zone", &edge.link.value, &zones).in_file(&graph.nodes[edge.target].document.origin)
    }));
    found
}
