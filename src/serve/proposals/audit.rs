//! The audit: what each of the latest compiles was asked, and what it served.

use std::time::{Duration, Instant};

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    State, not_found,
    state::{body, random_id, time},
};
use crate::{
    base::diagnostic::Result,
    select::route::{Answer, Delivery, Graph, Request, Served, share},
};

/// Each new record pushes out the one that is this many older.
const KEPT: i64 = 10_000;
/// How much of a request is kept.
const MAX_LISTED: usize = 200;
const MAX_CHARACTERS: usize = 2000;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Audit {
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
    budget_dropped: Value,
    delivery_stats: Value,
    pub budget_utilization: f64,
    budget_exceeded: bool,
    performance: Value,
    expanded_tagging: Value,
}

impl Audit {
    /// An id that sorts by time, so that the index of the audit only ever grows at its end.
    pub fn new_id() -> String {
        format!("{:012x}{}", Timestamp::now().as_millisecond(), random_id(8))
    }

    /// `tagger` says who chose the tags, if anyone did.
    pub fn new(
        request: &Request,
        answer: &Answer<'_>,
        tagger: Option<&str>,
        took: Duration,
    ) -> Self {
        let ids = |class: usize, list: &[Served<'_>]| {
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
        let stats = [
            ("inline", Delivery::Inline),
            ("deferred", Delivery::Deferred),
            ("omitted", Delivery::Omitted),
        ];
        let stats = stats.into_iter().flat_map(|(name, delivery)| {
            [
                (format!("{name}_count"), with(delivery).count()),
                (format!("{name}_total_bytes"), bytes(delivery)),
            ]
        });
        let (request, expanded) = (shortened(request), answer.expanded.as_ref());
        Self {
            compile_id: answer.compile_id.clone(),
            snapshot_id: answer.snapshot_id.clone(),
            knowledge_version: answer.knowledge_version,
            created_at: time(0),
            template_doc_ids: ids(0, &answer.base.templates),
            base_doc_ids: ids(1, &answer.base.documents),
            expanded_doc_ids: expanded.map(|expanded| ids(2, &expanded.documents)),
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
            budget_dropped: json!(answer.trace.dropped),
            delivery_stats: stats.collect(),
            budget_utilization: share(bytes(Delivery::Inline), request.budget()),
            budget_exceeded: answer.trace.overrun.is_some(),
            performance: json!({ "routing_ms": took.as_secs_f64() * 1000.0 }),
            expanded_tagging: json!({
                "tags_source": tagger,
                "requested_tags": request.intent_tags.as_deref().unwrap_or_default(),
                "accepted_tags": expanded.map_or(&[][..], |expanded| &expanded.accepted),
                "ignored_unknown_count": expanded.map_or(0, |expanded| expanded.ignored),
                "matched_doc_count": expanded.map_or(0, |expanded| expanded.documents.len()),
            }),
            request,
        }
    }

    /// Takes out the documents that `is_hidden`, for a reader other than the one who asked.
    pub fn hide(&mut self, is_hidden: impl Fn(&str) -> bool) {
        let lists =
            [&mut self.base_doc_ids, &mut self.template_doc_ids, &mut self.policy_omitted_doc_ids];
        for ids in lists.into_iter().chain(&mut self.expanded_doc_ids) {
            ids.retain(|id| !is_hidden(id));
        }
        if let Value::Array(dropped) = &mut self.budget_dropped {
            dropped.retain(|dropped| !dropped["doc_id"].as_str().is_some_and(&is_hidden));
        }
    }

    /// Near misses are not stored. They are found anew, while `graph` is the one that answered.
    pub fn with_near_misses(&self, graph: &Graph) -> Value {
        let is_current = graph.snapshot.to_string() == self.snapshot_id;
        let mut record = json!(self);
        let started = Instant::now();
        let misses = if is_current { graph.near_misses(&self.request) } else { Vec::new() };
        let performance = &mut record["performance"];
        performance["near_miss_edge_scan_ms"] = json!(started.elapsed().as_secs_f64() * 1000.0);
        performance["near_miss_edges_evaluated"] =
            json!(if is_current { graph.edges.len() } else { 0 });
        record["near_miss_edges"] = json!(misses);
        record
    }
}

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
    pub fn record(&self, audit: &Audit) -> Result<()> {
        self.atomically(|| {
            self.execute(
                "INSERT INTO compiles (id, body) VALUES (?1, ?2)",
                (&audit.compile_id, body(audit)),
            )?;
            self.execute("DELETE FROM compiles WHERE number <= last_insert_rowid() - ?1", [KEPT])
                .map(drop)
        })
    }

    pub fn audit(&self, id: &str) -> Result<Audit> {
        let audit = self.records("SELECT body FROM compiles WHERE id = ?1", [id])?.pop();
        audit.ok_or_else(|| {
            not_found("compile", id, "give the `compile_id` of a recent `compile_context`")
        })
    }

    /// The oldest first.
    pub(super) fn audits(&self) -> Result<Vec<Audit>> {
        self.records("SELECT body FROM compiles ORDER BY number", [])
    }
}
