//! A mirror's copy of the org's `opencontext.yaml` files, for use when the source is unreachable.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Mirror, unusable};
use crate::{
    base::{diagnostic::Result, text::name},
    model::{
        Policy,
        opencontext::{Data, Locator},
    },
};

/// The policies by solution name, with the org's own under the empty name. An invalid policy is
/// `None`, and a layer with no policy has no entry.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Policies(BTreeMap<String, Option<Data>>);

impl Policies {
    /// Adds the policy that was loaded for `solution`, or for the org itself if that is `None`.
    pub fn add(&mut self, solution: Option<&str>, loaded: Result<Option<Policy>>) {
        if let Some(policy) = loaded.transpose() {
            self.0.insert(key(solution), policy.ok().map(|policy| policy.data));
        }
    }
}

fn key(solution: Option<&str>) -> String {
    name::composed(solution.unwrap_or_default()).into_owned()
}

impl Mirror {
    /// The policy that `solution`, or the org itself, had at the last sync.
    pub(crate) fn policy(&self, solution: Option<&str>) -> Result<Option<Policy>> {
        if self.state.policies.is_empty() {
            return Ok(None);
        }
        let invalid = || {
            let folder = solution.map(|name| format!("solutions/{name}/")).unwrap_or_default();
            let hint = format!(
                "correct `{folder}opencontext.yaml` in the org's source, then run `agent-ctx mirror`"
            );
            unusable(&self.path, "was synced from an invalid `opencontext.yaml`", &hint)
        };
        let Policies(mut all) =
            serde_json::from_str(&self.state.policies).map_err(|_| invalid())?;
        let Some(data) = all.remove(&key(solution)) else { return Ok(None) };
        let mut data = data.ok_or_else(invalid)?;
        // The standard requires an `id`, but a layer's policy may omit it.
        data.entry("id").or_insert_with(|| "layer".into());
        let locator = Locator::whole(self.path.display().to_string());
        Ok(Some(Policy::read(data, locator).map_err(|_| invalid())?))
    }
}
