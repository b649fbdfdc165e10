//! From a manifest to its sources, its layers and their composition.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use rayon::prelude::*;

use super::{Compiler, Opened, Request};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result, suggest},
        disk::{Access, Blob, Kind},
        text::name,
    },
    build::{
        compose::{self, Composition},
        emit::{self, Artifacts},
    },
    layers::{
        load,
        manifest::{Manifest, Org},
        place::Place,
        source::{Ignored, ResolvedSource, Tree, TreeId, ignored},
    },
    model::{Layer, LayerId, LayerKind, Policy, paths::LAYER},
};

/// The folder of an org that holds its solutions.
const SOLUTIONS: &str = "solutions";

/// Loaded layers, by the tree that holds each and its identity.
pub(super) type Memo = HashMap<(TreeId, LayerId), Result<Arc<Layer>>>;

/// Where a layer is found.
pub(crate) struct Mount {
    pub tree: Arc<Tree>,
    /// The layer's folder in the tree.
    pub root: String,
    pub id: LayerId,
}

impl Mount {
    pub fn repo(place: &Place, overlay: &BTreeMap<String, Blob>) -> Self {
        let tree = Tree::local(place.root(), &place.show(""));
        let tree = Arc::new(tree.without(Ignored::in_place(place.root())).with(overlay));
        Self { tree, root: LAYER.to_owned(), id: LayerId::repo() }
    }

    pub fn org(tree: Arc<Tree>, id: LayerId) -> Self {
        Self { tree, root: String::new(), id }
    }

    /// The solution in the folder that is spelled `name`.
    pub fn solution(tree: &Arc<Tree>, name: &str) -> Self {
        Self {
            tree: Arc::clone(tree),
            root: name::join(SOLUTIONS, name),
            id: LayerId::named(LayerKind::Solution, &name::composed(name)),
        }
    }

    /// Loads the layer's `opencontext.yaml` and nothing else.
    pub fn policy(&self) -> Result<Option<Policy>> {
        load::policy(&self.tree, &self.root, &self.id)
    }

    pub fn load(&self) -> Result<Arc<Layer>> {
        load::layer(&self.tree, &self.root, &self.id).map(Arc::new)
    }

    /// The key under which the loaded layer is cached. `None` for the repo layer, which no other
    /// place shares.
    pub fn key(&self) -> Option<(TreeId, LayerId)> {
        (!self.id.is_repo()).then(|| (self.tree.id(), self.id.clone()))
    }
}

/// A place's sources, and all that is derived from them.
pub(crate) struct Compiled {
    pub sources: Vec<ResolvedSource>,
    pub layers: Vec<Loaded>,
    pub composition: Composition,
}

pub(crate) type Loaded = (Mount, Arc<Layer>);

impl Compiler {
    pub(super) fn source(
        &mut self,
        opened: &Opened<'_>,
        org: &Org,
        refresh: bool,
    ) -> Result<ResolvedSource, Diagnostic> {
        // Under a registry no git runs, so a pin cannot be refreshed.
        let keeps_pin = !refresh || self.settings.registry.is_some();
        let locked = if keeps_pin { opened.ledger.pin(org)? } else { None };
        self.resolver.resolve(opened.place, &opened.manifest, org, locked)
    }

    /// A place as a build would see it, for a command that writes no artifact.
    pub(super) fn preview<'a>(
        &mut self,
        place: &'a Place,
    ) -> Result<(Opened<'a>, Compiled, Artifacts)> {
        let opened = Opened::new(place, Access::Read, &self.settings)?;
        let (compiled, artifacts) = self.render(&opened)?;
        Ok((opened, compiled, artifacts))
    }

    pub(crate) fn render(&mut self, opened: &Opened<'_>) -> Result<(Compiled, Artifacts)> {
        let compiled = self.compile(opened, &Request::default())?;
        let artifacts = emit::emit(&compiled.composition, &opened.manifest, &compiled.sources)?;
        Ok((compiled, artifacts))
    }

    pub(super) fn load(
        &mut self,
        opened: &Opened<'_>,
        refresh: bool,
    ) -> Result<(Vec<ResolvedSource>, Vec<Loaded>)> {
        let mut found = Diagnostics::default();
        let (mut sources, mut mounts) = (Vec::new(), Vec::new());
        if let Some(org) = &opened.manifest.org
            && let Some(source) = found.keep(self.source(opened, org, refresh))
        {
            mounts.push(Mount::org(Arc::clone(&source.tree), org.id()));
            mounts.extend(found.keep(solution(&opened.manifest, org, &source.tree)).flatten());
            sources.push(source);
        }
        mounts.push(Mount::repo(opened.place, &opened.overlay));

        let remembered = |mount: &Mount| self.layers.get(&mount.key()?).cloned();
        let loaded: Vec<_> = mounts
            .par_iter()
            .map(|mount| remembered(mount).unwrap_or_else(|| mount.load()))
            .collect();
        let mut layers = Vec::new();
        for (mount, layer) in mounts.into_iter().zip(loaded) {
            self.layers.extend(mount.key().map(|key| (key, layer.clone())));
            layers.extend(found.keep(layer).map(|layer| (mount, layer)));
        }
        found.finish(Some((sources, layers)))
    }

    pub(super) fn compile(&mut self, opened: &Opened<'_>, request: &Request) -> Result<Compiled> {
        let (sources, layers) = self.load(opened, request.refresh)?;
        let mut found = Diagnostics::default();
        let plain: Vec<_> = layers.iter().map(|(_, layer)| Arc::clone(layer)).collect();
        let decisions = self.decisions_block(opened, &layers, request.decisions, &mut found)?;
        let mut composition = compose::compose(&opened.manifest, &plain, decisions.as_ref())?;
        composition.diagnostics.extend(found);
        Ok(Compiled { sources, layers, composition })
    }
}

/// The names of the solutions in an org's source, sorted.
pub(super) fn solution_names(tree: &Tree) -> Vec<String> {
    let is_folder = matches!(tree.kind(SOLUTIONS), Ok(Some(Kind::Folder)));
    let listed = if is_folder { tree.list(SOLUTIONS).unwrap_or_default() } else { Vec::new() };
    let mut names: Vec<_> = listed
        .into_iter()
        .filter(|(_, kind)| *kind == Kind::Folder)
        .filter_map(|(name, _)| name.into_string().ok())
        .collect();
    names.sort_unstable();
    names
}

/// The solution that `org` extends, if it extends one.
pub(super) fn solution(
    manifest: &Manifest,
    org: &Org,
    tree: &Arc<Tree>,
) -> Result<Option<Mount>, Diagnostic> {
    let Some(wanted) = &org.solution else { return Ok(None) };

    // The listing decides, since asking for the path would ignore letter case on some systems.
    let names = solution_names(tree);
    let composed = name::composed(&wanted.value);
    if let Some(stored) = names.iter().find(|stored| name::composed(stored) == composed) {
        let mount = Mount::solution(tree, stored);
        if tree.ignored().map_or(Ok(false), |ignored| ignored.contains(&mount.root, true))? {
            let message = format!(
                "git ignores `{}{}`, so a clone would not have it",
                tree.prefix, mount.root
            );
            let error = Diagnostic::new(Code::MissingFile, message).at(manifest.locate(wanted));
            return Err(error.with_hint(ignored::ADVICE));
        }
        return Ok(Some(mount));
    }
    let hint = if names.is_empty() {
        format!("create the folder `{SOLUTIONS}/{composed}/` in the org's source")
    } else {
        suggest(&composed, &names.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let message = format!(
        "`{}` has no solution `{composed}`: there is no folder `{}{SOLUTIONS}/{composed}`",
        org.key(),
        tree.prefix
    );
    Err(Diagnostic::new(Code::MissingFile, message).at(manifest.locate(wanted)).with_hint(hint))
}
