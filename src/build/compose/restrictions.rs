//! Refuses a restriction that would not do what its author meant: one that is a typo away from its
//! target, or a redaction that cannot apply.
//!
//! A restriction that matches nothing and resembles nothing is fine. An org's roles serve many
//! places, and each place has only some of the documents that they name.

use std::collections::BTreeSet;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location},
        text::spelling::typo_of,
    },
    model::{
        Item, Kind, Knowledge, Layer, Policy,
        opencontext::{Check, Finding, Object, Pattern, Redaction},
    },
    select::access::{Effect, Redactable},
};

pub(super) fn check(knowledge: &Knowledge, rising: &[&Layer]) -> Vec<Diagnostic> {
    let Knowledge { policy, objects, .. } = knowledge;
    let mut findings = redactions(policy, objects);
    let has_patterns = policy.roles.values().any(|role| !role.exclude.is_empty());
    if has_patterns || objects.iter().any(|object| !object.supersedes.is_empty()) {
        let ids = every_id(objects, rising);
        findings.extend(exclusions(policy, &ids));
        findings.extend(objects.iter().flat_map(|object| supersessions(object, &ids)));
    }
    let mut errors: Vec<_> = findings
        .iter()
        .map(|finding| finding.to_diagnostic().with_code(Code::InvalidValue))
        .collect();
    for items in rising.iter().map(|layer| &layer.items) {
        errors.extend(items.documents.iter().filter_map(|item| denial(policy, item)));
        errors.extend(items.skills.iter().filter_map(|item| denial(policy, item)));
        errors.extend(items.commands.iter().filter_map(|item| denial(policy, item)));
        errors.extend(items.subagents.iter().filter_map(|item| denial(policy, item)));
        errors.extend(items.servers.iter().filter_map(|item| denial(policy, item)));
        errors.extend(items.hooks.iter().filter_map(|item| denial(policy, item)));
    }
    errors
}

/// The id of every item in the layers, whether or not this place compiles it.
fn every_id(objects: &[Object], rising: &[&Layer]) -> BTreeSet<String> {
    let mut ids: BTreeSet<_> = objects.iter().flat_map(Object::ids).map(str::to_owned).collect();
    ids.insert(super::documents::DECISIONS.to_owned());
    for items in rising.iter().map(|layer| &layer.items) {
        ids.extend(items.documents.iter().map(|document| document.id.clone()));
        ids.extend(items.skills.iter().map(|item| item.role_id()));
        ids.extend(items.commands.iter().map(|item| item.role_id()));
        ids.extend(items.subagents.iter().map(|item| item.role_id()));
        ids.extend(items.servers.iter().map(|item| item.role_id()));
        ids.extend(items.hooks.iter().map(|item| item.role_id()));
    }
    ids
}

fn exclusions(policy: &Policy, ids: &BTreeSet<String>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, role) in &policy.roles {
        for (index, pattern) in role.exclude.iter().enumerate() {
            if let Some(meant) = meant_pattern(pattern, ids) {
                let message =
                    format!("the role `{name}` excludes `{pattern}`, which matches nothing");
                let finding = Finding::new(Check::ManifestInvalid, message)
                    .with_remediation(format!("did you mean `{meant}`?"));
                findings
                    .push(policy.locate(finding, &["roles", name, "exclude", &index.to_string()]));
            }
        }
    }
    findings
}

/// The pattern that was meant, if `pattern` matches none of `ids` and nearly matches one.
fn meant_pattern(pattern: &Pattern, ids: &BTreeSet<String>) -> Option<String> {
    if ids.iter().any(|id| pattern.matches(id)) {
        return None;
    }
    // Common mistakes: a folder's name for everything in it, and a file's path for its id.
    let path = pattern.trim_start_matches("library.").trim_end_matches(".md");
    // Another: the name of a skill or other item without its folder.
    let items =
        ["skills", "commands", "subagents", "mcp", "hooks"].map(|it| format!("{it}.{pattern}"));
    let mut respelled = [format!("{pattern}.*"), path.to_owned()].into_iter().chain(items);
    let is_right = |text: &String| {
        Pattern::try_from(text.clone()).is_ok_and(|other| ids.iter().any(|id| other.matches(id)))
    };
    respelled.find(is_right).or_else(|| ids.iter().find_map(|id| corrected(pattern, id)))
}

/// `pattern` with a typo in one of its segments corrected, if it then matches `id`.
fn corrected(pattern: &str, id: &str) -> Option<String> {
    let mut segments: Vec<_> = pattern.split('.').collect();
    let mut pairs = segments.iter_mut().zip(id.split('.'));
    let (written, actual) = pairs.find(|(written, actual)| !["*", actual].contains(written))?;
    *written = typo_of(written, [actual])?;
    let corrected = Pattern::try_from(segments.join(".")).ok()?;
    corrected.matches(id).then(|| corrected.to_string())
}

fn supersessions(object: &Object, ids: &BTreeSet<String>) -> Vec<Finding> {
    let near_miss = |old: &str| {
        let mut others = ids.iter().filter(|id| **id != *object.id);
        let meant = others.find_map(|id| corrected(old, id))?;
        let message = format!("`{}` supersedes `{old}`, and there is no such document", object.id);
        let remedy = format!("did you mean `{meant}`?");
        Some(object.finding(Check::BrokenSupersession, &["supersedes"], message, &remedy))
    };
    let named = object.supersedes.iter().map(|link| link.parts().0);
    named.filter(|old| !ids.contains(*old)).filter_map(near_miss).collect()
}

/// The error for an entry of the item's `deny` that is a typo of a role or an agent.
fn denial<T: Kind>(policy: &Policy, item: &Item<T>) -> Option<Diagnostic> {
    Some(policy.misspelled_denial(item, &item.label)?.at(Location::file(&item.origin)))
}

fn redactions(policy: &Policy, objects: &[Object]) -> Vec<Finding> {
    let of_roles = policy.roles.iter().flat_map(|(name, role)| {
        role.redact.iter().map(move |rule| (rule, vec!["roles", &**name, "redact"]))
    });
    let shared: Vec<_> =
        policy.redact.iter().map(|rule| (rule, vec!["redact"])).chain(of_roles).collect();
    let contents: Vec<_> = objects
        .iter()
        .filter(|object| {
            object.content().is_some() && !(shared.is_empty() && object.redact.is_empty())
        })
        .map(|object| (object, Redactable::of(object)))
        .collect();

    let mut findings = Vec::new();
    for (object, content) in &contents {
        let own = object.redact.iter();
        findings.extend(own.filter_map(|rule| own_rule(object, rule, content.effect_of(rule))));
    }
    for (rule, path) in shared {
        let (mut hits, mut meant) = (false, None);
        for (object, content) in &contents {
            match content.effect_of(rule) {
                Effect::Hits => hits = true,
                Effect::NearlyHits(key) => meant = Some(key),
                Effect::Unknown => findings.push(unparsed(object, rule)),
                Effect::Misses => {}
            }
        }
        if let (false, Some(key)) = (hits, meant) {
            let message = format!("the redaction of `{}` matches nothing", &*rule.path);
            let finding = Finding::new(Check::ManifestInvalid, message);
            findings.push(
                policy.locate(finding, &path).with_remediation(format!("did you mean `{key}`?")),
            );
        }
    }
    findings
}

/// The finding for one of a document's own redactions, if that removes nothing from it.
fn own_rule(object: &Object, rule: &Redaction, effect: Effect) -> Option<Finding> {
    let remedy = match effect {
        Effect::Hits => return None,
        Effect::Unknown => return Some(unparsed(object, rule)),
        Effect::NearlyHits(key) => format!("did you mean `{key}`?"),
        Effect::Misses => {
            "a redaction reaches a key of `content`, or of a YAML or JSON file; take a secret out of prose by hand".to_owned()
        }
    };
    let message = format!("the redaction of `{}` matches nothing in `{}`", &*rule.path, object.id);
    Some(object.finding(Check::SchemaInvalid, &["redact"], message, &remedy))
}

fn unparsed(object: &Object, rule: &Redaction) -> Finding {
    let message = format!(
        "the redaction of `{}` cannot apply to `{}`, which shows data that is not one whole, valid YAML or JSON document",
        &*rule.path, object.id
    );
    let remedy = "name the whole file, not lines of it, and make sure that it parses";
    object.finding(Check::SchemaInvalid, &[], message, remedy)
}
