//! Import plans. `analyze_doc` splits a text into units, each of which is to become a document, and
//! `execute_import_plan` proposes them. Making a plan writes nothing.

mod overlap;
mod sections;

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Workspace,
    change::{AnchorType, EdgeHint, SourceRef},
    invalid,
    payload::{DocumentKind, Import},
};
use crate::{
    base::{
        diagnostic::Result,
        text::front_matter::{self, Page},
    },
    model::{opencontext::NonEmpty, segment},
};
use overlap::{Coverage, DocumentOverlap, PlanOverlap};
use sections::{Extent, Part};

const ALGORITHM: &str = "import-plan/1";
/// The size in bytes over which a document is deferred.
pub(super) const LARGE: usize = 4096;
const MAX_UNITS: usize = 1000;
/// A unit's id starts with at most this many characters from its title.
const MAX_ID_STEM: usize = 48;

/// What `analyze_doc` takes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AnalysisInput {
    content: Option<String>,
    /// A file of the project, in place of `content`
    file_path: Option<String>,
    source_label: Option<String>,
    #[serde(default)]
    source_refs: Vec<SourceRef>,
}

/// The reply of `analyze_doc`. The caller may edit it before passing it to `execute_import_plan`,
/// so the fields that only inform are not read back.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ImportPlan {
    algorithm_version: String,
    source_label: Option<String>,
    resolved_source_path: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    source_refs: Vec<SourceRef>,
    suggested_units: Vec<Unit>,
    #[serde(skip_deserializing)]
    overlap_warnings: Vec<DocumentOverlap>,
    #[serde(skip_deserializing)]
    coverage_delta: Coverage,
}

/// The reply of `analyze_import_batch`.
#[derive(Debug, Serialize)]
pub(crate) struct BatchPlan {
    algorithm_version: &'static str,
    plans: Vec<ImportPlan>,
    cross_doc_overlap: Vec<PlanOverlap>,
    total_coverage_delta: Coverage,
}

/// One suggested document.
#[derive(Debug, Serialize, Deserialize)]
struct Unit {
    #[serde(default, rename = "unit_index")]
    index: usize,
    doc_id: String,
    title: NonEmpty,
    kind: DocumentKind,
    content_slice: String,
    #[serde(skip_deserializing)]
    content_bytes: usize,
    #[serde(default)]
    edge_hints: Vec<EdgeHint>,
    #[serde(default)]
    tags: Vec<String>,
    /// The heading by which a `source` can name this unit in its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    section: Option<String>,
    #[serde(skip_deserializing)]
    materialization_kind: &'static str,
    #[serde(skip_deserializing)]
    reconcile_mode: &'static str,
    #[serde(skip_deserializing)]
    diagnostics: Vec<UnitWarning>,
}

#[derive(Debug, Serialize)]
struct UnitWarning {
    code: &'static str,
    message: &'static str,
}

impl Unit {
    /// `has_file` says whether the text came from a file, which the document could then read live.
    fn new(index: usize, doc_id: String, part: Part<'_>, has_file: bool) -> Self {
        let title = part.title();
        let (edge_hints, tags) = (part.edge_hints(), part.tags());
        let (materialization_kind, reconcile_mode) = match part.extent {
            Extent::WholeText if has_file => ("whole-file", "hash-sync"),
            Extent::Section if has_file => ("markdown-section", "anchor-sync"),
            _ => ("composed", "untracked"),
        };
        let mut diagnostics = Vec::new();
        let mut warn = |code, message| diagnostics.push(UnitWarning { code, message });
        if part.content.len() > LARGE {
            warn("oversize_unit", "it is over 4096 bytes, and will be deferred");
        }
        if edge_hints.is_empty() && tags.is_empty() {
            warn("weak_routing_signal", "no request selects it");
        }
        if has_file && part.extent == Extent::Other {
            warn("semantic_review_only", "it will be a copy of the file's text");
        }
        Self {
            index,
            doc_id,
            title: NonEmpty(title.to_owned()),
            kind: part.kind(),
            content_bytes: part.content.len(),
            content_slice: part.content,
            edge_hints,
            tags,
            section: (part.extent == Extent::Section).then(|| title.to_owned()),
            materialization_kind,
            reconcile_mode,
            diagnostics,
        }
    }
}

impl Workspace<'_> {
    pub fn analyze_doc(&self, input: AnalysisInput) -> Result<ImportPlan> {
        self.plan(input, "", &mut HashSet::new())
    }

    pub fn analyze_batch(&self, items: Vec<AnalysisInput>) -> Result<BatchPlan> {
        if items.is_empty() {
            return Err(invalid("`items` is empty", "give at least one document"));
        }
        let (mut plans, mut taken) = (Vec::new(), HashSet::new());
        for (index, input) in items.into_iter().enumerate() {
            plans.push(self.plan(input, &format!("-b{index}"), &mut taken)?);
        }
        Ok(BatchPlan {
            algorithm_version: ALGORITHM,
            cross_doc_overlap: overlap::between(&plans),
            total_coverage_delta: self
                .coverage(plans.iter().flat_map(|plan| &plan.suggested_units)),
            plans,
        })
    }

    /// Plans one text. Each id gets `suffix`, and differs from those in `taken`, which the earlier
    /// plans of the batch have used.
    fn plan(
        &self,
        input: AnalysisInput,
        suffix: &str,
        taken: &mut HashSet<String>,
    ) -> Result<ImportPlan> {
        input.source_refs.iter().try_for_each(|reference| reference.check(self.place))?;
        let (path, file) = self.text_of(input.file_path.as_deref(), input.content)?;
        let text = front_matter::split(&file).unwrap_or_else(|_| Page::whole(&file)).body;
        if text.is_empty() {
            return Err(invalid("the text is blank", "give a document"));
        }
        let label = input.source_label.or(path.clone());
        let parts = sections::split(text, label.as_deref().unwrap_or_default());
        if parts.len() + taken.len() > MAX_UNITS {
            return Err(invalid(
                format!("there are over {MAX_UNITS} sections"),
                "import fewer at a time",
            ));
        }

        let mut units = Vec::new();
        for (index, part) in parts.into_iter().enumerate() {
            let stem: String =
                segment(part.title(), part.title()).chars().take(MAX_ID_STEM).collect();
            let doc_id =
                self.free_id(&format!("{}-{index}{suffix}", stem.trim_end_matches('-')), taken);
            units.push(Unit::new(index, doc_id, part, path.is_some()));
        }
        Ok(ImportPlan {
            algorithm_version: ALGORITHM.to_owned(),
            overlap_warnings: self.overlaps(&units),
            coverage_delta: self.coverage(units.iter()),
            source_label: label,
            resolved_source_path: path,
            source_refs: input.source_refs,
            suggested_units: units,
        })
    }

    /// The first of `stem`, `stem-u1`, `stem-u2` and so on that is not in use. Adds it to `taken`.
    fn free_id(&self, stem: &str, taken: &mut HashSet<String>) -> String {
        let (mut id, mut number) = (stem.to_owned(), 0);
        while self.documents.contains_key(id.as_str()) || taken.contains(&id) {
            number += 1;
            id = format!("{stem}-u{number}");
        }
        taken.insert(id.clone());
        id
    }
}

impl ImportPlan {
    /// Converts each unit to the payload of a `document_import`.
    pub(super) fn imports(self) -> Result<Vec<Import>> {
        if self.algorithm_version != ALGORITHM
            || !(1..=MAX_UNITS).contains(&self.suggested_units.len())
        {
            return Err(invalid(
                format!("this is not a plan of `{ALGORITHM}` with 1 to {MAX_UNITS} units"),
                "take one from `analyze_doc`",
            ));
        }
        let is_only_unit = self.suggested_units.len() == 1;
        let import = |unit: Unit| {
            let (source_path, source_refs) = match (self.resolved_source_path.clone(), unit.section)
            {
                (Some(asset_path), Some(heading)) => {
                    let section = SourceRef {
                        asset_path,
                        anchor_type: AnchorType::Section,
                        anchor_value: Some(format!("## {heading}")),
                    };
                    (None, vec![section])
                }
                (path, _) if is_only_unit => (path, self.source_refs.clone()),
                _ => (None, self.source_refs.clone()),
            };
            Import {
                doc_id: unit.doc_id,
                title: unit.title,
                kind: unit.kind,
                content: Some(unit.content_slice),
                file_path: None,
                edge_hints: unit.edge_hints,
                tags: unit.tags,
                source_path,
                source_refs,
            }
        };
        Ok(self.suggested_units.into_iter().map(import).collect())
    }
}
