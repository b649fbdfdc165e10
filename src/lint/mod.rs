//! Finds context that is no longer true, or that never reaches an agent.
//!
//! A noisy linter gets switched off, so each rule stays silent wherever it could be wrong.

mod commands;
mod fields;
mod gather;
mod hidden;
pub(crate) mod page;
pub(crate) mod prose;
pub(crate) mod references;

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use rayon::prelude::*;

use crate::{
    Compiler, Composition, Knowledge, Place, Project, Settings,
    compiler::Survey,
    diagnostic::{Code, Diagnostic, Result, Severity},
    emit::Target,
    facts::Repository,
    model::{Delivery, LayerKind},
    opencontext::{Check, Finding, Level, MANIFESTS},
    text::{TextFile, name, secret, yaml},
};
use page::{Page, Sort};

/// In a comment of any kind, these words and some codes silence the line and the one below it.
const ALLOW: &str = "agent-ctx:allow";
/// After them, this makes it the whole file.
const WHOLE_FILE: &str = "-file";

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
    Code::ALL
        .iter()
        .map(|code| code.name())
        .chain(Check::ALL.iter().map(|check| check.name()))
        .collect()
}

pub(crate) fn lint(
    place: &Place,
    settings: &Settings,
    options: &Options,
    now: Timestamp,
) -> Result<Linted> {
    let repository = Repository::read(place.root())?;
    let mut pages = gather::hand_written(place, &repository);
    let mut contexts: Vec<_> = pages
        .iter()
        .filter(|page| page.sort == Sort::Context)
        .map(|page| (page.path.as_str(), page))
        .collect();
    contexts.sort_by_key(|(path, _)| path.len());
    // An engine adds the file of a folder to those of the folders above.
    let mut findings = prose::repeated(&contexts, |outer, inner| {
        outer != inner
            && name::leaf(outer) == name::leaf(inner)
            && name::below(inner, name::parent(outer)).is_some()
    });

    let is_org =
        options.is_org || (!place.has_manifest() && gather::is_org(&repository, !pages.is_empty()));
    let manifests = place.has_manifest().then_some(None).into_iter().chain(if is_org {
        as_org(&repository)
    } else {
        Vec::new()
    });
    let (mut compiler, mut allowed) = (Compiler::new(settings.clone()), options.allowed.clone());
    for manifest in manifests {
        match compiler.inspect(place, manifest.as_deref()) {
            Ok((survey, composition)) => {
                allowed.extend(
                    survey.manifest.allowed_warnings.iter().map(|code| code.name().to_owned()),
                );
                let own = gather::of_layers(place, &survey);
                findings.extend(of_composition(&survey, &composition, &own, options, now));
                pages.extend(own);
            }
            Err(error)
                if error.diagnostics().iter().any(|found| {
                    matches!(found.kind(), Code::Git | Code::Cache | Code::NoSource)
                }) =>
            {
                return Err(error);
            }
            Err(error) => findings.extend(error.diagnostics().iter().cloned()),
        }
    }
    if !is_org
        && let Some(manifest) = MANIFESTS.iter().find(|file| repository.files.contains(**file))
        && !pages.iter().any(|page| page.is_source && !page.is_about_here && page.sort != Sort::Raw)
    {
        let show = |finding: Finding| Finding {
            file: finding.file.as_deref().map(|file| place.show(file)),
            ..finding
        };
        let all = Project::find(place.root().join(manifest), settings.clone())?
            .read()
            .map_or_else(|findings| findings, |loaded| loaded.knowledge.examine(false, Some(now)));
        findings.extend(all.into_iter().map(show).map(|finding| of_doctor(&finding)));
    }

    let mut seen = HashSet::new();
    pages.retain(|page| seen.insert((page.file.name.clone(), page.file.text.len())));
    let defined = commands::Defined::new(&repository);
    findings.par_extend(
        pages.par_iter().flat_map_iter(|page| of_page(page, &repository, &defined, options)),
    );
    findings.retain(|found| {
        !allowed.iter().any(|code| code == found.code() || code == found.kind().name())
    });
    let files: Vec<_> = pages.iter().map(|page| &page.file).collect();
    Ok(Linted { files: pages.len(), findings: settled(findings, &files) })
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
                references::unmatched_paths,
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

/// A manifest for the org alone and one for each of its solutions, for every engine.
fn as_org(repository: &Repository) -> Vec<Option<String>> {
    let targets: Vec<_> = Target::all().map(|target| target.name).collect();
    let solutions = repository
        .folders
        .iter()
        .filter_map(|folder| name::below(folder, "solutions"))
        .filter(|name| !name.contains('/') && !name.starts_with('.'));
    let extends = [String::new()]
        .into_iter()
        .chain(solutions.map(|name| format!(", {{solution: {}}}", yaml::scalar(name))));
    extends.map(|solution| Some(format!("extends: [{{org: here}}{solution}]\nsources: {{\"org:here\": {{path: .}}}}\ntargets: [{}]\n", targets.join(", ")))).collect()
}

/// What only shows when the layers are put together.
fn of_composition(
    survey: &Survey,
    composition: &Composition,
    pages: &[Page],
    options: &Options,
    now: Timestamp,
) -> Vec<Diagnostic> {
    let mut found: Vec<_> = composition
        .diagnostics
        .iter()
        .filter(|found| found.severity() > Severity::Note)
        .cloned()
        .collect();
    let by_name: HashMap<_, _> = pages.iter().map(|page| (page.file.name.as_str(), page)).collect();
    let documents = &composition.items.documents;
    let composed = documents.iter().filter_map(|document| {
        Some((document.origin.layer.kind, *by_name.get(&*document.body.origin.to_string())?))
    });
    let mut composed: Vec<_> = composed.collect();
    composed.sort_by_key(|&(kind, _)| kind);
    found.extend(prose::repeated(&composed, LayerKind::ne));

    let standing = || {
        documents
            .iter()
            .filter(|document| document.delivery == Delivery::Always && document.marked.is_empty())
    };
    let (bytes, lines) = standing().fold((0, 0), |(bytes, lines), document| {
        (bytes + document.body.text.len(), lines + document.body.text.lines().count())
    });
    let is_over = (bytes > prose::MAX_BYTES && survey.manifest.budget.is_none())
        || options.max_lines.is_some_and(|limit| lines > limit);
    found.extend(standing().max_by_key(|document| document.body.text.len()).filter(|_| is_over).map(|largest| {
        let finding = Diagnostic::new(Code::Oversized, format!("the standing prose has {lines} lines and {bytes} bytes, and this is its largest part")).at(largest.body.line(0));
        finding.with_hint("see `agent-ctx explain`, and use `delivery: on-demand` or a `budget`")
    }));
    found.extend(governance(
        &survey.corpus.knowledge,
        survey.layers.iter().any(|layer| layer.policy.is_some()),
        now,
    ));
    found
}

/// Without an `opencontext.yaml`, nobody has asked for owners. Secrets and routes have rules of their own.
fn governance(
    knowledge: &Knowledge,
    has_policy: bool,
    now: Timestamp,
) -> impl Iterator<Item = Diagnostic> {
    let is_ours = move |finding: &Finding| match finding.code {
        Check::SecretDetected => false,
        Check::BrokenReference => finding.field.as_deref() != Some("depends_on"),
        Check::MissingOwner => has_policy,
        _ => true,
    };
    knowledge
        .examine(false, Some(now))
        .into_iter()
        .filter(is_ours)
        .map(|finding| of_doctor(&finding))
}

fn of_doctor(finding: &Finding) -> Diagnostic {
    finding.diagnostic_of(Code::Governance).named(finding.code.name()).with_severity(match finding
        .severity
    {
        Level::Info => Severity::Note,
        Level::Warning => Severity::Warning,
        Level::Error => Severity::Error,
    })
}

/// The codes that a line allows, and whether that is for the whole file.
fn allowance(line: &str) -> Option<(bool, impl Iterator<Item = &str>)> {
    let (_, rest) = line.split_once(ALLOW)?;
    let (is_whole, codes) =
        rest.strip_prefix(WHOLE_FILE).map_or((false, rest), |codes| (true, codes));
    Some((
        is_whole,
        codes
            .split(|c: char| !c.is_ascii_lowercase() && c != '-')
            .map(|code| code.trim_matches('-')),
    ))
}

/// `findings` in order and each once, less those that `files` silence. None quotes a credential.
pub(crate) fn settled(mut findings: Vec<Diagnostic>, files: &[&TextFile]) -> Vec<Diagnostic> {
    findings.sort_by(|a, b| {
        (a.file(), a.line(), a.code(), a.message()).cmp(&(
            b.file(),
            b.line(),
            b.code(),
            b.message(),
        ))
    });
    findings.dedup();
    let texts: HashMap<_, _> =
        files.iter().map(|file| (file.name.as_str(), file.text.as_str())).collect();
    let of_file = |findings: &[Diagnostic]| {
        let lines: Vec<_> = findings[0]
            .file()
            .and_then(|file| texts.get(file))
            .into_iter()
            .flat_map(|text| text.lines())
            .collect();
        let everywhere: HashSet<_> = lines
            .iter()
            .filter_map(|line| allowance(line))
            .filter(|(is_whole, _)| *is_whole)
            .flat_map(|(_, codes)| codes)
            .collect();
        let settle = |found: &Diagnostic| {
            let line = |above: usize| lines.get(found.line()?.checked_sub(1 + above)?).copied();
            let mut near = [line(0), line(1)]
                .into_iter()
                .flatten()
                .filter_map(allowance)
                .flat_map(|(_, codes)| codes);
            let is_shown =
                !everywhere.contains(found.code()) && !near.any(|code| code == found.code());
            is_shown.then(|| {
                if line(0).is_some_and(|line| secret::find(line).next().is_some()) {
                    found.clone().without_excerpt()
                } else {
                    found.clone()
                }
            })
        };
        findings.iter().filter_map(settle).collect::<Vec<_>>()
    };
    findings.chunk_by(|a, b| a.file() == b.file()).flat_map(of_file).collect()
}
