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
    build::compose::Composition,
    engines::{
        Target,
        output::{BuildInfo, Emitted, Output},
    },
    layers::{
        manifest::{Manifest, Store},
        source::ResolvedSource,
    },
    model::{Document, Item},
};
use draft::ContextDraft;
use inline::InlineDocument;

/// Each context file that is written, with the targets that it is written for.
type Owners = BTreeMap<&'static str, Vec<Target>>;

/// The context files with their warnings, and the files of the store that they point to.
pub(super) fn emit(
    composition: &Composition,
    manifest: &Manifest,
    build: &BuildInfo<'_>,
    sources: &[ResolvedSource],
) -> Result<(Emitted, Vec<Stored>), Diagnostic> {
    let (documents, targets) = (&composition.items.documents, build.targets);
    let owners = owners(targets);
    let mut draft = ContextDraft::new(composition, manifest, &owners, sources);
    let mut emitted = Emitted::default();
    if let Some(budget) = &manifest.budget {
        emitted.diagnostics = budget::fit(&mut draft, budget.value)
            .map_err(|error| error.at(manifest.locate(budget)))?;
    }
    let store;
    (emitted.files, store) = draft.finish();

    warn_of_prose(documents, &draft.parts, &owners, build, &mut emitted);
    match manifest.store {
        Store::Repo => emitted.files.extend(store.iter().map(Stored::file)),
        Store::Home if store.is_empty() => {}
        Store::Home => {
            emitted
                .diagnostics
                .extend(targets.iter().filter_map(|&one| warnings::if_confined(one)));
        }
    }
    Ok((emitted, store))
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
        let is_for = |readers: &[Target]| {
            readers.iter().any(|target| document.targeting.includes(target.name))
        };
        let files: Vec<_> =
            owners.iter().filter(|(_, readers)| is_for(readers)).map(|(file, _)| *file).collect();
        for &target in build.targets {
            let mut out = Output::new(target, build, document, emitted);
            if let Some(part) = part {
                warnings::warn_of_document(document, part.import.as_deref(), &files, &mut out);
            }
            out.finish();
        }
    }
    if let Some(last) = documents.last() {
        let has_imports = parts.iter().any(|part| part.import.is_some());
        for &target in build.targets {
            warnings::check_files(has_imports, &mut Output::new(target, build, last, emitted));
        }
    }
}

fn owners(targets: &[Target]) -> Owners {
    let is_needed = |file: &&str| {
        targets
            .iter()
            .any(|target| target.context.file == *file && target.context.substitute.is_none())
    };
    let mut owners = Owners::new();
    for &target in targets {
        let own = target.context.file;
        let substitute =
            target.context.substitute.filter(|file| is_needed(file) && !is_needed(&own));
        owners.entry(substitute.unwrap_or(own)).or_default().push(target);
    }
    owners
}
