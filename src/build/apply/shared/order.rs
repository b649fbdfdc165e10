//! Maps of rules in which the last match wins, so that the order of keys decides what is allowed.

use serde_json::Value;

use super::reconcile::Claims;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, redact},
        text::Named,
    },
    engines::SharedFile,
    model::Verdict,
};

fn verdict(value: &Value) -> Option<Verdict> {
    Verdict::named(value.as_str()?)
}

/// The index at which a new rule goes among `members`: after the catch-all `*`, and before any
/// stricter rule.
pub(super) fn position(members: &[(String, Value)], key: &str, value: &Value) -> usize {
    let start = members
        .iter()
        .rposition(|(other, _)| other == "*" && key != "*")
        .map_or(0, |index| index + 1);
    let is_stricter =
        |(_, other): &(String, Value)| verdict(value).is_some() && verdict(other) > verdict(value);
    members[start..].iter().position(is_stricter).map_or(members.len(), |index| start + index)
}

/// A warning for each generated restriction that a later, weaker rule in `root` overrides.
pub(super) fn overruled(file: &SharedFile, root: &Value, claims: &Claims<'_>) -> Vec<Diagnostic> {
    let literal = |pattern: &'_ str| {
        pattern.split(['*', '?']).next().unwrap_or_default().trim_end().to_owned()
    };
    let may_meet = |a: &str, b: &str| {
        let (a, b) = (literal(a), literal(b));
        a.starts_with(&b) || b.starts_with(&a)
    };
    let warnings = claims.wanted.iter().filter_map(|entry| {
        let keys = entry.slot.keys();
        if !file.is_ordered(&entry.slot) {
            return None;
        }
        let ours = verdict(&entry.value)?;
        let mut level = root;
        let later = keys.iter().find_map(|key| {
            let mut after = level.as_object()?.iter().skip_while(|(other, _)| other != key).skip(1);
            level = &level[key];
            after.find(|(other, value)| {
                may_meet(other, key) && verdict(value).is_some_and(|theirs| theirs < ours)
            })
        });
        // The rest of a person's pattern may hold a secret, so it is shown in full only if it is a
        // prefix of the generated one.
        let (pattern, _) = later?;
        let is_within_ours =
            keys.iter().any(|key| key.starts_with(pattern.trim_end_matches(['*', ' '])));
        let shown = if is_within_ours { pattern.clone() } else { redact::outline(pattern) };
        let message = format!(
            "`{shown}` comes after `{}` and overrules it, as the last match wins",
            entry.slot
        );
        Some(
            Diagnostic::new(Code::UnenforcedRestriction, message)
                .with_hint("move that key above the generated one"),
        )
    });
    warnings.collect()
}
