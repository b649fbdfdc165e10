//! The audit of compiles: the request of each recent `compile_context` call, and what it served.

use std::time::{Duration, Instant};

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    State, not_found,
    state::{now, random_id, to_json},
};
use crate::{
    base::diagnostic::Result,
    select::route::{Answer, AnswerList, Delivery, Graph, Request, Served, share},
};

/// How many of the latest compiles are kept.
const KEPT: i64 = 10_000;
/// A stored request keeps this many elements of each list.
const MAX_LISTED: usize = 200;
/// A stored request keeps this many characters of each text.
const MAX_CHARACTERS: usize = 2000;

/// The stored record of one compile.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct CompileAudit {
    pub compile_id: String,
    pub snapshot_id: String,
    knowledge_version: u64,
    pub request: Request,
    pub created_at: String,
    pub base_doc_ids: Vec<String>,
    pub template_doc_ids: Vec<String>,
    pub expanded_doc_ids: Option<Vec<String>>,
    policy_omitted_doc_ids: Vec<String>,
    layer_classification: IndexMap<String, Option<String>>,
    budget_dropped: Vec<DroppedDocument>,
    delivery_stats: DeliveryStats,
    pub budget_utilization: f64,
    budget_exceeded: bool,
    performance: Performance,
    expanded_tagging: Tagging,
}

/// A document that was deferred because it did not fit in the budget.
#[derive(Debug, Serialize, Deserialize)]
struct DroppedDocument {
    doc_id: String,
    bytes: usize,
    reason: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct DeliveryStats {
    inline_count: usize,
    inline_total_bytes: usize,
    deferred_count: usize,
    deferred_total_bytes: usize,
    omitted_count: usize,
    omitted_total_bytes: usize,
}

/// Only `routing_ms` is stored. The other fields are set when the record is read.
#[skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize)]
struct Performance {
    /// A record from an older build may lack it.
    #[serde(default)]
    routing_ms: f64,
    near_miss_edge_scan_ms: Option<f64>,
    near_miss_edges_evaluated: Option<usize>,
}

/// Which tags a request had, and how many documents they added.
#[derive(Debug, Serialize, Deserialize)]
struct Tagging {
    tags_source: Option<TagSource>,
    requested_tags: Vec<String>,
    accepted_tags: Vec<String>,
    ignored_unknown_count: usize,
    matched_doc_count: usize,
}

/// Who chose the tags of a request.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum TagSource {
    #[serde(rename = "agent")]
    Agent,
    /// The small language model of `--ollama-url`.
    #[serde(rename = "slm")]
    Tagger,
}

/// The reply of `get_compile_audit`.
#[derive(Debug, Serialize)]
struct AuditReply<Miss> {
    #[serde(flatten)]
    audit: CompileAudit,
    near_miss_edges: Vec<Miss>,
}

impl CompileAudit {
    /// A new `compile_id`. It sorts by time, so SQLite only ever appends to the table's index.
    pub fn new_id() -> String {
        format!("{:012x}{}", Timestamp::now().as_millisecond(), random_id(8))
    }

    pub fn new(
        request: &Request,
        answer: &Answer<'_>,
        tags_source: Option<TagSource>,
        took: Duration,
    ) -> Self {
        // The audit also lists the documents that `min_relevance` removed from the answer.
        let ids = |class: AnswerList, list: &[Served<'_>]| {
            let irrelevant = answer
                .trace
                .irrelevant
                .iter()
                .filter(|(other, _)| *other == class)
                .map(|&(_, id)| id);
            list.iter().map(|served| served.doc_id).chain(irrelevant).map(str::to_owned).collect()
        };
        let with = |delivery| answer.served().filter(move |served| served.delivery == delivery);
        let bytes = |delivery| with(delivery).map(|served| served.content_bytes).sum::<usize>();
        let dropped = answer.trace.dropped.iter().map(|dropped| DroppedDocument {
            doc_id: dropped.doc_id.to_owned(),
            bytes: dropped.bytes,
            reason: dropped.reason.to_owned(),
        });
        let (request, expanded) = (shortened(request), answer.expanded.as_ref());
        Self {
            compile_id: answer.compile_id.clone(),
            snapshot_id: answer.snapshot_id.clone(),
            knowledge_version: answer.knowledge_version,
            created_at: now(),
            template_doc_ids: ids(AnswerList::Templates, &answer.base.templates),
            base_doc_ids: ids(AnswerList::Documents, &answer.base.documents),
            expanded_doc_ids: expanded
                .map(|expanded| ids(AnswerList::Expanded, &expanded.documents)),
            policy_omitted_doc_ids: with(Delivery::Omitted)
                .map(|served| served.doc_id.to_owned())
                .collect(),
            layer_classification: answer
                .trace
                .zones
                .iter()
                .take(MAX_LISTED)
                .map(|(file, zone)| (file.clone(), zone.map(str::to_owned)))
                .collect(),
            budget_dropped: dropped.collect(),
            delivery_stats: DeliveryStats {
                inline_count: with(Delivery::Inline).count(),
                inline_total_bytes: bytes(Delivery::Inline),
                deferred_count: with(Delivery::Deferred).count(),
                deferred_total_bytes: bytes(Delivery::Deferred),
                omitted_count: with(Delivery::Omitted).count(),
                omitted_total_bytes: bytes(Delivery::Omitted),
            },
            budget_utilization: share(bytes(Delivery::Inline), request.budget()),
            budget_exceeded: answer.trace.overrun.is_some(),
            performance: Performance { routing_ms: milliseconds(took), ..Performance::default() },
            expanded_tagging: Tagging {
                tags_source,
                requested_tags: request.intent_tags.clone().unwrap_or_default(),
                accepted_tags: expanded
                    .map(|expanded| expanded.accepted.clone())
                    .unwrap_or_default(),
                ignored_unknown_count: expanded.map_or(0, |expanded| expanded.ignored),
                matched_doc_count: expanded.map_or(0, |expanded| expanded.documents.len()),
            },
            request,
        }
    }

    /// Removes the documents for which `is_hidden` holds. Whoever reads the record may have a
    /// narrower role than the agent that made the request.
    pub fn hide(&mut self, is_hidden: impl Fn(&str) -> bool) {
        let lists =
            [&mut self.base_doc_ids, &mut self.template_doc_ids, &mut self.policy_omitted_doc_ids];
        for ids in lists.into_iter().chain(&mut self.expanded_doc_ids) {
            ids.retain(|id| !is_hidden(id));
        }
        self.budget_dropped.retain(|dropped| !is_hidden(&dropped.doc_id));
    }

    /// Adds the request's near misses, which are not stored. They are computed from `graph`, so
    /// there are none if the knowledge has changed since the compile.
    pub fn with_near_misses(mut self, graph: &Graph) -> impl Serialize {
        let is_current = graph.snapshot.to_string() == self.snapshot_id;
        let started = Instant::now();
        let (near_miss_edges, evaluated) = if is_current {
            (graph.near_misses(&self.request), graph.edges.len())
        } else {
            (Vec::new(), 0)
        };
        self.performance.near_miss_edge_scan_ms = Some(milliseconds(started.elapsed()));
        self.performance.near_miss_edges_evaluated = Some(evaluated);
        AuditReply { audit: self, near_miss_edges }
    }
}

fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

/// A copy of `request` with its lists and texts cut to the size that is stored.
fn shortened(request: &Request) -> Request {
    let text = |text: &String| text.chars().take(MAX_CHARACTERS).collect::<String>();
    let list = |list: &Vec<String>| list.iter().take(MAX_LISTED).map(text).collect();
    Request {
        target_files: list(&request.target_files),
        target_layers: request.target_layers.as_ref().map(list),
        intent_tags: request.intent_tags.as_ref().map(list),
        command: request.command.as_ref().map(text),
        plan: request.plan.as_ref().map(text),
        agent_id: request.agent_id.as_ref().map(text),
        ..*request
    }
}

impl State {
    pub fn record(&self, audit: &CompileAudit) -> Result<()> {
        self.atomically(|| {
            self.execute(
                "INSERT INTO compiles (id, body) VALUES (?1, ?2)",
                (&audit.compile_id, to_json(audit)),
            )?;
            self.execute("DELETE FROM compiles WHERE number <= last_insert_rowid() - ?1", [KEPT])
                .map(drop)
        })
    }

    pub fn audit(&self, id: &str) -> Result<CompileAudit> {
        let audit = self.records("SELECT body FROM compiles WHERE id = ?1", [id])?.pop();
        audit.ok_or_else(|| {
            not_found("compile", id, "give the `compile_id` of a recent `compile_context`")
        })
    }

    /// All stored compiles, the oldest first.
    pub(super) fn audits(&self) -> Result<Vec<CompileAudit>> {
        self.records("SELECT body FROM compiles ORDER BY number", [])
    }
}
