//! Context documents: the Markdown files at the root of a layer, and those in its `library/`.

use std::{collections::HashMap, sync::Arc};

use super::{
    anchor,
    files::{Entry, Files, Listing},
};
use crate::{
    diagnostic::{Code, Diagnostic, Diagnostics, Location},
    emit::{self, Target},
    model::{Delivery, Document, Item, Marked, Origin, Prose, SCHEMA, derived_id, is_id},
    text::{
        TextFile,
        front_matter::{self, Page},
        glob, line_breaks,
        markdown::Outline,
        name,
        yaml::{Fields, Value},
    },
};

const SECTION_MARKER: &str = "agent-ctx:on-demand";

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "id", "title", "summary", "type", "tags", "paths", "delivery", "source", "targets", "owner", "language",
];

/// Keys for routing and governance. Ignoring one could publish what it holds back.
#[rustfmt::skip]
const UNSUPPORTED: &[&str] = &[
    "zones", "commands", "depends_on", "priority",
    "applies_to", "approval", "authority", "canonical_source", "classification", "confidence",
    "conflicts_with", "content", "content_type", "content_uri", "created", "durability", "expires",
    "extensions", "layer", "permissions", "redact", "references", "review", "sources", "status",
    "superseded_by", "supersedes", "trust", "ttl", "updated", "valid_from", "version",
];

/// Whether `key` means something in a document's front matter. Any other key is ignored.
pub(crate) fn is_document_key(key: &str) -> bool {
    let known = KEYS.iter().chain(UNSUPPORTED).copied();
    known
        .chain(Target::all().map(|target| target.name))
        .any(|known| known.eq_ignore_ascii_case(key))
}

pub(super) fn is_document(file: &str) -> bool {
    name::stem(file, &["md"]).is_some() && !file.starts_with('.') && !emit::is_generated_name(file)
}

/// The layer's documents: `_schema.md`, the rest of the root, then the library, by their bytes.
pub(super) fn all(
    files: &Files<'_>,
    top: &Listing,
    library: &Listing,
    found: &mut Diagnostics,
) -> Vec<Arc<Item<Document>>> {
    let shelved = files.walk_up_to(super::MAX_PAGES, library.visible().cloned(), found);
    let shelved = shelved.iter().filter(|entry| !entry.path.contains("/."));
    let entries = top.all().filter(|entry| is_document(&entry.name) && !files.is_folder(entry));
    let entries = entries.chain(shelved.filter(|entry| is_document(&entry.name)));
    let mut documents = super::gather(entries, found, |entry, found| load(files, entry, found));
    documents.sort_by_key(|document| !document.name.eq_ignore_ascii_case(SCHEMA));

    let mut ids = HashMap::new();
    for document in documents.iter().filter(|document| document.declares_id) {
        if let Some(other) = ids.insert(&document.id, document) {
            let message = format!(
                "`{}` and `{}` both declare the id `{}`",
                other.name, document.name, document.id
            );
            let error = Diagnostic::new(Code::NameClash, message).at(locate_id(files, document));
            found.push(error.with_hint("within a layer, give each document an id of its own"));
        }
    }
    documents
}

fn locate_id(files: &Files<'_>, document: &Item<Document>) -> Location {
    let at_id = || {
        let file = files.text(&files.find(&document.name).ok()??).ok()?;
        let page = front_matter::split(&file).ok()?;
        Some(page.front_matter.fields()?.get("id")?.location())
    };
    at_id().unwrap_or_else(|| Location::file(&document.origin))
}

fn load(files: &Files<'_>, entry: &Entry, found: &mut Diagnostics) -> Option<Item<Document>> {
    let file = found.keep(files.text(entry))?;
    let page = found.keep(front_matter::split(&file))?;
    let origin = files.origin(entry);
    let shelved = entry.path.split_once('/').map(|(_, inside)| inside);
    let id = derived_id(shelved.unwrap_or(&entry.path));
    let mut spec = Document::new(id, prose(&file, &page, origin.clone()));
    if shelved.is_some() {
        spec.delivery = Delivery::OnDemand;
    }

    let reach = page.front_matter.fields().map(|mut fields| {
        identify(&mut spec, &mut fields);
        // What is never delivered cannot be delivered wrongly.
        if spec.delivery != Delivery::Never {
            describe(&mut spec, &mut fields);
            if let Some(value) = fields.get("source") {
                spec.body =
                    anchor::read(files, value, &spec.body, found).unwrap_or(spec.body.clone());
            }
            spec.marked = marked_sections(&spec.body, found);
        }
        super::reach(&mut fields)
    });
    found.extend(page.front_matter.into_diagnostics());
    Some(Item { name: entry.path.clone(), origin, reach: reach?, spec })
}

/// The body of `page`, which was split from `file`.
pub(super) fn prose(file: &TextFile, page: &Page<'_>, origin: Origin) -> Prose {
    let first_line = line_breaks(&file.text[..page.body_start]) + 1;
    Prose { text: page.body.to_owned(), origin, first_line }
}

fn identify(document: &mut Document, fields: &mut Fields<'_>) {
    if let Some(id) = fields.get("id").and_then(id) {
        (document.id, document.declares_id) = (id, true);
    }
    let delivery = fields.get("delivery");
    if let Some(delivery) =
        delivery.and_then(|value| value.one_of("delivery", &Delivery::ALL, Delivery::name))
    {
        (document.delivery, document.declares_delivery) = (delivery, true);
    }
}

fn describe(document: &mut Document, fields: &mut Fields<'_>) {
    let mut line =
        |key| fields.get(key).and_then(Value::text).map(str::trim).filter(|text| !text.is_empty());
    document.title = line("title").map(str::to_owned);
    document.summary = line("summary").map(str::to_owned);
    if let Some(kind) = line("type") {
        document.kind = kind.to_lowercase();
    }
    line("owner");
    line("language");
    document.tags = fields.get("tags").and_then(Value::texts).unwrap_or_default();
    document.paths = fields.get("paths").and_then(globs).unwrap_or_default();
    if !document.paths.is_empty() && !document.declares_delivery {
        document.delivery = Delivery::OnDemand;
    }
    fields.refuse_unsupported(UNSUPPORTED.iter().copied());
}

pub(super) fn id(value: Value<'_>) -> Option<String> {
    let text = value.filled_text()?.trim();
    if is_id(text) {
        return Some(text.to_owned());
    }
    let hint = format!(
        "use lower-case letters, digits, `-` and `_`, with dots between the parts, as in `{}`",
        derived_id(&text.replace('.', "/"))
    );
    value.reject(Code::InvalidValue, format!("`{text}` cannot be an id"), hint)
}

/// A list of globs, or one text with commas between them.
pub(super) fn globs(value: Value<'_>) -> Option<Vec<String>> {
    let check = |at: Value<'_>, pattern: &str| match glob::parse(pattern) {
        Ok(_) => Some(pattern.to_owned()),
        Err(why) => at.reject(
            Code::InvalidValue,
            format!("`{pattern}` is not a glob: {why}"),
            "write it from the top of the place, in quotes, as in `\"src/**/*.{ts,js}\"`",
        ),
    };
    match value.as_text() {
        Some(list) => Some(glob::split(list).filter_map(|pattern| check(value, pattern)).collect()),
        None => value.each(|element| check(element, element.filled_text()?.trim())),
    }
}

/// The section that each marker outside code stands in. One within another moves with that.
fn marked_sections(body: &Prose, found: &mut Diagnostics) -> Vec<Marked> {
    let text = &body.text;
    let opens_comment = |&at: &usize| text[..at].trim_end_matches([' ', '\t']).ends_with("<!--");
    let markers = memchr::memmem::find_iter(text.as_bytes(), SECTION_MARKER);
    let mut markers = markers.filter(opens_comment).peekable();
    if markers.peek().is_none() {
        return Vec::new();
    }
    let outline = Outline::of(text);
    let sections = outline.sections(text);

    let mut marked: Vec<Marked> = Vec::new();
    for at in markers.filter(|&at| outline.code_at(at).is_none()) {
        let above = sections.partition_point(|section| section.body_start < at).checked_sub(1);
        let section =
            above.map(|above| &sections[above]).filter(|section| section.range.contains(&at));
        let when = text[at + SECTION_MARKER.len()..].split_once("-->");
        let Some((section, (when, _))) = section.zip(when) else {
            let message = match when {
                Some(_) => "this on-demand marker has no heading above it",
                None => "this on-demand marker is never closed",
            };
            let hint = "write `<!-- agent-ctx:on-demand when you need X -->` on the line below a heading; for a whole document, use `delivery: on-demand`";
            found.push(Diagnostic::new(Code::Syntax, message).at(body.locate(at)).with_hint(hint));
            break;
        };
        if !marked.last().is_some_and(|last| last.section.range.contains(&at)) {
            marked.push(Marked { section: section.clone(), when: when.trim().to_owned() });
        }
    }
    marked
}
