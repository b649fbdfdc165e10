//! Finds the files of an org: in a registry, at a path, or at a git commit kept in the cache.
//!
//! A commit that the cache holds is opened with no git process and no network.

mod cache;
pub(crate) mod git;
pub(crate) mod ignored;
pub(crate) mod litter;
mod snapshot;
mod tree;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use cache::Cache;
pub(crate) use git::Commit;
pub(crate) use ignored::Ignored;
pub(crate) use tree::{Tree, TreeId};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk,
        settings::Settings,
        text::data::Spanned,
    },
    layers::{
        manifest::{Manifest, Org, Reference, Remote, Source},
        place::Place,
    },
};

/// A git source at one commit, as the lock records it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Pin {
    /// The repository, as the manifest writes it.
    pub repo: String,
    /// The `ref`, as the manifest writes it.
    pub reference: String,
    pub commit: Commit,
}

/// The source of an org, ready to be read.
#[derive(Debug, Clone)]
pub struct ResolvedSource {
    pub(crate) key: String,
    pub(crate) tree: Arc<Tree>,
    /// The pin of a git source. Under a registry the lock keeps the pin, but it is not used.
    pub(crate) pin: Option<Pin>,
    /// Whether a registry stands in for the manifest's source.
    pub(crate) overridden: bool,
}

impl ResolvedSource {
    /// The source's key in the manifest, such as `org:acme`.
    pub fn name(&self) -> &str {
        &self.key
    }

    /// The SHA of the commit that is read. `None` if the files come from a local folder.
    pub fn commit(&self) -> Option<&str> {
        if self.overridden { None } else { self.pin.as_ref().map(|pin| pin.commit.as_str()) }
    }
}

type Fetched = Result<(Commit, Arc<Tree>), git::Error>;

/// Resolves sources, and remembers each answer so that many places cost one look-up.
#[derive(Debug)]
pub(crate) struct Resolver {
    settings: Settings,
    folders: HashMap<PathBuf, Arc<Tree>>,
    commits: HashMap<(Remote, Commit), Fetched>,
    tips: HashMap<(Remote, Reference), Result<git::Tip, git::Error>>,
    tags: HashMap<Remote, Vec<String>>,
}

impl Resolver {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            folders: HashMap::new(),
            commits: HashMap::new(),
            tips: HashMap::new(),
            tags: HashMap::new(),
        }
    }

    /// Resolves the source of `org`. A git source stays at the pin `locked`, if that is given.
    pub fn resolve(
        &mut self,
        place: &Place,
        manifest: &Manifest,
        org: &Org,
        locked: Option<Pin>,
    ) -> Result<ResolvedSource, Diagnostic> {
        let key = org.key();
        let overridden = self.settings.registry.is_some();
        let (tree, pin) = match (self.registered(&org.name.value), &org.source) {
            (Some(tree), _) => {
                (tree.map_err(|error| error.at(manifest.locate(&org.name)))?, locked)
            }
            (None, Some(Source::Path(path))) => {
                let shown = place.show(&disk::shown(Path::new(&path.value)));
                let hint = "`path` is relative to the folder that holds `.agent/`";
                let tree = self.folder(&place.root().join(&path.value), &shown, hint);
                let tree =
                    tree.and_then(|tree| refuse_ignored(place, &tree, &shown).map(|()| tree));
                (tree.map_err(|error| error.at(manifest.locate(path)))?, None)
            }
            (None, Some(Source::Git { repo, reference })) => {
                let (commit, tree) =
                    self.git(place, &key, &repo.value, &reference.value, locked)
                        .map_err(|error| explain(&error, &key, manifest, repo, reference))?;
                let (repo, reference) = (repo.value.to_string(), reference.value.to_string());
                (tree, Some(Pin { repo, reference, commit }))
            }
            (None, None) => {
                return Err(Diagnostic::new(Code::NoSource, format!("`{key}` has no source"))
                    .at(manifest.locate(&org.name))
                    .with_hint(format!(
                        "add `{key}` under `sources`, with `repo` and `ref` or with `path`; or pass `--registry`"
                    )));
            }
        };
        Ok(ResolvedSource { key, tree, pin, overridden })
    }

    /// The files of `org`, if they are in a folder or if the cache has `commit`. It runs no git.
    pub fn resolve_offline(
        &mut self,
        place: &Place,
        manifest: &Manifest,
        org: &Org,
        commit: Option<&Commit>,
    ) -> Option<Arc<Tree>> {
        let (None, Some(Source::Git { repo, .. })) = (&self.settings.registry, &org.source) else {
            return self.resolve(place, manifest, org, None).ok().map(|source| source.tree);
        };
        let (remote, commit) = (repo.value.anchored(place.root()), commit?);
        let snapshot = Cache::new(&self.settings).ok()?.find(&remote, commit)?;
        Some(Arc::new(Tree::committed(snapshot, &org.key(), commit)))
    }

    /// The files of the org `name` in the registry, if there is a registry.
    pub fn registered(&mut self, name: &str) -> Option<Result<Arc<Tree>, Diagnostic>> {
        let root = registry_folder(&self.settings, name)?;
        let hint = "create that folder, or correct `--registry` or `AGENT_REGISTRY`";
        Some(self.folder(&root, &disk::shown(&root), hint))
    }

    fn folder(&mut self, root: &Path, shown: &str, hint: &str) -> Result<Arc<Tree>, Diagnostic> {
        let Some(root) = disk::real_path(root).ok().filter(|root| root.is_dir()) else {
            let message = format!("the source `{shown}` is not a folder");
            return Err(Diagnostic::new(Code::NoSource, message).with_hint(hint));
        };
        let open =
            |root: &PathBuf| Arc::new(Tree::local(root, shown).without(Ignored::in_org(root)));
        Ok(Arc::clone(self.folders.entry(root).or_insert_with_key(open)))
    }

    fn git(
        &mut self,
        place: &Place,
        key: &str,
        repo: &Remote,
        reference: &Reference,
        locked: Option<Pin>,
    ) -> Fetched {
        let remote = repo.anchored(place.root());
        let (wanted, name) = if let Some(pin) = locked {
            (pin.commit, None)
        } else {
            let tip = self.tip(&remote, reference)?;
            (tip.commit, tip.name)
        };
        let settings = &self.settings;
        let fetch = |(remote, wanted): &(Remote, Commit)| {
            let (commit, snapshot) = Cache::new(settings)?.get(remote, wanted, name.as_deref())?;
            let tree = Tree::committed(snapshot, key, &commit);
            Ok((commit, Arc::new(tree)))
        };
        self.commits.entry((remote, wanted)).or_insert_with_key(fetch).clone()
    }

    /// Where `reference` points now. `remote` must be anchored.
    pub fn tip(&mut self, remote: &Remote, reference: &Reference) -> Result<git::Tip, git::Error> {
        let settings = &self.settings;
        let ask = || git::tip(settings, remote, reference);
        self.tips.entry((remote.clone(), reference.clone())).or_insert_with(ask).clone()
    }

    /// The tag with the highest version above that of `tag`, among those with the same prefix.
    pub fn newer_tag(&mut self, remote: &Remote, tag: &str) -> Option<String> {
        let (prefix, pinned) = version(tag)?;
        let ask = || git::tags(&self.settings, remote).unwrap_or_default();
        let tags = self.tags.entry(remote.clone()).or_insert_with(ask);
        let versions = tags.iter().filter_map(|tag| Some((version(tag)?, tag)));
        let newer = versions.filter(|((other, numbers), _)| *other == prefix && *numbers > pinned);
        newer.max().map(|(_, tag)| tag.clone())
    }
}

/// Refuses a `path` to a folder that the place's own repository ignores, as no clone would have it.
fn refuse_ignored(place: &Place, tree: &Tree, shown: &str) -> Result<(), Diagnostic> {
    let (Some(org), own) = (tree.ignored(), Ignored::in_place(place.root())) else { return Ok(()) };
    if org.is_private()? && org.repository() == own.repository() && !own.is_private()? {
        let message = format!("git ignores the source `{shown}`, so a clone would not have it");
        return Err(Diagnostic::new(Code::NoSource, message)
            .with_hint("commit that folder, or name its repository with `repo` and `ref`"));
    }
    Ok(())
}

/// The folder of the org `name` in the registry, if there is a registry.
pub(crate) fn registry_folder(settings: &Settings, name: &str) -> Option<PathBuf> {
    let plain = settings.registry.as_ref()?.join(name);
    let nested = plain.join("agent-context");
    Some(if nested.is_dir() { nested } else { plain })
}

/// Splits `v1.20` into `v` and `[1, 20]`. `None` for a pre-release such as `v2-rc1`.
fn version(tag: &str) -> Option<(&str, Vec<u64>)> {
    let (prefix, numbers) = tag.split_at(tag.find(|c: char| c.is_ascii_digit())?);
    let numbers = numbers.split(['.', '-']).map(|number| number.parse().ok());
    Some((prefix, numbers.collect::<Option<_>>()?))
}

/// A failure to get a git source, located at the value of the manifest that it is about.
pub(crate) fn explain(
    error: &git::Error,
    key: &str,
    manifest: &Manifest,
    repo: &Spanned<Remote>,
    reference: &Spanned<Reference>,
) -> Diagnostic {
    let code = if matches!(error, git::Error::Cache(_)) { Code::Cache } else { Code::Git };
    let at =
        if error.is_about_the_ref() { manifest.locate(reference) } else { manifest.locate(repo) };
    Diagnostic::new(code, format!("cannot get `{key}`: {error}")).at(at).with_hint(error.hint())
}
