//! Brings a layer up to a later version of its template. A local edit is never lost.

use std::path::PathBuf;

use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{NONE, TemplateLock, detect::Detector, format::Template};
use crate::{
    base::{diagnostic::Result, text::diff},
    select::route::Source,
    serve::proposals::{
        Workspace,
        change::{Change, DocumentText, NewEdge},
        not_found,
    },
};

/// The steps from one version of a template to the next.
struct Upgrade {
    from: String,
    to: TemplateLock,
    steps: Vec<Step>,
}

struct Step {
    summary: StepSummary,
    /// `None` if the step conflicts with a local edit, which then stays.
    change: Option<Change>,
}

/// A step as `check_upgrade` lists it.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum StepSummary {
    NewDoc(DocumentStep),
    UpdateDoc(DocumentStep),
    RemovedDoc(DocumentStep),
    NewLayerRule { layer_name: String, path_pattern: String },
    NewEdge { source_value: String, target_doc_id: String },
}

#[derive(Debug, Serialize)]
struct DocumentStep {
    doc_id: String,
    kept_local: bool,
}

/// The reply of `check_upgrade`. A layer without a template has a `message`, and no versions.
#[skip_serializing_none]
#[derive(Debug, Serialize)]
pub(crate) struct UpgradeCheck {
    template_id: String,
    from_version: Option<String>,
    to_version: Option<String>,
    has_changes: bool,
    changes: Vec<StepSummary>,
    message: Option<&'static str>,
}

impl Step {
    fn of_document(
        kind: fn(DocumentStep) -> StepSummary,
        id: &str,
        change: Option<Change>,
    ) -> Self {
        let summary = kind(DocumentStep { doc_id: id.to_owned(), kept_local: change.is_none() });
        Self { summary, change }
    }
}

/// Orders versions by their numbers. `2.0-rc1` comes before `2.0`, which is `2.0.0`.
fn rank(version: &str) -> (Vec<u64>, bool, Vec<u64>) {
    let numbers = |text: &str| {
        let parts = text.split(|c: char| !c.is_ascii_digit());
        let mut numbers: Vec<u64> = parts.filter_map(|part| part.parse().ok()).collect();
        while numbers.pop_if(|last| *last == 0).is_some() {}
        numbers
    };
    let (release, prerelease) = version.split_once('-').unwrap_or((version, ""));
    (numbers(release), prerelease.is_empty(), numbers(prerelease))
}

impl Workspace<'_> {
    /// Plans the upgrade to the version in `folders`. `None` if the layer has no template.
    fn upgrade(&self, folders: &[PathBuf]) -> Result<Option<Upgrade>> {
        let Some(old) = self.template_lock()?.filter(|record| record.template_id != NONE) else {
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
        let mut values = Detector::at(self.place.root())?.values(template);
        values.extend(old.placeholders.clone());
        let new = TemplateLock::of(template, values);

        let mut steps: Vec<_> = new
            .documents
            .iter()
            .filter_map(|text| {
                self.document_step(
                    old.documents.iter().find(|base| base.doc_id == text.doc_id),
                    text,
                )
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
            steps.push(Step::of_document(StepSummary::RemovedDoc, &base.doc_id, change));
        }
        for rule in new.layer_rules.iter().filter(|rule| !old.layer_rules.contains(rule)) {
            let summary = StepSummary::NewLayerRule {
                layer_name: rule.layer_name.clone(),
                path_pattern: rule.path_pattern.clone(),
            };
            steps.push(Step { summary, change: Some(rule.change()) });
        }
        let is_new =
            |edge: &&NewEdge| !old.edges.iter().any(|other| other.link().ok() == edge.link().ok());
        let is_there = |id: &String| {
            let adds = |step: &Step| match &step.change {
                Some(Change::NewDoc(text)) => text.doc_id == *id,
                _ => false,
            };
            self.graph.node(id).is_some() || steps.iter().any(adds)
        };
        let mut edges: Vec<_> = new.edges.iter().filter(is_new).collect();
        edges.retain(|edge| {
            is_there(&edge.target_doc_id)
                && (edge.source_type != Source::Doc || is_there(&edge.source_value))
        });
        for edge in edges {
            let summary = StepSummary::NewEdge {
                source_value: edge.source_value.clone(),
                target_doc_id: edge.target_doc_id.clone(),
            };
            steps.push(Step { summary, change: Some(Change::AddEdge(edge.clone())) });
        }
        Ok(Some(Upgrade { from: old.template_version, to: new, steps }))
    }

    /// The step from the template's old document `base` to its `new` one, or `None` if they are
    /// equal. Local edits are merged in, and win a conflict. A document that was deleted locally
    /// stays deleted.
    fn document_step(&self, base: Option<&DocumentText>, new: &DocumentText) -> Option<Step> {
        let id = &new.doc_id;
        let Some(base) = base else {
            let is_free = !self.documents.contains_key(id.as_str());
            let change = is_free.then(|| Change::NewDoc(new.clone()));
            return Some(Step::of_document(StepSummary::NewDoc, id, change));
        };
        if (&base.content, &base.title, &base.kind) == (&new.content, &new.title, &new.kind) {
            return None;
        }
        let Some(ours) = self.graph.node(id).map(|node| &node.document) else {
            return Some(Step::of_document(StepSummary::UpdateDoc, id, None));
        };
        let merged =
            diff::merged(base.content.as_deref()?, &ours.body.text, new.content.as_deref()?);
        let change = merged.map(|content| {
            let mut text = DocumentText {
                doc_id: id.clone(),
                content: Some(content),
                ..DocumentText::default()
            };
            if ours.title == base.title {
                text.title.clone_from(&new.title);
            }
            if base.kind.as_ref() == Some(&ours.kind) {
                text.kind.clone_from(&new.kind);
            }
            Change::UpdateDoc(text)
        });
        Some(Step::of_document(StepSummary::UpdateDoc, id, change))
    }

    pub fn check_upgrade(&self, folders: &[PathBuf]) -> Result<UpgradeCheck> {
        let Some(Upgrade { from, to, steps }) = self.upgrade(folders)? else {
            return Ok(UpgradeCheck {
                template_id: NONE.to_owned(),
                from_version: None,
                to_version: None,
                has_changes: false,
                changes: Vec::new(),
                message: Some("this layer was not started from a template"),
            });
        };
        Ok(UpgradeCheck {
            template_id: to.template_id,
            from_version: Some(from),
            to_version: Some(to.template_version),
            has_changes: !steps.is_empty(),
            changes: steps.into_iter().map(|step| step.summary).collect(),
            message: None,
        })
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
            .filter_map(|step| step.change)
            .chain([Change::RecordTemplate { record: to }]);
        self.state.atomically(|| {
            let mut editor = self.editor();
            let (mut ids, mut declined) = (Vec::new(), Vec::<String>::new());
            for change in changes {
                // Skip the routes of a new document that was rejected.
                if declined.iter().any(|id| change.adds_route_of(id)) {
                    continue;
                }
                let new = if let Change::NewDoc(text) = &change {
                    Some(text.doc_id.clone())
                } else {
                    None
                };
                match editor.propose(change, &[], None)?.id() {
                    Some(id) => ids.push(id.clone()),
                    None => declined.extend(new),
                }
            }
            Ok(ids)
        })
    }
}
