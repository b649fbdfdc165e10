//! The context file: a header, a table of contents if it is long, the text of each always-delivered
//! document in order, and the index of the store.

mod budget;
mod draft;
mod inline;
mod warnings;

use std::{collections::BTreeMap, sync::Arc};

use super::Stored;
use crate::{
    base::diagnostic::Diagnostic,
    engines::{
        Links, Target,
        output::{BuildInfo, Emitted, Output},
    },
    layers::{
        manifest::{Manifest, Store},
        source::ResolvedSource,
    },
    model::{Document, Item, Server},
};
use draft::ContextDraft;
pub(super) use draft::NOTICE;
use inline::InlineDocument;

/// Each context file that is written, with the targets that it is written for.
type Owners = BTreeMap<&'static str, Vec<Target>>;

/// The context files with their warnings, and the files of the store that they point to.
pub(super) fn emit(
    documents: &[Arc<Item<Document>>],
    servers: &[Arc<Item<Server>>],
    manifest: &Manifest,
    build: &BuildInfo<'_>,
    sources: &[ResolvedSource],
) -> Result<(Emitted, Vec<Stored>), Diagnostic> {
    let targets = build.targets;
    let (owners, linked) = owners(targets, build.links);
    let mut draft = ContextDraft::new(documents, servers, manifest, &owners, sources);
    let mut emitted = Emitted::default();
    if let Some(budget) = &manifest.budget {
        emitted.diagnostics = budget::fit(&mut draft, budget.value)
            .map_err(|error| error.at(manifest.locate(budget)))?;
    }
    let store;
    (emitted.files, store) = draft.finish();

    for (target, source) in linked {
        emitted.diagnostics.extend(warnings::of_linked_context(target, &source, documents));
    }
    warn_of_prose(documents, &draft.parts, &owners, build, &mut emitted);
    match manifest.store {
        Store::Repo => emitted.files.extend(store.iter().map(Stored::file)),
        Store::Home => admit_to_home(&store, build, &mut emitted),
    }
    Ok((emitted, store))
}

/// Lets each engine read the files of `store` in the home directory, or warns that it cannot.
fn admit_to_home(store: &[Stored], build: &BuildInfo<'_>, emitted: &mut Emitted) {
    let Some(document) = store.iter().find_map(Stored::document) else { return };
    for &target in build.targets {
        if !target.engine().admit(Stored::HOME, &mut Output::new(target, build, document, emitted))
        {
            emitted.diagnostics.push(warnings::of_confinement(target));
        }
    }
}

/// Adds the warnings of each document in turn, then those of the context files in `emitted`.
fn warn_of_prose(
    documents: &[Arc<Item<Document>>],
    parts: &[InlineDocument<'_>],
    owners: &Owners,
    build: &BuildInfo<'_>,
    emitted: &mut Emitted,
) {
    let mut remaining = parts.iter().peekable();
    // A scoped document is skipped, since its rule file uses its engine blocks.
    for document in documents.iter().filter(|document| !document.is_scoped()) {
        let part = remaining.next_if(|part| part.document.id == document.id);
        emitted.diagnostics.extend(part.iter().flat_map(|part| part.warnings.iter().cloned()));
        let holders = owners.iter().filter(|(file, readers)| holds(file, readers, document));
        let files: Vec<_> = holders.map(|(file, _)| *file).collect();
        for &target in build.targets {
            let mut out = Output::new(target, build, document, emitted);
            if let Some(part) = part {
                warnings::warn_of_document(document, part.import.as_deref(), &files, &mut out);
            }
            if document.targeting.homes.is_empty() {
                out.finish();
            }
        }
    }
    if let Some(last) = documents.last() {
        let has_imports = parts.iter().any(|part| part.import.is_some());
        for &target in build.targets {
            warnings::check_files(has_imports, &mut Output::new(target, build, last, emitted));
        }
    }
}

/// Whether the context file `file`, which is written for `readers`, has `document` or its index line.
fn holds(file: &str, readers: &[Target], document: &Item<Document>) -> bool {
    let targeting = &document.targeting;
    let needs_it = |it: &Target| targeting.includes(it.name) && !it.has_at_home(targeting);
    readers.iter().any(needs_it) || targeting.homes.iter().any(|home| home == file)
}

/// The context files to write. Also each target that gets none, as a link leads it to this source.
fn owners(targets: &[Target], links: &Links) -> (Owners, Vec<(Target, String)>) {
    let is_needed = |file: &&str| {
        targets
            .iter()
            .any(|target| target.context.file == *file && target.context.substitute.is_none())
    };
    let (mut owners, mut linked) = (Owners::new(), Vec::new());
    for &target in targets {
        let own = target.context.file;
        let substitute =
            target.context.substitute.filter(|file| is_needed(file) && !is_needed(&own));
        let usual = substitute.unwrap_or(own);
        let file = links
            .context_of(target)
            .or_else(|| links.real(usual))
            .unwrap_or_else(|| usual.to_owned());
        match Target::all().map(Target::context_file).find(|known| *known == file) {
            Some(file) => owners.entry(file).or_default().push(target),
            None => linked.push((target, file)),
        }
    }
    (owners, linked)
}
