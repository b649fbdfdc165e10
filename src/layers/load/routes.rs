//! `routes.yaml`.

use super::{
    document::{globs, id, routing},
    files::{Files, Listing},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostics},
        text::yaml::{Fields, Value, Yaml},
    },
    model::{Route, Routes, Routing, Zone},
};

pub(crate) const FILES: [&str; 2] = ["routes.yaml", "routes.yml"];

pub(super) fn load(files: &Files<'_>, top: &Listing, found: &mut Diagnostics) -> Option<Routes> {
    let entry = top.named(&FILES, found)?;
    let file = found.keep(files.text(entry))?;
    let yaml = found.keep(Yaml::parse(&file))?;
    let read = yaml.fields().and_then(|mut fields| {
        if let Some(version) =
            fields.get("version").filter(|version| version.as_text() != Some("1"))
        {
            return version.reject(
                Code::Unsupported,
                "this release of agent-ctx reads routes of version 1 only",
                "upgrade agent-ctx, or correct `version`",
            );
        }
        let zones = fields
            .get("zones")
            .and_then(Value::fields)
            .into_iter()
            .flat_map(Fields::rest)
            .filter_map(zone)
            .collect();
        let entries = fields.get("routes").and_then(|list| list.each(route)).unwrap_or_default();
        fields.deny_unknown();
        Some((zones, entries))
    });
    found.extend(yaml.into_diagnostics());
    let (zones, entries) = read?;
    Some(Routes { origin: files.origin(entry), file, zones, entries })
}

/// Globs, or a map with `paths` and `priority`.
fn zone(value: Value<'_>) -> Option<Zone> {
    let (mut paths, mut priority) = (Some(value), None);
    if value.is_map() {
        let mut fields = value.fields()?;
        (paths, priority) = (fields.get("paths"), fields.get("priority").and_then(priority_of));
        fields.deny_unknown();
    }
    Some(Zone {
        name: value.key().to_owned(),
        paths: paths.filter(|paths| !paths.is_empty()).and_then(globs).unwrap_or_default(),
        priority,
    })
}

fn priority_of(value: Value<'_>) -> Option<i64> {
    value.as_text().and_then(|text| text.parse().ok()).or_else(|| {
        let hint = "the default is 100, and a lower one comes first";
        value.reject(Code::InvalidValue, "`priority` must be a whole number", hint)
    })
}

fn route(value: Value<'_>) -> Option<Route> {
    let mut fields = value.fields()?;
    let paths = fields.get("paths").and_then(globs).unwrap_or_default();
    let tags = fields.get("tags").and_then(Value::words).unwrap_or_default();
    let suppresses = fields.get_even_empty("suppress").and_then(Value::boolean).unwrap_or(false);
    let priority = fields.get("priority").and_then(priority_of);
    let mut rest = Routing { priority, ..Routing::default() };
    routing(&mut rest, &mut fields);
    // The entry has no key of its own at which `require` could point.
    let doc = fields.get("doc").or_else(|| {
        value.reject(Code::MissingKey, "`doc` is missing", "add `doc` with the id of a document")
    });
    fields.deny_unknown();
    Some(Route { doc: id(doc?)?, span: doc?.span(), paths, tags, routing: rest, suppresses })
}
