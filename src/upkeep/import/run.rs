//! Runs an import: makes a plan, runs trial builds until one passes, and writes the result.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Existing, ImportPlan, Left, Survey, Taken, carry::carry};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Error, Result, Severity},
        disk,
        disk::{Access, After, Blob, Edit, Folder, FolderLock, Kind, Transaction},
        text::name,
    },
    build::{
        apply::{self, LostLock, Plan},
        emit::Artifacts,
        pipeline::{Compiled, Compiler, Opened},
    },
    engines::Target,
    layers::{members, place::Place},
    model::paths::{LAYER, LOCK, MANIFEST},
};

#[derive(Debug)]
pub(crate) struct Imported {
    pub taken: Vec<Taken>,
    pub left: Vec<Left>,
    pub targets: Vec<Target>,
    /// The files of the layer that were written, or would be.
    pub files: Vec<String>,
    pub is_written: bool,
    /// Whether the place had a manifest before.
    pub was_place: bool,
    /// Whether the repository had no agent files, and got a first manifest and rules file.
    pub is_first_start: bool,
    pub patches: Vec<Patch>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The edits of artifacts whose sources are in another repository.
#[derive(Debug, Serialize)]
pub(crate) struct Patch {
    pub layer: String,
    /// Where the patch is saved. `None` for a dry run.
    pub file: Option<String>,
}

impl Compiler {
    pub(crate) fn import(&mut self, place: &Place, is_dry_run: bool) -> Result<Imported> {
        let (folder, access) =
            (Folder::open(place.root()), if is_dry_run { Access::Read } else { Access::Write });
        let held = place.lock(access, &self.settings)?;
        if !matches!(folder.kind(LAYER), Ok(None | Some(Kind::Folder))) {
            let error =
                Diagnostic::new(Code::InTheWay, format!("`{LAYER}` is a file or a symbolic link"));
            return Err(error.in_file(place.show(LAYER)).with_hint("move it away").into());
        }

        let opened =
            place.has_manifest().then(|| Opened::under(place, held.clone())).transpose()?;
        let built = opened.as_ref().map(|opened| self.built(opened)).transpose()?;
        let existing =
            opened.as_ref().zip(built.as_ref()).map(|(opened, (_, compiled, artifacts))| {
                Existing {
                    manifest: &opened.manifest,
                    manifest_bytes: &opened.manifest_bytes,
                    composition: &compiled.composition,
                    artifacts,
                }
            });
        let mut lock = built.as_ref().map(|(lock, ..)| lock.clone()).unwrap_or_default();
        let mut carried = built
            .as_ref()
            .map(|(lock, compiled, artifacts)| carry(&folder, lock, compiled, artifacts))
            .unwrap_or_default();
        lock.absorb(std::mem::take(&mut carried.claims));

        let survey = Survey::of(place);
        let is_excepted =
            |folder: &&str| existing.is_some_and(|it| members::excepts(it.manifest, folder));
        let nested = survey.member_folders().into_iter().filter(|folder| !is_excepted(folder));
        let nested: Vec<_> =
            nested.map(|at| (at, place.member(at), Folder::open(&folder.join(at)))).collect();
        let links = existing.map(|it| it.manifest.links.clone()).unwrap_or_default();
        let members = nested.iter().map(|(at, place, folder)| {
            let (lock, existing) = (
                lock.members.get(*at).cloned().unwrap_or_default(),
                existing.and_then(|it| it.member(at)),
            );
            ((*at).to_owned(), ImportPlan::new(place, folder, lock, links.within(at), existing))
        });
        let members = members.collect();
        let mut plan =
            ImportPlan { carried, ..ImportPlan::new(place, &folder, lock, links, existing) };
        plan.fill(members, &survey);
        let mut old = plan.replaced();
        while !plan.is_empty() && self.run_trial(&held, &mut plan)? {}

        let files = if plan.is_empty() { BTreeMap::new() } else { plan.all_files()? };
        let is_written = !plan.is_empty() && !is_dry_run;
        if is_written {
            old.extend(
                folder.read_bytes(LOCK, &place.show(LOCK))?.map(|bytes| (LOCK.to_owned(), bytes)),
            );
            write(&held, &old, &files, &plan.lock().to_text())?;
        }
        let patches = plan.carried.patches().into_iter().map(|(layer, patch)| {
            let file = (!is_dry_run).then(|| self.save_patch(place, &layer, &patch)).transpose()?;
            Ok(Patch { layer, file })
        });
        let patches = patches.collect::<Result<_>>()?;
        let (targets, is_first_start) = (plan.targets.clone(), plan.is_first_start);
        plan.list_leftovers(&survey);
        let (taken, left, diagnostics) = plan.report();
        let (files, was_place) = (files.into_keys().collect(), opened.is_some());
        Ok(Imported {
            taken,
            left,
            targets,
            files,
            is_written,
            was_place,
            is_first_start,
            patches,
            diagnostics,
        })
    }

    /// The lock of a place that has a manifest, and what its sources compile to.
    fn built(&mut self, opened: &Opened<'_>) -> Result<(apply::Lock, Compiled, Artifacts)> {
        let lock = opened.ledger.settled().ok_or_else(|| {
            Diagnostic::new(
                Code::Refused,
                "a merge or an interrupted build has left two versions of the lock",
            )
            .in_file(opened.place.show(LOCK))
            .with_hint("run `agent-ctx build` first")
        })?;
        let (compiled, artifacts) = self.render(opened)?;
        // Without the lock, an artifact whose source is gone would be imported as hand-written.
        match LostLock::find(&opened.site(), &artifacts, &compiled.sources) {
            Some(lost) => Err(Error::of(lost.diagnostics(Severity::Error))),
            None => Ok((lock, compiled, artifacts)),
        }
    }

    /// Saves the `patch` for `layer` under the state directory, and returns its path.
    fn save_patch(&self, place: &Place, layer: &str, patch: &str) -> Result<String, Diagnostic> {
        let save = || {
            let folder =
                self.settings.state()?.join("patches").join(Place::state_name(place.root()));
            let file = folder.join(format!("{}.patch", name::slug(layer)));
            disk::replace(&file, patch.as_bytes(), false).map(|()| file.display().to_string())
        };
        save().map_err(|error| {
            Diagnostic::io("save the patch for", layer, &error)
                .with_hint("choose a writable folder with `--state-dir` or `AGENT_STATE`")
        })
    }

    /// Runs the build that would follow the import, in memory. Returns whether that changed `plan`,
    /// in which case another trial is needed.
    fn run_trial(&mut self, held: &FolderLock, plan: &mut ImportPlan<'_>) -> Result<bool> {
        let files = plan.all_files()?;
        let manifest =
            files.get(MANIFEST).map(|it| &*it.bytes).or(plan.existing.map(|it| it.manifest_bytes));
        let opened =
            &mut Opened::with_manifest(plan.place, held.clone(), manifest.unwrap_or_default())?;
        opened.overlay = files;
        opened.ledger.replace_lock(plan.lock());
        let (compiled, mut artifacts) = match self.render(opened) {
            Ok(built) => built,
            Err(error) if plan.retract_invalid(error.diagnostics()) => return Ok(true),
            Err(error) => return Err(error),
        };
        if plan.retract_lost(&artifacts) || plan.retract_sharing(&artifacts) {
            return Ok(true);
        }
        let mut found = Diagnostics::default();
        let build = Plan::new(&opened.site(), &artifacts, &compiled.sources, &mut found);
        let obstacles: Vec<(&str, &Diagnostic)> = match &build {
            Ok(build) => build.objections().collect(),
            Err(error) => {
                let top = opened.site().place.show("");
                let errors = error.diagnostics().iter();
                errors
                    .filter(|found| found.severity() == Severity::Error)
                    .map(|found| {
                        let file = found.file().unwrap_or_default();
                        (name::below(file, &top).unwrap_or(file), found)
                    })
                    .collect()
            }
        };
        if plan.retract_blocked(&artifacts, &obstacles.iter().map(|&(path, _)| path).collect()) {
            return Ok(true);
        }
        if build.as_ref().is_ok_and(|build| plan.retract_moves(&artifacts, &build.changes)) {
            return Ok(true);
        }
        artifacts.diagnostics.extend(found);
        plan.add_trial_warnings(&artifacts, obstacles.into_iter().map(|(_, obstacle)| obstacle));
        Ok(false)
    }
}

impl Existing<'_> {
    /// What the member in `folder` holds, if it is one.
    fn member(self, folder: &str) -> Option<Self> {
        let mut members = self.composition.members.iter().zip(&self.artifacts.members);
        let (member, (_, artifacts)) = members.find(|(member, _)| member.folder == folder)?;
        Some(Self {
            manifest: &member.manifest,
            composition: &member.composition,
            artifacts,
            ..self
        })
    }
}

impl ImportPlan<'_> {
    /// Every file to write but the lock.
    fn all_files(&self) -> Result<BTreeMap<String, Blob>> {
        let mut files = self.sources();
        files.extend(self.manifest()?.map(|manifest| (MANIFEST.to_owned(), manifest)));
        Ok(files)
    }

    /// The bytes of the existing files that the import may replace, by their paths.
    fn replaced(&self) -> BTreeMap<String, Vec<u8>> {
        let carried =
            self.carried.sources.iter().map(|(path, (old, _))| (path.clone(), old.clone()));
        let permissions = self.permissions_file();
        let others = [
            (MANIFEST.to_owned(), self.existing.map(|it| it.manifest_bytes.to_vec())),
            (name::join(LAYER, permissions), self.saved(permissions)),
        ];
        carried.chain(others).filter_map(|(path, old)| Some((path, old?))).collect()
    }
}

/// Writes the `sources`, together with the lock file that lets the next build replace the
/// originals.
fn write(
    held: &FolderLock,
    old: &BTreeMap<String, Vec<u8>>,
    sources: &BTreeMap<String, Blob>,
    lock_file: &str,
) -> Result<()> {
    let old = |path: &str| old.get(path).map(Vec::as_slice);
    let mut transaction = Transaction::new(held);
    for (path, Blob { bytes, executable }) in sources {
        let after = After::Authored { bytes, executable: *executable == Some(true) };
        transaction.push(Edit { path, before: old(path).into(), after });
    }
    transaction.write(LOCK, old(LOCK), lock_file.as_bytes());
    transaction.commit()
}
