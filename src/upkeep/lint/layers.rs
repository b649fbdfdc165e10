//! Reports problems that show only once layers are composed, and the findings of `context doctor`.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{Options, page::LintPage, prose};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, Severity},
        repo::Repository,
        settings::Settings,
        text::{Named, name, yaml},
    },
    build::{compose::Composition, pipeline::LoadedPlace},
    engines::Target,
    layers::place::Place,
    model::{
        Delivery, Knowledge,
        opencontext::{Check, Finding, Level},
    },
    serve::opencontext::Project,
};

/// Manifests for linting an org's source: one for the org alone and one for each of its solutions.
/// Each targets every engine.
pub(super) fn as_org(repository: &Repository) -> Vec<String> {
    let targets: Vec<_> = Target::all().map(|target| target.name).collect();
    let solutions = repository
        .folders
        .iter()
        .filter_map(|folder| name::below(folder, "solutions"))
        .filter(|name| !name.contains('/') && !name.starts_with('.'));
    let extends = [String::new()]
        .into_iter()
        .chain(solutions.map(|name| format!(", {{solution: {}}}", yaml::scalar(name))));
    let rest = format!("sources: {{\"org:here\": {{path: .}}}}\ntargets: [{}]", targets.join(", "));
    extends.map(|solution| format!("extends: [{{org: here}}{solution}]\n{rest}\n")).collect()
}

pub(super) fn of_composition(
    loaded: &LoadedPlace,
    composition: &Composition,
    pages: &[LintPage],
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
        Some((&document.origin.layer.id, *by_name.get(&*document.body.origin.to_string())?))
    });
    let mut composed: Vec<_> = composed.collect();
    composed.sort_by_key(|&(layer, _)| layer);
    found.extend(prose::repeated(&composed, |one, other| one != other));

    let always_loaded = || {
        documents
            .iter()
            .filter(|document| document.delivery == Delivery::Always && document.marked.is_empty())
    };
    let (bytes, lines) = always_loaded().fold((0, 0), |(bytes, lines), document| {
        (bytes + document.body.text.len(), lines + document.body.text.lines().count())
    });
    let is_over = (bytes > prose::MAX_BYTES && loaded.manifest.budget.is_none())
        || options.max_lines.is_some_and(|limit| lines > limit);
    let largest = always_loaded().max_by_key(|document| document.body.text.len());
    if is_over && let Some(largest) = largest {
        let size = format!("{lines} lines and {bytes} bytes");
        let message = format!("the always-loaded text has {size}, and this is its largest part");
        found.push(
            Diagnostic::new(Code::Oversized, message)
                .at(largest.body.line(0))
                .with_hint("see `agent-ctx explain`, and use `delivery: on-demand` or a `budget`"),
        );
    }
    found.extend(governance(
        &loaded.corpus.knowledge,
        loaded.layers.iter().any(|layer| layer.policy.is_some()),
        now,
    ));
    found
}

/// The findings of `context doctor` for a place. Missing owners count only if a layer has an
/// `opencontext.yaml`. Secrets and broken `depends_on` references are left to their own rules.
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
    finding.to_diagnostic().with_code(Code::Governance).named(finding.code.name()).with_severity(
        match finding.severity {
            Level::Info => Severity::Note,
            Level::Warning => Severity::Warning,
            Level::Error => Severity::Error,
        },
    )
}

/// The findings of `context doctor` in a plain OpenContext project.
pub(super) fn of_project(
    place: &Place,
    manifest: &str,
    settings: &Settings,
    now: Timestamp,
) -> Result<Vec<Diagnostic>> {
    let findings = Project::find(place.root().join(manifest), settings.clone())?
        .read()
        .map_or_else(|findings| findings, |loaded| loaded.knowledge.examine(false, Some(now)));
    let shown = |finding| of_doctor(&finding).with_file(|file| place.show(file));
    Ok(findings.into_iter().map(shown).collect())
}
