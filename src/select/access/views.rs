//! Read-only queries over objects: get, list, history and diff.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::{Scope, Terms, lifecycle::Versions, screen};
use crate::{
    base::text::Named,
    model::{
        Knowledge,
        opencontext::{Availability, Data, Lifecycle, Object, Ref},
    },
};

#[rustfmt::skip]
const COMPARED: [&str; 18] = [
    "authority", "classification", "owner", "status", "version", "durability", "trust", "expires", "valid_from",
    "permissions", "supersedes", "superseded_by", "conflicts_with", "content", "title", "summary", "tags", "approval",
];

#[derive(Debug, Serialize)]
pub(crate) struct Difference {
    pub id: String,
    pub status: &'static str,
    pub changes: Vec<FieldChange>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize)]
pub(crate) struct FieldChange {
    pub field: &'static str,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// The fields of `object` that `keys` names, in that order. Missing fields are left out.
fn summary(object: &Object, state: Lifecycle, keys: &[&str]) -> Data {
    let value = |key: &str| match key {
        "version" => Some(object.version().into()),
        "lifecycle" => Some(state.name().into()),
        "file" => Some(object.file().into()),
        _ => object.data.get(key).cloned(),
    };
    keys.iter().filter_map(|&key| Some((key.to_owned(), value(key)?))).collect()
}

impl Knowledge {
    fn all(&self) -> Vec<&Object> {
        self.objects.iter().collect()
    }

    /// Whether `scope` may read the whole of `object`, with nothing redacted.
    pub(crate) fn is_open_to(&self, scope: &Scope, object: &Object) -> bool {
        scope.refusal(object).is_none() && super::redacted(&self.policy, scope, object).1.is_empty()
    }

    /// Finds the version that `link` pins, or else the highest. Invalid objects are skipped.
    pub(crate) fn find(&self, link: &Ref) -> Option<&Object> {
        let (id, version) = link.parts();
        let is_it = |object: &&Object| {
            &*object.id == id && version.is_none_or(|version| object.version() == version)
        };
        let valid =
            self.objects.iter().rev().filter(|object| object.availability != Availability::Invalid);
        valid.filter(is_it).max_by_key(|object| object.version())
    }

    /// The object as it is served to `scope`. A link that pins a version may get one that is no
    /// longer in force.
    pub(crate) fn get(&self, scope: &Scope, link: &Ref, at: Option<Timestamp>) -> Option<Data> {
        let ((id, version), all) = (link.parts(), self.all());
        let screened = screen(
            &self.policy,
            &all,
            scope,
            Terms { at, is_historical: version.is_some(), ..Terms::default() },
        );
        let is_it = |&index: &usize| {
            &*all[index].id == id && version.is_none_or(|version| all[index].version() == version)
        };
        let index = screened.passed.into_iter().find(is_it)?;
        Some(self.served(scope, all[index], screened.states[index]))
    }

    /// The valid objects that `scope` may read, by id. With no scope, nothing is withheld.
    pub(crate) fn list(
        &self,
        scope: Option<&Scope>,
        at: Timestamp,
        is_historical: bool,
        wanted: impl Fn(&Object) -> bool,
    ) -> Vec<Data> {
        let all = self.all();
        let states = Versions::new(&all).states(&self.policy, Some(at));
        let is_listed = |(object, state): &(&Object, Lifecycle)| {
            object.availability != Availability::Invalid
                && (is_historical || *state != Lifecycle::Superseded)
                && scope.is_none_or(|scope| scope.refusal(object).is_none())
                && wanted(object)
        };
        let mut listed: Vec<_> = all.iter().copied().zip(states).filter(is_listed).collect();
        listed.sort_by_key(|(object, _)| (&object.header.id, object.version()));
        let keys = [
            "id",
            "type",
            "title",
            "layer",
            "authority",
            "owner",
            "version",
            "classification",
            "lifecycle",
            "file",
        ];
        listed.into_iter().map(|(object, state)| summary(object, state, &keys)).collect()
    }

    /// The versions of `id` and all that they supersede, the oldest first.
    pub(crate) fn history(&self, id: &str, at: Timestamp) -> Vec<Data> {
        let all = self.all();
        let versions = Versions::new(&all);
        let mut older = BTreeMap::<_, Vec<_>>::new();
        for (new, old) in versions.successions() {
            older.entry(new).or_default().push(old);
        }
        let (mut pending, mut found) = (versions.of(id).to_vec(), BTreeSet::new());
        while let Some(index) = pending.pop() {
            if found.insert(index) {
                pending.extend(older.remove(&index).unwrap_or_default());
            }
        }
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|&index| {
            (all[index].updated.as_ref().map(|moment| moment.at), all[index].version())
        });
        let states = versions.states(&self.policy, Some(at));
        let keys = [
            "id",
            "version",
            "authority",
            "status",
            "updated",
            "lifecycle",
            "supersedes",
            "superseded_by",
            "file",
        ];
        found.into_iter().map(|index| summary(all[index], states[index], &keys)).collect()
    }

    /// Compares two selections by id. `None` selects the highest version of every id.
    pub(crate) fn diff(&self, from: Option<&Ref>, to: Option<&Ref>) -> Vec<Difference> {
        let select = |link: Option<&Ref>| -> BTreeMap<&str, &Object> {
            let mut objects =
                link.map_or_else(|| self.all(), |link| Vec::from_iter(self.find(link)));
            objects.sort_by_key(|object| object.version());
            objects.into_iter().map(|object| (&*object.header.id, object)).collect()
        };
        let (before, after) = (select(from), select(to));
        let compare = |id: &&str| {
            let change = |field| {
                let [before, after] =
                    [&before, &after].map(|side| side[id].data.get(field).cloned());
                (before != after).then_some(FieldChange { field, before, after })
            };
            let (status, changes) = match (before.contains_key(id), after.contains_key(id)) {
                (false, _) => ("added", Vec::new()),
                (_, false) => ("removed", Vec::new()),
                _ => {
                    let changes: Vec<_> = COMPARED.into_iter().filter_map(change).collect();
                    (if changes.is_empty() { "unchanged" } else { "changed" }, changes)
                }
            };
            Difference { id: (*id).to_owned(), status, changes }
        };
        before
            .keys()
            .chain(after.keys())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(compare)
            .collect()
    }
}
