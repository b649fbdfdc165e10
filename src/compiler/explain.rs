//! `explain`: gathers what lies outside a composition, which is parent folders, disk and git.

use std::{collections::HashMap, path::Path};

use super::{Compiler, layers::Compiled, read_manifest};
use crate::{
    Place,
    diagnostic::{Code, Diagnostic, Result, count, nearest},
    disk::{self, Folder, Found},
    emit::{Stored, Target},
    explain::{self, Author, Costs, Lent, Trace},
    manifest::Manifest,
    model::{LayerKind, Origin},
    source::git::work_tree,
    text::{TextFile, name},
};

/// Where the lines of one artifact come from.
#[derive(Debug)]
pub(crate) struct Traced {
    pub path: String,
    /// Each with the commit of its source, unless that has changes which are not committed.
    pub traces: Vec<(Trace, Option<String>)>,
}

impl Compiler {
    pub(crate) fn costs(&mut self, place: &Place) -> Result<Costs> {
        let (opened, compiled, artifacts) = self.preview(place)?;
        Ok(Costs::new(
            &opened.manifest,
            &compiled.composition,
            &artifacts,
            lent(place, &opened.manifest),
        ))
    }

    /// The sources of the artifact at `path` in `place`, or of one `line` of it.
    pub(crate) fn trace(
        &mut self,
        place: &Place,
        path: &str,
        line: Option<usize>,
    ) -> Result<Traced> {
        let (opened, compiled, artifacts) = self.preview(place)?;
        let on_disk = match opened.folder.read(path) {
            Ok(Found::File(blob)) => {
                TextFile::decode(String::new(), blob.bytes).ok().map(|file| file.text)
            }
            _ => None,
        };
        let stored = artifacts.store.iter().find(|stored| stored.path == path).map(Stored::file);
        let file = artifacts.files.iter().find(|file| file.path == path).or(stored.as_ref());
        let mut entries =
            artifacts.entries.iter().filter(|entry| entry.file.path == path).peekable();
        let mut traces = match (file, entries.peek()) {
            (Some(file), _) => explain::of_file(file, on_disk.as_deref()),
            (None, Some(_)) => explain::of_entries(entries, on_disk.as_deref().unwrap_or_default()),
            (None, None) => {
                let hint =
                    match nearest(path, artifacts.files.iter().map(|file| file.path.as_str())) {
                        Some(artifact) => format!("did you mean `{}`?", place.show(artifact)),
                        None => "name a file that `agent-ctx build` writes, or a place".to_owned(),
                    };
                let error = Diagnostic::new(
                    Code::MissingFile,
                    format!("`{path}` is not an artifact of `{place}`"),
                );
                return Err(error.in_file(place.show(path)).with_hint(hint).into());
            }
        };

        if let Some(line) = line {
            let total = on_disk.map_or(traces.last().map_or(0, |last| *last.lines.end()), |text| {
                text.lines().count()
            });
            if line == 0 || line > total {
                let error = Diagnostic::new(
                    Code::InvalidValue,
                    format!("`{path}` has {}, and no line {line}", count(total, "line")),
                );
                return Err(error.in_file(place.show(path)).with_hint("count lines from 1").into());
            }
            traces.retain(|trace| trace.lines.contains(&line));
            if traces.is_empty() {
                traces.push(Trace {
                    lines: line..=line,
                    author: Author::Nobody,
                    line: None,
                    entry: None,
                });
            }
            for trace in &mut traces {
                trace.line = trace.line.map(|first| first + line - trace.lines.start());
                trace.lines = line..=line;
            }
        }
        let mut commits = HashMap::new();
        let with_commit = |trace: Trace| {
            let Author::Source(origin) = &trace.author else { return (trace, None) };
            let commit = commits
                .entry(origin.to_string())
                .or_insert_with(|| commit_of(&compiled, origin))
                .clone();
            (trace, commit)
        };
        Ok(Traced { path: path.to_owned(), traces: traces.into_iter().map(with_commit).collect() })
    }
}

/// The pin of a pinned layer, or else the commit that last changed the file.
fn commit_of(compiled: &Compiled, origin: &Origin) -> Option<String> {
    let (mount, layer) =
        compiled.layers.iter().find(|(_, layer)| layer.id.kind == origin.layer.kind)?;
    let Some(root) = mount.tree.local_root() else {
        return compiled.sources.first()?.commit().map(str::to_owned);
    };
    // The text of a `source` is named from the top of the tree.
    let folder = if origin.layer.prefix == layer.id.prefix { mount.root.as_str() } else { "" };
    work_tree::last_commit(root, &name::join(folder, &origin.path)).map(|commit| commit.to_string())
}

/// The context files above `place` that its engines load as well.
fn lent(place: &Place, manifest: &Manifest) -> Vec<Lent> {
    let is_git_root = |folder: &Path| folder.join(".git").symlink_metadata().is_ok();
    let levels_in_repository = place.root().ancestors().position(is_git_root).unwrap_or(0);
    let mut files: Vec<_> = Target::all().map(Target::context_file).collect();
    files.sort_unstable();
    files.dedup();

    let mut lent = Vec::new();
    for (level, folder) in place.root().ancestors().enumerate().skip(1) {
        for &file in &files {
            let reaches = |target: &&Target| {
                target.reads(file)
                    && (level <= levels_in_repository || target.context.reads_past_git_root)
            };
            let targets: Vec<_> =
                manifest.targets.iter().filter(reaches).map(|target| target.name).collect();
            let real = disk::real_path(&folder.join(file)).ok().filter(|_| !targets.is_empty());
            let found = real.and_then(|real| {
                Folder::open(real.parent()?).read(real.file_name()?.to_str()?).ok()
            });
            let Some(Found::File(blob)) = found else { continue };

            let parent = Place::open(folder).and_then(|parent| read_manifest(&parent)).ok();
            let label = |kind: LayerKind| manifest.label(kind).filter(|_| kind != LayerKind::Repo);
            let is_repeated = |kind: LayerKind| {
                parent.as_ref().is_some_and(|parent| {
                    parent.context.contains(&kind)
                        && label(kind).is_some()
                        && parent.label(LayerKind::Org) == label(LayerKind::Org)
                        && parent.label(kind) == label(kind)
                })
            };
            let (repeated, own): (Vec<_>, Vec<_>) =
                manifest.context.iter().partition(|&&kind| is_repeated(kind));
            lent.push(Lent {
                file: place.show(&("../".repeat(level) + file)),
                targets,
                bytes: blob.bytes.len(),
                tokens: explain::tokens(blob.bytes.len()),
                context: (!repeated.is_empty())
                    .then(|| own.into_iter().map(LayerKind::name).collect()),
                repeated: repeated.into_iter().filter_map(label).collect(),
            });
        }
    }
    lent
}
