//! Redacts fields in structured content, and in the text of a YAML or JSON file. Prose is never
//! changed.

use std::borrow::Cow;

use serde_json::Value;

use super::Scope;
use crate::{
    base::text::{TextFile, data, digest::Digest, spelling::typo_of},
    model::{
        Policy,
        opencontext::{DataFile, Object, Redaction, RedactionMode, Sha256, uri},
    },
};

const MASK: &str = "[REDACTED]";

#[derive(Debug, Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Every,
    Index(usize),
}

/// The content of `object` as `scope` may see it, and the paths of the rules that matched.
pub(crate) fn redacted<'a>(
    policy: &Policy,
    scope: &Scope,
    object: &'a Object,
) -> (Option<Cow<'a, Value>>, Vec<String>) {
    let unchanged = || (object.content().map(Cow::Borrowed), Vec::new());
    let mut rules = [&policy.redact[..], &scope.redact, &object.redact].concat();
    if rules.is_empty() && object.data_file.is_none() {
        return unchanged();
    }
    let content = Redactable::of(object);
    if let Structure::Parsed(data) = &content.structure
        && object.data_file.is_some()
    {
        // The data file may itself be an object, with its own `redact` rules.
        rules.extend(data::read::<Vec<Redaction>>(&data["redact"]).unwrap_or_default());
    }
    mask_hashes(scope, &mut rules);

    let (redacted, hits): (_, Vec<_>) = match content.structure {
        Structure::None => return unchanged(),
        // Without parsing, a rule's field cannot be located, so the whole text is masked.
        Structure::Unparsed(text) => {
            (MASK.into(), rules.iter().filter(|rule| is_mentioned(rule, text)).collect())
        }
        Structure::Parsed(data) => {
            let mut data = data.into_owned();
            let hits = rules.iter().filter(|rule| apply_to(object, &mut data, rule)).collect();
            match (&object.data_file, object.content()) {
                (Some(file), Some(Value::String(_))) => (file.to_text(&data).into(), hits),
                _ => (data, hits),
            }
        }
    };
    let paths: indexmap::IndexSet<_> = hits.into_iter().map(|rule| rule.path.0.clone()).collect();
    if paths.is_empty() { unchanged() } else { (Some(Cow::Owned(redacted)), Vec::from_iter(paths)) }
}

/// What redaction makes of a file that is no object, such as a skill's asset.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum RedactedFile {
    Untouched,
    Rewritten(String),
    /// The file cannot be parsed, and mentions the key of the rule with this path.
    Unparsed(String),
}

/// The file `path` as `scope` may see it. Only a data file, such as one of JSON or CSV, can change.
pub(crate) fn redacted_file(
    policy: &Policy,
    scope: &Scope,
    path: &str,
    bytes: &[u8],
) -> RedactedFile {
    let mut rules = [&policy.redact[..], &scope.redact].concat();
    let format = DataFile::of_media_type(uri::media_type(path));
    let format = format.or_else(|| DataFile::of_other_format(path, ""));
    let (false, Some(format)) = (rules.is_empty(), format) else { return RedactedFile::Untouched };
    mask_hashes(scope, &mut rules);

    let text = TextFile::decode(String::new(), bytes.to_vec())
        .map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), |file| file.text);
    let Some(mut data) = format.parse(&text) else {
        let rule = rules.into_iter().find(|rule| is_mentioned(rule, &text));
        return rule.map_or(RedactedFile::Untouched, |rule| RedactedFile::Unparsed(rule.path.0));
    };
    match rules.iter().filter(|rule| apply(&mut data, &steps(&rule.path), rule)).count() {
        0 => RedactedFile::Untouched,
        _ => RedactedFile::Rewritten(format.to_text(&data) + "\n"),
    }
}

fn mask_hashes(scope: &Scope, rules: &mut [Redaction]) {
    for rule in rules {
        if scope.masks_hashes && rule.mode == Some(RedactionMode::Hash) {
            rule.mode = Some(RedactionMode::Mask);
        }
    }
}

/// The content of an object, parsed once so that several rules can be tested against it.
pub(crate) struct Redactable<'a> {
    object: &'a Object,
    structure: Structure<'a>,
}

enum Structure<'a> {
    /// The content is prose.
    None,
    Parsed(Cow<'a, Value>),
    /// The text of a data file that does not parse, or of which the object has only some lines.
    Unparsed(&'a str),
}

/// What one rule does to one object.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Hits,
    Misses,
    /// The rule misses, but would hit if one key in its path had this spelling.
    NearlyHits(String),
    /// The content is a data file that mentions the rule's key, but cannot be parsed.
    Unknown,
}

impl<'a> Redactable<'a> {
    pub fn of(object: &'a Object) -> Self {
        let structure = match (object.content(), &object.data_file) {
            (None, _) | (Some(Value::String(_)), None) => Structure::None,
            (Some(Value::String(_)), Some(DataFile::Opaque(whole))) => Structure::Unparsed(whole),
            (Some(Value::String(text)), Some(file)) => match file.parse(text) {
                Some(data) => Structure::Parsed(Cow::Owned(data)),
                None => Structure::Unparsed(text),
            },
            (Some(data), _) => Structure::Parsed(Cow::Borrowed(data)),
        };
        Self { object, structure }
    }

    pub fn effect_of(&self, rule: &Redaction) -> Effect {
        let data = match &self.structure {
            Structure::Unparsed(text) if is_mentioned(rule, text) => return Effect::Unknown,
            Structure::Unparsed(_) | Structure::None => return Effect::Misses,
            Structure::Parsed(data) => data,
        };
        let effects =
            interpretations(self.object, rule).into_iter().map(|steps| probe(data, &steps));
        best(effects)
    }
}

fn is_mentioned(rule: &Redaction, text: &str) -> bool {
    let last_key = steps(&rule.path).into_iter().rev().find_map(|step| match step {
        Step::Key(key) => Some(key),
        Step::Every | Step::Index(_) => None,
    });
    last_key.is_none_or(|key| text.contains(key))
}

/// The possible interpretations of a rule's path in `object`. The path may start with the object's
/// type or id. If the data file is itself an object, the path may be relative to its `content`.
fn interpretations<'r>(object: &Object, rule: &'r Redaction) -> Vec<Vec<Step<'r>>> {
    let whole = steps(&rule.path);
    let ids = || object.ids().chain(object.shown_ids.iter().map(String::as_str));
    let mut interpretations = vec![whole.clone()];
    if let Some(Step::Key(first)) = whole.first()
        && (*first == &*object.kind || ids().any(|id| id.rsplit('.').next() == Some(first)))
    {
        interpretations.push(whole[1..].to_vec());
    }
    interpretations
        .extend(ids().filter_map(|id| rule.path.strip_prefix(id)?.strip_prefix('.')).map(steps));
    if object.data_file.is_some() {
        let in_content = |steps: &Vec<Step<'r>>| [&[Step::Key("content")], &steps[..]].concat();
        let more: Vec<_> =
            interpretations.iter().filter(|it| !it.is_empty()).map(in_content).collect();
        interpretations.extend(more);
    }
    interpretations
}

/// Applies the first interpretation of `rule` that hits anything. Returns whether one did.
fn apply_to(object: &Object, data: &mut Value, rule: &Redaction) -> bool {
    interpretations(object, rule).iter().any(|steps| apply(data, steps, rule))
}

/// A dry run of [`apply`], which also detects a path with one misspelled key.
fn probe(value: &Value, steps: &[Step<'_>]) -> Effect {
    let Some((&step, rest)) = steps.split_first() else { return Effect::Misses };
    let below = |value: &Value| if rest.is_empty() { Effect::Hits } else { probe(value, rest) };
    match (value, step) {
        (Value::Object(map), Step::Key(key)) => match map.get(key) {
            Some(value) => below(value),
            None => match typo_of(key, map.keys().map(String::as_str)) {
                Some(meant) if below(&map[meant]) == Effect::Hits => {
                    Effect::NearlyHits(meant.to_owned())
                }
                _ => Effect::Misses,
            },
        },
        (Value::Array(list), Step::Key(_)) => best(list.iter().map(|value| probe(value, steps))),
        (Value::Array(list), Step::Every) if list.is_empty() => Effect::Hits,
        (Value::Array(list), Step::Every) => best(list.iter().map(below)),
        (Value::Array(list), Step::Index(index)) => list.get(index).map_or(Effect::Misses, below),
        _ => Effect::Misses,
    }
}

/// The strongest of `effects`: a hit, then a near hit, then a miss.
fn best(effects: impl Iterator<Item = Effect>) -> Effect {
    let mut best = Effect::Misses;
    for effect in effects {
        match effect {
            Effect::Hits => return effect,
            Effect::NearlyHits(_) => best = effect,
            Effect::Misses | Effect::Unknown => {}
        }
    }
    best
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

/// Redacts the values that `steps` lead to. Returns whether there were any.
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
        return rule.replacement.as_deref().unwrap_or(MASK).into();
    }
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Sha256::new(Digest::exact(text.as_bytes())).to_string().into()
}
