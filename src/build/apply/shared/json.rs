//! JSON settings files.

use std::{collections::HashSet, ops::Range};

use jsonc_parser::{
    CollectOptions, CommentCollectionStrategy, ParseOptions, ast,
    common::Ranged,
    cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode},
    errors::ParseError,
};
use serde_json::Value;

use super::{
    data::{self, HANDLERS},
    document::REPAIR,
    order,
    reconcile::Claims,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, redact},
        text::{Named, TextFile, digest::Digest, json},
    },
    build::apply::EntryChange,
    engines::{Entry, SharedFile, Slot, Syntax},
    model::Verdict,
};

fn options(file: &SharedFile) -> ParseOptions {
    json::options(file.syntax == Syntax::Jsonc)
}

/// The file's data, and where its comments are.
pub(super) fn parse(
    file: &SharedFile,
    source: &TextFile,
    claims: &Claims<'_>,
) -> Result<(Value, Vec<Range<usize>>), Diagnostic> {
    let collect = CollectOptions { comments: CommentCollectionStrategy::Separate, tokens: false };
    let parsed = jsonc_parser::parse_to_ast(&source.text, &collect, &options(file))
        .map_err(|error| invalid(source, &error))?;
    if let Some(root) = &parsed.value {
        check_shape(root, claims).map_err(|(message, at)| {
            let written = &source.text[at.start..at.end];
            let is_verdict = Verdict::ALL.iter().any(|verdict| written == format!("\"{}\"", verdict.name()));
            let hint = if is_verdict && file.ordered.is_some() {
                format!("write it as `{{\"*\": {written}}}`, which means the same and has room for more rules")
            } else {
                REPAIR.to_owned()
            };
            Diagnostic::new(Code::InvalidValue, message)
                .at(source.locate(at.start..at.end))
                .with_hint(hint)
        })?;
    }
    let comments = parsed.comments.iter().flat_map(|map| map.values()).flat_map(|list| list.iter());
    let mut comments: Vec<_> = comments.map(|comment| comment.start()..comment.end()).collect();
    comments.sort_by_key(|range| range.start);
    comments.dedup();
    Ok((parsed.value.map_or_else(|| Value::Object(serde_json::Map::new()), Value::from), comments))
}

pub(super) fn edit(
    file: &SharedFile,
    source: &TextFile,
    changes: &[EntryChange],
) -> Result<String, Diagnostic> {
    let tree = CstRootNode::parse(&source.text, &options(file))
        .map_err(|error| invalid(source, &error))?;
    let root = tree.object_value_or_set();
    if let Some((key, value)) = file.preamble.filter(|(key, _)| root.get(key).is_none()) {
        root.insert(0, key, value.into());
    }
    // Additions go first, so that a container that is only refilled keeps its place.
    for EntryChange { slot, new, .. } in changes {
        if let Some(new) = new {
            add(&root, slot, new, file.is_ordered(slot));
        }
    }
    for EntryChange { slot, old, new } in changes {
        if let (Some(old), None) = (old, new) {
            remove(&root, &slot.keys(), slot, old);
        }
    }
    if let Some((key, lists)) = file.required_lists
        && let Some(map) = root.object_value(key)
    {
        for list in lists {
            map.array_value_or_set(list);
        }
    }
    Ok(tree.to_string())
}

fn invalid(source: &TextFile, error: &ParseError) -> Diagnostic {
    json::invalid(source, error).with_hint(REPAIR)
}

type ShapeError = (String, jsonc_parser::common::Range);

/// Checks that each container on the way to a slot is of the right kind, and is there only once.
fn check_shape(root: &ast::Value<'_>, claims: &Claims<'_>) -> Result<(), ShapeError> {
    let mut checked = HashSet::new();
    members(root, "the file")?;
    for slot in claims.slots() {
        let mut keys = slot.keys();
        if !slot.is_list() {
            keys.pop();
        }
        if !checked.insert(keys.clone()) {
            continue;
        }
        let (mut value, mut name) = (Some(root), "the file".to_owned());
        for key in keys {
            let Some(parent) = value else { break };
            value = members(parent, &name)?.get(key).map(|member| &member.value);
            name = format!("`{key}`");
        }
        match value {
            Some(list) if slot.is_list() && list.as_array().is_none() => {
                return Err((format!("{name} must be a list"), list.range()));
            }
            Some(object) if !slot.is_list() => drop(members(object, &name)?),
            _ => {}
        }
    }
    Ok(())
}

fn members<'a>(value: &'a ast::Value<'a>, name: &str) -> Result<&'a ast::Object<'a>, ShapeError> {
    let object =
        value.as_object().ok_or_else(|| (format!("{name} must be an object"), value.range()))?;
    let mut seen = HashSet::new();
    match object.properties.iter().find(|member| !seen.insert(member.name.as_str())) {
        Some(twice) => {
            let key = redact::outline(twice.name.as_str());
            Err((format!("the key `{key}` is given twice"), twice.name.range()))
        }
        None => Ok(object),
    }
}

fn add(root: &CstObject, slot: &Slot, new: &Value, is_ordered: bool) {
    let keys = slot.keys();
    let Some((key, parents)) = keys.split_last() else { return };
    let parent = parents.iter().fold(root.clone(), |object, key| object.object_value_or_set(key));
    let value = input(&data::element(slot, new.clone()));
    if slot.is_list() {
        let list = parent.array_value_or_set(key);
        list.ensure_multiline();
        list.append(value);
    } else if is_ordered {
        if let Some(old) = parent.get(key) {
            old.remove();
        }
        let member = |member: &CstObjectProp| {
            (member.decoded_name().unwrap_or_default(), member.to_serde_value().unwrap_or_default())
        };
        let members: Vec<_> = parent.properties().iter().map(member).collect();
        parent.insert(order::position(&members, key, new), key, value);
    } else if let Some(member) = parent.get(key) {
        member.set_value(value);
    } else {
        parent.append(key, value);
    }
}

/// Removes `old`, and each container that this leaves with neither a value nor a comment.
fn remove(object: &CstObject, keys: &[&str], slot: &Slot, old: &Value) {
    let Some((member, rest)) =
        keys.split_first().and_then(|(key, rest)| Some((object.get(key)?, rest)))
    else {
        return;
    };
    match (rest, slot) {
        ([], Slot::Key(_)) => return member.remove(),
        ([], Slot::Element(_)) => {
            member.array_value().inspect(|list| {
                remove_from(list, old);
            });
        }
        ([], Slot::Hook(_, matcher)) => {
            for group in member.array_value().iter().flat_map(CstArray::elements) {
                let is = |test: &dyn Fn(&Value) -> bool| {
                    group.to_serde_value().is_some_and(|value| test(&value))
                };
                if is(&|value| data::is_group_for(value, matcher.as_deref()))
                    && group
                        .as_object()
                        .and_then(|group| group.array_value(HANDLERS))
                        .is_some_and(|list| remove_from(&list, old))
                    && is(&data::is_empty_group)
                {
                    group.remove();
                }
            }
        }
        _ => member.object_value().into_iter().for_each(|child| remove(&child, rest, slot, old)),
    }
    let is_bare = |node: &CstNode| node.is_token() || node.is_whitespace() || node.is_newline();
    if member.value().is_some_and(|value| value.children().iter().all(is_bare)) {
        member.remove();
    }
}

/// Removes `old` from `list`, and returns whether it was there.
fn remove_from(list: &CstArray, old: &Value) -> bool {
    let found = list
        .elements()
        .into_iter()
        .filter(|element| element.to_serde_value().as_ref() == Some(old));
    found.map(CstNode::remove).count() > 0
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(values) => CstInputValue::Array(values.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}

/// The bytes of `entry` in `text`, with its key if it has one.
pub(super) fn span(text: &str, entry: &Entry) -> Option<Range<usize>> {
    fn within(value: &ast::Value<'_>, wanted: Digest) -> Option<Range<usize>> {
        value.as_array()?.elements.iter().find_map(|element| {
            let handlers = || within(&element.as_object()?.get(HANDLERS)?.value, wanted);
            let is_it = Entry::digest_of(&element.clone().into()) == wanted;
            is_it.then(|| element.start()..element.end()).or_else(handlers)
        })
    }
    let root = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options(entry.file))
        .ok()?
        .value?;
    let keys = entry.slot.keys();
    let (key, parents) = keys.split_last()?;
    let parent =
        parents.iter().try_fold(&root, |value, key| Some(&value.as_object()?.get(key)?.value))?;
    let member = parent.as_object()?.get(key)?;
    if entry.slot.is_list() {
        within(&member.value, entry.digest)
    } else {
        Some(member.start()..member.end())
    }
}
