//! Small edits to YAML that leave every other byte, and so every comment, where it is.
//!
//! Each edit is read back, and given up unless the result holds exactly what was meant.

use std::ops::Range;

use serde_json::{Value, json};

use super::{
    Yaml,
    parse::{Key, Node, NodeKind, parse},
    write::{flow, scalar},
};
use crate::base::text::{TextFile, edited};

#[derive(Debug, Clone)]
pub(crate) enum Edit {
    Set(Value),
    /// Adds to the end of a list, which need not exist yet.
    Push(Vec<Value>),
    Remove,
}

type Splice = (Range<usize>, String);

impl Edit {
    /// Applies this edit to `text`, at the keys and indexes of `path`. `None` if the layout of the
    /// YAML does not allow a safe edit.
    pub fn apply(&self, text: &str, path: &[&str]) -> Option<String> {
        let file = |text| TextFile { name: String::new(), text };
        let old = file(if text.is_empty() || text.ends_with('\n') {
            text.to_owned()
        } else {
            format!("{text}\n")
        });
        let root: Node = parse(&old, old.text.len()).ok()?;
        let new = file(edited(&old.text, &[self.splice(&old.text, None, &root, path)?]));
        let data = |file| Some(Yaml::parse(file).ok()?.to_json());
        let mut expected = data(&old)?;
        self.apply_to_data(&mut expected, path)?;
        (pruned(data(&new)?) == pruned(expected)).then(|| new.text.clone())
    }

    /// Applies this edit to parsed `data`, which gives the result that the text edit must match.
    fn apply_to_data(&self, data: &mut Value, path: &[&str]) -> Option<()> {
        match (path, self, &mut *data) {
            ([], Self::Set(value), _) => *data = value.clone(),
            ([], Self::Push(more), Value::Array(values)) => values.extend_from_slice(more),
            ([], Self::Push(more), Value::Null) => *data = more.clone().into(),
            ([], Self::Remove, _) => *data = Value::Null,
            ([step, rest @ ..], _, Value::Array(values)) => {
                self.apply_to_data(values.get_mut(step.parse::<usize>().ok()?)?, rest)?;
            }
            ([step, rest @ ..], _, Value::Object(_) | Value::Null) => {
                let written = data
                    .as_object()
                    .and_then(|map| map.keys().find(|key| key.eq_ignore_ascii_case(step)).cloned());
                self.apply_to_data(&mut data[written.as_deref().unwrap_or(step)], rest)?;
            }
            _ => return None,
        }
        Some(())
    }

    /// The text replacement that makes this edit at `path` below `node`. `key` is the key of
    /// `node`.
    fn splice(&self, text: &str, key: Option<&Key>, node: &Node, path: &[&str]) -> Option<Splice> {
        match (path, &node.kind, self) {
            ([step, rest @ ..], NodeKind::Map(entries), _) => {
                match entries.iter().find(|(key, _)| key.name.eq_ignore_ascii_case(step)) {
                    Some((key, node)) if rest.is_empty() && matches!(self, Self::Remove) => {
                        removal(text, key.span.start, node)
                    }
                    Some((key, node)) => self.splice(text, Some(key), node, rest),
                    None if matches!(self, Self::Remove) => Some((0..0, String::new())),
                    None => self.addition(text, key, node, path),
                }
            }
            ([step, rest @ ..], NodeKind::List(nodes), _) => {
                let element = nodes.get(step.parse::<usize>().ok()?)?;
                if rest.is_empty() && matches!(self, Self::Remove) {
                    return match dash(text, element) {
                        Some(dash) => removal(text, dash, element),
                        None if rest_of_own_line(text, element).is_some() => {
                            removal(text, element.span.start, element)
                        }
                        None => removal_in_line(text, element.span.start, element),
                    };
                }
                self.splice(text, None, element, rest)
            }
            ([], NodeKind::List(nodes), Self::Push(more)) if !nodes.is_empty() => {
                let last = nodes.last()?;
                Some(if let Some(dash) = dash(text, last) {
                    let end = block_end(text, dash);
                    (end..end, items(more, column(text, dash)))
                } else if let Some(rest) = rest_of_own_line(text, last) {
                    let (indent, after) = (column(text, last.span.start), &text[rest.clone()]);
                    let comma = if after.trim_start().starts_with(',') { "" } else { "," };
                    let lines =
                        more.iter().map(|value| format!("\n{:indent$}{},", "", flow(value)));
                    (rest, [comma, after, &lines.collect::<String>()].concat())
                } else {
                    let end = end_of(text, last)?;
                    (
                        end..end,
                        more.iter().flat_map(|value| [", ".to_owned(), flow(value)]).collect(),
                    )
                })
            }
            (_, NodeKind::Null, Self::Remove) => Some((0..0, String::new())),
            (_, NodeKind::Null, _) if key.is_none() => self.addition(text, None, node, path),
            (_, NodeKind::Null, _) | ([], ..) => {
                let key = key?;
                let start = key.span.end + text[key.span.end..].find(':')? + 1;
                let is_blank = matches!(node.kind, NodeKind::Null)
                    && !text[start..].trim_start_matches(' ').starts_with(['~', 'n']);
                let end = if is_blank { start } else { end_of(text, node)? };
                let is_bare = text[end..].trim_start_matches(' ').starts_with('\n');
                Some((start..end, self.value(path, is_bare.then(|| column(text, key.span.start)))?))
            }
            _ => None,
        }
    }

    /// The text replacement that adds an entry at the end of the map `node`.
    fn addition(
        &self,
        text: &str,
        key: Option<&Key>,
        node: &Node,
        path: &[&str],
    ) -> Option<Splice> {
        let (name, rest) = path.split_first()?;
        let last = if let NodeKind::Map(entries) = &node.kind { entries.last() } else { None };
        let entry = |indent| Some(format!("{}:{}", scalar(name), self.value(rest, indent)?));
        match last {
            Some((key, _)) if starts_line(text, key.span.start) => {
                let (end, indent) = (block_end(text, key.span.start), column(text, key.span.start));
                Some((end..end, format!("{:indent$}{}\n", "", entry(Some(indent))?)))
            }
            Some((_, node)) => {
                end_of(text, node).and_then(|end| Some((end..end, format!(", {}", entry(None)?))))
            }
            None if key.is_none() && matches!(node.kind, NodeKind::Null) => {
                Some((text.len()..text.len(), entry(Some(0))? + "\n"))
            }
            None => end_of(text, node).and_then(|end| Some((end - 1..end - 1, entry(None)?))),
        }
    }

    /// Renders the new value, to follow a key's colon. Given the `indent` of that key, a map or a
    /// list of maps is written in block style.
    fn value(&self, path: &[&str], indent: Option<usize>) -> Option<String> {
        let mut value = json!(null);
        self.apply_to_data(&mut value, path)?;
        Some(match (&value, indent) {
            (Value::Array(values), Some(indent)) if values.iter().any(Value::is_object) => {
                format!("\n{}", items(values, indent + 2).trim_end())
            }
            (Value::Object(map), Some(indent)) => map
                .iter()
                .flat_map(|(key, value)| {
                    [
                        "\n".to_owned(),
                        " ".repeat(indent + 2),
                        scalar(key),
                        ": ".to_owned(),
                        flow(value),
                    ]
                })
                .collect(),
            _ => format!(" {}", flow(&value)),
        })
    }
}

/// Removes nulls, empty lists and empty maps, so that an empty value equals an absent one.
fn pruned(value: Value) -> Value {
    let is_filled = |value: &Value| !value.is_null() && *value != json!([]) && *value != json!({});
    let value = match value {
        Value::Array(values) => values.into_iter().map(pruned).filter(is_filled).collect(),
        Value::Object(map) => map
            .into_iter()
            .map(|(key, value)| (key, pruned(value)))
            .filter(|(_, value)| is_filled(value))
            .collect(),
        other => other,
    };
    Some(value).filter(is_filled).unwrap_or_default()
}

fn items(values: &[Value], indent: usize) -> String {
    values
        .iter()
        .flat_map(|value| [" ".repeat(indent), "- ".to_owned(), flow(value), "\n".to_owned()])
        .collect()
}

fn column(text: &str, at: usize) -> usize {
    at - text[..at].rfind('\n').map_or(0, |before| before + 1)
}

/// Whether only indentation and dashes come before `at` on its line.
fn starts_line(text: &str, at: usize) -> bool {
    text[at - column(text, at)..at].bytes().all(|byte| byte == b' ' || byte == b'-')
}

/// The offset of the dash before `element`, if its list is in block style.
fn dash(text: &str, element: &Node) -> Option<usize> {
    let before = text[..element.span.start].trim_end().strip_suffix('-')?;
    Some(before.len()).filter(|&at| starts_line(text, at))
}

/// The end of the block that starts with the key or dash at `at`. Comments that introduce the next
/// entry are not part of it.
fn block_end(text: &str, at: usize) -> usize {
    let (indent, is_key) = (column(text, at), !text[at..].starts_with('-'));
    let (mut end, mut offset) = (at, at);
    for line in text[at..].split_inclusive('\n') {
        let (content, is_first) = (line.trim_start_matches(' '), offset == at);
        let depth = line.len() - content.len();
        offset += line.len();
        if is_first
            || (depth > indent && content != "\n")
            || (is_key && depth == indent && content.starts_with("- "))
        {
            end = offset;
        } else if !content.starts_with(['#', '\n']) {
            break;
        }
    }
    end
}

/// The end offset of a scalar, or of a list or map in flow style.
fn end_of(text: &str, node: &Node) -> Option<usize> {
    let (last, closer) = match &node.kind {
        NodeKind::List(nodes) => (nodes.last(), ']'),
        // A pair in a list, as in `[org: acme]`, has no braces.
        NodeKind::Map(entries) if !text[node.span.start..].starts_with('{') => {
            return end_of(text, &entries.last()?.1);
        }
        NodeKind::Map(entries) => (entries.last().map(|(_, node)| node), '}'),
        _ => return Some(node.span.start + text.get(node.span.clone())?.trim_end().len()),
    };
    let from = last.map_or(Some(node.span.start), |last| end_of(text, last))?;
    Some(from + text[from..].find(closer)? + 1)
}

/// The range of the comma and comment after an element of a flow list, if it has its own line.
fn rest_of_own_line(text: &str, element: &Node) -> Option<Range<usize>> {
    let end = end_of(text, element)?;
    let rest = end..end + text[end..].find('\n')?;
    let after = text[rest.clone()].trim_start_matches([' ', ',']);
    (starts_line(text, element.span.start) && (after.is_empty() || after.starts_with('#')))
        .then_some(rest)
}

/// The text replacement that removes the entry or element at `start`, whose value is `node`.
fn removal(text: &str, start: usize, node: &Node) -> Option<Splice> {
    let line_start = start - column(text, start);
    if text[line_start..start].trim().is_empty() {
        Some((line_start..block_end(text, start), String::new()))
    } else {
        removal_in_line(text, start, node)
    }
}

/// Like [`removal`], for an entry or element that shares its line. Removes one comma too.
fn removal_in_line(text: &str, start: usize, node: &Node) -> Option<Splice> {
    let end = end_of(text, node)?;
    let range = match text[end..].trim_start_matches(' ').strip_prefix(',') {
        Some(after) => start..text.len() - after.trim_start_matches(' ').len(),
        None => text[..start].trim_end_matches(' ').strip_suffix(',').map_or(start, str::len)..end,
    };
    Some((range, String::new()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_comments_and_style() {
        let push = || Edit::Push(vec!["b/**".into()]);
        let route = || Edit::Push(vec![json!({ "doc": "b" })]);
        #[rustfmt::skip]
        let cases = [
            (push(), "paths", "# why\npaths: [a] # one\n", "# why\npaths: [a, \"b/**\"] # one\n"),
            (push(), "paths", "paths:\n- a # one\n\n# next\nid: x\n", "paths:\n- a # one\n- \"b/**\"\n\n# next\nid: x\n"),
            (push(), "paths", "paths: [] # none\n", "paths: [\"b/**\"] # none\n"),
            (push(), "paths", "paths: # none\nid: x\n", "paths: [\"b/**\"] # none\nid: x\n"),
            (push(), "paths", "# only\n", "# only\npaths: [\"b/**\"]\n"),
            (push(), "zones.api", "zones: {web: [a]}\n", "zones: {web: [a], api: [\"b/**\"]}\n"),
            (push(), "zones.api", "zones:\n  web: [a]\nroutes: []\n", "zones:\n  web: [a]\n  api: [\"b/**\"]\nroutes: []\n"),
            (route(), "routes", "routes:\n  - doc: a\n    tags: [x]\n", "routes:\n  - doc: a\n    tags: [x]\n  - {doc: b}\n"),
            (route(), "routes", "routes: [{doc: a}]\n", "routes: [{doc: a}, {doc: b}]\n"),
            (route(), "routes", "", "routes:\n  - {doc: b}\n"),
            (Edit::Set("new".into()), "title", "Title: 'old' # so\n", "Title: new # so\n"),
            (Edit::Remove, "paths.0", "paths: [a, b] # two\n", "paths: [b] # two\n"),
            (push(), "paths", "paths: [\n  a # one\n]\n", "paths: [\n  a, # one\n  \"b/**\",\n]\n"),
            (push(), "paths", "paths: [\n  a,\n]\n", "paths: [\n  a,\n  \"b/**\",\n]\n"),
            (Edit::Remove, "paths.0", "paths: [\n  a, # one\n  b\n]\n", "paths: [\n  b\n]\n"),
            (Edit::Remove, "paths.0", "paths: [\n  a, b # two\n]\n", "paths: [\n  b # two\n]\n"),
            (Edit::Remove, "paths.1", "paths: [a, b]\n", "paths: [a]\n"),
            (Edit::Remove, "routes.0", "routes:\n  - {doc: a}\n  # keep\n  - {doc: b}\n", "routes:\n  # keep\n  - {doc: b}\n"),
            (Edit::Remove, "status", "status: retired\nid: x\n", "id: x\n"),
        ];
        for (edit, path, old, new) in cases {
            assert_eq!(
                edit.apply(old, &path.split('.').collect::<Vec<_>>()).as_deref(),
                Some(new),
                "{old}"
            );
        }
    }

    #[test]
    fn an_edit_that_would_change_more_is_given_up() {
        assert_eq!(
            Edit::Push(vec!["b".into()]).apply("paths: &shared [a]\nother: *shared\n", &["paths"]),
            None
        );
    }
}
