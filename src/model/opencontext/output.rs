//! What a tool writes: bundles, reports and audit events.

use std::num::{NonZeroU64, NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::{scalars::*, words::*};

/// All that one consumer gets for one task. It is read with typed parts, and written with data.
#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Bundle")]
pub(crate) struct BundleOf<O, P> {
    pub opencontext: Version,
    pub bundle_id: BundleId,
    pub generated_at: Moment,
    pub namespace: Option<Namespace>,
    pub consumer: Consumer,
    pub task: Option<String>,
    pub as_of: Option<Moment>,
    pub objects: Vec<O>,
    pub excluded: Option<Vec<Exclusion>>,
    pub warnings: Option<Vec<Warning>>,
    pub provenance: Option<Vec<P>>,
    pub permissions: Option<Set<Filled>>,
    pub stats: Option<Stats>,
    pub digest: Sha256,
    pub extensions: Option<Extensions>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Consumer {
    #[serde(rename = "type")]
    pub kind: ActorKind,
    pub id: Filled,
    #[serde(default, skip_serializing_if = "Set::is_empty")]
    pub roles: Set<Filled>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Bundled {
    id: Filled,
    #[serde(rename = "type")]
    kind: Filled,
    layer: Option<Tier>,
    title: Option<String>,
    content: Option<AnyContent>,
    content_type: Option<String>,
    authority: Option<Authority>,
    trust: Option<Trust>,
    owner: Option<String>,
    version: Option<NonZeroU64>,
    updated: Option<Moment>,
    classification: Option<Classification>,
    durability: Option<Durability>,
    lifecycle: Option<Lifecycle>,
    redacted: Option<Vec<String>>,
    sources: Option<Vec<serde_json::Map<String, Value>>>,
    tags: Option<Vec<String>>,
    extensions: Option<Extensions>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lineage {
    id: Filled,
    canonical_source: Option<bool>,
    sources: Option<Vec<OpenSource>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct OpenSource {
    uri: Filled,
    #[serde(rename = "type")]
    kind: Option<String>,
    retrieved_at: Option<Moment>,
    digest: Option<Sha256>,
    trust: Option<Trust>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exclusion {
    pub id: Filled,
    pub reason: Reason,
    pub detail: Option<String>,
    pub outranked_by: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Warning {
    pub code: Slug,
    pub message: Filled,
    pub id: Option<String>,
    pub severity: Option<Level>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Stats {
    pub considered: usize,
    pub included: usize,
    pub excluded: usize,
    pub redacted: usize,
    pub characters: usize,
}

/// What a validation or a health check found.
#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Report")]
pub(crate) struct Report<F = super::Finding> {
    pub opencontext: Version,
    pub ok: bool,
    pub generated_at: Option<Moment>,
    pub namespace: Option<Namespace>,
    pub score: Option<UpTo<100>>,
    pub counts: Option<Counts>,
    pub findings: Vec<F>,
    pub extensions: Option<Extensions>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Counts {
    pub objects: usize,
    pub errors: usize,
    pub warnings: usize,
    pub info: usize,
    pub stale: usize,
    pub expired: usize,
    pub conflicting: usize,
    pub orphaned: usize,
    pub missing_owner: usize,
    pub broken_sources: usize,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Finding")]
pub(crate) struct ReportedFinding {
    pub code: Check,
    pub severity: Level,
    pub message: Filled,
    pub id: Option<String>,
    pub ids: Option<Vec<String>>,
    pub file: Option<String>,
    pub line: Option<NonZeroUsize>,
    pub column: Option<NonZeroUsize>,
    pub field: Option<String>,
    pub expected: Option<Value>,
    pub actual: Option<Value>,
    pub remediation: Option<String>,
}

/// One read or write, for the audit log.
#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Event {
    pub opencontext: Version,
    pub event: EventKind,
    pub at: Moment,
    pub actor: Actor,
    pub task: Option<String>,
    pub objects: Option<Set<Filled>>,
    pub bundle: Option<BundleSummary>,
    pub outcome: Option<Outcome>,
    pub reason: Option<String>,
    pub namespace: Option<Namespace>,
    pub extensions: Option<Extensions>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Actor {
    #[serde(rename = "type")]
    pub kind: ActorKind,
    pub id: Filled,
    #[serde(default, skip_serializing_if = "Set::is_empty")]
    pub roles: Set<Filled>,
    pub on_behalf_of: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BundleSummary {
    pub bundle_id: Option<BundleId>,
    pub digest: Option<Sha256>,
    pub object_count: Option<usize>,
}
