//! Compares a plan with the documents and routes that exist, and with the other plans of its batch.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{ImportPlan, Unit};
use crate::{
    base::text::{glob, name, words},
    select::route::{Source, share},
    serve::proposals::Workspace,
};

/// Two texts overlap if their [`similarity`] is at least this.
const MIN_SIMILARITY: f64 = 0.4;
const MAX_EXCERPT_CHARACTERS: usize = 160;

/// An existing document that overlaps with a unit.
#[derive(Debug, Serialize)]
pub(super) struct DocumentOverlap {
    existing_doc_id: String,
    similarity: f64,
    reason: String,
}

/// Two plans of a batch that have overlapping units.
#[derive(Debug, Serialize)]
pub(super) struct PlanOverlap {
    source_labels: [Option<String>; 2],
    similarity: f64,
    overlap_excerpt: String,
}

/// How many of the suggested globs reach files that have no route yet.
#[derive(Debug, Default, Serialize)]
pub(super) struct Coverage {
    proposed_path_globs: BTreeSet<String>,
    existing_pattern_matches: usize,
    estimated_new_coverage_globs: usize,
    summary: String,
}

/// The Jaccard index of two sets of word stems.
fn similarity(a: &BTreeSet<String>, b: &BTreeSet<String>) -> f64 {
    let common = a.intersection(b).count();
    share(common, a.len() + b.len() - common)
}

fn stems(units: &[Unit]) -> Vec<(&Unit, BTreeSet<String>)> {
    units.iter().map(|unit| (unit, words::stems(&unit.content_slice))).collect()
}

/// The unit with the highest similarity, if that is high enough to count as an overlap.
fn closest<'a>(scores: impl Iterator<Item = (&'a Unit, f64)>) -> Option<(&'a Unit, f64)> {
    scores.max_by(|(_, a), (_, b)| a.total_cmp(b)).filter(|&(_, score)| score >= MIN_SIMILARITY)
}

/// Each pair of `plans` that overlaps.
pub(super) fn between(plans: &[ImportPlan]) -> Vec<PlanOverlap> {
    let plans: Vec<_> = plans.iter().map(|plan| (plan, stems(&plan.suggested_units))).collect();
    let mut overlaps = Vec::new();
    for (index, (first, first_units)) in plans.iter().enumerate() {
        for (second, second_units) in &plans[index + 1..] {
            let scores = first_units.iter().flat_map(|(unit, ours)| {
                second_units.iter().map(move |(_, theirs)| (*unit, similarity(ours, theirs)))
            });
            if let Some((unit, similarity)) = closest(scores) {
                overlaps.push(PlanOverlap {
                    source_labels: [first.source_label.clone(), second.source_label.clone()],
                    similarity,
                    overlap_excerpt: unit
                        .content_slice
                        .chars()
                        .take(MAX_EXCERPT_CHARACTERS)
                        .collect(),
                });
            }
        }
    }
    overlaps
}

impl Workspace<'_> {
    /// The documents that the caller may read and that overlap with one of `units`.
    pub(super) fn overlaps(&self, units: &[Unit]) -> Vec<DocumentOverlap> {
        let units = stems(units);
        let documents = self.graph.nodes.iter().map(|node| &node.document);
        let mut overlaps = Vec::new();
        for document in documents.filter(|document| !self.is_hidden(&document.id)) {
            let theirs = words::stems(&document.body.text);
            let scores = units.iter().map(|(unit, ours)| (*unit, similarity(ours, &theirs)));
            if let Some((unit, similarity)) = closest(scores) {
                overlaps.push(DocumentOverlap {
                    existing_doc_id: document.id.clone(),
                    similarity,
                    reason: format!("it has many of the words of `{}`", unit.doc_id),
                });
            }
        }
        overlaps
    }

    pub(super) fn coverage<'u>(&self, units: impl Iterator<Item = &'u Unit>) -> Coverage {
        let proposed: BTreeSet<_> = units
            .flat_map(|unit| &unit.edge_hints)
            .filter(|hint| hint.source_type == Source::Path)
            .map(|hint| hint.source_value.clone())
            .collect();
        let has_route = |glob: &&String| {
            // Only a wildcard matches this name, so it stands for any file in the glob's folder.
            let any_file = name::join(&glob::base(glob), "\u{1}");
            self.graph.edges_at(&any_file).any(|edge| !self.is_hidden(&edge.link.target))
        };
        let covered = proposed.iter().filter(has_route).count();
        let uncovered = proposed.len() - covered;
        Coverage {
            summary: format!("{uncovered} of {} globs have no route yet", proposed.len()),
            proposed_path_globs: proposed,
            existing_pattern_matches: covered,
            estimated_new_coverage_globs: uncovered,
        }
    }
}
