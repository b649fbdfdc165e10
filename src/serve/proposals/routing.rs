//! Edits of routes. A route goes into its document's front matter if that file is in the repo layer
//! and the route means the same there. Otherwise it goes into the repo layer's `routes.yaml`.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use serde::Serialize;
use serde_json::Value;

use super::{
    Workspace,
    change::{Change, NewEdge},
    editor::{Editor, SourceFile, to_value},
    not_found, refused,
};
use crate::{
    base::{
        diagnostic::Result,
        text::{glob, name, yaml::Edit},
    },
    layers::load::routes::FILES,
    model::Routes,
    select::route::{Link, Source, chain, cycle_error},
};

/// Route edits that wait for [`Editor::flush`], so that thousands of new edges cost one edit of
/// each file.
#[derive(Debug, Default)]
pub(super) struct Routing<'a> {
    /// The values to append to each list in front matter, such as a document's `paths`.
    lists: IndexMap<(SourceFile, Source), Vec<String>>,
    /// The entries to append to `routes.yaml`, by document, priority and `suppress`.
    entries: IndexMap<(String, Option<i64>, bool), RouteLists>,
    /// For each document, the targets of its new `depends_on` edges.
    dependencies: HashMap<String, Vec<String>>,
    /// The only documents that can come to lie on a cycle, if the changes are known beforehand.
    on_cycles: Option<HashSet<String>>,
    /// The documents for which some layer has a `suppress` entry.
    overruled: HashSet<&'a str>,
}

/// The lists of one entry of `routes.yaml`, by key, such as `paths` and `zones`.
type RouteLists = IndexMap<&'static str, Vec<String>>;

/// A new entry of `routes.yaml`.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct RouteEntry {
    doc: String,
    #[serde(flatten)]
    lists: RouteLists,
    priority: Option<i64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    suppress: bool,
}

impl<'a> Routing<'a> {
    pub fn of(workspace: &Workspace<'a>) -> Self {
        let routes = workspace.loaded.layers.iter().filter_map(|layer| layer.routes.as_ref());
        let suppressing =
            routes.flat_map(|routes| &routes.entries).filter(|route| route.suppresses);
        Self { overruled: suppressing.map(|route| route.doc.as_str()).collect(), ..Self::default() }
    }

    fn queue_entry(&mut self, link: &Link, priority: Option<i64>, suppresses: bool) {
        let (doc, value) = link.declaration();
        let lists = self.entries.entry((doc.to_owned(), priority, suppresses)).or_default();
        lists.entry(link.source.key()).or_default().push(value.to_owned());
    }
}

/// The elements of a list, which may also be written as one text, as in `paths: a/**, b/**`.
pub(super) fn listed(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => glob::split(text).collect(),
        _ => value
            .as_array()
            .into_iter()
            .flatten()
            .map(|element| element.as_str().unwrap_or_default().trim())
            .collect(),
    }
}

impl<'a> Editor<'a> {
    pub(super) fn routes(&self) -> impl Iterator<Item = &'a Routes> + use<'a> {
        self.workspace.loaded.layers.iter().filter_map(|layer| layer.routes.as_ref())
    }

    /// The repo layer's `routes.yaml`, under the name that it has, or the default if there is none.
    pub(super) fn routes_file(&self) -> SourceFile {
        let own = self.routes().find(|routes| routes.origin.layer.id.is_repo());
        SourceFile::own(own.map_or(FILES[0], |routes| &routes.origin.path))
    }

    /// Writes the waiting route edits into the working copies.
    pub(super) fn flush(&mut self) -> Result<()> {
        for ((file, source), values) in std::mem::take(&mut self.routing.lists) {
            self.append_values(&file, &[source.key()], &values)?;
        }
        let entries = self.routing.entries.drain(..).map(|((doc, priority, suppress), lists)| {
            to_value(&RouteEntry { doc, lists, priority, suppress })
        });
        let entries: Vec<_> = entries.collect();
        if entries.is_empty() {
            Ok(())
        } else {
            self.edit(&self.routes_file(), &["routes"], &Edit::Push(entries))
        }
    }

    /// Looks for cycles once, with all edges of `changes` added, so that adding each edge needs no
    /// search of its own.
    pub(super) fn precompute_cycles(&mut self, changes: &[Change]) {
        let new = changes.iter().filter_map(|change| match change {
            Change::AddEdge(edge) => edge.link().ok(),
            _ => None,
        });
        let new: Vec<_> = new.collect();
        let links = self.workspace.links.values().chain(&new);
        let dependencies = links.filter(|link| link.source == Source::Doc);
        let graph: DiGraphMap<&str, ()> =
            dependencies.map(|link| (link.value.as_str(), link.target.as_str())).collect();
        let cycles = kosaraju_scc(&graph).into_iter();
        let cycles =
            cycles.filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
        self.routing.on_cycles = Some(cycles.flatten().map(str::to_owned).collect());
    }

    pub(super) fn link(&self, id: &str) -> Result<&'a Link> {
        let link = self.workspace.links.get(id).filter(|link| !self.removed.contains(link));
        link.ok_or_else(|| {
            not_found(
                "route",
                id,
                "take its `edge_id` from a `resolution_path`, or from `agent-ctx route --explain`",
            )
        })
    }

    /// The value at `path` in the fields of `file`, or null. Keys match in any letter case.
    pub(super) fn value_at(&mut self, file: &SourceFile, path: &[&str]) -> Result<Value> {
        let step = |value: Value, step: &&str| match value {
            Value::Object(map) => map
                .into_iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(step))
                .map(|(_, value)| value),
            Value::Array(values) => values.into_iter().nth(step.parse().ok()?),
            _ => None,
        };
        Ok(path.iter().try_fold(self.fields(file)?, step).unwrap_or_default())
    }

    pub(super) fn append_values(
        &mut self,
        file: &SourceFile,
        path: &[&str],
        values: &[String],
    ) -> Result<()> {
        let values = values.iter().map(String::as_str);
        let edit = match self.value_at(file, path)? {
            old @ Value::String(_) => Edit::Set(listed(&old).into_iter().chain(values).collect()),
            _ => Edit::Push(values.map(Value::from).collect()),
        };
        self.edit(file, path, &edit)
    }

    /// Removes `value` from the list at `path`, and the list too if it is then empty. Returns how
    /// many values are left, or `None` if `value` was not in the list.
    pub(super) fn remove_value(
        &mut self,
        file: &SourceFile,
        path: &[&str],
        value: &str,
    ) -> Result<Option<usize>> {
        let old = self.value_at(file, path)?;
        let mut values = listed(&old);
        let Some(at) = values.iter().position(|other| {
            *other == value || other.strip_prefix(value).is_some_and(|rest| rest.starts_with('@'))
        }) else {
            return Ok(None);
        };
        values.remove(at);
        match old {
            _ if values.is_empty() => self.edit(file, path, &Edit::Remove)?,
            Value::String(_) => self.edit(file, path, &Edit::Set(values.clone().into()))?,
            _ => self.edit(file, &[path, &[&at.to_string()]].concat(), &Edit::Remove)?,
        }
        Ok(Some(values.len()))
    }

    /// Adds an edge. One that exists already is left as it is, whatever its priority.
    pub(super) fn add_link(&mut self, link: &Link, priority: Option<i64>) -> Result<()> {
        self.document_info(&link.target)?;
        let (doc, value) = link.declaration();
        let info = self.document_info(doc)?;
        if self.added.contains(link) || self.link(&link.id()).is_ok() {
            return Ok(());
        } else if link.source == Source::Doc {
            self.refuse_cycle(link)?;
            self.routing
                .dependencies
                .entry(link.value.clone())
                .or_default()
                .push(link.target.clone());
        }
        let is_overruled = self.routing.overruled.contains(doc);
        let priority = priority.filter(|&priority| priority != info.priority);
        let is_ours = !info.file.is_upstream && name::stem(&info.file.path, &["md"]).is_some();
        let changes_delivery = info.is_standing && link.source == Source::Path;
        if is_ours && priority.is_none() && !is_overruled && !changes_delivery {
            self.routing.lists.entry((info.file, link.source)).or_default().push(value.to_owned());
        } else {
            self.routing.queue_entry(link, priority, false);
        }
        self.removed.remove(link);
        self.added.insert(link.clone());
        Ok(())
    }

    fn refuse_cycle(&self, link: &Link) -> Result<()> {
        if self.routing.on_cycles.as_ref().is_some_and(|on_cycles| !on_cycles.contains(&link.value))
        {
            return Ok(());
        }
        let next = |id: &str| {
            let old = self
                .workspace
                .graph
                .edges_from(Source::Doc, id)
                .map(|edge| &edge.link)
                .filter(|old| !self.removed.contains(old));
            let new = self
                .routing
                .dependencies
                .get(id)
                .into_iter()
                .flatten()
                .chain((id == link.value).then_some(&link.target));
            old.map(|old| &old.target).chain(new).map(String::as_str).collect()
        };
        chain(&link.value, &link.value, next)
            .map_or(Ok(()), |cycle| Err(cycle_error(&cycle).into()))
    }

    /// Removes an edge from the repo layer's files. If another layer declares it, this adds a
    /// `suppress` entry to the repo layer's `routes.yaml` instead.
    pub(super) fn remove_link(&mut self, link: &Link) -> Result<()> {
        let ((doc, value), key) = (link.declaration(), link.source.key());
        let info = self.document_info(doc)?;
        self.flush()?;
        let document = self.workspace.graph.node(doc).map(|node| &node.document);
        let mut is_declared = document.is_some_and(|document| {
            Link::all(doc, &document.paths, &document.routing).any(|other| other == *link)
        });
        if is_declared
            && !info.file.is_upstream
            && let Some(left) = self.remove_value(&info.file, &[key], value)?
        {
            is_declared = false;
            // Without `paths`, a document at the root of a layer would always be in the prompt.
            let would_stand = document.is_some_and(|document| {
                !document.declares_delivery && !document.name.contains('/')
            });
            if left == 0 && link.source == Source::Path && would_stand {
                self.edit(&info.file, &["delivery"], &Edit::Set("on-demand".into()))?;
            }
        }

        let file = self.routes_file();
        let entries = self.value_at(&file, &["routes"])?;
        for (at, entry) in entries
            .as_array()
            .map_or(&[][..], Vec::as_slice)
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, entry)| entry["doc"] == doc && entry["suppress"] != true)
        {
            let is_only_route = listed(&entry[key]) == [value]
                && entry.as_object().is_some_and(|entry| {
                    entry.keys().all(|other| ["doc", "priority", key].contains(&other.as_str()))
                });
            if is_only_route {
                self.edit(&file, &["routes", &at.to_string()], &Edit::Remove)?;
            } else {
                self.remove_value(&file, &["routes", &at.to_string(), key], value)?;
            }
        }
        let mut upstream = self
            .routes()
            .filter(|routes| !routes.origin.layer.id.is_repo())
            .flat_map(|routes| &routes.entries);
        if is_declared
            || upstream.any(|route| {
                !route.suppresses
                    && Link::all(&route.doc, &route.paths, &route.routing)
                        .any(|other| other == *link)
            })
        {
            self.routing.queue_entry(link, None, true);
        }
        self.added.remove(link);
        self.removed.insert(link.clone());
        Ok(())
    }

    pub(super) fn move_link(
        &mut self,
        id: &str,
        value: Option<&str>,
        target: Option<&str>,
    ) -> Result<()> {
        let old = self.link(id)?;
        let priority = self
            .workspace
            .graph
            .edges
            .iter()
            .find(|edge| edge.link == *old)
            .map(|edge| edge.priority);
        let (source_value, target_doc_id) =
            (value.unwrap_or(&old.value).to_owned(), target.unwrap_or(&old.target).to_owned());
        let new = NewEdge {
            source_type: old.source,
            source_value,
            edge_type: None,
            target_doc_id,
            priority,
        }
        .link()?;
        if new == *old || self.link(&new.id()).is_ok() {
            return Err(refused(
                format!("the route {new} exists"),
                "give another `source_value` or `target_doc_id`, or remove the route",
            ));
        }
        // Add the new edge before removing the old one. A list that held only the old value would
        // otherwise be deleted, with its comments.
        self.removed.insert(old.clone());
        self.add_link(&new, priority)?;
        self.remove_link(old)
    }
}
