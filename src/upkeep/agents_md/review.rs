//! Checks of a memory file: errors in it, and content that does not belong in it.

use std::{cmp::Reverse, collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::{Plan, memory_file::MemoryFile, topic::Topic};
use crate::{
    base::{
        diagnostic::{Code, Diagnostic, Location, Result, Severity, count},
        text::{TextFile, front_matter, line_breaks, markdown, name},
    },
    engines::{self, IMPORTER, Target},
    layers::source::Ignored,
    upkeep::lint::{
        self,
        page::{LintPage, MAX_FINDINGS, PageKind},
        prose, references,
    },
};

/// The most other documents that are searched for copies.
const MAX_COMPARED: usize = 2000;

impl Plan<'_> {
    pub(super) fn page(&self, path: &str, text: &str) -> Result<LintPage> {
        let file = TextFile::decode(self.place.show(path), text.into())?;
        let mut page = LintPage::new(file, path, PageKind::Context, Target::all().collect());
        page.is_source = self.place.has_manifest();
        Ok(page)
    }

    /// The error for a text over the line limit. Its hint lists the longest hand-written sections.
    pub(super) fn too_long(&self, text: &str) -> Option<Diagnostic> {
        let (lines, limit, memory) =
            (text.lines().count(), self.options.max_lines, MemoryFile::new(text));
        let own = memory
            .sections
            .iter()
            .filter(|section| section.level == memory.level && section.managed.is_none());
        let mut own: Vec<_> = own
            .map(|section| (text[section.range.clone()].lines().count(), section.title))
            .collect();
        own.sort_by_key(|&(lines, _)| Reverse(lines));
        let candidates: Vec<_> = own
            .iter()
            .take(5)
            .map(|&(lines, title)| format!("`{title}` ({})", count(lines, "line")))
            .collect();
        let hint = match candidates.as_slice() {
            [] => "shorten its text, or raise `--max-lines`".to_owned(),
            _ => format!(
                "shorten or move out one of these candidates, or raise `--max-lines`: {}",
                candidates.join(", ")
            ),
        };
        (lines > limit).then(|| {
            Diagnostic::new(
                Code::TooLong,
                format!("this file needs {lines} lines, and the limit is {limit}"),
            )
            .in_file(self.place.show(self.file))
            .with_hint(hint)
        })
    }

    /// Every failure of `memory check`.
    pub(super) fn verify(&self, text: &str) -> Result<Vec<Diagnostic>> {
        let page = self.page(self.file, text)?;
        let mut found = Vec::from_iter(self.too_long(text));
        found.extend(
            [prose::engine_syntax, references::dead_links, references::dead_imports]
                .iter()
                .flat_map(|rule| rule(&page, self.repository)),
        );
        match front_matter::split(&page.file) {
            Err(error) => found.push(error),
            Ok(split) => {
                split.front_matter.fields();
                if split.front_matter.len() > 0 && !page.file.text.starts_with("---") {
                    found.push(
                        Diagnostic::new(Code::Syntax, "the front matter is not at the very top")
                            .at(Location::line(&page.file.name, 1))
                            .with_hint("remove the blank lines above it"),
                    );
                }
                found.extend(split.front_matter.into_diagnostics());
            }
        }
        let importer = self.importer()?;
        found.extend(
            importer
                .iter()
                .flat_map(|importer| references::dead_imports(importer, self.repository)),
        );
        found.extend(self.unimported());
        let files: Vec<_> = [&page].into_iter().chain(&importer).map(|page| &page.file).collect();
        Ok(lint::finalize(
            found.into_iter().map(|found| found.with_severity(Severity::Error)).collect(),
            &files,
        ))
    }

    /// The hand-written file that should import the memory file. A place has none, since a build
    /// writes that file there.
    fn importer(&self) -> Result<Option<LintPage>> {
        if self.place.has_manifest() || self.place.root().join(IMPORTER).is_symlink() {
            return Ok(None);
        }
        self.repository.text(IMPORTER).map(|file| self.page(IMPORTER, &file.text)).transpose()
    }

    /// The finding for a repository whose [`IMPORTER`] file neither imports nor links to the memory
    /// file, so that its engine never reads it.
    pub(super) fn unimported(&self) -> Option<Diagnostic> {
        let real = |path: &str| crate::base::disk::real_path(&self.place.root().join(path)).ok();
        let imports = |file: TextFile| {
            engines::mentions(&file.text).into_iter().any(|(range, _)| {
                name::resolve(name::parent(&file.name), &file.text[range]).as_deref()
                    == Some(self.file)
            })
        };
        let serves = |path: &str| {
            real(path).is_some_and(|path| Some(path) == real(self.file))
                || self.repository.text(path).is_some_and(imports)
        };
        // The engine also reads a file of that name in its own folder.
        let paths = Target::inputs().map(|input| input.path);
        // A committed file must not import one that git ignores, as no other clone has that.
        let is_private =
            |path| Ignored::in_place(self.place.root()).contains(path, false).unwrap_or(false);
        let is_served = self.place.has_manifest()
            || (is_private(self.file) && !is_private(IMPORTER))
            || paths.filter(|path| name::leaf(path) == IMPORTER).any(serves);
        let hint = if real(IMPORTER).is_some() {
            format!("add the line `@{}` to `{IMPORTER}`", self.file)
        } else {
            "run `agent-ctx memory update`, which creates it".to_owned()
        };
        (!is_served).then(|| {
            Diagnostic::new(
                Code::DeadImport,
                format!("`{IMPORTER}` does not import `{}`", self.file),
            )
            .in_file(self.place.show(IMPORTER))
            .with_hint(hint)
        })
    }

    /// Finds hand-written text that does not belong: progress reports, vague advice, and copies of
    /// other documents.
    pub(super) fn misplaced_content(&self, text: &str) -> Result<Vec<Diagnostic>> {
        static PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
            crate::base::text::pattern(
                r"(?i)^\[[ x]\] |[0-9]+ ?% (?:done|complete)|[0-9]+ ?(?:/|of) ?[0-9]+ (?:tasks|done|complete)|^(?:currently working on|in progress|wip|todo|next steps?)(?-u:\b)|已完成|进行中|当前进度",
            )
        });
        static STATUS: LazyLock<Regex> = LazyLock::new(|| {
            crate::base::text::pattern(
                r"(?i)^\W*(?:(?:current|project) (?:status|progress|sprint|work)|progress|to-?dos?|recent changes|changelog|next steps)\W*$|进度",
            )
        });
        static VAGUE: LazyLock<Regex> = LazyLock::new(|| {
            crate::base::text::pattern(
                r"(?i)(?:clean|good|high[- ]quality|readable|maintainable) code|code (?:clean|quality)|best practices|be careful|common sense|as appropriate|代码质量|最佳实践|代码整洁",
            )
        });
        let page = self.page(self.file, text)?;
        let (body, mut found) = (page.body(), Vec::new());
        let memory = MemoryFile::new(body);
        let mut skipped: Vec<_> = memory
            .sections
            .iter()
            .filter_map(|section| {
                if section.topic == Some(Topic::Release) {
                    Some(section.range.clone())
                } else {
                    section.managed.as_ref().map(|managed| managed.range.clone())
                }
            })
            .collect();
        let snapshot = |range| {
            page.finding(
                Code::ProgressSnapshot,
                range,
                "this is a progress report, which will soon be out of date".to_owned(),
                "move it to the task list, and link to that",
            )
        };
        for section in memory
            .sections
            .iter()
            .filter(|section| STATUS.is_match(section.title))
            .take(MAX_FINDINGS)
        {
            found.push(snapshot(section.range.clone()));
            skipped.push(section.range.clone());
        }
        skipped.sort_by_key(|range| (range.start, Reverse(range.end)));
        skipped.dedup_by(|inner, outer| inner.end <= outer.end);
        let is_checked = |at: usize| {
            let next = skipped.get(skipped.partition_point(|range| range.end <= at));
            next.is_none_or(|range| at < range.start)
        };
        for (range, words) in
            markdown::paragraphs(body).into_iter().filter(|(range, _)| is_checked(range.start))
        {
            if found.len() >= MAX_FINDINGS {
                break;
            } else if PROGRESS.is_match(&words) {
                found.push(snapshot(range));
            } else if VAGUE.is_match(&words) && words.chars().count() < 80 && !words.contains('`') {
                found.push(page.finding(
                    Code::VagueAdvice,
                    range,
                    "an agent cannot act on this advice".to_owned(),
                    "name the command or the rule that you mean, or drop it",
                ));
            }
        }

        found.extend(self.copies(&page, is_checked));
        Ok(lint::finalize(found, &[&page.file]))
    }

    /// The paragraphs of `page` that another document of the repository has too.
    fn copies(&self, page: &LintPage, is_checked: impl Fn(usize) -> bool) -> Vec<Diagnostic> {
        let (body, mut found) = (page.body(), Vec::new());
        let mut ours: HashMap<_, _> = prose::comparable(body)
            .filter(|(range, _)| is_checked(range.start))
            .map(|(range, words)| (words, range))
            .collect();
        let is_document = |path: &&String| {
            name::stem(path, &["md"]).is_some()
                && !path.starts_with('.')
                && !engines::is_generated_name(name::leaf(path))
        };
        for other in self
            .repository
            .files
            .iter()
            .filter(is_document)
            .take(MAX_COMPARED)
            .filter_map(|path| self.repository.text(path))
        {
            for (at, range) in prose::comparable(&other.text)
                .filter_map(|(at, words)| Some((at.start, ours.remove(&words)?)))
                .take(MAX_FINDINGS - found.len())
            {
                let message = format!(
                    "this is a copy of `{}:{}`",
                    self.place.show(&other.name),
                    line_breaks(&other.text[..at]) + 1
                );
                found.push(page.finding(
                    Code::RepeatedParagraph,
                    range,
                    message,
                    "link to it, so that the two cannot drift apart",
                ));
            }
        }
        found
    }
}
