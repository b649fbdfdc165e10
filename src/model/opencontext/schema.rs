//! The JSON Schema of each of the eight kinds of OpenContext document, and validation against it.

use schemars::Schema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Data, header::*, manifest::*, output::*, words::Kind};
use crate::base::text::data::{self, Fault};

impl Kind {
    pub fn schema(self) -> Schema {
        let mut schema = match self {
            Self::Manifest => data::schema::<ProjectManifest>(),
            Self::Object => data::schema::<Header>(),
            Self::Bundle => data::schema::<BundleOf<Bundled, Lineage>>(),
            Self::Role => data::schema::<NamedRole>(),
            Self::Provenance => data::schema::<Provenance>(),
            Self::Decision => decision_schema(),
            Self::Diagnostic => data::schema::<Report<ReportedFinding>>(),
            Self::AuditEvent => data::schema::<Event>(),
        };
        schema.insert("title".to_owned(), format!("OpenContext {self}").into());
        schema
    }

    pub fn faults(self, document: &Value) -> Vec<Fault> {
        fn of<T: DeserializeOwned>(data: &Data) -> Vec<Fault> {
            data::salvage::<T>(data, |_| false).1
        }
        let Some(data) = document.as_object() else {
            return vec![Fault::new(&[], "the document must be a map")];
        };
        match self {
            Self::Manifest => of::<ProjectManifest>(data),
            Self::Object => read_object(data).1,
            Self::Bundle => of::<BundleOf<Bundled, Lineage>>(data),
            Self::Role => of::<NamedRole>(data),
            Self::Provenance => provenance_faults(data),
            Self::Decision => {
                let (_, _, faults) = read_decision(data);
                faults
            }
            Self::Diagnostic => of::<Report<ReportedFinding>>(data),
            Self::AuditEvent => of::<Event>(data),
        }
    }
}

/// The schema of a decision: an object's schema plus the decision fields, relaxed where the
/// standard is less strict.
fn decision_schema() -> Schema {
    let (mut schema, own) =
        (data::schema::<Header>().to_value(), data::schema::<Decision>().to_value());
    let fields = &mut schema["properties"];
    for (key, field) in own["properties"].as_object().into_iter().flatten() {
        fields[key] = field.clone();
    }
    fields["type"] = json!({ "const": Decision::KIND });
    let source = &mut fields["sources"]["items"];
    source["additionalProperties"] = true.into();
    source["properties"]
        .as_object_mut()
        .into_iter()
        .for_each(|keys| keys.retain(|key, _| SOURCE_KEYS.contains(&key.as_str())));
    fields["approval"]["properties"]["approved_by"]["items"]
        .as_object_mut()
        .map(|approver| approver.shift_remove("anyOf"));
    schema["required"] = json!(["id", "type", "title", "decision"]);
    schema["description"] = "A decision, with its reasons.".into();
    schema.try_into().expect("it is still a map")
}

/// The keys that are validated in a decision's source. Any other keys are allowed.
const SOURCE_KEYS: [&str; 4] = ["uri", "type", "retrieved_at", "digest"];

pub(super) fn read_object(data: &Data) -> (Option<Header>, Vec<Fault>) {
    let (header, mut faults) = data::salvage::<Header>(data, |_| false);
    faults.extend(header.iter().flat_map(|header| {
        unnamed_approvers(&header.approval.approved_by, &["approval", "approved_by"])
    }));
    (header, faults)
}

pub(super) fn read_decision(data: &Data) -> (Option<Header>, Option<Decision>, Vec<Fault>) {
    // Both types read `title`.
    let is_own = |key: &str| key != "title" && data::keys::<Decision>().contains(&key);
    let mut common: Data = data
        .iter()
        .filter(|(key, _)| !is_own(key))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    let sources = common.get_mut("sources").and_then(Value::as_array_mut).into_iter().flatten();
    sources
        .filter_map(Value::as_object_mut)
        .for_each(|source| source.retain(|key, _| SOURCE_KEYS.contains(&key.as_str())));

    let (header, mut faults) = data::salvage::<Header>(&common, |_| false);
    let (decision, more) = data::salvage::<Decision>(data, |key| !is_own(key) && key != "title");
    faults.retain(|fault| fault.path != ["title"]);
    faults.extend(more);
    faults.extend(
        decision
            .iter()
            .flat_map(|decision| unnamed_approvers(&decision.approved_by, &["approved_by"])),
    );
    if header.as_ref().is_some_and(|header| &*header.kind != Decision::KIND) {
        faults.push(Fault::new(&["type"], "expected `decision`"));
    }
    (header, decision, faults)
}

/// A fault for each approver that has neither `role` nor `id`.
fn unnamed_approvers(approvers: &[Approver], path: &[&str]) -> Vec<Fault> {
    let unnamed = approvers
        .iter()
        .enumerate()
        .filter(|(_, approver)| approver.role.is_none() && approver.id.is_none());
    unnamed
        .map(|(index, _)| {
            Fault::new(&[path, &[&index.to_string()]].concat(), "it needs `role` or `id`")
        })
        .collect()
}

fn provenance_faults(data: &Data) -> Vec<Fault> {
    match data::salvage::<Provenance>(data, |_| false) {
        (Some(record), faults) if faults.is_empty() => match record.sources {
            Some(sources) if sources.is_empty() => {
                vec![Fault::new(&["sources"], "the list is empty")]
            }
            None if !record.canonical_source => {
                vec![Fault::new(&[], "it needs `sources`, or `canonical_source: true`")]
            }
            _ => faults,
        },
        (_, faults) => faults,
    }
}
