//! OpenContext on disk: finds a plain project or a place, loads it, and runs its adapters.

mod adapter;
mod audit;
pub(crate) mod init;
mod sources;
pub(crate) mod write;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use adapter::Refusal;
pub use adapter::{Adapter, Fetch};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Error, Severity},
        disk::{self, Access, FolderLock},
        settings::Settings,
    },
    build::pipeline::{Compiler, read_manifest},
    layers::{load, manifest::Source, place::Place, source::Tree},
    model::{
        Knowledge, LayerId, Policy,
        opencontext::{
            Availability, Check, Fetched, Finding, Level, MANIFESTS, Object, refusal, uri,
        },
        paths::{LAYER, MANIFEST},
    },
};

/// A plain OpenContext project, or a place, whose layers then count as one project.
///
/// ```
/// use agent_ctx::{Fetch, Fetched, Project, Query, Settings};
/// # let directory = tempfile::tempdir()?;
/// # let root = directory.path();
///
/// std::fs::write(root.join("opencontext.yaml"), r#"
/// opencontext: "1.0"
/// id: shop
/// context: {hours: "wiki:hours", margins: "wiki:margins"}
/// roles: {support: {include: [hours]}}
/// "#)?;
///
/// let wiki = |page: &Fetch<'_>| Ok(Fetched::new(format!("The text of {}", page.uri),
/// "text/plain"));
/// let knowledge = Project::find(root, Settings::default())?.adapter("wiki", wiki).load()?;
/// let bundle = knowledge.resolve(&Query::new(std::time::SystemTime::now()).role("support"))?;
/// assert_eq!(bundle.ids().collect::<Vec<_>>(), ["hours"]);
/// assert!(bundle.to_markdown().contains("<untrusted-content>\nThe text of wiki:hours"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Project {
    layout: Layout,
    settings: Settings,
    is_offline: bool,
    adapters: HashMap<String, Box<dyn Adapter>>,
}

/// How a project is laid out on disk.
#[derive(Debug, PartialEq, Eq)]
enum Layout {
    Plain { root: PathBuf, manifest: String },
    Place(Place),
}

/// A project's knowledge, and where its files lie.
#[derive(Debug)]
pub(crate) struct Loaded {
    pub knowledge: Knowledge,
    /// The folder that the file names in findings are relative to.
    pub root: PathBuf,
    /// One part for each layer, or a single one for a plain project. New objects go into the last.
    parts: Vec<Part>,
    /// For each of `knowledge.objects`, the index in `parts` of the part that holds it.
    part_indexes: Vec<usize>,
    is_place: bool,
}

/// A folder of objects, with the policy from its OpenContext manifest if it has one.
#[derive(Debug)]
struct Part {
    /// `None` for a layer that is pinned in git, which has no local folder.
    folder: Option<PathBuf>,
    policy: Option<Policy>,
}

impl Project {
    /// Finds the nearest project or place at or above `path`, which may also be the manifest
    /// itself.
    ///
    /// # Errors
    ///
    /// If there is no project and no place at or above `path`.
    pub fn find(path: impl AsRef<Path>, settings: Settings) -> Result<Self, Error> {
        let path = path.as_ref();
        let layout =
            disk::real_path(path).ok().and_then(|real| Layout::find(&real)).ok_or_else(|| {
                let message = format!(
                    "there is no `{}` and no `{MANIFEST}` at or above `{}`",
                    MANIFESTS[0],
                    path.display()
                );
                Diagnostic::new(Code::NoPlace, message)
                    .with_hint("run `agent-ctx context init`, or name the folder with `-C`")
            })?;
        Ok(Self { layout, settings, is_offline: false, adapters: HashMap::new() })
    }

    /// Forbids adapters the network. An object whose content is remote then does not resolve.
    pub fn offline(self) -> Self {
        Self { is_offline: true, ..self }
    }

    /// Registers `adapter` for the URIs of `scheme`. It replaces a built-in adapter for that
    /// scheme.
    pub fn adapter(mut self, scheme: &str, adapter: impl Adapter + 'static) -> Self {
        self.adapters.insert(scheme.to_ascii_lowercase(), Box::new(adapter));
        self
    }

    /// Reads every object, and fetches content through the adapters. An invalid object never
    /// resolves.
    ///
    /// # Errors
    ///
    /// If the manifest is invalid, or the project is a place with an invalid layer.
    pub fn load(&self) -> Result<Knowledge, Error> {
        let mut loaded = self.read().map_err(|findings| refusal(&findings))?;
        self.fetch(&mut loaded);
        Ok(loaded.knowledge)
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.layout == other.layout
    }

    pub(crate) fn lock(&self, access: Access) -> Result<FolderLock, Diagnostic> {
        match &self.layout {
            Layout::Plain { root, .. } => {
                FolderLock::acquire(root, "", access, |waiting| self.settings.announce(waiting))
            }
            Layout::Place(place) => place.lock(access, &self.settings),
        }
    }

    /// Reads the project's local files. Content behind an adapter needs [`fetch`](Self::fetch).
    pub(crate) fn read(&self) -> Result<Loaded, Vec<Finding>> {
        let lock = self
            .lock(Access::Read)
            .map_err(|error| vec![Finding::with_code(Check::SourceUnavailable, error)])?;
        self.read_under(&lock)
    }

    /// Like [`read`](Self::read), for a caller that holds the project's `lock`.
    pub(crate) fn read_under(&self, lock: &FolderLock) -> Result<Loaded, Vec<Finding>> {
        match &self.layout {
            Layout::Plain { root, manifest } => {
                let knowledge = load::project::project(&Tree::local(root, ""), manifest)?;
                let part = Part {
                    folder: Some(root.clone()),
                    policy: Some(Policy::clone(&knowledge.policy)),
                };
                Ok(Loaded {
                    part_indexes: vec![0; knowledge.objects.len()],
                    knowledge,
                    root: root.clone(),
                    parts: vec![part],
                    is_place: false,
                })
            }
            Layout::Place(place) => {
                let loaded = Compiler::new(self.settings.clone())
                    .load_with_overlay(place, lock, BTreeMap::new())
                    .map_err(|error| {
                        let errors = error
                            .diagnostics()
                            .iter()
                            .filter(|found| found.severity() == Severity::Error);
                        errors.cloned().map(Finding::of).collect::<Vec<_>>()
                    })?;
                let position = |id: &LayerId| {
                    loaded.layers.iter().position(|layer| layer.id == *id).unwrap_or(0)
                };
                let part_indexes = loaded
                    .corpus
                    .documents
                    .iter()
                    .map(|document| position(&document.origin.layer.id))
                    .collect();
                let parts = loaded
                    .layers
                    .iter()
                    .map(|layer| Part {
                        folder: loaded.folder(&layer.id),
                        policy: layer.policy.clone(),
                    })
                    .collect();
                let mut knowledge = loaded.corpus.knowledge;
                let warnings = loaded.layers.iter().flat_map(|layer| &layer.warnings);
                let empty = warnings.filter(|warning| warning.kind() == Code::EmptyCollection);
                knowledge.findings.extend(empty.cloned().map(Finding::of));
                Ok(Loaded {
                    knowledge,
                    root: place.root().to_owned(),
                    parts,
                    part_indexes,
                    is_place: true,
                })
            }
        }
    }

    /// Fetches the content of each object that needs an adapter. Each failure becomes a finding.
    pub(crate) fn fetch(&self, loaded: &mut Loaded) {
        let Knowledge { policy, objects, findings } = &mut loaded.knowledge;
        let waiting = objects
            .iter_mut()
            .zip(&loaded.part_indexes)
            .filter(|(object, _)| object.availability == Availability::Unfetched);
        let fill = |(object, &part): (&mut Object, &usize)| {
            self.fill(policy, loaded.parts[part].folder.as_deref(), object)
        };
        findings.par_extend(waiting.collect::<Vec<_>>().into_par_iter().filter_map(fill));
    }

    /// Fetches the content of `object`, and returns a finding if that fails.
    fn fill(&self, policy: &Policy, root: Option<&Path>, object: &mut Object) -> Option<Finding> {
        let written = object.content_uri.clone()?;
        let scheme = uri::scheme(&written)?;
        let Some(adapter) =
            self.adapters.get(&scheme).map(AsRef::as_ref).or_else(|| adapter::built_in(&scheme))
        else {
            return Some(
                object.unfetched(
                    Check::UnknownScheme,
                    &format!("there is no adapter for `{scheme}`"),
                ),
            );
        };
        let config = policy
            .data
            .get("adapters")
            .map_or(&serde_json::Value::Null, |adapters| &adapters[&scheme]);
        let filled = policy.adapter(&scheme).map_err(Into::into).and_then(|trust| {
            let fetched = adapter.fetch(&Fetch {
                uri: &written,
                root,
                is_offline: self.is_offline,
                config,
            })?;
            Ok(object.fill(Fetched { trust: trust.unwrap_or(fetched.trust), ..fetched })?)
        });
        let error: Box<dyn std::error::Error + Send + Sync> = filled.err()?;
        let finding = object.unfetched(Check::SourceUnavailable, &error.to_string());
        Some(match error.downcast_ref() {
            Some(Refusal::Outside) => Finding { code: Check::PathTraversal, ..finding },
            Some(Refusal::Offline) => Finding { severity: Level::Warning, ..finding }
                .with_remediation("run it again without `--offline`"),
            None => finding,
        })
    }
}

impl Layout {
    /// Searches upwards from the real path `real`. A place counts only up to the top of the git
    /// repository, whereas a plain project may lie above that.
    fn find(real: &Path) -> Option<Self> {
        let place = |folder: &Path| Place::open(folder).ok().map(Place::seen_from_inside);
        let plain = |root: &Path, manifest: &str| Self::Plain {
            root: root.to_owned(),
            manifest: manifest.to_owned(),
        };
        let start = if real.is_file() { real.parent()? } else { real };
        let mut is_in_repository = true;
        for folder in start.ancestors() {
            if folder.ends_with(LAYER)
                && let Some(owner) = folder.parent().and_then(place)
            {
                return Some(Self::Place(owner));
            } else if real.is_file() {
                return Some(plain(start, real.file_name()?.to_str()?));
            }
            let manifest =
                MANIFESTS.into_iter().find(|name| folder.join(name).symlink_metadata().is_ok());
            let place_here = if is_in_repository { place(folder) } else { None };
            match (manifest, place_here) {
                (manifest, Some(place)) if manifest.is_none() || is_its_own_org(&place) => {
                    return Some(Self::Place(place));
                }
                (Some(manifest), _) => return Some(plain(folder, manifest)),
                (None, _) => is_in_repository &= !disk::is_git_root(folder),
            }
        }
        None
    }
}

/// Whether the `opencontext.yaml` beside `.agent/` belongs to one of the place's layers.
fn is_its_own_org(place: &Place) -> bool {
    let source = read_manifest(place).ok().and_then(|manifest| manifest.org?.dependency.source);
    let Some(Source::Path(path)) = source else { return false };
    disk::real_path(&place.root().join(&path.value)).is_ok_and(|real| real == place.root())
}
