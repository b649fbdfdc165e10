//! The format of `.agent/build.lock`: sorted lines of tab-separated fields, which git merges well.
//!
//! ```text
//! agent-ctx-lock  1
//! # records       <how many entry, file and link lines follow>
//! # imported      <path>
//! # kept  <file>  <slot as JSON>  <sha256>
//! # lines <layer> <a `source` that names lines>  <signature of their text>
//! entry   <file>  <slot as JSON>  <sha256>
//! file    <path>  <sha256>  [executable]
//! link    <path>  <sha256 of its target>
//! pins
//! source  <key>   <commit>  <repo>  <ref>  [overridden]
//! source  <key>   local     [overridden]
//! ```
//!
//! The lines that start with `#` give a build nothing to own, and a lock is valid without them.

use std::{collections::BTreeSet, fmt::Write};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location},
        text::{digest::Digest, with_lf},
    },
    build::emit::Artifacts,
    engines::{Entry, Slot},
    layers::source::{Commit, Pin, ResolvedSource},
    model::Signature,
};

const PREAMBLE: &str = "# Written by `agent-ctx build`. Commit it, and do not edit it.\n";
const FORMAT: &str = "agent-ctx-lock";
const VERSION: &str = "1";
/// Git treats changes to adjacent lines as one conflict. This line keeps a pin that only one branch
/// moved out of the conflict over the context file's hash, which every branch changes.
const DIVIDER: &str = "pins";
const RECORDS: &str = "# records\t";
const IMPORTED: &str = "# imported\t";
const KEPT: &str = "# kept\t";
const LINES: &str = "# lines\t";

/// The hint on how to restore the lock at the path `name`.
pub(super) fn restore(name: &str) -> String {
    format!("restore it from git, as with `git checkout HEAD -- {name}`")
}

/// The record of one build. Its paths are untrusted input.
#[derive(Debug, Default, Clone)]
pub(crate) struct Lock {
    pub sources: Vec<LockedSource>,
    /// Sorted by path.
    pub files: Vec<LockedFile>,
    pub entries: BTreeSet<LockedEntry>,
    /// The symbolic links that `import` adopted, which the next build removes.
    pub links: BTreeSet<(String, Digest)>,
    /// The files that `import` adopted, whole or in part. The next build saves
    /// a copy of any that it changes.
    pub imported: BTreeSet<String>,
    /// A person's entries that equal a layer's, and which no build owns.
    pub kept: BTreeSet<LockedEntry>,
    /// For each `source` that names lines: its layer, the `source`, and what those lines held.
    pub excerpts: BTreeSet<(String, String, Signature)>,
    /// Whether the lock lost lines after it was written, as in a bad merge.
    pub lacks_lines: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct LockedSource {
    pub key: String,
    pub pin: Option<Pin>,
    pub overridden: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct LockedFile {
    pub path: String,
    pub digest: Digest,
    pub executable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LockedEntry {
    pub file: String,
    pub slot: Slot,
    pub digest: Digest,
}

impl LockedEntry {
    pub fn of(entry: &Entry) -> Self {
        Self { file: entry.file.path.to_owned(), slot: entry.slot.clone(), digest: entry.digest }
    }

    fn parse(fields: &str) -> Option<Self> {
        let (file, rest) = fields.split_once('\t')?;
        let (slot, digest) = rest.split_once('\t')?;
        let (slot, digest) = (serde_json::from_str(slot).ok()?, digest.parse().ok()?);
        Some(Self { file: file.to_owned(), slot, digest })
    }
}

fn parse_excerpt(fields: &str) -> Option<(String, String, Signature)> {
    let (layer, rest) = fields.split_once('\t')?;
    let (source, signature) = rest.split_once('\t')?;
    Some((layer.to_owned(), source.to_owned(), signature.parse().ok()?))
}

impl Lock {
    pub fn parse(name: &str, text: &str) -> Result<Self, Diagnostic> {
        let invalid = |line: usize, message: &str, hint: &str| {
            Diagnostic::new(Code::InvalidLock, message)
                .at(Location::line(name, line + 1))
                .with_hint(hint)
        };
        let restore = &format!(
            "{}; if git has no good copy, move it away, and `agent-ctx build` lists what you must check by hand",
            restore(name)
        );

        let mut lock = Self::default();
        let mut lines = text
            .lines()
            .map(str::trim_end)
            .enumerate()
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        match lines.next().map(|(number, line)| (number, line.split_once('\t'))) {
            Some((_, Some((FORMAT, VERSION)))) | None => {}
            Some((number, Some((FORMAT, _)))) => {
                return Err(invalid(
                    number,
                    "this lock was written by a newer release of agent-ctx",
                    "upgrade agent-ctx",
                ));
            }
            Some((number, _)) => {
                return Err(invalid(number, "this is not a lock of agent-ctx", restore));
            }
        }
        let mut has_divider = false;
        for (number, line) in lines {
            if line == DIVIDER {
                has_divider = true;
            } else if lock.add(line).is_none() {
                return Err(invalid(number, "this line of the lock is damaged", restore));
            }
        }
        lock.files.sort_by(|a, b| a.path.cmp(&b.path));

        let mut stated = 0;
        for line in text.lines().filter(|line| line.starts_with('#')).map(str::trim_end) {
            lock.imported.extend(line.strip_prefix(IMPORTED).map(str::to_owned));
            lock.kept.extend(line.strip_prefix(KEPT).and_then(LockedEntry::parse));
            lock.excerpts.extend(line.strip_prefix(LINES).and_then(parse_excerpt));
            stated = line.strip_prefix(RECORDS).and_then(|n| n.parse().ok()).unwrap_or(stated);
        }
        lock.lacks_lines =
            !has_divider || lock.entries.len() + lock.files.len() + lock.links.len() < stated;
        Ok(lock)
    }

    fn add(&mut self, line: &str) -> Option<()> {
        let mut fields = line.split('\t');
        let (kind, name, third) = (fields.next()?, fields.next()?.to_owned(), fields.next()?);
        let flag = |field: Option<&str>, flag: &str| {
            field.is_none_or(|field| field == flag).then_some(field.is_some())
        };
        match kind {
            "file" => {
                let executable = flag(fields.next(), "executable")?;
                self.files.push(LockedFile { path: name, digest: third.parse().ok()?, executable });
            }
            "link" => drop(self.links.insert((name, third.parse().ok()?))),
            "entry" => {
                self.entries.insert(LockedEntry::parse(line.strip_prefix("entry\t")?)?);
                return Some(());
            }
            "source" => {
                let pin = match third {
                    "local" => None,
                    commit => Some(Pin {
                        commit: Commit::parse(commit)?,
                        repo: fields.next()?.to_owned(),
                        reference: fields.next()?.to_owned(),
                    }),
                };
                self.sources.push(LockedSource {
                    key: name,
                    pin,
                    overridden: flag(fields.next(), "overridden")?,
                });
            }
            _ => return None,
        }
        fields.next().is_none().then_some(())
    }

    /// The records of `path`. A union merge can leave more than one.
    pub fn file<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a LockedFile> {
        let start = self.files.partition_point(|file| file.path.as_str() < path);
        self.files[start..].iter().take_while(move |file| file.path == path)
    }

    /// Adds the originals that `import` adopts, which `other` lists. Its record of a file replaces
    /// this lock's.
    pub fn absorb(&mut self, mut other: Self) {
        self.imported.extend(other.files.iter().map(|file| file.path.clone()));
        self.imported.extend(other.entries.iter().map(|entry| entry.file.clone()));
        self.kept.retain(|entry| !other.entries.contains(entry));
        other.files.append(&mut self.files);
        other.files.sort_by(|a, b| a.path.cmp(&b.path));
        other.files.dedup_by(|a, b| a.path == b.path);
        self.files = other.files;
        self.entries.append(&mut other.entries);
        self.links.append(&mut other.links);
    }

    pub fn to_text(&self) -> String {
        text(
            self.entries.iter().map(|entry| (entry.file.as_str(), &entry.slot, entry.digest)),
            self.files.iter().map(|file| (file.path.as_str(), file.digest, file.executable)),
            self,
            self.sources
                .iter()
                .map(|source| (source.key.as_str(), source.pin.as_ref(), source.overridden)),
        )
    }
}

/// Renders the lock of a build. `executable` holds the execute bit of each file in `artifacts`.
pub(super) fn render(
    sources: &[ResolvedSource],
    artifacts: &Artifacts,
    executable: &[bool],
    kept: &[LockedEntry],
) -> String {
    let rest = Lock {
        kept: kept.iter().cloned().collect(),
        excerpts: artifacts.excerpts.clone(),
        ..Lock::default()
    };
    let is_owned = |entry: &&Entry| kept.is_empty() || !rest.kept.contains(&LockedEntry::of(entry));
    let entries = artifacts.entries.iter().filter(is_owned);
    let files = artifacts.files.iter().zip(executable);
    text(
        entries.map(|entry| (entry.file.path, &entry.slot, entry.digest)),
        files.map(|(file, &executable)| (file.path.as_str(), file.content.digest, executable)),
        &rest,
        sources.iter().map(|source| (source.key.as_str(), source.pin.as_ref(), source.overridden)),
    )
}

/// Whether the lock `saved` equals `new`. Line ends and a missing `# records` line are ignored.
pub(super) fn is_same(saved: &[u8], new: &str) -> bool {
    let saved = with_lf(saved);
    let uncounted = new.split_inclusive('\n').filter(|line| !line.starts_with(RECORDS));
    *saved == *new.as_bytes()
        || saved.split_inclusive(|&byte| byte == b'\n').eq(uncounted.map(str::as_bytes))
}

/// Renders a lock. `rest` supplies the links, the imported files, the kept entries and the
/// excerpts.
fn text<'a>(
    entries: impl Iterator<Item = (&'a str, &'a Slot, Digest)>,
    files: impl ExactSizeIterator<Item = (&'a str, Digest, bool)>,
    rest: &Lock,
    sources: impl Iterator<Item = (&'a str, Option<&'a Pin>, bool)>,
) -> String {
    let flag = |set: bool, flag: &'static str| if set { flag } else { "" };
    let entry_line = |kind: &str, (file, slot, digest): (&str, &Slot, Digest)| {
        let slot = serde_json::to_string(slot).expect("a slot is made of text");
        format!("{kind}{file}\t{slot}\t{digest}\n")
    };
    let entries: BTreeSet<_> = entries.map(|entry| entry_line("entry\t", entry)).collect();
    let records = entries.len() + files.len() + rest.links.len();

    let mut text = String::with_capacity(128 * (records + 4));
    let _ = writeln!(text, "{PREAMBLE}{FORMAT}\t{VERSION}\n{RECORDS}{records}");
    for path in &rest.imported {
        let _ = writeln!(text, "{IMPORTED}{path}");
    }
    for LockedEntry { file, slot, digest } in &rest.kept {
        text += &entry_line(KEPT, (file, slot, *digest));
    }
    for (layer, source, signature) in &rest.excerpts {
        let _ = writeln!(text, "{LINES}{layer}\t{source}\t{signature}");
    }
    text.extend(entries);
    for (path, digest, executable) in files {
        let _ = writeln!(text, "file\t{path}\t{digest}{}", flag(executable, "\texecutable"));
    }
    for (path, digest) in &rest.links {
        let _ = writeln!(text, "link\t{path}\t{digest}");
    }
    let _ = writeln!(text, "{DIVIDER}");
    for (key, pin, overridden) in sources {
        let pin = pin.map_or("local".to_owned(), |pin| {
            format!("{}\t{}\t{}", pin.commit, pin.repo, pin.reference)
        });
        let _ = writeln!(text, "source\t{key}\t{pin}{}", flag(overridden, "\toverridden"));
    }
    text
}
