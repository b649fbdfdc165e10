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
    pub permissions: Option<Set<NonEmpty>>,
    pub stats: Option<Stats>,
    pub digest: Sha256,
    pub extensions: Option<Extensions>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Consumer {
    #[serde(rename = "type")]
    pub kind: ActorKind,
    pub id: NonEmpty,
    #[serde(default, skip_serializing_if = "Set::is_empty")]
    pub roles: Set<NonEmpty>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Bundled {
    #[serde(rename = "id")]
    _id: NonEmpty,
    #[serde(rename = "type")]
    _kind: NonEmpty,
    #[serde(rename = "layer")]
    _layer: Option<Tier>,
    #[serde(rename = "title")]
    _title: Option<String>,
    #[serde(rename = "content")]
    _content: Option<AnyContent>,
    #[serde(rename = "content_type")]
    _content_type: Option<String>,
    #[serde(rename = "authority")]
    _authority: Option<Authority>,
    #[serde(rename = "trust")]
    _trust: Option<Trust>,
    #[serde(rename = "owner")]
    _owner: Option<String>,
    #[serde(rename = "version")]
    _version: Option<NonZeroU64>,
    #[serde(rename = "updated")]
    _updated: Option<Moment>,
    #[serde(rename = "classification")]
    _classification: Option<Classification>,
    #[serde(rename = "durability")]
    _durability: Option<Durability>,
    #[serde(rename = "lifecycle")]
    _lifecycle: Option<Lifecycle>,
    #[serde(rename = "redacted")]
    _redacted: Option<Vec<String>>,
    #[serde(rename = "sources")]
    _sources: Option<Vec<serde_json::Map<String, Value>>>,
    #[serde(rename = "tags")]
    _tags: Option<Vec<String>>,
    #[serde(rename = "extensions")]
    _extensions: Option<Extensions>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lineage {
    #[serde(rename = "id")]
    _id: NonEmpty,
    #[serde(rename = "canonical_source")]
    _canonical_source: Option<bool>,
    #[serde(rename = "sources")]
    _sources: Option<Vec<OpenSource>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct OpenSource {
    #[serde(rename = "uri")]
    _uri: NonEmpty,
    #[serde(rename = "type")]
    _kind: Option<String>,
    #[serde(rename = "retrieved_at")]
    _retrieved_at: Option<Moment>,
    #[serde(rename = "digest")]
    _digest: Option<Sha256>,
    #[serde(rename = "trust")]
    _trust: Option<Trust>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exclusion {
    pub id: NonEmpty,
    pub reason: Reason,
    pub detail: Option<String>,
    pub outranked_by: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Warning {
    pub code: Slug,
    pub message: NonEmpty,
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
    pub message: NonEmpty,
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
    pub objects: Option<Set<NonEmpty>>,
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
    pub id: NonEmpty,
    #[serde(default, skip_serializing_if = "Set::is_empty")]
    pub roles: Set<NonEmpty>,
    pub on_behalf_of: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BundleSummary {
    pub bundle_id: Option<BundleId>,
    pub digest: Option<Sha256>,
    pub object_count: Option<usize>,
}
