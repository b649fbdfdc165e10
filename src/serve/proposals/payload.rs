//! The payload of each kind of observation, and what makes one valid.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{
    change::{Change, EdgeHint, SourceRef, check_filled, check_id},
    invalid,
    observation::EventType,
};
use crate::{
    base::{diagnostic::Result, text::data},
    layers::place::Place,
    model::opencontext::NonEmpty,
};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum DocumentKind {
    Guideline,
    Pattern,
    Constraint,
    Template,
    Reference,
}

/// The keys of each payload, for the schema of `observe`. Engines differ in how much of JSON
/// Schema they accept, so this is text.
pub(super) const SHAPES: &str = "By event_type; ? is optional. \
    compile_miss (needs both related ids): target_files[], review_comment, missing_doc? (id or path), target_doc_id?. \
    review_correction: file_path, correction, EDIT?. \
    manual_note: content, EDIT?, new_doc_hint?{doc_id, title, kind}, proposal?{proposal_type, ...}. \
    EDIT is target_doc_id with old_passage and new_passage, or with proposed_content, which replaces the WHOLE text. \
    pr_merged: pr_id, summary, files_changed[]. \
    document_import: doc_id, title, kind, content, edge_hints?[{source_type, source_value}], tags?[], source_path?, source_refs?[]. \
    doc_gap_detected: gap_kind, scope_patterns[], evidence_observation_ids[], evidence_compile_ids[], \
    metrics{exposure_count, content_gap_count, distinct_clusters, cohort_gap_rate}, suggested_next_action, algorithm_version, target_doc_id?. \
    staleness_detected: doc_id, level (1-3), kind, detail, algorithm_version, paths?[], rename_candidate_path?.";

/// The change that a correction or a note proposes to the text of a document.
pub(super) enum TextEdit<'a> {
    Whole(&'a str),
    Passage { old: &'a str, new: &'a str },
}

/// `compile_miss`: a compile left out a document that the task needed, or served one that lacked
/// something.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Miss {
    pub target_files: Vec<String>,
    pub review_comment: NonEmpty,
    /// The id or the path of the document that should have been served.
    pub missing_doc: Option<NonEmpty>,
    /// The document that was served, but lacked something.
    pub target_doc_id: Option<NonEmpty>,
}

/// `review_correction`: a reviewer corrected an agent's work.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Correction {
    file_path: NonEmpty,
    #[serde(rename = "correction")]
    pub explanation: NonEmpty,
    pub target_doc_id: Option<NonEmpty>,
    proposed_content: Option<NonEmpty>,
    old_passage: Option<NonEmpty>,
    new_passage: Option<String>,
}

/// `pr_merged`: a pull request was merged.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Merge {
    #[serde(rename = "pr_id")]
    _id: NonEmpty,
    pub summary: NonEmpty,
    pub files_changed: Vec<String>,
}

/// `manual_note`: free text, which may come with a change.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Note {
    pub content: NonEmpty,
    pub target_doc_id: Option<NonEmpty>,
    proposed_content: Option<NonEmpty>,
    old_passage: Option<NonEmpty>,
    new_passage: Option<String>,
    /// Asks for `content` to become a new document.
    pub new_doc_hint: Option<NewDocument>,
    /// Any change, such as one that moves a route.
    pub proposal: Option<Change>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewDocument {
    pub doc_id: String,
    pub title: NonEmpty,
    pub kind: DocumentKind,
}

/// The payload of `document_import`, and the arguments of `import_doc`.
#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Import {
    pub doc_id: String,
    pub title: NonEmpty,
    pub kind: DocumentKind,
    pub content: Option<String>,
    /// A file of the project, in place of `content`
    pub file_path: Option<String>,
    #[serde(default)]
    pub edge_hints: Vec<EdgeHint>,
    #[serde(default)]
    pub tags: Vec<String>,
    pub source_path: Option<String>,
    #[serde(default)]
    pub source_refs: Vec<SourceRef>,
}

/// `doc_gap_detected`: the documents have a gap that a person should look at.
///
/// A reported count may be any number. The counts that agent-ctx writes are integers.
#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DocGap<Count = f64> {
    pub gap_kind: GapKind,
    pub target_doc_id: Option<NonEmpty>,
    pub scope_patterns: Vec<String>,
    pub evidence_observation_ids: Vec<String>,
    pub evidence_compile_ids: Vec<String>,
    pub metrics: GapMetrics<Count>,
    pub suggested_next_action: NextAction,
    pub algorithm_version: NonEmpty,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum GapKind {
    ContentGap,
    SplitCandidate,
    RoutingGap,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum NextAction {
    #[serde(rename = "review_doc")]
    Review,
    #[serde(rename = "split_doc")]
    Split,
    #[serde(rename = "create_doc")]
    Create,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct GapMetrics<Count> {
    /// How many compiles served the document.
    pub exposure_count: Count,
    /// How many times it was reported as lacking.
    pub content_gap_count: Count,
    /// How many folders those reports were about.
    pub distinct_clusters: Count,
    /// The median rate of such reports, among the documents of its kind.
    pub cohort_gap_rate: f64,
}

/// `staleness_detected`: a document may be out of date. The findings of `sync_docs` have this form.
#[skip_serializing_none]
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Staleness {
    pub doc_id: NonEmpty,
    /// One of the three constants below.
    pub level: u8,
    pub kind: NonEmpty,
    pub detail: NonEmpty,
    pub algorithm_version: NonEmpty,
    pub paths: Option<Vec<String>>,
    pub rename_candidate_path: Option<String>,
}

impl Staleness {
    /// The range of lines that the document's `source` names holds another text now.
    pub const LINES_CHANGED: u8 = 1;
    /// The document's `source` gives no text.
    pub const SOURCE_BROKEN: u8 = 2;
    /// Files under the document's `paths` have changed, and the document has not.
    pub const CODE_CHANGED: u8 = 3;

    fn check(&self, place: &Place) -> Result<()> {
        if !(Self::LINES_CHANGED..=Self::CODE_CHANGED).contains(&self.level) {
            return Err(invalid("in `payload`, `level` is out of range", "give 1, 2 or 3"));
        }
        for path in self.paths.iter().flatten().chain(&self.rename_candidate_path) {
            place.inside(path)?;
        }
        Ok(())
    }
}

/// The typed form of an observation's payload. The last two never lead to a proposal.
#[derive(Debug)]
pub(super) enum Payload {
    Miss(Miss),
    Correction(Correction),
    Merge(Merge),
    Note(Box<Note>),
    Import(Import),
    DocGap(DocGap),
    Staleness(Staleness),
}

impl Payload {
    /// Reads `payload` as the type of its `kind`, and checks nothing but its shape.
    pub fn parse(kind: EventType, payload: &Value) -> Result<Self> {
        Ok(match kind {
            EventType::CompileMiss => Self::Miss(typed(payload)?),
            EventType::ReviewCorrection => Self::Correction(typed(payload)?),
            EventType::PrMerged => Self::Merge(typed(payload)?),
            EventType::ManualNote => Self::Note(typed(payload)?),
            EventType::DocumentImport => Self::Import(typed(payload)?),
            EventType::DocGapDetected => Self::DocGap(typed(payload)?),
            EventType::StalenessDetected => Self::Staleness(typed(payload)?),
        })
    }

    /// Parses and validates `payload`, and makes its paths relative to the top of `place`.
    pub fn read(kind: EventType, payload: &Value, place: &Place) -> Result<Self> {
        let mut payload = Self::parse(kind, payload)?;
        match &mut payload {
            Self::Miss(miss) => normalise_files("target_files", &mut miss.target_files, place)?,
            Self::Merge(merge) => {
                normalise_files("files_changed", &mut merge.files_changed, place)?;
            }
            Self::Correction(correction) => correction.check(place)?,
            Self::Note(note) => note.check(place)?,
            Self::Import(import) => import.normalise(place)?,
            Self::DocGap(_) => {}
            Self::Staleness(staleness) => staleness.check(place)?,
        }
        Ok(payload)
    }
}

fn typed<T: DeserializeOwned>(payload: &Value) -> Result<T> {
    data::read(payload).map_err(|fault| {
        invalid(format!("in `payload`, {fault}"), fault.hint().as_deref().unwrap_or("correct it"))
    })
}

/// Makes each of `files` relative to `place`. Fails if there is none, or one lies outside.
fn normalise_files(key: &str, files: &mut [String], place: &Place) -> Result<()> {
    if files.is_empty() {
        return Err(invalid(format!("in `payload`, `{key}` is empty"), "name at least one file"));
    }
    for file in files {
        *file = place.inside(file)?;
    }
    Ok(())
}

/// The document that these fields of a payload edit, and how.
fn text_edit<'a>(
    target: Option<&'a str>,
    whole: Option<&'a str>,
    passages: [Option<&'a str>; 2],
) -> Result<Option<(&'a str, TextEdit<'a>)>> {
    match (target, whole, passages) {
        (None, None, [None, None]) => Ok(None),
        (Some(id), Some(text), [None, None]) => {
            check_filled("proposed_content", text).map(|()| Some((id, TextEdit::Whole(text))))
        }
        (Some(id), None, [Some(old), Some(new)]) => Ok(Some((id, TextEdit::Passage { old, new }))),
        _ => Err(invalid(
            "in `payload`, `target_doc_id` and the new text go together",
            "give `target_doc_id` with `old_passage` and `new_passage`, or with the whole text as `proposed_content`",
        )),
    }
}

impl Correction {
    pub fn edit(&self) -> Result<Option<(&str, TextEdit<'_>)>> {
        let passages = [self.old_passage.as_deref(), self.new_passage.as_deref()];
        text_edit(self.target_doc_id.as_deref(), self.proposed_content.as_deref(), passages)
    }

    fn check(&self, place: &Place) -> Result<()> {
        place.inside(&self.file_path)?;
        self.edit().map(drop)
    }
}

impl Note {
    pub fn edit(&self) -> Result<Option<(&str, TextEdit<'_>)>> {
        let passages = [self.old_passage.as_deref(), self.new_passage.as_deref()];
        text_edit(self.target_doc_id.as_deref(), self.proposed_content.as_deref(), passages)
    }

    fn check(&self, place: &Place) -> Result<()> {
        let edit = self.edit()?;
        check_filled("content", &self.content)?;
        if let Some(hint) = &self.new_doc_hint {
            check_id(&hint.doc_id)?;
        }
        if let Some(change) = &self.proposal {
            change.check(place)?;
            if edit.is_some() {
                return Err(invalid(
                    "in `payload`, `proposal` and a new text exclude each other",
                    "send a separate note for each",
                ));
            }
        }
        Ok(())
    }
}

impl Import {
    /// Validates the import, and makes its paths relative to `place`.
    fn normalise(&mut self, place: &Place) -> Result<()> {
        check_id(&self.doc_id)?;
        if self.file_path.is_some()
            || self.content.as_ref().is_none_or(|content| content.trim().is_empty())
        {
            return Err(invalid("the import has no `content`", "give the text itself"));
        }
        check_filled("title", &self.title)?;
        self.tags.iter().try_for_each(|tag| check_filled("tags", tag))?;
        for hint in &self.edge_hints {
            hint.edge_to(&self.doc_id).link()?;
        }
        for reference in &self.source_refs {
            reference.anchor()?;
        }
        let referenced = self.source_refs.iter_mut().map(|reference| &mut reference.asset_path);
        for path in referenced.chain(&mut self.source_path) {
            *path = place.inside(path)?;
        }
        Ok(())
    }
}
