//! The format of `.agent/build.lock`: sorted lines of tab-separated fields, which git merges well.
//!
//! ```text
//! agent-ctx-lock  1
//! # records       <how many entry, file and link lines follow, without skills' files>
//! # imported      <path>
//! # kept  <file>  <slot as JSON>  <sha256>
//! # lines <layer> <a `source` that names lines>  <signature of their text>
//! entry   <file>  <slot as JSON>  <sha256>
//! file    <path>  <sha256>  [executable]
//! link    <path>  <sha256 of its target>
//! member  <folder>  <any line above, with paths from that folder>
//! # skill records  <how many lines for the files of skills follow>
//! pins
//! source  <key>   <commit>  <repo>  <ref>  [overridden]
//! source  <key>   local     [overridden]
//! ```
//!
//! The lines that start with `#` give a build nothing to own, and a lock is valid without them.
//! Git takes changes to adjacent lines for one conflict, so a blank line follows each item.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
};

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location},
        text::{digest::Digest, name, with_lf},
    },
    build::emit::Artifacts,
    engines::{Entry, Slot, once},
    layers::source::{Commit, Pin},
    model::Signature,
};

const PREAMBLE: &str = "# Written by `agent-ctx build`. Commit it, and do not edit it.\n";
const FORMAT: &str = "agent-ctx-lock";
const VERSION: &str = "1";
/// The line before the pins. A lock without it has lost its end.
const DIVIDER: &str = "pins";
const RECORDS: &str = "# records\t";
const SKILL_RECORDS: &str = "# skill records\t";
const MEMBER: &str = "member\t";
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
    /// The records of each member, by its folder.
    pub members: BTreeMap<String, Lock>,
    /// Whether the lock says how many records it has.
    pub is_counted: bool,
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
                continue;
            }
            let added = match line.strip_prefix(MEMBER) {
                Some(fields) => lock.add_to_member(fields),
                None => lock.add(line),
            };
            if added.is_none() {
                return Err(invalid(number, "this line of the lock is damaged", restore));
            }
        }
        let mut stated = 0_usize;
        for line in text.lines().filter(|line| line.starts_with('#')).map(str::trim_end) {
            lock.add_comment(line);
            let count = line.strip_prefix(RECORDS).or(line.strip_prefix(SKILL_RECORDS));
            if let Some(count) = count.and_then(|count| count.parse().ok()) {
                (stated, lock.is_counted) = (stated.saturating_add(count), true);
            }
        }
        let mut records = lock.sort_and_count();
        for member in lock.members.values_mut() {
            records += member.sort_and_count();
            member.is_counted = true;
        }
        lock.lacks_lines = !has_divider || records < stated;
        Ok(lock)
    }

    fn sort_and_count(&mut self) -> usize {
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        self.entries.len() + self.files.len() + self.links.len()
    }

    fn add_comment(&mut self, line: &str) {
        self.imported.extend(line.strip_prefix(IMPORTED).map(str::to_owned));
        self.kept.extend(line.strip_prefix(KEPT).and_then(LockedEntry::parse));
        self.excerpts.extend(line.strip_prefix(LINES).and_then(parse_excerpt));
    }

    fn add_to_member(&mut self, fields: &str) -> Option<()> {
        let (folder, line) = fields.split_once('\t')?;
        let member = self.members.entry(folder.to_owned()).or_default();
        if line.starts_with('#') {
            member.add_comment(line);
            return Some(());
        }
        member.add(line)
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
        for (folder, member) in other.members {
            self.members.entry(folder).or_default().absorb(member);
        }
    }

    pub fn to_text(&self) -> String {
        let mut text = LockText::default();
        let members = self.members.iter().map(|(folder, lock)| (folder.as_str(), lock));
        for (folder, lock) in [("", self)].into_iter().chain(members) {
            text.add(
                folder,
                lock.entries.iter().map(|entry| (entry.file.as_str(), &entry.slot, entry.digest)),
                lock.files.iter().map(|file| (file.path.as_str(), file.digest, file.executable)),
                lock,
            );
        }
        text.finish(self.sources.iter().map(|it| (it.key.as_str(), it.pin.as_ref(), it.overridden)))
    }
}

/// Whether the lock `saved` has the records of `new`. Line ends, blank lines and counts are ignored.
pub(super) fn is_same(saved: &[u8], new: &str) -> bool {
    fn records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
        let is_count =
            |line: &[u8]| [RECORDS, SKILL_RECORDS].iter().any(|it| line.starts_with(it.as_bytes()));
        bytes.split(|&byte| byte == b'\n').filter(move |line| !line.is_empty() && !is_count(line))
    }
    saved == new.as_bytes() || records(&with_lf(saved)).eq(records(new.as_bytes()))
}

/// The records of a lock, while they are being written.
#[derive(Debug, Default)]
pub(super) struct LockText {
    text: String,
    /// The files of skills are listed and counted apart from the rest, so that a branch which adds
    /// a skill merges with one that adds a rule.
    skills: String,
    skill_records: usize,
    records: usize,
}

impl LockText {
    /// The records of a build in `folder`. `executable` holds the execute bit of each file.
    pub fn of_build(
        folder: &str,
        artifacts: &Artifacts,
        executable: &[bool],
        kept: &[LockedEntry],
    ) -> Self {
        let rest = Lock {
            kept: kept.iter().cloned().collect(),
            excerpts: artifacts.excerpts.clone(),
            ..Lock::default()
        };
        let is_owned =
            |entry: &&Entry| kept.is_empty() || !rest.kept.contains(&LockedEntry::of(entry));
        let entries = artifacts.entries.iter().filter(is_owned);
        let files = artifacts.files.iter().zip(executable);
        let mut text =
            Self { skills: String::with_capacity(128 * artifacts.files.len()), ..Self::default() };
        text.add(
            folder,
            entries.map(|entry| (entry.file.path, &entry.slot, entry.digest)),
            files.map(|(file, &executable)| (file.path.as_str(), file.content.digest, executable)),
            &rest,
        );
        text
    }

    pub fn append(&mut self, other: &Self) {
        self.text += &other.text;
        self.skills += &other.skills;
        self.records += other.records;
        self.skill_records += other.skill_records;
    }

    /// Adds the records of the member in `folder`, or of the place if that is empty. `rest` supplies
    /// the links, the imported files, the kept entries and the excerpts.
    fn add<'a>(
        &mut self,
        folder: &str,
        entries: impl Iterator<Item = (&'a str, &'a Slot, Digest)>,
        files: impl Iterator<Item = (&'a str, Digest, bool)>,
        rest: &Lock,
    ) {
        let member = if folder.is_empty() { String::new() } else { format!("{MEMBER}{folder}\t") };
        let text = &mut self.text;
        let entry_line = |(file, slot, digest): (&str, &Slot, Digest)| {
            format!(
                "{file}\t{}\t{digest}",
                serde_json::to_string(slot).expect("a slot is made of text")
            )
        };
        for path in &rest.imported {
            let _ = writeln!(text, "{member}{IMPORTED}{path}");
        }
        for LockedEntry { file, slot, digest } in &rest.kept {
            let _ = writeln!(text, "{member}{KEPT}{}", entry_line((file, slot, *digest)));
        }
        for (layer, source, signature) in &rest.excerpts {
            let _ = writeln!(text, "\n{member}{LINES}{layer}\t{source}\t{signature}");
        }
        for line in entries.map(entry_line).collect::<BTreeSet<_>>() {
            let _ = writeln!(text, "\n{member}entry\t{line}");
            self.records += 1;
        }
        let mut last_item = "";
        for (path, digest, executable) in files {
            let part = once::skill_part(path);
            let item = &path[..path.len() - part.map_or(0, str::len)];
            let gap = if std::mem::replace(&mut last_item, item) == item { "" } else { "\n" };
            let flag = if executable { "\texecutable" } else { "" };
            // A skill also makes a command for some engines.
            let (text, records) = if part.is_some() || name::stem(path, &["toml"]).is_some() {
                (&mut self.skills, &mut self.skill_records)
            } else {
                (&mut *text, &mut self.records)
            };
            let _ = writeln!(text, "{gap}{member}file\t{path}\t{digest}{flag}");
            *records += 1;
        }
        for (path, digest) in &rest.links {
            let _ = writeln!(text, "{member}link\t{path}\t{digest}");
            self.records += 1;
        }
    }

    pub fn finish<'a>(
        self,
        sources: impl Iterator<Item = (&'a str, Option<&'a Pin>, bool)>,
    ) -> String {
        let Self { text, skills, skill_records, records } = self;
        let mut text = format!(
            "{PREAMBLE}{FORMAT}\t{VERSION}\n{RECORDS}{records}\n{text}\n# skills\n{SKILL_RECORDS}{skill_records}\n{skills}\n{DIVIDER}\n"
        );
        for (key, pin, overridden) in sources {
            let pin = pin.map_or("local".to_owned(), |pin| {
                format!("{}\t{}\t{}", pin.commit, pin.repo, pin.reference)
            });
            let flag = if overridden { "\toverridden" } else { "" };
            let _ = writeln!(text, "source\t{key}\t{pin}{flag}");
        }
        text
    }
}
