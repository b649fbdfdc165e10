//! Finds conflicts between objects in force. A conflict is only reported: no object is removed.

use std::collections::{BTreeMap, HashSet};

use super::screen::rank;
use crate::model::{
    Policy,
    opencontext::{Authority, Check, Finding, Object, Ref},
};

/// The conflicts among `active`. Their messages are part of a bundle's digest, so rewording one
/// changes that digest.
pub(super) fn among(policy: &Policy, active: &[&Object]) -> Vec<Finding> {
    let mut by_id = BTreeMap::<&str, Vec<&Object>>::new();
    for object in active {
        by_id.entry(&object.header.id).or_default().push(object);
    }
    let mut findings = Vec::new();
    for (id, versions) in &by_id {
        let [_, second, ..] = versions.as_slice() else { continue };
        let canonical = versions.iter().filter(|object| object.authority() == Authority::Canonical);
        let files: Vec<_> = canonical.map(|object| object.file()).collect();
        if files.len() > 1 {
            let message = format!(
                "{} active canonical objects share the id \"{id}\" ({}). Canonical means exactly one source of truth.",
                files.len(),
                files.join(", ")
            );
            findings.push(second.finding(
                Check::DuplicateCanonical,
                &["id"],
                message,
                "let one supersede the other, or lower its authority",
            ));
        }
        let numbers: Vec<_> = versions.iter().map(|object| object.version().to_string()).collect();
        let message = format!(
            "{} active versions of \"{id}\" (versions {}). Default resolution will use one and exclude the rest.",
            versions.len(),
            numbers.join(", ")
        );
        let finding = second.finding(
            Check::MultipleActiveVersions,
            &["id"],
            message,
            "give the newer one `supersedes`",
        );
        findings.push(finding.escalated_if(files.len() > 1));
    }

    let mut seen = HashSet::new();
    for &ours in active {
        for (id, _) in ours.conflicts_with.iter().map(Ref::parts).filter(|&(id, _)| id != &*ours.id)
        {
            let theirs = by_id
                .get(id)
                .and_then(|versions| versions.iter().min_by(|a, b| rank(policy, a, b)));
            let pair = (id.min(&ours.header.id), id.max(&ours.header.id));
            if let Some(theirs) = theirs
                && seen.insert(pair)
            {
                findings.push(declared(policy, ours, theirs));
            }
        }
    }
    findings
}

fn declared(policy: &Policy, ours: &Object, theirs: &Object) -> Finding {
    let (a, b) = (&ours.id, &theirs.id);
    let (code, message) = if ours.authority() == theirs.authority() {
        let message = format!(
            "{a} and {b} declare a conflict and both are {}. Authority cannot settle it.",
            ours.authority()
        );
        (Check::ConflictAmbiguous, message)
    } else {
        let (winner, loser) =
            if rank(policy, ours, theirs).is_lt() { (ours, theirs) } else { (theirs, ours) };
        let [winner, loser] =
            [winner, loser].map(|object| format!("{} ({})", object.id, object.authority()));
        (Check::ConflictDeclared, format!("{a} conflicts with {b}; {winner} outranks {loser}."))
    };
    let finding = ours.finding(
        code,
        &["conflicts_with"],
        message,
        "reconcile the two, or let one supersede the other",
    );
    Finding { ids: Some(vec![a.to_string(), b.to_string()]), ..finding }
}
