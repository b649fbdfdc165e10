//! The `version` of a file's format.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::{
    diagnostic::Code,
    text::{data::Spanned, yaml::Fields},
};

/// The newest format that this release reads. A file that names none is at version 1.
const VERSION: &str = "1";

#[derive(Deserialize, JsonSchema)]
pub(super) struct VersionKey {
    /// The version of this file's format
    #[schemars(with = "Option<u8>", range(min = 1, max = 1))]
    version: Option<Spanned<String>>,
}

/// Takes `version`. Returns `None` for a newer format, whose keys would only give misleading
/// errors. `files` names the kind of file, as in "manifests".
pub(super) fn check(fields: &mut Fields<'_>, files: &str) -> Option<()> {
    match fields.read::<VersionKey>()?.version {
        Some(version) if version.value != VERSION => fields.yaml().reject(
            &version,
            Code::Unsupported,
            format!("this release of agent-ctx reads {files} of version {VERSION} only"),
            "upgrade agent-ctx, or correct `version`",
        ),
        _ => Some(()),
    }
}
