//! Runs an import: makes a plan, runs trial builds until one passes, and writes the result.

use std::collections::BTreeMap;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Error, Result, Severity},
        disk::{Access, After, Blob, Edit, Folder, FolderLock, Found, Kind, Transaction},
        text::name,
    },
    build::{
        apply::{self, LostLock, Plan},
        pipeline::{Compiler, Opened},
    },
    engines::Target,
    layers::place::Place,
    model::paths::{LAYER, LOCK, MANIFEST},
    upkeep::import::{Existing, ImportPlan, Left, NOTES, Taken},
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
    pub diagnostics: Vec<Diagnostic>,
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

        let editable = read_editable(&folder);
        let opened =
            place.has_manifest().then(|| Opened::under(place, held.clone())).transpose()?;
        let was_place = opened.is_some();
        let mut plan = if let Some(opened) = &opened {
            let lock = opened.ledger.settled().ok_or_else(|| {
                Diagnostic::new(
                    Code::Refused,
                    "a merge or an interrupted build has left two versions of the lock",
                )
                .in_file(place.show(LOCK))
                .with_hint("run `agent-ctx build` first")
            })?;
            let (compiled, artifacts) = self.render(opened)?;
            // Without the lock, an artifact whose source is gone would be imported as hand-written.
            if let Some(lost) = LostLock::find(&opened.site(), &artifacts, &compiled.sources) {
                return Err(Error::of(lost.diagnostics(Severity::Error)));
            }
            let existing = Existing {
                targets: &opened.manifest.targets,
                composition: &compiled.composition,
                artifacts: &artifacts,
            };
            ImportPlan::new(place, &folder, lock, Some(&existing))
        } else {
            ImportPlan::new(place, &folder, apply::Lock::default(), None)
        };

        let mut opened = match opened {
            None if !plan.is_empty() => {
                Some(Opened::with_manifest(place, held.clone(), &plan.sources()[MANIFEST].bytes)?)
            }
            opened => opened,
        };
        if let Some(opened) = &mut opened {
            while !plan.is_empty() && self.run_trial(opened, &mut plan)? {}
        }
        let files = if plan.is_empty() { None } else { Some(plan.sources()) };
        let is_written = files.is_some() && !is_dry_run;
        if is_written && let Some(files) = &files {
            write(&held, &editable, files, &plan.lock().to_text())?;
        }

        let targets = plan.targets.clone();
        let (taken, left, diagnostics) = plan.report();
        let files = files.unwrap_or_default().into_keys().collect();
        Ok(Imported { taken, left, targets, files, is_written, was_place, diagnostics })
    }

    /// Runs the build that would follow the import, in memory. Returns whether that changed `plan`,
    /// in which case another trial is needed.
    fn run_trial(&mut self, opened: &mut Opened<'_>, plan: &mut ImportPlan<'_>) -> Result<bool> {
        opened.overlay = plan.sources();
        opened.ledger.replace_lock(plan.lock());
        let (compiled, mut artifacts) = match self.render(opened) {
            Ok(built) => built,
            Err(error) if plan.retract_invalid(error.diagnostics()) => return Ok(true),
            Err(error) => return Err(error),
        };
        if plan.retract_lost(&artifacts) {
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
        artifacts.diagnostics.extend(found);
        plan.add_trial_warnings(&artifacts, obstacles.into_iter().map(|(_, obstacle)| obstacle));
        Ok(false)
    }
}

/// The bytes of the existing files that an import may replace, by their paths.
fn read_editable(folder: &Folder) -> BTreeMap<String, Vec<u8>> {
    let read = |path: String| match folder.read(&path) {
        Ok(Found::File(blob)) => Some((path, blob.bytes)),
        _ => None,
    };
    [LOCK.to_owned(), name::join(LAYER, NOTES)].into_iter().filter_map(read).collect()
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
