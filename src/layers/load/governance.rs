//! OpenContext in a layer: its `opencontext.yaml`, and the object fields of its documents.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::{
    anchor, everyday,
    files::{Entry, Files, Listing},
    project,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics},
        text::{data, front_matter::trim_blank_lines, yaml::Fields},
    },
    model::{
        Document, Item, Items, Policy,
        opencontext::{
            Availability, Check, Data, Decision, Finding, Header, Inherited, Label, Locator,
            MANIFESTS, Object, refusal, uri,
        },
    },
};

/// The OpenContext fields that every document has, governed or not.
const COMMON: [&str; 6] = ["id", "type", "title", "summary", "tags", "depends_on"];

/// The front matter keys that [`fields`] reads.
pub(super) fn keys(is_decision: bool) -> impl Iterator<Item = &'static str> {
    let (common, own) = (data::keys::<Header>(), data::keys::<Decision>());
    let decisions = own.iter().copied().filter(move |key| is_decision && !common.contains(key));
    let is_own = |key: &&str| !COMMON.contains(key) && !Label::KEYS.contains(key);
    common.iter().copied().filter(is_own).chain(decisions)
}

/// Reads the layer's `opencontext.yaml`. Unlike a plain project's, it needs no version and no id.
pub(super) fn policy(files: &Files<'_>, top: &Listing, found: &mut Diagnostics) -> Option<Policy> {
    let entry = top.named(&MANIFESTS, found)?;
    let file = found.keep(files.text(entry))?;
    let is_blank =
        file.text.lines().all(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
    if is_blank {
        return None;
    }
    let (written, locator) = found.keep(project::fields(&file))?;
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

/// Takes the OpenContext fields of a document of this `kind` from `fields`, except for its label.
pub(super) fn fields(fields: &mut Fields<'_>, kind: &str) -> Data {
    let mut data = Data::new();
    let is_decision = kind == Decision::KIND;
    for key in keys(is_decision) {
        // An empty `expires` means never.
        let value = fields.take(key).filter(|value| key == "expires" || !value.is_empty());
        let value = value.and_then(|value| everyday::field(key, value, is_decision));
        data.extend(value.map(|value| (key.to_owned(), value)));
    }
    everyday::drop_foreign(&mut data, is_decision);
    data
}

/// Fills in what a document leaves out from the defaults of its collection and its layer.
pub(super) fn inherit(fields: &mut Data, label: &mut Label, inherited: &Inherited<'_>) {
    for (key, value) in inherited.inherited() {
        match key {
            "classification" => {
                label.classification = label.classification.or(data::read(value).ok());
            }
            "trust" => label.trust = label.trust.or(data::read(value).ok()),
            _ => drop(fields.entry(key).or_insert_with(|| value.clone())),
        }
    }
}

/// Gives the layer's default label to its skills, commands, subagents and servers. Hooks do not
/// inherit it, so that a default can never switch off a guard.
pub(super) fn label_by_default(items: &mut Items, policy: &Policy) {
    fn apply<T>(items: &mut [Arc<Item<T>>], inherited: &Inherited<'_>) {
        for item in items.iter_mut().filter_map(Arc::get_mut) {
            inherit(&mut Data::new(), &mut item.label, inherited);
        }
    }
    let defaults = policy.data.get("defaults").and_then(Value::as_object);
    let inherited =
        Inherited { id: String::new(), kind: String::new(), defaults: [None, defaults] };
    apply(&mut items.skills, &inherited);
    apply(&mut items.commands, &inherited);
    apply(&mut items.subagents, &inherited);
    apply(&mut items.servers, &inherited);
}

/// Applies a document's label to each skill that has a symbolic link to it. The label may be
/// inherited, and so not visible in the linked file.
pub(super) fn label_by_linked_documents(items: &mut Items) {
    let mut by_file = None;
    for skill in items.skills.iter_mut().filter_map(Arc::get_mut) {
        for asset in &skill.spec.assets {
            let Some(path) = asset.real_path.as_deref().filter(|it| **it != *asset.origin.path)
            else {
                continue;
            };
            let by_file: &HashMap<_, _> = by_file
                .get_or_insert_with(|| items.documents.iter().map(|it| (&*it.name, it)).collect());
            if let Some(document) = by_file.get(path) {
                skill.label = std::mem::take(&mut skill.label).stricter(&document.label);
                skill.shown_ids.push(document.id.clone());
            }
        }
    }
}

/// Whether the text of a file shows any sign of a restriction.
pub(crate) fn may_be_restricted(text: &str) -> bool {
    let text = text.to_lowercase();
    ["classification", "confidential", "restricted", "permissions", "redact"]
        .iter()
        .any(|word| text.contains(word))
}

/// Strips the source excerpts from the diagnostics `found` in a file, if some reader may be denied
/// that file.
///
/// A file with an error cannot be authorized, so any sign of a restriction counts.
pub(super) fn without_restricted_excerpts(
    files: &Files<'_>,
    policy: Option<&Policy>,
    entry: &Entry,
    found: Diagnostics,
) -> Vec<Diagnostic> {
    let found: Vec<_> = found.into_iter().collect();
    let is_guarded = !found.is_empty()
        && (policy.is_some() || files.text(entry).is_ok_and(|file| may_be_restricted(&file.text)));
    if is_guarded { found.into_iter().map(Diagnostic::without_excerpt).collect() } else { found }
}

/// Reads the OpenContext `fields` of a document into its governance, and gives the document the
/// text that its `content` or `content_uri` holds.
pub(super) fn apply(
    files: &Files<'_>,
    policy: Option<&Policy>,
    document: &mut Item<Document>,
    mut fields: Data,
    locator: &Locator,
    found: &mut Diagnostics,
) {
    let has_content = fields.contains_key("content") || fields.contains_key("content_uri");
    document.spec.is_verbatim = !has_content && !fields.contains_key("decision");

    let mut findings = Vec::new();
    if fields.contains_key("content_uri")
        && let Some(object) = document.read_object(fields.clone(), locator.clone(), &mut Vec::new())
    {
        findings.extend(inline_file(files, policy, document, object, &mut fields));
    }
    let body = &mut document.spec.body;
    if has_content && !std::mem::take(&mut body.text).is_empty() {
        let message = "the text below this front matter is not compiled, as `content` or `content_uri` gives the document's text";
        let warning = Diagnostic::new(Code::IgnoredFile, message).at(body.line(0));
        let hint = "move that text into `content` or the file at `content_uri`, or to a document of its own";
        found.push(warning.with_hint(hint));
    }
    if let Some(Value::String(text)) = fields.get("content") {
        trim_blank_lines(text).clone_into(&mut body.text);
        fields.shift_remove("content");
    }
    document.spec.governance =
        document.read_object(fields, locator.clone(), &mut findings).map(Box::new);
    found.extend(refusal(&findings).diagnostics().iter().cloned());
}

/// If the `content_uri` of `object` names a file, replaces it in `fields` with that file's content.
/// The document then takes on the file's label.
fn inline_file(
    files: &Files<'_>,
    policy: Option<&Policy>,
    document: &mut Item<Document>,
    mut object: Object,
    fields: &mut Data,
) -> Option<Finding> {
    let written = object.content_uri.clone()?;
    if object.availability != Availability::Unfetched || uri::scheme(&written).is_some() {
        return None;
    }
    let path = uri::path(&written, files.local_root().as_deref());
    if path.as_ref().is_some_and(|path| !anchor::may_be_read(path)) {
        return Some(object.unfetched(Check::PathTraversal, "it is a generated or hidden file"));
    }
    let path = path.unwrap_or_else(|| document.name.clone());
    files.also_holds(&path);
    let finding = project::fill_from_file(files, policy, &mut object);
    document.spec.text_files.push(format!("{}{path}", document.origin.layer.prefix));
    document.spec.data_file = object.data_file.take();
    document.label = std::mem::take(&mut document.label).stricter(&object.label());
    fields.shift_remove("content_uri");
    fields.extend(object.content().map(|content| ("content".to_owned(), content.clone())));
    finding
}
