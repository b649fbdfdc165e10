//! Brings a layer up to a later version of its template. A local edit is never lost.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{NONE, Record, detect::Project, format::Template};
use crate::{
    base::{diagnostic::Result, text::diff},
    select::route::Source,
    serve::proposals::{
        Learner,
        change::{Change, NewEdge, Text},
        not_found,
    },
};

/// The steps from one version of a template to the next.
struct Upgrade {
    from: String,
    to: Record,
    /// Each with what it is, and no change where a local edit stands against it.
    steps: Vec<(Value, Option<Change>)>,
}

fn step_of(kind: &str, id: &str, change: Option<Change>) -> (Value, Option<Change>) {
    (json!({ "type": kind, "doc_id": id, "kept_local": change.is_none() }), change)
}

/// Orders versions by their numbers. `2.0-rc1` comes before `2.0`, which is `2.0.0`.
fn rank(version: &str) -> (Vec<u64>, bool, Vec<u64>) {
    let numbers = |text: &str| {
        let parts = text.split(|c: char| !c.is_ascii_digit());
        let mut numbers: Vec<u64> = parts.filter_map(|part| part.parse().ok()).collect();
        while numbers.pop_if(|last| *last == 0).is_some() {}
        numbers
    };
    let (release, trial) = version.split_once('-').unwrap_or((version, ""));
    (numbers(release), trial.is_empty(), numbers(trial))
}

impl Learner<'_> {
    fn upgrade(&self, folders: &[PathBuf]) -> Result<Option<Upgrade>> {
        let Some(old) = self.record()?.filter(|record| record.template_id != NONE) else {
            return Ok(None);
        };
        let templates = Template::all(folders)?;
        let template = templates.get(&old.template_id).ok_or_else(|| {
            not_found("template", &old.template_id, "give its folder with `--template-dir`")
        })?;
        if rank(&template.version) <= rank(&old.template_version) {
            return Ok(Some(Upgrade {
                from: old.template_version.clone(),
                to: old,
                steps: Vec::new(),
            }));
        }
        let mut values = Project::at(self.place.root())?.values(template);
        values.extend(old.placeholders.clone());
        let new = Record::of(template, values);

        let mut steps: Vec<_> = new
            .documents
            .iter()
            .filter_map(|text| {
                self.step(old.documents.iter().find(|base| base.doc_id == text.doc_id), text)
            })
            .collect();
        for base in old
            .documents
            .iter()
            .filter(|base| !new.documents.iter().any(|text| text.doc_id == base.doc_id))
        {
            let Some(ours) = self.graph.node(&base.doc_id) else { continue };
            let change = (base.content.as_ref() == Some(&ours.document.body.text)).then(|| {
                Change::Deprecate { doc_id: base.doc_id.clone(), replaced_by_doc_id: None }
            });
            steps.push(step_of("removed_doc", &base.doc_id, change));
        }
        for rule in new.layer_rules.iter().filter(|rule| !old.layer_rules.contains(rule)) {
            let (name, glob) = (&rule.layer_name, &rule.path_pattern);
            let step =
                json!({ "type": "new_layer_rule", "layer_name": name, "path_pattern": glob });
            steps.push((step, Some(rule.change())));
        }
        let is_new =
            |edge: &&NewEdge| !old.edges.iter().any(|other| other.link().ok() == edge.link().ok());
        let is_there = |id: &String| {
            let adds = |(_, change): &(Value, _)| matches!(change, Some(Change::NewDoc(text)) if text.doc_id == *id);
            self.graph.node(id).is_some() || steps.iter().any(adds)
        };
        let mut edges: Vec<_> = new.edges.iter().filter(is_new).collect();
        edges.retain(|edge| {
            is_there(&edge.target_doc_id)
                && (edge.source_type != Source::Doc || is_there(&edge.source_value))
        });
        for edge in edges {
            let (value, target) = (&edge.source_value, &edge.target_doc_id);
            let step =
                json!({ "type": "new_edge", "source_value": value, "target_doc_id": target });
            steps.push((step, Some(Change::AddEdge(edge.clone()))));
        }
        Ok(Some(Upgrade { from: old.template_version, to: new, steps }))
    }

    /// A local edit is merged with the template's, and wins where the two clash. What was deleted stays so.
    fn step(&self, base: Option<&Text>, new: &Text) -> Option<(Value, Option<Change>)> {
        let (kind, change) = match (base, self.graph.node(&new.doc_id).map(|node| &node.document)) {
            (Some(base), _)
                if (&base.content, &base.title, &base.kind)
                    == (&new.content, &new.title, &new.kind) =>
            {
                return None;
            }
            (Some(base), Some(ours)) => {
                let content = diff::merged(
                    base.content.as_deref()?,
                    &ours.body.text,
                    new.content.as_deref()?,
                );
                let title = new.title.clone().filter(|_| ours.title == base.title);
                let kind = new.kind.clone().filter(|_| base.kind.as_ref() == Some(&ours.kind));
                (
                    "update_doc",
                    content.map(|content| {
                        Change::UpdateDoc(Text {
                            doc_id: new.doc_id.clone(),
                            title,
                            kind,
                            content: Some(content),
                            ..Text::default()
                        })
                    }),
                )
            }
            (Some(_), None) => ("update_doc", None),
            (None, _) => (
                "new_doc",
                (!self.documents.contains_key(new.doc_id.as_str()))
                    .then(|| Change::NewDoc(new.clone())),
            ),
        };
        Some(step_of(kind, &new.doc_id, change))
    }

    pub fn check_upgrade(&self, folders: &[PathBuf]) -> Result<Value> {
        let Some(Upgrade { from, to, steps }) = self.upgrade(folders)? else {
            return Ok(json!({
                "template_id": NONE,
                "has_changes": false,
                "changes": [],
                "message": "this layer was not started from a template",
            }));
        };
        let changes: Vec<_> = steps.into_iter().map(|(step, _)| step).collect();
        Ok(json!({
            "template_id": to.template_id,
            "from_version": from,
            "to_version": to.template_version,
            "has_changes": !changes.is_empty(),
            "changes": changes,
        }))
    }

    /// Proposes each step. The last proposal records the new version.
    pub fn apply_upgrade(&self, folders: &[PathBuf]) -> Result<Vec<String>> {
        let Some(Upgrade { to, steps, .. }) =
            self.upgrade(folders)?.filter(|upgrade| upgrade.from != upgrade.to.template_version)
        else {
            return Ok(Vec::new());
        };
        let changes = steps
            .into_iter()
            .filter_map(|(_, change)| change)
            .chain([Change::RecordTemplate { record: to }]);
        self.state.atomically(|| {
            let mut editor = self.editor();
            let (mut ids, mut declined) = (Vec::new(), Vec::<String>::new());
            for change in changes {
                // The routes of a new document that was rejected go with it.
                if declined.iter().any(|id| change.routes(id)) {
                    continue;
                }
                let new = if let Change::NewDoc(text) = &change {
                    Some(text.doc_id.clone())
                } else {
                    None
                };
                match editor.offer(change, &[], None)?.id() {
                    Some(id) => ids.push(id.clone()),
                    None => declined.extend(new),
                }
            }
            Ok(ids)
        })
    }
}
