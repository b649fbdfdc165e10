//! Selects and orders the documents that a request needs.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashSet},
};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    DEFAULT_PRIORITY, Edge, Graph, Source,
    answer::{Answer, Base, Expanded, Served},
    delivery,
};
use crate::base::{
    diagnostic::{count, quoted},
    text::{spelling::nearest, words},
};

/// The most names that one warning lists.
const MAX_LISTED: usize = 20;

#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    /// Paths from the project's top
    pub target_files: Vec<String>,
    /// Zones, in place of those of the files
    pub target_layers: Option<Vec<String>>,
    /// Such as review or scaffold
    pub command: Option<String>,
    /// What you will do
    pub plan: Option<String>,
    /// From `get_known_tags`
    pub intent_tags: Option<Vec<String>>,
    pub max_inline_bytes: Option<usize>,
    pub content_mode: Option<ContentMode>,
    #[schemars(range(min = 0, max = 1))]
    pub min_relevance: Option<f64>,
    pub include_debug: Option<bool>,
    pub agent_id: Option<String>,
    /// The most bytes that the whole answer may have as JSON. `max_inline_bytes` overrides it.
    #[serde(skip)]
    pub room: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ContentMode {
    Auto,
    Always,
    Metadata,
}

impl Request {
    /// The command for which templates are delivered.
    pub const SCAFFOLD: &str = "scaffold";

    pub fn budget(&self) -> usize {
        self.max_inline_bytes.or(self.room).unwrap_or(128 << 10)
    }

    pub fn cap(&self) -> Option<usize> {
        if self.max_inline_bytes.is_some() { None } else { self.room }
    }

    pub(super) fn zones(&self) -> &[String] {
        self.target_layers.as_deref().unwrap_or_default()
    }
}

fn rank(edge: &Edge) -> (Reverse<usize>, i64) {
    (Reverse(edge.link.specificity()), edge.priority)
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.collect::<BTreeSet<_>>().into_iter().collect();
    match names.len() {
        0 => "none".to_owned(),
        length if length > MAX_LISTED => {
            format!("{} and {} more", quoted(&names[..MAX_LISTED]), length - MAX_LISTED)
        }
        _ => quoted(names),
    }
}

/// The warning for a `name` that is none of `known`.
fn unknown<'a>(what: &str, name: &str, known: &(impl Iterator<Item = &'a str> + Clone)) -> String {
    match nearest(name, known.clone().collect::<BTreeSet<_>>()) {
        Some(meant) => format!("unknown {what} `{name}`: did you mean `{meant}`?"),
        None => format!("unknown {what} `{name}`; known: {}", listed(known.clone())),
    }
}

impl Graph {
    /// Answers `request`, whose paths must be relative to the top of the place.
    pub fn answer<'a>(&'a self, request: &Request) -> Answer<'a> {
        let mut warnings = Vec::new();
        // Zones that the request names replace those of its files.
        let zone_of =
            |file: &str| if request.zones().is_empty() { self.zone_of(file) } else { None };
        let zoned: IndexMap<_, _> =
            request.target_files.iter().map(|file| (file.clone(), zone_of(file))).collect();
        let mut edges = self.fired(request, &zoned, &mut warnings);
        let best = self.closure(&mut edges, &mut warnings);
        edges.sort_by_cached_key(|edge| (edge.link.source, rank(edge), edge.link.id()));

        let terms = request.plan.as_deref().map(words::stems).filter(|terms| !terms.is_empty());
        let serve = |at: usize, priority| {
            Served::new(
                &self.nodes[at],
                priority,
                terms.as_ref().map(|terms| self.nodes[at].relevance(terms)),
            )
        };
        let mut order: Vec<_> = best.iter().map(|(&at, &rank)| (rank, at)).collect();
        order.sort_unstable();
        let (templates, documents) = order
            .into_iter()
            .map(|((_, priority), at)| serve(at, priority))
            .partition(|served| served.kind == "template");
        let expanded = request.intent_tags.as_ref().filter(|tags| !tags.is_empty()).map(|tags| {
            let tags: BTreeSet<_> = tags.iter().map(|tag| tag.trim()).collect();
            let (accepted, ignored): (Vec<_>, Vec<_>) =
                tags.into_iter().partition(|tag| self.tagged.contains_key(*tag));
            warnings.extend(
                ignored
                    .iter()
                    .take(MAX_LISTED)
                    .map(|tag| unknown("tag", tag, &self.tagged.keys().map(String::as_str))),
            );
            let mut matched = BTreeMap::<_, Vec<_>>::new();
            for (tag, &at) in accepted
                .iter()
                .flat_map(|&tag| self.tagged[tag].iter().map(move |at| (tag, at)))
                .filter(|(_, at)| !best.contains_key(at))
            {
                matched.entry(at).or_default().push(tag);
            }
            let reasons: Vec<_> = matched
                .iter()
                .map(|(&at, tags)| format!("{}: {}", self.nodes[at].document.id, tags.join(", ")))
                .collect();
            let mut expanded = Expanded {
                documents: matched.keys().map(|&at| serve(at, DEFAULT_PRIORITY)).collect(),
                accepted: accepted.into_iter().map(str::to_owned).collect(),
                ignored: ignored.len(),
                ..Expanded::default()
            };
            if !matched.is_empty() {
                (expanded.confidence, expanded.reasoning) = (1, reasons.join("; "));
            }
            expanded
        });
        if best.is_empty() && expanded.as_ref().is_none_or(|expanded| expanded.documents.is_empty())
        {
            warnings.push(self.overview());
        }

        let base = Base {
            documents,
            templates,
            resolution_path: edges.into_iter().map(|edge| &edge.link).collect(),
        };
        let mut answer = Answer::new(self, base, expanded, warnings, zoned);
        delivery::decide(&mut answer, request);
        answer
    }

    /// The path, zone and command edges that match the request, each once.
    fn fired<'a>(
        &'a self,
        request: &Request,
        zoned: &IndexMap<String, Option<&'a str>>,
        warnings: &mut Vec<String>,
    ) -> Vec<&'a Edge> {
        let (mut edges, mut uncovered) = (Vec::new(), Vec::new());
        let mut seen = HashSet::new();
        let mut add = |fired: &mut dyn Iterator<Item = &'a Edge>| {
            let mut any = false;
            edges.extend(fired.inspect(|_| any = true).filter(|&edge| seen.insert(&edge.link)));
            any
        };
        let (mut is_zoned, mut named) = (false, HashSet::new());
        for zone in request.zones().iter().filter(|zone| named.insert(zone.as_str())) {
            let has_edges = add(&mut self.edges_from(Source::Zone, zone));
            is_zoned |= has_edges;
            if !has_edges && !self.zones.contains_key(zone) && warnings.len() < MAX_LISTED {
                warnings.push(unknown(
                    "zone",
                    zone,
                    &self.names(Source::Zone).chain(self.zones.keys().map(String::as_str)),
                ));
            }
        }
        for (file, zone) in zoned {
            let by_zone = zone.is_some_and(|zone| add(&mut self.edges_from(Source::Zone, zone)));
            let by_constraint = add(&mut self.zone_constraints(file));
            if !add(&mut self.edges_at(file)) && !by_zone && !by_constraint && !is_zoned {
                uncovered.push(file.as_str());
            }
        }
        if let Some(command) = &request.command
            && !add(&mut self.edges_from(Source::Command, command))
            && command != Request::SCAFFOLD
            && self.names(Source::Command).next().is_some()
        {
            warnings.push(unknown("command", command, &self.names(Source::Command)));
        }
        if !uncovered.is_empty() {
            warnings.push(format!(
                "no route covers {}: {}",
                count(uncovered.len(), "file"),
                listed(uncovered.into_iter())
            ));
        }
        edges
    }

    /// Adds every dependency edge that `edges` lead to, and ranks each document by its best edge.
    fn closure<'a>(
        &'a self,
        edges: &mut Vec<&'a Edge>,
        warnings: &mut Vec<String>,
    ) -> BTreeMap<usize, (Reverse<usize>, i64)> {
        let (mut best, mut next) = (BTreeMap::new(), 0);
        while let Some(&edge) = edges.get(next) {
            next += 1;
            if !best.contains_key(&edge.target) {
                edges.extend(self.edges_from(Source::Doc, &edge.link.target));
            }
            let rank = rank(edge);
            best.entry(edge.target).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
        }
        for node in best
            .keys()
            .map(|&at| &self.nodes[at])
            .filter(|node| !node.missing_dependencies.is_empty())
        {
            // Give only a count, because this reader may not be allowed to know the ids.
            warnings.push(format!(
                "`{}` depends on {} that this reader does not get",
                node.document.id,
                count(node.missing_dependencies.len(), "document")
            ));
        }
        best
    }

    fn names(&self, source: Source) -> impl Iterator<Item = &str> + Clone {
        self.by_source[source as usize].keys().map(String::as_str)
    }

    /// A summary of the available routes, for a request that selected nothing.
    fn overview(&self) -> String {
        if self.edges.is_empty() {
            return "no document has a route yet: give one `paths`, `zones` or `commands` in its front matter".to_owned();
        }
        let paths = self.edges.iter().filter(|edge| {
            edge.link.source == Source::Path && !self.nodes[edge.target].is_suppressed
        });
        let paths: Vec<_> = paths
            .take(MAX_LISTED)
            .map(|edge| format!("`{}` ({})", edge.link.value, edge.link.target))
            .collect();
        format!(
            "no document is selected. Some paths with routes: {}. Commands: {}. Zones: {}",
            paths.join(", "),
            listed(self.names(Source::Command)),
            listed(self.names(Source::Zone))
        )
    }
}
