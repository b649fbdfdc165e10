//! The graph of links between objects, as JSON, Graphviz DOT or Mermaid.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
};

use serde::Serialize;

use crate::model::{
    Knowledge,
    opencontext::{Authority, NonEmpty, Object, Tier},
};

#[derive(Debug, Serialize)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize)]
pub(crate) struct Node {
    pub id: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    layer: Option<Tier>,
    authority: Option<Authority>,
    owner: Option<NonEmpty>,
    title: Option<NonEmpty>,
    pub missing: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Edge {
    pub from: String,
    pub to: String,
    pub kind: &'static str,
}

impl Node {
    fn of(object: &Object) -> Self {
        Self {
            id: object.id.to_string(),
            kind: Some(object.kind.to_string()),
            layer: object.layer,
            authority: Some(object.authority()),
            owner: object.owner.clone(),
            title: object.title.clone(),
            missing: false,
        }
    }
}

impl Knowledge {
    pub(crate) fn graph(&self, with_owners: bool, with_sources: bool) -> Graph {
        let mut objects: Vec<_> = self.objects.iter().collect();
        objects.sort_by_key(|object| object.version());
        let mut nodes: BTreeMap<_, _> =
            objects.iter().map(|object| (object.id.to_string(), Node::of(object))).collect();
        let mut edges = BTreeSet::new();
        for object in objects {
            let id = object.id.to_string();
            // Each entry is the other node's id, the kind of edge, and the type of that node if it
            // is not an object.
            let mut others: Vec<_> = object
                .links()
                .map(|(kind, link)| (link.parts().0.to_owned(), kind, None))
                .collect();
            if with_owners && let Some(owner) = &object.owner {
                others.push((format!("owner:{}", &**owner), "owns", Some("owner")));
            }
            if with_sources {
                for source in &object.sources {
                    let other = format!("source:{}", &*source.uri);
                    others.push((other, "sourced_from", Some("source")));
                }
            }
            for (other, kind, node_type) in others {
                let node = || Node {
                    id: other.clone(),
                    kind: node_type.map(str::to_owned),
                    missing: node_type.is_none(),
                    ..Node::default()
                };
                nodes.entry(other.clone()).or_insert_with(node);
                let (from, to) =
                    if kind == "owns" { (other, id.clone()) } else { (id.clone(), other) };
                edges.insert(Edge { from, to, kind });
            }
        }
        Graph { nodes: nodes.into_values().collect(), edges: edges.into_iter().collect() }
    }
}

impl Graph {
    /// Keeps only the nodes within `depth` edges of a root, in either direction.
    pub fn narrow(&mut self, roots: &[String], depth: usize) {
        let mut neighbours = BTreeMap::<&str, Vec<&str>>::new();
        for Edge { from, to, .. } in &self.edges {
            neighbours.entry(from).or_default().push(to);
            neighbours.entry(to).or_default().push(from);
        }
        let mut kept: BTreeSet<_> = roots.iter().cloned().collect();
        let mut frontier: Vec<_> = roots.iter().map(String::as_str).collect();
        for _ in 0..depth.min(self.nodes.len()) {
            frontier = frontier
                .iter()
                .filter_map(|id| neighbours.get(id))
                .flatten()
                .copied()
                .filter(|&id| kept.insert(id.to_owned()))
                .collect();
        }
        self.nodes.retain(|node| kept.contains(&node.id));
        self.edges.retain(|edge| kept.contains(&edge.from) && kept.contains(&edge.to));
    }

    pub fn to_dot(&self) -> String {
        let quoted = |id: &str| {
            format!(
                "\"{}\"",
                id.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ")
            )
        };
        let mut text = "digraph opencontext {\n  rankdir=LR;\n  node [shape=box];\n".to_owned();
        for node in &self.nodes {
            let _ = writeln!(
                text,
                "  {}{};",
                quoted(&node.id),
                if node.missing { " [style=dashed]" } else { "" }
            );
        }
        for Edge { from, to, kind } in &self.edges {
            let _ = writeln!(text, "  {} -> {} [label=\"{kind}\"];", quoted(from), quoted(to));
        }
        text + "}\n"
    }

    pub fn to_mermaid(&self) -> String {
        let escape = |c: char| {
            if c.is_alphanumeric() || " .:/_-".contains(c) {
                c.to_string()
            } else {
                format!("#{};", u32::from(c))
            }
        };
        let number = |id: &str| self.nodes.partition_point(|node| node.id.as_str() < id);
        let mut text = "flowchart LR\n".to_owned();
        for (number, node) in self.nodes.iter().enumerate() {
            let label: String = node.id.chars().map(escape).collect();
            let _ = writeln!(
                text,
                "  n{number}[\"{label}{}\"]",
                if node.missing { " (missing)" } else { "" }
            );
        }
        for Edge { from, to, kind } in &self.edges {
            let _ = writeln!(text, "  n{} -->|{kind}| n{}", number(from), number(to));
        }
        text
    }
}
