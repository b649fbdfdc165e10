//! Resolves sources, and remembers each answer so that many places cost one look-up.

use std::{
    collections::HashMap,
    hash::Hash,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use indexmap::IndexSet;

use super::{
    Cache, Commit, Ignored, Pin, ResolvedSource, Tree, git, registry_folder, snapshot::Snapshot,
    stand_in,
};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic},
        disk,
        settings::Settings,
    },
    layers::{
        manifest::{Dependency, Reference, Remote, Source},
        place::Place,
    },
};

/// How many git processes run at once.
const MAX_TRANSFERS: usize = 8;

type Fetched = Result<(Commit, Arc<Snapshot>), git::Error>;

#[derive(Debug)]
pub(crate) struct Resolver {
    settings: Settings,
    folders: HashMap<PathBuf, Arc<Tree>>,
    commits: HashMap<(Remote, Commit), Fetched>,
    tips: HashMap<(Remote, Reference), Result<git::Tip, git::Error>>,
    tags: HashMap<Remote, Result<Vec<String>, git::Error>>,
}

impl Resolver {
    pub fn new(settings: Settings) -> Self {
        let (folders, commits, tips, tags) = Default::default();
        Self { settings, folders, commits, tips, tags }
    }

    /// Resolves the source of `dependency`. A git source stays at the pin `locked`, if that is given.
    pub fn resolve(
        &mut self,
        place: &Place,
        dependency: &Dependency,
        locked: Option<Pin>,
    ) -> Result<ResolvedSource, Diagnostic> {
        let Dependency { name, subdir, source, .. } = dependency;
        let (key, checkout) = (dependency.key(), stand_in(&self.settings, dependency));
        let (tree, pin) = match (&checkout, source) {
            (Some(folder), _) => {
                let tree = self.checkout(&if subdir.is_empty() {
                    folder.clone()
                } else {
                    folder.join(subdir)
                });
                (tree.map_err(|error| error.at(dependency.locate(name)))?, locked)
            }
            (None, Some(Source::Path(path))) => {
                let folder = Path::new(&path.value).join(subdir);
                let shown = place.show(&disk::shown(&folder));
                let hint = "`path` is relative to the folder that holds `.agent/`";
                let tree = self.folder(&place.root().join(folder), &shown, hint);
                let tree =
                    tree.and_then(|tree| refuse_ignored(place, &tree, &shown).map(|()| tree));
                (tree.map_err(|error| error.at(dependency.locate(path)))?, None)
            }
            (None, Some(Source::Git { repo, reference })) => {
                let pinned =
                    self.pinned(place, &key, (&repo.value, &reference.value), subdir, locked);
                let (tree, pin) = pinned.map_err(|error| {
                    let is_ref = error.is_about_the_ref();
                    error.about(&key).at(if is_ref {
                        dependency.locate(reference)
                    } else {
                        dependency.locate(repo)
                    })
                })?;
                if !subdir.is_empty() && !matches!(tree.kind(""), Ok(Some(disk::Kind::Folder))) {
                    let message =
                        format!("`{key}` has no folder `{subdir}` at {}", pin.commit.short());
                    let error =
                        Diagnostic::new(Code::MissingFile, message).with_hint("correct `subdir`");
                    return Err(error.at(dependency.locate(repo)));
                }
                (Arc::new(tree), Some(pin))
            }
            (None, None) => {
                let hint = format!(
                    "add `{key}` under `sources`, with `repo` and `ref` or with `path`; or pass `--registry`"
                );
                let error = Diagnostic::new(Code::NoSource, format!("`{key}` has no source"));
                return Err(error.at(dependency.locate(name)).with_hint(hint));
            }
        };
        Ok(ResolvedSource { key, tree, pin, overridden: checkout.is_some() })
    }

    /// The files of `dependency`, if they are in a folder or if the cache has `commit`. It runs no git.
    pub fn resolve_offline(
        &mut self,
        place: &Place,
        dependency: &Dependency,
        commit: Option<&Commit>,
    ) -> Option<Arc<Tree>> {
        let (None, Some((repo, _))) = (stand_in(&self.settings, dependency), dependency.git())
        else {
            return self.resolve(place, dependency, None).ok().map(|source| source.tree);
        };
        let (remote, commit) = (repo.anchored(place.root()), commit?);
        let snapshot = Arc::new(Cache::new(&self.settings).ok()?.find(&remote, commit)?);
        Some(Arc::new(Tree::committed(snapshot, &dependency.key(), commit, &dependency.subdir)))
    }

    /// The files of the org `name` in the registry, if there is a registry.
    pub fn registered(&mut self, name: &str) -> Option<Result<Arc<Tree>, Diagnostic>> {
        Some(self.checkout(&registry_folder(&self.settings, name)?))
    }

    fn checkout(&mut self, root: &Path) -> Result<Arc<Tree>, Diagnostic> {
        let hint = "create that folder, or correct `--source`, `--registry` or `AGENT_REGISTRY`";
        self.folder(root, &disk::shown(root), hint)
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

    /// The files below `subdir` of a git source, fetched if need be.
    pub fn pinned(
        &mut self,
        place: &Place,
        key: &str,
        (repo, reference): (&Remote, &Reference),
        subdir: &str,
        locked: Option<Pin>,
    ) -> Result<(Tree, Pin), git::Error> {
        let remote = self.remote_for(place, repo);
        let git::Tip { commit: wanted, name } = match locked {
            Some(pin) => git::Tip { commit: pin.commit, name: None },
            None => self.tip(place, repo, reference)?,
        };
        let fetch = |(remote, wanted): &(Remote, Commit)| {
            fetch(&self.settings, remote, wanted, name.as_deref())
        };
        let (commit, snapshot) =
            self.commits.entry((remote, wanted)).or_insert_with_key(fetch).clone()?;
        let tree = Tree::committed(snapshot, key, &commit, subdir);
        Ok((tree, Pin { repo: repo.to_string(), reference: reference.to_string(), commit }))
    }

    /// Anchors `repo` at `place`, and has git take the settings that hold there.
    fn remote_for(&mut self, place: &Place, repo: &Remote) -> Remote {
        self.settings.git_place = Some(place.root().to_owned());
        repo.anchored(place.root())
    }

    /// The git sources among `dependencies` for which no checkout stands in.
    fn git_source(
        &mut self,
        place: &Place,
        dependency: &Dependency,
    ) -> Option<(Remote, Reference)> {
        let (repo, reference) = dependency.git()?;
        let is_read = stand_in(&self.settings, dependency).is_none();
        is_read.then(|| (self.remote_for(place, repo), reference.clone()))
    }

    /// Asks in parallel where the refs of `dependencies` point, and with `lists_tags` for their tags.
    pub fn look_up<'a>(
        &mut self,
        place: &Place,
        dependencies: impl Iterator<Item = &'a Dependency>,
        lists_tags: bool,
    ) {
        let sources: Vec<_> = dependencies.filter_map(|it| self.git_source(place, it)).collect();
        let settings = &self.settings;
        fill(&mut self.tips, sources.clone(), |(remote, reference)| {
            git::tip(settings, remote, reference)
        });
        let is_tag = |source: &_| {
            self.tips.get(source).is_some_and(|tip| tip.as_ref().is_ok_and(git::Tip::is_tag))
        };
        let tagged =
            sources.into_iter().filter(|it| lists_tags && is_tag(it)).map(|(remote, _)| remote);
        fill(&mut self.tags, tagged.collect(), |remote| git::tags(settings, remote));
    }

    /// Fetches in parallel what [`resolve`](Self::resolve) will need for each dependency and its pin.
    pub fn prefetch(&mut self, place: &Place, dependencies: &[(&Dependency, Option<Pin>)]) {
        let unpinned = dependencies.iter().filter(|(_, pin)| pin.is_none());
        self.look_up(place, unpinned.map(|&(dependency, _)| dependency), false);
        let mut names = HashMap::new();
        for (dependency, pin) in dependencies {
            let Some(source) = self.git_source(place, dependency) else { continue };
            match (pin, self.tips.get(&source)) {
                (Some(pin), _) => names.insert((source.0, pin.commit.clone()), None),
                (None, Some(Ok(tip))) => {
                    names.insert((source.0, tip.commit.clone()), tip.name.clone())
                }
                (None, _) => continue,
            };
        }
        let settings = &self.settings;
        fill(&mut self.commits, names.keys().cloned().collect(), |key| {
            fetch(settings, &key.0, &key.1, names[key].as_deref())
        });
    }

    /// Where `reference` points now.
    pub fn tip(
        &mut self,
        place: &Place,
        repo: &Remote,
        reference: &Reference,
    ) -> Result<git::Tip, git::Error> {
        let key = (self.remote_for(place, repo), reference.clone());
        let ask = |(remote, reference): &_| git::tip(&self.settings, remote, reference);
        self.tips.entry(key).or_insert_with_key(ask).clone()
    }

    fn tags(&mut self, place: &Place, repo: &Remote) -> Result<&[String], git::Error> {
        let remote = self.remote_for(place, repo);
        let tags = self.tags.entry(remote).or_insert_with_key(|it| git::tags(&self.settings, it));
        tags.as_deref().map_err(Clone::clone)
    }

    /// If `reference` is a tag, the one with the highest version above it among those that are
    /// numbered like it.
    pub fn newer_tag(
        &mut self,
        place: &Place,
        repo: &Remote,
        reference: &Reference,
    ) -> Result<Option<String>, git::Error> {
        let name = self.tip(place, repo, reference)?.name.unwrap_or_default();
        let Some((prefix, pinned)) = name.strip_prefix("refs/tags/").and_then(version) else {
            return Ok(None);
        };
        let versions = self.tags(place, repo)?.iter().filter_map(|tag| Some((version(tag)?, tag)));
        let newer = versions.filter(|((other, numbers), _)| *other == prefix && *numbers > pinned);
        Ok(newer.max().map(|(_, tag)| tag.clone()))
    }

    /// The newest release tag, such as `v1.2.0`, or else the default branch.
    pub fn default_ref(&mut self, place: &Place, repo: &Remote) -> Result<String, git::Error> {
        let versions = self.tags(place, repo)?.iter().filter_map(|tag| Some((version(tag)?, tag)));
        let releases = versions.filter(|((prefix, _), _)| matches!(*prefix, "" | "v"));
        match releases.map(|((prefix, numbers), tag)| (prefix, numbers, tag)).max() {
            Some((.., tag)) => Ok(tag.clone()),
            None => git::default_branch(&self.settings, &repo.anchored(place.root())),
        }
    }
}

fn fetch(settings: &Settings, remote: &Remote, wanted: &Commit, name: Option<&str>) -> Fetched {
    let (commit, snapshot) = Cache::new(settings)?.get(remote, wanted, name)?;
    Ok((commit, Arc::new(snapshot)))
}

/// Adds the `keys` that `memo` lacks. The work waits for the network, so it has threads of its own.
fn fill<K: Eq + Hash + Send, V: Send>(
    memo: &mut HashMap<K, V>,
    keys: Vec<K>,
    ask: impl Fn(&K) -> V + Sync,
) {
    let missing: IndexSet<_> = keys.into_iter().filter(|key| !memo.contains_key(key)).collect();
    let helpers = missing.len().min(MAX_TRANSFERS).saturating_sub(1);
    let (missing, memo) = (Mutex::new(missing), Mutex::new(memo));
    let next = || missing.lock().unwrap_or_else(PoisonError::into_inner).pop();
    let work = || {
        while let Some(key) = next() {
            let answer = ask(&key);
            memo.lock().unwrap_or_else(PoisonError::into_inner).insert(key, answer);
        }
    };
    thread::scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(work);
        }
        work();
    });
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

/// Splits `v1.20` into `v` and `[1, 20]`. `None` for a pre-release such as `v2-rc1`.
fn version(tag: &str) -> Option<(&str, Vec<u64>)> {
    let (prefix, numbers) = tag.split_at(tag.find(|c: char| c.is_ascii_digit())?);
    let numbers = numbers.split(['.', '-']).map(|number| number.parse().ok());
    Some((prefix, numbers.collect::<Option<_>>()?))
}
