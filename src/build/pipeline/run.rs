//! One build, check or refresh of one place.

use std::{collections::HashSet, sync::Arc};

use super::{Compiler, DecisionOptions, Opened, layers::Loaded, moved, stage::PendingCommit};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result, Severity, count},
        disk::Access,
    },
    build::{
        apply::{Action, Change, Plan, shared},
        emit,
    },
    layers::{
        manifest::{Dependency, Reference},
        place::Place,
        source::{Pin, ResolvedSource, stand_in},
    },
    model::{Layer, paths::LOCK},
};

/// What a build did, or what a check found.
#[derive(Debug)]
pub struct Report {
    pub(crate) changes: Vec<Change>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) sources: Vec<ResolvedSource>,
    /// The pins that the lock had before, by the key of their source.
    pub(crate) previous: Vec<(String, Pin)>,
    pub(crate) layers: Vec<Arc<Layer>>,
    /// Whether the changes were made.
    pub(crate) applied: bool,
}

impl Report {
    /// The files that differ, or differed, sorted by path. Empty if the place was fresh.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Warnings and notes, without the warnings that the manifest allows.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

pub(crate) fn has_warnings(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Warning)
}

/// What one run is asked to do.
#[derive(Debug, Default)]
pub(crate) struct Request {
    /// `None` for a check.
    pub write: Option<WriteOptions>,
    /// Resolve each ref again, instead of keeping its locked commit.
    pub refresh: bool,
    pub decisions: DecisionOptions,
    /// Move each pinned tag to the newest one.
    pub takes_latest: bool,
    /// A new `ref` for the source of each key, in the places that have it.
    pub new_refs: Vec<(String, Reference)>,
}

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct WriteOptions {
    pub force: bool,
    /// Write nothing if there is a warning.
    pub strict: bool,
    /// Add the result to the commit under way.
    pub stage: bool,
}

/// Takes the missing artifacts that git ignores out of `plan`, since no clone has them.
fn pass_over_ignored(plan: &mut Plan, layers: &[Loaded]) -> Result<Option<Diagnostic>> {
    let repo = layers.iter().find(|(mount, _)| mount.id.is_repo());
    let Some(ignored) = repo.and_then(|(mount, _)| mount.tree.ignored()) else { return Ok(None) };
    let mut absent = HashSet::new();
    for change in
        plan.changes.iter().filter(|it| it.action() == Action::Create && it.path() != LOCK)
    {
        absent.extend(ignored.contains(change.path(), false)?.then(|| change.path().to_owned()));
    }
    plan.changes.retain(|change| !absent.contains(change.path()));
    Ok(absent.iter().min().map(|first| {
        let message = format!(
            "this clone lacks {} that git ignores, such as `{first}`",
            count(absent.len(), "artifact")
        );
        Diagnostic::new(Code::Skipped, message)
            .with_hint("run `agent-ctx build` before you start an agent")
    }))
}

impl Compiler {
    pub(crate) fn run(&mut self, place: &Place, request: &Request) -> Result<Report> {
        let access = if request.write.is_some() { Access::Write } else { Access::Read };
        let mut opened = Opened::new(place, access, &self.settings)?;
        for (key, reference) in &request.new_refs {
            opened.move_ref(key, reference)?;
        }
        if request.takes_latest {
            self.move_to_latest(&mut opened, &request.new_refs)?;
        }
        self.run_opened(opened, request)
    }

    /// Moves each pinned tag to the newest one that is numbered like it, unless `--ref` has `moved` it.
    fn move_to_latest(
        &mut self,
        opened: &mut Opened<'_>,
        moved: &[(String, Reference)],
    ) -> Result<()> {
        let is_free = |dependency: &&Dependency| {
            stand_in(&self.settings, dependency).is_none()
                && moved.iter().all(|(key, _)| *key != dependency.key())
        };
        let free: Vec<_> = opened.manifest.dependencies().filter(is_free).cloned().collect();
        self.resolver.look_up(opened.place, free.iter(), true);
        for (dependency, (repo, reference)) in free.iter().filter_map(|it| Some((it, it.git()?))) {
            let (key, newer) =
                (dependency.key(), self.resolver.newer_tag(opened.place, repo, reference));
            let newer =
                newer.map_err(|error| error.about(&key).at(dependency.locate(&dependency.name)))?;
            if let Some(newer) = newer.and_then(|tag| tag.parse().ok()) {
                opened.move_ref(&key, &newer)?;
            }
        }
        Ok(())
    }

    pub(super) fn run_opened(
        &mut self,
        mut opened: Opened<'_>,
        request: &Request,
    ) -> Result<Report> {
        let place = opened.place;
        let compiled = self.compile(&opened, request).map_err(|error| {
            // The settings files do not depend on the layers, so report their errors in the same
            // run.
            error.and(shared::syntax_errors(&opened.site(), &opened.manifest.targets))
        })?;
        if !request.write.is_some_and(|options| options.force) {
            moved::check(&opened.ledger, &compiled.layers)?;
        }
        let artifacts = emit::emit(&compiled.composition, &opened.manifest, &compiled.sources)?;

        let mut found = Diagnostics::default();
        found
            .extend(compiled.composition.diagnostics.iter().chain(&artifacts.diagnostics).cloned());
        let mut plan = Plan::new(&opened.site(), &artifacts, &compiled.sources, &mut found)?;
        if let Some(edited) = opened.edited_manifest.take() {
            plan.rewrite_manifest(
                place.has_manifest().then(|| opened.manifest_bytes.clone()),
                edited,
            );
        }
        if request.write.is_none() {
            found.extend(pass_over_ignored(&mut plan, &compiled.layers)?);
        }
        let is_allowed = |found: &Diagnostic| opened.manifest.accepts(found);
        let mut diagnostics: Vec<_> =
            found.into_iter().filter(|found| !is_allowed(found)).collect();
        if let (Some(lost), None) = (&plan.lost_lock, request.write) {
            diagnostics.extend(lost.diagnostics(Severity::Warning));
        }
        let previous = compiled.sources.iter().flat_map(|ResolvedSource { key, .. }| {
            opened.ledger.pins(key).map(|pin| (key.clone(), pin.clone()))
        });
        let previous = previous.collect();

        let mut applied = false;
        if let Some(options) =
            request.write.filter(|options| !(options.strict && has_warnings(&diagnostics)))
        {
            let apply = |opened: &Opened<'_>| {
                plan.apply(&opened.site(), &opened.lock, &self.settings, options.force)
            };
            let mut sourced = opened.manifest.dependencies().filter(|it| it.source.is_some());
            let checkout = sourced.find_map(|dependency| stand_in(&self.settings, dependency));
            let commit = options
                .stage
                .then(|| {
                    PendingCommit::open(
                        place,
                        &compiled.layers,
                        &opened.ledger,
                        checkout.as_deref(),
                    )
                })
                .transpose()?;
            let unstaged =
                commit.as_ref().map(PendingCommit::unstaged_sources).transpose()?.flatten();
            applied = unstaged.is_none();
            match (unstaged, commit) {
                (Some(note), _) => diagnostics.push(note),
                (None, None) => diagnostics.extend(apply(&opened)?),
                (None, Some(commit)) => {
                    let shared = commit.shared_files(&mut opened.ledger, &artifacts)?;
                    diagnostics.extend(apply(&opened)?);
                    diagnostics.extend(commit.stage(&opened.ledger, &artifacts, &shared)?);
                }
            }
        }

        let written =
            plan.changes.iter().filter(|change| applied && change.action() != Action::Remove);
        diagnostics.extend(emit::approvals(&opened.manifest.targets, &written.map(Change::path)));

        let (changes, sources) = (plan.changes, compiled.sources);
        let layers = compiled.layers.into_iter().map(|(_, layer)| layer).collect();
        Ok(Report { changes, diagnostics, sources, previous, layers, applied })
    }
}
