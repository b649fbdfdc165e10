//! The format of `.agent/build.lock`: sorted lines of tab-separated fields, which git merges well.
//!
//! ```text
//! agent-ctx-lock  1
//! entry   <file>  <slot as JSON>  <sha256>
//! file    <path>  <sha256>  [executable]
//! link    <path>  <sha256 of its target>
//! pins
//! source  <key>   <commit>  <repo>  <ref>  [overridden]
//! source  <key>   local     [overridden]
//! ```

use std::{collections::BTreeSet, fmt::Write};

use crate::{
    ResolvedSource,
    diagnostic::{Code, Diagnostic, Location},
    emit::{Artifacts, Slot},
    source::{Commit, Pin},
    text::digest::Digest,
};

const PREAMBLE: &str = "# Written by `agent-ctx build`. Commit it, and do not edit it.\n";
const FORMAT: &str = "agent-ctx-lock";
const VERSION: &str = "1";
/// Git takes changes to neighbouring lines for one conflict. This line keeps a pin that only one
/// branch moved out of the conflict over the context file's hash, which every branch changes.
const DIVIDER: &str = "pins";

/// What one build recorded. Its paths are as untrusted as any input.
#[derive(Debug, Default, Clone)]
pub(crate) struct Lock {
    pub sources: Vec<LockedSource>,
    /// Sorted by path.
    pub files: Vec<LockedFile>,
    pub entries: BTreeSet<LockedEntry>,
    /// The symbolic links that `import` adopted, which the next build removes.
    pub links: BTreeSet<(String, Digest)>,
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

impl Lock {
    pub fn parse(name: &str, text: &str) -> Result<Self, Diagnostic> {
        let invalid = |line: usize, message: &str, hint: &str| {
            Diagnostic::new(Code::InvalidLock, message)
                .at(Location::line(name, line + 1))
                .with_hint(hint)
        };
        let restore = "restore it from git; or delete it and build again, which moves the pins and forgets what to prune";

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
        for (number, line) in lines.filter(|&(_, line)| line != DIVIDER) {
            lock.add(line)
                .ok_or_else(|| invalid(number, "this line of the lock is damaged", restore))?;
        }
        lock.files.sort_by(|a, b| a.path.cmp(&b.path));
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
                let (slot, digest) =
                    (serde_json::from_str(third).ok()?, fields.next()?.parse().ok()?);
                self.entries.insert(LockedEntry { file: name, slot, digest });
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

    /// Adds what `other` lists. Its record of a file replaces the one that is here.
    pub fn absorb(&mut self, mut other: Self) {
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
            &self.links,
            self.sources
                .iter()
                .map(|source| (source.key.as_str(), source.pin.as_ref(), source.overridden)),
        )
    }
}

/// The lock of a build. `executable` has the bit of each of the files.
pub(super) fn render(
    sources: &[ResolvedSource],
    artifacts: &Artifacts,
    executable: &[bool],
) -> String {
    let files = artifacts.files.iter().zip(executable);
    text(
        artifacts.entries.iter().map(|entry| (entry.file.path, &entry.slot, entry.digest)),
        files.map(|(file, &executable)| (file.path.as_str(), file.content.digest, executable)),
        &BTreeSet::new(),
        sources.iter().map(|source| (source.key.as_str(), source.pin.as_ref(), source.overridden)),
    )
}

fn text<'a>(
    entries: impl Iterator<Item = (&'a str, &'a Slot, Digest)>,
    files: impl Iterator<Item = (&'a str, Digest, bool)>,
    links: &BTreeSet<(String, Digest)>,
    sources: impl Iterator<Item = (&'a str, Option<&'a Pin>, bool)>,
) -> String {
    let flag = |set: bool, flag: &'static str| if set { flag } else { "" };
    let mut text = String::with_capacity(128 * (files.size_hint().0 + entries.size_hint().0 + 4));
    let _ = writeln!(text, "{PREAMBLE}{FORMAT}\t{VERSION}");

    let entries = entries.map(|(file, slot, digest)| {
        let slot = serde_json::to_string(slot).expect("a slot is made of text");
        format!("entry\t{file}\t{slot}\t{digest}\n")
    });
    text.extend(entries.collect::<BTreeSet<_>>());
    for (path, digest, executable) in files {
        let _ = writeln!(text, "file\t{path}\t{digest}{}", flag(executable, "\texecutable"));
    }
    for (path, digest) in links {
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
