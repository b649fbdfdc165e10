//! The front matter of a context document.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    anchor,
    everyday::{self, Priority},
    files::Files,
    governance,
    item::{self, TargetsKey},
    routing::{self, Dependency, DocumentId, Globs},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostics},
        text::{
            Named,
            data::{self, OneOrMore, Spanned, Text, Words},
            yaml::{Fields, Value},
        },
    },
    engines::Target,
    model::{
        Delivery, Document, Item, Targeting,
        opencontext::{Data, Decision, Dialect, Label, OUR_EXTENSION},
    },
};

/// The keys that count even in a document that is never delivered.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct IdentityKeys {
    /// Words of letters, digits, _ and -, joined by dots
    id: Option<DocumentId>,
    /// When an agent gets it
    delivery: Option<Delivery>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct DocumentKeys {
    /// Its name in the index
    title: Option<String>,
    /// When to read it
    summary: Option<String>,
    /// By default, guideline
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Topics by which a request can ask for it
    tags: Option<Words>,
    /// Globs from the top of the place
    paths: Option<Globs>,
    /// The same as paths, as in a Cursor rule
    globs: Option<Globs>,
    /// The same as paths, as in a Copilot rule
    #[serde(rename = "applyTo")]
    apply_to: Option<Globs>,
    /// If true, it is always delivered although it has paths
    #[serde(rename = "alwaysApply")]
    always_apply: Option<serde_json::Value>,
    /// The zones that it governs
    zones: Option<OneOrMore<Text>>,
    /// The kinds of work that call for it
    commands: Option<OneOrMore<Text>>,
    /// The ids of the documents that it needs
    depends_on: Option<OneOrMore<Dependency>>,
    /// Among equally narrow routes, the lower comes first. A number, by default 100, or a word such as high
    priority: Option<Priority>,
    /// file, file#Heading or <file:10-20>, which gives the text
    source: Option<Spanned<Text>>,
}

/// The keys that mean something in the front matter of any document. Any other is ignored.
pub(crate) fn document_keys() -> impl Iterator<Item = &'static str> {
    [data::keys::<IdentityKeys>(), data::keys::<DocumentKeys>(), data::keys::<TargetsKey>()]
        .concat()
        .into_iter()
        .chain(data::keys::<item::LockedKey>().iter().copied())
        .chain(Label::KEYS)
        .chain(governance::keys(false))
        .chain(Target::all().map(|target| target.name))
}

/// Applies the front matter to `document`. Returns the remaining OpenContext fields, and the label
/// of the file that `source` names.
pub(super) fn read_front_matter(
    files: &Files<'_>,
    mut fields: Fields<'_>,
    document: &mut Item<Document>,
    found: &mut Diagnostics,
) -> (Data, Option<Label>) {
    let (mut governed, mut source_label) = (Data::new(), None);
    if fields.len() == 0 {
        return (governed, source_label);
    }
    // A file that other OpenContext tools also read keeps agent-ctx's keys under `extensions`.
    let extension = fields
        .take("extensions")
        .filter(|value| value.is_map())
        .and_then(|value| value.fields()?.take(OUR_EXTENSION)?.fields());
    let mut maps: Vec<_> = extension.into_iter().chain([fields]).collect();
    for fields in &mut maps {
        identify(&mut document.spec, fields.read().unwrap_or_default());
        let Targeting { targets, blocks, homes, .. } = item::targeting(fields);
        document.targeting.homes.extend(homes);
        document.targeting.targets = targets.or(document.targeting.targets.take());
        document.targeting.blocks.extend(blocks);
        document.is_locked |= item::is_locked(fields);
    }
    // A document that is never delivered cannot be delivered wrongly, so nothing else is checked.
    if document.delivery == Delivery::Never {
        return (governed, source_label);
    }

    for fields in &mut maps {
        let (spec, mut keys) =
            (&mut document.spec, fields.read::<DocumentKeys>().unwrap_or_default());
        let source = keys.source.take();
        describe(spec, keys);
        // If the document has a body, a `source` that is a URL or a plain name only credits the
        // author.
        let is_credit =
            |source: &str| source.contains("://") || !source.contains(['.', '/', '#', ':']);
        if let Some(source) = source
            && (spec.body.text.is_empty() || !is_credit(&source.value))
        {
            spec.anchor = Some(source.value.trimmed());
            source_label = anchor::read(files, fields.yaml(), &source, spec, found);
        }
        let label = item::label(fields, Dialect::Ours);
        document.label = label.stricter(&document.label);
        governed.extend(governance::fields(fields, &document.kind));
        if item::says_draft(fields) {
            let status = if document.kind == Decision::KIND { "proposed" } else { "draft" };
            governed.insert("status".to_owned(), status.into());
        }
        refuse_near_misses(fields);
    }
    (governed, source_label)
}

fn identify(document: &mut Document, keys: IdentityKeys) {
    if let Some(DocumentId(id)) = keys.id {
        (document.id, document.declares_id) = (id, true);
    }
    if let Some(delivery) = keys.delivery {
        (document.delivery, document.declares_delivery) = (delivery, true);
    }
}

/// Copies the keys that are present into `document`, and leaves its other fields as they are.
fn describe(document: &mut Document, keys: DocumentKeys) {
    let line = |text: Option<String>| Some(text?.trim().to_owned()).filter(|it| !it.is_empty());
    document.title = line(keys.title).or(document.title.take());
    document.summary = line(keys.summary).or(document.summary.take());
    if let Some(kind) = line(keys.kind) {
        document.kind = kind.to_lowercase();
    }
    document.tags.extend(keys.tags.unwrap_or_default().0);
    for globs in [keys.paths, keys.globs, keys.apply_to] {
        document.paths.extend(globs.unwrap_or_default().0);
    }
    routing::extend(&mut document.routing, keys.zones, keys.commands, keys.depends_on);
    document.routing.priority = keys.priority.map(|it| it.0).or(document.routing.priority);

    if !document.paths.is_empty() && !document.declares_delivery {
        if keys.always_apply.is_some_and(|it| it == true || it == "true") {
            (document.delivery, document.declares_delivery) = (Delivery::Always, true);
        } else {
            document.delivery = Delivery::OnDemand;
        }
    }
}

/// Rejects misspellings of the keys that matter most. Other unknown keys are ignored, but with one
/// of these misspelled a document would reach more readers than its author meant, stay in force too
/// long, or lose its text.
fn refuse_near_misses(fields: &mut Fields<'_>) {
    let is_rule = |value: Value<'_>| value.to_json()[0].get("path").is_some();
    if let Some(deny) = fields.take("deny") {
        let hint = "write `permissions: {deny: [ROLE]}`";
        deny.reject_key(Code::UnknownKey, "`deny` has no effect outside `permissions`", hint);
    }
    fields.refuse_near_miss("delivery", |value| value.is_like(Delivery::names()));
    fields.refuse_near_miss("status", everyday::is_like_status);
    fields.refuse_near_miss("targets", item::names_target);
    fields.refuse_near_miss("redact", is_rule);
    fields.refuse_near_miss("approval", |value| value.to_json().get("required").is_some());
    for key in
        ["supersedes", "superseded_by", "expires", "valid_from", "paths", "source", "content_uri"]
    {
        fields.refuse_near_miss(key, |_| false);
    }
}
