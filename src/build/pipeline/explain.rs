//! Gathers what `explain` needs beyond a composition: parent folders, the files on disk, and git.

use std::collections::{BTreeMap, HashMap};

use super::{Compiler, layers::Compiled, opened::Opened, read_manifest};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Result, count},
        disk::{self, Access, Folder, Found},
        text::{Named, data::Spanned, name, spelling::nearest, yaml::lenient},
    },
    build::{
        emit::{Artifacts, Stored},
        explain::{self, Author, Costs, ParentContext, Trace},
    },
    engines::{
        Target,
        read::{Form, Page, without_ending},
    },
    layers::{
        manifest::{Budget, Manifest},
        place::Place,
        source::{TreeId, git::work_tree},
    },
    model::{LayerId, Origin, paths::LAYER},
};

/// Where the lines of one artifact come from.
#[derive(Debug)]
pub(crate) struct Traced {
    pub path: String,
    /// Each trace with the commit of its source, or `None` if the source has uncommitted changes.
    pub traces: Vec<(Trace, Option<String>)>,
}

impl Compiler {
    /// Renders `place`. If it is over its budget, it is rendered without one, so that `explain` can
    /// show what to shrink. A `trial` budget replaces that of the manifest.
    fn even_over_budget<'a>(
        &mut self,
        place: &'a Place,
        trial: Option<usize>,
    ) -> Result<(Opened<'a>, Compiled, Artifacts)> {
        let mut opened = Opened::new(place, Access::Read, &self.settings)?;
        if let Some(bytes) = trial {
            let value = Budget { bytes, overflows: true };
            opened.manifest.budget = Some(Spanned { value, span: 0..0, key: 0..0 });
        }
        let is_over = |found: &Diagnostic| found.kind() == Code::OverBudget;
        let (compiled, artifacts) = match self.render(&opened) {
            Err(error) if error.diagnostics().iter().any(is_over) => {
                let budget = opened.manifest.budget.take();
                let rendered = self.render(&opened)?;
                opened.manifest.budget = budget;
                rendered
            }
            rendered => rendered?,
        };
        Ok((opened, compiled, artifacts))
    }

    /// What each engine loads in `place`. With a `member`, no other member is listed.
    pub(crate) fn costs(
        &mut self,
        place: &Place,
        member: Option<&str>,
        trial: Option<usize>,
    ) -> Result<Costs> {
        let (Opened { manifest, folder, .. }, compiled, artifacts) =
            self.even_over_budget(place, trial)?;
        let parents = parent_contexts(place, &manifest);
        let others = |target| other_context(&folder, &manifest, &artifacts, target);
        let mut costs = Costs::new(&manifest, &compiled.composition, &artifacts, parents, others);
        if let Some(wanted) = member {
            costs.members.retain(|member| member.folder == wanted);
            if costs.members.is_empty() {
                let message =
                    format!("`{}` is neither a place nor a member of one", place.show(wanted));
                let hint =
                    "give it a `.agent/` folder, and list it under `members` in the manifest";
                return Err(Diagnostic::new(Code::NoPlace, message).with_hint(hint).into());
            }
        }
        Ok(costs)
    }

    /// The sources of the artifact at `path` in `place`, or of one `line` of it.
    pub(crate) fn trace(
        &mut self,
        place: &Place,
        path: &str,
        line: Option<usize>,
    ) -> Result<Traced> {
        let (opened, compiled, artifacts) = self.even_over_budget(place, None)?;
        let on_disk = opened.folder.read_text(path, path).ok().flatten().map(|file| file.text);
        let (own, inside) = artifacts.holding(path);
        let stored = own.store.iter().find(|stored| stored.path == inside).map(Stored::file);
        let file = own.files.iter().find(|file| file.path == inside).or(stored.as_ref());
        let mut entries = own.entries.iter().filter(|entry| entry.file.path == inside).peekable();
        let mut traces = match (file, entries.peek()) {
            (Some(file), _) => explain::of_file(file, on_disk.as_deref()),
            (None, Some(_)) => explain::of_entries(entries, on_disk.as_deref().unwrap_or_default()),
            (None, None) => return Err(no_artifact(place, path, &artifacts).into()),
        };

        if let Some(line) = line {
            let last = traces.last().map_or(0, |trace| *trace.lines.end());
            let total = on_disk.map_or(last, |text| text.lines().count());
            if line == 0 || line > total {
                let message = format!("`{path}` has {}, and no line {line}", count(total, "line"));
                let error = Diagnostic::new(Code::InvalidValue, message).in_file(place.show(path));
                return Err(error.with_hint("count lines from 1").into());
            }
            traces = explain::of_line(traces, line);
        }
        let mut commits = HashMap::new();
        let decisions = compiled.composition.items.documents.iter().filter(|one| one.is_decisions);
        let with_commit = |trace: Trace| {
            let Author::Source(origin) = &trace.author else { return (trace, None) };
            if decisions.clone().any(|block| block.origin == *origin) {
                let author = Author::Decisions(origin.layer.id.label.clone());
                return (Trace { author, ..trace }, None);
            }
            let commit = commits
                .entry(origin.to_string())
                .or_insert_with(|| commit_of(&compiled, origin))
                .clone();
            (trace, commit)
        };
        Ok(Traced { path: path.to_owned(), traces: traces.into_iter().map(with_commit).collect() })
    }
}

/// The files that `target` loads at start beside or in place of the generated context files, each with its size.
fn other_context(
    folder: &Folder,
    manifest: &Manifest,
    artifacts: &Artifacts,
    target: Target,
) -> Vec<(String, usize)> {
    let text = |path: &str| {
        let built = artifacts.files.iter().find(|file| file.path == path);
        let real = manifest
            .links
            .sources()
            .find_map(|(at, real, ..)| Some(name::join(&real, name::at_or_below(path, at)?)));
        let on_disk = || Some(folder.read_text(real.as_deref().unwrap_or(path), path).ok()??.text);
        built.map(|file| String::from_utf8_lossy(&file.content.bytes).into_owned()).or_else(on_disk)
    };
    let is_generated = |path: &str| {
        Target::is_context_file(path) && artifacts.files.iter().any(|it| it.path == path)
    };
    let mut files: BTreeMap<_, _> = target
        .context
        .hidden_by
        .into_iter()
        .filter_map(|path| Some((path.to_owned(), text(path)?.len())))
        .collect();
    for input in Target::inputs().filter(|input| !input.stays && target.loads(input.path)) {
        match input.form {
            Form::Context if !is_generated(input.path) => {
                files.extend(text(input.path).map(|text| (input.path.to_owned(), text.len())));
            }
            Form::Pages(ending, read) => {
                let on_disk =
                    folder.walk(input.path).unwrap_or_default().into_iter().map(|it| it.0);
                let built = artifacts.files.iter().map(|file| file.path.clone());
                for path in
                    on_disk.chain(built.filter(|path| name::below(path, input.path).is_some()))
                {
                    let Some(text) = without_ending(&path, ending).and_then(|_| text(&path)) else {
                        continue;
                    };
                    let (head, body) = lenient::split(&text);
                    let page = Page { name: String::new(), keys: head.keys, body: String::new() };
                    if read(page).is_ok_and(|item| item.is_always_loaded()) {
                        files.insert(path, body.len());
                    }
                }
            }
            _ => {}
        }
    }
    Vec::from_iter(files)
}

fn no_artifact(place: &Place, path: &str, artifacts: &Artifacts) -> Diagnostic {
    // A path in `.agent/` is a source, so it gets no suggestion, however like an artifact's it is.
    let near = nearest(path, artifacts.files.iter().map(|file| file.path.as_str()));
    let hint = match near {
        Some(artifact) if name::below(path, LAYER).is_none() => {
            format!("did you mean `{}`?", place.show(artifact))
        }
        _ => "name a place, or a file that `agent-ctx build` writes, as in `FILE` or `FILE:12`"
            .to_owned(),
    };
    let message = format!("`{path}` is not an artifact of `{place}`");
    Diagnostic::new(Code::MissingFile, message).in_file(place.show(path)).with_hint(hint)
}

/// The pin of a pinned layer, or else the commit that last changed the file.
fn commit_of(compiled: &Compiled, origin: &Origin) -> Option<String> {
    let (mount, _) = compiled.layers.iter().find(|(_, layer)| layer.id == origin.layer.id)?;
    let root = match mount.tree.id() {
        TreeId::Commit(commit, _) => return Some(commit.to_string()),
        TreeId::Folder(root) => root,
    };
    work_tree::last_commit(&root, &origin.in_source()).map(|commit| commit.to_string())
}

/// Whether the place `parent` also compiles the prose of `layer`, from the same org as `manifest`.
fn repeats(parent: &Manifest, manifest: &Manifest, layer: &LayerId) -> bool {
    let org = |manifest: &Manifest| manifest.org.as_ref().map(|org| org.id());
    !layer.is_repo() && parent.context.contains(layer) && org(parent) == org(manifest)
}

/// The context files above `place` that its engines load as well.
fn parent_contexts(place: &Place, manifest: &Manifest) -> Vec<ParentContext> {
    let levels_in_repository =
        place.root().ancestors().position(crate::base::disk::is_git_root).unwrap_or(0);
    let mut files: Vec<_> = Target::all().map(Target::context_file).collect();
    files.sort_unstable();
    files.dedup();

    let mut parent_contexts = Vec::new();
    for (level, folder) in place.root().ancestors().enumerate().skip(1) {
        for &file in &files {
            let reaches = |target: &&Target| {
                target.reads(file)
                    && (level <= levels_in_repository || target.context.reads_past_git_root)
            };
            let targets: Vec<_> =
                manifest.targets.iter().filter(reaches).map(|target| target.name).collect();
            if targets.is_empty() {
                continue;
            }
            let real = disk::real_path(&folder.join(file)).ok();
            let found = real.and_then(|real| {
                Folder::open(real.parent()?).read(real.file_name()?.to_str()?).ok()
            });
            let Some(Found::File(blob)) = found else { continue };

            let parent = Place::open(folder).and_then(|parent| read_manifest(&parent)).ok();
            let is_repeated =
                |layer| parent.as_ref().is_some_and(|parent| repeats(parent, manifest, layer));
            let (repeated, own): (Vec<&LayerId>, Vec<_>) =
                manifest.context.iter().partition(|&layer| is_repeated(layer));
            parent_contexts.push(ParentContext {
                file: place.show(&("../".repeat(level) + file)),
                targets,
                bytes: blob.bytes.len(),
                tokens: explain::tokens(blob.bytes.len()),
                context: (!repeated.is_empty())
                    .then(|| own.into_iter().map(|layer| layer.kind.name()).collect()),
                repeated: repeated.into_iter().map(|layer| layer.label.clone()).collect(),
            });
        }
    }
    parent_contexts
}
