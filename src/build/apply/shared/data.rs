//! Finds, adds and removes entries in the data of a shared file, whatever its syntax.

use serde_json::{Value, json};

use crate::{
    build::apply::EntryChange,
    engines::{SharedFile, Slot},
};

/// The keys of a group of hooks.
pub(super) const MATCHER: &str = "matcher";
pub(super) const HANDLERS: &str = "hooks";

pub(super) fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(serde_json::Map::is_empty)
        || value.as_array().is_some_and(Vec::is_empty)
}

/// Whether `group` is for `matcher`. An empty matcher is the same as none.
pub(super) fn is_group_for(group: &Value, matcher: Option<&str>) -> bool {
    group[MATCHER].as_str().filter(|written| !written.is_empty()) == matcher
        && group[HANDLERS].is_array()
}

/// Whether a group of hooks has no handler left, and no key that a person added.
pub(super) fn is_empty_group(group: &Value) -> bool {
    let only_ours =
        |fields: &serde_json::Map<_, _>| fields.keys().all(|key| key == MATCHER || key == HANDLERS);
    is_empty(&group[HANDLERS]) && group.as_object().is_some_and(only_ours)
}

/// The list element that holds `value`. A hook's handler is wrapped in a group.
pub(super) fn element(slot: &Slot, value: Value) -> Value {
    match slot {
        Slot::Hook(_, Some(matcher)) => json!({ MATCHER: matcher, HANDLERS: [value] }),
        Slot::Hook(_, None) => json!({ HANDLERS: [value] }),
        Slot::Key(_) | Slot::Element(_) => value,
    }
}

/// The values at `slot`, whoever put them there.
pub(super) fn values<'a>(root: &'a Value, slot: &Slot) -> Vec<&'a Value> {
    let Some(found) = slot.keys().into_iter().try_fold(root, |value, key| value.get(key)) else {
        return Vec::new();
    };
    let elements = |list: &'a Value| list.as_array().into_iter().flatten();
    match slot {
        Slot::Key(_) => vec![found],
        Slot::Element(_) => elements(found).collect(),
        Slot::Hook(_, matcher) => {
            let groups = elements(found).filter(|group| is_group_for(group, matcher.as_deref()));
            groups.flat_map(|group| elements(&group[HANDLERS])).collect()
        }
    }
}

/// All handlers of the same event as the hook's `slot`, each with its own slot.
pub(super) fn siblings<'a>(root: &'a Value, slot: &Slot) -> Vec<(Slot, &'a Value)> {
    let Slot::Hook(event, _) = slot else { return Vec::new() };
    let groups = root["hooks"][event].as_array().into_iter().flatten();
    let handlers = groups.flat_map(|group| {
        let matcher = group[MATCHER].as_str().filter(|matcher| !matcher.is_empty());
        let handlers = group[HANDLERS].as_array().into_iter().flatten();
        handlers
            .map(move |handler| (Slot::Hook(event.clone(), matcher.map(str::to_owned)), handler))
    });
    handlers.collect()
}

/// Every value in `root` that a build could have written, except those that `is_known` accepts.
pub(in crate::build::apply) fn entries_beyond<'a>(
    file: &SharedFile,
    root: &'a Value,
    is_known: impl Fn(&Slot, &Value) -> bool,
) -> Vec<(Slot, &'a Value)> {
    let mut entries = Vec::new();
    for &key in file.keys {
        for (name, value) in root[key].as_object().into_iter().flatten() {
            let whole = Slot::key([key, name]);
            match value {
                _ if is_known(&whole, value) => {}
                Value::Array(list)
                    if key == HANDLERS && list.iter().any(|it| it[HANDLERS].is_array()) =>
                {
                    entries.extend(siblings(root, &Slot::Hook(name.clone(), None)));
                }
                Value::Array(list) => {
                    entries
                        .extend(list.iter().map(|element| (Slot::element([key, name]), element)));
                }
                Value::Object(rules) if file.is_ordered(&whole) => entries.extend(
                    rules
                        .iter()
                        .map(|(pattern, verdict)| (Slot::key([key, name, pattern]), verdict)),
                ),
                _ => entries.push((whole, value)),
            }
        }
    }
    entries.retain(|(slot, value)| !is_known(slot, value));
    entries
}

/// Adds a value to data that holds only what this function put there.
pub(super) fn insert(root: &mut Value, slot: &Slot, value: Value) {
    let target = slot.keys().into_iter().fold(root, |parent, key| &mut parent[key]);
    match target {
        Value::Array(list) if slot.is_list() => list.push(element(slot, value)),
        _ if slot.is_list() => *target = json!([element(slot, value)]),
        _ => *target = value,
    }
}

/// Removes the values at `slot` that `goes` accepts, and each container that this leaves empty.
pub(super) fn remove(root: &mut Value, slot: &Slot, should_remove: impl Fn(&Value) -> bool) {
    /// Returns whether `value` must be removed from its parent.
    fn descend(
        value: &mut Value,
        keys: &[&str],
        slot: &Slot,
        should_remove: &dyn Fn(&Value) -> bool,
    ) -> bool {
        match (keys.split_first(), slot, &mut *value) {
            (Some((key, rest)), _, Value::Object(fields)) => {
                let emptied = fields
                    .get_mut(*key)
                    .is_some_and(|child| descend(child, rest, slot, should_remove));
                if emptied {
                    fields.swap_remove(*key);
                }
            }
            (None, Slot::Key(_), _) => return should_remove(value),
            (None, Slot::Element(_), Value::Array(list)) => {
                list.retain(|element| !should_remove(element));
            }
            (None, Slot::Hook(_, matcher), Value::Array(groups)) => groups.retain_mut(|group| {
                if !is_group_for(group, matcher.as_deref()) {
                    return true;
                }
                if let Some(handlers) = group[HANDLERS].as_array_mut() {
                    handlers.retain(|handler| !should_remove(handler));
                }
                !is_empty_group(group)
            }),
            _ => {}
        }
        is_empty(value)
    }
    descend(root, &slot.keys(), slot, &should_remove);
}

/// Removes every value that `changes` replace or drop.
pub(super) fn remove_all(root: &mut Value, changes: &[EntryChange]) {
    for EntryChange { slot, old, .. } in changes {
        remove(root, slot, |value| Some(value) == old.as_ref());
    }
}
