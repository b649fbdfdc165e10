//! Finds out which records a place's role may read, with no git and no network.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Compiler,
    layers::{self, Mount},
};
use crate::{
    base::{
        diagnostic::{Diagnostic, Error, Result},
        disk::Folder,
    },
    build::apply::Ledger,
    layers::{
        manifest::{Manifest, Org, Source},
        place::Place,
        source::{Commit, Tree},
    },
    model::{LayerId, Policy},
    records::{
        decisions::Clearance,
        mirror::{Mirror, Policies},
    },
};

impl Compiler {
    /// The clearance of the place's role. The roles come from the org's source as a build would
    /// read it or, if that would take git, from the copy in `mirror`.
    pub(super) fn offline_clearance(
        &mut self,
        place: &Place,
        manifest: &Manifest,
        mirror: &Mirror,
    ) -> Result<Clearance> {
        let mut policies = vec![(LayerId::repo(), Mount::repo(place, &BTreeMap::new()).policy()?)];
        if let Some(org) = &manifest.org {
            let commit = locked_commit(place, org)?;
            if let Some(tree) = self.resolver.resolve_offline(place, org, commit.as_ref()) {
                policies.push((org.id(), Mount::org(Arc::clone(&tree), org.id()).policy()?));
                for wanted in &org.solutions {
                    let solution = layers::solution(org, wanted, &tree)?;
                    policies.push((solution.id.clone(), solution.policy()?));
                }
            } else {
                policies.push((org.id(), mirror.policy(None)?));
                for solution in &org.solutions {
                    let id = Org::solution_id(&solution.value);
                    policies.push((id, mirror.policy(Some(&solution.value))?));
                }
            }
        }
        place_clearance(manifest, |id| {
            let (_, policy) = policies.iter().find(|(layer, _)| layer == id)?;
            policy.as_ref()
        })
    }
}

/// The clearance of the manifest's role, or of a reader who names none.
pub(super) fn place_clearance<'a>(
    manifest: &Manifest,
    policy_of: impl Fn(&LayerId) -> Option<&'a Policy>,
) -> Result<Clearance> {
    let Some(role) = &manifest.role else { return clearance(manifest, policy_of, None) };
    let located = |error: &Diagnostic| match error.file() {
        Some(_) => error.clone(),
        None => error.clone().at(manifest.locate(role)),
    };
    clearance(manifest, policy_of, Some(&role.value))
        .map_err(|error| Error::of(error.diagnostics().iter().map(located).collect()))
}

/// The clearance of `role` in a place whose layers have these policies.
pub(super) fn clearance<'a>(
    manifest: &Manifest,
    policy_of: impl Fn(&LayerId) -> Option<&'a Policy>,
    role: Option<&str>,
) -> Result<Clearance> {
    let rising: Vec<_> = manifest.precedence.iter().rev().filter_map(&policy_of).collect();
    let of_org = manifest.org.as_ref().and_then(|org| policy_of(&org.id()));
    Clearance::of_role(&rising, of_org, role)
}

/// The policies of an org and of all its solutions, for its mirror to keep.
pub(super) fn policies_in(tree: &Arc<Tree>, org: Option<&Policy>) -> Policies {
    let mut policies = Policies::default();
    policies.add(None, Ok(org.cloned()));
    for name in layers::solution_names(tree) {
        policies.add(Some(&name), Mount::solution(tree, &name).policy());
    }
    policies
}

/// The commit at which the lock of `place` pins `org`. It does not wait for a build to end.
pub(super) fn locked_commit(place: &Place, org: &Org) -> Result<Option<Commit>> {
    if !matches!(org.source, Some(Source::Git { .. })) {
        return Ok(None);
    }
    Ok(Ledger::read(place, &Folder::open(place.root()))?.pin(org)?.map(|pin| pin.commit))
}
