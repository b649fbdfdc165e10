//! One import: a proposal, trial builds until none finds fault with it, and then the write.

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
    upkeep::import::{Existing, Left, NOTES, Proposal, Taken},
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
        let mut proposal = if let Some(opened) = &opened {
            let lock = opened.ledger.settled().ok_or_else(|| {
                Diagnostic::new(
                    Code::Refused,
                    "a merge or an interrupted build has left the lock unsettled",
                )
                .in_file(place.show(LOCK))
                .with_hint("run `agent-ctx build` first")
            })?;
            let (compiled, artifacts) = self.render(opened)?;
            // Without the lock, what a layer has dropped would be imported as a person's work.
            if let Some(lost) = LostLock::find(&opened.site(), &artifacts, &compiled.sources) {
                return Err(Error::of(lost.diagnostics(Severity::Error)));
            }
            let existing = Existing {
                targets: &opened.manifest.targets,
                composition: &compiled.composition,
                artifacts: &artifacts,
            };
            Proposal::new(place, &folder, lock, Some(&existing))
        } else {
            Proposal::new(place, &folder, apply::Lock::default(), None)
        };

        let mut opened = match opened {
            None if !proposal.is_empty() => Some(Opened::with_manifest(
                place,
                held.clone(),
                &proposal.sources()[MANIFEST].bytes,
            )?),
            opened => opened,
        };
        if let Some(opened) = &mut opened {
            while !proposal.is_empty() && self.finds_fault(opened, &mut proposal)? {}
        }
        let files = Some(proposal.sources()).filter(|_| !proposal.is_empty());
        let is_written = files.is_some() && !is_dry_run;
        if let Some(files) = files.as_ref().filter(|_| is_written) {
            write(&held, &editable, files, &proposal.lock().to_text())?;
        }

        let targets = proposal.targets.clone();
        let (taken, left, diagnostics) = proposal.report();
        let files = files.unwrap_or_default().into_keys().collect();
        Ok(Imported { taken, left, targets, files, is_written, was_place, diagnostics })
    }

    /// Plans the build that would follow `proposal`. Returns whether that made it give something up.
    fn finds_fault(
        &mut self,
        opened: &mut Opened<'_>,
        proposal: &mut Proposal<'_>,
    ) -> Result<bool> {
        opened.overlay = proposal.sources();
        opened.ledger.suppose(proposal.lock());
        let (compiled, mut artifacts) = match self.render(opened) {
            Ok(built) => built,
            Err(error) if proposal.retract_invalid(error.diagnostics()) => return Ok(true),
            Err(error) => return Err(error),
        };
        if proposal.retract_lost(&artifacts) {
            return Ok(true);
        }
        let mut found = Diagnostics::default();
        let plan = Plan::new(&opened.site(), &artifacts, &compiled.sources, &mut found);
        let obstacles: Vec<(&str, &Diagnostic)> = match &plan {
            Ok(plan) => plan.objections().collect(),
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
        if proposal.retract_blocked(&artifacts, &obstacles.iter().map(|&(path, _)| path).collect())
        {
            return Ok(true);
        }
        artifacts.diagnostics.extend(found);
        proposal.conclude(&artifacts, obstacles.into_iter().map(|(_, obstacle)| obstacle));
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

/// Writes the `sources`, and with them the lock file that gives their originals to the next build.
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
