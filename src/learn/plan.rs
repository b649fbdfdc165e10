//! Imports: one document as it is given, or a file split into a plan of several.

use std::{
    collections::{BTreeSet, HashSet},
    sync::LazyLock,
};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Learner,
    analyze::Processed,
    change::{AnchorType, Hint, SourceRef},
    invalid,
    observation::{EventType, Import, Kind, Observation, Payload},
    proposal::{Offer, Status},
    refused,
    state::random_id,
};
use crate::{
    diagnostic::{Diagnostic, Result},
    disk::{self, Folder, Found},
    model::segment,
    opencontext::Filled,
    place::LAYER,
    route::{Source, share},
    text::{
        TextFile,
        front_matter::{self, Page, trim_blank_lines},
        glob,
        markdown::Outline,
        name, words,
    },
};

const ALGORITHM: &str = "import-plan/1";
/// The size over which a document is deferred.
const LARGE: usize = 4096;
/// The share of their words from which two texts are said to overlap.
const OVERLAP: f64 = 0.4;
const MAX_UNITS: usize = 1000;

/// What `analyze_doc` takes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Input {
    content: Option<String>,
    /// A file of the project, in place of `content`
    file_path: Option<String>,
    source_label: Option<String>,
    #[serde(default)]
    source_refs: Vec<SourceRef>,
}

/// A plan comes back edited, so all that is only reported may be absent, or anything.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    algorithm_version: String,
    source_label: Option<String>,
    resolved_source_path: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    source_refs: Vec<SourceRef>,
    suggested_units: Vec<Unit>,
    #[serde(skip_deserializing)]
    overlap_warnings: Vec<Value>,
    #[serde(skip_deserializing)]
    coverage_delta: Value,
}

#[derive(Debug, Serialize, Deserialize)]
struct Unit {
    #[serde(default, rename = "unit_index")]
    index: usize,
    doc_id: String,
    title: Filled,
    kind: Kind,
    content_slice: String,
    #[serde(skip_deserializing)]
    content_bytes: usize,
    #[serde(default)]
    edge_hints: Vec<Hint>,
    #[serde(default)]
    tags: Vec<String>,
    /// The heading under which the file has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    section: Option<String>,
    #[serde(skip_deserializing)]
    materialization_kind: &'static str,
    #[serde(skip_deserializing)]
    reconcile_mode: &'static str,
    #[serde(skip_deserializing)]
    diagnostics: Vec<&'static str>,
}

fn similarity(a: &BTreeSet<String>, b: &BTreeSet<String>) -> f64 {
    let common = a.intersection(b).count();
    share(common, a.len() + b.len() - common)
}

/// A title decides. In a body, only a prohibition does.
fn kind_of(title: &str, body: &str) -> Kind {
    let groups: [(Kind, &[&str]); 4] = [
        (Kind::Template, &["template", "boilerplate", "テンプレート"]),
        (Kind::Constraint, &["constraint", "invariant", "must not", "制約", "禁止"]),
        (Kind::Pattern, &["pattern", "recipe", "パターン"]),
        (Kind::Reference, &["reference", "リファレンス", "参照"]),
    ];
    let (title, body) = (title.to_lowercase(), body.to_lowercase());
    let titled = groups
        .into_iter()
        .find(|(_, words)| words.iter().any(|word| title.contains(word)))
        .map(|(kind, _)| kind);
    titled.unwrap_or(if ["must not", "禁止"].iter().any(|words| body.contains(words)) {
        Kind::Constraint
    } else {
        Kind::Guideline
    })
}

/// A route for each folder of code that `text` names.
fn hints(text: &str) -> Vec<Hint> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:^|[^\w/.-])(?:\./)?((?:src|tests?|docs|lib|app|crates|packages)/[\w./-]*)")
            .expect("the pattern is fixed")
    });
    let globs = PATH.captures_iter(text).filter_map(|found| {
        let written = found[1].trim_end_matches('.');
        let path = name::resolve("", written)?;
        Some(if name::leaf(written).contains('.') {
            glob::beside(&path)
        } else {
            format!("{path}/**")
        })
    });
    globs.collect::<BTreeSet<_>>().into_iter().map(|glob| Hint::path(glob, Some(100))).collect()
}

impl Learner<'_> {
    /// The text of `file` if that is given, and else `content`.
    fn text_of(
        &self,
        file: Option<&str>,
        content: Option<String>,
    ) -> Result<(Option<String>, TextFile)> {
        let Some(file) = file else {
            let content = content.ok_or_else(|| {
                invalid("there is nothing to read", "give `content` or `file_path`")
            })?;
            return Ok((None, TextFile::decode("content".to_owned(), content.into_bytes())?));
        };
        let path = self.place.inside(file)?;
        let failed = |error| Diagnostic::io("read", &path, &error);
        let real = disk::real_path(&self.place.root().join(&path)).map_err(failed)?;
        let real = self
            .place
            .inside(&real.to_string_lossy())
            .map_err(|_| invalid(format!("`{path}` leads out of the place"), "copy the file in"))?;
        let is_private =
            real.split('/').any(|part| [LAYER, ".git"].contains(&part) || part.starts_with(".env"));
        let is_withheld = self
            .hidden
            .iter()
            .filter_map(|id| self.documents.get(id))
            .any(|document| *document.body.origin.path == *real);
        match Folder::open(self.place.root()).read(&real).map_err(failed)? {
            Found::File(blob) if !is_private && !is_withheld && blob.bytes.len() <= 2 << 20 => {
                Ok((Some(real.clone()), TextFile::decode(real, blob.bytes)?))
            }
            _ => Err(refused(
                format!("`{path}` cannot be imported"),
                "name a text file of at most 2 MiB that is not part of a layer, of git or of the environment",
            )),
        }
    }

    /// Observes one document and processes that at once.
    pub fn import_doc(&self, mut import: Import) -> Result<Value> {
        let (path, file) =
            self.text_of(import.file_path.take().as_deref(), import.content.take())?;
        let headings =
            Outline::of(&file.text).headings.iter().filter(|heading| heading.level == 2).count();
        import.source_path = import.source_path.or(path);
        let warnings = [
            (
                import.edge_hints.is_empty() && import.tags.is_empty(),
                "it has no hints and no tags, so no request selects it",
            ),
            (file.text.len() > LARGE, "it is over 4096 bytes, so it is deferred by default"),
            (headings > 1, "it has several `##` headings: `analyze_doc` can split it"),
            (
                import.source_refs.len() > 1
                    || (import.source_path.is_none() && import.source_refs.is_empty()),
                "it has no single source, so its text is a copy",
            ),
        ];
        import.content = Some(file.text);
        let (observation, mut report) = (self.imported(&import)?, Processed::default());
        let id = observation.id.clone();
        let offers = self
            .state
            .atomically(|| self.settle(&mut self.editor(), observation, None, &mut report))?;
        let mut warnings: Vec<_> = warnings
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, words)| words.to_owned())
            .collect();
        warnings.extend(self.state.observation(&id)?.and_then(|observation| observation.reason));
        Ok(
            json!({ "proposal_ids": offers.iter().filter_map(Offer::id).collect::<Vec<_>>(), "observation_id": id, "warnings": warnings }),
        )
    }

    fn imported(&self, import: &Import) -> Result<Observation> {
        let observation = Observation::new(EventType::DocumentImport, json!(import));
        Payload::read(observation.event_type, &observation.payload, self.place)?;
        if self.hidden.contains(import.doc_id.as_str()) {
            return Err(refused(format!("the id `{}` is taken", import.doc_id), "choose another"));
        }
        Ok(observation)
    }

    pub fn analyze_doc(&self, input: Input) -> Result<Plan> {
        self.plan(input, "", &mut HashSet::new())
    }

    /// `suffix` ends each id, and `taken` holds the ids of the plans before it.
    fn plan(&self, input: Input, suffix: &str, taken: &mut HashSet<String>) -> Result<Plan> {
        let (path, file) = self.text_of(input.file_path.as_deref(), input.content)?;
        let text = front_matter::split(&file).unwrap_or_else(|_| Page::whole(&file)).body;
        if text.is_empty() {
            return Err(invalid("the text is blank", "give a document"));
        }
        let label = input.source_label.or(path.clone());
        let sections = Outline::of(text).sections(text);
        let starts: Vec<_> = sections.iter().filter(|section| section.level == 2).collect();
        // Each part with its title, and whether it is a section of the file and no more.
        let mut parts = Vec::new();
        for (at, section) in starts.iter().enumerate() {
            let end = starts.get(at + 1).map_or(text.len(), |next| next.range.start);
            let (before, body) = (
                trim_blank_lines(if at == 0 { &text[..section.range.start] } else { "" }),
                trim_blank_lines(&text[section.body_start..end]),
            );
            let content = [before, body]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join("\n\n");
            let is_section = before.is_empty() && text[section.range.end..end].trim().is_empty();
            parts.extend(
                (!content.is_empty()).then(|| (&text[section.title.clone()], content, is_section)),
            );
        }
        let is_whole = parts.is_empty();
        if is_whole {
            let title = sections.first().map(|section| &text[section.title.clone()]);
            parts.push((
                title.or(label.as_deref()).filter(|title| !title.is_empty()).unwrap_or("Untitled"),
                text.to_owned(),
                false,
            ));
        } else if parts.len() + taken.len() > MAX_UNITS {
            return Err(invalid(
                format!("there are over {MAX_UNITS} sections"),
                "import fewer at a time",
            ));
        }

        let unit = |(index, (title, content, is_section)): (usize, (&str, String, bool))| {
            let stem: String = segment(title, title).chars().take(48).collect();
            let stem = format!("{}-{index}{suffix}", stem.trim_end_matches('-'));
            let mut ids =
                [stem.clone()].into_iter().chain((1..).map(|number| format!("{stem}-u{number}")));
            let doc_id = ids
                .find(|id| !self.documents.contains_key(id.as_str()) && taken.insert(id.clone()))
                .unwrap_or_default();
            let tags: BTreeSet<_> = words::words(title)
                .into_iter()
                .filter(|word| word.len() > 2 && !word.starts_with(|c: char| c.is_ascii_digit()))
                .collect();
            let (edge_hints, is_live) =
                (hints(&content), path.is_some() && (is_whole || is_section));
            let diagnostics = [
                (content.len() > LARGE, "oversize_unit"),
                (edge_hints.is_empty() && tags.is_empty(), "weak_routing_signal"),
                (path.is_some() && !is_live, "semantic_review_only"),
            ];
            Unit {
                index,
                doc_id,
                kind: kind_of(title, &content),
                title: Filled(title.to_owned()),
                content_bytes: content.len(),
                content_slice: content,
                edge_hints,
                tags: tags.into_iter().take(8).collect(),
                section: is_section.then(|| title.to_owned()),
                materialization_kind: if is_whole {
                    "whole-file"
                } else if is_section {
                    "markdown-section"
                } else {
                    "composed"
                },
                reconcile_mode: match (is_live, is_whole) {
                    (true, true) => "hash-sync",
                    (true, false) => "anchor-sync",
                    (false, _) => "untracked",
                },
                diagnostics: diagnostics
                    .into_iter()
                    .filter(|(holds, _)| *holds)
                    .map(|(_, name)| name)
                    .collect(),
            }
        };
        let units: Vec<_> = parts.into_iter().enumerate().map(unit).collect();
        Ok(Plan {
            algorithm_version: ALGORITHM.to_owned(),
            overlap_warnings: self.overlaps(&units),
            coverage_delta: self.coverage(units.iter()),
            source_label: label.clone(),
            resolved_source_path: path,
            source_refs: input.source_refs,
            suggested_units: units,
        })
    }

    fn overlaps(&self, units: &[Unit]) -> Vec<Value> {
        let stems: Vec<_> =
            units.iter().map(|unit| (unit, words::stems(&unit.content_slice))).collect();
        let documents = self
            .graph
            .nodes
            .iter()
            .map(|node| &node.document)
            .filter(|document| !self.hidden.contains(document.id.as_str()));
        let overlaps = documents.filter_map(|document| {
            let theirs = words::stems(&document.body.text);
            let (unit, score) = stems.iter().map(|(unit, ours)| (unit, similarity(ours, &theirs))).max_by(|a, b| a.1.total_cmp(&b.1))?;
            (score >= OVERLAP).then(|| json!({ "existing_doc_id": document.id, "similarity": score, "reason": format!("it has many of the words of `{}`", unit.doc_id) }))
        });
        overlaps.collect()
    }

    fn coverage<'u>(&self, units: impl Iterator<Item = &'u Unit>) -> Value {
        let proposed: BTreeSet<_> = units
            .flat_map(|unit| &unit.edge_hints)
            .filter(|hint| hint.source_type == Source::Path)
            .map(|hint| &hint.source_value)
            .collect();
        let (old, new): (Vec<_>, Vec<_>) = proposed.iter().partition::<Vec<&&String>, _>(|glob| {
            self.graph.edges_at(&name::join(&glob::base(glob), "\u{1}")).next().is_some()
        });
        let summary = format!("{} of {} globs have no route yet", new.len(), proposed.len());
        json!({ "proposed_path_globs": proposed, "existing_pattern_matches": old.len(), "estimated_new_coverage_globs": new.len(), "summary": summary })
    }

    pub fn analyze_batch(&self, items: Vec<Input>) -> Result<Value> {
        if items.is_empty() {
            return Err(invalid("`items` is empty", "give at least one document"));
        }
        let mut taken = HashSet::new();
        let plans = items
            .into_iter()
            .enumerate()
            .map(|(at, input)| self.plan(input, &format!("-b{at}"), &mut taken))
            .collect::<Result<Vec<_>>>()?;
        let stems: Vec<Vec<_>> = plans
            .iter()
            .map(|plan| {
                plan.suggested_units.iter().map(|unit| words::stems(&unit.content_slice)).collect()
            })
            .collect();
        let pairs = (0..plans.len()).flat_map(|a| (a + 1..plans.len()).map(move |b| (a, b)));
        let overlap = pairs.filter_map(|(a, b)| {
            let scores = stems[a].iter().enumerate().flat_map(|(at, ours)| stems[b].iter().map(move |theirs| (at, similarity(ours, theirs))));
            let (at, score) = scores.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, score)| score >= OVERLAP)?;
            let excerpt: String = plans[a].suggested_units[at].content_slice.chars().take(160).collect();
            Some(json!({ "source_labels": [plans[a].source_label, plans[b].source_label], "similarity": score, "overlap_excerpt": excerpt }))
        });
        let coverage = self.coverage(plans.iter().flat_map(|plan| &plan.suggested_units));
        Ok(
            json!({ "algorithm_version": ALGORITHM, "plans": plans, "cross_doc_overlap": overlap.collect::<Value>(), "total_coverage_delta": coverage }),
        )
    }

    /// Makes one observation of each unit, and one bundle of all their proposals, or nothing.
    pub fn execute(&self, plans: Vec<Plan>, bundle: Option<String>) -> Result<Value> {
        let bundle = bundle
            .filter(|bundle| !bundle.trim().is_empty())
            .unwrap_or_else(|| format!("bundle-{}", random_id(4)));
        self.state.atomically(|| {
            let pending = self.state.proposals(Some(Status::Pending))?;
            if self.state.proposals(None)?.iter().any(|proposal| proposal.bundle_id.as_ref() == Some(&bundle)) {
                return Err(refused(format!("the bundle `{bundle}` exists"), "give another `bundle_id`, or none"));
            }
            let mut ids: HashSet<_> = pending.iter().filter_map(|proposal| proposal.payload.rewrites()).map(str::to_owned).collect();
            let (mut editor, mut report, mut observations) = (self.editor(), Processed::default(), Vec::new());
            for import in plans.into_iter().map(Plan::imports).collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                if !ids.insert(import.doc_id.clone()) {
                    return Err(refused(format!("`{}` is in the plan twice, or in a pending proposal", import.doc_id), "give each unit an id of its own, and settle that proposal first"));
                }
                let observation = self.imported(&import)?;
                observations.push(observation.id.clone());
                self.settle(&mut editor, observation, Some(&bundle), &mut report)?;
            }
            Ok(json!({ "bundle_id": bundle, "proposal_ids": report.proposal_ids, "observation_ids": observations, "skipped_duplicate_count": report.skipped }))
        })
    }
}

impl Plan {
    fn imports(self) -> Result<Vec<Import>> {
        if self.algorithm_version != ALGORITHM
            || !(1..=MAX_UNITS).contains(&self.suggested_units.len())
        {
            return Err(invalid(
                format!("this is not a plan of `{ALGORITHM}` with 1 to {MAX_UNITS} units"),
                "take one from `analyze_doc`",
            ));
        }
        let is_alone = self.suggested_units.len() == 1;
        let import = |unit: Unit| {
            let section = self.resolved_source_path.clone().zip(unit.section);
            let section = section.map(|(asset_path, heading)| SourceRef {
                asset_path,
                anchor_type: AnchorType::Section,
                anchor_value: Some(format!("## {heading}")),
            });
            Import {
                doc_id: unit.doc_id,
                title: unit.title,
                kind: unit.kind,
                content: Some(unit.content_slice),
                file_path: None,
                edge_hints: unit.edge_hints,
                tags: unit.tags,
                source_path: self
                    .resolved_source_path
                    .clone()
                    .filter(|_| is_alone && section.is_none()),
                source_refs: section
                    .map_or_else(|| self.source_refs.clone(), |section| vec![section]),
            }
        };
        Ok(self.suggested_units.into_iter().map(import).collect())
    }
}
