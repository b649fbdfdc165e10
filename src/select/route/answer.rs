//! The answer to a routing request, as the JSON of `compile_context` and as Markdown.

use std::fmt::Write;

use indexmap::IndexMap;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{Graph, Link, Node, Request, near::NearMiss};
use crate::engines::inert_line;

#[skip_serializing_none]
#[derive(Debug, Serialize)]
pub(crate) struct Answer<'a> {
    schema_version: u8,
    pub compile_id: String,
    pub snapshot_id: String,
    pub knowledge_version: u64,
    pub base: Base<'a>,
    pub expanded: Option<Expanded<'a>>,
    /// Messages that depend only on the request and the knowledge.
    pub warnings: Vec<String>,
    /// Messages that may differ from one call to the next.
    pub notices: Vec<String>,
    /// The selected documents for which the answer has room only as ids.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) more_doc_ids: Vec<&'a str>,
    pub(super) debug_info: Option<DebugInfo<'a>>,
    #[serde(skip)]
    pub trace: Trace<'a>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Base<'a> {
    pub documents: Vec<Served<'a>>,
    pub templates: Vec<Served<'a>>,
    pub resolution_path: Vec<&'a Link>,
}

/// The lists of an answer, in the order in which they share out the budget.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum AnswerList {
    Templates,
    Documents,
    Expanded,
}

/// The extra documents that are selected by the request's `intent_tags`.
#[derive(Debug, Serialize)]
pub(crate) struct Expanded<'a> {
    pub documents: Vec<Served<'a>>,
    /// 1 if any document matched, or else 0. Tags are written by hand, so a match is certain.
    pub confidence: u8,
    pub reasoning: String,
    pub resolution_path: [(); 0],
    #[serde(skip)]
    pub accepted: Vec<String>,
    #[serde(skip)]
    pub ignored: usize,
}

impl Default for Expanded<'_> {
    fn default() -> Self {
        Self {
            documents: Vec::new(),
            confidence: 0,
            reasoning: "no further document has these tags".to_owned(),
            resolution_path: [],
            accepted: Vec::new(),
            ignored: 0,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Delivery {
    Inline,
    /// The agent reads `source_path` itself, or calls `get_document`.
    Deferred,
    Omitted,
}

#[skip_serializing_none]
#[derive(Debug, Serialize)]
pub(crate) struct Served<'a> {
    pub doc_id: &'a str,
    title: String,
    pub kind: &'a str,
    pub delivery: Delivery,
    pub content_bytes: usize,
    content_hash: String,
    content: Option<&'a str>,
    pub source_path: Option<String>,
    pub omit_reason: Option<&'static str>,
    pub relevance: Option<f64>,
    #[serde(skip)]
    pub priority: i64,
    #[serde(skip)]
    pub node: &'a Node,
}

impl<'a> Served<'a> {
    pub fn new(node: &'a Node, priority: i64, relevance: Option<f64>) -> Self {
        let document = &node.document;
        Self {
            doc_id: &document.id,
            title: node.title(),
            kind: &document.kind,
            delivery: Delivery::Deferred,
            content_bytes: document.body.text.len(),
            content_hash: node.hash.to_string(),
            content: None,
            source_path: node.source_path(),
            omit_reason: None,
            relevance,
            priority,
            node,
        }
    }

    pub fn inline(&mut self) {
        (self.delivery, self.content) =
            (Delivery::Inline, Some(self.node.document.body.text.as_str()));
    }
}

/// A record of how an answer was selected.
#[derive(Debug, Default)]
pub(crate) struct Trace<'a> {
    pub zones: IndexMap<String, Option<&'a str>>,
    pub dropped: Vec<Dropped<'a>>,
    /// The ids that `min_relevance` removed, each with the list that it was in.
    pub irrelevant: Vec<(AnswerList, &'a str)>,
    /// Set if the budget is exceeded. It is then returned instead of the answer.
    pub overrun: Option<Overrun>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Dropped<'a> {
    pub doc_id: &'a str,
    pub bytes: usize,
    pub reason: &'static str,
}

/// The error for when the documents that cannot be deferred exceed the budget.
#[derive(Debug, Serialize)]
pub(crate) struct Overrun {
    pub error: &'static str,
    pub compile_id: String,
    pub message: String,
    pub mandatory_bytes: usize,
    pub max_inline_bytes: usize,
    pub offending_doc_ids: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct DebugInfo<'a> {
    near_miss_edges: Vec<NearMiss<'a>>,
    layer_classification: IndexMap<String, Option<&'a str>>,
    budget_dropped: Vec<Dropped<'a>>,
}

impl<'a> Answer<'a> {
    pub(super) fn new(
        graph: &Graph,
        base: Base<'a>,
        expanded: Option<Expanded<'a>>,
        warnings: Vec<String>,
        zones: IndexMap<String, Option<&'a str>>,
    ) -> Self {
        Self {
            schema_version: 2,
            compile_id: String::new(),
            snapshot_id: graph.snapshot.to_string(),
            knowledge_version: graph.version(),
            base,
            expanded,
            warnings,
            notices: Vec::new(),
            more_doc_ids: Vec::new(),
            debug_info: None,
            trace: Trace { zones, ..Trace::default() },
        }
    }

    pub fn explain(&mut self, graph: &'a Graph, request: &Request) {
        self.debug_info = Some(DebugInfo {
            near_miss_edges: graph.near_misses(request),
            layer_classification: self.trace.zones.clone(),
            budget_dropped: self.trace.dropped.clone(),
        });
    }

    pub fn served(&self) -> impl Iterator<Item = &Served<'a>> + Clone {
        let expanded = self.expanded.iter().flat_map(|expanded| &expanded.documents);
        self.base.documents.iter().chain(&self.base.templates).chain(expanded)
    }

    /// Takes the documents for which `is_out` holds out of every list, and returns them.
    pub fn take_out(&mut self, mut is_out: impl FnMut(&Served<'a>) -> bool) -> Vec<Served<'a>> {
        let expanded = self.expanded.iter_mut().map(|expanded| &mut expanded.documents);
        let lists =
            [&mut self.base.documents, &mut self.base.templates].into_iter().chain(expanded);
        lists.flat_map(|list| list.extract_if(.., |it| is_out(it)).collect::<Vec<_>>()).collect()
    }

    pub fn to_markdown(&self) -> String {
        let mut blocks = Vec::new();
        for served in self.served() {
            let heading = format!(
                "## {} (`{}`, {})",
                inert_line(&served.title),
                served.doc_id,
                inert_line(served.kind)
            );
            blocks.push(match (served.content, served.delivery) {
                (Some(content), _) => format!("{heading}\n\n{content}\n"),
                (None, Delivery::Omitted) => format!(
                    "{heading}\n\nA template: it comes with the command `{}`.\n",
                    Request::SCAFFOLD
                ),
                (None, _) => format!(
                    "{heading}\n\nRead `{}` ({} bytes).\n",
                    served.source_path.as_deref().unwrap_or_default(),
                    served.content_bytes
                ),
            });
        }
        if let Some(debug) = &self.debug_info {
            let mut text = "## Why\n\n".to_owned();
            for (file, zone) in
                debug.layer_classification.iter().filter_map(|(file, zone)| Some((file, (*zone)?)))
            {
                let _ = writeln!(text, "- `{file}` is in the zone `{zone}`");
            }
            text.extend(
                self.base
                    .resolution_path
                    .iter()
                    .map(|link| format!("- {link} (edge {})\n", link.id())),
            );
            if self.base.resolution_path.is_empty() {
                text.push_str("- no edge fired\n");
            }
            text.extend(
                self.expanded.iter().map(|expanded| format!("- by tag: {}\n", expanded.reasoning)),
            );
            text.extend(debug.near_miss_edges.iter().map(|miss| {
                format!(
                    "- near miss: `{}` -> `{}` ({})\n",
                    miss.pattern, miss.target_doc_id, miss.reason
                )
            }));
            text.extend(
                debug
                    .budget_dropped
                    .iter()
                    .map(|dropped| format!("- deferred by the budget: `{}`\n", dropped.doc_id)),
            );
            blocks.push(text);
        }
        for (heading, lines) in [("Warnings", &self.warnings), ("Notices", &self.notices)] {
            let list: String = lines.iter().flat_map(|line| ["- ", line, "\n"]).collect();
            if !list.is_empty() {
                blocks.push(format!("## {heading}\n\n{list}"));
            }
        }
        blocks.join("\n")
    }
}
