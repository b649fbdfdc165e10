//! How the knowledge is used, and what is waiting for a person.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value, json};

use super::{
    Learner,
    observation::{EventType, Outcome, word},
    payload::Payload,
    proposal::Status,
    state::time,
    without_nulls,
};
use crate::{
    base::{diagnostic::Result, text::glob},
    select::route::{Graph, Request},
};

/// Near misses are counted over this many of the latest compiles.
const RECENT: usize = 100;

/// The ten most frequent of `words`, each under `key`.
fn top<'a>(key: &str, words: impl Iterator<Item = &'a str>) -> Value {
    let mut counts = BTreeMap::<_, usize>::new();
    for word in words {
        *counts.entry(word).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts.into_iter().take(10).map(|(word, count)| json!({ key: word, "count": count })).collect()
}

impl Learner<'_> {
    /// `graph` is that of the caller.
    pub fn stats(&self, graph: &Graph) -> Result<Value> {
        let audits = self.state.audits()?;
        let files: HashSet<_> =
            audits.iter().flat_map(|audit| &audit.request.target_files).collect();
        let served = audits.iter().flat_map(|audit| {
            audit
                .base_doc_ids
                .iter()
                .chain(&audit.template_doc_ids)
                .chain(audit.expanded_doc_ids.iter().flatten())
        });
        let recent: Vec<&Request> =
            audits.iter().rev().take(RECENT).map(|audit| &audit.request).collect();
        let missed = recent
            .into_iter()
            .flat_map(|request| graph.near_misses(request))
            .map(|miss| miss.pattern);
        let mut waiting = BTreeMap::<_, usize>::new();
        let pending = self.state.observations(None, Some(Outcome::Pending))?.into_iter();
        for observation in pending.filter_map(|observation| self.observed(observation)) {
            *waiting.entry(word(observation.event_type)).or_default() += 1;
        }
        let stale: BTreeSet<_> = self.stale()?.into_iter().map(|(id, _)| id).collect();
        let entries = self
            .loaded
            .layers
            .iter()
            .flat_map(|layer| layer.routes.iter().flat_map(|routes| &routes.entries));
        let orphaned: usize = entries
            .filter(|route| !self.documents.contains_key(route.doc.as_str()))
            .map(|route| route.tags.len())
            .sum();
        let compiles = u32::try_from(audits.len()).unwrap_or(u32::MAX);
        let used: f64 = audits.iter().map(|audit| audit.budget_utilization).sum();
        let served = served.map(String::as_str).filter(|id| !self.is_hidden(id));
        let total = self.state.count("SELECT coalesce(max(number), 0) FROM compiles", [])?;
        Ok(json!({
            "knowledge": {
                "approved_docs": graph.nodes.len(),
                "approved_edges": graph.edges.len(),
                "pending_proposals": self.visible(Some(Status::Pending))?.len(),
                "knowledge_version": graph.version(),
            },
            "usage": {
                "total_compiles": total,
                "unique_target_files": files.len(),
                "avg_budget_utilization": (compiles > 0).then(|| used / f64::from(compiles)),
                "most_referenced_docs": top("doc_id", served),
                "most_missed_patterns": top("pattern", missed),
            },
            "health": {
                "stale_docs_count": stale.len(),
                "stale_file_anchored_doc_ids": stale,
                "unanalyzed_observations": waiting.values().sum::<usize>(),
                "unanalyzed_by_event_type": waiting,
                "orphaned_tag_mappings": orphaned,
            },
            // The files in git are what is shared, so there is no bundle to be in step with.
            "project_share": { "state": "not_configured" },
        }))
    }

    /// Where agents have worked in the last `hours`, and what they missed.
    pub fn workspace_status(&self, hours: u32) -> Result<Value> {
        let since = time(hours);
        let mut regions = BTreeMap::new();
        for audit in self.state.audits()?.into_iter().filter(|audit| audit.created_at >= since) {
            let latest = |file: &String| {
                (glob::beside(file), (audit.created_at.clone(), audit.request.agent_id.clone()))
            };
            regions.extend(audit.request.target_files.iter().map(latest));
        }
        let mut regions = Vec::from_iter(regions);
        regions.sort_by(|a, b| b.1.0.cmp(&a.1.0));
        let region = |(pattern, (at, agent)): (String, (String, Option<String>))| {
            without_nulls(
                json!({ "path_pattern": pattern, "last_compiled": at, "agent_id": agent }),
            )
        };

        let proposals = self
            .state
            .proposals(None)?
            .into_iter()
            .filter(|proposal| matches!(proposal.status, Status::Pending | Status::Approved));
        let answered: HashSet<_> = proposals.flat_map(|proposal| proposal.evidence).collect();
        let mut misses = BTreeMap::<_, usize>::new();
        for observation in self
            .state
            .observations(Some(EventType::CompileMiss), None)?
            .iter()
            .filter(|miss| miss.created_at >= since && !answered.contains(&miss.id))
        {
            if let Ok(Payload::Miss(miss)) =
                Payload::read(EventType::CompileMiss, &observation.payload, self.place)
            {
                let doc = miss.missing_doc.map(|id| id.0).filter(|id| !self.is_hidden(id));
                *misses.entry((BTreeSet::from_iter(miss.target_files), doc)).or_default() += 1;
            }
        }
        let mut misses = Vec::from_iter(misses);
        misses.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let misses = misses.into_iter().take(100).map(|((files, doc), count)| {
            without_nulls(json!({ "target_files": files, "missing_doc": doc, "count": count }))
        });
        let stale = self.stale()?;
        let at_level = |level| stale.iter().filter(|(_, other)| *other == level).count();
        Ok(json!({
            "since": since,
            "window_hours": hours,
            "active_regions": regions.into_iter().take(100).map(region).collect::<Value>(),
            "unresolved_misses": misses.collect::<Value>(),
            "pending_proposal_count": self.visible(Some(Status::Pending))?.len(),
            "reconcile_backlog": {
                "hash_sync_stale": at_level(1),
                "anchor_sync_stale": at_level(2),
                "semantic_review_pending": at_level(3),
            },
        }))
    }
}
