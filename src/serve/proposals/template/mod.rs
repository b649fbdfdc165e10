//! Starts a repo layer from a template.

mod detect;
mod format;
mod upgrade;

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{
    Workspace,
    change::{Change, DocumentText, NewEdge},
    commit::Applied,
    editor::{Editor, SourceFile},
    invalid, one_line, refused, to_json,
};
use crate::base::{
    diagnostic::{Code, Diagnostic, Result},
    disk::{self, FolderLock},
    text::{TextFile, digest::Digest, filled, front_matter::trim_blank_lines, json},
};
use detect::{DetectedStack, Detector, Evidence, TemplateMatch, Warning, WarningLevel};
use format::{Template, Values, When};

/// The file in the repo layer that holds the [`TemplateLock`].
pub(super) const LOCK_FILE: &str = "template.lock";
const VERSION: u32 = 1;
/// The `template_id` of a layer that was started without a template.
const NONE: &str = "none";
const INITIALISED: &str = "this place is already initialised";

/// The content of `template.lock`: all that a template gave a layer. An upgrade uses it as the base
/// of a three-way merge, to tell local edits from the template's.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub(crate) struct TemplateLock {
    version: u32,
    pub template_id: String,
    pub template_version: String,
    placeholders: Values,
    pub documents: Vec<DocumentText>,
    pub edges: Vec<NewEdge>,
    layer_rules: Vec<ZoneRule>,
}

/// The reply of `init_detect`.
#[derive(Debug, Serialize)]
pub(crate) struct Preview {
    #[serde(rename = "preview_hash")]
    hash: String,
    detection: Detection,
    generated: Generated,
    has_blocking_warnings: bool,
    warnings: Vec<Warning>,
    template_id: String,
    template_version: String,
}

#[derive(Debug, Serialize)]
struct Detection {
    stack: DetectedStack,
    architecture_profiles: Vec<TemplateMatch>,
    evidence: Vec<Evidence>,
}

/// What the first layer would hold.
#[derive(Debug, Serialize)]
struct Generated {
    documents: Vec<DocumentText>,
    edges: Vec<NewEdge>,
    layer_rules: Vec<ZoneRule>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct ZoneRule {
    layer_name: String,
    path_pattern: String,
    priority: Option<i64>,
}

impl ZoneRule {
    fn change(&self) -> Change {
        let Self { layer_name, path_pattern, priority } = self.clone();
        Change::AddZone { layer_name, path_pattern, priority }
    }
}

impl TemplateLock {
    /// Fills in the placeholders of `template`.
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
        let documents = template.seed_documents.iter().map(|seed| DocumentText {
            doc_id: seed.doc_id.clone(),
            title: Some(filled(&seed.title, &all)),
            kind: Some(seed.kind.clone()),
            content: Some(trim_blank_lines(&filled(&seed.text, &all)).to_owned()),
            ..DocumentText::default()
        });
        let rules = template.seed_layer_rules.iter().filter_map(|seed| {
            Some(ZoneRule {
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
        Digest::exact(to_json(self).as_bytes()).to_string()
    }
}

impl Workspace<'_> {
    /// Chooses a template, fills it in, and checks that the layer would load.
    fn preview(
        &self,
        lock: &FolderLock,
        folders: &[PathBuf],
        skips_template: bool,
    ) -> Result<(TemplateLock, Detector)> {
        let mut detector = Detector::at(self.place.root())?;
        let templates = if skips_template { BTreeMap::new() } else { Template::all(folders)? };
        let record = match detector.choose(templates.values()) {
            Some(template) => TemplateLock::of(template, detector.values(template)),
            None => TemplateLock {
                version: VERSION,
                template_id: NONE.to_owned(),
                template_version: "0.0.0".to_owned(),
                ..TemplateLock::default()
            },
        };
        if self.template_lock()?.is_some() {
            detector.warn(WarningLevel::Block, INITIALISED.to_owned());
        } else if let Err(error) = self.seeded(record.clone()).and_then(|mut it| it.validate(lock))
        {
            detector.warn(WarningLevel::Block, one_line(&error));
        }
        Ok((record, detector))
    }

    /// Previews what `init_confirm` would write, and writes nothing.
    pub fn init_detect(
        &self,
        folders: &[PathBuf],
        root: &str,
        skips_template: bool,
    ) -> Result<Preview> {
        if disk::real_path(&self.place.root().join(root)).ok().as_deref() != Some(self.place.root())
        {
            return Err(invalid(
                "`project_root` is not the place that this server was started for",
                "give `.`, or start a server there",
            ));
        }
        let (record, detector) =
            self.preview(&self.lock_for_reading()?, folders, skips_template)?;
        Ok(Preview {
            hash: record.hash(),
            has_blocking_warnings: detector.blocking_warning().is_some(),
            detection: Detection {
                stack: detector.stack(),
                architecture_profiles: detector.profiles,
                evidence: detector.evidence,
            },
            generated: Generated {
                documents: record.documents,
                edges: record.edges,
                layer_rules: record.layer_rules,
            },
            warnings: detector.warnings,
            template_id: record.template_id,
            template_version: record.template_version,
        })
    }

    /// Writes the preview that has this `hash`. Previews are not stored but computed again, so any
    /// process can confirm one.
    pub fn init_confirm(&self, folders: &[PathBuf], hash: &str) -> Result<Applied> {
        let lock = self.lock()?;
        if self.template_lock()?.is_some() {
            return Err(refused(INITIALISED, "use `check_upgrade`"));
        }
        // The hash does not say whether the preview skipped the template, so try both.
        let (mut record, mut detector) = self.preview(&lock, folders, true)?;
        if record.hash() != hash {
            (record, detector) = self.preview(&lock, folders, false)?;
        }
        if record.hash() != hash {
            return Err(refused("no preview has this hash now", "run `init_detect` again"));
        }
        if let Some(blocking) = detector.blocking_warning() {
            return Err(refused(
                blocking.message.clone(),
                "resolve this warning, or run `init_detect` with `skip_template`",
            ));
        }
        self.seeded(record)?.commit(&lock, Vec::new())
    }

    /// An editor in which all of `record` is applied, and not yet written.
    fn seeded(&self, record: TemplateLock) -> Result<Editor<'_>> {
        let mut editor = self.editor();
        let documents = record.documents.iter().cloned().map(Change::NewDoc);
        let changes: Vec<_> = documents
            .chain(record.layer_rules.iter().map(ZoneRule::change))
            .chain(record.edges.iter().cloned().map(Change::AddEdge))
            .collect();
        changes
            .iter()
            .chain([&Change::RecordTemplate { record }])
            .try_for_each(|change| editor.apply(change))?;
        editor.add_manifest()?;
        Ok(editor)
    }

    /// Reads `template.lock`. `None` if the layer has none.
    fn template_lock(&self) -> Result<Option<TemplateLock>> {
        let file = SourceFile::own(LOCK_FILE);
        let Some(bytes) = self.read(&file)? else { return Ok(None) };
        let record =
            serde_json::from_value(json::parse(&TextFile::decode(file.path.clone(), bytes)?)?)
                .ok()
                .filter(|record: &TemplateLock| record.version == VERSION);
        let error = || {
            Diagnostic::new(Code::InvalidLock, "this record is damaged, or of a newer release")
                .in_file(&file.path)
                .with_hint("restore it from git, or upgrade agent-ctx")
        };
        Ok(Some(record.ok_or_else(error)?))
    }
}
