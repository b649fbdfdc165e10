//! Makes the graph from the documents' front matter and the layers' `routes.yaml`.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
    sync::OnceLock,
};

use indexmap::IndexMap;
use rayon::prelude::*;

use super::{
    DEFAULT_PRIORITY, DeclaredIn, Edge, Graph, Link, Node, SharedDocument, Source, ZoneRule,
};
use crate::{
    base::{
        diagnostic::Diagnostic,
        text::{
            digest::{Digest, Hasher},
            glob::{self, Pattern},
        },
    },
    model::{Layer, Zone},
};

impl Graph {
    /// Builds the graph of `documents`, applying the routes of `layers`, lowest precedence first.
    pub fn new(documents: &[SharedDocument], layers: &[&Layer]) -> Result<Self, Diagnostic> {
        let mut nodes: Vec<_> = documents.par_iter().map(Node::new).collect();
        nodes.sort_by_cached_key(|node| (node.sort_key(), Reverse(node.document.version())));
        nodes.dedup_by(|a, b| a.document.id == b.document.id);
        let positions =
            nodes.iter().enumerate().map(|(at, node)| (node.document.id.clone(), at)).collect();
        let zones = layers.iter().flat_map(|layer| {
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
            by_source: Default::default(),
            rules: Vec::new(),
            tagged: BTreeMap::new(),
            unmatched_suppressions: Vec::new(),
        };
        let links = graph.declared(layers);
        graph.connect(links);
        graph.rules = rules(graph.zones.values().map(|(zone, _)| zone));
        graph.refuse_cycles()?;
        graph.snapshot = graph.fingerprint();
        Ok(graph)
    }

    /// Collects every declared link with its priority and origin, or `None` if it is suppressed.
    /// Within a layer, suppressions are applied before additions.
    fn declared(&mut self, layers: &[&Layer]) -> IndexMap<Link, Option<(i64, DeclaredIn)>> {
        let mut links = IndexMap::new();
        for Node { document, .. } in &self.nodes {
            let priority = document.routing.priority.unwrap_or(DEFAULT_PRIORITY);
            links.extend(
                Link::all(&document.id, &document.paths, &document.routing)
                    .map(|link| (link, Some((priority, DeclaredIn::FrontMatter)))),
            );
        }
        for routes in layers.iter().filter_map(|layer| layer.routes.as_ref()) {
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
                    // An entry with no routes applies to the whole document: it suppresses the
                    // document, or sets its priority.
                    node.is_suppressed = route.suppresses;
                    let own = links.iter().filter(|(link, state)| {
                        // Keep the dependencies, in case a higher layer routes the document again.
                        let stays = route.suppresses && link.source == Source::Doc;
                        state.is_some() && link.declaration().0 == route.doc && !stays
                    });
                    listed.extend(own.map(|(link, _)| link.clone()));
                } else if route.suppresses {
                    node.tags.retain(|tag| !route.tags.contains(tag));
                    let is_ours = routes.origin.layer.id.is_repo();
                    let unmatched =
                        listed.iter().filter(|&link| is_ours && !links.contains_key(link));
                    self.unmatched_suppressions
                        .extend(unmatched.map(|link| (link.clone(), route.span.clone())));
                } else {
                    node.is_suppressed = false;
                    node.tags.extend(route.tags.iter().map(|tag| tag.trim().to_owned()));
                }
                let state = (!route.suppresses)
                    .then_some((priority, DeclaredIn::Routes(routes.origin.layer.id.kind)));
                links.extend(listed.into_iter().map(|link| (link, state)));
            }
        }
        links
    }

    /// Turns the links that are not suppressed into edges, and indexes edges and tags for lookup.
    fn connect(&mut self, links: IndexMap<Link, Option<(i64, DeclaredIn)>>) {
        let is_exception = |link: &Link| link.source == Source::Path && link.value.starts_with('!');
        let positive = links.iter().filter(|(link, state)| {
            state.is_some() && link.source == Source::Path && !is_exception(link)
        });
        let with_globs: HashSet<_> =
            positive.filter_map(|(link, _)| self.positions.get(&link.target).copied()).collect();
        for (link, (priority, declared_in)) in
            links.into_iter().filter_map(|(link, state)| Some((link, state?)))
        {
            let Some(&target) = self.positions.get(&link.target) else {
                self.nodes[self.positions[&link.value]].missing_dependencies.push(link.target);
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
                self.by_source[link.source as usize].entry(key).or_default().push(self.edges.len());
            }
            self.edges.push(Edge { link, priority, declared_in, target, pattern: OnceLock::new() });
        }
        for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| !node.is_suppressed) {
            for tag in &node.tags {
                self.tagged.entry(tag.clone()).or_default().push(at);
            }
        }
    }

    /// A hash of everything that an answer can depend on.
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
                .chain(node.missing_dependencies.iter().map(|id| ("lacks", id)))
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
        for (zone, _) in self.zones.values() {
            hasher.field(&zone.name).field(zone.paths.join("\n"));
        }
        hasher.finish()
    }
}

/// One rule for each glob of `zones`, sorted narrowest first and then by lowest priority number.
fn rules<'a>(zones: impl Iterator<Item = &'a Zone>) -> Vec<ZoneRule> {
    let mut rules = Vec::new();
    for zone in zones {
        let (exceptions, mut globs): (Vec<_>, Vec<_>) =
            zone.paths.iter().map(String::as_str).partition(|glob| glob.starts_with('!'));
        if globs.is_empty() && !exceptions.is_empty() {
            globs.push("**");
        }
        rules.extend(globs.into_iter().map(|glob| {
            let rule = ZoneRule {
                zone: zone.name.clone(),
                glob: glob.to_owned(),
                pattern: Pattern::new(glob),
                exceptions: exceptions.iter().map(|glob| Pattern::new(&glob[1..])).collect(),
            };
            (Reverse(glob::specificity(glob)), zone.priority.unwrap_or(DEFAULT_PRIORITY), rule)
        }));
    }
    rules.sort_by_key(|&(specificity, priority, _)| (specificity, priority));
    rules.into_iter().map(|(.., rule)| rule).collect()
}
