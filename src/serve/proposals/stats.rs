//! `get_stats` and `workspace_status`: how the knowledge is used, and what waits for a person.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashSet},
};

use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{
    Workspace,
    observation::{EventType, ObservationOutcome},
    payload::{Payload, Staleness},
    proposal::ProposalStatus,
    state::hours_ago,
};
use crate::{
    base::{
        diagnostic::Result,
        text::{Named, glob},
    },
    select::route::Graph,
};

/// Near misses are counted over this many of the latest compiles.
const RECENT: usize = 100;
/// The length of each ranking in `get_stats`.
const MAX_RANKED: usize = 10;
/// The length of each list in `workspace_status`.
const MAX_LISTED: usize = 100;

/// The reply of `get_stats`.
#[derive(Debug, Serialize)]
pub(crate) struct Stats {
    knowledge: KnowledgeStats,
    usage: UsageStats,
    health: HealthStats,
}

#[derive(Debug, Serialize)]
struct KnowledgeStats {
    approved_docs: usize,
    approved_edges: usize,
    pending_proposals: usize,
    knowledge_version: u64,
}

#[derive(Debug, Serialize)]
struct UsageStats {
    total_compiles: usize,
    unique_target_files: usize,
    /// Null before the first compile.
    avg_budget_utilization: Option<f64>,
    most_referenced_docs: Vec<DocumentCount>,
    most_missed_patterns: Vec<PatternCount>,
}

#[derive(Debug, Serialize)]
struct DocumentCount {
    doc_id: String,
    count: usize,
}

#[derive(Debug, Serialize)]
struct PatternCount {
    pattern: String,
    count: usize,
}

#[derive(Debug, Serialize)]
struct HealthStats {
    stale_docs_count: usize,
    stale_file_anchored_doc_ids: BTreeSet<String>,
    unanalyzed_observations: usize,
    unanalyzed_by_event_type: BTreeMap<&'static str, usize>,
    /// How many tags `routes.yaml` gives to documents that do not exist.
    orphaned_tag_mappings: usize,
}

/// The reply of `workspace_status`.
#[derive(Debug, Serialize)]
pub(crate) struct WorkspaceStatus {
    since: String,
    window_hours: u32,
    active_regions: Vec<ActiveRegion>,
    unresolved_misses: Vec<UnresolvedMiss>,
    pending_proposal_count: usize,
    reconcile_backlog: Backlog,
    notices: Vec<String>,
}

/// A folder for which context was compiled, with the latest such compile.
#[skip_serializing_none]
#[derive(Debug, Serialize)]
struct ActiveRegion {
    path_pattern: String,
    last_compiled: String,
    agent_id: Option<String>,
}

/// Equal `compile_miss` reports that no proposal answers, and no route covers yet.
#[skip_serializing_none]
#[derive(Debug, Serialize)]
struct UnresolvedMiss {
    target_files: BTreeSet<String>,
    missing_doc: Option<String>,
    count: usize,
}

/// How many documents are stale, at each level.
#[derive(Debug, Serialize)]
struct Backlog {
    hash_sync_stale: usize,
    anchor_sync_stale: usize,
    semantic_review_pending: usize,
}

fn tally<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

/// The `limit` most frequent of `items`, with their counts. Ties are in the items' own order.
fn most_frequent<T: Ord>(
    items: impl IntoIterator<Item = T>,
    limit: usize,
) -> impl Iterator<Item = (T, usize)> {
    let mut counts = Vec::from_iter(tally(items));
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.into_iter().take(limit)
}

impl Workspace<'_> {
    /// `graph` must be the caller's own, which lacks the documents that the caller may not read.
    pub fn stats(&self, graph: &Graph) -> Result<Stats> {
        let knowledge = KnowledgeStats {
            approved_docs: graph.nodes.len(),
            approved_edges: graph.edges.len(),
            pending_proposals: self.visible_proposals(Some(ProposalStatus::Pending))?.len(),
            knowledge_version: graph.version(),
        };
        Ok(Stats { knowledge, usage: self.usage(graph)?, health: self.health()? })
    }

    fn usage(&self, graph: &Graph) -> Result<UsageStats> {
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
        let served = served.filter(|id| !self.is_hidden(id));
        let recent = audits.iter().rev().take(RECENT);
        let missed =
            recent.flat_map(|audit| graph.near_misses(&audit.request)).map(|miss| miss.pattern);
        let compiles = u32::try_from(audits.len()).unwrap_or(u32::MAX);
        let used: f64 = audits.iter().map(|audit| audit.budget_utilization).sum();
        Ok(UsageStats {
            total_compiles: self
                .state
                .count("SELECT coalesce(max(number), 0) FROM compiles", [])?,
            unique_target_files: files.len(),
            avg_budget_utilization: (compiles > 0).then(|| used / f64::from(compiles)),
            most_referenced_docs: most_frequent(served, MAX_RANKED)
                .map(|(id, count)| DocumentCount { doc_id: id.clone(), count })
                .collect(),
            most_missed_patterns: most_frequent(missed, MAX_RANKED)
                .map(|(pattern, count)| PatternCount { pattern: pattern.to_owned(), count })
                .collect(),
        })
    }

    fn health(&self) -> Result<HealthStats> {
        let pending = self.state.observations(None, Some(ObservationOutcome::Pending))?.into_iter();
        let pending = pending.filter_map(|observation| self.visible_observation(observation));
        let by_event_type = tally(pending.map(|observation| observation.event_type.name()));
        let stale: BTreeSet<_> = self.stale()?.into_iter().map(|(id, _)| id).collect();
        let routes = self.loaded.layers.iter().filter_map(|layer| layer.routes.as_ref());
        let orphaned = routes
            .flat_map(|routes| &routes.entries)
            .filter(|route| !self.documents.contains_key(route.doc.as_str()));
        Ok(HealthStats {
            stale_docs_count: stale.len(),
            stale_file_anchored_doc_ids: stale,
            unanalyzed_observations: by_event_type.values().sum(),
            unanalyzed_by_event_type: by_event_type,
            orphaned_tag_mappings: orphaned.map(|route| route.tags.len()).sum(),
        })
    }

    /// Where agents have worked in the last `hours`, and what they missed. The reply ends with the
    /// server's `notices`.
    pub fn workspace_status(&self, hours: u32, notices: Vec<String>) -> Result<WorkspaceStatus> {
        let since = hours_ago(hours);
        let stale = self.stale()?;
        let at_level = |level| stale.iter().filter(|(_, other)| *other == level).count();
        Ok(WorkspaceStatus {
            window_hours: hours,
            active_regions: self.active_regions(&since)?,
            unresolved_misses: self.unresolved_misses(&since)?,
            pending_proposal_count: self.visible_proposals(Some(ProposalStatus::Pending))?.len(),
            reconcile_backlog: Backlog {
                hash_sync_stale: at_level(Staleness::LINES_CHANGED),
                anchor_sync_stale: at_level(Staleness::SOURCE_BROKEN),
                semantic_review_pending: at_level(Staleness::CODE_CHANGED),
            },
            since,
            notices,
        })
    }

    /// The folders that were compiled for at the time `since` or later, the latest first.
    fn active_regions(&self, since: &str) -> Result<Vec<ActiveRegion>> {
        let audits = self.state.audits()?;
        let mut latest = BTreeMap::new();
        for audit in audits.iter().filter(|audit| audit.created_at.as_str() >= since) {
            for file in &audit.request.target_files {
                latest.insert(glob::beside(file), audit);
            }
        }
        let mut latest = Vec::from_iter(latest);
        latest.sort_by_key(|&(_, audit)| Reverse(&audit.created_at));
        let regions =
            latest.into_iter().take(MAX_LISTED).map(|(path_pattern, audit)| ActiveRegion {
                path_pattern,
                last_compiled: audit.created_at.clone(),
                agent_id: audit.request.agent_id.clone(),
            });
        Ok(regions.collect())
    }

    /// The unanswered misses from the time `since` or later, the most frequent first.
    fn unresolved_misses(&self, since: &str) -> Result<Vec<UnresolvedMiss>> {
        let mut proposals = self.state.proposals(None)?;
        proposals.retain(|proposal| {
            matches!(proposal.status, ProposalStatus::Pending | ProposalStatus::Approved)
        });
        let answered: HashSet<_> =
            proposals.into_iter().flat_map(|proposal| proposal.evidence).collect();
        let mut misses = Vec::new();
        for observation in self.state.observations(Some(EventType::CompileMiss), None)? {
            if observation.created_at.as_str() >= since
                && !answered.contains(&observation.id)
                && let Ok(Payload::Miss(miss)) =
                    Payload::read(EventType::CompileMiss, &observation.payload, self.place)
            {
                let compile =
                    observation.related_compile_id.and_then(|id| self.state.audit(&id).ok());
                if self.is_covered(&miss, &compile.map(|it| it.base_doc_ids).unwrap_or_default()) {
                    continue;
                }
                let is_shown = |it: &String| !self.is_hidden(self.document_named(it).unwrap_or(it));
                let missing_doc = miss.missing_doc.map(|id| id.0).filter(is_shown);
                misses.push((BTreeSet::from_iter(miss.target_files), missing_doc));
            }
        }
        let misses =
            most_frequent(misses, MAX_LISTED).map(|((target_files, missing_doc), count)| {
                UnresolvedMiss { target_files, missing_doc, count }
            });
        Ok(misses.collect())
    }
}
