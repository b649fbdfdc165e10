//! JSON settings files, edited so that comments, layout, line ends and a BOM stay as they are.

use std::{collections::HashSet, ops::Range};

use jsonc_parser::{
    CollectOptions, CommentCollectionStrategy, ParseOptions, ast,
    common::Ranged,
    cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode},
    errors::ParseError,
};
use serde_json::Value;

use super::{
    data::{self, HANDLERS},
    reconcile::Claims,
};
use crate::{
    apply::EntryChange,
    diagnostic::{Code, Diagnostic, Location},
    emit::{Entry, Slot},
    text::BOM,
};

/// JSON with comments and no other liberty, since engines allow no other.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

const REPAIR: &str =
    "mend the file by hand: it may hold your own settings, so agent-ctx will not replace it";

/// A new file that holds `entries` alone.
pub(super) fn render(entries: &[&Entry]) -> String {
    format!("{:#}\n", super::fresh_data(entries))
}

pub(super) struct Document {
    name: String,
    has_bom: bool,
    text: String,
    comments: Vec<Range<usize>>,
    pub data: Value,
}

impl Document {
    /// Parses a file, and makes sure that it has room for the slots of `claims`.
    pub fn parse(name: &str, bytes: &[u8], claims: &Claims<'_>) -> Result<Self, Diagnostic> {
        let saved = str::from_utf8(bytes).map_err(|_| {
            Diagnostic::new(Code::Encoding, "this file is not UTF-8 text")
                .at(Location::line(name, 1))
                .with_hint("save it with the UTF-8 encoding")
        })?;
        let text = saved.trim_start_matches(BOM);
        let collect =
            CollectOptions { comments: CommentCollectionStrategy::Separate, tokens: false };
        let parsed = jsonc_parser::parse_to_ast(text, &collect, &SYNTAX)
            .map_err(|error| invalid(name, text, &error))?;

        if let Some(root) = &parsed.value {
            check_shape(root, claims).map_err(|(message, at)| {
                Diagnostic::new(Code::InvalidValue, message)
                    .at(Location::span(name, text, at.start..at.end))
                    .with_hint(REPAIR)
            })?;
        }
        let comments =
            parsed.comments.iter().flat_map(|map| map.values()).flat_map(|list| list.iter());
        let mut comments: Vec<_> = comments.map(|comment| comment.start()..comment.end()).collect();
        comments.sort_by_key(|range| range.start);
        comments.dedup();
        let data = parsed.value.map_or_else(|| Value::Object(serde_json::Map::new()), Value::from);
        Ok(Self {
            name: name.to_owned(),
            has_bom: text.len() < saved.len(),
            text: text.to_owned(),
            comments,
            data,
        })
    }

    pub fn comments(&self) -> Vec<&str> {
        self.comments.iter().map(|range| &self.text[range.clone()]).collect()
    }

    pub fn warn_of_comments(&self) -> Option<Diagnostic> {
        let at = Location::span(&self.name, &self.text, self.comments.first()?.clone());
        let message = "its engine skips this whole file because of its comments, the generated entries included";
        Some(
            Diagnostic::new(Code::SettingsComments, message)
                .at(at)
                .with_hint("remove the comments"),
        )
    }

    pub fn edit(&self, changes: &[EntryChange]) -> Result<String, Diagnostic> {
        let tree = CstRootNode::parse(&self.text, &SYNTAX)
            .map_err(|error| invalid(&self.name, &self.text, &error))?;
        let root = tree.object_value_or_set();
        // Additions go first, so that a container that is only refilled keeps its place.
        for EntryChange { slot, new, .. } in changes {
            if let Some(new) = new {
                add(&root, slot, new);
            }
        }
        for EntryChange { slot, old, new } in changes {
            if let (Some(old), None) = (old, new) {
                remove(&root, &slot.keys(), slot, old);
            }
        }
        Ok(if self.has_bom { format!("{BOM}{tree}") } else { tree.to_string() })
    }
}

fn invalid(name: &str, text: &str, error: &ParseError) -> Diagnostic {
    let at = error.range();
    Diagnostic::new(Code::Syntax, format!("invalid JSON: {}", error.kind()))
        .at(Location::span(name, text, at.start..at.end))
        .with_hint(REPAIR)
}

type Misshapen = (String, jsonc_parser::common::Range);

/// Checks that each container on the way to a slot is of the right kind, and is there only once.
fn check_shape(root: &ast::Value<'_>, claims: &Claims<'_>) -> Result<(), Misshapen> {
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

fn members<'a>(value: &'a ast::Value<'a>, name: &str) -> Result<&'a ast::Object<'a>, Misshapen> {
    let object =
        value.as_object().ok_or_else(|| (format!("{name} must be an object"), value.range()))?;
    let mut seen = HashSet::new();
    match object.properties.iter().find(|member| !seen.insert(member.name.as_str())) {
        Some(twice) => {
            Err((format!("the key `{}` is given twice", twice.name.as_str()), twice.name.range()))
        }
        None => Ok(object),
    }
}

fn add(root: &CstObject, slot: &Slot, value: &Value) {
    let keys = slot.keys();
    let Some((key, parents)) = keys.split_last() else { return };
    let parent = parents.iter().fold(root.clone(), |object, key| object.object_value_or_set(key));
    let value = input(&data::element(slot, value.clone()));
    if slot.is_list() {
        let list = parent.array_value_or_set(key);
        list.ensure_multiline();
        list.append(value);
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
                    && is(&data::is_spent)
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

/// Whether `list` held `old`.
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
