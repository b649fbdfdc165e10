//! `build --stage`: adds a build to the commit under way, if that commit holds all of its sources.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
    sync::Arc,
};

use super::layers::Mount;
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, quoted},
        disk::HAS_EXECUTE_BIT,
        text::name,
    },
    build::{
        apply::{
            Ledger, Lock,
            shared::{self, Staged},
        },
        emit::Artifacts,
    },
    engines::Target,
    layers::{
        load,
        place::Place,
        source::{
            Ignored,
            git::{
                self,
                work_tree::{Difference, Index},
            },
            litter::is_in_litter,
        },
    },
    model::{
        Layer,
        paths::{self, LOCK, MANIFEST},
    },
};

/// The commit under way, as far as one place is concerned.
pub(super) struct PendingCommit<'a> {
    place: &'a Place,
    index: Index,
    /// The place's folder, from the top of the repository.
    root: String,
    /// The folders, from the place, that hold artifacts: its own, which is empty, and its members'.
    folders: BTreeSet<String>,
    /// Where the manifest's `links` lead.
    linked: Vec<String>,
    /// The source files that differ between the last commit, the index and the disk.
    sources: Vec<Difference>,
}

/// Those of `places` that the commit under way holds. Without git, that is all of them.
pub(crate) fn committed_places(mut places: Vec<Place>) -> Vec<Place> {
    if let Ok(index) = Index::open() {
        let manifest =
            |place: &Place| index.name_of(place.root()).map(|root| name::join(&root, MANIFEST));
        places.retain(|place| {
            manifest(place).is_some_and(|manifest| index.read(&manifest).is_some())
        });
    }
    places
}

impl<'a> PendingCommit<'a> {
    /// Reads the state of the place's sources in git. `registry` is the folder that overrides the
    /// manifest's source, if one does.
    pub fn open(
        place: &'a Place,
        layers: &[(Mount, Arc<Layer>)],
        ledger: &Ledger,
        registry: Option<&Path>,
    ) -> Result<Self, Diagnostic> {
        let index = Index::open().map_err(failed)?;
        let Some(root) = index.name_of(place.root()) else {
            let message =
                format!("`{place}` is not in the git repository of the working directory");
            return Err(Diagnostic::new(Code::Git, message)
                .with_hint("run `--stage` inside the place's repository"));
        };

        let mut named = vec![name::join(&root, MANIFEST)];
        let mut folders = Vec::new();
        for (Mount { tree, root: folder, .. }, layer) in layers {
            if let Some(top) = tree.local_root().and_then(|root| index.name_of(root)) {
                // Git sees a submodule as one entry, which differs if anything in it does.
                let steps =
                    name::ancestors(&top).chain([top.as_str()]).filter(|step| !step.is_empty());
                named.extend(steps.filter(|step| index.is_repository(step)).map(str::to_owned));
                folders.push(name::join(&top, folder));
                named.extend(layer.linked.iter().map(|path| name::join(&top, path)));
            }
        }
        let mut patterns: Vec<_> = named.iter().map(|path| literal(path)).collect();
        for folder in &folders {
            let escaped: String = folder
                .chars()
                .flat_map(|c| "*?[\\".contains(c).then_some('\\').into_iter().chain([c]))
                .collect();
            patterns.push(format!(":(glob,icase){}", name::join(&escaped, "*.md")));
            patterns.extend(
                load::source_paths()
                    .map(|kind| format!(":(literal,icase){}", name::join(folder, kind))),
            );
        }

        let mut sources = index.differences(&patterns, false).map_err(failed)?;
        sources.extend(index.hidden_differences(&patterns).map_err(failed)?);
        // A file that git ignores is not a source, unless git ignores the manifest too.
        if Ignored::in_place(place.root()).is_private()? {
            sources.push(Difference::unstaged(name::join(&root, MANIFEST)));
        }
        // A folder that a link leads to holds artifacts too.
        sources.retain(|it| !name::below(&it.path, &root).is_some_and(|path| ledger.lists(path)));
        sources.retain(|Difference { path, .. }| {
            named.iter().any(|source| source == path || name::below(path, source).is_some())
                || folders.iter().any(|folder| {
                    name::below(path, folder).is_some_and(|inside| {
                        load::is_source(inside) && !is_in_litter(&index.top().join(folder), inside)
                    })
                })
        });
        sources.extend(
            registry.map(|registry| {
                Difference::unstaged(format!("the registry {}", registry.display()))
            }),
        );
        let members = layers.iter().filter_map(|(mount, _)| mount.id.member_folder());
        let folders =
            [""].into_iter().chain(members).chain(ledger.members()).map(str::to_owned).collect();
        let links = layers.iter().filter(|(mount, _)| mount.id.member_folder().is_none());
        let linked = links.flat_map(|(mount, _)| mount.links.sources().map(|it| it.1)).collect();
        Ok(Self { place, index, root, folders, linked, sources })
    }

    /// Checks for unstaged sources. If there are some, the result is a note when the commit does
    /// not touch this place, and an error when it does, since a build from the disk would then
    /// commit more than was staged.
    pub fn unstaged_sources(&self) -> Result<Option<Diagnostic>, Diagnostic> {
        let unstaged: Vec<_> = self
            .sources
            .iter()
            .filter(|source| source.unstaged)
            .map(|source| &source.path)
            .collect();
        if unstaged.is_empty() {
            return Ok(None);
        }
        let outputs = self.outputs()?;
        let is_artifact = |path: &str| {
            self.inside(path) == Some(LOCK) || self.in_folders(path).any(Target::could_write)
        };
        let mut outputs = outputs
            .iter()
            .filter(|output| is_artifact(&output.path) || self.stages_entries(output));
        if self.sources.iter().any(|source| source.staged) || outputs.any(|output| output.staged) {
            let message = format!(
                "this commit changes the agent context, but not all of its sources are staged: {}",
                quoted(&unstaged)
            );
            let hint = "stage them with `git add`, or set them aside with `git stash --keep-index --include-untracked`; a registry that stands in for a source cannot be staged";
            return Err(Diagnostic::new(Code::Unstaged, message)
                .in_file(unstaged[0])
                .with_hint(hint));
        }
        let message = format!(
            "nothing was built, since this commit leaves out the changes to {}",
            quoted(&unstaged)
        );
        Ok(Some(Diagnostic::new(Code::NotStaged, message)))
    }

    /// Whether `output` is a settings file that is staged with the entries of an unstaged build.
    fn stages_entries(&self, output: &Difference) -> bool {
        let is_shared = self
            .in_folders(&output.path)
            .any(|path| Target::shared_files().any(|file| file.path == path));
        is_shared && self.index.differs_on_disk(&self.name(LOCK))
    }

    /// The shared files that must be staged. It is an error if staging one would include a person's
    /// unstaged settings. A build does not change those, so this can be checked before it writes.
    pub fn shared_files(
        &self,
        ledger: &mut Ledger,
        artifacts: &Artifacts,
    ) -> Result<Vec<String>, Diagnostic> {
        // An earlier build may have pruned what only the staged lock still lists.
        let staged_lock = self.index.read(&self.name(LOCK)).unwrap_or_default();
        if let Ok(lock) = Lock::parse(LOCK, &String::from_utf8_lossy(&staged_lock)) {
            ledger.admit(lock);
        }
        let versions = |path: &str| {
            [self.index.read(&self.name(path)), std::fs::read(self.place.root().join(path)).ok()]
        };
        let ignored: HashSet<_> = self
            .outputs()?
            .into_iter()
            .filter(|output| output.ignored)
            .map(|output| output.path)
            .collect();

        let mut behind = Vec::new();
        let compared = self.folders.iter().flat_map(|folder| {
            let none = Artifacts::default();
            let own = artifacts.by_folder().find(|(at, _)| at == folder).map_or(&none, |it| it.1);
            let member = (!folder.is_empty()).then(|| ledger.of_member(folder));
            let versions = |path: &str| versions(&name::join(folder, path));
            let compared = shared::compare_staged(member.as_ref().unwrap_or(ledger), own, versions);
            compared.into_iter().map(|(path, staged)| (name::join(folder, path), staged))
        });
        for (path, staged) in compared {
            let path = &path;
            match staged {
                _ if ignored.contains(&self.name(path)) => {}
                Staged::Current => {}
                Staged::Behind => behind.push(self.name(path)),
                Staged::Diverged => {
                    let message = format!(
                        "`{path}` needs generated entries, but also holds changes of yours that are not staged"
                    );
                    let hint = "stage the file with `git add`, or set your changes aside";
                    return Err(Diagnostic::new(Code::Unstaged, message)
                        .in_file(self.name(path))
                        .with_hint(hint));
                }
            }
        }
        Ok(behind)
    }

    /// Stages `shared` and the files that builds wrote or removed, and nothing that a person wrote.
    /// Warns of any that git ignores.
    pub fn stage(
        &self,
        ledger: &Ledger,
        artifacts: &Artifacts,
        shared: &[String],
    ) -> Result<Option<Diagnostic>, Diagnostic> {
        let files = || {
            artifacts.by_folder().flat_map(|(at, own)| {
                own.files.iter().map(move |it| (name::join(at, &it.path), it))
            })
        };
        let written: HashSet<_> = files().map(|(path, _)| path).chain([LOCK.to_owned()]).collect();
        let was_pruned = |path: &str| ledger.lists(path) && !self.place.root().join(path).is_file();
        let is_ours = |path: &String| {
            shared.contains(path)
                || self.inside(path).is_some_and(|path| written.contains(path) || was_pruned(path))
        };

        let outputs = self.outputs()?;
        let has_entries = |path: &str| {
            let (own, path) = artifacts.holding(self.inside(path).unwrap_or_default());
            own.entries.iter().any(|entry| entry.file.path == path)
        };
        let ignored = outputs
            .iter()
            .find(|output| output.ignored && (is_ours(&output.path) || has_entries(&output.path)));
        let warning = ignored.map(|output| {
            Diagnostic::new(Code::IgnoredArtifact, "git ignores what the build wrote here, so agents in a clone lack it until someone builds")
                .in_file(&output.path)
                .with_hint("take it out of `.gitignore`: the lock and every artifact are meant to be committed")
        });
        let outputs = outputs
            .iter()
            .filter(|output| output.unstaged && !output.ignored && is_ours(&output.path));
        let mut paths: Vec<_> = outputs.map(|output| output.path.as_str()).collect();
        self.index.stage(&paths).map_err(failed)?;

        if !HAS_EXECUTE_BIT {
            let scripts = files().filter(|(_, file)| file.executable == Some(true));
            let scripts: HashSet<_> = scripts.map(|(path, _)| self.name(&path)).collect();
            paths.retain(|path| scripts.contains(*path));
            self.index.stage_executable(&paths).map_err(failed)?;
        }
        Ok(warning)
    }

    /// The changed files among all the paths where a build could write an artifact or the lock.
    fn outputs(&self) -> Result<Vec<Difference>, Diagnostic> {
        let paths: BTreeSet<_> = Target::all()
            .flat_map(Target::paths)
            .chain(Target::inputs().map(|input| input.path))
            .chain(paths::COMMON_FOLDERS)
            .collect();
        // Git's command line is limited, so a member is asked about by whole folders.
        let tops: BTreeSet<_> = paths.iter().filter_map(|path| path.split('/').next()).collect();
        let members =
            self.folders.iter().skip(1).flat_map(|at| tops.iter().map(|top| name::join(at, top)));
        let own = paths.iter().chain([&LOCK]).map(ToString::to_string).chain(self.linked.clone());
        let patterns: Vec<_> = own.chain(members).map(|path| literal(&self.name(&path))).collect();
        self.index.differences(&patterns, true).map_err(failed)
    }

    /// `path` from the top of the place, and from that of each member that holds it.
    fn in_folders<'p>(&self, path: &'p str) -> impl Iterator<Item = &'p str> {
        let inside = self.inside(path);
        self.folders.iter().filter_map(move |folder| name::below(inside?, folder))
    }

    fn name(&self, path: &str) -> String {
        name::join(&self.root, path)
    }

    fn inside<'p>(&self, path: &'p str) -> Option<&'p str> {
        name::below(path, &self.root)
    }
}

fn literal(path: &str) -> String {
    format!(":(literal){path}")
}

#[expect(clippy::needless_pass_by_value, reason = "it is the argument of `map_err`")]
fn failed(error: git::Error) -> Diagnostic {
    Diagnostic::new(Code::Git, format!("cannot stage the build: {error}"))
        .with_hint("run `--stage` inside a git repository")
}
