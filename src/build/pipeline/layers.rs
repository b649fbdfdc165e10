//! From a manifest to its sources, its layers and their composition.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use rayon::prelude::*;

use super::{Compiler, Opened, Request, own_log};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Diagnostics, Result, suggest},
        disk::{Access, Blob, Kind},
        settings::Settings,
        text::{data::Spanned, name},
    },
    build::{
        compose::{self, Composition},
        emit::{self, Artifacts},
    },
    engines::Links,
    layers::{
        load,
        manifest::{Dependency, Manifest, Org, Package, PackageList, PackageOptions},
        members,
        place::Place,
        source::{Ignored, Pin, ResolvedSource, Tree, TreeId, ignored, stand_in},
    },
    model::{Layer, LayerId, Origin, Policy, paths::LAYER},
};

/// The folder of an org that holds its solutions.
const SOLUTIONS: &str = "solutions";

/// The tree that holds a layer, its identity, and for a package what is taken of it.
pub(super) type MountKey = (TreeId, LayerId, Option<PackageOptions>);
pub(super) type Memo = HashMap<MountKey, Result<Arc<Layer>>>;

/// Where a layer is found.
pub(crate) struct Mount {
    pub tree: Arc<Tree>,
    /// The layer's folder in the tree.
    pub root: String,
    pub id: LayerId,
    pub package: Option<PackageOptions>,
    /// The links beside the place's own layer, or beside that of a member.
    pub links: Links,
}

impl Mount {
    pub fn repo(place: &Place, overlay: &BTreeMap<String, Blob>) -> Self {
        let tree = Tree::local(place.root(), &place.show(""));
        let tree = Arc::new(tree.without(Ignored::in_place(place.root())).with(overlay));
        Self {
            tree,
            root: LAYER.to_owned(),
            id: LayerId::repo(),
            package: None,
            links: Links::default(),
        }
    }

    /// The layer of the member in `folder`, in the tree of this place.
    fn member(&self, folder: &str) -> Self {
        let (root, id) = (name::join(folder, LAYER), LayerId::member(folder));
        Self {
            tree: Arc::clone(&self.tree),
            root,
            id,
            package: None,
            links: self.links.within(folder),
        }
    }

    pub fn org(tree: Arc<Tree>, id: LayerId) -> Self {
        Self { tree, root: String::new(), id, package: None, links: Links::default() }
    }

    /// The solution in the folder that is spelled `name`.
    pub fn solution(tree: &Arc<Tree>, name: &str) -> Self {
        Self {
            tree: Arc::clone(tree),
            root: name::join(SOLUTIONS, name),
            id: Org::solution_id(name),
            package: None,
            links: Links::default(),
        }
    }

    /// Loads the layer's `opencontext.yaml` and nothing else.
    pub fn policy(&self) -> Result<Option<Policy>> {
        load::policy(&self.tree, &self.root, &self.id)
    }

    pub fn load(&self) -> Result<Arc<Layer>> {
        let mut layer = match &self.package {
            Some(options) => load::package::load(&self.tree, &self.id, options),
            None => load::layer(&self.tree, &self.root, &self.id),
        }?;
        load::package::linked::add(&self.tree, &mut layer, &self.links)?;
        let policy = layer.policy.as_ref().map(|_| "opencontext.yaml");
        if self.id.member_folder().is_some()
            && let Some(file) = policy.or(layer.routes.as_ref().map(|_| "routes.yaml"))
        {
            let error =
                Diagnostic::new(Code::Unsupported, format!("a member cannot have `{file}`"));
            let hint = "roles and routes hold for the whole place, so move them to its `.agent/`";
            return Err(error.in_file(format!("{}{file}", layer.prefix)).with_hint(hint).into());
        }
        Ok(Arc::new(layer))
    }

    /// The key under which the loaded layer is cached. `None` for the repo layer, which no other
    /// place shares.
    pub fn key(&self) -> Option<MountKey> {
        (!self.id.is_repo()).then(|| (self.tree.id(), self.id.clone(), self.package.clone()))
    }
}

/// A place's sources, and all that is derived from them.
pub(crate) struct Compiled {
    pub sources: Vec<ResolvedSource>,
    pub layers: Vec<Loaded>,
    pub composition: Composition,
}

impl Compiled {
    /// The bytes of the file at `origin`, unless a symbolic link leads there.
    pub fn read(&self, origin: &Origin) -> Option<Blob> {
        let (mount, _) = self.layers.iter().find(|(mount, _)| mount.id == origin.layer.id)?;
        mount.tree.read(&origin.in_source()).ok()
    }
}

pub(crate) type Loaded = (Mount, Arc<Layer>);

impl Compiler {
    /// The pin at which `dependency` stays in this run.
    fn kept_pin(
        &self,
        opened: &Opened<'_>,
        dependency: &Dependency,
        refresh: bool,
    ) -> Result<Option<Pin>, Diagnostic> {
        // No git runs for a source that a checkout stands in for, so its pin cannot be refreshed.
        let keeps_pin = !refresh || stand_in(&self.settings, dependency).is_some();
        if keeps_pin { opened.ledger.pin(dependency) } else { Ok(None) }
    }

    pub(super) fn source(
        &mut self,
        opened: &Opened<'_>,
        dependency: &Dependency,
        refresh: bool,
    ) -> Result<ResolvedSource, Diagnostic> {
        let locked = self.kept_pin(opened, dependency, refresh)?;
        self.resolver.resolve(opened.place, dependency, locked)
    }

    /// The source of the place's org, and the org's `packages.yaml`.
    pub(super) fn org_source(
        &mut self,
        opened: &Opened<'_>,
        refresh: bool,
    ) -> Result<(Option<ResolvedSource>, PackageList)> {
        let Some(org) = &opened.manifest.org else { return Ok(Default::default()) };
        let source = self.source(opened, org, refresh)?;
        let list = load::package_list(&source.tree, &org.id())?;
        Ok((Some(source), list))
    }

    /// The sources of a place, and where each of its layers is in them, but for the repo layer.
    pub(super) fn mounts(
        &mut self,
        opened: &Opened<'_>,
        refresh: bool,
        found: &mut Diagnostics,
    ) -> (Vec<ResolvedSource>, Vec<Mount>) {
        // The org comes first, since it may forbid a package, which must then not even be fetched.
        let Some((org_source, list)) = found.keep(self.org_source(opened, refresh)) else {
            return Default::default();
        };
        let packages = packages(&opened.manifest, &list, found);
        let named =
            opened.manifest.dependencies().chain(list.packages.iter().map(|it| &it.dependency));
        found.extend(unused_checkouts(
            &self.settings,
            &named.map(Dependency::key).collect::<Vec<_>>(),
        ));
        let pin = |package: &Package| self.kept_pin(opened, &package.dependency, refresh);
        let pinned: Vec<_> =
            packages.into_iter().filter_map(|it| Some((it, found.keep(pin(it))?))).collect();
        let wanted: Vec<_> = pinned.iter().map(|(it, pin)| (&it.dependency, pin.clone())).collect();
        self.resolver.prefetch(opened.place, &wanted);

        let (mut sources, mut mounts) = (Vec::from_iter(org_source.clone()), Vec::new());
        for (Package { dependency, options }, pin) in pinned {
            if let Some(source) = found.keep(self.resolver.resolve(opened.place, dependency, pin)) {
                let package = Some(options.clone());
                mounts.push(Mount {
                    package,
                    ..Mount::org(Arc::clone(&source.tree), dependency.id())
                });
                sources.push(source);
            }
        }
        if let Some((org, source)) = opened.manifest.org.as_ref().zip(org_source) {
            mounts.push(Mount::org(Arc::clone(&source.tree), org.id()));
            mounts.extend(
                org.solutions.iter().filter_map(|it| found.keep(solution(org, it, &source.tree))),
            );
        }
        (sources, mounts)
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
        let (sources, mut mounts) = self.mounts(opened, refresh, &mut found);
        let repo = Mount {
            links: opened.manifest.links.clone(),
            ..Mount::repo(opened.place, &opened.overlay)
        };
        let members = members::find(&repo.tree, &opened.manifest, &mut found);
        let members: Vec<_> = members.iter().map(|folder| repo.member(folder)).collect();
        mounts.extend([repo].into_iter().chain(members));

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
        found.checkpoint()?;
        // The warnings about `members` are the repo layer's.
        if let Some((_, repo)) = layers.iter_mut().find(|(mount, _)| mount.id == LayerId::repo())
            && let Some(repo) = Arc::get_mut(repo)
        {
            repo.warnings.extend(found);
            repo.linked.extend(opened.manifest.decisions.clone());
        }
        Ok((sources, layers))
    }

    pub(super) fn compile(&mut self, opened: &Opened<'_>, request: &Request) -> Result<Compiled> {
        let (sources, layers) = self.load(opened, request.refresh)?;
        let mut found = Diagnostics::default();
        let all = layers.iter().map(|(_, layer)| Arc::clone(layer));
        let (members, plain): (Vec<_>, Vec<_>) =
            all.partition(|it| it.id.member_folder().is_some());
        let decisions = compose::Decisions {
            of_org: self.decisions_block(opened, &layers, request.decisions, &mut found)?,
            own: own_log::list(&opened.manifest, &layers, &mut found)?,
        };
        let mut composition = compose::compose(&opened.manifest, &plain, &decisions)?;
        compose::members::add(&mut composition, &opened.manifest, &plain, &members)?;
        composition.diagnostics.extend(found);
        Ok(Compiled { sources, layers, composition })
    }
}

/// An error for each `--source` that names none of the sources with these `keys`.
fn unused_checkouts(settings: &Settings, keys: &[String]) -> Vec<Diagnostic> {
    let keys: Vec<_> = keys.iter().map(String::as_str).collect();
    let is_used = |named: &str| {
        keys.iter().any(|key| *key == named || key.split_once(':').is_some_and(|it| it.1 == named))
    };
    let unused = settings.checkouts.iter().filter(|(named, _)| !is_used(named));
    let error = |(named, _): &(String, _)| {
        Diagnostic::new(
            Code::NoSource,
            format!("`--source` names `{named}`, which this place does not have"),
        )
        .with_hint(suggest(named, &keys))
    };
    unused.map(error).collect()
}

/// The org's packages, then those of the place that the org allows.
fn packages<'a>(
    manifest: &'a Manifest,
    list: &'a PackageList,
    found: &mut Diagnostics,
) -> Vec<&'a Package> {
    let own =
        manifest.packages.iter().filter(|it| found.keep(list.check(&it.dependency)).is_some());
    let (mut all, mut names): (Vec<_>, _) =
        (list.packages.iter().chain(own).collect(), HashSet::new());
    all.retain(|Package { dependency, .. }| {
        let is_new = names.insert(&dependency.name.value);
        if !is_new {
            let message = format!("the org gives every place `{}` already", dependency.key());
            let error =
                Diagnostic::new(Code::NameClash, message).at(dependency.locate(&dependency.name));
            found.push(error.with_hint("remove this one, or give it another name"));
        }
        is_new
    });
    all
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

/// The solution `wanted` of `org`.
pub(super) fn solution(
    org: &Org,
    wanted: &Spanned<String>,
    tree: &Arc<Tree>,
) -> Result<Mount, Diagnostic> {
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
            let error = Diagnostic::new(Code::MissingFile, message).at(org.locate(wanted));
            return Err(error.with_hint(ignored::ADVICE));
        }
        return Ok(mount);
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
    Err(Diagnostic::new(Code::MissingFile, message).at(org.locate(wanted)).with_hint(hint))
}
