//! Context documents: the Markdown files at the root of a layer, and those in its `library/`.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{
    anchor,
    collection::{self, Address, Member},
    document_keys::read_front_matter,
    files::{Entry, Files, Listing},
    governance,
    markers::marked_sections,
    project,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Location},
        text::{
            TextFile,
            front_matter::{self, Block, Page},
            line_breaks,
            markdown::Outline,
            merge, name,
        },
    },
    engines,
    model::{
        Delivery, Document, Item, Origin, Policy, Prose, SCHEMA, derived_id, is_id,
        opencontext::{Data, Finding, Inherited, Label, Locator, MANIFESTS, refusal},
    },
};

pub(super) fn is_document(file: &str) -> bool {
    name::stem(file, &["md"]).is_some()
        && !file.starts_with('.')
        && !engines::is_generated_name(file)
}

/// The layer's documents, in order: `_schema.md`, the rest of the root, the library, and those that
/// only `opencontext.yaml` names. The root and the library are sorted by the bytes of their names.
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
    found.extend(findings.iter().map(Finding::to_diagnostic));
    let known: HashSet<_> = entries.iter().map(|&entry| &entry.path).collect();
    let (mut inheritance, mut remote) = (HashMap::new(), Vec::new());
    for Member { address, inherited } in &members {
        match address {
            Address::Uri(uri) => {
                remote
                    .extend(policy.map(|policy| at_uri(files, top, policy, uri, inherited, found)));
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
        found.extend(governance::without_restricted_excerpts(files, policy, entry, own));
        document
    };
    let mut documents = super::load_items(entries.into_iter(), found, load);
    documents.extend(remote.into_iter().flatten().map(Arc::new));
    documents.sort_by_key(|document| !document.name.eq_ignore_ascii_case(SCHEMA));
    refuse_duplicate_ids(files, &documents, found);
    documents
}

fn refuse_duplicate_ids(
    files: &Files<'_>,
    documents: &[Arc<Item<Document>>],
    found: &mut Diagnostics,
) {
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

/// The document for a `context` entry that is a URI. It has no text until an adapter fetches it.
fn at_uri(
    files: &Files<'_>,
    top: &Listing,
    policy: &Policy,
    uri: &str,
    inherited: &Inherited<'_>,
    found: &mut Diagnostics,
) -> Option<Item<Document>> {
    let origin = files.origin(top.named(&MANIFESTS, &mut Diagnostics::default())?);
    let mut fields = Data::from_iter([("content_uri".to_owned(), uri.into())]);
    let mut label = Label::default();
    governance::inherit(&mut fields, &mut label, inherited);
    let spec = Document {
        kind: inherited.kind.clone(),
        delivery: Delivery::OnDemand,
        ..Document::new(
            inherited.id.clone(),
            Prose { text: String::new(), origin: origin.clone(), first_line: 1 },
        )
    };
    let name = format!("{}#{}", origin.path, inherited.id);
    let mut document = Item { label, ..Item::new(name, origin, spec) };
    let mut findings = Vec::new();
    document.spec.governance =
        document.read_object(fields, policy.locator(), &mut findings).map(Box::new);
    found.extend(refusal(&findings).diagnostics().iter().cloned());
    Some(document)
}

fn locate_id(files: &Files<'_>, document: &Item<Document>) -> Location {
    let at_id = || {
        let file = files.text(&files.find(&document.name).ok()??).ok()?;
        let page = front_matter::split(&file).ok()?;
        Some(page.front_matter.fields()?.get("id")?.location())
    };
    at_id().unwrap_or_else(|| Location::file(&document.origin))
}

/// Loads one document. `inherited` holds the defaults from the layer's `opencontext.yaml`, if that
/// names the file.
fn load(
    files: &Files<'_>,
    policy: Option<&Policy>,
    entry: &Entry,
    inherited: Option<&Inherited<'_>>,
    found: &mut Diagnostics,
) -> Option<Item<Document>> {
    let file = found.keep(files.text(entry))?;
    load_text(files, policy, entry, inherited, file, found)
}

/// Like [`load`], with `file` as the text of `entry`.
pub(super) fn load_text(
    files: &Files<'_>,
    policy: Option<&Policy>,
    entry: &Entry,
    inherited: Option<&Inherited<'_>>,
    mut file: TextFile,
    found: &mut Diagnostics,
) -> Option<Item<Document>> {
    // Cursor writes `globs: *.ts` with no quotes, which YAML takes for an alias.
    if has_bare_glob(&file.text) && front_matter::split(&file).is_err() {
        file = front_matter::with_quotes(&file, |value| value.starts_with('*'));
    }
    found.keep(Label::refuse_misplaced(&file))?;
    let page = found.keep(if project::is_data(&entry.name) {
        Page::of_data(&file)
    } else {
        front_matter::split(&file)
    })?;
    let origin = files.origin(entry);
    let path_in_folder = entry.path.split_once('/').map(|(_, inside)| inside);
    let own = Inherited {
        id: derived_id(path_in_folder.unwrap_or(&entry.path)),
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
    if path_in_folder.is_some() || !is_document(&entry.name) {
        spec.delivery = Delivery::OnDemand;
    }

    let mut document = Item::new(entry.path.clone(), origin, spec);
    let fields = page.front_matter.fields();
    let is_map = fields.is_some();
    let (mut governed, source) = fields
        .map(|fields| read_front_matter(files, fields, &mut document, found))
        .unwrap_or_default();
    governance::inherit(&mut governed, &mut document.label, &inherited);
    let locator = Locator::new(&file, page.front_matter.len());
    found.extend(page.front_matter.into_diagnostics());
    if !is_map {
        return None;
    }
    if let Some(source) = source {
        document.label = std::mem::take(&mut document.label).stricter(&source);
    }
    if !governed.is_empty() && document.delivery != Delivery::Never {
        governance::apply(files, policy, &mut document, governed, &locator, found);
    }
    if document.delivery != Delivery::Never && !document.label.is_untrusted() {
        found.extend(conflict(&document.body));
        document.spec.marked = marked_sections(&document.body, found);
    }
    Some(document)
}

fn has_bare_glob(text: &str) -> bool {
    matches!(front_matter::find(text), Block::Closed(inside, _) if text[inside.clone()].contains(" *"))
}

/// The body of `page`, which was split from `file`.
pub(super) fn prose(file: &TextFile, page: &Page<'_>, origin: Origin) -> Prose {
    let first_line = line_breaks(&file.text[..page.body_start]) + 1;
    Prose { text: page.body.to_owned(), origin, first_line }
}

/// The error for the first merge conflict in `body`. Markers in a code block may be an example, so
/// they are ignored.
pub(super) fn conflict(body: &Prose) -> Option<Diagnostic> {
    let mut starts = merge::starts(&body.text).peekable();
    let outline = starts.peek().map(|_| Outline::of(&body.text))?;
    starts.find(|&at| outline.code_at(at).is_none()).map(|at| merge::unresolved(body.locate(at)))
}
