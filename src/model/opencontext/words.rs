//! OpenContext's enumerations. Where the values have an order, they are declared in that order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

/// Declares enums with the same derives. A variant is written in kebab case, unless a literal
/// follows it.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident $(= $word:literal)?),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema, Display, IntoStaticStr, VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub(crate) enum $name {
            $($(#[serde(rename = $word)] #[strum(serialize = $word)])? $variant,)*
        }
    )*};
}

words! {
    /// From the mission to the day's operations.
    Tier {
        Mission = "L0", Identity = "L1", Knowledge = "L2", Policy = "L3", Procedure = "L4",
        Operational = "L5",
    }
    /// From the highest to the lowest.
    Authority { Canonical, Approved, Reference, Observed, Inferred, Historical }
    /// From the most open to the most closed.
    Classification { Public, Internal, Confidential, Restricted }
    /// From the highest to the lowest.
    Trust { Trusted, Verified, Untrusted }
    Durability { Ephemeral, Session, Operational, LongLived, Permanent }
    Lifecycle { Future, Current, Stale, Expired, Superseded }
    Level { Info, Warning, Error }
    ActorKind { Agent, Human, Role, Service }
    Status { Draft, Pending, Approved, Rejected, Retired }
    DecisionStatus { Proposed, Accepted, Rejected, Superseded, Deprecated }
    RedactionMode { Remove, Mask, Hash }
    TieBreaker { Version, Updated, Created, Confidence, Id }
    Algorithm { Sha256 }
    /// Why an object is not in a bundle.
    Reason {
        PermissionDenied, ClassificationDenied, ScopeExclusion, NotInScope, Superseded, Expired,
        NotYetValid, Outranked, Unapproved, NotRelevant, Conflict, SourceUnavailable,
    }
    EventKind {
        Read = "context.read", Search = "context.search", Resolve = "context.resolve",
        Bundle = "context.bundle", Write = "context.write", Supersede = "context.supersede",
        Conflict = "context.conflict", Denied = "context.denied", Decision = "decision.record",
    }
    Outcome { Allowed, Denied, Partial, Error }
    /// What a finding is about.
    Check {
        ManifestInvalid, RoleCycle, UnknownRole, EmptyScope, SchemaInvalid, UnknownAuthority,
        UnknownExtension, DuplicateId, DuplicateCanonical, ConflictAmbiguous,
        MultipleActiveVersions, ConflictDeclared, BrokenSupersession, SupersessionCycle,
        BrokenReference, PathTraversal, UnknownScheme, SourceUnavailable, SecretDetected,
        UntrustedCanonical, MissingProvenance, MissingDigest, MissingOwner, InvalidPermission,
        Orphaned, Unapproved, Expired, NotYetValid, Stale, ReviewOverdue,
    }
    /// The kinds of document that have a schema.
    Kind { Manifest, Object, Bundle, Role, Provenance, Decision, Diagnostic, AuditEvent }
}

impl Check {
    /// How much one such finding lowers the health score, where 1.0 is one object's whole share.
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

    /// The default severity. The manifest or the particular finding may override it.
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
