//! `status`: compares a place's pins with their repositories, and checks its artifacts in each
//! worktree.

use std::{fmt, path::PathBuf};

use serde::Serialize;

use super::{Compiler, Opened};
use crate::{
    base::{
        diagnostic::{Diagnostic, Error, Result},
        disk::Access,
    },
    build::apply::{Change, store::State},
    layers::{
        manifest::{Dependency, Source, Store},
        place::Place,
        source::{Commit, git::work_tree, stand_in},
    },
    model::paths::LOCK,
};

#[derive(Debug)]
pub(crate) struct Status {
    pub sources: Vec<SourceStatus>,
    pub artifacts: Freshness,
    pub changes: Vec<Change>,
    /// With `store: home`, how many of its files are missing or altered.
    pub uninstalled: Option<usize>,
    /// The other worktrees in which the place is not fresh.
    pub worktrees: Vec<WorktreeStatus>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub(crate) struct SourceStatus {
    pub name: String,
    pub repo: Option<String>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub built: Option<Commit>,
    pub live: Option<Commit>,
    pub state: SourceState,
    /// Why the source is unreachable, or why the lock has no single commit for it.
    pub reason: Option<String>,
    /// For a pinned tag, the newest release after it.
    pub newer: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SourceState {
    Current,
    Behind,
    TagMoved,
    Unreachable,
    /// The lock has no single commit for the manifest's `repo` and `ref`.
    Unbuilt,
    Local,
}

impl fmt::Display for SourceState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Current => "current",
            Self::Behind => "behind",
            Self::TagMoved => "tag moved",
            Self::Unreachable => "unreachable",
            Self::Unbuilt => "unbuilt",
            Self::Local => "local",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Freshness {
    Fresh,
    Stale,
    Unbuilt,
    /// The place does not compile, so there is nothing to compare it with.
    Unknown,
}

impl fmt::Display for Freshness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fresh => "fresh",
            Self::Stale => "stale",
            Self::Unbuilt => "unbuilt",
            Self::Unknown => "unknown",
        })
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct WorktreeStatus {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub artifacts: Freshness,
}

fn lossy<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Compiler {
    pub(crate) fn status(&mut self, place: &Place) -> Result<Status> {
        let opened = Opened::new(place, Access::Read, &self.settings)?;
        let list = self.org_source(&opened, false).map(|(_, list)| list).unwrap_or_default();
        let of_org = list.packages.iter().map(|package| &package.dependency);
        let dependencies: Vec<_> = opened.manifest.dependencies().chain(of_org).collect();
        self.resolver.look_up(place, dependencies.iter().copied(), true);
        let sources =
            dependencies.iter().map(|it| self.source_status(place, &opened, it)).collect();
        let is_at_home = opened.manifest.store == Store::Home;
        drop(opened);

        let (changes, diagnostics, compiles) = match self.check(place) {
            Ok(report) => (report.changes, report.diagnostics, true),
            Err(error) if is_about_a_pin(&error) => (Vec::new(), Vec::new(), false),
            Err(error) => return Err(error),
        };
        // Outside a git repository, or without git, there are no worktrees to speak of.
        let others = work_tree::counterparts(place.root()).unwrap_or_default();
        let worktrees = others.into_iter().map(|path| self.worktree_status(path));
        let worktrees =
            worktrees.filter(|worktree| worktree.artifacts != Freshness::Fresh).collect();
        let artifacts = freshness(place, compiles.then_some(&changes));
        let store = (is_at_home && compiles).then(|| self.verify_store(place)).transpose()?;
        let is_lacking = |it: &&(String, State)| matches!(it.1, State::Missing | State::Altered);
        let uninstalled = store.map(|store| store.files.iter().filter(is_lacking).count());
        Ok(Status { sources, artifacts, changes, uninstalled, worktrees, diagnostics })
    }

    fn source_status(
        &mut self,
        place: &Place,
        opened: &Opened<'_>,
        dependency: &Dependency,
    ) -> SourceStatus {
        let (built, reason) = match opened.ledger.pin(dependency) {
            Ok(pin) => (pin.map(|pin| pin.commit), None),
            Err(conflict) => {
                (None, Some(format!("{}; run `agent-ctx refresh`", conflict.message())))
            }
        };
        let mut status = SourceStatus {
            name: dependency.key(),
            repo: None,
            reference: None,
            built,
            live: None,
            state: SourceState::Local,
            reason,
            newer: None,
        };
        let Some(Source::Git { repo, reference }) = &dependency.source else { return status };
        (status.repo, status.reference) =
            (Some(repo.value.to_string()), Some(reference.value.to_string()));
        if stand_in(&self.settings, dependency).is_some() {
            return status;
        }
        match self.resolver.tip(place, &repo.value, &reference.value) {
            Ok(tip) => {
                status.newer =
                    self.resolver.newer_tag(place, &repo.value, &reference.value).ok().flatten();
                status.state = match &status.built {
                    None => SourceState::Unbuilt,
                    Some(built) if *built == tip.commit || tip.name.is_none() => {
                        SourceState::Current
                    }
                    Some(_) if tip.is_tag() => SourceState::TagMoved,
                    Some(_) => SourceState::Behind,
                };
                // A SHA cannot move, but it may name a tag object, so prefer the commit that was
                // built.
                status.live = match &status.built {
                    Some(built) if tip.name.is_none() => Some(built.clone()),
                    _ => Some(tip.commit),
                };
            }
            Err(error) => {
                (status.state, status.reason) = (SourceState::Unreachable, Some(error.to_string()));
            }
        }
        status
    }

    fn worktree_status(&mut self, path: PathBuf) -> WorktreeStatus {
        let artifacts = match Place::open(&path) {
            Ok(place) if is_built(&place) => {
                freshness(&place, self.check(&place).ok().map(|report| report.changes).as_ref())
            }
            _ => Freshness::Unbuilt,
        };
        WorktreeStatus { path, artifacts }
    }
}

fn is_built(place: &Place) -> bool {
    place.root().join(LOCK).exists()
}

fn freshness(place: &Place, changes: Option<&Vec<Change>>) -> Freshness {
    match changes {
        _ if !is_built(place) => Freshness::Unbuilt,
        Some(changes) if changes.is_empty() => Freshness::Fresh,
        Some(_) => Freshness::Stale,
        None => Freshness::Unknown,
    }
}

/// Whether every error is a failure to get a commit, which the source's status already reports.
fn is_about_a_pin(error: &Error) -> bool {
    use crate::base::diagnostic::Code;
    error.diagnostics().iter().all(|found| matches!(found.kind(), Code::Git | Code::PinConflict))
}
