//! Edits of routes and zones. A route goes into its document's front matter where that is ours
//! and says the same, and else into the repo layer's `routes.yaml`.

use serde_json::{Value, json};

use super::{
    change::{NewEdge, check_glob},
    editor::{Editor, File},
    invalid, not_found, refused,
};
use crate::{
    diagnostic::Result,
    load::routes::FILES,
    model::{LayerKind, Routes},
    route::{DEFAULT_PRIORITY, Link, Source, chain, cycle_error},
    text::{glob, name, yaml::Edit},
};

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
        self.learner.survey.layers.iter().filter_map(|layer| layer.routes.as_ref())
    }

    fn routes_file(&self) -> File {
        let own = self.routes().find(|routes| routes.origin.layer.kind == LayerKind::Repo);
        File::own(own.map_or(FILES[0], |routes| &routes.origin.path))
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let entries = std::mem::take(&mut self.entries);
        if entries.is_empty() {
            Ok(())
        } else {
            self.edit(&self.routes_file(), &["routes"], &Edit::Push(entries))
        }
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

    fn push(&mut self, file: &File, path: &[&str], value: &str) -> Result<()> {
        let edit = match self.value_at(file, path)? {
            old @ Value::String(_) => Edit::Set([listed(&old), vec![value]].concat().into()),
            _ => Edit::Push(vec![value.into()]),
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
            self.needs.entry(link.value.clone()).or_default().push(link.target.clone());
        }
        let is_overruled = self
            .routes()
            .flat_map(|routes| &routes.entries)
            .any(|route| route.suppresses && route.doc == doc);
        let priority = priority.filter(|&priority| priority != page.priority);
        let is_ours = !page.file.is_upstream && name::stem(&page.file.path, &["md"]).is_some();
        let changes_delivery = page.is_standing && link.source == Source::Path;
        if is_ours && priority.is_none() && !is_overruled && !changes_delivery {
            self.push(&page.file, &[link.source.key()], value)?;
        } else {
            let mut entry = json!({ "doc": doc, link.source.key(): [value] });
            entry.as_object_mut().into_iter().for_each(|entry| {
                entry.extend(priority.map(|priority| ("priority".to_owned(), priority.into())));
            });
            self.entries.push(entry);
        }
        self.removed.remove(link);
        self.added.insert(link.clone());
        Ok(())
    }

    fn refuse_cycle(&self, link: &Link) -> Result<()> {
        let next = |id: &str| {
            let old = self
                .learner
                .graph
                .edges_from(Source::Doc, id)
                .map(|edge| &edge.link)
                .filter(|old| !self.removed.contains(old));
            let new = self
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

        self.flush()?;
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
            .filter(|routes| routes.origin.layer.kind != LayerKind::Repo)
            .flat_map(|routes| &routes.entries);
        if is_declared
            || upstream.any(|route| {
                !route.suppresses
                    && Link::all(&route.doc, &route.paths, &route.routing)
                        .any(|other| other == *link)
            })
        {
            self.entries.push(json!({ "doc": doc, key: [value], "suppress": true }));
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
        self.remove_link(old)?;
        self.add_link(&new, priority)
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
        let upstream = self
            .routes()
            .filter(|routes| routes.origin.layer.kind != LayerKind::Repo)
            .flat_map(|routes| &routes.zones)
            .filter(|other| other.name == zone)
            .last();
        let mut written = self.value_at(&file, &["zones", zone])?;
        // A zone is replaced whole, so ours starts as a copy of the one that it replaces.
        let priority = priority
            .or(upstream.and_then(|zone| zone.priority))
            .filter(|&priority| priority != DEFAULT_PRIORITY);
        if written.is_null() && (upstream.is_some() || priority.is_some()) {
            let paths = upstream.map_or(&[][..], |zone| &zone.paths);
            written = priority.map_or_else(
                || json!(paths),
                |priority| json!({ "priority": priority, "paths": paths }),
            );
            self.edit(&file, &["zones", zone], &Edit::Set(written.clone()))?;
        }
        let path = &["zones", zone, "paths"][..if written.is_object() { 3 } else { 2 }];
        let globs = self.value_at(&file, path)?;
        if let Some(new) = new.filter(|new| !listed(&globs).contains(&new.as_str())) {
            self.push(&file, path, new)?;
        }
        let left = match old {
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
