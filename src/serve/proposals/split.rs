//! Finds the documents that should be split.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::json;

use super::{
    Learner,
    observation::{EventType, Observation},
    payload::{Miss, Payload},
};
use crate::{
    base::{diagnostic::Result, text::glob},
    select::route::share,
};

impl Learner<'_> {
    /// Notes each document that is often served, and often found lacking in different places.
    pub(super) fn find_splits(&self) -> Result<()> {
        let mut gaps = BTreeMap::<String, Vec<(Observation, Vec<String>)>>::new();
        for observation in self.state.observations(Some(EventType::CompileMiss), None)? {
            if let Ok(Payload::Miss(Miss { target_doc_id: Some(id), target_files, .. })) =
                Payload::read(EventType::CompileMiss, &observation.payload, self.place)
            {
                gaps.entry(id.0).or_default().push((observation, target_files));
            }
        }
        if gaps.values().all(|gaps| gaps.len() < 3) {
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
        let noted = self.state.observations(Some(EventType::DocGapDetected), None)?;
        for (id, gaps) in
            gaps.iter().filter(|(id, gaps)| gaps.len() >= 3 && exposures[id.as_str()].len() >= 10)
        {
            let mut cohort: Vec<_> = exposures
                .keys()
                .filter(|other| kind(other) == kind(id))
                .map(|other| rate(other))
                .collect();
            cohort.sort_by(f64::total_cmp);
            // A document that is alone of its kind has nothing to stand out from.
            let median = if cohort.len() > 1 { cohort[(cohort.len() - 1) / 2] } else { 0.0 };
            let scopes: BTreeSet<_> =
                gaps.iter().flat_map(|(_, files)| files).map(|file| glob::beside(file)).collect();
            let is_noted = noted.iter().any(|other| {
                other.payload["target_doc_id"] == **id
                    && other.payload["gap_kind"] == "split_candidate"
            });
            if scopes.len() >= 2 && rate(id) >= f64::max(0.15, 3.0 * median) && !is_noted {
                let observations: Vec<_> = gaps.iter().map(|(gap, _)| &gap.id).collect();
                let compiles: BTreeSet<_> =
                    gaps.iter().filter_map(|(gap, _)| gap.related_compile_id.as_ref()).collect();
                let payload = json!({
                    "gap_kind": "split_candidate",
                    "target_doc_id": id,
                    "scope_patterns": scopes,
                    "evidence_observation_ids": observations,
                    "evidence_compile_ids": compiles,
                    "metrics": {
                        "exposure_count": exposures[id.as_str()].len(),
                        "content_gap_count": gaps.len(),
                        "distinct_clusters": scopes.len(),
                        "cohort_gap_rate": median,
                    },
                    "suggested_next_action": "split_doc",
                    "algorithm_version": "split/1",
                });
                self.state
                    .save_observation(&Observation::new(EventType::DocGapDetected, payload))?;
            }
        }
        Ok(())
    }
}
