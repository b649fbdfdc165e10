//! The decisions of a place's org, as the last org document of a build.

use std::{collections::HashMap, sync::Arc};

use super::{Compiler, Opened, kept::Kept, layers::Loaded};
use crate::{
    DecisionQuery, DecisionsCache,
    backend::{Backend, Bindings, files::Files},
    decisions::{self, Decision, Log},
    diagnostic::{Code, Diagnostic, Diagnostics, Result},
    mirror::{Owner, State},
    model::{Field, LayerKind, Role},
    text::name,
};

/// How a run comes by its decisions block, beside what the manifest says.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct DecisionOptions {
    /// Build one even if the manifest does not ask for it.
    pub wanted: bool,
    /// Carry the committed one over.
    pub keep: bool,
}

/// The decisions in force in an org, as of a day.
#[derive(Debug)]
pub(super) struct Snapshot {
    as_of: String,
    decisions: Vec<Decision>,
    /// The sync that they come from. `None` for records in the org's source.
    sync: Option<State>,
    warnings: Vec<Diagnostic>,
}

/// Snapshots by their org and the key of its mount. `None` is an org with no mirror.
pub(super) type Memo = HashMap<(Owner, Option<(usize, String)>), Result<Option<Arc<Snapshot>>>>;

impl Compiler {
    pub(super) fn decisions_block(
        &mut self,
        opened: &Opened<'_>,
        layers: &[Loaded],
        options: DecisionOptions,
        found: &mut Diagnostics,
    ) -> Result<Option<DecisionsCache>> {
        let manifest = &opened.manifest;
        let wanted = options.wanted || manifest.decisions_cache;
        let (Some(org), Some(loaded)) =
            (&manifest.org, layers.iter().find(|(_, layer)| layer.id.kind == LayerKind::Org))
        else {
            let error = Diagnostic::new(
                Code::NoSource,
                "decisions belong to an org, and this place extends none",
            );
            return if wanted {
                Err(error.with_hint("add `- org: <name>` to `extends`").into())
            } else {
                Ok(None)
            };
        };
        if !manifest.context.contains(&LayerKind::Org) || !(wanted || options.keep) {
            return Ok(None);
        }
        let committed = || Kept::read(opened, org);
        let kept = if options.keep { committed().map(|kept| kept.carry_over(found)) } else { None };
        // Records in the source need no mirror, so they can be compared with what is kept.
        if !wanted
            || (options.keep && !matches!(Bindings::of(&loaded.1)?, Some(Bindings::Files(_))))
        {
            return Ok(kept);
        }

        let name = &org.name.value;
        let Some(snapshot) = self.snapshot(opened, name, loaded)? else {
            let reason = format!("there is no mirror of `{name}`");
            if let Some(kept) = committed() {
                return Ok(Some(keep_because(&reason, kept, found)));
            }
            let message = format!("{reason}, so the decisions are left out");
            found
                .push(Diagnostic::new(Code::NoMirror, message).with_hint("run `agent-ctx mirror`"));
            return Ok(None);
        };
        let records = snapshot.decisions.iter().map(|decision| decision.0.clone());
        let in_scope =
            decisions::select(records, &DecisionQuery::default().scope(manifest.scope()));
        let (encoded, told): (Vec<_>, Vec<_>) =
            in_scope.into_iter().partition(|decision| decision.encoded_in().next().is_some());
        let newest_edit = snapshot.sync.as_ref().and_then(State::newest_edit);
        let mut block = DecisionsCache::new(&snapshot.as_of, newest_edit, &told);

        if let Some(sync) = &snapshot.sync
            && let Some(committed) = committed()
        {
            if sync.predates(&committed.block) {
                let reason = format!("the mirror of `{name}` is older than the context file");
                return Ok(Some(keep_because(&reason, committed, found)));
            } else if committed.block.says_the_same_as(&block) {
                // An edit that this place does not see must not make it stale.
                block = committed.block;
            }
        }
        found.extend(snapshot.warnings.iter().cloned());
        found.extend(encoded.iter().flat_map(|decision| lost_encodings(decision, layers)));
        if kept.as_ref().is_some_and(|kept| *kept != block) {
            let message = "the kept decisions differ from the records in the org's source";
            found.push(Diagnostic::new(Code::KeptDecisions, message).with_hint(
                "run `agent-ctx build` without `--keep-decisions`: these records need no mirror",
            ));
        }
        Ok(kept.or(Some(block)))
    }

    fn snapshot(
        &mut self,
        opened: &Opened<'_>,
        org: &str,
        loaded: &Loaded,
    ) -> Result<Option<Arc<Snapshot>>> {
        let place = Some((opened.place, &opened.manifest));
        let key = (Owner::new(&self.settings, org, place), loaded.0.key());
        if let Some(remembered) = self.snapshots.get(&key) {
            return remembered.clone();
        }
        let snapshot = self.read_snapshot(opened, org, loaded).map(|found| found.map(Arc::new));
        self.snapshots.insert(key, snapshot.clone());
        snapshot
    }

    fn read_snapshot(
        &mut self,
        opened: &Opened<'_>,
        org: &str,
        (mount, layer): &Loaded,
    ) -> Result<Option<Snapshot>> {
        if let Some(Bindings::Files(folders)) = Bindings::of(layer)? {
            let mut files = Files::new(&mount.tree, layer, &folders);
            let records = files.read(Role::Decisions)?;
            let in_force = Log::new(&records).in_force();
            let decisions = records
                .into_iter()
                .zip(in_force)
                .filter_map(|(record, in_force)| in_force.then_some(Decision(record)));
            let (as_of, warnings) = (files.newest_day().to_owned(), files.take_warnings());
            return Ok(Some(Snapshot {
                as_of,
                decisions: decisions.collect(),
                sync: None,
                warnings,
            }));
        }
        let Some(mirror) = self.find_mirror(org, Some((opened.place, &opened.manifest)))? else {
            return Ok(None);
        };
        Ok(Some(Snapshot {
            as_of: mirror.state.snapshot_day.clone(),
            decisions: mirror.active_decisions(&DecisionQuery::default())?,
            sync: Some(mirror.state),
            warnings: Vec::new(),
        }))
    }
}

/// Carries the committed block over, with a note that gives the `reason`.
fn keep_because(reason: &str, kept: Kept, found: &mut Diagnostics) -> DecisionsCache {
    let message = format!("{reason}, so the committed decisions are kept");
    let hint = "run `agent-ctx mirror` to bring them up to date";
    found.push(Diagnostic::new(Code::CarriedOver, message).with_hint(hint));
    kept.carry_over(found)
}

/// A warning for each file that is said to state `decision`, and that no layer has.
fn lost_encodings(decision: &Decision, layers: &[Loaded]) -> Vec<Diagnostic> {
    let exists = |written: &&str| {
        let path = written
            .trim_matches('`')
            .split('#')
            .next()
            .unwrap_or_default()
            .trim()
            .replace('\\', "/");
        let path = path.trim_start_matches("./").trim_matches('/');
        let is_in = |(mount, _): &Loaded| {
            let candidates = [name::join(&mount.root, path), path.to_owned()];
            let inside =
                candidates.iter().filter(|candidate| name::below(candidate, &mount.root).is_some());
            inside.into_iter().any(|candidate| matches!(mount.tree.kind(candidate), Ok(Some(_))))
        };
        written.contains("://")
            || (path.split('/').all(|part| name::check(part).is_ok()) && layers.iter().any(is_in))
    };
    let lost = decision.encoded_in().filter(|written| !exists(written));
    lost.map(|file| {
        let message = format!("the decision `{}` is encoded in `{file}`, which no layer has, so agents get the rule from nowhere", decision.title());
        let hint = format!("add that file or move the pin, or correct or clear the decision's {}", Field::EncodedIn.name());
        Diagnostic::new(Code::EncodingLost, message).with_hint(hint)
    })
    .collect()
}
