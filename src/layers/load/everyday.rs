//! Reads front matter as people and other tools write it, such as `status: active` or
//! `updated: 2026-08-09`, into the forms that OpenContext defines.
//!
//! Only a layer's documents are read this way. A plain OpenContext project follows the standard.

use std::str::FromStr;

use serde_json::{Value as Json, json};

use crate::{
    base::{
        diagnostic::Code,
        text::{
            Named,
            data::{self, Invalid, Words},
            spelling::nearest,
            yaml::Value,
        },
    },
    model::{
        is_id, iso_date,
        opencontext::{Data, Decision, DecisionStatus, Kind, Moment, Status},
    },
};

/// The words that are accepted for each status. The standard's own word comes first.
#[rustfmt::skip]
const STATUSES: [(Status, &[&str]); 5] = [
    (Status::Approved, &[
        "approved", "accepted", "active", "adopted", "beta", "complete", "completed", "current",
        "decided", "done", "experimental", "final", "implemented", "in force", "live", "production",
        "published", "released", "stable",
    ]),
    (Status::Draft, &["draft", "idea", "in progress", "wip"]),
    (Status::Pending, &["pending", "in review", "proposed", "review", "under review"]),
    (Status::Rejected, &["rejected", "declined", "withdrawn"]),
    (Status::Retired, &["retired", "archived", "deprecated", "inactive", "obsolete", "superseded"]),
];

#[rustfmt::skip]
const PRIORITIES: [(&str, i64); 12] = [
    ("critical", 10), ("highest", 10), ("urgent", 10), ("p0", 10), ("high", 50), ("p1", 50),
    ("medium", 100), ("normal", 100), ("p2", 100), ("low", 150), ("p3", 150), ("lowest", 200),
];

/// Fields that describe a document and restrict nothing. Other tools use these names for other
/// things, as in `layer: backend` or `confidence: high`.
#[rustfmt::skip]
const DESCRIPTIVE: [&str; 16] = [
    "alternatives", "applies_to", "approved_by", "canonical_source", "confidence", "content_type",
    "decided_by", "durability", "extensions", "language", "layer", "owner", "references", "review",
    "sources", "version",
];

/// The status that `text` stands for, as in `Accepted` or `superseded by ADR-7`.
pub(super) fn status_of(text: &str) -> Option<Status> {
    let text = text.trim().to_lowercase().replace(['-', '_'], " ");
    let word = text.split(" by ").next().unwrap_or_default();
    STATUSES.iter().find(|(_, words)| words.contains(&word)).map(|&(status, _)| status)
}

pub(super) fn is_like_status(value: Value<'_>) -> bool {
    value.is_like(STATUSES.iter().flat_map(|(_, words)| words.iter().copied()))
}

/// Reads a status. An unknown word is an error, since it may mean that the item is not in force.
pub(super) fn known_status(value: Value<'_>) -> Option<Status> {
    let text: String = value.read()?;
    let text = text.trim();
    status_of(text).or_else(|| {
        let words = STATUSES.iter().flat_map(|(_, words)| words.iter().copied());
        let hint = nearest(text, words).map_or_else(
            || "write `approved` to deliver this, or `draft` to hold it back".to_owned(),
            |word| format!("did you mean `{word}`?"),
        );
        value.reject(Code::InvalidValue, format!("unknown status `{text}`"), hint)
    })
}

/// The standard's word for the status of a document. Decisions have a separate set of statuses.
fn status(value: Value<'_>, is_decision: bool) -> Option<&'static str> {
    let (status, text) = (known_status(value)?, value.as_text()?.trim());
    if !is_decision {
        return Some(status.name());
    }
    let status = match status {
        Status::Approved => DecisionStatus::Accepted,
        Status::Draft | Status::Pending => DecisionStatus::Proposed,
        Status::Rejected => DecisionStatus::Rejected,
        Status::Retired if text.to_lowercase().starts_with("superseded") => {
            DecisionStatus::Superseded
        }
        Status::Retired => DecisionStatus::Deprecated,
    };
    Some(status.name())
}

/// A whole number, or a word such as `high`.
pub(super) struct Priority(pub i64);

impl FromStr for Priority {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let named = || PRIORITIES.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        text.parse().ok().or_else(|| Some(named()?.1)).map(Self).ok_or_else(|| {
            Invalid::new(
                "`priority` must be a whole number, or `critical`, `high`, `medium` or `low`",
                "the default is 100, and a lower one comes first",
            )
        })
    }
}

data::scalar!(Priority, { "type": ["number", "string"] });

/// Normalizes `text` to an id: `ADR-001` and `ADR 001` both become `adr-001`.
pub(super) fn id_of(text: &str) -> Option<String> {
    let id = text.split_whitespace().collect::<Vec<_>>().join("-").to_lowercase();
    is_id(&id).then_some(id)
}

/// Normalizes the id in a link such as `ADR 001@2`. Text that is not a link is returned unchanged,
/// and rejected later.
pub(super) fn link_of(text: &str) -> String {
    let (id, version) = text.find('@').map_or((text, ""), |at| text.split_at(at));
    id_of(id).map_or_else(|| text.to_owned(), |id| id + version)
}

/// A date as an RFC 3339 timestamp. The time defaults to `time`, and the zone to UTC.
fn moment(text: &str, time: &str) -> Option<String> {
    let date = iso_date(text.trim())?.replacen(' ', "T", 1).replace(' ', "");
    let endings = [String::new(), "Z".to_owned(), ":00Z".to_owned(), format!("T{time}Z")];
    let mut candidates = endings.into_iter().map(|ending| format!("{date}{ending}"));
    candidates.find(|candidate| Moment::try_from(candidate.clone()).is_ok())
}

/// The value of the object field `key` in the standard's form. `None` leaves the field out.
pub(super) fn field(key: &str, value: Value<'_>, is_decision: bool) -> Option<Json> {
    let links =
        || Some(value.read::<Words>()?.0.iter().map(|link| link_of(link)).collect::<Vec<_>>());
    Some(match (key, value.as_text()) {
        ("status", _) => status(value, is_decision)?.into(),
        ("created" | "updated", text) => {
            let Some(moment) = text.and_then(|text| moment(text, "00:00:00")) else {
                let message = format!("`{key}` is ignored, as it is not a date with one meaning");
                return value.reject(Code::UnreadableDate, message, "write it as `2026-08-09`");
            };
            moment.into()
        }
        ("valid_from", Some(text)) => moment(text, "00:00:00").unwrap_or(text.to_owned()).into(),
        ("expires", Some(text)) if text.eq_ignore_ascii_case("never") => Json::Null,
        ("expires", Some(text)) => moment(text, "23:59:59").unwrap_or(text.to_owned()).into(),
        ("supersedes" | "conflicts_with", _) => links()?.into(),
        ("superseded_by", Some(text)) => link_of(text).into(),
        ("applies_to", Some(_)) => value.read::<Words>()?.0.into(),
        ("authority" | "durability", Some(word)) => word.trim().to_lowercase().into(),
        ("owner" | "language" | "content", Some(text)) => text.into(),
        ("confidence", Some(number)) => number.parse().unwrap_or_else(|_| value.to_json()),
        _ => value.to_json(),
    })
}

/// Removes each descriptive field whose value the standard does not allow. Like an unknown key,
/// such a field is assumed to belong to another tool.
pub(super) fn drop_foreign(fields: &mut Data, is_decision: bool) {
    fields.retain(|key, value| {
        if !DESCRIPTIVE.contains(&key.as_str()) {
            return true;
        }
        let (kind, probe) = if is_decision {
            let probe =
                json!({ "id": "a", "type": Decision::KIND, "title": "a", "decision": "a", key: value });
            (Kind::Decision, probe)
        } else {
            (Kind::Object, json!({ "id": "a", "type": "a", key: value }))
        };
        kind.faults(&probe).is_empty()
    });
}
