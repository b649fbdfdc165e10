//! Starts a repo layer from a template, and brings it up to a later version of that.

mod detect;
mod format;

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Learner,
    approve::{self, Applied},
    change::{Change, NewEdge, Text},
    editor::File,
    invalid, refused,
};
use crate::{
    diagnostic::{Code, Diagnostic, Result},
    text::{TextFile, diff, digest::Digest, filled, front_matter::trim_blank_lines, json},
};
use detect::Project;
use format::{Template, Values, When};

/// The file in the repo layer that holds the [`Record`].
pub(super) const RECORD: &str = "template.lock";
const VERSION: u32 = 1;
const NONE: &str = "none";

/// What a template gave a layer. An upgrade tells local edits from its own by this.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    version: u32,
    pub template_id: String,
    pub template_version: String,
    placeholders: Values,
    documents: Vec<Text>,
    edges: Vec<NewEdge>,
    layer_rules: Vec<Rule>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Rule {
    layer_name: String,
    path_pattern: String,
    priority: Option<i64>,
}

impl Rule {
    fn change(&self) -> Change {
        let Self { layer_name, path_pattern, priority } = self.clone();
        Change::AddZone { layer_name, path_pattern, priority }
    }
}

impl Record {
    fn of(template: &Template, placeholders: Values) -> Self {
        let known: Vec<_> =
            placeholders.iter().filter_map(|(name, value)| Some((name, value.clone()?))).collect();
        // A route or a zone with a placeholder that has no value is left out.
        let glob = |pattern: &str, when: &Option<When>| {
            Some(filled(pattern, &known)).filter(|glob| {
                !glob.contains("{{") && when.as_ref().is_none_or(|when| when.holds(&placeholders))
            })
        };
        let documents = template.seed_documents.iter().map(|seed| Text {
            doc_id: seed.doc_id.clone(),
            title: Some(filled(&seed.title, &known)),
            kind: Some(seed.kind.clone()),
            content: Some(trim_blank_lines(&filled(&seed.text, &known)).to_owned()),
            ..Text::default()
        });
        let rules = template.seed_layer_rules.iter().filter_map(|seed| {
            Some(Rule {
                layer_name: seed.layer_name.clone(),
                path_pattern: glob(&seed.path_pattern, &seed.when)?,
                priority: seed.priority,
            })
        });
        Self {
            version: VERSION,
            template_id: template.id.clone(),
            template_version: template.version.clone(),
            documents: documents.collect(),
            edges: template
                .seed_edges
                .iter()
                .filter_map(|seed| Some(seed.with(glob(&seed.source_value, &seed.when)?)))
                .collect(),
            layer_rules: rules.collect(),
            placeholders,
        }
    }

    fn hash(&self) -> String {
        Digest::exact(json!(self).to_string().as_bytes()).to_string()
    }
}

/// The steps from one version of a template to the next.
struct Upgrade {
    from: String,
    to: Record,
    /// Each with what it is, and no change where a local edit stands against it.
    steps: Vec<(Value, Option<Change>)>,
}

impl Learner<'_> {
    fn preview(&self, folders: &[PathBuf], skips: bool) -> Result<(Record, Project<'_>)> {
        let mut project = Project {
            root: self.place.root(),
            warnings: Vec::new(),
            evidence: Vec::new(),
            profiles: Vec::new(),
        };
        let templates = if skips { BTreeMap::new() } else { Template::all(folders)? };
        let record = match project.choose(templates.values()) {
            Some(template) => Record::of(template, project.values(template)),
            None => Record {
                version: VERSION,
                template_id: NONE.to_owned(),
                template_version: "0".to_owned(),
                ..Record::default()
            },
        };
        Ok((record, project))
    }

    /// What `init_confirm` would write. It writes nothing itself.
    pub fn init_detect(&self, folders: &[PathBuf], root: &str, skips: bool) -> Result<Value> {
        if crate::disk::real_path(&self.place.root().join(root)).ok().as_deref()
            != Some(self.place.root())
        {
            return Err(invalid(
                "`project_root` is not the place that this server was started for",
                "give `.`, or start a server there",
            ));
        }
        let (record, project) = self.preview(folders, skips)?;
        Ok(json!({
            "preview_hash": record.hash(),
            "detection": { "stack": project.stack(), "architecture_profiles": project.profiles, "evidence": project.evidence },
            "generated": { "documents": record.documents, "edges": record.edges, "layer_rules": record.layer_rules },
            "has_blocking_warnings": project.warnings.iter().any(|warning| warning.severity == "block"),
            "warnings": project.warnings,
            "template_id": record.template_id,
            "template_version": record.template_version,
        }))
    }

    /// Finds the preview of this hash anew, so that any process can confirm it.
    pub fn init_confirm(&self, folders: &[PathBuf], hash: &str) -> Result<Applied> {
        let _guard = approve::lock(self.place, self.settings)?;
        if self.record()?.is_some() {
            return Err(refused("this place is already initialised", "use `check_upgrade`"));
        }
        let previews = [self.preview(folders, true)?, self.preview(folders, false)?];
        let preview = previews.into_iter().find(|(record, _)| record.hash() == hash);
        let (record, project) = preview
            .ok_or_else(|| refused("no preview has this hash now", "run `init_detect` again"))?;
        if let Some(blocking) = project.warnings.iter().find(|warning| warning.severity == "block")
        {
            return Err(refused(blocking.message.clone(), "settle that, or pass `skip_template`"));
        }
        let mut editor = self.editor();
        let documents = record.documents.iter().cloned().map(Change::NewDoc);
        let changes: Vec<_> = documents
            .chain(record.layer_rules.iter().map(Rule::change))
            .chain(record.edges.iter().cloned().map(Change::AddEdge))
            .collect();
        changes
            .iter()
            .chain([&Change::RecordTemplate { record }])
            .try_for_each(|change| editor.apply(change))?;
        editor.add_manifest()?;
        editor.commit(Vec::new())
    }

    fn record(&self) -> Result<Option<Record>> {
        let file = File::own(RECORD);
        let Some(bytes) = self.read(&file)? else { return Ok(None) };
        let record =
            serde_json::from_value(json::parse(&TextFile::decode(file.path.clone(), bytes)?)?)
                .ok()
                .filter(|record: &Record| record.version == VERSION);
        let error = || {
            Diagnostic::new(Code::InvalidLock, "this record is damaged, or of a newer release")
                .in_file(&file.path)
                .with_hint("restore it from git, or upgrade agent-ctx")
        };
        Ok(Some(record.ok_or_else(error)?))
    }

    fn upgrade(&self, folders: &[PathBuf]) -> Result<Option<Upgrade>> {
        let Some(old) = self.record()?.filter(|record| record.template_id != NONE) else {
            return Ok(None);
        };
        let templates = Template::all(folders)?;
        let template = templates.get(&old.template_id).ok_or_else(|| {
            super::not_found("template", &old.template_id, "give its folder with `--template-dir`")
        })?;
        let numbers = |version: &str| {
            version
                .split(|c: char| !c.is_ascii_digit())
                .filter_map(|part| part.parse().ok())
                .collect::<Vec<u64>>()
        };
        if numbers(&template.version) <= numbers(&old.template_version) {
            return Ok(Some(Upgrade {
                from: old.template_version.clone(),
                to: old,
                steps: Vec::new(),
            }));
        }
        let mut values = self.preview(folders, true)?.1.values(template);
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
            steps.push((json!({ "type": "removed_doc", "doc_id": base.doc_id, "kept_local": change.is_none() }), change));
        }
        let rules = new.layer_rules.iter().filter(|rule| !old.layer_rules.contains(rule));
        steps.extend(rules.map(|rule| (json!({ "type": "new_layer_rule", "layer_name": rule.layer_name, "path_pattern": rule.path_pattern }), Some(rule.change()))));
        let is_new =
            |edge: &&NewEdge| !old.edges.iter().any(|other| other.link().ok() == edge.link().ok());
        let is_coming = |id: &str| {
            self.graph.node(id).is_some() || !old.documents.iter().any(|base| base.doc_id == id)
        };
        let edges = new.edges.iter().filter(is_new).filter(|edge| is_coming(&edge.target_doc_id));
        steps.extend(edges.map(|edge| (json!({ "type": "new_edge", "source_value": edge.source_value, "target_doc_id": edge.target_doc_id }), Some(Change::AddEdge(edge.clone())))));
        Ok(Some(Upgrade { from: old.template_version, to: new, steps }))
    }

    /// A local edit is merged with the template's, and wins where the two clash. What was deleted stays so.
    fn step(&self, base: Option<&Text>, new: &Text) -> Option<(Value, Option<Change>)> {
        let (kind, change) = match (base, self.graph.node(&new.doc_id).map(|node| &node.document)) {
            (Some(base), _) if (&base.content, &base.title) == (&new.content, &new.title) => {
                return None;
            }
            (Some(base), Some(ours)) => {
                let content = diff::merged(
                    base.content.as_deref()?,
                    &ours.body.text,
                    new.content.as_deref()?,
                );
                let title = new.title.clone().filter(|_| ours.title == base.title);
                (
                    "update_doc",
                    content.map(|content| {
                        Change::UpdateDoc(Text {
                            doc_id: new.doc_id.clone(),
                            title,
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
        Some((
            json!({ "type": kind, "doc_id": new.doc_id, "kept_local": change.is_none() }),
            change,
        ))
    }

    pub fn check_upgrade(&self, folders: &[PathBuf]) -> Result<Value> {
        let Some(Upgrade { from, to, steps }) = self.upgrade(folders)? else {
            return Ok(
                json!({ "template_id": NONE, "has_changes": false, "changes": [], "message": "this layer was not started from a template" }),
            );
        };
        let changes: Vec<_> = steps.into_iter().map(|(step, _)| step).collect();
        Ok(
            json!({ "template_id": to.template_id, "from_version": from, "to_version": to.template_version, "has_changes": !changes.is_empty(), "changes": changes }),
        )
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
            changes
                .filter_map(|change| {
                    editor.offer(change, &[], None).map(|offer| offer.id().cloned()).transpose()
                })
                .collect()
        })
    }
}
