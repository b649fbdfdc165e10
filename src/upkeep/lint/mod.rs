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
use page::{Page, Sort};
pub(crate) use silence::settled;

#[derive(Debug, Default)]
pub(crate) struct Options {
    /// Take the folder for the source of an org, whatever it looks like.
    pub is_org: bool,
    /// For a context file, in place of the default.
    pub max_lines: Option<usize>,
    pub allowed: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Linted {
    pub files: usize,
    /// By file and line.
    pub findings: Vec<Diagnostic>,
}

/// Every name that a finding can have.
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
            Ok((survey, composition)) => {
                accepted.extend(survey.manifest.allowed_warnings.iter().copied());
                let own = gather::of_layers(place, &survey);
                findings.extend(layers::of_composition(&survey, &composition, &own, options, now));
                pages.extend(own);
            }
            Err(error) if error.diagnostics().iter().any(is_unreachable) => return Err(error),
            Err(error) => findings.extend_from_slice(error.diagnostics()),
        }
    }
    // The `opencontext.yaml` of an org was examined with its layer.
    let has_own_org =
        is_org || pages.iter().any(|page| !page.is_about_here && page.sort != Sort::Raw);
    if !has_own_org
        && let Some(manifest) = MANIFESTS.iter().find(|file| repository.files.contains(**file))
    {
        findings.extend(layers::of_project(place, manifest, settings, now)?);
    }

    let mut seen = HashSet::new();
    pages.retain(|page| seen.insert((page.file.name.clone(), page.file.text.len())));
    let defined = commands::Defined::new(&repository);
    findings.par_extend(
        pages.par_iter().flat_map_iter(|page| of_page(page, &repository, &defined, options)),
    );
    findings.retain(|found| {
        let is_named = |code: &String| code == found.code() || code == found.kind().name();
        let is_accepted = found.severity() < Severity::Error && accepted.contains(&found.kind());
        !is_accepted && !options.allowed.iter().any(is_named)
    });
    let files: Vec<_> = pages.iter().map(|page| &page.file).collect();
    Ok(Linted { files: pages.len(), findings: settled(findings, &files) })
}

/// Whether a source could not be had, which says nothing about the context in it.
fn is_unreachable(error: &Diagnostic) -> bool {
    matches!(error.kind(), Code::Git | Code::Cache | Code::NoSource)
}

fn of_page(
    page: &Page,
    repository: &Repository,
    defined: &commands::Defined<'_>,
    options: &Options,
) -> Vec<Diagnostic> {
    let mut found = [hidden::secrets(page), hidden::hidden_characters(page)].concat();
    if page.sort != Sort::Raw {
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
