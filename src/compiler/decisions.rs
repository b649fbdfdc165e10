//! The decisions of a place's org: into a build as its last org document, or into the mirror.

use std::{collections::HashMap, sync::Arc};

use super::{
    Compiler, Opened,
    layers::{Loaded, Mount},
};
use crate::{
    DecisionQuery, DecisionsCache, Mirror, Place,
    backend::{
        Backend, Bindings,
        files::Files,
        notion::{Access, Notion},
    },
    decisions::{self, Decision, Log},
    diagnostic::{Code, Diagnostic, Diagnostics, Result},
    disk::{self, Folder, Found},
    emit::{Target, header},
    manifest::Manifest,
    mirror::{self, Synced},
    model::{Field, Layer, LayerKind, Role},
    text::{TextFile, as_text, merge, name, with_lf},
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
    warnings: Vec<Diagnostic>,
}

/// Snapshots by the key of their org's mount. `None` is an org with no mirror.
pub(super) type Memo = HashMap<(usize, String), Result<Option<Arc<Snapshot>>>>;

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
        if !manifest.context.contains(&LayerKind::Org) {
            return Ok(None);
        }
        let kept = options.keep.then(|| kept_block(opened, found)).flatten();
        // Records in the source need no mirror, so they can be compared with what is kept.
        if !wanted
            || (options.keep && !matches!(Bindings::of(&loaded.1)?, Some(Bindings::Files(_))))
        {
            return Ok(kept);
        }

        let Some(snapshot) = self.snapshot(&org.name.value, loaded)? else {
            let message = format!(
                "there is no mirror of `{}`, so the decisions are left out, and a context file that has them is stale",
                org.name.value
            );
            let hint = "run `agent-ctx mirror`, or pass `--keep-decisions` to carry the committed ones over";
            found.push(Diagnostic::new(Code::NoMirror, message).with_hint(hint));
            return Ok(None);
        };
        found.extend(snapshot.warnings.iter().cloned());
        let records = snapshot.decisions.iter().map(|decision| decision.0.clone());
        let in_scope =
            decisions::select(records, &DecisionQuery::default().scope(manifest.scope()));
        let (encoded, told): (Vec<_>, Vec<_>) =
            in_scope.into_iter().partition(|decision| decision.encoded_in().next().is_some());
        found.extend(encoded.iter().flat_map(|decision| lost_encodings(decision, layers)));

        let block = DecisionsCache::new(&snapshot.as_of, &told);
        if kept.as_ref().is_some_and(|kept| *kept != block) {
            let message = "the kept decisions differ from the records in the org's source";
            found.push(Diagnostic::new(Code::KeptDecisions, message).with_hint(
                "run `agent-ctx build` without `--keep-decisions`: these records need no mirror",
            ));
        }
        Ok(kept.or(Some(block)))
    }

    fn snapshot(&mut self, org: &str, (mount, layer): &Loaded) -> Result<Option<Arc<Snapshot>>> {
        let settings = &self.settings;
        let read = || {
            if let Some(Bindings::Files(folders)) = Bindings::of(layer)? {
                let mut files = Files::new(&mount.tree, layer, &folders);
                let records = files.read(Role::Decisions)?;
                let in_force = Log::new(&records).in_force();
                let decisions = records
                    .into_iter()
                    .zip(in_force)
                    .filter_map(|(record, in_force)| in_force.then_some(Decision(record)));
                let (as_of, warnings) = (files.newest_day().to_owned(), files.take_warnings());
                return Ok(Some(Arc::new(Snapshot {
                    as_of,
                    decisions: decisions.collect(),
                    warnings,
                })));
            }
            let Some(mirror) = Mirror::open(settings, org)? else { return Ok(None) };
            let decisions = mirror.active_decisions(&DecisionQuery::default())?;
            Ok(Some(Arc::new(Snapshot {
                as_of: mirror.state.snapshot_day,
                decisions,
                warnings: Vec::new(),
            })))
        };
        self.snapshots.entry(mount.key().unwrap_or_default()).or_insert_with(read).clone()
    }

    /// Syncs the mirror of `org`, whose source is that of `place` or else in the registry.
    pub(crate) fn mirror(
        &mut self,
        place: Option<&Place>,
        org: &str,
        access: Access,
        full: bool,
    ) -> Result<Synced> {
        let mut warnings = Vec::new();
        let ((mut mount, mut layer), pinned) = self.org_layer(place, org, false)?;
        let mut commits = Vec::from_iter(pinned);
        let mut bindings = bindings_of(&layer)?;
        // The mirror is there to be newer than a build, so files are read where the ref is now.
        if matches!(bindings, Bindings::Files(_)) && layer.id.is_pinned {
            match self.org_layer(place, org, true) {
                Ok((live, commit)) => {
                    (bindings, (mount, layer)) = (bindings_of(&live.1)?, live);
                    commits.extend(commit);
                }
                Err(error) if mirror::path(&self.settings, org)?.exists() => return Err(error),
                Err(_) => warnings.push(
                    Diagnostic::new(
                        Code::PinnedRecords,
                        "the org's latest commit cannot be read, so the mirror has the pinned one",
                    )
                    .with_hint("see `agent-ctx status`, and run `agent-ctx mirror` again later"),
                ),
            }
        }

        let mut backend: Box<dyn Backend> = match &bindings {
            Bindings::Files(folders) => Box::new(Files::new(&mount.tree, &layer, folders)),
            Bindings::Notion(databases) => {
                Box::new(Notion::new(databases, access, &self.settings)?)
            }
        };
        let manifest = place
            .filter(|_| matches!(bindings, Bindings::Files(_)))
            .map(super::read_manifest)
            .transpose()?;
        let source = manifest
            .map(|manifest| [vec![manifest.source_label()], commits].concat().join("\n"))
            .unwrap_or_default();
        let mut synced =
            mirror::sync(&self.settings, org, (bindings.digest(), source), &mut *backend, full)?;
        synced.diagnostics.extend(warnings);
        Ok(synced)
    }

    /// The org's layer, and its commit if it comes from git.
    fn org_layer(
        &mut self,
        place: Option<&Place>,
        name: &str,
        refresh: bool,
    ) -> Result<(Loaded, Option<String>)> {
        let opened = place
            .map(|place| Opened::new(place, disk::Access::Read, &self.settings))
            .transpose()?;
        let extended =
            opened.as_ref().and_then(|opened| Some((opened, opened.manifest.org.as_ref()?)));
        let mut commit = None;
        let tree = match extended.filter(|(_, org)| org.name.value == name) {
            Some((opened, org)) => {
                let source = self.source(opened, org, refresh)?;
                commit = source.commit().map(str::to_owned);
                source.tree
            }
            None => self.resolver.registered(name).ok_or_else(|| {
                Diagnostic::new(Code::NoSource, format!("no source is known for the org `{name}`"))
                    .with_hint("run this in a place that extends it, or pass `--registry`")
            })??,
        };
        let mount = Mount::org(tree, format!("org:{name}"));
        let layer = mount.load()?;
        Ok(((mount, layer), commit))
    }
}

fn bindings_of(org: &Layer) -> Result<Bindings> {
    Bindings::of(org)?.ok_or_else(|| {
        Diagnostic::new(Code::MissingKey, format!("`{}` binds no backend", org.id.label))
            .in_file(format!("{}_schema.md", org.id.prefix))
            .with_hint("add a YAML block under `## Pattern bindings` in this file, with `backend: notion` or `backend: files`")
            .into()
    })
}

/// The decisions block of the place's context file, and that file's name.
pub(crate) fn committed_block(
    folder: &Folder,
    manifest: &Manifest,
) -> Option<(DecisionsCache, &'static str)> {
    // A target that was just added has no file yet, and one that was just dropped still has.
    let mut names = manifest.targets.iter().copied().chain(Target::all()).map(Target::context_file);
    let (bytes, name) = names.find_map(|name| match folder.read(name) {
        Ok(Found::File(blob)) => Some((blob.bytes, name)),
        _ => None,
    })?;
    Some((DecisionsCache::find(TextFile::decode(name.to_owned(), bytes).ok()?.text)?, name))
}

/// The block to carry over. An edit inside it cannot be told from one elsewhere in the file, and
/// `--force` would seal it in, so either is warned of.
fn kept_block(opened: &Opened<'_>, found: &mut Diagnostics) -> Option<DecisionsCache> {
    let (block, name) = committed_block(&opened.folder, &opened.manifest)?;
    if let Ok(Found::File(blob)) = opened.folder.read(name)
        && !header::is_intact(&blob.bytes)
        && as_text(&with_lf(&blob.bytes)).and_then(merge::sides).is_none()
    {
        let message = "this file has been edited, and any edit to its decisions is kept with them";
        let hint = "restore the file from git, or build without `--keep-decisions`";
        found.push(Diagnostic::new(Code::KeptDecisions, message).in_file(name).with_hint(hint));
    }
    Some(block)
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
