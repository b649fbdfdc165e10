//! Context documents: the Markdown files at the root of a layer.

use std::{collections::HashMap, sync::Arc};

use super::files::{Entry, Files, Listing};
use crate::{
    diagnostic::{Code, Diagnostic, Diagnostics},
    emit,
    model::{Delivery, Document, Item, Origin, Prose, SCHEMA},
    text::{
        TextFile,
        front_matter::{self, Page},
        line_breaks, name,
        yaml::{Fields, Value},
    },
};

const SECTION_MARKER: &str = "<!-- agent-ctx:on-demand";

/// Keys that describe a document and have no bearing on a standing one.
const DESCRIPTIVE: [&str; 5] = ["title", "summary", "type", "owner", "language"];

/// Keys for scoping, routing and governance. Ignoring one could publish what it holds back.
#[rustfmt::skip]
const UNSUPPORTED: &[&str] = &[
    "paths", "source", "zones", "commands", "depends_on", "priority",
    "applies_to", "approval", "authority", "canonical_source", "classification", "confidence",
    "conflicts_with", "content", "content_type", "content_uri", "created", "durability", "expires",
    "extensions", "layer", "permissions", "redact", "references", "review", "sources", "status",
    "superseded_by", "supersedes", "trust", "ttl", "updated", "valid_from", "version",
];

pub(super) fn is_document(file: &str) -> bool {
    name::stem(file, &["md"]).is_some() && !file.starts_with('.') && !emit::is_generated_name(file)
}

/// The layer's documents: `_schema.md` first, then the rest by the bytes of their names.
pub(super) fn all(
    files: &Files<'_>,
    top: &Listing,
    found: &mut Diagnostics,
) -> Vec<Arc<Item<Document>>> {
    let entries = top.all().filter(|entry| is_document(&entry.name) && !files.is_folder(entry));
    let mut documents = super::gather(entries, found, |entry, found| load(files, entry, found));
    documents.sort_by_key(|document| !document.name.eq_ignore_ascii_case(SCHEMA));

    let mut ids = HashMap::new();
    for document in &documents {
        if let Some((id, other)) =
            document.id.as_ref().and_then(|id| Some((id, ids.insert(id, document)?)))
        {
            let message =
                format!("`{}` and `{}` both declare the id `{id}`", other.name, document.name);
            let hint = "within a layer, give each document an id of its own";
            found.push(
                Diagnostic::new(Code::NameClash, message).in_file(&document.origin).with_hint(hint),
            );
        }
    }
    documents
}

fn load(files: &Files<'_>, entry: &Entry, found: &mut Diagnostics) -> Option<Item<Document>> {
    let file = found.keep(files.text(entry))?;
    let page = found.keep(front_matter::split(&file))?;
    let origin = files.origin(entry);
    let body = prose(&file, &page, origin.clone());

    let spec = page.front_matter.fields().map(|mut fields| {
        let id = fields.get("id").and_then(Value::filled_text).map(str::to_owned);
        let delivery = fields.get("delivery").and_then(delivery);
        // What is never delivered cannot be delivered wrongly.
        if delivery != Some(Delivery::Never) {
            check_other_keys(&mut fields);
            refuse_section_markers(&body, found);
        }
        (super::reach(&mut fields), Document { id, delivery, is_decisions: false, body })
    });
    found.extend(page.front_matter.into_diagnostics());
    spec.map(|(reach, spec)| Item { name: entry.name.clone(), origin, reach, spec })
}

/// The body of `page`, which was split from `file`.
pub(super) fn prose(file: &TextFile, page: &Page<'_>, origin: Origin) -> Prose {
    let first_line = line_breaks(&file.text[..page.body_start]) + 1;
    Prose { text: page.body.to_owned(), origin, first_line }
}

fn delivery(value: Value<'_>) -> Option<Delivery> {
    let choices =
        [("always", Some(Delivery::Always)), ("never", Some(Delivery::Never)), ("on-demand", None)];
    value.one_of("delivery", &choices, |(name, _)| name)?.1.or_else(|| {
        let message = "`delivery: on-demand` is not supported by this version of agent-ctx";
        value.reject(
            Code::Unsupported,
            message,
            "use `always` or `never`, or make the document a skill",
        )
    })
}

fn check_other_keys(fields: &mut Fields<'_>) {
    for key in DESCRIPTIVE {
        fields.get(key).map(Value::text);
    }
    fields.get("tags").map(Value::texts);
    fields.refuse_unsupported(UNSUPPORTED.iter().copied());
}

fn refuse_section_markers(body: &Prose, found: &mut Diagnostics) {
    let mut markers = memchr::memmem::find_iter(body.text.as_bytes(), SECTION_MARKER).peekable();
    if markers.peek().is_none() {
        return;
    }
    let outline = crate::text::markdown::Outline::of(&body.text);
    if let Some(at) = markers.find(|&at| outline.code_at(at).is_none()) {
        let message = "on-demand sections are not supported by this version of agent-ctx";
        found.push(
            Diagnostic::new(Code::Unsupported, message)
                .at(body.locate(at))
                .with_hint("remove the marker"),
        );
    }
}
