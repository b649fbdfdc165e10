//! Traces the lines of an artifact back to their sources.

use std::ops::RangeInclusive;

use crate::{
    base::text::{LineCounter, as_text, diff, line_breaks},
    build::apply::shared,
    engines::{Entry, File},
    model::Origin,
};

/// Lines of an artifact, counted from 1, that have one source.
#[derive(Debug)]
pub(crate) struct Trace {
    pub lines: RangeInclusive<usize>,
    pub author: Author,
    /// The source line of the first of `lines`, if they are a line-by-line copy.
    pub line: Option<usize>,
    /// The entry, in a shared file.
    pub entry: Option<String>,
}

impl Trace {
    fn of_one_line(number: usize, author: Author, line: Option<usize>) -> Self {
        Self { lines: number..=number, author, line, entry: None }
    }

    /// The source line of the artifact's line `number`, which must not come before `lines`.
    fn source_line(&self, number: usize) -> Option<usize> {
        self.line.map(|first| first + number - self.lines.start())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Author {
    Source(Origin),
    /// The decision log of the org with this label, which is not a single file.
    Decisions(String),
    /// Text that a build adds: the header, the table of contents or the index.
    Build,
    /// No current source produces these lines, as after a hand edit.
    Nobody,
}

/// Traces the lines of `file` as it is on disk, where it may have been edited or be out of date.
pub(crate) fn of_file(file: &File, on_disk: Option<&str>) -> Vec<Trace> {
    let of = |origin: Option<&Origin>| origin.cloned().map_or(Author::Build, Author::Source);
    let Some(built) = as_text(&file.content.bytes).filter(|text| !text.is_empty()) else {
        return vec![Trace::of_one_line(1, of(file.origin_of(0)), None)];
    };
    let mut counter = LineCounter::new(built);
    let starts: Vec<_> = file.spans.iter().map(|span| counter.before(span.start)).collect();

    let mut traces: Vec<Trace> = Vec::new();
    for (number, built_line) in (1..).zip(diff::line_origins(built, on_disk.unwrap_or(built))) {
        let at = built_line.and_then(|line| {
            Some((line, starts.partition_point(|&start| start <= line).checked_sub(1)?))
        });
        let (author, line) = match at {
            Some((line, at)) => {
                let span = &file.spans[at];
                (of(span.origin.as_ref()), span.line.map(|first| first + line - starts[at]))
            }
            // A header that differs only in its version is still the build's.
            None if built_line.is_some() || (number == 1 && starts.first() != Some(&0)) => {
                (Author::Build, None)
            }
            None => (Author::Nobody, None),
        };
        let goes_on = |last: &&mut Trace| last.author == author && last.source_line(number) == line;
        match traces.last_mut().filter(goes_on) {
            Some(last) => last.lines = *last.lines.start()..=number,
            None => traces.push(Trace::of_one_line(number, author, line)),
        }
    }
    traces
}

/// Narrows `traces` to the one line `number`, which several entries may share.
pub(crate) fn of_line(mut traces: Vec<Trace>, number: usize) -> Vec<Trace> {
    traces.retain(|trace| trace.lines.contains(&number));
    for trace in &mut traces {
        (trace.line, trace.lines) = (trace.source_line(number), number..=number);
    }
    if traces.is_empty() {
        traces.push(Trace::of_one_line(number, Author::Nobody, None));
    }
    traces
}

/// Traces each of `entries` that is present in the `text` of their file.
pub(crate) fn of_entries<'a>(entries: impl Iterator<Item = &'a Entry>, text: &str) -> Vec<Trace> {
    let trace = |entry: &Entry| {
        let span = shared::span(text, entry)?;
        let lines =
            line_breaks(&text[..span.start]) + 1..=line_breaks(text[..span.end].trim_end()) + 1;
        Some(Trace {
            lines,
            author: Author::Source(entry.origin.clone()),
            line: None,
            entry: Some(entry.slot.to_string()),
        })
    };
    let mut traces: Vec<_> = entries.filter_map(trace).collect();
    traces.sort_by_key(|trace| *trace.lines.start());
    traces
}
