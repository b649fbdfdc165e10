//! Import analysis: a text split into a plan of documents. It writes nothing.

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
    change::{AnchorType, Hint, SourceRef},
    invalid,
    payload::{Import, Kind},
};
use crate::{
    base::{
        diagnostic::Result,
        text::{
            front_matter::{self, Page, trim_blank_lines},
            glob,
            markdown::Outline,
            name, words,
        },
    },
    model::{opencontext::Filled, segment},
    select::route::{Source, share},
};

const ALGORITHM: &str = "import-plan/1";
/// The size over which a document is deferred.
pub(super) const LARGE: usize = 4096;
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
    diagnostics: Vec<Value>,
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

/// Each `##` part of `text` with its title, and whether that title finds it and nothing more.
fn parts(text: &str) -> Vec<(&str, String, bool)> {
    let sections = Outline::of(text).sections(text);
    let starts: Vec<_> = sections.iter().filter(|section| section.level == 2).collect();
    let part = |at: usize| {
        let (section, title) = (starts[at], &text[starts[at].title.clone()]);
        let end = starts.get(at + 1).map_or(text.len(), |next| next.range.start);
        let before = trim_blank_lines(if at == 0 { &text[..section.range.start] } else { "" });
        // The title of the whole says nothing of its first part.
        let is_title = before.starts_with("# ") && !before.contains('\n');
        let before = if is_title { "" } else { before };
        let content = format!("{before}\n\n{}", trim_blank_lines(&text[section.body_start..end]));
        let content = trim_blank_lines(&content);
        let is_unique =
            || sections.iter().filter(|it| text[it.title.clone()] == *title).count() == 1;
        let is_section = before.is_empty()
            && !title.is_empty()
            && text[section.range.end..end].trim().is_empty()
            && starts.len() <= MAX_UNITS
            && is_unique();
        (!content.is_empty()).then(|| (title, content.to_owned(), is_section))
    };
    (0..starts.len()).filter_map(part).collect()
}

/// A route for each folder of code that `text` names.
fn hints(text: &str) -> Vec<Hint> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        crate::base::text::pattern(
            r"(?:^|[^\w/.-])(?:\./)?((?:src|tests?|docs|lib|app|crates|packages)/[\w./-]*)",
        )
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
    pub fn analyze_doc(&self, input: Input) -> Result<Plan> {
        self.plan(input, "", &mut HashSet::new())
    }

    /// `suffix` ends each id, and `taken` holds the ids of the plans before it.
    fn plan(&self, input: Input, suffix: &str, taken: &mut HashSet<String>) -> Result<Plan> {
        input.source_refs.iter().try_for_each(|reference| reference.check(self.place))?;
        let (path, file) = self.text_of(input.file_path.as_deref(), input.content)?;
        let text = front_matter::split(&file).unwrap_or_else(|_| Page::whole(&file)).body;
        if text.is_empty() {
            return Err(invalid("the text is blank", "give a document"));
        }
        let label = input.source_label.or(path.clone());
        let mut parts = parts(text);
        let is_whole = parts.is_empty();
        if is_whole {
            let sections = Outline::of(text).sections(text);
            let title = sections.first().map(|section| &text[section.title.clone()]);
            parts.push((title.or(label.as_deref()).unwrap_or_default(), text.to_owned(), false));
        }
        if parts.len() + taken.len() > MAX_UNITS {
            return Err(invalid(
                format!("there are over {MAX_UNITS} sections"),
                "import fewer at a time",
            ));
        }

        let unit = |(index, (title, content, is_section)): (usize, (&str, String, bool))| {
            let title = if title.trim().is_empty() { "Untitled" } else { title };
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
                (
                    content.len() > LARGE,
                    "oversize_unit",
                    "it is over 4096 bytes, and will be deferred",
                ),
                (
                    edge_hints.is_empty() && tags.is_empty(),
                    "weak_routing_signal",
                    "no request selects it",
                ),
                (
                    path.is_some() && !is_live,
                    "semantic_review_only",
                    "it will be a copy of the file's text",
                ),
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
                materialization_kind: if is_whole && path.is_some() {
                    "whole-file"
                } else if is_live {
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
                    .filter(|(holds, ..)| *holds)
                    .map(|(_, code, message)| json!({ "code": code, "message": message }))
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
            .filter(|document| !self.is_hidden(&document.id));
        let overlaps = documents.filter_map(|document| {
            let theirs = words::stems(&document.body.text);
            let scores = stems.iter().map(|(unit, ours)| (unit, similarity(ours, &theirs)));
            let (unit, score) = scores.max_by(|a, b| a.1.total_cmp(&b.1))?;
            let reason = format!("it has many of the words of `{}`", unit.doc_id);
            (score >= OVERLAP).then(
                || json!({ "existing_doc_id": document.id, "similarity": score, "reason": reason }),
            )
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
            let any_file = name::join(&glob::base(glob), "\u{1}");
            self.graph.edges_at(&any_file).any(|edge| !self.is_hidden(&edge.link.target))
        });
        let summary = format!("{} of {} globs have no route yet", new.len(), proposed.len());
        json!({
            "proposed_path_globs": proposed,
            "existing_pattern_matches": old.len(),
            "estimated_new_coverage_globs": new.len(),
            "summary": summary,
        })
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
            let scores = stems[a].iter().enumerate().flat_map(|(at, ours)| {
                stems[b].iter().map(move |theirs| (at, similarity(ours, theirs)))
            });
            let (at, score) = scores.max_by(|a, b| a.1.total_cmp(&b.1))?;
            let text = &plans[a].suggested_units[at].content_slice;
            (score >= OVERLAP).then(|| {
                json!({
                    "source_labels": [plans[a].source_label, plans[b].source_label],
                    "similarity": score,
                    "overlap_excerpt": text.chars().take(160).collect::<String>(),
                })
            })
        });
        let units = plans.iter().flat_map(|plan| &plan.suggested_units);
        Ok(json!({
            "algorithm_version": ALGORITHM,
            "plans": plans,
            "cross_doc_overlap": overlap.collect::<Value>(),
            "total_coverage_delta": self.coverage(units),
        }))
    }
}

impl Plan {
    pub(super) fn imports(self) -> Result<Vec<Import>> {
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
