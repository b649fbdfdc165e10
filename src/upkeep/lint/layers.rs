//! What only shows when layers are put together, and what `context doctor` finds in them.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{Options, page::Page, prose};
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

/// A manifest for the org alone and one for each of its solutions, for every engine.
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
        Some((&document.origin.layer.id, *by_name.get(&*document.body.origin.to_string())?))
    });
    let mut composed: Vec<_> = composed.collect();
    composed.sort_by_key(|&(kind, _)| kind);
    found.extend(prose::repeated(&composed, |one, other| one != other));

    let standing = || {
        documents
            .iter()
            .filter(|document| document.delivery == Delivery::Always && document.marked.is_empty())
    };
    let (bytes, lines) = standing().fold((0, 0), |(bytes, lines), document| {
        (bytes + document.body.text.len(), lines + document.body.text.lines().count())
    });
    let is_over = (bytes > prose::MAX_BYTES && loaded.manifest.budget.is_none())
        || options.max_lines.is_some_and(|limit| lines > limit);
    let largest = standing().max_by_key(|document| document.body.text.len());
    found.extend(largest.filter(|_| is_over).map(|largest| {
        let size = format!("{lines} lines and {bytes} bytes");
        let message = format!("the standing prose has {size}, and this is its largest part");
        Diagnostic::new(Code::Oversized, message)
            .at(largest.body.line(0))
            .with_hint("see `agent-ctx explain`, and use `delivery: on-demand` or a `budget`")
    }));
    found.extend(governance(
        &loaded.corpus.knowledge,
        loaded.layers.iter().any(|layer| layer.policy.is_some()),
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
