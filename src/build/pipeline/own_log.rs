//! A place's own decision log, which its manifest names under `decisions`. It needs no mirror.

use std::collections::BTreeMap;

use super::{
    Compiler,
    decisions::compiled,
    gate::DecisionGate,
    layers::{Loaded, Mount},
};
use crate::{
    base::diagnostic::{Diagnostics, Result},
    layers::{manifest::Manifest, place::Place},
    model::{LayerId, Role},
    records::{
        backend::{Backend, Bindings, files::Files},
        decisions::{self, Clearance, DecisionQuery},
        mirror::Mirror,
    },
};

/// The document that lists the place's own decisions in force, if there are any.
pub(super) fn list(
    manifest: &Manifest,
    layers: &[Loaded],
    found: &mut Diagnostics,
) -> Result<Option<String>> {
    let repo = layers.iter().find(|(mount, _)| mount.id == LayerId::repo());
    let Some((folder, (mount, layer))) = manifest.decisions.as_ref().zip(repo) else {
        return Ok(None);
    };
    let bindings = Bindings::own(folder, &manifest.decision_statuses);
    let mut files = Files::new(&mount.tree, layer, &bindings);
    let in_force = decisions::in_force(files.read(Role::Decisions)?);
    found.extend(files.take_warnings());
    let all = decisions::select(in_force, &DecisionQuery::default());
    let compiled = compiled(all, &DecisionGate::new(manifest, layers)?, layers, found)?;
    Ok((!compiled.is_empty()).then(|| decisions::own_list(&compiled)))
}

impl Compiler {
    /// The place's own log as it is on disk, for `reader` or else the place's role.
    pub(crate) fn own_log(
        &mut self,
        place: &Place,
        manifest: &Manifest,
        reader: Option<&Clearance>,
    ) -> Result<Option<Mirror>> {
        let Some(folder) = &manifest.decisions else { return Ok(None) };
        let mount = Mount { links: manifest.links.clone(), ..Mount::repo(place, &BTreeMap::new()) };
        let (layer, bindings) = (mount.load()?, Bindings::own(folder, &manifest.decision_statuses));
        let log = Mirror::of_files(Files::new(&mount.tree, &layer, &bindings))?;
        if let Some(reader) = reader {
            return Ok(Some(log.read_with(reader.clone())));
        }
        // The org's mirror has a copy of its roles, in case its source is not at hand.
        let org = manifest.org.as_ref().map(|org| &org.name.value);
        let of_org = org.map(|org| self.find_mirror(org, Some((place, manifest)))).transpose()?;
        let clearance =
            self.offline_clearance(place, manifest, of_org.flatten().as_ref().unwrap_or(&log))?;
        Ok(Some(log.read_with(clearance)))
    }
}
