//! The context file: a header, contents if it is long, every standing document in order, and the
//! index of the store.

mod budget;
mod draft;
mod standing;
mod warnings;

use std::{collections::BTreeMap, sync::Arc};

use super::Stored;
use crate::{
    base::diagnostic::Diagnostic,
    build::compose::Composition,
    engines::{
        Target,
        output::{Emitted, Output, Setting},
    },
    layers::{
        manifest::{Manifest, Store},
        source::ResolvedSource,
    },
    model::{Document, Item},
};
use draft::Draft;
use standing::Standing;

/// Each context file that is written, with the targets that it is written for.
type Owners = BTreeMap<&'static str, Vec<Target>>;

/// The context files with their warnings, and the store that they lead to.
pub(super) fn emit(
    composition: &Composition,
    manifest: &Manifest,
    setting: &Setting<'_>,
    sources: &[ResolvedSource],
) -> Result<(Emitted, Vec<Stored>), Diagnostic> {
    let (documents, targets) = (&composition.items.documents, setting.targets);
    let owners = owners(targets);
    let mut draft = Draft::new(composition, manifest, &owners, sources);
    let mut emitted = Emitted::default();
    if let Some(budget) = &manifest.budget {
        emitted.diagnostics = budget::fit(&mut draft, budget.value)
            .map_err(|error| error.at(manifest.locate(budget)))?;
    }
    let store;
    (emitted.files, store) = draft.finish();

    warn_of_prose(documents, &draft.parts, &owners, setting, &mut emitted);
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
    parts: &[Standing<'_>],
    owners: &Owners,
    setting: &Setting<'_>,
    emitted: &mut Emitted,
) {
    let mut standing = parts.iter().peekable();
    // A rule file takes the blocks of a scoped document.
    for document in documents.iter().filter(|document| !document.is_scoped()) {
        let part = standing.next_if(|part| part.document.id == document.id);
        emitted.diagnostics.extend(part.iter().flat_map(|part| part.warnings.iter().cloned()));
        let is_for = |readers: &[Target]| {
            readers.iter().any(|target| document.targeting.includes(target.name))
        };
        let files: Vec<_> =
            owners.iter().filter(|(_, readers)| is_for(readers)).map(|(file, _)| *file).collect();
        for &target in setting.targets {
            let mut out = Output::new(target, setting, document, emitted);
            if let Some(part) = part {
                warnings::warn_of_document(document, part.import.as_deref(), &files, &mut out);
            }
            out.finish();
        }
    }
    if let Some(last) = documents.last() {
        let has_imports = parts.iter().any(|part| part.import.is_some());
        for &target in setting.targets {
            warnings::check_files(has_imports, &mut Output::new(target, setting, last, emitted));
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
