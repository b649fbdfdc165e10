//! Whether an object is in force, by supersession, time and approval. The state is always computed,
//! never stored.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use crate::model::{
    Policy,
    opencontext::{DecisionStatus, Lifecycle, Moment, Object, Ref, Status},
};

/// Groups the indexes of objects by id.
pub(super) struct Versions<'a> {
    pub objects: &'a [&'a Object],
    by_id: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Versions<'a> {
    pub fn new(objects: &'a [&'a Object]) -> Self {
        let mut by_id = HashMap::<_, Vec<_>>::with_capacity(objects.len());
        for (index, object) in objects.iter().enumerate() {
            by_id.entry(&*object.header.id).or_default().push(index);
        }
        Self { objects, by_id }
    }

    pub fn of(&self, id: &str) -> &[usize] {
        self.by_id.get(id).map_or(&[], Vec::as_slice)
    }

    /// The objects that `link` refers to: the pinned version, or else every version.
    pub fn named(&self, link: &'a Ref) -> impl Iterator<Item = usize> {
        let (id, version) = link.parts();
        self.of(id).iter().copied().filter(move |&index| {
            version.is_none_or(|version| self.objects[index].version() == version)
        })
    }

    /// Every `(new, old)` pair in which `new` supersedes `old`, whichever of the two declares it.
    pub fn successions(&self) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        for (index, object) in self.objects.iter().enumerate() {
            pairs.extend(
                object.supersedes.iter().flat_map(|link| self.named(link)).map(|old| (index, old)),
            );
            if let Some(link) = &object.superseded_by {
                // If the pinned version does not exist, fall back to any version of that id.
                let successors = self.named(link).chain(self.of(link.parts().0).iter().copied());
                pairs
                    .extend(successors.filter(|&new| new != index).take(1).map(|new| (new, index)));
            }
        }
        pairs.retain(|(new, old)| new != old);
        pairs
    }

    /// The successor of each object that has one.
    pub fn successors(&self) -> BTreeMap<usize, usize> {
        self.successions().into_iter().map(|(new, old)| (old, new)).collect()
    }

    /// Like [`successors`](Self::successors), but only objects that `may_retire` accepts can start
    /// a chain. Such an object retires what it supersedes, directly or transitively.
    pub fn successors_among(&self, may_retire: impl Fn(usize) -> bool) -> BTreeMap<usize, usize> {
        let mut older = HashMap::<_, Vec<_>>::new();
        let mut pending = Vec::new();
        for (new, old) in self.successions() {
            older.entry(new).or_default().push(old);
            if may_retire(new) {
                pending.push(new);
            }
        }
        let mut successors = BTreeMap::new();
        while let Some(new) = pending.pop() {
            for old in older.remove(&new).unwrap_or_default() {
                successors.insert(old, new);
                pending.push(old);
            }
        }
        successors
    }

    /// The lifecycle state of every object. If `at` is `None`, dates are ignored.
    pub fn states(&self, policy: &Policy, at: Option<Timestamp>) -> Vec<Lifecycle> {
        self.states_given(&self.successors(), policy, at)
    }

    pub fn states_given(
        &self,
        successors: &BTreeMap<usize, usize>,
        policy: &Policy,
        at: Option<Timestamp>,
    ) -> Vec<Lifecycle> {
        let state = |(index, object): (usize, &&Object)| match at {
            _ if successors.contains_key(&index)
                || object.decision_status() == Some(DecisionStatus::Superseded) =>
            {
                Lifecycle::Superseded
            }
            Some(at) => object.state_at(policy, at),
            None => Lifecycle::Current,
        };
        self.objects.iter().enumerate().map(state).collect()
    }
}

impl Object {
    fn decision_status(&self) -> Option<DecisionStatus> {
        self.decision.as_ref()?.status
    }

    pub(super) fn expiry(&self) -> Option<&Moment> {
        self.expires.as_ref()?.0.as_ref()
    }

    fn state_at(&self, policy: &Policy, at: Timestamp) -> Lifecycle {
        let ttl = self.ttl.as_ref().or(policy.freshness.default_ttl.as_ref());
        if self.valid_from.as_ref().is_some_and(|from| from.at > at) {
            Lifecycle::Future
        } else if self.expiry().is_some_and(|expiry| expiry.at <= at) {
            Lifecycle::Expired
        } else if ttl
            .zip(self.changed())
            .is_some_and(|(ttl, changed)| ttl.has_passed(changed.at, at))
        {
            Lifecycle::Stale
        } else {
            Lifecycle::Current
        }
    }

    /// Whether the object's status and approvals allow serving it. A historical query also admits
    /// proposed and deprecated decisions.
    pub(super) fn is_approved(&self, is_historical: bool) -> bool {
        let approval = &self.approval;
        match (self.status, self.decision_status()) {
            (Some(Status::Rejected | Status::Retired), _) | (_, Some(DecisionStatus::Rejected)) => {
                false
            }
            (_, Some(DecisionStatus::Proposed | DecisionStatus::Deprecated)) if !is_historical => {
                false
            }
            (status, _) if !approval.required => {
                !matches!(status, Some(Status::Draft | Status::Pending))
            }
            _ => {
                let counts = |role: Option<_>| {
                    approval.roles.is_empty()
                        || role.is_none_or(|role| approval.roles.contains(role))
                };
                let given = approval
                    .approved_by
                    .iter()
                    .filter(|approver| counts(approver.role.as_ref()))
                    .count();
                given as u64 >= approval.minimum.map_or(1, u64::from)
            }
        }
    }

    pub(super) fn is_review_overdue(&self, policy: &Policy, at: Timestamp) -> bool {
        let review = &self.review;
        let last = review.last_review.map(|day| day.0).or(self.changed().map(|moment| moment.at));
        let interval = review.interval.as_ref().or(policy.review.interval.as_ref());
        match review.next_review {
            Some(next) => next.0 <= at,
            None => {
                interval.zip(last).is_some_and(|(interval, last)| interval.has_passed(last, at))
            }
        }
    }
}
