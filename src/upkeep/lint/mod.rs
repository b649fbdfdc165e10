//! Finds context that is no longer true, or that never reaches an agent.
//!
//! A noisy linter gets switched off, so each rule stays silent wherever it could be wrong.

mod commands;
mod fields;
mod gather;
mod globs;
mod hidden;
mod intent;
mod layers;
pub(crate) mod page;
pub(crate) mod prose;
pub(crate) mod references;
mod silence;

use std::collections::HashSet;

use jiff::Timestamp;
use rayon::prelude::*;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, Severity},
        disk::Access,
        repo::Repository,
        settings::Settings,
        text::Named,
    },
    build::pipeline::Compiler,
    layers::place::Place,
    model::opencontext::{Check, MANIFESTS},
};
use page::{LintPage, PageKind};
pub(crate) use silence::finalize;

#[derive(Debug, Default)]
pub(crate) struct Options {
    /// Treat the folder as an org's source, whatever its layout.
    pub is_org: bool,
    /// The line limit for a context file, overriding the default.
    pub max_lines: Option<usize>,
    pub allowed: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Linted {
    pub files: usize,
    /// Sorted by file and line.
    pub findings: Vec<Diagnostic>,
}

/// Every code that a finding can have.
pub(crate) fn codes() -> Vec<&'static str> {
    Code::listed().map(Code::name).chain(Check::names()).collect()
}

pub(crate) fn lint(
    place: &Place,
    settings: &Settings,
    options: &Options,
    now: Timestamp,
) -> Result<Linted> {
    let lock = place.lock(Access::Read, settings)?;
    let repository = Repository::read(place.root())?;
    let mut gathered = gather::HandWritten::new(place, &repository);
    let is_org = options.is_org
        || (!place.has_manifest() && gather::is_org(&repository, !gathered.pages.is_empty()));
    if !is_org && !place.has_manifest() {
        gathered.add_published_skills();
    }
    let gather::HandWritten { mut pages, mut findings, .. } = gathered;
    findings.extend(prose::repeated_below(&pages));

    let overlay = if is_org { layers::as_org(&repository) } else { Vec::new() };
    let own = place.has_manifest().then_some(None);
    let (mut compiler, mut accepted) = (Compiler::new(settings.clone()), Vec::new());
    for manifest in own.into_iter().chain(overlay.iter().map(|text| Some(text.as_str()))) {
        match compiler.inspect(place, &lock, manifest) {
            Ok((loaded, composition)) => {
                accepted.extend(loaded.manifest.allowed_warnings.iter().cloned());
                let own = gather::of_layers(place, &loaded);
                findings.extend(layers::of_composition(&loaded, &composition, &own, options, now));
                pages.extend(own);
            }
            Err(error) if error.diagnostics().iter().any(is_unreachable) => return Err(error),
            Err(error) => findings.extend_from_slice(error.diagnostics()),
        }
    }
    // The `opencontext.yaml` of an org was examined with its layer.
    let has_own_org =
        is_org || pages.iter().any(|page| !page.describes_this_repo && page.kind != PageKind::Raw);
    if !has_own_org
        && let Some(manifest) = MANIFESTS.iter().find(|file| repository.files.contains(**file))
    {
        findings.extend(layers::of_project(place, manifest, settings, now)?);
    }

    let mut seen = HashSet::new();
    pages.retain(|page| seen.insert((page.file.name.clone(), page.file.text.len())));
    let defined = commands::DefinedCommands::new(&repository);
    findings.par_extend(
        pages.par_iter().flat_map_iter(|page| of_page(page, &repository, &defined, options)),
    );
    findings.retain(|found| {
        let is_named = |code: &String| code == found.code() || code == found.kind().name();
        let is_accepted =
            found.severity() < Severity::Error && accepted.iter().any(|it| it.covers(found));
        !is_accepted && !options.allowed.iter().any(is_named)
    });
    let files: Vec<_> = pages.iter().map(|page| &page.file).collect();
    Ok(Linted { files: pages.len(), findings: finalize(findings, &files) })
}

/// Whether the error is a failure to fetch a source, which is not a finding about its contents.
fn is_unreachable(error: &Diagnostic) -> bool {
    matches!(error.kind(), Code::Git | Code::Cache | Code::NoSource)
}

fn of_page(
    page: &LintPage,
    repository: &Repository,
    defined: &commands::DefinedCommands<'_>,
    options: &Options,
) -> Vec<Diagnostic> {
    let mut found = [hidden::secrets(page), hidden::hidden_characters(page)].concat();
    if page.kind != PageKind::Raw {
        found.extend(
            [
                references::dead_paths,
                references::dead_links,
                references::dead_imports,
                globs::unmatched_paths,
                prose::engine_syntax,
            ]
            .iter()
            .flat_map(|rule| rule(page, repository)),
        );
        found.extend(
            [
                commands::unknown_commands(page, defined),
                fields::near_miss_keys(page),
                fields::dropped_skills(page),
            ]
            .concat(),
        );
        found.extend(prose::oversized(page, options.max_lines));
    }
    found
}
