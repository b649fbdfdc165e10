//! The memory file: a hand-written `AGENTS.md`, or in a place `.agent/project.md`.
//!
//! A [`Plan`] is computed in full before anything is written. It replaces only text that is marked
//! as managed, and moves only whole sections.

mod devdocs;
mod memory_file;
mod review;
mod sections;
mod sources;
mod stack;
mod state;
mod topic;

use std::collections::HashSet;

use jiff::Timestamp;

use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location, Result, Severity},
        disk::{self, Folder, FolderLock, Found, Transaction},
        repo::Repository,
        settings::Settings,
        text::{EditableText, TextFile, diff, front_matter, line_breaks},
    },
    build::{apply::backup, emit::header},
    engines::{IMPORTER, STATE_FILE, Target, inert_line},
    layers::place::Place,
    upkeep::lint,
};
use memory_file::MemoryFile;
use topic::Topic;

const UPDATE: &str = "agent-ctx memory update";
const IN_A_PLACE: &str = ".agent/project.md";
/// The front matter key that `--initialized-at` writes.
const INIT_DATE_KEY: [&str; 2] = ["devdocs", "initialized_at"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Diagnose,
    Check,
    Update,
    Restructure,
}

#[derive(Debug)]
pub(crate) struct Options {
    pub max_lines: usize,
    /// Whether `update` adds the sections that an existing file lacks.
    pub adds_sections: bool,
    pub initialized_at: Option<String>,
    /// The reason given with `--bypass-state-check` for accepting an oversized state file.
    pub bypass: Option<String>,
    pub now: Timestamp,
}

/// A planned write: the file's current text, if it exists, and its new text.
#[derive(Debug)]
pub(crate) struct PlannedWrite {
    pub path: String,
    pub old: Option<String>,
    pub new: String,
}

impl PlannedWrite {
    pub fn diff(&self, place: &Place) -> String {
        diff::unified(
            &place.show(&self.path),
            self.old.as_deref().map(str::as_bytes),
            Some(self.new.as_bytes()),
        )
    }
}

/// What a memory file needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Need {
    Missing,
    OutOfDate,
    BadlyStructured,
    Failing,
}

#[derive(Debug)]
pub(crate) struct Plan<'a> {
    place: &'a Place,
    repository: &'a Repository,
    options: &'a Options,
    pub file: &'static str,
    pub writes: Vec<PlannedWrite>,
    /// The errors and warnings. Any error is reported as a blocker.
    pub findings: Vec<Diagnostic>,
    pub needs: Vec<Need>,
    /// The command that helps with the first of `needs` that any command would.
    pub remedy: Option<&'static str>,
    /// Whether the task could not be done at all, so that nothing is written.
    pub has_failed: bool,
    /// Whether a write failed, and the files written before it could not be put back.
    pub is_interrupted: bool,
    /// The number of lines that the memory file has after the writes.
    pub lines: usize,
    /// The highest id of each kind in `docs/devdocs/`.
    pub ids: Vec<(&'static str, String)>,
}

impl<'a> Plan<'a> {
    pub fn new(
        place: &'a Place,
        repository: &'a Repository,
        options: &'a Options,
        task: Task,
    ) -> Result<Self> {
        let file = if place.has_manifest() { IN_A_PLACE } else { Target::neutral_file() };
        let mut plan = Self {
            place,
            repository,
            options,
            file,
            writes: Vec::new(),
            findings: Vec::new(),
            needs: Vec::new(),
            remedy: None,
            has_failed: false,
            is_interrupted: false,
            lines: 0,
            ids: Vec::new(),
        };
        let old = match plan.read(&plan.target()) {
            // A task that only reads may follow a symbolic link to an artifact, or out of the folder.
            Err(error)
                if matches!(task, Task::Diagnose | Task::Check)
                    && place.root().join(file).is_symlink() =>
            {
                Some(repository.text(file).ok_or(error)?.text)
            }
            read => read?,
        };
        plan.lines = old.as_deref().unwrap_or_default().lines().count();
        match (task, old) {
            (Task::Update, old) => plan.update(old)?,
            (Task::Diagnose, None) => {
                plan.needs.push(Need::Missing);
                plan.remedy = plan.would_work(Task::Update).then_some(UPDATE);
            }
            (_, None) => plan.fail(
                Diagnostic::new(Code::MissingFile, format!("there is no `{file}`"))
                    .in_file(place.show(file))
                    .with_hint("run `agent-ctx memory update`"),
            ),
            (Task::Diagnose, Some(text)) => plan.diagnose(&text)?,
            (Task::Restructure, Some(text)) => plan.restructure(text)?,
            (Task::Check, Some(text)) => {
                plan.findings = plan.verify(&text)?;
                if plan.has_devdocs()
                    && let Some(state) = repository.text(STATE_FILE)
                {
                    plan.findings.extend(state::violations(&place.show(STATE_FILE), &state.text));
                }
                plan.has_failed = !plan.findings.is_empty();
            }
        }
        Ok(plan)
    }

    /// The file that is read and written: the memory file, or the one that it is a link to.
    fn target(&self) -> String {
        let is_link = self.place.root().join(self.file).is_symlink();
        let real = if is_link { self.repository.real(self.file) } else { None };
        real.unwrap_or_else(|| self.file.to_owned())
    }

    fn would_work(&self, task: Task) -> bool {
        Plan::new(self.place, self.repository, self.options, task)
            .is_ok_and(|plan| !plan.has_failed)
    }

    fn has_devdocs(&self) -> bool {
        self.place.root().join(devdocs::FOLDER).is_dir()
    }

    fn fail(&mut self, error: Diagnostic) {
        self.findings.push(error);
        self.writes.clear();
        self.has_failed = true;
    }

    /// Reads the exact text of a file that the plan may rewrite. Fails if rewriting it would be
    /// unsafe.
    fn read(&self, path: &str) -> Result<Option<String>> {
        let shown = self.place.show(path);
        let refuse = |code, message: String, hint: &str| {
            Err(Diagnostic::new(code, message).in_file(&shown).with_hint(hint).into())
        };
        let other = self.repository.in_any_case(path);
        if let Some(other) =
            other.filter(|other| *other != path && !self.repository.files.contains(path))
        {
            return refuse(
                Code::NameClash,
                format!("`{other}` differs from `{path}` only in letter case"),
                &format!("rename `{other}` to `{path}`"),
            );
        }
        disk::check_text_size(&self.place.root().join(path), &shown)?;
        let Some(bytes) = Folder::open(self.place.root()).read_bytes(path, &shown)? else {
            return Ok(None);
        };
        if header::is_present(&bytes) {
            let hint = "run this in the folder that holds `.agent/manifest.yaml`";
            return refuse(Code::Refused, "a build wrote this file".to_owned(), hint);
        }
        // `decode` refuses anything but UTF-8, so the lossy conversion below loses nothing.
        EditableText::decode(&shown, &bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        if text.matches('\r').count() > text.matches("\r\n").count() {
            let message = "a line ends in a carriage return alone".to_owned();
            return refuse(Code::Encoding, message, "save it with LF or CRLF line ends");
        }
        Ok(Some(text.into_owned()))
    }

    fn write(&mut self, path: &str, old: Option<String>, new: String) {
        if old.as_ref() != Some(&new) {
            self.writes.push(PlannedWrite { path: path.to_owned(), old, new });
        }
    }

    /// The text of `memory` with its managed sections regenerated from the repository. It gets a new
    /// section for each topic that `adds` accepts, and is shortened as far as `limit` requires.
    fn refreshed(
        &self,
        memory: &MemoryFile<'_>,
        adds: impl Fn(Topic) -> bool,
        limit: usize,
    ) -> String {
        // The file that imports this one may have rules of its own.
        let importer = self
            .repository
            .text(IMPORTER)
            .filter(|it| self.repository.real(&it.name) != self.repository.real(self.file));
        let importer = importer.as_ref().map(|it| MemoryFile::new(&it.text));
        let own_code = memory.own_code.iter().chain(importer.iter().flat_map(|it| &it.own_code));
        let mut contents = sources::gather(self.repository, &own_code.copied().collect());
        if !sources::unreadable(self.place, self.repository).is_empty() {
            contents.retain(|(topic, _)| !matches!(topic, Topic::Stack | Topic::Commands));
        }
        if self.has_devdocs() {
            devdocs::add_to(&mut contents, self.repository);
        }
        // A hand-written section such as "Common tasks" does not replace the link to the task list.
        let lacks_link = |topic| topic == Topic::Tasks && !memory.text.contains(devdocs::TASKS);
        contents.retain(|&(topic, _)| {
            memory.manages(topic)
                || (adds(topic) && (!memory.is_hand_written(topic) || lacks_link(topic)))
        });
        let full = memory.with(&contents);
        let excess = full.lines().count().saturating_sub(limit);
        let spare: usize = contents.iter().map(|(_, lines)| lines.len().saturating_sub(1)).sum();
        // Drop lines from the longest section, or the last of equally long ones. Each keeps one line.
        for _ in 0..excess.min(spare) {
            contents
                .iter_mut()
                .map(|(_, lines)| lines)
                .max_by_key(|lines| lines.len())
                .and_then(Vec::pop);
        }
        // If that would not be enough, the hand-written text is at fault, and nothing is gained.
        if excess == 0 || excess > spare { full } else { memory.with(&contents) }
    }

    /// The error for a code fence or HTML block that is never closed, which hides where sections
    /// end.
    fn unclosed(&self, path: &str, memory: &MemoryFile<'_>) -> Option<Diagnostic> {
        let (open, text) = (memory.unclosed.as_ref()?, memory.text);
        let at = Location::line(self.place.show(path), line_breaks(&text[..open.start]) + 1);
        let error = Diagnostic::new(Code::Syntax, "this block is never closed");
        Some(error.at(at).with_hint(format!("close it with the line {}", open.closer)))
    }

    fn update(&mut self, old: Option<String>) -> Result<()> {
        let title =
            self.place.root().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let text = self
            .with_init_date(old.clone().unwrap_or_else(|| format!("# {}\n", inert_line(&title))))?;
        let memory = MemoryFile::new(&text);
        let is_asked =
            self.options.adds_sections || old.as_deref().is_none_or(|old| old.trim().is_empty());
        // A repository with `docs/devdocs/` has asked for the sections that lead there.
        let adds = |topic| is_asked || (self.has_devdocs() && topic >= Topic::Decisions);
        let new = self.refreshed(&memory, adds, self.options.max_lines);
        // A file that is too long as it is may still have its facts corrected.
        let is_refused = new.lines().count() > self.options.max_lines
            && new.matches(sections::MARKER).count() > text.matches(sections::MARKER).count();
        let too_long = || self.too_long(&new);
        if let Some(error) =
            self.unclosed(self.file, &memory).or_else(|| is_refused.then(too_long)?)
        {
            self.fail(error);
            return Ok(());
        }
        self.findings.extend(sources::unreadable(self.place, self.repository));
        self.finish(old, new);
        if self.has_devdocs() { self.update_state() } else { Ok(()) }
    }

    fn restructure(&mut self, old: String) -> Result<()> {
        let text = self.with_init_date(old.clone())?;
        let memory = MemoryFile::new(&text);
        if let Some(error) = self.unclosed(self.file, &memory) {
            self.fail(error);
            return Ok(());
        }
        let new = memory.reordered();
        self.findings.extend(self.misplaced_content(&new)?);
        self.findings
            .extend(self.too_long(&new).map(|error| error.with_severity(Severity::Warning)));
        self.finish(Some(old), new);
        Ok(())
    }

    /// Plans the write of the memory file, and of the file that imports it if that is missing.
    fn finish(&mut self, old: Option<String>, new: String) {
        self.lines = new.lines().count();
        self.write(&self.target(), old, new);
        let is_absent = self.place.root().join(IMPORTER).symlink_metadata().is_err()
            && self.repository.in_any_case(IMPORTER).is_none();
        match self.unimported() {
            Some(_) if is_absent => self.write(IMPORTER, None, format!("@{}\n", self.file)),
            finding => self
                .findings
                .extend(finding.map(|finding| finding.with_severity(Severity::Warning))),
        }
    }

    /// `text` with the date of `--initialized-at` in its front matter. An existing date is never
    /// changed.
    fn with_init_date(&mut self, text: String) -> Result<String> {
        let Some(date) = &self.options.initialized_at else { return Ok(text) };
        let file = TextFile::decode(self.place.show(self.file), text.clone().into())?;
        let blocker = |message: String, hint: &str| {
            Diagnostic::new(Code::Refused, message).in_file(&file.name).with_hint(hint)
        };
        let [section, key] = INIT_DATE_KEY;
        let with_init_date = front_matter::split(&file).and_then(|page| {
            match &page.front_matter.to_json()[section][key] {
                serde_json::Value::Null => {
                    MemoryFile::new(&text).with_field(&INIT_DATE_KEY, date).ok_or_else(|| {
                        blocker(
                            "`devdocs.initialized_at` cannot be added to this front matter".to_owned(),
                            "add it by hand",
                        )
                    })
                }
                written if written == date => Ok(text.clone()),
                written => Err(blocker(
                    format!("`devdocs.initialized_at` is {written}, and not \"{date}\""),
                    "an existing date is never replaced: leave out `--initialized-at`, or change it by hand",
                )),
            }
        });
        Ok(with_init_date.map_err(|error| self.findings.push(error)).unwrap_or(text))
    }

    fn diagnose(&mut self, text: &str) -> Result<()> {
        let (failures, misplaced_content) = (self.verify(text)?, self.misplaced_content(text)?);
        let memory = MemoryFile::new(text);
        let has_changed = self.refreshed(&memory, |_| false, self.options.max_lines) != text
            || (self.has_devdocs() && self.is_state_stale());
        self.findings = lint::false_statements(self.page(self.file, text)?, self.repository);
        // The failures of `memory check` are its to report.
        self.findings.retain(|found| !matches!(found.kind(), Code::DeadImport | Code::DeadLink));
        let has_falsehood = !self.findings.is_empty();
        let is_disordered = memory.reordered() != text;
        let needs = [
            (Need::OutOfDate, has_changed || has_falsehood),
            (Need::BadlyStructured, is_disordered || !misplaced_content.is_empty()),
            (Need::Failing, !failures.is_empty()),
        ];
        self.needs.extend(needs.into_iter().filter(|&(_, holds)| holds).map(|(need, _)| need));
        let remedies = [
            (has_changed && self.would_work(Task::Update), UPDATE),
            (has_falsehood, "agent-ctx lint"),
            (is_disordered && self.would_work(Task::Restructure), "agent-ctx memory restructure"),
            (!failures.is_empty(), "agent-ctx memory check"),
        ];
        self.findings.extend(misplaced_content);
        self.remedy = remedies.into_iter().find_map(|(helps, command)| helps.then_some(command));
        self.findings.extend(
            self.unclosed(self.file, &memory).map(|it| it.with_severity(Severity::Warning)),
        );
        Ok(())
    }

    /// Makes all of the writes or none. `lock` must have been held since the repository was read.
    pub fn apply(&mut self, lock: &FolderLock, settings: &Settings) -> Result<()> {
        let (mut transaction, target) = (Transaction::new(lock), self.target());
        for PlannedWrite { path, old, new } in &self.writes {
            if let Some(old) = old
                && *path == target
                && loses_a_line(old, new)
            {
                let (root, shown) = (self.place.root(), self.place.show(path));
                self.findings.push(backup::save(settings, root, path, &shown, old.as_bytes())?);
            }
            transaction.write(path, old.as_deref().map(str::as_bytes), new.as_bytes());
        }
        let Err(error) = transaction.commit() else { return Ok(()) };
        self.writes.retain(|write| {
            let found = lock.folder().read(&write.path);
            matches!(found, Ok(Found::File(blob)) if blob.bytes == write.new.as_bytes())
        });
        if self.writes.is_empty() {
            return Err(error);
        }
        self.findings.extend_from_slice(error.diagnostics());
        self.is_interrupted = true;
        Ok(())
    }
}

fn loses_a_line(old: &str, new: &str) -> bool {
    let kept: HashSet<_> = new.lines().collect();
    old.lines().any(|line| !line.trim().is_empty() && !kept.contains(line))
}
