//! Settings files that people edit too. A build owns individual entries in them, identified by
//! value, and leaves everything else as it is.

mod data;
mod document;
mod json;
mod kept;
mod order;
mod reconcile;
mod toml;
mod view;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde_json::Value;

use super::{Cause, Change, Comparison, Ledger, Site, change::Step, files};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Severity, quoted, redact},
        disk::{Found, Kind},
        text::merge,
    },
    build::emit::Artifacts,
    engines::{Entry, SharedFile, Slot, Syntax, Target},
    model::Content,
};
pub(super) use data::entries_beyond;
use document::SettingsDocument;
use reconcile::{Claims, Reconciliation};
pub(super) use view::diff;

/// For each shared file, the entries that this build wants and those that the ledger records.
fn claims<'a>(
    ledger: &'a Ledger,
    artifacts: &'a Artifacts,
    mut on_foreign_line: impl FnMut(&str),
) -> BTreeMap<&'static SharedFile, Claims<'a>> {
    let mut files: BTreeMap<_, Claims<'_>> =
        artifacts.shared.iter().map(|&file| (file, Claims::default())).collect();
    for entry in &artifacts.entries {
        files.entry(entry.file).or_default().wanted.push(entry);
    }
    for entry in ledger.kept() {
        if let Some(file) = Target::could_share(&entry.file, &entry.slot) {
            files.entry(file).or_default().kept.insert((&entry.slot, entry.digest));
        }
    }
    for entry in ledger.entries() {
        let Some(file) = Target::could_share(&entry.file, &entry.slot) else {
            on_foreign_line(&entry.file);
            continue;
        };
        // Where the two sides of a merge disagree, the entry is the person's.
        let claims = files.entry(file).or_default();
        if !claims.kept.contains(&(&entry.slot, entry.digest)) {
            claims.owned.push(entry);
        }
    }
    files
}

pub(super) fn compare(site: &Site<'_>, artifacts: &Artifacts) -> Comparison {
    let mut result = Comparison::default();
    for (file, claims) in claims(site.ledger, artifacts, |path| {
        result.diagnostics.push(site.ledger.foreign_line_warning(path));
    }) {
        let compared = compare_file(site, file, claims, artifacts, &mut result);
        result.diagnostics.keep(compared);
    }
    result
}

/// The errors of those shared files of `targets` that do not parse.
pub(crate) fn syntax_errors(site: &Site<'_>, targets: &[Target]) -> Vec<Diagnostic> {
    let files: BTreeSet<_> = targets.iter().flat_map(|target| target.shared).collect();
    let error = |file: &'static SharedFile| match site.read(file.path) {
        Ok(Found::File(blob)) if merge::openings(&blob.bytes) == 0 => {
            open(file, &site.place.show(file.path), &blob.bytes, &Claims::default()).err()
        }
        _ => None,
    };
    files.into_iter().filter_map(|file| error(file)).collect()
}

fn compare_file(
    site: &Site<'_>,
    file: &'static SharedFile,
    mut claims: Claims<'_>,
    artifacts: &Artifacts,
    result: &mut Comparison,
) -> Result<(), Diagnostic> {
    let wanted = claims.wanted.iter().map(|entry| (&entry.slot, &entry.value));
    let fresh = (!claims.wanted.is_empty()).then(|| document::render(file, wanted));
    let is_fresh = |bytes: &[u8]| fresh.as_ref().is_some_and(|fresh| fresh.as_bytes() == bytes);
    let is_adopted_link = site.adopted_link(file.path).is_some();
    let old = match site.read(file.path)? {
        // The settings behind the link become a file of their own, and its target stays as it is.
        _ if is_adopted_link => Some(
            std::fs::read(site.folder.join(file.path))
                .map_err(|error| Diagnostic::io("read", site.place.show(file.path), &error))?,
        ),
        Found::File(blob) if is_fresh(&blob.bytes) && claims.unowned().is_empty() => return Ok(()),
        Found::File(blob) => Some(blob.bytes),
        Found::Missing => None,
        Found::Blocked { .. } if fresh.is_none() => return Ok(()),
        Found::Blocked { at, kind } => {
            result.changes.extend(make_way(site, file, &at, kind));
            None
        }
    };
    if fresh.is_none() && !claims.owned.is_empty() {
        result.vacated.push(file.path.to_owned());
    }
    let change = Change::new(file.path, Cause::Missing, Step::Merge);
    let Some(old) = old else {
        let entries = claims.wanted.iter().map(|entry| reconcile::addition(entry)).collect();
        result
            .changes
            .extend(fresh.map(|fresh| Change { entries, ..change.to(Content::new(fresh)) }));
        return Ok(());
    };

    let shown = site.place.show(file.path);
    let (document, conflicted) = match open(file, &shown, &old, &claims) {
        // A file in which a build has no entry, old or new, is not the build's to judge.
        Err(_) if fresh.is_none() && claims.owned.is_empty() => return Ok(()),
        opened => opened?,
    };
    kept::update(site, file, &mut claims, &document.data, conflicted, result);
    let claims = &claims;
    let overruled = |document: &SettingsDocument| {
        order::overruled(file, &document.data, claims)
            .into_iter()
            .map(|warning| warning.in_file(&shown))
    };
    result.diagnostics.extend(
        misread_context(file, &document.data, artifacts).map(|warning| warning.in_file(&shown)),
    );
    let comments = document.comments();
    if !claims.wanted.is_empty()
        && let Some(warning) = document.warn_of_comments()
    {
        if claims.wanted.iter().any(|entry| entry.slot.restricts()) {
            return Err(warning.with_severity(Severity::Error));
        }
        result.diagnostics.push(warning);
    }
    let Reconciliation { entries, cause, objections } =
        claims.reconcile(site.ledger, file, &document.data);
    if entries.is_empty() && objections.is_empty() && !conflicted && !is_adopted_link {
        result.diagnostics.extend(overruled(&document));
        return Ok(());
    }

    // A file that holds only generated entries is rendered from scratch, so that its bytes depend
    // on the sources alone and not on earlier builds.
    let mut rest = claims.foreign(&document.data);
    if let Some((key, value)) = file.preamble {
        data::remove(&mut rest, &Slot::key([key]), |found| *found == value);
    }
    // An entry that `import` adopted still has the text that a person wrote, so it is private.
    let is_imported = site.ledger.is_imported(file.path);
    let is_private =
        is_imported || conflicted || !data::is_empty(&rest) || !document.is_only_data();
    data::remove_all(&mut rest, &entries);
    let new = if comments.is_empty() && data::is_empty(&rest) {
        fresh
    } else {
        Some(document.edit(&entries)?)
    };
    if file.ordered.is_some()
        && let Some(new) = &new
    {
        result.diagnostics.extend(overruled(&SettingsDocument::parse(
            file,
            &shown,
            new.as_bytes(),
            claims,
        )?));
    }
    let loses_comments = new.as_ref().is_some_and(|new| document.loses_a_comment(new));

    let cause = if conflicted { Cause::Stale } else { cause };
    let change = Change {
        cause,
        entries: view::masked(entries, if is_imported { &[] } else { &claims.owned }),
        private: is_private.then_some(file),
        needs_backup: conflicted || loses_comments,
        ..change
    };
    let change = change.from(old).to(new.map(Content::new));
    result.changes.push(match reconcile::objection(file, &objections) {
        Some(diagnostic) => change.needs_force(diagnostic.in_file(&shown)),
        None => change,
    });
    Ok(())
}

/// The warning for settings that make the engine read none of the generated context files, or
/// several.
fn misread_context(file: &SharedFile, root: &Value, artifacts: &Artifacts) -> Option<Diagnostic> {
    if !artifacts.shared.contains(file) {
        return None;
    }
    let named = file.context_files(root)?;
    let is_written = |path: &&String| artifacts.files.iter().any(|file| file.path == **path);
    let (code, problem) = match named.iter().filter(is_written).count() {
        0 => (Code::UnreadContext, "none of which a build writes"),
        1 => return None,
        _ => (Code::Duplicated, "so it gets the prose more than once"),
    };
    let named = quoted(named.iter().map(|path| redact::outline(path)));
    let message = format!("these settings make the engine read {named}, {problem}");
    let hint = "remove that setting, and any file whose text is now in `.agent/`";
    Some(Diagnostic::new(code, message).with_hint(hint))
}

/// The byte range of `entry` in the `text` of its file.
pub(crate) fn span(text: &str, entry: &Entry) -> Option<Range<usize>> {
    match entry.file.syntax {
        Syntax::Toml => toml::span(text, entry),
        _ => json::span(text, entry),
    }
}

/// The data of a file that holds nothing but `entry`.
pub(crate) fn alone(entry: &Entry) -> Value {
    let mut root = Value::Null;
    data::insert(&mut root, &entry.slot, entry.value.clone());
    root
}

/// The data of a shared file that has these `bytes`.
pub(crate) fn read(
    file: &'static SharedFile,
    name: &str,
    bytes: &[u8],
) -> Result<Value, Diagnostic> {
    Ok(SettingsDocument::parse(file, name, bytes, &Claims::default())?.data)
}

/// Parses a file, and returns whether it has a merge conflict. A conflicted file is read as its
/// first side, if the two sides differ only in generated entries.
fn open(
    file: &'static SharedFile,
    name: &str,
    bytes: &[u8],
    claims: &Claims<'_>,
) -> Result<(SettingsDocument, bool), Diagnostic> {
    let Some(sides) = str::from_utf8(bytes).ok().and_then(merge::sides) else {
        return Ok((SettingsDocument::parse(file, name, bytes, claims)?, false));
    };
    match sides.map(|side| SettingsDocument::parse(file, name, side.as_bytes(), claims)) {
        [Ok(ours), Ok(theirs)]
            if claims.foreign(&ours.data) == claims.foreign(&theirs.data)
                && ours.comments() == theirs.comments() =>
        {
            Ok((ours, true))
        }
        _ => Err(Diagnostic::new(
            Code::Syntax,
            "this file has a merge conflict that involves settings which agent-ctx does not own",
        )
        .in_file(name)
        .with_hint(
            "resolve it by hand, taking either side of the generated entries, then build again",
        )),
    }
}

/// Like [`files::make_way`], but even `--force` does not replace a link that leads to settings,
/// since the engine would lose them.
fn make_way(site: &Site<'_>, file: &'static SharedFile, at: &str, kind: Kind) -> Option<Change> {
    if kind != Kind::Link || !site.folder.join(file.path).exists() {
        return files::make_way(site, at, kind, &mut BTreeMap::new());
    }
    let message = format!(
        "`{}` lies behind the symbolic link `{at}`, and agent-ctx never writes through one",
        file.path
    );
    let diagnostic = Diagnostic::new(Code::InTheWay, message)
        .in_file(site.place.show(at))
        .with_hint("replace the link with a copy of what it leads to");
    Some(Change::new(file.path, Cause::Edited, Step::Clear).impossible(diagnostic))
}

/// How the staged version of a shared file compares with the one on disk.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Staged {
    /// The staged file already has exactly this build's entries.
    Current,
    /// The staged file lacks this build's entries, and differs in nothing else.
    Behind,
    /// The staged file lacks this build's entries, and also a person's changes on disk.
    Diverged,
}

/// Compares each shared file in the index with the one on disk. `versions` returns the two, in that
/// order.
pub(crate) fn compare_staged(
    ledger: &Ledger,
    artifacts: &Artifacts,
    versions: impl Fn(&str) -> [Option<Vec<u8>>; 2],
) -> Vec<(&'static str, Staged)> {
    let compare = |file: &'static SharedFile, claims: &Claims<'_>| {
        let parsed = versions(file.path)
            .map(|bytes| open(file, file.path, &bytes.unwrap_or_default(), claims));
        let [Ok((staged, conflicted)), Ok((on_disk, _))] = parsed else { return Staged::Diverged };
        if !conflicted && claims.reconcile(ledger, file, &staged.data).entries.is_empty() {
            Staged::Current
        } else if claims.foreign(&staged.data) == claims.foreign(&on_disk.data)
            && staged.comments() == on_disk.comments()
        {
            Staged::Behind
        } else {
            Staged::Diverged
        }
    };
    let files = claims(ledger, artifacts, |_| {}).into_iter();
    let files = files.filter(|(_, claims)| claims.slots().next().is_some());
    files.map(|(file, claims)| (file.path, compare(file, &claims))).collect()
}
