//! Checks routes for dependency cycles, and for names that match no document or zone.

use std::collections::HashSet;

use indexmap::IndexMap;
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};

use super::{DeclaredIn, Edge, Graph, SharedDocument, Source};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::spelling::nearest,
    },
    model::{Layer, LayerKind},
};

impl Graph {
    pub(super) fn refuse_cycles(&self) -> Result<(), Diagnostic> {
        let needs = self.edges.iter().filter(|edge| edge.link.source == Source::Doc);
        let graph: DiGraphMap<usize, ()> =
            needs.map(|edge| (self.positions[&edge.link.value], edge.target)).collect();
        let cycles = kosaraju_scc(&graph)
            .into_iter()
            .filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
        let Some(first) = cycles.flatten().min() else { return Ok(()) };
        let document = &self.nodes[first].document;
        let cycle = chain(&document.id, &document.id, |id| {
            self.edges_from(Source::Doc, id).map(|edge| edge.link.target.as_str()).collect()
        });
        Err(cycle_error(&cycle.unwrap_or_else(|| vec![&document.id])).in_file(&document.origin))
    }
}

/// The shortest path of at least one step from `from` to `to`, including both. `next` gives the
/// successors of an id.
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
                let mut path: Vec<_> = [step]
                    .into_iter()
                    .chain(back.filter_map(|at| Some(*reached.get_index(at)?.0)))
                    .collect();
                path.reverse();
                return Some(path);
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

/// Checks the routes of all `documents` for a cycle, and for names that match nothing.
pub(crate) fn check(documents: &[SharedDocument], layers: &[&Layer]) -> Vec<Diagnostic> {
    let has_routes = |document: &SharedDocument| {
        !document.routing.depends_on.is_empty() || !document.routing.zones.is_empty()
    };
    if layers.iter().all(|layer| layer.routes.is_none()) && !documents.iter().any(has_routes) {
        return Vec::new();
    }
    Graph::new(documents, layers)
        .map_or_else(|cycle| vec![cycle], |graph| graph.dead_routes(documents, layers))
}

impl Graph {
    /// A warning for each name in a route that matches nothing. `documents` may include some that
    /// are not in this graph.
    pub fn dead_routes(&self, documents: &[SharedDocument], layers: &[&Layer]) -> Vec<Diagnostic> {
        // A place may leave out a layer's documents and still have its routes to them, so those ids
        // count as known.
        let known: HashSet<_> = layers
            .iter()
            .flat_map(|layer| &layer.items.documents)
            .chain(documents)
            .map(|document| document.id.as_str())
            .collect();
        let ids: Vec<_> = self.nodes.iter().map(|node| node.document.id.as_str()).collect();
        let dead = |what: &str, name: &str, names: &[&str]| {
            let hint = nearest(name, names.iter().take(2000).copied()).map_or_else(
                || "correct the name, or remove the route".to_owned(),
                |meant| format!("did you mean `{meant}`?"),
            );
            Diagnostic::new(Code::DeadRoute, format!("no layer has the {what} `{name}`"))
                .with_hint(hint)
        };
        let mut found = Vec::new();
        for routes in layers.iter().filter_map(|layer| layer.routes.as_ref()) {
            let unknown =
                routes.entries.iter().filter(|route| !known.contains(route.doc.as_str())).take(100);
            found.extend(unknown.map(|route| {
                dead("document", &route.doc, &ids).at(routes.file.locate(route.span.clone()))
            }));
        }
        if let Some(routes) =
            layers.iter().filter(|layer| layer.id.is_repo()).find_map(|layer| layer.routes.as_ref())
        {
            found.extend(self.unmatched_suppressions.iter().take(100).map(|(link, span)| {
                Diagnostic::new(Code::DeadRoute, format!("there is no {link} to suppress"))
                    .at(routes.file.locate(span.clone()))
                    .with_hint(
                        "write the route exactly as the document or the lower layer declares it, or remove the entry",
                    )
            }));
        }
        let lacking = self
            .nodes
            .iter()
            .flat_map(|node| node.missing_dependencies.iter().map(move |id| (node, id)));
        found.extend(
            lacking
                .filter(|(_, id)| !known.contains(id.as_str()))
                .take(100)
                .map(|(node, id)| dead("document", id, &ids).in_file(&node.document.origin)),
        );
        // A shared layer may use a zone that each place is free to define or not, so only the repo
        // layer's undefined zones are reported.
        let zones: Vec<_> = self.zones.keys().map(String::as_str).collect();
        let is_ours = |edge: &&Edge| {
            edge.declared_in == DeclaredIn::Routes(LayerKind::Repo)
                || self.nodes[edge.target].document.origin.layer.id.is_repo()
        };
        let unzoned = self
            .edges
            .iter()
            .filter(|edge| {
                edge.link.source == Source::Zone && !self.zones.contains_key(&edge.link.value)
            })
            .filter(is_ours);
        found.extend(unzoned.map(|edge| {
            dead("zone", &edge.link.value, &zones).in_file(&self.nodes[edge.target].document.origin)
        }));
        found
    }
}
