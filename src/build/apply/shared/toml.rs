//! TOML settings files. Their entries are keys; none is in a list.

use std::ops::Range;

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike, TomlError};

use super::{document::REPAIR, reconcile::Claims};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        text::{
            TextFile,
            toml::{self, comments},
        },
    },
    build::apply::EntryChange,
    engines::{Entry, Slot},
};

pub(super) fn render<'a>(entries: impl Iterator<Item = (&'a Slot, &'a Value)>) -> String {
    let mut document = DocumentMut::new();
    for (slot, value) in entries {
        set(document.as_table_mut(), &slot.keys(), value);
    }
    document.to_string()
}

/// The file's data, and where its comments are.
pub(super) fn parse(
    source: &TextFile,
    claims: &Claims<'_>,
) -> Result<(Value, Vec<Range<usize>>), Diagnostic> {
    let document = toml_edit::Document::parse(source.text.as_str())
        .map_err(|error| invalid(source, &error))?;
    for slot in claims.slots() {
        if let [key, _, ..] = slot.keys()[..]
            && let Some(item) = document.get(key).filter(|item| !item.is_table_like())
        {
            let error = Diagnostic::new(Code::InvalidValue, format!("`{key}` must be a table"));
            return Err(error.at(source.locate(item.span().unwrap_or(0..0))).with_hint(REPAIR));
        }
    }
    Ok((toml::data(document.as_item()), comments(&source.text).collect()))
}

fn invalid(source: &TextFile, error: &TomlError) -> Diagnostic {
    toml::invalid(source, error).with_hint(REPAIR)
}

pub(super) fn edit(source: &TextFile, changes: &[EntryChange]) -> Result<String, Diagnostic> {
    let mut document: DocumentMut = source.text.parse().map_err(|error| invalid(source, &error))?;
    for EntryChange { slot, new, .. } in changes {
        match new {
            Some(new) => set(document.as_table_mut(), &slot.keys(), new),
            None => remove(document.as_table_mut(), &slot.keys()),
        }
    }

    // A TOML comment is attached to what follows it, and would be deleted with an entry. Such a
    // comment moves to the end of the file.
    let mut text = document.to_string();
    let mut kept: Vec<_> = comments(&text).map(|range| text[range].trim_end().to_owned()).collect();
    for comment in comments(&source.text).map(|range| source.text[range].trim_end()) {
        if let Some(index) = kept.iter().position(|other| other == comment) {
            kept.swap_remove(index);
        } else {
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            text.extend([gap, comment, "\n"]);
        }
    }
    Ok(text)
}

fn set(table: &mut dyn TableLike, keys: &[&str], value: &Value) {
    match keys {
        [] => {}
        [key] => {
            let Some(value) = toml::inline(value) else { return };
            let mut item =
                Item::Value(value).into_table().map_or_else(|scalar| scalar, Item::Table);
            if let (Some(Item::Table(old)), Item::Table(new)) = (table.get(key), &mut item) {
                new.decor_mut().clone_from(old.decor());
                new.set_position(old.position());
            }
            match table.get_mut(key) {
                Some(old) if old.is_value() => {
                    *old = item.into_value().map_or_else(|other| other, Item::Value);
                }
                _ => drop(table.insert(key, item)),
            }
        }
        [key, rest @ ..] => {
            if !table.contains_key(key) {
                let mut parent = Table::new();
                parent.set_implicit(true);
                table.insert(key, Item::Table(parent));
            }
            match table.get_mut(key) {
                // An inline table can hold only values.
                Some(Item::Value(toml_edit::Value::InlineTable(parent))) => parent.extend(
                    rest.first().zip(toml::inline(value)).map(|(key, value)| (*key, value)),
                ),
                Some(Item::Table(parent)) => set(parent, rest, value),
                _ => {}
            }
        }
    }
}

fn remove(table: &mut dyn TableLike, keys: &[&str]) {
    let Some((key, rest)) = keys.split_first() else { return };
    if !rest.is_empty()
        && let Some(child) = table.get_mut(key).and_then(Item::as_table_like_mut)
    {
        remove(child, rest);
        if !child.is_empty() {
            return;
        }
    }
    table.remove(key);
}

/// The bytes of `entry` in `text`, from the first of its parts to the last.
pub(super) fn span(text: &str, entry: &Entry) -> Option<Range<usize>> {
    fn whole(item: &Item) -> Option<Range<usize>> {
        let parts = item.as_table().into_iter().flatten().filter_map(|(_, part)| whole(part));
        parts.chain(item.span()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    }
    let document = toml_edit::Document::parse(text).ok()?;
    whole(entry.slot.keys().iter().try_fold(document.as_item(), |item, key| item.get(key))?)
}
