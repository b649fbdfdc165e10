//! Finds the documents that should be split.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    Workspace,
    editor::to_value,
    observation::{EventType, Observation},
    payload::{DocGap, GapKind, GapMetrics, Miss, NextAction, Payload},
};
use crate::{
    base::{diagnostic::Result, text::glob},
    model::opencontext::NonEmpty,
    select::route::share,
};

const ALGORITHM: &str = "split/1";
/// A candidate for a split was served by at least this many compiles.
const MIN_EXPOSURES: usize = 10;
/// A candidate was reported as lacking at least this often.
const MIN_GAPS: usize = 3;
/// Those reports are about at least this many folders.
const MIN_FOLDERS: usize = 2;
/// Those reports follow at least this share of the candidate's compiles.
const MIN_RATE: f64 = 0.15;
/// That share is at least this many times the median of the documents of the same kind.
const MIN_TIMES_MEDIAN: f64 = 3.0;

impl Workspace<'_> {
    /// Records a `split_candidate` observation for each document that is served often, and often
    /// reported as lacking for different folders.
    pub(super) fn find_splits(&self) -> Result<()> {
        let mut gaps = BTreeMap::<String, Vec<(Observation, Vec<String>)>>::new();
        for observation in self.state.observations(Some(EventType::CompileMiss), None)? {
            if let Ok(Payload::Miss(Miss { target_doc_id: Some(id), target_files, .. })) =
                Payload::read(EventType::CompileMiss, &observation.payload, self.place)
            {
                gaps.entry(id.0).or_default().push((observation, target_files));
            }
        }
        if gaps.values().all(|gaps| gaps.len() < MIN_GAPS) {
            return Ok(());
        }
        let audits = self.state.audits()?;
        let mut exposures = HashMap::<&str, HashSet<&str>>::new();
        for (audit, id) in
            audits.iter().flat_map(|audit| audit.base_doc_ids.iter().map(move |id| (audit, id)))
        {
            exposures.entry(id).or_default().insert(&audit.compile_id);
        }
        for (id, gaps) in &mut gaps {
            gaps.retain(|(gap, _)| {
                exposures
                    .get(id.as_str())
                    .zip(gap.related_compile_id.as_deref())
                    .is_some_and(|(served, compile)| served.contains(compile))
            });
        }
        let rate = |id: &str| {
            share(gaps.get(id).map_or(0, Vec::len), exposures.get(id).map_or(0, HashSet::len))
        };
        let kind = |id: &str| self.graph.node(id).map(|node| &node.document.kind);
        let recorded = self.split_candidates()?;
        for (id, gaps) in gaps.iter().filter(|(id, gaps)| {
            gaps.len() >= MIN_GAPS && exposures[id.as_str()].len() >= MIN_EXPOSURES
        }) {
            let mut cohort: Vec<_> = exposures
                .keys()
                .filter(|other| kind(other) == kind(id))
                .map(|other| rate(other))
                .collect();
            cohort.sort_by(f64::total_cmp);
            // If no other document has this kind, there is no median to compare with.
            let median = if cohort.len() > 1 { cohort[(cohort.len() - 1) / 2] } else { 0.0 };
            let scopes: BTreeSet<_> =
                gaps.iter().flat_map(|(_, files)| files).map(|file| glob::beside(file)).collect();
            let min_rate = f64::max(MIN_RATE, MIN_TIMES_MEDIAN * median);
            if scopes.len() >= MIN_FOLDERS && rate(id) >= min_rate && !recorded.contains(id) {
                let compiles: BTreeSet<_> =
                    gaps.iter().filter_map(|(gap, _)| gap.related_compile_id.clone()).collect();
                let gap = DocGap {
                    gap_kind: GapKind::SplitCandidate,
                    target_doc_id: Some(NonEmpty(id.clone())),
                    metrics: GapMetrics {
                        exposure_count: exposures[id.as_str()].len(),
                        content_gap_count: gaps.len(),
                        distinct_clusters: scopes.len(),
                        cohort_gap_rate: median,
                    },
                    scope_patterns: scopes.into_iter().collect(),
                    evidence_observation_ids: gaps.iter().map(|(gap, _)| gap.id.clone()).collect(),
                    evidence_compile_ids: compiles.into_iter().collect(),
                    suggested_next_action: NextAction::Split,
                    algorithm_version: NonEmpty(ALGORITHM.to_owned()),
                };
                let observation = Observation::new(EventType::DocGapDetected, to_value(&gap));
                self.state.save_observation(&observation)?;
            }
        }
        Ok(())
    }

    /// The ids of the documents that are recorded as a `split_candidate` already.
    fn split_candidates(&self) -> Result<HashSet<String>> {
        let mut ids = HashSet::new();
        for observation in self.state.observations(Some(EventType::DocGapDetected), None)? {
            if let Ok(Payload::DocGap(gap)) = observation.parse_payload()
                && gap.gap_kind == GapKind::SplitCandidate
            {
                ids.extend(gap.target_doc_id.map(|id| id.0));
            }
        }
        Ok(ids)
    }
}
