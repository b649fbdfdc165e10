//! Edits of routes and zones. A route goes into its document's front matter where that is ours
//! and says the same, and else into the repo layer's `routes.yaml`.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use serde_json::{Value, json};

use super::{
    Learner,
    change::{Change, NewEdge, check_glob},
    editor::{Editor, File},
    invalid, not_found, refused,
};
use crate::{
    base::{
        diagnostic::Result,
        text::{glob, name, yaml::Edit},
    },
    layers::load::routes::FILES,
    model::Routes,
    select::route::{DEFAULT_PRIORITY, Link, Source, chain, cycle_error},
};

/// What an editor keeps so that thousands of new edges cost one edit of each file.
#[derive(Debug, Default)]
pub(super) struct Routing<'a> {
    /// What each list of a front matter has yet to get.
    lists: IndexMap<(File, Source), Vec<String>>,
    /// The entries that `routes.yaml` has yet to get: by document, priority and `suppress`.
    entries: IndexMap<(String, Option<i64>, bool), Value>,
    /// The targets of the new edges from each document.
    needs: HashMap<String, Vec<String>>,
    /// The only documents that can come to lie on a cycle, if the changes are known beforehand.
    knotted: Option<HashSet<String>>,
    /// The documents of which some layer suppresses something.
    overruled: HashSet<&'a str>,
}

impl<'a> Routing<'a> {
    pub fn of(learner: &Learner<'a>) -> Self {
        let routes = learner.loaded.layers.iter().filter_map(|layer| layer.routes.as_ref());
        let suppressing =
            routes.flat_map(|routes| &routes.entries).filter(|route| route.suppresses);
        Self { overruled: suppressing.map(|route| route.doc.as_str()).collect(), ..Self::default() }
    }

    fn enter(&mut self, link: &Link, priority: Option<i64>, suppresses: bool) {
        let (doc, value) = link.declaration();
        let entry = self.entries.entry((doc.to_owned(), priority, suppresses));
        match &mut entry.or_insert_with(|| json!({ "doc": doc }))[link.source.key()] {
            Value::Array(values) => values.push(value.into()),
            absent => *absent = json!([value]),
        }
    }
}

/// The values of a list that may also be written as one text.
fn listed(value: &Value) -> Vec<&str> {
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
    fn routes(&self) -> impl Iterator<Item = &'a Routes> + use<'a> {
        self.learner.loaded.layers.iter().filter_map(|layer| layer.routes.as_ref())
    }

    fn routes_file(&self) -> File {
        let own = self.routes().find(|routes| routes.origin.layer.id.is_repo());
        File::own(own.map_or(FILES[0], |routes| &routes.origin.path))
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        for ((file, source), values) in std::mem::take(&mut self.routing.lists) {
            self.push(&file, &[source.key()], &values)?;
        }
        let entries =
            self.routing.entries.drain(..).map(|((_, priority, suppresses), mut entry)| {
                if let Some(priority) = priority {
                    entry["priority"] = priority.into();
                } else if suppresses {
                    entry["suppress"] = true.into();
                }
                entry
            });
        let entries: Vec<_> = entries.collect();
        if entries.is_empty() {
            Ok(())
        } else {
            self.edit(&self.routes_file(), &["routes"], &Edit::Push(entries))
        }
    }

    /// Looks for cycles once, so that the edges of `changes` need no search of their own.
    pub(super) fn foresee(&mut self, changes: &[Change]) {
        let new = changes.iter().filter_map(|change| match change {
            Change::AddEdge(edge) => edge.link().ok(),
            _ => None,
        });
        let new: Vec<_> = new.collect();
        let links = self.learner.links.values().chain(&new);
        let needs = links.filter(|link| link.source == Source::Doc);
        let graph: DiGraphMap<&str, ()> =
            needs.map(|link| (link.value.as_str(), link.target.as_str())).collect();
        let knots = kosaraju_scc(&graph).into_iter();
        let knots =
            knots.filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
        self.routing.knotted = Some(knots.flatten().map(str::to_owned).collect());
    }

    pub(super) fn link(&self, id: &str) -> Result<&'a Link> {
        let link = self.learner.links.get(id).filter(|link| !self.removed.contains(link));
        link.ok_or_else(|| {
            not_found(
                "route",
                id,
                "take its `edge_id` from a `resolution_path`, or from `agent-ctx route --explain`",
            )
        })
    }

    fn value_at(&mut self, file: &File, path: &[&str]) -> Result<Value> {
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

    fn push(&mut self, file: &File, path: &[&str], values: &[String]) -> Result<()> {
        let values = values.iter().map(String::as_str);
        let edit = match self.value_at(file, path)? {
            old @ Value::String(_) => Edit::Set(listed(&old).into_iter().chain(values).collect()),
            _ => Edit::Push(values.map(Value::from).collect()),
        };
        self.edit(file, path, &edit)
    }

    /// Takes `value` from a list, and the list too if that empties it. Returns how many are left,
    /// or `None` if it was not there.
    fn pull(&mut self, file: &File, path: &[&str], value: &str) -> Result<Option<usize>> {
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

    /// An edge that exists is left as it is.
    pub(super) fn add_link(&mut self, link: &Link, priority: Option<i64>) -> Result<()> {
        self.page(&link.target)?;
        let (doc, value) = link.declaration();
        let page = self.page(doc)?;
        if self.added.contains(link) || self.link(&link.id()).is_ok() {
            return Ok(());
        } else if link.source == Source::Doc {
            self.refuse_cycle(link)?;
            self.routing.needs.entry(link.value.clone()).or_default().push(link.target.clone());
        }
        let is_overruled = self.routing.overruled.contains(doc);
        let priority = priority.filter(|&priority| priority != page.priority);
        let is_ours = !page.file.is_upstream && name::stem(&page.file.path, &["md"]).is_some();
        let changes_delivery = page.is_standing && link.source == Source::Path;
        if is_ours && priority.is_none() && !is_overruled && !changes_delivery {
            self.routing.lists.entry((page.file, link.source)).or_default().push(value.to_owned());
        } else {
            self.routing.enter(link, priority, false);
        }
        self.removed.remove(link);
        self.added.insert(link.clone());
        Ok(())
    }

    fn refuse_cycle(&self, link: &Link) -> Result<()> {
        if self.routing.knotted.as_ref().is_some_and(|knotted| !knotted.contains(&link.value)) {
            return Ok(());
        }
        let next = |id: &str| {
            let old = self
                .learner
                .graph
                .edges_from(Source::Doc, id)
                .map(|edge| &edge.link)
                .filter(|old| !self.removed.contains(old));
            let new = self
                .routing
                .needs
                .get(id)
                .into_iter()
                .flatten()
                .chain((id == link.value).then_some(&link.target));
            old.map(|old| &old.target).chain(new).map(String::as_str).collect()
        };
        chain(&link.value, &link.value, next)
            .map_or(Ok(()), |cycle| Err(cycle_error(&cycle).into()))
    }

    /// What a file that is not ours declares is suppressed instead.
    pub(super) fn remove_link(&mut self, link: &Link) -> Result<()> {
        let ((doc, value), key) = (link.declaration(), link.source.key());
        let page = self.page(doc)?;
        self.flush()?;
        let document = self.learner.graph.node(doc).map(|node| &node.document);
        let mut is_declared = document.is_some_and(|document| {
            Link::all(doc, &document.paths, &document.routing).any(|other| other == *link)
        });
        if is_declared
            && !page.file.is_upstream
            && let Some(left) = self.pull(&page.file, &[key], value)?
        {
            is_declared = false;
            // With no `paths`, a document at the root of a layer would stand in the prompt.
            let would_stand = document.is_some_and(|document| {
                !document.declares_delivery && !document.name.contains('/')
            });
            if left == 0 && link.source == Source::Path && would_stand {
                self.edit(&page.file, &["delivery"], &Edit::Set("on-demand".into()))?;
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
            let is_all_it_says = listed(&entry[key]) == [value]
                && entry.as_object().is_some_and(|entry| {
                    entry.keys().all(|other| ["doc", "priority", key].contains(&other.as_str()))
                });
            if is_all_it_says {
                self.edit(&file, &["routes", &at.to_string()], &Edit::Remove)?;
            } else {
                self.pull(&file, &["routes", &at.to_string(), key], value)?;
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
            self.routing.enter(link, None, true);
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
            .learner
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
        // The new one comes first, so that a list with no other value stays, with its comments.
        self.removed.insert(old.clone());
        self.add_link(&new, priority)?;
        self.remove_link(old)
    }

    /// Takes `old` from a zone and adds `new`. With neither, it takes every glob.
    pub(super) fn edit_zone(
        &mut self,
        zone: &str,
        old: Option<&str>,
        new: Option<&String>,
        priority: Option<i64>,
    ) -> Result<()> {
        new.map(|new| check_glob(new)).transpose()?;
        if zone.trim().is_empty() {
            return Err(invalid("`layer_name` is empty", "name the zone"));
        }
        let file = self.routes_file();
        // An edit finds a key in any letter case, and the names of zones are exact.
        let zones = self.value_at(&file, &["zones"])?;
        let mut names = zones.as_object().into_iter().flat_map(|zones| zones.keys());
        if let Some(other) = names.find(|other| *other != zone && other.eq_ignore_ascii_case(zone))
        {
            return Err(refused(
                format!("the zones `{zone}` and `{other}` differ only in letter case"),
                "write the name as `routes.yaml` has it, or choose another",
            ));
        }
        let upstream = self
            .routes()
            .filter(|routes| !routes.origin.layer.id.is_repo())
            .flat_map(|routes| &routes.zones)
            .filter(|other| other.name == zone)
            .last();
        let mut written = self.value_at(&file, &["zones", zone])?;
        if written.is_null() && (upstream.is_some() || priority.is_some()) {
            // A zone is replaced whole, so ours starts as a copy of the one that it replaces.
            let paths = upstream.map_or(&[][..], |zone| &zone.paths);
            written = match priority.or(upstream.and_then(|zone| zone.priority)) {
                None | Some(DEFAULT_PRIORITY) => json!(paths),
                Some(priority) => json!({ "priority": priority, "paths": paths }),
            };
            self.edit(&file, &["zones", zone], &Edit::Set(written.clone()))?;
        } else if let Some(priority) = priority.filter(|&priority| {
            priority != written["priority"].as_i64().unwrap_or(DEFAULT_PRIORITY)
        }) {
            if written.is_object() {
                self.edit(&file, &["zones", zone, "priority"], &Edit::Set(priority.into()))?;
            } else {
                written = json!({ "priority": priority, "paths": listed(&written) });
                self.edit(&file, &["zones", zone], &Edit::Set(written.clone()))?;
            }
        }
        let path = &["zones", zone, "paths"][..if written.is_object() { 3 } else { 2 }];
        let globs = self.value_at(&file, path)?;
        if let Some(new) = new.filter(|new| !listed(&globs).contains(&new.as_str())) {
            self.push(&file, path, std::slice::from_ref(new))?;
        }
        let left = match old {
            Some(old) if new.is_some_and(|new| new == old) => return Ok(()),
            Some(old) => self.pull(&file, path, old)?,
            None if new.is_none() => Some(0).filter(|_| !listed(&globs).is_empty()),
            None => return Ok(()),
        };
        match left.ok_or_else(|| {
            not_found("such glob in the zone", zone, "see `zones` in `routes.yaml`")
        })? {
            0 if upstream.is_some() => self.edit(&file, path, &Edit::Set(json!([]))),
            0 => self.edit(&file, &path[..2], &Edit::Remove),
            _ => Ok(()),
        }
    }
}
