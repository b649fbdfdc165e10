//! The value of a Notion property as text, whatever its type.

use serde_json::Value;

use super::Id;

/// A page carries at most this many references in one property.
const MAX_REFERENCES: usize = 25;

/// The type of a property, and the value that is stored under that type's name.
pub(super) fn payload(property: &Value) -> (&str, &Value) {
    let kind = property["type"].as_str().unwrap_or_default();
    (kind, &property[kind])
}

/// The type of the values in a property, which for a formula or a rollup is that of its result.
pub(super) fn value_type(property: &Value) -> &str {
    match payload(property) {
        ("formula" | "rollup", result) => value_type(result),
        ("array", results) => value_type(&results[0]),
        (kind, _) => kind,
    }
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Whether Notion may have truncated the property. Only a relation reports this; for other types,
/// exactly [`MAX_REFERENCES`] references suggest it.
pub(super) fn may_be_truncated(property: &Value) -> bool {
    match payload(property) {
        ("relation", _) => property["has_more"] == true,
        ("people", people) => elements(people).count() == MAX_REFERENCES,
        ("title" | "rich_text", runs) => {
            elements(runs).filter(|run| run["type"] == "mention").count() == MAX_REFERENCES
        }
        _ => false,
    }
}

/// Each value of the property. A type that holds no text gives none.
pub(super) fn values(property: &Value) -> Vec<String> {
    let (kind, payload) = payload(property);
    let each =
        |key: &str| elements(payload).filter_map(|element| text(&element[key])).collect::<Vec<_>>();
    let person = |user: &Value| text(&user["name"]).or_else(|| text(&user["id"]));
    let one = match kind {
        "multi_select" => return each("name"),
        "relation" => {
            return each("id")
                .iter()
                .filter_map(|id| Id::parse(id))
                .map(|id| id.to_string())
                .collect();
        }
        "people" => return elements(payload).filter_map(person).collect(),
        // The URL of an uploaded file is signed and expires.
        "files" => {
            return elements(payload)
                .filter_map(|file| text(&file["external"]["url"]).or_else(|| text(&file["name"])))
                .collect();
        }
        "formula" | "rollup" => return values(payload),
        "array" => return elements(payload).flat_map(values).collect(),
        "title" | "rich_text" => Some(each("plain_text").concat()),
        "select" | "status" | "place" => text(&payload["name"]),
        "date" => text(&payload["start"]),
        "verification" => text(&payload["state"]),
        "created_by" | "last_edited_by" => person(payload),
        "unique_id" => payload["number"].as_u64().map(|number| match payload["prefix"].as_str() {
            Some(prefix) => format!("{prefix}-{number}"),
            None => number.to_string(),
        }),
        _ if payload.is_number() || payload.is_boolean() => Some(payload.to_string()),
        _ => text(payload),
    };
    one.into_iter().filter(|value| !value.is_empty()).collect()
}

/// The values of a property that refers to other things: the pages that it mentions, the targets
/// of its links, or else its text. A link to a Notion page becomes that page's id.
pub(super) fn references(property: &Value) -> Vec<String> {
    let mut found: Vec<_> = match payload(property) {
        ("title" | "rich_text", runs) => elements(runs)
            .filter_map(|run| text(&run["mention"]["page"]["id"]).or_else(|| text(&run["href"])))
            .collect(),
        _ => Vec::new(),
    };
    found.dedup();
    if found.is_empty() {
        found = values(property);
    }
    let ids = |value: &String| {
        let words = value.split([',', ';', ' ', '\n']).filter(|word| !word.is_empty());
        let is_page = |word: &&str| !word.contains("://") || word.contains("notion.");
        words
            .map(|word| Some(word).filter(is_page).and_then(Id::parse).map(|id| id.to_string()))
            .collect::<Option<Vec<_>>>()
    };
    found.iter().flat_map(|value| ids(value).unwrap_or_else(|| vec![value.clone()])).collect()
}
