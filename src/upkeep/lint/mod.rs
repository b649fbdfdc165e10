//! Finds context that is no longer true, or that never reaches an agent.
//!
//! A noisy linter gets switched off, so each rule stays silent wherever it could be wrong.

mod commands;
mod fields;
mod fix;
mod gather;
mod globs;
mod hidden;
mod intent;
mod layers;
pub(crate) mod page;
mod programs;
pub(crate) mod prose;
pub(crate) mod references;
mod silence;
mod stale;

use std::collections::{HashMap, HashSet};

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
    layers::{place::Place, source::git::history::Depth},
    model::opencontext::{Check, MANIFESTS},
};
pub(crate) use fix::Fix;
use page::{LintPage, PageKind};
pub(crate) use silence::finalize;

#[derive(Debug, Default)]
pub(crate) struct Options {
    /// Treat the folder as an org's source, whatever its layout.
    pub is_org: bool,
    /// The line limit for a context file, overriding the default.
    pub max_lines: Option<usize>,
    pub allowed: Vec<String>,
    /// Whether to write the new names that git is certain of.
    pub fixes: bool,
}

#[derive(Debug)]
pub(crate) struct Linted {
    pub files: usize,
    /// Sorted by file and line.
    pub findings: Vec<Diagnostic>,
    /// The names that were replaced. They have no finding.
    pub fixed: Vec<Fix>,
    pub history: Depth,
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
    let lock = place.lock(if options.fixes { Access::Write } else { Access::Read }, settings)?;
    let repository = place.scan()?;
    let mut gathered = gather::HandWritten::new(place, &repository);
    let is_org = options.is_org
        || (!place.has_manifest() && gather::is_org(&repository, !gathered.pages.is_empty()));
    if !is_org {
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
    // A file that is also the source of a layer is linted as that.
    let sources: HashSet<_> =
        pages.iter().filter(|it| it.is_source).map(|it| it.path.clone()).collect();
    pages.retain(|page| {
        page.is_source || page.kind != PageKind::Skill || !sources.contains(&page.path)
    });
    pages.retain(|page| seen.insert((page.file.name.clone(), page.file.text.len())));
    let (mut certain, history) = examine(&pages, &repository, options, &mut findings);
    findings.retain(|found| {
        let is_named = |code: &String| code == found.code() || code == found.kind().name();
        let is_accepted =
            found.severity() < Severity::Error && accepted.iter().any(|it| it.covers(found));
        !is_accepted && !options.allowed.iter().any(is_named)
    });
    let files: Vec<_> = pages.iter().map(|page| &page.file).collect();
    let mut findings = finalize(findings, &files);
    let key = |it: &Diagnostic| (it.file().map(str::to_owned), it.line(), it.column());
    let shown: HashSet<_> = findings.iter().filter(|it| is_about_a_name(it)).map(key).collect();
    certain.retain(|fix| options.fixes && shown.contains(&key(&fix.finding)));
    let fixed = if certain.is_empty() { certain } else { fix::apply(certain, &repository, &lock)? };
    let ended: HashSet<_> = fixed.iter().map(|fix| key(&fix.finding)).collect();
    findings.retain(|found| !is_about_a_name(found) || !ended.contains(&key(found)));
    Ok(Linted { files: pages.len(), findings, fixed, history })
}

/// Adds the findings of every rule that looks at `pages` and the repository.
fn examine(
    pages: &[LintPage],
    repository: &Repository,
    options: &Options,
    findings: &mut Vec<Diagnostic>,
) -> (Vec<Fix>, Depth) {
    let defined = commands::DefinedCommands::new(repository);
    findings.par_extend(
        pages.par_iter().flat_map_iter(|page| of_page(page, repository, &defined, options)),
    );
    findings.extend(globs::unmatched_paths(pages, repository));
    let outcome = stale::add(pages, repository, &defined, findings);
    let by_name: HashMap<_, _> = pages.iter().map(|page| (page.file.name.as_str(), page)).collect();
    let mut changelogs = HashMap::new();
    findings.retain(|found| {
        let page = found.file().and_then(|file| by_name.get(file));
        let (Some(page), Some(line)) = (page, found.line()) else { return true };
        !is_about_a_name(found)
            || !changelogs
                .entry(&page.file.name)
                .or_insert_with(|| intent::changelog_lines(page))
                .contains(&line)
    });
    outcome
}

/// The statements of `page` that name something which does not exist.
pub(crate) fn false_statements(page: LintPage, repository: &Repository) -> Vec<Diagnostic> {
    let (pages, mut findings) = ([page], Vec::new());
    examine(&pages, repository, &Options::default(), &mut findings);
    findings.retain(is_about_a_name);
    finalize(findings, &[&pages[0].file])
}

/// Whether `found` says that something which a page names does not exist.
fn is_about_a_name(found: &Diagnostic) -> bool {
    use Code::{DeadImport, DeadLink, DeadPath, DeadScript, DeadSymbol, UnknownCommand};
    matches!(
        found.kind(),
        DeadPath | DeadLink | DeadImport | DeadScript | DeadSymbol | UnknownCommand
    )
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
    let of_settings = [programs::dead_scripts, programs::unknown_tools, programs::home_paths];
    found.extend(of_settings.iter().flat_map(|rule| rule(page, repository)));
    if page.kind != PageKind::Raw {
        found.extend(
            [
                references::dead_paths,
                references::dead_links,
                references::dead_imports,
                programs::dead_assets,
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
