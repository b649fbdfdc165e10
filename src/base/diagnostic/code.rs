//! The stable name and severity of every kind of diagnostic.

use std::fmt;

use serde::{Serialize, Serializer};

/// How much a diagnostic matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing. Never fails a run.
    Note,
    /// Something does not reach an engine as written. Fails a strict run.
    Warning,
    /// The command could not run, or refused to.
    Error,
}

macro_rules! codes {
    ($($severity:ident { $($variant:ident = $name:literal,)* })*) => {
        /// A kind of diagnostic. `docs/diagnostics.md` explains each.
        ///
        /// Two kinds share a name where only an OpenContext report tells them apart.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum Code {
            $($($variant,)*)*
        }

        impl Code {
            const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)*)*
                }
            }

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
        Io = "io",
        NoPlace = "no-place",
        Syntax = "syntax",
        Encoding = "encoding",
        Limit = "limit",
        UnknownKey = "unknown-key",
        MissingKey = "missing-key",
        InvalidValue = "invalid-value",
        Refused = "refused",
        Unsupported = "unsupported",
        InvalidName = "invalid-name",
        NameClash = "name-clash",
        MissingFile = "missing-file",
        BadLink = "bad-link",
        PathTraversal = "bad-link",
        NotContent = "not-content",
        BinaryAsset = "binary-asset",
        NoSource = "no-source",
        Credentials = "credentials",
        Git = "git",
        Cache = "cache",
        InvalidLock = "invalid-lock",
        LostLock = "lost-lock",
        PinConflict = "pin-conflict",
        InTheWay = "in-the-way",
        Edited = "edited",
        ReadOnly = "read-only",
        Unstaged = "unstaged",
        Backend = "backend",
        Mirror = "mirror",
        OverBudget = "over-budget",
        UnknownRole = "unknown-role",
        RoleNeeded = "role-needed",
        SourceMoved = "source-moved",
        Cycle = "cycle",
        State = "state",
        NotFound = "not-found",
        Outdated = "outdated",
        Interrupted = "interrupted",
        DeadImport = "dead-import",
        TooLong = "too-long",
        StateEntry = "state-entry",
    }
    Warning {
        ProjectDocument = "project-document",
        IgnoredFile = "ignored-file",
        EmptyCollection = "ignored-file",
        UnclosedBlock = "unclosed-block",
        CutByComment = "cut-by-comment",
        ExcludeUnmatched = "exclude-unmatched",
        ExcludeReferenced = "exclude-referenced",
        UpstreamImport = "upstream-import",
        StrayBacktick = "stray-backtick",
        UnsupportedKind = "unsupported-kind",
        UnsupportedKey = "unsupported-key",
        UnsupportedImport = "unsupported-import",
        OverCeiling = "over-ceiling",
        Duplicated = "duplicated",
        Leaked = "leaked",
        BorrowedHook = "borrowed-hook",
        UnsupportedTool = "unsupported-tool",
        UnsupportedEvent = "unsupported-event",
        UnsupportedMatcher = "unsupported-matcher",
        UnsupportedModel = "unsupported-model",
        UnsupportedName = "unsupported-name",
        UnsupportedVariable = "unsupported-variable",
        UngrantedTools = "ungranted-tools",
        UnenforcedRestriction = "unenforced-restriction",
        SettingsComments = "settings-comments",
        ForeignLockLine = "foreign-lock-line",
        IgnoredArtifact = "ignored-artifact",
        AlteredBlock = "altered-block",
        NoMirror = "no-mirror",
        KeptDecisions = "kept-decisions",
        EncodingLost = "encoding-lost",
        MissingField = "missing-field",
        UnreadableDate = "unreadable-date",
        ArchivedRows = "archived-rows",
        PinnedRecords = "pinned-records",
        MirrorReplaced = "mirror-replaced",
        StaleStatus = "stale-status",
        OutsideWorkspace = "outside-workspace",
        UnreadContext = "unread-context",
        NotImported = "not-imported",
        NotCarried = "not-carried",
        Secret = "secret",
        Unavailable = "unavailable",
        DeadRoute = "dead-route",
        DeadPath = "dead-path",
        DeadLink = "dead-link",
        UnknownCommand = "unknown-command",
        UnmatchedPaths = "unmatched-paths",
        HiddenCharacter = "hidden-character",
        RepeatedParagraph = "repeated-paragraph",
        DroppedSkill = "dropped-skill",
        NearMissKey = "near-miss-key",
        EngineSyntax = "engine-syntax",
        Oversized = "oversized",
        Governance = "governance",
        ProgressSnapshot = "progress-snapshot",
        VagueAdvice = "vague-advice",
        BuildBlocked = "build-blocked",
    }
    Note {
        Shadowed = "shadowed",
        NeedsApproval = "needs-approval",
        Skipped = "skipped",
        Saved = "saved",
        KeptEntry = "kept-entry",
        Unowned = "unowned",
        Moved = "moved",
        Withheld = "withheld",
        NotStaged = "not-staged",
        CarriedOver = "carried-over",
    }
}

impl Code {
    /// One code for each name.
    pub fn listed() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.chunk_by(|one, next| one.name() == next.name()).map(|namesakes| namesakes[0])
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
