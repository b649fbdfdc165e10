//! OpenContext in a layer: its `opencontext.yaml`, and the object fields of its documents.

use serde_json::Value;

use super::{
    anchor,
    files::{Entry, Files, Listing},
    project,
};
use crate::{
    diagnostic::{Code, Diagnostic, Diagnostics},
    model::{Document, Item},
    opencontext::{
        Availability, Check, Classification, Data, Decision, Header, MANIFESTS, Seat, refusal, uri,
    },
    resolve::Policy,
    text::{front_matter::trim_blank_lines, yaml::Fields},
};

/// The fields of an object that a document has in any case.
const COMMON: [&str; 6] = ["id", "type", "title", "summary", "tags", "depends_on"];

/// The keys of front matter that are read here.
pub(super) fn keys(is_decision: bool) -> impl Iterator<Item = &'static str> {
    let decisions =
        Decision::KEYS.into_iter().filter(move |key| is_decision && !Header::KEYS.contains(key));
    Header::KEYS.into_iter().filter(|key| !COMMON.contains(key)).chain(decisions)
}

/// The layer's manifest, which needs neither a version nor an id.
pub(super) fn policy(files: &Files<'_>, top: &Listing, found: &mut Diagnostics) -> Option<Policy> {
    let entry = top.named(&MANIFESTS, found)?;
    let file = found.keep(files.text(entry))?;
    let is_blank =
        file.text.lines().all(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
    let (written, locator) = found.keep(project::fields(Some(&file).filter(|_| !is_blank)?))?;
    let has_id = written.contains_key("id");
    let mut data = Data::from_iter([
        ("opencontext".to_owned(), "1.0".into()),
        ("id".to_owned(), "layer".into()),
    ]);
    data.extend(written);
    let mut policy =
        found.keep(Policy::read(data, locator).map_err(|findings| refusal(&findings)))?;
    policy.data.retain(|key, _| has_id || key != "id");
    Some(policy)
}

/// Takes the object fields of a document of this `kind`, and adds what it inherits in its `seat`.
pub(super) fn fields(fields: &mut Fields<'_>, kind: &str, seat: &Seat<'_>) -> Data {
    let mut data = Data::new();
    for key in keys(kind == Decision::KIND).take(if fields.len() == 0 { 0 } else { usize::MAX }) {
        let value = fields.take(key).filter(|value| key == "expires" || !value.is_empty());
        let value = value.map(|value| match (key, value.as_text()) {
            ("owner" | "language" | "content", Some(text)) => text.into(),
            ("confidence", Some(number)) => number.parse().unwrap_or_else(|_| value.to_json()),
            _ => value.to_json(),
        });
        data.extend(value.map(|value| (key.to_owned(), value)));
    }
    // Other unknown keys are ignored, but to ignore this one would publish the document.
    if let Some(slip) = fields.slip("classification")
        && Classification::ALL.iter().any(|class| slip.as_text() == Some(class.name()))
    {
        let message = format!("unknown key `{}`", slip.key());
        slip.reject_key(Code::UnknownKey, message, "did you mean `classification`?");
    }
    for (key, value) in seat.inherited() {
        data.entry(key).or_insert_with(|| value.clone());
    }
    data
}

/// What was `found` in a file, with no excerpt if some consumer may be denied that file.
///
/// A file with a fault cannot be authorized, so any sign of a restriction counts.
pub(super) fn discreet(
    files: &Files<'_>,
    policy: Option<&Policy>,
    entry: &Entry,
    found: Diagnostics,
) -> Vec<Diagnostic> {
    let found: Vec<_> = found.into_iter().collect();
    let is_restricted = |text: String| {
        ["classification", "permissions", "redact"].iter().any(|key| text.contains(key))
    };
    let is_guarded = !found.is_empty()
        && (policy.is_some()
            || files.text(entry).is_ok_and(|file| is_restricted(file.text.to_lowercase())));
    if is_guarded { found.into_iter().map(Diagnostic::without_excerpt).collect() } else { found }
}

/// Checks a governed document, and gives it the text that its `content` or `content_uri` holds.
pub(super) fn settle(
    files: &Files<'_>,
    policy: Option<&Policy>,
    document: &mut Item<Document>,
    found: &mut Diagnostics,
) {
    let mut findings = Vec::new();
    let mut object = document.governance.as_ref().and_then(|_| document.object(&mut findings));
    let waiting = object.as_mut().filter(|object| object.availability == Availability::Unfetched);
    let mut fetched = None;
    if let Some(object) = waiting
        && let Some(written) =
            object.content_uri.clone().filter(|written| uri::scheme(written).is_none())
    {
        match uri::path(&written, files.local_root().as_deref()) {
            Some(path) if !anchor::may_be_read(&path) => findings
                .push(object.unfetched(Check::PathTraversal, "it is a generated or hidden file")),
            path => {
                files.also_holds(&path.unwrap_or_else(|| document.name.clone()));
                findings.extend(project::fill_from_file(files, policy, object));
                fetched = Some(&object.data);
            }
        }
    }
    found.extend(refusal(&findings).diagnostics().iter().cloned());

    let Some(governance) = &mut document.spec.governance else { return };
    let fields = &mut governance.fields;
    if let Some(data) = fetched {
        fields.shift_remove("content_uri");
        fields.extend(
            ["content", "trust"]
                .into_iter()
                .filter_map(|key| Some((key.to_owned(), data.get(key)?.clone()))),
        );
    }
    let body = &mut document.spec.body;
    if (fields.contains_key("content") || fields.contains_key("content_uri"))
        && !std::mem::take(&mut body.text).is_empty()
    {
        let message = "the text below this front matter is not compiled, as `content` or `content_uri` gives the document's text";
        let warning = Diagnostic::new(Code::IgnoredFile, message).at(body.line(0));
        found.push(warning.with_hint("move that text there, or to a document of its own"));
    }
    if let Some(Value::String(text)) = fields.get("content") {
        trim_blank_lines(text).clone_into(&mut body.text);
        fields.shift_remove("content");
    }
}
