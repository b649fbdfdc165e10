//! Compares generated files with the disk by content, and tells stale files from edited ones.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use rayon::prelude::*;

use super::{Cause, Change, Comparison, Site, change::Step, lost_lock};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location},
        disk::{Blob, Found, Kind},
        text::{as_text, digest::Digest, merge, name, with_lf},
    },
    build::emit::header,
    engines::{File, Target},
    layers::source::git::work_tree,
    model::{Origin, paths::GUARDS},
};

pub(super) const FORCE: &str = "`--force` saves the old bytes and goes on";

/// The execute bit of each file. If the source's bit is unknown, as on Windows, the lock's is used.
/// For a file that is new to the lock, that is the bit of its source in git's index.
pub(super) fn execute_bits(files: &[File], site: &Site<'_>) -> Vec<bool> {
    let mut staged = HashMap::new();
    let mut in_index = |origin: &Origin| {
        let top = site
            .place
            .root()
            .join(origin.layer.prefix.strip_prefix(&site.place.show(""))?.trim_start_matches('/'));
        let executable =
            staged.entry(top).or_insert_with_key(|top| work_tree::executable_files(top));
        Some(executable.contains(&*origin.path))
    };
    let mut bit = |file: &File| {
        let locked = site.ledger.file(&file.path).map(|record| record.executable).max();
        locked.or_else(|| in_index(file.origin_of(0)?)).unwrap_or(false)
    };
    files.iter().map(|file| file.executable.unwrap_or_else(|| bit(file))).collect()
}

pub(super) fn compare(
    site: &Site<'_>,
    files: &[File],
    executable: &[bool],
    has_execute_bit: bool,
) -> Comparison {
    let mut result = Comparison::default();
    let mut orphans = orphans(site, files, &mut result);

    let differences: Vec<_> = files
        .par_iter()
        .zip(executable)
        .with_min_len(16)
        .filter_map(|(file, &executable)| match site.read(&file.path) {
            Ok(Found::File(blob))
                if is_current(file, &blob)
                    && (!has_execute_bit || blob.executable == Some(executable)) =>
            {
                None
            }
            found => Some((file, executable, found)),
        })
        .collect();

    let mut obstacles = BTreeSet::new();
    for (file, executable, found) in differences {
        let change = match result.diagnostics.keep(found) {
            Some(Found::File(blob)) => replacement(site, file, blob),
            Some(Found::Missing) => creation(file),
            Some(Found::Blocked { at, kind }) => {
                if obstacles.insert(at.clone()) {
                    result.changes.extend(make_way(site, &at, kind, &mut orphans));
                }
                creation(file)
            }
            None => continue,
        };
        result.changes.push(Change { executable, runs: file.runs.clone(), ..change });
    }
    let unused =
        site.ledger.links().map(|(path, _)| path).filter(|path| !obstacles.contains(*path));
    for path in unused.filter(|path| !Target::shared_files().any(|file| file.path == *path)) {
        if let Some(removal) = site.adopted_link(path) {
            result.vacated.push(path.clone());
            result.changes.push(removal);
        }
    }
    handle_case_changes(files, executable, &mut orphans, &mut result.changes);
    align_context_files(site, files, &mut result.changes);
    result.changes.extend(orphans.into_values());
    result
}

impl Site<'_> {
    /// The change that removes the link at `path`, if `import` adopted it and it has not changed
    /// since.
    pub(super) fn adopted_link(&self, path: &str) -> Option<Change> {
        let is_link =
            || matches!(self.read(path), Ok(Found::Blocked { at, kind: Kind::Link }) if at == path);
        if !Target::could_follow(path) || !is_link() {
            return None;
        }
        let target = self.folder.link_target(path).ok()?;
        let is_adopted =
            self.ledger.links().any(|link| *link == (path.to_owned(), Digest::of(&target)));
        is_adopted.then(|| Change::new(path, Cause::Orphaned, Step::Clear).from(link_text(&target)))
    }

    pub(super) fn read(&self, path: &str) -> Result<Found, Diagnostic> {
        self.folder
            .read(path)
            .map_err(|error| Diagnostic::io("read", self.place.show(path), &error))
    }
}

fn link_text(target: &str) -> Vec<u8> {
    format!("a symbolic link to {target}\n").into_bytes()
}

fn is_current(file: &File, blob: &Blob) -> bool {
    blob.bytes == file.content.bytes
        || header::digest(&file.path, &blob.bytes) == file.content.digest
}

fn creation(file: &File) -> Change {
    Change::new(&file.path, Cause::Missing, Step::Write).to(Arc::clone(&file.content))
}

/// Who produced the bytes on disk.
enum Provenance {
    Build,
    /// Git, by merging what two builds wrote.
    Merge,
    /// A person, who changed what a build wrote.
    HandEdited,
    /// A person, who wrote the file from scratch.
    HandWritten,
}

/// Finds out who produced `bytes`. `wanted` is what this build would write, which may itself hold
/// conflict markers as an example.
fn provenance(site: &Site<'_>, path: &str, bytes: &[u8], wanted: &[u8]) -> Provenance {
    let ledger = site.ledger;
    let is_context = Target::is_context_file(path);
    let digest = header::digest(path, bytes);
    if ledger.file(path).any(|record| record.digest == digest)
        || (is_context && header::is_intact(bytes))
    {
        return Provenance::Build;
    }
    let has_new_markers = merge::openings(bytes) > merge::openings(wanted);
    let sides = if has_new_markers { as_text(bytes).and_then(merge::sides) } else { None };
    let first_side = sides.as_ref().map_or(bytes, |[ours, _]| ours.as_bytes());
    let was_ours =
        ledger.file(path).next().is_some() || (is_context && header::is_present(first_side));
    match was_ours {
        true if sides.is_some() || ledger.is_contested(path) => Provenance::Merge,
        // The guards gather many sources, so each side of a merge is likely to have its own.
        true if name::below(path, GUARDS).is_some() && !lost_lock::is_in_step(site) => {
            Provenance::Merge
        }
        true => Provenance::HandEdited,
        false => Provenance::HandWritten,
    }
}

fn replacement(site: &Site<'_>, file: &File, blob: Blob) -> Change {
    let (path, old) = (&file.path, &blob.bytes);
    let shown = site.place.show(path);
    let change = |cause| Change::new(path, cause, Step::Write).to(Arc::clone(&file.content));
    let change = match provenance(site, path, old, &file.content.bytes) {
        _ if is_current(file, &blob) => change(Cause::ModeChanged),
        // A context file that the lock does not list may be all that is left of its sources.
        Provenance::Build => {
            Change { needs_backup: site.ledger.file(path).next().is_none(), ..change(Cause::Stale) }
        }
        Provenance::Merge => Change { needs_backup: true, ..change(Cause::Stale) },
        Provenance::HandEdited => {
            let (line, offset) =
                first_difference(&with_lf(old), &file.content.bytes, Target::is_context_file(path));
            let source = file
                .origin_of(offset)
                .map_or_else(|| format!("`{}`", site.place.show(".agent/")), Origin::to_edit);
            let added = if Target::is_context_file(path) {
                "`agent-ctx import` keeps added lines; or "
            } else {
                ""
            };
            change(Cause::Edited).needs_force(
                Diagnostic::new(Code::Edited, format!("`{path}` was edited by hand"))
                    .at(Location::line(shown, line))
                    .with_hint(format!(
                        "{added}make the edit in {source} and delete this file; {FORCE}"
                    )),
            )
        }
        Provenance::HandWritten => {
            let advice = match file.origin_of(0) {
                Some(origin) => format!(
                    "adopt it with `agent-ctx import`, or rename it, since `{origin}` compiles to this path"
                ),
                None => "run `agent-ctx import`, which moves its text into `.agent/`".to_owned(),
            };
            change(Cause::Edited).needs_force(
                Diagnostic::new(
                    Code::InTheWay,
                    format!("`{path}` was written by hand, and a build would replace it"),
                )
                .in_file(shown)
                .with_hint(format!("{advice}; {FORCE}")),
            )
        }
    };
    change.from(blob.bytes)
}

/// The number of the first line at which `old` and `new` differ, and the offset in `new` up to
/// which they agree.
fn first_difference(old: &[u8], new: &[u8], skip_header: bool) -> (usize, usize) {
    let (old, new) =
        (old.split_inclusive(|&byte| byte == b'\n'), new.split_inclusive(|&byte| byte == b'\n'));
    let same = old
        .zip(new)
        .enumerate()
        .take_while(|(index, (old, new))| old == new || (skip_header && *index == 0));
    let (lines, bytes) =
        same.fold((0, 0_usize), |(lines, bytes), (_, (_, new))| (lines + 1, bytes + new.len()));
    (lines + 1, bytes.saturating_sub(usize::from(skip_header)))
}

/// The removal of each file that earlier builds own and this one does not write.
fn orphans(site: &Site<'_>, files: &[File], result: &mut Comparison) -> BTreeMap<String, Change> {
    let paths = site.ledger.paths_beyond(&files.iter().map(|file| file.path.as_str()));

    let mut orphans = BTreeMap::new();
    for path in paths {
        if !Target::could_write(path)
            && !site.links.ways_to(path).any(|way| Target::could_write(&way))
        {
            result.diagnostics.push(site.ledger.foreign_line_warning(path));
            continue;
        }
        // A folder or a link in place of the file, or a file behind a link, is not the build's to
        // remove.
        let bytes = match result.diagnostics.keep(site.read(path)) {
            Some(Found::File(blob)) => Some(blob.bytes),
            Some(Found::Missing) => None,
            Some(Found::Blocked { .. }) | None => continue,
        };
        result.vacated.push(path.to_owned());
        let Some(bytes) = bytes else { continue };
        let removal = Change::new(path, Cause::Orphaned, Step::Prune);
        let removal = match provenance(site, path, &bytes, &[]) {
            Provenance::Build => removal,
            Provenance::Merge => Change { needs_backup: true, ..removal },
            Provenance::HandEdited | Provenance::HandWritten => removal.needs_force(
                Diagnostic::new(
                    Code::Edited,
                    format!("`{path}` was edited by hand, and its source is gone"),
                )
                .in_file(site.place.show(path))
                .with_hint(format!("move it into `.agent/` to keep it, or delete it; {FORCE}")),
            ),
        };
        orphans.insert(path.to_owned(), removal.from(bytes));
    }
    orphans
}

/// Plans the removal of what is at `at`, where a generated file or one of its folders must go. An
/// obstacle that is not the build's own gets an objection.
pub(super) fn make_way(
    site: &Site<'_>,
    at: &str,
    kind: Kind,
    orphans: &mut BTreeMap<String, Change>,
) -> Option<Change> {
    let clearing = Change::new(at, Cause::Orphaned, Step::Clear);
    let in_the_way = |what: &str, hint: String| {
        Diagnostic::new(
            Code::InTheWay,
            format!("`{at}` is {what}, and stands where an artifact goes"),
        )
        .in_file(site.place.show(at))
        .with_hint(hint)
    };
    let stuck = |what| in_the_way(what, "move it away".to_owned());

    match kind {
        Kind::File => {
            if let Some(orphan) = orphans.get_mut(at) {
                orphan.step = Step::Clear;
                return None;
            }
            Some(match site.read(at) {
                Ok(Found::File(blob)) => clearing
                    .from(blob.bytes)
                    .needs_force(in_the_way("a file", format!("move it away; {FORCE}"))),
                _ => clearing.impossible(stuck("a file")),
            })
        }
        Kind::Link => {
            if let Some(removal) = site.adopted_link(at) {
                return Some(removal);
            }
            let hint = "agent-ctx never writes through a link: `agent-ctx import` adopts what it leads to; `--force` replaces the link and leaves its target alone";
            let old = link_text(&site.folder.link_target(at).unwrap_or_default());
            Some(clearing.from(old).needs_force(in_the_way("a symbolic link", hint.to_owned())))
        }
        Kind::Folder => {
            let Ok(entries) = site.folder.walk(at) else {
                return Some(clearing.impossible(stuck("a folder")));
            };
            let files = entries.into_iter().filter(|(_, kind)| *kind != Kind::Folder);
            let inside: Vec<_> = files.map(|(path, _)| path).collect();
            if !inside.iter().all(|path| orphans.contains_key(path)) {
                return Some(clearing.impossible(stuck("a folder with files of its own")));
            }
            for path in inside {
                orphans.entry(path).and_modify(|orphan| orphan.step = Step::Clear);
            }
            Some(clearing)
        }
        Kind::Other => Some(clearing.impossible(stuck("a special file"))),
    }
}

/// Handles a path that changed only in letter case. On a case-insensitive file system, pruning the
/// old spelling last would remove the new file, so the old one is removed first.
fn handle_case_changes(
    files: &[File],
    executable: &[bool],
    orphans: &mut BTreeMap<String, Change>,
    changes: &mut Vec<Change>,
) {
    if orphans.is_empty() {
        return;
    }
    let wanted: HashMap<_, _> = files
        .iter()
        .zip(executable)
        .map(|(file, executable)| (name::folded(&file.path), (file, executable)))
        .collect();
    let positions: HashMap<_, _> =
        changes.iter().enumerate().map(|(index, change)| (change.path.clone(), index)).collect();
    for orphan in orphans.values_mut() {
        let Some(&(file, &executable)) = wanted.get(&name::folded(&orphan.path)) else { continue };
        orphan.step = Step::Clear;
        let anew = Change { executable, ..creation(file) };
        match positions.get(&file.path) {
            Some(&index) if changes[index].old == orphan.old => changes[index] = anew,
            Some(_) => {}
            None => changes.push(anew),
        }
    }
}

/// When one context file is rewritten, also rewrites those that differ only in the version of
/// agent-ctx. They must stay identical, so that an engine which reads several sends only one.
fn align_context_files(site: &Site<'_>, files: &[File], changes: &mut Vec<Change>) {
    if !changes.iter().any(|change| Target::is_context_file(&change.path)) {
        return;
    }
    for file in files.iter().filter(|file| Target::is_context_file(&file.path)) {
        if !changes.iter().any(|change| change.path == file.path)
            && let Ok(Found::File(blob)) = site.read(&file.path)
            && *with_lf(&blob.bytes) != *file.content.bytes
        {
            changes.push(Change { cause: Cause::Stale, ..creation(file).from(blob.bytes) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        base::{
            disk::{Access, Folder},
            settings::Settings,
        },
        build::{
            apply::Ledger,
            pipeline::{Compiler, Opened},
        },
        layers::place::Place,
        model::Content,
    };

    #[test]
    fn without_an_execute_bit_the_lock_counts() {
        let root = tempfile::tempdir().unwrap();
        let path = format!("{}/a/run.sh", Target::skill_folders().next().unwrap());
        let content = Content::new("echo\n");
        let lock = format!("agent-ctx-lock\t1\nfile\t{path}\t{}\texecutable\n", content.digest);
        for (file, text) in
            [(".agent/manifest.yaml", ""), (".agent/build.lock", &lock), (&path, "echo\r\n")]
        {
            std::fs::create_dir_all(root.path().join(name::parent(file))).unwrap();
            std::fs::write(root.path().join(file), text).unwrap();
        }
        let (place, folder) = (Place::open(root.path()).unwrap(), Folder::open(root.path()));
        let ledger = Ledger::read(&place, &folder).unwrap();
        let site = Site {
            place: &place,
            folder: &folder,
            ledger: &ledger,
            links: &crate::engines::Links::default(),
        };

        let files = [File { path, content, executable: None, spans: Vec::new(), runs: None }];
        let bits = execute_bits(&files, &site);
        assert_eq!(bits, [true]);
        assert!(compare(&site, &files, &bits, false).changes.is_empty());
        assert_eq!(compare(&site, &files, &bits, true).changes[0].cause, Cause::ModeChanged);
    }

    #[test]
    fn a_new_asset_without_an_execute_bit_takes_that_of_the_index() {
        let root = tempfile::tempdir().unwrap();
        let skill = root.path().join(".agent/skills/a");
        std::fs::create_dir_all(&skill).unwrap();
        for (file, text) in [
            ("../../manifest.yaml", ""),
            ("SKILL.md", "---\ndescription: A.\n---\nA.\n"),
            ("run.sh", ""),
            ("data", ""),
        ] {
            std::fs::write(skill.join(file), text).unwrap();
        }
        for args in [
            &["init"][..],
            &["add", "--all"],
            &["update-index", "--chmod=+x", ".agent/skills/a/run.sh"],
        ] {
            let mut git = std::process::Command::new("git");
            git.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").current_dir(root.path());
            assert!(git.args(args).output().unwrap().status.success());
        }
        let (place, settings) = (Place::open(root.path()).unwrap(), Settings::default());
        let opened = Opened::new(&place, Access::Read, &settings).unwrap();
        let (_, mut artifacts) = Compiler::new(settings).render(&opened).unwrap();
        artifacts
            .files
            .retain(|file| file.path.ends_with("/run.sh") || file.path.ends_with("/data"));
        artifacts.files.iter_mut().for_each(|file| file.executable = None);

        let bits = execute_bits(&artifacts.files, &opened.site());
        let scripts: Vec<_> =
            artifacts.files.iter().map(|file| file.path.ends_with("/run.sh")).collect();
        assert!(bits == scripts && bits.contains(&true) && bits.contains(&false));
    }
}
