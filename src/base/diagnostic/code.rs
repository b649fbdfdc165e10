//! The stable name and severity of every kind of diagnostic.

use serde::{Serialize, Serializer};

use crate::base::text::Named;

/// How much a diagnostic matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing. Never fails a run.
    Note,
    /// Some content does not reach an engine as written. Fails a strict run.
    Warning,
    /// The command could not run, or refused to.
    Error,
}

/// Declares the codes, grouped by their severity.
macro_rules! codes {
    ($($severity:ident { $($(#[$name:meta])* $variant:ident,)* })*) => {
        /// A kind of diagnostic. `docs/diagnostics.md` explains each.
        ///
        /// Two variants share a name, such as `bad-link`, when only an OpenContext report needs to
        /// distinguish them.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
        #[strum(serialize_all = "kebab-case")]
        pub(crate) enum Code {
            $($($(#[$name])* $variant,)*)*
        }

        impl Code {
            pub fn severity(self) -> Severity {
                match self {
                    $($(Self::$variant)|* => Severity::$severity,)*
                }
            }
        }
    };
}

codes! {
    Error {
        Io,
        NoPlace,
        Syntax,
        Encoding,
        Limit,
        UnknownKey,
        MissingKey,
        InvalidValue,
        Refused,
        Unsupported,
        InvalidName,
        NameClash,
        MissingFile,
        BadLink,
        #[strum(serialize = "bad-link")]
        PathTraversal,
        NotContent,
        BinaryAsset,
        NoSource,
        Credentials,
        Git,
        Cache,
        InvalidLock,
        LostLock,
        PinConflict,
        InTheWay,
        Edited,
        ReadOnly,
        Unstaged,
        Backend,
        Mirror,
        OverBudget,
        UnknownStatus,
    UnknownRole,
        RoleNeeded,
        Locked,
        PackageNotAllowed,
        SourceMoved,
        Cycle,
        State,
        NotFound,
        Outdated,
        Interrupted,
        DeadImport,
        TooLong,
        StateEntry,
    }
    Warning {
        ProjectDocument,
        IgnoredFile,
        #[strum(serialize = "ignored-file")]
        EmptyCollection,
        UnclosedBlock,
        CutByComment,
        ExcludeUnmatched,
        ExcludeReferenced,
        UpstreamImport,
        StrayBacktick,
        UnsupportedKind,
        UnsupportedKey,
        UnsupportedImport,
        OverCeiling,
        Duplicated,
        Leaked,
        BorrowedHook,
        UnsupportedTool,
        UnsupportedEvent,
        UnsupportedMatcher,
        UnsupportedModel,
        UnsupportedName,
        UnsupportedVariable,
        UngrantedTools,
        UnenforcedRestriction,
        SettingsComments,
        ForeignLockLine,
        IgnoredArtifact,
        AlteredBlock,
        NoMirror,
        KeptDecisions,
        EncodingLost,
        MissingField,
        UnreadableDate,
        ArchivedRows,
        PinnedRecords,
        MirrorReplaced,
        StaleStatus,
        OutsideWorkspace,
        UnreadContext,
        NotImported,
        NotCarried,
        Secret,
        Unavailable,
        DeadRoute,
        DeadPath,
        DeadLink,
        UnknownCommand,
        DeadSymbol,
        DeadScript,
        UnknownTool,
        HomePath,
        UnmatchedPaths,
        HiddenCharacter,
        RepeatedParagraph,
        DroppedSkill,
        NearMissKey,
        EngineSyntax,
        Oversized,
        Governance,
        ProgressSnapshot,
        VagueAdvice,
        BuildBlocked,
        BrokenItem,
    }
    Note {
        Shadowed,
        NeedsApproval,
        Skipped,
        Saved,
        KeptEntry,
        Unowned,
        Moved,
        Withheld,
        NotStaged,
        CarriedOver,
        LeftOut,
        NoHistory,
    }
}

impl Code {
    /// All codes, skipping any variant that repeats the name of the one before it.
    pub fn listed() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.chunk_by(|one, next| one.name() == next.name()).map(|same_name| same_name[0])
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
