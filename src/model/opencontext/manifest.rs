//! `opencontext.yaml`, which OpenContext calls its manifest: roles, collections and policy.

use std::{fmt, num::NonZeroU64};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use super::{
    header::{Redaction, Review},
    scalars::*,
    words::*,
};
use crate::base::text::Named;

/// The manifest of an OpenContext project.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProjectManifest {
    pub opencontext: Version,
    pub id: Namespace,
    #[serde(rename = "name")]
    _name: Option<NonEmpty>,
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(default)]
    pub context: IndexMap<Segment, NonEmpty>,
    #[serde(default)]
    pub collections: IndexMap<Segment, CollectionForm>,
    #[serde(default)]
    pub roles: IndexMap<Segment, Role>,
    #[serde(default)]
    pub agents: IndexMap<Segment, Agent>,
    #[serde(default)]
    pub authority: Ranking,
    #[serde(default)]
    pub freshness: Freshness,
    #[serde(default)]
    pub provenance: ProvenancePolicy,
    #[serde(default)]
    pub audit: Audit,
    #[serde(default)]
    pub redact: Vec<Redaction>,
    #[serde(default)]
    pub review: Review,
    #[serde(default)]
    pub adapters: IndexMap<Scheme, AdapterPolicy>,
    #[serde(rename = "defaults")]
    _defaults: Option<Defaults>,
    #[serde(default)]
    pub health: Health,
    #[serde(rename = "related")]
    _related: Option<Related>,
    #[serde(rename = "extensions")]
    _extensions: Option<Extensions>,
}

/// A glob, or a glob with the defaults of its objects.
#[derive(Debug, Clone, JsonSchema)]
#[serde(untagged)]
pub(crate) enum CollectionForm {
    Glob(NonEmpty),
    Described(Collection),
}

impl CollectionForm {
    pub fn source(&self) -> &str {
        match self {
            Self::Glob(source) | Self::Described(Collection { source, .. }) => source,
        }
    }
}

/// Written by hand, because a derived untagged enum would not say which field of the map is wrong.
impl<'de> Deserialize<'de> for CollectionForm {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> de::Visitor<'de> for Either {
            type Value = CollectionForm;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a glob, or a map with `source`")
            }

            fn visit_str<E: de::Error>(self, glob: &str) -> Result<CollectionForm, E> {
                glob.to_owned().try_into().map(CollectionForm::Glob).map_err(E::custom)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<CollectionForm, A::Error> {
                Collection::deserialize(de::value::MapAccessDeserializer::new(map))
                    .map(CollectionForm::Described)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

/// Declares a struct with the fields that an object may inherit, after its own.
macro_rules! with_defaults {
    ($name:ident { $($own:tt)* }) => {
        #[derive(Debug, Clone, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            $($own)*
            #[serde(rename = "layer")]
            _layer: Option<Tier>,
            #[serde(rename = "authority")]
            _authority: Option<Authority>,
            #[serde(rename = "classification")]
            _classification: Option<Classification>,
            #[serde(rename = "durability")]
            _durability: Option<Durability>,
            #[serde(rename = "trust")]
            _trust: Option<Trust>,
            #[serde(rename = "owner")]
            _owner: Option<NonEmpty>,
            #[serde(rename = "ttl")]
            _ttl: Option<TimeSpan>,
        }
    };
}

with_defaults!(Defaults {});
with_defaults!(Collection { source: NonEmpty, #[serde(rename = "type")] _type: Option<Slug>, });

/// Declares a role, which has an `id` only as a document of its own.
macro_rules! role {
    ($name:ident { $($own:tt)* }) => {
        /// What a consumer may read.
        #[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            $($own)*
            description: Option<String>,
            pub include: Set<Pattern>,
            pub exclude: Set<Pattern>,
            pub permissions: Set<NonEmpty>,
            pub max_classification: Option<Classification>,
            pub redact: Vec<Redaction>,
            pub inherits: Set<Segment>,
            extensions: Option<Extensions>,
        }
    };
}

role!(Role {});
role!(NamedRole { id: Option<Segment>, });

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Agent {
    pub roles: Set<Segment, 1>,
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(rename = "extensions")]
    _extensions: Option<Extensions>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Ranking {
    pub precedence: Set<Authority, 1>,
    pub tie_breakers: Set<TieBreaker>,
}

impl Default for Ranking {
    fn default() -> Self {
        let tie_breakers =
            [TieBreaker::Version, TieBreaker::Updated, TieBreaker::Confidence, TieBreaker::Id];
        Self { precedence: Set(Authority::ALL.to_vec()), tie_breakers: Set(tie_breakers.to_vec()) }
    }
}

impl Ranking {
    /// The rank of `authority` in `precedence`, where 0 is the highest.
    pub fn position(&self, authority: Authority) -> usize {
        self.precedence.iter().position(|&other| other == authority).unwrap_or(usize::MAX)
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Freshness {
    pub default_ttl: Option<TimeSpan>,
    pub stale_is_error: bool,
    pub exclude_expired: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProvenancePolicy {
    pub required: bool,
    digest: Option<Algorithm>,
    pub require_digest: bool,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "the format has these four switches")]
pub(crate) struct Audit {
    pub context_reads: bool,
    pub context_writes: bool,
    pub decisions: bool,
    pub conflicts: bool,
    pub sink: Option<String>,
}

/// Any other key is the adapter's own.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub(crate) struct AdapterPolicy {
    pub enabled: Option<bool>,
    #[serde(rename = "package")]
    _package: Option<String>,
    #[serde(rename = "offline")]
    _offline: Option<bool>,
    pub trust: Option<Trust>,
    #[serde(rename = "timeout_ms")]
    _timeout_ms: Option<NonZeroU64>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Health {
    pub minimum_score: Option<UpTo<100>>,
    pub weights: IndexMap<Slug, UpTo<0>>,
    pub fail_on: Option<Level>,
    pub require_owner: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Related {
    #[serde(rename = "prd")]
    _prd: Option<String>,
    #[serde(rename = "topology")]
    _topology: Option<String>,
    #[serde(rename = "ontology")]
    _ontology: Option<String>,
}
