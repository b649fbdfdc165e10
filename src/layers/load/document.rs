//! Context documents: the Markdown files at the root of a layer, and those in its `library/`.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{
    anchor,
    collection::{self, Address, Member},
    everyday,
    files::{Entry, Files, Listing},
    governance, project,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Location},
        text::{
            TextFile,
            front_matter::{self, Page},
            glob, line_breaks,
            markdown::Outline,
            merge, name,
            yaml::{Fields, Value},
        },
    },
    engines::{self, Target},
    model::{
        Delivery, Document, Governance, Item, Marked, Origin, Policy, Prose, Routing, SCHEMA,
        Targeting, derived_id, is_id,
        opencontext::{
            Data, Dialect, Finding, Inherited, Label, Locator, MANIFESTS, OUR_EXTENSION, Ref,
        },
    },
};

/// The two words of a marker, between which there may be blanks.
const SECTION_MARKER: [&str; 2] = ["agent-ctx:", "on-demand"];

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "id", "title", "summary", "type", "tags", "paths", "delivery", "source", "targets",
    "zones", "commands", "depends_on", "priority", "globs", "applyTo", "alwaysApply",
];

/// The keys that mean something in the front matter of any document. Any other is ignored.
pub(crate) fn document_keys() -> impl Iterator<Item = &'static str> {
    KEYS.iter()
        .copied()
        .chain(Label::KEYS)
        .chain(governance::keys(false))
        .chain(Target::all().map(|target| target.name))
}

pub(super) fn is_document(file: &str) -> bool {
    name::stem(file, &["md"]).is_some()
        && !file.starts_with('.')
        && !engines::is_generated_name(file)
}

/// The layer's documents: `_schema.md`, the rest of the root, then the library, by their bytes,
/// then those that only its `opencontext.yaml` names.
pub(super) fn all(
    files: &Files<'_>,
    top: &Listing,
    library: &[Entry],
    policy: Option<&Policy>,
    found: &mut Diagnostics,
) -> Vec<Arc<Item<Document>>> {
    let entries = top.all().filter(|entry| is_document(&entry.name) && !files.is_folder(entry));
    let mut entries: Vec<_> =
        entries.chain(library.iter().filter(|entry| is_document(&entry.name))).collect();

    let mut findings = Vec::new();
    let members =
        policy.map(|policy| collection::members(files, policy, &mut findings)).unwrap_or_default();
    found.extend(findings.iter().map(Finding::diagnostic));
    let known: HashSet<_> =
        entries.iter().filter(|_| !members.is_empty()).map(|&entry| &entry.path).collect();
    let (mut inheritance, mut remote) = (HashMap::new(), Vec::new());
    for Member { address, inherited } in &members {
        match address {
            Address::Uri(uri) => {
                remote.extend(policy.map(|policy| at_uri(files, top, policy, uri, inherited)));
            }
            Address::File(entry)
                if anchor::may_be_read(&entry.path)
                    && !MANIFESTS.contains(&&*entry.path)
                    && !inheritance.contains_key(&entry.path) =>
            {
                inheritance.insert(&entry.path, inherited);
                if !known.contains(&entry.path) {
                    files.also_holds(&entry.path);
                    entries.push(entry);
                }
            }
            Address::File(_) => {}
        }
    }

    let load = |entry: &Entry, found: &mut Diagnostics| {
        let mut own = Diagnostics::default();
        let document = load(files, policy, entry, inheritance.get(&entry.path).copied(), &mut own);
        found.extend(governance::discreet(files, policy, entry, own));
        document
    };
    let mut documents = super::gather(entries.into_iter(), found, load);
    documents.extend(remote.into_iter().flatten().map(Arc::new));
    documents.sort_by_key(|document| !document.name.eq_ignore_ascii_case(SCHEMA));
    refuse_twins(files, &documents, found);
    documents
}

fn refuse_twins(files: &Files<'_>, documents: &[Arc<Item<Document>>], found: &mut Diagnostics) {
    let mut ids = HashMap::new();
    for document in documents.iter().filter(|document| document.declares_id) {
        if let Some(other) = ids.insert((&document.id, document.version()), document) {
            let message = format!(
                "`{}` and `{}` both declare the id `{}`",
                other.name, document.name, document.id
            );
            let error = Diagnostic::new(Code::NameClash, message).at(locate_id(files, document));
            found.push(error.with_hint(
                "within a layer, give each document an id of its own, or a `version` of its own",
            ));
        }
    }
}

/// A `context` entry that has no file: its text is an adapter's to fetch.
fn at_uri(
    files: &Files<'_>,
    top: &Listing,
    policy: &Policy,
    uri: &str,
    inherited: &Inherited<'_>,
) -> Option<Item<Document>> {
    let origin = files.origin(top.named(&MANIFESTS, &mut Diagnostics::default())?);
    let mut fields = Data::from_iter([("content_uri".to_owned(), uri.into())]);
    let mut label = Label::default();
    governance::inherit(&mut fields, &mut label, inherited);
    let spec = Document {
        kind: inherited.kind.clone(),
        delivery: Delivery::OnDemand,
        governance: Some(Box::new(Governance { fields, locator: policy.locator() })),
        ..Document::new(
            inherited.id.clone(),
            Prose { text: String::new(), origin: origin.clone(), first_line: 1 },
        )
    };
    Some(Item { label, ..Item::new(format!("{}#{}", origin.path, inherited.id), origin, spec) })
}

fn locate_id(files: &Files<'_>, document: &Item<Document>) -> Location {
    let at_id = || {
        let file = files.text(&files.find(&document.name).ok()??).ok()?;
        let page = front_matter::split(&file).ok()?;
        Some(page.front_matter.fields()?.get("id")?.location())
    };
    at_id().unwrap_or_else(|| Location::file(&document.origin))
}

/// `inherited` is what the file has from the layer's `opencontext.yaml`, if that names it.
fn load(
    files: &Files<'_>,
    policy: Option<&Policy>,
    entry: &Entry,
    inherited: Option<&Inherited<'_>>,
    found: &mut Diagnostics,
) -> Option<Item<Document>> {
    let file = found.keep(files.text(entry))?;
    let page = found.keep(if project::is_data(&entry.name) {
        Page::of_data(&file)
    } else {
        front_matter::split(&file)
    })?;
    let origin = files.origin(entry);
    let shelved = entry.path.split_once('/').map(|(_, inside)| inside);
    let own = Inherited {
        id: derived_id(shelved.unwrap_or(&entry.path)),
        kind: Document::DEFAULT_KIND.to_owned(),
        defaults: [None, policy.and_then(|policy| policy.data.get("defaults")?.as_object())],
    };
    let inherited =
        inherited.filter(|inherited| is_id(&inherited.id)).cloned().unwrap_or(Inherited {
            defaults: inherited.map_or(own.defaults, |inherited| inherited.defaults),
            ..own
        });
    let mut spec = Document {
        kind: inherited.kind.clone(),
        ..Document::new(inherited.id.clone(), prose(&file, &page, origin.clone()))
    };
    if shelved.is_some() || !is_document(&entry.name) {
        spec.delivery = Delivery::OnDemand;
    }

    let mut document = Item::new(entry.path.clone(), origin, spec);
    let fields = page.front_matter.fields();
    let is_map = fields.is_some();
    let (mut governed, source) = fields
        .map(|fields| read_front_matter(files, fields, &mut document, found))
        .unwrap_or_default();
    governance::inherit(&mut governed, &mut document.label, &inherited);
    if !governed.is_empty() && document.delivery != Delivery::Never {
        let locator = Locator::new(&file, page.front_matter.len());
        document.spec.governance = Some(Box::new(Governance { fields: governed, locator }));
    }
    found.extend(page.front_matter.into_diagnostics());
    if !is_map {
        return None;
    }
    document.spec.is_verbatim =
        ["content", "content_uri", "decision"].iter().all(|key| document.governed(key).is_none());
    governance::settle(files, policy, &mut document, found);
    if let Some(source) = source {
        document.label = std::mem::take(&mut document.label).stricter(&source);
    }
    if document.delivery != Delivery::Never && !document.label.is_untrusted() {
        found.extend(conflict(&document.body));
        document.spec.marked = marked_sections(&document.body, found);
    }
    Some(document)
}

/// Sets what the front matter gives. Returns its other OpenContext fields, and the label of the
/// file that its `source` names.
fn read_front_matter(
    files: &Files<'_>,
    mut fields: Fields<'_>,
    document: &mut Item<Document>,
    found: &mut Diagnostics,
) -> (Data, Option<Label>) {
    // A file that other OpenContext tools read too has our keys in an extension.
    let extension = fields
        .take("extensions")
        .filter(|value| value.is_map())
        .and_then(|value| value.fields()?.take(OUR_EXTENSION)?.fields());
    let mut maps: Vec<_> = extension.into_iter().chain([fields]).collect();
    for fields in &mut maps {
        identify(&mut document.spec, fields);
        let Targeting { targets, blocks } = super::targeting(fields);
        document.targeting.targets = targets.or(document.targeting.targets.take());
        document.targeting.blocks.extend(blocks);
    }
    // A document that is never delivered cannot be delivered wrongly, so nothing else is checked.
    if document.delivery == Delivery::Never {
        return (Data::new(), None);
    }

    let (mut governed, mut source_label) = (Data::new(), None);
    for fields in &mut maps {
        let spec = &mut document.spec;
        describe(spec, fields);
        // Beside a text of the document's own, a web address says where that text came from.
        let is_credit = |value: &Value<'_>| {
            !spec.body.text.is_empty() && value.as_text().is_some_and(|text| text.contains("://"))
        };
        if let Some(value) = fields.get("source").filter(|value| !is_credit(value)) {
            spec.anchor = value.as_text().map(|text| text.trim().to_owned());
            source_label = anchor::read(files, value, spec, found);
        }
        let label = Label::read(fields, Dialect::Ours);
        document.label = label.stricter(&document.label);
        governed.extend(governance::fields(fields, &document.kind));
        refuse_near_misses(fields);
    }
    (governed, source_label)
}

/// Unknown keys are ignored. But with one of these misspelled, a document would reach more readers
/// than its author meant, stay in force too long, or lose its text.
fn refuse_near_misses(fields: &mut Fields<'_>) {
    let is_rule = |value: Value<'_>| value.to_json()[0].get("path").is_some();
    fields.refuse_near_miss("delivery", |value| value.is_like(Delivery::ALL.map(Delivery::name)));
    fields.refuse_near_miss("status", everyday::is_like_status);
    fields.refuse_near_miss("targets", super::names_target);
    fields.refuse_near_miss("redact", is_rule);
    fields.refuse_near_miss("approval", |value| value.to_json().get("required").is_some());
    for key in
        ["supersedes", "superseded_by", "expires", "valid_from", "paths", "source", "content_uri"]
    {
        fields.refuse_near_miss(key, |_| false);
    }
}

/// The body of `page`, which was split from `file`.
pub(super) fn prose(file: &TextFile, page: &Page<'_>, origin: Origin) -> Prose {
    let first_line = line_breaks(&file.text[..page.body_start]) + 1;
    Prose { text: page.body.to_owned(), origin, first_line }
}

/// The first merge conflict in `body`. One in a block of code may be an example.
pub(super) fn conflict(body: &Prose) -> Option<Diagnostic> {
    let mut starts = merge::starts(&body.text).peekable();
    let outline = starts.peek().map(|_| Outline::of(&body.text))?;
    starts.find(|&at| outline.code_at(at).is_none()).map(|at| merge::unresolved(body.locate(at)))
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

/// Sets what `fields` gives, and leaves the rest.
fn describe(document: &mut Document, fields: &mut Fields<'_>) {
    let mut line =
        |key| fields.get(key).and_then(Value::text).map(str::trim).filter(|text| !text.is_empty());
    document.title = line("title").map(str::to_owned).or(document.title.take());
    document.summary = line("summary").map(str::to_owned).or(document.summary.take());
    if let Some(kind) = line("type") {
        document.kind = kind.to_lowercase();
    }
    document.tags.extend(fields.get("tags").and_then(Value::words).into_iter().flatten());
    // Cursor writes `globs`, and Copilot `applyTo`.
    for key in ["paths", "globs", "applyTo"] {
        document.paths.extend(fields.get(key).and_then(globs).into_iter().flatten());
    }
    routing(&mut document.routing, fields);
    let priority = fields.get("priority").and_then(everyday::priority);
    document.routing.priority = priority.or(document.routing.priority);
    let applies_always = fields.get("alwaysApply").and_then(Value::as_text) == Some("true");
    if applies_always && !document.paths.is_empty() && !document.declares_delivery {
        (document.delivery, document.declares_delivery) = (Delivery::Always, true);
    }
    if !document.paths.is_empty() && !document.declares_delivery {
        document.delivery = Delivery::OnDemand;
    }
}

/// Adds the lists that a document and an entry of `routes.yaml` have in common.
pub(super) fn routing(routing: &mut Routing, fields: &mut Fields<'_>) {
    let mut list = |key, read: fn(Value<'_>) -> Option<String>| {
        let one_or_more = |value: Value<'_>| match value.as_text() {
            Some(_) => Some(vec![read(value)?]),
            None => value.each(read),
        };
        fields.get(key).and_then(one_or_more).unwrap_or_default()
    };
    let word = |value: Value<'_>| Some(value.filled_text()?.trim().to_owned());
    routing.zones.extend(list("zones", word));
    routing.commands.extend(list("commands", word));
    routing.depends_on.extend(list("depends_on", |value| {
        match value.as_text().map(everyday::link_of).map(Ref::try_from) {
            Some(Ok(link)) => Some(link.to_string()),
            _ => id(value),
        }
    }));
}

pub(super) fn id(value: Value<'_>) -> Option<String> {
    let text = value.filled_text()?.trim();
    if let Some(id) = everyday::id_of(text) {
        return Some(id);
    }
    let hint = format!(
        "use letters, digits, `-` and `_`, with dots between the parts, as in `{}`",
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
    let is_blank = |c: char| c.is_whitespace() && c != '\n';
    // Each marker's start, and what follows its words.
    let read = |at: usize| {
        let rest = text[at + SECTION_MARKER[0].len()..]
            .trim_start_matches(is_blank)
            .strip_prefix(SECTION_MARKER[1])?;
        text[..at].trim_end_matches(is_blank).ends_with("<!--").then_some((at, rest))
    };
    let mut markers =
        memchr::memmem::find_iter(text.as_bytes(), SECTION_MARKER[0]).filter_map(read).peekable();
    if markers.peek().is_none() {
        return Vec::new();
    }
    let outline = Outline::of(text);
    let sections = outline.sections(text);

    let mut marked: Vec<Marked> = Vec::new();
    for (at, rest) in markers.filter(|&(at, _)| outline.code_at(at).is_none()) {
        let above = sections.partition_point(|section| section.body_start < at).checked_sub(1);
        let section =
            above.map(|above| &sections[above]).filter(|section| section.range.contains(&at));
        let when = rest.split_once("-->");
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
