//! Syncs the mirror of a place's org, and finds it again with no git and no network.

use super::{
    Compiler, Opened,
    clearance::policies_in,
    layers::{Loaded, Mount, solution_names},
    read_manifest,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error, Result},
        disk,
    },
    layers::{manifest::Manifest, place::Place},
    model::{Layer, LayerId, LayerKind},
    records::{
        backend::{
            Backend, Bindings,
            files::Files,
            notion::{Access, Notion},
        },
        decisions::Clearance,
        mirror::{self, Job, Mirror, Owner, Synced},
    },
};

impl Compiler {
    /// The mirror of the org that `place` extends, as the place's role may read it. `None` if it
    /// extends none, or if that org's source has no mirror. This runs no git and uses no network.
    ///
    /// # Errors
    ///
    /// If the manifest or its role is invalid, and as [`Mirror::open`].
    pub fn mirror(&mut self, place: &Place) -> Result<Option<Mirror>, Error> {
        let manifest = read_manifest(place)?;
        let Some(org) = &manifest.org else { return Ok(None) };
        self.open_mirror(&org.name.value, Some((place, &manifest)), None)
    }

    /// Opens the mirror of `org` with the clearance `reader`, or else with that of the place's
    /// role.
    pub(super) fn open_mirror(
        &mut self,
        org: &str,
        place: Option<(&Place, &Manifest)>,
        reader: Option<&Clearance>,
    ) -> Result<Option<Mirror>> {
        let Some((at, manifest)) = place else { return Mirror::open(&self.settings, org) };
        let Some(mirror) = self.find_mirror(org, place)? else { return Ok(None) };
        let clearance = match reader {
            Some(reader) => reader.clone(),
            None => self.offline_clearance(at, manifest, &mirror)?,
        };
        Ok(Some(mirror.read_with(clearance)))
    }

    /// Finds the mirror of `org`, with no reader's clearance applied yet. `place` is one that
    /// extends it.
    pub(super) fn find_mirror(
        &mut self,
        org: &str,
        place: Option<(&Place, &Manifest)>,
    ) -> Result<Option<Mirror>> {
        let found = Mirror::find(&self.settings, &Owner::new(&self.settings, org, place))?;
        match (found, place) {
            (Some(mirror), Some((place, manifest))) if mirror.state.owner.is_none() => {
                self.adopt(mirror, place, manifest)
            }
            (found, _) => Ok(found),
        }
    }

    /// Syncs the mirror of `org`, whose source is that of `place` or else in the registry.
    pub(crate) fn sync_mirror(
        &mut self,
        place: Option<&Place>,
        org: &str,
        access: Access,
        full: bool,
    ) -> Result<Synced> {
        let manifest = place.map(read_manifest).transpose()?;
        let extending = place.zip(manifest.as_ref());
        let mut warnings = Vec::new();
        let ((mut mount, mut layer), pinned) = self.org_layer(place, org, false)?;
        // An unreadable mirror counts too: the sync repairs it, or says why it cannot.
        let has_mirror = !matches!(self.find_mirror(org, extending), Ok(None));
        let mut commits = Vec::from_iter(pinned);
        let mut bindings = bindings_of(&layer)?;
        // The mirror exists to be newer than a build, so read files at the ref's current commit,
        // not at the pin.
        if matches!(bindings, Bindings::Files(_)) && layer.is_pinned {
            match self.org_layer(place, org, true) {
                Ok(((live_mount, live_layer), commit)) => {
                    bindings = bindings_of(&live_layer)?;
                    (mount, layer) = (live_mount, live_layer);
                    commits.extend(commit);
                }
                Err(error) if has_mirror => return Err(error),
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
            Bindings::Notion(databases) => Box::new(Notion::new(
                databases,
                solution_names(&mount.tree),
                access,
                &self.settings,
            )?),
        };
        let source = match (&manifest, &bindings) {
            (Some(manifest), Bindings::Files(_)) => {
                [vec![manifest.source_label()], commits].concat().join("\n")
            }
            _ => String::new(),
        };
        let job = Job {
            owner: &Owner::new(&self.settings, org, extending),
            replaces_unowned: has_mirror,
            bindings: bindings.digest(),
            source,
            policies: policies_in(&mount.tree, layer.policy.as_ref()),
            force_full: full,
        };
        let mut synced = mirror::sync(&self.settings, job, &mut *backend)?;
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
        let mount = Mount::org(tree, LayerId::named(LayerKind::Org, name));
        let layer = mount.load()?;
        Ok(((mount, layer), commit))
    }
}

fn bindings_of(org: &Layer) -> Result<Bindings> {
    Bindings::of(org)?.ok_or_else(|| {
        Diagnostic::new(Code::MissingKey, format!("`{}` binds no backend", org.id.label))
            .in_file(format!("{}_schema.md", org.prefix))
            .with_hint("add a YAML block under `## Pattern bindings` in this file, with `backend: notion` or `backend: files`")
            .into()
    })
}
