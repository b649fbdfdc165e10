//! The format of `.agent/build.lock`: sorted lines of tab-separated fields, which git merges well.
//!
//! ```text
//! agent-ctx-lock  1
//! entry   <file>  <slot as JSON>  <sha256>
//! file    <path>  <sha256>  [executable]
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
#[derive(Debug, Default)]
pub(crate) struct Lock {
    pub sources: Vec<LockedSource>,
    /// Sorted by path.
    pub files: Vec<LockedFile>,
    pub entries: BTreeSet<LockedEntry>,
}

#[derive(Debug)]
pub(crate) struct LockedSource {
    pub key: String,
    pub pin: Option<Pin>,
    pub overridden: bool,
}

#[derive(Debug)]
pub(crate) struct LockedFile {
    pub path: String,
    pub digest: Digest,
    pub executable: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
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
}

/// The lock of a build. `executable` has the bit of each of the files.
pub(super) fn render(
    sources: &[ResolvedSource],
    artifacts: &Artifacts,
    executable: &[bool],
) -> String {
    let flag = |set: bool, flag: &'static str| if set { flag } else { "" };
    let mut text =
        String::with_capacity(128 * (artifacts.files.len() + artifacts.entries.len() + 4));
    let _ = writeln!(text, "{PREAMBLE}{FORMAT}\t{VERSION}");

    let entries = artifacts.entries.iter().map(|entry| {
        let slot = serde_json::to_string(&entry.slot).expect("a slot is made of text");
        format!("entry\t{}\t{slot}\t{}\n", entry.file.path, entry.digest)
    });
    text.extend(entries.collect::<BTreeSet<_>>());

    for (file, &executable) in artifacts.files.iter().zip(executable) {
        let _ = writeln!(
            text,
            "file\t{}\t{}{}",
            file.path,
            file.content.digest,
            flag(executable, "\texecutable")
        );
    }
    let _ = writeln!(text, "{DIVIDER}");
    for source in sources {
        let pin = source.pin.as_ref().map_or("local".to_owned(), |pin| {
            format!("{}\t{}\t{}", pin.commit, pin.repo, pin.reference)
        });
        let _ = writeln!(
            text,
            "source\t{}\t{pin}{}",
            source.key,
            flag(source.overridden, "\toverridden")
        );
    }
    text
}
