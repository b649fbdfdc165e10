//! Decides which objects a consumer gets: by authorization, then validity, then authority.

use std::{cmp::Ordering, collections::BTreeMap};

use jiff::Timestamp;

use super::{Scope, lifecycle::Versions};
use crate::model::{
    Policy,
    opencontext::{
        Availability, Exclusion, Lifecycle, Moment, NonEmpty, Object, Pattern, Reason, TieBreaker,
    },
};

/// The options of [`screen`], other than the consumer.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Terms<'a> {
    /// The time at which validity is judged. If `None`, dates are ignored.
    pub at: Option<Timestamp>,
    /// Whether to admit every lifecycle state and every version.
    pub is_historical: bool,
    /// Patterns that an id must match one of. Empty admits every id.
    pub include: &'a [Pattern],
    /// For each object, whether it will be delivered to the consumer if it passes. When this is
    /// set, an object is retired only by a successor that passes and is delivered. Otherwise any
    /// successor retires it, as the standard says.
    pub arrives: Option<&'a [bool]>,
}

#[derive(Debug)]
pub(crate) struct Screened {
    /// The indexes of the objects that pass, sorted by id.
    pub passed: Vec<usize>,
    /// The objects in `passed`, plus those that only lost to another object with the same id.
    pub candidates: Vec<usize>,
    pub excluded: Vec<(usize, Exclusion)>,
    /// The lifecycle state of every object, by index.
    pub states: Vec<Lifecycle>,
}

pub(super) fn exclusion(object: &Object, reason: Reason, detail: String) -> Exclusion {
    Exclusion {
        id: NonEmpty(object.id.to_string()),
        reason,
        detail: Some(detail),
        outranked_by: None,
    }
}

pub(crate) fn screen(
    policy: &Policy,
    objects: &[&Object],
    scope: &Scope,
    terms: Terms<'_>,
) -> Screened {
    let versions = Versions::new(objects);
    let successors = match terms.arrives {
        None => versions.successors(),
        Some(arrives) => {
            let unretired = versions.states_given(&BTreeMap::new(), policy, terms.at);
            versions.successors_among(|new| {
                arrives[new]
                    && refusal(policy, objects[new], unretired[new], scope, terms).is_none()
            })
        }
    };
    let states = versions.states_given(&successors, policy, terms.at);
    let mut order: Vec<_> = (0..objects.len()).collect();
    order.sort_by_key(|&index| &objects[index].header.id);

    let (mut candidates, mut excluded) = (Vec::new(), Vec::new());
    for index in order {
        let Some((reason, detail)) = refusal(policy, objects[index], states[index], scope, terms)
        else {
            candidates.push(index);
            continue;
        };
        let successor = if reason == Reason::Superseded { successors.get(&index) } else { None };
        let outranked_by = successor.map(|&new| objects[new].id.to_string());
        excluded
            .push((index, Exclusion { outranked_by, ..exclusion(objects[index], reason, detail) }));
    }

    let mut passed = Vec::with_capacity(candidates.len());
    for same_id in candidates.chunk_by(|&a, &b| objects[a].id == objects[b].id) {
        if terms.is_historical {
            let mut kept: Vec<_> = same_id.iter().rev().copied().collect();
            kept.sort_by_key(|&index| objects[index].version());
            kept.dedup_by_key(|index| objects[*index].version());
            passed.extend(kept);
            continue;
        }
        let Some(&winner) = same_id.iter().min_by(|&&a, &&b| rank(policy, objects[a], objects[b]))
        else {
            continue;
        };
        passed.push(winner);
        excluded.extend(same_id.iter().filter(|&&index| index != winner).map(|&index| {
            let detail =
                format!("{} outranks {}", objects[winner].authority(), objects[index].authority());
            (
                index,
                Exclusion {
                    outranked_by: Some(objects[winner].id.to_string()),
                    ..exclusion(objects[index], Reason::Outranked, detail)
                },
            )
        }));
    }
    Screened { passed, candidates, excluded, states }
}

fn refusal(
    policy: &Policy,
    object: &Object,
    state: Lifecycle,
    scope: &Scope,
    terms: Terms<'_>,
) -> Option<(Reason, String)> {
    if let Some(refusal) = scope.refusal(object) {
        return Some(refusal);
    }
    let moment =
        |moment: Option<&Moment>| moment.map_or(String::new(), |moment| moment.text.clone());
    Some(match (object.availability, state) {
        (Availability::Invalid, _) => {
            (Reason::SourceUnavailable, "it does not validate".to_owned())
        }
        _ if !terms.include.is_empty()
            && !terms.include.iter().any(|pattern| pattern.matches(&object.id)) =>
        {
            (Reason::NotInScope, "not matched by --include".to_owned())
        }
        (_, Lifecycle::Superseded) if !terms.is_historical => {
            (Reason::Superseded, "superseded".to_owned())
        }
        (_, Lifecycle::Future) if !terms.is_historical => {
            (Reason::NotYetValid, format!("valid from {}", moment(object.valid_from.as_ref())))
        }
        (_, Lifecycle::Expired)
            if !terms.is_historical && policy.freshness.exclude_expired != Some(false) =>
        {
            (Reason::Expired, format!("expired {}", moment(object.expiry())))
        }
        _ if !object.is_approved(terms.is_historical) => {
            let status =
                object.data.get("status").and_then(|status| status.as_str()).unwrap_or("draft");
            (Reason::Unapproved, format!("status {status}; approval required"))
        }
        (Availability::Unfetched, _) => {
            (Reason::SourceUnavailable, "its content could not be fetched".to_owned())
        }
        (Availability::Loaded, _) => return None,
    })
}

/// Orders two objects by authority, and then by the tie breakers. The winner sorts first.
pub(super) fn rank(policy: &Policy, a: &Object, b: &Object) -> Ordering {
    let ranking = &policy.authority;
    let later = |a: &Option<Moment>, b: &Option<Moment>| {
        let [a, b] =
            [a, b].map(|moment| moment.as_ref().map_or(Timestamp::UNIX_EPOCH, |moment| moment.at));
        b.cmp(&a)
    };
    let confidence = |object: &Object| object.confidence.map_or(1.0, |confidence| confidence.0);
    let tie = |breaker: &TieBreaker| match breaker {
        TieBreaker::Version => b.version().cmp(&a.version()),
        TieBreaker::Updated => later(&a.updated, &b.updated),
        TieBreaker::Created => later(&a.created, &b.created),
        TieBreaker::Confidence => confidence(b).total_cmp(&confidence(a)),
        TieBreaker::Id => a.id.cmp(&b.id),
    };
    let by_authority = ranking.position(a.authority()).cmp(&ranking.position(b.authority()));
    ranking.tie_breakers.iter().chain([&TieBreaker::Id]).map(tie).fold(by_authority, Ordering::then)
}
