//! Takes parts out of structured content. Prose is never touched.

use std::borrow::Cow;

use serde_json::Value;

use super::{Policy, Scope};
use crate::{
    opencontext::{Object, Redaction, RedactionMode, Sha256},
    text::digest::Digest,
};

#[derive(Debug, Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Every,
    Index(usize),
}

/// The content of `object` as `scope` may see it, and the paths that took something from it.
pub(crate) fn redacted<'a>(
    policy: &Policy,
    scope: &Scope,
    object: &'a Object,
) -> (Option<Cow<'a, Value>>, Vec<String>) {
    let mut content = object.content().map(Cow::Borrowed);
    let mut hits: Vec<String> = Vec::new();
    let Some(structured) = content.as_mut().filter(|content| !content.is_string()) else {
        return (content, hits);
    };
    for rule in policy.redact.iter().chain(&scope.redact).chain(&object.redact) {
        let steps = steps(&rule.path);
        let names_object = |step: &Step<'_>| matches!(step, Step::Key(key) if *key == &*object.kind || object.id.rsplit('.').next() == Some(key));
        let mut after_ids =
            object.ids().filter_map(|id| rule.path.strip_prefix(id)?.strip_prefix('.'));
        let content = structured.to_mut();
        let is_hit = apply(content, &steps, rule)
            || (steps.first().is_some_and(names_object) && apply(content, &steps[1..], rule))
            || after_ids.any(|rest| apply(content, &self::steps(rest), rule));
        if is_hit && !hits.iter().any(|path| **path == *rule.path) {
            hits.push(rule.path.0.clone());
        }
    }
    (content, hits)
}

fn steps(path: &str) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    for part in path.split('.') {
        let mut pieces = part.split('[');
        steps.extend(pieces.next().filter(|key| !key.is_empty()).map(Step::Key));
        steps.extend(
            pieces
                .map(|index| index.trim_end_matches(']').parse().map_or(Step::Every, Step::Index)),
        );
    }
    steps
}

/// Whether the rule hit anything.
fn apply(value: &mut Value, steps: &[Step<'_>], rule: &Redaction) -> bool {
    let Some((&step, rest)) = steps.split_first() else { return false };
    let removes =
        rest.is_empty() && rule.mode.unwrap_or(RedactionMode::Remove) == RedactionMode::Remove;
    let reach = |target: &mut Value| {
        if rest.is_empty() {
            *target = replacement(target, rule);
        }
        rest.is_empty() || apply(target, rest, rule)
    };
    let any = |hits: &mut dyn Iterator<Item = bool>| hits.filter(|&is_hit| is_hit).count() > 0;
    match (value, step) {
        (Value::Object(map), Step::Key(key)) if removes => map.shift_remove(key).is_some(),
        (Value::Object(map), Step::Key(key)) => map.get_mut(key).is_some_and(reach),
        (Value::Array(list), Step::Key(_)) => {
            any(&mut list.iter_mut().map(|element| apply(element, steps, rule)))
        }
        (Value::Array(list), Step::Every) if removes => !std::mem::take(list).is_empty(),
        (Value::Array(list), Step::Every) => any(&mut list.iter_mut().map(reach)),
        (Value::Array(list), Step::Index(index)) if removes => {
            (index < list.len()).then(|| list.remove(index)).is_some()
        }
        (Value::Array(list), Step::Index(index)) => list.get_mut(index).is_some_and(reach),
        _ => false,
    }
}

fn replacement(value: &Value, rule: &Redaction) -> Value {
    if rule.mode != Some(RedactionMode::Hash) {
        return rule.replacement.as_deref().unwrap_or("[REDACTED]").into();
    }
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Sha256::new(Digest::exact(text.as_bytes())).to_string().into()
}
