//! Starts a repo layer from a template.

mod detect;
mod format;
mod upgrade;

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Learner,
    change::{Change, NewEdge, Text},
    commit::Applied,
    editor::{Editor, File},
    invalid, refused, told,
};
use crate::base::{
    diagnostic::{Code, Diagnostic, Result},
    disk::FolderLock,
    text::{TextFile, digest::Digest, filled, front_matter::trim_blank_lines, json},
};
use detect::Project;
use format::{Template, Values, When};

/// The file in the repo layer that holds the [`Record`].
pub(super) const RECORD: &str = "template.lock";
const VERSION: u32 = 1;
const NONE: &str = "none";
const INITIALISED: &str = "this place is already initialised";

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
        let all =
            placeholders.iter().map(|(name, value)| (name, value.clone().unwrap_or_default()));
        let all: Vec<_> = all.collect();
        // A route or a zone with a placeholder that has no value is left out.
        let glob = |pattern: &str, when: &Option<When>| {
            Some(filled(pattern, &known)).filter(|glob| {
                !glob.contains("{{") && when.as_ref().is_none_or(|when| when.holds(&placeholders))
            })
        };
        let documents = template.seed_documents.iter().map(|seed| Text {
            doc_id: seed.doc_id.clone(),
            title: Some(filled(&seed.title, &all)),
            kind: Some(seed.kind.clone()),
            content: Some(trim_blank_lines(&filled(&seed.text, &all)).to_owned()),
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

impl Learner<'_> {
    fn preview(
        &self,
        lock: &FolderLock,
        folders: &[PathBuf],
        skips: bool,
    ) -> Result<(Record, Project)> {
        let mut project = Project::at(self.place.root())?;
        let templates = if skips { BTreeMap::new() } else { Template::all(folders)? };
        let record = match project.choose(templates.values()) {
            Some(template) => Record::of(template, project.values(template)),
            None => Record {
                version: VERSION,
                template_id: NONE.to_owned(),
                template_version: "0.0.0".to_owned(),
                ..Record::default()
            },
        };
        if self.record()?.is_some() {
            project.warn("block", INITIALISED.to_owned());
        } else if let Err(error) = self.seeded(record.clone()).and_then(|mut it| it.try_out(lock)) {
            project.warn("block", told(&error));
        }
        Ok((record, project))
    }

    /// What `init_confirm` would write. It writes nothing itself.
    pub fn init_detect(&self, folders: &[PathBuf], root: &str, skips: bool) -> Result<Value> {
        if crate::base::disk::real_path(&self.place.root().join(root)).ok().as_deref()
            != Some(self.place.root())
        {
            return Err(invalid(
                "`project_root` is not the place that this server was started for",
                "give `.`, or start a server there",
            ));
        }
        let (record, project) = self.preview(&self.lock_for_reading()?, folders, skips)?;
        let is_blocked = project.warnings.iter().any(|warning| warning.severity == "block");
        Ok(json!({
            "preview_hash": record.hash(),
            "detection": {
                "stack": project.stack(),
                "architecture_profiles": project.profiles,
                "evidence": project.evidence,
            },
            "generated": {
                "documents": record.documents,
                "edges": record.edges,
                "layer_rules": record.layer_rules,
            },
            "has_blocking_warnings": is_blocked,
            "warnings": project.warnings,
            "template_id": record.template_id,
            "template_version": record.template_version,
        }))
    }

    /// Finds the preview of this hash anew, so that any process can confirm it.
    pub fn init_confirm(&self, folders: &[PathBuf], hash: &str) -> Result<Applied> {
        let lock = self.lock()?;
        if self.record()?.is_some() {
            return Err(refused(INITIALISED, "use `check_upgrade`"));
        }
        let empty = self.preview(&lock, folders, true)?;
        let (record, project) =
            if empty.0.hash() == hash { empty } else { self.preview(&lock, folders, false)? };
        if record.hash() != hash {
            return Err(refused("no preview has this hash now", "run `init_detect` again"));
        }
        if let Some(blocking) = project.warnings.iter().find(|warning| warning.severity == "block")
        {
            return Err(refused(blocking.message.clone(), "settle that, or pass `skip_template`"));
        }
        self.seeded(record)?.commit(&lock, Vec::new())
    }

    /// An editor that holds the layer of `record`.
    fn seeded(&self, record: Record) -> Result<Editor<'_>> {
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
        Ok(editor)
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
}
