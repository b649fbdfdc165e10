//! The context file: a header, contents if it is long, every standing document in order, and the
//! index of the store.

mod budget;
mod draft;
mod standing;
mod warnings;

use std::collections::BTreeMap;

use super::{
    Stored, Target,
    output::{Emitted, Output, Setting, warning},
};
use crate::{
    ResolvedSource,
    compose::Composition,
    diagnostic::{Code, Diagnostic},
    manifest::{Manifest, Store},
    model::Delivery,
};
use draft::Draft;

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

    let mut parts = draft.parts.iter().peekable();
    for document in documents {
        let part = parts.next_if(|part| part.document.id == document.id);
        let is_for =
            |readers: &[Target]| readers.iter().any(|target| document.reach.includes(target.name));
        let files: Vec<_> =
            owners.iter().filter(|(_, readers)| is_for(readers)).map(|(file, _)| *file).collect();
        if !files.is_empty() {
            emitted.diagnostics.extend(part.iter().flat_map(|part| part.warnings.iter().cloned()));
        }
        // A rule file takes the blocks of a scoped document.
        for &target in targets.iter().filter(|_| !document.is_scoped()) {
            let mut out = Output::new(target, setting, document, &mut emitted);
            if document.delivery == Delivery::Always {
                warnings::warn_of_document(
                    document,
                    part.and_then(|part| part.import.as_deref()),
                    &files,
                    &mut out,
                );
            }
            out.finish();
        }
    }
    if let Some(last) = documents.last() {
        let has_imports = draft.parts.iter().any(|part| part.import.is_some());
        for &target in targets {
            warnings::check_files(
                has_imports,
                &mut Output::new(target, setting, last, &mut emitted),
            );
        }
    }

    match manifest.store {
        Store::Repo => emitted.files.extend(store.iter().map(Stored::file)),
        Store::Home if store.is_empty() => {}
        Store::Home => {
            let confined = targets.iter().filter(|target| !target.context.reads_outside);
            emitted.diagnostics.extend(confined.map(|&target| {
                let problem = "does not read outside the workspace until it is allowed to, so it may not reach `store: home`";
                let hint = "let it read `~/.agent-ctx/system-context` in each person's settings, or use `store: repo`";
                warning(target, Code::OutsideWorkspace, problem, hint).in_file(target.context_file())
            }));
        }
    }
    Ok((emitted, store))
}

/// Each context file that is written, with the targets that it is written for.
fn owners(targets: &[Target]) -> BTreeMap<&'static str, Vec<Target>> {
    let is_needed = |file: &&str| {
        targets
            .iter()
            .any(|target| target.context.file == *file && target.context.substitute.is_none())
    };
    let mut owners = BTreeMap::<_, Vec<_>>::new();
    for &target in targets {
        let own = target.context.file;
        owners
            .entry(
                target
                    .context
                    .substitute
                    .filter(is_needed)
                    .filter(|_| !is_needed(&own))
                    .unwrap_or(own),
            )
            .or_default()
            .push(target);
    }
    owners
}
