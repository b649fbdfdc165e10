//! OpenContext's closed vocabularies. Each is declared in its own order, where it has one.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub(crate) enum $name {
            $(#[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }
    )*};
}

words! {
    /// From the mission to the day's operations.
    Tier { Mission = "L0", Identity = "L1", Knowledge = "L2", Policy = "L3", Procedure = "L4", Operational = "L5" }
    /// From the highest to the lowest.
    Authority {
        Canonical = "canonical", Approved = "approved", Reference = "reference",
        Observed = "observed", Inferred = "inferred", Historical = "historical",
    }
    /// From the most open to the most closed.
    Classification { Public = "public", Internal = "internal", Confidential = "confidential", Restricted = "restricted" }
    /// From the highest to the lowest.
    Trust { Trusted = "trusted", Verified = "verified", Untrusted = "untrusted" }
    Durability {
        Ephemeral = "ephemeral", Session = "session", Operational = "operational",
        LongLived = "long-lived", Permanent = "permanent",
    }
    Lifecycle { Future = "future", Current = "current", Stale = "stale", Expired = "expired", Superseded = "superseded" }
    Level { Info = "info", Warning = "warning", Error = "error" }
    ActorKind { Agent = "agent", Human = "human", Role = "role", Service = "service" }
    Status { Draft = "draft", Pending = "pending", Approved = "approved", Rejected = "rejected", Retired = "retired" }
    DecisionStatus {
        Proposed = "proposed", Accepted = "accepted", Rejected = "rejected",
        Superseded = "superseded", Deprecated = "deprecated",
    }
    RedactionMode { Remove = "remove", Mask = "mask", Hash = "hash" }
    TieBreaker { Version = "version", Updated = "updated", Created = "created", Confidence = "confidence", Id = "id" }
    Algorithm { Sha256 = "sha256" }
    /// Why an object is not in a bundle.
    Reason {
        PermissionDenied = "permission-denied", ClassificationDenied = "classification-denied",
        ScopeExclusion = "scope-exclusion", NotInScope = "not-in-scope", Superseded = "superseded",
        Expired = "expired", NotYetValid = "not-yet-valid", Outranked = "outranked", Unapproved = "unapproved",
        NotRelevant = "not-relevant", Conflict = "conflict", SourceUnavailable = "source-unavailable",
    }
    EventKind {
        Read = "context.read", Search = "context.search", Resolve = "context.resolve", Bundle = "context.bundle",
        Write = "context.write", Supersede = "context.supersede", Conflict = "context.conflict",
        Denied = "context.denied", Decision = "decision.record",
    }
    Outcome { Allowed = "allowed", Denied = "denied", Partial = "partial", Error = "error" }
    /// What a finding is about.
    Check {
        ManifestInvalid = "manifest-invalid", RoleCycle = "role-cycle", UnknownRole = "unknown-role",
        EmptyScope = "empty-scope", SchemaInvalid = "schema-invalid", UnknownAuthority = "unknown-authority",
        UnknownExtension = "unknown-extension", DuplicateId = "duplicate-id",
        DuplicateCanonical = "duplicate-canonical", ConflictAmbiguous = "conflict-ambiguous",
        MultipleActiveVersions = "multiple-active-versions", ConflictDeclared = "conflict-declared",
        BrokenSupersession = "broken-supersession", SupersessionCycle = "supersession-cycle",
        BrokenReference = "broken-reference", PathTraversal = "path-traversal", UnknownScheme = "unknown-scheme",
        SourceUnavailable = "source-unavailable", SecretDetected = "secret-detected",
        UntrustedCanonical = "untrusted-canonical", MissingProvenance = "missing-provenance",
        MissingDigest = "missing-digest", MissingOwner = "missing-owner", InvalidPermission = "invalid-permission",
        Orphaned = "orphaned", Unapproved = "unapproved", Expired = "expired", NotYetValid = "not-yet-valid",
        Stale = "stale", ReviewOverdue = "review-overdue",
    }
    /// The kinds of document that have a schema.
    Kind {
        Manifest = "manifest", Object = "object", Bundle = "bundle", Role = "role", Provenance = "provenance",
        Decision = "decision", Diagnostic = "diagnostic", AuditEvent = "audit-event",
    }
}

impl Check {
    /// What one finding takes from the health of one object.
    pub fn weight(self) -> f64 {
        match self {
            Self::ManifestInvalid
            | Self::SchemaInvalid
            | Self::DuplicateId
            | Self::DuplicateCanonical
            | Self::ConflictAmbiguous
            | Self::PathTraversal
            | Self::SecretDetected => 1.0,
            Self::RoleCycle
            | Self::BrokenSupersession
            | Self::SupersessionCycle
            | Self::UntrustedCanonical => 0.8,
            Self::UnknownScheme | Self::SourceUnavailable => 0.6,
            Self::UnknownRole | Self::UnknownAuthority | Self::BrokenReference => 0.5,
            Self::MultipleActiveVersions | Self::Expired => 0.4,
            Self::ConflictDeclared | Self::MissingProvenance | Self::InvalidPermission => 0.3,
            Self::MissingDigest | Self::MissingOwner => 0.2,
            Self::Stale | Self::ReviewOverdue => 0.15,
            Self::EmptyScope | Self::UnknownExtension | Self::Orphaned | Self::Unapproved => 0.1,
            Self::NotYetValid => 0.05,
        }
    }

    /// Its severity, unless the manifest or the case says otherwise.
    pub fn level(self) -> Level {
        match self {
            Self::NotYetValid => Level::Info,
            Self::EmptyScope
            | Self::MultipleActiveVersions
            | Self::ConflictDeclared
            | Self::MissingOwner
            | Self::InvalidPermission
            | Self::Orphaned
            | Self::Unapproved
            | Self::Stale
            | Self::ReviewOverdue => Level::Warning,
            _ => Level::Error,
        }
    }
}
