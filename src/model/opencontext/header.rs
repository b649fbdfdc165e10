//! The fields of an object, of a decision, and of a provenance record.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Label, scalars::*, words::*};

/// A unit of context.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Header {
    pub id: Id,
    #[serde(rename = "type")]
    pub kind: Slug,
    pub title: Option<NonEmpty>,
    pub summary: Option<String>,
    pub owner: Option<NonEmpty>,
    #[serde(rename = "language")]
    _language: Option<String>,
    #[serde(rename = "content")]
    _content: Option<AnyContent>,
    pub content_uri: Option<NonEmpty>,
    #[serde(rename = "content_type")]
    _content_type: Option<MediaType>,
    pub layer: Option<Tier>,
    pub authority: Option<Authority>,
    pub classification: Option<Classification>,
    pub trust: Option<Trust>,
    #[serde(rename = "durability")]
    _durability: Option<Durability>,
    pub status: Option<Status>,
    pub version: Option<NonZeroU64>,
    pub confidence: Option<UpTo<1>>,
    pub created: Option<Moment>,
    pub updated: Option<Moment>,
    pub valid_from: Option<Moment>,
    pub expires: Option<Expiry>,
    pub ttl: Option<TimeSpan>,
    #[serde(default)]
    pub permissions: Access,
    #[serde(default)]
    pub sources: Vec<Source>,
    #[serde(default)]
    pub canonical_source: bool,
    #[serde(default)]
    pub supersedes: Set<Ref>,
    pub superseded_by: Option<Ref>,
    #[serde(default)]
    pub conflicts_with: Set<Ref>,
    #[serde(default)]
    pub references: Set<Ref>,
    #[serde(default)]
    pub depends_on: Set<Ref>,
    #[serde(default)]
    pub applies_to: Set<NonEmpty>,
    #[serde(default)]
    pub tags: Set<NonEmpty>,
    #[serde(default)]
    pub approval: Approval,
    #[serde(default)]
    pub redact: Vec<Redaction>,
    #[serde(default)]
    pub review: Review,
    #[serde(rename = "extensions")]
    _extensions: Option<Extensions>,
}

impl Header {
    pub fn version(&self) -> u64 {
        self.version.map_or(1, NonZeroU64::get)
    }

    pub fn tier(&self) -> Tier {
        self.layer.unwrap_or(Tier::Knowledge)
    }

    pub fn authority(&self) -> Authority {
        self.authority.unwrap_or(Authority::Reference)
    }

    pub fn label(&self) -> Label {
        let permissions = self.permissions.clone();
        Label { classification: self.classification, trust: self.trust, permissions }
    }

    pub fn is_untrusted(&self) -> bool {
        self.trust == Some(Trust::Untrusted)
    }

    /// When the object last changed: `updated`, or else `created`.
    pub fn changed(&self) -> Option<&Moment> {
        self.updated.as_ref().or(self.created.as_ref())
    }

    /// Every reference to another object, with the key that holds it.
    pub fn links(&self) -> impl Iterator<Item = (&'static str, &Ref)> {
        let lists = [
            ("supersedes", &*self.supersedes),
            ("superseded_by", self.superseded_by.as_slice()),
            ("conflicts_with", &self.conflicts_with),
            ("references", &self.references),
            ("depends_on", &self.depends_on),
        ];
        lists.into_iter().flat_map(|(key, list)| list.iter().map(move |link| (key, link)))
    }
}

/// Who may read it, may change it, and is refused it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Access {
    pub read: Set<NonEmpty>,
    pub write: Set<NonEmpty>,
    pub deny: Set<NonEmpty>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    pub uri: NonEmpty,
    #[serde(rename = "type")]
    _kind: Option<String>,
    #[serde(rename = "retrieved_at")]
    _retrieved_at: Option<Moment>,
    pub digest: Option<Sha256>,
    #[serde(rename = "label")]
    _label: Option<String>,
    #[serde(rename = "trust")]
    _trust: Option<Trust>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Approval {
    pub required: bool,
    pub roles: Set<NonEmpty>,
    pub minimum: Option<NonZeroU64>,
    pub approved_by: Vec<Approver>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("anyOf" = [{ "required": ["role"] }, { "required": ["id"] }]))]
pub(crate) struct Approver {
    pub role: Option<NonEmpty>,
    pub id: Option<NonEmpty>,
    #[serde(rename = "at")]
    _at: Option<Moment>,
}

/// A part of structured content that a consumer does not get.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Redaction {
    pub path: NonEmpty,
    pub mode: Option<RedactionMode>,
    pub replacement: Option<String>,
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Review {
    pub interval: Option<TimeSpan>,
    #[serde(rename = "required_approvers")]
    _required_approvers: Option<NonZeroU64>,
    pub next_review: Option<Day>,
    pub last_review: Option<Day>,
}

/// What an object of the type `decision` has, beside the fields of any other or in their place.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Decision {
    #[serde(rename = "title")]
    _title: NonEmpty,
    #[serde(rename = "decision")]
    _decision: NonEmpty,
    pub status: Option<DecisionStatus>,
    #[serde(rename = "rationale")]
    _rationale: Option<Sentences>,
    #[serde(rename = "consequences")]
    _consequences: Option<Sentences>,
    #[serde(rename = "alternatives")]
    _alternatives: Option<Vec<Alternative>>,
    #[serde(default)]
    pub approved_by: Vec<Approver>,
    #[serde(rename = "decided_by")]
    _decided_by: Option<Decider>,
    #[serde(rename = "bundle")]
    _bundle: Option<BundleRef>,
    #[serde(rename = "content_type")]
    _content_type: Option<String>,
    /// Whether the author wrote a `decision` key. In a layer, the title can stand in for it.
    #[serde(skip)]
    pub is_stated: bool,
}

impl Decision {
    pub const KIND: &str = "decision";
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, or a list of texts")]
pub(crate) enum Sentences {
    One(String),
    Several(Vec<NonEmpty>),
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Alternative {
    #[serde(rename = "option")]
    _option: NonEmpty,
    #[serde(rename = "rejected_because")]
    _rejected_because: Option<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Decider {
    #[serde(rename = "type")]
    _kind: Option<ActorKind>,
    #[serde(rename = "id")]
    _id: Option<NonEmpty>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BundleRef {
    #[serde(rename = "bundle_id")]
    _bundle_id: Option<BundleId>,
    #[serde(rename = "digest")]
    _digest: Option<Sha256>,
    #[serde(rename = "generated_at")]
    _generated_at: Option<Moment>,
    #[serde(rename = "uri")]
    _uri: Option<String>,
}

/// Where an object comes from, as a document of its own.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("anyOf" = json!([
    { "required": ["sources"] },
    { "required": ["canonical_source"], "properties": { "canonical_source": { "const": true } } },
])))]
pub(crate) struct Provenance {
    #[serde(rename = "id")]
    _id: Id,
    #[serde(default)]
    pub canonical_source: bool,
    #[schemars(length(min = 1))]
    pub sources: Option<Vec<RecordedSource>>,
    #[serde(rename = "retrieved_at")]
    _retrieved_at: Option<Moment>,
    #[serde(rename = "extensions")]
    _extensions: Option<Extensions>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RecordedSource {
    #[serde(rename = "uri")]
    _uri: NonEmpty,
    #[serde(rename = "type")]
    _kind: Option<String>,
    #[serde(rename = "retrieved_at")]
    _retrieved_at: Option<Moment>,
    #[serde(rename = "digest")]
    _digest: Option<Sha256>,
    #[serde(rename = "label")]
    _label: Option<String>,
    #[serde(rename = "trust")]
    _trust: Option<Trust>,
    #[serde(rename = "author")]
    _author: Option<String>,
    #[serde(rename = "extensions")]
    _extensions: Option<Extensions>,
}
