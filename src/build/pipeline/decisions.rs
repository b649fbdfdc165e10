//! The decisions of a place's org, as the last org document of a build.

use std::{collections::HashMap, sync::Arc};

use super::{
    Compiler, Opened,
    gate::DecisionGate,
    kept::CommittedBlock,
    layers::{Loaded, MountKey},
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result},
        text::{Named, name},
    },
    layers::manifest::Manifest,
    model::{Field, LayerKind, Record, Role, opencontext::Label},
    records::{
        backend::{Backend, Bindings, files::Files},
        decisions::{self, Decision, DecisionQuery, DecisionsCache},
        mirror::{Owner, State},
    },
};

/// Command-line options for the decisions block, on top of what the manifest says.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct DecisionOptions {
    /// Build the block even if the manifest does not ask for it.
    pub wanted: bool,
    /// Keep the committed block instead of building a new one.
    pub keep: bool,
}

/// The decisions in force in an org, as of a day.
#[derive(Debug)]
pub(super) struct DecisionSnapshot {
    as_of: String,
    /// Every decision in force, before access control.
    decisions: Vec<Record>,
    /// The label of each decision in the org's source that has one, in force or not.
    labels: HashMap<String, Label>,
    /// Whether the decisions come from a mirror that has no labels.
    lacks_labels: bool,
    /// The state of the mirror that they come from. `None` for records in the org's source.
    sync: Option<State>,
    warnings: Vec<Diagnostic>,
}

/// A cache of snapshots, by org and by the key of its mount. `None` means that the org has no
/// mirror.
pub(super) type Memo = HashMap<(Owner, Option<MountKey>), Result<Option<Arc<DecisionSnapshot>>>>;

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
        let (Some(org), Some(loaded @ (_, org_layer))) =
            (&manifest.org, layers.iter().find(|(_, layer)| layer.id.kind == LayerKind::Org))
        else {
            let error = Diagnostic::new(
                Code::NoSource,
                "decisions belong to an org, and this place extends none",
            );
            return if wanted {
                Err(error.with_hint("add `- org: <name>` to `extends`; for this repository's own records, write `decisions: docs/adr` instead").into())
            } else {
                Ok(None)
            };
        };
        if !manifest.context.contains(&org.id()) || !(wanted || options.keep) {
            return Ok(None);
        }
        let kept = if options.keep { CommittedBlock::read(opened, org) } else { None };
        if !wanted && kept.is_none() {
            return Ok(None);
        }
        let (gate, no_labels) = (DecisionGate::new(manifest, layers)?, HashMap::new());
        let keep = |kept: CommittedBlock, labels: &_, found: &mut Diagnostics| {
            gate.screen_block(&kept.carry_over(found), labels, found)
        };
        // Records in the source need no mirror, so they can be compared with what is kept.
        let is_in_source = matches!(Bindings::of(org_layer)?, Some(Bindings::Files(_)));
        if options.keep && !is_in_source {
            return kept.map(|kept| keep(kept, &no_labels, found)).transpose();
        }

        let name = &org.name.value;
        let snapshot = self.snapshot(opened, name, loaded)?;
        let committed = if is_in_source { None } else { CommittedBlock::read(opened, org) };
        let reason =
            committed.as_ref().and_then(|it| reason_to_keep(&it.block, snapshot.as_deref(), name));
        if let Some(reason) = reason {
            let message = format!("{reason}, so the committed decisions are kept");
            let hint = "run `agent-ctx mirror` to bring them up to date";
            found.push(Diagnostic::new(Code::CarriedOver, message).with_hint(hint));
            return committed.map(|kept| keep(kept, &no_labels, found)).transpose();
        }
        let Some(snapshot) = &snapshot else {
            let message = format!("there is no mirror of `{name}`, so the decisions are left out");
            found
                .push(Diagnostic::new(Code::NoMirror, message).with_hint("run `agent-ctx mirror`"));
            return Ok(None);
        };
        let kept = kept.map(|kept| keep(kept, &snapshot.labels, found)).transpose()?;
        if !wanted {
            return Ok(kept);
        }

        let block = snapshot.block(manifest, &gate, layers, found)?;
        if kept.as_ref().is_some_and(|kept| *kept != block) {
            let message = "the kept decisions differ from the records in the org's source";
            found.push(Diagnostic::new(Code::KeptDecisions, message).with_hint(
                "run `agent-ctx build` without `--keep-decisions`: these records need no mirror",
            ));
        }
        // Keep the committed block if it has the same decisions, so that an unrelated edit in the
        // backend does not make the place stale.
        let unchanged = committed.map(|it| it.block).filter(|it| it.says_the_same_as(&block));
        Ok(kept.or(unchanged).or(Some(block)))
    }

    fn snapshot(
        &mut self,
        opened: &Opened<'_>,
        org: &str,
        loaded @ (mount, _): &Loaded,
    ) -> Result<Option<Arc<DecisionSnapshot>>> {
        let place = Some((opened.place, &opened.manifest));
        let key = (Owner::new(&self.settings, org, place), mount.key());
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
    ) -> Result<Option<DecisionSnapshot>> {
        if let Some(Bindings::Files(folders)) = Bindings::of(layer)? {
            let mut files = Files::new(&mount.tree, layer, &folders);
            let records = files.read(Role::Decisions)?;
            let labelled = records.iter().filter(|record| record.label != Label::default());
            let labels = labelled.map(|record| (record.id.clone(), record.label.clone())).collect();
            return Ok(Some(DecisionSnapshot {
                as_of: files.newest_day().to_owned(),
                decisions: decisions::in_force(records),
                labels,
                lacks_labels: false,
                sync: None,
                warnings: files.take_warnings(),
            }));
        }
        let Some(mirror) = self.find_mirror(org, Some((opened.place, &opened.manifest)))? else {
            return Ok(None);
        };
        let warning = mirror.lacks_labels().then(|| {
            Diagnostic::new(Code::MissingField, unlabelled(org)).with_hint("run `agent-ctx mirror`")
        });
        Ok(Some(DecisionSnapshot {
            as_of: mirror.state.snapshot_day.clone(),
            decisions: mirror.in_force()?,
            labels: HashMap::new(),
            lacks_labels: mirror.lacks_labels(),
            sync: Some(mirror.state),
            warnings: Vec::from_iter(warning),
        }))
    }
}

impl DecisionSnapshot {
    /// The block of the decisions that are in the place's scope and pass its `gate`.
    fn block(
        &self,
        manifest: &Manifest,
        gate: &DecisionGate<'_>,
        layers: &[Loaded],
        found: &mut Diagnostics,
    ) -> Result<DecisionsCache> {
        found.extend(self.warnings.iter().cloned());
        let query = DecisionQuery::default().scope(&manifest.scope());
        let in_scope = decisions::select(self.decisions.iter().cloned(), &query);
        let compiled = compiled(in_scope, gate, layers, found)?;
        let newest_edit = self.sync.as_ref().and_then(State::newest_edit);
        Ok(DecisionsCache::new(&self.as_of, newest_edit, &compiled))
    }
}

/// Those of `decisions` that pass the `gate`, and that no file of the `layers` states yet.
pub(super) fn compiled(
    decisions: Vec<Decision>,
    gate: &DecisionGate<'_>,
    layers: &[Loaded],
    found: &mut Diagnostics,
) -> Result<Vec<Decision>> {
    let mut compiled = Vec::new();
    for decision in gate.screen(decisions, found) {
        // A decision with `Encoded in` is left out only if all those files exist.
        let lost = lost_encodings(&decision, layers);
        if decision.encoded_in().next().is_none() || !lost.is_empty() {
            gate.require_role(decision.id(), &decision.0.label)?;
            compiled.push(decision);
        }
        found.extend(lost);
    }
    Ok(compiled)
}

/// The reason to keep the `committed` block instead of rebuilding it from the `mirror` of `org`, if
/// there is one.
fn reason_to_keep(
    committed: &DecisionsCache,
    mirror: Option<&DecisionSnapshot>,
    org: &str,
) -> Option<String> {
    let Some(mirror) = mirror else { return Some(format!("there is no mirror of `{org}`")) };
    if mirror.sync.as_ref()?.predates(committed) {
        Some(format!("the mirror of `{org}` is older than the context file"))
    } else {
        mirror.lacks_labels.then(|| unlabelled(org))
    }
}

fn unlabelled(org: &str) -> String {
    format!("the mirror of `{org}` does not know which decisions are restricted")
}

/// A warning for each file that `decision` is encoded in, and that no layer has.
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
        let message = format!("the decision `{}` is encoded in `{file}`, which no layer has, so it stays among the decisions", decision.title());
        let hint = format!("add that file or move the pin, or correct or clear the decision's {}", Field::EncodedIn.name());
        Diagnostic::new(Code::EncodingLost, message).with_hint(hint)
    })
    .collect()
}
